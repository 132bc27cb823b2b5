"""Cumulative links, P(Y <= k) = F(t_k - x . b): a row's score lies between the thresholds of its class."""

import numpy as np
from scipy import sparse

from separatrix.data.cones.cone import CONSTANT, Cone, beside, check_room, indicators
from separatrix.data.inputs import Matrix
from separatrix.data.matrices import centred, scale_rows


class Ordinal(Cone):
    """The rows (e_y, -x) unless y is the last class, and then (-e_(y-1), x) unless it is the first."""

    def _rows(self) -> Matrix:
        X, y, middle = self.observed.X, self.observed.y, self.tolerance.middle
        cuts, columns = y.max(), X.shape[1]
        below, above = np.flatnonzero(y < cuts), np.flatnonzero(y > 0)
        self.owners, signs = np.append(below, above), np.repeat([1.0, -1.0], [len(below), len(above)])
        self.predictors = np.append(np.full(cuts, CONSTANT), np.arange(columns))
        self.origins = sparse.csr_array(np.tile(np.append(np.zeros(cuts), middle), (cuts, 1)))
        self.origins.resize(cuts + columns, cuts + columns)
        check_room(X, len(signs))
        thresholds = indicators(np.append(y[below], y[above] - 1), signs, cuts)
        return beside(thresholds, scale_rows(centred(X, middle)[self.owners], -signs))

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """A strict row of a middle class parts two thresholds, and then no score stays near both."""
        found, y = super().separated(is_strict), self.observed.y
        return found | found[(y > 0) & (y < y.max())].any()
