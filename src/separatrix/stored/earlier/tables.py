"""The table that a certificate or checkpoint speaks of, which an earlier release may have read otherwise.

A file of any version may stem from an older checkpoint, so its digest decides, and not its version.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from separatrix.core.errors import InputError, Note, warn
from separatrix.core.text import cell_text, series
from separatrix.stored.archive import DAMAGE, read_archive
from separatrix.stored.digests import digest, has_checksums, is_digest_of
from separatrix.table import doubts
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.families import Observations
from separatrix.table.inputs import Sample
from separatrix.table.matrices import dense
from separatrix.table.reading import read_data

ROUNDING = 1e-11  # the share of a computed column's spread that rounding may explain


class OtherRules(Exception):
    """A file of version 1 is about a table that misread the user's."""


def table_of(data: Data) -> Sample | Observations:
    return data.sample(one_class=True) if data.family == "binomial" else data.observations()


def read_for_checkpoint(path: str | os.PathLike[str] | None, X: Any, y: Any, **options: Any) -> Data:
    """The data as the search in the checkpoint read them, if there is one. The search reports any damage."""
    stored = None
    if path is not None:
        with suppress(*DAMAGE), Path(path).open("rb") as stream:
            stored = str(read_archive(stream)["digest"])
    try:
        if stored is None:
            return read_data(X, y, **options)
        return read_as_stored(stored, X, y, "checkpoint", **options)[0]
    except OtherRules as error:
        raise InputError(f"The checkpoint {str(path)!r} {error} Name a new checkpoint.") from None


def read_as_stored(
    stored: str, X: Any, y: Any, kind: str = "certificate", **options: Any
) -> tuple[Data, int]:
    """The data in the reading that has the digest `stored`, and the rows that only release 0.1.0 left out.

    Without such a reading, they are today's.
    """
    now, refusal = None, None
    why = f"Either that release wrote the {kind}, or it was made with other options for reading the table."
    try:
        table = table_of(now := read_data(X, y, **options))
        # Equal values do not settle it for an earlier file, whose computed columns may have had another
        # epsilon.
        if is_digest_of(stored, table) if has_checksums(stored) else stored == digest(table):
            return now, 0
    except InputError as error:
        now, refusal = None, error
    with _leniently():
        match = next(
            (each for each in _earlier(X, y, options) if is_digest_of(stored, table_of(each[0]))), None
        )
        left_out = _check_version_1(match[0], X, y, options) if match and match[1] == "0.1.0" else None
    if match and left_out is not None:
        warn(
            "Read the table as release 0.1.0 did, with its order of levels and classes and its missing "
            f"values. {why}",
            Note,
        )
        return match[0], left_out
    if match is None:
        if now is None:
            raise refusal or AssertionError
        return now, 0
    fault = (
        f"today it is refused ({refusal})"
        if now is None
        else _difference(table_of(match[0]), table_of(now), now.design.fit_intercept)
    )
    if not fault and now is not None and not _has_same_classes(table_of(match[0]), table_of(now)):
        warn(_about_order(match[0], kind), Note)
    elif fault:
        warn(
            f"The {kind} is about the table as release 0.2.0 read it, and so is this answer: {fault}. {why} "
            "For an answer about today's reading, make it again.",
            Note,
        )
    return match[0], 0


def _about_order(data: Data, kind: str) -> str:
    """Any release may have written the file, since `positive` and the order of classes are the user's."""
    described = Description(data)
    if data.family in ("binomial", "conditional"):
        return f"The {kind} has {described.class_name(1)} as the event, and so has this answer."
    order = series(list(map(cell_text, described.classes)), 12)
    return f"The {kind} has the classes in the order {order}, and so has this answer."


