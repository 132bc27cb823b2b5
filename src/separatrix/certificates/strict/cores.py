"""Cores: sets of rows in which every theta but zero gets a row wrong.

Take multipliers v > 0 and any coordinates theta = B u, with a_i = z_i B and |u| = 1. If no margin
m_i = a_i . u is below -tau_i, then

    sum v_i |m_i|  <=  sum v_i m_i + 2 sum v_i tau_i  <=  |sum v_i a_i| + 2 sum v_i delta_ij |B_j|  =  most.

But |m_i| >= m_i^2 / |a_i|, so the left side is at least u' M u, with M = sum v_i a_i a_i' / |a_i|.
If M - most * I is positive definite, there is no such u.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from separatrix.certificates.proofs import CoreProof, pieces, require
from separatrix.certificates.strict.dependence import spanning_columns
from separatrix.certificates.strict.table import ExactTable, exact


def check_cores(proof: CoreProof, table: ExactTable, rows: np.ndarray) -> int:
    """The integer weight of `rows` that every hyperplane in their independent columns gets wrong."""
    cores = list(pieces(proof.rows.astype(np.int64), proof.core_sizes))
    multipliers = list(pieces(proof.multipliers, proof.core_sizes))
    require(all((np.diff(core) > 0).all() for core in cores), "a core's rows are out of order")
    overlap = any(
        all(_is_core(*table.block(core), kept, v) for core, v in zip(cores, multipliers, strict=True))
        for kept in _choices_of_columns(table, rows)
    )
    require(overlap, "a set of its rows does not overlap")
    unused, proved = np.where(np.isin(table.rows, rows), table.integer_weights, 0), 0
    for core in cores:
        share = unused[core].min()
        unused[core] -= share
        proved += share
    return proved


def _choices_of_columns(table: ExactTable, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Columns of which all others are combinations on `rows`: in order, or the finest first."""
    Z, delta = table.block(rows)
    for order in np.arange(table.width), np.argsort(np.median(delta.astype(float), axis=0), kind="stable"):
        yield order[spanning_columns(Z[:, order], delta[:, order])]


def _is_core(Z: np.ndarray, delta: np.ndarray, kept: np.ndarray, multipliers: np.ndarray) -> bool:
    Z, delta = Z[:, kept], delta[:, kept]
    if len(kept) == 0 or len(Z) <= len(kept) or not (multipliers > 0).all():
        return len(kept) == 0
    R = np.linalg.qr(Z.astype(float) * np.sqrt(multipliers)[:, None], mode="r")
    v, B = exact(multipliers), exact(np.linalg.pinv(R, 0))  # a hint, under which M is nearly round
    a = Z @ B
    most = _length(v @ a) + 2 * (v @ delta @ [_length(row) for row in B])
    ratios = v / [_length(row) for row in a]
    shorter = exact(np.nextafter(ratios.astype(float), 0))  # rounded down, which keeps the fractions short
    return _is_positive_definite((a.T * shorter) @ a - most * np.eye(len(B), dtype=object))


def _length(vector: np.ndarray) -> Fraction:
    """A little more than the Euclidean length."""
    square = Fraction(vector @ vector)
    return Fraction(math.isqrt(square.numerator * square.denominator << 128) + 1, square.denominator << 64)


def _is_positive_definite(M: np.ndarray) -> bool:
    while len(M) and M[0, 0] > 0:
        M = M[1:, 1:] - np.outer(M[1:, 0], M[0, 1:] / M[0, 0])
    return len(M) == 0
