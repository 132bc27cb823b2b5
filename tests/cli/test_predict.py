import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx

TRAINING = "name,dose,site,status\n" + "".join(
    f"p{k},{k / 4},{['east', 'west', 'north'][k % 3]},{'ill' if k + 6 * (k % 3 == 1) > 22 else 'well'}\n"
    for k in range(40)
)
NEW = "name,dose,site\nz,9.5,east\na,0.5,west\nm,8,north\n"


@pytest.fixture
def fitted(run, saved, tmp_path):
    def fitted(*options, text=TRAINING, name="training.csv"):
        done = run("fit", saved(text, name), "--output", tmp_path / "m", *options)
        assert done.status == 0, done.err
        return tmp_path / "m"

    return fitted


@pytest.fixture
def model(fitted):
    return fitted("--target", "status", "--id", "name", "--lambda", "0.001", "--gamma", "0.1")


def table(done):
    assert done.status == 0, done.err
    return pd.read_csv(io.StringIO(done.out), dtype={"name": str}, float_precision="round_trip")


@pytest.mark.parametrize("name", ["svm", "logistic", "linear"])
def test_rows_keep_their_order_and_ids_and_the_columns_agree(run, fitted, saved, name):
    model = fitted(
        "--target", "status", "--id", "name", "--positive", "ill", "--cost", "ill=2", "--model", name
    )
    answer = table(run("predict", model, saved(NEW)))
    assert answer.name.tolist() == ["z", "a", "m"] and answer.prediction.tolist() == ["ill", "well", "ill"]
    assert (answer.score > 0).tolist() == [True, False, True]
    if name != "linear":
        X = pd.DataFrame({"dose": [9.5, 0.5, 8], "site=north": [0, 0, 1], "site=west": [0, 1, 0]})
        expected = sx.load_model(model).predict_proba(X)
        np.testing.assert_allclose(answer[["probability_ill", "probability_well"]], expected, rtol=1e-12)


def test_columns_are_found_by_name_in_a_file_as_people_save_it(run, model, saved):
    untidy = "\ufeffSite ;extra;Dose;name\r\nEAST;?;9,5;z\r\n west;;0,5;a\r\nNorth;1;8;m\r\n"
    clean = run("predict", model, saved(NEW))
    assert clean.status == 0 and run("predict", model, saved(untidy)).out == clean.out


def test_an_unseen_word_is_not_taken_for_the_only_level_that_is_no_number(run, fitted, saved):
    text = TRAINING.replace("east", "1").replace("west", "2")
    model = fitted("--target", "status", "--id", "name", "--categorical", "site", "--lambda", "1", text=text)
    done = run("predict", model, saved("dose,site\n1,south\n"))
    assert "has 'south' in 1 row, which the model has not seen" in done.err


def test_one_row_without_an_id_goes_by_its_line(run, model, saved):
    answer = table(run("predict", model, saved("site,dose\neast,9.5\n")))
    assert answer[["line", "prediction"]].to_numpy().tolist() == [[2, "ill"]]


def test_incomplete_rows_are_dropped_only_on_request(run, model, saved):
    file = saved(NEW.replace("0.5", ""))
    assert "1 in 'dose' with the median" in run("predict", model, file).err
    done = run("predict", model, file, "--drop-missing")
    assert table(done).name.tolist() == ["z", "m"] and "Dropped 1 of 3" in done.err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NEW.replace("dose", "does"), ["'dose'"]),
        (NEW.replace("0.5", "<1"), ["'dose'", "line 3", "'<1'"]),
    ],
)
def test_bad_cells_and_columns_are_named(run, model, saved, text, words):
    done = run("predict", model, saved(text))
    assert done.status == 2 and done.out == "" and all(word in done.err for word in words), done.err


def test_ids_stay_text_in_a_spreadsheet_and_on_a_terminal(run, model, saved, tmp_path, monkeypatch):
    file = saved("name,dose,site\n=1+1,1,east\n007,2,east\n\x1b[2Jx,3,east\n")
    assert run("predict", model, file, "--output", tmp_path / "out.csv").out == ""
    assert pd.read_csv(tmp_path / "out.csv").name.tolist() == ["'=1+1", "007", "\x1b[2Jx"]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert table(run("predict", model, file)).name.tolist() == ["'=1+1", "007", "\\x1b[2Jx"]


def test_svmlight_rows_may_lack_the_last_columns(run, fitted, saved):
    text = "".join(f"{1 if k > 9 else -1} 1:{k} 3:{k % 2 + 1}\n" for k in range(20))
    model = fitted(text=text, name="training.svm")
    assert table(run("predict", model, saved("0 1:18 3:1\n", "a.svm"))).prediction.tolist() == [1]
    assert table(run("predict", model, saved("0 1:1\n", "b.svm"))).prediction.tolist() == [-1]


def test_a_model_from_python_needs_column_names(run, saved, tmp_path):
    X, y = pd.DataFrame({"dose": np.arange(30) / 3}), np.repeat(["low", "mid", "high"], 10)
    sx.TunedSVC(C=10, gamma=1).fit(X, y).save(tmp_path / "m")
    assert table(run("predict", tmp_path / "m", saved(NEW))).prediction.tolist() == ["high", "low", "high"]
    sx.TunedSVC(C=10, gamma=1).fit(X.to_numpy(), y).save(tmp_path / "m")
    assert "no column names" in run("predict", tmp_path / "m", saved(NEW)).err


@pytest.mark.parametrize("name", ["svm", "logistic", "linear"])
def test_files_of_version_1_still_find_their_columns(run, saved, name):
    samples = Path(__file__).parents[1] / "stored" / "models"
    file = saved("site,dose\neast,1\nwest,4.5\nnorth,9\n")
    answer = table(run("predict", samples / f"{name}-version-1.model", file))
    np.testing.assert_allclose(answer.score, json.loads((samples / "version-1.json").read_text())[name])


def test_mixed_up_files_are_refused(run, model, saved, tmp_path):
    file = saved(NEW)
    assert "name the model first" in run("predict", file, model).err
    assert "name the certificate first" in run("verify", file, model).err
    assert "not a model file" in run("predict", saved("notes", "old.model"), file).err
    assert "Cannot read the model" in run("predict", tmp_path / "none", file).err
    assert "overwrite the model" in run("predict", model, file, "--output", model).err
    assert "writes CSV" in run("predict", model, file, "--output", tmp_path / "out.xlsx").err
