"""What a regression needs to know about its kind of outcome."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from separatrix.api.separation.check import separation_of
from separatrix.api.separation.diagnosis import unused_name
from separatrix.api.separation.result import Separation
from separatrix.core.errors import InputError
from separatrix.core.text import amount
from separatrix.data.inputs import Matrix, read_labels, read_numbers
from separatrix.data.reading import Data
from separatrix.solvers.regression import Binomial, Likelihood


class Coefficient(NamedTuple):
    name: str  # as in `Separation.coefficients`
    column: int | None  # of the design; None for an intercept


class Family(ABC):
    """The data as one kind of outcome. The defaults suit one linear predictor with an intercept."""

    name: ClassVar[str]
    title: ClassVar[str]  # of the model, within a sentence
    ratio: ClassVar[str]  # what exp(coefficient) is called
    mean: ClassVar[str]  # what a prediction is called
    methods: ClassVar[tuple[str, ...]] = ("firth", "ml")

    # For each row of the design, what the table adds up by level.
    events: np.ndarray
    totals: np.ndarray
    unit = "rows"  # what `totals` counts
    classes: np.ndarray | None = None

    def __init__(self, data: Data) -> None:
        self.data, self.design = data, data.design
        self.offset = read_offset(data)

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        """In the model's order, with those of aliased columns."""
        names = self.design.names
        intercept = [Coefficient(unused_name("intercept", names), None)] * self.design.fit_intercept
        return intercept + [Coefficient(name, column) for column, name in enumerate(names)]

    @cached_property
    def separation(self) -> Separation:
        return separation_of(self.data)

    @abstractmethod
    def model(self, X: Matrix) -> Likelihood:
        """The likelihood with `X`, which is the design's matrix without its aliased columns."""

    @abstractmethod
    def about_outcome(self) -> str:
        """What is modelled, and how often it occurs: "outcome = relapse in 68 of 117 rows"."""

    @abstractmethod
    def inverse_link(self, predictor: np.ndarray) -> np.ndarray: ...

    def contrasts_at(self, X: Matrix) -> np.ndarray:
        """For each row of `X`, the factors of the coefficients in its linear predictor."""
        X = X.toarray() if sparse.issparse(X) else X
        return np.column_stack([np.ones((len(X), int(self.design.fit_intercept))), X])

    def limits_at(self, X: Matrix) -> np.ndarray:
        """Where these rows' linear predictors go under separation, given that they are not finite."""
        return np.full(X.shape[0], np.nan)


class Logistic(Family):
    name, title, ratio, mean = "binomial", "logistic regression", "odds ratio", "probability"
    methods = ("firth", "flic", "flac", "mel", "ml")

    def __init__(self, data: Data) -> None:
        super().__init__(data)
        outcome, weights = data.outcome, data.weights
        if not data.is_plain:
            raise InputError(
                "This model is no plain logistic regression, and regress would fit another in its place; "
                "give a Logit, a binomial GLM with the logit link, or X and y."
            )
        if outcome.form == "single":
            self.classes, positive = read_labels(outcome.values, len(weights), one_class=True)
            self.events, self.totals = weights * positive, weights
        else:
            self.classes, counts = np.array([0, 1]), outcome.counts()
            self.events, self.totals = weights * counts[:, 0], weights * counts.sum(axis=1)
        if not self.totals.any():
            raise InputError("y counts no success and no failure; at least one row must have a trial.")
        if outcome.name is None:
            self.unit = "trials"
        elif (weights != 1).any():
            self.unit = "weight"

    def model(self, X: Matrix) -> Likelihood:
        failures = self.totals - self.events
        return Binomial(X, self.events, failures, offset=self.offset, intercept=self.design.fit_intercept)

    def about_outcome(self) -> str:
        outcome, total = self.data.outcome, amount(self.totals.sum())
        if outcome.name is None:
            return f"{amount(self.events.sum())} successes in {total} trials"
        assert self.classes is not None
        label = (outcome.class_names or self.classes.tolist())[-1]
        label = int(label) if isinstance(label, float) and label.is_integer() else label
        if len(self.classes) == 1 and not self.events.any():
            return f"{outcome.name} = {label}, which is no event, in every row"
        among = f"{total} by weight" if self.unit == "weight" else f"{total} rows"
        return f"{outcome.name} = {label} in {amount(self.events.sum())} of {among}"

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        return expit(predictor)

    def limits_at(self, X: Matrix) -> np.ndarray:
        return self.separation._diagnosis.limits_at(X)


FAMILIES: dict[str, type[Family]] = {family.name: family for family in (Logistic,)}


def read_offset(data: Data) -> np.ndarray | None:
    if (given := data.vectors.get("offset")) is None:
        return None
    return np.array(read_numbers(given, "offset", len(given), "")[0])
