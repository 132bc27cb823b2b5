"""Of the rules with the fewest errors, the one that logistic regression expects to do best on new outcomes.

Let p_i be the fitted probability of row i's own class. With outcomes drawn anew from that fit, a rule expects
sum (1 - p_i) + sum (2 p_i - 1) errors, the second sum being over the rows that it now gets wrong. So of equal
counts the best has the least sum of p_i over its errors. For a slight enough tilt, it is the best rule under
the weights w_i (1 + tilt (p_i - 1/2)). That fixes each row's side, and the widest margin the coefficients.

The table is first put in an order of its own, and nothing here is seeded by the caller. So the order of the
rows, their repetition and the naming of the classes change nothing.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import expit

from separatrix.core.clock import Clock
from separatrix.core.threads import Pipeline
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.margin import WIDENING_SECONDS, widest
from separatrix.fewest.solver.heuristics.strategies import Heuristics
from separatrix.fewest.solver.spatial.boxes import MOST_COLUMNS, BoxSearch
from separatrix.problem.merging import hash_rows
from separatrix.problem.newton import newton_steps
from separatrix.problem.reduction import Problem, reduce
from separatrix.problem.weights import EXACT_TOTAL, Weights
from separatrix.table.matrices import dense

LEAST_TILT = 2.0**-14
PRIOR = 0.01  # the weight, in rows, of a point of each class on each axis, which keeps the fit finite
MOST_ROWS, MOST_FITTED = 20_000, 100  # distinct rows, and independent columns
# Nominal seconds:
LONGEST_SWEEP = 0.75  # of a proof after which boxes search all ties
SHORTEST, LONGEST = 0.02, 0.1  # for the heuristics to reach the count
TASK = 0.004
WINDOW = 6  # tasks in flight, on any number of threads


class OneSweep(BoxSearch):
    """Where a bound short of the incumbent's count is of no use, the first sweep aims at that."""

    def _plan(self) -> int:
        return self.bounds.incumbent.errors

    @property
    def is_quick(self) -> bool:
        return False


def break_ties(proved: Bounds, clock: Clock, threads: int) -> np.ndarray | None:
    """The theta to prefer to a proved incumbent. None if the table is too large, or the margin too fine."""
    problem, theta = proved.problem, proved.incumbent.theta
    if len(problem.origin) > MOST_ROWS or not 0 < len(problem.kept) <= MOST_FITTED:
        return None
    table, sign = _in_own_order(problem)
    theta, fitted = sign * theta, None
    is_swept = proved.sweep_seconds <= LONGEST_SWEEP and len(table.kept) <= MOST_COLUMNS
    if problem.forced + proved.incumbent.errors:
        fitted = _logistic_fit(table)
        # A slight unevenness decides between rows of equal probability.
        leaning = expit(table.Z @ fitted) - 0.5 + 1e-4 * np.cos(np.arange(len(table.origin)) ** 2.0)
        tilt = _steepest_tilt(table, leaning, theta) if is_swept else LEAST_TILT
        weights = table.weights.floats * (1 + tilt * leaning)
        integers = np.ceil(weights * (EXACT_TOTAL / 2 / weights.sum())).astype(np.int64)
        table = replace(table, weights=Weights.of(np.maximum(integers, 1)))
    if problem.forced:
        table = replace(table.cancelled(), aliasing=table.aliasing)
    if len(table.origin) == 0:
        return None
    tied = Bounds(table, table.count(theta), clock)
    if fitted is not None and not tied.is_closed:
        if is_swept:
            _search_all(tied, proved.sweep_seconds, threads)
        else:
            _search_from_fit(tied, fitted, min(max(proved.seconds / 5, SHORTEST), LONGEST))
    wide = widest(table, ~table.not_right(tied.incumbent.theta), fitted, WIDENING_SECONDS)
    return None if wide is None or not wide.theta.any() else sign * wide.theta


def _in_own_order(problem: Problem) -> tuple[Problem, float]:
    """The table before any rows cancel, and -1 if its classes are swapped."""
    table = problem
    if problem.forced:
        table = reduce(
            problem.sample,
            fit_intercept=problem.fit_intercept,
            resolution=problem.resolution,
            cancel=False,
            tolerance=problem.tolerance,
            units=(problem.centre, problem.scale),
        )
    keys = hash_rows(problem.sample.X[table.origin])
    order = np.lexsort((table.origin, keys))
    is_pair = np.diff(table.origin[order]) == 0
    alone = order[~(np.append(is_pair, False) | np.append(False, is_pair))]
    sign = float(table.signs[alone[0]]) if len(alone) else 1.0
    order = np.lexsort((sign * table.signs, table.origin, keys))
    table = table.part(order, problem.aliasing or problem.own_aliasing)
    return replace(table, Z=sign * table.Z, signs=sign * table.signs), sign


def _logistic_fit(table: Problem) -> np.ndarray:
    Z, w = dense(table.Z[:, table.kept]), table.weights.floats
    axes, theta = np.eye(Z.shape[1]), np.zeros(table.Z.shape[1])
    weights = np.append(w / w.mean(), np.full(2 * len(axes), PRIOR))
    for step in islice(newton_steps(np.vstack([Z, axes, -axes]), weights), 30):
        theta[table.kept] = step.theta
        if np.abs(step.move).max() < 0.01:
            theta[table.kept] += step.change
            break
    return theta


def _steepest_tilt(table: Problem, leaning: np.ndarray, theta: np.ndarray) -> float:
    """Under it, no rule with more errors beats theta. The steeper it is, the sooner far boxes close."""
    if not table.weights.are_whole:
        return LEAST_TILT
    room = table.weights.floats @ (leaning * table.not_right(theta) - np.minimum(leaning, 0))
    return max(0.95 / max(room, 0.5), LEAST_TILT)


def _search_all(tied: Bounds, sweep_seconds: float, threads: int) -> None:
    width, budget = WINDOW if sweep_seconds > SHORTEST else 1, SHORTEST + 4 * sweep_seconds
    boxes, spent = OneSweep(tied, record=False, width=width, timed=False), 0.0
    pipeline = Pipeline(threads, tied.problem, tied.clock, lambda: None)
    try:
        while spent < budget and not (tied.is_closed or boxes.is_spent or tied.clock.expired):
            is_solo = spent < SHORTEST or width == 1
            while len(pipeline) < (1 if is_solo else width) and (task := boxes.propose(TASK + spent / 10)):
                pipeline.add(task, is_brief=is_solo)
            spent += pipeline.finish_next()
    finally:
        pipeline.close()


def _search_from_fit(tied: Bounds, fitted: np.ndarray, budget: float) -> None:
    """The caller's rule depends on the seed, so it stays only if these heuristics miss its count."""
    table, errors = tied.problem, tied.incumbent.errors
    enough = errors + LEAST_TILT * (errors + table.forced)  # what an equal count may weigh
    own = Bounds(table, table.count(fitted), tied.clock)
    heuristics = Heuristics(own, np.random.default_rng(0), width=1, kept=1)
    while heuristics.seconds < budget and not (own.is_closed or own.clock.expired):
        if task := heuristics.propose(TASK / 2):
            task.finish(task.run(table, own.clock.flag))
        if own.incumbent.errors <= enough:
            budget = min(2 * heuristics.seconds_to_last_gain + SHORTEST / 2, LONGEST)
    if own.incumbent.errors <= enough:
        tied.incumbent = own.incumbent
