"""A heuristic for short rules: a walk among subsets that swaps one column at a time.

The best rule's columns may rank low, so that the search in order would reach them late. Least squares on the
rows near a rule foretells which swaps help. The walk takes one of those, and stays if it is not much worse.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from separatrix.core.clock import Clock
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.start import quick_start
from separatrix.fewest.subsets.subset import Findings, Subset, in_whole, run_heuristics
from separatrix.problem import cost
from separatrix.problem.reduction import Problem
from separatrix.problem.subsets import on_columns, places
from separatrix.table.matrices import dense, scale_rows

HEAT = 0.1  # the walk's temperature, in rows, over the root of the errors
NEAR = 0.3  # a rough rule within so many roots of the fewest errors is polished
POLISHING = 4.0  # for this many times as long as it took


class Stop(NamedTuple):
    """A subset on the walk, and its best rule so far in the whole problem."""

    subset: Subset
    theta: np.ndarray
    errors: int  # the forced ones included


def walk(
    start: Stop | Subset, target: int, seed: int, seconds: float, whole: Problem, stop: np.ndarray
) -> tuple[Findings, Stop]:
    """Walk for about `seconds`. Returns any rule with fewer errors than `target`, and where the walk ends."""
    findings, rng = Findings(target), np.random.default_rng(seed)
    here = start if isinstance(start, Stop) else _visit(whole, start, findings)
    while findings.seconds < seconds and not stop[0]:
        there = _visit(whole, _swapped(whole, here, rng), findings)
        rows = (there.errors - here.errors) / whole.weights.typical
        if rows <= HEAT * (findings.target / whole.weights.typical) ** 0.5 * rng.exponential():
            here = there
    return findings, here


def _visit(whole: Problem, subset: Subset, findings: Findings) -> Stop:
    problem = on_columns(whole, subset)
    seconds = 20 * cost.CALL + cost.per_row(len(whole.origin), 300) + cost.per_row(whole.Z.size, 5)
    findings.seconds += seconds
    if len(problem.origin) == 0 or len(problem.kept) == 0:  # its own look settles it at once
        return Stop(subset, np.zeros(whole.Z.shape[1]), problem.forced + problem.weights.total())
    bounds, typical = Bounds(problem, quick_start(problem), Clock(None)), whole.weights.typical
    excess = problem.forced + bounds.incumbent.errors - findings.target
    if excess / typical < NEAR * (findings.target / typical) ** 0.5:
        findings.seconds += run_heuristics(bounds, subset, POLISHING * seconds)
    best = bounds.incumbent
    visited = Stop(subset, in_whole(whole, subset, best.theta), problem.forced + best.errors)
    if visited.errors < findings.target:
        findings.target, findings.theta = visited.errors, visited.theta
    return visited


def _swapped(whole: Problem, here: Stop, rng: np.random.Generator) -> Subset:
    """One column out and one in. The swap of rank r is chosen with a chance of about 1 / r."""
    margins = whole.Z @ here.theta / whole.norms
    margins = (margins / (rng.uniform(0.1, 0.6) * np.median(np.abs(margins)) + 1e-100)).clip(-30, 30)
    root = np.sqrt(whole.weights.floats / whole.weights.floats.max() * expit(margins) * expit(-margins))
    Z, wanted = scale_rows(whole.Z, root / whole.norms), root * (margins + 2)
    own, first = np.asarray(places(whole, here.subset)), int(whole.fit_intercept)
    lengths, pulls = np.asarray((Z * Z).sum(axis=0)).reshape(-1), wanted @ Z
    products, gains = Z.T @ dense(Z[:, own]), []
    for out in range(first, len(own)):
        rest, C = np.delete(own, out), np.delete(products, out, axis=1)
        fits = np.linalg.lstsq(C[rest], C.T)[0].T
        left = np.maximum(lengths - (fits * C).sum(axis=1), 0) + 1e-9 * lengths + 1e-300
        shared = np.linalg.lstsq(C[rest], pulls[rest])[0] @ pulls[rest]
        gains.append(np.delete(shared + (pulls - fits @ pulls[rest]) ** 2 / left, own))
    ranked = np.argsort(-np.array(gains), axis=None, kind="stable")
    out, into = divmod(int(ranked[int(len(ranked) ** rng.random()) - 1]), len(gains[0]))
    entering = int(np.delete(np.arange(Z.shape[1]), own)[into]) - first
    return tuple(sorted((*here.subset[:out], *here.subset[out + 1 :], entering)))
