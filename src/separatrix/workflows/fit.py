"""Fit a classifier to a table's rows, and estimate its error on new ones."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from separatrix.api.estimators.loading import Estimator
from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.api.estimators.saving import save_model
from separatrix.api.estimators.tuned import TunedKernelLogistic, TunedSVC
from separatrix.api.estimators.validation import take_rows
from separatrix.core.cluster import if_alive
from separatrix.core.errors import Interrupted
from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.workflows.calibration import HeldOutProbabilities, held_out
from separatrix.workflows.cases import FOLDS, Cases
from separatrix.workflows.inequality import Inequality

ESTIMATORS: dict[str, Any] = {"svm": TunedSVC, "logistic": TunedKernelLogistic, "linear": MinErrorClassifier}


@dataclass(frozen=True)
class Fit:
    cases: Cases
    estimator: Estimator
    error: float | None  # on new data from the population
    cost: float | None  # likewise, for each case
    interrupted: bool

    @cached_property
    def costs_priors(self) -> CostsAndPriors:
        return self.cases.costs_priors(self.estimator)

    @property
    def rule(self) -> Inequality:
        """A linear model's hyperplane, turned towards the positive class."""
        model = self.estimator
        sign = 1 if model.classes_[1] == self.cases.labels[1] else -1
        return Inequality(sign * model.coef_[0], -sign * float(model.intercept_[0]))

    @cached_property
    def calibration(self) -> HeldOutProbabilities | None:
        """A kernel model's probabilities from refits. None after Ctrl-C, or if the rows are too few."""
        return None if self.interrupted else held_out(self.estimator, self.cases)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with what `predict` needs to find its columns in another file."""
        dataset = self.cases.dataset
        table = {
            "terms": dataset.coding.to_json(),
            "target": dataset.response.name,
            "positive": self.cases.labels[1],
            "id": dataset.id_name,
            "codes": dataset.codes,
            "missing": dataset.missing,
        }
        save_model(self.estimator, path, table)


def fit(cases: Cases, model: str, **parameters: Any) -> Fit:
    """Fit `ESTIMATORS[model](**parameters)`. After Ctrl-C, the best fit so far is returned."""
    estimator, interrupted = ESTIMATORS[model](**parameters), False
    try:
        if isinstance(estimator, MinErrorClassifier):
            return _fit_linear(estimator, cases)
        estimator.fit(cases.X, cases.y, cases.weights, cases.groups)
    except Interrupted:
        interrupted = True
    finally:
        estimator.set_params(client=None)  # later refits run on this machine
    return Fit(cases, estimator, estimator.estimated_error_, estimator.estimated_cost_, interrupted)


def _fit_linear(estimator: MinErrorClassifier, cases: Cases) -> Fit:
    """A time limit replaces the budget of rounds. The fit has half, and the folds share the other half."""
    costs_priors, y, limit = cases.costs_priors(estimator), cases.y, estimator.time_limit
    if limit is not None:
        estimator.set_params(max_rounds=None)
    try:
        estimator.set_params(time_limit=limit and limit / 2).fit(cases.X, y, cases.weights)
    except Interrupted:
        return Fit(cases, estimator, None, None, True)
    wrong = np.zeros(len(y), bool)
    refit = clone(estimator).set_params(time_limit=limit and limit / (2 * FOLDS), progress=False)
    try:
        for kept, held in cases.folds(estimator.random_state):
            if np.ptp(cases.side[kept]) == 0:
                wrong[held] = y[held] != y[kept[0]]
            else:
                refit.set_params(client=if_alive(refit.client))
                refit.fit(take_rows(cases.X, kept), y[kept], cases.weights[kept])
                wrong[held] = refit.predict(take_rows(cases.X, held)) != y[held]
    except KeyboardInterrupt:
        return Fit(cases, estimator, None, None, True)
    mistakes = wrong * cases.weights * costs_priors.to_population[cases.side] / cases.weights.sum()
    return Fit(
        cases, estimator, float(mistakes.sum()), float(mistakes @ costs_priors.costs[cases.side]), False
    )
