"""Probabilities for a file's rows from fits that did not see them."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from separatrix.api.estimators.validation import take_rows
from separatrix.core.errors import InputError
from separatrix.workflows.cases import FOLDS, Cases, refit_settings

ENOUGH_ROWS = 2000  # no further fold is fitted once so many rows are held out


class HeldOutProbabilities(NamedTuple):
    rows: np.ndarray
    probability: np.ndarray  # of the positive class
    is_rough: bool  # whether some fit fell short


def held_out(model: Any, cases: Cases) -> HeldOutProbabilities | None:
    """Refit a tuned `model` at its lambda and gamma, fold by fold. None if the rows are too few for that."""
    refit = clone(model).set_params(
        **refit_settings(model, model.lam_, model.gamma_),
        time_limit=model.time_limit and model.time_limit / FOLDS,
        progress=False,
    )
    X, y, weights, groups = cases.X_for(model), cases.y, cases.weights, cases.groups
    column = model.classes_.tolist().index(cases.labels[1])
    probability = np.full(len(y), np.nan)
    with warnings.catch_warnings(record=True) as shortfalls:
        warnings.simplefilter("always")
        try:
            for kept, held in cases.folds(model.random_state):
                refit.fit(
                    take_rows(X, kept), y[kept], weights[kept], None if groups is None else groups[kept]
                )
                probability[held] = refit.predict_proba(take_rows(X, held))[:, column]
                if np.count_nonzero(~np.isnan(probability)) >= ENOUGH_ROWS:
                    break
        except InputError:
            return None
    rows = np.flatnonzero(~np.isnan(probability))
    return HeldOutProbabilities(rows, probability[rows], bool(shortfalls))
