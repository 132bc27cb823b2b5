"""Predict the class of each row of a file with a saved model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from separatrix.classify.loading import Estimator
from separatrix.classify.saving import stored_table
from separatrix.core.errors import InputError
from separatrix.core.text import matches
from separatrix.fewest.classifier import MinErrorClassifier
from separatrix.kernels.classifiers import probabilities_at
from separatrix.readers.formats import read_table
from separatrix.readers.missing import complete_rows
from separatrix.readers.numbers import find_decimal
from separatrix.readers.options import ReadOptions
from separatrix.readers.output import free_name
from separatrix.readers.stored_terms import predictors, read_columns
from separatrix.readers.table import Table, cell_text
from separatrix.regression.classifier import FirthLogisticRegression
from separatrix.scorecards.classifier import ScorecardClassifier
from separatrix.table.coding import Coding
from separatrix.table.columns import Column, Term
from separatrix.table.design import Design

Columns = list[tuple[str, pa.ChunkedArray]]


class Predictions(NamedTuple):
    columns: Columns  # each with its name
    notes: list[str]  # on what was done to the data


class NewTable(NamedTuple):
    """A file, with a model's columns found in it and read as they were for the fit."""

    table: Table
    stored: dict[str, Any]  # what the model's file says of the table that it was fitted to
    coding: Coding
    features: dict[int, Column]  # by their position in `table`, in the order of the coding's terms
    decimal: str | None

    @classmethod
    def read(
        cls, model: Estimator, file: str, reading: ReadOptions, numbers: Sequence[str] = ()
    ) -> "NewTable":
        """`numbers` names further columns that may show the decimal mark."""
        stored = stored_table(model) or {}
        coding = Coding.from_record(stored) if stored else _numbers_by_name(model)
        if reading.missing is None and isinstance(stored.get("missing"), str):
            reading = replace(reading, missing=stored["missing"])
        table = read_table(file, reading, coding.terms[0].column)
        terms = coding.terms if table.matrix is None else ()
        positions = [table.find(term.column, "the model") for term in terms]
        numeric = [position for position, term in zip(positions, terms, strict=True) if term.kind == "number"]
        numeric += [position for name in numbers for position in matches(name, table.names)]
        decimal = reading.decimal or find_decimal(table, numeric)
        features = read_columns(coding, table, decimal, stored_codes(stored))
        return cls(table, stored, coding, dict(zip(positions, features, strict=True)), decimal)

    @property
    def id_name(self) -> str | None:
        """The id column of the fit, if this file has it."""
        name = self.stored.get("id")
        return name if isinstance(name, str) and matches(name, self.table.names) else None

    def design(self, rows: np.ndarray) -> Design:
        X = predictors(self.coding, self.table, list(self.features.values()), rows)
        return Design.of(self.coding, X, rows)


class Answers(NamedTuple):
    decision: np.ndarray  # as from `decision_function`
    chosen: np.ndarray  # (rows,) positions in `classes_`
    probabilities: np.ndarray | None  # (rows, classes)

    @classmethod
    def of(cls, model: Estimator, X: Design) -> "Answers":
        values = model.decision_function(X)
        chosen = values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(np.intp)
        if isinstance(model, MinErrorClassifier):
            return cls(values, chosen, None)
        is_quick = isinstance(model, ScorecardClassifier | FirthLogisticRegression)
        return cls(values, chosen, model.predict_proba(X) if is_quick else probabilities_at(model, values))


def predict(
    model: Estimator, file: str, reading: ReadOptions, id_name: str | None, *, drop_missing: bool
) -> Predictions:
    """This workflow reads the file itself, since the model says which columns to read and how."""
    new = NewTable.read(model, file, reading)
    table, id_name = new.table, new.id_name if id_name is None else id_name
    rows = complete_rows(table, new.features, drop_missing=drop_missing)
    if id_name is None:
        names = table.unit, pa.chunked_array([table.lines[rows]])
    else:
        column = table.find(id_name, "--id")
        names = table.names[column], table.cells[column].take(rows)
    answers = _columns(model, new.design(rows), new.stored.get("positive"))
    return Predictions(
        [names, *((free_name(name, names[:1]), cells) for name, cells in answers)], table.notes
    )


def stored_codes(stored: dict[str, Any]) -> dict[str, dict[str, str]]:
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


def _columns(model: Estimator, X: Design, positive: Any) -> Columns:
    labels, (values, chosen, probabilities) = model.classes_.tolist(), Answers.of(model, X)
    names = [cell_text(label) for label in labels]
    columns = {"prediction": pa.array(names).take(chosen)}
    if probabilities is not None:
        columns |= {f"probability_{name}": p for name, p in zip(names, probabilities.T, strict=True)}
    if values.ndim == 1:
        columns["score"] = -values if positive == labels[0] else values
    if isinstance(model, ScorecardClassifier):
        columns["points"] = model.total_points(X)
    return [(name, pa.chunked_array([cells])) for name, cells in columns.items()]
