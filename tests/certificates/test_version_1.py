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


@pytest.mark.parametrize("name", [name for name, (_, is_true, _) in CLAIMS.items() if not is_true])
def test_a_false_claim_is_refused_with_the_reason(name):
    sample = stored(name)
    reason = "nearly dependent column" if "chain" in name else "wild cell.*1000000000000 in row 1"
    with pytest.raises(sx.CertificateError, match=f"version 1, in which a {reason}"):
        sx.verify(sx.load_certificate(sample.path), sample.X, sample.y)


def test_saving_it_again_loses_nothing(tmp_path):
    sample = stored("wild")
    sx.load_certificate(sample.path).save(tmp_path / "again")
    assert sx.verify(sx.load_certificate(tmp_path / "again"), sample.X, sample.y).lower == 11
