"""What the families' cones share: their tolerance, and the way from their rows to a problem."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.core.deadline import check_time
from separatrix.core.errors import InputError
from separatrix.core.memory import BLOCK_CELLS, check_memory
from separatrix.problem.reduction import Problem, reduce
from separatrix.problem.resolution import WILD, Tolerance
from separatrix.table.families import Observations
from separatrix.table.inputs import EPS, Matrix, Sample
from separatrix.table.matrices import centred, dense, scale_rows

CONSTANT = -1  # in place of a predictor, for the column of an intercept or a threshold
MOST_DENSE_CONSTANTS = 30


class Cone:
    """The rows (constants, sign * (x_owner - x_other)) of A, which are built only on demand.

    A family's `__init__` says which these are. Without `others`, x is measured from `centre`.
    """

    owners: np.ndarray  # for each row of A, the observation that it speaks of
    others: np.ndarray | None = None
    signs: np.ndarray
    constants: Matrix  # sparse, with a row for each of A

    def __init__(self, observed: Observations, resolution: float) -> None:
        self.observed, self.resolution = observed, resolution
        self.tolerance = Tolerance.of(observed.X, observed.eps, resolution, observed.weights)
        self.centre = self.tolerance.middle

    @cached_property
    def predictors(self) -> np.ndarray:
        """For each column of A, the caller's column or CONSTANT."""
        return np.append(np.full(self.constants.shape[1], CONSTANT), np.arange(len(self.centre)))

    @cached_property
    def floor(self) -> np.ndarray:
        """For each of the caller's columns, the least tolerance of a cell of A."""
        own = self.tolerance
        return _floor(self.resolution, own.spread, self.observed.eps, own.middle)

    @property
    def origins(self) -> Matrix | None:
        """Where the predictors are centred, the caller's coefficients are b + origins @ b."""
        return None

    def wild_cell(self) -> str | None:
        observed = self.observed
        return self.tolerance.wild_cell(observed.X, observed.weights, observed.names, observed.positions)

    def blurring_cell(self) -> str | None:
        """Where other rows are measured from a cell so far out that its rounding hides their differences."""
        X, spread, eps = self.observed.X, self.tolerance.spread, self.observed.eps
        if self.others is None:
            return None
        reach = spread / (4 * WILD * eps)
        highest, lowest = (dense(end).reshape(-1) - self.centre for end in (X.max(axis=0), X.min(axis=0)))
        for j in np.flatnonzero(np.maximum(highest, -lowest) > reach):
            column = dense(X[:, [j]])[:, 0]
            if len(far := self.others[np.abs(column[self.others] - self.centre[j]) > reach[j]]):
                name, row = self.observed.names[j], self.observed.positions[far[0]]
                return f"column {name!r} has {column[far[0]]:.15g} in row {row}, counting from 0"
        return None

    def rows(self, at: np.ndarray) -> Matrix:
        X, owners = self.observed.X, self.owners[at]
        gaps = centred(X[owners], self.centre) if self.others is None else X[owners] - X[self.others[at]]
        return beside(self.constants[at], scale_rows(gaps, self.signs[at]))

    def margins(self, b: np.ndarray) -> np.ndarray:
        """A b, in plain arithmetic."""
        slopes = b[self.constants.shape[1] :]
        scores = self.observed.X @ slopes
        gaps = scores[self.owners] - (self.centre @ slopes if self.others is None else scores[self.others])
        return self.constants @ b[: self.constants.shape[1]] + self.signs * gaps

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """Which observations are separated, given the rows of A that some b keeps above zero."""
        return np.bincount(self.owners[is_strict], minlength=len(self.observed.y)) > 0

    def problem(self, at: np.ndarray | None = None) -> Problem:
        """On some rows of A, or all."""
        return self.reduced(at).with_aliasing()

    def reduced(self, at: np.ndarray | None = None) -> Problem:
        """Before independent columns are chosen. Rows keep the tolerance of the caller's cells."""
        columns, own = self.predictors, self.tolerance
        if len(columns) == 0:
            raise InputError("This model has no coefficient; give it a predictor.")
        A = self._built(np.arange(len(self.owners)) if at is None else at)
        if sparse.issparse(A):
            A.eliminate_zeros()
            A.sort_indices()
        spread, eps = np.append(own.spread, 1.0)[columns], np.append(self.observed.eps, EPS)[columns]
        floor = np.append(self.floor, _floor(self.resolution, 1.0, EPS, 0.0))[columns]
        names = tuple(np.array([*self.observed.names, "intercept"], object)[columns])
        sample = Sample(A, names, eps, np.array([True]), np.ones(A.shape[0], bool), np.ones(A.shape[0]))
        tolerance = Tolerance(floor, 4 * eps, spread, np.zeros(len(columns)))
        return reduce(
            sample, fit_intercept=False, resolution=self.resolution, cancel=False, tolerance=tolerance
        )

    @property
    def copies(self) -> int:
        """A row of A takes the memory of so many rows of X."""
        return 1

    def _built(self, at: np.ndarray) -> Matrix:
        """The `rows`, some at a time, so that a time limit holds."""
        X, parts = self.observed.X, []
        cells = len(at) * self.copies * X.size // X.shape[0]
        check_memory(24 * cells, "The table of this model's inequalities")
        for some in np.array_split(at, 1 + cells // (4 * BLOCK_CELLS)):
            parts.append(self.rows(some))
            check_time()
        if len(parts) == 1:
            return parts[0]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def _floor(resolution: float, spread: Any, eps: Any, middle: Any) -> Any:
    return resolution * spread + 8 * eps * (np.abs(middle) + spread)


def indicators(columns: np.ndarray, values: np.ndarray, count: int) -> Matrix:
    """Rows with one value each, which may be zero; or with none, if there is no column."""
    if count == 0:
        return sparse.csr_array((len(columns), 0))
    return sparse.csr_array((values * 1.0, columns, np.arange(len(columns) + 1)), (len(columns), count))


def beside(constants: Matrix, X: Matrix) -> Matrix:
    if constants.shape[1] == 0:
        return X
    if sparse.issparse(X) or constants.shape[1] > MOST_DENSE_CONSTANTS:
        return sparse.hstack([sparse.csr_array(constants), sparse.csr_array(X)], format="csr")
    return np.hstack([dense(constants), X])


def moving_constants(count: int, factors: np.ndarray) -> Matrix:
    """The `origins` under which each of `count` constants gains factors . slopes."""
    origins = sparse.csr_array(np.tile(np.append(np.zeros(count), factors), (count, 1)))
    origins.resize(count + len(factors), count + len(factors))
    return origins
