"""Awkward data, limits on time and memory, and Ctrl-C."""

import _thread
import pickle
import time
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

import separatrix as sx
from separatrix.kernels.solver.search import GridSearch

both = pytest.mark.parametrize("kind", [sx.TunedSVC, sx.TunedKernelLogistic])
pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "error::sklearn.exceptions.ConvergenceWarning"
)


def sample(n=150, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, (X.sum(axis=1) + 0.5 * rng.normal(size=n) > 0).astype(int)


def board(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (n, 2))
    return X, (X.astype(int).sum(axis=1) % 2) ^ (rng.random(n) < 0.1)


@both
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardise", [True, False])
def test_a_column_near_1e7_and_constant_columns_change_nothing(kind, form, standardise):
    X, y = sample()
    awkward = form(np.column_stack([X + np.array([1e7, 0]), np.full(150, 0.1), np.zeros((150, 300))]))
    plain, model = (kind(scale=standardise).fit(values, y) for values in (X, awkward))
    assert model.score_ == pytest.approx(plain.score_, abs=0.005)
    assert (model.predict(awkward) == plain.predict(X)).mean() > 0.97


@both
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_only_constant_columns_give_the_majority(kind, kernel):
    X, y = np.full((30, 2), 7.0), np.arange(30) % 3 > 0
    assert kind(kernel=kernel).fit(X, y).predict(X).all()


@both
@pytest.mark.parametrize("groups", [None, np.arange(2000) // 2], ids=["rows", "groups"])
def test_a_few_cells_repeated_with_both_labels(kind, groups):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(2000, 2))
    truth = X[:, 0] ^ X[:, 1]
    model = kind().fit(X, truth ^ (rng.random(2000) < 0.2), groups=groups)
    assert (model.predict(X) == truth).all() and model.estimated_error_ == pytest.approx(0.2, abs=0.03)


@both
@pytest.mark.parametrize("members", [1, 3])
def test_a_tiny_class(kind, members):
    X, _ = sample()
    y = np.arange(150) < members
    X[y] += 6
    model = kind().fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all() and not model.predict(X[~y]).any()
    assert members == 1 or model.predict(X[y]).all()


@both
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("tied", [False, True])
def test_c_of_1e8_fits_the_training_rows_at_least_as_well(kind, kernel, tied):
    X, y = sample()
    X = X.round() if tied else X

    def loss(C):
        margins = (2 * y - 1) * kind(kernel=kernel, C=C, gamma=0.5).fit(X, y).decision_function(X)
        return np.mean(np.maximum(1 - margins, 0) if kind is sx.TunedSVC else np.logaddexp(0, -margins))

    assert loss(1e8) <= loss(100) + 1e-3


def test_linear_svm_at_c_of_1e8_solves_the_hinge_program():
    X, y = sample()
    X[:, 0] *= 1e4
    Z = (2 * y - 1)[:, None] * np.column_stack([X, np.ones(150)])
    bounds = [(None, None)] * 3 + [(0, None)] * 150
    program = linprog([0] * 3 + [1] * 150, -np.hstack([Z, np.eye(150)]), -np.ones(150), bounds=bounds)
    model = sx.TunedSVC(kernel="linear", C=1e8, scale=False).fit(X, y)
    hinge = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0).sum()
    assert hinge == pytest.approx(program.fun, rel=1e-4)


@both
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_the_scale_of_the_weights_does_not_matter(kind, factor):
    X, y = board(300, 0)
    assert kind().fit(X, y, np.full(300, factor)).score(*board(2000, 1)) > 0.72


@both
def test_max_memory_bounds_the_memory_and_the_model_says_so(kind):
    X, y = board(12_000, 0)
    kind(C=1, gamma=1, max_memory="10MB").fit(X[:3000], y[:3000])  # imports and compiles
    tracemalloc.start()
    model = kind(max_memory="20MB").fit(X, y)
    accuracy = model.score(*board(12_000, 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # the whole kernel would take 576 MB
    assert accuracy > 0.86
    assert "of 12,000 distinct rows" in model.approximation_ and "rank" in model.approximation_


def test_svm_tuned_on_a_sample_is_still_exact_if_the_kernel_fits():
    X, y = board(1400, 0)
    small, large = (sx.TunedSVC(C=4, gamma=2, max_memory=size).fit(X, y) for size in ("10MB", "1GB"))
    assert small.approximation_ == "tuned on 845 of 1,400 distinct rows"
    np.testing.assert_allclose(small.decision_function(X), large.decision_function(X), atol=0.01)


@both
@pytest.mark.parametrize("classes", [2, 3])
def test_no_time_at_all_still_gives_a_model_and_a_warning(kind, classes):
    X, y = sample(300)
    with pytest.warns(ConvergenceWarning, match="cut short.*time_limit"):
        model = kind(time_limit=0).fit(X, y + (classes - 2) * (X[:, 0] > 1) * y)
    assert len(model.path_["C"]) == (1 if classes == 2 else 3) and np.isfinite(model.predict_proba(X)).all()


def test_warning_gives_the_gap_that_remains():
    with pytest.warns(ConvergenceWarning, match=r"gap in the margins is \d"):
        sx.TunedSVC(C=1e4, gamma=4, time_limit=0).fit(*board(1000, 0))


@both
def test_tasks_and_their_results_may_cross_processes(kind, monkeypatch):
    X, y = sample()
    expected, run = kind().fit(X, y).decision_function(X), GridSearch.run

    def copied(value):
        return pickle.loads(pickle.dumps(value))

    def run_afar(search, _, at_once):
        return run(
            search, lambda widths: [copied(search.scan_width(copied(width))) for width in widths], at_once
        )

    monkeypatch.setattr(GridSearch, "run", run_afar)
    assert (kind().fit(X, y).decision_function(X) == expected).all()


@both
def test_ctrl_c_keeps_the_best_so_far(kind, monkeypatch):
    scan = GridSearch.scan_width

    def scan_then_interrupt(search, task):
        result = scan(search, task)
        if result and not search.model.clock.expired:
            _thread.interrupt_main()
            while not search.model.clock.expired:
                time.sleep(0.01)
        return result

    monkeypatch.setattr(GridSearch, "scan_width", scan_then_interrupt)
    model = kind(n_jobs=1)
    with pytest.raises(sx.Interrupted) as stop:
        model.fit(*sample())
    assert stop.value.result is model and len(set(model.path_["gamma"])) == 1
    assert model.score(*sample(1000, 1)) > 0.85
