"""Conjugate gradients that pause after each product, so that the caller can watch the clock."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from separatrix.problem.newton import barrier, damping
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import squared

MOST_PRODUCTS = 3000
Pause = TypeVar("Pause")


class BarrierStep(NamedTuple):
    slopes: np.ndarray
    curvatures: np.ndarray
    change: np.ndarray  # Newton's full step
    move: np.ndarray  # what it adds to the margins
    share: float  # of the step, that lowers the loss


def barrier_step(
    Z: Matrix, w: np.ndarray, margins: np.ndarray, tolerance: float, pause: Pause
) -> Generator[Pause, None, BarrierStep]:
    """One step of Newton's method on the barrier of `newton.py`, where Z is too large to factor."""
    values, slopes, curvatures = barrier(margins)
    change = yield from solving(Z, w * curvatures, (w * slopes) @ Z, tolerance, pause)
    move = Z @ change
    return BarrierStep(slopes, curvatures, change, move, damping(barrier, w, values, margins, move))


def solving(
    Z: Matrix, weights: np.ndarray, target: np.ndarray, tolerance: float, pause: Pause
) -> Generator[Pause, None, np.ndarray]:
    """Returns x with Z' diag(weights) Z x = target, once the residual has shrunk by `tolerance`."""
    transposed = Z.T  # of a sparse matrix, this takes as long as a product
    diagonal = squared(transposed) @ weights
    scaling = np.where(diagonal > 0, 1 / (diagonal + 1e-300), 0.0)
    x, residual, direction = np.zeros(len(target)), target, scaling * target
    size = first = residual @ direction
    for _ in range(MOST_PRODUCTS):
        yield pause
        if size <= tolerance**2 * first:
            break
        image = transposed @ (weights * (Z @ direction))
        if not (curvature := direction @ image) > 0:
            break
        x, residual = x + size / curvature * direction, residual - size / curvature * image
        size, previous = residual @ (scaling * residual), size
        direction = scaling * residual + size / previous * direction
    return x
