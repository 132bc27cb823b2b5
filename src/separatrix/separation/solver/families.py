"""The verdict on a family's cone, without building most of its rows.

If some rows overlap, every hyperplane of the cone runs through all rows in their span. So a sample of rows,
together with those outside the span of its overlap, has the same cone as all of them.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.core.clock import Clock
from separatrix.problem.aliasing import MOST_RANK, Aliasing
from separatrix.problem.cones import Cone
from separatrix.problem.reduction import Problem
from separatrix.separation.solver.verdict import Verdict, separate_all, separated_in_sample
from separatrix.separation.solver.wide import separate_any, separate_wide
from separatrix.table.inputs import EPS
from separatrix.table.matrices import dense

SAMPLE, SAMPLE_PER_COLUMN = 300, 6  # rows
SAMPLED_FROM = 10  # times the sample's size
MOST_FACTORED = 300  # sparse columns; past this, conjugate gradients are far quicker


class ConeVerdict(NamedTuple):
    problem: Problem  # on rows of the cone that imply the others
    verdict: Verdict
    is_strict: np.ndarray  # for each of all its rows

    @property
    def is_whole(self) -> bool:
        return len(self.problem.sample.weights) == len(self.is_strict)


def separate_iteratively(cone: Cone, clock: Clock) -> ConeVerdict | None:
    """For many sparse columns, a verdict by the method of wide tables. It gives no limits or culprits."""
    columns = len(cone.predictors)
    is_sparse = sparse.issparse(cone.observed.X) or np.count_nonzero(cone.predictors < 0) > MOST_FACTORED
    if is_sparse and MOST_FACTORED < columns <= MOST_RANK:
        with suppress(ArithmeticError):
            problem = replace(cone.reduced(), aliasing=Aliasing.none(columns))
            verdict = separate_wide(problem, clock)
            return ConeVerdict(problem, verdict, problem.verdicts(*problem.hyperplane(verdict.theta)) > 0)
    return None


def separate_cone(cone: Cone, clock: Clock) -> ConeVerdict:
    count, size = len(cone.owners), SAMPLE + SAMPLE_PER_COLUMN * len(cone.predictors)
    if count >= SAMPLED_FROM * size and len(cone.predictors) <= MOST_RANK:
        sample = np.sort(np.random.default_rng(0).choice(count, size, replace=False))
        with suppress(ArithmeticError):
            if sampled := _from_sample(cone, sample, clock):
                return sampled
    return separate_rows(cone, np.arange(count), clock)


def separate_rows(cone: Cone, rows: np.ndarray, clock: Clock) -> ConeVerdict:
    problem, verdict = separate_any(cone.problem(rows), clock)
    is_strict = np.zeros(len(cone.owners), bool)
    is_strict[rows[separated_in_sample(problem, verdict)]] = True
    return ConeVerdict(problem, verdict, is_strict)


def _from_sample(cone: Cone, sample: np.ndarray, clock: Clock) -> ConeVerdict | None:
    problem, verdict = separate_all(cone.problem(sample), clock)
    columns, X = np.arange(len(cone.predictors)), cone.observed.X
    if len(verdict.aliasing.kept) == len(columns):
        return ConeVerdict(problem, verdict, np.zeros(len(cone.owners), bool))
    if len(verdict.aliasing.kept) == 0:
        return None
    sizes = np.maximum(dense(X.max(axis=0)), -dense(X.min(axis=0))).reshape(-1)
    rounding = 2 * (X.shape[1] + 4) * EPS * np.append(sizes, 1.0)[cone.predictors]
    floor = problem.tolerance.floor

    def lie_on(b: np.ndarray, tau: float) -> np.ndarray:
        return np.abs(cone.margins(b)) + rounding @ np.abs(b) <= tau

    null = problem.alias(verdict.rest, columns).null_space(columns) / problem.scale[:, None]
    null = null[:, floor @ np.abs(null) > 0]  # a column of zeros has no tolerance
    generic = null / (floor @ np.abs(null)) @ np.random.default_rng(0).uniform(1, 2, null.shape[1])
    is_needed = ~lie_on(generic, 0.5)
    is_needed[sample] = True
    partial_split = separate_rows(cone, np.flatnonzero(is_needed), clock)
    b = partial_split.problem.hyperplane(partial_split.verdict.theta)[0]
    return partial_split if (is_needed | lie_on(b, floor @ np.abs(b))).all() else None
