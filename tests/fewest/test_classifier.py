from itertools import product

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.fixes import parse_version

import separatrix as sx


def sample(n=60, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return X, np.where(X.sum(axis=1) + rng.normal(size=n) > 0.5, "ill", "well")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    results = check_estimator(sx.MinErrorClassifier(max_rounds=2, n_jobs=1), on_fail=None)
    if parse_version(sklearn.__version__) < parse_version("1.7"):
        # For a binary classifier, these checks then give their two fits different labels.
        results = [r for r in results if "sample_weight_equivalence" not in r["check_name"]]
    assert len(results) > 50
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize(
    ("costs", "priors"), [(None, None), ({"ill": 5}, None), (None, {"ill": 0.1}), ({"well": 3}, {"ill": 0.7})]
)
def test_the_rule_has_the_least_cost_of_any_cut(costs, priors):
    X, y = sample(columns=1)
    X, w, ill = X.round(1), np.arange(60) % 4, y == "ill"
    prior = priors["ill"] if priors else w[ill].sum() / w.sum()
    cost = {"ill": 1, "well": 1} | (costs or {})

    def risk(says_ill):
        missed, alarmed = (
            np.average(~says_ill[ill], weights=w[ill]),
            np.average(says_ill[~ill], weights=w[~ill]),
        )
        return cost["ill"] * prior * missed + cost["well"] * (1 - prior) * alarmed

    least = min(risk(sign * (X[:, 0] - cut) > 0) for sign, cut in product([1, -1], np.arange(-4.05, 4, 0.1)))
    model = sx.MinErrorClassifier(costs=costs, priors=priors).fit(X, y, w)
    assert model.is_optimal_ and risk(model.predict(X) == "ill") == pytest.approx(least)
    weights = w * model.class_factors_[(~ill).astype(int)]
    assert model.lower_ == model.upper_ == pytest.approx(weights[model.predict(X) != y].sum())


def test_an_unproved_fit_is_the_same_on_any_number_of_threads():
    X, y = sample(400, 12)
    one, three = (sx.MinErrorClassifier(max_rounds=4, n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert not one.is_optimal_ and one.upper_ == (one.predict(X) != y).sum()
    assert (one.coef_ == three.coef_).all() and one.intercept_ == three.intercept_


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.csc_matrix, np.float32])
def test_every_container_gives_the_count_of_min_errors(form):
    X, y = sample()
    model = sx.MinErrorClassifier().fit(form(X), y)
    assert (model.predict(form(X)) != y).sum() == model.upper_ == sx.min_errors(X, y).upper


def test_three_classes_are_refused_with_a_way_out():
    with pytest.raises(sx.InputError, match="OneVsOneClassifier"):
        sx.MinErrorClassifier().fit(sample()[0], np.arange(60) % 3)


def test_a_loaded_rule_predicts_identically(tmp_path):
    X, y = sample()
    model = sx.MinErrorClassifier(costs={"ill": 2.5}).fit(X, y)
    model.save(tmp_path / "model")
    loaded = sx.load_model(tmp_path / "model")
    public = [name for name in vars(model) if not name.startswith("_")]
    np.testing.assert_equal(*({name: vars(each)[name] for name in public} for each in (loaded, model)))
    assert loaded.performance_.equals(model.performance_)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
