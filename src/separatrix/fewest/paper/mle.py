"""n_co(b): the best cut along the logistic estimate, found by Fisher scoring, which here is Newton's method.

Under separation there is no estimate, and b is the step at which that shows: one that gets every row
right, or one from which the next would lower no row's margin, so that the likelihood rises for ever.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from separatrix.fewest.paper.cuts import best_cut
from separatrix.fewest.paper.options import MLE
from separatrix.fewest.paper.trial import MethodRun, estimate_of
from separatrix.problem.newton import newton_steps
from separatrix.problem.reduction import Problem

SETTLED = 1e-6  # at the estimate, the next step moves no margin by more than this share
FLAT = 1e-16  # a gain below this share of the log-likelihood is rounding


@dataclass(frozen=True)
class ScoringStep:
    """One step of Fisher scoring, in the columns of Z."""

    theta: np.ndarray
    root: np.ndarray  # (columns, kept) the covariance of theta is root @ root.T
    converged: bool


def run(trial: MethodRun, options: MLE) -> None:
    whole = trial.whole
    is_kept = np.isin(np.arange(whole.Z.shape[1]), whole.kept)
    for steps, fit in enumerate(scoring(trial)):
        trial.report(
            best_cut(trial.problem, fit.theta),
            estimate=np.where(is_kept, estimate_of(whole, fit.theta), np.nan),
            standard_errors=np.where(is_kept, _standard_errors(whole, fit.root), np.nan),
            steps=steps,
            converged=fit.converged,
        )


def scoring(trial: MethodRun) -> Iterator[ScoringStep]:
    """The steps from theta = 0. The last one is b."""
    whole = trial.whole
    kept, columns = whole.kept, whole.Z.shape[1]
    if len(kept) == 0:
        yield ScoringStep(np.zeros(columns), np.zeros((columns, 0)), True)
        return
    w = whole.weights.floats / whole.weights.floats.max()
    unit = float(int(whole.weights.integers.max()) * whole.weight_unit)  # the caller's weight for a w of 1

    def in_all_columns(values: np.ndarray) -> np.ndarray:
        full = np.zeros((columns, *values.shape[1:]))
        full[kept] = values
        return full

    for step in trial.in_time(newton_steps(whole.Z if len(kept) == columns else whole.Z[:, kept], w)):
        theta, root = in_all_columns(step.theta), np.triu(lapack.dtrtri(step.triangle)[0]) / np.sqrt(unit)
        converged = bool((np.abs(step.move) <= SETTLED * (1 + np.abs(step.margins))).all())
        yield ScoringStep(theta, in_all_columns(root), converged)
        gain = np.sum((step.triangle @ step.change) ** 2)
        if converged or gain <= FLAT * (w @ np.logaddexp(0, -step.margins)):
            return
        if not whole.not_right(theta).any():
            return
        lowers_none = (step.move >= -whole.tau(in_all_columns(step.change))).all()
        if lowers_none and whole.not_right(in_all_columns(step.change)).any() and theta.any():
            return  # a move that gets every row right is followed until theta does so too


def _standard_errors(problem: Problem, root: np.ndarray) -> np.ndarray:
    return np.hypot.reduce([np.zeros(len(root)), *(estimate_of(problem, column) for column in root.T)])
