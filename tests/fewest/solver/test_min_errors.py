import signal
import threading
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import example
from scipy import sparse

import separatrix as sx


def noisy(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, 2.25 * X.sum(axis=1) / columns**0.5 + rng.logistic(size=rows) > 0


def recount(r, X, y):
    return np.flatnonzero((X @ r.coef + r.intercept > 0) != (np.asarray(y) == r.classes[1])).tolist()


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("banknotes", 0),
        ("vaso", 3),
        ("foodstamp", 17),
        ("endometrial", 8),
        ("hemophilia75", 6),
        ("haberman", 66),
    ],
)
def test_published_counts_are_proved(name, count):
    X, y = example(name)
    r = sx.min_errors(X, y, time_limit=None)
    assert (r.lower, r.upper, r.is_optimal) == (count, count, True)
    assert recount(r, X, y) == r.rows.tolist()
    assert "one set that attains" in repr(r)


def test_birthwt_is_closed_with_a_certificate():
    X, y = example("birthwt")
    proved = sx.verify(sx.min_errors(X, y, time_limit=None, certify=True).certificate, X, y)
    assert (proved.lower, proved.upper) == (37, 37)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pl.DataFrame, sparse.csc_matrix, sparse.coo_array, np.ndarray.tolist]
)
def test_containers_and_labels(convert):
    X, y = example("foodstamp")
    r = sx.min_errors(convert(X), np.where(y == 1, "yes", "no"))
    assert (r.upper, r.classes.tolist()) == (17, ["no", "yes"])


def test_integer_weights_are_repeated_rows_and_zero_is_absence():
    X, y = example("haberman")
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    weighted, repeated = (
        sx.min_errors(X, y, sample_weight=weights),
        sx.min_errors(X.repeat(weights, 0), y.repeat(weights)),
    )
    assert weighted.is_optimal
    assert weighted.upper == repeated.upper == repeated.lower == weights[weighted.rows].sum()


def test_real_weights_are_summed_exactly_and_rounded_once():
    X, y = example("haberman")
    weights = np.random.default_rng(0).lognormal(size=len(y))
    r = sx.min_errors(X, y, sample_weight=weights, certify=True, time_limit=None)
    assert r.is_optimal
    assert r.lower == r.upper == float(sum(map(Fraction, weights[r.rows])))
    assert sx.verify(r.certificate, X, y, sample_weight=weights).lower == r.upper


@pytest.mark.parametrize(("gap", "count"), [(1e-9, 0), (-1e-9, 1), (0.0, 1)])
def test_a_hair_decides(gap, count):
    X = np.array([[0, 0], [0, 1], [1, 0.2], [1, 0.8], [1 + gap, 0.5], [2, 0], [2, 1]])
    r = sx.min_errors(X, [0, 0, 0, 0, 1, 1, 1], certify=True)
    assert (r.lower, r.upper) == (count, count)
    assert len(recount(r, X, [0, 0, 0, 0, 1, 1, 1])) == count


@pytest.mark.parametrize("columns", [6, 30])
def test_a_budget_of_rounds_gives_one_result_on_any_number_of_threads(columns):
    X, y = noisy(600, columns)
    runs = [
        sx.min_errors(X, y, time_limit=None, max_rounds=8, n_jobs=jobs, random_state=1) for jobs in (1, 2, 5)
    ]
    assert len({(r.lower, r.upper, r.coef.tobytes()) for r in runs}) == 1
    assert 0 < runs[0].lower < runs[0].upper


def test_no_time_gives_honest_bounds():
    X, y = noisy(500, 8)
    r = sx.min_errors(X, y, time_limit=0)
    assert r.lower == 0
    assert len(recount(r, X, y)) == r.upper <= r.baseline


def test_ctrl_c_keeps_the_bounds_so_far():
    X, y = noisy(800, 12)

    def interrupt(seconds, lower, upper):
        if lower > 0 and threading.current_thread() is threading.main_thread():
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as stop:
        sx.min_errors(X, y, time_limit=None, certify=True, progress=interrupt)
    r = stop.value.result
    assert 0 < sx.verify(r.certificate, X, y).lower == r.lower < r.upper == len(recount(r, X, y))


def test_wide_sparse_data_are_never_made_dense(monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((3000, 50_000), density=1e-4, random_state=rng, format="lil")
    X[:400], y = 0, rng.random(3000) < 0.5
    X[:400, :3] = rng.normal(size=(400, 3))
    to_array = sparse.csr_array.toarray

    def only_small(self, *args, **kwargs):
        assert np.prod(self.shape) < 3e6
        return to_array(self, *args, **kwargs)

    monkeypatch.setattr(sparse.csr_array, "toarray", only_small)
    r = sx.min_errors(X, y, time_limit=None, max_rounds=12, certify=True)
    assert 0 < sx.verify(r.certificate, X, y).lower <= r.upper == len(recount(r, X.tocsr(), y)) < 400


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0.0], [np.nan], [1.0]]}, "missing .* row 1"),
        ({"X": [[0.0], [np.inf], [1.0]]}, "inf in row 1"),
        ({"X": [0.0, 1.0, 2.0]}, "reshape"),
        ({"X": pd.DataFrame({"site": list("abc")})}, "'site' .* text"),
        ({"y": [0, 1, 2]}, "3 classes"),
        ({"y": [1, 1, 1]}, "one class"),
        ({"y": [0, 1]}, "3 rows"),
        ({"y": [0, None, 1]}, "missing .* in row 1"),
        ({"sample_weight": [1, -1, 1]}, "-1 in row 1"),
        ({"sample_weight": [0, 0, 0]}, "at least one row"),
        ({"time_limit": -1}, "time_limit"),
        ({"max_rounds": 1.5}, "max_rounds"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"resolution": 0}, "resolution"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(sx.InputError, match=message):
        sx.min_errors(**{"X": [[0.0], [1.0], [2.0]], "y": [0, 1, 0], **change})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("columns", "options"), [(4, {}), (20, {}), (12, {"max_features": 4})])
def test_weights_whose_ratio_fills_the_range_of_a_float(columns, options):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(200, columns)), rng.random(200) < 0.5, rng.choice([1e-150, 1e149], 200)
    result = sx.min_errors(X, y, sample_weight=weights, time_limit=None, max_rounds=10, **options)
    assert result.lower <= result.upper == pytest.approx(weights[result.rows].sum())
