"""The search for other local maxima of the penalized likelihood, which need not be concave.

Near separation a few rows of high leverage carry the determinant, and another maximum is another choice of
those rows. So the search pivots, as the simplex method does: it moves one such row's linear predictor and
holds the others, until the likelihood falls because some new row has reached the boundary. It climbs from
there, and from near the maximum likelihood estimate. Nothing proves that it finds the highest maximum.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from separatrix.regression.solver.likelihood import (
    LEAST_LEVERAGE,
    PARALLEL,
    Objective,
    Point,
    inverse_root,
    squared_norms,
)
from separatrix.regression.solver.optimizer import STALLED, frame_at, maximize

MOST_PIVOTS = 24
FIRST_DISTANCE = 3.5  # in standard errors
MOST_TRIALS = 20  # along one pivot
FARTHEST = 1e11  # beyond this, rounding in the linear predictors swamps the log likelihood
DEEPEST = 25.0  # no climb starts further than this below the maximum that it left
MOST_STEPS = 60  # of one climb


class Effort(NamedTuple):
    falls: tuple[float, ...]  # of the log likelihood, at which the pivots end
    maxima: int  # how many of the highest maxima are pivoted from
    within: float  # and how far below the highest they may lie
    slack: float  # how far above the highest a climb may end unsettled, as rounding can leave it


FOR_ESTIMATE = Effort((2.0, 5.0, 10.0), maxima=8, within=3.0, slack=STALLED)
FOR_PROFILE = Effort((2.0, 7.0), maxima=3, within=1.0, slack=1e-3)


def local_maxima(
    objective: Objective, first: Point, free: np.ndarray, effort: Effort, starts: Iterable[np.ndarray] = ()
) -> list[Point]:
    """The maximum `first`, and those reached from `starts` and by pivots, highest first.

    The list is empty if a higher point may exist, but the search could not settle on it.
    """
    maxima, searched, unsettled = [first], set(), [-np.inf]

    def climb(start: Point) -> None:
        point, converged, _ = maximize(objective, start, free, known=maxima, steps=MOST_STEPS)
        if not converged and point.value > maxima[0].value:
            point, converged, _ = maximize(objective, point, free, known=maxima)
            unsettled.extend([] if converged else [point.value])
        if converged and point not in maxima:
            maxima.append(point)
            maxima.sort(key=lambda other: -other.value - STALLED * (other is first))

    for theta in starts:
        climb(objective(theta))
    while objective.penalized and free.size:
        point = next((point for point in maxima[: effort.maxima] if point not in searched), None)
        if point is None or point.value < maxima[0].value - effort.within:
            break
        searched.add(point)
        for start in _starts(objective, point, free, effort.falls):
            if start.value > point.value - DEEPEST:
                climb(start)
            elif effort is FOR_ESTIMATE:  # far down a profile, this bound is too loose to mean anything
                unsettled.append(_ceiling(start))
    return maxima if max(unsettled) <= maxima[0].value + effort.slack else []


def _moves(objective: Objective, point: Point, free: np.ndarray) -> np.ndarray:
    """Steps of one standard error that move an influential row, or that stretch all the coefficients."""
    assert point.root is not None
    frame = frame_at(point, free)
    rows = np.empty((len(frame), 0))
    for block in objective.likelihood.influences(point.theta, point.root):
        rows = _merge_parallel(np.hstack([rows, frame @ block]))
    rows = rows[:, squared_norms(rows) > LEAST_LEVERAGE]
    outward = frame @ point.information @ (point.theta - objective.likelihood.start())
    if rows.size and outward @ outward > STALLED:
        rows = np.c_[rows, outward]
    moves = (rows / np.sqrt(squared_norms(rows))).T @ frame
    return np.vstack([moves, -moves])


def _starts(
    objective: Objective, point: Point, free: np.ndarray, falls: tuple[float, ...]
) -> Iterator[Point]:
    moves, loglik = _moves(objective, point, free), point.derivatives.loglik
    if len(moves):
        plain = Objective(objective.likelihood, penalized=False)
        start = Point(point.theta, loglik, point.derivatives)
        yield objective(maximize(plain, start, free, tolerance=0.1, steps=20).point.theta)
    for move in moves:
        low, distance = 0.0, FIRST_DISTANCE
        trial = objective(point.theta + distance * move)
        if not loglik - trial.derivatives.loglik < distance**2 / 2:  # steeper than a parabola
            continue
        for fall in falls:  # find where the log likelihood has fallen by once to twice as much
            high = np.inf
            for _ in range(MOST_TRIALS):
                fallen = loglik - trial.derivatives.loglik
                if fall <= fallen <= 2 * fall or _ceiling(trial) > point.value:
                    break
                if trial.value == -np.inf and 1e-3 < fallen < fall:  # no other row will take over
                    break
                low, high = (distance, high) if fallen < fall else (low, distance)
                distance = (low + high) / 2 if high < np.inf else low * (2 if fallen > 0.5 else 5)
                if distance * np.abs(move).max() > FARTHEST:
                    break
                trial = objective(point.theta + distance * move)
            yield trial


def _ceiling(point: Point) -> float:
    """The objective's value, or a bound on it where rounding has made the information singular."""
    if point.value > -np.inf or not np.isfinite(point.derivatives.loglik + point.information.trace()):
        return point.value
    return point.derivatives.loglik - np.log(inverse_root(point.information).diagonal()).sum()


def _merge_parallel(rows: np.ndarray) -> np.ndarray:
    """The longest columns, each with the leverage of all those that point nearly the same way."""
    rows = rows[:, squared_norms(rows) > 1e-6]
    leverages = squared_norms(rows)
    left, merged = leverages.copy(), [rows[:, :0]]
    while len(merged) <= MOST_PIVOTS and left.any():
        best = left.argmax()
        parallel = (rows[:, best] @ rows) ** 2 > PARALLEL * leverages[best] * leverages
        merged.append(rows[:, [best]] * np.sqrt(left[parallel].sum() / leverages[best]))
        left[parallel] = 0
    return np.hstack(merged)
