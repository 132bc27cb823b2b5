"""The outcome from a frame's own columns: one that is named, or the left side of a formula."""

import ast
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from separatrix.core.errors import InputError, either, mention
from separatrix.core.text import cell_text, fold, listing
from separatrix.table import inputs
from separatrix.table.frames import Frame
from separatrix.table.levels import find_label
from separatrix.table.missing import Gap
from separatrix.table.outcome import Outcome

if TYPE_CHECKING:
    from separatrix.table.formulas.parsing import LeftSide

_EVENT, _CENSORED = {"1", "true", "yes"}, {"0", "false", "no"}


class Response(NamedTuple):
    """An outcome for all the caller's rows, some of which may lack it."""

    values: Any
    outcome: Outcome  # what is known of it, apart from its values and rows
    columns: list[int]  # of the frame, which it is made of
    gaps: list[Gap]

    @classmethod
    def named(cls, frame: Frame, position: int, family: str | None) -> "Response":
        name = frame.names[position]
        values = frame.numbers(position) if family == "poisson" else frame.series(position)
        if values.dtype.kind in "iuf" and family != "poisson":
            frame.numbers(position)  # which doubts infinities, and codes for a missing value
        if frame.source and name in frame.source.refusals and name not in frame.source.caseless:
            frame.column(position, "category")  # which gives the reader's refusal
        outcome = Outcome(np.empty(0), np.empty(0), name=name, codes=frame.codes(position))
        return cls(values, outcome, [position], _gaps(frame, [position]))

    @classmethod
    def of_formula(cls, frame: Frame, formula: str, family: str | None, positive: Any) -> "Response":
        from separatrix.table.formulas.parsing import LeftSide

        left = LeftSide(formula)
        if not left.parts:
            raise InputError(
                "The formula has no outcome; write its column before the ~, as in 'y ~ age + site'."
            )
        if left.form == "single" and (column := left.column(left.parts[0])) is not None:
            return cls.named(frame, frame.find(column, "the formula"), family)
        used = [
            frame.find(column, "the formula") for part in left.parts for column in left.columns(part).values()
        ]
        names = tuple(map(left.name, left.parts))
        outcome = Outcome(np.empty(0), np.empty(0), left.form, names[0])
        if left.form == "single":
            return cls(_value(frame, left, left.parts[0]), outcome, used, _gaps(frame, used))
        pair = [_numbers(frame, left, left.parts[0])]
        if left.form == "counts":
            pair.append(_numbers(frame, left, left.parts[1]))
            outcome = replace(outcome, name=None, parts=names)
        else:
            events, column, label = _events(frame, left, positive)
            pair += [events, *(_numbers(frame, left, start) for start in left.parts[2:])]
            outcome = replace(
                outcome, name=left.text, parts=(names[0], column, *names[2:]), class_names=("censored", label)
            )
        return cls(np.column_stack(pair), outcome, used, _gaps(frame, used))


def _gaps(frame: Frame, columns: list[int]) -> list[Gap]:
    return [Gap(frame.names[j], np.flatnonzero(frame.series(j).isna())) for j in columns]


def _numbers(frame: Frame, left: "LeftSide", part: ast.expr) -> np.ndarray:
    if (column := left.column(part)) is not None:
        return frame.numbers(frame.find(column, "the formula")).astype(float)
    value = _value(frame, left, part)
    if getattr(value, "dtype", np.dtype(float)).kind == "m":  # a difference of dates
        value = value / np.timedelta64(1, "D")
    name = left.name(part)
    return inputs.as_numbers(inputs.read_vector(value, name, len(frame)), f"The outcome {name!r}")[0]


def _value(frame: Frame, left: "LeftSide", part: ast.expr) -> Any:
    from separatrix.table.formulas.expressions import with_own_levels
    from separatrix.table.formulas.fitted import run
    from separatrix.table.formulas.parsing import explained

    values, levels = {}, list[str]()
    for variable, name in left.columns(part).items():
        series = frame.series(position := frame.find(name, "the formula"))
        values[variable] = series.astype(float) if series.dtype.kind in "iu" else series
        if frame.source and frame.names[position] in frame.source.caseless:
            levels += series.dropna().unique().tolist()
    with explained("evaluated"), np.errstate(all="ignore"):
        value = run(ast.unparse(with_own_levels(part, levels)), values, {})
    return getattr(value, "__wrapped__", value)


def _events(frame: Frame, left: "LeftSide", positive: Any) -> tuple[np.ndarray, str, str]:
    """1 for an event and 0 for a censored time; and the column and the label that mark the former."""
    part = left.parts[1]
    match part:
        case ast.Compare(inner, [ast.Eq()], [ast.Constant(label)]) if left.column(inner) and positive is None:
            part, positive = inner, label
    if (column := left.column(part)) is None:
        return _numbers(frame, left, part), left.name(part), "1"
    position = frame.find(column, "the formula")
    codes, distinct = frame.series(position).factorize(sort=True)
    labels, name = distinct.tolist(), frame.names[position]
    if positive is None:
        code_of = {label: code for code, label in frame.codes(position).items()}
        words = [fold(code_of.get(text, text)) for text in map(cell_text, labels)]
        if not set(words) <= _EVENT | _CENSORED:
            times = ", ".join(map(left.name, [*left.parts[2:], left.parts[0]]))
            example = f"Surv({times}, {left.name(part)} == {labels[-1]!r})".replace(".0)", ")")
            raise InputError(
                f"Column {name!r} holds {listing(labels, 5)}, where 1 marks an event and 0 a censored time. "
                f"Name the label of an event {either('with positive=', 'with --positive')}, or as in "
                f"{example}."
            )
        events = [at for at, word in enumerate(words) if word in _EVENT]
    else:
        events = [
            find_label(positive, labels, f"column {name!r}", mention("positive"), frame.codes(position))
        ]
    return (
        np.where(codes < 0, np.nan, np.isin(codes, events)),
        name,
        cell_text(labels[events[0]]) if events else "1",
    )
