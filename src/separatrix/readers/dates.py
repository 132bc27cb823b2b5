"""Dates as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.readers.cells import Cells
from separatrix.table.written import DATE_OR_TIME, matching, other_uses

_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?Z?)?$"
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}%Y" for mark in "-/."),
    *(f"%m{mark}%d{mark}%Y" for mark in "-/"),
    *(f"%d{mark}{month}{mark}%Y" for mark in ("", " ", "-") for month in ("%b", "%B")),
    *(f"{month} %d{mark} %Y" for mark in ("", ",") for month in ("%b", "%B")),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_FIRST_DAY, _END_DAY = -719_162, 2_932_897  # the years 1 to 9999
_UNITS_IN_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}
OUT_OF_RANGE = (
    "which is stored as a date but lies outside the calendar; correct the cell, or leave the column out."
)


def stored(table: Cells, column: int) -> np.ndarray:
    """The moments of a column that the format stores as dates. They must lie in the years 1 to 9999."""
    moments = table.columns[column]
    if pa.types.is_date32(moments.type):
        days = moments.cast(pa.int32()).to_numpy()
    else:
        days = moments.cast(pa.int64()).to_numpy() / _UNITS_IN_A_DAY[getattr(moments.type, "unit", "ms")]
    if (outside := (days < _FIRST_DAY) | (days >= _END_DAY)).any():
        raise InputError(f"{table.describe(column, int(outside.argmax()))}, {OUT_OF_RANGE}")
    return moments.cast(pa.timestamp("us"), safe=False).to_numpy()


def written(table: Cells, column: int, texts: pa.ChunkedArray, distinct: pa.Array) -> np.ndarray | None:
    """The moments that `texts` spell, or None if they do not look like dates."""
    positions, standard = pc.index_in(texts, distinct).fill_null(-1).to_numpy(), matching(distinct, _ISO)

    def refusal(marks: np.ndarray, fault: str) -> InputError:
        return InputError(
            f"{table.describe(column, int((positions == marks.argmax()).argmax()))}, {fault} {other_uses()}"
        )

    stray = ~standard
    if standard.all():
        try:
            return pc.utf8_rtrim(texts, "Z").cast(pa.timestamp("us")).to_numpy()
        except pa.ArrowInvalid as error:  # a day that the calendar lacks; Arrow's message quotes it
            stray = np.array([f"'{text}'" in str(error) for text in distinct.to_pylist()])
    elif re.match(DATE_OR_TIME, distinct[0].as_py()) and (readings := _readings(distinct.to_pylist())):
        best, *others = sorted(readings, key=lambda moments: np.isnat(moments).sum())
        if not (stray := np.isnat(best)).any():
            for other in others:
                if (other != best).any() and not np.isnat(other).any():
                    raise refusal(
                        other != best,
                        "where the day or the month may come first; write dates like 2024-01-31.",
                    )
            return np.append(best, np.datetime64("NaT"))[positions]
    elif not standard.any():
        return None
    raise refusal(stray, "where a date belongs; write all of the column's dates one way, such as 2024-01-31.")


def _readings(texts: list[str]) -> list[np.ndarray]:
    """The moments under each spelling that fits the first text, with NaT where it does not fit.

    01/02/2024 fits two spellings, and a year of two digits fits none.
    """

    def read(values: list[str], day: str) -> np.ndarray:
        moments = (pd.to_datetime(values, format=day + time, errors="coerce") for time in _TIMES)
        return np.fmax.reduce([moment.to_numpy("datetime64[us]") for moment in moments])

    return [read(texts, day) for day in _DAYS if not np.isnat(read(texts[:1], day)).all()]
