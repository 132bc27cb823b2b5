"""What a count says beside its bounds, and the time limit of a verdict."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import separatrix as sx
from separatrix.core.clock import Clock
from separatrix.core.deadline import deadline
from separatrix.table.matrices import gram, qr_triangle


def test_the_coefficient_that_rests_on_one_row_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=601), "rare": np.arange(601) < 6})
    y = np.append([1, 1, 1, 1, 1, 0], rng.integers(0, 2, 595))
    r = sx.min_overlap(X, y)
    assert r.rows.tolist() == [5]
    assert r.limits_without_rows == sx.check_separation(X.drop(5), np.delete(y, 5)).coefficients
    assert "this coefficient runs off: rare (to +inf)" in str(r)
    assert "> 0" not in str(r) and "many" not in str(r) + repr(r)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("form", ["{:.5f}", "{:.5g}", "{:.2f}"])
def test_a_rule_that_lives_in_the_rounding_says_so(store, form):
    whole, y = np.array([[0, 0], [1, 2], [3, 6], [0, 3], [3, 0]]), [0, 1, 0, 1, 0]  # three lie on a line
    written = store(np.vectorize(lambda value: float(form.format(value)))(whole / 3))
    for exact in (sx.min_errors(whole, y), sx.min_errors(whole / 3, y)):
        assert (exact.upper, exact.rounded_columns) == (1, ())
    r = sx.min_errors(written, y)
    assert r.upper == 0 and "finer than the digits given for x0 and x1" in str(r)
    assert sx.min_errors(written, whole[:, 0] > 1).rounded_columns == ()


@pytest.mark.parametrize("work", [gram, qr_triangle])
def test_long_products_heed_the_deadline(work):
    Z = np.random.default_rng(0).normal(size=(300_000, 8))
    with deadline(Clock(0)), pytest.raises(TimeoutError):
        work(Z, np.ones(len(Z)))
    R = qr_triangle(Z, np.full(len(Z), 2.0))
    assert pytest.approx(2 * Z.T @ Z, abs=1e-5) == R.T @ R
