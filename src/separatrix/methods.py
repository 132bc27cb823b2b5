"""The methods of Christmann, Fischer and Joachims, for `min_errors(method=...)`.

A method's name stands for its object with default options: "svm" is `SVM()`. Each reports its own count
as `upper`. Its `details` always hold "finished", which is False if the time limit or Ctrl-C cut it short.
Below, p is the number of columns, the intercept included.
"""

from separatrix.fewest.paper.options import MLE, SVM, Enumeration, Heuristic, Projections

__all__ = ["MLE", "SVM", "Enumeration", "Heuristic", "Projections"]
