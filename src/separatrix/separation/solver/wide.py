"""The verdict on a table with so many columns that dense matrices are too slow, or too large.

The method is that of `split`, with conjugate gradients in place of factorisations. Separated rows are taken
out level by level, until none is left or the others balance.
"""

import math
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.certificates.check_balance import Balance, is_clear
from separatrix.certificates.proofs import BalanceProof
from separatrix.core.clock import Clock
from separatrix.core.deadline import check_time
from separatrix.problem import cost
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.conjugate import barrier_step, solving
from separatrix.problem.false_ties import BLURRED
from separatrix.problem.hidden_columns import FAR_WILD
from separatrix.problem.reduction import Problem
from separatrix.problem.resolution import least_gaps
from separatrix.separation.solver.split import undecided
from separatrix.separation.solver.verdict import Verdict, separate_all, separate_beside
from separatrix.table.inputs import Matrix

MOST_STEPS = 300
USUAL_PRODUCTS = 100  # with the time for fewer, conjugate gradients seldom win
LEAST_MARGIN = 1e-6  # of the widest; a row with less waits for a later hyperplane
LEAST_CELL = 0.01  # in spreads; to separate the row of a smaller cell, a column needs a huge coefficient


def separate_any(problem: Problem, clock: Clock, quick: Verdict | None = None) -> tuple[Problem, Verdict]:
    """As `separate_all`, whatever the table's size. A `quick` verdict leaves only its rest to be searched."""
    if problem.is_wide:
        return problem, separate_wide(problem, clock)
    if quick and len(quick.separated) and (aliasing := problem.aliasing):
        theta = np.zeros(len(quick.theta))
        theta[aliasing.kept] = (
            quick.theta[aliasing.kept] + aliasing.dependence @ quick.theta[aliasing.dropped]
        )
        sides = problem.sides(theta)
        if np.array_equal(sides, problem.sides(quick.theta)):
            with suppress(ArithmeticError):
                verdict = separate_beside(problem, clock, theta, sides)
                if np.array_equal(verdict.rest, quick.rest) and np.array_equal(
                    problem.sides(verdict.theta), sides
                ):
                    return problem, verdict
    return separate_all(problem, clock)


def separate_wide(problem: Problem, clock: Clock) -> Verdict:
    """The verdict, with a balance proof."""
    return _Search(problem, clock, problem.tolerance.floor, math.inf).verdict()


def separate_quickly(problem: Problem, clock: Clock) -> Verdict | None:
    """The separated rows of a table that is not wide, if conjugate gradients beat `separate_all` to them.

    The verdict gives no details and no certificate. Dependent columns are not sought, and so neither are
    false ties in them. Instead the rest must balance far more closely than any two values of a column differ.
    """
    Z = problem.Z
    products = cost.dense_verdict(*Z.shape) / cost.conjugate_step(Z.shape[0], Z.size, sparse.issparse(Z))
    if problem.is_wide or products < USUAL_PRODUCTS or problem.norms.max() > FAR_WILD:
        return None
    floor = np.minimum(problem.tolerance.floor, least_gaps(problem.sample.X, None) / BLURRED)
    try:
        return _Search(problem, clock, floor, products).verdict()
    except ArithmeticError:
        return None


