import numpy as np
import pytest
import rationals
from samples import in_other_units, seeds, tied_table

import separatrix as sx


def nearly_separated(seed):
    """A tied table. Half of them lose the rows that a lattice hyperplane gets wrong."""
    X, y, weights = tied_table(seed)
    rng = np.random.default_rng([seed, 2])
    if rng.random() < 0.5:
        scores = (X - X[rng.integers(len(X))]) @ rng.integers(-1, 2, X.shape[1])
        y = np.where(scores == 0, y, scores > 0)
    return X, y, weights


def present(X, y, weights):
    rows = np.flatnonzero(np.ones(len(y)) if weights is None else weights)
    return rows, X[rows], y[rows]


@pytest.mark.parametrize("batch", seeds(1000))
def test_kind_rows_limits_and_culprits(batch):
    for seed in batch:
        X, y, weights = nearly_separated(seed)
        intercept = seed % 7 > 0
        rows, X_present, y_present = present(X, y, weights)
        kind, separated, limits = rationals.separation(rationals.signed(X_present, y_present, intercept))
        moves = intercept and seed % 2 == 0  # the intercept's limit does not survive a change of origin
        data = in_other_units(X, seed, shift=moves)

        s = sx.check_separation(data, y, sample_weight=weights, fit_intercept=intercept)
        assert (s.kind, s.separated_rows.tolist()) == (kind, rows[separated].tolist()), seed
        assert list(s.coefficients.values())[moves:] == limits[moves:], seed
        assert sx.verify(s.certificate, data, y, sample_weight=weights).kind == kind, seed

        def separated_by(columns, X=X_present, y=y_present, intercept=intercept):
            return rationals.separation(rationals.signed(X[:, columns], y, intercept))[1]

        culprits = [int(name[1:]) for name in s.culprits]
        assert separated_by(culprits) == separated, seed
        assert all(separated_by([k for k in culprits if k != j]) != separated for j in culprits), seed
        assert "separation" in str(s)


@pytest.mark.parametrize("batch", seeds(600))
def test_n_overlap(batch):
    for seed in batch:
        X, y, weights = tied_table(seed)
        intercept = seed % 7 > 0 or not present(X, y, weights)[1].any()
        truth = float(rationals.n_overlap(rationals.signed(X, y, intercept), weights))
        data = in_other_units(X, seed, shift=intercept)

        r = sx.min_overlap(data, y, sample_weight=weights, fit_intercept=intercept, certify=True, n_jobs=1)
        assert (r.lower, r.upper, r.is_optimal) == (truth, truth, True), seed
        assert sx.verify(r.certificate, data, y, sample_weight=weights).lower == truth, seed
        left = np.ones(len(y)) if weights is None else weights.copy()
        left[r.rows] = 0
        assert rationals.separation(rationals.signed(*present(X, y, left)[1:], intercept))[0] != "none", seed


@pytest.mark.parametrize("batch", seeds(600, 2))
def test_halfspace_depth(batch):
    for seed in batch:
        X, _, weights = tied_table(seed)
        point = [X[0], np.round(X.mean(axis=0)), np.median(X, axis=0)][seed % 3]
        truth = float(rationals.n_co(rationals.signed(2 * (X - point), np.ones(len(X)), False), weights))
        both = in_other_units(np.vstack([X, point]), seed)

        depth = sx.halfspace_depth(both[-1:], both[:-1], sample_weight=weights, n_jobs=1)
        assert (depth.lower, depth.upper, depth.is_optimal) == (truth, truth, True), seed


@pytest.mark.parametrize("batch", seeds(600, 2))
def test_regression_depth(batch):
    for seed in batch:
        X, _, weights = tied_table(seed)
        rng = np.random.default_rng(seed)
        coef, residuals = rng.integers(-2, 3, X.shape[1]), rng.integers(-2, 3, len(X))
        w = np.ones(len(X)) if weights is None else weights
        others = rationals.n_co(rationals.signed(X, residuals > 0), w * (residuals != 0))
        truth = float(others + sum(map(rationals.Fraction, w[residuals == 0])))
        units, unit = 10.0 ** rng.uniform(-8, 8, X.shape[1]), 10.0 ** rng.uniform(-8, 8)

        y = (X @ coef + 3 + residuals) * unit
        depth = sx.regression_depth(
            X * units, y, coef * unit / units, 3 * unit, sample_weight=weights, n_jobs=1
        )
        assert (depth.lower, depth.upper, depth.is_optimal) == (truth, truth, True), seed
