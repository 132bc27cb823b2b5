"""A sweep of all hyperplanes against one target: its trees, and how they are written down."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from separatrix.certificates.proofs import NO_LINE, BoxProof, LineProof, pieces
from separatrix.fewest.solver.spatial.farkas import FarkasCertificates
from separatrix.fewest.solver.spatial.frames import Axes


@dataclass(eq=False)
class Tree:
    """All rows, or a flat, which owes the target less the weight that is wrong around it.

    A group's finished trees outlast their sweep, so they have a `claim` of their own.
    """

    rows: np.ndarray | None  # None stands for all
    wrong: np.ndarray  # the rows outside it that are wrong around it
    offset: int  # their weight
    axes: Axes | None = None  # chosen by the first task that works on it
    subtrees: list["Subtree"] = field(default_factory=list)  # in preorder; kept only for a certificate
    claim: int | None = None

    def claim_under(self, target: int) -> int:
        return max(0, target - self.offset) if self.claim is None else self.claim


@dataclass(eq=False)
class Subtree:
    """A part of a tree: the boxes that are still open, and the record of those that are closed."""

    tree: Tree
    boxes: np.ndarray | None = None  # None stands for all faces
    tokens: list[bytes] = field(default_factory=list)  # compressed
    references: list[Tree | FarkasCertificates | None] = field(default_factory=list)


def with_lemmas(trees: list[Tree]) -> list[Tree]:
    """These trees, and then all others that they lean on."""
    seen, trees = set(trees), list(dict.fromkeys(trees))
    for tree in trees:
        for reference in {id(r): r for subtree in tree.subtrees for r in subtree.references}.values():
            if isinstance(reference, Tree) and reference not in seen:
                seen.add(reference)
                trees.append(reference)
    return trees


def write_down(trees: list[Tree], target: int, all_rows: int) -> BoxProof:
    """The proof that a finished sweep amounts to."""
    trees = with_lemmas(trees)
    rows = [np.arange(all_rows) if tree.rows is None else tree.rows for tree in trees]
    axes = [tree.axes for tree in trees if tree.axes]
    tokens = [b"".join(zlib.decompress(part) for s in tree.subtrees for part in s.tokens) for tree in trees]
    counts = [sum(len(subtree.references) for subtree in tree.subtrees) for tree in trees]
    proof = BoxProof(
        claims=tuple(tree.claim_under(target) for tree in trees),
        sizes=np.array(
            [[len(r), len(a.kept), len(t), c] for r, a, t, c in zip(rows, axes, tokens, counts, strict=True)]
        ),
        rows=np.concatenate(rows),
        kept=np.concatenate([a.kept for a in axes]).astype(np.int64),
        matrices=np.concatenate([np.hstack([a.basis, a.dependence]).ravel() for a in axes]),
        tokens=np.frombuffer(b"".join(tokens), np.uint8),
        **stored_references(
            [reference for tree in trees for subtree in tree.subtrees for reference in subtree.references],
            trees,
        ),
    )
    lines = np.array([NO_LINE if a.line is None else a.line for a in axes])
    return proof if (lines == NO_LINE).all() else LineProof(**vars(proof), line_columns=lines)


def stored_references(
    references: list[Tree | FarkasCertificates | None], trees: list[Tree]
) -> dict[str, np.ndarray]:
    numbers = {tree: number for number, tree in enumerate(trees)}
    farkas_certificates = [
        farkas for reference in references if isinstance(reference, list) for farkas in reference
    ]
    return {
        "references": np.array(
            [numbers[h] if isinstance(h, Tree) else -len(h or ()) for h in references], np.int64
        ),
        "knot_sizes": np.array([len(rows) for rows, _ in farkas_certificates], np.int64),
        "knot_rows": np.concatenate([np.zeros(0, np.int64), *(rows for rows, _ in farkas_certificates)]),
        "knot_multipliers": np.concatenate(
            [np.zeros(0), *(multipliers for _, multipliers in farkas_certificates)]
        ),
    }


def store_sweep(trees: list[Tree], subtrees: list[Subtree]) -> dict[str, Any]:
    """An unfinished sweep as plain values, for a checkpoint."""
    numbers = {tree: number for number, tree in enumerate(trees)}
    chunks = [chunk for subtree in subtrees for chunk in subtree.tokens]
    return {
        "trees": [[tree.rows, tree.wrong, tree.offset, tree.axes and list(tree.axes)] for tree in trees],
        "claims": [tree.claim for tree in trees],
        "strands": [
            [
                numbers[s.tree],
                s.boxes if s.boxes is None or len(s.boxes) else 0,
                len(s.tokens),
                len(s.references),
            ]
            for s in subtrees
        ],
        "chunk_sizes": np.array([len(chunk) for chunk in chunks], np.int64),
        "chunks": np.frombuffer(b"".join(chunks), np.uint8),
        **stored_references([reference for subtree in subtrees for reference in subtree.references], trees),
    }


def restore_sweep(stored: dict[str, Any]) -> tuple[list[Tree], list[Subtree]]:
    trees = [
        Tree(
            None if rows is None else rows.astype(np.int64),
            wrong.astype(np.int64),
            int(offset),
            axes and Axes(axes[0].astype(np.int64), np.array(axes[1]), np.array(axes[2]), *axes[3:]),
        )
        for rows, wrong, offset, axes in stored["trees"]
    ]
    for tree, claim in zip(trees, stored.get("claims", ()), strict=False):
        tree.claim = claim
    chunks = (chunk.astype(np.uint8).tobytes() for chunk in pieces(stored["chunks"], stored["chunk_sizes"]))
    farkas_certificates = zip(
        *(pieces(stored[name], stored["knot_sizes"]) for name in ("knot_rows", "knot_multipliers")),
        strict=True,
    )
    references = (
        trees[h] if h > 0 else [next(farkas_certificates) for _ in range(-h)] or None
        for h in stored["references"].tolist()
    )
    subtrees = []
    for tree, boxes, tokens, leaves in stored["strands"]:
        boxes = np.zeros((0, 2, 0)) if isinstance(boxes, int) else boxes
        if boxes is not None and not (np.abs(boxes) <= 1).all():
            raise ValueError("a box lies outside the cube")
        subtrees.append(
            Subtree(
                trees[tree],
                boxes,
                [next(chunks) for _ in range(tokens)],
                [next(references) for _ in range(leaves)],
            )
        )
    return trees, subtrees
