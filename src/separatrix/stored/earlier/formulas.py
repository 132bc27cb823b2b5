"""Certificates and checkpoints of versions 1 and 2, whose formula may have given another table."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from separatrix.core.errors import InputError
from separatrix.stored.archive import DAMAGE, read_archive
from separatrix.stored.digests import digest, has_checksums, is_digest_of
from separatrix.table.families import Observations
from separatrix.table.inputs import Sample

Reading = TypeVar("Reading")

NOTE = (
    "The file is about the formula as release 0.2.0 computed it, and so is this answer: the column {!r} has "
    "other values now. Make the file again for an answer about those."
)


def checkpoint_digest(path: str | os.PathLike[str] | None) -> str | None:
    """None if there is no such file, or it is damaged, which the search reports."""
    if path is not None:
        with suppress(*DAMAGE), Path(path).open("rb") as stream:
            return str(read_archive(stream)["digest"])
    return None


def stored_reading(
    stored: str | None,
    formula: Any,
    read: Callable[[Any], Reading],
    table_of: Callable[[Reading], Sample | Observations],
) -> tuple[Reading, list[str]]:
    """The data, `read` by the formula in the sense that gave the digest `stored`, and notes for the user.

    What is no text is no formula, and is read as it is.
    """
    if stored is None or not isinstance(formula, str):
        return read(formula), []
    from separatrix.table.formulas.expressions import FormulaOfVersion2

    now = None
    with suppress(InputError):
        now = read(formula)
        # Equal values do not settle it for an earlier file, whose columns may have had another epsilon.
        if is_digest_of(stored, table_of(now)) if has_checksums(stored) else stored == digest(table_of(now)):
            return now, []
    with suppress(InputError):
        then = read(FormulaOfVersion2(formula))
        if is_digest_of(stored, earlier := table_of(then)):
            column = _changed_column(earlier, None if now is None else table_of(now))
            return then, [] if column is None else [NOTE.format(column)]
    return read(formula) if now is None else now, []


def _changed_column(then: Sample | Observations, now: Sample | Observations | None) -> str | None:
    """A column that differs by more than the rounding of float32, or the outcome if that does."""
    if now is None or then.X.shape != now.X.shape:
        return next((name for name in then.names if "(" in name), then.names[0])
    differs = np.abs(then.X - now.X).max(axis=0) > 1e-4 * np.abs(now.X).max(axis=0)
    if differs.any():
        return then.names[differs.argmax()]
    earlier, later = (table.positive if isinstance(table, Sample) else table.y for table in (then, now))
    return None if np.array_equal(earlier, later) else "of outcomes"
