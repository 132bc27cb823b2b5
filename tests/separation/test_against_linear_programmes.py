"""Tables too large for the brute force, with rare levels and strong predictors, judged by HiGHS."""

import numpy as np
import pytest
from samples import seeds
from scipy.optimize import linprog

import separatrix as sx


def survey(seed):
    rng = np.random.default_rng(seed)
    rows, levels = rng.choice([100, 1200]), rng.choice([3, 8, 14])
    odds = 1 / np.arange(1, levels + 1) ** rng.choice([2, 3])
    factor = rng.choice(levels, rows, p=odds / odds.sum())
    dummies = factor[:, None] == rng.permutation(levels)[1:]
    x = rng.integers(-20, 20, (rows, 1))
    X = np.hstack([x, rng.random((rows, 1)) < 4 / rows, dummies, dummies[:, :4] * x]).astype(float)
    return X, x[:, 0] * rng.choice([0.1, 3]) + 3 * rng.normal(size=levels)[factor] + rng.logistic(
        size=rows
    ) > 0


def reach(Z, direction):
    """The hyperplane that gets no row wrong and goes farthest that way."""
    return linprog(-direction, -Z, np.zeros(len(Z)), bounds=(-1, 1)).x


@pytest.mark.parametrize("batch", seeds(60, 2))
def test_rows_and_limits(batch):
    for seed in batch:
        X, y = survey(seed)
        s = sx.check_separation(X, y)
        limits = [limit for limit in s.coefficients.values() if limit != "aliased"]
        is_kept = [limit != "aliased" for limit in s.coefficients.values()]
        Z = (np.column_stack([np.ones(len(y)), X]) * (2 * y - 1)[:, None])[:, is_kept]
        distinct, found = np.unique(Z, axis=0), np.zeros(len(y), bool)
        while (new := (Z @ reach(distinct, Z[~found].sum(axis=0)) > 1e-7) & ~found).any():
            found |= new
        assert s.separated_rows.tolist() == np.flatnonzero(found).tolist(), seed
        for axis, limit in zip(np.eye(len(limits)), limits, strict=True):
            signs = tuple(reach(distinct, sign * axis) @ axis * sign > 1e-7 for sign in (1, -1))
            assert (
                limit == {(0, 0): "finite", (1, 0): "+inf", (0, 1): "-inf", (1, 1): "undetermined"}[signs]
            ), seed
