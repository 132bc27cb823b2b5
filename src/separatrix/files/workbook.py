"""Spreadsheets: xlsx, xls, xlsb and ods."""

from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from separatrix.core.errors import InputError
from separatrix.core.text import listing, matches
from separatrix.files import layout, limits
from separatrix.files.numbers import is_ambiguous
from separatrix.files.options import ReadOptions
from separatrix.files.table import Table, cell_text


def read_workbook(stream: BinaryIO, options: ReadOptions, wanted: str | None) -> Table:
    """Read the sheet that `options` names, or else the only one whose header has the name `wanted`."""
    try:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)[options.skip_rows :]
            for name in _named_sheets(book.sheet_names, options.sheet)
        }
    except CalamineError as error:
        raise InputError(
            f"The file cannot be read as a workbook ({error}); save it again, or name its --format."
        ) from None

    heads = {name: _head(rows) for name, rows in sheets.items() if rows}
    if not heads:
        raise InputError("The sheet is empty; choose another with --sheet, or check --skip-rows.")
    headers = {
        name: layout.find_header(head, wanted, skip_titles=options.skip_rows is None)
        for name, head in heads.items()
    }
    fitting = [name for name, at in headers.items() if wanted and matches(wanted, heads[name][at])]
    name, *others = fitting or list(heads)
    if others:
        holders = (
            f"{'several' if fitting else 'none'} of them with a column {wanted!r}" if wanted else "or more"
        )
        raise InputError(
            f"The workbook has the sheets {listing([name, *others])}, {holders}; choose one with --sheet."
        )

    header = headers[name]
    above = (options.skip_rows or 0) + header + 1
    names = layout.column_names(heads[name][header], f"row {above}")
    limits.check_columns(len(names))
    body = sheets[name][header + 1 :]
    cells = [_column([row[column] for row in body]) for column in range(len(names))]
    notes = [f"Read the sheet {name!r}."] if len(heads) > 1 else []
    notes += layout.skipped_notes(heads[name][:header], f"row {above}")
    return layout.without_padding(Table(names, cells, above + 1 + np.arange(len(body)), notes=notes))


def _named_sheets(names: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return names
    if found := matches(sheet, names):
        return [names[found[0]]]
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    raise InputError(f"--sheet is {sheet!r}, but the workbook's sheets are {listing(names, 20)}.")


def _head(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows[: layout.HEAD_ROWS]]


def _column(values: list[Any]) -> pa.ChunkedArray:
    if all(type(value) in (float, int) or value == "" for value in values):
        return pa.chunked_array([[None if value == "" else float(value) for value in values]], pa.float64())
    return pa.chunked_array([[_text(value) for value in values]], pa.string())


def _text(value: Any) -> str:
    """A cell among text. A stored 1.234 is written 1.2340, which no decimal comma can turn into 1234."""
    text = cell_text(value)
    return text + "0" if isinstance(value, float) and is_ambiguous(text) else text
