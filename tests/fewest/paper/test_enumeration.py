import numpy as np
import pytest
import rationals
from paper_twins import recount
from samples import example, in_other_units, seeds, tied_table

import separatrix as sx


def enumerated(X, y, **options):
    return sx.min_errors(X, y, method="enumeration", n_jobs=1, **options)


@pytest.mark.parametrize("batch", seeds(1000))
def test_matches_rationals_on_tied_tables_in_any_units(batch):
    for seed in batch:
        X, y, w = tied_table(seed)
        intercept = seed % 5 > 0
        truth = float(rationals.n_co(rationals.signed(X, y, intercept), w))
        disguised = in_other_units(X, seed, shift=intercept)
        result = enumerated(disguised, y, sample_weight=w, fit_intercept=intercept)
        assert result.lower <= truth <= result.upper, seed
        assert result.is_optimal or disguised.dtype == np.float32, seed
        if intercept:
            assert recount(result, disguised, y, w) == result.upper, seed


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_the_box_prover_on_larger_tables(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(70, 1 + seed % 3))
    X = np.round(X) * 0.1 + 0.7 if seed % 2 else X
    y, w = X.sum(axis=1) - X.sum(axis=1).mean() > X.std() * rng.logistic(size=70), rng.uniform(0.5, 2, 70)
    ours, theirs = enumerated(X, y, sample_weight=w), sx.min_errors(X, y, sample_weight=w)
    assert ours.is_optimal and theirs.is_optimal
    assert ours.upper == theirs.upper


@pytest.mark.parametrize("seed", range(12))
def test_matches_rationals_where_many_rows_share_planes_and_lines(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [[2, 2, 12], [2, 4, 5], [3, 3, 3]][seed % 3], (45, 3))
    y = (X - X.mean(axis=0)).sum(axis=1) > 4 * rng.logistic(size=45)
    w = rng.uniform(0.5, 2, 45) if seed % 2 else None
    result = enumerated(X * 0.1 + 0.3, y, sample_weight=w)
    assert result.lower == result.upper == float(rationals.n_co(rationals.signed(X, y), w))


@pytest.mark.parametrize(("overlap", "errors"), [(1e-9, 1), (-1e-9, 0), (-1e-13, 1)])
def test_a_gap_counts_only_above_the_resolution(overlap, errors):
    X = np.array([[0, 0], [2, 2], [0, 2], [1, 1 + overlap], [2, 0], [3, 1]])
    result = enumerated(X, [0, 0, 0, 1, 1, 1])
    assert (result.lower, result.upper) == (errors, errors)


@pytest.mark.parametrize(("name", "errors"), [("vaso", 3), ("foodstamp", 17), ("hemophilia75", 6)])
def test_known_counts_with_a_certificate(name, errors):
    X, y = example(name)
    assert enumerated(X, y).lower == errors
    proved = sx.verify(enumerated(X, y, certify=True).certificate, X, y)
    assert (proved.lower, proved.upper) == (errors, errors)


@pytest.mark.parametrize(("shape", "limit"), [((30, 4), "4 independent"), ((1001, 3), "1,000 distinct")])
def test_refuses_beyond_its_size(shape, limit):
    X = np.random.default_rng(0).normal(size=shape)
    with pytest.raises(sx.InputError, match=f"at most {limit}.*use 'auto'"):
        enumerated(X, np.arange(len(X)) % 2)


def test_proves_nothing_when_cut_short():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    result = enumerated(X, np.arange(1000) % 3 == 0, time_limit=0.2)
    assert not result.details["finished"]
    assert result.lower == 0 and result.upper <= result.baseline
