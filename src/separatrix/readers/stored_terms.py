"""A model's terms, looked up in a file."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.core.text import fold, tidy
from separatrix.readers import svmlight
from separatrix.readers.columns import categories, interpret, missing_words, trimmed_texts
from separatrix.readers.numbers import is_ambiguous
from separatrix.readers.table import Table
from separatrix.table.coding import Coding
from separatrix.table.columns import Column, Term

Codes = Mapping[str, str]  # for each code of a labelled column, the name of its level


def read_columns(
    coding: Coding, table: Table, decimal: str | None, codes: Mapping[str, Codes] | None = None
) -> list[Column]:
    """Each term's column in another table, found by name and read as it was in the model's own table.

    `codes` are those of that table's labelled columns.
    """
    if table.matrix is not None:
        return []
    columns = []
    for term in coding.terms:
        column = table.find(term.column, "the model")
        if term.levels:
            columns.append(as_levels(table, column, term, (codes or {}).get(term.column, {})))
        else:
            columns.append(_as_numbers(table, column, term, decimal))
    return columns


def _as_numbers(table: Table, column: int, term: Term, decimal: str | None) -> Column:
    """A labelled column gives its codes, unless its labels are numbers themselves. True counts as 1."""
    try:
        return interpret(table, column, decimal, term.kind)
    except InputError:
        if term.kind == "number" and (truths := _truths(table, column)) is not None:
            return Column(table.names[column], "number", truths)
        if table.names[column] not in table.level_orders or table.names[column] not in table.value_labels:
            raise
    return interpret(_with_codes(table, column), column, decimal, term.kind)


def _truths(table: Table, column: int) -> np.ndarray | None:
    """A column of true and false as 1 and 0, which is how a model from Python saw it."""
    if table.names[column] in table.value_labels:
        return None
    texts = pc.utf8_lower(trimmed_texts(table, column, missing_words(table)))
    values = pc.index_in(texts, pa.array(["false", "true"]))
    return values.cast(pa.float64()).to_numpy() if values.null_count == texts.null_count else None


def _with_codes(table: Table, column: int) -> Table:
    cells = list(table.cells)
    cells[column] = table.value_labels[table.names[column]].codes
    return replace(table, cells=cells)


def as_levels(table: Table, column: int, term: Term, codes: Codes) -> Column:
    """The column, with its levels spelled as the term's wherever they stand for the same."""
    name = table.names[column]
    if name in table.refusals:
        raise InputError(table.refusals[name])
    absent = [word for word in missing_words(table) if word not in term.levels]
    labelled = table.value_labels.get(name)
    source = _with_codes(table, column) if labelled else table
    found = categories(
        source, column, trimmed_texts(source, column, absent), "category" if labelled else term.kind
    )
    level_named = _finder(dict(zip(term.levels, term.levels, strict=True)), term)
    level_coded = _finder({code: level for code, level in codes.items() if level in term.levels}, term)

    def by_label(code: str) -> str | None:
        if labelled is None or code not in labelled.labels:
            return level_coded(code) if labelled and codes else level_named(code)
        label = labelled.labels[code]
        level = level_named(f"{label} ({code})") or level_named(label)
        is_shared = labelled.names[code] != label
        return None if codes and is_shared and level != level_coded(code) else level

    def by_code(code: str) -> str | None:
        if not codes:
            return level_named(code)
        is_relabelled = labelled is not None and code in labelled.labels  # and so may mean something else
        return None if is_relabelled else level_coded(code)

    # One reading serves the whole column, because a label may be a number that is also a code.
    readings = [list(map(read, found.levels)) for read in (by_label, by_code)]
    best = min(readings, key=lambda levels: levels.count(None))
    unseen = (f"{own} (unseen)" for own in found.levels)  # a code may be spelled like another level
    levels = tuple(level or other for level, other in zip(best, unseen, strict=True))
    return Column(name, term.kind, found.values, levels)


def _finder(levels: Mapping[str, str], term: Term) -> Callable[[str], str | None]:
    """Looks a cell up among the keys of `levels`: by its spelling, or else as a number, so that 1.0 is 1."""
    key = fold if term.kind == "text" else tidy
    spelled = {key(spelling): level for spelling, level in levels.items()}
    valued: dict[float, str | None] = {}
    for value, level in zip(_values(list(levels)), levels.values(), strict=True):
        valued[value] = None if value in valued or math.isnan(value) else level

    def find(text: str) -> str | None:
        return levels.get(text) or spelled.get(key(text)) or valued.get(_values([text])[0])

    return find


def _values(texts: list[str]) -> list[float]:
    """NaN for what is no number, may be either of two, or is too long to be told from its neighbours."""
    plain = ["" if is_ambiguous(text) or len(text) > 15 else text.replace(",", ".") for text in texts]
    return [float(text) if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?", text) else math.nan for text in plain]


def predictors(coding: Coding, table: Table, columns: Sequence[Column], rows: np.ndarray) -> Any:
    if table.matrix is not None:
        return svmlight.predictors(table, coding.names)[rows]
    return coding.design(table, columns, rows)
