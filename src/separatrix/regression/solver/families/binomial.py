"""Logistic regression."""

from typing import Any

import numpy as np

from separatrix.regression.solver.design import OrthonormalDesign, column
from separatrix.regression.solver.glm import GLM


class Binomial(GLM):
    """Successes and failures, whose log odds are the intercept + X b + offset.

    For outcomes y in {0, 1} with frequency weights w, pass w * y and w * (1 - y). `failures` defaults to
    1 - successes. Counts need not be whole. The log likelihood has no binomial coefficients, so grouping
    the rows changes nothing. The coefficients are the intercept, if any, then one for each column.
    """

    is_binomial = True

    def __init__(
        self, X: Any, successes: Any, failures: Any = None, *, offset: Any = None, intercept: bool = True
    ) -> None:
        rows = np.shape(X)[0]
        successes = column(successes, rows, "successes")
        trials = successes + column(1 - successes if failures is None else failures, rows, "failures")
        offset = column(offset, rows, "offset", signed=True)
        super().__init__(OrthonormalDesign(X, trials, intercept), successes, trials, offset)

    def link(self, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.log((totals + 0.5) / (weights - totals + 0.5))
