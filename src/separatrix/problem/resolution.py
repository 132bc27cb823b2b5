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
from separatrix.core.memory import BLOCK_CELLS
from separatrix.table.inputs import COARSEST, EPS, Matrix
from separatrix.table.inputs import DEFAULT_RESOLUTION as DEFAULT_RESOLUTION
from separatrix.table.inputs import FINEST as FINEST

CACHED_CELLS = 1 << 15  # and in blocks of this size if they are passed over several times
WILD = 1000  # cells may be wild only if the others lie within the spread over this
MOST_WILD = 0.25  # of the weight
PROBES = 16
NEAR, LONG = 2000, 10_000  # floors; and the rows from which some values are that near by chance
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
    near: np.ndarray | float = 0.0
    near_steps: np.ndarray | None = (
        None  # in a long dense table, each sorted column's steps of at most `near`
    )

    @classmethod
    def of(cls, X: Matrix, eps: np.ndarray, resolution: float, weights: np.ndarray | None) -> "Tolerance":
        """For rows of positive weight. Without `weights` no cell is wild, as in the formats of version 1."""
        check_resolution(resolution)
        rows, columns = X.shape
        summary, bulk = np.empty((columns, 3)), _fewest_ordinary(weights)
        near = np.zeros(columns)
        near_steps = None if sparse.issparse(X) or rows < LONG else np.zeros(columns, int)
        if sparse.issparse(X):
            filled = np.bincount(X.indices, minlength=columns)
            values, starts = _sorted_columns(X, np.flatnonzero(filled < rows))
            narrowest, full = np.zeros(columns), np.flatnonzero(filled == rows)
            narrowest[full] = _narrowest(values[starts[full, None] + np.arange(rows)], bulk)
            summary = _describe(values, starts, narrowest)
        else:
            filled = np.empty(columns, int)
            for chosen, block in _sorted_blocks(X):
                filled[chosen] = (
                    (block != 0).sum(axis=1) if rows < 1000 else [np.count_nonzero(c != 0) for c in block]
                )
                starts = np.arange(len(block) + 1) * rows
                summary[chosen] = _describe(block.reshape(-1), starts, _narrowest(block, bulk))
                if near_steps is not None:
                    near[chosen] = NEAR * resolution * summary[chosen, SPREAD]
                    near_steps[chosen] = list(map(np.count_nonzero, np.diff(block) <= near[chosen, None]))
        wild = {}
        for j, values, its_weights in _suspects(X, weights, summary) if weights is not None else ():
            while not (is_ordinary := _ordinary(values, its_weights, summary[j, SPREAD])).all():
                wild[j] = float(values[is_ordinary.argmin()])
                values, its_weights = values[is_ordinary], its_weights[is_ordinary]
                summary[j] = _describe(np.sort(values), np.array([0, len(values)]))[0]
        spread, middle = summary[:, SPREAD].copy(), np.where(2 * filled > rows, summary[:, MIDDLE], 0.0)
        return cls(resolution * spread, 4 * eps, spread, middle, wild, near, near_steps)

    def wild_cell(
        self, X: Matrix, weights: np.ndarray, names: tuple[str, ...], positions: np.ndarray | None
    ) -> str | None:
        """The cell that lies the most spreads from the middle of its column, if that is far."""
        rows = np.flatnonzero(weights)
        cells = sparse.csc_array(X[rows])
        ends = cells.max(axis=0).toarray(), cells.min(axis=0).toarray()
        sizes = np.abs(np.vstack(ends) - self.middle).max(axis=0) / np.where(self.spread, self.spread, np.inf)
        if sizes.max(initial=0) < WILD:
            return None
        j = int(sizes.argmax())
        column = cells[:, [j]].toarray()[:, 0]
        at = np.abs(column - self.middle[j]).argmax()
        row = rows[at] if positions is None else positions[rows[at]]
        return f"column {names[j]!r} has {column[at]:.15g} in row {row}, counting from 0"

    @np.errstate(over="ignore", invalid="ignore")  # a score that overflows leaves its row on the plane
    def sides(self, X: Matrix, coef: np.ndarray, intercept: float, *, exact: bool = False) -> np.ndarray:
        """For each row +1 or -1 if it is on that side of the hyperplane, and 0 if it is on it.

        Unless `exact`, a row also gets 0 where plain arithmetic leaves a doubt.
        """
        size = np.abs(coef)
        scores = X @ coef + intercept
        factors = np.column_stack([self.relative * size, size])
        if sparse.issparse(X):
            sums = type(X)((np.abs(X.data), X.indices, X.indptr), X.shape) @ factors
        else:
            step = max(1, CACHED_CELLS // max(1, X.shape[1]))
            sums = np.concatenate([np.abs(X[i : i + step]) @ factors for i in range(0, len(X), step)])
        tau = sums[:, 0] + self.floor @ size
        doubt = (np.count_nonzero(coef) + 4) * EPS * (sums[:, 1] + abs(intercept) + tau) + 1e-300
        if exact and size.any():
            close = np.flatnonzero(np.abs(np.abs(scores) - tau) <= doubt)
            if len(close):
                scores[close] = accurate_scores(sparse.csr_array(X[close]), coef, intercept)
        return np.where(np.abs(scores) > (tau if exact else tau + doubt), np.sign(scores), 0).astype(np.int8)


def check_resolution(resolution: float) -> None:
    if not (isinstance(resolution, Real) and FINEST <= resolution <= COARSEST):
        raise InputError(f"resolution is {resolution!r}; give a number from {FINEST:g} to {COARSEST:g}.")


def accurate_scores(X: Matrix, factors: np.ndarray, intercept: float) -> np.ndarray:
    """Each row of a CSR matrix, or each column of a CSC one, times `factors`, in twice the precision."""
    from separatrix.problem.accurate import accurate_sums  # few tables need this, and so the compiler

    return accurate_sums(X.indptr.astype(np.int64), X.data, factors[X.indices], intercept)


def least_gaps(X: Matrix, origin: np.ndarray | None) -> np.ndarray:
    """For each column, the least distance between two values that differ by over a few last bits.

    An `origin` counts as a row.
    """
    if sparse.issparse(X):
        X = X if origin is None else sparse.vstack([X, sparse.csr_array(origin[None])], format="csr")
        return _gaps(*_sorted_columns(X, np.arange(X.shape[1])))
    least = np.empty(X.shape[1])
    for chosen, block in _sorted_blocks(X):
        least[chosen] = _gaps(block.reshape(-1), np.arange(len(block) + 1) * len(X))
        if origin is not None:
            gaps = np.abs(block - origin[chosen, None])
            least[chosen] = np.minimum(least[chosen], gaps.min(axis=1, where=gaps > 0, initial=np.inf))
    return least


def _gaps(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """In each sorted column, the least step that is over a few last bits."""
    steps = _steps(values, starts)
    least = np.minimum.reduceat(steps, starts[:-1])
    if (least > 4 * EPS * np.maximum(-values[starts[:-1]], values[starts[1:] - 1])).all():
        return least
    return np.minimum.reduceat(np.where(steps > 4 * EPS * np.abs(values), steps, np.inf), starts[:-1])


def _steps(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """From each value of the sorted columns to the next in its column."""
    steps = np.empty(len(values))
    np.subtract(values[1:], values[:-1], out=steps[:-1])
    steps[starts[1:] - 1] = np.inf
    return steps


def _narrowest(block: np.ndarray, cells: int) -> np.ndarray:
    """For each sorted row of the block, the shortest range that holds so many cells."""
    return (block[:, cells - 1 :] - block[:, : block.shape[1] - cells + 1]).min(axis=1)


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


def _sorted_blocks(X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Some columns at a time, each sorted and laid out as a row. Later blocks overwrite earlier ones."""
    rows, columns = X.shape
    room = np.empty((max(1, min(columns, 4 * BLOCK_CELLS // rows)), rows))
    step, few = max(64, CACHED_CELLS // max(1, columns)), max(1, 2 * CACHED_CELLS // rows)
    for j in range(0, columns, len(room)):
        chosen, block = slice(j, j + len(room)), room[: columns - j]
        for i in range(0, rows, step):
            block[:, i : i + step] = X[i : i + step, chosen].T
        for k in range(0, len(block), few):
            some = block[k : k + few]
            some.sort()
            yield slice(j + k, j + k + len(some)), some


def _sorted_columns(X: Matrix, with_zeros: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's stored values in rising order, with one 0 for those left out, and where columns start."""
    by_column = X.tocsc()
    values = np.insert(by_column.data, by_column.indptr[with_zeros], 0.0)
    starts = by_column.indptr + np.searchsorted(with_zeros, np.arange(X.shape[1] + 1))
    unsorted = np.flatnonzero(np.minimum.reduceat(_steps(values, starts), starts[:-1]) < 0)
    if 30 * len(unsorted) < len(values):
        for start, end in zip(starts[unsorted].tolist(), starts[unsorted + 1].tolist(), strict=True):
            values[start:end].sort()
        return values, starts
    order = np.argsort(values)  # many short columns are quicker sorted together, and then dealt out again
    columns, one_each = np.repeat(np.arange(X.shape[1]), np.diff(starts))[order], np.arange(len(values) + 1)
    return sparse.csr_array(
        (values[order], columns, one_each), (len(values), X.shape[1])
    ).tocsc().data, starts


def _describe(values: np.ndarray, starts: np.ndarray, narrowest: np.ndarray | float = 0.0) -> np.ndarray:
    """The summary of each sorted column, given the `narrowest` range that holds all its ordinary cells.

    A column is suspect if two of its values are close, and it has few values or that range is short.
    """
    is_repeat = np.empty(len(values), bool)
    np.equal(values[1:], values[:-1], out=is_repeat[1:])
    is_repeat[starts[:-1]] = False
    if is_repeat.any():
        distinct = np.flatnonzero(~is_repeat)
        values, starts = values[distinct], np.searchsorted(distinct, starts)
    first, counts = starts[:-1], starts[1:] - starts[:-1]
    below, middle = values[first + (counts - 1) // 2], values[first + counts // 2]
    median = (below + middle) / 2
    zeros = (below == median) | (middle == median)  # a distance of zero, which does not count
    ranks = np.array([counts + zeros + 1, counts + zeros + 2]) // 2
    nearer, farther = _ranked_distances(values, first, counts, median, np.minimum(ranks, counts))
    summary = np.zeros((len(first), 3))
    summary[:, SPREAD], summary[:, MIDDLE] = (
        np.where(counts > 1, (nearer + farther) / 2, np.abs(median)),
        middle,
    )
    width = 2 * summary[:, SPREAD] / WILD
    if (may_be := (narrowest <= width) | (counts <= MOST_CODES)).any():
        summary[:, IS_SUSPECT] = may_be & (np.minimum.reduceat(_steps(values, starts), first) <= width)
    return summary


def _ranked_distances(
    values: np.ndarray, first: np.ndarray, counts: np.ndarray, median: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    """For each column and rank k, the k-th least distance from its sorted values to its median.

    The k nearest values are a run. Its start is sought among PROBES places at a time, ever closer together.
    """
    start, latest = (first + 0 * ranks)[..., None], (first + counts - ranks)[..., None]
    median, length, step = median[:, None], ranks[..., None] - 1, int(counts.max(initial=1))
    while True:
        step = -(-step // PROBES)
        places = np.minimum(start + step * np.arange(PROBES + 1), latest)
        left, right = median - values[places], values[places + length] - median
        if step == 1:
            return np.maximum(left, right).min(axis=-1)
        start = np.where(left > right, places, start).max(axis=-1, keepdims=True)
