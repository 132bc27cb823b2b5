"""Many questions about one cone G eta > 0, answered by the simplex method on one walk over G eta >= 1.

Their answers lie close together, so each starts where the last one ended. Rounding builds up on the way, so
every answer is checked on the rows, and one that fails is left open. Rows and functionals have unit length.
"""

from collections.abc import Mapping
from copy import copy

import numpy as np
from scipy.linalg import blas

from separatrix.core.deadline import check_time

TINY = 1e-9  # a smaller rate of change, along an edge of unit length, is rounding
NEARLY_HELD = 1e-3  # a functional this close to the held ones may differ from them by noise alone
MOST_PIVOTS = 10  # for one question, times the dimension
GROUP = 32  # functionals that are lowered together, at first


class Walk:
    """Each edge from `point` lets one tight row go, or else is free to be taken either way."""

    def __init__(self, G: np.ndarray, noise: np.ndarray, inside: np.ndarray) -> None:
        """G @ inside is positive, and each row is known to within its `noise`."""
        self._G, self._noise, self.point = G, noise, inside * (2 / (G @ inside).min())
        self._slack = G @ self.point - np.random.default_rng(0).uniform(0.5, 1.5, len(G))  # so no rows tie
        self._edges = np.eye(len(inside), order="F")
        self._tight = np.full(len(inside), -1)  # the row that each edge lets go
        self._held = np.zeros((0, len(inside)))  # an orthonormal basis of the functionals that stay at zero

    def fork(self) -> "Walk":
        """A copy that walks on its own."""
        fork = copy(self)
        fork._tight, fork._edges = self._tight.copy(), self._edges.copy(order="F")
        return fork

    def is_inside(self) -> bool:
        return bool((self._G @ self.point > self._noise * np.linalg.norm(self.point)).all())

    def hold(self, functional: np.ndarray) -> bool | None:
        """Bring it to zero and keep it there. False if no hyperplane of the cone has it so; None in doubt."""
        functional = self._beside_held(functional)
        if (length := np.linalg.norm(functional)) < NEARLY_HELD:
            return True if length < TINY else None
        return self.lower(functional / np.copysign(length, functional @ self.point), hold=True)

    def lower(self, functional: np.ndarray, *, hold: bool = False) -> bool | None:
        """Take a positive functional past zero. False if it is a sum of rows, and None in doubt."""
        costs, squares = functional @ self._edges, np.einsum("ij,ij->j", self._edges, self._edges)
        for _ in range(MOST_PIVOTS * len(self._tight)):
            check_time()
            gains = np.where(self._tight < 0, np.abs(costs), -costs) / np.sqrt(squares)
            if gains[edge := int(gains.argmax())] <= TINY:
                return False if self._is_sum(functional, functional @ self._edges) else None
            way = self._edges[:, edge] / np.copysign(np.linalg.norm(self._edges[:, edge]), -costs[edge])
            move = self._G @ way
            falling = np.flatnonzero(move < -TINY)
            steps = np.maximum(self._slack[falling], 0) / -move[falling]
            to_row = steps.min(initial=np.inf)
            to_zero = functional @ self.point / max(-functional @ way, TINY)
            step = min(to_row, to_zero if hold else 2 * to_zero + 1)
            self.point, self._slack = self.point + step * way, self._slack + step * move
            self._tight[edge] = falling[steps.argmin()] if step == to_row else -1
            if step == to_row:
                column, rates = self._pivot(self._G[self._tight[edge]], edge)
                costs -= functional @ column * rates
                moved = rates**2 * (column @ column)  # each edge has lost its rate times the column
                squares = np.maximum(squares - 2 * rates * (column @ self._edges) - moved, 1e-9 * squares)
            elif hold:
                self._pivot(functional, edge)
                self._edges, self._tight = np.delete(self._edges, edge, axis=1), np.delete(self._tight, edge)
                self._held = np.vstack([self._held, functional])
            if to_zero < to_row:
                return True
        return None

    def _pivot(self, row: np.ndarray, edge: int) -> tuple[np.ndarray, np.ndarray]:
        """Make `edge` the only one that moves the row, at a rate of 1. Returns the factors of the change."""
        rates = row @ self._edges
        column = self._edges[:, edge] / rates[edge]
        rates[edge] -= 1
        self._edges = blas.dger(-1.0, column, rates, a=self._edges, overwrite_a=True)
        return column, rates

    def _is_sum(self, functional: np.ndarray, costs: np.ndarray) -> bool:
        """Whether the tight rows, times their costs, add up to it within their noise."""
        is_used = (self._tight >= 0) & (costs > 0)
        rows, v = self._tight[is_used], costs[is_used]
        left = self._beside_held(v @ self._G[rows] - functional)
        return bool(np.linalg.norm(left) <= min(v @ self._noise[rows] + 1e-13, 1e-2))

    def _beside_held(self, vector: np.ndarray) -> np.ndarray:
        for _ in range(2):
            vector = vector - self._held @ vector @ self._held
        return vector


def signs_taken(walk: Walk, functionals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, functionals) twice: whether each is shown to rise and to fall in the cone, and shown never to."""
    is_seen, is_barred = np.zeros((2, 2, len(functionals)), bool)
    is_negative = functionals @ walk.point < 0
    turned = np.where(is_negative[:, None], -functionals, functionals)
    waiting, size = np.arange(len(functionals)), GROUP
    while True:
        if walk.is_inside():
            values = functionals @ walk.point / np.linalg.norm(walk.point)
            is_seen |= [values > TINY, values < -TINY]
        if len(waiting) == 0:
            return is_seen, is_barred
        group = waiting[np.argsort(turned[waiting] @ walk.point)[:size]]
        total = turned[group].sum(axis=0)
        has_fallen = walk.lower(total / (np.linalg.norm(total) or 1.0))
        is_left = turned[waiting] @ walk.point >= 0
        if len(group) == 1:
            is_barred[1 - is_negative[group], group] = has_fallen is False
            is_left &= waiting != group[0]
        elif not has_fallen or is_left.all():
            size = len(group) // 2
        waiting = waiting[is_left]


def spare_terms(walk: Walk, terms: Mapping[str, np.ndarray]) -> dict[str, bool | None]:
    """Whether each term's functionals can be zero, beside those of earlier spare ones. None in doubt."""
    verdicts: dict[str, bool | None] = {}
    for name, functionals in terms.items():
        trial = walk.fork()
        is_spare = next((is_held for row in functionals if not (is_held := trial.hold(row))), True)
        verdicts[name] = None if is_spare and not trial.is_inside() else is_spare
        if verdicts[name] or (is_spare is False and len(functionals) == 1):
            walk = trial
    return verdicts
