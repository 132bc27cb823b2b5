"""Small random tables with all the ties that real ones have, and ways to disguise them."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse

EXAMPLES = Path(__file__).parent.parent / "examples"
THOROUGHNESS = int(os.environ.get("SEPARATRIX_THOROUGHNESS", "1"))  # multiplies the number of random cases


def seeds(count, batches=4):
    """`count` seeds, in a few batches to parametrize a test by."""
    return [range(batch, count * THOROUGHNESS, batches) for batch in range(batches)]


def example(name):
    table = np.loadtxt(EXAMPLES / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def tied_table(seed):
    """Integer columns, labels of both classes, and weights or None."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(4, 15), rng.integers(1, 4)
    tops = rng.choice([2, 2, 3, 5, 40], columns)  # dummies, lattices and measurements
    X = rng.integers(0, tops, (rows, columns)) - rng.integers(0, 2, columns)
    if rng.random() < 0.3:
        X[rng.integers(rows, size=3)] = X[rng.integers(rows, size=3)]
    if rng.random() < 0.3:  # a constant or a dependent column
        X = np.insert(
            X, rng.integers(columns + 1), X @ rng.integers(-1, 2, columns) + rng.integers(3), axis=1
        )
    scores = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9) @ rng.normal(size=X.shape[1])
    y = scores * rng.choice([0, 1, 4]) + rng.logistic(size=rows) > 0
    y[:2] = [True, False] if y.all() or not y.any() else y[:2]
    weights = [None, None, rng.integers(0, 4, rows) * 1.0, rng.choice([0.1, 0.2, 0.3, 7.5], rows)][
        rng.integers(4)
    ]
    if weights is not None:
        weights[[y.argmax(), y.argmin()]] += 1
    return X.astype(float), y, weights


def in_other_units(X, seed, *, shift=True):
    """The same table in other units, type or storage. With `shift`, the origin may move too."""
    rng = np.random.default_rng([seed, 1])
    columns = X.shape[1]
    match rng.integers(7 if shift else 4):
        case 0:
            return X
        case 1:
            return X * 10.0 ** rng.uniform(-8, 8, columns)
        case 2:
            return sparse.csr_array(X * rng.choice([0.1, 1, 1 / 3], columns))
        case 3:
            return (X * rng.choice([0.1, 1, 1 / 3], columns)).astype(np.float32)
        case 4:
            return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        case 5:
            return X + 1.7e9 * (rng.random(columns) < 0.7)
        case _:
            return X * 1.8 + 32


def awkward_table(seed):
    """A frame of 20 to 300 rows with near dependences, wild cells and mixed types, and its labels.

    Also returns the errors of a planted rule, which clears every row by far more than the resolution.
    """
    import pandas as pd

    rng = np.random.default_rng([seed, 3])
    n = int(20 * 15 ** rng.random() ** 2)
    makers = [
        lambda: rng.normal(size=n),
        lambda: rng.normal(size=n).round(1) + rng.choice([0, 50]),
        lambda: (rng.random(n) < rng.uniform(0.1, 0.6)) * 1.0,
        lambda: rng.poisson(2, n) * 1.0,
    ]
    columns = [makers[rng.integers(4)]() for _ in range(rng.integers(1, 4))]
    for _ in range(rng.choice([0, 0, 1, 2])):
        rows, code = rng.integers(n, size=rng.integers(1, 3)), rng.choice([99999, 999999999, -1e12, 1e20])
        for column in columns if rng.random() < 0.3 else [columns[rng.integers(len(columns))]]:
            column[rows] = code
    columns = [c.astype(rng.choice([np.float64, np.float64, np.float32])) for c in columns]
    planted = [c.astype(float) for c in columns]
    a, b, small = planted[0], planted[-1], rng.normal(size=n)
    match rng.integers(7):
        case 0:  # exact but for rounding
            columns.append((a - 2 * b + 1).astype(rng.choice([np.float64, np.float32])))
        case 1:  # a column is a huge multiple of a difference, and another is nearly that column
            offset = 0.02 * rng.choice([-1, 1], n)
            columns += [a + 10.0 ** rng.uniform(-13, -7) * small, small, small + offset]
            planted = [offset + 0.01 * rng.integers(2) * b.clip(-1, 1) * (np.abs(b) <= 1).all()]
        case 2:  # a duration, beside its start and end
            kind, start = rng.choice([np.float64, np.float32]), 1.7e9 + 1e6 * rng.random(n)
            start, end = start.astype(kind), (start + 7200 * rng.random(n)).astype(kind)
            columns, planted = [columns[0], start, end, end - start], [a, (end - start) / 2000.0]
        case 3:  # shares that sum to 1
            shares = rng.dirichlet([0.5, 1, 2], n).astype(rng.choice([np.float64, np.float32]))
            columns, planted = [columns[0], *shares.T], [a, 3.0 * shares[:, 0]]
        case 4:  # a copy with noise of any size
            columns.append(a * (1 + 10.0 ** rng.uniform(-16, -5) * small))
    scores = sum(c.astype(float) * rng.uniform(0.5, 2) * rng.choice([-1, 1]) for c in planted)
    scores -= np.median(scores) + 1e-3 * rng.normal()
    y = (scores > 0) ^ (rng.random(n) < rng.choice([0, 0.03, 0.15]))
    y[:2] = [True, False] if y.all() or not y.any() else y[:2]
    sizes = sum(np.abs(c.astype(float)) for c in planted)
    errors = np.count_nonzero(((scores > 0) != y) | (np.abs(scores) < 1e-5 * (1 + sizes)))
    for j, column in enumerate(columns):
        if (column == column.round()).all() and np.abs(column).max() < 1e15 and rng.random() < 0.5:
            columns[j] = column.astype(bool if np.isin(column, (0, 1)).all() else np.int64)
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(columns)}), y, errors


def lined_table(seed):
    """Integer rows on a few lines, labels of both classes, and weights or None."""
    rng = np.random.default_rng([seed, 4])
    rows, others = rng.integers(6, 19), rng.integers(0, 3)
    feet = rng.integers(-1, rng.choice([1, 3, 9], others), (rng.integers(1, 7), others))
    along = rng.integers(-2, rng.choice([2, 6, 50]), rows)
    if rng.random() < 0.2:  # neighbours a hair apart
        along = along * 10**5 + rng.integers(2, size=rows)
    X = np.insert(feet[rng.integers(len(feet), size=rows)], rng.integers(others + 1), along, axis=1)
    slopes = rng.normal(size=others + 1) * (rng.random(others + 1) < 0.6)  # the line's is often zero
    y = (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-9) @ slopes * 2 + rng.logistic(size=rows) > 0
    y[:2] = [True, False] if y.all() or not y.any() else y[:2]
    if rng.random() < 0.2:  # a constant or a dependent column
        X = np.column_stack([X, X @ rng.integers(-1, 2, others + 1) + rng.integers(3)])
    weights = [
        None,
        rng.integers(1, 5, rows) * 1.0,
        rng.choice([0.1, 0.2, 0.3, 7.5], rows),
        rng.random(rows) + 0.01,
        10.0 ** rng.integers(-12, 12, rows),
    ][rng.choice(5, p=[0.3, 0.25, 0.2, 0.15, 0.1])]
    return X.astype(float), y, weights
