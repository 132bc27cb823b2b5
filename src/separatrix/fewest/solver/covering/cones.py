"""Cones of directions for the measured columns, which are those with more than two values.

Once the direction of the few measured columns is nearly fixed, rows that agree in every dummy are
ordered along it, and conflicts become small and many. Cones start as orthants, which fix the
coefficients' signs, and are then bisected.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.problem.reduction import Problem
from separatrix.table.matrices import dense

MOST_AXES = 5
MANY_ERRORS = 5  # for each column


def measured_axes(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """(q, p) the standardised coefficients of the measured columns, those that weigh most in `theta` first.

    If some must be left out and errors are few, there are none: a tree on rows is then the smaller.
    """
    Z = problem.Z[:: 1 + len(problem.origin) // 2000]
    none = np.zeros((0, Z.shape[1]))
    if Z.shape[1] > 200:
        return none
    X = dense(Z) * problem.signs[:: 1 + len(problem.origin) // 2000, None]
    inside = (X.min(axis=0) < X) & (X.max(axis=0) > X)
    measured = np.intersect1d(np.flatnonzero(inside.any(axis=0)), problem.kept)
    has_few_errors = np.count_nonzero(problem.Z @ theta <= 0) < MANY_ERRORS * len(problem.kept)
    if len(measured) == 0 or (len(measured) > MOST_AXES and has_few_errors):
        return none
    spreads = X.clip(-8, 8).std(axis=0)
    chosen = measured[np.argsort(-np.abs(theta * spreads)[measured], kind="stable")[:MOST_AXES]]
    axes = np.diag(np.maximum(spreads, 1e-12))[chosen]
    return (problem.aliasing or problem.own_aliasing).extended(axes)


@dataclass(frozen=True)
class RayCone:
    """The cone that its rays span, in standardised coordinates, along with every axis that has no ray yet."""

    rays: np.ndarray  # (up to q, q) of unit length

    @property
    def width(self) -> float:
        """The widest angle between two rays."""
        count, q = self.rays.shape
        return np.pi if count < q else float(np.arccos((self.rays @ self.rays.T).clip(-1, 1).min(initial=1)))

    def bisect(self) -> tuple[np.ndarray, "RayCone", "RayCone"]:
        """A normal, and the parts of the cone on its positive and on its negative side."""
        count, q = self.rays.shape
        if count < q:
            axis = np.eye(q)[count]
            return axis, RayCone(np.vstack([self.rays, axis])), RayCone(np.vstack([self.rays, -axis]))
        first, second = divmod(int((self.rays @ self.rays.T).argmin()), q)
        middle = self.rays[first] + self.rays[second]
        positive, negative = self.rays.copy(), self.rays.copy()
        positive[second] = negative[first] = middle / np.linalg.norm(middle)
        duals = np.linalg.inv(self.rays)
        return duals[:, first] - duals[:, second], RayCone(positive), RayCone(negative)
