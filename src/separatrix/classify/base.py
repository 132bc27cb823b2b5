"""What all the estimators share: their held-out figures, and how they are saved and copied."""

import copy
import math
import os
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from separatrix.classify.folds import FOLDS
from separatrix.classify.held_out import Predictions, hold_out
from separatrix.classify.performance import Performance, measure
from separatrix.classify.saving import save_model
from separatrix.classify.trial import Trial
from separatrix.core.clock import Clock
from separatrix.core.errors import Interrupted

if TYPE_CHECKING:
    import pandas as pd


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """A `client` is a live connection, so clones share it and pickles leave it out."""

    client: Any
    _is_search: ClassVar[bool] = False  # whether a fit may use all the time that it is given
    _trial: Trial | None = None  # from the fit until its held-out figures are known
    # One, or none if they are unknown. Files of versions 1 and 2 have one for each pair of classes.
    _performances: tuple[Performance, ...] = ()

    @property
    def performance_(self) -> "pd.DataFrame | None":
        """Measures on new cases, each with its `value` and the `lower` and `upper` ends of a 95% interval.

        They come from repeating the whole fit in folds, on first use. None if there was no time for that.
        """
        import pandas as pd

        tables = [performance_table(each) for each in self._held_out()]
        if not tables or any(table is None for table in tables):
            return None
        return tables[0] if len(tables) == 1 else pd.concat(dict(enumerate(tables)), names=["pair", None])

    @property
    def estimated_error_(self) -> Any:
        """The error rate on new cases from the population, as in `performance_`."""
        return _one_or_all([each.error.value for each in self._held_out()])

    @property
    def estimated_cost_(self) -> Any:
        """The cost per case, likewise."""
        return _one_or_all([each.cost.value for each in self._held_out()])

    def _held_out(self) -> tuple[Performance, ...]:
        check_is_fitted(self)
        if self._trial is not None:
            cross_validate(self, Clock(self._trial.parameters.get("time_limit")))
        return self._performances

    def _cross_validate(self, trial: Trial, clock: Clock) -> Predictions | None:
        """Repeat the fit in folds, and keep the measures."""
        folds = trial.folds(FOLDS if self._is_search else None)
        answer = partial(trial.answer, client=getattr(self, "client", None))
        if not (answers := hold_out(folds, answer, clock, shares_time=self._is_search)):
            return None
        predictions = Predictions.of(folds, answers)
        self._performances = (measure(predictions, trial.costs_priors),)
        return predictions

    @property
    def predictor_names_(self) -> np.ndarray:
        """The columns that the model works with: `feature_names_in_`, with factors and formulas expanded."""
        if (coding := getattr(self, "_coding", None)) is not None:
            return np.array(coding.names, dtype=object)
        if hasattr(self, "feature_names_in_"):
            return self.feature_names_in_
        return np.array([f"x{j}" for j in range(self.n_features_in_)], dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `load_model` reads without running any code from it.

        The file holds the held-out figures, so they are computed now if they have not been used yet.
        """
        save_model(self, path)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | ({"client": None} if hasattr(self, "client") else {})

    def __sklearn_clone__(self) -> Self:
        clone = BaseEstimator.__sklearn_clone__(copy.copy(self))
        if hasattr(self, "client"):
            clone.client = self.client
        return clone


def cross_validate(model: BaseClassifier, clock: Clock) -> Predictions | None:
    """Give a newly fitted model its held-out figures, and let go of its rows. Ctrl-C raises `Interrupted`."""
    if model._trial is None:
        return None
    try:
        predictions = None if clock.expired else model._cross_validate(model._trial, clock)
    except KeyboardInterrupt:
        raise Interrupted(model) from None
    forget_rows(model)
    return predictions


def forget_rows(model: BaseClassifier) -> None:
    """Let go of the training rows. Held-out figures that are not computed yet stay unknown."""
    if model._trial is not None:
        del model._trial


def performance_of(model: BaseClassifier) -> Performance | None:
    """The held-out measures, for `classes_[1]`."""
    return next(iter(model._held_out()), None)


def performance_table(performance: Performance) -> "pd.DataFrame | None":
    """The measures as a frame, or None if a file stored them without intervals."""
    import pandas as pd

    if math.isnan(performance.error.lower) and not math.isnan(performance.error.value):
        return None
    return pd.DataFrame(list(performance), index=Performance._fields)


def _one_or_all(values: list[float]) -> Any:
    return np.array(values) if len(values) > 1 else next(iter(values), None)
