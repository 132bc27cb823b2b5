import io
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import separatrix as sx

CLINIC = ("--target", "outcome", "--id", "patient", "--drop-missing", "--max-conditions", "3")


@pytest.fixture
def fit(run, examples, tmp_path):
    command = ("fit", examples / "clinic.csv", *CLINIC, "--output", tmp_path / "card")
    return lambda *options, model="scorecard": run(*command, "--model", model, *options)


@pytest.fixture
def clinic(examples):
    return pd.read_csv(examples / "clinic.csv", index_col="patient").dropna()


@pytest.mark.parametrize("positive", ["relapse", "recovered"])
def test_the_shell_and_python_agree(positive, fit, run, clinic, examples, tmp_path):
    record = json.loads(fit("--positive", positive, "--cost", "relapse=2", "--json").out)
    model = sx.ScorecardClassifier(max_conditions=3, costs={"relapse": 2}, pos_label=positive, cv=5)
    model.fit("outcome ~ site + age + smoker + dose", clinic)
    chosen = record["chosen"]
    assert (chosen["conditions"], chosen["points"]) == (model.conditions_, model.points_.tolist())
    assert (chosen["lower"], chosen["upper"], chosen["is_optimal"]) == (model.upper_, model.upper_, True)
    assert chosen["candidates"] == model.candidates_
    assert chosen["alternatives"] == model.alternatives_.to_dict("records")
    assert chosen["risks"] == model.risks_.reset_index().to_dict("records")
    assert record["estimated_cost"] == chosen["held_out"]["cost"] < 0.5

    assert (sx.load_model(tmp_path / "card").predict_proba(clinic) == model.predict_proba(clinic)).all()
    model.save(tmp_path / "from-python")
    complete = pd.read_csv(
        examples / "clinic.csv"
    ).dropna()  # the card takes rows that lack other columns too
    for name in ("card", "from-python"):
        printed = run("predict", tmp_path / name, examples / "clinic.csv", "--drop-missing").out
        answers = pd.read_csv(io.StringIO(printed))
        answers = answers[answers.iloc[:, 0].isin(complete.get(answers.columns[0], complete.index + 2))]
        assert answers.prediction.tolist() == model.predict(clinic).tolist()
        assert answers.points.tolist() == model.total_points(clinic).tolist()
        assert answers.probability_relapse.tolist() == pytest.approx(model.predict_proba(clinic)[:, 1])


def test_grouped_rows_and_dates(run, saved, tmp_path):
    file = saved("day,site,ill,n\n2020-11-05,a,1,30\n2021-02-01,a,25,30\n2021-02-01,b\x1b,2,30\n")
    options = ("--successes", "ill", "--trials", "n", "--model", "scorecard", "--output", tmp_path / "card")
    printed = run("fit", file, *options).out
    assert "1  day >= 2021-01-01\n" in printed and "1  site = a\n" in printed
    assert "Errors on these rows: 8. This is proved" in printed and "\x1b" not in printed


def test_without_time_the_card_has_two_bounds(fit):
    assert "This is not proved" in " ".join(fit("--time-limit", "0").out.split())


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("svm", (), "--max-conditions is for --model scorecard"),
        ("scorecard", ("--gamma", "1"), "--gamma is for --model svm or logistic"),
        ("scorecard", ("--max-points", "0"), "--max-points is 0; give a whole number from 1 to 20"),
    ],
)
def test_options_that_do_not_fit(model, options, words, fit):
    result = fit(*options, model=model)
    assert result.status == 2 and words in result.err


def test_a_card_for_risk_under_constraints_as_sql(fit, clinic, tmp_path):
    options = (
        "--objective",
        "risk",
        "--monotone",
        "dose=-1",
        "--require",
        "site",
        "--sql",
        tmp_path / "q.sql",
    )
    fit(*options)
    assert "Fitted risk" in fit(*options).out  # which replaces the first run's files
    card = sx.load_model(tmp_path / "card")
    assert (card.objective_, card.monotone, card.require) == ("risk", {"dose": -1}, ["site"])
    with closing(sqlite3.connect(":memory:")) as database:
        clinic.assign(site=clinic.site.str.upper()).to_sql("clinic", database)
        rows = pd.read_sql((tmp_path / "q.sql").read_text(), database)
    assert (rows.card_points == card.total_points(clinic)).all()


def test_a_direction_needs_its_sign(fit):
    assert "COLUMN=-1" in fit("--monotone", "dose").err
