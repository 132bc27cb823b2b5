"""The estimators on frames with text, categories and dates, and on formulas."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from sklearn.model_selection import cross_val_score

import separatrix as sx
from separatrix.stored.archive import read_archive, write_archive

SAMPLES = Path(__file__).parents[1] / "stored" / "models"
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "age": RNG.integers(20, 80, 60),
        "site": RNG.choice(["west", "east", "north"], 60),
        "grade": pd.Categorical(RNG.choice(["low", "high"], 60), ["low", "high"]),
        "smokes": RNG.random(60) < 0.4,
        "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(300, size=60), "D"),
    },
    index=np.arange(60) * 2,
)
y = pd.Series(np.where(X.age / 10 + (X.site == "west") + RNG.logistic(size=60) > 5, "ill", "well"), X.index)
TABLE = X.assign(y=y)
BY_HAND = pd.DataFrame(
    {
        "age": X.age,
        "site=north": X.site == "north",
        "site=west": X.site == "west",
        "grade=high": X.grade == "high",
        "smokes": X.smokes,
        "seen": (X.seen - pd.Timestamp(0)).dt.days,
    }
)


@pytest.fixture(params=["svm", "logistic", "linear"])
def make(request):
    if request.param == "linear":
        return lambda: sx.MinErrorClassifier(max_rounds=1)
    return lambda: (sx.TunedSVC if request.param == "svm" else sx.TunedKernelLogistic)(lam=0.01, gamma=0.2)


def test_a_raw_frame_fits_saves_and_predicts_as_its_dummies_do(make, tmp_path):
    model, expected = make().fit(X, y), make().fit(BY_HAND, y).decision_function(BY_HAND)
    assert (list(model.feature_names_in_), list(model.predictor_names_)) == (list(X), list(BY_HAND))
    model.save(tmp_path / "model")
    for copy in (model, sx.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copy.n_features_in_, list(copy.feature_names_in_)) == (5, list(X))
        for frame in (TABLE.iloc[:, ::-1], pl.from_pandas(X), pa.Table.from_pandas(X)):
            np.testing.assert_array_equal(copy.decision_function(frame), expected)
        np.testing.assert_allclose(copy.decision_function(X.iloc[[7]]), expected[[7]])
        with pytest.warns(UserWarning, match="'site' has 'south'"):
            copy.predict(X.assign(site="south"))
        with pytest.raises(sx.InputError, match="no column names"):
            copy.predict(BY_HAND.to_numpy(float))


def test_a_formula_fits_saves_and_predicts(make, tmp_path):
    model = make().fit("y ~ ns(age, 3) + site * smokes", TABLE)
    model.save(tmp_path / "model")
    loaded = sx.load_model(tmp_path / "model")
    assert list(loaded.feature_names_in_) == ["age", "site", "smokes"]
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    np.testing.assert_allclose(loaded.decision_function(X[3:4]), model.decision_function(X)[3:4])


def test_a_formula_that_needs_code_predicts_but_is_not_saved(tmp_path):
    model = sx.MinErrorClassifier().fit("y ~ age.clip(30)", TABLE)
    assert (model.predict(X) != y).sum() == model.upper_
    with pytest.raises(sx.InputError, match=r"age.clip\(30\) cannot be saved"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    with pytest.raises(sx.InputError, match="depends on the other rows"):
        model.fit("y ~ I(age - age.mean())", TABLE)


def test_a_model_and_a_column_of_weights():
    numbers, weights = BY_HAND[["age"]], np.arange(60) % 3
    expected = sx.min_errors(numbers, y, sample_weight=weights).upper
    glm = sm.GLM(1 * (y == "ill"), sm.add_constant(numbers), sm.families.Binomial(), freq_weights=weights)
    assert sx.MinErrorClassifier().fit(glm).upper_ == expected
    model = sx.MinErrorClassifier().fit(numbers.assign(w=weights), y, sample_weight="w")
    assert (model.predict(numbers) != y) @ weights == expected


def test_rows_in_another_order_are_refused(make):
    with pytest.raises(sx.InputError, match=r"y\.loc\[X\.index\]"):
        make().fit(X, y[::-1])


def test_a_fit_to_numbers_forgets_the_last_coding_and_takes_no_text():
    model = sx.MinErrorClassifier(max_rounds=1).fit(X, y).fit(X[["age"]], y)
    with pytest.raises(sx.InputError, match="holds text"):
        model.predict(X[["age"]].assign(age="old"))


def test_cross_validation_takes_the_raw_frame():
    model = sx.TunedKernelLogistic(lam=0.01, gamma=0.2)
    assert cross_val_score(model, X, y, cv=3).tolist() == cross_val_score(model, BY_HAND, y, cv=3).tolist()


@pytest.mark.parametrize("name", ["frame", "formula"])
def test_files_of_version_2_still_load(name):
    expected = json.loads((SAMPLES / "version-2.json").read_text())
    model = sx.load_model(SAMPLES / f"{name}-version-2.model")
    np.testing.assert_allclose(model.decision_function(pd.DataFrame(expected["rows"])), expected[name], 1e-7)


@pytest.mark.parametrize(
    "change",
    [
        lambda formula: formula["names"].pop(),
        lambda formula: formula["products"][0]["factors"][0].update(value="log(age)"),
        lambda formula: formula["products"][0]["factors"][0]["value"].update(call="eval"),
    ],
)
def test_a_damaged_formula_is_refused(change, tmp_path):
    with (SAMPLES / "formula-version-2.model").open("rb") as stream:
        header = read_archive(stream)
    change(header["table"]["formula"])
    write_archive(tmp_path / "model", header)
    with pytest.raises(sx.InputError, match="damaged"):
        sx.load_model(tmp_path / "model")


def test_plots_take_the_raw_frame_and_the_formula():
    from matplotlib.figure import Figure

    gappy = TABLE.assign(age=X.age.drop(0))
    result = sx.min_errors("y ~ age + grade", gappy, missing="drop")
    ax = sx.plot.plane(result, "y ~ age + grade", gappy, missing="drop", ax=Figure().subplots())
    assert ax.get_ylabel() == "grade[T.high]"
    model = sx.TunedKernelLogistic(lam=0.01, gamma=0.2).fit(X, y)
    bars = [
        [bar.get_width() for bar in sx.plot.expected_cost(model, *data, ax=Figure().subplots()).patches]
        for data in [(X, y), ("y ~ .", TABLE)]
    ]
    assert bars[0] == bars[1] and pytest.approx((model.predict(X) != y).mean()) in bars[0]
