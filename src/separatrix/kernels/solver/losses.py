"""The derivatives of the two losses in f, and the exact search along a line.

`width` 0 means the logistic loss log(1 + exp(-y f)). Above 0 it means the hinge loss as the method of
multipliers smooths it: its slope in y f is -clip(share + (1 - y f) / width, 0, 1), where `share` is the
row's multiplier as a share of its bound.
"""

import math

import numpy as np

from separatrix.core.jit import helper, kernel


@helper
def _pull_and_curvature(margin: float, share: float, width: float) -> tuple[float, float]:
    if width == 0:
        small = math.exp(-min(abs(margin), 60.0))
        large = 1 / (1 + small)
        return (small * large if margin > 0 else large), small * large * large
    pull = share + (1 - margin) / width
    return min(max(pull, 0.0), 1.0), (1 / width if 0 < pull < 1 else 0.0)


@kernel
def derivatives(
    f: np.ndarray, y: np.ndarray, w: np.ndarray, share: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first and second derivative of each row's weighted loss."""
    first, second = np.empty(len(f)), np.empty(len(f))
    for i in range(len(f)):
        pull, curvature = _pull_and_curvature(y[i] * f[i], share[i], width)
        first[i], second[i] = -w[i] * y[i] * pull, w[i] * curvature
    return first, second


@kernel
def best_step(
    f: np.ndarray,
    change: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    share: np.ndarray,
    width: float,
    penalty_slope: float,
    penalty_curvature: float,
    first_slope: float,
) -> float:
    """The step along `change` at which the objective's slope, `first_slope` at 0, has all but vanished."""
    low, high, step = 0.0, np.inf, 1.0
    for _ in range(60):
        slope, curvature = penalty_slope + step * penalty_curvature, penalty_curvature
        for i in range(len(f)):
            pull, bend = _pull_and_curvature(y[i] * (f[i] + step * change[i]), share[i], width)
            slope -= w[i] * y[i] * pull * change[i]
            curvature += w[i] * bend * change[i] * change[i]
        if abs(slope) <= 0.02 * abs(first_slope):
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        step -= slope / curvature
        if not low < step < min(high, 8 * low if low else high):
            step = 4 * low if high == np.inf else (low + high) / 2 if low else high / 8
    return low
