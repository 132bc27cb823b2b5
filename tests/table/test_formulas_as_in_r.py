"""A formula computes what R would."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.table.coding import Coding
from separatrix.table.reading import read_data, read_design

FOLDER = Path(__file__).parent / "formulas_in_r"
TABLE = pd.read_csv(FOLDER / "table.csv").astype({"i": "uint8", "j": "int8", "k": "uint8"})
IN_R = dict(line.split("\t") for line in (FOLDER / "references.txt").read_text().splitlines())


@pytest.mark.parametrize("term", IN_R)
@pytest.mark.parametrize("precision", ["f8", "f4"])
def test_a_term_has_the_columns_that_r_gives_it_also_for_new_rows(term, precision):
    table = TABLE.astype(dict.fromkeys(TABLE.select_dtypes(float), precision))
    design = read_data(f"y ~ {term}", table).design
    wanted = np.array(IN_R[term].split(), float).reshape(-1, len(table)).T
    np.testing.assert_allclose(design.matrix, wanted, 1e-10, 1e-11)
    coding = design.coding
    if "%" not in term and term != "log(i, 2)":  # which a model file cannot hold
        coding = Coding.from_record(json.loads(json.dumps(coding.to_record())))
    np.testing.assert_allclose(read_design(table[:7], coding=coding).matrix, wanted[:7], 1e-10, 1e-11)
    assert "separatrix" not in str(design.terms)


def test_terms_are_named_with_the_brackets_that_python_needs():
    design = read_data("y ~ I(a > 0 & b > 0):I(x^2) + C((a > 0) + flag) + {k^2}", TABLE).design
    assert set(design.terms) == {"I((a > 0) & (b > 0)):I(x ** 2)", "C((a > 0) + flag)", "k ** 2"}
    assert design.levels == {"C((a > 0) + flag)": ("0", "1", "2")}


def test_text_in_quotes_and_names_in_backticks_keep_their_signs():
    table = TABLE.assign(site=np.where(TABLE.flag, "A&E!", "x^2"), **{"a|b": TABLE.a})
    matrix = read_data("y ~ I(site == 'A&E!' & `a|b` > 0)", table).design.matrix
    np.testing.assert_array_equal(matrix[:, 0], TABLE.flag & (TABLE.a > 0))


def test_the_outcome_has_the_same_arithmetic():
    outcome = read_data("I((a > 0) + flag + (k > 0 & b > 0)) ~ x", TABLE, family="poisson").outcome
    wanted = np.sum([TABLE.a > 0, TABLE.flag, (TABLE.k > 0) & (TABLE.b > 0)], axis=0)
    np.testing.assert_array_equal(outcome.values, wanted)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("I(log(a) > 0)", "has no value in row"),
        ("I((sqrt(a) > 1) + flag)", "has no value in row"),
        ("I(flag | log(a) > 0)", "has no value in row"),
        ("I(~a > 0)", "in brackets"),
        ("poly(k, 3)", "distinct values, 3"),
        ("bs(x, knots=[50, 500])", "between its bounds"),
        ("ns(rare, df=4)", "lower df"),
    ],
)
def test_a_term_without_a_clear_value_is_refused(term, message):
    with pytest.raises(sx.InputError, match=message):
        read_data(f"y ~ {term}", TABLE)


@pytest.mark.parametrize("unit", [10, 7])
@pytest.mark.parametrize(
    "term",
    ["center(a)", "scale(a)", "poly(a, 1)", "I(a - 36)", "bs(a, degree=1)", "ns(a, df=1)", "I(3 * a - 109)"],
)
def test_float32_rows_on_a_line_stay_on_it_through_a_transform(term, unit):
    for seed in range(3):
        others = [row for row in np.random.default_rng(seed).integers(1, 10, (40, 2)) if sum(row) != 10]
        a, b = np.r_[[[1, 9], [4, 6], [7, 3]], others].T
        table = pd.DataFrame({"a": a / unit + 36, "b": b / unit}, dtype="f4")
        for line in ([1, 0, 1], [0, 1, 0]):
            table["y"] = np.r_[line, (a + b > 10)[3:]]
            result = sx.check_separation(f"y ~ {term} + b", table)
            assert (
                result.kind
                == sx.verify(result.certificate, f"y ~ {term} + b", table).kind
                == "quasi-complete"
            )


def test_float32_values_that_differ_stay_apart_through_a_transform():
    table = pd.DataFrame({"a": np.float32(36 + np.arange(40) / 1000), "y": np.arange(40) > 30})
    for term in ("center(a)", "log(a)", "I(a + 1e6)", "I(a > 36.03)"):
        assert sx.min_errors(f"y ~ {term}", table).upper == 0, term
