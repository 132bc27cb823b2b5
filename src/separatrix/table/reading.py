"""The one way in: from what a caller passes as X and y to a design, an outcome and vectors, row by row.

    read_data(X, y)                 an array, a sparse matrix, or a frame of pandas, polars or pyarrow
    read_data("y ~ a + b", frame)   a formula
    read_data(model)                a statsmodels model or result

The predictors and the outcome are read apart, so a new kind of model needs only its own view of the outcome.

- `data.design` is a `design.Design`: the `matrix` and its `names`, `terms`, factor `levels` and `references`,
  `fit_intercept`, the caller's positions (`rows`) and their index `labels`.
  `read_design(new, coding=design.coding)` codes new rows in the same way.
- `data.outcome` is an `outcome.Outcome`, still raw: its `form` is "survival" for `Surv(time, event)`, and
  "pair" for any y of two columns. `data.family` says how to read it: "binomial" by `data.sample()`, which is
  what the solvers take; "multinomial" and "ordinal" by `data.classes`; "poisson" by `outcome.incidents()`;
  "conditional" by `outcome.cases()`; and "cox" by `outcome.survival()`. The last three may have
  `data.strata`, which for Poisson are fixed effects.
- Further keywords are vectors with a value for each row: `read_data(X, y, offset=..., strata=...)` puts those
  that are not None in `data.vectors`. Like `sample_weight`, each may be the name of a column of the frame,
  which is then no predictor unless a formula names it. A model brings its own "offset" and "strata".
  A formula's `offset(...)` becomes the "offset" too, unless the caller asks for two classes and takes none.

A row that lacks any of these is refused, or left out of them all. A file's columns, once `files` has
interpreted them, go through the same `coding.Coding` and `formulas.model.Model` as a frame's.
"""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.core.errors import InputError, check_choice
from separatrix.table import inputs
from separatrix.table.coding import Coding
from separatrix.table.design import Design
from separatrix.table.families import FAMILIES, Observations, doubt_counts, family_of
from separatrix.table.inputs import Sample
from separatrix.table.models import ModelData, read_model
from separatrix.table.outcome import Form, Outcome, two_classes
from separatrix.table.predictors import Columns, Gaps, Numbers, holds_numbers_only

if TYPE_CHECKING:
    from separatrix.table.frames import Frame


NO_OUTCOME = object()  # as y, where the predictors have weights or other vectors but no outcome


@dataclass(frozen=True, eq=False)
class Data:
    """The complete rows of the caller's data."""

    design: Design
    outcome: Outcome
    weights: np.ndarray
    vectors: Mapping[str, np.ndarray]
    dropped: np.ndarray  # the positions of the caller's rows that lack a value
    is_plain: bool = True  # False for a model, such as a probit, whose estimates are not its family's own
    family: str = "binomial"

    @cached_property
    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """Of a multinomial or ordinal outcome: the labels in order, and each row's among them."""
        return self.outcome.classes(self.weights, ranked=self.family == "ordinal")

    @cached_property
    def strata(self) -> np.ndarray | None:
        """Each row's stratum, numbered from 0 in the order in which they first appear."""
        return None if (given := self.vectors.get("strata")) is None else _numbered(given)

    def observations(self) -> Observations:
        """The outcome as any family but the binomial reads it."""
        times, design = None, self.design
        match self.family:
            case "poisson":
                y = self.outcome.incidents()
            case "conditional":
                y = self.outcome.cases()[1].astype(np.intp)
            case "cox":
                times, events = self.outcome.survival()
                y = events.astype(np.intp)
            case _:
                y = self.classes[1]
        at = np.flatnonzero(self.weights)
        strata = self.strata if self.strata is None or len(at) == len(y) else _numbered(self.strata[at])
        return Observations(
            self.family,
            design.matrix[at],  # a copy, for details are worked out when the caller may have changed theirs
            tuple(design.names),
            design.eps,
            design.fit_intercept,
            y[at],
            None if times is None else times[at],
            strata,
            self.weights[at],
            design.rows[at],
        )

    def sample(self, *, one_class: bool = False) -> Sample:
        """The outcome as two classes. The sample's `positions` give the caller's row for each of its own."""
        return two_classes(self.design, self.outcome, self.weights, one_class=one_class)


