"""Linear algebra on pointers, for routines. A matrix is stored row after row."""

import numpy as np

from separatrix.core.jit import helper
from separatrix.core.routines import Floats, fortran
from separatrix.core.simd import moved

PLAIN, TRANSPOSED, UPPER = map(np.uint8, b"NTU")

gemm, gemv = fortran("dgemm"), fortran("dgemv")
_dot, _copy, _axpy, _ger = map(fortran, ("ddot", "dcopy", "daxpy", "dger"))
_potrf, _trtri = fortran("dpotrf", "lapack"), fortran("dtrtri", "lapack")


@helper
def dot(size: int, x: Floats, y: Floats) -> float:
    return _dot(size, x, 1, y, 1)


@helper
def copy(size: int, x: Floats, out: Floats) -> None:
    _copy(size, x, 1, out, 1)


@helper
def clear(size: int, out: Floats) -> None:
    for at in range(size):
        out[at] = 0.0


@helper
def add(size: int, factor: float, x: Floats, out: Floats) -> None:
    """out += factor x"""
    _axpy(size, factor, x, 1, out, 1)


@helper
def add_outer(size: int, factor: float, x: Floats, y: Floats, out: Floats) -> None:
    """out += factor x y'"""
    _ger(size, size, factor, y, 1, x, 1, out, size)


@helper
def times(size: int, A: Floats, x: Floats, out: Floats) -> None:
    """out = A x, for a square A."""
    gemv(TRANSPOSED, size, size, 1.0, A, size, x, 1, 0.0, out, 1)


@helper
def transposed_times(size: int, A: Floats, x: Floats, out: Floats) -> None:
    """out = A' x, for a square A."""
    gemv(PLAIN, size, size, 1.0, A, size, x, 1, 0.0, out, 1)


@helper
def mirror(size: int, A: Floats) -> None:
    """Copy the lower triangle to the upper."""
    for row in range(size):
        _copy(row, moved(A, row * size), 1, moved(A, row), size)


@helper
def invert_root(size: int, A: Floats, ridge: float, out: Floats) -> bool:
    """Lower triangular R with R'R = (A + ridge I)^-1. False unless that is positive definite."""
    copy(size * size, A, out)
    for row in range(size):
        out[row * size + row] += ridge
        for at in range(row * size + row + 1, row * size + size):
            out[at] = 0.0
    return _potrf(UPPER, size, out, size) == 0 and _trtri(UPPER, PLAIN, size, out, size) == 0