@contextmanager
def _leniently() -> Iterator[None]:
    token = doubts.ARE_SUSPENDED.set(True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        doubts.ARE_SUSPENDED.reset(token)


def _earlier(X: Any, y: Any, options: dict[str, Any]) -> Iterator[tuple[Data, str]]:
    """Each reading that a release may have had, with the last release that had it."""
    from separatrix.stored.earlier import readings

    table, strata = y if isinstance(X, str) else X, options.get("strata")
    for release, version, changes in [
        ("0.2.0", None, {}),
        ("0.2.0", readings.Version2, {}),
        ("0.2.0", readings.Version2, {"decimal": ","}),
        ("0.1.0", readings.Version1, {}),
    ]:
        with suppress(InputError):
            frame = readings.read_again(table, version, strata, **changes) if version else table
            if version and frame is None:
                return
            data = _read_frame(X, y, frame, options)
            yield from ((each, release) for each in readings.with_earlier_outcomes(data))
            if isinstance(X, str) and data.family == "binomial":
                data = readings.with_formula_of_version_1(data, X, frame)
                yield from ((each, "0.1.0") for each in readings.with_earlier_outcomes(data))


def _read_frame(X: Any, y: Any, frame: Any, options: dict[str, Any]) -> Data:
    from separatrix.table.formulas.expressions import FormulaOfVersion2

    return (
        read_data(FormulaOfVersion2(X), frame, **options)
        if isinstance(X, str)
        else read_data(frame, y, **options)
    )


def _check_version_1(then: Data, X: Any, y: Any, options: dict[str, Any]) -> int:
    """Its claim must carry over to the rows that it has. Returns how many others the table has."""
    from separatrix.stored.earlier.readings import Version2, read_again

    table = y if isinstance(X, str) else X
    frame = read_again(table, Version2, None, len(then.dropped) > 0)
    now = _read_frame(X, y, table if frame is None else frame, options | {"missing": "drop"})
    earlier, later = then.sample(one_class=True), now.sample(one_class=True)
    lines = [
        np.arange(len(s.weights))
        if d.source is None
        else d.source.lines[s.callers_rows(np.arange(len(s.weights)))]
        for d, s in ((then, earlier), (now, later))
    ]
    shared = np.isin(lines[1], lines[0])
    later = replace(later, X=later.X[shared], positive=later.positive[shared])
    if fault := _difference(earlier, later, now.design.fit_intercept):
        raise OtherRules(
            f"is about another table than these data give: {fault}. The release that wrote it took a "
            "labelled column for its text, which merged codes that share a label. It also evaluated a "
            "formula after splitting grouped rows by outcome, which moves knots, and took true and false "
            "for text."
        )
    return (
        0
        if then.source is None or now.source is None
        else len(now.source.lines) - len(then.source.lines) + len(then.dropped)
    )


def _has_same_classes(then: Sample | Observations, now: Sample | Observations) -> bool:
    first, second = (table.positive if isinstance(table, Sample) else table.y for table in (then, now))
    return np.array_equal(first, second)


def _difference(then: Sample | Observations, now: Sample | Observations, centred: bool) -> str:
    """What keeps two readings from having the same outcome and the same linear rules, if anything does."""
    if then.X.shape[0] != now.X.shape[0]:
        return "it has other rows"
    if isinstance(then, Sample) and isinstance(now, Sample):
        if np.ptp((then.positive ^ now.positive).view(np.uint8)):
            return "its classes differ"
    elif isinstance(then, Observations) and isinstance(now, Observations):
        has_classes = then.family in ("multinomial", "ordinal", "conditional")
        if has_classes and len(set(zip(then.y, now.y, strict=True))) == len(set(now.y)) == len(set(then.y)):
            then = replace(then, y=now.y)  # the same classes in another order, which has its own note
        for name, earlier, later in [
            ("outcomes", then.y, now.y),
            ("times", then.times, now.times),
            ("strata", then.strata, now.strata),
        ]:
            if earlier is not None and later is not None and not np.array_equal(earlier, later):
                return f"its {name} differ"
    column = _outside(now, then, centred) or _outside(then, now, centred)
    return f"the column {column!r} differs" if column else ""


def _outside(table: Sample | Observations, other: Sample | Observations, centred: bool) -> str | None:
    """A column of `table` that is no linear combination of the columns of `other`, but for rounding."""
    X, basis = dense(table.X), dense(other.X)
    namesakes = dict(zip(other.names, basis.T, strict=True))
    changed = [
        j for j, name in enumerate(table.names) if not np.array_equal(X[:, j], namesakes.get(name, []))
    ]
    if not changed:
        return None
    X, basis = _standard(X[:, changed], centred), _standard(basis, centred)
    left = np.linalg.norm(X - basis @ np.linalg.lstsq(basis, X, ROUNDING)[0], axis=0)
    is_outside = ~(left <= np.maximum(ROUNDING, 100 * np.r_[table.eps, other.eps].max()))
    return table.names[changed[is_outside.argmax()]] if is_outside.any() else None


def _standard(values: np.ndarray, centred: bool) -> np.ndarray:
    if centred:
        values = values - values[0]  # exact for a column that lies far from 0
        values -= values.mean(axis=0)
    norms = np.linalg.norm(values, axis=0)
    return values / np.where(norms > 0, norms, 1)
