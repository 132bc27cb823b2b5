"""Newton's method for sum_i w_i loss(z_i . theta), with the logistic loss or a barrier."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from separatrix.table.inputs import Matrix
from separatrix.table.matrices import gram, qr_triangle

MOST_STEPS = 150


class Step(NamedTuple):
    theta: np.ndarray
    margins: np.ndarray
    change: np.ndarray  # Newton's full step from theta
    move: np.ndarray  # what it would add to the margins
    triangle: np.ndarray  # upper; the information matrix is triangle.T @ triangle


Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]  # its value, fall and curvature


def logistic(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    odds = np.exp(-np.abs(margins))  # of the less likely class
    likelier = 1 / (1 + odds)
    missed = np.where(margins > 0, odds, 1.0) * likelier
    return np.log1p(odds) - np.minimum(margins, 0), missed, odds * likelier**2


def barrier(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A loss that falls like -log(margin), and rises like its square.

    It has a minimum exactly when the logistic loss has. Its dual maximises the sum of log v - v^2 / 2, so the
    multipliers v stay as even as the data allow, where logistic residuals may span 50 orders of magnitude.
    """
    sizes = np.abs(margins)
    root = np.maximum(np.sqrt(1 + np.minimum(sizes, 1e9) ** 2), sizes)  # hypot, in a fifth of its time
    v = np.where(margins > 0, 1 / (root + sizes), root + sizes)
    return (np.log(v) - v * margins) / 2, v, v / root


def newton_steps(Z: Matrix, w: np.ndarray, loss: Loss = logistic) -> Iterator[Step]:
    """The steps from zero, for Z of full column rank. They end when they no longer move any margin."""
    theta, margins = np.zeros(Z.shape[1]), np.zeros(Z.shape[0])
    for _ in range(MOST_STEPS):
        values, fall, curvature = loss(margins)
        triangle = _triangle(Z, w * curvature + 1e-200)
        change = lapack.dpotrs(triangle, (w * fall) @ Z)[0]
        with np.errstate(all="ignore"):
            move = Z @ change
        if not np.isfinite(move).all():
            return
        yield Step(theta, margins, change, move, triangle)
        share = damping(loss, w, values, margins, move)
        change, move = share * change, share * move
        if (np.abs(move) <= 1e-12 * (1 + np.abs(margins))).all():
            return
        theta = theta + change
        margins = Z @ theta


def damping(loss: Loss, w: np.ndarray, values: np.ndarray, margins: np.ndarray, move: np.ndarray) -> float:
    """The share of the move to take, so that the loss does not rise above its `values` now."""
    share, ceiling = 1.0, w @ (values + 1e-13 * np.abs(values))
    while w @ loss(margins + share * move)[0] > ceiling and share * np.abs(move).max() > 1e-12:
        share /= 2
    return share


def _triangle(Z: Matrix, weights: np.ndarray) -> np.ndarray:
    """The Cholesky factor of Z' diag(weights) Z; from the rows, if their products lose too much."""
    products = gram(Z, weights)
    triangle, failed = lapack.dpotrf(products)
    if not failed and (np.diag(triangle) ** 2 > 1e-9 * np.diag(products)).all():
        return triangle
    return qr_triangle(Z, weights)


def ridge_cholesky(gram: np.ndarray, C: float) -> np.ndarray:
    """The lower triangle L with L L' = gram + diag(0, 1/C, ..., 1/C) up to rounding."""
    ridge = np.full(len(gram), 1 / C)
    ridge[0] = 0 if gram[0, 0] > 0 else 1 / C
    slack, potrf = float(np.finfo(gram.dtype).eps), lapack.get_lapack_funcs("potrf", [gram])
    while slack < 100:
        hessian = gram.copy()
        hessian.flat[:: len(gram) + 1] += ridge + slack * gram.diagonal()
        triangle, failed = potrf(hessian.T, lower=True, overwrite_a=True)
        if not failed:
            return triangle
        slack *= 100
    raise FloatingPointError("the Hessian is not finite")
