"""The measures of held-out predictions, with 95% intervals that allow for weights, units and folds."""

import math
from typing import Any, NamedTuple

import numpy as np

from separatrix.classify import measures
from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.held_out import Predictions
from separatrix.classify.measures import UNKNOWN, Estimate


class Performance(NamedTuple):
    """The error and the cost per case are the population's. The rest are known only for two classes."""

    error: Estimate
    cost: Estimate
    sensitivity: Estimate = UNKNOWN  # for the second class
    specificity: Estimate = UNKNOWN
    auc: Estimate = UNKNOWN

    @classmethod
    def without_intervals(cls, error: float, cost: float) -> "Performance":
        return cls(*(Estimate(float(value), math.nan, math.nan) for value in (error, cost)))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Performance":
        return cls(*(Estimate(*map(float, record[name])) for name in cls._fields))

    def to_record(self) -> dict[str, np.ndarray]:
        return {name: np.array(estimate) for name, estimate in self._asdict().items()}

    def for_class(self, position: int) -> "Performance":
        """With the class at `position`, 0 or 1, as the positive one."""
        return self if position else self._replace(sensitivity=self.specificity, specificity=self.sensitivity)


def measure(held: Predictions, costs_priors: CostsAndPriors) -> Performance:
    """All the measures."""
    wrong, every = held.chosen != held.labels, np.ones(len(held.rows), bool)
    priors, matrix = costs_priors.priors, costs_priors.matrix
    paid, dearest = matrix[held.labels, held.chosen], matrix.max(axis=1)
    members = [held.labels == side for side in range(len(priors))]
    misses = [_rate(held, wrong, among) for among in members]
    if (priors == costs_priors.shares).all():  # the classes' shares are then estimates too
        error = _rate(held, wrong, every)
        cost = measures.weighted_sum([_rate(held, paid / dearest.max(), every)], dearest.max())
    else:
        error = measures.weighted_sum(misses, priors)
        shares_of_dearest = [_rate(held, paid / dearest[held.labels], among) for among in members]
        cost = measures.weighted_sum(shares_of_dearest, dearest * priors)
    if len(priors) > 2:
        return Performance(error, cost)
    specificity, sensitivity = (Estimate(1 - miss, 1 - high, 1 - low) for miss, low, high in misses)
    return Performance(error, cost, sensitivity, specificity, _auc(held))


def standard_error_of_difference(
    first: Predictions, second: Predictions, costs_priors: CostsAndPriors
) -> float:
    """The standard error of the difference in cost per case between two models on the same folds."""
    labels, shares = first.labels, first.weights / first.weights.sum()
    prices = (costs_priors.costs * costs_priors.to_population)[labels]
    gaps = prices * (1.0 * (first.chosen != labels) - (second.chosen != labels))
    pulls = np.bincount(first.units, shares * (gaps - shares @ gaps))
    return math.sqrt(first.inflation * (pulls @ pulls))


def _rate(held: Predictions, values: np.ndarray, among: np.ndarray) -> Estimate:
    """The mean of values from 0 to 1, with Wilson's interval for the effective number of cases.

    That is Kish's number of units, raised by as much as the cases of a unit are seen to differ.
    """
    if not among.any():
        return UNKNOWN
    values, weights, units = values[among], held.weights[among], held.units[among]
    totals, sums = np.bincount(units, weights), np.bincount(units, weights * values)
    value, size = min(float(sums.sum() / totals.sum()), 1.0), measures.effective_size(totals)
    if len(values) > (count := np.count_nonzero(totals)) > 1:
        between = np.square(sums - value * totals).sum() * count / (count - 1)
        within = np.square(weights * (values - value)).sum()
        rows = measures.effective_size(np.bincount(held.rows[among], weights))
        size = max(size, rows * within / max(between, within, 1e-300))
    return Estimate(value, *map(float, measures.wilson(value, size / held.inflation)))


def _auc(held: Predictions) -> Estimate:
    """The AUC over the pairs within a fold, since two fits' scores need not share a scale or an origin.

    The variance is DeLong's, with the rows of a unit summed first.
    """
    positive, weights = held.labels == 1, held.weights
    pairs, in_order = np.zeros((2, len(weights)))  # the weight of each row's pairs, and of those ranked right
    for fold in range(held.fold_count):
        at = slice(*np.searchsorted(held.fold, [fold, fold + 1]))
        rank = np.unique(held.scores[at, 1], return_inverse=True)[1]
        negatives, positives = (np.bincount(rank, weights[at] * side[at]) for side in (~positive, positive))
        below, above = negatives.cumsum() - negatives / 2, positives[::-1].cumsum()[::-1] - positives / 2
        pairs[at] = weights[at] * np.where(positive[at], negatives.sum(), positives.sum())
        in_order[at] = weights[at] * np.where(positive[at], below[rank], above[rank])
    if not pairs.any():
        return UNKNOWN
    sizes = [measures.effective_size(np.bincount(held.units, pairs * side)) for side in (~positive, positive)]
    if (fewest := min(sizes)) <= 1:  # the fit without a class's one case tells nothing
        return UNKNOWN
    value = min(float(in_order.sum() / pairs.sum()), 1.0)
    pulls = np.bincount(held.units, (in_order - value * pairs) / (pairs.sum() / 2))
    variance = float(pulls @ pulls) * fewest / (fewest - 1)
    return measures.auc_interval(value, variance * held.inflation, fewest / held.inflation)
