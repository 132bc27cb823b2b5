"""What every method promises, whatever it computes."""

import numpy as np
import pytest
import rationals
from paper_twins import APPROXIMATIONS, NAMES, overlapping, recount
from samples import example, in_other_units, tied_table
from scipy import sparse

import separatrix as sx
from separatrix.methods import MLE, SVM, Enumeration, Heuristic, Projections

pytestmark = pytest.mark.filterwarnings("error")
QUICK = [Projections(100), MLE(), Heuristic(20), SVM(), Enumeration()]
ENDLESS = [Projections(10**9), Heuristic(10**9), Enumeration()]


@pytest.mark.parametrize("method", QUICK[:-1], ids=APPROXIMATIONS)
def test_counts_are_real_on_tied_tables_in_any_units(method):
    for seed in range(150):
        X, y, w = tied_table(seed)
        intercept = seed % 4 > 0
        truth = float(rationals.n_co(rationals.signed(X, y, intercept), w))
        disguised = in_other_units(X, seed, shift=intercept)
        result = sx.min_errors(disguised, y, sample_weight=w, fit_intercept=intercept, method=method)
        assert result.lower <= truth <= result.upper, seed
        assert result.details["finished"], seed
        if intercept or X.any(axis=1).all():  # a row at the origin lies on every hyperplane through it
            assert recount(result, disguised, y, w) == result.upper, seed
        assert intercept or result.intercept == 0


@pytest.mark.parametrize("method", QUICK, ids=NAMES)
def test_weights_equal_repeated_rows_and_sparse_equals_dense(method):
    X, y, w = overlapping(3, rows=40)
    w[5] = 0
    repeated = np.repeat(np.arange(40), w.astype(int))
    results = [
        sx.min_errors(X, y, sample_weight=w, method=method),
        sx.min_errors(X[repeated], y[repeated], method=method),
        sx.min_errors(sparse.csr_array(X), y, sample_weight=w, method=method),
    ]
    assert len({(result.lower, result.upper) for result in results}) == 1
    assert 5 not in results[0].rows


@pytest.mark.parametrize("method", APPROXIMATIONS)
def test_lower_is_the_forced_errors_and_can_be_certified(method):
    X, y = np.array([[0], [0], [0], [1], [2], [3], [4]]), np.array([0, 0, 1, 1, 0, 1, 1])
    result = sx.min_errors(X, y, method=method, certify=True)
    proved = sx.verify(result.certificate, X, y)
    assert (result.lower, result.upper) == (proved.lower, proved.upper) == (1, 2)


@pytest.mark.parametrize("method", QUICK, ids=NAMES)
@pytest.mark.parametrize(
    ("X", "y", "options", "errors"),
    [
        (np.zeros((3, 0)), [0, 1, 1], {}, 1),
        (np.ones((4, 2)), [0, 1, 0, 1], {}, 2),
        (np.zeros((3, 2)), [0, 1, 1], {"fit_intercept": False}, 3),
        (np.eye(3, 8), [0, 1, 1], {}, 0),
        ([[1.0], [2.0], [3.0]], [0, 1, 0], {"sample_weight": [1, 0, 1]}, 0),
        ([[1.0], [2.0], [3.0]], [0, 1, 0], {"sample_weight": [1e100, 1e-100, 1]}, 1e-100),
    ],
)
def test_degenerate_data(method, X, y, options, errors):
    assert sx.min_errors(X, y, method=method, **options).upper == errors


@pytest.mark.parametrize("method", [Projections(3000), Heuristic(600)])
def test_the_seed_decides_and_threads_do_not(method):
    X, y = example("birthwt")
    one, two, other = (
        sx.min_errors(X, y, method=method, random_state=seed, n_jobs=jobs).coef
        for seed, jobs in ((1, 1), (1, 2), (2, 1))
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("method", NAMES)
def test_no_time_still_gives_a_rule(method):
    X, y = example("foodstamp")
    result = sx.min_errors(X, y, method=method, time_limit=0)
    assert not result.details["finished"]
    assert result.upper == recount(result, X, y) == result.baseline


@pytest.mark.parametrize("method", ENDLESS)
def test_the_time_limit_and_ctrl_c_keep_the_result_so_far(method):
    X, y, _ = overlapping(0, rows=1000)
    result = sx.min_errors(X, y, method=method, time_limit=0.2)
    assert not result.details["finished"] and result.upper == recount(result, X, y)

    def press(seconds, lower, upper):
        if upper < result.baseline:
            raise KeyboardInterrupt

    with pytest.raises(sx.Interrupted) as stop:
        sx.min_errors(X, y, method=method, time_limit=None, progress=press)
    assert stop.value.result.upper == recount(stop.value.result, X, y) < result.baseline


@pytest.mark.parametrize("method", ["SVM", "exact", None, 3])
def test_an_unknown_method_lists_the_known(method):
    with pytest.raises(sx.InputError, match="give 'auto', 'projections', 'mle'"):
        sx.min_errors([[0], [1]], [0, 1], method=method)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Projections, {"subsamples": 0}),
        (Heuristic, {"L": 1.5}),
        (SVM, {"C": 0}),
        (SVM, {"C": np.nan}),
        (SVM, {"tolerance": "tight"}),
    ],
)
def test_bad_options_are_named(kind, options):
    with pytest.raises(sx.InputError, match=f"^{next(iter(options))} is"):
        kind(**options)


def test_the_estimator_takes_a_method_object():
    X, y = example("foodstamp")
    model = sx.MinErrorClassifier(method=sx.methods.SVM(C=100)).fit(X, y)
    assert (model.predict(X) != y).sum() == sx.min_errors(X, y, method=SVM(C=100)).upper
