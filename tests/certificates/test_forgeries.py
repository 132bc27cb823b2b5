"""Certificates built by hand to exploit rounding, dependent columns or size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import separatrix as sx
from separatrix.certificates.proofs import BalanceProof, ConflictProof


@pytest.fixture(scope="module")
def overlapping():
    rng = np.random.default_rng(0)
    dummy = rng.integers(0, 2, 200)
    X, y = np.column_stack([rng.uniform(-0.4, 0.4, 200), dummy, 1 - dummy]), rng.integers(0, 2, 200)
    X[0, 0], y[0] = 0.6, 1
    return X, y, replace(sx.min_overlap(X, y, certify=True).certificate, lower=0, upper=0, proof=None)


def test_a_null_direction_cannot_inflate_the_tolerance(overlapping):
    X, y, blank = overlapping
    with pytest.raises(sx.CertificateError, match="dependent columns"):
        sx.verify(replace(blank, coef=np.array([1, 5e10, 5e10]), intercept=-5e10), X, y)


def test_underflow_cannot_put_rows_on_the_plane(overlapping):
    X, y, blank = overlapping
    with pytest.raises(sx.CertificateError, match="too small"):
        sx.verify(replace(blank, coef=np.array([5e-324, 0, 0]), intercept=0.0), X, y)


@pytest.mark.parametrize("unit", [1.0, 1e-25, 1e-200])
@pytest.mark.parametrize("multiplier", [1.0, 2e-150])
def test_underflow_cannot_make_a_conflict_hold(unit, multiplier):
    X, y = np.arange(1.0, 7)[:, None] * unit, [0, 0, 0, 1, 1, 1]
    pairs = np.full(3, 2), np.array([0, 3, 1, 4, 2, 5]), np.full(6, multiplier)
    proof = ConflictProof(
        np.array([0]), np.zeros((0, 2)), *pairs, np.array([3]), np.arange(3), np.full(3, 2**24)
    )
    claim = {"lower": 3, "upper": 3, "coef": np.zeros(1), "intercept": 1.0, "proof": proof}
    with pytest.raises(sx.CertificateError, match="does not hold"):
        sx.verify(replace(sx.min_errors(X, y, certify=True).certificate, **claim), X, y)


@pytest.mark.parametrize("strict", [False, True])
def test_a_negative_multiplier_balances_nothing(strict):
    n = 3005
    X = sparse.vstack(
        [sparse.hstack([sparse.eye(n), (1e15 + np.arange(n) % 7)[:, None]]), np.zeros((1, n + 1))]
    )
    y = np.append(np.arange(n) % 2 == 0, True)
    claim = {"quantity": "separation", "lower": n, "upper": n, "intercept": 0.0}
    forged = replace(
        sx.min_errors(X, y, certify=True, time_limit=0).certificate,
        coef=np.append(np.where(y[:-1], 1.0, -1.0), 0),
        proof=BalanceProof(np.array([1.0]), np.array([-2.0])),
        **claim,
    )
    with pytest.raises(sx.CertificateError, match="overlap"):
        sx.verify(forged, X, y, strict=strict)


def test_a_finer_resolution_is_reported():
    X, y = np.array([[0], [1], [1 + 1e-12], [2.0]]), [0, 0, 1, 1]
    proved = sx.verify(sx.check_separation(X, y, resolution=1e-13).certificate, X, y)
    assert (proved.kind, proved.resolution, sx.check_separation(X, y).kind) == (
        "complete",
        1e-13,
        "quasi-complete",
    )


@pytest.mark.parametrize("seed", range(12))
def test_our_own_certificates_survive_powers_and_outliers(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (40, 4)).astype(float), rng.integers(0, 2, 40)
    if seed % 2:
        X[:, :3] = rng.integers(1990, 2020, (40, 1)) ** np.arange(1, 4)
    else:
        X[0] *= 1e12
    r = sx.min_errors(X, y, certify=True, time_limit=None, max_rounds=3)
    assert sx.verify(r.certificate, X, y).lower == r.lower > 0
