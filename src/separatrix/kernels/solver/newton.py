"""Both losses on explicit features Z = [1, G]: minimise sum_i w_i loss(y_i Z_i theta) + |theta[1:]|^2 / 2C.

Directions are Newton's, with an exact line search. The Hessian is the costly part, so it is reused over
several steps and may come from a sample of the rows; conjugate directions correct for both.
The hinge loss is minimised by the method of multipliers, whose cost hardly depends on C and whose memory is
that of the factor. It therefore serves where `smo` cannot: at very large C, and on many rows.

`problem.newton` is a different fit: unpenalised, with an exact Hessian at every step, as standard errors
and verdicts on separation require.
"""

from functools import reduce
from typing import TypeAlias

import numpy as np
from scipy.linalg import blas

from separatrix.core.clock import Clock
from separatrix.core.threads import Map
from separatrix.kernels.solver import losses
from separatrix.kernels.solver.factor import Stored, Streamed
from separatrix.kernels.solver.functions import BLOCK_CELLS, blocks
from separatrix.problem.newton import ridge_cholesky

Features: TypeAlias = Stored | Streamed

MAX_STEPS = 300
SINGLE_CONDITION = 1e7  # float32 serves up to this bound on the condition number, which is a loose one
DAMPING = 0.02  # of each row's weight, added to its curvature in a sampled Hessian of the hinge
WIDEST, NARROWEST = 4.0, 1e-4  # the hinge's smoothing; starting wide halves the steps of a cold start


def objective(margins: np.ndarray, w: np.ndarray, squared_norm: float, C: float, hinge: bool) -> float:
    loss = np.maximum(1 - margins, 0) if hinge else np.logaddexp(0, -margins)
    return float(w @ loss + squared_norm / (2 * C))


class Descent:
    """One fit's state. It may be continued with another C, or with more accuracy."""

    def __init__(
        self, features: Features, y: np.ndarray, w: np.ndarray, theta: np.ndarray, clock: Clock, map: Map
    ) -> None:
        self.features, self.y, self.w, self._clock, self._map = features, y, w, clock, map
        self.theta, self.f = theta.copy(), features.times(theta)
        self.share = np.zeros(len(y))  # the hinge's multipliers, as shares of C w
        self.gram: np.ndarray | None = None  # Z' diag(curvature) Z at some earlier point

    def logistic(self, C: float, tolerance: float) -> float:
        """Descend until the objective is within a share `tolerance` of its least. Return the share left."""
        return self._descend(C, 0.0, tolerance)

    def hinge(self, C: float, tolerance: float) -> float:
        """The same for the hinge loss, where the share left is the relative duality gap."""
        width = 0.5 if self.share.any() else WIDEST
        gap, accuracy = 1.0, tolerance / 2
        for _ in range(40):
            self.gram = None
            left = self._descend(C, width, max(accuracy, min(gap, 0.1) ** 2 / 10))
            slack = 1 - self.y * self.f
            self.share = np.clip(self.share + slack / width, 0, 1)
            gap = left + self.w @ (np.maximum(slack, 0) - self.share * slack) / self.objective(C, hinge=True)
            if gap <= tolerance or self._clock.expired:
                break
            if width == NARROWEST:
                accuracy = max(accuracy / 100, 1e-16)
            width = max(width / 4, NARROWEST)
        return float(gap)

    def factorised_hessian(self, C: float) -> np.ndarray:
        """The Cholesky triangle of the logistic objective's Hessian at this very point."""
        self.gram = self._gram(losses.derivatives(self.f, self.y, self.w, self.share, 0.0)[1], C)
        return ridge_cholesky(self.gram, C)

    def objective(self, C: float, *, hinge: bool) -> float:
        return objective(self.y * self.f, self.w, self.theta[1:] @ self.theta[1:], C, hinge) + 1e-300

    def _descend(self, C: float, width: float, tolerance: float) -> float:
        triangle = None if self.gram is None else ridge_cholesky(self.gram, C)
        patience = 1 + len(self.theta) // 100  # steps that cost about as much as a new Hessian
        age, last_decrement = 0, np.inf
        direction = last_gradient = np.zeros(len(self.theta))
        for steps in range(MAX_STEPS):
            first, second = losses.derivatives(self.f, self.y, self.w, self.share, width)
            gradient = self.features.transposed_times(first)
            gradient[1:] += self.theta[1:] / C
            if triangle is None or age >= patience:
                # A sample of the rows at the hinge's bend leaves some directions with no curvature at all.
                is_sampled = width > 0 and len(self.y) > self.features.sample_size
                self.gram = self._gram(second + DAMPING * self.w if is_sampled else second, C)
                triangle, age, last_decrement = ridge_cholesky(self.gram, C), 0, np.inf
            newton = solve(triangle, gradient)
            decrement = float(gradient @ newton)
            if steps % 4 == 0:
                value = self.objective(C, hinge=width > 0)
            left = decrement / (2 * value)
            # A small C leaves little to gain, but without one step the fit would be that of the last C.
            if decrement <= 0 or (steps and (left <= tolerance or self._clock.expired)):
                break
            direction = max(0.0, (decrement - last_gradient @ newton) / last_decrement) * direction - newton
            if gradient @ direction > -decrement / 2:
                direction = -newton
            if not self._move(direction, float(gradient @ direction), C, width):
                break
            age += decrement > last_decrement / 10 or width > 0
            last_gradient, last_decrement = gradient, decrement
        return left

    def _move(self, direction: np.ndarray, slope: float, C: float, width: float) -> bool:
        change, tail = self.features.times(direction), direction[1:]
        penalty = float(self.theta[1:] @ tail) / C, float(tail @ tail) / C
        step = losses.best_step(self.f, change, self.y, self.w, self.share, width, *penalty, slope)
        self.theta += step * direction
        self.f += step * change
        return step > 0

    def _gram(self, curvature: np.ndarray, C: float) -> np.ndarray:
        """In float32, which is twice as fast, if the Hessian's condition and range allow."""
        largest = curvature.sum() * self.features.size
        single = bool(1e-6 < largest < 1e12 and C * largest < SINGLE_CONDITION)
        rows = np.flatnonzero(curvature > (1e-7 if single else 1e-14) * curvature.max())
        if len(rows) > self.features.sample_size:  # a systematic sample, in proportion to curvature
            unit = curvature.sum() / self.features.sample_size
            draws = np.diff(np.floor(np.cumsum(curvature) / unit + 0.5), prepend=0)
            rows, curvature = np.flatnonzero(draws), draws * unit
        size = len(self.theta)
        runs = blocks(len(rows), size, max(2 * BLOCK_CELLS, size * size // 2))

        def total(runs: list[slice]) -> np.ndarray:
            gram = np.zeros((size, size), np.float32 if single else np.float64)
            for run in runs:
                scaled = self.features.rows(rows[run], single)
                scaled *= np.sqrt(curvature[rows[run], None], dtype=scaled.dtype)
                gram += scaled.T @ scaled
            return gram

        return reduce(np.add, self._map(total, [runs[k::4] for k in range(min(4, max(len(runs), 1)))]))


def solve(triangle: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(L L')^-1 values, for a triangle from `ridge_cholesky`."""
    size = np.abs(values).max() or 1.0  # keeps the values within float32's range
    trsv = blas.strsv if triangle.dtype == np.float32 else blas.dtrsv
    half = trsv(triangle, values / size, lower=True)
    return trsv(triangle, half, lower=True, trans=True) * np.float64(size)
