"""Checking a tree of packed conflicts.

A conflict is a sum of rows, and perhaps constraints, with positive multipliers, that vanishes within the
rows' delta in every column. On the positive side of those constraints, no hyperplane gets all those rows
right. The tree asks of one row after another whether it is right, and of one constraint after another on
which side theta lies. At a leaf, each conflict takes a share of its rows' weights, and costs at least that
share.
"""

import numpy as np
from scipy import sparse

from separatrix.certificates.proofs import ConflictProof, pieces, require
from separatrix.certificates.tokens import BRANCH, PACKED, SHARE_STEPS
from separatrix.problem.reduction import Problem
from separatrix.table.inputs import EPS

MOST_ADJUSTMENT = 1e-3  # of a multiplier


def check_conflicts(proof: ConflictProof, problem: Problem) -> int:
    """The integer weight that the proof shows every hyperplane to cost."""
    n, constraints = len(problem.origin), proof.walls
    members = proof.members.astype(np.int64)
    require(((members >= -2 * len(constraints)) & (members < n)).all(), "a conflict has an unknown member")
    require(constraints.shape[1] == problem.Z.shape[1], "its constraints have other columns")
    sizes = proof.conflict_sizes
    require(
        ((sizes > 0) & (sizes <= len(members))).all() and sizes.sum() == len(members),
        "a conflict has no size",
    )
    starts = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    require(len(proof.multipliers) == len(members), "its multipliers do not match its members")
    shape = len(starts) - 1, n + 2 * len(constraints)  # the rows, then each constraint and its negative
    conflicts = sparse.csr_array(
        (proof.multipliers, np.where(members < 0, n - 1 - members, members), starts), shape
    )
    # The constraints of version 1 are zero in the columns that it dropped.
    are_conflicts = _all_vanish(conflicts, constraints, problem) or (
        len(constraints) > 0 and _all_vanish(conflicts, problem.own_aliasing.extended(constraints), problem)
    )
    require(are_conflicts, "a conflict does not hold")
    holds = sparse.csr_array((np.ones(len(members), np.int64), conflicts.indices, conflicts.indptr), shape)
    return _least_leaf(proof, holds, problem)


def _all_vanish(conflicts: sparse.csr_array, constraints: np.ndarray, problem: Problem) -> bool:
    constraints = np.stack([constraints, -constraints], axis=1).reshape(-1, constraints.shape[1])
    step = 1 + (1 << 20) // constraints.shape[1]
    for start in range(0, conflicts.shape[0], step):
        some = conflicts[start : start + step]
        for failed in np.flatnonzero(~_vanish(some, constraints, problem)):
            if not _vanish(_adjusted(some[[failed]], constraints, problem), constraints, problem).all():
                return False
    return True


def _adjusted(conflict: sparse.csr_array, constraints: np.ndarray, problem: Problem) -> sparse.csr_array:
    """The multipliers, moved a little by least squares. Version 1 ignored the columns that it dropped."""
    n, members, v = len(problem.origin), conflict.indices, conflict.data
    Z, delta = problem.block(members[members < n])
    vectors = np.empty((len(v), Z.shape[1]))
    vectors[members < n], vectors[members >= n] = Z, constraints[members[members >= n] - n]
    terms = vectors.T * v / (v[members < n] @ delta + 4 * EPS * (v @ np.abs(vectors)) + 1e-300)[:, None]
    system = np.vstack([terms, np.eye(len(v)) / MOST_ADJUSTMENT])
    change = np.linalg.lstsq(system, np.concatenate([-terms.sum(axis=1), np.zeros(len(v))]))[0]
    change = change.clip(-MOST_ADJUSTMENT, MOST_ADJUSTMENT)
    return sparse.csr_array((v * (1 + change), members, conflict.indptr), conflict.shape)


