"""The outcome as the caller gave it, and its reading as each family needs it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from separatrix.core.errors import InputError, either, mention, option
from separatrix.core.text import cell_text, listing, quoted
from separatrix.table.design import NO_PLACES, Design
from separatrix.table.inputs import LARGEST, MIXED_LABELS, Sample, as_numbers, read_weights
from separatrix.table.levels import Codes, find_label, label_order
from separatrix.table.provenance import Places

# A "pair" is two columns that do not say what they are: counts or survival times, as the model requires.
Form = Literal["single", "pair", "counts", "survival"]

MOST_CLASSES, MOST_RANKS = 50, 200


@dataclass(frozen=True, eq=False)
class Outcome:
    """One value or a few for each row of a design, none of them missing."""

    values: np.ndarray  # (rows,) if "single"; else successes and failures, or time, event and any start
    rows: np.ndarray  # each one's position among the caller's rows
    form: Form = "single"
    name: str | None = None  # None where two columns count several trials
    levels: tuple[Any, ...] = ()  # of a categorical, in its own order
    is_ordered: bool = False  # whether the categorical says that this order is a ranking
    class_names: tuple[str, str] | None = (
        None  # of a failure and a success, or of a censored time and an event
    )
    parts: tuple[str, ...] = ()  # the names of its columns
    codes: Codes | None = None  # a file's value labels
    places: Places = NO_PLACES

    @property
    def what(self) -> str:
        """How a message speaks of it."""
        return (
            "y"
            if self.name in (None, "y") and self.places.lines is None
            else f"Column {self.name or self.parts[0]!r}"
        )

    def numbers(self) -> tuple[np.ndarray, float]:
        """The values as finite float64 numbers, and the epsilon of their type."""
        numbers, eps = as_numbers(self.values, self.what)
        self.require(np.abs(numbers) <= LARGEST, "values must be finite")
        return numbers, eps

    def labels(self, *, ranked: bool = True) -> np.ndarray:
        """Those that occur, in order. If `ranked`, only an ordered categorical keeps its own."""
        if self.form != "single":
            raise InputError("y has two columns; give one label for each row.")
        try:
            labels = (
                np.array(sorted(set(self.values)), object)
                if self.values.dtype == object
                else np.unique(self.values)
            )
        except TypeError:
            raise InputError(MIXED_LABELS) from None
        return labels[label_order(labels.tolist(), self.levels if self.is_ordered or not ranked else ())]

    def categories(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels that occur, in order, and each row's among them."""
        labels = self.labels(ranked=False)
        order = np.argsort(labels)
        return labels, order[np.searchsorted(labels[order], self.values)]

    def binary(self, *, one_class: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The two labels, of which the second is the event, and which rows carry that.

        With `one_class`, a lone label is accepted. It is the event unless it is 0, False or negative.
        """
        labels = self.labels()
        if len(labels) == 2:
            return labels, self.values == labels[1]
        if len(labels) > 2:
            raise self.too_many_classes("two are needed")
        if not one_class:
            raise InputError(f"{self.what} has one class only ({listing(labels.tolist())}); two are needed.")
        lone = labels.tolist()[0]
        return labels, np.full(len(self.values), not (isinstance(lone, int | float) and lone <= 0))

    def too_many_classes(self, need: str) -> InputError:
        classes, codes = self.categories()
        labels, rarest = classes.tolist(), int(np.bincount(codes).argmin())
        poisson, ordinal, multinomial = (
            option("family", name) for name in ("poisson", "ordinal", "multinomial")
        )
        counts = (
            f"{poisson} for counts, " if all(isinstance(v, int | float) and v >= 0 for v in labels) else ""
        )
        return InputError(
            f"{self.what} has {len(labels):,} classes ({listing(labels, 5)}), where {need}. The rarest is "
            f"{quoted(labels[rarest])}, first in {self.places.place(self.rows[codes == rarest][0])}. In "
            f"analyze and regress, give {counts}{ordinal} for ranks or {multinomial} for unordered classes. "
            f"Otherwise correct the labels, or set one class against the rest with {option('positive')}."
        )

    def with_event(self, positive: Any) -> tuple["Outcome", list[str]]:
        """The outcome as the class `positive` against the rest, and a note if the rest are several."""
        classes = self.labels()
        labels = classes.tolist()
        event = labels.pop(
            find_label(
                positive, labels, self.what.replace("Column", "column"), mention("positive"), self.codes
            )
        )
        if len(labels) < 2:
            return replace(self, levels=(*labels, event), is_ordered=True), []
        names = f"not {cell_text(event)}", cell_text(event)
        note = f"Set {quoted(event)} against {len(labels):,} other labels: {listing(labels)}."
        return replace(
            self, values=np.array(names)[(self.values == event).view(np.uint8)], levels=names, is_ordered=True
        ), [note]

    def classes(self, weights: np.ndarray, *, ranked: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The labels that have any weight, in order, and each row's among them; 0 for a row of no weight."""
        labels, codes = self.categories()
        occurs = np.bincount(codes, weights) > 0
        labels, codes = labels[occurs], np.where(weights > 0, occurs.cumsum()[codes] - 1, 0)
        shown, most = listing(labels.tolist(), 5), MOST_RANKS if ranked else MOST_CLASSES
        if len(labels) == 1:
            raise InputError(f"{self.what} has one class only ({shown}); two or more are needed.")
        if len(labels) > most:
            raise InputError(
                f"{self.what} has {len(labels):,} classes ({shown}) and the limit is {most}; "
                "merge the rare ones, or choose the poisson family if these are counts."
            )
        if ranked and len(labels) == 2:  # they rank as for the binomial family
            declared = self.levels if self.is_ordered else ()
            if np.sort(labels)[label_order(np.sort(labels).tolist(), declared)][0] != labels[0]:
                return labels[::-1], np.where(weights > 0, 1 - codes, 0)
        elif ranked and not self.is_ordered:
            if not all(isinstance(label, int | float) or str(label).isdecimal() for label in labels.tolist()):
                cure = either(
                    "give numbers, or pd.Categorical(y, [lowest, ..., highest], ordered=True)",
                    "list them all from the lowest with --order",
                )
                raise InputError(
                    f"{self.what} holds text ({shown}), which does not say how the classes rank; {cure}."
                )
            order = np.argsort(labels.astype(float))
            return labels[order], np.where(weights > 0, np.argsort(order)[codes], 0)
        return labels, codes

    def incidents(self) -> np.ndarray:
        """Poisson's counts, which need not be whole."""
        counts = self.numbers()[0]
        self.require(counts >= 0, "counts cannot be negative")
        return counts

    def survival(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Each row's time, whether it ends in an event, and its start if it has one."""
        numbers = self.numbers()[0]
        times, events, column = numbers[:, 0], numbers[:, 1], np.arange(numbers.shape[1])
        self.require(
            (column != 1) | (numbers == 0) | (numbers == 1),
            "give the time first, and then 1 for an event and 0 for a censored time, as in Surv(time, "
            "status == 2)",
        )
        self.require(
            (column != 0) | (numbers >= 0),
            "follow-up cannot be negative. If that marks a missing time, make it missing; if the scale "
            "starts below 0, shift it",
        )
        if len(column) == 2:
            return _tied(times), events == 1, None
        times, starts = _tied(np.append(times, numbers[:, 2])).reshape(2, -1)
        self.require(
            (column != 2) | (starts < times)[:, None],
            "a row is at risk after its start and up to its stop, so the start must be the earlier. Correct "
            "the row, or leave it out",
        )
        return times, events == 1, starts

    def counts(self) -> np.ndarray:
        """(rows, 2) successes and failures."""
        if self.form not in ("pair", "counts"):
            raise InputError("The outcome must be two classes, or cbind(successes, failures).")
        counts = self.numbers()[0]
        self.require(counts >= 0, "counts cannot be negative")
        return counts

    def require(self, sound: np.ndarray, rule: str) -> None:
        """Refuse the first value that is not `sound`."""
        if not sound.all():
            at = np.unravel_index(sound.argmin(), sound.shape)
            what = f"Column {self.parts[at[-1]]!r}" if self.parts else self.what
            raise InputError(
                f"{what} has {cell_text(self.values[at])} in {self.places.place(self.rows[at[0]])}; {rule}."
            )


def _tied(times: np.ndarray) -> np.ndarray:
    """The times, with those that differ only by rounding made equal, as an exit less an entry age needs."""
    ordered = np.sort(times)
    gaps = ordered[1:] - ordered[:-1]
    is_wide = gaps > np.minimum(1e-10 * ordered[1:], min(1e-11 * (ordered[-1] - ordered[0]), 1e-6))
    if (is_wide == (gaps > 0)).all():
        return times
    kept = ordered[np.r_[True, is_wide]]
    return kept[kept.searchsorted(times, "right") - 1]


def two_classes(design: Design, outcome: Outcome, weights: np.ndarray, *, one_class: bool = False) -> Sample:
    """A labelled table. A row of counts gives a row for each outcome that occurs in it.

    With `one_class`, an outcome that never varies is accepted.
    """
    if outcome.form == "single":
        classes, positive = outcome.binary(one_class=one_class)
        if (
            not one_class
            and outcome.places.lines is not None
            and not (totals := np.bincount(positive, weights)).all()
        ):
            raise InputError(
                f"{outcome.what} has a total weight of zero for {quoted(classes.tolist()[totals.argmin()])}; "
                "both classes must occur."
            )
        return design.sample(classes, positive, weights)
    counts = outcome.counts()[:, ::-1] * weights[:, None]
    at, sides = np.nonzero(counts)
    weights = read_weights(counts[at, sides], len(at))
    if not one_class and np.ptp(sides) == 0:
        raise InputError(
            f"{outcome.what} has {'successes' if sides[0] else 'failures'} only; two classes are needed."
        )
    return design.take(at).sample(np.array([0, 1]), sides == 1, weights)