def read_data(
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    missing: str | None = "raise",
    fit_intercept: bool = True,
    coding: Coding | None = None,
    family: str | None = "binomial",
    **vectors: Any,
) -> Data:
    """Read any of the three forms. A model has its own intercept, and a formula may drop it.

    `missing` is "raise" or "drop"; None raises too, for a caller that has no such option. A `coding` is
    applied in place of learning one. A `family` of None is a model's own, "cox" for `Surv`, or "binomial".
    """
    _check_missing(missing)
    if family is not None:
        check_choice("family", family, FAMILIES)
    given = {name: v for name, v in {"sample_weight": sample_weight, **vectors}.items() if v is not None}
    if y is None and not isinstance(X, str):
        return _model_data(read_model(X, family), given, missing)
    data = _table_data(X, y, given, missing, bool(fit_intercept), coding)
    takes_offset = "offset" in vectors or family != "binomial"
    design, offset = data.design.without_offset(data.vectors.get("offset"), allowed=takes_offset)
    if design is not data.design:
        data = replace(data, design=design, vectors={**data.vectors, "offset": offset})
    if family is None and data.outcome.form == "pair":
        doubt_counts(data.outcome, inputs.column_names(y) if inputs.is_frame(y) else ())
    return replace(data, family=family_of(data.outcome, family, "strata" in given))


def _model_data(model: ModelData, given: dict[str, Any], missing: str | None) -> Data:
    for name, vector in given.items():
        if isinstance(vector, str):
            _position(None, vector, name)
    if "strata" in given:
        raise InputError("A model brings its own strata; give them to the model, or give X and y.")
    inputs.check_alignment(model.design.index, **given)
    data = _complete(Numbers(model.design, True), model.outcome.values, [], model.vectors | given, missing)
    return replace(
        data,
        outcome=replace(model.outcome, values=data.outcome.values, rows=data.design.rows),
        weights=inputs.read_weights(data.weights * model.weights[data.design.rows], len(data.weights)),
        is_plain=model.is_plain,
        family=model.family,
    )


def _table_data(
    X: Any, y: Any, given: dict[str, Any], missing: str | None, fit_intercept: bool, coding: Coding | None
) -> Data:
    formula, table = (X, y) if isinstance(X, str) else (None, X)
    if formula is not None and not inputs.is_frame(table):
        raise InputError("X is text, and so a formula; give the data frame that it speaks of after it.")
    names_columns = formula is not None or any(isinstance(vector, str) for vector in given.values())
    frame = _frame(table) if names_columns and inputs.is_frame(table) else None
    taken = {name: _position(frame, v, name) for name, v in given.items() if isinstance(v, str)}
    if frame is not None:
        given |= {name: frame.given(position) for name, position in taken.items()}

    gaps: Gaps = []
    if frame is not None and formula is not None:
        y, form, name, gaps, left = _left_side(formula, frame)
        frame.is_grouped = form == "counts"
        predictors = Columns(frame, fit_intercept, coding, formula, [*taken.values(), *left])
        if left and left[0] in predictors.columns:
            raise InputError(f"The formula has the outcome {frame.names[left[0]]!r} on both sides of the ~.")
        for note in frame.notes:
            warnings.warn(note, stacklevel=4)
        data = _complete(predictors, y, gaps, given, missing, inputs.index_of(table))
        return replace(data, outcome=replace(data.outcome, form=form, name=name))

    inputs.check_room_to_solve(X)
    index = inputs.index_of(X)
    inputs.check_alignment(index, y=y, **given)
    if inputs.is_frame(X) and getattr(y, "shape", ())[1:] == (2,):
        frame = frame or _frame(X)
        frame.is_grouped = True
    found = _predictors(X, frame, fit_intercept, coding, list(taken.values()))
    return _complete(found, y, gaps, given, missing, inputs.index_of(y) if index is None else index)


def read_design(
    X: Any, *, missing: str | None = None, fit_intercept: bool = True, coding: Coding | None = None
) -> Design:
    """Predictors without an outcome. With a `coding`, they are a frame whose columns are found by name."""
    _check_missing(missing)
    predictors = _predictors(X, None, fit_intercept, coding, [])
    rows = _complete_rows(predictors.gaps(), predictors.count, missing)
    return replace(predictors.design(rows), index=inputs.index_of(X))


def _numbered(labels: np.ndarray) -> np.ndarray:
    import pandas as pd

    return pd.factorize(labels)[0]


def _check_missing(missing: Any) -> None:
    if not (missing is None or (isinstance(missing, str) and missing in ("raise", "drop"))):
        raise InputError(f'missing is {missing!r}; give "raise" or "drop".')


def _frame(table: Any) -> "Frame":
    """Only on demand, because it imports pandas."""
    from separatrix.table.frames import Frame

    return Frame(table)


def _position(frame: "Frame | None", column: str, wanted_by: str) -> int:
    if frame is None:
        raise InputError(f"{wanted_by} is {column!r}, but there is no frame to find it in; give its values.")
    return frame.find(column, wanted_by)


def _predictors(
    X: Any, frame: "Frame | None", fit_intercept: bool, coding: Coding | None, taken: list[int]
) -> Numbers | Columns:
    if not inputs.is_frame(X):
        if coding is not None and not coding.changes_nothing:
            raise InputError("X has no column names; give a data frame with the columns of the fit.")
    elif coding is not None or taken or not holds_numbers_only(X):
        return Columns(frame or _frame(X), fit_intercept, coding, taken=taken)
    return Numbers(X, fit_intercept)


