"""`read_table`: a file as a pandas frame."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from separatrix.core.errors import check_choice, either, mention, option
from separatrix.core.text import cell_text, listing, matches
from separatrix.readers.cells import Cells
from separatrix.readers.columns import Converter, level_names
from separatrix.readers.formats import piped_bytes, read_cells
from separatrix.readers.missing import gaps_by_column
from separatrix.readers.numbers import find_decimal
from separatrix.readers.options import FORMATS, Format, ReadOptions
from separatrix.table.levels import find_label
from separatrix.table.names import Header
from separatrix.table.provenance import Provenance, provenance_of


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    na_values: Any = None,
    categorical: str | Sequence[str] = (),
    numeric: str | Sequence[str] = (),
    *,
    levels: Mapping[str, Sequence[Any]] | None = None,
    id: str | None = None,
    target: str | None = None,
    format: Format | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    skip_rows: int | None = None,
    header_rows: int | None = None,
) -> pd.DataFrame:
    """Read a table as the command line does: CSV, Excel, Parquet, Stata, SPSS, SAS or SVMlight.

    Numbers and dates get their types, value labels become ordered categoricals, and the spellings of one
    level are merged. A column that could be read in two ways stays text, and is refused if it is used.
    `attrs["notes"]` lists what was done. Results name the rows of such a frame by their lines in the file.

    Parameters
    ----------
    path : str or path
        "-" is standard input.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    na_values : list, or dict by column, optional
        What marks a missing value. Codes, such as -999, add to NA, null and their like. Words take the
        place of those, and so does an empty list.
    categorical : list of str
        Columns in which every distinct spelling is a category, even if it is a number.
    numeric : list of str
        Columns that are measurements, even if they look like ids, hold a code such as -999, or have labels.
    levels : dict, optional
        For a column, its categories from the first, which is the reference. If all are listed, they rank.
    id : str, optional
        The column that names the rows. It becomes the index. Rows that share an id count as one cluster.
    target : str, optional
        The outcome's column. It helps to find the header and the sheet, and its labels keep leading zeros.
    format : str, optional
        "csv", "excel", "parquet", "stata", "spss", "por", "sas", "xport" or "svmlight", if the extension
        does not tell.
    sep, decimal : str, optional
        The character between fields, "tab" or "spaces"; and the decimal mark. Both are found if not given.
    encoding : str
    skip_rows, header_rows : int, optional
        How many lines stand above the header; and how many rows it has, of which the first holds the names.
    """
    if isinstance(na_values, Mapping):
        na_values = [f"{name}={word}" for name, words in na_values.items() for word in _texts(words)] or None
    options = ReadOptions(
        format=format,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        skip_rows=skip_rows,
        header_rows=header_rows,
        sheet=None if sheet is None else str(sheet),
        na_values=None if na_values is None else _texts(na_values),
        categorical=_texts(categorical),
        numeric=_texts(numeric),
        levels={name: _texts(labels) for name, labels in (levels or {}).items()},
        id=id,
        target=target,
    )
    frame = read_frame(Path(path), options)
    provenance = provenance_of(frame)
    if provenance is None or provenance.matrix is None:
        return frame
    names = provenance.sparse_names()
    matrix = provenance.sparse_columns(names).tocsc()
    columns = (pd.arrays.SparseArray.from_spmatrix(matrix[:, [j]]) for j in range(len(names)))
    filled = (pd.arrays.SparseArray(c.sp_values, c.sp_index, fill_value=0.0) for c in columns)
    return pd.concat([frame, pd.DataFrame(dict(zip(names, filled, strict=True)))], axis=1)


def read_frame(path: str | Path, options: ReadOptions) -> pd.DataFrame:
    """The same from its options. The predictors of an SVMlight file stay in the provenance, as a matrix."""
    if options.format is not None:
        check_choice("format", options.format, FORMATS)
    if options.decimal is not None:
        check_choice("decimal", options.decimal, (".", ","))
    return _frame(path, piped_bytes(path), options)


def _frame(path: str | Path, piped: bytes | None, options: ReadOptions) -> pd.DataFrame:
    table = read_cells(path, piped, options)
    header = Header(table.names, "file", _advice(table))
    categorical = header.find_listed(options.categorical, mention("categorical"))
    numeric = header.find_listed(options.numeric, mention("numeric"))
    ordered = {header.find(name, mention("levels")): labels for name, labels in options.levels.items()}
    for name in options.model_levels:
        categorical += matches(name, table.names)
    ids = matches(options.model_id, table.names)[:1] if options.model_id else []
    ids = ids if options.id is None else [header.find(options.id, mention("id"))]
    free = [column for column in range(len(table.names)) if column not in (*categorical, *ids)]
    decimal = options.decimal or find_decimal(table, free)
    targets = matches(options.target, table.names) if options.target else []
    options.prepare(table)
    table.has_nulls &= not options.is_for_model  # the model's own levels are known

    converters = [
        Converter(table, at, gaps, decimal) for at, gaps in enumerate(gaps_by_column(options, table.names))
    ]
    columns: dict[int, Any] = {}
    for at, converter in enumerate(converters):
        if at in ids or not converter.name:
            continue
        if at in categorical and converter.name not in table.refusals:
            columns[at] = converter.categories()
        elif at not in numeric or (values := converter.measurements()) is None:
            columns[at] = converter.natural(are_labels=at in targets)
        else:
            columns[at] = values
        if at in ordered:
            columns[at] = _in_order(converter, columns[at], ordered[at])
    if nameless := [at + 1 for at, name in enumerate(table.names) if not name]:
        table.notes.append(f"Left out what has no name in the header: column {listing(nameless)}.")
    if decimal == "," and options.decimal is None:
        table.notes.append("Read the numbers with a decimal comma.")
    frame = pd.DataFrame(columns, pd.RangeIndex(len(table)), copy=False)
    frame.columns = [table.names[at] for at in columns]
    for at in ids:
        frame.index = pd.Index(converters[at].as_written(), name=table.names[at])

    Provenance(
        name="standard input" if str(path) == "-" else Path(path).name,
        frame=frame.copy(deep=False),
        lines=table.lines,
        unit=table.unit,
        notes=table.notes,
        column_notes=table.column_notes,
        refusals=table.refusals,
        advice=header.advice,
        declared={table.names[at] for at in (*categorical, *numeric)},
        caseless={converter.name for converter in converters if converter.ignores_case},
        missing_words={c.name: c.missing_word for c in converters if c.missing_word},
        labels=table.value_labels,
        codes={name: level_names(labels) for name, labels in table.value_labels.items()},
        decimal=decimal,
        matrix=table.matrix,
        cells=table if options.keep_cells else None,
        options=options,
        read_again=partial(_frame, path, piped),
    ).attach(frame)
    if not options.keep_cells:
        table.columns.clear()
    del converters
    pa.default_memory_pool().release_unused()  # the solver can use the room that the text took
    return frame


def _in_order(converter: Converter, values: Any, listed: Sequence[str]) -> pd.Categorical:
    """The `listed` levels first. They rank if there are no others."""
    column = values if isinstance(values, pd.Categorical) else pd.Categorical(values)
    labels, codes = column.categories.tolist(), level_names(converter.labels)
    shown = list(map(cell_text, labels))
    listed = [name for item in listed for name in ([item] if matches(item, shown) else item.split(","))]
    named = [
        find_label(name.strip(), labels, f"column {converter.name!r}", either("levels", "--order"), codes)
        for name in listed
    ]
    order = dict.fromkeys([*named, *range(len(labels))])
    return column.reorder_categories([labels[at] for at in order], ordered=len(set(named)) == len(labels))


def _advice(table: Cells) -> str:
    """What to try if a column is not found."""
    if not table.separator:
        return ""
    if len(table.names) == 1:
        return f" If that is several names, give the character between them with {option('sep')}."
    return f" If those are not the names, give the number of lines above them with {option('skip_rows')}."


def _texts(values: Any) -> list[str]:
    return [cell_text(value) for value in (values if pd.api.types.is_list_like(values) else [values])]
