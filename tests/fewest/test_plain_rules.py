"""The printed rule, balanced costs, and the two budgets of the linear rule."""

import numpy as np
import pandas as pd
import pytest
from samples import example
from sklearn.exceptions import ConvergenceWarning

import separatrix as sx
from separatrix.classify.costs import CostsAndPriors

X, y = example("haberman")


def test_the_printed_rule_predicts_as_the_model_does(tmp_path):
    table = pd.DataFrame(np.asarray(X), columns=["age", "year", "nodes"])
    model = sx.MinErrorClassifier(max_features=2).fit(table, y)
    inequality = " ".join(model.rule_.splitlines()[1:-2]).strip()
    np.testing.assert_array_equal(table.eval(inequality), model.predict(table) == model.classes_[1])
    assert inequality.count("*") == 2 and model.upper_ == 69
    assert len(inequality) < 40
    model.save(tmp_path / "model")
    assert sx.load_model(tmp_path / "model").rule_ == model.rule_


@pytest.mark.parametrize("priors", [None, (0.9, 0.1)])
def test_balanced_costs_give_the_classes_equal_weight(priors):
    totals = np.array([30.0, 10.0])
    factors = CostsAndPriors.read("balanced", priors, np.arange(2), totals).factors
    np.testing.assert_allclose(factors * totals, [20, 20])


@pytest.mark.parametrize(
    "model", [sx.MinErrorClassifier(), sx.FirthLogisticRegression(), sx.TunedKernelLogistic(lam=0.1, gamma=1)]
)
def test_balanced_costs_are_fitted_and_saved(model, tmp_path):
    model.set_params(costs="balanced").fit(X, y).save(tmp_path / "model")
    np.testing.assert_allclose(model.class_factors_, [153 / 225, 153 / 81])
    assert sx.load_model(tmp_path / "model").costs == "balanced"
    with pytest.raises(sx.InputError, match="balanced"):
        model.set_params(costs="even").fit(X, y)


def test_rounds_that_end_before_the_time_limit_are_named():
    rng = np.random.default_rng(0)
    with pytest.warns(ConvergenceWarning, match="max_rounds=None"):
        sx.MinErrorClassifier(time_limit=600).fit(rng.random((300, 12)), rng.integers(0, 2, 300))
