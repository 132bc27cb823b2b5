"""Spreadsheets: xlsx, xls, xlsb and ods."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported

from separatrix.core.errors import InputError, mention, option
from separatrix.core.text import cell_text, counted, listing, matches, quoted
from separatrix.readers import layout, limits
from separatrix.readers.cells import Cells
from separatrix.readers.options import ReadOptions
from separatrix.readers.xlsx import Valueless, valueless_cells
from separatrix.table.written import AMBIGUOUS


def read_workbook(stream: BinaryIO, options: ReadOptions, wanted: str | None) -> Cells:
    """Read the sheet that `options` names, or else the only one whose header has the name `wanted`."""
    try:
        book = CalamineWorkbook.from_filelike(stream)
        opened = {name: _opened(book, name) for name in _named_sheets(book.sheet_names, options.sheet)}
    except CalamineError as error:
        raise InputError(
            f"The file cannot be read as a workbook ({error}); save it again, or name its {option('format')}."
        ) from None

    sheets, skipped = {name: _rows(sheet) for name, (sheet, _) in opened.items()}, options.skip_rows or 0
    heads = {name: _head(rows[skipped:]) for name, rows in sheets.items() if rows[skipped:]}
    if not heads:
        raise InputError(
            f"The sheet is empty; choose another with {option('sheet')}, or check {option('skip_rows')}."
        )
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
            f"The workbook has the sheets {listing([name, *others])}, {holders}; choose one with "
            f"{option('sheet')}."
        )

    header = headers[name]
    above = skipped + header + 1
    names = layout.column_names(heads[name][header], f"row {above}")
    limits.check_columns(len(names))
    notes = [f"Read the sheet {name!r}."] if len(heads) > 1 else []
    notes += layout.skipped_notes(heads[name][:header], f"row {above}")
    rows = sheets[name]
    table = Cells(names, [], 1 + np.arange(above, len(rows)), notes=notes)
    if options.shows_hidden_cells:
        _show_valueless(table, rows, above, valueless_cells(stream, name))
        _fill_merged(table, rows, above, opened[name][1])
    body = rows[above:]
    table.columns = [_column([row[column] for row in body]) for column in range(len(names))]
    return layout.without_padding(table)


def _opened(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, Sequence[Any]]:
    """A sheet, and its ranges of merged cells."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in ods
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """Calamine fails on a date or a duration of absurd size: with OverflowError, or with a Rust panic."""
    with _without_standard_error():
        try:
            return sheet.to_python(skip_empty_area=False)
        except BaseException as error:
            if not _is_overflow(error):
                raise
        sound = 0
        try:
            for _ in sheet.iter_rows():
                sound += 1
        except BaseException as error:
            if not _is_overflow(error):
                raise
    raise InputError(
        f"Row {sound + 1} of the sheet {sheet.name!r} has a cell that is formatted as a date or a time "
        "but lies outside the calendar; correct the cell, or format it as a number."
    )


def _is_overflow(error: BaseException) -> bool:
    return isinstance(error, OverflowError | ValueError) or type(error).__name__ == "PanicException"


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """Rust prints a panic's backtrace before Python can catch it."""
    with Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def _show_valueless(table: Cells, rows: list[list[Any]], above: int, valueless: Valueless | None) -> None:
    """Write errors and uncomputed formulas into `rows`, so that neither passes for an empty cell."""
    if valueless is None:  # in xls, xlsb and ods, an error cannot be told from an empty cell
        table.empty_cell = "is empty or holds an error"
        if blank := [k + 1 for k in range(above, len(rows)) if _is_blank(rows[k])]:
            table.notes.append(
                f"Left out {counted(len(blank), 'row')} with only empty cells or errors: {listing(blank)}."
            )
        return
    for (row, column), text in sorted((valueless.errors | valueless.uncomputed).items()):
        if row < above or column >= len(table.names):
            continue
        rows += [[""] * len(table.names) for _ in range(row + 1 - len(rows))]
        rows[row][column] = text
        if (row, column) in valueless.uncomputed and table.names[column] not in table.refusals:
            table.refusals[table.names[column]] = (
                f"Column {table.names[column]!r} has the formula {quoted(text)} in row {row + 1}, "
                "with no saved result. Open the workbook in Excel or LibreOffice, recalculate, and save it."
            )
    table.lines = 1 + np.arange(above, len(rows))


def _fill_merged(table: Cells, rows: list[list[Any]], above: int, ranges: Sequence[Any]) -> None:
    """Give each row of cells that are merged down a column the value that only the first of them stores."""
    filled = set()
    for (top, left), (bottom, right) in ranges:
        if above <= top < len(rows) and left == right < len(table.names):
            for row in rows[top + 1 : bottom + 1]:
                if row[left] == "" != rows[top][left] and not _is_blank(row):
                    row[left] = rows[top][left]
                    filled.add(left)
    if filled:
        columns = listing([table.names[column] for column in sorted(filled)])
        table.notes.append(f"The value of merged cells counts for each of their rows, in {columns}.")


def _is_blank(row: list[Any]) -> bool:
    return all(cell == "" for cell in row)


def _named_sheets(names: list[str], sheet: str | None) -> list[str]:
    if sheet is None:
        return names
    if positions := matches(sheet, names):
        return [names[positions[0]]]
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    raise InputError(f"{mention('sheet')} is {sheet!r}, but the workbook's sheets are {listing(names, 20)}.")


def _head(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in rows[: layout.HEAD_ROWS]]


def _column(values: list[Any]) -> pa.ChunkedArray:
    if all(type(value) in (float, int) or value == "" for value in values):
        return pa.chunked_array([[None if value == "" else float(value) for value in values]], pa.float64())
    return pa.chunked_array([[_text(value) for value in values]], pa.string())


def _text(value: Any) -> str:
    """A cell among text. A stored 1.234 is written 1.2340, which no decimal comma can turn into 1234."""
    text = cell_text(value)
    return text + "0" if isinstance(value, float) and re.match(AMBIGUOUS, text) else text
