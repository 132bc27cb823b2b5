"""How releases 0.1.0 and 0.2.0 read a table, where that differs from today's way.

Both merged letter case even in genotypes, took any first row for data, knew no codes for a missing value,
kept survival times as they came, and had other orders of labels. Their formulas are `FormulaOfVersion2`.

Release 0.1.0 also took a labelled column for its text, NA for missing in every format, and a workbook's
errors and merged cells for empty. Its formula saw grouped rows once for each outcome, and Booleans as text.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.text import cell_text, fold, text_order
from separatrix.readers.cells import Cells
from separatrix.readers.columns import level_names
from separatrix.readers.formats import format_of
from separatrix.readers.missing import WORDS
from separatrix.readers.options import ReadOptions
from separatrix.table.data import Data
from separatrix.table.formulas.expressions import FormulaOfVersion2
from separatrix.table.formulas.model import Model
from separatrix.table.frames import Frame
from separatrix.table.outcome import Outcome
from separatrix.table.provenance import provenance_of


class Version2(ReadOptions):
    def prepare(self, table: Cells) -> None:
        for at, (name, cells) in enumerate(zip(table.names, table.columns, strict=True)):
            if pa.types.is_dictionary(cells.type) and cells.type.value_type not in (
                pa.string(),
                pa.large_string(),
            ):
                table.columns[at] = cells.cast(cells.type.value_type)
            elif name in table.value_labels:
                codes, names = pc.unique(cells).drop_null().sort(), self.shown(table.value_labels[name])
                if all(cell_text(code) in names for code in codes.to_pylist()):
                    levels = [names[cell_text(code)] for code in codes.to_pylist()]
                    table.columns[at] = self.categorical_of(
                        pa.array(levels).take(pc.index_in(cells, codes)), levels
                    )

    def shown(self, labels: dict[str, str]) -> dict[str, str]:
        return level_names(labels) | {code: code for code in labels if code in (self.na_values or ())}

    def categorical_of(self, texts: pa.ChunkedArray, levels: list[str]) -> pa.ChunkedArray:
        order = pa.array(list(dict.fromkeys(levels)), pa.string())
        return pa.chunked_array(
            [pa.DictionaryArray.from_arrays(pc.index_in(texts, order).combine_chunks(), order)]
        )


class Version1(Version2):
    shows_hidden_cells = False

    def prepare(self, table: Cells) -> None:
        super().prepare(table)
        table.value_labels.clear()
        for at, cells in enumerate(table.columns):
            if pa.types.is_dictionary(cells.type):
                texts = cells.cast(pa.string())
                table.columns[at] = self.categorical_of(
                    texts, sorted(pc.unique(texts).drop_null().to_pylist(), key=text_order)
                )

    def shown(self, labels: dict[str, str]) -> dict[str, str]:
        return labels


def read_again(
    table: Any, version: type[Version2], strata: Any, all_words: bool = False, /, **changes: Any
) -> Any:
    """The frame as that release read its file; or None unless it is a file's, with its rows unchanged."""
    source = provenance_of(table)
    if source is None or not all(
        name in source.frame and table[name].equals(source.frame[name]) for name in table
    ):
        return None
    options, is_typed = source.options, format_of(source.name, source.options) not in ("csv", "excel")
    words = None if is_typed and version is Version2 and not all_words else WORDS
    changes |= {
        "na_values": words if options.na_values is None else [*options.na_values, ""],
        "header_rows": None if is_typed else 1,
        "categorical": [*options.categorical, *([strata] if isinstance(strata, str) else [])],
    }
    frame = source.read_again(version(**vars(options) | changes))
    earlier = provenance_of(frame)
    assert earlier is not None
    for name in (
        set(frame.select_dtypes(exclude=["number", "category", "datetime", "timedelta"])) - earlier.caseless
    ):
        commonest = {fold(level): level for level in frame[name].value_counts().index[::-1]}
        frame[name] = frame[name].map(lambda level, commonest=commonest: commonest[fold(level)], "ignore")
    return frame[list(table)]


class _Untied(Outcome):
    def survival(self) -> tuple[np.ndarray, np.ndarray, None]:
        times, events = self.numbers()[0].T
        return times, events == 1, None


def with_earlier_outcomes(data: Data) -> Iterator[Data]:
    """The data with each order of labels that a release may have had, or with times as they came."""
    outcome = data.outcome
    if data.family == "cox":
        if outcome.values.shape[1] == 2:  # no release took delayed entry
            yield replace(data, outcome=_Untied(**vars(outcome)))
        return
    yield data
    if data.family != "poisson" and outcome.form == "single":
        labels = outcome.labels(ranked=False).tolist()
        for order in (
            labels,
            labels[::-1],
            sorted(labels),
            sorted(labels, key=lambda label: text_order(cell_text(label))),
        ):
            yield replace(data, outcome=replace(outcome, levels=tuple(order), is_ordered=True))


def with_formula_of_version_1(data: Data, formula: str, table: Any) -> Data:
    """Grouped rows become one for each outcome before the formula sees them."""
    assert data.design.coding is not None
    frame, sample = Frame(table), data.sample(one_class=True)
    model = Model(
        FormulaOfVersion2(formula),
        frame,
        [frame.find(term.column, "the formula") for term in data.design.coding.terms],
    )
    columns = {name: frame.column(at, boolean_levels=True) for name, at in model.columns.items()}
    rows = sample.callers_rows(np.arange(len(sample.weights)))
    design = model.evaluate(model.terms, columns, rows)[0]
    return replace(
        data,
        design=design,
        outcome=Outcome(sample.positive, rows, name=data.outcome.name),
        weights=sample.weights,
    )
