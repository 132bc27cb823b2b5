"""The public functions, their results, and the estimators."""
