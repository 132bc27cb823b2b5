"""What the families' cones share: their tolerance, and the way from their rows to a problem."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.memory import check_memory
from separatrix.data.families import Observations
from separatrix.data.inputs import EPS, Matrix, Sample
from separatrix.data.matrices import centred, dense
from separatrix.data.problem import Problem, prepare
from separatrix.data.resolution import Tolerance

CONSTANT = -1  # in place of a predictor, for the column of an intercept or a threshold
MOST_DENSE_CONSTANTS = 30


class Cone(ABC):
    """A family's rows A. Its columns are constants, and the predictors or differences of them."""

    owners: np.ndarray  # for each row of A, the observation that it speaks of
    predictors: np.ndarray  # for each column of A, the caller's column or CONSTANT
    origins: Matrix | None = None  # if predictors are centred: the caller's coefficients are b + origins @ b

    def __init__(self, observed: Observations, resolution: float) -> None:
        self.observed, self.resolution = observed, resolution
        self.tolerance = Tolerance.of(observed.X, observed.eps, resolution, observed.weights)

    @abstractmethod
    def _rows(self) -> Matrix:
        """A. This sets the attributes."""

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """Which observations are separated, given the rows of A that some b keeps above zero."""
        return np.bincount(self.owners[is_strict], minlength=len(self.observed.y)) > 0

    def problem(self) -> Problem:
        """A cell of A keeps the tolerance of the caller's cells, whose size a difference no longer shows."""
        A, own = self._rows(), self.tolerance
        if A.shape[1] == 0:
            raise InputError("This model has no coefficient; give it a predictor.")
        if sparse.issparse(A):
            A.eliminate_zeros()
            A.sort_indices()
        at, rows = self.predictors, A.shape[0]
        spread, eps = np.append(own.spread, 1.0)[at], np.append(self.observed.eps, EPS)[at]
        floor = self.resolution * spread + 8 * eps * (np.abs(np.append(own.middle, 0.0)[at]) + spread)
        names = tuple(np.array([*self.observed.names, "intercept"], object)[at])
        sample = Sample(A, names, eps, np.array([True]), np.ones(rows, bool), np.ones(rows))
        tolerance = Tolerance(floor, 4 * eps, spread, np.zeros(len(at)))
        return prepare(
            sample, fit_intercept=False, resolution=self.resolution, cancel=False, tolerance=tolerance
        )

    def _with_intercept(self, copies: int = 1) -> Matrix:
        """The rows (1, x - middle), or x without an intercept, for so many sets of coefficients."""
        X, columns = self.observed.X, np.arange(self.observed.X.shape[1])
        if not self.observed.fit_intercept:
            self.predictors = np.tile(columns, copies)
            return X
        self.predictors = np.tile(np.append(CONSTANT, columns), copies)
        origin = sparse.csr_array(np.append(0.0, -self.tolerance.middle)[None])
        origin.resize(len(columns) + 1, len(columns) + 1)
        self.origins = sparse.block_diag([origin] * copies, format="csr")
        return beside(np.ones((X.shape[0], 1)), centred(X, self.tolerance.middle))

    def _differences(self, upper: np.ndarray, lower: np.ndarray, constants: Matrix | None = None) -> Matrix:
        """The rows x_upper - x_lower, after any `constants`."""
        X, count = self.observed.X, 0 if constants is None else constants.shape[1]
        self.predictors = np.append(np.full(count, CONSTANT), np.arange(X.shape[1]))
        check_room(X, len(upper))
        return beside(constants, X[upper] - X[lower]) if count else X[upper] - X[lower]


def indicators(columns: np.ndarray, values: np.ndarray, count: int) -> Matrix:
    """Rows with one value each, which may be zero."""
    return sparse.csr_array((values * 1.0, columns, np.arange(len(columns) + 1)), (len(columns), count))


def beside(constants: Matrix, X: Matrix) -> Matrix:
    if sparse.issparse(X) or constants.shape[1] > MOST_DENSE_CONSTANTS:
        return sparse.hstack([sparse.csr_array(constants), sparse.csr_array(X)], format="csr")
    return np.hstack([dense(constants), X])


def check_room(X: Matrix, rows: int) -> None:
    """For so many rows like those of X, as built and as reduced."""
    check_memory(24 * rows * X.size // X.shape[0], f"The check of this model, on {rows:,} inequalities,")
