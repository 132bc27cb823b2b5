"""The resolution of the data: how near a hyperplane a row may be and still count as lying on it.

Under theta, row i is right if its margin exceeds tau_i = sum_j delta_ij |theta_j|, where

    delta_ij = resolution * spread_j + 4 eps_j |x_ij|.

The spread of a column is the median of the non-zero distances from its distinct values to their median.
A constant column has no such distance, and its spread is its magnitude. Wild cells, such as a code of
999999999 in a dummy, would blur the other rows, so they have no say in it: `_ordinary` defines them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.jit import kernel
from separatrix.data.inputs import COARSEST, EPS, Matrix
from separatrix.data.inputs import DEFAULT_RESOLUTION as DEFAULT_RESOLUTION
from separatrix.data.inputs import FINEST as FINEST

SPLITTER = 2.0**27 + 1  # cuts a float64 into two halves whose products are exact
BLOCK_CELLS = 1 << 20  # large arrays are worked through in blocks of this size
WILD = 1000  # cells may be wild only if the others lie within the spread over this
MOST_WILD = 0.25  # of the weight
SPREAD, MIDDLE, IS_SUSPECT = range(3)  # the summary of a column
SMALL = 1e-6  # a wider range of values is no rounding error, in ordinary units
MOST_CODES = 12  # distinct values in a column where any share of the cells may be wild


@dataclass(frozen=True)
class Tolerance:
    """delta_ij = floor_j + relative_j |x_ij|, and a typical value of each column."""

    floor: np.ndarray
    relative: np.ndarray
    spread: np.ndarray
    middle: np.ndarray  # the middle distinct value, or 0 where at least half of the column is 0
    wild: dict[int, float] = field(default_factory=dict)  # a wild value of each column that has one

    @classmethod
    def of(cls, X: Matrix, eps: np.ndarray, resolution: float, weights: np.ndarray | None) -> "Tolerance":
        """For rows of positive weight. Without `weights` no cell is wild, as in the formats of version 1."""
        if not (isinstance(resolution, Real) and FINEST <= resolution <= COARSEST):
            raise InputError(f"resolution is {resolution!r}; give a number from {FINEST:g} to {COARSEST:g}.")
        rows, columns = X.shape
        summary = np.empty((columns, 3))
        if sparse.issparse(X):
            filled = np.bincount(X.indices, minlength=columns)
            _describe(*_sorted_columns(X, np.flatnonzero(filled < rows)), 1, summary)
        else:
            filled = np.count_nonzero(X, axis=0)
            width, bulk = max(1, 4 * BLOCK_CELLS // rows), _fewest_ordinary(weights)
            for j in range(0, columns, width):
                block = X[:, j : j + width].T.copy()
                block.sort()
                _describe(block.reshape(-1), np.arange(len(block) + 1) * rows, bulk, summary[j:])
        wild = {}
        for j, values, its_weights in _suspects(X, weights, summary) if weights is not None else ():
            while not (is_ordinary := _ordinary(values, its_weights, summary[j, SPREAD])).all():
                wild[j] = float(values[is_ordinary.argmin()])
                values, its_weights = values[is_ordinary], its_weights[is_ordinary]
                _describe(np.sort(values), np.array([0, len(values)]), 1, summary[j:])
        spread, middle = summary[:, SPREAD].copy(), np.where(2 * filled > rows, summary[:, MIDDLE], 0.0)
        return cls(resolution * spread, 4 * eps, spread, middle, wild)

    @np.errstate(over="ignore", invalid="ignore")  # a score that overflows leaves its row on the plane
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


def _ordinary(values: np.ndarray, weights: np.ndarray, spread: float) -> np.ndarray:
    """Which cells are not wild. A cell is far from a point if the distance is over spread / WILD.

    Cells far from the weighted median are wild if they are few, and do not outweigh the near ones that differ
    from it. Failing that, in a column of few values, those far from 0 are wild if the rest are whole numbers,
    or have a range that is not small in itself but is beside the spread. The conditions keep rounding errors
    around a common value from passing for the column's true scale.
    """
    median = np.quantile(values, 0.5, method="inverted_cdf", weights=weights)
    is_near = np.abs(values - median) <= spread / WILD
    if 0 < weights @ ~is_near <= min(MOST_WILD * weights.sum(), weights @ (is_near & (values != median))):
        return is_near
    is_near = np.abs(values) <= spread / WILD
    small = np.unique(values[is_near])
    if len(small) < 2 or len(np.unique(values)) > MOST_CODES:
        return np.ones(len(values), bool)
    return is_near | (not ((small == small.round()).all() or SMALL <= np.ptp(small) <= SMALL * spread))


def _fewest_ordinary(weights: np.ndarray | None) -> int:
    """The fewest rows that are left when the wild weight is set aside, at least."""
    if weights is None:
        return 1
    lightest = np.cumsum(weights if weights.min() == weights.max() else np.sort(weights))
    return max(1, len(weights) - 1 - int(np.searchsorted(lightest, MOST_WILD * lightest[-1])))


def _suspects(
    X: Matrix, weights: np.ndarray, summary: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The columns that may have wild cells, with their values and weights."""
    is_suspect = summary[:, IS_SUSPECT] > 0
    if not sparse.issparse(X):
        yield from ((int(j), X[:, j], weights) for j in np.flatnonzero(is_suspect))
    elif is_suspect.any():
        total, stored = (
            weights.sum(),
            np.bincount(X.indices, np.repeat(weights, np.diff(X.indptr)), X.shape[1]),
        )
        is_small = np.abs(X.data) <= summary[X.indices, SPREAD] / WILD
        has_small = np.bincount(X.indices[is_small], minlength=X.shape[1]) > 0
        chosen = np.flatnonzero(is_suspect & (has_small | (stored > 0.49 * total)))  # else the median is 0
        by_column = X[:, chosen].tocsc()
        for j, start, end in zip(chosen.tolist(), by_column.indptr, by_column.indptr[1:], strict=False):
            values, its_weights = by_column.data[start:end], weights[by_column.indices[start:end]]
            if len(values) < len(weights):
                values, its_weights = np.append(values, 0), np.append(its_weights, max(total - stored[j], 0))
            yield j, values, its_weights


