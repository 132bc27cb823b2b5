"""Baseline-category logits."""

import copy
from collections.abc import Callable, Iterator
from itertools import combinations, combinations_with_replacement
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from separatrix.core.routines import Packed, Routine
from separatrix.regression.solver.cox_kernel import RiskSets, add_risk_sets, state_length
from separatrix.regression.solver.design import OrthonormalDesign, class_codes, column
from separatrix.regression.solver.likelihood import Contributions, Derivatives, Likelihood, squared_norms
from separatrix.regression.solver.risk_sets import Network

MOST_AS_RISK_SETS = 2**20  # multiplications for a point


class Multinomial(Likelihood):
    """Classes coded 0 to K - 1, with frequency weights. Class 0 is the baseline.

    The coefficients are those of class 1, intercept first, then those of class 2, and so on:
    `coef.reshape(K - 1, -1)` has a row for each class.
    """

    barred: np.ndarray | None = None  # (classes, rows) where the probability is 0

    def __init__(self, X: Any, classes: Any, *, weights: Any = None, intercept: bool = True) -> None:
        self.weights = column(weights, np.shape(X)[0], "weights", 1.0)
        self.classes, self.count = class_codes(classes, self.weights)
        self.design = OrthonormalDesign(X, self.weights, intercept)
        self.transform = np.kron(np.eye(self.count - 1), self.design.transform)

    def without(self, separated: np.ndarray) -> Self:
        """`separated` (classes, rows) marks the probabilities that tend to 0."""
        other = copy.copy(self)
        other.barred = separated
        return other

    @property
    def state_length(self) -> int:  # type: ignore[override]
        return state_length(rows := len(self.weights) * self.count, rows, len(self.transform))

    def compiled(self) -> tuple[Routine, Packed] | None:
        """Each row draws one class, as an event draws a row of a risk set.

        On a small table that is quicker.
        """
        K, size = self.count, len(self.transform)
        if self.barred is not None or (rows := len(self.weights) * K) * size**2 > MOST_AS_RISK_SETS:
            return None
        Z = np.einsum("ca,pn->ncap", np.eye(K)[:, 1:], self.design.whole(), order="C").reshape(rows, size)
        links = (network := Network(rows)).chain(np.arange(rows), np.arange(rows) % K == 0)
        events = np.bincount(np.arange(0, rows, K) + self.classes, self.weights, rows)
        draws, zeros = np.bincount(links[K - 1 :: K], self.weights), np.zeros(rows)
        return add_risk_sets, Packed(RiskSets(Packed(network.joins), size, Z, zeros, zeros, events, draws))  # type: ignore[arg-type]

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        K, p = self.count, self.design.size
        slopes = np.vstack([np.zeros(p), theta.reshape(K - 1, p)])
        loglik, score, information = 0.0, np.zeros((K, p)), np.zeros((K, p, K, p))
        shares = []
        for rows, Z in self.design.blocks():
            weights, observed = self.weights[rows], self.classes[rows] == np.arange(K)[:, None]
            scores = slopes @ Z
            if self.barred is not None:
                scores[self.barred[:, rows]] = -np.inf
            scores -= scores.max(axis=0)
            logs = scores - np.log(np.exp(scores).sum(axis=0))  # SciPy's log_softmax is slow on few rows
            shares.append(P := np.exp(logs))
            loglik += logs.sum(axis=0, where=observed) @ weights
            score += (np.where(observed, -np.expm1(logs), -P) * weights) @ Z.T
            # The covariance of the indicators is a sum over pairs of classes, in which nothing cancels.
            for a, b in combinations(range(K), 2):
                scaled = Z * np.sqrt(weights * P[a] * P[b])
                gram = scaled @ scaled.T
                for c, d in combinations_with_replacement((a, b), 2):
                    information[c, :, d] += gram if c == d else -gram
                information[b, :, a] -= gram

        def penalty_score(root: np.ndarray) -> np.ndarray:
            total, roots = np.zeros((K, p)), root.reshape(-1, K - 1, p).transpose(1, 0, 2)
            for P, (rows, Z) in zip(shares, self.design.blocks(), strict=True):
                mean = root @ (P[1:, None] * Z).reshape(len(root), -1)
                distances = np.array([squared_norms(mean), *(squared_norms(r @ Z - mean) for r in roots)])
                total += (self.weights[rows] * P * (distances - (P * distances).sum(axis=0))) @ Z.T
            return total[1:].ravel() / 2

        return Derivatives(
            loglik, score[1:].ravel(), information[1:, :, 1:].reshape(len(theta), -1), penalty_score
        )

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        design, indicators = self.design.whole().T, np.eye(self.count)

        def of_rows(at: np.ndarray) -> Contributions:
            Z, weights, observed = design[at], self.weights[at], self.classes[at]
            P = softmax(indicators[:, 1:] @ theta.reshape(self.count - 1, -1) @ Z.T, axis=0)
            surprises = indicators[:, None] - P.T  # (the class that occurs, rows, classes)
            scores = (surprises[..., 1:, None] * Z[:, None]).reshape(self.count, len(at), -1)
            return Contributions(
                weights[:, None] * scores[observed, np.arange(len(at))],
                np.sqrt(weights * P)[..., None] * scores,
                weights * (indicators[:, observed] - P),
                weights * P * (1 - P),
            )

        return of_rows

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        indicators = np.eye(self.count)[1:]
        for rows, Z in self.design.blocks():
            P = softmax(indicators.T @ theta.reshape(self.count - 1, -1) @ Z, axis=0)
            for a, b in combinations(range(self.count), 2):
                scaled = Z * np.sqrt(self.weights[rows] * P[a] * P[b])
                yield np.kron(indicators[:, [b]] - indicators[:, [a]], scaled)
