"""All the limits or tests of a binomial or Poisson fit at once, where the profile has a single branch.

Each search takes the steps of Venzon and Moolgavkar (1988), and each step serves all searches with a few
products of matrices. A search that does not settle, or that ends where another maximum may lie, is left to
`Profile`.
"""

from collections.abc import Iterator

import numpy as np

from separatrix.regression.solver.design import BLOCK_CELLS, STORED_CELLS
from separatrix.regression.solver.glm import GLM
from separatrix.regression.solver.likelihood import Point
from separatrix.regression.solver.optimizer import RADIUS, noise

MOST_STEPS = 25
SETTLED = 1e-9  # in log likelihood: the square of the last step's length, in standard errors


class Batch:
    def __init__(self, model: GLM, penalized: bool, top: Point) -> None:
        self.model, self.penalized, self.top, self.Z = model, penalized, top, model.design.whole()
        size, rows = self.Z.shape
        self.pairs, self.places = np.triu_indices(size), np.empty((size, size), np.intp)
        self.places[self.pairs] = self.places.T[self.pairs] = np.arange(len(self.pairs[0]))
        self.stored: list[tuple[slice, np.ndarray]] = []
        if rows * len(self.pairs[0]) <= 2 * STORED_CELLS:
            self.stored = list(self._products())
        self.most_searches = max(STORED_CELLS // 2 // max(rows, size**2), 1)

    def solve(self, fixed: np.ndarray, targets: np.ndarray, *, are_falls: bool) -> np.ndarray:
        """For each row of `fixed`, the upper limit for a fall or the fall at a value. NaN if in doubt."""
        answers = np.full(len(fixed), np.nan)
        for at in np.array_split(np.arange(len(fixed)), -(-len(fixed) // self.most_searches)):
            try:
                with np.errstate(all="ignore"):
                    answers[at] = self._search(fixed[at], targets[at], are_falls)
            except np.linalg.LinAlgError:  # some step went where the information is singular
                continue
        return answers

    def _search(self, fixed: np.ndarray, targets: np.ndarray, are_falls: bool) -> np.ndarray:
        answers, left = np.full(len(fixed), np.nan), np.arange(len(fixed))
        theta = self.top.theta[None]
        for _ in range(MOST_STEPS):
            value, gradient, curvature, state = self._evaluate(theta)
            sides = np.stack(np.broadcast_arrays(gradient, fixed), axis=2)
            solved = np.linalg.solve(curvature, sides)
            (twice_gain, pull), (_, variance) = (sides.transpose(0, 2, 1) @ solved).transpose(1, 2, 0)
            least, here = self.top.value - value - twice_gain / 2, (fixed * theta).sum(axis=1)
            if are_falls:
                push = np.sqrt(np.maximum(2 * (targets - least), 0) / variance)
                results = here + pull + push * variance
            else:
                push = (targets - here - pull) / variance
                results = np.maximum(least + push**2 * variance / 2, 0)
            step = solved[..., 0] + push[:, None] * solved[..., 1]
            length = ((gradient + push[:, None] * fixed) * step).sum(axis=1)
            is_settled = np.abs(length) + 1e-3 * (step**2).sum(axis=1) <= SETTLED + noise(self.top.value)
            if len(theta) == len(left) and is_settled.any():
                is_sound = is_settled & (value <= self.top.value + noise(self.top.value))
                if self.penalized:
                    is_sound[is_sound] = self.model.are_calm(*(part[is_sound] for part in state))
                answers[left[is_sound]] = results[is_sound]
            goes_on = ~is_settled & np.isfinite(length)
            if not goes_on.any():
                break
            theta = theta + step * np.minimum(RADIUS / np.abs(step @ self.Z).max(axis=1), 1)[:, None]
            left, theta, fixed, targets = (part[goes_on] for part in (left, theta, fixed, targets))
        return answers

    def _evaluate(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple]:
        """The objective, its gradient, about its curvature, and what `are_calm` takes."""
        model, step = self.model, max(BLOCK_CELLS // 8 // self.Z.shape[1], 1)
        eta = theta @ self.Z + model.offset
        parts = [model.cumulants(eta[at : at + step], slice(None)) for at in range(0, len(eta), step)]
        value, residuals, weights, thirds = map(np.concatenate, zip(*parts, strict=True))
        information = self._gram(weights)
        if not self.penalized:
            return value, residuals @ self.Z.T, information, ()
        value += np.log(np.linalg.cholesky(information).diagonal(axis1=1, axis2=2)).sum(axis=1)
        inverse, (first, second) = np.linalg.inv(information), self.pairs
        packed = inverse[:, first, second] * np.where(first == second, 1, 2)
        variances = np.hstack([packed @ products for _, products in self._products()])
        skews = thirds / (weights + 1e-300)
        # The penalty's curvature, but for the part that comes from how the hat values move.
        curvature = information + self._gram(weights * variances * (1 - skews**2) / 4)
        gradient = (residuals + thirds * variances / 2) @ self.Z.T
        return value, gradient, curvature, (weights, skews, variances, inverse)

    def _gram(self, weights: np.ndarray) -> np.ndarray:
        return np.sum([weights[:, at] @ products.T for at, products in self._products()], 0)[:, self.places]

    def _products(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Positions of rows, and in those rows the product of each pair of columns."""
        if self.stored:
            yield from self.stored
            return
        step = max(4 * BLOCK_CELLS // len(self.pairs[0]), 128)
        for start in range(0, self.Z.shape[1], step):
            Z = self.Z[:, start : start + step]
            yield slice(start, start + step), np.vstack([row * Z[at:] for at, row in enumerate(Z)])
