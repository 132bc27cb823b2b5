"""Estimates of the loss on new data, from a fit to the data at hand.

Arrays have one entry for each case: `w` is its weight, `margins` is y f, `alpha` is |c|, and `leverage`
is H_ii for H = Z (Z'WZ + penalty)^-1 Z'. Each score is a weighted mean; smaller is better.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from separatrix.classify.costs import CostsAndPriors
from separatrix.kernels.solver.functions import Kernel
from separatrix.kernels.solver.points import Points

SPAN_RIDGE = 1e-6  # of the kernel's diagonal


def mean(values: np.ndarray, w: np.ndarray) -> float:
    return float(w @ values / w.sum())


def ramp(margins: np.ndarray) -> np.ndarray:
    """The 0/1 error, with its step spread over (-1/2, 1/2) to steady it."""
    return np.minimum(np.maximum(0.5 - margins, 0), 1)


def unexplained(decision: np.ndarray, y: np.ndarray, w: np.ndarray) -> float:
    """The share of y's variance that a rising line in the decision values, clipped at +-1, leaves."""
    f, y = (each - mean(each, w) for each in (decision.clip(-1, 1), y))
    return 1 - max(mean(f * y, w), 0) ** 2 / (mean(f * f, w) * mean(y * y, w) + 1e-20)


def logistic_loss(margins: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(-np.abs(margins))) + np.maximum(-margins, 0)


def svm_gacv(margins: np.ndarray, alpha: np.ndarray, diagonal: np.ndarray, w: np.ndarray) -> float:
    """Generalized approximate cross validation (Wahba, Lin and Zhang 2000), a proxy for GCKL."""
    return mean(np.maximum(1 - margins, 0) + (1 + (margins < -1)) * alpha * diagonal, w)


def xi_alpha(
    margins: np.ndarray, alpha: np.ndarray, diagonal: np.ndarray, w: np.ndarray, rho: float = 1.0
) -> float:
    """Joachims' (2000) estimate of the leave-one-out error. rho = 2 bounds it; rho = 1 tunes better."""
    return mean(rho * alpha * diagonal + np.maximum(1 - margins, 0) >= 1, w)


def squared_spans(kernel: Kernel, points: Points, free: np.ndarray, bounded: np.ndarray) -> np.ndarray:
    """Each support vector's squared distance from the affine hull of the other free ones; 0 elsewhere.

    Leaving a row out lowers its margin by alpha times this, if no other row changes its status
    (Vapnik and Chapelle 2000).
    """
    diagonal = kernel.diagonal(points)
    if len(free) < 2:
        return diagonal
    K = kernel(points[free], points[free])
    K.flat[:: len(free) + 1] += SPAN_RIDGE * diagonal.mean()
    triangle, failed = lapack.dpotrf(K.T, lower=True, overwrite_a=True)
    if failed:  # only a precomputed kernel that is not positive semidefinite does this
        return diagonal
    root = lapack.dtrtri(triangle, lower=True, overwrite_c=True)[0]  # K^-1 = root' root
    ones = root.sum(axis=1)
    spans = np.zeros(len(points))
    spans[free] = 1 / (np.einsum("ij,ij->j", root, root) - (ones @ root) ** 2 / (ones @ ones))
    if len(bounded):
        V = root @ kernel(points[free], points[bounded])
        spans[bounded] = diagonal[bounded] - np.einsum("ij,ij->j", V, V) + (1 - ones @ V) ** 2 / (ones @ ones)
    return spans


def log_loss(f: np.ndarray, y: np.ndarray, w: np.ndarray, costs_priors: CostsAndPriors) -> float:
    """The log loss of the sample's log odds `f`, with the classes weighted by costs and priors."""
    loss = logistic_loss(y * (f + costs_priors.shift))
    return mean(loss, w * np.where(y > 0, costs_priors.factors[1], costs_priors.factors[0]))


def left_out_log_odds(f: np.ndarray, y: np.ndarray, w: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """Approximate leave-one-out: each case's log odds after one Newton step without it."""
    miss = expit(-y * f)
    return f - y * w * miss * leverage / np.maximum(1 - w * miss * (1 - miss) * leverage, 1e-6)


def logistic_gacv(
    f: np.ndarray, y: np.ndarray, w: np.ndarray, leverage: np.ndarray, costs_priors: CostsAndPriors
) -> float:
    """Generalized approximate cross validation (Xiang and Wahba 1996), a proxy for CKL.

    It is the observed loss plus (tr H / n) * sum t (t - p) / (n - tr WH), for t in {0, 1}. With class
    factors, each H_ii counts by how much the weighted loss's slope in f depends on t.
    """
    p, q = expit(f), expit(f + costs_priors.shift)
    dependence = costs_priors.factors[1] * (1 - q) + costs_priors.factors[0] * q
    freedom = max(len(f) - (w * p * (1 - p)) @ leverage, 1e-6)
    optimism = (w * dependence) @ leverage * mean((y > 0) * (1 - p), w) / freedom
    return log_loss(f, y, w, costs_priors) + float(optimism)
