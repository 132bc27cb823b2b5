"""The tolerance ties values that differ by rounding, and no others: an answer is the true one, or refused."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import family_twins
import numpy as np
import pandas as pd
import pytest
import rationals
from samples import seeds
from scipy import sparse

import separatrix as sx
from separatrix.problem.false_ties import Count, TieSearch
from separatrix.problem.resolution import Tolerance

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


def p_values(seed=0):
    rng = np.random.default_rng(seed)
    p = np.r_[rng.random(140), 10 ** -rng.uniform(12, 19, 30), 10 ** -rng.uniform(21, 60, 30)]
    return pd.DataFrame({"pvalue": p, "age": rng.normal(size=200)}), p < 1e-20


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        sx.min_errors,
        sx.check_separation,
        lambda X, y: sx.regress(X, y).separation,
        lambda X, y: sx.min_errors(X, y, max_features=1),
        lambda X, y: sx.MinErrorClassifier().fit(X, y),
        lambda X, y: sx.regression_depth(X, y * 2.0 - 1, np.zeros(X.shape[1]), 0),
        lambda X, y: sx.regression_depth(X.assign(pvalue=y * 1.0), X.pvalue, np.zeros(X.shape[1]), 0),
    ],
)
def test_tiny_values_that_decide_are_refused(call, columns):
    X, y = p_values()
    with pytest.raises(sx.InputError, match=r"column 'pvalue' has values from .* logarithms"):
        call(X.iloc[:, :columns], y)


def test_tiny_values_are_answered_where_their_tie_changes_nothing():
    X, y = p_values()
    assert sx.min_errors(X.assign(pvalue=np.log(X.pvalue)), y).upper == 0
    assert sx.min_errors(X, X.pvalue < 0.3).upper == 0
    noisy = (X.age > 0) ^ (np.arange(200) % 20 == 0)
    assert sx.min_errors(X, noisy).lower == sx.min_errors(X.round(8), noisy).upper > 0
    assert sx.check_separation(X, noisy).kind == "none"
    assert sx.min_errors(X[["pvalue"]], y, resolution=1e-8).lower == 30  # the caller asked for ties


@pytest.mark.parametrize(
    "column",
    [
        np.sin(2 * np.pi * np.arange(240) / 12),
        np.tile([0.3, 0.1 + 0.2, 0.7, 0.1 * 7], 60),
        np.tile([36.1, np.nextafter(36.1, 37), 36.2, 36.0], 60) - 36.1,
    ],
)
def test_values_that_differ_by_rounding_stay_tied(column):
    X, rounded = column[:, None], column.round(9)[:, None]
    y = column > np.median(column) if len(set(column)) > 4 else np.arange(240) % 4 == 1
    assert sx.min_errors(X, y).lower == sx.min_errors(rounded, y).lower
    assert sx.check_separation(X, y).kind == sx.check_separation(rounded, y).kind


@pytest.mark.parametrize("code", [999999999, 999999999999])
def test_the_indicator_of_a_code_does_not_blur_a_count(code):
    x, is_coded = np.random.default_rng(0).random(300), np.arange(300) < 100
    X, y = np.column_stack([np.where(is_coded, code, x), is_coded]), (x > 0.5) & ~is_coded
    r = answer(sx.min_errors, X, y, max_rounds=5)
    assert r is None or r.lower == 0


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("solve", [sx.min_errors, sx.check_separation])
def test_a_certificate_that_rests_on_a_false_tie_is_refused(monkeypatch, solve, strict):
    X, y = p_values()
    X, options = X[["pvalue"]], {"certify": True} if solve is sx.min_errors else {}
    with monkeypatch.context() as patch:
        patch.setattr(
            "separatrix.problem.false_ties.TieSearch._crowded", lambda _, rows, columns: columns[:0]
        )
        false = solve(X, y, **options).certificate
    with pytest.raises(sx.CertificateError, match="only through a false tie: column 'pvalue'"):
        sx.verify(false, X, y, strict=strict)


@pytest.mark.parametrize("crowd", [4, 40, 2000])
@pytest.mark.parametrize("noise", [0, 0.002, 0.3])
def test_the_screen_for_long_tables_loses_no_refusal(crowd, noise):
    rng = np.random.default_rng(crowd)
    X = np.column_stack([rng.normal(size=20_000), rng.integers(2, size=20_000), rng.normal(size=20_000)])
    X[:crowd, 0] = rng.uniform(-1e-12, 1e-12, crowd)
    y, weights = (X[:, 0] > 0) ^ (rng.random(len(X)) < noise), np.ones(len(X))
    tolerance = Tolerance.of(X, np.full(3, 2e-16), 1e-11, weights)
    screened, plain = (
        TieSearch(X, tuple("abc"), t, 1e-11) for t in (tolerance, replace(tolerance, near_steps=None))
    )
    for lower, is_single in product([1, 30, 60, 7000], [False, True]):
        count = Count(y, weights, np.arange(len(X)) < 7000, lower)
        tie = plain.tie_under_bound(count, is_single)
        assert screened.tie_under_bound(count, is_single) == tie
        assert tie or lower < 7000 or is_single
    is_harmless = noise == 0.3 and crowd < 2000
    assert (0 not in screened._may_beat(np.arange(len(X)), count._replace(lower=30))) == is_harmless
