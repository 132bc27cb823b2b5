"""Finding the table in a text file or a sheet, among titles, empty rows and totals."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.core.text import counted, fold, listing, matches, quoted, tidy
from separatrix.readers.numbers import looks_numeric
from separatrix.readers.table import Table

HEAD_ROWS = 100  # the header is looked for among this many rows
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt", "totale", "totaal"}


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Sequence[str]], wanted: str | None, *, skip_titles: bool) -> int:
    """Which of the leading `rows` holds the column names, of which `wanted` should be one.

    It is the first row that is more than half full, unless only a later row of names has the wanted one.
    """
    counts = [filled(row) for row in rows]
    if not skip_titles:
        return next((k for k, count in enumerate(counts) if count), 0)
    fullest = max(counts)
    first = next((k for k, count in enumerate(counts) if 2 * count > fullest), 0)
    if wanted is not None:
        for k, row in enumerate(rows):
            plausible = k == first or (2 * counts[k] >= fullest and _only_names(row))
            if plausible and matches(wanted, row):
                return k
    return first


def column_names(header: Sequence[str], place: str) -> list[str]:
    names = [tidy(cell) for cell in header]
    named = [name for name in names if name]
    numbered = any(named == [str(start + k) for k in range(len(named))] for start in (0, 1))
    if all(map(looks_numeric, named)) and not numbered:
        raise InputError(
            f"The header, in {place}, holds numbers ({listing(named, 3)}) and no names; add a row of "
            "column names, or give the number of lines above it with --skip-rows."
        )
    return names


def skipped_notes(above: Sequence[Sequence[str]], place: str) -> list[str]:
    count = sum(1 for row in above if filled(row))
    return [f"Took {place} as the header, and skipped {counted(count, 'row')} above it."] if count else []


def without_padding(table: Table) -> Table:
    """`table` less its empty rows and its nameless empty columns. A closing row of totals is refused."""
    empty = _blank(table.cells[0])
    for cells in table.cells[1:]:
        if empty.any():
            empty = empty & _blank(cells)
    if empty.any():
        table.lines = table.lines[~empty]
        for column, cells in enumerate(table.cells):
            table.cells[column] = cells.filter(~empty)
    kept = [k for k, name in enumerate(table.names) if name or not _blank(table.cells[k]).all()]
    table.names, table.cells = [table.names[k] for k in kept], [table.cells[k] for k in kept]
    if len(table):
        _refuse_totals(table)
    return table


def _only_names(row: Sequence[str]) -> bool:
    names = [cell for cell in row if cell.strip()]
    return len(set(names)) == len(names) and sum(map(looks_numeric, names)) == 0


def _blank(cells: pa.ChunkedArray) -> np.ndarray:
    if not pa.types.is_string(cells.type):
        return cells.is_null().to_numpy()
    return pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True).to_numpy()


def _refuse_totals(table: Table) -> None:
    last = len(table) - 1
    for column, cells in enumerate(table.cells):
        word = table.text(column, last)
        if fold(word).removesuffix(":") in _TOTALS and pc.index(cells, cells[last]).as_py() == last:
            raise InputError(
                f"The table ends with {quoted(word)} in {table.place(last)}, which looks like a summary "
                "of the rows above; delete that row, or reword the cell if the row is an observation."
            )
