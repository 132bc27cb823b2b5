import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold

import separatrix as sx
from separatrix.stored.archive import read_archive, write_archive

SAMPLES = Path(__file__).parents[1] / "stored" / "models"
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = (X[:, 0] + RNG.normal(size=60) > 0).astype(np.int8)
WIDE = sparse.hstack([X, sparse.random_array((60, 400), density=0.01, random_state=RNG)], "csr")
FRAME = pd.DataFrame(X, columns=["a", "b b", "größe"])


@pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
@pytest.mark.parametrize(
    ("options", "values", "labels"),
    [
        ({"costs": {np.int8(1): 3}, "priors": {0: 0.8}, "cv": KFold(3)}, X, Y),
        ({"kernel": "poly", "C": np.array([1, 2]), "costs": {"yes": 2}}, FRAME, pd.Series(["no", "yes"])[Y]),
        ({"kernel": "linear", "random_state": np.random.RandomState(0)}, np.asfortranarray(X), Y > 0),
        ({"kernel": "precomputed"}, X @ X.T, Y + 0.5),
        ({}, WIDE, np.array(["a", "bb", "c"])[Y + (X[:, 1] > 0)]),
    ],
)
def test_a_loaded_model_predicts_identically(kind, options, values, labels, tmp_path):
    model = kind(**options).fit(values, labels)
    model.save(tmp_path / "model")
    loaded = sx.load_model(tmp_path / "model")
    assert type(loaded) is kind and loaded.costs == model.costs and loaded.kernel == model.kernel
    for method in ("decision_function", "predict_proba", "predict"):
        np.testing.assert_array_equal(
            getattr(loaded, method)(values), getattr(model, method)(values), strict=True
        )
    fitted = [name for name in vars(model) if name.endswith("_")]
    np.testing.assert_equal([getattr(loaded, n) for n in fitted], [getattr(model, n) for n in fitted])


@pytest.mark.parametrize("name", ["svm", "logistic", "linear"])
def test_files_of_version_1_still_load(name):
    expected = json.loads((SAMPLES / "version-1.json").read_text())
    model = sx.load_model(SAMPLES / f"{name}-version-1.model")
    np.testing.assert_allclose(
        model.decision_function(pd.DataFrame(expected["rows"])), expected[name], rtol=1e-7
    )


def machine(header):
    return header["fit"]["machines"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(version=4), "version 4.*upgrade"),
        (lambda header: header.update(format="separatrix certificate"), "another format"),
        (lambda header: header.update(estimator="os.system"), "damaged"),
        (lambda header: header.update(n_features=5), "damaged"),
        (lambda header: header["fit"].update(machines=[]), "do not match"),
        (lambda header: machine(header)["kernel"].update(name="poly", degree=10**9), "kernel is unknown"),
        (lambda header: machine(header)["centres"].update(norms=np.ones(1)), "norms has the wrong shape"),
        (lambda header: machine(header).update(intercept=np.nan), "intercept has the wrong"),
        (lambda header: machine(header)["stakes"].update(costs=np.zeros(2)), "costs is not positive"),
    ],
)
def test_damage_is_refused(change, message, tmp_path):
    with (SAMPLES / "svm-version-1.model").open("rb") as stream:
        header = read_archive(stream)
    change(header)
    write_archive(tmp_path / "model", header)
    with pytest.raises(sx.InputError, match=message):
        sx.load_model(tmp_path / "model")


def test_other_files_are_refused(tmp_path):
    for content in (b"", b"a,b\n1,2\n", (SAMPLES / "svm-version-1.model").read_bytes()[:-40]):
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(sx.InputError, match="not a model file"):
            sx.load_model(tmp_path / "file")


def test_an_unfitted_model_writes_nothing(tmp_path):
    with pytest.raises(NotFittedError):
        sx.TunedSVC().save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
