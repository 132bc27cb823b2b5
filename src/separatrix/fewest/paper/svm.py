"""The paper's support vector machine: standardise, solve, then choose the intercept of fewest errors.

The intercept has no penalty, so the columns' means change nothing but the intercept. They enter the norms
and are never subtracted, which keeps sparse data sparse.
"""

import numpy as np
from scipy import sparse

from separatrix.fewest.paper.cuts import best_cut
from separatrix.fewest.paper.decomposition import decompose
from separatrix.fewest.paper.interior import follow_path
from separatrix.fewest.paper.options import SVM
from separatrix.fewest.paper.soft_margin import SoftMargin
from separatrix.fewest.paper.trial import MethodRun, estimate_of
from separatrix.problem.reduction import Problem

PAPER_C = 1e5  # before it is divided by the number of columns
MOST_COLUMNS_TO_FACTOR = 1500


def run(trial: MethodRun, options: SVM) -> None:
    whole = trial.whole
    C = float(options.C or PAPER_C / max(1, whole.sample.X.shape[1]))
    w = whole.weights.floats / whole.weights.floats.mean()  # the norms make up for any factor on the weights
    factors = _factors(whole, w)
    svm = SoftMargin(whole.Z @ sparse.diags_array(factors), whole.signs, w, C, whole.fit_intercept)
    if len(factors) <= MOST_COLUMNS_TO_FACTOR:
        iterates = follow_path(svm, options.tolerance)
    else:
        iterates = decompose(svm, trial.rng)

    least = np.inf
    for theta, shares in trial.in_time(iterates):
        if (gap := svm.gap(theta, shares)) < least:
            least, theta = gap, theta * factors
            cut = best_cut(trial.problem, theta, either_side=False)
            trial.report(cut, C=C, duality_gap=gap, estimate=estimate_of(whole, theta))
        if gap <= options.tolerance:
            break


def _factors(problem: Problem, w: np.ndarray) -> np.ndarray:
    """What gives each column norm 1, about its mean if there is an intercept. A constant column gets 0."""
    Z, signs = problem.Z, problem.signs
    means = (w * signs) @ Z / w.sum() * problem.fit_intercept
    if sparse.issparse(Z):
        rows = np.repeat(np.arange(len(w)), np.diff(Z.indptr))
        stored = np.bincount(Z.indices, w[rows] * (signs[rows] * Z.data - means[Z.indices]) ** 2, len(means))
        squares = stored + np.maximum(w.sum() - np.bincount(Z.indices, w[rows], len(means)), 0) * means**2
    else:
        squares = w @ (signs[:, None] * Z - means) ** 2
    varies = squares > w.sum() * problem.typical_delta**2
    factors = varies / np.sqrt(np.where(varies, squares, 1.0))
    if problem.fit_intercept:
        factors[0] = 1.0
    return factors
