"""The route for very large tables, on small ones: the dense route is its twin."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import seeds
from scipy import sparse

import separatrix as sx


def documents(seed):
    rng = np.random.default_rng(seed)
    rows, columns, entries = rng.choice([150, 500]), rng.choice([20, 60, 120]), rng.choice([2, 6])
    odds = 1 / np.arange(2, columns + 2) ** rng.choice([0, 1, 1.5])
    words = rng.choice(columns, rows * entries, p=odds / odds.sum())
    values = rng.random(len(words)) if seed % 2 else np.ones(len(words))
    X = sparse.csr_array((values, words, np.arange(rows + 1) * entries), (rows, columns))
    return X, X @ rng.normal(size=columns) * rng.choice([0, 1, 4]) + rng.logistic(size=rows) > 0


def frequencies(seed):
    """Rows that add up to 1, but for rounding, and three empty ones of one class: these are separated."""
    rng = np.random.default_rng(seed)
    counts, y = rng.poisson(0.3, (600, 30)), rng.random(600) < 0.5
    counts[:, 0] += counts.sum(axis=1) == 0
    X = counts / counts.sum(axis=1, keepdims=True)
    X[:3], y[:3] = 0, True
    return sparse.csr_array(X), y


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("table", "batch"), [(documents, *seeds(50, 1)), (frequencies, *seeds(6, 1))])
def test_it_finds_the_same_rows(table, batch, dtype, monkeypatch):
    for seed in batch:
        X, y = table(seed)
        X = X.astype(dtype)
        expected = sx.check_separation(X, y)
        with monkeypatch.context() as patch:
            patch.setattr("separatrix.problem.reduction.MOST_RANK", 5)
            s = sx.check_separation(X, y)
            assert s.separated_rows.tolist() == expected.separated_rows.tolist(), seed
            assert sx.verify(s.certificate, X, y).kind == s.kind == expected.kind, seed


@pytest.mark.parametrize("seed", range(0, 16, 2))
def test_columns_far_from_the_origin_get_a_verdict(seed, monkeypatch):
    X, y = documents(seed)
    expected, X = sx.check_separation(X, y), X.toarray()
    X[:, ::3] += 1.7e9
    monkeypatch.setattr("separatrix.problem.reduction.MOST_RANK", 5)
    s = sx.check_separation(X, y)
    assert s.separated_rows.tolist() == expected.separated_rows.tolist()
    assert sx.verify(s.certificate, X, y).kind == expected.kind


@pytest.fixture
def quasi(monkeypatch):
    monkeypatch.setattr("separatrix.problem.reduction.MOST_RANK", 2)
    rng = np.random.default_rng(0)
    X, y = np.column_stack([rng.normal(size=(60, 3)), np.arange(60) < 4]), rng.random(60) < 0.5
    y[:4] = True
    return X, y, sx.check_separation(X, y)


def test_what_needs_the_rank_is_refused_clearly(quasi):
    X, y, s = quasi
    assert "4 of the 60 rows" in str(s)
    for call in (lambda: s.coefficients, lambda: s.culprits, lambda: sx.min_overlap(X, y)):
        with pytest.raises(sx.InputError, match="use fewer columns"):
            call()


@pytest.mark.parametrize("multiplier", [0.0, 1e-30, 1e-13, 1e-6])
def test_a_separated_row_cannot_hide_behind_a_small_multiplier(quasi, multiplier):
    X, y, s = quasi
    proof = s.certificate.proof
    padded = replace(
        proof,
        multipliers=np.r_[[multiplier] * 4, proof.multipliers],
        corrections=np.r_[[0.0] * 4, proof.corrections],
    )
    with pytest.raises(sx.CertificateError):
        sx.verify(
            replace(s.certificate, coef=np.zeros(4), intercept=0.0, lower=0, upper=0, proof=padded), X, y
        )


def test_the_rounding_of_float32_cannot_balance_a_separated_row(monkeypatch):
    monkeypatch.setattr("separatrix.problem.reduction.MOST_RANK", 5)
    X, y = frequencies(0)
    X = X.astype(np.float32)
    untied = sx.check_separation(X.astype(float), y)
    assert untied.kind == "none"
    with pytest.raises(sx.CertificateError, match="need not overlap"):
        sx.verify(untied.certificate, X, y)


def test_a_frame_with_many_levels_gives_what_its_dummies_give():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=900), "level": rng.integers(90, size=900).astype(str)})
    frame["level"] = "site " + frame["level"]
    y = frame["x"] + rng.logistic(size=900) > 1
    verdict = sx.check_separation(frame, y)
    expected = sx.check_separation(pd.get_dummies(frame, drop_first=True, dtype=float).to_numpy(), y)
    assert verdict.separated_rows.tolist() == expected.separated_rows.tolist() != []
    assert sx.verify(verdict.certificate, frame, y).lower == len(expected.separated_rows)
