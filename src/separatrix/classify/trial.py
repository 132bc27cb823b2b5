"""What a fitted estimator keeps until its held-out figures are wanted: its rows and its settings."""

import copy
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from separatrix.classify import folds
from separatrix.classify.copies import copy_groups
from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.folds import Folds, Split
from separatrix.classify.held_out import Answer
from separatrix.core.clock import Clock
from separatrix.core.cluster import if_alive
from separatrix.table.design import NO_PLACES, Design


@dataclass(frozen=True, eq=False)
class Trial:
    kind: type
    parameters: dict[str, Any]
    design: Design
    classes: np.ndarray
    labels: np.ndarray  # (rows,) positions in `classes`
    weights: np.ndarray
    groups: np.ndarray | None  # (rows,) 0, 1, ...
    splits: Sequence[Split]  # those of the caller's splitter, if there is one
    seed: int

    @classmethod
    def of(
        cls,
        estimator: Any,
        design: Design,
        classes: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray | None,
        splits: Sequence[Split] = (),
        seed: int = 0,
    ) -> "Trial":
        """Made of copies, since the caller may change the data or the settings after the fit."""
        parameters = {
            name: copy.copy(value) if isinstance(value, dict | list | np.ndarray) else value
            for name, value in estimator.get_params(deep=False).items()
        }
        in_folds = {"client": None, "progress": False, "random_state": seed} | (
            {"cv": None} if splits else {}
        )
        parameters = {name: in_folds.get(name, value) for name, value in parameters.items()}
        design = replace(design, X=design.matrix.copy(), given_eps=design.eps, places=NO_PLACES)
        return cls(type(estimator), parameters, design, classes, labels, weights.copy(), groups, splits, seed)

    @property
    def costs_priors(self) -> CostsAndPriors:
        totals = np.bincount(self.labels, self.weights)
        return CostsAndPriors.read(self.parameters["costs"], self.parameters["priors"], self.classes, totals)

    def folds(self, count: int | None) -> Folds:
        """The splitter's folds, or else `count` stratified ones. None leaves that to the table's size."""
        labels, weights, units, splits = self.labels, self.weights, self.groups, list(self.splits)
        # Leaving out one row or group at a time says what belongs together, and needs too many fits.
        parts = folds.parts_of(splits, len(labels)) if len(splits) > folds.SMALL_TABLE_FOLDS else None
        if parts is not None and count is None:
            units, splits = parts, []
        if units is None and not splits and not self._is_precomputed:
            units = copy_groups(self.design.matrix, labels, weights)
        if units is None:
            units = np.arange(len(labels))
        if splits:
            return Folds.given(labels, weights, units, splits)
        return Folds.dealt(labels, weights, units, count or folds.usual_count(units[weights > 0]), self.seed)

    def answer(self, train: np.ndarray, test: np.ndarray, clock: Clock, client: Any = None) -> Answer:
        """Fit a new estimator to the rows `train`, and predict the rows `test`."""
        present, shape = np.unique(self.labels[train]), (len(test), len(self.classes))
        scores = np.full(shape, -np.inf)
        if len(present) == 1:
            scores[:, present] = 0
            return Answer(np.full(len(test), present[0]), scores, np.exp(scores))
        changes: dict[str, Any] = {"client": if_alive(client), "time_limit": None}
        if math.isfinite(clock.remaining):
            changes["time_limit"] = clock.remaining
        if len(present) < len(self.classes):  # the costs and priors may name a class that these rows lack
            kept = self.costs_priors.in_order(present)
            changes |= {
                "costs": None if kept.costs.ndim == 2 and not kept.costs.any(axis=1).all() else kept.costs
            }
            changes["priors"] = kept.priors / kept.priors.sum()
        if inner := folds.splits_within(list(self.splits), train):
            changes["cv"] = inner
        model = self.kind(**{name: changes.get(name, value) for name, value in self.parameters.items()})
        groups = None if self.groups is None or not np.ptp(self.groups[train]) else self.groups[train]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(self._rows(train, train), self.classes[self.labels[train]], self.weights[train], groups)
        held = self._rows(test, train)
        decision, probabilities = model.decision_function(held), None
        scores[:, present] = np.column_stack([-decision, decision]) if decision.ndim == 1 else decision
        if hasattr(model, "predict_proba"):
            probabilities = np.zeros(shape)
            probabilities[:, present] = model.predict_proba(held)
        is_rough = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return Answer(scores.argmax(axis=1), scores, probabilities, is_rough)

    @property
    def _is_precomputed(self) -> bool:
        return self.parameters.get("kernel") == "precomputed"

    def _rows(self, rows: np.ndarray, train: np.ndarray) -> Design:
        """Some rows of the design. A precomputed kernel keeps only the columns of the training rows."""
        if self._is_precomputed:
            return Design(self.design.matrix[np.ix_(rows, train)], list(map(str, train)), rows)
        return self.design.take(rows)
