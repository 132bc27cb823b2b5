"""Cores: sets of rows in which every theta but zero gets a row wrong.

Take multipliers v > 0 and any coordinates theta = B u, with a_i = z_i B and |u| = 1. If no margin
m_i = a_i . u is below -tau_i, then

    sum v_i |m_i|  <=  sum v_i m_i + 2 sum v_i tau_i  <=  |sum v_i a_i| + 2 sum v_i delta_ij |B_j|  =  most.

But |m_i| >= m_i^2 / |a_i|, so the left side is at least u' M u, with M = sum v_i a_i a_i' / |a_i|.
If M - most * I is positive definite, there is no such u.
"""

import math
from fractions import Fraction

import numpy as np

from separatrix.certificates.proofs import CoreProof, pieces, require
from separatrix.certificates.strict.dependence import spanning_columns
from separatrix.certificates.strict.table import Table, exact


def check_cores(proof: CoreProof, table: Table, rows: np.ndarray) -> int:
    """The grains of `rows` that every hyperplane in their independent columns gets wrong."""
    kept = spanning_columns(*table.block(rows))
    unused, proved = np.where(np.isin(table.rows, rows), table.grains, 0), 0
    cores = pieces(proof.rows.astype(np.int64), proof.core_sizes)
    for core, v in zip(cores, pieces(proof.multipliers, proof.core_sizes), strict=True):
        Z, delta = table.block(core)
        require((np.diff(core) > 0).all(), "a core's rows are out of order")
        require(
            len(kept) == 0 or _is_core(Z[:, kept], delta[:, kept], v), "a set of its rows does not overlap"
        )
        share = unused[core].min()
        unused[core] -= share
        proved += share
    return proved


def _is_core(Z: np.ndarray, delta: np.ndarray, multipliers: np.ndarray) -> bool:
    if len(Z) <= Z.shape[1] or not (multipliers > 0).all():
        return False
    hint = np.linalg.inv(np.linalg.qr(Z.astype(float) * np.sqrt(multipliers)[:, None], mode="r"))
    v, B = exact(multipliers), exact(hint)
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
