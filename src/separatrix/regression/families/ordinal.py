"""Ranked classes, with proportional odds."""

import numpy as np
from scipy.special import expit

from separatrix.regression.family import Classes, Values
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Likelihood, Ordinal
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix


class OrdinalFamily(Classes):
    name, title = "ordinal", "ordinal logistic regression"
    plain_models = 'an OrderedModel with distr="logit"'

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        self.has_intercept = False

    def model(self, X: Matrix) -> Likelihood:
        return Ordinal(X, self.codes, weights=self.weights, offset=self.offset)

    def separated(self) -> np.ndarray:
        marks = np.array([self.codes < len(self.labels) - 1, self.codes > 0]) & (self.totals > 0)
        marks[marks.copy()] = self.cone()[1]  # in the order of the cone's rows
        return marks

    def about_model(self) -> list[str]:
        return [
            "A predictor's odds ratio is for a higher class, and is taken to be the same at every threshold. "
            "A threshold's line gives the odds of the classes below it, where every column is 0."
        ]

    def probabilities(self, X: Matrix, offset: np.ndarray, values: Values) -> np.ndarray:
        cuts = np.array([values(contrast) for contrast in self._contrasts(X)]) - offset
        cuts = np.pad(cuts, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0)))
        return np.where(cuts[:-1] > 0, -np.diff(expit(-cuts), axis=0), np.diff(expit(cuts), axis=0)) + 0.0

    def gradients(self, X: Matrix, probabilities: np.ndarray) -> np.ndarray:
        below, above = probabilities.cumsum(axis=0)[:-1], probabilities[::-1].cumsum(axis=0)[-2::-1]
        cumulative = (below * above)[:, :, None] * self._contrasts(X)
        return np.diff(cumulative, axis=0, prepend=0.0, append=0.0)

    def _contrasts(self, X: Matrix) -> np.ndarray:
        """(thresholds, rows, coefficients) for the log odds of the classes below each threshold."""
        rows = -self.contrasts_at(X)
        return np.array([np.c_[np.tile(unit, (len(rows), 1)), rows] for unit in np.eye(len(self.labels) - 1)])
