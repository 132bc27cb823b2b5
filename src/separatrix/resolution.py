"""The resolution of the data: how near a hyperplane a row may be and still count as lying on it.

Under theta, row i is right if its margin exceeds tau_i = sum_j delta_ij |theta_j|, where

    delta_ij = resolution * spread_j + 4 eps_j |x_ij|.

The spread of a column is the median of the non-zero distances from its distinct values to their median.
A constant column has no such distance, and its spread is its magnitude.
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import sparse

from separatrix.errors import InputError
from separatrix.inputs import COARSEST, EPS, Matrix
from separatrix.inputs import DEFAULT_RESOLUTION as DEFAULT_RESOLUTION
from separatrix.inputs import FINEST as FINEST
from separatrix.jit import kernel

SPLITTER = 2.0**27 + 1  # cuts a float64 into two halves whose products are exact
BLOCK_CELLS = 1 << 20  # large arrays are worked through in blocks of this size


@dataclass(frozen=True)
class Tolerance:
    """delta_ij = floor_j + relative_j |x_ij|, and a typical value of each column."""

    floor: np.ndarray
    relative: np.ndarray
    spread: np.ndarray
    middle: np.ndarray  # the middle distinct value, or 0 where at least half of the column is 0

    @classmethod
    def of(cls, X: Matrix, eps: np.ndarray, resolution: float) -> "Tolerance":
        if not (isinstance(resolution, Real) and FINEST <= resolution <= COARSEST):
            raise InputError(f"resolution is {resolution!r}; give a number from {FINEST:g} to {COARSEST:g}.")
        rows, columns = X.shape
        spread, middle = np.empty(columns), np.empty(columns)
        if sparse.issparse(X):
            filled = np.bincount(X.indices, minlength=columns)
            _describe(*_sorted_columns(X, np.flatnonzero(filled < rows)), spread, middle)
        else:
            filled = np.count_nonzero(X, axis=0)
            width = max(1, 4 * BLOCK_CELLS // rows)
            for j in range(0, columns, width):
                block = X[:, j : j + width].T.copy()
                block.sort()
                _describe(block.reshape(-1), np.arange(len(block) + 1) * rows, spread[j:], middle[j:])
        return cls(resolution * spread, 4 * eps, spread, np.where(2 * filled > rows, middle, 0.0))

    def sides(self, X: Matrix, coef: np.ndarray, intercept: float, *, exact: bool = False) -> np.ndarray:
        """For each row +1 or -1 if it is on that side of the hyperplane, and 0 if it is on it.

        Unless `exact`, a row also gets 0 where plain arithmetic leaves a doubt.
        """
        size = np.abs(coef)
        scores = X @ coef + intercept
        factors = np.column_stack([self.relative * size, size])
        step = X.shape[0] if sparse.issparse(X) else max(1, BLOCK_CELLS // max(1, X.shape[1]))
        sums = np.concatenate([abs(X[i : i + step]) @ factors for i in range(0, X.shape[0], step)])
        tau = sums[:, 0] + self.floor @ size
        doubt = (np.count_nonzero(coef) + 4) * EPS * (sums[:, 1] + abs(intercept) + tau) + 1e-300
        if exact and size.any():
            close = np.flatnonzero(np.abs(np.abs(scores) - tau) <= doubt)
            if len(close):
                rows = sparse.csr_array(X[close])
                scores[close] = accurate_scores(
                    rows.indptr.astype(np.int64), rows.data, coef[rows.indices], intercept
                )
        return np.where(np.abs(scores) > (tau if exact else tau + doubt), np.sign(scores), 0).astype(np.int8)


@kernel
def accurate_scores(
    starts: np.ndarray, values: np.ndarray, factors: np.ndarray, intercept: float
) -> np.ndarray:
    """Each row's sum of products, as if in twice the precision (Ogita, Rump and Oishi 2005)."""
    scores = np.empty(len(starts) - 1)
    for i in range(len(scores)):
        high, low = intercept, 0.0
        for at in range(starts[i], starts[i + 1]):
            a, b = values[at], factors[at]
            a_top, b_top = SPLITTER * a - (SPLITTER * a - a), SPLITTER * b - (SPLITTER * b - b)
            a_rest, b_rest, product = a - a_top, b - b_top, a * b
            low += a_top * b_top - product + a_top * b_rest + a_rest * b_top + a_rest * b_rest
            previous, high = high, high + product
            added = high - previous
            low += (previous - (high - added)) + (product - added)
        scores[i] = high + low
    return scores


def _sorted_columns(X: Matrix, with_zeros: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's stored values in rising order, with one 0 for those left out, and where columns start."""
    values = np.concatenate([X.data, np.zeros(len(with_zeros))])
    order = np.argsort(values)
    columns = np.concatenate([X.indices, with_zeros])[order]
    one_each = np.arange(len(values) + 1)
    by_column = sparse.csr_array((values[order], columns, one_each), shape=(len(values), X.shape[1])).tocsc()
    return by_column.data, by_column.indptr.astype(np.int64)


@kernel
def _describe(values: np.ndarray, starts: np.ndarray, spread: np.ndarray, middle: np.ndarray) -> None:
    """The spread and the middle distinct value of each sorted column. Overwrites `values`."""
    for j in range(len(starts) - 1):
        first = starts[j]
        end = first + 1
        for i in range(first + 1, starts[j + 1]):
            if values[i] != values[end - 1]:
                values[end] = values[i]
                end += 1
        count = end - first
        middle[j] = values[first + count // 2]
        median = (values[first + (count - 1) // 2] + middle[j]) / 2
        left, right = first + (count - 1) // 2, first + (count - 1) // 2 + 1
        distances = count
        if values[left] == median:
            left, distances = left - 1, distances - 1
        if right < end and values[right] == median:
            right, distances = right + 1, distances - 1
        previous = current = abs(median)
        for _ in range(distances // 2 + 1 if distances else 0):  # merge the two sides, nearest first
            previous = current
            if right == end or (left >= first and median - values[left] <= values[right] - median):
                current, left = median - values[left], left - 1
            else:
                current, right = values[right] - median, right + 1
        spread[j] = current if distances % 2 else (previous + current) / 2
