"""The verdict on a table with too many rows and columns for any dense matrix.

The method is that of `split`, with conjugate gradients in place of factorisations. Separated rows are taken
out level by level, until none is left or the others balance.
"""

from collections.abc import Generator
from typing import Any

import numpy as np

from separatrix.certificates.check_balance import Balance, is_clear
from separatrix.certificates.proofs import BalanceProof
from separatrix.core.clock import Clock
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.conjugate import barrier_step, solving
from separatrix.problem.deadline import check_time
from separatrix.problem.reduction import Problem
from separatrix.separation.solver.split import undecided
from separatrix.separation.solver.verdict import Verdict, separate_all
from separatrix.table.inputs import Matrix

MOST_STEPS = 300


def separate_any(problem: Problem, clock: Clock) -> tuple[Problem, Verdict]:
    """As `separate_all`, whatever the table's size."""
    return (problem, separate_wide(problem, clock)) if problem.is_wide else separate_all(problem, clock)


def separate_wide(problem: Problem, clock: Clock) -> Verdict:
    rest, Z = np.arange(len(problem.origin)), problem.Z
    theta, separating, guess = np.zeros(Z.shape[1]), np.zeros(Z.shape[1]), None
    for _ in range(MOST_STEPS):
        margins = Z @ theta
        if len(rest) == 0 or (margins.min() > 0 and (problem.sides(theta)[rest] > 0).all()):
            return _verdict(problem, _lifted(problem, separating, theta, rest), rest[:0], None)
        steps = barrier_step(Z, np.ones(len(rest)), margins, 0.03, None)
        slopes, curvatures, change, move, share = _in_time(steps, clock)
        drops = curvatures * move / slopes
        is_settled = np.abs(drops).max() < 0.3
        if is_settled and (proof := _balance(problem, rest, Z, slopes * (1 - drops), curvatures, clock)):
            return _verdict(problem, separating, rest, proof)
        theta = theta + share * change
        if not (is_rising := (drops > 0.5) & (margins > 10)).any():
            continue  # a loose step may only tidy up after the last, and says nothing about the guess
        previous, guess = guess, is_rising
        is_steady = previous is not None and np.array_equal(guess, previous)
        if is_steady and (found := _through(problem, rest, Z, guess, change, clock)) is not None:
            separating, is_left = _lifted(problem, separating, found, rest), problem.sides(found)[rest] == 0
            rest, Z, guess = rest[is_left], Z[is_left], None
    raise undecided()


def _solve(Z: Matrix, weights: np.ndarray, target: np.ndarray, tolerance: float, clock: Clock) -> np.ndarray:
    return _in_time(solving(Z, weights, target, tolerance, None), clock)


def _in_time(steps: Generator[None, None, Any], clock: Clock) -> Any:
    while True:
        check_time(clock)
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def _through(
    problem: Problem, rest: np.ndarray, Z: Matrix, guess: np.ndarray, near: np.ndarray, clock: Clock
) -> np.ndarray | None:
    """A hyperplane close to `near` that has the rows outside the guess on it, some right and none wrong."""
    theta, weights, size = near, ~guess * 1.0, np.abs(Z @ near).max()
    noise = 1e-13 + problem.relative.max()
    for tolerance in (1e-4, 1e-6, 1e-6):
        theta = theta - _solve(Z, weights, (weights * (Z @ theta)) @ Z, tolerance, clock)
        margins = Z @ theta
        if margins.max() < 1e-3 * size or margins[guess].min() < -1e-3 * margins.max():
            return None
        found = np.where(np.abs(theta) > noise * np.abs(theta).max(), theta, 0.0) / margins.max()
        if np.abs(Z @ found)[~guess].max(initial=0) < noise and not problem.sides(found)[rest[~guess]].any():
            break  # a further step would fit the rounding of the data
    return found if (Z @ found).min() > -noise and problem.sides(found)[rest].min() >= 0 else None


def _lifted(problem: Problem, outer: np.ndarray, inner: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """`inner`, plus enough of `outer` that the rows outside `rest` stay right."""
    before, added = (np.delete(problem.Z @ theta, rest) for theta in (outer, inner))
    return inner + outer * ((1 + 2 * np.abs(added)) / before).max(initial=0)


def _balance(
    problem: Problem, rest: np.ndarray, Z: Matrix, v: np.ndarray, weights: np.ndarray, clock: Clock
) -> BalanceProof | None:
    """Refine the multipliers until the rows balance to twice the digits of a float, if they stay positive."""
    balance, proof = Balance(problem, rest), BalanceProof(v, np.zeros(len(v)))
    for tolerance in 4 * [1e-5] + 12 * [1e-2]:  # with dependent columns, tight steps may overshoot
        constant, columns = balance.sums(proof)
        centred = (columns - constant * (problem.centre - balance.origin)) / problem.scale
        residual = np.concatenate([[constant][: problem.fit_intercept], centred])
        corrections = proof.corrections - weights * (Z @ _solve(Z, weights, residual, tolerance, clock))
        v = proof.multipliers + corrections
        proof = BalanceProof(v, corrections - (v - proof.multipliers))
        if v.min() <= 0:
            return None
        if balance.holds(proof):
            return proof
    raise undecided()


def _verdict(problem: Problem, theta: np.ndarray, rest: np.ndarray, proof: BalanceProof | None) -> Verdict:
    separated, hyperplane = np.delete(np.arange(len(problem.origin)), rest), problem.hyperplane(theta)
    sides = problem.sides(theta)
    if (
        sides[rest].any()
        or (sides[separated] <= 0).any()
        or not is_clear(problem, *hyperplane, problem.verdicts(*hyperplane))
    ):
        raise undecided()
    return Verdict(theta, separated, rest, Aliasing.of(rest[:0]), proof)
