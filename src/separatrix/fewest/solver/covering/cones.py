"""Cones of directions for the measured columns, which are those with more than two values.

Once the direction of the few measured columns is nearly fixed, rows that agree in every dummy are
ordered along it, and conflicts become small and many. Cones start as orthants and are then bisected.
"""

from dataclasses import dataclass

import numpy as np

from separatrix.problem.reduction import Problem
from separatrix.table.matrices import dense

MOST_MEASURED = 5


def measured_axes(problem: Problem) -> np.ndarray:
    """(q, p) whitened coordinates of theta's part on the columns with more than two values.

    There are none if such columns are too many for cones to pay.
    """
    Z = problem.Z[:: 1 + len(problem.origin) // 2000]
    none = np.zeros((0, Z.shape[1]))
    if Z.shape[1] > 200:
        return none
    X = dense(Z) * problem.signs[:: 1 + len(problem.origin) // 2000, None]
    inside = (X.min(axis=0) < X) & (X.max(axis=0) > X)
    measured = np.intersect1d(np.flatnonzero(inside.any(axis=0)), problem.kept)
    if not 0 < len(measured) <= MOST_MEASURED:
        return none
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(X[:, measured].clip(-8, 8), rowvar=False)))
    axes = np.zeros((len(measured), Z.shape[1]))
    axes[:, measured] = (vectors * np.sqrt(np.maximum(values, 1e-12 * values[-1]) + 1e-300)).T
    return (problem.aliasing or problem.own_aliasing).extended(axes)


@dataclass(frozen=True)
class RayCone:
    """The cone that its rays span, in whitened coordinates, along with every axis that has no ray yet."""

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