def _vanish(conflicts: sparse.csr_array, constraints: np.ndarray, problem: Problem) -> np.ndarray:
    """Which conflicts sum to zero, within their rows' delta."""
    n, sizes = len(problem.origin), np.diff(conflicts.indptr)[:, None]
    require(((conflicts.data > 1e-150) & (conflicts.data < 1e150)).all(), "a multiplier is out of range")
    rows = np.unique(conflicts.indices[conflicts.indices < n])
    v, on_constraints, Z = conflicts[:, rows], conflicts[:, n:], sparse.csr_array(problem.Z[rows])
    mass = v.sum(axis=1)[:, None]
    total = (v @ Z).toarray() + on_constraints @ constraints
    size = (v @ abs(Z)).toarray() + on_constraints @ np.abs(constraints)
    rounding = (sizes + 8) * EPS
    if (
        problem.fit_intercept
    ):  # it has no delta, so stretch one class's multipliers until it sums to exactly 0
        imbalance = np.abs(total[:, :1]) / mass + rounding
        require(
            (imbalance < 1e-5).all() and not constraints[:, 0].any(), "a conflict's classes do not balance"
        )
        rounding = rounding + 2.01 * imbalance
    values = Z.copy()  # |x| / scale, less the shift that a zero of Z stands for
    shift = problem.shift[Z.indices]
    values.data = np.abs(Z.data * np.repeat(problem.signs[rows], np.diff(Z.indptr)) + shift) - np.abs(shift)
    allowed = mass * problem.typical_delta + (v @ values).toarray() * problem.relative
    holds = np.abs(total) + rounding * size + 1e-300 <= 0.999 * allowed
    holds |= (allowed == 0) & (
        (v @ (Z != 0)).toarray() + on_constraints @ (constraints != 0) == 0
    )  # a column of zeros
    return (mass[:, 0] > 0) & holds[:, int(problem.fit_intercept) :].all(axis=1)


def _least_leaf(proof: ConflictProof, holds: sparse.csr_array, problem: Problem) -> int:
    """Walk the tree, which covers every hyperplane if it is whole, and return the weakest leaf's bound."""
    n, integer_weights = len(problem.origin), problem.weights.integers
    heaviest = int(integer_weights.max())
    capacity = np.zeros(holds.shape[1], np.int64)  # a constraint bears nothing unless it is on the path
    capacity[:n] = integer_weights.astype(object) * SHARE_STEPS // heaviest
    shares, packed = proof.shares.astype(np.int64), proof.packed.astype(np.int64)
    require((shares >= 0).all() and (packed >= 0).all(), "a packing is negative")
    packings = zip(pieces(packed, proof.packing_sizes), pieces(shares, proof.packing_sizes), strict=True)
    bounds: list[int] = []
    held, given_up = np.zeros(holds.shape[1], int), np.zeros(holds.shape[1], int)  # how often on the path
    path: list[tuple[np.ndarray, int]] = []
    waiting = [(0, np.zeros(1, int), 0)]  # open branches: the depth, and the answer that leads there
    for token in map(int, proof.tokens):
        depth, marks, member = waiting.pop()
        for old_marks, old_member in path[depth:]:
            old_marks[old_member] -= 1
        path[depth:] = [(marks, member)]
        marks[member] += 1
        number, is_constraint = divmod(token - BRANCH, 2)
        if token == PACKED:
            conflicts, amounts = next(packings, (packed[:0], shares[:0]))
            require(amounts @ (1.0 + proof.conflict_sizes[conflicts]) < 2**62, "a share is too large")
            is_borne = (held > 0) | (amounts @ holds[conflicts] <= capacity * (given_up == 0))
            require(is_borne.all(), "a packing overloads a row, or uses a constraint that is not on its path")
            packing = -(-int(amounts.sum()) * heaviest // SHARE_STEPS)
            bounds.append(problem.weights.total(given_up[:n] > 0) + packing)
        elif is_constraint:
            require(0 <= number < len(proof.walls), "it branches on an unknown constraint")
            waiting += [(depth + 1, held, n + 2 * number + 1), (depth + 1, held, n + 2 * number)]
        else:
            require(0 <= number < n, "it branches on an unknown row")
            waiting += [(depth + 1, given_up, number), (depth + 1, held, number)]
    require(not waiting, "its branches do not cover every hyperplane")
    return min(bounds)
