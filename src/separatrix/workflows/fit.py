"""Fitting an estimator to a file's rows, and estimating its error on new ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from separatrix.api.estimators.loading import Estimator
from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.api.estimators.tuned import TunedKernelLogistic, TunedSVC
from separatrix.api.estimators.validation import read_splits, take_rows
from separatrix.core.cluster import if_alive
from separatrix.core.errors import InputError, Interrupted
from separatrix.files.dataset import Dataset
from separatrix.files.response import Label, find_label
from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.workflows.inequality import Inequality

ESTIMATORS: dict[str, Any] = {"svm": TunedSVC, "logistic": TunedKernelLogistic, "linear": MinErrorClassifier}
FOLDS = 5
PIECES = 20  # a grouped line's trials are dealt into the folds in at most this many parts


@dataclass(frozen=True)
class Cases:
    """A dataset in the units that are held out one by one."""

    X: Any
    side: np.ndarray  # 1 for the positive class
    weights: np.ndarray
    groups: np.ndarray | None
    labels: list[Label]  # of one type
    target: str

    @classmethod
    def of(cls, dataset: Dataset) -> "Cases":
        response = dataset.response
        X, at = dataset.X, np.arange(len(response.rows))
        weights = np.ones(len(at)) if response.weights is None else response.weights
        if response.grouped:
            pieces = np.clip(weights, 1, PIECES).astype(np.intp)
            at = np.repeat(at, pieces)
            X, weights = take_rows(X, at), (weights / pieces)[at]
        groups = None
        if dataset.ids is not None:
            lines, line_of = np.unique(response.rows, return_inverse=True)
            names, name_of = np.unique(dataset.row_names(lines), return_inverse=True)
            groups = name_of[line_of[at]] if 1 < len(names) < len(lines) else None
        labels = np.array(response.classes).tolist()
        return cls(X, response.positive[at].astype(np.intp), weights, groups, labels, response.name)

    @property
    def y(self) -> np.ndarray:
        return np.array(self.labels)[self.side]

    def costs_priors(self, estimator: Estimator) -> CostsAndPriors:
        """In the order of `labels`."""
        totals = np.bincount(self.side, self.weights)
        return CostsAndPriors.read(estimator.costs, estimator.priors, np.array(self.labels), totals)

    def rule(self, model: MinErrorClassifier) -> Inequality:
        """The model's hyperplane, turned towards the positive class."""
        sign = 1 if model.classes_[1] == self.labels[1] else -1
        return Inequality(sign * model.coef_[0], -sign * float(model.intercept_[0]))

    def read_assignments(self, items: Sequence[str], option: str) -> dict[Label, float] | None:
        values: dict[Label, float] = {}
        for item in items:
            name, equals, number = item.rpartition("=")
            if not equals:
                example = 0.05 if option == "--prior" else 3
                raise InputError(f"{option} is {item!r}; write LABEL=V, as in {self.labels[1]}={example}.")
            label = self.labels[find_label(name.strip(), self.labels, self.target, option)]
            if label in values:
                raise InputError(f"{option} names {label!r} twice; give each class once.")
            try:
                values[label] = float(number)
            except ValueError:
                values[label] = math.nan
            if not 0 < values[label] < (1 if option == "--prior" else math.inf):
                wanted = (
                    "a share between 0 and 1, such as 0.05 for 5%"
                    if option == "--prior"
                    else "a number above 0"
                )
                raise InputError(f"{option} is {item!r}; after the = give {wanted}.")
        if option == "--prior" and len(values) == 2 and abs(sum(values.values()) - 1) > 1e-6:
            raise InputError(f"The shares in --prior sum to {sum(values.values()):g}, not 1; one is enough.")
        return values or None


@dataclass(frozen=True)
class Outcome:
    estimator: Estimator
    error: float | None  # on new data from the population
    cost: float | None  # likewise, for each case
    interrupted: bool


def train(estimator: Estimator, cases: Cases) -> Outcome:
    if isinstance(estimator, MinErrorClassifier):
        return _train_linear(estimator, cases)
    try:
        estimator.fit(cases.X, cases.y, cases.weights, cases.groups)
    except Interrupted:
        return Outcome(estimator, estimator.estimated_error_, estimator.estimated_cost_, True)
    return Outcome(estimator, estimator.estimated_error_, estimator.estimated_cost_, False)


def _train_linear(estimator: MinErrorClassifier, cases: Cases) -> Outcome:
    """A time limit replaces the budget of rounds. The fit has half, and the folds share the other half."""
    costs_priors, y, limit = cases.costs_priors(estimator), cases.y, estimator.time_limit
    if limit is not None:
        estimator.set_params(max_rounds=None)
    try:
        estimator.set_params(time_limit=limit and limit / 2).fit(cases.X, y, cases.weights)
    except Interrupted:
        return Outcome(estimator, None, None, True)
    wrong = np.zeros(len(y), bool)
    refit = clone(estimator).set_params(time_limit=limit and limit / (2 * FOLDS), progress=False)
    splits = read_splits(FOLDS, cases.X, y, cases.side, cases.weights, cases.groups, estimator.random_state)
    try:
        for kept, held in splits:
            if np.ptp(cases.side[kept]) == 0:
                wrong[held] = y[held] != y[kept[0]]
            else:
                refit.set_params(client=if_alive(refit.client))
                refit.fit(take_rows(cases.X, kept), y[kept], cases.weights[kept])
                wrong[held] = refit.predict(take_rows(cases.X, held)) != y[held]
    except KeyboardInterrupt:
        return Outcome(estimator, None, None, True)
    mistakes = wrong * cases.weights * costs_priors.to_population[cases.side] / cases.weights.sum()
    return Outcome(estimator, float(mistakes.sum()), float(mistakes @ costs_priors.costs[cases.side]), False)
