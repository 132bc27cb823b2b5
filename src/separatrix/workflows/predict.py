"""Predict the class of each row of a file with a saved model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from separatrix.api.estimators.firth import FirthLogisticRegression
from separatrix.api.estimators.loading import Estimator
from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.api.estimators.saving import stored_table
from separatrix.api.estimators.scorecard import ScorecardClassifier
from separatrix.api.estimators.tuned import probabilities_at
from separatrix.core.errors import InputError
from separatrix.core.text import matches
from separatrix.data.coding import Coding
from separatrix.data.columns import Term
from separatrix.data.design import Design
from separatrix.files.formats import read_table
from separatrix.files.missing import complete_rows
from separatrix.files.numbers import find_decimal
from separatrix.files.options import ReadOptions
from separatrix.files.output import free_name
from separatrix.files.stored_terms import predictors, read_columns
from separatrix.files.table import cell_text

Columns = list[tuple[str, pa.ChunkedArray]]


class Predictions(NamedTuple):
    columns: Columns  # each with its name
    notes: list[str]  # on what was done to the data


def predict(
    model: Estimator, file: str, reading: ReadOptions, id_name: str | None, *, drop_missing: bool
) -> Predictions:
    """This workflow reads the file itself, since the model says which columns to read and how."""
    stored = stored_table(model) or {}
    coding = Coding.from_record(stored) if stored else _numbers_by_name(model)
    if reading.missing is None and isinstance(stored.get("missing"), str):
        reading = replace(reading, missing=stored["missing"])
    table = read_table(file, reading, coding.terms[0].column)
    terms = coding.terms if table.matrix is None else ()
    positions = [table.find(term.column, "the model") for term in terms]
    numeric = [position for position, term in zip(positions, terms, strict=True) if term.kind == "number"]
    features = read_columns(coding, table, reading.decimal or find_decimal(table, numeric), _codes(stored))
    rows = complete_rows(table, dict(zip(positions, features, strict=True)), drop_missing=drop_missing)

    if id_name is None and isinstance(stored.get("id"), str) and matches(stored["id"], table.names):
        id_name = stored["id"]
    if id_name is None:
        names = table.unit, pa.chunked_array([table.lines[rows]])
    else:
        column = table.find(id_name, "--id")
        names = table.names[column], table.cells[column].take(rows)
    design = Design.of(coding, predictors(coding, table, features, rows), rows)
    answers = _answers(model, design, stored.get("positive"))
    return Predictions(
        [names, *((free_name(name, names[:1]), cells) for name, cells in answers)], table.notes
    )


def _codes(stored: dict[str, Any]) -> dict[str, dict[str, str]]:
    codes = stored.get("codes", {})
    if not isinstance(codes, dict) or not all(
        isinstance(levels, dict) and all(isinstance(level, str) for level in levels.values())
        for levels in codes.values()
    ):
        raise InputError("The stored description of the columns is damaged; make the file again.")
    return codes


def _numbers_by_name(model: Estimator) -> Coding:
    if not hasattr(model, "feature_names_in_"):
        raise InputError(
            "The model was fitted to an array, so it has no column names to look for; "
            "fit it to a data frame, or with `separatrix fit`."
        )
    return Coding(tuple(Term(str(name)) for name in model.feature_names_in_))


def _answers(model: Estimator, X: Any, positive: Any) -> Columns:
    labels, values = model.classes_.tolist(), model.decision_function(X)
    chosen = values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(np.intp)
    names = [cell_text(label) for label in labels]
    columns = {"prediction": pa.array(names).take(chosen)}
    if not isinstance(model, MinErrorClassifier):
        is_quick = isinstance(model, ScorecardClassifier | FirthLogisticRegression)
        probabilities = (model.predict_proba(X) if is_quick else probabilities_at(model, values)).T
        columns |= {f"probability_{name}": p for name, p in zip(names, probabilities, strict=True)}
    if values.ndim == 1:
        columns["score"] = -values if positive == labels[0] else values
    if isinstance(model, ScorecardClassifier):
        columns["points"] = model.total_points(X)
    return [(name, pa.chunked_array([cells])) for name, cells in columns.items()]
