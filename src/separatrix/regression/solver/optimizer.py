"""Maximise an objective over all parameters, or with some linear functions of them held fixed.

Maximum likelihood takes Newton's steps. With the penalty, the curvature is the information times a
correction that BFGS learns. The correction is kept in the frame where the current information is the
identity, so it stays valid while the information changes by orders of magnitude.
"""

import math
from typing import NamedTuple

import numpy as np

from separatrix.core.algebra import add, add_outer, clear, copy, dot, times, transposed_times
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, Routine
from separatrix.core.simd import moved
from separatrix.regression.solver.likelihood import regular_root, trace
from separatrix.regression.solver.objective import Objective, Search, differentiate, evaluate, set_frame
from separatrix.regression.solver.points import VALUE, Parts, Point, parts_of, point_length

MOST_STEPS = 500
TOLERANCE = 1e-10  # the gain, in log likelihood, that a further step may still promise
STALLED = 1e-8  # a gain that is accepted once rounding keeps it from falling
BLURRED = 1e-4  # the most gain that is ever put down to rounding, and never at the estimate
ROUNDING = 1e-13  # relative error of an objective's value
EPSILON = float(np.finfo(float).eps)
RADIUS = 4.0  # a step may always move the linear predictors this far, in root mean square
SAME = 0.3  # standard errors within which a search is taken to end at a known maximum
UNSETTLED, SETTLED, KNOWN = range(3)  # how a climb ends


class Maximum(NamedTuple):
    point: Point
    converged: bool
    correction: np.ndarray | None = None  # what BFGS has learnt, for a search nearby


def maximize(
    objective: Objective,
    theta: np.ndarray,
    fixed: np.ndarray,
    *,
    tolerance: float = TOLERANCE,
    correction: np.ndarray | None = None,
    steps: int = MOST_STEPS,
    state: np.ndarray | None = None,
) -> Maximum:
    """Climb from `theta`, and keep `fixed @ theta` as it is.

    The family may leave its last `state` with the caller.
    """
    point, learnt = Point.at(theta), np.eye(len(theta)) if correction is None else correction.copy()
    end = objective.run(
        run_climb, fixed, point.cells, learnt, correction is None, tolerance, steps, states=state
    )
    return Maximum(point, end == SETTLED, learnt)


def point_at(objective: Objective, theta: np.ndarray) -> Point:
    return maximize(objective, theta, objective.nothing_fixed, steps=0).point


def frame_at(point: Point, fixed: np.ndarray) -> np.ndarray:
    """Rows in which the information is the identity. The first move `fixed @ theta`, and the rest do not."""
    return np.linalg.qr(point.root @ fixed.T, mode="complete").Q.T @ point.root


@helper
def noise(value: float) -> float:
    return ROUNDING * (100.0 + abs(value))


@Routine
def run_climb(
    search: Search, cells: Floats, correction: Floats, is_fresh: bool, tolerance: float, steps: int
) -> int:
    copy(search.size * search.size, correction, search.correction)
    end = climb(search, parts_of(cells, search.size), is_fresh, tolerance, steps, cells, 0)
    copy(search.size * search.size, search.correction, correction)
    return end


@helper
def climb(
    search: Search, point: Parts, is_fresh: int, tolerance: float, steps: int, maxima: Floats, known: int
) -> int:
    """Move `point` uphill from its theta. Stop near any of the first `known` of `maxima`."""
    size, step, trial = search.size, search.step, parts_of(search.trial, search.size)
    evaluate(search, point)
    if point.head[VALUE] == -math.inf:
        return UNSETTLED
    differentiate(search, point)
    radius, last_gain = max(RADIUS, math.sqrt(dot(size, point.theta, point.theta)) / 2.0), math.inf
    set_frame(search, point.root)
    for _ in range(steps):
        if _is_known(search, point, maxima, known):
            return KNOWN
        if is_fresh:
            forget(search)
        gain = propose(search, point)
        is_stalled = _is_stalled(search, point, gain, tolerance)
        if 0.0 <= gain <= tolerance or (last_gain <= gain and is_stalled):
            return SETTLED
        is_damped = not dot(size, step, step) <= radius * radius
        if is_damped or gain < 0.0:  # some direction has next to no information
            is_fresh = 1
            forget(search)
            set_frame(search, search.correction)
            regular_root(
                size, point.information, math.sqrt(2.0 * propose(search, point)) / radius, trial.root
            )
            set_frame(search, trial.root)
            propose(search, point)
        is_shortened = _search_line(search, point, trial)
        if trial.head[VALUE] == -math.inf:
            if gain <= STALLED or is_fresh:
                return SETTLED if is_stalled else UNSETTLED
            is_fresh = 1
            continue
        if is_shortened:
            radius = max(2.0 * math.sqrt(dot(size, step, step)), max(radius / 2.0, RADIUS))
        elif is_damped:
            radius *= 2.0
        differentiate(search, trial)
        set_frame(search, trial.root)
        if search.penalized and not is_damped:
            is_fresh = 0
            learn(search, point, trial, known > 0)
        copy(point_length(size), trial.head, point.head)
        last_gain = gain
    return UNSETTLED


