"""Cumulative links, P(Y <= k) = F(t_k - x . b): a row's score lies between the thresholds of its class."""

import numpy as np

from separatrix.problem.cones.cone import Cone, indicators, moving_constants
from separatrix.table.families import Observations
from separatrix.table.inputs import Matrix


class OrdinalCone(Cone):
    """The rows (e_y, -x) unless y is the last class, and then (-e_(y-1), x) unless it is the first."""

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        y, cuts = observed.y, observed.y.max()
        below, above = np.flatnonzero(y < cuts), np.flatnonzero(y > 0)
        self.owners, self.signs = np.append(below, above), np.repeat([-1.0, 1.0], [len(below), len(above)])
        self.constants = indicators(np.append(y[below], y[above] - 1), -self.signs, cuts)

    @property
    def origins(self) -> Matrix | None:
        return moving_constants(self.constants.shape[1], self.centre)

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """A strict row of a middle class parts two thresholds, and then no score stays near both."""
        separated, y = super().separated(is_strict), self.observed.y
        return separated | separated[(y > 0) & (y < y.max())].any()
