"""Costs, population priors, the Bayes rule, and the two risks that tuning aims at.

`costs[label]` is the cost of misclassifying a true member of that class, and `priors[label]` is the
class's share of the population. The sample's own shares may differ (Lin, Lee and Wahba 2002). Costs may also
be a matrix of true by predicted class (Lee, Lin and Wahba 2004).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import expit

from separatrix.core.errors import InputError

# The type of an estimator's costs and priors: by label, or in the order of the sorted labels.
ByClass: TypeAlias = Mapping[Any, float] | Sequence[float] | Literal["balanced"] | None

CLEARANCE = 1e-9  # log odds stay this far from the rule's threshold, so rounding cannot cross it
WIDEST_RATIO = 1e12


@dataclass(frozen=True)
class CostsAndPriors:
    """Each array has shape (classes,), in the order of the sorted labels."""

    costs: np.ndarray  # or, for more than two classes, a matrix of true by predicted class
    priors: np.ndarray
    shares: np.ndarray  # of the sample's weight

    @classmethod
    def read(cls, costs: Any, priors: Any, classes: np.ndarray, totals: np.ndarray) -> "CostsAndPriors":
        shares = totals / totals.sum()
        population = read_priors(priors, classes, shares)
        if isinstance(costs, str):
            if costs != "balanced":
                raise InputError(f'costs is {costs!r}; give "balanced", a dict by label, or a pair.')
            costs = 1 / (len(classes) * population)  # the expected cost is then the classes' mean error rate
        return cls(read_costs(costs, classes), population, shares)

    @classmethod
    def neutral(cls, totals: np.ndarray) -> "CostsAndPriors":
        """Equal costs, in a population like the sample."""
        return cls(np.ones(len(totals)), totals / totals.sum(), totals / totals.sum())

    def in_order(self, order: Any) -> "CostsAndPriors":
        """For the classes at these positions."""
        costs = self.costs[order] if self.costs.ndim == 1 else self.costs[np.ix_(order, order)]
        return CostsAndPriors(costs, self.priors[order], self.shares[order])

    @property
    def constant_costs(self) -> np.ndarray:
        """The cost per case of always predicting each class."""
        return self.priors @ self.matrix

    @property
    def is_neutral(self) -> bool:
        return bool((self.matrix == 1 - np.eye(len(self.costs))).all() and (self.priors == self.shares).all())

    @property
    def matrix(self) -> np.ndarray:
        """The cost for each true class (row) and predicted class (column)."""
        return cost_matrix(self.costs)

    @cached_property
    def to_population(self) -> np.ndarray:
        """Class factors that make the sample stand for the population."""
        return self.priors / self.shares

    @cached_property
    def factors(self) -> np.ndarray:
        """For two classes, factors that make the sample's errors stand for the population's costs; mean 1."""
        factors = self.costs * self.to_population
        return np.ones(2) if factors[0] == factors[1] else factors / (self.costs @ self.priors)

    @cached_property
    def shift(self) -> float:
        """Added to the sample's log odds, it gives a value that is positive where the Bayes rule is."""
        return math.log(self.factors[1] / self.factors[0])


def read_costs(costs: Any, classes: np.ndarray) -> np.ndarray:
    """One for each class, or a matrix if the predicted class matters. What is not named costs 1."""
    if is_matrix(costs):
        values = _read_matrix(costs, classes)
    else:
        values = np.nan_to_num(_by_class(costs, classes, "costs"), nan=1.0)
    if values.max() > WIDEST_RATIO * values[values > 0].min():
        raise InputError(f"costs differ by a factor over {WIDEST_RATIO:g}; bring them closer together.")
    return values


def cost_matrix(costs: np.ndarray) -> np.ndarray:
    return costs if costs.ndim == 2 else costs[:, None] * (1 - np.eye(len(costs)))


def is_matrix(costs: Any) -> bool:
    """Whether the costs are a frame, a dict of dicts, or rows in the order of the sorted labels."""
    if isinstance(costs, Mapping):
        return any(isinstance(row, Mapping | list | tuple) for row in costs.values())
    if isinstance(costs, list | tuple):
        return any(isinstance(row, list | tuple | np.ndarray) for row in costs)
    return getattr(costs, "ndim", 0) == 2


