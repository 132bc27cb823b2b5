"""Rows that lack a value are refused, or left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.errors import InputError, either
from separatrix.core.text import counted, listing
from separatrix.table.provenance import Places, Provenance

UNLABELLED = "drop-unlabelled"  # leaves out the rows that lack an outcome or a weight, and no others
COSTLY = 0.2  # a predictor that lacks this share of its values may not be worth the rows


class Gap(NamedTuple):
    name: str
    rows: np.ndarray
    is_column: bool = True  # or else a parameter, such as y
    is_optional: bool = False  # whether the user could do without it

    @property
    def what(self) -> str:
        return f"Column {self.name!r}" if self.is_column else self.name


def complete_rows(
    gaps: Sequence[Gap], count: int, missing: str | None, places: Places, source: Provenance | None
) -> tuple[np.ndarray, list[str]]:
    """The rows that have no gap, and a note on the others of a file.

    `missing` is None if it is no option, and "fill" if it refuses `gaps` but the predictors' have been
    filled.
    """
    worst = sorted({gap.what: gap for gap in gaps if len(gap.rows)}.values(), key=lambda gap: -len(gap.rows))
    if not worst:
        return np.arange(count), []
    if len(worst[0].rows) == count > 1:
        cure = f", or leave it out{either('', ' with --exclude')}" if worst[0].is_optional else ""
        raise InputError(f"{worst[0].what} has no values; fill it in{cure}.{_as_a_level(worst, source)}")
    complete = _without(worst, count)
    lost = f"{count - complete.sum():,} of {count:,}"
    hints = _as_a_level(worst, source) + _costly_columns(worst, count, sum(gap.is_optional for gap in gaps))
    if missing not in ("drop", UNLABELLED):
        first = min(worst, key=lambda gap: gap.rows.min())
        row, fault = int(first.rows.min()), f"is missing (NaN) in {places.place(first.rows.min())}"
        if (
            source
            and places.lines is not None
            and first.name in source.frame
            and source.frame[first.name].isna().iloc[row]
        ):
            fault = f"{source.gap(first.name, row)} in {places.place(row)}, a missing value"
        value, flag, what = "drop", "--drop-missing", "a value"
        if missing == "fill":
            value, flag, what = UNLABELLED, f"--{UNLABELLED}", "it" if len(worst) == 1 else "such a value"
        cure = either(
            f'pass missing="{value}" to leave out' if missing else "drop", f"pass {flag} to leave out"
        )
        raise InputError(
            f"{first.what} {fault}. Fill it in, or {cure} the rows that lack {what} ({lost}).{hints}"
        )
    where = ", ".join(f"{len(gap.rows):,} in {gap.name!r}" for gap in worst[:5]) + (
        ", ..." if worst[5:] else ""
    )
    if not complete.any():
        raise InputError(
            f"Every row lacks a value ({where}); fill them in, or leave such columns "
            f"out{either('', ' with --exclude')}."
        )
    return np.flatnonzero(complete), [
        f"Dropped {lost} rows for missing values ({where}).{hints}"
    ] if source else []


def _as_a_level(gaps: Sequence[Gap], source: Provenance | None) -> str:
    """How to keep a word such as NA, which in a column of text may stand for North America."""
    for gap in gaps:
        if source and (word := source.missing_words.get(gap.name)):
            cure = either("na_values=[]", "--missing ''")
            return f" If {word!r} is a level of {gap.name!r}, keep it with {cure}."
    return ""


def _costly_columns(gaps: Sequence[Gap], count: int, optional: int) -> str:
    """How many rows would be kept without the predictors that are mostly empty, as remarks are."""
    costly = [gap.name for gap in gaps if gap.is_optional and len(gap.rows) >= COSTLY * count]
    if not costly or len(costly) == optional:
        return ""
    kept = counted(int(_without([gap for gap in gaps if gap.name not in costly], count).sum()), "row")
    return f" Leaving out {listing(costly)}{either('', ' with --exclude')} would keep {kept}."


def _without(gaps: Sequence[Gap], count: int) -> np.ndarray:
    complete = np.ones(count, bool)
    for gap in gaps:
        complete[gap.rows] = False
    return complete
