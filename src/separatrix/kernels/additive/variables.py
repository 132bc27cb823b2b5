"""A term as the data give it, and the values at which its effect is shown."""

from dataclasses import dataclass, field, replace

import numpy as np

from separatrix.kernels.additive.warps import Warp, learn_warp
from separatrix.table.inputs import EPS

KINDS = ("number", "date", "factor", "columns")
FEW_VALUES = 10  # a column with no more is shown at each of them
POINTS = 100


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    columns: np.ndarray  # positions in X
    kind: str  # one of KINDS
    # (points, columns): a factor's levels as they are coded, or else values that `surveyed` chooses
    grid: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    labels: tuple[str, ...] = ()  # a factor's levels, or the names of several columns
    percentiles: np.ndarray | None = None  # of a column with many values
    warp: Warp | None = None  # of a column with more than two

    @property
    def is_continuous(self) -> bool:
        return self.percentiles is not None

    def surveyed(self, x: np.ndarray, w: np.ndarray) -> "Variable":
        """With what the rows `x` of its columns tell. Several columns are shown by a step of 1 in each."""
        if self.kind == "factor":
            return self
        if self.kind == "columns":
            return replace(self, grid=w @ x / w.sum() + np.eye(x.shape[1]))
        values, mass = distinct_values(x, w)
        if not varies(values):
            return replace(self, grid=values[:1, None])
        warp = learn_warp(values, mass) if len(values) > 2 else None
        if warp is None or len(values) <= FEW_VALUES:
            return replace(self, grid=values[:, None], warp=warp)
        percentiles = values[np.searchsorted(np.cumsum(mass)[:-1], (np.arange(100) + 0.5) / 100)]
        low, high = (percentiles if percentiles[0] < percentiles[-1] else values)[[0, -1]]
        grid = warp.between(low, high, POINTS)
        return replace(self, grid=grid[:, None], percentiles=percentiles, warp=warp)


def distinct_values(x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising values of one column, and their shares of the weight."""
    values, position = np.unique(x[:, 0], return_inverse=True)
    return values, np.bincount(position, w) / w.sum()


def varies(x: np.ndarray) -> np.ndarray:
    """For each column, whether its values differ by more than rounding."""
    return np.ptp(x, axis=0) > np.maximum(64 * EPS * np.abs(x).max(axis=0), 1e-280)
