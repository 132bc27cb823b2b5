"""Fit a regression to a file's rows."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from separatrix.core.errors import InputError
from separatrix.readers.dataset import Dataset
from separatrix.regression.regress import regression_of
from separatrix.regression.result import Regression
from separatrix.regression.sampling import Sampling
from separatrix.regression.summary import Summary
from separatrix.separation.diagnosis import NO_DETAILS
from separatrix.separation.result import Separation


@dataclass(frozen=True)
class Regressed:
    """A fit, with its tables at one level. The verdict's rows count the file's data rows."""

    dataset: Dataset
    fit: Regression
    alpha: float
    summary: Summary
    table: pd.DataFrame
    contrasts: pd.DataFrame

    @cached_property
    def separation(self) -> Separation | None:
        """None if no verdict can be proved; the summary then says why."""
        try:
            return self.fit.separation if self.fit.separation.coefficients else None
        except NO_DETAILS:
            return None


def regress(
    dataset: Dataset, sampling: Sampling, method: str | None, intervals: str, alpha: float, jobs: int
) -> Regressed:
    try:
        fit = regression_of(dataset.data(), sampling, method, intervals, jobs)
    except ArithmeticError as error:
        raise InputError(str(error)) from None
    return Regressed(dataset, fit, alpha, fit.summary(alpha), fit.table(alpha), fit.contrasts(alpha))
