"""A point of an objective: one flat array, whose parts have the same names in Python and in compiled code."""

import math
from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper
from separatrix.core.routines import Floats
from separatrix.core.simd import moved

STAGE, LOGLIK, VALUE, HEAD = range(4)  # the places of the first numbers, and how many there are
# What a family is asked to add: the log likelihood and the score; those and the information; or, to the
# gradient, that of log det(I) / 2. The last comes only after the information at the same point.
SLOPE, INFORMATION, PENALTY = range(3)


class Parts(NamedTuple):
    head: Floats
    theta: Floats
    score: Floats
    information: Floats
    gradient: Floats
    root: Floats


@helper
def parts_of(head: Floats, size: int) -> Parts:
    theta = moved(head, HEAD)
    score = moved(theta, size)
    information = moved(score, size)
    gradient = moved(information, size * size)
    return Parts(head, theta, score, information, gradient, moved(gradient, size))


@helper
def point_length(size: int) -> int:
    return HEAD + size * (3 + 2 * size)


class Point:
    """The objective at one theta. If `cells` has a line for each of several points, so has each part.

    `value` is -inf outside the domain. Elsewhere `root` is the lower triangular R with R'R = I^-1.
    """

    def __init__(self, cells: np.ndarray) -> None:
        self.cells, self.size = cells, math.isqrt((cells.shape[-1] - HEAD) // 2)

    @classmethod
    def at(cls, theta: np.ndarray) -> "Point":
        """Not yet evaluated."""
        point = cls(np.zeros(point_length(len(theta))))
        point.theta[:] = theta
        return point

    @property
    def loglik(self) -> float:
        return self.cells.T[LOGLIK]

    @property
    def value(self) -> float:
        return self.cells.T[VALUE]

    @property
    def theta(self) -> np.ndarray:
        return self.cells[..., HEAD : HEAD + self.size]

    @property
    def score(self) -> np.ndarray:
        return self.cells[..., HEAD + self.size : HEAD + 2 * self.size]

    @property
    def information(self) -> np.ndarray:
        return self._square(HEAD + 2 * self.size)

    @property
    def gradient(self) -> np.ndarray:
        return self.cells[..., -self.size * (self.size + 1) : -(self.size**2)]

    @property
    def root(self) -> np.ndarray:
        return self._square(HEAD + self.size * (3 + self.size))

    def _square(self, start: int) -> np.ndarray:
        cells = self.cells[..., start : start + self.size**2]
        return cells.reshape(*cells.shape[:-1], self.size, self.size)
