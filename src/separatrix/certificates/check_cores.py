"""Checking cores: sets of rows in which every hyperplane gets some row wrong.

Let the multipliers v > 0 nearly balance the rows, sum v_i z_i = e, and suppose that no margin m_i is
below -tau_i. Then sum v_i |m_i| <= e . theta + 2 sum v_i tau_i, which is tiny. But in any coordinates
theta = B u, a_i = z_i B, that sum is at least u' M u / |u|, where M = sum v_i a_i a_i' / |a_i|. So if
the least eigenvalue of M is large enough, theta is zero.
"""

import numpy as np
from scipy.linalg import solve_triangular

from separatrix.certificates.proofs import CoreProof, pieces, require
from separatrix.core.deadline import check_time
from separatrix.core.memory import BLOCK_CELLS
from separatrix.problem.reduction import Problem
from separatrix.table.inputs import EPS
from separatrix.table.matrices import qr_triangle


def check_cores(proof: CoreProof, problem: Problem, rows: np.ndarray) -> int:
    """The integer weight of `rows` that every hyperplane in their independent columns must get wrong."""
    kept = problem.kept if len(rows) == len(problem.origin) else problem.alias(rows).kept
    unused, proved = np.zeros_like(problem.weights.integers), 0
    unused[rows] = problem.weights.integers[rows]
    for core, v in zip(
        pieces(proof.rows, proof.core_sizes), pieces(proof.multipliers, proof.core_sizes), strict=True
    ):
        require((np.diff(core.astype(np.int64), prepend=-1) > 0).all(), "a core's rows are out of order")
        require(is_core(*problem.block(core, kept), v), "a set of its rows does not overlap")
        share = unused[core].min()
        unused[core] -= share
        proved += int(share)
    return proved


def is_core(Z: np.ndarray, delta: np.ndarray, v: np.ndarray) -> bool:
    """Whether the multipliers show that every theta but zero gets one of these rows wrong."""
    n, r = Z.shape
    if r == 0 or n <= r or not (v > 0).all():
        return r == 0
    v = v / v.max()
    R = qr_triangle(Z, v)
    if not np.diag(R).all():
        return False
    B = solve_triangular(R, np.eye(r), check_finite=False)
    a, M, lengths = np.empty((n, r)), np.zeros((r, r)), np.empty(n)
    step = max(256, BLOCK_CELLS // r)
    for part in (slice(i, i + step) for i in range(0, n, step)):
        check_time()
        a[part] = Z[part] @ B
        lengths[part] = np.linalg.norm(a[part], axis=1) * (1 + (r + 4) * EPS) + 1e-150
        M += a[part].T @ (a[part] * (v[part] / lengths[part])[:, None])
    tolerance = v @ (delta + (r + 4) * EPS * np.abs(Z)) @ np.linalg.norm(B, axis=1)
    least = np.linalg.norm(v @ a) + 2 * tolerance + 4 * (n + r + 4) * EPS * (v @ lengths)
    try:
        return bool(np.isfinite(np.linalg.cholesky(M - 1.001 * least * np.eye(r))).all())
    except np.linalg.LinAlgError:
        return False
