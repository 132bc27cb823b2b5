"""`analyze`: the verdict on separation and both counts, within one time limit."""
