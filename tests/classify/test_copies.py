"""Equal rows: copies of one case, or separate cases of discrete data."""

import numpy as np
import pytest
from scipy import sparse

from separatrix.classify.copies import copy_groups, merge_copies


def discrete(seed, rows, levels, dummies=False):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(rows, len(levels)))
    y = 1 * (rng.random(rows) < rng.beta(1, 1, levels)[tuple(X.T)])
    if dummies:
        X = np.hstack(
            [column[:, None] == np.arange(1, count) for column, count in zip(X.T, levels, strict=True)]
        )
    return 1.0 * X, y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("columns", [1, 6])
def test_copies_of_measured_rows_become_weights(form, columns):
    rng = np.random.default_rng(columns)
    X, y, at = rng.normal(size=(80, columns)), rng.integers(2, size=80), rng.integers(80, size=200)
    w = rng.choice([0, 0.5, 2], 200)
    expected = np.zeros(200)
    for row in set(at[w > 0]):
        members = np.flatnonzero((at == row) & (w > 0))
        expected[members[0]] = w[members].sum()
    assert merge_copies(form(X[at]), y[at], w) == pytest.approx(expected)


@pytest.mark.parametrize("dummies", [False, True])
@pytest.mark.parametrize(
    ("rows", "levels"), [(500, [2, 2]), (300, [3] * 4), (100, [5, 4, 2]), (2000, [2] * 8)]
)
def test_discrete_rows_stay_separate_cases(rows, levels, dummies):
    for seed in range(5):
        X, y = discrete(seed, rows, levels, dummies)
        assert copy_groups(X, y, np.ones(rows)) is None
        assert copy_groups(X, 1 * (X[:, 0] > 0), np.ones(rows)) is None


def test_a_discrete_table_that_was_repeated_gets_its_cases_back():
    X, y = discrete(0, 150, [3] * 4)
    merged = merge_copies(np.tile(X, (3, 1)), np.tile(y, 3), np.ones(450))
    assert merged[merged > 0].tolist() == [3] * 150


def test_trials_at_a_few_doses_are_no_copies():
    dose = np.log([1, 2, 5, 10, 11, 50]).repeat(20)
    assert copy_groups(np.column_stack([dose, dose**2]), 1 * (dose > 2), np.ones(120)) is None
