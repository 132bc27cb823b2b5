"""Knots: a few nearly tied rows that cannot all be right anywhere in a box.

Two rows of opposite labels a hair apart stay undecided until boxes are as thin as the hair. A small
linear programme finds multipliers under which their margins sum to less than zero all over the box.
"""

from typing import TypeAlias

import numpy as np

from separatrix.solvers.linear.spatial.frames import Frame
from separatrix.solvers.numerics.simplex import HARD, Rows, Scratch, Vertex, descend

Knots: TypeAlias = list[tuple[np.ndarray, np.ndarray]]  # disjoint sets of a frame's rows, with multipliers


def untie(frame: Frame, centre: np.ndarray, half: np.ndarray, target: int) -> Knots:
    """Knots that, with the surely wrong rows, cost `target` grains in this box; or none."""
    margins, reach = frame.a @ centre, np.abs(frame.a) @ half + frame.slack
    missing = target - frame.weights.total(margins + reach < 0)
    undecided = np.flatnonzero(np.abs(margins) <= reach)
    knots = []
    while missing > 0:
        knot = _knot(frame.a[undecided] * half, margins[undecided] + 2 * frame.slack)
        if knot is None:
            return []
        knots.append((undecided[knot > 0], knot[knot > 0]))
        missing -= int(frame.weights.grains[undecided[knot > 0]].min())
        undecided = undecided[knot == 0]
    return knots


def _knot(slopes: np.ndarray, margins: np.ndarray) -> np.ndarray | None:
    """Multipliers v >= 0 with v . margins + |v @ slopes|_1 at most zero, to within rounding."""
    n, r = slopes.shape
    rows = np.column_stack([margins, slopes])
    norms = np.abs(rows).sum(axis=1)
    walls = np.column_stack([np.ones(2 * r), np.vstack([np.eye(r), -np.eye(r)])])
    programme = Rows.of(np.vstack([rows / norms[:, None], walls]))
    for seed in np.argsort(margins / norms)[: np.count_nonzero(margins < 0)]:
        levels = -np.concatenate([np.linspace(1, 2, n), np.linspace(1e-3, 2e-3, 2 * r)])
        caps = np.full(n + 2 * r, HARD)
        levels[seed], caps[seed] = 1e9, 1.0
        vertex = Vertex.origin(levels, r + 1)
        descend(programme, caps, vertex, Scratch.of(len(caps), r + 1), 50 * r, 1e-12)
        v = np.zeros(n + 2 * r + 1)
        v[vertex.basis], v[seed] = vertex.duals, 1.0
        v = np.where(v[:n] > 1e-12, v[:n], 0.0) / norms
        if v @ margins + np.abs(v @ slopes).sum() <= 1e-15 * v.sum():
            return v
    return None
