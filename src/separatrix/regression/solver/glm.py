"""Families with one linear predictor and the canonical link: one pass over the rows for each derivative."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from separatrix.regression.solver.design import OrthonormalDesign
from separatrix.regression.solver.likelihood import (
    CONCAVE,
    LEAST_LEVERAGE,
    PARALLEL,
    Contributions,
    Derivatives,
    Likelihood,
    squared_norms,
)

MOST_UNCERTAIN = 300  # rows whose angles are worth comparing


class GLM(Likelihood):
    """With v the variance of a linear predictor, Firth's score is Z'(residual + v third cumulant / 2)."""

    def __init__(
        self, design: OrthonormalDesign, totals: np.ndarray, weights: np.ndarray, offset: np.ndarray
    ) -> None:
        self.design, self.transform = design, design.transform
        self.totals, self.weights, self.offset = totals, weights, offset  # totals = weights * outcome

    @abstractmethod
    def cumulants(self, eta: np.ndarray, rows: slice) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        """The rows' log likelihood, and each one's residual, variance and third cumulant, all weighted.

        `eta` may have a line for each of several fits.
        """

    @abstractmethod
    def link(self, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A finite linear predictor that is near to the outcome totals / weights."""

    def start(self) -> np.ndarray:
        total = self.weights.sum()
        level = self.link(self.totals.sum(), total)
        fitted = (Z @ (self.weights[rows] * (level - self.offset[rows])) for rows, Z in self.design.blocks())
        return np.sum(list(fitted), axis=0) / total

    def derivatives(
        self, theta: np.ndarray, guess: np.ndarray | None = None, *, informed: bool = True
    ) -> Derivatives:
        """With a `guess` at each row's v / 2, the score includes the penalty's as guessed, and
        `penalty_score` gives the rest. Unless `informed`, the information is left at 0."""
        loglik, score, information = 0.0, np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        thirds = []
        for rows, Z in self.design.blocks():
            part, residual, variance, third = self.cumulants(theta @ Z + self.offset[rows], rows)
            loglik += part
            score += Z @ (residual if guess is None else residual + third * guess[rows])
            thirds.append(third)
            if informed:
                scaled = Z * np.sqrt(variance)
                information += scaled @ scaled.T

        def penalty_score(root: np.ndarray) -> np.ndarray:
            total = np.zeros(len(theta))
            for third, (rows, Z) in zip(thirds, self.design.blocks(), strict=True):
                halves = squared_norms(root @ Z) / 2
                total += Z @ (third * (halves if guess is None else halves - guess[rows]))
            return total

        return Derivatives(loglik, score, information, penalty_score)

    def is_calm(self, theta: np.ndarray, root: np.ndarray) -> bool:
        variances = self.variances(root)
        if variances.max() < CONCAVE:
            return True
        _, _, weights, thirds = self.cumulants(self.predictor(theta), slice(None))
        state = weights, thirds / (weights + 1e-300), variances, root.T @ root
        return bool(self.are_calm(*(part[None] for part in state))[0])

    def are_calm(
        self, weights: np.ndarray, skews: np.ndarray, variances: np.ndarray, inverses: np.ndarray
    ) -> np.ndarray:
        """`is_calm` for several fits, from each row's variance, its third cumulant over that, and its v.

        A level of a factor has an intercept of its own, so the determinant has its total variance W as a
        factor, and no row outside it can take over from its rows. Where those are skewed alike, log W has no
        second peak. Then 1 / W, which is the intercept's part of v, does not count against them.
        """
        order, starts, codes = self.design.levels
        if len(starts):
            totals, alike = np.add.reduceat(weights[:, order], starts, 1), skews[:, order]
            spread = np.maximum.reduceat(alike, starts, 1) - np.minimum.reduceat(alike, starts, 1)
            variances = variances.copy()
            variances[:, order] -= ((spread <= 1) / (totals + 1e-300))[:, codes]
        leverages = weights * variances * (variances >= CONCAVE)
        are_calm = leverages.sum(axis=1) <= LEAST_LEVERAGE
        for at in np.flatnonzero(~are_calm & (leverages.max(axis=1) <= LEAST_LEVERAGE)):
            if len(rows := np.flatnonzero(leverages[at])) <= MOST_UNCERTAIN:
                Z = self.design.rows(rows)
                gram = Z.T @ inverses[at] @ Z
                parallel = gram**2 > PARALLEL * np.outer(gram.diagonal(), gram.diagonal())
                are_calm[at] = (parallel @ leverages[at, rows]).max() <= LEAST_LEVERAGE
        return are_calm

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        for rows, Z in self.design.blocks():
            uncertain = squared_norms(root @ Z) >= CONCAVE
            if uncertain.any():
                variance = self.cumulants(theta @ Z + self.offset[rows], rows)[2]
                yield Z[:, uncertain] * np.sqrt(variance[uncertain])

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        Z = self.design.whole().T
        _, residuals, variances, _ = self.cumulants(Z @ theta + self.offset, slice(None))
        return lambda at: Contributions(
            Z[at] * residuals[at, None],
            (Z[at] * np.sqrt(variances[at, None]))[None],
            residuals[at],
            variances[at],
        )

    def predictor(self, theta: np.ndarray) -> np.ndarray:
        return np.concatenate([theta @ Z for _, Z in self.design.blocks()]) + self.offset

    def variances(self, root: np.ndarray) -> np.ndarray:
        """The variance of each row's linear predictor. Times the row's own variance, it is the hat value."""
        return np.concatenate([squared_norms(root @ Z) for _, Z in self.design.blocks()])

    def without(self, separated: np.ndarray) -> Self:
        """`separated` holds the rows, as positions or a mask."""
        other, factors = copy.copy(self), np.ones(len(self.weights))
        factors[separated] = 0.0
        other.totals, other.weights = self.totals * factors, self.weights * factors
        return other
