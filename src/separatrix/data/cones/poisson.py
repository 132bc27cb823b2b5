"""Log-linear counts: a mean may only fall, and only where the count is 0 (Correia, Guimarães and Zylkin)."""

import numpy as np

from separatrix.data.cones.cone import Cone, check_room, indicators
from separatrix.data.inputs import Matrix
from separatrix.data.matrices import scale_rows


class Poisson(Cone):
    """The rows -x, and then x for each count above 0."""

    def _rows(self) -> Matrix:
        y = self.observed.y
        self.owners = np.append(np.arange(len(y)), np.flatnonzero(y))
        check_room(self.observed.X, len(self.owners))
        signs = np.where(np.arange(len(self.owners)) < len(y), -1.0, 1.0)
        return scale_rows(self._with_intercept()[self.owners], signs)


class PoissonWithStrata(Cone):
    """Each stratum has an intercept, which its first count above 0 fixes. So rows are compared with that one.

    Where all counts are 0 the intercept is free to fall. One constant column stands for all such strata.
    """

    is_empty: np.ndarray  # for each observation, whether its stratum has no count above 0

    def _rows(self) -> Matrix:
        y, strata = self.observed.y, self.observed.stratum_codes
        everyone, counted = np.arange(len(y)), np.flatnonzero(y)
        order = np.argsort(y == 0, kind="stable")
        leaders = order[np.unique(strata[order], return_index=True)[1]][strata]
        self.owners, self.is_empty = np.append(everyone, counted), y[leaders] == 0
        free = indicators(0 * self.owners, self.is_empty[self.owners], 1) if self.is_empty.any() else None
        return self._differences(np.append(leaders, counted), np.append(everyone, leaders[counted]), free)
