"""Slow and obvious counterparts of the paper's methods."""

from fractions import Fraction

import numpy as np

APPROXIMATIONS = ["projections", "mle", "heuristic", "svm"]
NAMES = [*APPROXIMATIONS, "enumeration"]


def recount(result, X, y, w=None):
    """The weight that plain arithmetic finds wrong, summed exactly."""
    wrong = (X @ result.coef + result.intercept > 0) != (y == result.classes[1])
    return wrong.sum() if w is None else float(sum(map(Fraction, w[wrong])))


def every_cut(scores, y, w=None, sides=(1, -1)):
    """The least weight that any threshold on the scores gets wrong."""
    w = np.ones(len(y)) if w is None else w
    cuts = [-np.inf, *np.unique(scores)]
    return min(w[((scores > cut) == (side > 0)) != (y == 1)].sum() for cut in cuts for side in sides)


def overlapping(seed, rows=80, columns=3):
    """Measurements in odd units and a dummy, with repeated points that differ in label, and counts."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    X[:, 0] = X[:, 0] > 0
    X[-10:] = X[:10]
    y = (X.sum(axis=1) - 0.5 + rng.logistic(size=rows) > 0).astype(int)
    return X * 10.0 ** rng.integers(-2, 3, columns), y, rng.integers(1, 4, rows).astype(float)
