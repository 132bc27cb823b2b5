"""The bound by dominance, against a linear programme and against exact enumeration."""

from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rationals
from scipy.optimize import linprog

import separatrix as sx
from separatrix.certificates import dominance
from separatrix.certificates.proofs import SubsetProof
from separatrix.certificates.strict import subsets as strict_subsets
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data

ROOT, NEVER = Path(__file__).parents[3], np.zeros(1, np.uint8)


def bounds(X, y, weights, subsets):
    sample = read_data(X, y, sample_weight=weights).sample()
    problem = prepare(sample, fit_intercept=True, resolution=1e-9)
    found = dominance.Ranks.of(problem).bounds(subsets, 0, int(problem.integer_weights.sum()), NEVER)[0]
    return [problem.weight(bound) for bound in found]


def best_matching(X, y, weights):
    least = np.inf
    for signs in product((1, -1), repeat=X.shape[1]):
        is_pair = (X[:, None] * signs >= X * signs).all(axis=2) & (y[:, None] < y)
        holds = np.eye(len(y))[np.argwhere(is_pair)].sum(axis=1).T
        least = min(least, -linprog(-np.ones(is_pair.sum()), holds, weights).fun if is_pair.any() else 0)
    return least


@pytest.mark.parametrize("seed", range(12))
def test_it_is_no_more_than_the_best_matching_and_the_fewest_errors(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, (1, 2, 9)[seed % 3], (18, 3))
    X[:, 2] = X[:, 0] - X[:, 1] if seed % 5 else 7
    y = np.append([0, 1], rng.integers(0, 2, 16))
    weights = [np.ones(18), 1.0 * rng.integers(1, 5, 18), rng.random(18), 9.0 ** rng.integers(0, 15, 18)][
        seed % 4
    ]
    subsets = list(combinations(range(3), 2))
    for columns, bound in zip(map(list, subsets), bounds(X, y, weights, subsets), strict=True):
        assert bound <= best_matching(X[:, columns], y, weights) * (1 + 1e-9)
        assert bound <= float(rationals.n_co(rationals.signed(X[:, columns], y, True), weights.tolist()))


def test_it_is_exact_on_one_column_and_on_three_dummies():
    rng = np.random.default_rng(0)
    X, y = np.column_stack([rng.integers(0, 2, (60, 3)), rng.integers(0, 25, 60)]), rng.integers(0, 2, 60)
    for columns in ([3], [0, 1, 2]):
        assert bounds(X, y, None, [columns]) == [rationals.n_co(rationals.signed(X[:, columns], y, True))]


def test_ranks_too_wide_for_a_key_prove_nothing():
    X = np.tile(np.arange(300.0)[:, None], 7)
    y = np.arange(300) % 2
    assert bounds(X, y, None, [range(6)]) == [0] == bounds(X, y, None, [range(7)])
    assert bounds(np.vstack([X, X]), np.append(y, 1 - y), None, [range(6)]) == [300]
    assert bounds(np.vstack([X, X]), np.append(y, 1 - y), None, [range(7)]) == [0]


def test_many_rows_are_matched_in_groups():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((7000, 2))
    y = X.sum(axis=1) + rng.standard_normal(7000) > 0
    assert 0.8 < bounds(X, y, None, [(0, 1)])[0] / sx.min_errors(X, y).upper <= 1


def test_an_unfinished_search_has_this_bound():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 12, (1500, 7))
    y = X.sum(axis=1) + 25 * rng.standard_normal(1500) > 38
    found = sx.min_errors(X, y, max_features=3, max_rounds=4, time_limit=None, certify=True)
    assert found.lower == min(bounds(X, y, None, list(combinations(range(7), 3)))) < found.upper
    assert sx.verify(found.certificate, X, y).lower == found.lower


def test_a_stored_proof_by_dominance_and_boxes():
    table = pd.read_csv(ROOT / "examples/birthwt.csv").to_numpy(float)
    X, y = table[:, [0, 1, 4, 5, 6]], table[:, -1]
    stored = sx.load_certificate(ROOT / "tests/certificates/version-2/birthwt-subsets.cert")
    assert 0 < len(stored.proof.subsets) < 10
    proved = sx.verify(stored, X, y)
    assert (proved.lower, proved.upper, proved.max_features) == (46, 46, 3)
    for strict in (False, True):
        with pytest.raises(sx.CertificateError, match="falls short"):
            sx.verify(replace(stored, proof=SubsetProof.of({})), X, y, strict=strict)


def test_the_strict_checker_refuses_too_many_pairs(monkeypatch):
    monkeypatch.setattr(strict_subsets, "MOST_PAIRS", 10)
    X, y = np.arange(40.0).reshape(20, 2), np.arange(20) % 2
    with pytest.raises(sx.InputError, match="use the fast checker"):
        sx.verify(sx.min_errors(X, y, max_features=1, certify=True).certificate, X, y, strict=True)
