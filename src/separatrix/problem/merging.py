"""Merging equal rows into the table that solvers and proofs speak of."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.problem.resolution import CACHED_CELLS
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import centred, scale_rows


class Merged(NamedTuple):
    """A row for each point and label, in the order in which points first appear, negative label first."""

    origin: np.ndarray  # the first row at that point
    signs: np.ndarray
    integer_weights: np.ndarray
    forced: int  # the integer weight that no hyperplane gets right, and that is left out


def merge(
    X: Matrix, positive: np.ndarray, integer_weights: np.ndarray, cancel: bool, hopeless: np.ndarray | None
) -> Merged:
    """`hopeless` rows are forced. So, with `cancel`, is the smaller weight where both labels meet."""
    by_label = np.zeros((len(integer_weights), 2), integer_weights.dtype)
    np.add.at(by_label.reshape(-1), 2 * first_equal_rows(X) + positive, integer_weights)
    forced = 0
    if hopeless is not None:
        forced += int(by_label[hopeless].sum())
        by_label[hopeless] = 0
    if cancel:
        shared = np.minimum(by_label[:, 0], by_label[:, 1])
        by_label -= shared[:, None]
        forced += int(shared.sum())
    cells = np.flatnonzero(by_label != 0)
    return Merged(cells >> 1, 2.0 * (cells & 1) - 1, by_label.reshape(-1)[cells], forced)


def signed_rows(X: Matrix, merged: Merged, centre: np.ndarray, scale: np.ndarray, intercept: bool) -> Matrix:
    """The rows z_i = s_i (1, (x_i - centre) / scale), without the 1 if there is no intercept."""
    if not np.array_equal(merged.origin, np.arange(X.shape[0])):
        X = X[merged.origin]
    if sparse.issparse(X):
        if intercept:  # an empty column, centred at -1
            X = sparse.csr_array((X.data, X.indices + 1, X.indptr), (X.shape[0], X.shape[1] + 1))
            centre, scale = np.append(-1.0, centre), np.append(1.0, scale)
        X = centred(X, centre)
        X.data /= scale[X.indices]
        Z = scale_rows(X, merged.signs)
        Z.sort_indices()
        return Z
    Z, step = np.empty((len(X), X.shape[1] + intercept)), 1 + CACHED_CELLS // (X.shape[1] + 1)
    inverse = 1 / np.concatenate([np.ones(int(intercept)), scale])  # exact, for scales are powers of two
    for i in range(0, len(X), step):
        block = Z[i : i + step]
        block[:, : int(intercept)] = 1.0
        np.subtract(X[i : i + step], centre, out=block[:, int(intercept) :])
        block *= inverse
        block *= merged.signs[i : i + step, None]
    return Z


def first_equal_rows(X: Matrix) -> np.ndarray:
    """For each row, the position of the first row that equals it."""
    first = np.arange(X.shape[0])
    hashes = hash_rows(X)
    ordered = np.sort(hashes)
    waiting = first.copy() if (ordered[1:] == ordered[:-1]).any() else first[:0]
    while len(waiting):  # a second pass is for rows whose hashes collided
        _, leaders, groups = np.unique(hashes[waiting], return_index=True, return_inverse=True)
        first[waiting] = waiting[leaders[groups]]
        waiting = waiting[first[waiting] != waiting]
        differences = (X[waiting] != X[first[waiting]]).sum(axis=1)
        waiting = waiting[differences > 0]
    return first


def hash_rows(X: Matrix) -> np.ndarray:
    """A uint64 for each row, the same for dense and sparse X.

    The estimators sort their rows by it, so another hash would change their seeded fits.
    """
    salts = _salts(X.shape[1])
    if sparse.issparse(X):
        running = np.cumsum(_hash_cells(X.data, salts[X.indices]))
        return np.diff(np.concatenate([np.zeros(1, np.uint64), running])[X.indptr])
    step = max(1, CACHED_CELLS // max(1, len(salts)))
    return np.concatenate([_hash_cells(X[i : i + step], salts).sum(axis=1) for i in range(0, len(X), step)])


@lru_cache(maxsize=4)
def _salts(columns: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=columns, dtype=np.uint64) | np.uint64(1)


def _hash_cells(values: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """Zero hashes to zero, so cells that a sparse matrix leaves out do not count."""
    bits = (values + 0.0).view(np.uint64)  # adding 0.0 turns -0.0 into 0.0
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= salts
    return bits


def merge_equal(X: Matrix, labels: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of `cases` for each distinct (x, label), and each case's position among those.

    They come in the order of a hash, which depends neither on the cases' order nor on X's format.
    """
    keys = hash_rows(X)[cases] + labels[cases].astype(np.uint64)
    order = np.argsort(keys)
    ranked = cases[order]
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    is_new = np.ones(len(cases), bool)
    step = max(64, CACHED_CELLS * 4 // (1 if sparse.issparse(X) else X.shape[1] or 1))
    for block in np.split(repeats, range(step, len(repeats), step)):
        earlier, later = ranked[block], ranked[block + 1]
        differ = (X[earlier] != X[later]).sum(axis=1) > 0
        is_new[block + 1] = np.ravel(differ) | (labels[earlier] != labels[later])
    position = np.empty(len(cases), np.intp)
    position[order] = np.cumsum(is_new) - 1
    return ranked[is_new], position
