"""The columns of the paper's tables, as arguments for `min_errors`."""

from typing import Any, NamedTuple

import numpy as np

from separatrix.api.fewest import min_errors
from separatrix.solvers.paper import options as methods


class MethodSetting(NamedTuple):
    name: str  # as `method` spells it
    setting: str
    method: Any


def paper_methods(columns: int) -> list[MethodSetting]:
    """The paper's methods with its settings, for data with that many columns beside the intercept."""
    share = max(1, columns)
    return [
        MethodSetting("projections", "10,000 subsamples", methods.Projections(10_000)),
        MethodSetting("mle", "", methods.MLE()),
        MethodSetting("heuristic", "L = 1,000", methods.Heuristic(1000)),
        MethodSetting("heuristic", "L = 10,000", methods.Heuristic(10_000)),
        MethodSetting("svm", f"C = 1e3/{share}", methods.SVM(1e3 / share)),
        MethodSetting("svm", f"C = 1e5/{share}", methods.SVM(1e5 / share)),
        MethodSetting("enumeration", "", methods.Enumeration()),
    ]


def warm_up() -> None:
    """Load the compiled kernels, so that the first method to be timed does not pay for the others."""
    X = np.cos(np.arange(60.0) ** 2).reshape(20, 3)
    for method in (methods.Projections(50), "mle", "svm", "enumeration", "auto"):
        min_errors(X, np.arange(20) % 2, method=method, n_jobs=1)
