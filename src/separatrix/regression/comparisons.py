"""What readers ask of a fit: the contrast between two kinds of row, and risks averaged over the rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from separatrix.core.threads import one_blas_thread
from separatrix.regression.estimates import Estimates
from separatrix.regression.family import Classes, Values
from separatrix.table.inputs import Matrix

QUANTITIES = ("mean", "difference", "ratio")


def contrast_numbers(estimates: Estimates, contrasts: np.ndarray, alpha: float, *, wald: bool) -> np.ndarray:
    """For each contrast: its estimate, standard error, lower and upper limit, and p-value."""
    limits = estimates.intervals(contrasts, alpha, wald=wald)
    tests = estimates.tests(list(contrasts[:, None]), wald=wald)
    values, errors = estimates.fit.settled(contrasts), estimates.standard_errors(contrasts)
    return np.column_stack([values, errors, limits, [test.p for test in tests]])


def marginal_numbers(
    estimates: Estimates, designs: Sequence[Matrix], alpha: float, *, wald: bool
) -> np.ndarray:
    """(designs, classes, `QUANTITIES`, 3): the mean prediction under each design of the fitted rows, its
    difference from that under the first and its ratio to it, each with its lower and upper limit.

    Profile limits are the extremes of the quantity over the coefficients whose likelihood is high enough.
    Wald's are on the scale of the log odds of a risk, and of the log of a rate or a ratio.
    """
    is_risk = estimates.family.mean == "probability"
    means = np.array([_average(estimates, X, estimates.values)[0] for X in designs])
    numbers = np.full((*means.shape, 3, 3), np.nan)
    with np.errstate(all="ignore"), one_blas_thread():
        numbers[..., 0] = np.stack([means, means - means[0], means / means[0]], axis=-1)
        for level, part, kind in np.ndindex(numbers.shape[:3]):
            if level or not kind:
                pair = [designs[level], designs[0]] if kind else [designs[level]]
                function = partial(_quantity, estimates, pair, part, QUANTITIES[kind], is_risk)
                limits = estimates.interval_of(function, alpha, wald=wald)
                back = [expit if is_risk else np.exp, np.asarray, np.exp][kind]
                numbers[level, part, kind, 1:] = back(limits)
    # An estimate that is only reached at infinity belongs to its interval.
    numbers[..., 1] = np.minimum(numbers[..., 1], np.nan_to_num(numbers[..., 0], nan=np.inf, posinf=np.inf))
    numbers[..., 2] = np.maximum(numbers[..., 2], np.nan_to_num(numbers[..., 0], nan=-np.inf, posinf=np.inf))
    return numbers


def _quantity(
    estimates: Estimates, designs: list[Matrix], part: int, kind: str, is_risk: bool, coef: np.ndarray
) -> tuple[float, np.ndarray]:
    """Its value on Wald's scale, and its gradient."""
    averages = [_average(estimates, X, lambda rows: rows[:, estimates.kept] @ coef) for X in designs]
    (mean, slope), (base, base_slope) = [(m[part], g[part]) for m, g in (averages[0], averages[-1])]
    if kind == "difference":
        return mean - base, slope - base_slope
    if kind == "mean":
        base, base_slope = (1 - mean, -slope) if is_risk else (1.0, 0 * slope)
    return np.log(mean) - np.log(max(base, 0.0)), slope / mean - base_slope / base


def _average(estimates: Estimates, X: Matrix, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """(classes,) the mean predictions, and (classes, k) their gradients."""
    family = estimates.family
    at = np.flatnonzero(family.totals)
    X, shares = X[at], family.weights[at] / family.weights.sum()
    offset = np.zeros(len(at)) if family.offset is None else family.offset[at]
    if isinstance(family, Classes):
        chances = family.probabilities(X, offset, values)
        return chances @ shares, (shares @ family.gradients(X, chances))[:, estimates.kept]
    rows = family.contrasts_at(X)
    eta = values(rows) + offset
    means = family.inverse_link(eta)
    slopes = means * expit(-eta) if family.mean == "probability" else means
    return means[None] @ shares, ((shares * slopes) @ rows)[None, estimates.kept]
