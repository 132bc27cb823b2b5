"""Measure a saved model on labelled rows that it has not seen."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from separatrix.classify import measures
from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.evaluation.labelled import Labelled
from separatrix.classify.loading import Estimator
from separatrix.classify.measures import UNKNOWN, CalibrationBins, Estimate
from separatrix.classify.predict import Answers
from separatrix.classify.saving import stored_table
from separatrix.regression.regress import regress

LEAST_PROBABILITY = 1e-15  # a smaller one counts as this, so that logarithms are finite


class AgainstRest(NamedTuple):
    """How one class is told from all the others."""

    sensitivity: Estimate
    specificity: Estimate
    auc: Estimate


class Calibration(NamedTuple):
    """Of the positive class's probability or, with more than two classes, the predicted class's."""

    predicted: float  # the mean probability
    observed: Estimate  # the share of the cases that are in that class
    slope: Estimate  # of a logistic regression on the model's log odds
    bins: CalibrationBins


@dataclass(frozen=True)
class Evaluation:
    """Arrays follow `labels`. The model's priors, if it has any, replace the file's shares of the classes."""

    model: Estimator
    data: Labelled
    labels: list[Any]  # of two classes, the positive one is second
    chosen: np.ndarray  # (cases,) positions in `labels`
    scores: np.ndarray  # (cases, classes) higher where that class is likelier
    probabilities: np.ndarray | None  # (cases, classes)

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 2

    @cached_property
    def confusion(self) -> np.ndarray:
        """The weight of each true class, in a row, by predicted class."""
        count = len(self.labels)
        return np.bincount(self.data.sides * count + self.chosen, self.data.weights, count**2).reshape(
            count, -1
        )

    @property
    def totals(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def are_counts(self) -> bool:
        """Whether the weights are whole, and so are taken as numbers of cases."""
        return bool((self.data.weights % 1 == 0).all())

    @cached_property
    def costs_priors(self) -> CostsAndPriors | None:
        """None unless the model has two classes, and both occur."""
        if not (self.is_binary and self.totals.all()):
            return None
        return CostsAndPriors.read(self.model.costs, self.model.priors, np.array(self.labels), self.totals)

    @property
    def has_priors(self) -> bool:
        return bool(self.model.priors) and self.costs_priors is not None

    @property
    def priors(self) -> np.ndarray:
        """The classes' shares that the error, the cost, the log loss and the calibration speak of."""
        return self.totals / self.totals.sum() if self.costs_priors is None else self.costs_priors.priors

    @cached_property
    def error_in_file(self) -> Estimate:
        return measures.share(self.chosen != self.data.sides, self._counts())

    @cached_property
    def error(self) -> Estimate:
        return measures.weighted_sum(self._misses, self.priors) if self.has_priors else self.error_in_file

    @cached_property
    def cost(self) -> Estimate:
        """For each case. Its interval takes the classes' shares as given."""
        if self.costs_priors is None or not self.model.costs:
            return UNKNOWN
        return measures.weighted_sum(self._misses, self.costs_priors.costs * self.priors)

    @cached_property
    def by_class(self) -> list[AgainstRest]:
        found = []
        for side, scores in enumerate(self.scores.T):
            predicted, members = self.chosen == side, self.data.sides == side
            counts = self._counts(members) + self._counts(~members)
            rates = (
                rate(predicted, members, counts) for rate in (measures.sensitivity, measures.specificity)
            )
            found.append(AgainstRest(next(rates), next(rates), measures.auc(scores, members, counts)))
        return found

    @cached_property
    def log_loss(self) -> Estimate:
        if self.probabilities is None:
            return UNKNOWN
        sides = self.data.sides
        losses = -np.log(self.probabilities[np.arange(len(sides)), sides].clip(LEAST_PROBABILITY, 1))
        if not self.has_priors:
            return measures.mean_loss(losses, self._counts())
        parts = [measures.mean_loss(losses, self._counts(sides == side)) for side in (0, 1)]
        return measures.weighted_sum(parts, self.priors)

    @property
    def constant_log_loss(self) -> float:
        """That of giving every case the classes' shares."""
        return sum(share * math.log(1 / share) for share in self.priors.tolist() if share)

    @cached_property
    def calibration(self) -> Calibration | None:
        """None without probabilities, or if there is only one class to check them on."""
        if self.probabilities is None or np.count_nonzero(self.totals) < 2:
            return None
        sides, counts = self.data.sides, self._counts()
        if self.costs_priors is None:
            probability, holds = self.probabilities.max(axis=1), self.chosen == sides
            factors, slope = np.ones(2), UNKNOWN
        else:
            probability, holds = self.probabilities[:, 1], sides == 1
            factors, slope = self.costs_priors.to_population, _slope(self.probabilities, holds, counts)
        return Calibration(
            float(np.average(probability, weights=counts * factors[holds.astype(np.intp)])),
            Estimate(float(self.priors[1]), math.nan, math.nan)
            if self.has_priors
            else measures.share(holds, counts),
            slope,
            measures.calibration_bins(probability, holds, counts, factors),
        )

    def expected(self, name: str) -> float | None:
        """The "error" or the "cost" that the fit estimated for new data, if the model's file has it."""
        key = f"estimated_{name}"
        own = getattr(self.model, f"{key}_", None)
        value = (stored_table(self.model) or {}).get(key, own)
        return float(value) if isinstance(value, int | float) and math.isfinite(value) else None

    @property
    def _misses(self) -> list[Estimate]:
        """Each class's error rate."""
        return [Estimate(1 - hit, 1 - high, 1 - low) for (hit, low, high), _, _ in self.by_class]

    def _counts(self, among: np.ndarray | bool = True) -> np.ndarray:
        """Numbers of cases, 0 outside `among`. Fractional weights then add up to Kish's effective size."""
        weights = self.data.weights * among
        return weights if self.are_counts or not weights.any() else measures.in_effective_cases(weights)


def evaluate(model: Estimator, data: Labelled) -> Evaluation:
    decision, chosen, probabilities = Answers.of(model, data.design)
    order = data.order
    scores = np.column_stack([-decision, decision]) if decision.ndim == 1 else probabilities
    assert scores is not None
    return Evaluation(
        model,
        data,
        model.classes_[order].tolist(),
        np.argsort(order)[chosen],
        scores[:, order],
        None if probabilities is None else probabilities[:, order],
    )


def _slope(probabilities: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> Estimate:
    """By maximum likelihood, with its profile interval. Unknown if the log odds are constant or separate."""
    log_odds = np.diff(np.log(probabilities.clip(LEAST_PROBABILITY)))
    with suppress(ArithmeticError):
        fit = regress(log_odds, positive, sample_weight=counts, method="ml", n_jobs=1)
        if np.isfinite(fit.params).all():
            return Estimate(float(fit.params.iloc[1]), *fit.conf_int().iloc[1].tolist())
    return UNKNOWN
