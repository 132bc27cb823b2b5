"""Finding the table in a text file or a sheet, among titles, empty rows and totals."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError, option
from separatrix.core.text import counted, fold, listing, matches, quoted, tidy
from separatrix.readers.cells import Cells
from separatrix.readers.missing import NO_VALUE, USUAL
from separatrix.table.written import looks_numeric

HEAD_ROWS = 100  # the header is looked for among this many rows
MOST_HEADER_ROWS = 4  # under the names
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
            f"column names, or give the number of lines above it with {option('skip_rows')}."
        )
    return names


def skipped_notes(above: Sequence[Sequence[str]], place: str) -> list[str]:
    count = sum(1 for row in above if filled(row))
    return [f"Took {place} as the header, and skipped {counted(count, 'row')} above it."] if count else []


def without_padding(table: Cells) -> Cells:
    """`table` less its empty rows and its nameless empty columns. A closing row of totals is refused."""
    empty = _blank(table.columns[0])
    for cells in table.columns[1:]:
        if empty.any():
            empty = empty & _blank(cells)
    if empty.any():
        table.lines = table.lines[~empty]
        for column, cells in enumerate(table.columns):
            table.columns[column] = cells.filter(~empty)
    kept = [k for k, name in enumerate(table.names) if name or not _blank(table.columns[k]).all()]
    table.names, table.columns = [table.names[k] for k in kept], [table.columns[k] for k in kept]
    if len(table):
        _refuse_totals(table)
    return table


def without_further_headers(table: Cells, header_rows: int | None) -> Cells:
    """`table` less the rows of questions or units that survey tools put under the names.

    Unless `header_rows` counts them, they are skipped only above a row of Qualtrics' import ids.
    """
    count = (header_rows or 1) - 1
    while header_rows is None and count < MOST_HEADER_ROWS and _is_header(table, count):
        count += 1
    if not count:
        return table
    last = min(count, len(table)) - 1
    cells = [text for column in range(len(table.names)) if (text := table.text(column, last))]
    if header_rows is None and not all(text.startswith('{"ImportId"') for text in cells):
        raise InputError(
            f"The header seems to go on to {table.place(last)}, which has {listing(cells, 3)}. To skip what "
            f"stands under the names, give {option('header_rows', count + 1)}; if it is data, give "
            f"{option('header_rows', 1)}."
        )
    table.notes.append(f"Skipped {counted(count, 'row')} under the names, as part of the header.")
    table.lines, table.columns = table.lines[count:], [cells[count:] for cells in table.columns]
    table.as_written = None
    return table


def _is_header(table: Cells, row: int) -> bool:
    """Whether a row has words over numbers, and words that never recur over columns that repeat."""
    signs = 0
    for column, cells in enumerate(table.columns if len(table) >= row + 8 else ()):
        text = table.text(column, row)
        if text in NO_VALUE or text in USUAL:
            continue
        if looks_numeric(text) or not pa.types.is_string(cells.type):
            return False
        below = [cell.strip() for cell in cells[row + 1 : 1000].to_pylist() if cell and cell.strip()]
        if fold(text) in map(fold, set(below)):
            return False
        signs += 2 * len(set(below)) < len(below) or 2 * sum(map(looks_numeric, below)) > len(below)
    return signs >= 2


def _only_names(row: Sequence[str]) -> bool:
    names = [cell for cell in row if cell.strip()]
    return len(set(names)) == len(names) and sum(map(looks_numeric, names)) == 0


def _blank(cells: pa.ChunkedArray) -> np.ndarray:
    if not pa.types.is_string(cells.type):
        return cells.is_null().to_numpy()
    return pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)).fill_null(True).to_numpy()


def _refuse_totals(table: Cells) -> None:
    last = len(table) - 1
    for column, cells in enumerate(table.columns):
        word = table.text(column, last)
        if fold(word).removesuffix(":") in _TOTALS and pc.index(cells, cells[last]).as_py() == last:
            raise InputError(
                f"The table ends with {quoted(word)} in {table.place(last)}, which looks like a summary "
                "of the rows above; delete that row, or reword the cell if the row is an observation."
            )
