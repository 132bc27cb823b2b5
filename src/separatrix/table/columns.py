"""A column's meaning, whether it came from a file or a frame, and what a model remembers of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

# "text" merges spellings that differ only in letter case and the like. "category" takes them as written.
Kind = Literal["number", "date", "text", "category"]


@dataclass(frozen=True)
class Column:
    """The meaning of a column's cells."""

    name: str
    kind: Kind
    values: np.ndarray  # (rows,) numbers or days since 1970, NaN if missing; or positions in levels, -1 if so
    levels: tuple[str, ...] = ()  # sorted

    @property
    def has_levels(self) -> bool:
        return self.kind in ("text", "category")

    @property
    def missing(self) -> np.ndarray:
        return self.values < 0 if self.has_levels else np.isnan(self.values)


@dataclass(frozen=True)
class Term:
    """One column of the data. Text gives a dummy for each level but the first, which is the reference."""

    column: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()
    fill: float | None = None  # what a classifier takes for a gap: a value, or a position in `levels`
    has_indicator: bool = False  # whether a further predictor tells where the values were missing

    @property
    def indicator(self) -> str:
        return f"{self.column} is missing"

    @classmethod
    def learn(cls, column: Column, rows: np.ndarray) -> "Term":
        """The term for `column`, with the levels that occur in `rows`."""
        if not column.has_levels:
            return cls(column.name, column.kind)
        return cls(column.name, column.kind, tuple(column.levels[k] for k in np.unique(column.values[rows])))

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={level}" for level in self.levels[1:]] if self.levels else [self.column]
