"""What `evaluate` returns."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import separatrix
from separatrix.classify import measures
from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.measures import UNKNOWN, CalibrationBins, Estimate
from separatrix.document.blocks import Document
from separatrix.document.result import Result
from separatrix.table.description import Description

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


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result):
    """A model's `measures` on labelled rows. Print it.

    Arrays follow `labels`. The model's priors, if it has any, replace the rows' shares of the classes.
    """

    model: Any
    data: Description
    labels: list[Any]  # of two classes, the positive one is second
    sides: np.ndarray  # (cases,) each one's position in `labels`. A row of grouped data is two cases
    weights: np.ndarray
    clusters: np.ndarray | None  # (cases,) numbered from 0
    chosen: np.ndarray  # (cases,) positions in `labels`
    scores: np.ndarray  # (cases, classes) higher where that class is likelier
    probabilities: np.ndarray | None  # (cases, classes)

    @property
    def measures(self) -> pd.DataFrame:
        """Each measure's `value`, and the `lower` and `upper` end of its 95% interval.

        The rows are "error", "sensitivity", "specificity", "auc", "log_loss", "brier" and, if the model has
        costs, "cost". What is unknown is NaN.
        """
        rates = self.by_class[1]._asdict() if self.is_binary else dict.fromkeys(AgainstRest._fields, UNKNOWN)
        rows = {"error": self.error, **rates, "log_loss": self.log_loss, "brier": self.brier}
        rows |= {"cost": self.cost} if self.model._has_costs else {}
        return pd.DataFrame(list(rows.values()), list(rows))

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 2

    @cached_property
    def confusion(self) -> np.ndarray:
        """The weight of each true class, in a row, by predicted class."""
        count = len(self.labels)
        return np.bincount(self.sides * count + self.chosen, self.weights, count**2).reshape(count, -1)

    @property
    def totals(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def are_counts(self) -> bool:
        """Whether the weights are whole, and so are taken as numbers of cases."""
        return bool((self.weights % 1 == 0).all())

    @cached_property
    def costs_priors(self) -> CostsAndPriors | None:
        """None unless all the model's classes occur."""
        if not self.totals.all():
            return None
        model = self.model
        order = [model.classes_.tolist().index(label) for label in self.labels]
        totals = self.totals[np.argsort(order)]
        return CostsAndPriors.read(model.costs, model.priors, model.classes_, totals).in_order(order)

    @property
    def has_priors(self) -> bool:
        return self.model._has_priors and self.costs_priors is not None

    @property
    def priors(self) -> np.ndarray:
        """The classes' shares that the error, the cost, the log loss and the calibration speak of."""
        return self.totals / self.totals.sum() if self.costs_priors is None else self.costs_priors.priors

    @cached_property
    def error_in_file(self) -> Estimate:
        return measures.share(wrong := self.chosen != self.sides, self._counts(wrong))

    @cached_property
    def error(self) -> Estimate:
        return measures.weighted_sum(self._misses, self.priors) if self.has_priors else self.error_in_file

    @cached_property
    def cost(self) -> Estimate:
        """For each case. Its interval takes the classes' shares as given."""
        if self.costs_priors is None or not self.model._has_costs:
            return UNKNOWN
        if self.costs_priors.costs.ndim == 2:
            return self._mean(self.costs_priors.costs[self.sides, self.chosen])
        return measures.weighted_sum(self._misses, self.costs_priors.costs * self.priors)

    @cached_property
    def by_class(self) -> list[AgainstRest]:
        rates = []
        for side, scores in enumerate(self.scores.T):
            predicted, members = self.chosen == side, self.sides == side
            counts = self._counts(predicted, members) + self._counts(predicted, ~members)
            ranks = pd.Series(scores).rank().to_numpy()
            auc = measures.auc(scores, members, self._counts(ranks, members) + self._counts(ranks, ~members))
            hits = (rate(predicted, members, counts) for rate in (measures.sensitivity, measures.specificity))
            rates.append(AgainstRest(next(hits), next(hits), auc))
        return rates

    @cached_property
    def log_loss(self) -> Estimate:
        if self.probabilities is None:
            return UNKNOWN
        return self._mean(
            -np.log(self.probabilities[np.arange(len(self.sides)), self.sides].clip(LEAST_PROBABILITY, 1))
        )

    @cached_property
    def brier(self) -> Estimate:
        """The mean squared error of the event's probability; with more classes, summed over all of them."""
        if self.probabilities is None:
            return UNKNOWN
        squares = (self.probabilities - np.eye(len(self.labels))[self.sides]) ** 2
        return self._mean(squares[:, 1] if self.is_binary else squares.sum(axis=1))

    def _mean(self, losses: np.ndarray) -> Estimate:
        if not self.has_priors:
            return measures.mean_loss(losses, self._counts(losses))
        parts = [
            measures.mean_loss(losses, self._counts(losses, self.sides == side))
            for side in range(len(self.labels))
        ]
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
        sides, counts = self.sides, self._counts(self.sides if self.is_binary else self.chosen == self.sides)
        if self.costs_priors is None or not self.is_binary:
            probability, holds = self.probabilities[np.arange(len(sides)), self.chosen], self.chosen == sides
            if self.has_priors:
                factors = (self.priors / self.totals)[sides]
                counts = counts * factors * (counts.sum() / (counts @ factors))
            factors, slope = np.ones(2), UNKNOWN
        else:
            probability, holds = self.probabilities[:, 1], sides == 1
            factors, slope = (
                self.costs_priors.to_population,
                _slope(self.probabilities, holds, self.weights, self.clusters),
            )
        return Calibration(
            float(np.average(probability, weights=counts * factors[holds.astype(np.intp)])),
            Estimate(float(self.priors[1]), math.nan, math.nan)
            if self.has_priors and self.is_binary
            else measures.share(holds, counts),
            slope,
            measures.calibration_bins(probability, holds, counts, factors),
        )

    @cached_property
    def decision_curve(self) -> pd.DataFrame | None:
        """By `threshold`, the net benefit of treating the cases whose probability reaches it, and of all.

        That is true positives, less false ones times the threshold's odds, as a share of all cases (Vickers
        and Elkin 2006). None without probabilities of two classes.
        """
        if self.probabilities is None or self.costs_priors is None:
            return None
        thresholds, weights = np.arange(1, 100) / 100, self.weights * (self.priors / self.totals)[self.sides]
        reached = np.searchsorted(thresholds, self.probabilities[:, 1], "right")
        false, true = (
            np.bincount(reached, weights * (self.sides == side), 100)[::-1].cumsum()[::-1] for side in (0, 1)
        )
        odds = thresholds / (1 - thresholds)
        benefits = {"model": true[1:] - odds * false[1:], "treat_all": true[0] - odds * false[0]}
        return pd.DataFrame(benefits, pd.Index(thresholds, name="threshold"))

    def expected(self, name: str) -> float | None:
        """The "error" or the "cost" that the fit estimated for new data, if the model's file has it."""
        known = self.model._performances
        value = (
            getattr(known[0], name).value
            if len(known) == 1
            else getattr(self.model._origin, f"estimated_{name}")
        )
        return value if value is not None and math.isfinite(value) else None

    @property
    def _misses(self) -> list[Estimate]:
        """Each class's error rate."""
        return [Estimate(1 - hit, 1 - high, 1 - low) for (hit, low, high), _, _ in self.by_class]

    def _counts(self, values: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        """Numbers of cases for a mean of `values`, 0 outside `among`.

        Fractional weights add up to Kish's effective size. Clusters divide all by their design effect.
        """
        weights = self.weights * among
        if not weights.any():
            return weights
        counts = weights if self.are_counts else measures.in_effective_cases(weights)
        if self.clusters is None:
            return counts
        errors, sizes = values - np.average(values, weights=counts), np.bincount(self.clusters, counts)
        sums, clusters = np.bincount(self.clusters, counts * errors), np.count_nonzero(sizes)
        # Values that never vary say nothing of their correlation, so then each cluster counts as one case.
        spread = counts @ errors**2 * (clusters - 1) / clusters
        return counts / max(1, sums @ sums / spread if spread > 1e-12 else sizes @ sizes / sizes.sum())

    def __repr__(self) -> str:
        return f"<Evaluation: error {self.error.value:.1%} on {self.data.rows}; print it to see more>"

    def _document(self, full: bool) -> Document:
        from separatrix.classify.evaluation.views import document

        return document(self, full)

    def _record(self) -> dict[str, Any]:
        by_class = [
            {name: rate.record() for name, rate in rates._asdict().items()} for rates in self.by_class
        ]
        data, calibration = self.data.record(), self.calibration
        return {
            "data": {name: data[name] for name in ("rows", "dropped_rows", "target", "notes")},
            "estimator": type(self.model).__name__,
            "classes": self.labels,
            "costs": self.costs_priors and self.costs_priors.costs,
            "priors": self.priors,
            "confusion": self.confusion,
            **{
                name: getattr(self, name).record()
                for name in ("error", "error_in_file", "cost", "log_loss", "brier")
            },
            **(by_class[1] if self.is_binary else dict.fromkeys(AgainstRest._fields)),
            "by_class": by_class,
            "calibration": calibration
            and {
                "predicted": calibration.predicted,
                "observed": calibration.observed.record(),
                "slope": calibration.slope.record(),
                "bins": pd.DataFrame(calibration.bins._asdict()).to_dict("records"),
            },
            "decision_curve": None
            if (curve := self.decision_curve) is None
            else curve.reset_index().to_dict("records"),
            "estimated_error": self.expected("error"),
            "estimated_cost": self.expected("cost"),
        }


def _slope(
    probabilities: np.ndarray, positive: np.ndarray, weights: np.ndarray, clusters: np.ndarray | None
) -> Estimate:
    """By maximum likelihood, with its profile interval. Unknown if the log odds are constant or separate."""
    log_odds = np.diff(np.log(probabilities.clip(LEAST_PROBABILITY)))
    with suppress(ArithmeticError):
        fit = separatrix.regress(
            log_odds, positive, sample_weight=weights, cluster=clusters, method="ml", n_jobs=1
        )
        if np.isfinite(fit.params).all():
            return Estimate(float(fit.params.iloc[1]), *fit.conf_int().iloc[1].tolist())
    return UNKNOWN
