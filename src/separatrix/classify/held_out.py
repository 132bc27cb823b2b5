"""Cross-validation of a whole procedure. Each fold makes all its own choices, so none can flatter it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from separatrix.classify.folds import Folds, units_by_class
from separatrix.core.clock import Clock

Result = TypeVar("Result")


class Answer(NamedTuple):
    """What a fit to one fold's training rows says of its held-out rows."""

    chosen: np.ndarray  # (rows,) each row's predicted class, 0, 1, ...
    scores: np.ndarray  # (rows, classes) higher where that class is likelier; they compare within a fold only
    probabilities: np.ndarray | None = None  # (rows, classes)
    is_rough: bool = False  # whether the fit was cut short

    @classmethod
    def at_zero(cls, decision: np.ndarray) -> "Answer":
        """Of two classes, the second where `decision` is positive."""
        return cls((decision > 0).astype(np.intp), np.column_stack([-decision, decision]))


def hold_out(
    folds: Folds, fit: Callable[[np.ndarray, np.ndarray, Clock], Result], clock: Clock, *, shares_time: bool
) -> list[Result]:
    """The results of `fit(train, test, clock)` for the first folds, as many as there is time for.

    A search that would use any time that it is given `shares_time` equally. Other fits take what they need.
    """
    results: list[Result] = []
    last = 0.0
    for done, (train, test) in enumerate(folds.splits):
        if clock.remaining <= last / 2:
            break
        start, parts = clock.elapsed, len(folds.splits) - done if shares_time else 1
        results.append(fit(train, test, clock.part(clock.remaining / parts)))
        last = clock.elapsed - start
    return results


@dataclass(frozen=True)
class Predictions:
    """The folds' answers in one list. Each array has an entry for each time that a row was held out."""

    rows: np.ndarray
    fold: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    units: np.ndarray
    chosen: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None
    is_rough: bool
    inflation: float  # of a mean's variance, over that of independent units

    @classmethod
    def of(cls, folds: Folds, answers: Sequence[Answer]) -> "Predictions":
        """From the `answers` of the first folds.

        Two rows in different folds meet twice, since each trains the fit that predicts the other. Where a fit
        follows only noise, the two meetings have the same effect, which doubles the variance; with a signal
        they matter less. So the variance is raised by the share of the training rows that are held out too.
        """
        splits = folds.splits[: len(answers)]
        rows = np.concatenate([test for _, test in splits])
        fold = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
        is_tested = np.bincount(rows, minlength=len(folds.labels)) > 0
        labels, weights = folds.labels[rows], folds.weights[rows]
        if folds.is_stratified:
            weights = weights * _evening(folds, len(splits))[fold, labels]
        probabilities = [answer.probabilities for answer in answers if answer.probabilities is not None]
        return cls(
            rows,
            fold,
            labels,
            weights / weights.max(),
            folds.units[rows],
            np.concatenate([answer.chosen for answer in answers]),
            np.concatenate([answer.scores for answer in answers]),
            np.concatenate(probabilities) if len(probabilities) == len(answers) else None,
            any(answer.is_rough for answer in answers),
            1 + float(np.mean([is_tested[train].mean() for train, _ in splits])),
        )

    @property
    def fold_count(self) -> int:
        return int(self.fold[-1]) + 1

    @property
    def copies(self) -> int:
        """The rows that share a unit with an earlier one."""
        return len(np.unique(self.rows)) - len(np.unique(self.units))

    def error_between(self, first: int, second: int) -> float:
        """The share of the cases of two classes for which the other seems likelier, whatever the costs."""
        among = np.isin(self.labels, (first, second))
        scores = self.scores if self.probabilities is None else self.probabilities
        wrong = (scores[:, second] > scores[:, first]) != (self.labels == second)
        return float(np.average(wrong[among], weights=self.weights[among])) if among.any() else np.nan


def _evening(folds: Folds, count: int) -> np.ndarray:
    """(folds, classes) factors under which each class is spread evenly over the first `count` folds.

    A fold that gets a class's odd row is trained on one fewer, and leans against just the class that it
    tests most. Left alone, that makes a model of two equal classes look worse than chance.
    """
    classes, tests = folds.labels.max() + 1, [test for _, test in folds.splits[:count]]
    held = np.array([units_by_class(folds.labels[test], folds.units[test], classes) for test in tests])
    return np.where(held.all(axis=0), held.mean(axis=0) / np.maximum(held, 1), 1.0)
