"""Proportional odds.

With u and l the predictors above and below a row's class, its probability is
expit(u) expit(-l) (1 - exp(l - u)): two logistic terms, and one in the gap between the thresholds.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit, log_expit, logit

from separatrix.regression.solver.design import OrthonormalDesign, class_codes, column
from separatrix.regression.solver.likelihood import (
    CONCAVE,
    Contributions,
    Derivatives,
    Likelihood,
    squared_norms,
)


class Ordinal(Likelihood):
    """Classes coded 0 to K - 1 in their order, with logit P(Y <= k) = t_k - X b - offset.

    X has no constant column. The coefficients are the K - 1 thresholds t, then b. The information is the
    observed one.
    """

    def __init__(self, X: Any, classes: Any, *, weights: Any = None, offset: Any = None) -> None:
        rows = np.shape(X)[0]
        self.weights = column(weights, rows, "weights", 1.0)
        self.offset = column(offset, rows, "offset", signed=True)
        self.classes, count = class_codes(classes, self.weights)
        self.totals, self.cuts = np.bincount(self.classes, self.weights), count - 1
        self.sides = self.weights * np.array(
            [self.classes < self.cuts, self.classes > 0]
        )  # of each row's terms
        self.middle = np.arange(1, self.cuts)  # the classes that have a term in the gap
        self.design = OrthonormalDesign(X, self.weights, intercept=True)
        self.transform = block_diag(np.eye(self.cuts), self.design.transform[1:, 1:])
        self.transform[: self.cuts, self.cuts :] = -self.design.transform[0, 1:]

    def start(self) -> np.ndarray:
        total = self.totals.sum()
        offset = sum(Z @ (self.weights[rows] * self.offset[rows]) for rows, Z in self.design.blocks()) / total
        return np.r_[logit(self.totals.cumsum()[:-1] / total) + offset[0], -offset[1:]]

    def without(self, separated: np.ndarray) -> Self:
        """`separated` (2, rows) marks where the threshold above a row's class, or that below, runs away."""
        other = copy.copy(self)
        other.sides = self.sides * ~separated
        other.middle = np.setdiff1d(self.middle, self.classes[separated.any(axis=0)])
        return other

    def for_penalty(self) -> Likelihood:
        return ExpectedOrdinal(self)

    def _terms(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Columns A, offsets and weights of the terms log expit(theta @ A + offset)."""
        for rows, Z in self.design.blocks():
            for side, sign in enumerate((1, -1)):
                cut = self.classes[rows] - side
                A = sign * np.vstack([cut == np.arange(self.cuts)[:, None], -Z[1:]])
                yield A, -sign * self.offset[rows], self.sides[side, rows]

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        gaps, inner = np.diff(np.eye(len(theta)), axis=0)[self.middle - 1], self.totals[self.middle]
        odds = 1 / np.expm1(gaps @ theta)
        loglik = inner @ np.log(-np.expm1(-gaps @ theta))
        score, information = (inner * odds) @ gaps, (gaps.T * inner * odds * (1 + odds)) @ gaps
        for A, offset, weights in self._terms():
            eta = theta @ A + offset
            residual = weights * expit(-eta)
            loglik += weights @ log_expit(eta)
            score += A @ residual
            information += (A * (residual * expit(eta))) @ A.T
        return Derivatives(loglik, score, information)

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        design, cuts = self.design.whole()[1:].T, self.cuts
        thresholds = np.r_[-np.inf, theta[:cuts], np.inf]
        odds = 1 / np.expm1(np.diff(thresholds))[:, None]

        def of_rows(at: np.ndarray) -> Contributions:
            Z, weights, own = design[at], self.weights[at], (self.classes[at], np.arange(len(at)))
            eta = thresholds[:, None] - Z @ theta[cuts:] - self.offset[at]
            above, below = expit(-eta[1:]), expit(eta[:-1])  # (classes, rows) the chance of a class beyond
            P, shifts = expit(eta[1:]) * expit(-eta[:-1]) / (1 + odds), below - above
            by_threshold = (above + odds)[..., None] * np.eye(cuts + 1, cuts)[:, None]
            by_threshold -= (below + odds)[..., None] * np.eye(cuts + 1, cuts, -1)[:, None]
            scores = np.concatenate([by_threshold, shifts[..., None] * Z], axis=2)
            return Contributions(
                weights[:, None] * scores[own],
                np.sqrt(weights * P)[..., None] * scores,
                weights * shifts[own],
                weights * (P * shifts**2).sum(axis=0),
            )

        return of_rows


class ExpectedOrdinal(Likelihood):
    """The same likelihood with its expected information, on which Jeffreys' penalty rests.

    That is the observed information with each row's class replaced by its probabilities. The penalty rewards
    a shrinking gap between two thresholds as much as half a row of their class punishes it. So a class that
    weighs less than one row counts as one there.
    """

    def __init__(self, model: Ordinal) -> None:
        self.model, self.transform = copy.copy(model), model.transform
        self.model.totals, self._start = np.maximum(model.totals, 1), model.start()

    def start(self) -> np.ndarray:
        return self._start

    def _blocks(self, theta: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Minus the columns; the weights; the classes' chances; the chances below and above each cut."""
        model, cuts = self.model, self.model.cuts
        apart = -np.expm1(-np.diff(theta[:cuts]))[:, None]
        for rows, Z in model.design.blocks():
            eta = theta[:cuts, None] - theta[cuts:] @ Z[1:] - model.offset[rows]
            below, above = expit(eta), expit(-eta)
            P = np.concatenate([below[:1], below[1:] * above[:-1] * apart, above[-1:]])
            yield -Z[1:], model.weights[rows], P, below, above

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        cuts, (loglik, score, _, _) = self.model.cuts, self.model.derivatives(theta)
        gaps = np.diff(np.eye(len(theta))[:cuts], axis=0)
        odds, blocks = 1 / np.expm1(gaps @ theta), list(self._blocks(theta))
        curvatures = sum(P[1:-1] @ weights for _, weights, P, _, _ in blocks) * odds * (1 + odds)
        information = (gaps.T * curvatures) @ gaps
        for Z, weights, P, below, above in blocks:
            variances = weights * (P[:-1] + P[1:]) * below * above
            information[:cuts, :cuts] += np.diag(variances.sum(axis=1))
            information[:cuts, cuts:] += variances @ Z.T
            information[cuts:, cuts:] += (Z * variances.sum(axis=0)) @ Z.T
        information[cuts:, :cuts] = information[:cuts, cuts:].T

        def penalty_score(root: np.ndarray) -> np.ndarray:
            of_gaps = squared_norms(root @ gaps.T)
            total = -(of_gaps * curvatures * (1 + 2 * odds)) @ gaps
            through_gaps = -np.diff(np.r_[0, of_gaps * odds * (1 + odds), 0])[:, None]
            for Z, weights, P, below, above in blocks:
                white = root[:, cuts:] @ Z
                of_cuts = np.array([squared_norms(white + root[:, [cut]]) for cut in range(cuts)])
                slopes = of_cuts * (P[:-1] + P[1:]) * (above - below) + through_gaps
                of_cuts *= below * above
                slopes[1:] += of_cuts[:-1]
                slopes[:-1] -= of_cuts[1:]
                slopes *= weights * below * above
                total += np.r_[slopes.sum(axis=1), Z @ slopes.sum(axis=0)]
            return total / 2

        return Derivatives(loglik, score, information, penalty_score)

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        for Z, weights, P, below, above in self._blocks(theta):
            scales = np.sqrt(weights * (P[:-1] + P[1:]) * below * above)
            for unit, scale in zip(np.eye(self.model.cuts), scales, strict=True):
                A = np.vstack([np.outer(unit, np.ones(len(scale))), Z])
                yield (A * scale)[:, squared_norms(root @ A) >= CONCAVE]
