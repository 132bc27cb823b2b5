"""The columns of a pandas, polars or pyarrow frame, by their types.

Numbers and Booleans stay as they are, and dates count the days since 1970. Text and categorical columns are
factors. A categorical keeps the order of its levels; those of text are sorted as a file's are.
"""

import re
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, matches, natural_order, quoted
from separatrix.table import limits
from separatrix.table.coding import level_name
from separatrix.table.columns import Column, Kind
from separatrix.table.inputs import LARGEST, as_array, as_numbers, column_at, column_names

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")
_FEW_LEVELS = 10
_AS_CATEGORIES = "if its values are categories, give it a categorical type"


class Frame:
    """A `coding.Source`."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, list(column_names(frame))
        self.notes: list[str] = []
        self.is_grouped = False  # whether a row counts several trials, and so may be a level's only row
        if len(self) == 0:
            raise InputError("The frame has no rows.")

    def __len__(self) -> int:
        return len(self._frame)

    def find(self, name: str, wanted_by: str) -> int:
        found = [k for k, other in enumerate(self.names) if other == name] or matches(name, self.names)
        if len(found) > 1:
            raise InputError(f"Two columns are called {name!r}; rename one of them.")
        if not found:
            nearest = get_close_matches(name, self.names, n=1)
            hint = (
                f"Did you mean {nearest[0]!r}?" if nearest else f"Its columns are {listing(self.names, 20)}."
            )
            raise InputError(f"The frame has no column {name!r}, which {wanted_by} names. {hint}")
        return found[0]

    def place(self, row: int) -> str:
        return f"row {row} (counting from 0)"

    def text(self, column: int, row: int) -> str:
        return level_name(self.series(column).iloc[int(row)])

    def describe(self, column: int, row: int) -> str:
        return f"Column {self.names[column]!r} has {quoted(self.text(column, row))} in {self.place(row)}"

    def given(self, position: int) -> Any:
        """The column as the frame's library holds it."""
        return column_at(self._frame, position, self.names[position])

    def series(self, position: int) -> pd.Series:
        return as_series(self.given(position))

    def column(self, position: int, kind: Kind | None = None, *, boolean_levels: bool = False) -> Column:
        """Read a column as `kind`, or as its type says. With `boolean_levels`, Booleans are a factor."""
        name, series = self.names[position], self.series(position)
        if kind in ("text", "category"):
            return _factor(name, series, kind)
        is_declared = isinstance(series.dtype, pd.CategoricalDtype)
        held = "categorical" if is_declared else pd.api.types.infer_dtype(series)
        if held == "boolean" and boolean_levels:
            return _factor(name, series, "text")
        if kind is None and is_declared:
            return self._limited(_factor(name, series, "category"))
        if series.isna().all():
            return Column(name, kind or "number", np.full(len(series), np.nan))
        if held in ("date", "datetime", "datetime64") or (held == "string" and _is_iso(series)):
            if kind == "number":
                raise InputError(f"Column {name!r} holds dates, and the model was fitted to numbers.")
            return self._dates(position, series)
        if kind == "date" or (kind == "number" and held in ("string", "categorical")):
            raise InputError(
                f"{self.describe(position, int(series.notna().argmax()))}, where the model was fitted to "
                f"{kind}s; convert the column."
            )
        if held == "string":
            return self._limited(self._checked_text(position, _factor(name, series, "category")))
        return self._numbers(position, series)

    def _numbers(self, position: int, series: pd.Series) -> Column:
        name, values = self.names[position], as_array(series)
        if values.dtype.kind not in "biuf":
            values = as_numbers(values, f"Column {name!r}")[0]
        if values.dtype.kind == "f" and (huge := np.abs(values) > np.float64(LARGEST)).any():
            raise InputError(
                f"{self.describe(position, int(huge.argmax()))}; numbers must be finite and below "
                f"{LARGEST:g}. Drop that row or correct the value."
            )
        return Column(name, "number", values)

    def _dates(self, position: int, series: pd.Series) -> Column:
        moments = pd.to_datetime(series, utc=True, format="ISO8601", errors="coerce")
        if (stray := (moments.isna() & series.notna()).to_numpy()).any():
            raise InputError(f"{self.describe(position, int(stray.argmax()))}, which is no date; correct it.")
        since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64("1970-01-01")
        return Column(self.names[position], "date", since / np.timedelta64(1, "D"))

    def _checked_text(self, position: int, column: Column) -> Column:
        """Ids would separate any classes, and dummies would lose the order of numbers and dates."""
        levels, rows = column.levels, int((~column.missing).sum())

        def cell(level: str) -> str:
            return self.describe(position, int((column.values == levels.index(level)).argmax()))

        numbers = [level for level in levels if _NUMBER.fullmatch(level)]
        words = [level for level in levels if not _NUMBER.fullmatch(level)]
        if numbers and (words or len(numbers) > _FEW_LEVELS or not all(map(str.isdigit, numbers))):
            fault = f"{cell(words[0])} and numbers in other rows" if words else f"{cell(numbers[0])} as text"
            raise InputError(f"{fault}. Convert the column to numbers or, {_AS_CATEGORIES}.")
        if all(map(_DATE.fullmatch, levels)):
            raise InputError(f"{cell(levels[0])} as text. Convert the column to dates or, {_AS_CATEGORIES}.")
        if (len(levels) == rows > 2 and not self.is_grouped) or len(levels) > max(_FEW_LEVELS, 0.8 * rows):
            raise InputError(
                f"Column {column.name!r} has different text in {'' if len(levels) == rows else 'nearly '}"
                f"every row, such as {quoted(levels[0])}, so it would separate any classes. "
                f"Leave it out or make it the index; {_AS_CATEGORIES}."
            )
        return column

    def _limited(self, column: Column) -> Column:
        limits.check_levels(column.name, len(column.levels))
        return column


def as_series(column: Any) -> pd.Series:
    """A column of any of the three libraries. It is categorical if its levels are declared."""
    import pyarrow as pa

    if isinstance(getattr(column, "dtype", None), pd.ArrowDtype):
        column = pa.array(column)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column.to_pandas()
    if not hasattr(column, "to_pandas"):
        return column if isinstance(column, pd.Series) else pd.Series(column)
    series = column.to_pandas()
    if str(column.dtype).startswith("Categorical"):  # in polars only an Enum has an order
        series = series.cat.reorder_categories(sorted(series.cat.categories, key=_text_order))
    return series


def _factor(name: str, series: pd.Series, kind: Kind) -> Column:
    """With the levels that occur."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        used = series.cat.remove_unused_categories().cat
        return Column(name, kind, used.codes.to_numpy(), tuple(map(level_name, used.categories)))
    codes, distinct = pd.factorize(series)
    texts = [level_name(value) for value in distinct]
    order = sorted(range(len(texts)), key=lambda level: _text_order(texts[level]))
    return Column(name, kind, np.append(np.argsort(order), -1)[codes], tuple(texts[k] for k in order))


def _text_order(level: str) -> tuple[float, str, str]:
    return *natural_order(fold(level)), level


def _is_iso(series: pd.Series) -> bool:
    return bool(_ISO_DATE.fullmatch(series.iloc[int(series.notna().argmax())]))
