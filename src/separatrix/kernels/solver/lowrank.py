"""The final fit of either loss on a factor of the kernel, within a bound on memory."""

import math

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.threads import Map
from separatrix.kernels.solver.centres import LEAST_CENTRES, mean_centres
from separatrix.kernels.solver.factor import Stored, Streamed, factorise
from separatrix.kernels.solver.fits import GridFit, Settings, Solution
from separatrix.kernels.solver.functions import Expansion
from separatrix.kernels.solver.newton import Descent, objective
from separatrix.kernels.solver.points import Vectors
from separatrix.kernels.solver.rows import TrainingRows

# C sum_i w_i (K - GG')_ii bounds the degrees of freedom that a factor loses. Its limits for each landmark:
EXACT, CLOSE = 1e-7, 0.05
CELLS_PER_SECOND = 2.5e7  # of a factor, for each second that is left; that allows a few passes over it
MEANS_FACTOR = 4  # times the root of the rows: the centres beyond LEAST_CENTRES
LANDMARK_POOL = 10_000  # rows from which landmarks are drawn
COMPARISON_ROWS, HURRIED_ROWS = 20_000, 2000  # on which two objectives are compared, in time and after it


def fit_on_factor(
    best: GridFit, rows: TrainingRows, settings: Settings, clock: Clock, map: Map, *, hinge: bool
) -> Solution:
    """Start from the tuned function. Return that one if an incomplete factor gives a larger objective."""
    if clock.expired and len(rows) > len(best.fitted):
        tuned = best.function.pruned()
        return Solution(tuned, "there was time to fit only the tuning rows", len(tuned.coef))
    rng = np.random.default_rng(settings.seed)
    pool, rank = _pool(rows, settings, clock, rng)
    w = pool.w * (rows.w.sum() / pool.w.sum())
    residual = (EXACT if pool is rows else CLOSE) / best.C
    factor = factorise(best.function.kernel, pool.points, w, rank, residual, settings.seed, clock, map)
    exact = factor.complete and (pool is rows or factor.kernel.name == "linear")
    features = Stored(factor.Z) if pool is rows else Streamed(factor, rows.points, settings.memory // 2, map)
    descent = Descent(features, rows.y, rows.w, factor.project(best.function, map), clock, map)
    shortfall = _descend(descent, best.C, settings, hinge=hinge, exact=exact and pool is rows)
    function = factor.expansion(descent.theta)
    if not factor.complete and len(best.function.coef) > factor.rank:
        size = HURRIED_ROWS if clock.expired else COMPARISON_ROWS
        sample, tuned = rows.thinned(size, rng), best.function.pruned()
        scale = best.C * rows.w.sum() / sample.w.sum()
        if _objective(tuned, sample, scale, hinge, map) < _objective(function, sample, scale, hinge, map):
            return Solution(tuned, shortfall, len(tuned.coef))
    return Solution(function, shortfall, None if exact else factor.rank)


def fit_on_means(best: GridFit, rows: TrainingRows, settings: Settings, clock: Clock, map: Map) -> Solution:
    """The logistic fit among the expansions in `centres.mean_centres`. Out of time, the nearest of those."""
    rng, tuned = np.random.default_rng(settings.seed), best.function
    pool, rank = _pool(rows, settings, clock, rng)
    if pool is rows:  # few rows support few degrees of freedom
        rank = min(rank, int(MEANS_FACTOR * math.sqrt(len(rows))) + LEAST_CENTRES)
    assert isinstance(pool.points, Vectors)
    cases = np.bincount(pool.case_row)
    if settings.holds_out_sets:  # equal rows may be one subject's, so only those of different folds count
        cases = np.sum([np.bincount(pool.case_row, test) > 0 for test in pool.folds.test], axis=0)
    centres = mean_centres(pool.points, cases, tuned, rank, rng)
    if not len(centres):
        return Solution(Expansion(tuned.kernel, centres, np.empty(0), float(best.fitted.mean())), None, None)
    w = np.full(len(centres), rows.w.sum() / len(centres))
    residual = (CLOSE / 1000 if pool is rows else CLOSE) / best.C
    factor = factorise(tuned.kernel, centres, w, rank, residual, settings.seed, Clock(None), map)
    theta, rank_reached = factor.project(tuned, map), None if pool is rows else factor.rank
    if clock.expired and len(rows) > len(best.fitted):
        return Solution(factor.expansion(theta), "there was time to fit only the tuning rows", factor.rank)
    features = Streamed(factor, rows.points, settings.memory // 2, map)
    descent = Descent(features, rows.y, rows.w, theta, clock, map)
    shortfall = _descend(descent, best.C, settings, hinge=False, exact=False)
    return Solution(factor.expansion(descent.theta), shortfall, rank_reached)


def _descend(descent: Descent, C: float, settings: Settings, *, hinge: bool, exact: bool) -> str | None:
    """Finish the fit, and say how far it stopped from its tolerance, if it did."""
    tol, features = settings.tolerance, descent.features
    if hinge:
        tolerance = tol**2 if exact else tol
        left, measure = descent.hinge(C, tolerance), "duality gap"
    else:
        # Where each step computes the kernel anew, digits far below the sampling error are not worth a step.
        is_dear = isinstance(features, Streamed) and not features.is_kept
        tolerance = tol**4 if exact else tol if is_dear else tol**2
        left, measure = descent.logistic(C, tolerance), "distance from the least objective"
    return f"the relative {measure} is {left:.2g}" if left > max(tolerance, tol**2) else None


def _pool(
    rows: TrainingRows, settings: Settings, clock: Clock, rng: np.random.Generator
) -> tuple[TrainingRows, int]:
    """The rows from which landmarks come, and the most landmarks."""
    pool = rows.thinned(min(LANDMARK_POOL, 4 * math.isqrt(settings.memory // 64)), rng)
    rank = settings.affordable_rank(len(pool))
    if pool is not rows:  # a pass over the rows cannot stop halfway, so a short time limit lowers the rank
        rank = int(min(rank, max(1, CELLS_PER_SECOND * clock.remaining / len(rows))))
    return pool, rank


def _objective(function: Expansion, rows: TrainingRows, C: float, hinge: bool, map: Map) -> float:
    squared_norm = function.coef @ (function(function.centres, map) - function.intercept)
    return objective(rows.y * function(rows.points, map), rows.w, squared_norm, C, hinge)
