"""Which equal rows are copies of one case, and so must be held out together.

Oversampling and repeated records make copies, and a held-out row whose copy stays in training is predicted
too well. In discrete data equal rows are separate cases, and new rows will equal them as well. Two things
tell them apart: copies lie where the columns' values make a chance meeting unlikely, and they never differ
in their label. Where both hold, the rows are taken for copies.
"""

import numpy as np
from scipy import sparse

from separatrix.problem.merging import first_equal_rows
from separatrix.table.inputs import Matrix

UNLIKELY = 0.1  # the most points that chance may be expected to put where copies lie
EXCESS = 2  # with this many times the repeats that chance gives, that limit rises to 1
DISAGREEMENT = 0.1  # the most points with several labels among copies, as a share of what random labels give
FEW_POINTS, CROWDED = 30, 10  # fewer points, with more rows at each, are a design such as a series of doses
SURVEYED_CELLS = 1 << 13  # beyond the repeated points, values are counted in a sample of about this size
CONVINCING = 10  # rows whose counts must share a divisor, beyond those with the commonest count


def merge_copies(X: Matrix, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights, with those of copies moved to the first of them."""
    if (groups := copy_groups(X, labels, weights)) is None:
        return weights
    merged = np.zeros(len(weights))
    merged[np.unique(groups, return_index=True)[1]] = np.bincount(groups, weights)
    return merged


def copy_groups(X: Matrix, labels: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """A group 0, 1, ... for each row, in order of appearance, that copies share. None if there are none.

    `labels` are 0, 1, ... A row of weight 0 has a group of its own.
    """
    cases = np.flatnonzero(weights)
    first = first_equal_rows(X if len(cases) == len(weights) else X[cases])
    is_first = first == np.arange(len(cases))
    if is_first.all():
        return None
    point, labels = (np.cumsum(is_first) - 1)[first], labels[cases].astype(np.intp)
    classes = labels.max() + 1
    cell = point * classes + labels
    counts = np.bincount(cell, minlength=is_first.sum() * classes).reshape(-1, classes)
    together = np.where(_are_copied(X[cases[is_first]], counts)[point], len(cases), _divisors(counts)[labels])
    if together.max() == 1:
        return None
    order = np.argsort(cell, kind="stable")
    earlier = np.arange(len(cases)) - (np.cumsum(counts) - counts.ravel())[cell[order]]
    leader = np.arange(len(weights))
    leader[cases[order]] = cases[order[np.arange(len(cases)) - earlier % together[order]]]
    is_leader = leader == np.arange(len(weights))
    return None if is_leader.all() else (np.cumsum(is_leader) - 1)[leader]


def _are_copied(points: Matrix, counts: np.ndarray) -> np.ndarray:
    """For each distinct point, whether its repeats are copies. `counts` is (points, classes)."""
    totals, labels_met = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    if len(totals) < FEW_POINTS and totals.mean() > CROWDED:
        return np.zeros(len(totals), bool)
    shares = np.count_nonzero(counts, axis=0) / labels_met.sum()
    surveyed = (totals > 1) | (np.arange(len(totals)) % (1 + points.size // SURVEYED_CELLS) == 0)
    meetings = np.full(len(totals), np.inf)  # the other points that chance would put at each
    meetings[surveyed] = len(totals) * _chances(points[surveyed])
    scattered = meetings < 1
    is_excessive = (totals[scattered] - 1).sum() > EXCESS * totals.mean() * meetings[scattered].sum()
    for limit in (1, UNLIKELY) if is_excessive else (UNLIKELY,):
        suspect = (totals > 1) & (meetings < limit)
        by_chance = (1 - (shares ** totals[suspect, None]).sum(axis=1)).sum()
        if np.count_nonzero(labels_met[suspect] > 1) <= DISAGREEMENT * by_chance:
            return suspect
    return np.zeros(len(totals), bool)


def _chances(points: Matrix) -> np.ndarray:
    """The probability of each point, were its variables drawn independently from those of all."""
    size = points.shape[0]
    if not sparse.issparse(points):  # this gives standardised dummies their zeros back
        points = points - np.sort(points, axis=0)[(size - 1) // 2]
    row, column = points.nonzero()
    if not len(row):
        return np.ones(size)
    values, rank = np.unique(points[row, column], return_inverse=True)
    cells = rank + len(values) * column.astype(np.intp)
    kinds, kind, met = np.unique(cells, return_inverse=True, return_counts=True)
    shares, column_of = met / size, kinds // len(values)
    # The column with the most values may have as many more as its two closest leave room for.
    finest = column_of == np.bincount(column_of).argmax()
    gaps = np.diff(values[kinds[finest] % len(values)])
    room = max(gaps.min() / np.median(gaps), 1 / size) if len(gaps) else 1.0
    shares[finest & (met == 1)] *= room
    variable = _variables(row, column)
    zeros = np.maximum(size - np.bincount(variable), 1.0)
    if met[finest].sum() == size - 1:  # its zero is a value like any other
        zeros[variable[finest[kind]][0]] *= room
    if_zero = np.log(zeros / size)
    return np.exp(np.bincount(row, np.log(shares)[kind] - if_zero[variable], size) + if_zero.sum())


def _variables(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The variable of each non-zero cell, in row order. Adjacent columns that never meet are one factor."""
    last_met = np.full(column.max() + 1, -1)
    follows = np.flatnonzero(np.diff(row) == 0)
    np.maximum.at(last_met, column[follows + 1], column[follows])
    starts = [0]
    for at in np.flatnonzero(last_met >= 0).tolist():
        if last_met[at] >= starts[-1]:
            starts.append(at)
    return np.searchsorted(starts, column, side="right") - 1


def _divisors(counts: np.ndarray) -> np.ndarray:
    """For each class, how often all its rows were copied: a divisor of its counts that is no accident."""
    divisors = np.ones(counts.shape[1], np.intp)
    for label, column in enumerate(counts.T):
        present = column[column > 0]
        if len(present) and len(present) - np.bincount(present).max() >= CONVINCING:
            divisors[label] = np.gcd.reduce(present)
    return divisors
