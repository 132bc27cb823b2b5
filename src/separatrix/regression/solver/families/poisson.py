"""Log-linear regression of counts."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from separatrix.regression.solver.design import OrthonormalDesign, column
from separatrix.regression.solver.glm import GLM


class Poisson(GLM):
    """Counts whose log mean is the intercept + X b + offset, with frequency weights.

    The coefficients are the intercept, if any, then one for each column.
    """

    is_binomial = False

    def __init__(
        self, X: Any, counts: Any, *, weights: Any = None, offset: Any = None, intercept: bool = True
    ) -> None:
        rows = np.shape(X)[0]
        counts, weights = column(counts, rows, "counts"), column(weights, rows, "weights", 1.0)
        offset = column(offset, rows, "offset", signed=True)
        super().__init__(OrthonormalDesign(X, weights, intercept), weights * counts, weights, offset)
        self.constant = -weights @ gammaln(counts + 1)

    def link(self, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.log((totals + 0.5) / weights)