def _read_matrix(costs: Any, classes: np.ndarray) -> np.ndarray:
    labels = classes.tolist()
    if hasattr(costs, "iterrows"):
        costs = {true: row.to_dict() for true, row in costs.iterrows()}
    matrix = 1 - np.eye(len(labels))
    for true, row in by_label(costs, labels, "costs").items():
        i = _position(true, labels, "costs")
        row = {label: row for label in labels if label != true} if isinstance(row, Real) else row
        for predicted, value in by_label(row, labels, f"costs[{true!r}]").items():
            j, name = _position(predicted, labels, "costs"), f"costs[{true!r}][{predicted!r}]"
            if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                raise InputError(f"{name} is {value!r}; give a finite number, 0 or more.")
            if i == j and value:
                raise InputError(
                    f"{name} is {value!r}, but a right prediction costs 0; subtract it from each cost of a "
                    f"true {true!r}, which changes no prediction."
                )
            matrix[i, j] = value
        if not matrix[i].any():
            raise InputError(f"costs has no price for misclassifying a true {true!r}; give one above 0.")
    dearest = matrix.max(axis=1)
    return dearest if (cost_matrix(dearest) == matrix).all() else matrix


def read_priors(priors: Any, classes: np.ndarray, shares: np.ndarray, name: str = "priors") -> np.ndarray:
    """The classes that are not named divide the rest of the population as they divide the sample."""
    values = _by_class(priors, classes, name)
    if (unnamed := np.isnan(values)).all():
        return shares
    values[unnamed] = (1 - np.nansum(values)) * (shares[unnamed] / shares[unnamed].sum())
    if values.min() < 1 / WIDEST_RATIO or abs(values.sum() - 1) > 1e-6:
        raise InputError(
            f"{name} is {priors!r}; give shares that lie between 0 and 1 and sum to 1, such as 0.05 for 5%."
        )
    return values / values.sum()


def by_label(given: Any, labels: list[Any], name: str) -> Mapping[Any, Any]:
    """Costs or priors, which may come by position: one for each of the sorted labels."""
    if isinstance(given, Mapping):
        return given
    if hasattr(given, "to_dict"):  # a pandas Series
        return given.to_dict()
    values = given.tolist() if isinstance(given, np.ndarray) else given
    if not (isinstance(values, list | tuple) and len(values) == len(labels)):
        raise InputError(
            f"{name} is {given!r}; give a dict by label, such as {{{labels[1]!r}: 0.2}}, or "
            f"{'a pair' if len(labels) == 2 else f'{len(labels)} numbers'} in the order of the sorted labels."
        )
    return dict(zip(labels, values, strict=True))


def _by_class(given: Any, classes: np.ndarray, name: str) -> np.ndarray:
    labels = classes.tolist()
    values = np.full(len(labels), np.nan)
    if given is None:
        return values
    for label, value in by_label(given, labels, name).items():
        at = _position(label, labels, name)
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"{name}[{label!r}] is {value!r}; give a finite number above 0.")
        values[at] = value
    return values


def _position(label: Any, labels: list[Any], name: str) -> int:
    if label not in labels:
        known = f"{', '.join(map(repr, labels[:-1]))} and {labels[-1]!r}"
        raise InputError(f"{name} names {label!r}, but the labels are {known}.")
    return labels.index(label)


def probabilities(decision: np.ndarray, slope: float, costs: np.ndarray) -> np.ndarray:
    """Population probabilities (rows, 2), whose cost rule names the second class where decision > 0."""
    evidence = slope * decision
    evidence = np.where(decision > 0, np.maximum(evidence, CLEARANCE), np.minimum(evidence, -CLEARANCE))
    log_odds = evidence + math.log(costs[0] / costs[1])
    return np.column_stack([expit(-log_odds), expit(log_odds)])


