"""The search: one C for all the parts, and from there a C for each.

A criterion is noisy, and left alone it would give some useless part a large C. So the second step minimises
the criterion, as a log likelihood, less the log of a prior on each log C_k. That prior peaks at the common C.
It falls steeply above it, and hardly at all below, so that a part needs evidence to grow and none to vanish.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.kernels.additive.quadratic import QuadraticScorer
from separatrix.kernels.additive.scores import Candidate, Scorer

ABOVE, BELOW = 1.25, 32.0  # the prior's standard deviations, on each side
# Where a few cases are nearly separated, ALO is far too hopeful and would let the common C grow without end.
# So above FIRST_C its logarithm has a prior too, with this variance for each case of the smaller class.
FREEDOM = 0.25
FIRST_C, STEP = 0.06, 4.0
MOST_STEPS = 12  # along the path, each way
MOST_ANCHORS = 8
MOST_MOVES, LONGEST_MOVE = 40, 3.0
LEAST_CURVATURE = 0.03  # the descent stops before it explores any direction that is flatter
SETTLED = 0.02  # a gain in log likelihood that is not worth another fit


def choose(
    scorer: Scorer, Cs: tuple[float, ...], on_step: Callable[[Candidate], None]
) -> tuple[Candidate, Candidate, list[Candidate]]:
    """The best candidate, the best with a common C, and all those with a common C."""

    def both_steps() -> tuple[Candidate, Candidate, list[Candidate]]:
        path: list[Candidate] = []

        def on_path(candidate: Candidate) -> None:
            path.append(replace(candidate, fits=[]))
            on_step(candidate)

        common = follow_path(scorer, Cs, on_path)
        return common if Cs or scorer.clock.expired else tune_parts(scorer, common, on_step), common, path

    if not isinstance(scorer, QuadraticScorer):
        return both_steps()
    log_C, best = np.full(len(scorer.basis.parts.term), math.log(Cs[0] if Cs else _first_C(scorer))), None
    for _ in range(MOST_ANCHORS):
        scorer.move_anchor(log_C, best)
        best, common, path = both_steps()
        if scorer.is_near(best) or scorer.clock.expired:
            break
        log_C = best.log_C
    assert best
    return scorer.completed(best), common, path


def follow_path(scorer: Scorer, Cs: tuple[float, ...], on_step: Callable[[Candidate], None]) -> Candidate:
    """The best of `Cs` for all parts alike. With none given, C moves while the score falls."""

    def tried(C: float, near: Candidate | None) -> Candidate:
        candidate = scorer(np.full(len(scorer.basis.parts.term), math.log(C)), near, differentiate=False)
        on_step(candidate)
        return candidate

    if Cs:
        best = last = tried(Cs[0], None)
        for C in Cs[1:]:
            if not scorer.clock.expired and (last := tried(C, last)).score < best.score:
                best = last
        return best

    def value(candidate: Candidate) -> float:
        return scorer.cases * _with_prior(scorer, candidate.score, math.exp(candidate.log_C[0]))

    first = best = tried(_first_C(scorer), None)
    for factor in (STEP, 1 / STEP):
        for _ in range(MOST_STEPS):
            if scorer.clock.expired:
                break
            last = tried(factor * math.exp(best.log_C[0]), best)
            if value(best) - value(last) < SETTLED:
                break
            best = last
        if best is not first:
            break
    return best


def _first_C(scorer: Scorer) -> float:
    return FIRST_C * scorer.cases / float(scorer.rows.w.sum())


def _with_prior(scorer: Scorer, score: float, C: float) -> float:
    """The score of a common C, less the log of its prior for each case."""
    variance = FREEDOM * scorer.cases * float(scorer.costs_priors.shares.min())
    return score + max(0.0, math.log(C / _first_C(scorer))) ** 2 / (2 * variance * scorer.cases)


def tune_parts(scorer: Scorer, common: Candidate, on_step: Callable[[Candidate], None]) -> Candidate:
    """A quasi-Newton descent (BFGS) from the best common C."""

    def precision(candidate: Candidate) -> np.ndarray:
        return np.where(candidate.log_C > common.log_C, ABOVE, BELOW) ** -2.0

    def value(candidate: Candidate) -> float:
        prior = precision(candidate) @ (candidate.log_C - common.log_C) ** 2 / 2
        return scorer.cases * candidate.score + float(prior)

    def slope(candidate: Candidate) -> np.ndarray:
        return scorer.cases * candidate.gradient + precision(candidate) * (candidate.log_C - common.log_C)

    best, longest = scorer(_within_reach(scorer, common), common, differentiate=True), LONGEST_MOVE
    if value(best) > value(common) + SETTLED:
        best = scorer(common.log_C, common, differentiate=True)
    ahead = np.where((best.gradient < 0) & (best.log_C == common.log_C), ABOVE, BELOW) ** -2.0
    curvature = _gauss_newton(scorer, best) + np.diag(ahead + LEAST_CURVATURE)
    for _ in range(MOST_MOVES):
        move = -np.linalg.solve(curvature, slope(best))
        move *= longest / max(np.abs(move).max(), longest)
        if -slope(best) @ move < 2 * SETTLED or scorer.clock.expired:
            break
        trial = scorer(best.log_C + move, best, differentiate=True)
        on_step(trial)
        curvature = _updated(curvature, move, slope(trial) - slope(best))
        if value(trial) < value(best):
            best, longest = trial, min(LONGEST_MOVE, 2 * longest)
        else:
            longest = np.abs(move).max() / 2
    return best


def _within_reach(scorer: Scorer, common: Candidate) -> np.ndarray:
    """The common log C, lowered for a part whose coefficients are far smaller than it allows.

    Such a part is all but unpenalized, so the score is flat in its C, and a descent would leave it there.
    """
    fit, parts = common.fits[0], scorer.basis.parts
    squares = fit.theta**2 * (scorer.cases / scorer.rows.w.sum()) + fit.covariance.diagonal()
    expected = np.log(parts.totals(squares) / parts.sizes)  # the posterior mean square, as in an EM step
    return np.where(expected < common.log_C - 1, expected, common.log_C)


def _updated(curvature: np.ndarray, move: np.ndarray, change: np.ndarray) -> np.ndarray:
    """The BFGS update for a `change` in the gradient, with Powell's damping to keep it positive."""
    expected = curvature @ move
    if (lack := (0.2 * expected - change) @ move) > 0:
        change = change + (expected - change) * lack / ((expected - change) @ move)
    return (
        curvature
        + np.outer(change, change) / (change @ move)
        - np.outer(expected, expected) / (expected @ move)
    )


def _gauss_newton(scorer: Scorer, candidate: Candidate) -> np.ndarray:
    """An approximation to the Hessian in log C of the score, as a log likelihood."""
    fit = candidate.fits[0]
    moves = scorer.theta_moves(fit)
    return moves.T @ fit.gram @ moves * (scorer.cases / scorer.rows.w.sum())
