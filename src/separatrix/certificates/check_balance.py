"""Checking that rows overlap, in a table too large for its rank to be found.

Let multipliers v >= least > 0 balance the rows up to e = sum v_i z_i. If no margin is negative, then
v_i m_i <= e . theta for each row. So if |e_j| <= least * delta_j in every column, no row is right. That takes
more digits than a float has, so each multiplier is the sum of two.

Without the rank, dependent columns stay, and a large multiple of their dependence could be added to a
hyperplane to inflate its tolerance. So the rows on it must also be far closer to it than any that is right.
"""

import math

import numpy as np
from scipy import sparse

from separatrix.certificates.proofs import BalanceProof
from separatrix.problem.reduction import Problem
from separatrix.problem.resolution import accurate_scores
from separatrix.table.inputs import EPS
from separatrix.table.matrices import centred

EVENNESS = 100  # the least multiplier over the mean, in coarsest deltas; less may balance mere rounding
CLEARANCE = 1e-8  # the farthest row on the hyperplane over the nearest right one, in float64


class Balance:
    """Sums of some rows of a problem, in the caller's own units, where they are exact."""

    def __init__(self, problem: Problem, rows: np.ndarray) -> None:
        self.problem, self.signs = problem, problem.signs[rows]
        X = sparse.csc_array(problem.sample.X[problem.origin[rows]])
        # The signs balance, so any origin will do. Within a factor of 2 of it, subtraction is exact.
        ends = np.array([X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()])
        is_far = (np.abs(ends - problem.centre) <= np.abs(problem.centre) / 4).all(axis=0)
        self.origin = problem.centre * is_far * problem.fit_intercept
        self.X = sparse.csc_array(centred(X, self.origin)) if self.origin.any() else X

    def sums(self, proof: BalanceProof) -> tuple[float, np.ndarray]:
        """The weighted sums of the signs, and of the signed columns less their `origin`."""
        X, v, dv = self.X, self.signs * proof.multipliers, self.signs * proof.corrections
        columns = accurate_scores(X, v, 0.0) + dv @ X
        return math.fsum(np.concatenate([v, dv]).data) * self.problem.fit_intercept, columns

    def holds(self, proof: BalanceProof) -> bool:
        v, dv, X = proof.multipliers, proof.corrections, self.X
        if not (v.shape == dv.shape == self.signs.shape and 1e-20 < v.mean() < 1e20):
            return False
        constant, columns = self.sums(proof)
        least = (v + dv).min() - abs(constant)  # the first row's multiplier takes up the signs' sum
        rounding = (np.diff(X.indptr) + 2) * EPS
        leading, trailing = np.abs([v, dv]) @ abs(X)
        doubt = rounding**2 * leading + 2 * rounding * trailing + 1e-300
        taken = constant * X[[0]].toarray()[0]
        left = np.abs(columns - taken) + 4 * EPS * (np.abs(columns) + np.abs(taken)) + doubt
        is_small = (left <= 0.999 * least * self.problem.tolerance.floor) | (np.diff(X.indptr) == 0)
        coarsest = (self.problem.typical_delta + self.problem.relative).max()
        return bool(least > max(0, EVENNESS * coarsest * (v + dv).mean()) and is_small.all())


def is_clear(problem: Problem, coef: np.ndarray, intercept: float, verdicts: np.ndarray) -> bool:
    """Whether the rows that `verdicts` puts on the hyperplane are far closer to it than the others.

    Far from the origin an intercept has too few digits, so it may move to meet the first of those rows.
    """
    is_on = (verdicts == 0) & (problem.sample.weights > 0)
    scores = accurate_scores(sparse.csr_array(problem.sample.X), coef, intercept)
    on, off = scores[is_on], scores[verdicts != 0]
    clearance = CLEARANCE + 10 * problem.relative.max()
    return any(
        np.abs(on - move).max(initial=0) <= clearance * (np.sign(off) * (off - move)).min(initial=np.inf)
        for move in [0.0, *on[: int(problem.fit_intercept)]]
    )
