"""The points of least log loss for one set of k conditions, by branch and bound over their values.

A card's loss is the infimum over a and b >= 0 of the log loss of expit(a + b * score). With the first points
fixed, the logistic fit that leaves the other conditions real coefficients bounds every card below that node.
The bound is the fit's dual value, which holds whether or not the fit has converged or exists.

The coefficients whose loss is under a limit form a convex set. So the values of the next point that pass,
which are ratios of a coefficient to b, form an arc of the circle -P, ..., P, infinity. The search walks both
ways round from the parent's own ratio, and each way ends at its first failure.

The first point is positive and b has either sign. A card whose b is negative stands for its negative.
"""

import math

import numpy as np

from separatrix.core.jit import helper, simd_kernel
from separatrix.core.simd import (
    WIDTH,
    if_not_negative,
    if_positive,
    larger,
    load,
    smaller,
    spread,
    store,
    total,
)
from separatrix.scorecards.solver.entropy import entropy, log_ratio
from separatrix.scorecards.solver.points import LOSS, POINTS, SUM, THRESHOLD
from separatrix.scorecards.solver.rules import Rules, allows

UNITS = 10**8  # a loss is a whole number of these parts of the loss of the card with no conditions
LEAST_SHARE = 1e-7  # of the weight; in a rarer class, rounding would exceed a unit
# No best card needs a larger coefficient: b stays under 100 for weights under 2**52, and scores under 200.
LARGEST_COEFFICIENT = 2e4
MOST_STEPS = 200
ROUGH, EXACT = 1e-4, 1e-13  # Newton decrements, in that same loss, at which a node and a card are fitted

# The rows of `cells`. The features are the k conditions and then a constant; a fixed one holds the score.
_FIRST, _SECOND, _LOG_ODDS, _ODDS, _FITTED, _CURVATURE, _RESIDUAL, _FEATURES = range(8)
# The rows of `walk`, after that of the cells' numbers: by depth, the state of the walk round the circle
_CELL, _POINT, _START, _STEP, _LEFT = range(5)


def workspace(k: int) -> tuple[np.ndarray, ...]:
    """The cells, the walk, each depth's coefficients and loss, and a Hessian with a gradient and a step."""
    width = max(1 << k, WIDTH)
    return (
        np.zeros((_FEATURES + k + 1, width)),
        np.zeros((_LEFT + 1, width), np.int64),
        np.zeros((k + 1, k + 2)),
        np.zeros((k + 3, k + 1)),
    )


@simd_kernel
def best_risk_points(
    net: np.ndarray,
    k: int,
    max_points: int,
    rules: Rules,
    conditions: np.ndarray,
    unit: float,
    best: np.ndarray,
    work: tuple,
    stop: np.ndarray,
) -> bool:
    """Whether some card has a smaller (loss, sum of sizes) than `best`, which then holds the least.

    `net[2 * c]` is minus cell c's weight of the first class, and `net[2 * c + 1]` its weight of the second.
    """
    cells, walk, thetas, newton = work
    count, odds = _lay_out(net, k, cells, walk)
    null, circle, is_found, j = unit * UNITS, 2 * max_points, False, 0
    walk[_POINT, 0], walk[_LEFT, 0] = 0, max_points
    while j >= 0 and not stop[0]:
        if walk[_LEFT, j] == 0:
            _fix(cells, walk, count, j, False)
            j -= 1
            continue
        walk[_LEFT, j] -= 1
        if j == 0:
            walk[_POINT, 0] += 1
        else:
            at = (walk[_START, j] + walk[_STEP, j]) % circle
            walk[_POINT, j] = at - max_points + (at >= max_points)
            walk[_STEP, j] += 1 if walk[_STEP, j] >= 0 else -1
        negative, sizes, as_it_is, reversed_ = 0, k - 1 - j, True, True
        for i in range(j + 1):
            negative |= (walk[_POINT, i] < 0) << i
            sizes += abs(walk[_POINT, i])
            as_it_is &= allows(rules, conditions, i, negative)
            reversed_ &= allows(rules, conditions, i, ~negative)
        limit = (best[LOSS] + (0.5 if sizes <= best[SUM] else -0.5)) * unit
        if limit < 0 or not (as_it_is or reversed_):
            continue

        _fix(cells, walk, count, j, True)
        theta, fence = thetas[j], (best[LOSS] + 0.5) * unit
        if j > 0:
            for i in range(j, k + 1):
                theta[i] = thetas[j - 1, i - (i == j)]
            fence = max(fence, thetas[j - 1, k + 1])
        elif walk[_POINT, 0] > 1:
            theta[0] *= 1 - 1 / walk[_POINT, 0]
        else:
            _start(theta, k, odds)
        lower = _fit(cells, count, j, k, theta, newton, odds, null, limit, fence, ROUGH)
        if lower > fence:
            walk[_LEFT, j] = walk[_LEFT, j] if j > 0 and walk[_STEP, j] > 0 else 0
            walk[_STEP, j] = -1
        if lower > limit:
            continue
        if j + 1 < k:
            j += 1
            walk[_START, j], walk[_STEP, j], walk[_LEFT, j] = 0, 0, circle
            for value in range(-max_points, max_points + 1):
                walk[_START, j] += value != 0 and value < theta[j] / theta[j - 1]
            continue

        theta = thetas[k]  # from a fixed start, so that a card's loss does not depend on the way to it
        _start(theta, k, odds)
        _fit(cells, count, j, k, theta, newton, odds, null, math.inf, math.inf, EXACT)
        sign, loss = 1 if theta[j] > 0 else -1, int(theta[k + 1] / unit + 0.5)
        order = loss - best[LOSS] if loss != best[LOSS] else sizes - best[SUM]
        for i in range(k):
            if order == 0 and is_found:
                order = best[POINTS + i] - sign * walk[_POINT, i]
        if order < 0 and (as_it_is if sign > 0 else reversed_):
            is_found = True
            best[LOSS], best[SUM], best[THRESHOLD] = loss, sizes, 0
            for i in range(k):
                best[POINTS + i] = sign * walk[_POINT, i]
    return is_found


