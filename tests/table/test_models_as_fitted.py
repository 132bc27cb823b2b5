"""A statsmodels model is taken as statsmodels fits it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
from statsmodels.discrete.conditional_models import ConditionalLogit, ConditionalPoisson
from statsmodels.miscmodels.ordinal_model import OrderedModel

import separatrix as sx
from separatrix.table.reading import read_data

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
X, GROUPS, VECTOR = rng.normal(size=(60, 2)), np.arange(60) // 6, rng.integers(1, 4, 60).astype(float)
CASES, COUNTS, WITH_ONES = rng.integers(0, 2, 60), rng.poisson(3, 60), sm.add_constant(X)
MODELS = {
    "Logit": lambda **given: sm.Logit(CASES, WITH_ONES, **given),
    "MNLogit": lambda **given: sm.MNLogit(COUNTS % 3, WITH_ONES, **given),
    "Poisson": lambda **given: sm.Poisson(COUNTS, WITH_ONES, **given),
    "PHReg": lambda **given: sm.PHReg(COUNTS + 1, X, status=CASES, **given),
    "ConditionalLogit": lambda **given: ConditionalLogit(CASES, X, groups=GROUPS, **given),
    "ConditionalPoisson": lambda **given: ConditionalPoisson(COUNTS, X, groups=GROUPS, **given),
    "GLM": lambda **given: sm.GLM(COUNTS, WITH_ONES, sm.families.Poisson(), **given),
    "GEE": lambda **given: sm.GEE(COUNTS, WITH_ONES, GROUPS, family=sm.families.Poisson(), **given),
}


@pytest.mark.parametrize(
    "keyword", ["freq_weights", "var_weights", "weights", "offset", "exposure", "strata"]
)
@pytest.mark.parametrize("name", MODELS)
def test_a_keyword_counts_only_if_the_fit_uses_it(name, keyword):
    model = MODELS[name](**{keyword: VECTOR})
    data, plain = (read_data(given, family=None) for given in (model, MODELS[name]()))
    is_used = not np.allclose(model.fit().params, MODELS[name]().fit().params, atol=1e-6)
    differs = data.vectors.keys() != plain.vectors.keys() or not np.array_equal(data.weights, plain.weights)
    assert (differs or not np.array_equal(data.outcome.values, plain.outcome.values)) == is_used


def test_conditional_poisson_leaves_out_groups_whose_outcome_is_constant():
    x, groups = np.tile([[0.0], [1.0]], (4, 1)), np.arange(8) // 2
    counts = np.array([0, 3, 0, 2, 4, 4, 0, 0])  # only the third group has a count at x = 0
    verdict = sx.check_separation(ConditionalPoisson(counts, x, groups=groups))
    assert (verdict.kind, verdict.separated_rows.tolist()) == ("quasi-complete", [0, 2])
    counts[0] = 1
    model = ConditionalPoisson(counts, x, groups=groups)
    assert sx.check_separation(model).kind == "none"
    np.testing.assert_allclose(model.fit().params, np.log(5), 1e-3)  # of the first two groups alone
    with pytest.raises(sx.InputError, match="constant within every group"):
        sx.check_separation(ConditionalPoisson(groups + 1, x, groups=groups))


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize("kind", [sm.PHReg, OrderedModel, sm.Poisson])
def test_each_column_belongs_to_its_own_term(kind, engine, monkeypatch):
    pytest.importorskip("statsmodels", "0.15")
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    table = pd.DataFrame(
        {"days": COUNTS % 4 + 1, "sex": np.where(CASES, "m", "f"), "age": X[:, 0], "out": X[:, 1]}
    )
    assert read_data(kind.from_formula("days ~ sex*age + out", table), family=None).design.terms == {
        "sex": ["sex[T.m]"],
        "age": ["age"],
        "out": ["out"],
        "sex:age": ["sex[T.m]:age"],
    }
