"""What the estimators say of their own error."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

import separatrix as sx

SAMPLES = Path(__file__).parents[1] / "stored" / "models"
both = pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
pytestmark = pytest.mark.filterwarnings("error", "ignore:The model file holds training rows")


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
    # An exact kernel fit learns the copies by heart, if it is told that they are separate cases.
    for model, groups in ((kind(cv=KFold(5, shuffle=True, random_state=0)), None), (kind(), np.arange(400))):
        model.set_params(scale=True).fit(X.repeat(4, axis=0), y.repeat(4), groups=groups)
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
    assert ((found.lower < expected) & (expected < found.upper) & (found.upper - found.lower < 0.15)).all()
    assert (model.estimated_error_, model.estimated_cost_, model.n_copies_) == (*found.value[:2], 0)


@both
def test_noise_has_an_auc_near_a_half(kind):
    fits = (kind(C=0.1, gamma=0.3).fit(sample(100, seed)[0], np.arange(100) < 10) for seed in range(12))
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


def test_many_classes_have_one_overall_error():
    rng, y = np.random.default_rng(0), np.arange(2200) % 4
    X = y[:, None] + rng.normal(0, 0.6, (2200, 1))
    model = sx.TunedSVC(C=1, gamma=0.5).fit(X[:200], y[:200])
    error = model.performance_.loc["error"]
    assert error.lower < 1 - model.score(X[200:], y[200:]) < error.upper
    assert model.estimated_error_ == error.value > 0.2


every = pytest.mark.parametrize(
    "model",
    [
        sx.TunedSVC(gamma=1),
        sx.TunedKernelLogistic(gamma=1),
        sx.TunedKernelLogistic(kernel="additive"),
        sx.FirthLogisticRegression(),
        sx.MinErrorClassifier(),
        sx.ScorecardClassifier(max_conditions=2),
    ],
    ids=repr,
)


@every
def test_copies_changes_and_saving_leave_the_figures_alone(model, tmp_path):
    X, y = sample(30)
    X = X[:, :2]
    expected = clone(model).fit(X, y, np.full(30, 3)).performance_
    X, y = X.repeat(3, axis=0), y.repeat(3)
    copied = clone(model).fit(X, y)
    X[:], y[:] = 0, 0
    copied.set_params(costs={1: 9}).save(tmp_path / "model")
    pd.testing.assert_frame_equal(sx.load_model(tmp_path / "model").performance_, expected, atol=1e-3)


@every
def test_the_unit_of_sampling_weights_changes_nothing(model):
    X, y = sample(40)
    X, weights = X[:, :2], np.random.default_rng(0).lognormal(size=40)
    small, large = (clone(model).fit(X, y, weights * unit) for unit in (1e-3, 1e3))
    np.testing.assert_allclose(small.decision_function(X), large.decision_function(X), atol=1e-3)
    pd.testing.assert_frame_equal(small.performance_, large.performance_, atol=1e-6)
    assert np.ptp(large.performance_.loc["error"]) > 0.3


def test_a_card_that_never_predicts_a_rare_class_says_so():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 1))
    card = sx.ScorecardClassifier(objective="errors", cv=5).fit(X, rng.random(1500) < 0.03 * np.exp(X[:, 0]))
    assert "never predicts class True" in " ".join(str(card).split()) and "AUC" in str(card)
    assert card.performance_.value[["sensitivity", "auc"]].tolist() == [0, 0.5]
    assert card.logistic_performance_.lower["auc"] > 0.6


def test_a_splitter_s_folds_are_the_held_out_ones():
    (X, y), folds = sample(80), KFold(4)
    settings = {"C": 1, "gamma": 0.2}
    expected = np.mean(cross_val_predict(sx.TunedSVC(**settings), X, y, cv=folds) != y)
    assert sx.TunedSVC(cv=folds, **settings).fit(X, y).estimated_error_ == pytest.approx(expected)
    assert sx.TunedSVC(cv=LeaveOneOut(), **settings).fit(X[:30], y[:30]).performance_.notna().all(axis=None)


def test_without_time_the_additive_model_fits_fewer_rows_and_has_no_figures():
    with pytest.warns(ConvergenceWarning, match="only 1,000 of 3,000"):
        model = sx.TunedKernelLogistic(kernel="additive", time_limit=0).fit(*sample(3000))
    assert model.performance_ is None and model.score(*sample(500, 1)) > 0.7


def test_a_card_claims_no_proof_for_columns_that_it_had_no_time_for(monkeypatch):
    monkeypatch.setattr("separatrix.scorecards.cards.LEAST_SECONDS", 0)
    card = sx.ScorecardClassifier(time_limit=0).fit(*sample(50))
    assert (card.candidates_, card.lower_, card.is_optimal_) == ([], 0, False)


@pytest.mark.parametrize("name", ["svm", "scorecard"])
def test_files_of_version_3_keep_their_figures(name):
    expected = json.loads((SAMPLES / "version-3.json").read_text())[name]
    np.testing.assert_allclose(sx.load_model(SAMPLES / f"{name}-version-3.model").performance_, expected)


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