@helper
def _lay_out(net: np.ndarray, k: int, cells: np.ndarray, walk: np.ndarray) -> tuple[int, float]:
    """Fill in the cells that have weight. Returns their number in whole vectors, and the log odds in all."""
    count, first, second = 0, 0, 0
    for cell in range(1 << k):
        cells[_FIRST, count], cells[_SECOND, count] = -net[2 * cell], net[2 * cell + 1]
        walk[_CELL, count] = cell
        first, second = first - net[2 * cell], second + net[2 * cell + 1]
        count += net[2 * cell] != net[2 * cell + 1]
    while count % WIDTH:
        cells[_FIRST, count] = cells[_SECOND, count] = 0.0
        count += 1
    for j in range(k):
        _fix(cells, walk, count, j, False)
    for cell in range(count):
        cells[_FEATURES + k, cell] = 1.0
    return count, math.log(second / first)


@helper
def _fix(cells: np.ndarray, walk: np.ndarray, count: int, j: int, is_fixed: bool) -> None:
    """Make feature j the score of the conditions up to j, or else condition j itself."""
    for cell in range(count):
        value = float(walk[_CELL, cell] >> j & 1)
        if is_fixed:
            value = value * walk[_POINT, j] + (cells[_FEATURES + j - 1, cell] if j else 0.0)
        cells[_FEATURES + j, cell] = value


@helper
def _start(theta: np.ndarray, k: int, odds: float) -> None:
    for i in range(k):
        theta[i] = 0.0
    theta[k] = odds


@helper
def _fit(
    cells: np.ndarray,
    count: int,
    j: int,
    k: int,
    theta: np.ndarray,
    newton: np.ndarray,
    odds: float,
    null: float,
    limit: float,
    fence: float,
    precision: float,
) -> float:
    """A lower bound on the loss of features j to k, by Newton's method from `theta`.

    It stops once it knows on which side of `limit` and of `fence` the least loss lies. The last entry of
    `theta` then holds the loss of the others.
    """
    step, lower, before = newton[k + 2], 0.0, math.inf
    for attempt in range(MOST_STEPS):
        loss = _loss(cells, count, j, k, theta)
        if attempt == 0 and not loss <= null * (1 + ROUGH):
            _start(theta, k, odds)
        elif not loss <= before + EXACT * null:
            for i in range(j, k + 1):
                step[i] *= 0.5
                theta[i] -= step[i]
        else:
            theta[k + 1] = before = loss
            decrement = _newton_step(cells, count, j, k, newton)
            if loss > limit:
                lower = max(lower, _dual(cells, count, j, k, step))
            is_settled = loss <= limit and decrement <= precision * null
            if is_settled or lower > fence or (lower > limit and loss <= fence) or decrement <= EXACT * null:
                return lower
            for i in range(j, k + 1):
                theta[i] += step[i]
    theta[k + 1] = _loss(cells, count, j, k, theta)
    return lower


