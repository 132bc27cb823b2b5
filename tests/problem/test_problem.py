"""Cancelling a reduced problem gives the problem that a reduction with cancelling gives."""

import numpy as np
import pytest
from scipy import sparse

from separatrix.problem.reduction import prepare, reduce
from separatrix.table.matrices import dense
from separatrix.table.reading import read_data


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(24))
def test_cancelled_is_what_prepare_gives(seed, kind, fit_intercept):
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, (2, 3, 500)[seed % 3], (30, 2)).astype(float)
    X, y = np.c_[X, X.sum(axis=1)], np.arange(30) % 2
    weights = (None, rng.integers(4, size=30), rng.random(30), None)[seed % 4]
    if seed % 8 == 3:  # every row cancels
        X[1::2] = X[::2]
    sample = read_data(kind(X), y, sample_weight=weights).sample()
    setting = {"fit_intercept": fit_intercept, "resolution": 1e-11}

    derived, direct = reduce(sample, cancel=False, **setting).cancelled(), prepare(sample, **setting)

    for name in ("ties_cost", "forced", "origin", "signs", "centre", "scale", "kept", "floor"):
        np.testing.assert_array_equal(getattr(derived, name), getattr(direct, name), name, strict=True)
    np.testing.assert_array_equal(dense(derived.Z), dense(direct.Z), strict=True)
    for name in ("integers", "floats", "per_float"):
        np.testing.assert_array_equal(*(getattr(p.weights, name) for p in (derived, direct)), strict=True)