def _sorted_columns(X: Matrix, with_zeros: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's stored values in rising order, with one 0 for those left out, and where columns start."""
    values = np.concatenate([X.data, np.zeros(len(with_zeros))])
    order = np.argsort(values)
    columns = np.concatenate([X.indices, with_zeros])[order]
    one_each = np.arange(len(values) + 1)
    by_column = sparse.csr_array((values[order], columns, one_each), shape=(len(values), X.shape[1])).tocsc()
    return by_column.data, by_column.indptr.astype(np.int64)


@kernel
def _describe(values: np.ndarray, starts: np.ndarray, bulk: int, summary: np.ndarray) -> None:
    """The summary of each sorted column. Overwrites `values`.

    A column is suspect if two of its values are close, and it has few values or `bulk` cells that are close.
    """
    for j in range(len(starts) - 1):
        first = starts[j]
        end, closest, narrowest = first + 1, np.inf, np.inf
        for i in range(first + bulk - 1, starts[j + 1]):
            narrowest = min(narrowest, values[i] - values[i - bulk + 1])
        for i in range(first + 1, starts[j + 1]):
            if values[i] != values[end - 1]:
                closest = min(closest, values[i] - values[end - 1])
                values[end] = values[i]
                end += 1
        count = end - first
        summary[j, MIDDLE] = values[first + count // 2]
        median = (values[first + (count - 1) // 2] + summary[j, MIDDLE]) / 2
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
        summary[j, SPREAD] = current if distances % 2 else (previous + current) / 2
        width = 2 * summary[j, SPREAD] / WILD
        summary[j, IS_SUSPECT] = closest <= width and (narrowest <= width or count <= MOST_CODES)
