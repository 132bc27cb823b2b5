"""Kernel classifiers that tune themselves: the SVM, the logistic model and the additive model."""
