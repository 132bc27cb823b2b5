"""The penalized likelihood at given smoothing parameters, by Newton's method with exact Hessians.

The bands and the criteria's derivatives need the exact Hessian, and the features are few enough for it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from separatrix.core.clock import Clock
from separatrix.kernels.solver.criteria import logistic_loss
from separatrix.kernels.solver.functions import blocks

MAX_STEPS = 100
ROUGH = 1e-3  # a tolerance at which single precision serves for the Hessian
# Gives Z in runs of rows, each with its place.
Features: TypeAlias = Callable[[], Iterable[tuple[slice, np.ndarray]]]


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    theta: np.ndarray
    f: np.ndarray
    gram: np.ndarray  # Z'WZ
    ridge: np.ndarray  # the penalty's diagonal: 0, then 1 / C_k for each feature of part k
    triangle: np.ndarray  # the Cholesky factor of gram + ridge
    left: float  # about how far the objective is from its least, as a share of it

    @cached_property
    def root(self) -> np.ndarray:
        """The lower triangle R for which R'R is `covariance`."""
        return lapack.dtrtri(self.triangle, lower=True)[0]

    @cached_property
    def covariance(self) -> np.ndarray:
        """The inverse of the penalized Hessian."""
        return self.root.T @ self.root


def minimise(
    features: Features,
    y: np.ndarray,
    w: np.ndarray,
    ridge: np.ndarray,
    theta: np.ndarray,
    tolerance: float,
    clock: Clock,
    gram: np.ndarray | None = None,
) -> AdditiveFit:
    """Start at `theta`. The `gram` of a nearby fit saves Hessians, while the steps that it gives do well."""

    def times(vector: np.ndarray) -> np.ndarray:
        return np.concatenate([Z @ vector for _, Z in features()])

    def objective(theta: np.ndarray, f: np.ndarray) -> float:
        return float(w @ logistic_loss(y * f) + ridge @ theta**2 / 2) + 1e-300

    f = times(theta)
    value, last = objective(theta, f), np.inf
    triangle = None if gram is None else cholesky(gram, ridge)
    for steps in range(MAX_STEPS + 1):
        miss = expit(-y * f)
        pull = w * y * miss
        gradient = ridge * theta - sum(pull[rows] @ Z for rows, Z in features())
        is_over = steps == MAX_STEPS or (steps > 0 and clock.expired)
        if triangle is not None:
            step = solve(triangle, gradient)
            left = float(gradient @ step) / (2 * value)
        if triangle is None or is_over or not tolerance < left < last / 4:
            gram = _gram(features, np.sqrt(w * miss * (1 - miss)), is_rough=tolerance >= ROUGH)
            triangle = cholesky(gram, ridge)
            step = solve(triangle, gradient)
            left = float(gradient @ step) / (2 * value)
            if left <= 4 * tolerance or is_over:
                break
        change, last = times(step), left
        for length in 0.5 ** np.arange(40):
            lower = objective(theta - length * step, f - length * change)
            if lower <= value * (1 - length * left / 5 + 1e-14):
                break
        theta, f, value = theta - length * step, f - length * change, lower
    assert gram is not None and triangle is not None
    return AdditiveFit(theta, f, gram, ridge, triangle, left)


def inverse_hessian(gram: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    return solve(cholesky(gram, ridge), np.eye(len(gram)))


def _gram(features: Features, root: np.ndarray, *, is_rough: bool) -> np.ndarray:
    """Z' diag(root)^2 Z, in blocks that stay in the cache."""
    size, dtype = root.max() + 1e-100, np.float32 if is_rough else np.float64
    scaled = (
        np.multiply(Z[run], root[rows][run, None] / size, dtype=dtype)
        for rows, Z in features()
        for run in blocks(len(Z), Z.shape[1], 1 << 18)
    )
    return size**2 * reduce(np.add, (Z.T @ Z for Z in scaled)).astype(np.float64)


def cholesky(gram: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    for slack in 1e-15 * 100.0 ** np.arange(9):
        hessian = np.array(gram, order="F")
        hessian.flat[:: len(gram) + 1] += ridge + slack * gram.diagonal() + 1e-100
        triangle, failed = lapack.dpotrf(hessian, lower=True, overwrite_a=True)
        if not failed:
            return triangle
    raise FloatingPointError("the Hessian is not finite")


def solve(triangle: np.ndarray, values: np.ndarray) -> np.ndarray:
    return lapack.dpotrs(triangle, values, lower=True)[0]
