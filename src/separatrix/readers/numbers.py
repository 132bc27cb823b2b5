"""Numbers as people write them, with either decimal mark. Arrow rounds each to the nearest float64."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.readers.table import Table

_SAMPLE_ROWS = 1_000
_CAST_ROWS = 50_000
_AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _pattern(mark: str, grouping: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{grouping}][0-9]{{3}})+)"
    return rf"(?i)^[+-]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"


# With no mark known, a comma might be either kind, so no number may contain one.
_PATTERNS = {".": _pattern(".", ", '"), ",": _pattern(",", ". '"), None: _pattern(".", " '")}


def looks_numeric(text: str) -> bool:
    """Whether `text` is a number under either decimal mark."""
    return any(re.match(_PATTERNS[mark], text.strip()) for mark in ".,")


def is_ambiguous(text: str) -> bool:
    """Whether `text`, like 1.234 or 1,234, is a different number under each decimal mark."""
    return re.match(_AMBIGUOUS, text) is not None


def find_decimal(table: Table, columns: Sequence[int]) -> str | None:
    """The decimal mark that the first rows of `columns` show, or None if they show none."""
    texts = [column for column in columns if pa.types.is_string(table.cells[column].type)]
    rows = min(len(table), _SAMPLE_ROWS, max(10, 100_000 // max(1, len(texts))))
    cells = [cell for column in texts for cell in table.cells[column][:rows].to_pylist()]
    sample = _plain_characters(pc.utf8_trim_whitespace(pa.chunked_array([cells], pa.string())))
    point, comma = (matching(sample, _PATTERNS[mark]) for mark in ".,")
    points, commas = np.count_nonzero(point & ~comma), np.count_nonzero(comma & ~point)
    if commas > points and table.as_written is not None:  # numbers were converted too soon
        table.cells, table.as_written = table.as_written().cells, None
        return find_decimal(table, columns)
    if points or commas:
        return "," if commas > points else "."
    # Where fields end in semicolons, 1.234 is as likely to be a whole number as 1,234 is anywhere.
    doubtful = matching(sample, _AMBIGUOUS) & (table.separator == ";" or matching(sample, ","))
    if doubtful.any():
        column, row = divmod(int(doubtful.argmax()), rows)
        raise InputError(
            f"{table.describe(texts[column], row)}, where the mark may be decimal or may group thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )
    return None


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
    texts = _plain_characters(texts)
    texts = pc.if_else(pc.match_substring_regex(texts, _PATTERNS[decimal]), texts, None)
    texts = pc.replace_substring_regex(texts, "[. ']" if decimal == "," else "[, ']", "")
    return pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy()


def _plain_characters(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """ASCII in place of no-break spaces, full-width digits and the typographer's minus."""
    return pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "\u2212", "-")


def matching(texts: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy()
