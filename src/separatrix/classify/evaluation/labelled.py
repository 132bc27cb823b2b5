"""The labelled rows of a file, read as a saved model needs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from separatrix.classify.loading import Estimator
from separatrix.classify.predict import NewTable, stored_codes
from separatrix.classify.saving import stored_table
from separatrix.core.errors import InputError
from separatrix.core.text import listing, matches
from separatrix.readers.columns import interpret
from separatrix.readers.formats import format_of
from separatrix.readers.missing import complete_rows
from separatrix.readers.options import DataOptions, ReadOptions
from separatrix.readers.response import from_counts, read_weights
from separatrix.readers.roles import find_roles, refuse_target_among, with_target
from separatrix.readers.stored_classes import StoredClasses
from separatrix.scorecards.classifier import ScorecardClassifier
from separatrix.table.design import Design

GROUPED = ["failure", "success"]  # the classes of a model that was fitted to counts


@dataclass(frozen=True)
class Labelled:
    """Cases of positive weight. A row of grouped data gives one for each outcome."""

    design: Design
    order: list[int]  # the positions in the model's `classes_`; of two classes, the positive one is second
    sides: np.ndarray  # (cases,) each one's class, as a position in `order`
    weights: np.ndarray
    target: str
    is_grouped: bool
    rows: int  # of the file
    dropped: np.ndarray  # the rows that were left out for a missing value
    repeated_id: str | None  # the id column of the fit, if rows share a value in it
    notes: list[str]


def read_labelled(
    model: Estimator, file: str, options: DataOptions, reading: ReadOptions, renamings: Sequence[str]
) -> Labelled:
    stored, labels = stored_table(model) or {}, model.classes_.tolist()
    classes = StoredClasses(
        labels, stored_codes(stored).get(str(stored.get("target")), {}), stored.get("positive")
    )
    order, renamed = _order(model, classes, options.positive), classes.renamings(renamings)
    options = with_target(_with_outcome(options, stored.get("target"), labels), format_of(file, reading))
    if options.successes is not None and (renamed or len(labels) > 2):
        raise InputError("--successes needs a model of two classes, and takes no --label; give --target.")
    numbers = filter(None, [options.weight, options.successes, options.trials, options.failures])
    new = NewTable.read(model, file, reading, list(numbers))
    table = new.table
    roles = find_roles(table, options)
    refuse_target_among(list(new.features), "The model", table, roles)
    used = {
        role: classes.read(table, at, renamed)
        if role == "target"
        else interpret(table, at, new.decimal, "number")
        for role, at in roles.items()
    }
    columns = new.features | {roles[role]: column for role, column in used.items()}
    rows = complete_rows(table, columns, drop_missing=options.drop_missing)
    weights = read_weights(table, used["weight"], rows) if "weight" in used else np.ones(len(rows))
    if not weights.any():
        raise InputError(f"Column {used['weight'].name!r} gives every row a weight of zero; some must count.")

    if outcome := used.get("target"):
        cases, weights = rows[weights > 0], weights[weights > 0]
        sides = np.argsort(order)[outcome.values[cases]]
    else:
        outcome, others = used["successes"], used.get("trials") or used["failures"]
        counts = from_counts(table, outcome, others, rows, weights, of_failures="failures" in used)
        assert counts.weights is not None
        cases, weights, sides = counts.rows, counts.weights, counts.sides
    return Labelled(
        new.design(cases),
        order,
        sides,
        weights,
        outcome.name,
        "target" not in used,
        len(table),
        np.delete(np.arange(len(table)), rows),
        _repeated_id(new, rows),
        table.notes,
    )


def _with_outcome(options: DataOptions, target: object, labels: list[object]) -> DataOptions:
    """The target of the fit serves if no outcome is named. --positive has been read by now."""
    if not (options.target or options.successes or options.trials or options.failures):
        if labels == GROUPED and isinstance(target, str):
            raise InputError(
                f"The model's classes are {listing(labels)}; give --successes and --trials for grouped data, "
                "or --target for a column of labels."
            )
        if not isinstance(target, str):
            raise InputError("The model does not name its target; give the column of labels as --target.")
        options = replace(options, target=target)
    return replace(options, positive=None)


def _order(model: Estimator, classes: StoredClasses, positive: str | None) -> list[int]:
    if len(classes.labels) > 2:
        if positive is not None:
            raise InputError(
                f"--positive needs two classes, and the model has {len(classes.labels)}; leave it out, "
                "and each class is set against the rest."
            )
        return list(range(len(classes.labels)))
    if positive is not None:
        return [0, 1] if classes.find(positive, "--positive") else [1, 0]
    of_fit = model.pos_label if isinstance(model, ScorecardClassifier) else classes.positive
    return [1, 0] if of_fit == classes.labels[0] else [0, 1]


def _repeated_id(new: NewTable, rows: np.ndarray) -> str | None:
    if new.id_name is None:
        return None
    ids = new.table.cells[matches(new.id_name, new.table.names)[0]].take(rows).drop_null()
    return new.id_name if len(pc.unique(ids)) < len(ids) else None
