"""Conflicts: sets of rows of which no hyperplane gets all right.

Let t = sum v_i z_i + sum v_k c_k, with every v > 0 and at least one row. If the rows were all right and
each c_k . theta >= 0, then t . theta > sum v_i delta_i . |theta|. So they are not, if
|t| <= sum v_i delta_i.

A tree asks of rows whether they are right, and of constraints on which side theta lies. At a leaf, conflicts
take shares of their rows' weights. Each has a row that is not right, so together they cost their shares at
least.
"""

import math
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from separatrix.certificates.proofs import ConflictProof, pieces, require
from separatrix.certificates.strict.dependence import find_dependence, spanning_columns
from separatrix.certificates.strict.table import ExactTable, exact
from separatrix.certificates.tokens import BRANCH, PACKED, SHARE_STEPS


def check_conflicts(proof: ConflictProof, table: ExactTable, is_version_1: bool) -> int:
    """The integer weight that every hyperplane costs."""
    require(proof.walls.shape[1] == table.width, "its constraints have other columns")
    normals = exact(
        _find_constraints(proof.walls, table) if is_version_1 and len(proof.walls) else proof.walls
    )
    constraints = np.stack([normals, -normals], axis=1).reshape(
        -1, table.width
    )  # member m < 0 is constraints[-1 - m]
    conflicts = list(pieces(proof.members.astype(np.int64), proof.conflict_sizes))
    for members, v in zip(conflicts, pieces(proof.multipliers, proof.conflict_sizes), strict=True):
        is_row = members >= 0
        Z, delta = table.block(members[is_row])
        terms, v = np.vstack([Z, constraints[-1 - members[~is_row]]]), np.append(v[is_row], v[~is_row])
        require(len(Z) > 0 and (v > 0).all(), "a conflict has no row, or a multiplier that is not positive")
        holds = _vanishes(terms, delta, v, table) or _vanishes(terms, delta, _find_v(terms, delta, v), table)
        require(holds, "a conflict does not hold")

    require((proof.shares >= 0).all() and (proof.packed >= 0).all(), "a packing is negative")
    packings = zip(*(pieces(part, proof.packing_sizes) for part in (proof.packed, proof.shares)), strict=True)
    bounds: list[int] = []
    waiting: list[tuple[set[int], set[int]]] = [(set(), set())]  # the members that hold; the rows given up
    for token in proof.tokens.tolist():
        held, given_up = waiting.pop()
        number, is_constraint = divmod(token - BRANCH, 2)
        if token == PACKED:
            packing = [(conflicts[k], int(share)) for k, share in zip(*next(packings, ((), ())), strict=True)]
            bounds.append(_leaf(packing, held, given_up, table))
        elif is_constraint:
            require(0 <= number < len(normals), "it branches on an unknown constraint")
            waiting += [(held | {-2 - 2 * number}, given_up), (held | {-1 - 2 * number}, given_up)]
        else:
            require(0 <= number < len(table.rows), "it branches on an unknown row")
            waiting += [(held, given_up | {number}), (held | {number}, given_up)]
    require(not waiting, "its branches do not cover every hyperplane")
    return min(bounds)


def _vanishes(terms: np.ndarray, delta: np.ndarray, multipliers: np.ndarray, table: ExactTable) -> bool:
    v = exact(multipliers)
    if table.has_intercept:  # it has no delta, so one class is stretched until the two weigh the same
        up, down = terms[:, 0] > 0, terms[:, 0] < 0
        if up.any():
            v[up] *= -(v[down] @ terms[down, 0]) / (v[up] @ terms[up, 0])
    return bool((v > 0).all() and (abs(v @ terms) <= v[: len(delta)] @ delta).all())


def _leaf(
    packing: Iterable[tuple[np.ndarray, int]], held: set[int], given_up: set[int], table: ExactTable
) -> int:
    unit, total = Fraction(table.integer_weights.max(), SHARE_STEPS), 0
    loads: Counter[int] = Counter()
    for members, share in packing:
        loads.update(dict.fromkeys(set(members.tolist()) - held, share))
        total += share
    for member, load in loads.items():
        capacity = 0 if member < 0 or member in given_up else table.integer_weights[member]
        require(
            load * unit <= capacity, "a packing overloads a row, or uses a constraint that is not on its path"
        )
    return sum(table.integer_weights[row] for row in given_up) + math.ceil(total * unit)


# Hints


def _find_v(terms: np.ndarray, delta: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Multipliers with a smaller sum, by least squares in units of delta. The largest of a row stays."""
    allowed = v[: len(delta)] @ delta.astype(float)
    allowed[allowed == 0] = allowed[allowed > 0].min(initial=1.0)
    effects = terms.astype(float).T * v / allowed[:, None]
    effects[:, v[: len(delta)].argmax()] = 0
    return v * (1 - np.linalg.pinv(effects, 1e-9) @ ((exact(v) @ terms).astype(float) / allowed))


def _find_constraints(constraints: np.ndarray, table: ExactTable) -> np.ndarray:
    """Version 1 left dependent columns zero in constraints. Any branching is valid, so fill them in."""
    Z, delta = table.block(table.rows)
    kept = np.union1d(spanning_columns(Z, delta), np.flatnonzero(constraints.any(axis=0)))
    others, filled = np.setdiff1d(np.arange(table.width), kept), constraints.copy()
    filled[:, others] = constraints[:, kept] @ find_dependence(Z, delta, kept, others)
    return filled
