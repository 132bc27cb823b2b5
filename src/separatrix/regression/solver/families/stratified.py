"""Poisson regression with a fixed effect for each stratum, conditional on the stratum's total count.

Each count then falls on one of the stratum's rows with a chance in proportion to its mean, as an event does
in one of Cox's risk sets. Maximum likelihood gives the slopes of the model with a dummy for each stratum.
"""

from typing import Any

import numpy as np
from scipy.special import gammaln

from separatrix.regression.solver.design import column
from separatrix.regression.solver.families.cox import Cox


class StratifiedPoisson(Cox):
    """Counts whose log mean is the stratum's own intercept + X b + offset, with frequency weights.

    Strata with no count say nothing, and X must have full rank within the others. There is one coefficient
    for each column.
    """

    def __init__(self, X: Any, counts: Any, strata: Any, *, weights: Any = None, offset: Any = None) -> None:
        rows = np.shape(X)[0]
        counts, weights = column(counts, rows, "counts"), column(weights, rows, "weights", 1.0)
        super().__init__(X, np.zeros(rows), counts > 0, strata=strata, weights=weights, offset=offset)
        self.events = (weights * counts)[self.order]
        self._find_risk_sets()
        self.constant = gammaln(self.term_draws + 1).sum() - weights @ gammaln(counts + 1)
