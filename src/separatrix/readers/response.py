"""The classes and weights of a table's rows, from a target column or from counts of successes and trials."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import counted, listing, matches, quoted
from separatrix.readers.table import Table, cell_text
from separatrix.table.columns import Column
from separatrix.table.inputs import other_families

Label = str | int | float

MOST_CLASSES = 50  # a model is tuned for each pair


@dataclass(frozen=True)
class Response:
    """Labelled observations. A row of grouped data gives one for its successes and one for its failures."""

    rows: np.ndarray  # (observations,) the row of the table that each comes from
    positive: np.ndarray  # (observations,) whether its class is classes[1]
    weights: np.ndarray | None
    classes: tuple[Label, ...]  # two, unless there are `codes`
    name: str  # of the column that holds the labels or the successes
    grouped: bool = False
    codes: np.ndarray | None = None  # (observations,) with more than two classes, each one's among them
    amounts: np.ndarray | None = None  # (observations,) Poisson's counts, or the times of a Cox model

    @property
    def sides(self) -> np.ndarray:
        """Each observation's position in `classes`."""
        return self.positive.astype(np.intp) if self.codes is None else self.codes


def from_target(
    table: Table,
    target: Column,
    rows: np.ndarray,
    weights: np.ndarray | None,
    positive: str | None,
    *,
    many: bool = False,
) -> Response:
    """With `many`, more than two classes are accepted unless they look like measurements or typing errors."""
    distinct, codes, counts = np.unique(target.values[rows], return_inverse=True, return_counts=True)
    labels = labels_of(target, distinct)
    if len(labels) == 1:
        among = "" if len(rows) == len(table) else " in the rows that are left"
        raise InputError(
            f"Column {target.name!r} has one class only ({quoted(labels[0])}){among}; --target needs two."
        )
    if len(labels) > 2 and positive is None:
        rarest, needs = int(counts.argmin()), "two"
        if many:
            needs = f"at most {MOST_CLASSES}, each in two rows or more and none a fraction"
            if len(labels) <= MOST_CLASSES and counts[rarest] > 1 and float not in map(type, labels):
                response = Response(rows, codes == 1, weights, tuple(labels), target.name, codes=codes)
                return _with_every_class(response)
        raise InputError(
            f"Column {target.name!r} has {len(labels):,} classes ({listing(labels, 5)}) and --target needs "
            f"{needs}. The rarest is {quoted(labels[rarest])}, "
            f"first in {table.place(rows[codes == rarest][0])}. "
            + f"{other_families(labels, '--family {}', 'analyze and regress')} "
            * (not many)
            + f"{'Correct' if many else 'Otherwise correct'} the labels, or set one class against the rest "
            "with --positive."
        )
    chosen = 1 if positive is None else find_class(table, target.name, positive, labels)
    others = labels[:chosen] + labels[chosen + 1 :]
    if len(others) > 1:
        table.notes.append(
            f"Set {quoted(labels[chosen])} against {counted(len(others), 'other label')}: {listing(others)}."
        )
    name = cell_text(labels[chosen])
    classes = (others[0], labels[chosen]) if len(others) == 1 else (f"not {name}", name)
    return _with_every_class(Response(rows, codes == chosen, weights, classes, target.name))


def labels_of(target: Column, distinct: np.ndarray) -> list[Label]:
    return [
        target.levels[value] if target.has_levels else int(value) if value.is_integer() else value
        for value in distinct.tolist()
    ]


def from_counts(
    table: Table,
    successes: Column,
    trials: Column,
    rows: np.ndarray,
    weights: np.ndarray | None,
    *,
    of_failures: bool = False,
) -> Response:
    """With `of_failures`, the second column counts the failures alone."""
    shares = successes.values[rows]
    if ((shares >= 0) & (shares <= 1)).all():
        require_cells(
            table,
            successes,
            rows,
            shares % 1 == 0,
            "these are proportions, and --successes takes counts: multiply them by the number of trials",
        )
    for column in (successes, trials):
        values = column.values[rows]
        require_cells(
            table, column, rows, (values >= 0) & (values % 1 == 0), "counts must be whole and not negative"
        )
    won, tried = successes.values[rows].astype(float), trials.values[rows].astype(float)
    tried += won * of_failures
    require_cells(
        table, successes, rows, won <= tried, f"successes cannot outnumber the trials in {trials.name!r}"
    )
    counts = np.column_stack([tried - won, won]) * (1 if weights is None else weights[:, None])
    at, side = np.nonzero(counts)
    response = Response(rows[at], side == 1, counts[at, side], ("failure", "success"), successes.name, True)
    return _with_every_class(response)


def read_weights(table: Table, column: Column, rows: np.ndarray) -> np.ndarray:
    weights = column.values[rows].astype(float)
    require_cells(table, column, rows, weights >= 0, "weights cannot be negative")
    return weights


def find_label(
    wanted: str, labels: list[Label], column: str, option: str, codes: Mapping[str, str] | None = None
) -> int:
    """The position among `labels` of the one that the user typed after `option`.

    A label may be named by its code among `codes`, which gives each code's label.
    """
    shown = [cell_text(label) for label in labels]
    if found := matches(wanted, shown) or matches((codes or {}).get(wanted, wanted), shown):
        return found[0]
    try:
        values = [float(label) if str(label).isdecimal() else label for label in labels]  # 1 names 01
        return values.index(float(wanted))
    except ValueError:
        raise InputError(
            f"{option} names {wanted!r}, but column {column!r} holds {listing(labels)}."
        ) from None


def find_class(table: Table, column: str, wanted: str, labels: list[Label]) -> int:
    """The class that --positive names, by its code or its label if the file has both."""
    shown = [cell_text(label) for label in labels]
    if (labelled := table.value_labels.get(column)) and not matches(wanted, shown):
        for code, name in labelled.names.items():
            if matches(wanted, [code, name]) and (found := matches(name, shown) or matches(code, shown)):
                return found[0]
    return find_label(wanted, labels, column, "--positive")


def require_cells(table: Table, column: Column, rows: np.ndarray, sound: np.ndarray, rule: str) -> None:
    if not sound.all():
        raise InputError(f"{table.describe(table.names.index(column.name), rows[sound.argmin()])}; {rule}.")


def _with_every_class(response: Response) -> Response:
    counting = response.sides if response.weights is None else response.sides[response.weights > 0]
    for side, label in enumerate(response.classes):
        if not (counting == side).any():
            raise InputError(
                f"The class {quoted(label)} of column {response.name!r} has a total weight of zero; "
                f"{'both classes' if response.codes is None else 'every class'} must occur."
            )
    return response
