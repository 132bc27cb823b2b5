import csv
import json

import pandas as pd
import pytest


@pytest.fixture
def rows_of(run, tmp_path):
    """The table that `analyze --rows` writes, and the JSON answer."""

    def rows_of(path, *options, separator=","):
        done = run("analyze", path, *options, "--rows", tmp_path / "out.csv", "--json")
        assert done.status == 0, done.err
        with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as stream:
            return list(csv.DictReader(stream, delimiter=separator)), json.loads(done.out)["min_errors"]

    return rows_of


def test_every_row_comes_back_as_written_with_its_score(rows_of, saved):
    text = "key,x,score,y\n007,1.0,a,no\n008,2,b,yes\n\n009,,c,no\n010,2,d,yes\n011,2e0,e,no\n012,-3,f,no\n"
    rows, found = rows_of(saved(text), "--target", "y", "--features", "x", "--drop-missing")
    assert [",".join(list(row.values())[:4]) for row in rows] == text.split()[1:]
    assert list(rows[0])[4:] == [
        "line",
        "separatrix_score",
        "prediction",
        "misclassified",
        "separated",
        "estimate_rests_on",
    ]
    assert [row["line"] for row in rows] == ["2", "3", "5", "6", "7", "8"]
    assert [row["prediction"] for row in rows] == ["no", "yes", "", "yes", "yes", "no"]
    assert [row["misclassified"] for row in rows] == ["0", "0", "", "0", "1", "0"]
    assert float(rows[5]["separatrix_score"]) == pytest.approx(-3 * found["coef"][0] + found["intercept"])


def test_no_cell_becomes_a_formula(rows_of, saved):
    active = ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1", "\uff1d1"]
    inert = ["-1.5", "+2e-3", "a=b", "one\r=1", 'say "hi", twice']
    cells = [cell.replace('"', '""') for cell in active + inert]
    text = "=remark,x,y\n" + "".join(
        f'"{cell}",{k},{"=hi" if k > 3 else "-lo"}\n' for k, cell in enumerate(cells)
    )
    rows, _ = rows_of(saved(text), "--target", "y", "--features", "x")
    assert [row["'=remark"] for row in rows] == [f"'{cell}" for cell in active] + inert
    assert {row["prediction"] for row in rows} == {row["y"] for row in rows} == {"'=hi", "'-lo"}


def test_grouped_rows_count_their_wrong_trials(rows_of, saved):
    rows, _ = rows_of(saved("dose,s,n\n1,1,9\n2,0,4\n3,7,9\n"), "--successes", "s", "--trials", "n")
    assert [(row["prediction"], row["misclassified"]) for row in rows] == [
        ("failure", "1"),
        ("failure", "0"),
        ("success", "2"),
    ]


def test_decimal_commas_come_back_with_decimal_commas(rows_of, saved):
    rows, found = rows_of(saved("x;y\n-1,5;0\n0,25;1\n7;1\n"), "--target", "y", separator=";")
    assert rows[0]["x"] == "-1,5" and "." not in rows[0]["score"]
    score = float(rows[0]["score"].replace(",", "."))
    assert score == pytest.approx(-1.5 * found["coef"][0] + found["intercept"])


def test_stored_types_are_written_as_text(rows_of, tmp_path):
    frame = pd.DataFrame(
        {"x": [-0.1, 2], "tags": [[1], [2, 3]], "g": pd.Categorical(["=a", None]), "y": [0, 1]}
    )
    frame.to_parquet(tmp_path / "data.parquet")
    rows, _ = rows_of(tmp_path / "data.parquet", "--target", "y", "--features", "x")
    assert [list(row.values())[:5] for row in rows] == [
        ["-0.1", "[1]", "'=a", "0", "1"],
        ["2", "[2, 3]", "", "1", "2"],
    ]
