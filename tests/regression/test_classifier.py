from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import EXAMPLES
from scipy.special import logit
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.fixes import parse_version

import separatrix as sx
from separatrix.cli import main

SAMPLE = Path(__file__).parents[1] / "stored" / "models" / "firth-version-2.model"
X = pd.read_csv(EXAMPLES / "endometrial.csv")
Y = X.pop("y").map({0: "low", 1: "severe"})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_checks_of_scikit_learn():
    results = check_estimator(sx.FirthLogisticRegression(), on_fail=None)
    if parse_version(sklearn.__version__) < parse_version("1.7"):
        # For a binary classifier, these checks then give their two fits different labels.
        results = [r for r in results if "sample_weight_equivalence" not in r["check_name"]]
    assert len(results) > 50
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("method", ["firth", "flic", "flac", "mel"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_is_the_fit_of_regress(method, fit_intercept):
    wider, options = (
        X.assign(again=X["PI"]),
        {"method": method, "fit_intercept": fit_intercept or method == "flic"},
    )
    model = sx.FirthLogisticRegression(**options).fit(wider, Y)
    np.testing.assert_allclose(model.predict_proba(wider)[:, 1], sx.regress(X, Y, **options).predict())
    assert model.coef_[0, -1] == 0


def test_priors_move_the_probabilities_and_costs_the_threshold():
    plain = sx.FirthLogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
    model = sx.FirthLogisticRegression(costs={"severe": 4}, priors={"severe": 0.1}).fit(X, Y)
    p = model.predict_proba(X)[:, 1]
    np.testing.assert_allclose(logit(p), logit(plain) + logit(0.1) - logit(30 / 79))
    assert (model.predict(X) == "severe").tolist() == (p > 1 / 5).tolist()


def test_a_saved_model_predicts_identically_in_python_and_in_the_shell(tmp_path):
    model = sx.FirthLogisticRegression("flac", costs={"severe": 3}).fit(X, Y)
    model.save(tmp_path / "model")
    loaded = sx.load_model(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_equal(vars(loaded), {name: getattr(model, name) for name in vars(loaded)})
    assert {name for name in vars(model) if not name.startswith("_")} <= set(vars(loaded))
    arguments = [tmp_path / "model", EXAMPLES / "endometrial.csv", "--output", tmp_path / "out.csv"]
    assert main(["predict", *map(str, arguments)]) == 0
    found = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(found["probability_severe"], model.predict_proba(X)[:, 1])
    assert found["prediction"].tolist() == model.predict(X).tolist()


def test_a_file_of_version_2_still_loads():
    model = sx.load_model(SAMPLE)
    assert model.costs == {"severe": 3}
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], sx.regress(X, Y).predict(), rtol=1e-6)


def test_a_formula_with_a_factor_is_saved_with_the_model(tmp_path):
    table, formula = pd.read_csv(EXAMPLES / "clinic.csv").dropna(), "outcome ~ site + log(age)"
    sx.FirthLogisticRegression().fit(formula, table).save(tmp_path / "model")
    found = sx.load_model(tmp_path / "model").predict_proba(table)[:, 1]
    np.testing.assert_allclose(found, sx.regress(formula, table).predict())


def test_maximum_likelihood_is_refused_because_it_may_be_infinite():
    with pytest.raises(sx.InputError, match="choose one of 'firth'"):
        sx.FirthLogisticRegression("ml").fit(X, Y)
