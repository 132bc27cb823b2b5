"""What release 0.1.0 certified, and is true, still verifies."""

import pytest
from samples_v1 import CLAIMS, stored

import separatrix as sx


@pytest.mark.parametrize("name", [name for name, (_, is_true, _) in CLAIMS.items() if is_true])
def test_a_true_claim_verifies(name):
    _, path, X, y, weights, _ = stored(name)
    proved = sx.verify(sx.load_certificate(path), X, y, sample_weight=weights)
    assert (proved.quantity, proved.lower, proved.upper, proved.kind) == CLAIMS[name][2]
    assert proved.fit_intercept != name.startswith("no-intercept")


@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("boxes-lemmas", "references"),
        ("boxes-knots", "knot_rows"),
        ("boxes-overlap", "kept"),
        ("conflicts", "members"),
        ("conflicts-walls", "walls"),
        ("cores-overlap", "core_sizes"),
        ("balance", "corrections"),
    ],
)
def test_the_samples_hold_every_kind_of_proof(name, part):
    assert len(getattr(sx.load_certificate(stored(name).path).proof, part)) > 0
