"""Trees of boxes.

In coordinates theta = basis @ u, every hyperplane is, up to a positive factor, on a face of the cube
|u|_inf = 1. A tree halves the faces into boxes. Row i counts wherever a_i . u + slack_i < 0:

- For n_co, a_i is the row after a move within delta, and the slack is 0. Such a row is not right.
- For n_overlap, a_i is the row itself, and the slack is at least tau_i. Such a row is wrong.

In each box, the rows that count must weigh at least the tree's claim. Rows and boxes are scaled to integers.
For n_co, a tree may also count the pairs of `lines.py` among its other rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import cast

import numpy as np
from scipy.optimize import linprog

from separatrix.certificates.proofs import NO_LINE, BoxProof, pieces, require
from separatrix.certificates.strict.dependence import are_independent, moved
from separatrix.certificates.strict.lines import Lines
from separatrix.certificates.strict.table import ExactTable, exact
from separatrix.certificates.tokens import CLOSED, REFERRED, SPLIT

ONE = 2**48  # the cube's half-width
HEAVIEST = 10_000  # times the missing weight. Heavier rows may hide the others from the search for a hint.


@dataclass(frozen=True)
class _Tree:
    claim: int
    rows: np.ndarray
    integer_weights: np.ndarray
    a: np.ndarray
    slack: np.ndarray
    lines: Lines | None


def check_boxes(proof: BoxProof, table: ExactTable) -> int:
    """The integer weight that every hyperplane costs."""
    n, r, token_counts, reference_counts = proof.sizes.astype(np.int64).T
    rows, kept = pieces(proof.rows.astype(np.int64), n), pieces(proof.kept.astype(np.int64), r)
    matrices = pieces(proof.matrices, r * table.width)
    parts = zip(proof.claims, proof.columns_of_lines(), rows, kept, matrices, strict=True)
    trees = [_tree(table, *part) for part in parts]
    require(table.ties_cost or len(trees[0].rows) == len(table.rows), "its tree leaves out rows")
    farkas_certificates = zip(
        *(pieces(k, proof.knot_sizes) for k in (proof.knot_rows, proof.knot_multipliers)), strict=True
    )
    records = pieces(proof.tokens, token_counts), pieces(proof.references, reference_counts)
    for tree, tokens, references in zip(trees, *records, strict=True):
        require(len(references) == np.count_nonzero(tokens == REFERRED), "its references do not fit")
        waiting = iter(references.tolist())
        for token, centre, half in _leaves(tokens, tree.a.shape[1]):
            if token == CLOSED:
                cost = _leaf_bound(tree, centre, half)
            else:
                reference = next(waiting)
                require(reference <= 0 or table.ties_cost, "it uses a lemma where ties are free")
                lemma = trees[reference] if reference > 0 else None
                cost = _sum_of_parts(
                    tree, centre, half, lemma, islice(farkas_certificates, max(0, -reference))
                )
            require(cost >= tree.claim, "a box falls short of its claim")
    return trees[0].claim


def _tree(
    table: ExactTable, claim: int, line: int, rows: np.ndarray, kept: np.ndarray, matrices: np.ndarray
) -> _Tree:
    Z, delta = table.block(rows)
    require((np.diff(rows) > 0).all(), "a tree's rows are out of order")
    require(len(set(kept.tolist()) & set(range(table.width))) == len(kept), "it keeps unknown columns")
    require(
        claim <= table.integer_weights[rows].sum(), "a tree claims more than its rows weigh"
    )  # covers u = 0
    hints = matrices.reshape(len(kept), table.width)
    basis, Z_moved = exact(hints[:, : len(kept)]), moved(Z, delta, kept, hints[:, len(kept) :])
    require(are_independent(basis, 0 * basis), "a basis does not reach every hyperplane")
    require(Z_moved is not None, "it drops a column that is no combination of the others")
    if table.ties_cost:
        a, slack = Z_moved @ basis, np.zeros(len(rows), object)
    else:
        a, slack = Z[:, kept] @ basis, delta[:, kept] @ abs(basis).sum(axis=1) * ONE
    both = np.column_stack([a, slack])
    whole = both * math.lcm(*(cell.denominator for cell in both.flat)) // 1
    lines = None
    if line != NO_LINE:
        require(table.ties_cost, "it uses lines where ties are free")
        require(line >= table.has_intercept and line in kept, "its lines run along an unknown column")
        lines = Lines.of(cast(np.ndarray, Z_moved), table.signs[rows], basis, kept.tolist().index(line))
    return _Tree(claim, rows, table.integer_weights[rows], whole[:, :-1], whole[:, -1], lines)


def _leaves(tokens: np.ndarray, r: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each leaf's token, centre and half-widths. If this ends without a fault, they cover the faces."""
    waiting = [(sign * axis, ONE - axis) for axis in ONE * np.eye(r, dtype=object) for sign in (1, -1)][::-1]
    for token in tokens.tolist():
        require(len(waiting) > 0, "a tree has tokens to spare")
        centre, half = waiting.pop()
        if token in (CLOSED, REFERRED):
            yield token, centre, half
            continue
        require(0 <= token - SPLIT < r and half[token - SPLIT] > 1, "it halves a side that is too short")
        step = np.where(np.arange(r) == token - SPLIT, half // 2, 0)
        waiting += [(centre + step, half - step), (centre - step, half - step)]
    require(not waiting, "its boxes do not cover every hyperplane")


def _sum_of_parts(
    tree: _Tree,
    centre: np.ndarray,
    half: np.ndarray,
    lemma: _Tree | None,
    farkas_certificates: Iterator[tuple[np.ndarray, ...]],
) -> int:
    """Over disjoint rows: a lemma, each Farkas certificate's lightest row, the rows that count, and pairs."""
    margins, free, cost = tree.a @ centre + tree.slack, np.ones(len(tree.rows), bool), 0
    if lemma:  # it has fewer rows, so no tree leans on itself
        free = ~np.isin(tree.rows, lemma.rows)
        require(len(lemma.rows) == int((~free).sum()) < len(tree.rows), "a lemma speaks of other rows")
        cost += lemma.claim
    for rows, multipliers in farkas_certificates:  # a weighted sum of margins is negative, so one of them is
        v = exact(multipliers / multipliers.sum()) / np.maximum(abs(tree.a[rows]).sum(axis=1), 1)
        highest = v @ margins[rows] + abs(v @ tree.a[rows]) @ half
        require(
            free[rows].all() and (v > 0).all() and highest < 0, "a local Farkas certificate does not hold"
        )
        free[rows] = False
        cost += tree.integer_weights[rows].min()
    counting = margins + abs(tree.a) @ half < 0
    cost += tree.integer_weights[free & counting].sum()
    if tree.lines and cost < tree.claim:
        others = np.where(free & ~counting, tree.integer_weights, 0)
        cost += min(paired for paired, _ in tree.lines.pairings(others, centre, half))
    return int(cost)


def _leaf_bound(tree: _Tree, centre: np.ndarray, half: np.ndarray) -> int:
    """Pairs and the linear bound on the weight that they leave, or else the linear bound alone."""
    margins, reach = tree.a @ centre + tree.slack, abs(tree.a) @ half
    if tree.lines:
        sure = np.where(margins < -reach, tree.integer_weights, 0)
        cost = min(
            paired
            + _linear_bound(
                replace(tree, claim=tree.claim - paired, integer_weights=sure + left), margins, reach, half
            )
            for paired, left in tree.lines.pairings(tree.integer_weights - sure, centre, half)
        )
        if cost >= tree.claim:
            return cost
    return _linear_bound(tree, margins, reach, half)


def _linear_bound(tree: _Tree, margins: np.ndarray, reach: np.ndarray, half: np.ndarray) -> int:
    """The rows that count throughout the box, and a linear bound on those that count in a part of it.

    If a margin is never below -depth, its row costs at least -y * margin for any y from 0 to integer weights
    / depth. The sum of these is linear in u, so its least value on the box is explicit.
    """
    cost = tree.integer_weights[margins < -reach].sum()
    undecided = (-reach <= margins) & (margins < reach) & (tree.integer_weights > 0)
    if cost >= tree.claim or not undecided.any():
        return int(cost)
    m, slopes, integer_weights = margins[undecided], tree.a[undecided] * half, tree.integer_weights[undecided]
    depth = np.maximum(reach - margins, reach // 8)[undecided]
    shares = _find_shares(m / depth, slopes / depth[:, None], integer_weights / integer_weights.max())
    unit = depth.max() << 64
    y = exact(shares.clip(0, 1)) * integer_weights * unit // depth
    bound = int(cost) + math.ceil(Fraction(-y @ m - abs(y @ slopes).sum(), unit))
    heaviest = HEAVIEST * (tree.claim - cost)
    if bound >= tree.claim or integer_weights.max() <= heaviest:
        return bound
    lighter = np.where(
        undecided, np.minimum(tree.integer_weights, np.array(heaviest, object)), tree.integer_weights
    )
    return _linear_bound(replace(tree, integer_weights=lighter), margins, reach, half)


# Hints


def _find_shares(m: np.ndarray, slopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shares of integer weights / depth that give the best bound, by linear programming."""
    (n, r), S = slopes.shape, (slopes.T * weights).astype(float)
    sides = np.block([[S, -np.eye(r)], [-S, -np.eye(r)]])
    costs = np.append((m * weights).astype(float), np.ones(r))
    solution = linprog(costs, sides, np.zeros(2 * r), bounds=[(0, 1)] * n + [(0, None)] * r)
    return np.asarray(solution.x[:n]) if solution.success else np.zeros(n)
