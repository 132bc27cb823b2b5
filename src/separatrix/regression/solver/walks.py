"""Limits and tests in a few steps each, where the profile has a single branch.

A walk takes the steps of Venzon and Moolgavkar (1988) from the estimate: each solves the problem for the
objective's quadratic model. On many rows the first steps only guess, with the estimate's information and the
penalty's tangent. The last always rests on the true value. A walk that does not settle, or that ends where
another maximum may lie, is left to `Profile`.

With V the largest variance of a linear predictor, the penalty's curvature is at most V times the information.
So the tangent puts a statistic off by a share of about V^2.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separatrix.core.algebra import add, clear, copy, dot, times, transposed_times
from separatrix.core.jit import helper
from separatrix.core.routines import Floats, Packed, Routine
from separatrix.core.simd import moved
from separatrix.regression.solver.branches import are_similar
from separatrix.regression.solver.design import BLOCK_CELLS
from separatrix.regression.solver.objective import Objective, Search, ask, differentiate, evaluate
from separatrix.regression.solver.optimizer import RADIUS, forget, learn, noise, propose
from separatrix.regression.solver.points import LOGLIK, SLOPE, VALUE, Parts, Point, parts_of, point_length

MOST_STEPS = 25
MOST_GAIN = 1e6  # where the model promises more, a step is the difference of two huge ones
# A walk ends when its next step's squared length, in standard errors, is below this share of the fall. The
# error that is left after that step is at most as large a share, and usually a fiftieth of it.
FINE, COARSE = 2e-7, 2e-4
MANY_ROWS = 1000  # from which walks are coarse, and guess
SLIGHT = 0.005  # the V below which the penalty's tangent serves to the end


class Plan(NamedTuple):
    top: Floats  # the point of the estimate
    are_falls: bool
    tolerance: float
    may_guess: bool
    is_slight: bool
    state_length: int


class Walks:
    """From the estimate `top`, which is the only maximum known."""

    def __init__(self, objective: Objective, top: Point, is_calm: bool) -> None:
        self.objective, self.top, self.is_calm = objective, top, is_calm
        self.is_large = objective.likelihood.rows >= MANY_ROWS

    @cached_property
    def most_at_once(self) -> int:
        length = self.objective.state_length
        return max(BLOCK_CELLS // max(length, len(self.top.cells)), 1) if length else 1

    @cached_property
    def is_slight(self) -> bool:
        objective = self.objective
        may_be = objective.penalized and objective.size < SLIGHT * objective.likelihood.rows
        return may_be and bool(objective.likelihood.largest_variance(self.top.root) < SLIGHT)

    def solve(self, fixed: np.ndarray, targets: np.ndarray, are_falls: bool) -> tuple[np.ndarray, np.ndarray]:
        """For each row of `fixed`, its upper limit for a fall or the fall at a value.

        Also the parameters there. An answer that is in doubt is NaN.
        """
        objective, top, count, length = self.objective, self.top, len(fixed), self.objective.state_length
        answers, ends, states = targets.copy(), np.zeros((count, len(top.cells))), np.empty((count, length))
        tolerance = COARSE if self.is_large else FINE
        plan = Packed(Plan(top.cells, are_falls, tolerance, self.is_large, self.is_slight, length))
        objective.run(walk_all, objective.nothing_fixed, plan, count, fixed, answers, ends, states=states)
        if objective.penalized:
            doubted, are_calm = np.isfinite(answers), objective.likelihood.are_calm
            has_states = length and not self.is_slight and doubted.all()
            if self.is_calm and has_states:
                doubted = ~are_calm(Point(ends), states)
            if doubted.any():
                doubted[doubted] = ~are_similar(Point(ends[doubted]), top)
                if self.is_calm and not has_states and doubted.any():
                    doubted[doubted] = ~are_calm(Point(ends[doubted]), None)
                answers[doubted] = np.nan
        return answers, Point(ends).theta


@Routine
def walk_all(search: Search, plan: Plan, count: int, fixed: Floats, answers: Floats, ends: Floats) -> None:
    size = search.size
    for at in range(count - 1, -1, -1):  # the family works in the first state, so that walk goes last
        end = parts_of(moved(ends, at * point_length(size)), size)
        answers[at] = _walk(search, plan, moved(fixed, at * size), answers[at], end)
        if at:
            copy(plan.state_length, search.state, moved(search.state, at * plan.state_length))


@helper
def _walk(search: Search, plan: Plan, row: Floats, target: float, here: Parts) -> float:
    size, step, normal, image = search.size, search.step, search.normal, search.image
    before, height = parts_of(search.trial, size), plan.top[VALUE]
    copy(point_length(size), plan.top, here.head)
    forget(search)
    may_guess, is_guess, last = plan.may_guess != 0, False, 0.0
    for _ in range(MOST_STEPS):
        copy(size * size, here.root, search.frame)
        gain = propose(search, here)
        times(size, here.root, row, normal)
        times(size, search.correction, normal, image)
        # The model's least fall, and how hard to push the row from there to reach the target.
        least, variance = height - here.head[VALUE] - gain, dot(size, normal, image)
        if plan.are_falls:
            push = math.sqrt(max(2.0 * (target - least), 0.0) / variance)
        else:
            push = (target - dot(size, row, here.theta) - dot(size, row, step)) / variance
        fall = max(least + push * push * variance / 2.0, 0.0)
        add(size, push, normal, search.slope)
        add(size, push, image, search.direction)
        transposed_times(size, here.root, search.direction, step)
        reach = dot(size, step, step)
        length = abs(dot(size, search.slope, search.direction)) + 1e-3 * reach
        allowed = plan.tolerance * fall + noise(height)
        if not (length + fall < math.inf and gain < MOST_GAIN) or here.head[VALUE] > height + noise(height):
            break
        if length <= allowed and not is_guess:
            add(size, 1.0, step, here.theta)
            limit = dot(size, row, here.theta) if push > 0.0 else math.nan
            return limit if plan.are_falls else fall
        share = min(1.0, RADIUS / math.sqrt(reach))
        if is_guess and length > last / 9.0:  # the guesses lead nowhere
            may_guess, share = False, 0.0
        # Guess again unless, at this rate of shrinking, the next step will be the last.
        is_guess, last = may_guess and length * length > allowed * last / 4.0, length
        for at in range(size):
            step[at] *= share
        copy(point_length(size), here.head, before.head)
        add(size, 1.0, step, here.theta)
        _update(search, here, before, is_guess, plan.is_slight)
        if search.penalized and not may_guess and share > 0.0:
            learn(search, before, here, False)
    return math.nan


@helper
def _update(search: Search, here: Parts, before: Parts, is_guess: bool, is_slight: int) -> None:
    """Evaluate the point after a step, and keep the penalty's tangent where that will do."""
    size, tangent = search.size, search.spare
    copy(size, before.gradient, tangent)
    add(size, -1.0, before.score, tangent)
    if is_guess:
        here.head[LOGLIK] = 0.0
        clear(size, here.score)
        ask(search, here, SLOPE)
        here.head[VALUE] += here.head[LOGLIK] - before.head[LOGLIK] + dot(size, tangent, search.step)
    else:
        evaluate(search, here)
    if is_guess or is_slight:
        copy(size, here.score, here.gradient)
        add(size, 1.0, tangent, here.gradient)
    elif here.head[VALUE] > -math.inf:
        differentiate(search, here)
    copy(size * size, here.root, search.frame)
