"""Separation in logistic regression: the verdict, the limits of the coefficients, and the explanation."""
