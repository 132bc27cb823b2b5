"""Each column's rising, piecewise linear map to the scale on which the Gaussian kernel measures distance.

A measurement starts as the mean of its standardised rank and its clipped z-score, so that no long tail or
wild cell decides what is near. A column of two values starts with a fixed step, since standardising would
blow up a rare dummy. `weighing` then stretches the maps where the outcome changes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.table.inputs import EPS

STEP, CLIP = 1.5, 4.0
# Knots that follow the rows, and knots that fill the gaps between them.
QUANTILES, EVEN_STEPS = np.linspace(0, 1, 33), np.linspace(0, 1, 17)


class ColumnMap(NamedTuple):
    """It keeps its last values beyond the knots."""

    knots: np.ndarray  # rising
    values: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x, self.knots, self.values)


@dataclass(frozen=True)
class Warping:
    maps: tuple[ColumnMap, ...]
    weights: np.ndarray  # (columns,) with a mean square of 1 over the columns that vary; 0 for the others

    def __call__(self, X: np.ndarray) -> np.ndarray:
        warped = np.empty(X.shape, order="F")
        for j, column_map in enumerate(self.maps):
            np.multiply(column_map(X[:, j]), self.weights[j], out=warped[:, j])
        return warped

    def reweighted(self, factors: np.ndarray) -> "Warping":
        weights = self.weights * factors
        return Warping(self.maps, weights * np.sqrt(np.count_nonzero(weights) / (weights @ weights)))


def first_warping(X: np.ndarray, w: np.ndarray) -> Warping:
    """The maps that the outcome has no part in, with equal weights."""
    shares = w / w.sum()
    maps = tuple(_first_map(np.ascontiguousarray(x), shares) for x in X.T)
    return Warping(maps, np.array([float(len(each.knots) > 1) for each in maps]))


def _first_map(x: np.ndarray, shares: np.ndarray) -> ColumnMap:
    order = np.argsort(x)
    x = x[order]
    # Ranks would turn a difference of rounding into a step.
    starts = np.append(True, x[1:] - x[:-1] > 16 * EPS * np.abs(x[1:]) + 1e-300).nonzero()[0]
    values, mass = x[starts], np.add.reduceat(shares[order], starts)
    if len(values) <= 2:
        return ColumnMap(values, STEP * np.arange(len(values)))

    def standardised(v: np.ndarray) -> np.ndarray:
        v = v - mass @ v
        return v / np.sqrt(mass @ v**2)

    below = np.cumsum(mass)
    z = standardised((values - values[0]) / (values[-1] - values[0]))
    u = (standardised(below - mass / 2) + z.clip(-CLIP, CLIP)) / 2
    by_rows = np.searchsorted(below[:-1], QUANTILES - 1e-9)
    by_steps = np.searchsorted(u[:-1], u[0] + (u[-1] - u[0]) * EVEN_STEPS - 1e-9)
    at = np.union1d(by_rows, by_steps)
    return ColumnMap(values[at], u[at])
