"""The tolerance ties values that differ by rounding, and no others: an answer is the true one, or refused."""

from fractions import Fraction

import family_twins
import numpy as np
import pandas as pd
import pytest
import rationals
from samples import seeds
from scipy import sparse

import separatrix as sx

KINDS = {  # the ordinary values, and the others beside them
    "p-values": ([2.0**-200, 3 * 2.0**-200, 2.0**-70, 2.0**-45], [0.125, 0.25, 0.5, 0.75, 0.875, 1]),
    "999": ([0, 1e-9], [999]),
    "999 beside 5": ([5, 5.000000001], [999]),
    "12 digits": ([0.25, 0.2500001], [999999999999]),
    "many codes": ([0, 1, 2], 1e12 * np.arange(1, 30)),
    "fill value": ([0, 1, 2, 3, 4, 5], [9.97e36]),
}


def crowded_column(kind, rows, rng):
    """The column, and its ranks."""
    near, far = KINDS[kind]
    share = {"p-values": 0.6, "fill value": 0.15}.get(kind, 0.35)
    x = np.where(rng.random(rows) < share, rng.choice(far, rows), rng.choice(near, rows))
    return x, np.unique(x, return_inverse=True)[1]


def whole(X):
    """Each column times the power of two that makes it whole."""
    cells = np.frompyfunc(Fraction, 1, 1)(X)
    return np.frompyfunc(int, 1, 1)(cells * [max(v.denominator for v in column) for column in cells.T])


def answer(call, *arguments, **options):
    """None after a refusal, which must name the column."""
    try:
        return call(*arguments, **options)
    except sx.InputError as error:
        assert "column 'x0'" in str(error)
        return None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("batch", seeds(12, 1))
def test_binary_answers_are_true_or_refused(kind, batch):
    for seed in batch:
        rng = np.random.default_rng(seed)
        x, ranks = crowded_column(kind, 16, rng)
        X = np.column_stack([x, rng.integers(0, rng.choice([2, 1000]), (16, min(seed % 3, 1)))])
        y = (ranks + X[:, 1:].sum(axis=1) % 2 * rng.integers(2) > rng.integers(2)) ^ (rng.random(16) < 0.1)
        y[0] ^= y.all() or not y.any()
        rows, stored = rationals.signed(whole(X), y), sparse.csr_array(X) if seed % 2 else X
        if r := answer(sx.min_errors, stored, y, max_rounds=3, certify=True):
            assert sx.verify(r.certificate, stored, y).lower <= rationals.n_co(rows) <= r.upper, seed
        if r := answer(sx.min_errors, stored, y, max_rounds=3, max_features=1):
            each = (rationals.signed(column[:, None], y) for column in whole(X).T)
            assert r.lower <= min(map(rationals.n_co, each)) <= r.upper, seed
        if r := answer(sx.min_overlap, stored, y, max_rounds=3, certify=True):
            assert sx.verify(r.certificate, stored, y).lower <= rationals.n_overlap(rows) <= r.upper, seed
        if s := answer(sx.check_separation, stored, y):
            assert (s.kind, s.separated_rows.tolist()) == rationals.separation(rows)[:2], seed
            assert sx.verify(s.certificate, stored, y).kind == s.kind
        if d := answer(sx.halfspace_depth, X[0], stored, max_rounds=3):
            assert d.lower <= rationals.n_co([tuple(z) for z in whole(X) - whole(X)[0]]) <= d.upper, seed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", family_twins.FAMILIES)
@pytest.mark.parametrize("batch", seeds(6, 1))
def test_verdicts_of_families_are_true_or_refused(kind, family, batch):
    for seed in batch:
        rng = np.random.default_rng(seed)
        x, ranks = crowded_column(kind, 18, rng)
        X = np.column_stack([x, rng.integers(0, 4, (18, min(seed % 3, 1)))])
        order = (ranks + rng.choice([0.5, 2, 20]) * rng.random(18)).argsort().argsort()
        y = {
            "cox": np.column_stack([order, np.ones(18)]),
            "multinomial": order // 6,
            "ordinal": order // 6,
        }.get(family, 1 * (order < 5))
        strata = np.arange(18) % 2 if family in ("conditional", "poisson with strata") else None
        stored = sparse.csr_array(X) if seed % 2 else X
        if s := answer(sx.check_separation, stored, y, family=family.split()[0], strata=strata):
            expected = family_twins.separation(family, whole(X), y, strata, True)
            assert (s.kind, s.separated_rows.tolist()) == expected[:2], seed