def _left_side(formula: str, frame: "Frame") -> tuple[Any, Form, str | None, Gaps, list[int]]:
    """The outcome's values, form and name, and the gaps and positions of the columns that it is made of."""
    from separatrix.table.formulas.fitted import run
    from separatrix.table.formulas.parsing import LeftSide, explained

    left, parts = LeftSide(formula), []
    series: dict[int, Any] = {}
    if not left.parts:
        raise InputError("The formula has no outcome; write its column before the ~, as in 'y ~ age + site'.")
    for part in left.parts:
        found = {name: frame.find(column, "the formula") for name, column in left.columns(part).items()}
        series |= {j: frame.series(j) for j in found.values()}
        if (column := left.column(part)) is not None:
            parts.append(series[found[column]])
            continue
        values = {
            k: series[j].astype(float) if series[j].dtype.kind in "iu" else series[j]
            for k, j in found.items()
        }
        with explained("evaluated"), np.errstate(all="ignore"):
            value = run(ast.unparse(part), values, {})
        parts.append(getattr(value, "__wrapped__", value))
    gaps = [(f"Column {frame.names[j]!r}", np.flatnonzero(its.isna())) for j, its in series.items()]
    if left.form == "single":
        return parts[0], left.form, left.name(left.parts[0]), gaps, list(series)
    names = [left.name(part) for part in left.parts]
    pair = [
        inputs.as_numbers(inputs.read_vector(part, name, len(frame)), f"The outcome {name!r}")[0]
        for part, name in zip(parts, names, strict=True)
    ]
    return (
        np.column_stack(pair),
        left.form,
        left.text if left.form == "survival" else None,
        gaps,
        list(series),
    )


def _complete(
    predictors: Numbers | Columns,
    y: Any,
    gaps: Gaps,
    given: Mapping[str, Any],
    missing: str | None,
    index: Any = None,
) -> Data:
    """Leave the incomplete rows out of everything."""
    count = predictors.count
    values = np.zeros(count) if y is NO_OUTCOME else inputs.as_array(y)
    if not (is_pair := values.shape[1:] == (2,)):
        values = inputs.read_vector(values, "y", count)
    elif len(values) != count:
        raise InputError(f"y has {len(values)} rows, but X has {count}; give one for each.")
    vectors = {name: inputs.read_vector(vector, name, count) for name, vector in given.items()}
    for name, vector in {"y": values, **vectors}.items():
        gaps = [*gaps, (name, np.flatnonzero(inputs.missing_values(vector).reshape(count, -1).any(axis=1)))]
    rows = _complete_rows([*predictors.gaps(), *gaps], count, missing)
    dropped = np.delete(np.arange(count), rows)

    kept: Any = rows if len(dropped) else slice(None)
    weights = vectors.pop("sample_weight", None)
    if weights is not None and len(dropped):
        weights = weights.copy()
        weights[dropped] = 0  # so that a message counts the caller's rows
    if len(dropped) and hasattr(y, "iloc") and y.ndim == 1:
        values = inputs.as_array(y.iloc[rows])  # without their gaps, nullable labels have their own type
    else:
        values = values[kept]
    design = predictors.design(rows)
    return Data(
        design if index is None else replace(design, index=index),
        Outcome(values, design.rows, "pair") if is_pair else _single(y, values, design.rows),
        inputs.read_weights(weights, count)[kept],
        {name: vector[kept] for name, vector in vectors.items()},
        dropped,
    )


def _single(y: Any, values: np.ndarray, rows: np.ndarray) -> Outcome:
    if inputs.is_frame(y):
        y = inputs.column_at(y, 0, name := inputs.column_names(y)[0])
    else:
        name = str(getattr(y, "name", None) or "y")
    if not inputs.is_categorical(y):
        return Outcome(values, rows, name=name)
    from separatrix.table.frames import as_series

    declared = as_series(y).cat
    return Outcome(values, rows, name=name, levels=tuple(declared.categories), is_ordered=declared.ordered)


def _complete_rows(gaps: Gaps, count: int, missing: str | None) -> np.ndarray:
    gaps = [(what, rows) for what, rows in gaps if len(rows)]
    if not gaps:
        return np.arange(count)
    complete = np.ones(count, bool)
    for _, rows in gaps:
        complete[rows] = False
    if missing != "drop":
        what, rows = min(gaps, key=lambda gap: gap[1].min())
        cure = 'pass missing="drop" to leave out' if missing else "drop"
        raise InputError(
            f"{what} is missing{' (NaN)' * what.startswith('Column')} in row {rows.min()}, counting from 0; "
            f"fill it in, or {cure} the rows that lack a value ({count - complete.sum():,} of {count:,})."
        )
    if not complete.any():
        what, rows = max(gaps, key=lambda gap: len(gap[1]))
        raise InputError(f"Every row lacks a value. {what} lacks {len(rows):,}; leave it out, or fill it in.")
    return np.flatnonzero(complete)
