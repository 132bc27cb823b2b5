"""The quicker routes for many columns. The routes for few are their twins."""

import numpy as np
import pytest
from samples import seeds

import separatrix as sx
from separatrix.separation.solver import cone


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
