"""Results and estimators that were pickled with release 0.1.0 load and work. Never regenerate them."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from samples import example
from samples_v1 import CLAIMS, stored
from sklearn.base import clone

import separatrix as sx

FOLDER = Path(__file__).parent / "pickles" / "0.1.0"
KERNEL_FITS = [
    model + variant
    for model in ("svm", "logistic")
    for variant in ("", "-linear", "-low-rank", "-three-classes")
]


def load(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def check_certificate(certificate, name, folder):
    _, _, X, y, weights, _ = stored(name)
    certificate.save(folder / "proof")
    for each in (certificate, sx.load_certificate(folder / "proof")):
        proved = sx.verify(each, X, y, sample_weight=weights)
        assert (proved.quantity, proved.lower, proved.upper, proved.kind) == CLAIMS[name][2]


@pytest.mark.parametrize(
    "name", ["boxes-knots", "conflicts", "conflicts-walls", "cores-overlap", "real-weights"]
)
def test_error_bounds(name, tmp_path):
    bounds = load(name)
    assert isinstance(bounds, sx.ErrorBounds)
    assert (bounds.quantity, bounds.lower, bounds.upper) == CLAIMS[name][2][:3]
    assert all("proved" in text for text in (str(bounds), repr(bounds), bounds._repr_html_()))
    check_certificate(bounds.certificate, name, tmp_path)


@pytest.mark.parametrize(
    ("name", "kind", "rows", "culprits"),
    [("cores-none", "none", 0, []), ("cores-quasi", "quasi-complete", 13, ["x0"])],
)
def test_separation(name, kind, rows, culprits, tmp_path):
    separation, fresh = load(name), sx.check_separation(*stored(name)[2:4])
    assert (separation.kind, len(separation.separated_rows)) == (kind, rows)
    assert list(separation.culprits) == culprits
    assert separation.coefficients == fresh.coefficients
    assert dict(separation.estimates) == pytest.approx(dict(fresh.estimates))
    assert str(separation) == str(fresh)
    check_certificate(separation.certificate, name, tmp_path)


def test_a_certificate_alone(tmp_path):
    check_certificate(load("balance"), "balance", tmp_path)


def test_verified_claims_and_depth():
    first, depth = load("verified"), load("depth")
    assert [(c.quantity, c.upper) for c in (first, *first.companions)] == [
        ("n_co", 17),
        ("n_overlap", 6),
        ("separation", 0),
    ]
    assert "n_co" in repr(first) + str(first)
    X, _ = example("vaso")
    assert depth == sx.halfspace_depth(X.mean(axis=0), X)


def test_methods_and_their_result():
    m = sx.methods
    assert load("methods") == [m.Projections(50), m.MLE(), m.Heuristic(20), m.SVM(C=10.0), m.Enumeration()]
    result = load("method-result")
    assert result.upper == 3
    assert result.details["converged"]


@pytest.mark.parametrize("name", ["linear", "linear-auto", *KERNEL_FITS])
def test_estimators(name, tmp_path):
    kept, (X, _) = load(f"estimator-{name}"), example("vaso")
    estimator = kept["estimator"]
    assert clone(estimator).get_params() == estimator.get_params()
    estimator.save(tmp_path / "model")
    for each in (estimator, sx.load_model(tmp_path / "model")):
        assert each.predict(X).tolist() == kept["labels"]
        np.testing.assert_allclose(each.decision_function(X), kept["decision"], rtol=1e-6, atol=1e-9)
