"""The caller's own columns behind a design, so that rows can be made up with other values in some of them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError, either
from separatrix.core.text import cell_text, fold, listing, mentions
from separatrix.table.columns import Column
from separatrix.table.data import Data
from separatrix.table.frames import Frame
from separatrix.table.inputs import is_frame
from separatrix.table.matrices import dense
from separatrix.table.names import Header

MOST_VALUES = 10  # of a number column, that are taken as its levels


class Variables:
    """A copy of the columns that the model uses, in the rows of the fit. `table` is what `data` came from."""

    def __init__(self, data: Data, table: Any) -> None:
        self._design, self._columns = data.design, list[Column]()
        coding, rows, joined = data.design.coding, data.design.rows, data.columns.get("strata")
        self.strata = Strata([], {})
        if coding is not None and not coding.changes_nothing:
            frame = Frame(table)
            self._columns = [frame.column(frame.find(t.column, "the model"), t.kind) for t in coding.terms]
            self._columns = [Column(c.name, c.kind, c.values[rows], c.levels) for c in self._columns]
        if data.family == "cox" and data.strata is not None:
            first = np.unique(data.strata, return_index=True)[1]
            names = [] if joined is None else [joined] if joined in Frame(table).names else joined.split(", ")
            labels = _labels(table, names, rows[first]) if names else _texts(data.vectors["strata"][first])
            self.strata = Strata(names, dict(zip(labels, range(len(first)), strict=True)))

    @cached_property
    def frame(self) -> pd.DataFrame:
        if not self._columns:
            return pd.DataFrame(dense(self._design.matrix), columns=self._design.names)
        return pd.DataFrame({column.name: _cells(column) for column in self._columns})

    def find(self, name: str, wanted_by: str) -> str:
        header = Header(list(self.frame), "model")
        return header.names[header.find(str(name), wanted_by)]

    def with_values(self, values: Mapping[str, Any]) -> pd.DataFrame:
        """The rows of the fit, with each of these columns set to one value. The shell gives them as text."""
        frame = self.frame.copy()
        for name, value in values.items():
            if not pd.api.types.is_scalar(value) or pd.isna(value):
                raise InputError(f"{name} is given as {value!r}; give one value.")
            frame[name] = _number(name, value) if frame[name].dtype.kind in "biuf" else value
        return frame

    def levels(self, name: str) -> list[Any]:
        """A column's values, with the model's reference level first."""
        cells = self.frame[name]
        levels = cells.drop_duplicates().sort_values().tolist()
        factors = [factor for factor in self._design.levels if mentions(fold(factor), name)]
        if len(levels) > MOST_VALUES and cells.dtype.kind != "O" and not set(factors) & {f"C({name})"}:
            cure = either(f"as in marginal({name!r}, [50, 70])", f"as in --marginal {name}=50,70")
            raise InputError(f"{name} has {len(levels):,} values; say which to compare, {cure}.")
        references = [self._design.references.get(factor) for factor in factors]
        return sorted(levels, key=lambda level: cell_text(level) not in references)


class Strata:
    """A Cox model's strata: the columns that give them, and the number of each combination of values."""

    def __init__(self, columns: list[str], numbers: dict[tuple[str, ...], int]) -> None:
        self.columns, self.numbers = columns, numbers

    def of(self, table: Any, rows: np.ndarray, given: Any = None) -> np.ndarray:
        """For the `rows` of a new table, from its own columns or from the `given` labels."""
        if not self.numbers:
            return np.zeros(len(rows), np.intp)
        if given is None and not (self.columns and is_frame(table)):
            raise InputError(
                "Each stratum has its own baseline hazard; give strata for these rows, or name their column "
                "in the fit."
            )
        labels = _labels(table, self.columns, rows) if given is None else _texts(np.asarray(given)[rows])
        if unknown := [label for label in labels if label not in self.numbers]:
            known = listing([", ".join(label) for label in self.numbers])
            raise InputError(f"The fit has no stratum {', '.join(unknown[0])!r}; its strata are {known}.")
        return np.array([self.numbers[label] for label in labels], np.intp)


def with_telling_index(table: Any) -> Any:
    """A frame whose rows are only numbered gets names for them, from the values in which they differ."""
    if not (isinstance(table, pd.DataFrame) and table.index.dtype.kind in "iu"):
        return table
    rows = table.loc[:, table.nunique() > 1].to_dict("records")
    names = pd.Index([", ".join(f"{name}={cell_text(value)}" for name, value in row.items()) for row in rows])
    return table.set_axis(names) if len(names) > 1 and names.is_unique else table


def _labels(table: Any, names: list[str], rows: np.ndarray) -> list[tuple[str, ...]]:
    frame = Frame(table)
    cells = [frame.series(frame.find(name, "the model's strata")).iloc[rows] for name in names]
    return [tuple(map(cell_text, row)) for row in zip(*cells, strict=True)]


def _texts(labels: np.ndarray) -> list[tuple[str, ...]]:
    return [tuple(map(cell_text, row)) for row in labels.reshape(len(labels), -1).tolist()]


def _cells(column: Column) -> Any:
    if column.has_levels:
        return pd.Categorical.from_codes(column.values, pd.Index(column.levels))
    return pd.to_datetime(column.values, unit="D") if column.kind == "date" else column.values


def _number(name: str, value: Any) -> float:
    try:
        return float({"true": 1, "false": 0}.get(str(value).lower(), value))
    except (ValueError, TypeError):
        raise InputError(f"{name} holds numbers, and is given as {value!r}; give a number.") from None
