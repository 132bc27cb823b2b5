"""Checking trees of boxes.

A tree speaks of some rows, in coordinates theta = basis @ u. Scaled to |u|_inf = 1, every hyperplane lies
on a face of the cube, and the tree halves the faces into boxes. With a_i the row in these coordinates,
a row counts (is not right, for n_co; is wrong, for n_overlap) wherever a_i . u < -slack. Each leaf has
to show that the rows that count weigh at least the tree's claim, all over its box. A tree with lines
may also count the pairs of `lines.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import cast

import numpy as np
from scipy.linalg import lapack

from separatrix.certificates.leaves import doubtful_tree, subtree_end, walk
from separatrix.certificates.lines import Lines, keeps_lines
from separatrix.certificates.precise_leaves import are_closed
from separatrix.certificates.proofs import NO_LINE, BoxProof, pieces, require
from separatrix.certificates.tokens import CLOSED, NARROWEST, REFERRED, SPLIT
from separatrix.core.clock import thread_count
from separatrix.core.threads import ThreadPool
from separatrix.problem.dependence import CHECKER_SHARE, displacement, fit_dependence
from separatrix.problem.reduction import Problem
from separatrix.problem.weights import Weights
from separatrix.table.inputs import EPS

MOST_AXES = 64


@dataclass(frozen=True)
class _Tree:
    rows: np.ndarray  # rising
    claim: int
    a: np.ndarray  # (rows, r)
    slack: float
    weights: Weights
    lines: Lines | None


def check_boxes(proof: BoxProof, problem: Problem) -> int:
    """The integer weight that the proof shows every hyperplane to cost."""
    n, r, token_counts, reference_counts = proof.sizes.astype(np.int64).T
    parts = pieces(proof.rows, n), pieces(proof.kept, r), pieces(proof.matrices, r * problem.Z.shape[1])
    trees = [
        _tree(problem, *part) for part in zip(proof.claims, proof.columns_of_lines(), *parts, strict=True)
    ]
    require(problem.ties_cost or len(trees[0].rows) == len(problem.origin), "its tree leaves out rows")
    farkas_certificates = zip(
        pieces(proof.knot_rows, proof.knot_sizes),
        pieces(proof.knot_multipliers, proof.knot_sizes),
        strict=True,
    )
    records = pieces(proof.tokens, token_counts), pieces(proof.references, reference_counts)
    for tree, tokens, references in zip(trees, *records, strict=True):
        require(len(references) == np.count_nonzero(tokens == REFERRED), "its references do not fit")
        require(problem.ties_cost or (references <= 0).all(), "it uses a lemma where ties are free")
        for boxes in _referred_leaves(tree, tokens):
            own_references, references = references[: len(boxes)].astype(np.int64), references[len(boxes) :]
            lemmas = np.flatnonzero(own_references > 0)[np.argsort(own_references[own_references > 0])]
            for same in (
                np.split(lemmas, np.flatnonzero(np.diff(own_references[lemmas])) + 1) if len(lemmas) else ()
            ):
                _check_with_lemma(tree, boxes[same], trees[own_references[same[0]]])
            for box, reference in zip(
                boxes[own_references <= 0], own_references[own_references <= 0].tolist(), strict=True
            ):
                _check_with_farkas(tree, box, islice(farkas_certificates, -reference))
    return trees[0].claim


def _tree(
    problem: Problem, claim: int, line: int, rows: np.ndarray, kept: np.ndarray, matrices: np.ndarray
) -> _Tree:
    rows, r = rows.astype(np.int64), len(kept)
    require(
        (np.diff(rows, prepend=-1) > 0).all() and r <= MOST_AXES, "a tree's rows or columns are not sound"
    )
    weights = problem.weights[rows]
    require(claim <= weights.total(), "a tree claims more than its rows weigh")  # this covers theta = 0
    basis, dependence = np.hsplit(matrices.reshape(r, problem.Z.shape[1]), [r])
    moves = _check_dropped(problem, rows, kept, dependence)
    require(defect(basis) < 0.9, "a basis does not reach every hyperplane")

    Z, delta = problem.block(rows, kept)
    a, lengths = Z @ basis, np.abs(basis).sum(axis=1)
    size = np.abs(a).sum(axis=1)
    size[size == 0] = 1.0
    slack = 2 * (r + 4) * EPS * (1 + ((np.abs(Z) @ lengths + 1e-290) / size).max())
    slack += (1 + 1e-9) * ((moves if problem.ties_cost else delta) @ lengths / size).max()
    require(np.isfinite(size).all() and np.isfinite(slack), "a basis overflows")
    lines = None
    if line != NO_LINE:
        require(problem.ties_cost, "it uses lines where ties are free")
        require(line >= problem.fit_intercept and line in kept, "its lines run along an unknown column")
        require(keeps_lines(problem, rows, kept, dependence, CHECKER_SHARE), "it moves rows off their lines")
        lines = Lines.of(problem, rows, kept, basis, line)
    return _Tree(rows, claim, a / size[:, None], slack, weights, lines)


def defect(basis: np.ndarray) -> float:
    """A bound on |I - inverse @ basis|. If it is below 1, the basis is invertible."""
    inverse, failed = lapack.dgesv(basis, np.eye(len(basis)))[2:] if len(basis) else (basis, 0)
    rounding = (len(basis) + 4) * EPS * np.abs(inverse) @ np.abs(basis)
    return failed + (np.abs(np.eye(len(basis)) - inverse @ basis) + rounding).sum(axis=1).max(initial=0)


def _check_dropped(
    problem: Problem, rows: np.ndarray, kept: np.ndarray, dependence: np.ndarray
) -> np.ndarray:
    """How far the kept cells of `rows` move so that the other columns are exact combinations of them.

    The stored `dependence` is only a hint. Version 1 has none for the columns that it dropped throughout.
    """
    p = problem.Z.shape[1]
    dropped = np.setdiff1d(np.arange(p), kept)
    require(((kept >= 0) & (kept < p)).all() and len(kept) + len(dropped) == p, "it keeps unknown columns")
    if len(dropped) == 0:
        return np.zeros((len(rows), p))
    Z, delta = problem.block(rows)
    moves = displacement(Z, delta, kept, dropped, dependence, CHECKER_SHARE)
    if moves is None:
        moves = displacement(Z, delta, kept, dropped, fit_dependence(Z, delta, kept, dropped), CHECKER_SHARE)
    require(moves is not None, "it drops a column that is no combination of the others")
    return cast(np.ndarray, moves)


def _referred_leaves(tree: _Tree, tokens: np.ndarray) -> Iterator[np.ndarray]:
    """Check the shape of the tree and its CLOSED leaves, and yield the boxes of the others, in batches."""
    r = tree.a.shape[1]
    require(tokens.min(initial=0) >= 0 and tokens.max(initial=0) < SPLIT + r, "it halves an unknown side")
    tokens = tokens.astype(np.uint8)
    is_large = len(tokens) * (len(tree.rows) + 1000) > 1e7
    faces = [np.array([sign * axis, 1 - axis]) for axis in np.eye(r) for sign in (1, -1)]
    parts = _subtrees(tokens, faces, min(len(tokens) // 32 + 1, 1 << 17) if is_large else len(tokens))
    check = partial(_check_closed, tree)
    with ThreadPool(thread_count(-1) if is_large else 1) as pool:
        yield from filter(len, pool.map(check, parts) if is_large else map(check, parts))


def _subtrees(
    tokens: np.ndarray, roots: list[np.ndarray], most: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Boxes that cover the `roots`, each with its own tree of at most `most` tokens."""
    waiting = [root.copy() for root in reversed(roots)]
    at = 0
    while waiting:
        box = waiting.pop()
        require(at < len(tokens), "its boxes do not cover every hyperplane")
        if (end := subtree_end(tokens, at, most)) > 0:
            yield box, tokens[at:end]
            at = end
            continue
        side, at = tokens[at] - SPLIT, at + 1
        require(box[1, side] > NARROWEST, "it halves a side that is too short")
        box[1, side] /= 2
        waiting += [box, box.copy()]
        waiting[-2][0, side] += box[1, side]
        waiting[-1][0, side] -= box[1, side]
    require(at == len(tokens), "a tree has tokens to spare")


