"""Fit a classifier to a table's rows, and estimate its error on new ones."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from separatrix.classify.base import cross_validate, forget_rows, performance_of
from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.fit.cases import Cases
from separatrix.classify.folds import FOLDS
from separatrix.classify.held_out import Predictions
from separatrix.classify.loading import Estimator
from separatrix.classify.performance import Performance
from separatrix.classify.saving import save_model
from separatrix.core.clock import Clock
from separatrix.core.errors import Interrupted
from separatrix.fewest.classifier import MinErrorClassifier
from separatrix.fewest.inequality import Inequality
from separatrix.kernels.classifiers import TunedKernelLogistic, TunedSVC
from separatrix.scorecards.classifier import ScorecardClassifier

ESTIMATORS: dict[str, Any] = {
    "svm": TunedSVC,
    "logistic": TunedKernelLogistic,
    "linear": MinErrorClassifier,
    "scorecard": ScorecardClassifier,
}


@dataclass(frozen=True)
class Fit:
    cases: Cases
    estimator: Estimator
    interrupted: bool
    held_out: Predictions | None = None  # by position in the estimator's classes; a card keeps none

    @cached_property
    def performance(self) -> Performance | None:
        """On new data from the population, for the positive class."""
        performance = performance_of(self.estimator)
        return performance and performance.for_class(self.position(1) if self.cases.is_binary else 1)

    @property
    def error(self) -> float | None:
        return self.estimator.estimated_error_

    @property
    def cost(self) -> float | None:
        return self.estimator.estimated_cost_

    def position(self, side: int) -> int:
        """Where one of the cases' labels is in the estimator's classes."""
        return self.estimator.classes_.tolist().index(self.cases.labels[side])

    def pair_errors(self) -> list[float | None]:
        """For each pair of classes, the held-out error between those two."""
        pairs = combinations(range(len(self.cases.labels)), 2)
        errors = [self.held_out.error_between(*pair) if self.held_out else np.nan for pair in pairs]
        return [None if np.isnan(error) else error for error in errors]

    @cached_property
    def costs_priors(self) -> CostsAndPriors:
        return self.cases.costs_priors(self.estimator)

    @property
    def priors(self) -> np.ndarray:
        """Each class's share of the population."""
        if self.cases.is_binary:
            return self.costs_priors.priors
        return np.bincount(self.cases.side, self.cases.weights) / self.cases.weights.sum()

    @property
    def rule(self) -> Inequality:
        """A linear model's hyperplane, turned towards the positive class."""
        model = self.estimator
        sign = 1 if model.classes_[1] == self.cases.labels[1] else -1
        return Inequality(sign * model.coef_[0], -sign * float(model.intercept_[0]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with what `predict` needs to find its columns in another file."""
        dataset = self.cases.dataset
        table = {
            **dataset.coding.to_record(),
            "target": dataset.response.name,
            "positive": self.cases.labels[1] if self.cases.is_binary else None,
            "id": dataset.id_name,
            "codes": dataset.codes,
            "missing": dataset.missing,
            "estimated_error": self.error,
            "estimated_cost": self.cost,
        }
        save_model(self.estimator, path, table)


def fit(cases: Cases, model: str, **parameters: Any) -> Fit:
    """Fit `ESTIMATORS[model](**parameters)`. After Ctrl-C, the best fit so far is returned.

    The fit has half of a time limit, and the folds have what it leaves.
    """
    cases.dataset.coding.to_record()  # a formula that cannot be saved is refused before the work
    estimator = ESTIMATORS[model](**parameters)
    limit, X = estimator.time_limit, cases.X_for(estimator)
    clock = Clock(limit)
    if isinstance(estimator, ScorecardClassifier):  # it runs its own folds, and names the levels and dates
        estimator.set_params(cv=FOLDS, pos_label=cases.labels[1])
        X = cases.design
    elif limit is not None:
        estimator.set_params(time_limit=limit / 2)
    if isinstance(estimator, MinErrorClassifier):
        estimator.set_params(fit_intercept=cases.dataset.design.fit_intercept)
        if limit is not None:  # it replaces the budget of rounds
            estimator.set_params(max_rounds=None)
    try:
        estimator.fit(X, cases.y, cases.weights, cases.groups)
        return Fit(cases, estimator, False, cross_validate(estimator, clock))
    except Interrupted:
        forget_rows(estimator)
        return Fit(cases, estimator, True)


def pairs_of(cases: Cases) -> list[tuple[int, int]]:
    """The pairs of classes, as positions in `cases.labels`, in the order of an estimator's attributes."""
    return list(combinations(np.argsort(cases.labels).tolist(), 2))
