"""Choosing the candidate rows of a pricing problem, and the seed rows that new conflicts must hold.

On dense data every conflict has p + 1 members, and the useful ones lie near the incumbent. On sparse data,
rows with few entries make small conflicts, which raise the bound most; once their weight is used up, larger
conflicts have to avoid them. It pays best to search again within the few columns of known conflicts. Where
columns have common values, as dummies do, rows that agree in them make small conflicts, and go together.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.fewest.solver.covering import tableau
from separatrix.fewest.solver.covering.conflict_kernel import PackingState, PricingProblem
from separatrix.problem.reduction import Problem
from separatrix.problem.simplex import SimplexRows
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import dense, scale_rows, stack

MOST_COLUMNS = 600  # of a pricing problem; wider data are searched a few columns at a time
ALIKE_SHARE = 0.85  # of the rounds, where columns have common values
ALIKE_SIZES = 100, 200, 400  # the rows of such a round
COMMON = 0.15  # the share of the rows that makes a value common
MOST_CELLS_TO_COMPARE = 2_000_000
FEW_ERRORS = 1.3  # for each independent column
SEEDS = 40  # conflicts sought in one round


class Selection(NamedTuple):
    shortness: float  # how much short rows are preferred, in the candidate rows and as seeds
    nearness: float  # and those near or past the best hyperplane
    floor: float  # the cost of a row, beside its price
    avoidance: float  # the chance that a full row is left out
    around: int = 0  # keep to the columns of so many known conflicts
    alike: int = 0  # keep to so many rows that agree best with one of them
    seeds: int = SEEDS
    scatter: float = 0.0  # how much the root of a row's price adds to the noise in its cost


NEAR = Selection(0.0, 1.0, 0.02, 0.0)
BRIEF = NEAR._replace(seeds=12, scatter=3.0)  # for the nodes of a tree that must do most of the proving
SHORT = Selection(1.0, 0.0, 1.0, 0.0)
WIDE = Selection(1.0, 0.0, 0.3, 0.5), Selection(0.3, 0.5, 0.3, 0.7)
LOCAL = Selection(0.3, 0.0, 0.3, 0.0, 1), Selection(0.3, 0.0, 0.1, 0.2, 2), Selection(0.5, 0.0, 0.3, 0.3, 4)
SPARSE = WIDE + 7 * LOCAL  # a local round costs a small part of a wide one


class RowSelector:
    def __init__(self, problem: Problem, theta: np.ndarray) -> None:
        """theta is the best hyperplane. Every conflict holds a row that it gets wrong."""
        self.problem, self.theta = problem, theta
        self.columns = min(problem.Z.shape[1], MOST_COLUMNS)
        self.size = 400 + 8 * self.columns

    @cached_property
    def ranks(self) -> np.ndarray:
        """From 0 for the row that theta gets most wrong, to 1."""
        return np.argsort(np.argsort(self._margins)) / len(self._margins)

    @cached_property
    def _margins(self) -> np.ndarray:
        return self.problem.Z @ self.theta / self.problem.norms

    @cached_property
    def lengths(self) -> np.ndarray | None:
        """On sparse data, each row's number of entries over the usual number."""
        Z = self.problem.Z
        lengths = np.diff(Z.indptr) if sparse.issparse(Z) else np.count_nonzero(Z, axis=1)
        return lengths / np.median(lengths) if Z.shape[1] > 30 + 5 * np.median(lengths) else None

    @cached_property
    def has_few_errors(self) -> bool:
        """Then conflicts are large and prove only half of the errors, but a tree on rows is shallow."""
        errors = np.count_nonzero(self._margins <= 0)
        return self.lengths is None and bool(errors <= FEW_ERRORS * len(self.problem.kept))

    @cached_property
    def scarcity(self) -> np.ndarray:
        """1 for a row of the smaller class, and less for the larger."""
        is_positive = self.problem.signs > 0
        counts = np.where(is_positive, is_positive.sum(), (~is_positive).sum())
        return counts.min() / counts

    @cached_property
    def levels(self) -> np.ndarray:
        """(k, rows) the columns that have a common value but are not constant, judged on some of the rows."""
        Z, signs, step = self.problem.Z, self.problem.signs[:, None], 1 + len(self.problem.origin) // 1000
        if Z.shape[0] * Z.shape[1] > MOST_CELLS_TO_COMPARE:
            return np.zeros((0, Z.shape[0]))
        X = dense(Z) * signs
        ordered = np.sort(X[::step], axis=0)
        run = max(1, int(COMMON * len(ordered)))
        is_level = (ordered[run:] == ordered[:-run]).any(axis=0) & (ordered[0] < ordered[-1])
        return np.ascontiguousarray(X.T[is_level].clip(-1e30, 1e30), np.float32)

    @cached_property
    def _sizes(self) -> Matrix:
        return abs(self.problem.Z)

    def selection(self, tried: int, rng: np.random.Generator) -> Selection:
        if self.lengths is None:
            is_alike = len(self.levels) and rng.random() < ALIKE_SHARE
            return NEAR._replace(alike=int(rng.choice(ALIKE_SIZES))) if is_alike else NEAR
        return SHORT if tried < 3 * SEEDS else SPARSE[rng.integers(len(SPARSE))]

    def candidates(
        self,
        rows: np.ndarray,
        anchors: list[int],
        state: PackingState,
        constraints: np.ndarray,
        selection: Selection,
        rng: np.random.Generator,
    ) -> PricingProblem:
        """A random choice among `rows`, with the constraints."""
        problem, columns = self.problem, np.arange(self.problem.Z.shape[1])
        if anchors:
            rows, columns = self._within(rows, np.array(anchors), 100)
        if 0 < selection.alike < len(rows):
            rows = self._alike(rows, state.prices[rows], selection.alike, rng)
        if selection.avoidance:
            fullness = (state.loads * state.inverse_weights)[rows].clip(0, 1) ** 4
            rows = rows[3 * state.prices[rows] + selection.avoidance * fullness < rng.random(len(rows))]
        if len(rows) > self.size or len(columns) > MOST_COLUMNS:
            penalties = rng.random(len(rows)) ** (1 - 0.8 * selection.shortness) * problem.norms[rows] ** 2
            penalties *= 0.05 + 0.15 * (1 - selection.nearness) + self.ranks[rows]
            if self.lengths is not None:
                penalties *= self.lengths[rows] ** selection.shortness
            penalties += 2 * state.prices[rows]
            first = (
                np.argpartition(penalties, 100_000)[:100_000] if len(rows) > 100_000 else np.arange(len(rows))
            )
            rows = rows[first[np.argsort(penalties[first])]]
            if len(columns) > MOST_COLUMNS:
                rows, columns = self._within(rows, rows[:MOST_COLUMNS], MOST_COLUMNS)
            rows = rows[: self.size + (self.lengths is not None) * self.size // 3]
        Z, floors = problem.Z[rows], np.where(state.inverse_weights[rows] > 0, selection.floor, 1e-3)
        floors += selection.scatter * np.sqrt(state.prices[rows])
        if self.lengths is not None:
            floors *= self.scarcity[rows] * self.lengths[rows] ** 1.5
            if len(constraints) == 0:
                is_left, columns = _two_sided(Z)
                rows, floors, Z = rows[is_left], floors[is_left], Z[is_left]
        if len(columns) < Z.shape[1]:  # a constraint needs all its columns
            columns = np.union1d(columns, np.flatnonzero(constraints.any(axis=0)))
            Z, constraints = Z[:, columns], constraints[:, columns]
        scaling, ones = 1 / problem.norms[rows], np.ones(len(constraints))
        members = stack(scale_rows(Z, scaling), constraints)
        is_narrow = len(columns) <= tableau.MOST_COLUMNS
        return PricingProblem(
            SimplexRows.in_full(dense(members)) if is_narrow else SimplexRows.of(members),
            np.concatenate([rows, len(problem.origin) + np.arange(len(constraints))]),
            np.concatenate([scaling, ones]),
            np.concatenate([problem.signs[rows], 0 * ones]),
            np.concatenate([floors, 1e-3 * ones]),
            np.array([problem.floor, problem.relative, problem.shift])[:, columns].copy(),
            problem.fit_intercept,
        )

    def _alike(self, rows: np.ndarray, prices: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
        """The rows that differ least from a random one with room, when the columns get random weights."""
        odds = (prices < 0.9) * self.scarcity[rows] + 1e-9
        anchor = self.levels[:, rows[np.argmin(rng.exponential(size=len(rows)) / odds)], None]
        distances = rng.random(len(anchor), np.float32) @ (self.levels != anchor)
        penalties = distances[rows] + 0.05 * (rng.random(len(rows)) * (0.05 + self.ranks[rows]) + 2 * prices)
        return rows[np.argpartition(penalties, most)[:most]]

    def _within(self, rows: np.ndarray, anchors: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The first columns that the first rows use, and the rows that use no others."""
        Z = self.problem.Z
        used, first = np.unique(sparse.csr_array(Z[anchors]).indices, return_index=True)
        columns = np.sort(used[np.argsort(first)[:most]])
        others = np.isin(np.arange(Z.shape[1]), columns, invert=True) * 1.0
        return rows[(self._sizes @ others)[rows] == 0], columns

    def seeds(
        self, candidates: PricingProblem, prices: np.ndarray, selection: Selection, rng: np.random.Generator
    ) -> np.ndarray:
        """Places in the candidate rows of rows that have room and are likely to be wrong."""
        rows = candidates.members[candidates.signs != 0]
        odds = (prices[rows] < 0.9) / (self.ranks[rows] + 1e-3) ** (2 * selection.nearness)
        if selection.alike:
            odds = (0.95 - prices[rows]).clip(0) * (
                0.3 * self.scarcity[rows] ** 2 + (self._margins[rows] <= 0)
            )
        if self.lengths is not None:
            odds *= (
                np.exp(-30 * prices[rows])
                * self.scarcity[rows]
                / self.lengths[rows] ** (3 * selection.shortness)
            )
        return np.argsort(rng.exponential(size=len(rows)) / (odds + 1e-9))[: selection.seeds]


def _two_sided(Z: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The rows that can be in a conflict, and their columns. A column of one sign never sums to zero."""
    up, down = sparse.csr_array(Z > 0, dtype=float), sparse.csr_array(Z < 0, dtype=float)
    is_left = np.ones(Z.shape[0], bool)
    while True:
        has_up, has_down = is_left @ up > 0, is_left @ down > 0
        if not (has_up != has_down).any():
            return is_left, np.flatnonzero(has_up)
        is_left &= up @ ~has_down + down @ ~has_up == 0
