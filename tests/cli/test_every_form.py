"""A frame, a formula, a statsmodels model, dummies made by hand and the command line agree."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import separatrix as sx

FAST = ("--lambda", "0.001", "--gamma", "0.3")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "target", "features"),
    [
        ("clinic", "outcome", ["site", "smoker", "dose"]),
        ("endometrial", "y", None),
        ("vaso", "y", None),
        ("hemophilia75", "y", None),
    ],
)
def test_every_form_gives_the_same_answers(run, examples, tmp_path, name, target, features):
    table = pd.read_csv(examples / f"{name}.csv")
    features = features or list(table.columns.drop(target))
    formula, complete = f"{target} ~ {' + '.join(features)}", table[[*features, target]].dropna()
    options = "--target", target, "--features", ",".join(features), "--drop-missing", "--json"
    record = json.loads(
        run("analyze", examples / f"{name}.csv", *options, "--certificate", tmp_path / "c").out
    )
    labels = list(table.index[record["separation"]["separated_rows"]])

    for data in [
        (table[features], table[target]),
        (formula, table),
        (smf.glm(formula, table, family=sm.families.Binomial()),),
        (pd.get_dummies(complete[features], drop_first=True), complete[target]),
    ]:
        found = sx.check_separation(*data, missing="drop")
        assert (found.kind, list(found.separated_labels)) == (record["separation"]["kind"], labels)
        for solve in (sx.min_errors, sx.min_overlap):
            result, told = solve(*data, missing="drop"), record[solve.__name__]
            assert (result.lower, result.upper) == (told["lower"], told["upper"])
    proved = sx.verify(sx.load_certificate(tmp_path / "c"), table[features], table[target], missing="drop")
    assert proved.upper == record["min_errors"]["upper"]


def test_grouped_data_in_four_spellings(run, saved):
    file = saved("dose,dead,alive,n\n1,0,4,4\n2,1,2,3\n3,3,1,4\n4,4,0,4\n")
    for options in [
        ("--successes", "dead", "--trials", "n", "--features", "dose"),
        ("--successes", "dead", "--failures", "alive", "--exclude", "n"),
        ("--formula", "cbind(dead, alive) ~ dose"),
        ("--formula", "cbind(dead, n - dead) ~ dose"),
    ]:
        found = json.loads(run("analyze", file, *options, "--json").out)["min_errors"]
        assert (found["upper"], found["baseline"], found["feature_names"]) == (2, 7, ["dose"])
    assert "place of --trials" in run("analyze", file, "--trials", "n", "--failures", "alive").err
    assert "write I(dose**2)" in run("analyze", file, "--formula", "cbind(dead, alive) ~ dose**2").err


def test_a_sentence_shows_a_date_as_a_date(run, saved):
    file = saved("seen,y\n2024-01-05,0\n2024-02-01,0\n2024-03-09,1\n2024-04-01,1\n")
    assert "seen > 2024-02-01 have y = 1" in run("analyze", file, "--target", "y").out


@pytest.fixture
def clinic(examples, tmp_path):
    table = pd.read_csv(examples / "clinic.csv").dropna().drop(columns="patient")
    table.to_csv(tmp_path / "clinic.csv", index=False)
    return table, tmp_path / "clinic.csv"


def test_a_formula_in_fit_predicts_as_in_python(run, clinic, tmp_path):
    (table, file), formula = clinic, "outcome ~ bs(age, df=4) + site + smoker:log(dose)"
    assert run("fit", file, "--formula", formula, "--output", tmp_path / "m", *FAST).status == 0
    told = pd.read_csv(io.StringIO(run("predict", tmp_path / "m", file).out))
    expected = sx.TunedKernelLogistic(lam=0.001, gamma=0.3).fit(formula, table).decision_function(table)
    np.testing.assert_allclose(told.score, expected, rtol=1e-6)
    np.testing.assert_allclose(sx.load_model(tmp_path / "m").decision_function(table), expected, rtol=1e-6)


def test_models_pass_between_python_and_the_command_line(run, clinic, tmp_path):
    table, file = clinic
    table = table.assign(smoker=table.smoker == "yes")
    table.to_csv(file, index=False)
    model = sx.TunedKernelLogistic(lam=0.001, gamma=0.3).fit(table.drop(columns="outcome"), table.outcome)
    model.save(tmp_path / "python")
    told = pd.read_csv(io.StringIO(run("predict", tmp_path / "python", file).out))
    np.testing.assert_allclose(told.score, model.decision_function(table))

    run("fit", file, "--target", "outcome", "--output", tmp_path / "shell", *FAST)
    loaded = sx.load_model(tmp_path / "shell")
    dummies = pd.get_dummies(table.astype({"smoker": str}), prefix_sep="=")[loaded.feature_names_in_]
    np.testing.assert_allclose(loaded.decision_function(table), told.score, rtol=1e-6)
    np.testing.assert_array_equal(loaded.decision_function(dummies), loaded.decision_function(table))


@pytest.mark.parametrize("model", ["svm", "logistic"])
def test_fit_takes_three_classes(run, tmp_path, model):
    rng, kinds = np.random.default_rng(0), np.repeat(["b", "a", "c"], 30)
    table = pd.DataFrame({"x": np.repeat([0, 3, 6], 30) + rng.normal(size=90), "kind": kinds})
    table.to_csv(file := tmp_path / "kinds.csv", index=False)
    fit = "fit", file, "--target", "kind", "--output", tmp_path / "m", *FAST
    text = run(*fit, "--model", model, "--report", tmp_path / "r.html").out
    assert "30 with kind = c" in " ".join(text.split()) and "b and c" in text and "66.7%" in text
    assert "b and c" in (tmp_path / "r.html").read_text()
    record = json.loads(run(*fit, "--model", model, "--json").out)
    assert [pair["classes"] for pair in record["chosen"]["pairs"]] == [["a", "b"], ["a", "c"], ["b", "c"]]
    told = pd.read_csv(io.StringIO(run("predict", tmp_path / "m", file).out))
    assert record["estimated_error"] == pytest.approx((told.prediction != kinds).mean(), abs=0.05)
    assert "2 for a, 1 for b, 1 for c" in run(*fit, "--cost", "a=2").out
    assert "two are needed" in run(*fit[:6], "--model", "linear").err
    file.write_text(file.read_text() + "1,bb\n")
    assert "The rarest is 'bb'" in run(*fit).err
