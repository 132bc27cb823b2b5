"""The search for other local maxima of the penalized likelihood, which need not be concave.

Near separation a few rows of high leverage carry the determinant, and another maximum is another choice of
those rows. So the search pivots, as the simplex method does: it moves one such row's linear predictor and
holds the others, until the likelihood falls because some new row has reached the boundary. It climbs from
there, and from near the maximum likelihood estimate. Nothing proves that it finds the highest maximum.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from separatrix.core.algebra import add, copy
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, Routine
from separatrix.core.simd import moved
from separatrix.regression.solver import optimizer
from separatrix.regression.solver.design import BLOCK_CELLS
from separatrix.regression.solver.likelihood import LEAST_LEVERAGE, PARALLEL, squared_norms
from separatrix.regression.solver.objective import Objective, Search, evaluate
from separatrix.regression.solver.optimizer import (
    SETTLED,
    STALLED,
    TOLERANCE,
    UNSETTLED,
    climb,
    frame_at,
    maximize,
)
from separatrix.regression.solver.points import LOGLIK, VALUE, Parts, Point, parts_of, point_length

MOST_PIVOTS = 24
FIRST_DISTANCE = 3.5  # in standard errors
MOST_TRIALS = 20  # along one pivot
FARTHEST = 1e11  # beyond this, rounding in the linear predictors swamps the log likelihood
DEEPEST = 25.0  # no climb starts further than this below the maximum that it left
MOST_STEPS = 60  # of one climb
WHOLE_CLIMBS = 4  # from the highest maximum, that do not stop short
TIED = 1e-8  # in log likelihood
SIMILAR = 0.25  # relative change of the information, up to which a point is taken to be like the estimate


class Effort(NamedTuple):
    falls: tuple[float, ...]  # of the log likelihood, at which the pivots end
    maxima: int  # how many of the highest maxima are pivoted from
    within: float  # and how far below the highest they may lie
    slack: float  # how far above the highest a climb may end unsettled, as rounding can leave it


FOR_ESTIMATE = Effort((2.0, 5.0, 10.0), maxima=8, within=3.0, slack=STALLED)
FOR_PROFILE = Effort((2.0, 7.0), maxima=3, within=1.0, slack=1e-3)


def local_maxima(
    objective: Objective, first: Point, fixed: np.ndarray, effort: Effort, starts: Sequence[np.ndarray] = ()
) -> list[Point]:
    """The maximum `first`, and those reached from `starts` and by pivots, highest first.

    The list is empty if a higher point may exist, but the search could not settle on it.
    """
    maxima, searched, unsettled = [first], list[float](), np.array([-np.inf])

    def climb_from(thetas: np.ndarray) -> None:
        for some in _portions(thetas, len(first.cells)):
            cells = np.empty((len(maxima) + len(some), len(first.cells)))
            cells[: len(maxima)] = [point.cells for point in maxima]
            count = objective.run(climb_all, fixed, some, len(some), cells, len(maxima), unsettled)
            maxima.extend(Point(new.copy()) for new in cells[len(maxima) : count])
            maxima.sort(key=lambda other: -other.value - STALLED * (other is first))

    climb_from(np.array(starts))
    while len(fixed) < objective.size and (point := _next_to_search(maxima, searched, effort)):
        searched.append(point.value)
        thetas, ceiling = _starts(objective, point, fixed, np.array(effort.falls))
        climb_from(thetas)
        if point is maxima[0]:  # a climb stops short of a known maximum, which may hide a higher twin
            some = thetas[:: len(thetas) // WHOLE_CLIMBS + 1]
            ends = [maximize(objective, theta, fixed, steps=MOST_STEPS).point.theta for theta in some]
            climb_from(np.array(ends))
        if effort is FOR_ESTIMATE:  # far down a profile, this bound is too loose to mean anything
            unsettled[0] = max(unsettled[0], ceiling)
    return maxima if unsettled[0] <= maxima[0].value + effort.slack else []


def _next_to_search(maxima: list[Point], searched: list[float], effort: Effort) -> Point | None:
    """Maxima of one height count as one. They are mirror images, as where a level has a row of each class."""
    distinct = [maxima[0], *(low for high, low in pairwise(maxima) if low.value < high.value - TIED)]
    for point in distinct[: effort.maxima]:
        if point.value >= maxima[0].value - effort.within and all(
            abs(point.value - old) > TIED for old in searched
        ):
            return point
    return None


def are_similar(points: Point, estimate: Point) -> np.ndarray:
    """Whether a search from each point would only repeat that from the estimate."""
    root = estimate.root
    return np.abs(np.linalg.eigvalsh(root @ points.information @ root.T) - 1).max(axis=-1) < SIMILAR


def _portions(lines: np.ndarray, cost: int) -> Iterator[np.ndarray]:
    step = max(BLOCK_CELLS // cost, 1)
    return (lines[at : at + step] for at in range(0, len(lines), step))


def _moves(objective: Objective, point: Point, fixed: np.ndarray) -> np.ndarray:
    """Steps of one standard error that move an influential row, or that stretch all the coefficients."""
    frame = frame_at(point, fixed)[len(fixed) :]
    rows = np.empty((len(frame), 0))
    for block in objective.likelihood.influences(point.theta, point.root):
        rows = _merge_parallel(np.hstack([rows, frame @ block]))
    rows = rows[:, squared_norms(rows) > LEAST_LEVERAGE]
    outward = frame @ (point.information @ (point.theta - objective.start))
    if rows.size and outward @ outward > STALLED:
        rows = np.hstack([rows, outward[:, None]])
    moves = (rows / np.sqrt(squared_norms(rows))).T @ frame
    return np.vstack([moves, -moves])


def _starts(
    objective: Objective, point: Point, fixed: np.ndarray, falls: np.ndarray
) -> tuple[np.ndarray, float]:
    """Where to climb from; and a bound on the objective at the ends of pivots that are too low for that."""
    moves, starts, ceiling = _moves(objective, point, fixed), [], np.array([-np.inf])
    if len(moves):
        near_plain = maximize(objective.plain, point.theta, fixed, tolerance=0.1, steps=20).point.theta
        starts.append(near_plain[None])
    for some in _portions(moves, len(point.cells)):
        ends = np.empty((len(some) * len(falls), objective.size))
        count = objective.run(
            pivot_all, fixed, point.cells, some, len(some), falls, len(falls), ends, ceiling
        )
        starts.append(ends[:count])
    return np.vstack(starts) if starts else moves, ceiling[0]


def _merge_parallel(rows: np.ndarray) -> np.ndarray:
    """The longest columns, each with the leverage of all those that point nearly the same way."""
    leverages = squared_norms(rows)
    order = np.argsort(-leverages, kind="stable")[: np.count_nonzero(leverages > 1e-6)]
    units, left, merged = rows[:, order] / np.sqrt(leverages[order]), leverages[order], rows[:, :0]
    while merged.shape[1] < MOST_PIVOTS and len(left):
        is_parallel = (units[:, :MOST_PIVOTS].T @ units) ** 2 > PARALLEL
        is_first = is_parallel[:, :MOST_PIVOTS].argmax(axis=0) == np.arange(len(is_parallel))
        is_taken = (is_parallel := is_parallel[is_first]).any(axis=0)
        totals = np.bincount(is_parallel.argmax(axis=0), left * is_taken)
        merged = np.hstack([merged, units[:, is_first.nonzero()[0]] * np.sqrt(totals)])
        units, left = units[:, ~is_taken], left[~is_taken]
    return merged[:, :MOST_PIVOTS]


@Routine
def climb_all(
    search: Search, starts: Floats, count: int, maxima: Floats, known: int, unsettled: Floats
) -> int:
    """Append each new maximum, and return how many there are. Note the highest end that is none."""
    size, highest = search.size, maxima[VALUE]
    for number in range(count):
        point = parts_of(moved(maxima, known * point_length(size)), size)
        copy(size, moved(starts, number * size), point.theta)
        for steps in (MOST_STEPS, optimizer.MOST_STEPS):
            end = climb(search, point, 1, TOLERANCE, steps, maxima, known)
            if end != UNSETTLED or not point.head[VALUE] > highest:
                break
        else:
            unsettled[0] = max(unsettled[0], point.head[VALUE])
        if end == SETTLED:
            known, highest = known + 1, max(highest, point.head[VALUE])
    return known


@Routine
def pivot_all(
    search: Search,
    origin: Floats,
    moves: Floats,
    move_count: int,
    falls: Floats,
    fall_count: int,
    ends: Floats,
    ceiling: Floats,
) -> int:
    """Along each move, find where the log likelihood has fallen by once to twice as much as each fall."""
    size, count = search.size, 0
    start, trial = parts_of(origin, size), parts_of(search.trial, size)
    for number in range(move_count):
        move, low, distance, last, longest = moved(moves, number * size), 0.0, FIRST_DISTANCE, 0.0, 0.0
        for at in range(size):
            longest = max(longest, abs(move[at]))
        bound = _try(search, start, distance, move, trial)
        if not origin[LOGLIK] - trial.head[LOGLIK] < distance * distance / 2.0:  # steeper than a parabola
            continue
        for at in range(fall_count):
            fall, high = falls[at], math.inf
            for _ in range(MOST_TRIALS):
                fallen = origin[LOGLIK] - trial.head[LOGLIK]
                if fall <= fallen <= 2.0 * fall or bound > origin[VALUE]:
                    break
                if trial.head[VALUE] == -math.inf and 1e-3 < fallen < fall:  # no other row will take over
                    break
                if fallen < fall:
                    low = distance
                else:
                    high = distance
                distance = (low + high) / 2.0 if high < math.inf else low * (2.0 if fallen > 0.5 else 5.0)
                if distance * longest > FARTHEST:
                    break
                bound = _try(search, start, distance, move, trial)
            if not trial.head[VALUE] > origin[VALUE] - DEEPEST:
                ceiling[0] = max(ceiling[0], bound)
            elif distance != last:
                copy(size, trial.theta, moved(ends, count * size))
                count, last = count + 1, distance
    return count


@helper
def _try(search: Search, start: Parts, distance: float, move: Floats, trial: Parts) -> float:
    copy(search.size, start.theta, trial.theta)
    add(search.size, distance, move, trial.theta)
    return evaluate(search, trial)
