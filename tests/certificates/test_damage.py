"""Whatever is done to a certificate, the checker refuses it or returns a bound that is true."""

from dataclasses import replace

import numpy as np
from damage import every_damage

import separatrix as sx
from separatrix.stored.digests import digest
from separatrix.table.reading import read_data


def verdict(certificate, X, y):
    try:
        return sx.verify(certificate, X, y)
    except sx.CertificateError:
        return None


def is_true(claim, X, y):
    if claim.quantity == "separation":
        truth = sx.check_separation(X, y, fit_intercept=claim.fit_intercept)
        return (claim.kind, claim.upper) == (truth.kind, len(truth.separated_rows))
    solve = sx.min_errors if claim.quantity == "n_co" else sx.min_overlap
    truth = solve(X, y, fit_intercept=claim.fit_intercept, time_limit=None, max_rounds=20)
    return claim.lower <= truth.upper and truth.lower <= claim.upper


def test_damage_in_any_field_proves_nothing_false(proved):
    X, y, certificate = proved
    honest = sx.verify(certificate, X, y)
    outcomes = [verdict(bad, X, y) for bad in every_damage(certificate)]
    assert outcomes.count(None) > 0.6 * len(outcomes)
    assert all(is_true(claim, X, y) for claim in set(outcomes) - {None, honest})


def test_a_raised_bound_is_refused_however_its_proof_is_damaged(proved):
    """The hyperplane is swapped for a worse one, so that only the proof stands in the way."""
    X, y, certificate = proved
    if certificate.quantity == "separation":
        is_quasi = certificate.upper > 0
        changes = {"coef": 0 * certificate.coef, "intercept": 0.0, "lower": 0, "upper": 0}
        forged = replace(certificate, **changes) if is_quasi else replace(certificate, lower=1, upper=1)
    else:
        worse = {"coef": 0 * certificate.coef, "intercept": 1.0, "upper": int((y == 0).sum())}
        assert verdict(replace(certificate, **worse), X, y).lower == certificate.upper
        forged = replace(certificate, lower=certificate.upper + 1, **worse)
        if claims := getattr(forged.proof, "claims", None):
            forged = replace(forged, proof=replace(forged.proof, claims=tuple(c + 1 for c in claims)))
    assert verdict(forged, X, y) is None
    accepted = {verdict(bad, X, y) for bad in every_damage(forged)} - {None}
    assert all(is_true(claim, X, y) for claim in accepted)


def test_a_proof_fails_on_easier_data_although_the_digest_is_corrected(proved):
    """Rows that stand in the way get the other label, or move, and the upper bound is kept in step."""
    X, y, certificate = proved
    scores = (X @ certificate.coef + certificate.intercept) * np.where(y == 1, 1, -1)
    if certificate.quantity == "separation":
        easier = [(X, X[:, j] > np.median(X[:, j])) for j in range(1, X.shape[1])]
    else:
        wrong = np.flatnonzero(scores < -1e-6)[:6]
        easier = [(X, np.where(np.arange(len(y)) == i, 1 - y, y)) for i in wrong]
        for i in wrong:
            moved, safest = X.copy(), np.where(y == y[i], scores, -np.inf).argmax()
            moved[i] = X[safest] * (1 + 1e-6) + 1e-6
            easier.append((moved, y))
    for X_easy, y_easy in easier:
        forged = replace(certificate, digest=digest(read_data(X_easy, y_easy).sample()))
        if certificate.quantity != "separation":
            forged = replace(forged, coef=0 * forged.coef, intercept=1.0, upper=int((y_easy == 0).sum()))
        assert verdict(forged, X_easy, y_easy) is None
