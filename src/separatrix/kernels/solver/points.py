"""Rows as a kernel sees them: scaled, and able to give their inner products."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from separatrix.table.inputs import EPS, Matrix

SMALL_DENSE = 1 << 20  # cells; a sparse block this small is multiplied faster as a dense one


@dataclass(frozen=True)
class Vectors:
    """The points `values - origin`. Only sparse values have an origin, which keeps them sparse."""

    values: Matrix
    norms: np.ndarray  # (rows,) squared lengths
    origin: np.ndarray | None = None

    @classmethod
    def of(cls, values: Matrix, origin: np.ndarray | None = None) -> Self:
        if origin is None:
            return cls(values, np.einsum("ij,ij->i", values, values))
        norms = values.multiply(values).sum(axis=1) - 2 * (values @ origin) + origin @ origin
        return cls(values, np.maximum(norms, 0), origin)

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, rows: np.ndarray | slice) -> "Vectors":
        return Vectors(self.values[rows], self.norms[rows], self.origin)

    def dense(self) -> np.ndarray:
        return self.values if self.origin is None else self.values.toarray() - self.origin

    def combined(self, weights: np.ndarray) -> np.ndarray:
        """The sums of the points with each row of `weights`."""
        sums = weights @ self.values
        return sums if self.origin is None else sums - np.outer(weights.sum(axis=1), self.origin)

    def inner(self, other: "Points") -> np.ndarray:
        assert isinstance(other, Vectors)
        if self.origin is None:
            return self.values @ other.values.T
        if len(other) * len(self.origin) <= SMALL_DENSE:
            products = self.values @ other.values.T.toarray(order="C")
        else:
            products = (self.values @ other.values.T).toarray(order="C")
        products -= (self.values @ self.origin - self.origin @ self.origin)[:, None]
        products -= other.values @ self.origin
        return products


@dataclass(frozen=True)
class Indices:
    """Rows of a precomputed kernel, whose columns are the training rows."""

    matrix: np.ndarray
    rows: np.ndarray

    @property
    def norms(self) -> np.ndarray:
        return self.matrix[self.rows, self.rows]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray | slice) -> "Indices":
        return Indices(self.matrix, self.rows[rows])

    def inner(self, other: "Points") -> np.ndarray:
        assert isinstance(other, Indices)
        return self.matrix[np.ix_(self.rows, other.rows)]


Points: TypeAlias = Vectors | Indices


@dataclass(frozen=True)
class Scaling:
    """x -> (x - shift) * factor - origin. With an `origin` the points are kept sparse."""

    shift: np.ndarray
    factor: np.ndarray
    origin: np.ndarray | None

    def apply(self, X: Matrix) -> Vectors:
        if self.origin is None:
            values = np.subtract(X.toarray() if sparse.issparse(X) else X, self.shift, order="C")
            values *= self.factor
            return Vectors.of(values)
        shifts = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.shift[None, :])
        values = sparse.csr_array(X) - shifts
        values.data *= self.factor[values.indices]
        return Vectors.of(values, self.origin)


def fit_scaling(
    X: Matrix, weights: np.ndarray, *, centre: bool, standardise: bool, keep_sparse: bool
) -> tuple[Scaling, float]:
    """The scaling for these rows, and the sum of the columns' variances after it.

    Standardising gives a constant column the factor 0, so it is ignored in new rows too.
    """
    share = weights / weights.sum()
    mean, variance, filled = _sparse_moments(X, share) if sparse.issparse(X) else _dense_moments(X, share)
    varies = np.sqrt(variance) > 4 * EPS * np.abs(mean)
    factor = np.ones(len(mean))
    if standardise:
        factor = np.divide(1, np.sqrt(variance), out=np.zeros(len(mean)), where=varies)
    spread = float(varies.sum() if standardise else variance[varies].sum()) or 1.0
    shift = mean if centre else np.zeros(len(mean))
    if not keep_sparse:
        return Scaling(shift, factor, None), spread
    # A well filled column may lie far from zero, so it is shifted outright; that at most doubles it.
    outright = np.where(filled > 0.5, shift, 0.0)
    return Scaling(outright, factor, (shift - outright) * factor), spread


def _dense_moments(X: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    deviations = X - X[0]
    offset = share @ deviations
    deviations -= offset
    return X[0] + offset, share @ np.square(deviations, out=deviations), np.ones(X.shape[1])


def _sparse_moments(X: Matrix, share: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean, variance and share of non-zeros."""
    cell_share = np.repeat(share, np.diff(X.indptr))

    def total(cells: np.ndarray | float) -> np.ndarray:
        return np.bincount(X.indices, cell_share * cells, X.shape[1])

    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    filled = np.where(full, 1.0, np.minimum(total(1.0), 1.0))
    mean = total(X.data)
    mean = mean + np.where(full, total(X.data - mean[X.indices]), 0.0)
    return mean, total((X.data - mean[X.indices]) ** 2) + (1 - filled) * mean**2, filled
