"""The linear soft-margin problem and its dual, as both of its solvers see them.

    minimise  |slopes|^2 / 2C + sum_i w_i max(0, 1 - a_i . theta)
    maximise  sum_i w_i share_i - C |slopes of sum_i w_i share_i a_i|^2 / 2,    0 <= share_i <= 1

With an intercept, a_i starts with the row's sign, and the shares of the two classes must weigh the same.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from separatrix.table.inputs import Matrix

Iterates: TypeAlias = Iterator[tuple[np.ndarray, np.ndarray]]  # theta and the shares, ever better


@dataclass(frozen=True)
class SoftMargin:
    A: Matrix
    signs: np.ndarray
    w: np.ndarray
    C: float
    intercept: bool

    @cached_property
    def is_slope(self) -> np.ndarray:
        return np.arange(self.A.shape[1]) >= self.intercept

    def objective(self, theta: np.ndarray) -> float:
        return float(self.is_slope @ theta**2 / (2 * self.C) + self.w @ np.maximum(1 - self.A @ theta, 0))

    def gap(self, theta: np.ndarray, shares: np.ndarray) -> float:
        """The relative duality gap, after the heavier class's shares are scaled down to balance."""
        pulls = self.w * shares
        if self.intercept:
            negative, positive = np.bincount(self.signs > 0, pulls, 2) + 1e-300
            pulls *= min(negative, positive) / np.where(self.signs > 0, positive, negative)
        dual = pulls.sum() - self.C * (self.is_slope @ (pulls @ self.A) ** 2) / 2
        primal = self.objective(theta)
        return max(0.0, float(primal - max(dual, 0.0)) / (primal + 1e-300))
