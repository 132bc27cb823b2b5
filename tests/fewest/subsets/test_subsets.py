"""Rules on at most k columns, against exact enumeration over every subset."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import rationals
from matplotlib.figure import Figure
from scipy import sparse

import separatrix as sx
from separatrix.certificates.proofs import SubsetProof
from separatrix.fewest.curve import no_worse
from separatrix.fewest.subsets import subset


def tied_table(seed):
    """Small whole numbers, with a total beside its parts, and at times a constant column."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, (2, 4, 30)[seed % 3], (int(rng.integers(8, 17)), 4))
    X[:, 3] = X[:, 0] + X[:, 1]
    if seed % 7 == 0:
        X[:, 2] = 1
    y = np.append([0, 1], rng.integers(0, 2, len(X) - 2))
    weights = [None, rng.integers(0, 4, len(X)), rng.random(len(X)), None][seed % 4]
    if weights is not None:
        weights[:2] = 1
    return X, y, weights


def brute_force(X, y, weights, k, intercept=True):
    weights = None if weights is None else weights.tolist()
    return min(
        rationals.n_co(rationals.signed(X[:, columns], y, intercept), weights)
        for columns in map(list, combinations(range(X.shape[1]), k))
    )


def noisy_table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    return X, X[:, -3:].sum(axis=1) + rng.standard_normal(rows) > 0


@pytest.mark.parametrize("seed", range(30))
def test_agrees_with_brute_force(seed, tmp_path, monkeypatch):
    X, y, weights = tied_table(seed)
    k, intercept = (2, 1, 2, 3, 2)[seed % 5], seed % 6 != 5
    if seed % 4 == 3:  # every subset then waits for a search of its own
        monkeypatch.setattr(subset.SubsetSearch, "look", lambda *_: None)
        monkeypatch.setattr(subset, "screens_of", lambda _: (None, None))
    table = sparse.csr_array(X / 10) if seed % 8 == 4 else X / 10
    found = sx.min_errors(
        table,
        y,
        sample_weight=weights,
        max_features=k,
        fit_intercept=intercept,
        certify=True,
        time_limit=None,
    )
    assert found.is_optimal
    assert found.upper == float(brute_force(X, y, weights, k, intercept))
    assert np.count_nonzero(found.coef) <= k == found.max_features
    found.certificate.save(tmp_path / "proof")
    stored = sx.load_certificate(tmp_path / "proof")
    for strict in (False, True)[: 1 + (k < 3)]:
        proved = sx.verify(stored, table, y, sample_weight=weights, strict=strict)
        assert (proved.lower, proved.upper, proved.max_features) == (found.upper, found.upper, k)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0, 1], [0, 1], [1, 1]], [0, 1, 1]),
        ([[0, 1], [0, 1]], [0, 1]),
        ([[0, 1, 0], [0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]], [0, 1, 1, 0, 1]),
    ],
)
def test_a_short_rule_through_the_origin_pays_for_the_points_on_it(X, y):
    X, k = np.array(X), len(X[0]) - 1
    found = sx.min_errors(X, y, max_features=k, fit_intercept=False, certify=True)
    assert found.lower == found.upper == brute_force(X, y, None, k, intercept=False)
    assert sx.verify(found.certificate, X, y).is_optimal


def test_a_subset_whose_rows_all_cancel():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    found = sx.min_errors(X, y, max_features=1, certify=True)
    assert found.lower == found.upper == sx.verify(found.certificate, X, y, strict=True).lower == 2


def test_a_total_serves_where_its_parts_do_not():
    X = np.random.default_rng(0).integers(0, 9, (40, 3))
    X[:, 2] = X[:, 0] + X[:, 1]
    found = sx.min_errors(X, X[:, 2] > 8, max_features=1)
    assert (found.upper, np.flatnonzero(found.coef).tolist()) == (0, [2])
    assert "at most 1 column" in str(found)


@pytest.mark.parametrize("strict", [False, True])
def test_a_proof_serves_only_its_own_question(strict):
    X, y = noisy_table(40, 4)
    true = sx.min_errors(X, y, max_features=2, certify=True).certificate
    forgeries = [
        replace(true, max_features=None),
        replace(true, max_features=3),
        replace(true, proof=SubsetProof.of({})),
        replace(sx.min_errors(X, y, certify=True).certificate, max_features=2),
    ]
    for forged in forgeries:
        with pytest.raises(sx.CertificateError):
            sx.verify(forged, X, y, strict=strict)


def test_an_unfinished_run_has_both_bounds_and_is_repeatable():
    X, y = noisy_table(150, 6)
    X = np.column_stack([X, X @ np.random.default_rng(1).integers(-2, 3, (6, 40))])
    one, two = (
        sx.min_errors(X, y, max_features=3, max_rounds=5, time_limit=None, n_jobs=jobs, certify=True)
        for jobs in (1, 2)
    )
    assert 0 < one.lower < one.upper < one.baseline
    assert np.array_equal(one.coef, two.coef)
    assert sx.verify(one.certificate, X, y).lower == one.lower


def test_a_cluster_gives_the_same_count():
    distributed = pytest.importorskip("distributed")
    X, y = noisy_table(100, 14)
    with distributed.Client(
        processes=False, n_workers=1, dashboard_address=None, protocol="inproc"
    ) as client:
        found = sx.min_errors(X, y, max_features=3, client=client, time_limit=None)
    assert found.lower == found.upper == sx.min_errors(X, y, max_features=3, time_limit=None).upper


@pytest.mark.parametrize("k", [0, 1.5, True, "3", 16])
def test_a_bad_limit_is_refused(k):
    with pytest.raises(sx.InputError, match="max_features"):
        sx.min_errors(*noisy_table(30, 20), max_features=k)


def test_the_curve_and_its_plot():
    X, y, weights = tied_table(1)
    curve = sx.error_curve(X, y, sample_weight=weights, max_features=9)
    assert curve["upper"].tolist() == [brute_force(X, y, weights, k) for k in (1, 2, 3, 4)]
    assert curve["is_optimal"].all()
    ax = sx.plot.error_curve(curve, ax=Figure().subplots())
    assert ax.lines[0].get_ydata().tolist() == [curve["result"][1].baseline, *curve["upper"]]


def test_a_longer_rule_of_an_unfinished_curve_is_no_worse():
    X, y = noisy_table(60, 5)
    short = sx.min_errors(X, y, max_features=1, certify=True)
    longer = no_worse(sx.min_errors(X, y, max_features=2, certify=True, time_limit=0), [short])
    proved = sx.verify(longer.certificate, X, y)
    assert (proved.lower, proved.upper, proved.max_features) == (longer.lower, short.upper, 2)
    assert not longer.is_optimal
