"""A regression without its data: what `Regression.save` writes, and `load_model` returns."""

import os
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from separatrix.classify.base import BaseClassifier
from separatrix.classify.saving import FORMAT, VERSION, Origin, Record, plain_classes
from separatrix.classify.validation import read_X, remember_columns
from separatrix.core.errors import InputError
from separatrix.core.text import cell_text
from separatrix.core.version import __version__
from separatrix.regression.estimates import Estimates
from separatrix.regression.families import FAMILIES
from separatrix.regression.family import read_offset
from separatrix.regression.predictions import Dependences
from separatrix.regression.survival import Curves, read_times
from separatrix.regression.variables import Strata
from separatrix.stored.archive import reals, write_archive
from separatrix.table.coding import Coding
from separatrix.table.columns import Term
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.inputs import Matrix, is_frame
from separatrix.table.reading import NO_OUTCOME, read_data

ESTIMATOR = "Regression"
WITH_CLASSES = ("binomial", "multinomial", "ordinal")


class StoredSetting(msgspec.Struct, frozen=True):
    """The fields are stored keys."""

    family: str
    method: str
    names: list[str]  # of the design's columns
    has_offset: bool
    offset: str | None  # its column, if it was given by name
    strata_columns: list[str]
    strata: list[tuple[str, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class RegressionModel:
    """A regression's predictions. `evaluate` and `separatrix predict` take it.

    Attributes
    ----------
    classes_ : array
        The labels in order, of which the second of two is the event. Empty for other outcomes.
    coef_ : array of shape (linear predictors, columns)
        That of an aliased column is 0.
    intercept_ : array
        One for each linear predictor; in the ordinal family, the thresholds.
    """

    _setting: StoredSetting
    _origin: Origin
    _coding: Coding
    classes_: np.ndarray
    coef_: np.ndarray
    intercept_: np.ndarray
    _dependences: Dependences | None
    _baseline: np.ndarray  # (steps, 3) a stratum, a time, and the log cumulative hazard from then on
    _ends: np.ndarray  # (strata,) the last times

    @classmethod
    def of(cls, estimates: Estimates, strata: Strata) -> Self:
        family, data = estimates.family, Description(estimates.family.data)
        design, source = family.design, family.data.source
        values = np.nan_to_num(estimates.spread(estimates.fit.finite_coef))
        is_slope = np.array([column is not None for _, column, _ in family.coefficients])
        coef = values[is_slope].reshape(len(family.parts) or 1, len(design.names))
        intercept = -coef @ family.origin if is_slope.all() else values[~is_slope]
        classes = np.array(data.classes if family.name in WITH_CLASSES else [])
        if len(classes) == 1:
            raise InputError("The outcome has one class only, so this is no model to keep.")
        curves = Curves(estimates) if family.name == "cox" else None
        offset, target = family.data.columns.get("offset"), family.data.outcome.name
        return cls(
            StoredSetting(
                family.name,
                estimates.method,
                list(design.names),
                family.offset is not None,
                offset,
                strata.columns,
                list(strata.numbers),
            ),
            Origin(
                order=list(range(len(classes))),
                target=target if source or target != "y" or family.data.formula else None,
                codes=dict(family.data.outcome.codes or {}),
                id=design.places.id_name,
                missing=",".join(source.options.na_values) if source and source.options.na_values else None,
            ),
            design.coding or Coding(tuple(map(Term, design.names)), fit_intercept=design.fit_intercept),
            classes,
            coef,
            intercept,
            Dependences.of(estimates),
            np.column_stack(curves.baseline[:3]) if curves else np.zeros((0, 3)),
            curves.follow_up[:, 1].clip(0) if curves else np.zeros(0),
        )

    @classmethod
    def from_header(cls, header: Record) -> Self:
        fit, setting = header["fit"], msgspec.convert(header["setting"], StoredSetting)
        classes = np.array(header["classes"]["values"], dtype=str(header["classes"]["dtype"]))
        origin, columns = msgspec.convert(header["origin"], Origin), len(setting.names)
        if setting.family not in FAMILIES or origin.order != list(range(len(classes))):
            raise ValueError("its family or its classes are unknown")
        constants = max(len(classes) - 1, 1)
        return cls(
            setting,
            origin,
            Coding.from_record(header["table"]),
            classes,
            reals(fit, "coef", constants if setting.family == "multinomial" else 1, columns),
            reals(fit, "intercept", constants),
            fit["dependences"] and Dependences.from_record(fit["dependences"], columns),
            reals(fit, "baseline", len(fit["baseline"]), 3),
            reals(fit, "ends", (len(setting.strata) or 1) if setting.family == "cox" else 0),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load_model` reads without running any code from it."""
        if not self._coding.terms:
            raise InputError("This model has no predictor, so there is nothing to save but its intercept.")
        if self._coding.formula is not None:
            self._coding.formula.check_rowwise()
        fit = {
            "coef": self.coef_,
            "intercept": self.intercept_,
            "baseline": self._baseline,
            "ends": self._ends,
        }
        header = {"format": FORMAT, "version": VERSION, "written_by": __version__, "estimator": ESTIMATOR}
        parts = {
            "classes": plain_classes(self.classes_),
            "table": self._coding.to_record(),
            "origin": msgspec.to_builtins(self._origin),
            "setting": msgspec.to_builtins(self._setting),
            "fit": fit | {"dependences": self._dependences and self._dependences._asdict()},
        }
        write_archive(path, header | parts)

    def predict_table(
        self, X: Any, *, missing: str = "raise", offset: Any = None, strata: Any = None, times: Any = None
    ) -> pd.DataFrame:
        """What `separatrix predict` writes: each row's prediction, any probabilities, and its score.

        The prediction is the likeliest class, or else what `Regression.predict` gives. The score is the
        linear predictor. For a Cox model, `times` adds the survival at each.
        """
        return self._predictions(X, missing, offset, strata, times)[0]

    def __repr__(self) -> str:
        return f"<RegressionModel: {self._setting.family}, by {self._setting.method}>"

    def _predictions(
        self, X: Any, missing: str, offset: Any = None, strata: Any = None, times: Any = None
    ) -> tuple[pd.DataFrame, Data]:
        data = self._read(X, NO_OUTCOME, missing=missing, offset=offset)
        design, scores = data.design, self._scores(data.design.matrix, read_offset(data))
        if len(self.classes_):
            chances = self._probabilities(scores)
            columns = {"prediction": self.classes_[chances.argmax(axis=1)]}
            columns |= dict(
                zip((f"probability_{cell_text(c)}" for c in self.classes_), chances.T, strict=True)
            )
        else:
            columns = {"prediction": np.exp(scores[:, 0])}
        if times is not None:
            numbers = self._strata.of(X, design.rows, strata)
            columns |= {
                f"survival_{cell_text(t)}": self._survival(scores, numbers, t) for t in read_times(times)
            }
        columns |= {"score": scores[:, 0]} if len(self.coef_) == 1 else {}
        return pd.DataFrame(columns, design.places.labels(design.rows)), data

    def _read(self, X: Any, y: Any, *, offset: Any = None, **options: Any) -> Data:
        setting = self._setting
        is_positional = self._coding.changes_nothing and not is_frame(X)
        offset = setting.offset if offset is None else offset
        data = read_data(X, y, coding=None if is_positional else self._coding, offset=offset, **options)
        if len(data.design.names) != len(setting.names):
            raise InputError(
                f"X has {len(data.design.names)} columns; give the model's {len(setting.names)}."
            )
        if setting.has_offset and "offset" not in data.vectors:
            raise InputError("The model was fitted with an offset; give offset for these rows too.")
        return data

    def _scores(self, X: Matrix, offset: np.ndarray | None) -> np.ndarray:
        """(rows, linear predictors)"""
        if self._dependences is not None and (differs := self._dependences.differs(X)).any():
            name = np.array(self._setting.names)[self._dependences.aliased][differs.any(axis=0)][0]
            raise InputError(
                f"The prediction for some rows depends on {name}, which the data could not estimate, as for "
                "a combination of levels that had no rows. Leave those rows out."
            )
        scores = X @ self.coef_.T + (0.0 if self._setting.family == "ordinal" else self.intercept_)
        return scores if offset is None else scores + offset[:, None]

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self._setting.family == "ordinal":
            return np.diff(expit(self.intercept_ - scores), prepend=0.0, append=1.0)
        return softmax(np.pad(scores, ((0, 0), (1, 0))), axis=1)

    @property
    def _strata(self) -> Strata:
        return Strata(
            self._setting.strata_columns, {label: at for at, label in enumerate(self._setting.strata)}
        )

    def _survival(self, scores: np.ndarray, strata: np.ndarray, time: float) -> np.ndarray:
        """NaN after the last time of a row's stratum."""
        if self._setting.family != "cox":
            raise InputError(
                f"Only a Cox model gives survival at a time, and this is {self._setting.family}."
            )
        logs, steps = np.full(len(self._ends), -np.inf), self._baseline[self._baseline[:, 1] <= time]
        np.maximum.at(logs, steps[:, 0].astype(np.intp), steps[:, 2])
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(np.where(time > self._ends, np.nan, logs)[strata] + scores[:, 0]))

    def _evaluated(self, X: Any, y: Any, time: float | None, **options: Any) -> Any:
        """What `evaluate` returns."""
        from separatrix.classify.evaluation.evaluate import evaluate
        from separatrix.regression.survival_evaluation import evaluate_survival

        if self._setting.family == "cox":
            return evaluate_survival(self, X, y, time, **options)
        if not len(self.classes_) or self._setting.has_offset:
            raise InputError(
                "evaluate takes a Cox model, or a model of classes without an offset. For this one, compare "
                "its predictions with the outcome."
            )
        return evaluate(RegressionClassifier.of(self), X, y, time=time, **options)


class RegressionClassifier(BaseClassifier):
    """A regression's model of classes, as `evaluate` needs it."""

    costs = priors = None
    _model: RegressionModel
    classes_: np.ndarray

    @classmethod
    def of(cls, model: RegressionModel, classes: np.ndarray | None = None) -> Self:
        own = cls()
        own._model, own.classes_ = model, model.classes_ if classes is None else classes
        own._origin = msgspec.structs.replace(
            model._origin, order=list(range(len(own.classes_))), by_command=True
        )
        remember_columns(own, model._coding)
        return own

    def fit(self, X: Any, y: Any = None) -> Self:
        raise InputError("This model is fitted by regress.")

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model._probabilities(self._model._scores(read_X(self, X), None))

    def decision_function(self, X: Any) -> np.ndarray:
        if len(self.classes_) > 2:
            return self.predict_proba(X)
        scores = self._model._scores(read_X(self, X), None)[:, 0]
        return scores - self._model.intercept_[0] if self._model._setting.family == "ordinal" else scores