def fit_slope(decision: np.ndarray, y: np.ndarray, w: np.ndarray, costs_priors: CostsAndPriors) -> float:
    """The slope for `probabilities` that is likeliest for held-out decision values with weights `w`.

    The labels are softened as in Platt (1999), so that the slope is finite on separated data.
    """
    side = (y > 0).astype(np.intp)
    totals = np.bincount(side, w, 2)
    targets = np.array([1 / (totals[0] + 2), 1 - 1 / (totals[1] + 2)])[side]
    pull = w * costs_priors.to_population[side] * decision
    offset = math.log(costs_priors.costs[0] / costs_priors.costs[1])

    def derivative(log_slope: float) -> float:
        return float(pull @ (expit(math.exp(log_slope) * decision + offset) - targets))

    low, high = math.log(1e-3), math.log(1e3)
    if derivative(low) >= 0:
        return math.exp(low)
    if derivative(high) <= 0:
        return math.exp(high)
    from scipy.optimize import brentq

    return math.exp(brentq(derivative, low, high, xtol=1e-9))


def bayes_rule(
    probability: Any, *, costs: Any = None, classes: Any = None, priors: Any = None, shares: Any = None
) -> np.ndarray:
    """The labels of least expected cost. A tie goes to the earlier class.

    Parameters
    ----------
    probability : array of shape (rows, classes), or (rows,) for the second of two
        As `predict_proba` gives them.
    costs : dict, list, frame or matrix, optional
        By label or in the order of `classes`, the cost of misclassifying a true member. The default is 1.
        A frame, matrix or dict of dicts gives the cost of each true class (row) and predicted class (column).
    classes : list of labels, default 0, 1, ...
    priors, shares : dict or list, optional
        The classes' shares of the population, and of the sample that the probabilities describe. Give both
        or neither. Without them, the probabilities are taken for the population's.
    """
    p = _read_probability(probability)
    p = np.stack([1 - p, p], axis=-1) if p.ndim < 2 else p
    labels = np.arange(p.shape[-1]) if classes is None else np.asarray(classes)
    if p.ndim > 2 or labels.shape != p.shape[-1:] or len(labels) < 2:
        raise InputError(
            f"probability has shape {np.shape(probability)} for {labels.size} classes; give a column for "
            "each of two classes or more, or one probability for each row and two classes."
        )
    if (priors is None) != (shares is None):
        raise InputError("Probabilities go from the sample's shares to the priors; give both or neither.")
    if priors is not None:
        sample = read_priors(shares, labels, np.ones(len(labels)), "shares")
        p = p * (read_priors(priors, labels, sample) / sample)
    return labels[(p @ cost_matrix(read_costs(costs, labels))).argmin(axis=-1)]


def gckl(decision: Any, probability: Any, *, class_factors: Any = (1.0, 1.0)) -> float:
    """The generalized comparative Kullback-Leibler distance: the expected hinge loss on new labels.

    Parameters
    ----------
    decision : array of shape (rows,)
        The SVM's decision values f.
    probability : array of shape (rows,)
        The true probability p of the second class, under the scheme that drew the sample.
    class_factors : pair of float
        (L0, L1), as in a fitted estimator's `class_factors_`.

    Returns
    -------
    The mean of `L1 p max(1 - f, 0) + L0 (1 - p) max(1 + f, 0)`.
    """
    f, p = _read_pair(decision, probability)
    first, second = class_factors
    return float(np.mean(second * p * np.maximum(1 - f, 0) + first * (1 - p) * np.maximum(1 + f, 0)))


def ckl(log_odds: Any, probability: Any) -> float:
    """The comparative Kullback-Leibler distance: the expected log loss on new labels.

    Parameters
    ----------
    log_odds : array of shape (rows,)
        The fitted log odds f of the second class.
    probability : array of shape (rows,)
        Its true probability p.

    Returns
    -------
    The mean of `log(1 + exp(f)) - p f`.
    """
    f, p = _read_pair(log_odds, probability)
    return float(np.mean(np.logaddexp(0, f) - p * f))


def _read_probability(probability: Any) -> np.ndarray:
    p = np.asarray(probability, dtype=np.float64)
    outside = ~((p >= 0) & (p <= 1))
    if outside.any():
        raise InputError(f"probability holds {p[outside][0]}; give values from 0 to 1.")
    return p


def _read_pair(values: Any, probability: Any) -> tuple[np.ndarray, np.ndarray]:
    f, p = np.asarray(values, dtype=np.float64), _read_probability(probability)
    if f.shape != p.shape or f.ndim != 1:
        raise InputError(f"The arrays have shapes {f.shape} and {p.shape}; give one value each for a row.")
    return f, p
