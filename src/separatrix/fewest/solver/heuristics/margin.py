"""A hyperplane that gets given rows right with the widest margin, so that its count survives rounding."""

from contextlib import suppress

import numpy as np

from separatrix.core.clock import Clock
from separatrix.problem import cost
from separatrix.problem.reduction import Candidate, Problem
from separatrix.problem.simplex import (
    HARD,
    MOST_COLUMNS,
    SimplexRows,
    SimplexScratch,
    Vertex,
    descend,
)
from separatrix.separation.solver.verdict import separate
from separatrix.table.matrices import scale_rows, stack

WIDENING_SECONDS = 0.1  # nominal, for the rule that a caller gets


def widest(problem: Problem, right: np.ndarray, near: np.ndarray | None, seconds: float) -> Candidate | None:
    """Minimise the tolerance of theta, a weighted 1-norm, subject to a margin of 1 on the `right` rows.

    The programme holds the rows closest to the hyperplane `near`, and takes in others as they object.
    Returns None if the rows cannot be separated, or not in about `seconds` of nominal work.
    """
    p = len(problem.kept)
    rows = np.flatnonzero(right)
    if p > MOST_COLUMNS or len(rows) == 0:
        return None
    size = 1000 + 10 * p
    held = rows[:: 1 + len(rows) // size]
    if near is not None and len(rows) > size:
        held = rows[np.argpartition((problem.Z @ near / problem.norms)[rows], size)[:size]]
    while True:
        theta, spent = _solve(problem, held, seconds)
        seconds -= spent + cost.per_row(problem.Z.size, 1)
        if theta is None:
            return None
        margins = problem.Z @ theta / problem.norms
        objecting = np.setdiff1d(rows[margins[rows] < 0.5], held) if len(held) < len(rows) else rows[:0]
        if len(objecting) == 0:
            return problem.count(theta)
        held = np.concatenate([held, objecting[np.argsort(margins[objecting])[:size]]])


def realise(problem: Problem, chosen: np.ndarray, near: np.ndarray | None) -> Candidate | None:
    """A hyperplane under which none of the `chosen` rows counts, if one is found."""
    hyperplane = widest(problem, chosen, near, 0.3) if problem.ties_cost else None
    if (hyperplane and hyperplane.errors <= problem.weights.total(~chosen)) or not chosen.any():
        return hyperplane
    with suppress(ArithmeticError):  # Newton's method sees gaps that are too fine for the simplex method
        other = problem.count(separate(problem, Clock(None), np.flatnonzero(chosen)).theta)
        return other if hyperplane is None or other.errors < hyperplane.errors else hyperplane
    return hyperplane


def _solve(problem: Problem, held: np.ndarray, seconds: float) -> tuple[np.ndarray | None, float]:
    n, p = len(held), len(problem.kept)
    signed_axes = np.vstack([np.eye(p), -np.eye(p)])  # a hinge on each sign of theta_j makes up |theta_j|
    rows = SimplexRows.of(
        stack(scale_rows(problem.Z[held][:, problem.kept], 1 / problem.norms[held]), signed_axes)
    )
    wobble = np.cos(np.arange(n + 2 * p) ** 2.0)
    levels = np.concatenate([1 + 1e-3 * wobble[:n], 1e-9 * (wobble[n:] - 2)])
    caps = np.concatenate([np.ones(n), np.zeros(2 * p)])
    vertex, scratch = Vertex.origin(levels, p), SimplexScratch.of(n + 2 * p, p)
    most = left = int(min(seconds / rows.pivot_seconds, 200 * p))

    for patience in (1e-8, 1e-13):  # first any hyperplane that separates, however narrowly
        left -= descend(rows, caps, vertex, scratch, left, patience) if left > 0 else 0
        if vertex.slack[:n].min() > -0.5:
            break
    else:
        return None, 0.0
    theta = vertex.theta
    vertex.side[:n] = np.abs(vertex.side[:n])
    delta = problem.typical_delta[problem.kept]
    caps[:n], caps[n:] = HARD, np.tile(np.maximum(delta / (delta.max() or 1.0), 1e-6), 2)
    left -= descend(rows, caps, vertex, scratch, left, 1e-10)
    full = np.zeros(problem.Z.shape[1])
    full[problem.kept] = np.where(np.abs(theta) > 1e-8, theta, 0.0)
    return full, cost.CALL + (most - left) * rows.pivot_seconds
