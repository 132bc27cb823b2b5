"""A file's cells, before anyone has said what they mean."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, matches, quoted, tidy


@dataclass(frozen=True)
class ValueLabels:
    """The codes that Stata or SPSS stores for a column, and the labels that some or all of them have."""

    codes: pa.ChunkedArray  # (rows,)
    labels: dict[str, str]  # by the code, as text

    @cached_property
    def names(self) -> dict[str, str]:
        """For each labelled code, a name that no other has: its label, with the code if that is shared."""
        uses = Counter(map(fold, self.labels.values()))
        return {
            code: label if uses[fold(label)] == 1 else f"{label} ({code})"
            for code, label in self.labels.items()
        }

    def among(self, words: Sequence[str]) -> np.ndarray:
        """Which rows have one of `words` as their code or its label."""
        distinct = pc.unique(self.codes)
        codes = map(cell_text, distinct.to_pylist())
        named = np.array([code in words or self.labels.get(code) in words for code in codes], bool)
        return named[pc.index_in(self.codes, distinct).to_numpy()]


@dataclass
class Table:
    """Named columns of equal length. Empty rows are not among the rows."""

    names: list[str]  # "" where the header has no name
    cells: list[pa.ChunkedArray]  # text as it was written, or the type that the format stores
    lines: np.ndarray  # (rows,) where a person finds each row, counting from 1
    unit: str = "row"  # what `lines` counts: "line" in a text file
    separator: str | None = None
    matrix: Any = None  # the predictors of an SVMlight file, as CSR with the file's own column numbers
    notes: list[str] = field(default_factory=list)  # what was done to the data, for the user to read
    missing_words: tuple[str, ...] | None = None  # from --missing
    has_nulls: bool = False  # whether the format marks a missing value without a word for it
    is_grouped: bool = False  # whether a row counts several trials, and so may be a level's only row
    empty_cell: str = "is empty"  # what can be said of a cell in which the reader found nothing
    as_written: Callable[[], "Table"] | None = None  # reads a text file again, with its numbers as text
    # These three go by the column's name.
    value_labels: dict[str, ValueLabels] = field(default_factory=dict)
    level_orders: dict[str, list[str]] = field(default_factory=dict)  # where the file declares one
    refusals: dict[str, str] = field(default_factory=dict)  # why a column cannot be used, should it be needed

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def text(self, column: int, row: int) -> str:
        cell = self.cells[column][int(row)]
        if self.as_written is not None and pa.types.is_floating(cell.type):
            return self.as_written().text(column, row)
        try:
            return cell_text(cell.as_py())
        except (OverflowError, ValueError):  # a date that Python's calendar lacks
            return str(cell.value)

    def describe(self, column: int, row: int) -> str:
        """The start of a message about one cell."""
        text = self.text(column, row)
        content = f"has {quoted(text)}" if text else self.empty_cell
        return f"Column {self.names[column]!r} {content} in {self.place(row)}"

    def codes_of(self, name: str) -> dict[str, str]:
        """If the column shows labels in place of its codes, the name of each code's level."""
        return (
            self.value_labels[name].names if name in self.value_labels and name in self.level_orders else {}
        )

    def find_all(self, name: str, wanted_by: str) -> list[int]:
        """The columns called `name`, of which there is at least one."""
        if found := self._positions.get(tidy(name)) or matches(name, self.names):
            return found
        spellings = {fold(other): other for other in self.names if other}
        if nearest := get_close_matches(fold(name), spellings, n=1):
            hint = f"Did you mean {spellings[nearest[0]]!r}?"
        else:
            hint = f"The columns are {listing(list(spellings.values()), 20)}."
            if self.separator and len(self.names) == 1:
                hint += " If that is several names, give the character between them with --sep."
            elif self.separator:
                hint += " If those are not the names, give the number of lines above them with --skip-rows."
        raise InputError(f"The file has no column {name!r}, which {wanted_by} names. {hint}")

    def find(self, name: str, wanted_by: str) -> int:
        found = self.find_all(name, wanted_by)
        if len(found) > 1:
            numbers = " and ".join(str(column + 1) for column in found[:2])
            raise InputError(f"Columns {numbers} are both called {name!r}; rename one of them.")
        return found[0]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            positions.setdefault(name, []).append(column)
        return positions


def cell_text(value: object) -> str:
    """A stored value as a person would type it."""
    if value is None:
        return ""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
