"""Maximise an objective over all parameters, or with some linear functions of them held fixed.

Maximum likelihood takes Newton's steps. With the penalty, the curvature is the information times a
correction that BFGS learns. The correction is kept in the frame where the current information is the
identity, so it stays valid while the information changes by orders of magnitude.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.regression.solver.likelihood import Objective, Point, inverse_root

MOST_STEPS = 500
TOLERANCE = 1e-10  # the gain, in log likelihood, that a further step may still promise
STALLED = 1e-8  # a gain that is accepted once rounding keeps it from falling
BLURRED = 1e-4  # the most gain that is ever put down to rounding, and never at the estimate
ROUNDING = 1e-13  # relative error of an objective's value
RADIUS = 4.0  # a step may always move the linear predictors this far, in root mean square
SAME = 0.3  # standard errors within which a search is taken to end at a known maximum


class Maximum(NamedTuple):
    point: Point
    converged: bool
    correction: np.ndarray | None = None  # what BFGS has learnt, for a search nearby


def noise(value: float) -> float:
    return ROUNDING * (100 + abs(value))


def maximize(
    objective: Objective,
    point: Point,
    free: np.ndarray,
    *,
    tolerance: float = TOLERANCE,
    correction: np.ndarray | None = None,
    known: Sequence[Point] = (),
    steps: int = MOST_STEPS,
) -> Maximum:
    """Climb from `point` along the orthonormal columns of `free`. Near a `known` maximum, return that."""
    if point.value == -np.inf:
        return Maximum(point, False)
    identity = np.eye(free.shape[1])
    correction = identity if correction is None else correction
    radius, last_gain = max(RADIUS, float(np.linalg.norm(point.theta)) / 2), np.inf
    frame = frame_at(point, free)
    for _ in range(steps):
        for other in known:
            apart = point.theta - other.theta
            if point.value <= other.value + BLURRED and apart @ other.information @ apart < SAME**2:
                return Maximum(other, True)
        with np.errstate(over="ignore", invalid="ignore"):
            slope = frame @ point.gradient
            direction = correction @ slope
            gain, step = slope @ direction / 2, direction @ frame
            damped = not step @ step <= radius**2
        if 0 <= gain <= tolerance or (last_gain <= gain and _stalled(point, gain, tolerance)):
            return Maximum(point, True, correction)
        if damped or gain < 0:  # some direction has next to no information
            gradient, correction = point.gradient @ free, identity
            damping = np.sqrt(gradient @ gradient) / radius
            root = inverse_root(free.T @ point.information @ free + damping * identity)
            step = free @ (root @ gradient @ root)
        trial, share = _line_search(objective, point, step, point.gradient @ step)
        if trial is None:
            if gain <= STALLED or correction is identity:
                return Maximum(point, _stalled(point, gain, tolerance))
            correction = identity
            continue
        step = share * step
        radius = max(2 * np.sqrt(step @ step), radius / 2, RADIUS) if share < 1 else radius * (1 + damped)
        frame = frame_at(trial, free)
        if objective.penalized and not damped:
            moved = frame @ (trial.information @ step)
            correction = _bfgs(correction, moved, frame @ (point.gradient - trial.gradient))
        point, last_gain = trial, gain
    return Maximum(point, False)


def _stalled(point: Point, gain: float, tolerance: float) -> bool:
    """Whether rounding explains the gain that is left. A nearly singular information blurs the penalty."""
    if STALLED < gain <= BLURRED and point.root is not None and tolerance >= TOLERANCE:
        return gain <= np.finfo(float).eps * point.information.trace() * np.vdot(point.root, point.root)
    return 0 <= gain <= STALLED


def _line_search(
    objective: Objective, point: Point, step: np.ndarray, slope: float
) -> tuple[Point | None, float]:
    share = 1.0
    for _ in range(16):
        trial = objective(point.theta + share * step)
        rise = trial.value - point.value
        if rise >= 1e-4 * share * slope - noise(point.value):
            return trial, share
        share *= max(0.1, share * slope / (2 * (share * slope - rise)))  # the top of a parabola
    return None, 0.0


def _bfgs(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    curvature = step @ change
    if not curvature > 1e-4 * (step @ step):  # the objective is flat or convex here: lengthen the steps
        return inverse + np.outer(step, step) * (step @ inverse @ step) / max((step @ step) ** 2, 1e-300)
    image = inverse @ change
    half = np.outer(step / curvature, step * ((1 + change @ image / curvature) / 2) - image)
    return inverse + half + half.T


def frame_at(point: Point, free: np.ndarray) -> np.ndarray:
    """Rows that span the free directions, and in which the information is the identity."""
    return inverse_root(free.T @ point.information @ free) @ free.T
