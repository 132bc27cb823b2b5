"""How any classifier does on new cases: the folds, the held-out predictions, and their measures."""