class _Search:
    def __init__(self, problem: Problem, clock: Clock, floor: np.ndarray, products: float) -> None:
        """The rest must balance within `floor`. The search gives up after so many `products`."""
        self.problem, self.clock, self.floor, self.products = problem, clock, floor, products
        self.rest, self.Z = np.arange(len(problem.origin)), problem.Z  # the rows not yet taken out
        self.levels: list[
            tuple[np.ndarray, np.ndarray]
        ] = []  # each hyperplane, and the rows that it took out

    def verdict(self) -> Verdict:
        if sparse.issparse(self.Z):
            self._take_out(theta := _one_sided_columns(self.Z), self.Z @ theta > 0)
        theta = np.zeros(self.Z.shape[1])
        guess: np.ndarray | None = None
        for _ in range(MOST_STEPS):
            margins = self.Z @ theta
            if len(margins) and margins.min() > 0 and (self.problem.sides(theta)[self.rest] > 0).all():
                self._take_out(theta, margins > 0)
            if len(self.rest) == 0:
                return self._checked(None)
            steps = barrier_step(self.Z, np.ones(len(margins)), margins, 0.03, None)
            slopes, curvatures, change, move, share = self._finish(steps)
            drops = curvatures * move / slopes
            if np.abs(drops).max() < 0.3 and (proof := self._balance(slopes * (1 - drops), curvatures)):
                return self._checked(proof)
            theta = theta + share * change
            if not (is_rising := (drops > 0.5) & (margins > 10)).any():
                continue  # a loose step may only tidy up after the last, and says nothing about the guess
            previous, guess = guess, is_rising
            is_steady = previous is not None and np.array_equal(guess, previous)
            if is_steady and (plane := self._through(guess, change)) is not None:
                sides, margins = self.problem.sides(plane)[self.rest], self.Z @ plane
                if sides.min() >= 0:
                    self._take_out(plane, (sides > 0) & (margins > LEAST_MARGIN * margins.max()))
                    guess = None
        raise undecided()

    def _take_out(self, theta: np.ndarray, is_right: np.ndarray) -> None:
        """Theta gets these of the rest right, and none wrong."""
        if is_right.any():
            self.levels.append((theta, self.rest[is_right]))
            self.rest, self.Z = self.rest[~is_right], self.Z[~is_right]

    def _separating(self) -> np.ndarray:
        """From the last level back, enough of each hyperplane to get its own rows right."""
        total = np.zeros(self.Z.shape[1])
        for theta, rows in reversed(self.levels):
            Z = self.problem.Z[rows]
            total += theta * ((1 + 2 * np.maximum(-(Z @ total), 0)) / (Z @ theta)).max(initial=0)
        return total

    def _solve(self, weights: np.ndarray, target: np.ndarray, tolerance: float) -> np.ndarray:
        return self._finish(solving(self.Z, weights, target, tolerance, None))

    def _finish(self, steps: Generator[None, None, Any]) -> Any:
        while self.products > 0:
            check_time(self.clock)
            self.products -= 1
            try:
                next(steps)
            except StopIteration as end:
                return end.value
        raise undecided()

    def _through(self, guess: np.ndarray, near: np.ndarray) -> np.ndarray | None:
        """A hyperplane close to `near` that has the rows outside the guess on it, and some right."""
        problem, Z = self.problem, self.Z
        theta, weights, size = near, ~guess * 1.0, np.abs(Z @ near).max()
        noise = 1e-13 + problem.relative.max()
        for tolerance in (1e-4, 1e-6, 1e-6):
            theta = theta - self._solve(weights, (weights * (Z @ theta)) @ Z, tolerance)
            margins = Z @ theta
            if margins.max() < 1e-3 * size or margins[guess].min() < -1e-3 * margins.max():
                return None
            plane = np.where(np.abs(theta) > noise * np.abs(theta).max(), theta, 0.0) / margins.max()
            margins = Z @ plane
            is_close = np.abs(margins[~guess]).max(initial=0) < noise
            if is_close and not problem.sides(plane)[self.rest[~guess]].any():
                break  # a further step would fit the rounding of the data
        return plane if margins.min() > -noise else None

    def _balance(self, v: np.ndarray, weights: np.ndarray) -> BalanceProof | None:
        """Refine the multipliers until the rows balance to twice a float's digits, if they stay positive."""
        problem, Z = self.problem, self.Z
        balance = Balance(replace(problem, tolerance=replace(problem.tolerance, floor=self.floor)), self.rest)
        proof, residual = BalanceProof(v, np.zeros(len(v))), v @ Z
        tolerances = 4 * [2e-6] + 12 * [1e-2]  # with dependent columns, tight steps may overshoot
        for step, tolerance in enumerate(tolerances):
            corrections = proof.corrections - weights * (Z @ self._solve(weights, residual, tolerance))
            v = proof.multipliers + corrections
            proof = BalanceProof(v, corrections - (v - proof.multipliers))
            if v.min() <= 0:
                return None
            if step and balance.holds(proof):
                return proof
            constant, columns = balance.sums(proof)
            centred = (columns - constant * (problem.centre - balance.origin)) / problem.scale
            residual = np.concatenate([[constant][: problem.fit_intercept], centred])
        raise undecided()

    def _checked(self, proof: BalanceProof | None) -> Verdict:
        problem, theta, rest = self.problem, self._separating(), self.rest
        separated, hyperplane = np.delete(np.arange(len(problem.origin)), rest), problem.hyperplane(theta)
        if len(separated):
            verdicts, first = problem.verdicts(*hyperplane), problem.origin
            sides = np.where(problem.sample.positive, verdicts, -verdicts)[first] * problem.signs
            if (
                sides[rest].any()
                or (sides[separated] <= 0).any()
                or not is_clear(problem, *hyperplane, verdicts)
            ):
                raise undecided()
        return Verdict(theta, separated, rest, Aliasing.of(rest[:0]), proof)


def _one_sided_columns(Z: Matrix) -> np.ndarray:
    """The hyperplane in the sparse columns whose cells have one sign, such as the dummies of pure levels."""
    lowest, highest = np.full(Z.shape[1], np.inf), np.full(Z.shape[1], -np.inf)
    np.minimum.at(lowest, Z.indices, Z.data)
    np.maximum.at(highest, Z.indices, Z.data)
    return (lowest >= LEAST_CELL) * 1.0 - (highest <= -LEAST_CELL)
