"""A fitted card: what was found, the risk at each score, and the record of both in a model file."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from scipy.special import betaincinv, logit

from separatrix.classify.costs import CostsAndPriors, probabilities
from separatrix.classify.measures import in_population
from separatrix.classify.performance import Performance
from separatrix.scorecards.cards import Ranking, Scorecard
from separatrix.scorecards.held_out import HeldOut

CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class FittedCard:
    """Pairs hold the negative class first, then the positive one."""

    ranking: Ranking
    counts: np.ndarray  # (scores from 0 to the highest, 2) the cases of the fit
    costs_priors: CostsAndPriors
    held_out: HeldOut | None

    @property
    def card(self) -> Scorecard:
        return self.ranking.cards[0]

    @property
    def curve(self) -> tuple[float, float] | None:
        """The intercept and the slope of the population's log odds, on a card for risk."""
        if (curve := self.card.curve) is None:
            return None
        return curve.intercept + float(np.diff(np.log(self.costs_priors.to_population))[0]), curve.slope

    def risks(self) -> dict[str, np.ndarray]:
        """At each score that occurs, the share of positives with its Clopper-Pearson interval.

        A card for risk has its curve's value there too.
        """
        scores = np.flatnonzero(self.counts.sum(axis=1))
        negatives, positives = self.counts[scores].T
        tail = (1 - CONFIDENCE) / 2
        shares = {
            "risk": positives / (negatives + positives),
            "lower": np.where(positives > 0, betaincinv(positives, negatives + 1, tail), 0.0),
            "upper": np.where(negatives > 0, betaincinv(positives + 1, negatives, 1 - tail), 1.0),
        }
        shares = {name: in_population(p, self.costs_priors.to_population) for name, p in shares.items()}
        fitted = {"fitted": self.probabilities[scores, 1]} if self.card.curve else {}
        return {"score": scores, "cases": negatives + positives, "positives": positives, **shares, **fitted}

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(scores, 2) the population's: from the card's curve, or else from the observed risks."""
        scores, curve = np.arange(len(self.counts)), self.card.curve
        evidence = (curve.log_odds(scores) if curve else self._smoothed_log_odds()) + self.costs_priors.shift
        tiny = np.finfo(float).tiny
        evidence = np.where(  # none crosses to the wrong side of the threshold
            scores >= self.card.threshold, np.maximum(evidence, tiny), np.minimum(evidence, 0)
        )
        return probabilities(evidence, 1.0, self.costs_priors.costs)

    def _smoothed_log_odds(self) -> np.ndarray:
        """The observed risks, smoothed so that they rise with the score and stay off 0 and 1.

        Each score that occurs gains one case, split between the classes as the sample is, and isotonic
        regression pools the scores that are out of order.
        """
        from scipy.optimize import isotonic_regression

        seen, scores = np.flatnonzero(self.counts.sum(axis=1)), np.arange(len(self.counts))
        counts = self.counts[seen] + self.costs_priors.shares
        rising = isotonic_regression(counts[:, 1] / counts.sum(axis=1), weights=counts.sum(axis=1)).x
        return logit(np.interp(scores, seen, rising))

    def to_record(self) -> dict[str, Any]:
        costs_priors = self.costs_priors
        return {
            **msgspec.to_builtins(self.ranking),
            "counts": self.counts,
            "costs": costs_priors.costs,
            "priors": costs_priors.priors,
            "shares": costs_priors.shares,
            "held_out": self.held_out and _held_out_record(self.held_out),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], columns: int) -> "FittedCard":
        """Raises ValueError, TypeError or LookupError if the record is damaged."""
        ranking = msgspec.convert(record, Ranking)
        _number(ranking.lower)
        for card in ranking.cards:
            _check_card(card, columns)
        counts = np.array(record["counts"], float).reshape(sum(ranking.cards[0].points) + 1, 2)
        pairs = np.array([record["costs"], record["priors"], record["shares"], counts.sum(axis=0)], float)
        if not (np.isfinite(pairs).all() and pairs.min() > 0 and counts.min() >= 0):
            raise ValueError("its counts, costs or priors are not positive")
        held_out = None if record["held_out"] is None else _read_held_out(record["held_out"])
        return cls(ranking, counts, CostsAndPriors(*pairs[:3]), held_out)


def _held_out_record(held: HeldOut) -> dict[str, Any]:
    return held.summary() | {"card": held.card.to_record(), "logistic": held.logistic.to_record()}


def _read_held_out(record: dict[str, Any]) -> HeldOut:
    """Version 2 has the errors and the costs, but no intervals and no other measures."""
    card, logistic = (
        Performance.from_record(record[name])
        if name in record
        else Performance.without_intervals(
            _number(record[f"{prefix}error"]), _number(record[f"{prefix}cost"])
        )
        for name, prefix in (("card", ""), ("logistic", "logistic_"))
    )
    counts = (int(record[name]) for name in ("folds", "different_cards", "unproved"))
    return HeldOut(card, logistic, _number(record["standard_error"]), *counts)


def _check_card(card: Scorecard, columns: int) -> None:
    if len(card.points) != len(card.conditions) or min(card.points, default=1) < 1:
        raise ValueError("a card's points do not match its conditions")
    if not all(0 <= j < columns for condition in card.conditions for j in condition.columns):
        raise ValueError("a condition names no column")
    for value in (
        card.errors,
        *(each.cut for each in card.conditions),
        *(astuple(card.curve) if card.curve else ()),
    ):
        _number(value)


def _number(value: Any) -> Any:
    """A whole number stays one."""
    if not (isinstance(value, int | float) and np.isfinite(value)):
        raise ValueError(f"{value!r} is not a finite number")
    return value
