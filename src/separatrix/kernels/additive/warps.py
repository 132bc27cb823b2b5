"""The scale on which a column's effect is smooth.

A long tail is drawn in by asinh, which is a line near its centre and a logarithm far from it. Otherwise a few
far rows would decide what counts as smooth. The outcome plays no part in the choice.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

# Correlations of a column's quantiles with the normal's: one that is left as it is, and one to aim for.
TOLERABLE, NORMAL_ENOUGH = 0.9, 0.96
STRAIGHT = 1e6  # in ranges of the column: a scale at which asinh is a line
_SHARES = np.r_[0.0, 0.002, 0.01, np.linspace(0.03, 0.97, 33), 0.99, 0.998, 1.0]


class Warp(NamedTuple):
    """u = asinh((x - centre) / scale)."""

    centre: float
    scale: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.arcsinh((x - self.centre) / self.scale)

    def between(self, low: float, high: float, count: int) -> np.ndarray:
        """Values of x that are evenly spaced in u."""
        first, last = self(np.array([low, high]))
        return np.r_[low, self.inverse(np.linspace(first, last, count)[1:-1]), high]

    def inverse(self, u: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * np.sinh(u)

    def bends(self, x: np.ndarray) -> bool:
        """Whether it is visibly no line over these values."""
        return bool(np.abs(x - self.centre).max() > self.scale)


def learn_warp(x: np.ndarray, shares: np.ndarray) -> Warp:
    """The mildest that makes the column nearly normal, or else about as nearly as any. `x` is rising."""
    shares = (shares + 1 / len(x)) / 2  # so that one common value, such as 0, does not hide the others
    below = np.cumsum(shares) - shares / 2
    at = np.unique(np.searchsorted(below[:-1], _SHARES))
    quantiles, normal, span = x[at], ndtri(below[at]), float(x[-1] - x[0])
    centres = np.array([x[np.searchsorted(below[:-1], 0.5)], x[0], x[-1]])

    def normality(u: np.ndarray) -> np.ndarray:
        u, z = u - u.mean(axis=-1, keepdims=True), normal - normal.mean()
        return u @ z / np.sqrt((u**2).sum(axis=-1) * (z @ z))

    if normality((quantiles - x[0]) / span) >= TOLERABLE:
        return Warp(float(centres[0]), STRAIGHT * span)
    halvings = min(400, int(np.log2(span) - np.log2(max(np.diff(quantiles).min(), 1e-290))) + 1)
    scales = span * np.r_[STRAIGHT, 0.5 ** np.arange(1, halvings + 1)]
    fit = normality(np.arcsinh((quantiles - centres[:, None]) / scales[:, None, None]))
    scale = int(np.argmax(fit.max(axis=1) >= min(NORMAL_ENOUGH, fit.max() - 0.02)))
    return Warp(float(centres[fit[scale].argmax() if scale else 0]), float(scales[scale]))