def _check_closed(tree: _Tree, part: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    box, tokens = part
    referred = np.empty((np.count_nonzero(tokens == REFERRED), *box.shape))
    enough = tree.weights.doubt(tree.claim)[1]
    setting = tree.a, tree.weights.floats, tree.slack, enough, box, tokens, referred
    if tree.lines is None:
        is_closed = walk(*setting)
    else:
        doubtful = doubtful_tree(*setting, tree.lines)
        leaves = (leaf for leaf, (token,) in _subtrees(doubtful, [box], 1) if token == CLOSED)
        is_closed = all(_is_closed_precisely(tree, tree.lines, leaf) for leaf in leaves)
    require(is_closed, "a box falls short of its claim")
    return referred


def _is_closed_precisely(tree: _Tree, lines: Lines, box: np.ndarray) -> bool:
    """The line bound with exact pairs and in double precision, or else the bound without pairs."""
    weights = tree.weights
    counting = tree.a @ box[0] + tree.slack + np.abs(tree.a) @ box[1] < 0

    def closes(paired: int, left: np.ndarray) -> bool:
        missing, rows = tree.claim - weights.total(counting) - paired, (left > 0) & ~counting
        w, leaf = (left[rows] / weights.per_float).astype(float), np.array([CLOSED], np.uint8)
        return missing <= 0 or are_closed(tree.a[rows], w, tree.slack, weights.doubt(missing)[1], box, leaf)

    pairings = (lines.pair_off(~counting, weights.integers, sign) for sign in lines.directions(box))
    return all(closes(*pairing) for pairing in pairings) or closes(0, weights.integers)


def _check_with_lemma(tree: _Tree, boxes: np.ndarray, lemma: _Tree) -> None:
    """In each box, add the lemma's claim and the other rows that count."""
    free = ~np.isin(tree.rows, lemma.rows)
    # It has fewer rows, so no tree leans on itself.
    require(len(lemma.rows) == int((~free).sum()) < len(tree.rows), "a lemma speaks of other rows")
    a, weights, missing = tree.a[free], tree.weights[free], tree.claim - lemma.claim
    both = np.hstack([a, np.abs(a)]).T
    for some in np.array_split(boxes.reshape(len(boxes), -1), 1 + len(boxes) * len(a) // 50_000):
        counting = some @ both < -tree.slack
        for members in counting[counting @ weights.floats <= weights.doubt(missing)[1]]:
            require(weights.total(members) >= missing, "a box falls short of its claim")


def _check_with_farkas(
    tree: _Tree, box: np.ndarray, farkas_certificates: Iterator[tuple[np.ndarray, ...]]
) -> None:
    """Sum over disjoint rows: each Farkas certificate's lightest row, the rows that count, and pairs."""
    centre, half = box
    margins = tree.a @ centre + tree.slack
    free, proved = np.ones(len(tree.rows), bool), 0
    for rows, multipliers in farkas_certificates:
        v = multipliers / multipliers.sum()
        highest = v @ margins[rows] + np.abs(v @ tree.a[rows]) @ half + 2 * (len(rows) + 4) * EPS
        require(
            bool(free[rows].all() and (v > 0).all() and highest < 0),
            "a local Farkas certificate does not hold",
        )
        free[rows] = False
        proved += int(tree.weights.integers[rows].min())
    counting = margins + np.abs(tree.a) @ half < 0
    proved += tree.weights.total(free & counting)
    if tree.lines and proved < tree.claim:
        proved += tree.lines.least_paired(free & ~counting, tree.weights.integers, box)
    require(proved >= tree.claim, "a box falls short of its claim")
