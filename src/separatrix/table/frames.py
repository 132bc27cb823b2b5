"""The columns of a pandas, polars or pyarrow frame, by their types.

Numbers and Booleans stay as they are, and dates count the days since 1970. Text and categorical columns are
factors. A categorical keeps the order of its levels, and those of text are sorted.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError, warn
from separatrix.core.text import cell_text, quoted, text_order
from separatrix.table import doubts, limits
from separatrix.table.columns import Column, Kind, Term
from separatrix.table.inputs import LARGEST, as_array, as_numbers, column_at, column_names
from separatrix.table.levels import Codes, match_levels
from separatrix.table.names import Header
from separatrix.table.provenance import Places, provenance_of

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_TRUTHS = {"false": 0.0, "true": 1.0}


class Frame(Header):
    """A caller's frame, with what its file said of it, if it came from `read_table`."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.source, self.places = frame, provenance_of(frame), Places.of(frame)
        super().__init__(column_names(frame), *(("file", self.source.advice) if self.source else ("frame",)))
        self.notes = list(self.source.notes) if self.source else []
        self.is_grouped = False  # whether a row counts several trials, and so may be a level's only row
        if len(self) == 0:
            raise InputError("The frame has no rows.")

    def __len__(self) -> int:
        return len(self._frame)

    def place(self, row: int) -> str:
        return self.places.place(row)

    def text(self, column: int, row: int) -> str:
        return cell_text(self._series(column).iloc[int(row)])

    def describe(self, column: int, row: int) -> str:
        """The start of a message about one cell."""
        return f"Column {self.names[column]!r} has {quoted(self.text(column, row))} in {self.place(row)}"

    def series(self, position: int) -> pd.Series:
        """A column that is put to use, so its notes are told."""
        if self.source:
            self.notes += self.source.column_notes.get(self.names[position], [])
        return self._series(position)

    def codes(self, position: int) -> Codes:
        """The column's value labels, by their codes."""
        return self.source.codes.get(self.names[position], {}) if self.source else {}

    def column(self, position: int, kind: Kind | None = None, *, boolean_levels: bool = False) -> Column:
        """Read a column as `kind`, or as its type says. With `boolean_levels`, Booleans are a factor."""
        name, series = self.names[position], self.series(position)
        is_declared = isinstance(series.dtype, pd.CategoricalDtype)
        held = "categorical" if is_declared else pd.api.types.infer_dtype(series)
        if held == "string" and self.source and name in self.source.refusals:
            raise InputError(self.source.refusals[name])
        if kind in ("text", "category"):
            return _factor(name, series, kind)
        if held == "boolean" and boolean_levels:
            return _factor(name, series, "text")
        if series.isna().all():
            return Column(name, kind or "number", np.full(len(series), np.nan))
        if held in ("date", "datetime", "datetime64") or (held == "string" and _is_iso(series)):
            if kind == "number":
                raise InputError(f"Column {name!r} holds dates, where numbers belong; convert the column.")
            return self._dates(position, series)
        if kind == "date":
            raise InputError(
                f"{self.describe(position, int(series.notna().argmax()))}, where a date belongs; convert the "
                "column."
            )
        if held not in ("string", "categorical"):
            return self._numbers(position, series, is_new=kind is not None)
        return self._spelled_numbers(position, series) if kind else self._levels(position, series)

    def numbers(self, position: int) -> np.ndarray:
        """A column that must hold numbers, such as weights. Durations count days."""
        if (series := self._series(position)).dtype.kind == "m":
            return (series / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
        return self.column(position, "number").values

    def matched(self, position: int, shown: Sequence[str], term: Term, codes: Codes) -> np.ndarray:
        """For each level `shown` in a column, its position among the term's, or -1."""
        labels = self.source.labels.get(self.names[position], {}) if self.source else {}
        return np.array(match_levels(shown, labels, self.codes(position), term, codes), np.intp)

    def is_declared(self, name: str) -> bool:
        return doubts.ARE_SUSPENDED.get() or (self.source is not None and name in self.source.declared)

    def _series(self, position: int) -> pd.Series:
        return as_series(column_at(self._frame, position, self.names[position]))

    def _levels(self, position: int, series: pd.Series) -> Column:
        name, is_text = self.names[position], not isinstance(series.dtype, pd.CategoricalDtype)
        if not self.is_declared(name) and (is_text or (self.source and name in self.source.caseless)):
            codes, distinct = pd.factorize(series)
            levels, counts = list(map(str, distinct)), np.bincount(codes[codes >= 0])
            if is_text:
                doubts.check_text(
                    levels, counts, lambda at: self.describe(position, int((codes == at).argmax()))
                )
            doubts.check_not_names(name, levels, counts.sum(), is_grouped=self.is_grouped)
        limits.check_levels(name, series.nunique())
        return _factor(name, series, "text" if self.source and name in self.source.caseless else "category")

    def _numbers(self, position: int, series: pd.Series, *, is_new: bool) -> Column:
        name, values = self.names[position], as_array(series)
        if values.dtype.kind not in "biuf":
            values = as_numbers(values, f"Column {name!r}")[0]
        if values.dtype.kind == "f" and max(np.fmax.reduce(values), -np.fmin.reduce(values)) > np.float64(
            LARGEST
        ):
            row = int((np.abs(values) > np.float64(LARGEST)).argmax())
            raise InputError(
                f"{self.describe(position, row)}; numbers must be finite and below {LARGEST:g}. Correct the "
                "value, or make it missing."
            )
        is_doubted = not self.is_declared(name) if self.source else not is_new
        if is_doubted and not doubts.ARE_SUSPENDED.get() and (code := doubts.find_code(values)) is not None:
            in_file = self.source is not None and name in self.source.frame
            advice = doubts.about_code(name, self.text(position, code), in_file=in_file)
            doubt = f"{self.describe(position, code)}, {advice}"
            if in_file:
                raise InputError(doubt)
            warn(doubt)
        return Column(name, "number", values)

    def _spelled_numbers(self, position: int, series: pd.Series) -> Column:
        """Where numbers belong, a file's true is 1, and labels give their numbers or their codes."""
        codes, distinct = pd.factorize(series)
        texts = pd.Series([cell_text(level) for level in distinct], dtype=object)
        labelled = {name: code for code, name in self.codes(position).items()}
        readings = [pd.to_numeric(texts, errors="coerce"), texts.str.lower().map(_TRUTHS)]
        readings.append(pd.to_numeric(texts.map(labelled), errors="coerce"))
        for values in readings if self.source else ():
            if values.notna().all():
                return Column(
                    self.names[position], "number", np.append(values.to_numpy(float), np.nan)[codes]
                )
        cell = self.describe(position, int((codes == readings[0].isna().argmax()).argmax()))
        if readings[0].notna().all():
            raise InputError(f"{cell} as text, where numbers belong; convert the column.")
        raise InputError(f"{cell}, which is not a number. {doubts.stray_cure()}")

    def _dates(self, position: int, series: pd.Series) -> Column:
        moments = pd.to_datetime(series, utc=True, format="ISO8601", errors="coerce")
        if (stray := (moments.isna() & series.notna()).to_numpy()).any():
            raise InputError(f"{self.describe(position, int(stray.argmax()))}, which is no date; correct it.")
        since = moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64("1970-01-01")
        return Column(self.names[position], "date", since / np.timedelta64(1, "D"))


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
        series = series.cat.reorder_categories(sorted(series.cat.categories, key=text_order))
    return series


def _factor(name: str, series: pd.Series, kind: Kind) -> Column:
    """With the levels that occur."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        used = series.cat.remove_unused_categories().cat
        return Column(name, kind, used.codes.to_numpy(), tuple(map(cell_text, used.categories)))
    codes, distinct = pd.factorize(series)
    texts = [cell_text(value) for value in distinct]
    order = sorted(range(len(texts)), key=lambda level: text_order(texts[level]))
    return Column(name, kind, np.append(np.argsort(order), -1)[codes], tuple(texts[k] for k in order))


def _is_iso(series: pd.Series) -> bool:
    return bool(_ISO_DATE.fullmatch(series.iloc[int(series.notna().argmax())]))
