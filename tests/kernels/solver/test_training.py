"""The trainer's warps, centres, cuts and sparse fits."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.threads import serial_map
from separatrix.kernels.solver.centres import halved
from separatrix.kernels.solver.fits import Settings
from separatrix.kernels.solver.functions import Expansion, Kernel
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.points import Vectors
from separatrix.kernels.solver.svm import SupportVectors
from separatrix.kernels.solver.training import Trainer, TrainingData
from separatrix.kernels.solver.warping import first_warping


def train(kind, X, y, *, kernel="rbf", Cs=(), w=None, costs_priors=None, tolerance=1e-3, **options):
    criterion = "alo" if kind is Logistic and kernel != "linear" else "cv"
    options = {"warps": kernel == "rbf", "hides_rows": True, "balances": not Cs} | options
    settings = Settings(Kernel(kernel), (), Cs, (), criterion, tolerance, 1500, 10**9, 0, **options)
    splits = list(StratifiedKFold(5).split(y, y)) if criterion == "cv" else []
    costs_priors = costs_priors or CostsAndPriors.neutral(np.bincount(y, w))
    data = TrainingData(X, y, np.ones(len(y)) if w is None else w, splits, costs_priors)
    trainer = Trainer(kind, settings, False, Clock(None), serial_map, lambda step: None)
    classifier, shortfalls = trainer.train(data)
    assert not shortfalls
    return classifier


def probability(classifier, X):
    return classifier.probabilities(classifier.evidence(X, serial_map))


def draw(rows, columns, log_odds, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, 1 * (rng.random(rows) < expit(log_odds(X)))


def test_the_first_maps_tame_a_wild_cell_a_rare_dummy_and_rounding():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=200), np.arange(200) < 2, np.tile([0.3, 0.1 + 0.2], 100)])
    X[0, 0] = 1e200
    warping = first_warping(X, np.ones(200))
    U = warping(X)
    assert np.abs(U[:, 0]).max() < 3 and U[1:, 0].std() > 0.45
    assert (np.diff(U[np.argsort(X[:, 0]), 0]) >= 0).all()
    assert set(U[:, 1]) == {0, 1.5} and warping.weights.tolist() == [1, 1, 0]


@pytest.mark.parametrize("name", ["rbf", "poly"])
def test_slopes_match_differences(name):
    rng = np.random.default_rng(0)
    f = Expansion(Kernel(name, 0.3), Vectors.of(rng.normal(size=(7, 3))), rng.normal(size=7), 1.0)
    X = rng.normal(size=(5, 3))
    at = [[f(Vectors.of(X + h * step), serial_map) for step in np.eye(3)] for h in (1e-5, -1e-5)]
    np.testing.assert_allclose(f.slopes(Vectors.of(X)), np.subtract(*at).T / 2e-5, atol=1e-6)


@pytest.mark.parametrize("kind", [Logistic, SupportVectors])
def test_weights_find_a_sharp_corner_among_noise(kind):
    def corner(X):
        return 6.0 * ((X[:, 0] > 0) & (X[:, 1] > -0.5)) - 3

    (X, y), (new, truth) = draw(800, 15, corner, 0), draw(3000, 15, corner, 1)
    weighted, plain = train(kind, X, y), train(kind, X, y, warps=False)
    assert weighted.warping.weights[:2].min() > 4 * weighted.warping.weights[2:].max()
    assert log_loss(truth, probability(weighted, new)) < 0.7 * log_loss(truth, probability(plain, new))


def test_weights_are_rejected_where_nothing_matters():
    tables = (draw(200, 10, lambda X: 0 * X[:, 0], seed) for seed in range(8))
    assert sum((train(Logistic, X, y).warping.weights == 1).all() for X, y in tables) >= 6


@pytest.mark.parametrize("rows", [5, 9, 10, 23, 100])
def test_groups_have_five_to_nine_rows(rows):
    groups = halved(np.random.default_rng(rows).integers(3, size=(rows, 4)).astype(float), 5)
    assert sorted(np.concatenate(groups)) == list(range(rows))
    assert all(5 <= len(group) <= 9 for group in groups)


@pytest.mark.parametrize("table", ["plain", "equal rows", "grid", "rare", "heavy", "tiny"])
def test_no_centre_is_a_row_and_the_fit_is_as_good(table):
    X, y = draw(300, 3, lambda X: 2 * np.sign(X[:, 0] * X[:, 1]), 0)
    X = {"equal rows": np.sign(X), "grid": X.round().clip(-2, 2), "tiny": np.sign(X[:, :2])}.get(table, X)
    y = 1 * (X[:, 0] > np.sort(X[:, 0])[-4]) if table == "rare" else y
    w = np.where(np.arange(300) < 3, 100.0, 1.0) if table == "heavy" else None
    hidden, exact = (train(Logistic, X, y, w=w, hides_rows=hides) for hides in (True, False))
    points, centres = hidden.scaling.apply(hidden.warping(X)), hidden.machines[0].function.centres
    assert np.linalg.norm(points.values[:, None] - centres.values, axis=2).min() > 1e-3
    assert np.abs(probability(hidden, X) - probability(exact, X)).mean() < 0.005


def test_an_svm_ranks_a_rare_class():
    (X, y), (new, truth) = (draw(rows, 4, lambda X: X[:, 0] - 3, rows) for rows in (1000, 5000))
    p = probability(train(SupportVectors, X, y), new)[:, 1]
    assert roc_auc_score(truth, p) > roc_auc_score(truth, new[:, 0]) - 0.03
    assert log_loss(truth, p) < 1.04 * log_loss(truth, expit(new[:, 0] - 3))


@pytest.mark.parametrize(("kind", "side"), [(Logistic, 1), (Logistic, 0), (SupportVectors, 1)])
def test_a_required_sensitivity_holds_on_new_rows_and_moves_no_probability(kind, side):
    new, truth = draw(4000, 2, lambda X: X[:, 0] - 1.5 * (2 * side - 1), 99)
    found = []
    for seed in range(6):
        X, y = draw(300, 2, lambda X: X[:, 0] - 1.5 * (2 * side - 1), seed)
        classifier = train(kind, X, y, min_sensitivity=(side, 0.9))
        found.append(np.mean((classifier.evidence(new[truth == side], serial_map) > 0) == side))
    assert 0.88 < np.mean(found) < 0.95
    np.testing.assert_allclose(probability(classifier, new), probability(train(kind, X, y), new), atol=1e-8)


@pytest.mark.parametrize("C", [0.05, 5.0])
@pytest.mark.parametrize("kind", [Logistic, SupportVectors])
def test_sparse_linear_fits_are_exact(kind, C):
    rng = np.random.default_rng(0)
    X = sparse.csr_array((rng.random((300, 2000)) < 0.01) * rng.random((300, 2000)))
    y, w = 1 * (X @ rng.normal(size=2000) > 1), rng.integers(1, 4, 300).astype(float)
    classifier = train(kind, X, y, kernel="linear", Cs=(C,), w=w, tolerance=1e-6)
    peer = LogisticRegression(C=C, tol=1e-10) if kind is Logistic else SVC(kernel="linear", C=C, tol=1e-8)
    expected = peer.fit(X.toarray(), y, sample_weight=w).decision_function(X.toarray())
    np.testing.assert_allclose(classifier.evidence(X, serial_map), expected, atol=1e-4)


def test_three_classes_follow_a_cost_matrix_and_priors():
    rng = np.random.default_rng(0)
    y, means = np.repeat(np.arange(3), 400), np.array([-1.0, 0, 1.5])
    costs, priors = np.array([[0, 1, 1], [4, 0, 1], [20, 2, 0]]), np.array([0.7, 0.2, 0.1])
    stakes = CostsAndPriors.read(costs, priors, np.arange(3), np.bincount(y))
    classifier = train(Logistic, (means[y] + rng.normal(size=1200))[:, None], y, costs_priors=stakes)
    new = np.linspace(-2, 2, 200)[:, None]
    truth = priors * np.exp(-((new - means) ** 2) / 2)
    truth /= truth.sum(axis=1, keepdims=True)
    assert np.abs(probability(classifier, new) - truth).mean() < 0.025
    chosen = classifier.decision(classifier.evidence(new, serial_map)).argmax(axis=1)
    assert np.mean(chosen == (truth @ costs).argmin(axis=1)) > 0.9


def test_crowds_of_equal_rows_keep_a_narrow_kernel_whole():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1500, 5)).astype(float)
    truth = np.where(X.sum(axis=1) % 2, 0.8, 0.2)
    y = 1 * (rng.random(1500) < truth)
    hidden, exact = (probability(train(Logistic, X, y, hides_rows=hides), X) for hides in (True, False))
    assert np.abs(hidden - exact).max() < 0.02 and np.abs(exact[:, 1] - truth).mean() < 0.15


@pytest.mark.parametrize("kind", [Logistic, SupportVectors])
def test_a_fine_pattern_is_not_stretched_out_of_shape(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 6, (3500, 2))
    y = X.astype(int).sum(axis=1) % 2
    warped, plain = (train(kind, X[:1500], y[:1500], warps=warps) for warps in (True, False))
    errors = [np.mean((each.evidence(X[1500:], serial_map) > 0) != y[1500:]) for each in (warped, plain)]
    assert errors[0] < errors[1] + 0.015
