"""Local Farkas certificates: a few nearly tied rows that cannot all be right anywhere in a box.

Two rows of opposite labels that almost coincide stay undecided until boxes are as thin as their distance.
A small linear programme finds multipliers under which their margins sum to less than zero all over the box.
"""

from typing import TypeAlias

import numpy as np

from separatrix.fewest.solver.spatial.frames import BoxFrame
from separatrix.problem.simplex import HARD, SimplexRows, SimplexScratch, Vertex, descend

FarkasCertificates: TypeAlias = list[
    tuple[np.ndarray, np.ndarray]
]  # disjoint sets of a frame's rows, with multipliers


def find_farkas_certificates(
    frame: BoxFrame, centre: np.ndarray, half: np.ndarray, target: int
) -> FarkasCertificates:
    """Certificates that, with the surely wrong rows, cost `target` in this box; or none."""
    margins, reach = frame.a @ centre, np.abs(frame.a) @ half + frame.slack
    missing = target - frame.weights.total(margins + reach < 0)
    undecided = np.flatnonzero(np.abs(margins) <= reach)
    farkas_certificates = []
    while missing > 0:
        farkas = _farkas_multipliers(frame.a[undecided] * half, margins[undecided] + 2 * frame.slack)
        if farkas is None:
            return []
        farkas_certificates.append((undecided[farkas > 0], farkas[farkas > 0]))
        missing -= int(frame.weights.integers[undecided[farkas > 0]].min())
        undecided = undecided[farkas == 0]
    return farkas_certificates


def _farkas_multipliers(slopes: np.ndarray, margins: np.ndarray) -> np.ndarray | None:
    """Multipliers v >= 0 with v . margins + |v @ slopes|_1 at most zero, to within rounding."""
    n, r = slopes.shape
    rows = np.column_stack([margins, slopes])
    norms = np.abs(rows).sum(axis=1)
    constraints = np.column_stack([np.ones(2 * r), np.vstack([np.eye(r), -np.eye(r)])])
    programme = SimplexRows.of(np.vstack([rows / norms[:, None], constraints]))
    for seed in np.argsort(margins / norms)[: np.count_nonzero(margins < 0)]:
        levels = -np.concatenate([np.linspace(1, 2, n), np.linspace(1e-3, 2e-3, 2 * r)])
        caps = np.full(n + 2 * r, HARD)
        levels[seed], caps[seed] = 1e9, 1.0
        vertex = Vertex.origin(levels, r + 1)
        descend(programme, caps, vertex, SimplexScratch.of(len(caps), r + 1), 50 * r, 1e-12)
        v = np.zeros(n + 2 * r + 1)
        v[vertex.basis], v[seed] = vertex.duals, 1.0
        v = np.where(v[:n] > 1e-12, v[:n], 0.0) / norms
        if v @ margins + np.abs(v @ slopes).sum() <= 1e-15 * v.sum():
            return v
    return None
