"""Counts, with or without a fixed effect for each stratum."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import amount
from separatrix.regression.family import Family
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Likelihood, Poisson, StratifiedPoisson
from separatrix.separation.check import separation_of
from separatrix.separation.result import Separation
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix


class PoissonFamily(Family):
    name, title, ratio, mean = "poisson", "Poisson regression", "rate ratio", "mean"
    plain_models = "a Poisson, a Poisson GLM"
    may_be_overdispersed = True

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        self.counts = data.outcome.incidents()
        self.events = self.totals * self.counts
        if data.strata is not None:
            self.has_intercept, self.mean = False, "relative_rate"
            if not self.events.any():
                raise InputError("Every count is 0, so nothing can be compared within the strata.")

    @cached_property
    def separation(self) -> Separation:
        """A stratum without a count is no part of the conditional likelihood, nor of its verdict."""
        if (strata := self.data.strata) is None:
            return separation_of(self.data)
        weights = self.totals * (np.bincount(strata, self.events) > 0)[strata]
        return separation_of(replace(self.data, weights=weights))

    def model(self, X: Matrix) -> Likelihood:
        if (strata := self.data.strata) is None:
            return Poisson(
                X, self.counts, weights=self.weights, offset=self.offset, intercept=self.has_intercept
            )
        return StratifiedPoisson(X, self.counts, strata, weights=self.weights, offset=self.offset)

    def about_outcome(self) -> str:
        return f"a total of {amount(self.events.sum())} for {self.data.outcome.name} in {self.size}"

    def about_model(self) -> list[str]:
        if self.data.strata is None:
            return []
        return [f"The likelihood is conditional on each stratum's total. {self.about_strata('a count')}"]
