"""Dates as people write them. Each becomes a number of days since 1970-01-01."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    "which is stored as a date but lies outside the calendar; correct the cell, or leave the column out "
    "with --exclude."
)


def out_of_range(moments: pa.ChunkedArray) -> np.ndarray:
    """Which stored dates lie outside the years 1 to 9999."""
    if pa.types.is_date32(moments.type):
        counts = moments.cast(pa.int32()).to_numpy()
    else:
        counts = moments.cast(pa.int64()).to_numpy() / _UNITS_IN_A_DAY[getattr(moments.type, "unit", "ms")]
    return (counts < _FIRST_DAY) | (counts >= _END_DAY)


def days(moments: pa.ChunkedArray) -> np.ndarray:
    """Stored dates, or text in the form of ISO 8601."""
    return _since_1970(moments.cast(pa.timestamp("us"), safe=False).to_numpy())


def readings(texts: pa.ChunkedArray) -> list[np.ndarray]:
    """The days of `texts` under each spelling that fits the first of them, with NaN where it does not fit.

    01/02/2024 fits two spellings, and a year of two digits fits none.
    """
    import pandas as pd

    distinct = pc.unique(texts.drop_null())
    positions = pc.index_in(texts, distinct).fill_null(-1).to_numpy()
    written = distinct.to_pylist()

    def read(values: list[str], day: str) -> np.ndarray:
        moments = (pd.to_datetime(values, format=day + time, errors="coerce") for time in _TIMES)
        return np.fmax.reduce([_since_1970(moment.to_numpy()) for moment in moments])

    fitting = [day for day in _DAYS if np.isfinite(read(written[:1], day)).any()]
    return [np.append(read(written, day), np.nan)[positions] for day in fitting]


def _since_1970(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
