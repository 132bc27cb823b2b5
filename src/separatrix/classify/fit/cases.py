"""A table's rows as an estimator takes them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.loading import Estimator
from separatrix.classify.validation import take_rows
from separatrix.readers.dataset import Dataset
from separatrix.readers.response import Label
from separatrix.table.design import Design

PIECES = 20  # a grouped line's trials are dealt into the folds in at most this many parts


def is_additive(estimator: Estimator) -> bool:
    return getattr(estimator, "kernel", None) == "additive"


@dataclass(frozen=True)
class Cases:
    """A dataset in the units that are held out one by one."""

    X: Any
    side: np.ndarray  # the position in `labels`; of two classes, 1 for the positive one
    weights: np.ndarray
    groups: np.ndarray | None
    labels: list[Label]  # of one type
    dataset: Dataset

    @classmethod
    def of(cls, dataset: Dataset) -> "Cases":
        response = dataset.response
        X, at = dataset.X, np.arange(len(response.rows))
        weights = np.ones(len(at)) if response.weights is None else response.weights
        if response.grouped:
            pieces = np.clip(weights, 1, PIECES).astype(np.intp)
            at = np.repeat(at, pieces)
            # Whole trials make whole pieces, which would otherwise pass for sampling weights.
            each, rest = np.divmod(weights[at], pieces[at])
            place = np.arange(len(at)) - (np.cumsum(pieces) - pieces)[at]
            X, weights = take_rows(X, at), each + np.clip(rest - place, 0, 1)
        groups = None
        if dataset.ids is not None:
            lines, line_of = np.unique(response.rows, return_inverse=True)
            names, name_of = np.unique(dataset.row_names(lines), return_inverse=True)
            groups = name_of[line_of[at]] if 1 < len(names) < len(lines) else None
        labels = np.array(response.classes).tolist()
        return cls(X, response.sides[at], weights, groups, labels, dataset)

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 2

    @property
    def y(self) -> np.ndarray:
        return np.array(self.labels)[self.side]

    @cached_property
    def design(self) -> Design:
        """X with the file's terms, levels and dates."""
        return replace(self.dataset.design, X=self.X, rows=np.arange(len(self.side)))

    def X_for(self, estimator: Estimator) -> Any:
        """An additive model needs to know the terms. The other kernels take the bare columns."""
        return self.design if is_additive(estimator) else self.X

    def costs_priors(self, estimator: Estimator) -> CostsAndPriors:
        """In the order of `labels`."""
        totals = np.bincount(self.side, self.weights)
        return CostsAndPriors.read(estimator.costs, estimator.priors, np.array(self.labels), totals)
