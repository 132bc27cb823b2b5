"""The few operations whose spelling differs between dense and sparse matrices."""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from separatrix.core.deadline import check_time
from separatrix.core.memory import BLOCK_CELLS
from separatrix.table.inputs import Matrix


def dense(Z: Matrix) -> np.ndarray:
    """For small or narrow blocks only."""
    return Z.toarray() if sparse.issparse(Z) else Z


def scale_rows(Z: Matrix, factors: np.ndarray) -> Matrix:
    if not sparse.issparse(Z):
        return Z * factors[:, None]
    return sparse.csr_array((Z.data * np.repeat(factors, np.diff(Z.indptr)), Z.indices, Z.indptr), Z.shape)


def centred(X: Matrix, centre: np.ndarray) -> Matrix:
    """A sparse X stays sparse where the centre is zero."""
    if not sparse.issparse(X):
        return X - centre
    rows, moved = X.shape[0], np.flatnonzero(centre)
    parts = np.tile(centre[moved], rows), np.tile(moved, rows), len(moved) * np.arange(rows + 1)
    return X - sparse.csr_array(parts, X.shape)


def largest_cells(X: Matrix, centre: np.ndarray | None = None) -> np.ndarray:
    """Each column's largest distance from its centre, or from zero."""
    largest, step = np.zeros(X.shape[1]), 1 + BLOCK_CELLS // 32 // (1 + X.shape[1])
    if sparse.issparse(X):
        X = X if centre is None else centred(X, centre)
        np.maximum.at(largest, X.indices, np.abs(X.data))
        return largest
    room = np.zeros((min(step, len(X)), X.shape[1]))  # NumPy is slow to reduce many short rows
    for i in range(0, len(X), step):
        part, cells = room[: len(X) - i], X[i : i + step]
        np.maximum(part, np.abs(cells if centre is None else cells - centre), out=part)
    return room.max(axis=0, initial=0)


def squared(Z: Matrix) -> Matrix:
    """Each cell's square."""
    return type(Z)((Z.data**2, Z.indices, Z.indptr), Z.shape) if sparse.issparse(Z) else Z**2


def row_norms(Z: Matrix) -> np.ndarray:
    """Euclidean norms, with 1 for a row of zeros, so that they can be divided by."""
    squares = squared(Z) @ np.ones(Z.shape[1]) if sparse.issparse(Z) else np.einsum("ij,ij->i", Z, Z)
    return np.sqrt(np.where(squares > 0, squares, 1.0))


def gram(Z: Matrix, weights: np.ndarray) -> np.ndarray:
    """Z' diag(weights) Z, as a dense matrix."""
    if sparse.issparse(Z):
        return (Z.T @ scale_rows(Z, weights)).toarray()
    roots = np.sqrt(weights)
    step = max(256, BLOCK_CELLS // 16 // max(1, Z.shape[1]))
    total = np.zeros((Z.shape[1], Z.shape[1]))
    for i in range(0, len(Z), step):
        check_time()
        block = Z[i : i + step] * roots[i : i + step, None]
        total += block.T @ block
    return total


def compressed(Z: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The non-zero entries by rows, in the types that kernels take: starts, columns and values."""
    if sparse.issparse(Z):
        Z = Z.tocsr()
        return Z.indptr.astype(np.int64), Z.indices.astype(np.uint32), Z.data
    filled = Z != 0
    starts = np.concatenate([[0], np.cumsum(filled.sum(axis=1))]).astype(np.int64)
    return starts, np.broadcast_to(np.arange(Z.shape[1], dtype=np.uint32), Z.shape)[filled], Z[filled]


def stack(top: Matrix, bottom: Matrix) -> Matrix:
    """The rows of both, in the form of the first."""
    if sparse.issparse(top):
        return sparse.vstack([top, sparse.csr_array(bottom)], format="csr")
    return np.vstack([top, dense(bottom)])


def qr_triangle(Z: Matrix, weights: np.ndarray) -> np.ndarray:
    """The R of a QR factorisation of the rows times the roots of their weights, a block of rows at a time."""
    columns = Z.shape[1]
    step = max(columns, BLOCK_CELLS // columns)
    blocks = (
        dense(Z[i : i + step]) * np.sqrt(weights[i : i + step, None]) for i in range(0, Z.shape[0], step)
    )
    triangle: Matrix = np.linalg.qr(next(blocks), mode="r")
    for block in blocks:
        check_time()
        triangle = lapack.dtpqrt(0, min(columns, 32), triangle, block)[0]
    return triangle
