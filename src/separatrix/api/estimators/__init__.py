"""The scikit-learn estimators, and the file format that stores them."""
