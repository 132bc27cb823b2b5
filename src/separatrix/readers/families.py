"""A file's outcome in the families beside the binomial: classes, ranks, counts and events."""

import ast
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, matches, quoted
from separatrix.readers.columns import level_texts
from separatrix.readers.options import DataOptions, FamilyOptions, Format
from separatrix.readers.response import Label, Response, find_class, find_label, labels_of, require_cells
from separatrix.readers.roles import split_names, with_target
from separatrix.readers.table import Table, cell_text
from separatrix.table.columns import Column
from separatrix.table.families import WITH_STRATA
from separatrix.table.outcome import Outcome

_YES, _NO = ("1", "true", "yes"), ("0", "false", "no")


def with_family(
    options: DataOptions, model: FamilyOptions, format: Format
) -> tuple[DataOptions, FamilyOptions]:
    """Both, checked, with the family and the columns that the formula implies."""
    survival = _with_survival(options, model) if model.family in (None, "cox") else None
    options, model = survival or (options, model)
    family = model.family or ("cox" if model.time else "binomial")
    options = with_target(options, format, is_survival=survival is not None)
    for option, families in {
        "strata": WITH_STRATA,
        "time": ("cox",),
        "order": ("multinomial", "ordinal"),
    }.items():
        if getattr(model, option) and family not in families:
            raise InputError(f"--{option} needs --family {' or '.join(families)}; the family is {family}.")
    if family == "conditional" and model.strata is None:
        raise InputError("--family conditional needs --strata, the column that gives the matched sets.")
    if family == "cox" and model.time is None:
        raise InputError(
            "--family cox needs --time beside the event in --target, or Surv(time, event) in --formula."
        )
    if family != "binomial" and options.target is None:
        raise InputError(
            f"Successes and trials are for the binomial family; --family {family} takes --target."
        )
    if family in ("multinomial", "ordinal", "poisson") and options.positive is not None:
        raise InputError(f"--positive makes two classes, and --family {family} takes all; give one of them.")
    return options, replace(model, family=family)


def _with_survival(options: DataOptions, model: FamilyOptions) -> tuple[DataOptions, FamilyOptions] | None:
    """What Surv(time, event) or Surv(time, status == 2) says, if the formula has it."""
    if options.formula is None:
        return None
    from separatrix.table.formulas.parsing import LeftSide

    left, positive = LeftSide(options.formula), options.positive
    if left.form != "survival":
        return None
    time, event = left.parts
    match event:
        case ast.Compare(column, [ast.Eq()], [ast.Constant(label)]) if positive is None:
            event, positive = column, str(label)
    if left.column(time) is None or left.column(event) is None:
        raise InputError(
            f"--formula has {quoted(left.text)} before the ~; write Surv(time, event) with two columns, or "
            "name the event's label, as in Surv(time, status == 2)."
        )
    for option, given, part in (("time", model.time, time), ("target", options.target, event)):
        if given and not matches(left.name(part), [given]):
            raise InputError(f"--{option} is {given!r} but --formula has {left.name(part)!r}; give one.")
    return replace(options, target=left.name(event), positive=positive), replace(model, time=left.name(time))


def response_of(
    table: Table,
    target: Column,
    times: Column | None,
    rows: np.ndarray,
    weights: np.ndarray | None,
    options: DataOptions,
    model: FamilyOptions,
) -> Response:
    values = target.values[rows]
    if model.family == "poisson":
        require_cells(table, target, rows, values >= 0, "counts cannot be negative")
        return Response(rows, values > 0, weights, (0, "above 0"), target.name, amounts=values.astype(float))
    distinct, codes = np.unique(values, return_inverse=True)
    labels = labels_of(target, distinct)
    if times is not None:
        event = _event(table, target.name, labels, options.positive)
        classes, amounts = ("censored", labels[event]), times.values[rows].astype(float)
        return Response(rows, codes == event, weights, classes, target.name, amounts=amounts)
    order = _order(table, target, labels, model)
    codes = np.argsort(order)[codes]
    return Response(rows, codes == 1, weights, tuple(labels[k] for k in order), target.name, codes=codes)


def _event(table: Table, column: str, labels: list[Label], positive: str | None) -> int:
    if positive is not None:
        return find_class(table, column, positive, labels)
    codes = {name: code for code, name in table.codes_of(column).items()}
    words = [fold(codes.get(text, text)) for text in map(cell_text, labels)]
    events = [at for at, word in enumerate(words) if word in _YES]
    if len(events) != 1 or not set(words) <= {*_YES, *_NO}:
        raise InputError(
            f"Column {column!r} holds {listing(labels, 5)}, where 1 marks an event and 0 a censored time; "
            "name the label of an event with --positive."
        )
    return events[0]


def _order(table: Table, target: Column, labels: list[Label], model: FamilyOptions) -> list[int]:
    """The positions among `labels` of the classes, from the first."""
    named = split_names(model.order, [cell_text(label) for label in labels])
    order = list(dict.fromkeys(find_label(name, labels, target.name, "--order") for name in named))
    others = [at for at in range(len(labels)) if at not in order]
    if model.family == "ordinal" and order and others:
        raise InputError(f"--order lacks {listing([labels[at] for at in others])}; list every class.")
    is_text = target.has_levels and not all(str(label).isdecimal() for label in labels)
    if model.family == "ordinal" and len(others) > 2 and is_text and target.name not in table.value_labels:
        raise InputError(
            f"Column {target.name!r} holds text ({listing(labels, 5)}), which does not say how the classes "
            "rank; list them from the lowest with --order."
        )
    return order + others


def read_strata(table: Table, column: int) -> Column:
    """A number for each spelling. Strata make no dummies, so there may be any number of them."""
    if (name := table.names[column]) in table.refusals:
        raise InputError(table.refusals[name])
    texts = level_texts(table, column)
    codes = pc.index_in(texts, pc.unique(texts).drop_null())
    return Column(name, "number", codes.cast("float64").to_numpy())


def outcome_of(response: Response, family: str) -> Outcome:
    rows, name = response.rows, None if response.grouped else response.name
    if response.codes is not None:
        labels = np.array(response.classes)
        return Outcome(labels[response.codes], rows, name=name, levels=tuple(labels), is_ordered=True)
    if response.amounts is None:
        first, second = map(cell_text, response.classes)
        return Outcome(np.asarray(response.positive), rows, name=name, class_names=(first, second))
    if family == "poisson":
        return Outcome(response.amounts, rows, name=name)
    return Outcome(np.column_stack([response.amounts, response.positive]), rows, "survival", name)
