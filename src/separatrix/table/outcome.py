"""The outcome as the caller gave it, and its reading as each family needs it."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import listing
from separatrix.table.design import Design
from separatrix.table.inputs import LARGEST, MIXED_LABELS, Sample, as_numbers, read_labels, read_weights

# A "pair" is two columns that do not say what they are: counts or survival times, as the model requires.
Form = Literal["single", "pair", "counts", "survival"]

MOST_CLASSES, MOST_RANKS = 50, 200


@dataclass(frozen=True, eq=False)
class Outcome:
    """One value or two for each row of a design, none of them missing."""

    values: np.ndarray  # (rows,) if "single"; else (rows, 2): successes and failures, or time and event
    rows: np.ndarray  # each one's position among the caller's rows
    form: Form = "single"
    name: str | None = None  # None where two columns count several trials
    levels: tuple[Any, ...] = ()  # of a categorical, in its own order
    is_ordered: bool = False  # whether the categorical says that this order is a ranking
    class_names: tuple[str, str] | None = None  # of a failure and a success, where counts stand for labels

    def numbers(self) -> tuple[np.ndarray, float]:
        """The values as finite float64 numbers, and the epsilon of their type."""
        numbers, eps = as_numbers(self.values, "y")
        self._require(np.abs(numbers) <= LARGEST, "a value", "is not finite")
        return numbers, eps

    def categories(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels that occur, in a categorical's own order or else sorted, and each row's among them."""
        if self.form != "single":
            raise InputError("y has two columns; give one label for each row.")
        try:
            labels, codes = np.unique(self.values, return_inverse=True)
        except TypeError:
            raise InputError(MIXED_LABELS) from None
        if not self.levels:
            return labels, codes
        rank = {level: position for position, level in enumerate(self.levels)}
        order = np.argsort([rank[label] for label in labels])
        return labels[order], np.argsort(order)[codes]

    def classes(self, weights: np.ndarray, *, ranked: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The labels that have any weight, in order, and each row's among them; 0 for a row of no weight."""
        labels, codes = self.categories()
        occurs = np.bincount(codes, weights) > 0
        labels, codes = labels[occurs], np.where(weights > 0, occurs.cumsum()[codes] - 1, 0)
        shown, most = listing(labels.tolist(), 5), MOST_RANKS if ranked else MOST_CLASSES
        if len(labels) == 1:
            raise InputError(f"{self.name} has one class only ({shown}); two or more are needed.")
        if len(labels) > most:
            raise InputError(
                f"{self.name} has {len(labels):,} classes ({shown}) and the limit is {most}; "
                "merge the rare ones, or choose the poisson family if these are counts."
            )
        if ranked and not self.is_ordered and len(labels) > 2:
            if any(isinstance(label, str | bytes) for label in labels.tolist()):
                raise InputError(
                    f"{self.name} holds text ({shown}), which does not say how the classes rank; "
                    "give numbers, or pd.Categorical(y, [lowest, ..., highest], ordered=True)."
                )
            order = np.argsort(labels)
            return labels[order], np.where(weights > 0, np.argsort(order)[codes], 0)
        return labels, codes

    def incidents(self) -> np.ndarray:
        """Poisson's counts, which need not be whole."""
        counts = self.numbers()[0]
        self._require(counts >= 0, "a count", "is negative")
        return counts

    def cases(self) -> tuple[np.ndarray, np.ndarray]:
        """The two sorted labels, and which rows carry the second."""
        return read_labels(self.values, len(self.values))

    def survival(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's time, and whether it ends in an event."""
        times, events = self.numbers()[0].T
        if not (sound := (events == 0) | (events == 1)).all():
            raise InputError(
                f"The event is {events[sound.argmin()]:g} in row {self.rows[sound.argmin()]}. Give the time "
                "first, and then 1 for an event and 0 for a censored time, as in Surv(time, status == 2)."
            )
        if (times < 0).any():
            raise InputError(
                f"The time is {times[times.argmin()]:g} in row {self.rows[times.argmin()]}, and follow-up "
                "cannot be negative. If that marks a missing time, make it missing; if the scale starts "
                "below 0, shift it."
            )
        return _tied(times), events == 1

    def counts(self) -> np.ndarray:
        """(rows, 2) successes and failures."""
        if self.form not in ("pair", "counts"):
            raise InputError("The outcome must be two classes, or cbind(successes, failures).")
        counts = self.numbers()[0]
        self._require(counts >= 0, "a count", "is negative")
        return counts

    def _require(self, sound: np.ndarray, what: str, fault: str) -> None:
        if not sound.all():
            row = self.rows[sound.reshape(len(sound), -1).all(axis=1).argmin()]
            raise InputError(f"y has {what} in row {row} that {fault}; correct it.")


def _tied(times: np.ndarray) -> np.ndarray:
    """The times, with those that differ only by rounding made equal, as an exit less an entry age needs."""
    distinct, places = np.unique(times, return_inverse=True)
    tolerances = np.minimum(1e-10 * distinct[1:], 1e-11 * np.ptp(distinct))
    is_new = np.r_[True, np.diff(distinct) > np.minimum(tolerances, 1e-6)]
    return times if is_new.all() else distinct[is_new][is_new.cumsum() - 1][places]


def two_classes(design: Design, outcome: Outcome, weights: np.ndarray, *, one_class: bool = False) -> Sample:
    """A labelled table. A row of counts gives a row for each outcome that occurs in it.

    With `one_class`, an outcome that never varies is accepted.
    """
    if outcome.form == "single":
        return design.sample(*read_labels(outcome.values, len(weights), one_class=one_class), weights)
    counts = outcome.counts()[:, ::-1] * weights[:, None]
    at, sides = np.nonzero(counts)
    weights = read_weights(counts[at, sides], len(at))
    if not one_class and np.ptp(sides) == 0:
        raise InputError(f"y has {'successes' if sides[0] else 'failures'} only; two classes are needed.")
    return design.take(at).sample(np.array([0, 1]), sides == 1, weights)