@helper
def _combined(cells: np.ndarray, at: int, j: int, k: int, theta: np.ndarray):  # type: ignore[no-untyped-def]
    """The features of eight cells, times `theta`."""
    combined = spread(0.0)
    for i in range(j, k + 1):
        combined += theta[i] * load(cells, (_FEATURES + i) * cells.shape[1] + at)
    return combined


@helper
def _loss(cells: np.ndarray, count: int, j: int, k: int, theta: np.ndarray) -> float:
    """The log loss. Leaves each cell's fitted weight of the second class, its curvature and its residual."""
    width, loss = cells.shape[1], spread(0.0)
    for at in range(0, count, WIDTH):
        store(cells, _LOG_ODDS * width + at, _combined(cells, at, j, k, theta))
    for cell in range(count):
        cells[_ODDS, cell] = math.exp(-abs(cells[_LOG_ODDS, cell]))
    for at in range(0, count, WIDTH):
        first, second = load(cells, _FIRST * width + at), load(cells, _SECOND * width + at)
        f, odds = load(cells, _LOG_ODDS * width + at), load(cells, _ODDS * width + at)
        loss += (first + second) * log_ratio(1.0 + odds, spread(1.0))
        loss += first * larger(f, 0.0) - second * smaller(f, 0.0)
        likely = 1.0 / (1.0 + odds)
        unlikely = odds * likely
        p = if_positive(f, likely) + if_not_negative(0.0 - f, unlikely)
        q = if_positive(f, unlikely) + if_not_negative(0.0 - f, likely)
        store(cells, _FITTED * width + at, (first + second) * p)
        store(cells, _CURVATURE * width + at, (first + second) * p * q)
        store(cells, _RESIDUAL * width + at, second * q - first * p)
    return total(loss)


@helper
def _newton_step(cells: np.ndarray, count: int, j: int, k: int, newton: np.ndarray) -> float:
    """Solve for the step by elimination, and return the decrement. Aliased features get a slight ridge."""
    width, gradient, step, decrement = cells.shape[1], newton[k + 1], newton[k + 2], 0.0
    for i in range(j, k + 1):
        gradient[i] = _product(cells, count, _RESIDUAL, i)
        for other in range(j, i + 1):
            sums = spread(0.0)
            for at in range(0, count, WIDTH):
                weighted = load(cells, _CURVATURE * width + at) * load(cells, (_FEATURES + i) * width + at)
                sums += weighted * load(cells, (_FEATURES + other) * width + at)
            newton[i, other] = total(sums)
        step[i] = EXACT * newton[i, i] + 1e-100
    for i in range(j, k + 1):
        newton[i, i] = 1 / max(newton[i, i], step[i])
        for row in range(i + 1, k + 1):
            factor = newton[row, i] * newton[i, i]
            gradient[row] -= factor * gradient[i]
            for other in range(i + 1, row + 1):
                newton[row, other] -= factor * newton[other, i]
    for i in range(k, j - 1, -1):
        rest = gradient[i]
        for row in range(i + 1, k + 1):
            rest -= newton[row, i] * step[row]
        step[i] = rest * newton[i, i]
        decrement += gradient[i] * gradient[i] * newton[i, i]
    return decrement


@helper
def _dual(cells: np.ndarray, count: int, j: int, k: int, step: np.ndarray) -> float:
    """The entropy of the risks that the step predicts, less what their misfit to the margins could be worth.

    For any risks, the loss at theta is at least their entropy plus theta times that misfit.
    """
    width, entropies = cells.shape[1], spread(0.0)
    for at in range(0, count, WIDTH):
        second = load(cells, _SECOND * width + at)
        both = load(cells, _FIRST * width + at) + second
        moved = load(cells, _CURVATURE * width + at) * _combined(cells, at, j, k, step)
        fitted = smaller(larger(load(cells, _FITTED * width + at) + moved, 0.0), both)
        entropies += entropy(both - fitted, fitted)
        store(cells, _RESIDUAL * width + at, second - fitted)
    bound = total(entropies)
    for i in range(j, k + 1):
        bound -= LARGEST_COEFFICIENT * abs(_product(cells, count, _RESIDUAL, i))
    return bound


@helper
def _product(cells: np.ndarray, count: int, row: int, feature: int) -> float:
    width, sums = cells.shape[1], spread(0.0)
    for at in range(0, count, WIDTH):
        sums += load(cells, row * width + at) * load(cells, (_FEATURES + feature) * width + at)
    return total(sums)
