"""What all the estimators share: their held-out figures, and how they are saved and copied."""

import copy
import math
import os
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from separatrix.classify import report
from separatrix.classify.folds import FOLDS
from separatrix.classify.held_out import Predictions, hold_out
from separatrix.classify.performance import Performance, measure
from separatrix.classify.saving import Origin, Record, number, positive_pair, save_model
from separatrix.classify.trial import Trial
from separatrix.classify.validation import read_X, takes_gaps
from separatrix.core.clock import Clock
from separatrix.core.errors import Interrupted
from separatrix.document.blocks import Document
from separatrix.document.result import Reported
from separatrix.stored.archive import reals
from separatrix.table.coding import Coding
from separatrix.table.description import Description

if TYPE_CHECKING:
    import pandas as pd


class BaseClassifier(Reported, ClassifierMixin, BaseEstimator):
    """A `client` is a live connection, so clones share it and pickles leave it out."""

    client: Any
    _is_search: ClassVar[bool] = False  # whether a fit may use all the time that it is given
    _origin: Origin
    _fills: Coding | None = None  # what stands for the gaps of predictors that need no other coding
    # A model that was loaded has none of these.
    _description: Description | None = None
    _trial: Trial | None = None  # its rows, which a pickle leaves out once the held-out figures are known
    _held: Predictions | None = None
    _is_validated = _is_interrupted = False
    # One, or none if they are unknown. Files of versions 1 and 2 have one for each pair of classes.
    _performances: tuple[Performance, ...] = ()

    @property
    def performance_(self) -> "pd.DataFrame | None":
        """Measures on new cases, each with its `value` and the `lower` and `upper` ends of a 95% interval.

        They come from repeating the whole fit in folds, on first use. None if there was no time for that.
        The sensitivity is for the event, such as Yes beside no, which need not be `classes_[1]`.
        """
        import pandas as pd

        event = self._origin.order[-1] if len(self._held_out()) and len(self.classes_) == 2 else 1
        tables = [performance_table(each.for_class(event)) for each in self._held_out()]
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
        if self._trial is not None and not self._is_validated:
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
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)])
        indicated = self._fills.indicated if self._fills else ()
        return np.array([*names, *(term.indicator for term in indicated)], dtype=object)

    @property
    def _has_costs(self) -> bool:
        return _is_given(self.costs)

    @property
    def _has_priors(self) -> bool:
        return _is_given(self.priors)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `load_model` reads without running any code from it.

        The file holds the held-out figures, so they are computed now if they have not been used yet.
        """
        save_model(self, path)

    def predict_table(self, X: Any, *, missing: str = "fill") -> "pd.DataFrame":
        """What `separatrix predict` writes: for each row its prediction, its probabilities and its score."""
        from separatrix.classify.predict import predictions

        return predictions(self, X, missing)[0]

    def summary(self) -> Document:
        """What `separatrix fit` prints: the model, and the error to expect. Print it."""
        return self._document(full=False)

    def _document(self, full: bool) -> Document:
        fit = report.ReportedModel(self)
        return report.document(fit, self._view(fit, full), full)

    def _record(self) -> dict[str, Any]:
        fit = report.ReportedModel(self)
        return report.record(fit, self._own_record(fit))

    def _view(self, fit: report.ReportedModel, full: bool) -> report.ModelView:
        """This kind of model's own part of the document."""
        raise NotImplementedError

    def _own_record(self, fit: report.ReportedModel) -> dict[str, Any]:
        """Its part of the JSON."""
        raise NotImplementedError

    def _pack(self) -> Record:
        """Its part of the model file."""
        raise NotImplementedError

    def _unpack(self, fit: Record, classes: np.ndarray, columns: int) -> None:
        raise NotImplementedError

    def _used_predictors(self) -> list[int] | None:
        """The columns of the design that new rows must have, if not all."""
        return None

    def _probabilities(self, X: Any, decision: np.ndarray) -> np.ndarray | None:
        """What `predict_proba` gives, for a caller that already has the values of `decision_function`."""
        return self.predict_proba(X) if hasattr(self, "predict_proba") else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = takes_gaps(self)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        rows = {"_trial": None} if self._is_validated else {}
        return super().__getstate__() | rows | ({"client": None} if hasattr(self, "client") else {})

    def __sklearn_clone__(self) -> Self:
        clone = BaseEstimator.__sklearn_clone__(copy.copy(self))
        if hasattr(self, "client"):
            clone.client = self.client
        return clone


class LinearClassifier(BaseClassifier):
    """A hyperplane between two classes."""

    def decision_function(self, X: Any) -> np.ndarray:
        """Positive exactly where `predict` gives `classes_[1]`."""
        check_is_fitted(self, "coef_")
        return read_X(self, X) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label: `classes_[1]` where `decision_function` is positive."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.intp)]

    def _towards_event(self) -> tuple[np.ndarray, float]:
        sign = 1 if self._origin.order[1] else -1
        return sign * self.coef_[0], sign * float(self.intercept_[0])

    def _own_record(self, fit: report.ReportedModel) -> dict[str, Any]:
        coef, intercept = self._towards_event()
        return {"feature_names": self.predictor_names_, "coef": coef, "intercept": intercept}

    def _pack(self) -> Record:
        return {
            "coef": self.coef_[0],
            "intercept": float(self.intercept_[0]),
            "class_factors": self.class_factors_,
        }

    def _unpack(self, fit: Record, classes: np.ndarray, columns: int) -> None:
        self.classes_: np.ndarray = classes.reshape(2)
        self.class_factors_: np.ndarray = positive_pair(fit, "class_factors")
        self.coef_: np.ndarray = reals(fit, "coef", columns)[None, :]
        self.intercept_: np.ndarray = np.array([number(fit, "intercept")])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags


def cross_validate(model: BaseClassifier, clock: Clock) -> None:
    """Give a newly fitted model its held-out figures. Ctrl-C raises `Interrupted`."""
    if model._trial is None or model._is_validated:
        return
    try:
        model._held = None if clock.expired else model._cross_validate(model._trial, clock)
    except KeyboardInterrupt:
        raise Interrupted(model) from None
    model._is_validated = True


def interruption(model: BaseClassifier) -> Interrupted:
    """Mark a fit that Ctrl-C ended. Held-out figures that are not computed yet stay unknown."""
    model._is_validated = model._is_interrupted = True
    return Interrupted(model)


def performance_table(performance: Performance) -> "pd.DataFrame | None":
    """The measures as a frame, or None if a file stored them without intervals."""
    import pandas as pd

    if math.isnan(performance.error.lower) and not math.isnan(performance.error.value):
        return None
    return pd.DataFrame(list(performance), index=Performance._fields)


def _is_given(costs_or_priors: Any) -> bool:
    return hasattr(costs_or_priors, "shape") or bool(costs_or_priors)


def _one_or_all(values: list[float]) -> Any:
    return np.array(values) if len(values) > 1 else next(iter(values), None)
