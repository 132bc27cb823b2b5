"""The quicker routes for many columns. The routes for few are their twins."""

import numpy as np
import pandas as pd
import pytest
from samples import seeds

import separatrix as sx
from separatrix.separation.solver import cone, wide


def separated(seed):
    """Completely or not, with measured, tied or dependent columns, and terms of one column or several."""
    rng = np.random.default_rng(seed)
    columns = 24
    X = rng.normal(size=(rng.choice([30, 50, 120, 250]), columns))
    X = [X, X.round(), 1.0 * (X > 1)][seed % 3]
    coef = rng.normal(size=columns).round() * (rng.random(columns) < rng.choice([0.3, 1]))
    y = X @ coef + 1e-3 * rng.normal(size=len(X)) > 0
    if seed % 4 == 1:
        X, y = np.vstack([X, X[X @ coef == 0][:6]]), np.append(y, ~y[X @ coef == 0][:6])
    if seed % 5 == 2:
        X[:, -1] = X[:, 0] + X[:, 1]
    terms = {f"t{j}": [f"x{j}", f"x{j + 1}"] for j in range(0, 10, 2)} if seed % 2 else None
    return X.astype(np.float32 if seed % 7 == 3 else float), y, terms


@pytest.mark.parametrize("batch", seeds(21, 1))
def test_a_walk_finds_the_same_limits_and_culprits(batch, monkeypatch):
    for seed in batch:
        X, y, terms = separated(seed)
        answers = []
        for fewest in (1, 10**6):
            monkeypatch.setattr(cone, "FEWEST_TO_WALK", fewest)
            s = sx.check_separation(X, y, terms=terms)
            answers.append((s.coefficients, s.culprits, str(s)))
        compared = 1 if X.dtype == np.float32 else 3  # there a term in doubt may go later than in turn
        assert answers[0][:compared] == answers[1][:compared], seed


def test_a_walk_leaves_no_question_to_cold_solves(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 60))
    s, solves, nnls = sx.check_separation(X, X @ rng.normal(size=60) > 0), [], cone.nnls
    monkeypatch.setattr(cone, "nnls", lambda A, b: solves.append(A.shape) or nnls(A, b))
    assert {"+inf", "-inf", "undetermined"} == set(s.coefficients.values())
    assert 20 < len(s.culprits) < 60
    assert len(solves) <= 3


def with_levels(seed):
    """A factor with pure levels, the first among them at times, beside tied, dependent or float32 columns."""
    rng = np.random.default_rng(seed)
    rows, levels = rng.choice([60, 400, 1200]), 40
    level, x = rng.integers(levels, size=rows), rng.normal(size=rows)
    frame = pd.DataFrame({"x": x, "level": pd.Categorical(level), "dose": rng.integers(3, size=rows) / 10})
    frame = frame.assign(total=frame.x + frame.dose) if seed % 3 == 1 else frame
    frame = frame.astype({"x": np.float32}) if seed % 6 == 3 else frame
    y = x + rng.choice([0.3, 3]) * rng.normal(size=levels)[level] + rng.logistic(size=rows) > 0
    return frame, y | ((level == 0) & (seed % 4 == 2)), rng.integers(3, size=rows) if seed % 5 == 4 else None


def by_the_quick_route(patch):
    patch.setattr("separatrix.problem.cost.dense_verdict", lambda rows, columns: 1.0)
    patch.setattr("separatrix.table.design.THIN_FROM_CELLS", 0)


@pytest.mark.parametrize("batch", seeds(18, 1))
def test_a_quick_verdict_has_the_same_rows_details_and_certificate(batch, monkeypatch):
    quick = 0
    for seed in batch:
        frame, y, weights = with_levels(seed)
        with monkeypatch.context() as patch:
            patch.setattr(wide, "USUAL_PRODUCTS", np.inf)
            patch.setattr("separatrix.table.design.THIN_FROM_CELLS", np.inf)
            expected = sx.check_separation(frame, y, sample_weight=weights)
        with monkeypatch.context() as patch:
            by_the_quick_route(patch)
            s = sx.check_separation(frame, y, sample_weight=weights)
        quick += s._diagnosis._is_quick
        assert (s.kind, s.separated_rows.tolist()) == (expected.kind, expected.separated_rows.tolist()), seed
        if seed % 2:
            assert s.coefficients == expected.coefficients, seed
        assert sx.verify(s.certificate, frame, y, sample_weight=weights).kind == s.kind, seed
        assert s.coefficients == expected.coefficients, seed
        assert s.estimates == pytest.approx(expected.estimates, rel=1e-5, abs=1e-7), seed
        for left_out in [None, *s.culprits]:
            alone = frame[[name for name in s.culprits if name != left_out]].assign(one=1.0)
            rows = sx.check_separation(alone, y, sample_weight=weights).separated_rows
            assert (len(rows) == len(s.separated_rows)) == (left_out is None), seed
    assert quick >= 0.8 * len(batch)


@pytest.mark.parametrize(("low", "high"), [(1e-40, 1e-19), (5, 5.000000001), (0, 1e-9)])
def test_a_quick_verdict_rests_on_no_false_tie(low, high, monkeypatch):
    """Only the tiny difference separates the rows that are not coded."""
    by_the_quick_route(monkeypatch)
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2 == 0
    X = np.column_stack([np.where(y, high, low), np.eye(20)[rng.integers(20, size=200)]])
    X[:140:2, 0] = rng.choice([999, 2000, 3000], 70)
    with pytest.raises(sx.InputError, match="false tie"):
        sx.check_separation(X, y)
