"""A file's cells, before anyone has said what they mean."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from separatrix.core.text import cell_text, quoted


@dataclass
class Cells:
    """Named columns of equal length. Empty rows are not among the rows."""

    names: list[str]  # "" where the header has no name
    columns: list[pa.ChunkedArray]  # text as it was written, or the type that the format stores
    lines: np.ndarray  # (rows,) where a person finds each row, counting from 1
    unit: str = "row"  # what `lines` counts: "line" in a text file
    separator: str | None = None
    matrix: Any = None  # the predictors of an SVMlight file, as CSR with the file's own column numbers
    notes: list[str] = field(default_factory=list)  # what was done to the whole table
    has_nulls: bool = False  # whether the format marks a missing value without a word for it
    empty_cell: str = "is empty"  # what can be said of a cell in which the reader found nothing
    as_written: Callable[[], "Cells"] | None = None  # reads a text file again, with its numbers as text
    # These go by the column's name.
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # of Stata or SPSS, by their codes
    refusals: dict[str, str] = field(default_factory=dict)  # why a column cannot be used, should it be needed
    column_notes: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def text(self, column: int, row: int) -> str:
        cell = self.columns[column][int(row)]
        try:
            return cell_text(cell.as_py()).strip()
        except (OverflowError, ValueError):  # a date that Python's calendar lacks
            return str(cell.value)

    def describe(self, column: int, row: int) -> str:
        """The start of a message about one cell."""
        return f"Column {self.names[column]!r} has {quoted(self.text(column, row))} in {self.place(row)}"

    def note(self, column: int, text: str) -> None:
        self.column_notes.setdefault(self.names[column], []).append(text)
