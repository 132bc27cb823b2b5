"""Numbers as people write them, with either decimal mark. Arrow rounds each to the nearest float64."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import option
from separatrix.readers.cells import Cells
from separatrix.table.written import AMBIGUOUS, NUMBER, matching

_SAMPLE_ROWS = 1_000
_CAST_ROWS = 50_000
_TICKS = r"^[1-9](,[1-9])*$"


def find_decimal(table: Cells, columns: Sequence[int]) -> str | None:
    """The decimal mark that the first rows of `columns` show, or None if they show none.

    A column whose marks could mean something else gets a refusal.
    """
    texts = [column for column in columns if pa.types.is_string(table.columns[column].type)]
    rows = min(len(table), _SAMPLE_ROWS, max(10, 100_000 // max(1, len(texts))))
    cells = [cell for column in texts for cell in table.columns[column][:rows].to_pylist()]
    sample = plain_characters(pc.utf8_trim_whitespace(pa.chunked_array([cells], pa.string())))
    point, comma, ambiguous, has_comma = (
        matching(sample, pattern).reshape(len(texts), rows)
        for pattern in (NUMBER["."], NUMBER[","], AMBIGUOUS, ",")
    )

    def refuse(at: int | np.integer, marks: np.ndarray, fault: str) -> None:
        table.refusals[table.names[texts[at]]] = f"{table.describe(texts[at], int(marks.argmax()))}, {fault}"

    ticks = [at for at in np.flatnonzero(has_comma.any(axis=1)) if _lists_ticks(sample[at * rows :][:rows])]
    commas, points = np.delete(comma & ~point, ticks, axis=0).sum(), (point & ~comma).sum()
    if commas > points and table.as_written is not None:  # numbers were converted too soon
        table.columns, table.as_written = table.as_written().columns, None
        return find_decimal(table, columns)
    for at in [] if commas > points else ticks:
        cure = f"name the column in {option('categorical')}, or give {option('decimal', ',')}"
        refuse(at, has_comma[at], f"which may list several answers or have a decimal comma; {cure}")
    if points or commas:
        return "," if commas > points else "."
    # Where fields end in semicolons, 1.234 is as likely to be a whole number as 1,234 is anywhere.
    doubtful = ambiguous & (has_comma | (table.separator == ";"))
    for at in np.flatnonzero(doubtful.any(axis=1)):
        cure = f"name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}"
        refuse(at, doubtful[at], f"where the mark may be decimal or may group thousands; {cure}")
    return None


def _lists_ticks(texts: pa.ChunkedArray) -> bool:
    """Whether cells such as 1,3 could answer "tick all that apply": they rise, and recur alone."""
    distinct = pc.unique(texts.filter(matching(texts, "[0-9]")))
    if not matching(distinct, _TICKS).all():
        return False
    lists = [text.split(",") for text in distinct.to_pylist()]
    firsts, alone = {ticks[0] for ticks in lists}, any(len(ticks) == 1 for ticks in lists)
    are_rising = all(ticks == sorted(set(ticks)) for ticks in lists)
    return are_rising and alone and any(ticks[1] in firsts for ticks in lists if len(ticks) > 1)


def plain_numbers(texts: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """The quick way for a clean column: its values, or None if a cell needs a closer look."""
    if decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    values = np.empty(len(texts))

    def convert(start: int, rows: int = _CAST_ROWS) -> None:
        values[start : start + rows] = texts[start : start + rows].cast(pa.float64()).to_numpy()

    try:  # a piece at a time, because a cast goes on to the end of its input after a failure
        convert(0, _SAMPLE_ROWS)
        starts = range(_SAMPLE_ROWS, len(texts), _CAST_ROWS)
        if len(starts) == 1:
            convert(starts[0])
        elif starts:
            with ThreadPoolExecutor(pa.cpu_count()) as threads:
                list(threads.map(convert, starts))
    except pa.ArrowInvalid:
        return None
    return values


def written_numbers(texts: pa.ChunkedArray, decimal: str | None) -> np.ndarray:
    """The value of each trimmed cell, in which digits may be grouped, or NaN where it is no number."""
    texts = plain_characters(texts)
    texts = pc.if_else(pc.match_substring_regex(texts, NUMBER[decimal]), texts, None)
    texts = pc.replace_substring_regex(texts, "[. ']" if decimal == "," else "[, ']", "")
    return pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy()


def plain_characters(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """ASCII in place of no-break spaces, full-width digits and the typographer's minus."""
    return pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "\u2212", "-")
