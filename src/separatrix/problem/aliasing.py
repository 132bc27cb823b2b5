"""Choosing independent columns, of which the others are combinations within the resolution.

Columns are taken in order, as R takes them. But a combination of far noisier columns is no substitute for a
precise one, such as a duration beside its start and end in float32, so the noisier column goes in its place.
The choice stands only if it passes the test of `dependence.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.core.deadline import check_time
from separatrix.problem.dependence import SOLVER_SHARE, displacement, fit_dependence
from separatrix.table.inputs import EPS, Matrix
from separatrix.table.matrices import dense, gram, row_norms, scale_rows

CLEAR = 1e-6  # a squared residual above this share of its column's is beyond doubt in the Gram matrix
NOISE = 100  # and so is a residual of this many tolerances
BLOCK = 1500  # columns taken in at a time
MOST_RANK = 3000  # where ties are free, dependent columns must be found, and this limits rows or columns
MOST_DENSE_CELLS = 20_000_000
NOISIER = 100  # a term of a combination may have this many times the tolerance of the column it replaces
NOISIER_IF_SQUARE = 1e6  # where the rank is large and near the number of rows, all terms are large
MOST_EXCHANGES = 8
MOST_RETESTED = 50  # dropped columns; the test of all at once is repeated for each only up to here


@dataclass(frozen=True)
class Entries:
    """A matrix and its tolerance."""

    Z: Matrix
    typical: np.ndarray  # each column's delta for an ordinary row
    least: np.ndarray  # and for any row
    tau: Callable[[np.ndarray], np.ndarray]  # each row's tolerance under a hyperplane
    delta: Callable[[np.ndarray], np.ndarray]  # of some rows, dense

    @classmethod
    def of(cls, Z: np.ndarray, delta: np.ndarray) -> "Entries":
        typical, least = (
            (np.median(delta, axis=0), delta.min(axis=0)) if len(Z) else np.zeros((2, Z.shape[1]))
        )
        return cls(Z, typical, least, lambda theta: delta @ np.abs(theta), delta.__getitem__)


class Aliasing(NamedTuple):
    kept: np.ndarray
    dropped: np.ndarray  # in a very wide matrix, only the first of the other columns
    dependence: np.ndarray  # (kept, dropped) the dropped columns in terms of the kept
    later: np.ndarray | None = None  # the columns that R would drop, where those are others

    @classmethod
    def none(cls, columns: int) -> "Aliasing":
        return cls.of(np.arange(columns))

    @classmethod
    def of(cls, kept: np.ndarray) -> "Aliasing":
        """One that says nothing about the other columns."""
        return cls(kept, kept[:0], np.zeros((len(kept), 0)))

    def within(self, columns: np.ndarray) -> "Aliasing":
        """The same, for a larger matrix in which these are the given columns."""
        later = None if self.later is None else columns[self.later]
        return Aliasing(columns[self.kept], columns[self.dropped], self.dependence, later)

    def extended(self, normals: np.ndarray) -> np.ndarray:
        """Rows that are zero in the dropped columns get the entries there that the data's rows would have."""
        normals, is_blank = normals.copy(), ~normals[:, self.dropped].any(axis=1)
        normals[np.ix_(is_blank, self.dropped)] = normals[is_blank][:, self.kept] @ self.dependence
        return normals

    def null_space(self, columns: np.ndarray) -> np.ndarray:
        """(columns, dropped) the hyperplanes that state the dependences. `columns` rise, and hold all."""
        null = np.zeros((len(columns), len(self.dropped)))
        null[np.searchsorted(columns, self.kept)] = -self.dependence
        null[np.searchsorted(columns, self.dropped), np.arange(len(self.dropped))] = 1.0
        return null


def alias(cells: Entries, noisier: float = NOISIER) -> Aliasing:
    rows, columns = cells.Z.shape
    order = np.arange(columns)
    first = independent = _Span(cells).take(order)
    for _ in range(MOST_EXCHANGES):
        if len(noisy := _noisier(cells, independent, noisier)) == 0:
            break
        order = np.concatenate([order[~np.isin(order, noisy)], noisy])
        independent = _Span(cells).take(order)
    # If the kept columns span every row, the others are exact combinations of them.
    if len(independent.kept) < rows and not _holds(cells, independent):
        independent = _Span(cells, retest=len(independent.dropped) <= MOST_RETESTED).take(order)
    if len(first.dropped) == len(independent.dropped) and not np.array_equal(
        first.dropped, independent.dropped
    ):
        return independent._replace(later=first.dropped)
    return independent


