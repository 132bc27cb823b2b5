"""Which rows are held out, and when.

A *unit* is what is held out whole: one of the caller's groups, or a row with its copies.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

Split: TypeAlias = tuple[np.ndarray, np.ndarray]  # the positions of the training rows and the held-out ones

FOLDS = 5
# A fit to four fifths of a small table is clearly worse than the fit to all of it, so that gets more folds.
SMALL_TABLE, SMALL_TABLE_FOLDS = 1000, 10
ENOUGH_UNITS, ENOUGH_OF_A_CLASS = 5000, 200  # once so many are held out, further folds add little


@dataclass(frozen=True)
class Folds:
    labels: np.ndarray  # (rows,) 0, 1, ...
    weights: np.ndarray  # (rows,) without costs or priors
    units: np.ndarray  # (rows,) 0, 1, ...
    splits: list[Split]  # of the rows that have weight
    is_stratified: bool

    @classmethod
    def dealt(
        cls, labels: np.ndarray, weights: np.ndarray, units: np.ndarray, count: int, seed: int
    ) -> "Folds":
        """`count` stratified folds, or fewer if two classes cannot fill them or the table is large."""
        cases = np.flatnonzero(weights)
        count = min(count, max(2, np.sort(units_by_class(labels[cases], units[cases]))[-2]))
        splits = stratified_splits(labels, cases, units, count, seed)
        held = np.zeros(labels.max() + 1)
        for done, (_, test) in enumerate(splits, 1):
            held += units_by_class(labels[test], units[test], len(held))
            if held.sum() >= ENOUGH_UNITS and np.sort(held)[-2] >= ENOUGH_OF_A_CLASS:
                return cls(labels, weights, units, splits[:done], True)
        return cls(labels, weights, units, splits, True)

    @classmethod
    def given(
        cls, labels: np.ndarray, weights: np.ndarray, units: np.ndarray, splits: list[Split]
    ) -> "Folds":
        """The caller's own splits, less the rows without weight."""
        splits = [(np.unique(train[weights[train] > 0]), test[weights[test] > 0]) for train, test in splits]
        return cls(labels, weights, units, [split for split in splits if all(map(len, split))], False)


def usual_count(units: np.ndarray) -> int:
    """The number of folds for a model that is quick to fit."""
    return SMALL_TABLE_FOLDS if len(np.unique(units)) <= SMALL_TABLE else FOLDS


def units_by_class(labels: np.ndarray, units: np.ndarray, classes: int = 2) -> np.ndarray:
    """For each class, the number of units that have a row of it."""
    classes = max(classes, labels.max() + 1)
    return np.bincount(np.unique(units * classes + labels) % classes, minlength=classes)


def stratified_splits(
    labels: np.ndarray, cases: np.ndarray, units: np.ndarray | None, count: int, seed: int
) -> list[Split]:
    """Shuffled folds of the rows `cases`, with the classes spread evenly and each unit kept whole."""
    unit = np.arange(len(cases)) if units is None else np.unique(units[cases], return_inverse=True)[1]
    mix = np.bincount(unit, labels[cases]) / np.bincount(unit)
    order = np.random.default_rng(seed).permutation(len(mix))
    order = order[np.argsort(mix[order], kind="stable")]
    fold = (np.argsort(order) % count)[unit]
    return [(cases[fold != k], cases[fold == k]) for k in range(fold.max() + 1)]


def parts_of(splits: list[Split], rows: int) -> np.ndarray | None:
    """The split that holds out each row, if each is held out once and trains all the other fits."""
    tested = np.concatenate([test for _, test in splits])
    if (np.bincount(tested, minlength=rows) != 1).any() or any(len(a) + len(b) != rows for a, b in splits):
        return None
    return np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[np.argsort(tested)]


def splits_within(splits: list[Split], rows: np.ndarray) -> list[Split]:
    """What is left of `splits` among the ascending `rows`, as positions in those."""
    inner = [tuple(np.searchsorted(rows, part[np.isin(part, rows)]) for part in split) for split in splits]
    return [(train, test) for train, test in inner if len(train) and len(test)]
