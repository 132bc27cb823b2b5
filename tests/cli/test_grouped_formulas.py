"""A formula on grouped data sees each row of the file once, as in R."""

import json
from pathlib import Path

import pandas as pd
import pytest
from formulaic import model_matrix

import separatrix as sx

FOLDER = Path(__file__).parent / "menarche"
DATA = FOLDER / "menarche.csv", "--successes", "Menarche", "--trials", "Total"
SPLINE = "~ bs(Age, df=10)"


def test_knots_come_from_the_rows_of_the_file(run, tmp_path):
    done = run("analyze", *DATA, "--formula", SPLINE, "--certificate", tmp_path / "proof", "--time-limit", 2)
    assert "Quasi-complete" in done.out
    table = pd.read_csv(DATA[0])
    counts = pd.DataFrame({"yes": table.Menarche, "no": table.Total - table.Menarche})
    twin = sx.check_separation(model_matrix(SPLINE, table).to_numpy()[:, 1:], counts)
    assert (twin.kind, len(twin.separated_rows)) == ("quasi-complete", 3)
    proved = json.loads(run("verify", tmp_path / "proof", *DATA, "--formula", SPLINE, "--json").out)
    assert proved["companions"][-1]["upper"] == table.Total[twin.separated_rows].sum()


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("poly", "~ poly(Age, 3)"),
        ("center", "~ center(Age) + I(center(Age)**2)"),
        ("scale", "~ scale(Age)"),
        ("log", "~ log(Age)"),
    ],
)
def test_version_1_verifies_where_the_rules_are_the_same(run, name, formula):
    done = run("verify", FOLDER / f"{name}.cert", *DATA, "--formula", formula)
    assert done.status == 0
    assert "Separation: none." in done.out
    assert "other data" in run("verify", FOLDER / f"{name}.cert", *DATA, "--formula", "~ Age").err


@pytest.mark.parametrize(("name", "formula"), [("spline", SPLINE), ("origin", "~ center(Age) - 1")])
def test_version_1_is_refused_with_the_reason_where_they_differ(run, name, formula):
    done = run("verify", FOLDER / f"{name}.cert", *DATA, "--formula", formula)
    assert (done.status, done.out) == (1, "")
    assert "after splitting grouped rows by outcome" in done.err
