"""What the kernel estimators say of their own error."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

import separatrix as sx

SAMPLES = Path(__file__).parent / "samples"
both = pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
pytestmark = pytest.mark.filterwarnings("error")


def sample(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    return X, 1 * (X[:, 0] + rng.normal(size=n) > 0.3)


@both
def test_copied_rows_are_weights(kind):
    X, y = sample(100)
    copied, weighted = kind().fit(X.repeat(4, axis=0), y.repeat(4)), kind().fit(X, y, np.full(100, 4))
    assert (copied.n_copies_, weighted.n_copies_) == (300, 0)
    pd.testing.assert_frame_equal(copied.performance_, weighted.performance_)
    _, lower, upper = copied.performance_.loc["error"]
    assert lower < 1 - copied.score(*sample(2000, 1)) < upper
    for model, groups in ((kind(cv=KFold(5, shuffle=True, random_state=0)), None), (kind(), np.arange(400))):
        model.fit(X.repeat(4, axis=0), y.repeat(4), groups=groups)
        assert model.n_copies_ == 0 and model.estimated_error_ < 0.1


@both
@pytest.mark.parametrize("rounded", [False, True])
def test_the_measures_are_those_on_new_rows(kind, rounded):
    (X, y), (new, truth) = sample(1000), sample(10_000, 1)
    if rounded:
        X, new = 1 * (X[:, :2] > 0), 1 * (new[:, :2] > 0)
    model = kind(costs={1: 2}, priors={1: 0.3}).fit(X, y)
    values = model.decision_function(new)
    misses = np.array([np.mean((values > 0)[truth == side] != side) for side in (0, 1)])
    expected = [
        misses @ [0.7, 0.3],
        misses @ [0.7, 0.6],
        1 - misses[1],
        1 - misses[0],
        roc_auc_score(truth, values),
    ]
    found = model.performance_
    assert found.index.tolist() == ["error", "cost", "sensitivity", "specificity", "auc"]
    assert ((found.lower < expected) & (expected < found.upper) & (found.upper - found.lower < 0.13)).all()
    assert (model.estimated_error_, model.estimated_cost_, model.n_copies_) == (*found.value[:2], 0)


@both
def test_noise_has_an_auc_near_a_half(kind):
    fits = (kind(C=0.1, gamma=0.3).fit(sample(100, seed)[0], np.arange(100) < 10) for seed in range(20))
    assert np.mean([model.performance_.value["auc"] for model in fits]) == pytest.approx(0.5, abs=0.08)


def test_balanced_noise_is_not_called_worse_than_chance():
    model = sx.TunedKernelLogistic(C=0.001, gamma=0.3).fit(sample(400)[0], np.arange(400) % 2)
    assert model.estimated_error_ == pytest.approx(0.5, abs=0.07)


def test_a_rare_class_is_not_overfitted():
    ratios, shares = [], np.array([0.95, 0.05])
    for seed in range(20):
        X = sample(600, seed)[0][:, :2]
        model = sx.TunedKernelLogistic().fit(X[:100], np.arange(100) < 5)
        ratios.append(np.mean(np.log(model.predict_proba(X[100:])) @ shares) / (shares @ np.log(shares)))
    assert np.mean(ratios) < 1.12


def test_alo_refits_where_its_step_fails():
    X, y, C = sample(60)[0][:, :2], np.arange(60) < 4, 300
    values, vectors = np.linalg.eigh(np.exp(-0.5 * cdist(X, X, "sqeuclidean")))
    G, twin = vectors * np.sqrt(values.clip(0)), LogisticRegression(C=C, solver="newton-cholesky", tol=1e-8)
    left_out = [twin.fit(np.delete(G, i, 0), np.delete(y, i)).decision_function(G[[i]])[0] for i in range(60)]
    unseen = np.logaddexp(0, -twin.fit(G, y).decision_function(G)).mean() + np.log(4 / 60)
    expected = np.logaddexp(0, np.where(y, -1, 1) * left_out).mean() + (1 - 4 / 20) * unseen / 60
    model = sx.TunedKernelLogistic(C=C, gamma=0.5, scale=False).fit(X, y)
    assert model.score_ == pytest.approx(expected, rel=0.03)


def test_each_pair_of_classes_has_its_measures():
    X, y = sample(90)
    model = sx.TunedSVC(C=1, gamma=0.2).fit(X, y + (X[:, 1] > 0))
    assert model.performance_.value[:, "error"].tolist() == model.estimated_error_.tolist()


def test_the_measures_are_stored(tmp_path):
    X, y = sample(60)
    model = sx.TunedSVC().fit(X.repeat(2, axis=0), y.repeat(2))
    model.save(tmp_path / "model")
    loaded = sx.load_model(tmp_path / "model")
    assert loaded.performance_.equals(model.performance_) and loaded.n_copies_ == 60
    stored = sx.load_model(SAMPLES / "performance-version-2.model")
    assert (
        stored.performance_.loc["auc"].tolist() == pytest.approx([0.3754, 0.1159, 0.7843], abs=1e-4)
        and stored.n_copies_ == 30
    )
    sx.load_model(SAMPLES / "svm-version-1.model").save(tmp_path / "old")
    assert sx.load_model(tmp_path / "old").performance_ is None
