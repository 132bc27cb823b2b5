"""What a frame from `read_table` remembers of its file, and what its rows are called."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.text import cell_text, quoted
from separatrix.table.names import Header


@dataclass(frozen=True, eq=False)
class Provenance:
    name: str  # of the file
    frame: Any  # as it was read, for the caller may change theirs
    lines: np.ndarray  # (rows,) where a person finds each row, counting from 1
    unit: str  # what those count: "line" or "row"
    notes: list[str]  # what was done to the whole table
    advice: str  # what to try if a column is not found
    decimal: str | None  # the decimal mark, if the file shows one
    matrix: Any  # the predictors of an SVMlight file, by the file's own column numbers
    cells: Any  # on request, as they were written
    options: Any  # of the reader
    read_again: Callable[[Any], Any]  # from other options to a frame
    # These go by the column's name.
    column_notes: dict[str, list[str]]
    refusals: dict[str, str]  # why a column that stayed text cannot be used
    declared: set[str]  # as categorical or as numeric
    caseless: set[str]  # whose levels were merged across letter case
    missing_words: dict[str, str]  # a word for a gap that might have been a level
    labels: dict[str, dict[str, str]]  # value labels, by their codes
    codes: dict[str, dict[str, str]]  # the same, with no name shared

    def attach(self, frame: Any) -> None:
        notes = _Notes([*self.notes, *(note for notes in self.column_notes.values() for note in notes)])
        notes.provenance = self
        frame.attrs["notes"] = notes

    @property
    def id_name(self) -> str | None:
        return self.frame.index.name

    def has_rows_of(self, frame: Any) -> bool:
        """Whether `frame` still has the file's rows in the file's order, by its index and a few columns."""
        if not frame.index.equals(self.frame.index):
            return False
        shared = [name for name in frame.columns[:4] if name in self.frame.columns]
        return 2 * sum(frame[name].equals(self.frame[name]) for name in shared) >= len(shared) + (
            len(shared) > 1
        )

    def gap(self, name: str, row: int) -> str:
        """What a cell without a value holds. This reads the file again, so it is for refusals alone."""
        source = provenance_of(self.read_again(replace(self.options, keep_cells=True))) or self
        text = source.cells.text(source.cells.names.index(name), row)
        return f"has {quoted(text)}" if text else source.cells.empty_cell

    def sparse_names(self) -> list[str]:
        """x1, x2, ... by the file's own numbers, and x0 if the file uses it."""
        first = 0 if (self.matrix.indices == 0).any() else 1
        names = [f"x{number}" for number in range(first, self.matrix.shape[1])]
        if not (self.options.features or self.options.exclude):
            return names
        header = Header(names, "file")
        excluded = set(header.find_listed(self.options.exclude, "--exclude"))
        return [
            names[at]
            for at in header.find_listed(self.options.features, "--features") or range(len(names))
            if at not in excluded
        ]

    def sparse_columns(self, names: Sequence[str]) -> Any:
        """The named columns as a CSR array. One past the file's last holds zeros."""
        for name in names:
            if not re.fullmatch(r"x[0-9]{1,7}", name):
                raise InputError(f"The file has no column {name!r}; an SVMlight file has x1, x2 and so on.")
        numbers, stored = [int(name[1:]) for name in names], self.matrix
        shape = (stored.shape[0], max(stored.shape[1], max(numbers, default=0) + 1))
        return sparse.csr_array((stored.data, stored.indices, stored.indptr), shape=shape)[:, numbers]


class _Notes(list[str]):
    """Carries the provenance in a frame's `attrs`, which pandas copies at each step and stores as JSON."""

    provenance: Provenance

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def provenance_of(table: Any) -> Provenance | None:
    attrs = table.attrs if hasattr(table, "iloc") else {}
    return getattr(attrs.get("notes"), "provenance", None)


@dataclass(frozen=True, eq=False)
class Places:
    """What people call the caller's rows: their lines in a file, their index labels or their positions."""

    index: Any = None
    lines: np.ndarray | None = None
    unit: str = "row"
    id_name: str | None = None  # if the index holds a file's ids

    @classmethod
    def of(cls, table: Any) -> "Places":
        index, source = table.index if hasattr(table, "iloc") else None, provenance_of(table)
        if source is None or index is None:
            return cls(index)
        id_name = source.id_name if index.name == source.id_name else None
        is_whole = hasattr(table, "columns") and source.has_rows_of(table)
        return cls(index, source.lines if is_whole else None, source.unit, id_name)

    def place(self, row: int) -> str:
        return f"row {row} (counting from 0)" if self.lines is None else f"{self.unit} {self.lines[row]}"

    def labels(self, rows: np.ndarray) -> Any:
        """The index labels at these positions. Without an index, the positions."""
        return rows if self.index is None else self.index[rows]

    def ids(self, rows: np.ndarray) -> list[str]:
        return ["" if label != label else cell_text(label) for label in self.labels(rows).tolist()]

    def names(self, rows: np.ndarray) -> list[str]:
        """An id that is missing or repeats has its line beside it."""
        if self.lines is None:
            return self.ids(rows)
        if self.id_name is None:
            return list(map(str, self.lines[rows].tolist()))
        shared = self.index.duplicated(keep=False)[rows]
        each = zip(self.ids(rows), shared, rows, strict=True)
        return [
            f"{name} ({self.place(row)})".lstrip() if is_shared or not name else name
            for name, is_shared, row in each
        ]

    @property
    def key(self) -> str:
        """What `names` gives."""
        if self.id_name is not None:
            return self.id_name
        if self.lines is not None:
            return f"{self.unit} in the file"
        is_positional = self.index is None or np.array_equal(
            self.index[:1000], np.arange(len(self.index))[:1000]
        )
        return "position" if is_positional else "index label"

    def subjects(self) -> np.ndarray | None:
        """A number for each id, if a file's ids repeat. A row without one is alone."""
        if self.id_name is None:
            return None
        codes = self.index.factorize()[0]
        codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
        return codes if 1 < len(np.unique(codes)) < len(codes) else None
