import math

import numpy as np
import pytest

import separatrix as sx


@pytest.mark.parametrize(("errors", "n", "p"), [(0, 10_000, 21), (284, 6970, 4), (50, 10**6, 301)])
def test_vc_bound_matches_the_formula_in_whole_numbers(errors, n, p):
    growth = sum(math.comb(2 * n, i) for i in range(p + 1))
    expected = errors / n + math.sqrt(8 / n * (math.log(4 * growth) - math.log(0.01)))
    assert sx.vc_bound(errors, n, p, confidence=0.99) == pytest.approx(expected, rel=1e-12)


def test_vc_bound_is_a_rate():
    assert sx.vc_bound(3, 39, 3) == sx.vc_bound(0, 5, 50) == 1


@pytest.mark.parametrize(
    ("name", "value"), [("errors", -1), ("errors", 101), ("rows", 99.5), ("dimension", 0), ("confidence", 95)]
)
def test_vc_bound_names_a_bad_argument(name, value):
    with pytest.raises(sx.InputError, match=f"^{name} is"):
        sx.vc_bound(**{"errors": 1, "rows": 100, "dimension": 2, name: value})


def test_simulated_examples_follow_the_recipe():
    (X, y), (same_X, noisy) = (sx.simulated_example(separated=flag) for flag in (True, False))
    np.testing.assert_array_equal(X, same_X)
    np.testing.assert_allclose(X.mean(axis=0), [0.2, 0.3, 0.4, 0.5, 0.6, *[0] * 15], atol=0.04)
    np.testing.assert_allclose(X[:, 5:].std(axis=0), 1, atol=0.03)
    np.testing.assert_array_equal(y, X.sum(axis=1) > 4)
    assert sx.min_errors(X, y, method="mle").upper == 0
    details = sx.min_errors(X, noisy, method="mle").details
    assert (np.abs(details["estimate"] - 1) < 4 * details["standard_errors"]).all()
    assert not np.array_equal(sx.simulated_example(separated=True, random_state=1)[0], X)
