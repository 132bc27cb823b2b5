"""Writing a table as CSV in which no cell becomes a spreadsheet formula.

The cells stay in Arrow until they are joined into records: a Python string for each costs five times as much.
"""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.atomic import atomic_write
from separatrix.core.text import fold
from separatrix.readers.cells import cell_text

_BLOCK_CELLS = 500_000
_FORMULA = r"^[\pZ\pC]*[-+=@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}]"  # full-width signs start formulas too
# Digits in groups of three are a number. After a plus sign and with spaces, they are a telephone's.
_DIGITS = r"\d+[.,]?\d*|[.,]\d+|\d{1,3}(,\d{3})+(\.\d*)?|\d{1,3}(\.\d{3})+(,\d*)?"
_NUMBER = rf"^ *([-+]({_DIGITS})|-\d{{1,3}}( \d{{3}})+([.,]\d*)?)([eE][-+]?\d+)? *$"


def save_csv(
    path: Path, names: Sequence[str], columns: Sequence[pa.ChunkedArray], separator: str = ","
) -> None:
    with atomic_write(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        write_csv(text, names, columns, separator)
        text.detach()


def write_csv(
    stream: TextIO, names: Sequence[str], columns: Sequence[pa.ChunkedArray], separator: str = ","
) -> None:
    """Write record by record to a stream that was opened with `newline=""`. Null becomes an empty cell."""
    stream.write(
        separator.join(_fields(pa.chunked_array([names], pa.string()), separator).to_pylist()) + "\r\n"
    )
    step = max(100, _BLOCK_CELLS // len(columns))
    for start in range(0, len(columns[0]), step):
        fields = (_fields(cells[start : start + step], separator) for cells in columns)
        for record in pc.binary_join_element_wise(*fields, separator, null_handling="replace").to_numpy():
            stream.write(record + "\r\n")


def _fields(cells: pa.ChunkedArray, separator: str) -> pa.ChunkedArray:
    """The cells as text: after an apostrophe if a spreadsheet would compute them, and quoted as CSV needs."""
    try:
        texts = cells.cast(pa.string())
    except pa.ArrowException:  # a list, a record or raw bytes
        texts = pa.chunked_array([[cell_text(cell) for cell in cells.to_pylist()]], pa.string())
    if _are_numbers(texts[:10]) and _are_numbers(texts):  # failing is slow, so a few are tried first
        return texts
    active = pc.match_substring_regex(texts, _FORMULA)
    if pc.any(active).as_py():
        active = pc.and_not(active, pc.match_substring_regex(texts, _NUMBER))
        texts = pc.if_else(active, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
    needs_quotes = pc.match_substring_regex(texts, f'[{separator}"\r\n]')
    if pc.any(needs_quotes).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(needs_quotes, quoted, texts)
    return texts


def _are_numbers(texts: pa.ChunkedArray) -> bool:
    try:
        return bool(pc.all(pc.is_finite(texts.cast(pa.float64())), min_count=0).as_py())
    except pa.ArrowInvalid:
        return False


def free_name(name: str, beside: Sequence[str]) -> str:
    """A header for a column of ours that stands `beside` the user's."""
    taken = set(map(fold, beside))
    while fold(name) in taken:
        name = f"separatrix_{name}"
    return name


def columns_of(frame: Any) -> list[pa.ChunkedArray]:
    return [pa.chunked_array([pa.array(column.to_numpy(), from_pandas=True)]) for _, column in frame.items()]


def save_frame(path: str | os.PathLike[str], frame: Any) -> None:
    save_csv(Path(path), list(frame), columns_of(frame))
