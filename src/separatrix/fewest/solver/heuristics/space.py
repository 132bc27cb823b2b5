"""The coordinates in which hyperplanes are searched, and what a strategy is."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from separatrix.problem import cost
from separatrix.problem.reduction import Candidate, Problem
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import gram, row_norms

MOST_COLUMNS_TO_WHITEN = 400
MOST_ROWS_TO_PIVOT = 20_000
WIDEST_WEIGHTS = 1e30  # on either side of 1, so that their squares cannot overflow


class Space:
    """The independent columns of a problem, on all of its rows or on some."""

    def __init__(self, problem: Problem, rows: np.ndarray | slice = slice(None)) -> None:
        self.problem, self.rows = problem, rows
        Z = problem.Z if isinstance(rows, slice) else problem.Z[rows]
        self.Z: Matrix = Z if len(problem.kept) == Z.shape[1] else Z[:, problem.kept]
        self.n, self.p = self.Z.shape
        w = problem.weights.floats[rows]
        self.w = np.maximum(w / max(np.median(w), w.max() / WIDEST_WEIGHTS), 1 / WIDEST_WEIGHTS)
        self.is_sparse = sparse.issparse(self.Z)
        self.filled = self.Z.nnz if self.is_sparse else self.Z.size
        self.product_seconds = cost.product(self.n, self.filled, self.is_sparse)

    @cached_property
    def norms(self) -> np.ndarray:
        return self.problem.norms if self.Z is self.problem.Z else row_norms(self.Z)

    @cached_property
    def whitening(self) -> np.ndarray | None:
        """A matrix M such that the rows of Z M, outliers apart, spread alike in every direction."""
        if self.p > MOST_COLUMNS_TO_WHITEN:
            return None
        tempered = 1 / np.maximum(self.norms, 2 * np.median(self.norms)) ** 2
        values, vectors = np.linalg.eigh(gram(self.Z, tempered / tempered.sum()))
        return vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1]))

    def near(self, candidate: Candidate) -> "Space":
        """Few enough rows for a linear programme: those nearest the hyperplane, and its errors if few."""
        if self.n <= MOST_ROWS_TO_PIVOT:
            return self
        margins = self.Z @ self.coordinates(candidate) / self.norms
        distances = margins if 2 * np.count_nonzero(margins < 0) < MOST_ROWS_TO_PIVOT else np.abs(margins)
        return Space(
            self.problem, np.sort(np.argpartition(distances, MOST_ROWS_TO_PIVOT)[:MOST_ROWS_TO_PIVOT])
        )

    def count(self, theta: np.ndarray) -> Candidate:
        full = np.zeros(self.problem.Z.shape[1])
        full[self.problem.kept] = theta
        return self.problem.count(full)

    def coordinates(self, candidate: Candidate) -> np.ndarray:
        return candidate.theta[self.problem.kept]


@dataclass
class SharedState:
    """What a strategy sees of the others. It changes only while the strategy is paused."""

    best: Candidate
    rng: np.random.Generator


# A strategy runs for ever. It pauses often, and yields the nominal seconds spent and perhaps a hyperplane.
# `space.count(theta)` makes the latter, and `problem/cost.py` reckons the former.
Steps: TypeAlias = Generator[tuple[float, Candidate | None], None, None]
Strategy: TypeAlias = Callable[[Space, SharedState], Steps]