def is_plainly_independent(Z: Matrix, typical: np.ndarray) -> bool:
    """A quick test for a narrow dense table: columns that are independent on some rows are so on all."""
    rows, columns = Z.shape
    if not isinstance(Z, np.ndarray) or columns > min(100, rows):
        return False
    some = Z[:: 1 + rows // 1000]
    norms = row_norms(some)
    unit = some / norms[:, None]
    return _clearly_independent(unit.T @ unit, NOISE * np.linalg.norm(1 / norms) * typical)


def _noisier(cells: Entries, aliasing: Aliasing, noisier: float) -> np.ndarray:
    """Kept columns that should go in place of a dropped one: the last of each combination's largest terms."""
    kept, dropped = aliasing.kept, aliasing.dropped
    if aliasing.dependence.size == 0:
        return kept[:0]
    terms = np.abs(aliasing.dependence) * cells.typical[kept, None]
    largest = terms.max(axis=0)
    factor = NOISIER_IF_SQUARE if len(kept) > max(20, cells.Z.shape[0] / 2) else noisier
    last = len(kept) - 1 - (terms >= largest / 4)[::-1].argmax(axis=0)
    return np.unique(kept[last[(largest > factor * cells.typical[dropped]) & (cells.typical[dropped] > 0)]])


def _holds(cells: Entries, aliasing: Aliasing, *, may_move_kept: bool = True) -> bool:
    kept, dropped, dependence, _ = aliasing
    if len(dropped) == 0:
        return True
    null = aliasing.null_space(np.arange(cells.Z.shape[1]))
    step = 1 + MOST_DENSE_CELLS // 20 // len(null)
    for start in range(0, cells.Z.shape[0], step):
        check_time()
        Z = cells.Z[start : start + step]
        reach = np.abs(Z @ null) + (len(kept) + 4) * EPS * (abs(Z) @ np.abs(null))
        rows = np.flatnonzero(~(reach <= SOLVER_SHARE * cells.least[dropped]).all(axis=1))
        if len(rows):
            moves = displacement(
                dense(Z[rows]), cells.delta(start + rows), kept, dropped, dependence, SOLVER_SHARE
            )
            if moves is None or (moves.any() and not may_move_kept):
                return False
    return True


class _Span:
    """The columns kept so far, and how the others depend on them."""

    def __init__(self, cells: Entries, *, retest: bool | None = None) -> None:
        """By default a column goes if the hyperplane that states its dependence has every row on it.

        With `retest` True, all the dropped columns must pass the test together at each step. With False,
        each must pass it with no move of the kept columns.
        """
        self.cells, self.Z, self.retest = cells, cells.Z, retest
        self.weights = row_norms(cells.Z) ** -2.0  # so that no outlier drowns the other rows
        self.kept: list[int] = []
        self.combinations: dict[int, np.ndarray] = {}
        self._basis = np.zeros((min(self.Z.shape),) * 2)  # Z[:, kept] @ basis[k] are orthonormal
        self._well_conditioned = True

    def take(self, order: np.ndarray) -> Aliasing:
        rows, columns = self.Z.shape
        noise = NOISE * np.sqrt(self.weights.sum()) * self.cells.typical
        for start in range(0, columns, BLOCK):
            if len(self.kept) == rows:
                break
            block = np.array([*self.kept, *order[start : start + BLOCK]])
            is_all = np.array_equal(block, np.arange(columns))
            products = gram(self.Z if is_all else self.Z[:, block], self.weights)
            if is_all and _clearly_independent(products, noise):
                return Aliasing.none(columns)
            self._take_in(block, products, noise[block])
        others = order[len(self.kept) + len(self.combinations) :][
            : max(MOST_RANK, MOST_DENSE_CELLS // 10 // max(1, rows))
        ]
        if len(others):  # the kept columns span every row
            Z = scale_rows(self.Z, np.sqrt(self.weights))
            square, rest = dense(Z[:, self.kept]), dense(Z[:, others])
            try:
                solved = np.linalg.solve(square, rest)
            except np.linalg.LinAlgError:  # a column was kept that only rounding sets apart
                solved = np.linalg.lstsq(square, rest)[0]
            self.combinations |= zip(others.tolist(), solved.T, strict=True)
        return self._aliasing(self.combinations)

    def _take_in(self, block: np.ndarray, products: np.ndarray, noise: np.ndarray) -> None:
        """Decide the new columns of `block`, whose Gram matrix is `products`."""
        places = list(range(len(self.kept)))
        for place in range(len(places), len(block)):
            check_time()
            k, j, whole = len(places), int(block[place]), products[place, place]
            if k == self.Z.shape[0]:
                return
            known = self._basis[:k, :k]
            shares = known @ products[place, places]
            combination, square = shares @ known, whole - shares @ shares
            doubt = (noise[place] + noise[places] @ np.abs(combination)) ** 2
            is_on_plane = False
            if whole == 0 or not self._well_conditioned or square <= max(CLEAR * whole, doubt):
                is_on_plane, square = self._refine(j, combination, doubt) if whole else (True, 0.0)
                if is_on_plane and self._passes(j, combination):
                    self.combinations[j] = combination
                    continue
                self._well_conditioned &= square > CLEAR * whole and not is_on_plane
            if not is_on_plane:  # otherwise its residual is noise, and serves no later combination
                self._basis[k, : k + 1] = np.append(-combination, 1.0) / np.sqrt(max(square, EPS**4))
            self.kept.append(j)
            places.append(place)

    def _refine(self, j: int, combination: np.ndarray, doubt: float) -> tuple[bool, float]:
        """Improve `combination` on the rows. Returns whether all lie on it, and its squared residual."""
        Z, kept, known = self.Z, self.kept, self._basis[: len(self.kept), : len(self.kept)]
        theta = np.zeros(Z.shape[1])
        theta[j], theta[kept] = 1.0, -combination
        residuals, tau = Z @ theta, self.cells.tau(theta)
        for _ in range(3):
            if (np.abs(residuals) <= 1e-3 * tau).all():
                break
            theta[kept] -= known @ ((self.weights * residuals) @ Z)[kept] @ known
            residuals, tau = Z @ theta, self.cells.tau(theta)
        combination[:] = -theta[kept]
        square = float(self.weights @ residuals**2)
        if (np.abs(residuals) > 0.1 * tau).any() and square <= doubt and np.prod(Z.shape) <= MOST_DENSE_CELLS:
            # Rows may differ widely in tolerance, as zeros do in float32. The finest must be fitted first.
            delta = self.cells.delta(np.arange(Z.shape[0]))
            theta[kept] = -fit_dependence(dense(Z), delta, np.array(kept, int), np.array([j]))[:, 0]
            if (np.abs(Z @ theta) <= self.cells.tau(theta)).all():
                combination[:] = -theta[kept]
                return True, square
        return bool((np.abs(residuals) <= tau).all()), square

    def _passes(self, j: int, combination: np.ndarray) -> bool:
        if self.retest is None:
            return True
        tested = self._aliasing({**(self.combinations if self.retest else {}), j: combination})
        return _holds(self.cells, tested, may_move_kept=self.retest)

    def _aliasing(self, combinations: dict[int, np.ndarray]) -> Aliasing:
        dropped, rising = sorted(combinations), np.argsort(self.kept)
        dependence = np.zeros((len(self.kept), len(dropped)))
        for place, j in enumerate(dropped):
            dependence[: len(combinations[j]), place] = combinations[j]
        return Aliasing(
            np.array(self.kept, np.int64)[rising], np.array(dropped, np.int64), dependence[rising]
        )


def _clearly_independent(products: np.ndarray, noise: np.ndarray) -> bool:
    """Whether the Gram matrix stays positive definite when every doubt is taken off its diagonal."""
    doubt = 1e-3 * CLEAR * np.diag(products) + len(noise) * noise**2 + 1e-300
    try:
        np.linalg.cholesky(products - np.diag(doubt))
    except np.linalg.LinAlgError:
        return False
    return True
