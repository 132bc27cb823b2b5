"""Unordered classes, each with its own log odds against the first."""

import numpy as np

from separatrix.core.errors import InputError
from separatrix.regression.family import Classes, Values
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Likelihood, Multinomial
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix


class MultinomialFamily(Classes):
    name, title = "multinomial", "multinomial logistic regression"
    plain_models = "an MNLogit"

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        if self.offset is not None:
            raise InputError("The multinomial family takes no offset, since each class would need its own.")
        self.parts = self.labels[1:]

    def named(self, name: str, part: int) -> str:
        return f"{self.parts[part]}: {name}"

    def events_in(self, part: int) -> np.ndarray:
        return self.totals * (self.codes == part + 1)

    def model(self, X: Matrix) -> Likelihood:
        return Multinomial(X, self.codes, weights=self.weights, intercept=self.has_intercept)

    def separated(self) -> np.ndarray:
        (cone, is_strict, rows), marks = self.cone(), np.zeros((len(self.labels), len(self.codes)), bool)
        marks[cone.rivals, rows[cone.owners]] = is_strict
        return marks

    def about_model(self) -> list[str]:
        return [
            f"The odds are those of the class named, against {self.data.outcome.name} = {self.labels[0]}."
        ]

    def probabilities(self, X: Matrix, offset: np.ndarray, values: Values) -> np.ndarray:
        """Two infinite log odds may have a finite difference, which is then estimated for itself."""
        contrasts = self._contrasts(X)
        log_odds = np.array([values(contrast) for contrast in contrasts])
        probabilities = np.empty_like(log_odds)
        for side, own in enumerate(log_odds):
            with np.errstate(invalid="ignore"):
                gaps = log_odds - own
            gaps[side] = 0.0
            others, rows = np.nonzero(np.isnan(gaps))
            gaps[others, rows] = values(contrasts[others, rows] - contrasts[side, rows])
            with np.errstate(over="ignore"):
                probabilities[side] = np.where(
                    np.isposinf(gaps).any(axis=0), 0.0, 1 / np.exp(gaps).sum(axis=0)
                )
        return probabilities

    def gradients(self, X: Matrix, probabilities: np.ndarray) -> np.ndarray:
        factors = -probabilities[:, None] * probabilities
        for side, row in enumerate(factors):
            row[side] = -np.delete(row, side, axis=0).sum(axis=0)
        return np.einsum("abi,ij->aibj", factors[:, 1:], self.contrasts_at(X)).reshape(
            *probabilities.shape, -1
        )

    def _contrasts(self, X: Matrix) -> np.ndarray:
        """(classes, rows, coefficients) for each class's log odds."""
        rows = self.contrasts_at(X)
        return np.array([np.kron(unit, rows) for unit in np.eye(len(self.labels))[:, 1:]])