@helper
def forget(search: Search) -> None:
    clear(search.size * search.size, search.correction)
    for at in range(search.size):
        search.correction[at * search.size + at] = 1.0


@helper
def propose(search: Search, point: Parts) -> float:
    """Set the step to the top of the quadratic model, and return the gain that it promises."""
    size = search.size
    times(size, search.frame, point.gradient, search.slope)
    times(size, search.correction, search.slope, search.direction)
    transposed_times(size, search.frame, search.direction, search.step)
    return dot(size, search.slope, search.direction) / 2.0


@helper
def learn(search: Search, before: Parts, after: Parts, is_wary: bool) -> None:
    """Update the correction by how the penalty's gradient changed over the last step.

    A wary search takes the score's change too, in place of what the information makes of it. That takes
    more steps, but leaps over fewer maxima.
    """
    size, shift, change, image = search.size, search.slope, search.direction, search.spare
    times(size, after.information, search.step, image)
    times(size, search.frame, image, shift)
    for at in range(size):
        of_score = 0.0 if is_wary else image[at] + after.score[at] - before.score[at]
        image[at] = before.gradient[at] - after.gradient[at] + of_score
    times(size, search.frame, image, change)
    curvature, squared = dot(size, shift, change), dot(size, shift, shift)
    if curvature > 1e-4 * squared:
        times(size, search.correction, change, image)
        add(size, -0.5 - dot(size, change, image) / curvature / 2.0, shift, image)
        add_outer(size, -1.0 / curvature, shift, image, search.correction)
        add_outer(size, -1.0 / curvature, image, shift, search.correction)
    else:  # the objective is flat or convex here: lengthen the steps
        times(size, search.correction, shift, image)
        add_outer(
            size, dot(size, shift, image) / max(squared * squared, 1e-300), shift, shift, search.correction
        )


@helper
def _is_known(search: Search, point: Parts, maxima: Floats, known: int) -> bool:
    size, apart = search.size, search.slope
    for number in range(known):
        other = parts_of(moved(maxima, number * point_length(size)), size)
        if point.head[VALUE] <= other.head[VALUE] + BLURRED:
            copy(size, point.theta, apart)
            add(size, -1.0, other.theta, apart)
            times(size, other.information, apart, search.spare)
            if dot(size, apart, search.spare) < SAME * SAME:
                return True
    return False


@helper
def _is_stalled(search: Search, point: Parts, gain: float, tolerance: float) -> bool:
    """Whether rounding explains the gain that is left. A nearly singular information blurs the penalty."""
    if STALLED < gain <= BLURRED and search.penalized and tolerance >= TOLERANCE:
        condition = trace(search.size, point.information) * dot(
            search.size * search.size, point.root, point.root
        )
        return gain <= EPSILON * condition
    return 0.0 <= gain <= STALLED


@helper
def _search_line(search: Search, point: Parts, trial: Parts) -> bool:
    """Shorten the step until `trial` is high enough, and say whether that was needed. A failure is -inf."""
    size, step, value = search.size, search.step, point.head[VALUE]
    for count in range(16):
        copy(size, point.theta, trial.theta)
        add(size, 1.0, step, trial.theta)
        evaluate(search, trial)
        rise, slope = trial.head[VALUE] - value, dot(size, point.gradient, step)
        if rise >= 1e-4 * slope - noise(value):
            return count > 0
        share = max(0.1, slope / (2.0 * (slope - rise)))  # the top of a parabola
        for at in range(size):
            step[at] *= share
    trial.head[VALUE] = -math.inf
    return True
