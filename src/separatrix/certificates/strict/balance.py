"""Balance: the weaker proof of overlap, for a very large table.

Let multipliers v >= least > 0 balance the rows up to e = sum v_i z_i. If no margin m_i is negative, then
least * m_i <= e . theta. So if |e_j| <= least * resolution * spread_j, and e is 0 for the intercept, no
row is right.
"""

from fractions import Fraction

import numpy as np

from separatrix.certificates.proofs import BalanceProof, require
from separatrix.certificates.strict.table import ExactTable, exact

VERY_LARGE = 3000  # rows, and columns


def check_balance(
    proof: BalanceProof, table: ExactTable, resolution: float, scores: np.ndarray, is_right: np.ndarray
) -> None:
    require(min(len(table.rows), table.width) > VERY_LARGE, "these data need a stronger proof than balance")
    origin, signs = table.origin[~is_right], table.signs[~is_right]
    require(proof.multipliers.shape == proof.corrections.shape == signs.shape, "it balances other rows")
    v = exact(proof.multipliers) + exact(proof.corrections)
    if table.has_intercept:
        v[0] -= signs[0] * (v @ signs)
    e = np.zeros(len(table.floor), object)
    for (columns, values), factor in zip(map(table.cells, origin), v * signs, strict=True):
        e[columns] += factor * exact(values)
    require(v.min() > 0 and (abs(e) <= v.min() * table.floor).all(), "the other rows need not overlap")

    # Safeguards: against a balance of mere rounding, and against a dependence that inflates tau.
    coarsest = table.relative.max()
    is_even = v.min() * len(v) > 100 * (Fraction(resolution) / 2 + coarsest) * v.sum()
    require(is_even, "a multiplier is too small")
    on, off, clearance = scores[~is_right], scores[is_right], Fraction(1e-8) + 10 * coarsest
    is_clear = any(
        (abs(on - move).max() <= clearance * table.signs[is_right] * (off - move)).all()
        for move in [0, *on[: int(table.has_intercept)]]  # a correction to the intercept
    )
    require(is_clear, "its hyperplane is far from rows on it")
