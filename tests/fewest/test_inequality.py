from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from separatrix.fewest.inequality import Inequality, shorten, shorten_through_origin, written
from separatrix.table.inputs import EPS


def exact_sides(rule, X):
    """The printed rule on the printed cells, in rationals."""
    coef = [Fraction(written(value)) for value in rule.coef]
    scores = [sum(c * Fraction(str(x)) for c, x in zip(coef, row, strict=True)) for row in X]
    return [score > Fraction(written(rule.threshold)) for score in scores]


@pytest.mark.parametrize("seed", range(60))
def test_the_printed_rule_leaves_every_row_on_its_side(seed):
    rng = np.random.default_rng(seed)
    columns, dtype = rng.integers(1, 6), np.float32 if seed % 5 == 0 else np.float64
    scales = 10.0 ** rng.integers(-8, 9, columns)
    cells = rng.integers(-3, 4, (60, columns)) / 10 if seed % 2 else rng.normal(size=(60, columns))
    X = ((cells + (1.7e9 if seed % 10 == 3 else 0)) * scales).astype(dtype)
    coef = rng.normal(size=columns) / scales
    rule = Inequality(coef, float((X @ coef).mean()))
    matrix = sparse.csr_array(X.astype(float)) if seed % 3 == 0 else X.astype(float)

    short = shorten(rule, matrix, np.full(columns, np.finfo(dtype).eps))
    expected = (X @ coef > rule.threshold).tolist()
    assert exact_sides(short, X) == expected
    assert (X @ short.coef > short.threshold).tolist() == expected


@pytest.mark.parametrize("seed", range(20))
def test_a_rule_through_the_origin_stays_there(seed):
    rng = np.random.default_rng(seed)
    X, coef = rng.integers(-3, 4, (60, 2)) / 10, rng.normal(size=2)
    short = shorten_through_origin(Inequality(coef, 0.0), X, np.full(2, EPS))
    assert short.threshold == 0 and np.abs(short.coef).max() == 1
    assert exact_sides(short, X) == (X @ coef > 0).tolist()
    assert exact_sides(short, -X) == (X @ coef < 0).tolist()


def test_a_wide_gap_gets_short_numbers_and_no_idle_terms():
    X = np.array([[10.0, 5], [31, 7], [48, 6], [70, 5]])
    short = shorten(Inequality(np.array([0.0731942, 1e-13]), 2.91773), X, np.full(2, EPS))
    assert (short.coef.tolist(), short.threshold) == ([1, 0], 40)


def test_a_narrow_gap_gets_the_digits_it_needs():
    X = np.array([[1.0], [1.000000002]])
    assert (
        written(shorten(Inequality(np.array([3.0]), 3.000000003), X, np.full(1, EPS)).threshold)
        == "1.000000001"
    )


@pytest.mark.parametrize("threshold", [-9.0, 9.0])
def test_a_rule_that_names_one_class_has_no_terms(threshold):
    short = shorten(Inequality(np.array([1.0]), threshold), np.array([[1.0], [2.0]]), np.full(1, EPS))
    assert not short.coef.any()
    assert (short.threshold < 0) == (threshold < 0)


def test_a_long_run_of_zeros_becomes_an_exponent():
    assert [written(value) for value in (1.35e13, 640400, -0.0, 1e-7)] == ["1.35e+13", "640400", "0", "1e-07"]
