"""A number column's features: a line, and the leading modes of the cubic smoothing spline's kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.kernels.additive.warps import Warp
from separatrix.kernels.solver.splines import line_and_bends

KNOTS = 48
RESOLUTION = 1024  # knots lie on a grid of so many steps, since two that nearly meet make a spline ring
BEND = 0.2  # at equal C, the prior standard deviation of a curve's bend, as a share of its line's


@dataclass(frozen=True, eq=False)
class Curve:
    """Natural cubic splines in the warped column, which keep their last values beyond the knots."""

    warp: Warp
    knots: np.ndarray  # (knots,) rising
    values: np.ndarray  # (knots, features)

    @property
    def size(self) -> int:
        return self.values.shape[1]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, features) from (rows, 1)."""
        return self._spline(np.clip(self.warp(x[:, 0]), self.knots[0], self.knots[-1]))

    def mean(self, u: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The features' means over warped values within the knots, from the moments in each interval."""
        interval = np.searchsorted(self.knots[1:-1], u)
        offset, moments = u - self.knots[interval], []
        for _ in range(4):
            moments.append(np.bincount(interval, shares, len(self.knots) - 1))
            shares = shares * offset
        return np.tensordot(moments[::-1], self._spline.c, 2)

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.knots, self.values, bc_type="natural")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_spline"}


def learn_curve(warp: Warp, x: np.ndarray, shares: np.ndarray, size: int) -> Curve:
    """At most `size` features with mean 0, for the rising values `x` and their shares of the weight."""
    u = warp(x)
    t = (u - u[0]) / (u[-1] - u[0])
    # Half of the knots follow the values. The others fill wide gaps, where the band should widen.
    places = t[np.linspace(0, len(t) - 1, KNOTS // 2).round().astype(np.intp)]
    if len(t) > KNOTS // 2:
        places = np.r_[places, np.linspace(0, 1, KNOTS // 2)]
    places = np.unique(np.round(places * RESOLUTION)) / RESOLUTION
    mass = np.bincount(np.searchsorted((places[1:] + places[:-1]) / 2, t), shares, len(places))
    line, bends = line_and_bends(places, 0.9 * mass + 0.1 / len(places), size - 1)
    curve = Curve(warp, u[0] + places * (u[-1] - u[0]), np.column_stack([line, BEND * bends]))
    return replace(curve, values=curve.values - curve.mean(u, shares))
