"""Gaps and unseen levels, in every classifier and every form of data."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import separatrix as sx
from separatrix.core.errors import Note

pytestmark = pytest.mark.filterwarnings("ignore::separatrix.core.errors.Note")
MODELS = [
    sx.TunedKernelLogistic,
    sx.TunedSVC,
    sx.FirthLogisticRegression,
    lambda: sx.TunedKernelLogistic(kernel="additive"),
    lambda: sx.MinErrorClassifier(max_rounds=1),
    lambda: sx.ScorecardClassifier(max_conditions=2),
]


def table(rows=90):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    X = pd.DataFrame({"a": rng.normal(y, 1), "b": rng.normal(size=rows)})
    X["site"] = rng.choice(["east", "west", "west"], rows)
    X["kind"] = rng.choice(["p", "q", None], rows)
    X.loc[(y == 1) & (rng.random(rows) < 0.6), "b"] = np.nan
    return X, y


def by_hand(X, new):
    filled = new.fillna({"a": X["a"].median(), "b": X["b"].median()})
    columns = filled["a"], filled["b"], ~(new["site"] == "east"), new["kind"] == "q"
    return np.column_stack([*columns, ~new["kind"].isin(["p", "q"]), new["b"].isna()]).astype(float)


@pytest.mark.parametrize("make", MODELS)
def test_gaps_and_unseen_levels_count_as_the_manual_says(make):
    X, y = table()
    with pytest.warns(Note, match="in 'b' with the median, .*by an indicator"):
        model = make().fit(X, y)
    new = X[:8].copy()
    new.loc[0, "a"], new.loc[1, "site"], new.loc[2, "site"], new.loc[3, "kind"] = np.nan, None, "north", "z"
    same = new.fillna({"a": X["a"].median(), "site": "west"}).replace({"north": "west", "z": None})
    assert (model.decision_function(new) == model.decision_function(same)).all()
    assert model.predictor_names_[-1] == "b is missing"


@pytest.mark.parametrize("form", ["frame", "formula", "numbers", "array"])
def test_every_form_matches_filling_by_hand_and_survives_a_file(form, tmp_path):
    X, y = table()
    new = X[:8].assign(a=[np.nan, *X["a"][1:8]], site=["north", *X["site"][1:8]])
    kept = slice(None) if form in ("frame", "formula") else [0, 1, 5]
    twin = sx.FirthLogisticRegression().fit(by_hand(X, X)[:, kept], y)
    expected = twin.decision_function(by_hand(X, new)[:, kept])
    if form in ("numbers", "array"):
        X, new = (each[["a", "b"]].to_numpy() if form == "array" else each[["a", "b"]] for each in (X, new))
    data = ("y ~ a + b + site + kind", X.assign(y=y)) if form == "formula" else (X, y)
    model = sx.FirthLogisticRegression().fit(*data)
    model.save(tmp_path / "gaps.model")
    for each in (model, sx.load_model(tmp_path / "gaps.model")):
        np.testing.assert_allclose(each.decision_function(new), expected, atol=1e-6)
        np.testing.assert_allclose(each.predict_table(new)["score"], expected, atol=1e-6)
        assert sx.evaluate(each, new, y[:8]).totals.sum() == 8
    with pytest.raises(sx.InputError, match="missing"):
        model.predict_table(new, missing="raise")


def test_an_unseen_level_is_named_and_a_rare_one_spoils_no_fold():
    X, y = table()
    with pytest.warns(Note, match="'site' has 'north' in 1 row"):
        sx.TunedKernelLogistic().fit(X, y).predict(X[:1].assign(site="north"))
    X.loc[0, "site"] = "south"
    assert cross_val_score(sx.TunedKernelLogistic(), X, y, cv=3).min() > 0.6


@pytest.mark.parametrize("make", MODELS[2:5])
def test_columns_that_are_missing_together_do_no_harm(make):
    X, y = table()
    X["c"] = X["b"] ** 2
    assert make().fit(X, y).score(X, y) > 0.7


def test_an_empty_column_is_refused():
    X, y = table()
    for empty in (X.assign(b=np.nan), X[["a"]].assign(b=np.nan)):
        with pytest.raises(sx.InputError, match="'b' has no values"):
            sx.TunedSVC().fit(empty, y)


def test_a_card_s_sql_fills_gaps_as_the_card_does():
    X, y = table()
    X.loc[y == 0, "site"], X.loc[:29:2, "kind"] = "east", None
    new = X.assign(a=X["a"].where(X.index % 5 > 0), site=np.resize(["east", "west", "north", None], len(X)))
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("cases", database)
        for columns in (["a"], ["b"], ["site"], ["kind"]):
            card = sx.ScorecardClassifier(max_conditions=2).fit(X[columns], y)
            points = pd.read_sql(card.to_sql("cases"), database)["card_points"]
            assert points.max() > 0 and points.tolist() == card.total_points(new[columns]).tolist()
