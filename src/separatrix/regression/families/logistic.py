"""Two classes, or successes and failures."""

import numpy as np
from scipy.special import expit

from separatrix.core.errors import InputError
from separatrix.core.text import amount, cell_text
from separatrix.regression.family import Family
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Binomial, Likelihood
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix


class BinomialFamily(Family):
    name, title, ratio, mean = "binomial", "logistic regression", "odds ratio", "probability"
    methods = ("firth", "flic", "flac", "mel", "ml")
    plain_models = "a Logit, a binomial GLM with the logit link"

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        outcome, weights = data.outcome, self.totals
        if outcome.form == "single":
            self.classes, positive = outcome.binary(one_class=True)
            self.events = weights * positive
        else:
            self.classes, counts = np.array([0, 1]), outcome.counts()
            self.events, self.totals = weights * counts[:, 0], weights * counts.sum(axis=1)
            self.may_be_overdispersed = bool(counts.sum(axis=1).max() > 1)
        if not self.totals.any():
            raise InputError("y counts no success and no failure; at least one row must have a trial.")
        if outcome.name is None:
            self.unit = "trials"

    def model(self, X: Matrix) -> Likelihood:
        successes, failures = self.sampling_weights * [self.events, self.totals - self.events]
        return Binomial(X, successes, failures, offset=self.offset, intercept=self.has_intercept)

    def about_outcome(self) -> str:
        outcome = self.data.outcome
        if outcome.name is None:
            return f"{amount(self.events.sum())} successes in {self.size}"
        assert self.classes is not None
        label = cell_text((outcome.class_names or self.classes.tolist())[-1])
        if len(self.classes) == 1 and not self.events.any():
            return f"{outcome.name} = {label}, which is no event, in every row"
        return f"{outcome.name} = {label} in {amount(self.events.sum())} of {self.size}"

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        return expit(predictor)

    def limits_at(self, contrasts: np.ndarray) -> np.ndarray:
        return super().limits_at(contrasts[:, int(self.has_intercept) :])
