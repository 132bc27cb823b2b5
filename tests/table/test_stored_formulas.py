"""A formula that was turned into data codes new rows as formulaic coded the first ones."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import separatrix as sx
from separatrix.table.formulas.fitted import FittedFormula
from separatrix.table.reading import read_data, read_design

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": RNG.uniform(1, 9, 40),
        "body mass": RNG.integers(50, 90, 40),
        "site": RNG.choice(["a", "b", "c"], 40),
        "stage": RNG.integers(1, 4, 40),
        "flag": RNG.random(40) < 0.5,
        "one": "same",
        "y": RNG.integers(2, size=40),
    }
)


def stored(coding):
    plain = json.loads(json.dumps(coding.formula.to_json()))
    return replace(coding, formula=FittedFormula.from_json(plain, [term.column for term in coding.terms]))


@pytest.mark.parametrize(
    "terms",
    [
        "x * site * flag + one",
        "0 + site:C(stage) + x:site",
        "log(x) + np.log1p(x) + sqrt(x) + exp(-x / 2) + I(x**2) + I(2**-stage / `body mass`) + 3:x",
        "center(x) + scale(`body mass`) + I(center(x)**2) + standardize(stage)",
        "poly(x, 3) * site + poly(log(`body mass`), degree=2, raw=True)",
        "bs(x, df=6) + bs(`body mass`, knots=[60, 70], degree=2, include_intercept=True):site",
        "ns(x, 4):flag + ns(`body mass`, knots=[70]) + ns(stage)",
        "cr(x, df=4, constraints='center') + cc(`body mass`, df=4)",
        "C(stage, Treatment(2)) + C(site, Sum) + C(x > 5) + C(flag, Treatment(True)) + C(one, Sum)",
        "C(stage, contr.poly):x + C(site, levels=['c', 'a', 'b'])",
        "I(site == 'b') + I(flag & (x >= 3)) + I(~flag) + I(flag * x)",
        "np.where(flag, x, 0) + np.maximum(x, 4) + Q('body mass')",
    ],
)
def test_rows_alone_are_coded_as_they_were_together(terms):
    design = read_data(f"y ~ {terms}", TABLE).design
    coding = stored(design.coding)
    again = read_design(TABLE, coding=coding)
    assert again.names == design.names
    np.testing.assert_allclose(again.matrix, design.matrix, rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(read_design(TABLE[7:8], coding=coding).matrix, again.matrix[7:8], atol=1e-14)


def test_ns_spans_the_natural_splines_and_is_linear_beyond():
    design = read_data("y ~ ns(x, df=4)", TABLE).design
    knots = np.quantile(TABLE.x, np.linspace(0, 1, 5))
    curve = CubicSpline(knots, [0, 3, -1, 2, 5], bc_type="natural")
    coef = np.linalg.lstsq(design.matrix, curve(TABLE.x))[0]
    np.testing.assert_allclose(design.matrix @ coef, curve(TABLE.x), atol=1e-12)
    beyond = read_design(pd.DataFrame({"x": knots[-1] + [1, 4]}), coding=design.coding).matrix
    np.testing.assert_allclose(beyond @ coef, 5 + np.array([1, 4]) * curve(knots[-1], 1))


def test_a_spline_extends_to_new_rows_beyond_its_bounds():
    design = read_data("y ~ bs(x, df=3)", TABLE).design
    coef = np.linalg.lstsq(design.matrix, (TABLE.x - TABLE.x.min()) ** 3)[0]
    beyond = read_design(pd.DataFrame({"x": [20.0]}), coding=design.coding).matrix
    np.testing.assert_allclose(beyond @ coef, (20 - TABLE.x.min()) ** 3)


@pytest.mark.parametrize(
    "term", ["x.clip(2, 7)", "site.str.upper()", "C(np.round(x / 4))", "np.tanh(center(x))"]
)
def test_other_code_works_in_memory_and_is_not_stored(term):
    design = read_data(f"y ~ {term}", TABLE).design
    np.testing.assert_allclose(read_design(TABLE[:2], coding=design.coding).matrix, design.matrix[:2])
    with pytest.raises(sx.InputError, match="cannot be saved"):
        stored(design.coding)


@pytest.mark.parametrize("term", ["I(x - x.mean())", "I(x > x.median())", "x.rank()", "I(x / x.std())"])
def test_a_term_that_depends_on_other_rows_codes_no_new_ones(term):
    coding = read_data(f"y ~ {term}", TABLE).design.coding
    with pytest.raises(sx.InputError, match="depends on the other rows"):
        read_design(TABLE, coding=coding)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stage": 4}, r"C\(stage\) is '4' in row 0"),
        ({"site": "d"}, "has 'd'"),
        ({"x": 0}, r"log\(x\) is -inf"),
    ],
)
def test_a_new_row_that_has_no_value_is_named(change, cause):
    coding = stored(read_data("y ~ C(stage) + site + log(x)", TABLE).design.coding)
    with pytest.raises(sx.InputError, match=cause):
        read_design(TABLE.assign(**change), coding=coding)


@pytest.mark.parametrize(
    "value",
    [
        "log(x)",
        {"expression": "log(x)", "columns": {}, "state": {}},
        {"call": "load", "of": [{"constant": "file"}], "with": {}},
        {"call": "log", "of": [{"column": "other", "as": "itself"}], "with": {}},
        {"call": "powers", "of": [{"column": "x", "as": "itself"}], "with": {"degree": 10**9}},
    ],
)
def test_only_the_stated_functions_are_read(value):
    plain = {
        "text": "",
        "names": ["a"],
        "products": [{"scale": 1, "factors": [{"name": "a", "value": value}]}],
    }
    with pytest.raises(ValueError, match="unknown expression"):
        FittedFormula.from_json(plain, ["x"])
