"""The two kernel estimators, as their users meet them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GroupKFold, KFold
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import separatrix as sx

both = pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)


def sample(n=150, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, (X[:, 0] ** 2 + X[:, 1] + 0.5 * rng.normal(size=n) > 1).astype(int)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@both
def test_scikit_learn_checks(kind):
    results = check_estimator(kind(n_jobs=1), on_fail=None)
    assert len(results) > 50
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("standardise", [True, False])
def test_fixed_parameters_match_the_twins(kernel, standardise):
    X, y = sample()
    X = X * [1, 2, 0.5] + 0.5
    w, seen = np.linspace(0.5, 2, len(y)), X
    if standardise:
        seen = X - np.average(X, axis=0, weights=w)
        seen /= np.sqrt(np.average(seen**2, axis=0, weights=w))
    options = {"kernel": kernel, "gamma": 0.2, "coef0": 1.0, "C": 3.0}
    svm = sx.TunedSVC(**options, scale=standardise, tol=1e-5).fit(X, y, w)
    twin = SVC(**options, tol=1e-7).fit(seen, y, w)
    np.testing.assert_allclose(svm.decision_function(X), twin.decision_function(seen), atol=2e-3)

    values, vectors = np.linalg.eigh(pairwise_kernels(seen, metric=kernel, filter_params=True, gamma=0.2))
    G = vectors * np.sqrt(values.clip(0))
    logistic = sx.TunedKernelLogistic(**options, scale=standardise).fit(X, y, w)
    twin = LogisticRegression(C=3, solver="newton-cholesky", tol=1e-12).fit(G, y, w)
    np.testing.assert_allclose(logistic.predict_proba(X), twin.predict_proba(G), atol=1e-5)
    assert svm.approximation_ is None and logistic.approximation_ is None


@both
def test_lambda_is_c_in_other_units_and_weights_are_repeats(kind):
    X, y = sample()
    w = np.arange(len(y)) % 3
    weighted = kind(lam=1e-3, gamma=0.5).fit(X, y, w)
    repeated = kind(C=1 / (2 * w.sum() * 1e-3), gamma=0.5).fit(X.repeat(w, axis=0), y.repeat(w))
    assert (weighted.C_, weighted.lam_) == pytest.approx((repeated.C_, 1e-3))
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-6)


@both
def test_precomputed_kernel_equals_its_function(kind):
    (X, y), new = sample(), sample(20, 1)[0]
    model = kind(gamma=0.3, scale=False, tol=1e-5).fit(X, y)
    given = kind(kernel="precomputed", C=model.C_, tol=1e-5).fit(
        pairwise_kernels(X, metric="rbf", gamma=0.3), y
    )
    values = given.decision_function(pairwise_kernels(new, X, metric="rbf", gamma=0.3))
    np.testing.assert_allclose(values, model.decision_function(new), atol=2e-3)
    with pytest.raises(sx.InputError, match="not distances"):
        given.fit(np.abs(X[:, :1] - X[:, 0]), y)


@both
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_every_container_gives_the_same_model(kind, kernel):
    X, y = sample(80)
    X = np.column_stack([X, np.random.default_rng(0).random((80, 300)) < 0.01])
    model = kind(kernel=kernel, C=5, gamma=0.005, tol=1e-5)
    expected = clone(model).fit(X, y).decision_function(X)
    for form in (sparse.csr_matrix, sparse.csc_array, pd.DataFrame, pl.DataFrame):
        np.testing.assert_allclose(model.fit(form(X), y).decision_function(form(X)), expected, atol=1e-3)
    np.testing.assert_allclose(model.fit(sparse.coo_array(X), y).decision_function(X), expected, atol=1e-3)


@pytest.mark.parametrize(
    "model",
    [sx.TunedSVC(name) for name in ("cv", "gacv", "xi-alpha", "span")]
    + [sx.TunedKernelLogistic(name) for name in ("alo", "gacv", "ran-gacv", "cv")],
    ids=repr,
)
def test_every_criterion_tunes_well_on_any_number_of_threads(model):
    X, y = sample(250)
    one, three = (clone(model).set_params(n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert one.score(*sample(2000, 1)) > 0.82
    assert one.score_ == one.path_["score"].min() and np.isfinite(one.path_["gacv"]).all()
    pd.testing.assert_frame_equal(pd.DataFrame(one.path_), pd.DataFrame(three.path_), check_exact=True)
    assert (one.decision_function(X) == three.decision_function(X)).all()


@both
def test_grid_grows_past_the_narrowest_width(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 60, (1500, 1))
    y = x[:, 0].astype(int) % 2
    model = kind().fit(x[:1000], y[:1000])
    assert model.gamma_ > 16 and model.score(x[1000:], y[1000:]) > 0.9


@both
def test_grid_grows_past_the_largest_c(kind):
    X, y = sample()
    model = kind(gamma=0.002).fit(X, y)
    assert 1024 < model.C_ < model.path_["C"].max()


@both
def test_listed_values_are_all_tried(kind):
    model = kind(C=[4, 0.5, 1], gamma=np.array([0.1, 1.0])).fit(*sample())
    assert model.path_["C"].tolist() == [0.5, 1, 4] * 2
    assert model.path_["gamma"].tolist() == [0.1] * 3 + [1] * 3


@both
def test_groups_stop_repeated_patients_from_leaking(kind):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 4)
    X = rng.normal(size=(60, 4))[groups] + 0.01 * rng.normal(size=(240, 4))
    y = rng.integers(2, size=60)[groups]
    assert kind().fit(X, y).estimated_error_ < 0.05
    assert kind().fit(X, y, groups=groups.astype(str)).estimated_error_ > 0.25
    assert kind(cv=GroupKFold(3)).fit(X, y, groups=groups).estimated_error_ > 0.25
    with pytest.raises(sx.InputError, match="single rows"):
        kind("gacv").fit(X, y, groups=groups)
    with pytest.raises(sx.InputError, match="splits a group"), pytest.warns(UserWarning, match="ignored"):
        kind(cv=KFold(7)).fit(X, y, groups=groups)


@both
def test_costs_and_priors_lead_to_the_population_s_bayes_rule(kind):
    rng = np.random.default_rng(0)
    y = np.repeat(["ill", "well"], 600)
    X = rng.normal(size=(1200, 1)) + 2 * (y == "ill")[:, None]
    costs = {"ill": 3}
    model = kind(costs=costs, priors={"ill": 0.1}).fit(X, y)
    x = np.linspace(-1, 3, 401)
    truth = 1 / (1 + 9 * np.exp(2 - 2 * x))
    labels, p = model.predict(x[:, None]), model.predict_proba(x[:, None])
    assert x[labels == "ill"].min() == pytest.approx(1 + np.log(3) / 2, abs=0.25)
    # The SVM estimates only a sign, which leaves its sigmoid little to work with.
    assert np.abs(p[:, 0] - truth).mean() < (0.12 if kind is sx.TunedSVC else 0.04)
    assert (labels == sx.bayes_rule(p, costs=costs, classes=model.classes_)).all()
    assert ((labels == "well") == (model.decision_function(x[:, None]) > 0)).all()
    assert model.class_factors_ == pytest.approx([0.5, 1.5])


@both
def test_more_classes(kind):
    X, y = load_iris(return_X_y=True)
    model = kind(C=1, gamma=0.25).fit(X, y)
    values, p = model.decision_function(X), model.predict_proba(X)
    assert values.shape == p.shape == (150, 3) and model.C_.shape == (3,)
    assert (p.argmax(axis=1) == model.predict(X)).all() and np.allclose(p.sum(axis=1), 1)
    twin = SVC(C=1, gamma=0.25).fit(scale(X), y).predict(scale(X))
    assert (model.predict(X) == twin).mean() >= (1 if kind is sx.TunedSVC else 0.95)
    assert (kind(C=1, gamma=0.25, costs={1: 20}).fit(X, y).predict(X) == 1).sum() > (twin == 1).sum()


def test_path_is_plotted_with_gacv():
    from matplotlib.figure import Figure

    model = sx.TunedSVC(gamma=1).fit(*sample())
    axes = model.plot_path(Figure().subplots()).figure.axes
    drawn = [line.get_ydata().tolist() for ax in axes for line in ax.lines]
    assert model.path_["gacv"].tolist() in drawn and model.path_["score"].tolist() in drawn


def test_progress_goes_to_standard_error(capsys):
    sx.TunedSVC(progress=True).fit(*sample())
    out, err = capsys.readouterr()
    assert out == "" and "candidates" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "aic"}, "choose one of 'cv'"),
        ({"kernel": "gauss"}, "choose one of 'rbf'"),
        ({"C": 1, "lam": 1}, "only one"),
        ({"C": 0}, "C is 0"),
        ({"gamma": "scale"}, "None to tune"),
        ({"cv": 1}, "2 folds"),
        ({"cv": "five"}, "cv cannot split"),
        ({"costs": {"1": 2}}, "labels are 0 and 1"),
        ({"costs": [1, 2, 3]}, "dict by label"),
        ({"costs": {1: -2}}, "above 0"),
        ({"priors": {1: 5}}, "0.05 for 5%"),
        ({"priors": {0: 0.5, 1: 0.6}}, "sum to 1"),
        ({"max_memory": "much"}, "2GB"),
        ({"time_limit": -1}, "seconds"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sx.InputError, match=message):
        sx.TunedSVC(**options).fit(*sample())


def test_bad_cells_are_named():
    X, y = sample()
    frame = pd.DataFrame(X, columns=["age", "dose", "mass"])
    frame.loc[7, "dose"] = np.inf
    with pytest.raises(sx.InputError, match=r"'dose'.* row 7"):
        sx.TunedSVC().fit(frame, y)
