"""A labelled column keeps its codes beside its labels, and a model says how a new file is read."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import separatrix as sx
from separatrix.cli import main

CASES, STORED = Path(__file__).with_name("cases"), Path(__file__).with_name("version-1")
CLEAN = pd.read_csv(CASES / "clean.csv")
GRADES = {1: "none", 2: "mild", 3: "bad", 4: "dire"}
QUICK = "--target", "y", "--model", "logistic", "--kernel", "linear", "--lambda", 0.01


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture
def predict(run):
    def predict(model, file, *options):
        status, out, err = run("predict", model, file, *options)
        assert status == 0, err
        return pd.read_csv(io.StringIO(out), dtype={"prediction": str})

    return predict


@pytest.fixture
def fit(run, tmp_path):
    def fit(file, *options):
        status, _, err = run("fit", file, *QUICK, *options, "--output", tmp_path / "model")
        assert status == 0, err
        return tmp_path / "model"

    return fit


@pytest.fixture
def saved(tmp_path):
    """A frame as CSV or, given labels for its columns, as a Stata file."""

    def saved(frame, **labels):
        if not labels:
            frame.to_csv(tmp_path / "data.csv", index=False)
            return tmp_path / "data.csv"
        pyreadstat.write_dta(frame, tmp_path / "data.dta", variable_value_labels=labels)
        return tmp_path / "data.dta"

    return saved


def located(name):
    return STORED / name if (STORED / name).exists() else CASES / name


@pytest.mark.parametrize("name", ["same_label.dta", "same_label.sav"])
def test_codes_that_share_a_label_stay_apart(load, name):
    data = load(CASES / name)
    assert data.coding.terms[2].levels == ("low", "high", "other (3)", "other (4)")
    assert sx.check_separation(data.X, data.positive).kind == "quasi-complete"


def test_labels_that_differ_in_case_or_say_na_are_levels_too(load, saved):
    file = saved(CLEAN, grade={1: "NA", 2: "Other", 3: "other", 4: "refused"})
    assert load(file).coding.terms[2].levels == ("NA", "Other (2)", "other (3)", "refused")
    for missing in ("4", "refused"):
        assert load(file, missing=missing, drop_missing=True).coding.terms[2].levels[-1] == "other (3)"


@pytest.mark.parametrize("name", ["labelled_outcome.dta", "labelled_outcome.sav"])
def test_the_higher_code_is_the_positive_class(load, name):
    for positive, code in [(None, 1), ("1", 1), ("Died", 1), ("0", 0), ("survived", 0)]:
        response = load(CASES / name, positive=positive)
        assert response.classes[1] == ("survived", "died")[code]
        assert response.positive.tolist() == (CLEAN.y == code).tolist()


def test_a_class_goes_by_its_label_where_only_some_codes_have_one(load, saved):
    assert load(saved(CLEAN, y={0: "well"}), positive="well").classes == (1, 0)


@pytest.mark.parametrize("name", ["ordered.dta", "ordered.parquet"])
def test_levels_keep_the_order_of_the_file(load, name):
    assert load(STORED / name).coding.terms[2].levels == tuple(GRADES.values())


def test_a_scale_stays_a_scale_when_only_its_labelled_ends_occur(fit, predict):
    for options in [(), ("--categorical", "grade")]:
        model = fit(CASES / "ends_labelled.dta", *options)
        expected = predict(model, CASES / "clean.csv").score[CLEAN.grade.isin([1, 4])]
        np.testing.assert_allclose(predict(model, CASES / "ends_labelled_new.dta").score, expected)


def test_categories_are_matched_by_value(fit, predict):
    for first, second in [("clean.csv", "codes_as_floats.csv"), ("codes_as_floats.csv", "clean.csv")]:
        model = fit(CASES / first, "--categorical", "grade")
        assert predict(model, CASES / second).equals(predict(model, CASES / first))


def test_a_model_of_labels_reads_codes_labels_and_renumbered_labels(fit, predict, run, saved):
    model = fit(STORED / "ordered.dta")
    expected = predict(model, STORED / "ordered.dta").score
    renumbered = {5 - code: label for code, label in GRADES.items()}
    assert predict(model, CASES / "codes_as_floats.csv").score.equals(expected)
    assert predict(model, saved(CLEAN.assign(grade=CLEAN.grade.map(GRADES)))).score.equals(expected)
    assert predict(model, saved(CLEAN.assign(grade=5 - CLEAN.grade), grade=renumbered)).score.equals(expected)
    assert predict(model, saved(CLEAN, grade={1: "none"})).score.equals(expected)
    assert "'unknown' in 15 rows" in run("predict", model, saved(CLEAN, grade=GRADES | {4: "unknown"}))[2]
    assert "has not seen" in run("predict", model, saved(CLEAN, grade=GRADES | {4: "bad"}))[2]


def test_a_model_remembers_what_is_missing(fit, predict, run, saved):
    assert len(predict(fit(CASES / "level_na.parquet"), CASES / "level_na.csv")) == 60
    file = saved(CLEAN.assign(age=[-999, *CLEAN.age[1:]]))
    model = fit(file, "--missing", "-999,-99", "--drop-missing")
    assert "missing values: 1 in 'age'" in run("predict", model, file)[2]


def test_labels_keep_their_leading_zeros(fit, load, predict, saved):
    file = saved(CLEAN.assign(y=CLEAN.y.map({0: "09", 1: "010"})))
    answer = predict(fit(file), file)
    assert answer.prediction.tolist() == np.where(answer.score > 0, "010", "09").tolist()
    assert "probability_09" in answer
    assert load(file).classes == ("09", "010")
    assert load(file, positive="9").classes == ("010", "09")
    assert load("x,y\n1,01\n2,1\n3,2\n").classes == (1, 2)


@pytest.mark.parametrize(
    ("name", "options", "left_out"),
    [
        ("labelled_outcome.dta", [], None),
        ("labelled_outcome.sav", ["--strict"], None),
        ("ordered.dta", [], None),
        ("ordered.parquet", [], None),
        ("ordered.dta.formula", ["--formula", "y ~ grade * dose"], None),
        ("level_na.parquet", ["--drop-missing"], "15 rows"),
        ("merged_once.xlsx", ["--drop-missing"], "3 rows"),
        ("errors.xlsx", [], "1 row"),
    ],
)
def test_a_true_certificate_of_version_1_verifies(run, name, options, left_out):
    file = located(name.removesuffix(".formula"))
    status, out, err = run("verify", STORED / f"{name}.cert", file, "--target", "y", *options)
    assert status == 0, err
    assert f"less {left_out} that" in out if left_out else "less" not in out


def test_it_verifies_from_a_pipe_and_not_on_other_data(run, monkeypatch):
    proof = STORED / "ordered.dta.cert"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((STORED / "ordered.dta").read_bytes())))
    assert run("verify", proof, "-", "--format", "stata", "--target", "y")[0] == 0
    assert "other data" in run("verify", proof, CASES / "same_label.dta", "--target", "y")[2]


@pytest.mark.parametrize("name", ["same_label.dta", "same_label.sav"])
def test_a_certificate_about_merged_codes_is_refused(run, name):
    status, out, err = run("verify", STORED / f"{name}.cert", CASES / name, "--target", "y")
    assert (status, out) == (1, "")
    assert "merged codes that share a label" in err and "'grade=other (3)'" in err


def test_a_checkpoint_of_version_1_goes_on_unless_it_merged_codes(run, tmp_path):
    def resume(name):
        kept = shutil.copy(STORED / f"{name}.checkpoint", tmp_path)
        options = "--checkpoint", kept, "--certificate", tmp_path / "proof"
        return run("analyze", CASES / name, "--target", "y", *options)

    status, out, err = resume("labelled_outcome.dta")
    assert status == 0 and "12 of 60 rows (20.0%), proved" in out and "as the event" in err
    assert run("verify", tmp_path / "proof", CASES / "labelled_outcome.dta", "--target", "y")[0] == 0
    status, _, err = resume("same_label.dta")
    assert status == 2 and "merged codes" in err


@pytest.mark.parametrize(("name", "then"), json.loads((STORED / "predictions.json").read_text()).items())
def test_a_model_of_version_1_predicts_as_it_did(predict, name, then):
    now = predict(STORED / f"{name}.model", located(name), "--drop-missing")
    assert now.prediction.tolist() == [str(label) for label in then["prediction"]]
    np.testing.assert_allclose(now.score, then["score"], atol=1e-8)
