"""The best cut along a direction: the two-dimensional regression depth that all four approximations share.

Rows are projected on the direction and sorted. A cut may fall wherever it leaves every row further from it
than the resolution, so rows that differ only by rounding stay on one side. Without an intercept the cut is
at 0, and only the side is chosen.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from separatrix.core.jit import kernel
from separatrix.fewest.paper.trial import MethodRun, rounding_of_sums
from separatrix.problem.reduction import Candidate, Problem
from separatrix.table.inputs import EPS

BATCH_CELLS = 1 << 19  # scores held at once by one thread
BATCHES = 8  # shared among the threads between two looks at the clock
MOST_BUCKETS = 2048
BAND_MARGIN = 1.001  # covers the rounding in computing the band itself


def best_cut(problem: Problem, direction: np.ndarray, *, either_side: bool = True) -> Candidate:
    """The hyperplane of fewest errors with the slopes of `direction` or, if `either_side`, minus them."""
    sides = (1.0, -1.0) if either_side else (1.0,)
    if not problem.fit_intercept:
        return min(
            (problem.count(side * direction) for side in sides), key=lambda candidate: candidate.errors
        )
    slopes = np.r_[0.0, direction[1:]]
    slopes /= np.abs(slopes).max() or 1.0
    scores = problem.signs * (problem.Z @ slopes)
    # Wider than tau by the rounding of a recount in the caller's units.
    relative = np.abs(slopes) * (problem.relative + 5 * (np.count_nonzero(slopes) + 4) * EPS)
    band = BAND_MARGIN * (
        problem.floor @ np.abs(slopes) + relative @ np.abs(problem.shift) + abs(problem.Z) @ relative
    )
    order = np.argsort(scores)
    below = np.maximum.accumulate(np.r_[-np.inf, (scores + band)[order]])
    above = np.minimum.accumulate(np.r_[(scores - band)[order], np.inf][::-1])[::-1]
    cuts = np.flatnonzero(below < above)

    integer_weights, positive = problem.weights.integers[order], problem.signs[order] > 0
    rising = np.concatenate([[0], np.cumsum(np.where(positive, integer_weights, -integer_weights))])[cuts]
    rising += integer_weights[~positive].sum()
    errors = np.array([rising if side > 0 else integer_weights.sum() - rising for side in sides])
    widths = np.where(errors == errors.min(), above[cuts] - below[cuts], -1.0)
    side, at = np.unravel_index(widths.argmax(), widths.shape)
    if np.isinf(widths[side, at]):  # every row is on one side
        theta = np.eye(1, len(slopes))[0] * (1.0 if at == 0 else -1.0)
    else:
        theta = np.r_[-(below[cuts[at]] + above[cuts[at]]) / 2, slopes[1:]]
    return Candidate(sides[side] * theta, int(errors[side, at]))


class DirectionSearch:
    """A search for the direction of fewest errors. Threads change its speed and not its outcome."""

    def __init__(self, trial: MethodRun) -> None:
        self.trial = trial
        self.best: Candidate | None = None
        self.tried = 0

    def try_all(
        self, count: int, draw: Callable[[range], np.ndarray], target: int
    ) -> tuple[np.ndarray | None, int]:
        """The first of `count` directions with the fewest errors, if under `target`, and the new target.

        `draw` gives the directions with those numbers, as the rows of a matrix. It is called in their order.
        """
        problem, winner = self.trial.problem, None
        size = int(np.clip(BATCH_CELLS // max(problem.Z.shape), 1, 256))
        for first in self.trial.in_time(range(0, count, BATCHES * size)):
            if target == 0:
                break
            directions = draw(range(first, min(count, first + BATCHES * size)))
            batches = [directions[k : k + size] for k in range(0, len(directions), size)]
            for best in self.trial.map(partial(_winner, problem, target), batches):
                if best and best[1].errors < target:
                    winner, target = best[0], best[1].errors
                    self.offer(best[1])
            self.tried += len(directions)
            self.trial.report(self.best, directions=self.tried)
        return winner, target

    def offer(self, candidate: Candidate) -> None:
        if self.best is None or candidate.errors < self.best.errors:
            self.best = candidate
            self.trial.report(candidate, directions=self.tried)


def _winner(problem: Problem, target: int, directions: np.ndarray) -> tuple[np.ndarray, Candidate] | None:
    """The first direction of fewest errors, if those are under `target`. Few directions need a sort."""
    slopes = directions.copy()
    slopes[:, 0] *= not problem.fit_intercept
    margins = np.ascontiguousarray(slopes @ problem.Z.T)
    ties = np.abs(slopes) @ problem.typical_delta
    w = problem.weights.floats
    slack = rounding_of_sums(problem.weights)
    winner, k = None, 0
    while target > 0 and k < len(directions):
        enough = problem.weights.doubt(target)[1] + slack
        if problem.fit_intercept:
            k = _first_promising(margins, problem.signs, w, ties, enough, k)
        else:
            promising = np.minimum((margins[k:] <= 0) @ w, (margins[k:] >= 0) @ w) <= enough
            k += int(promising.argmax()) if promising.any() else len(promising)
        if k < len(directions) and (candidate := best_cut(problem, directions[k])).errors < target:
            winner, target = (directions[k], candidate), candidate.errors
        k += 1
    return winner


@kernel
def _first_promising(
    margins: np.ndarray, signs: np.ndarray, w: np.ndarray, ties: np.ndarray, enough: float, start: int
) -> int:
    """The first row of `margins` from `start` on that may have a cut of at most `enough` errors.

    Scores go into buckets. A cut inside a bucket can at best get all of that bucket right, unless its scores
    are within `ties` of each other. The stretch of buckets where that would be enough is divided again.
    """
    n = len(w)
    buckets = min(MOST_BUCKETS, 2 * n)
    scores, signed = np.empty(n), np.empty(n)
    table = np.empty((buckets + 1, 4))  # the negative weight, the positive one, the least and greatest score
    negative = positive = 0.0
    for i in range(n):
        negative += w[i] * (signs[i] < 0)
        positive += w[i] * (signs[i] > 0)
    for k in range(start, len(margins)):
        low, high, size, below = np.inf, -np.inf, n, 0.0  # `below` is the signed weight under `low`
        for i in range(n):
            scores[i], signed[i] = margins[k, i] * signs[i], w[i] * signs[i]
            low, high = min(low, scores[i]), max(high, scores[i])
        for _ in range(4):
            for b in range(buckets + 1):
                table[b, 0], table[b, 1], table[b, 2], table[b, 3] = 0.0, 0.0, np.inf, -np.inf
            rate = buckets / (high - low + 1e-290)
            for i in range(size):
                at = np.uint64((scores[i] - low) * rate)
                table[at, np.uint64(signed[i] > 0)] += abs(signed[i])
                table[at, 2], table[at, 3] = min(table[at, 2], scores[i]), max(table[at, 3], scores[i])
            low, high, total = np.inf, -np.inf, below
            for b in range(buckets + 1):
                if min(negative + total, positive - total) <= enough:
                    return k
                hope = min(negative + total - table[b, 0], positive - total - table[b, 1])
                if hope <= enough and table[b, 3] - table[b, 2] > ties[k]:
                    if low == np.inf:
                        low, below = table[b, 2], total
                    high = table[b, 3]
                total += table[b, 1] - table[b, 0]
            if min(negative + total, positive - total) <= enough:
                return k
            if low == np.inf:
                break
            kept = 0
            for i in range(size):
                scores[kept], signed[kept] = scores[i], signed[i]
                kept += (low <= scores[i]) & (scores[i] <= high)
            size = kept
        else:
            return k
    return len(margins)
