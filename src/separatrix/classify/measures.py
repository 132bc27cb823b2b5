"""How well predictions match labels, with 95% intervals.

Every `counts` holds numbers of cases, as `as_counts` makes them from weights. A measure of no cases is NaN.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

Z = 1.959963984540054  # the normal quantile of a two-sided 95% interval


class Estimate(NamedTuple):
    value: float
    lower: float
    upper: float

    def record(self) -> dict[str, float] | None:
        """For JSON; None if it is unknown."""
        return None if math.isnan(self.value) else self._asdict()


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def effective_size(weights: np.ndarray) -> float:
    """Kish's number of equal cases whose mean is as precise as one with these weights."""
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))


def as_counts(weights: np.ndarray) -> np.ndarray:
    """Whole weights are numbers of cases. Others are sampling weights of no fixed unit."""
    return weights if (weights % 1 == 0).all() else in_effective_cases(weights)


def in_effective_cases(weights: np.ndarray) -> np.ndarray:
    """The weights, scaled to add up to their effective size."""
    shares = weights / weights.max()
    return shares * (shares.sum() / (shares @ shares))


def wilson(share: Any, cases: Any) -> tuple[Any, Any]:
    """The ends of Wilson's score interval for a share of so many cases. Arrays are taken cell by cell."""
    half = Z * np.sqrt(cases * share * (1 - share) + Z**2 / 4)
    lower, upper = ((cases * share + Z**2 / 2 + step) / (cases + Z**2) for step in (-half, half))
    return np.clip(lower, 0, share), np.clip(upper, share, 1)


def share(holds: np.ndarray, counts: np.ndarray) -> Estimate:
    """The share of the cases for which something holds, with Wilson's interval."""
    if not (cases := float(counts.sum())):
        return UNKNOWN
    value = min(1.0, float(counts[holds].sum()) / cases)
    return Estimate(value, *map(float, wilson(value, cases)))


def sensitivity(predicted: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> Estimate:
    """The share of the positive cases that are predicted positive. Both masks are boolean."""
    return share(predicted[positive], counts[positive])


def specificity(predicted: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> Estimate:
    """The share of the negative cases that are predicted negative."""
    return share(~predicted[~positive], counts[~positive])


def weighted_sum(parts: Sequence[Estimate], factors: Any) -> Estimate:
    """A sum of independent estimates, such as the classes' error rates, times positive factors.

    The distances to each end add in quadrature (the method of variance estimates recovery).
    """
    value, lower, upper = np.array(parts).T * factors
    total = float(value.sum())
    return Estimate(total, total - math.hypot(*value - lower), total + math.hypot(*upper - value))


def mean_loss(losses: np.ndarray, counts: np.ndarray) -> Estimate:
    """The mean of values of 0 or more. They are skewed, so the interval is the normal one for its log."""
    if not (cases := float(counts.sum())):
        return UNKNOWN
    value = float(counts @ losses) / cases
    spread = Z * math.sqrt(_variance_of_mean(losses, counts)) / (value or 1.0)
    return Estimate(value, value * math.exp(-spread), value * math.exp(min(spread, 700)))


def auc(scores: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> Estimate:
    """The chance that a positive case outscores a negative one, with ties as halves. DeLong's interval."""
    negatives, positives = _by_score(scores, positive, counts)
    if not (fewest := float(min(negatives.sum(), positives.sum()))):
        return UNKNOWN
    below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
    above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
    value = float(np.clip(np.average(below, weights=positives), 0, 1))
    variance = _variance_of_mean(below, positives) + _variance_of_mean(above, negatives)
    return auc_interval(value, variance, fewest)


def auc_interval(value: float, variance: float, fewest: float) -> Estimate:
    """An AUC with the normal interval for its logit.

    Where the variance is 0 or unknown, as on separated classes, it is Wilson's for the `fewest` cases in a
    class, whose variance no AUC exceeds.
    """
    if not variance > 1e-24:  # rounding
        return Estimate(value, *map(float, wilson(value, fewest)))
    half = Z * math.sqrt(variance) / (value * (1 - value))
    return Estimate(value, float(expit(logit(value) - half)), float(expit(logit(value) + half)))


def roc_curve(scores: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(2, points) the false and the true positive rate, as the threshold falls. Both classes must occur."""
    reached = np.cumsum(np.pad(_by_score(scores, positive, counts)[:, ::-1], ((0, 0), (1, 0))), axis=1)
    return reached / reached[:, -1:]


class CalibrationBins(NamedTuple):
    """Groups of cases with similar predictions. The shares are the population's."""

    cases: np.ndarray
    predicted: np.ndarray  # the mean probability
    observed: np.ndarray  # the share of positives, and the ends of its interval
    lower: np.ndarray
    upper: np.ndarray


def calibration_bins(
    probability: np.ndarray, positive: np.ndarray, counts: np.ndarray, to_population: np.ndarray
) -> CalibrationBins:
    """Equal parts of the sample. The classes' factors carry its shares and their Wilson intervals over."""
    probability, positive, counts = (values[counts > 0] for values in (probability, positive, counts))
    parts = int(np.clip(np.sqrt(counts.sum()) / 2.5, 2, 12))
    cuts = np.quantile(probability, np.arange(1, parts) / parts, weights=counts, method="inverted_cdf")
    bins = np.unique(np.searchsorted(cuts, probability), return_inverse=True)[1]
    population = counts * to_population[positive.astype(np.intp)]
    predicted = np.bincount(bins, population * probability) / np.bincount(bins, population)
    cases = np.bincount(bins, counts)
    observed = np.bincount(bins, counts * positive) / cases
    shares = (in_population(part, to_population) for part in (observed, *wilson(observed, cases)))
    return CalibrationBins(cases, predicted, *shares)


def in_population(shares: Any, to_population: np.ndarray) -> Any:
    """A sample's shares of positives, once the negative and positive cases are scaled by these factors."""
    first, second = to_population
    return second * shares / (second * shares + first * (1 - shares))


def _by_score(scores: np.ndarray, positive: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(2, distinct scores) the negative and the positive cases at each score, from the lowest."""
    rank = np.unique(scores, return_inverse=True)[1]
    return np.array([np.bincount(rank, counts * side) for side in (~positive, positive)])


def _variance_of_mean(values: np.ndarray, counts: np.ndarray) -> float:
    if (cases := float(counts.sum())) <= 1:
        return math.nan
    return float(counts @ (values - counts @ values / cases) ** 2) / (cases * (cases - 1))
