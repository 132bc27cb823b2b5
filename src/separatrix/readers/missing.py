"""Rows that lack a value are refused, or dropped with a note."""

from collections.abc import Collection

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import counted, listing
from separatrix.readers.columns import MISSING_WORDS
from separatrix.readers.table import Table
from separatrix.table.columns import Column

_COSTLY = 0.2  # a predictor that lacks this share of its values may not be worth the rows


def complete_rows(
    table: Table, columns: dict[int, Column], *, drop_missing: bool, optional: Collection[int] = ()
) -> np.ndarray:
    """The rows with a value in each of `columns`, which are keyed by their position in `table`.

    The `optional` ones are those that the user could do without.
    """
    gaps = {position: missing for position, column in columns.items() if (missing := column.missing).any()}
    if not gaps:
        return np.arange(len(table))
    for position, missing in gaps.items():
        if missing.all():
            cure = ", or leave it out with --exclude" if position in optional else ""
            fault = f"Column {table.names[position]!r} has no values; fill it in{cure}."
            raise InputError(fault + _as_a_level(table, columns[position], position, 0))
    incomplete = _any_of(gaps.values(), len(table))
    lost, hint = f"{incomplete.sum():,} of {len(table):,}", _hint(table, gaps, optional)
    if not drop_missing:
        row = int(incomplete.argmax())
        position = next(position for position, missing in gaps.items() if missing[row])
        raise InputError(
            f"{table.describe(position, row)}, a missing value. Fill it in, or pass --drop-missing to leave "
            f"out every row that lacks a value ({lost})."
            f"{_as_a_level(table, columns[position], position, row)}{hint}"
        )
    worst = sorted(gaps, key=lambda position: -gaps[position].sum())
    where = ", ".join(
        [f"{gaps[k].sum():,} in {table.names[k]!r}" for k in worst[:5]] + ["..."] * (len(worst) > 5)
    )
    if incomplete.all():
        cure = "leave such columns out with --exclude" if optional else "fill them in"
        raise InputError(f"Every row lacks a value ({where}); {cure}.")
    offers = (_as_a_level(table, columns[k], k, int(gaps[k].argmax())) for k in worst)
    words = next(filter(None, offers), "")
    table.notes.append(f"Dropped {lost} rows for missing values ({where}).{words}{hint}")
    return np.flatnonzero(~incomplete)


def _as_a_level(table: Table, column: Column, position: int, row: int) -> str:
    """NA may be North America."""
    if not column.has_levels or table.missing_words is not None:
        return ""
    if (word := table.text(position, row)) not in MISSING_WORDS:
        return ""
    return f" If {word!r} is a level of {column.name!r}, keep it with --missing ''."


def _hint(table: Table, gaps: dict[int, np.ndarray], optional: Collection[int]) -> str:
    """A column of remarks is mostly empty, and would take most of the rows with it."""
    costly = [position for position in gaps if position in optional and gaps[position].mean() >= _COSTLY]
    if not costly or len(costly) == len(optional):
        return ""
    others = [missing for position, missing in gaps.items() if position not in costly]
    kept = counted(len(table) - int(_any_of(others, len(table)).sum()), "row")
    return f" Leaving out {listing([table.names[k] for k in costly])} with --exclude would keep {kept}."


def _any_of(masks: Collection[np.ndarray], rows: int) -> np.ndarray:
    union = np.zeros(rows, dtype=bool)
    for mask in masks:
        union |= mask
    return union
