"""Families with one linear predictor and the canonical link: one pass over the rows for each derivative."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from separatrix.core.routines import Packed, Routine
from separatrix.regression.solver.design import OrthonormalDesign
from separatrix.regression.solver.glm_kernel import Block, add_block, state_length
from separatrix.regression.solver.likelihood import (
    CONCAVE,
    QUICK,
    Contributions,
    Derivatives,
    Likelihood,
    are_diffuse,
    run_in_blocks,
    squared_norms,
)
from separatrix.regression.solver.points import Point


class GLM(Likelihood):
    """With v the variance of a linear predictor, Firth's score is Z'(residual + v third cumulant / 2)."""

    is_binomial: bool  # or else Poisson

    def __init__(
        self, design: OrthonormalDesign, totals: np.ndarray, weights: np.ndarray, offset: np.ndarray
    ) -> None:
        self.design, self.transform = design, design.transform
        self.totals, self.weights, self.offset = totals, weights, offset  # totals = weights * outcome

    @property
    def rows(self) -> int:  # type: ignore[override]
        return len(self.weights)

    @property
    def state_length(self) -> int:  # type: ignore[override]
        return state_length(self.rows, len(self.transform))

    @abstractmethod
    def link(self, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """A finite linear predictor that is near to the outcome totals / weights."""

    def start(self) -> np.ndarray:
        total = self.weights.sum()
        level = self.link(self.totals.sum(), total)
        fitted = (Z @ (self.weights[rows] * (level - self.offset[rows])) for rows, Z in self.design.blocks())
        return sum(fitted) / total

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        return run_in_blocks(add_block, self._blocks, theta, np.empty(self.state_length), informed)

    def compiled(self) -> tuple[Routine, Packed] | None:
        is_quick = self.design.stored is not None and self.design.stored.size * len(self.transform) <= QUICK
        return (add_block, self._block(0, self.design.whole())) if is_quick else None

    def cumulants(self, theta: np.ndarray, root: np.ndarray | None = None) -> np.ndarray:
        """Each row's residual, variance and third cumulant, all weighted; and with a `root`, its v."""
        state = np.empty(self.state_length)
        penalty_score = run_in_blocks(add_block, self._blocks, theta, state, False).penalty_score
        if root is not None and penalty_score:
            penalty_score(root)
        return state[: 4 * self.rows].reshape(4, -1)

    def largest_variance(self, root: np.ndarray) -> float:
        return max(squared_norms(root @ Z).max() for _, Z in self.design.blocks())

    def are_calm(self, points: Point, states: np.ndarray | None) -> np.ndarray:
        """A level of a factor has an intercept of its own, so the determinant has its total variance W as a
        factor, and no row outside it can take over from its rows. Where those are skewed alike, log W has no
        second peak. Then 1 / W, which is the intercept's part of v, does not count against them.
        """
        if states is None and all(self.largest_variance(root) < CONCAVE for root in points.root):
            return np.ones(len(points.cells), bool)
        if states is None:
            states = np.array(
                [self.cumulants(*each).ravel() for each in zip(points.theta, points.root, strict=True)]
            )
        cumulants = states[:, self.rows : 4 * self.rows].reshape(len(states), 3, -1)
        is_uncertain = cumulants[:, 2].max(axis=0) >= CONCAVE
        if not is_uncertain.any():
            return np.ones(len(states), bool)
        rows, starts, codes = self.design.by_level(is_uncertain)
        weights, thirds, variances = cumulants.take(rows, axis=2).transpose(1, 0, 2)
        shared = np.zeros(variances.shape)
        if len(starts):
            own, skews = slice(starts[0], None), thirds / (weights + 1e-300)
            spread = np.maximum.reduceat(skews, starts, 1) - np.minimum.reduceat(skews, starts, 1)
            shared[:, own] = ((spread <= 1) / (np.add.reduceat(weights, starts, 1) + 1e-300))[:, codes]
        return are_diffuse(
            weights, variances, shared, lambda at, some: points.root[at] @ self.design.rows(rows[some])
        )

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        _, weights, _, variances = self.cumulants(theta, root)
        for rows, Z in self.design.blocks():
            if (uncertain := variances[rows] >= CONCAVE).any():
                yield Z[:, uncertain] * np.sqrt(weights[rows][uncertain])

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        Z = self.design.whole().T
        residuals, variances, _, _ = self.cumulants(theta)
        return lambda at: Contributions(
            Z[at] * residuals[at, None],
            (Z[at] * np.sqrt(variances[at, None]))[None],
            residuals[at],
            variances[at],
        )

    def without(self, separated: np.ndarray) -> Self:
        """`separated` holds the rows, as positions or a mask."""
        other, factors = copy.copy(self), np.ones(len(self.weights))
        factors[separated] = 0.0
        other.totals, other.weights = self.totals * factors, self.weights * factors
        return other

    def _blocks(self) -> Iterator[Packed]:
        return (self._block(rows.start, Z) for rows, Z in self.design.blocks())

    def _block(self, first: int, Z: np.ndarray) -> Packed:
        Z, totals, weights, offset = map(np.ascontiguousarray, (Z, self.totals, self.weights, self.offset))
        return Packed(
            Block(Z, totals, weights, offset, len(Z), Z.shape[1], first, self.rows, self.is_binomial)
        )
