"""Fit a classifier to a table's rows, and estimate its error on new ones."""

import os
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.base import clone

from separatrix.api.estimators.loading import Estimator
from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.api.estimators.saving import save_model
from separatrix.api.estimators.scorecard import ScorecardClassifier
from separatrix.api.estimators.tuned import TunedKernelClassifier, TunedKernelLogistic, TunedSVC, performances
from separatrix.api.estimators.validation import take_rows
from separatrix.api.inequality import Inequality
from separatrix.core.cluster import if_alive
from separatrix.core.errors import InputError, Interrupted
from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.solvers.kernel.performance import Performance, rate
from separatrix.solvers.numerics.measures import UNKNOWN
from separatrix.workflows.calibration import HeldOutProbabilities, held_out
from separatrix.workflows.cases import FOLDS, Cases, refit_settings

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
    error: float | None  # on new data from the population
    cost: float | None  # likewise, for each case
    interrupted: bool
    performance: Performance | None = None  # of a kernel model, for the positive class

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

    @cached_property
    def calibration(self) -> HeldOutProbabilities | None:
        """A kernel model's probabilities from refits. None after Ctrl-C, or if the rows are too few."""
        return None if self.interrupted else held_out(self.estimator, self.cases)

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
    """Fit `ESTIMATORS[model](**parameters)`. After Ctrl-C, the best fit so far is returned."""
    cases.dataset.coding.to_record()  # a formula that cannot be saved is refused before the work
    estimator, interrupted = ESTIMATORS[model](**parameters), False
    if isinstance(estimator, ScorecardClassifier):
        return _fit_scorecard(estimator, cases)
    try:
        if isinstance(estimator, MinErrorClassifier):
            return _fit_linear(estimator.set_params(fit_intercept=cases.dataset.design.fit_intercept), cases)
        if not cases.is_binary:
            return _fit_many_classes(estimator, cases)
        estimator.fit(cases.X_for(estimator), cases.y, cases.weights, cases.groups)
    except Interrupted:
        interrupted = True
    finally:
        estimator.set_params(client=None)  # later refits run on this machine
    found = performances(estimator)[0]
    found = found if estimator.classes_[1] == cases.labels[1] else found.for_first_class()
    return Fit(cases, estimator, found.error.value, found.cost.value, interrupted, found)


def _fit_scorecard(estimator: ScorecardClassifier, cases: Cases) -> Fit:
    """The card gets the design, and not its bare matrix, to speak of the file's levels and dates."""
    design, interrupted = cases.design, False
    try:
        estimator.set_params(cv=FOLDS, pos_label=cases.labels[1]).fit(
            design, cases.y, cases.weights, cases.groups
        )
    except Interrupted:
        interrupted = True
    return Fit(cases, estimator, estimator.estimated_error_, estimator.estimated_cost_, interrupted)


def _fit_many_classes(estimator: TunedKernelClassifier, cases: Cases) -> Fit:
    """The fit has half of a time limit. For the error, each pair is refitted at its settings by folds."""
    limit, y, pairs = estimator.time_limit, cases.y, pairs_of(cases)
    try:
        estimator.set_params(time_limit=limit and limit / 2).fit(
            cases.X_for(estimator), y, cases.weights, cases.groups
        )
    except Interrupted:
        return Fit(cases, estimator, None, None, True)
    refit = clone(estimator).set_params(
        time_limit=limit and limit / (2 * FOLDS * len(pairs)), progress=False, client=None
    )
    worst = np.ones((len(y), len(cases.labels)))  # each class's least probability against another
    try:
        for kept, held in cases.folds(estimator.random_state):
            for pair, lam, gamma in zip(pairs, estimator.lam_, estimator.gamma_, strict=True):
                refit.set_params(**refit_settings(estimator, lam, gamma))
                shares = _pair_probabilities(refit, cases, pair, kept, held)
                cells = held[:, None], np.array(pair)
                worst[cells] = np.minimum(worst[cells], shares)
    except KeyboardInterrupt:
        return Fit(cases, estimator, None, None, True)
    groups = np.arange(len(y)) if cases.held_together is None else cases.held_together
    error = rate(worst.argmax(axis=1) != cases.side, cases.weights, groups)
    return Fit(cases, estimator, error.value, error.value, False, Performance(error, error, *[UNKNOWN] * 3))


def pairs_of(cases: Cases) -> list[tuple[int, int]]:
    """The pairs of classes, as positions in `cases.labels`, in the order of an estimator's attributes."""
    return list(combinations(np.argsort(cases.labels).tolist(), 2))


def _pair_probabilities(
    refit: TunedKernelClassifier, cases: Cases, pair: tuple[int, int], kept: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """(held, 2) from a fit to the kept rows of these two classes. With too few of them, their shares."""
    kept = kept[np.isin(cases.side[kept], pair)]
    second, weights = cases.side[kept] == pair[1], cases.weights[kept]
    groups = None if cases.groups is None else cases.groups[kept]
    try:
        refit.fit(take_rows(cases.X_for(refit), kept), second, weights, groups)
    except InputError:
        return np.bincount(second, weights, minlength=2) / (weights.sum() or 1.0)
    return refit.predict_proba(take_rows(cases.X_for(refit), held))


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
