"""Log-linear counts: a mean may only fall, and only where the count is 0 (Correia, Guimarães and Zylkin)."""

import numpy as np

from separatrix.problem.cones.cone import Cone, indicators, moving_constants
from separatrix.table.families import Observations
from separatrix.table.inputs import Matrix


class PoissonCone(Cone):
    """The rows -(1, x), and then (1, x) for each count above 0."""

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        self.owners, self.signs = _owners_and_signs(observed.y)
        self.centre = self.centre * observed.fit_intercept
        self.constants = indicators(0 * self.owners, self.signs, int(observed.fit_intercept))

    @property
    def origins(self) -> Matrix | None:
        return moving_constants(self.constants.shape[1], -self.centre)


class PoissonWithStrata(Cone):
    """Each stratum has an intercept, which its first count above 0 fixes. So rows are compared with that one.

    Where all counts are 0 the intercept is free to fall. One constant column stands for all such strata.
    """

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        y, strata = observed.y, observed.stratum_codes
        places = np.full(strata.max() + 1, 2 * len(y))
        np.minimum.at(places, strata, np.arange(len(y)) + len(y) * (y == 0))
        leaders = places[strata] % len(y)
        self.owners, self.signs = _owners_and_signs(y)
        self.others, self.is_empty = leaders[self.owners], y[leaders] == 0
        self.constants = indicators(0 * self.owners, self.is_empty[self.owners], int(self.is_empty.any()))


def _owners_and_signs(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counted = np.flatnonzero(y)
    return np.append(np.arange(len(y)), counted), np.repeat([-1.0, 1.0], [len(y), len(counted)])
