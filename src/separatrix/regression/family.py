"""What a regression needs to know about its kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError
from separatrix.core.text import amount, counted, series
from separatrix.regression.sampling import Sampling
from separatrix.regression.solver import Likelihood
from separatrix.separation.check import separation_of
from separatrix.separation.families.diagnosis import FamilyDiagnosis
from separatrix.separation.families.names import class_names, coefficient_names
from separatrix.separation.result import Separation
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix, read_numbers
from separatrix.table.matrices import dense

Values = Callable[[np.ndarray], np.ndarray]  # from contrasts to their estimates, which may be infinite or NaN


class Coefficient(NamedTuple):
    name: str  # as in `Separation.coefficients`
    column: int | None  # of the design; None for an intercept or a threshold
    part: int = 0  # which of several linear predictors it belongs to


class Family(ABC):
    """The data as one kind of outcome. The defaults suit one linear predictor with a log link.

    A *contrast* has a factor for each of `coefficients`.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # of the model, within a sentence
    ratio: ClassVar[str]  # what exp(coefficient) is called
    plain_models: ClassVar[str]  # those of statsmodels that have this likelihood
    methods: ClassVar[tuple[str, ...]] = ("firth", "ml")  # the first is the default

    mean: str  # what a prediction is called
    classes: np.ndarray | None = None
    may_be_overdispersed = False
    model_rows: np.ndarray | slice = slice(None)  # those of the design that the likelihood is given
    parts: Sequence[str] = ()  # if each class has its own linear predictor, their names

    def __init__(self, data: Data, sampling: Sampling) -> None:
        """`self.data` has the frequencies as its weights, so with sampling weights it counts rows."""
        if not data.is_plain:
            raise InputError(
                f"This model is no plain {self.title}, and regress would fit another in its place; "
                f"give {self.plain_models}, or X and y."
            )
        frequencies, weights = sampling.split(data.weights)
        self.sampling, self.sampling_weights = (
            sampling,
            np.ones(len(frequencies)) if weights is None else weights,
        )
        self.weight_type = (
            "sampling" if weights is not None else "frequency" if (frequencies != 1).any() else None
        )
        self._given, data = data, replace(data, weights=frequencies)
        self.data, self.design = data, data.design
        self.offset, self.has_intercept = read_offset(data), data.design.fit_intercept
        # For each row of the design, what the table adds up by level.
        self.events, self.totals = np.full(len(data.weights), np.nan), data.weights
        self.unit = "weight" if self.weight_type == "frequency" else "rows"  # what `totals` counts

    def with_columns(self, columns: list[int]) -> Self:
        """The same outcome and rows, with only these columns of the design."""
        return type(self)(replace(self._given, design=self.design.with_columns(columns)), self.sampling)

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        """In the model's order, with those of aliased columns."""
        named = coefficient_names(self.data)
        each = len(named) // (len(self.parts) or 1)
        return [Coefficient(name, column, at // each) for at, (name, column) in enumerate(named)]

    @cached_property
    def terms(self) -> list[str]:
        """The term of each coefficient."""
        term_of = self.design.term_of or self.design.names
        return [name if column is None else term_of[column] for name, column, _ in self.coefficients]

    @cached_property
    def separation(self) -> Separation:
        return separation_of(self.data)

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """Each row's cluster, numbered from 0, if the variance comes from clusters or from single rows."""
        if (given := self.data.vectors.get("cluster")) is not None:
            return pd.factorize(given)[0]
        return np.arange(len(self.totals)) if self.weight_type == "sampling" else None

    @cached_property
    def cluster_count(self) -> int:
        assert self.clusters is not None
        return len(np.unique(self.clusters[self.totals > 0]))

    @property
    def size(self) -> str:
        """How much data there is, and how it was sampled."""
        parts = [f"{amount(self.totals.sum())} {'by weight' if self.unit == 'weight' else self.unit}"]
        if self.weight_type == "frequency":
            parts.append(f"from {counted(int(np.count_nonzero(self.totals)), 'row')} with frequency weights")
        if "cluster" in self.data.vectors:
            name = self.data.columns.get("cluster")
            parts.append(f"in {self.cluster_count:,} clusters" + (f" by {name}" if name else ""))
        if self.weight_type == "sampling":
            parts.append("with sampling weights")
        return ", ".join(parts)

    @property
    def weights(self) -> np.ndarray:
        """Of the rows in the likelihood."""
        return self.totals * self.sampling_weights

    @cached_property
    def origin(self) -> np.ndarray:
        """The row with which a model without an intercept compares others: each measurement at its mean."""
        X = self.design.matrix
        is_dummy = dense((X != 0).sum(axis=0) == (X == 1).sum(axis=0)).reshape(-1)
        return np.where(
            is_dummy | (not self.mean.startswith("relative")), 0.0, self.weights @ X / self.weights.sum()
        )

    @abstractmethod
    def model(self, X: Matrix) -> Likelihood:
        """The likelihood with `X`, which is the design's matrix without its aliased columns."""

    @abstractmethod
    def about_outcome(self) -> str:
        """What is modelled, and how often it occurs: "outcome = relapse in 68 of 117 rows"."""

    def separated(self) -> np.ndarray:
        """The verdict, as the model's `without` takes it."""
        is_separated = np.isin(self.design.rows, self.separation.separated_rows)
        if (strata := self.data.strata) is None:
            return is_separated
        return np.where(is_separated, len(strata) + np.arange(len(strata)), strata)  # each is a stratum alone

    def cone(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """The cone, which of its rows are strict, and the design's row for each of its observations."""
        diagnosis = self.separation._diagnosis
        assert isinstance(diagnosis, FamilyDiagnosis)
        return diagnosis.cone, diagnosis._split.is_strict, np.flatnonzero(self.totals)

    def about_model(self) -> list[str]:
        """Sentences that follow the one on standard errors."""
        return []

    def about_strata(self, lack: str, used: int | None = None) -> str:
        """By default the strata that are `used` are those with an event."""
        assert self.data.strata is not None
        count = np.count_nonzero(np.bincount(self.data.strata, self.totals))
        idle = count - (
            np.count_nonzero(np.bincount(self.data.strata, self.events)) if used is None else used
        )
        if not idle:
            return "There is 1 stratum." if count == 1 else f"There are {count:,} strata."
        return f"Of the {count:,} strata, {idle:,} cannot inform the fit, for lack of {lack}."

    def named(self, name: str, part: int) -> str:
        """What a column is called within one linear predictor."""
        return name

    def events_in(self, part: int) -> np.ndarray:
        return self.events

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(predictor)

    def contrasts_at(self, X: Matrix) -> np.ndarray:
        """For each row of `X`, the factors of one linear predictor's coefficients."""
        return np.column_stack([np.ones((X.shape[0], int(self.has_intercept))), dense(X) - self.origin])

    def limits_at(self, contrasts: np.ndarray) -> np.ndarray:
        """Where these contrasts go under separation, given that they are not finite."""
        return self.separation._diagnosis.limits_at(contrasts)


class Classes(Family):
    """A family that gives each row a probability for each of several classes."""

    ratio, mean = "odds ratio", "probability"

    def __init__(self, data: Data, sampling: Sampling) -> None:
        super().__init__(data, sampling)
        self.classes, self.codes = data.classes
        self.labels = class_names(data)

    def about_outcome(self) -> str:
        totals = np.bincount(self.codes, self.totals).tolist()
        shares = [f"{label} in {amount(total)}" for label, total in zip(self.labels, totals, strict=True)]
        if len(shares) > 8:
            return f"{len(shares)} classes of {self.data.outcome.name} in {self.size}"
        return f"{self.data.outcome.name} = {series(shares)} of {self.size}"

    @abstractmethod
    def probabilities(self, X: Matrix, offset: np.ndarray, values: Values) -> np.ndarray:
        """(classes, rows)"""

    @abstractmethod
    def gradients(self, X: Matrix, probabilities: np.ndarray) -> np.ndarray:
        """(classes, rows, coefficients) the derivatives of the probabilities."""


def read_offset(data: Data) -> np.ndarray | None:
    if (given := data.vectors.get("offset")) is None:
        return None
    return np.array(read_numbers(given, "offset", len(given), "")[0])
