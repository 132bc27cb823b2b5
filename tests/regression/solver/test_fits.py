"""The methods' definitions, many rows, and the interface."""

import tracemalloc

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit, logit

from separatrix.core.errors import InputError
from separatrix.core.threads import ThreadPool
from separatrix.regression.solver import (
    Binomial,
    Conditional,
    ConvergenceError,
    Cox,
    Multinomial,
    Ordinal,
    Poisson,
    design,
    fit,
    profile,
)


def table(rows, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, rng.random(rows) < expit(X @ np.linspace(0, 0.8, columns) - 1)


def test_a_two_by_two_table_gets_a_half_in_each_cell():
    result = fit(Binomial([[0], [1]], [3, 9], [7, 0]))
    assert result.coef == pytest.approx([np.log(3.5 / 7.5), np.log(9.5 / 0.5 * 7.5 / 3.5)])
    assert result.hat_values() == pytest.approx([1, 1])
    assert fit(Binomial(np.empty((1, 0)), [0], [9])).coef == pytest.approx([np.log(0.5 / 9.5)])


def test_log_odds_of_exactly_zero():
    model = Binomial(np.eye(2), [1, 3], [3, 1], intercept=False)
    for zero in (0.0, -0.0):
        assert model.cumulants(np.full(2, zero))[0].tolist() == [-1, 1]


def test_an_outlier_does_not_hide_the_highest_maximum():
    """It makes a local maximum at a slope of 0. Where rounding hides the higher one, the fit says so."""
    X, y = table(1000)
    X[0, 2], y[0] = 1e5, True
    result = fit(Binomial(X, y))
    assert result.coef == pytest.approx(fit(Binomial(X[1:], y[1:])).coef, abs=1e-6)
    assert abs(result.other_maxima[0][0][3]) < 1e-3
    X[0, 2] = 1e9
    with pytest.raises(ConvergenceError, match="outliers"):
        fit(Binomial(X, y))


def test_the_hidden_model_is_maximum_likelihood_on_moved_outcomes():
    X, _ = table(30)
    y = X[:, 0] > 0.5
    low, high = 0.01 * y.mean() / 1.01, (1 + 0.01 * y.mean()) / 1.01
    expected = sm.GLM(np.where(y, high, low), sm.add_constant(X), sm.families.Binomial()).fit(tol=1e-13)
    result = fit(Binomial(X, y), "mel")
    np.testing.assert_allclose([result.coef, result.standard_errors()], [expected.params, expected.bse], 1e-6)


def test_flac_is_maximum_likelihood_on_the_augmented_table():
    X, y = table(30)
    half = fit(Binomial(X, y)).hat_values() / 2
    longer = Binomial(np.c_[np.tile(X, (2, 1)), np.arange(60) >= 30], np.r_[y, half], np.r_[~y, half])
    result, expected = fit(Binomial(X, y), "flac"), fit(longer, "ml")
    np.testing.assert_allclose(result.intervals(), expected.intervals()[:-1], atol=1e-6)
    np.testing.assert_allclose(result.covariance(), expected.covariance()[:-1, :-1], atol=1e-7)


def test_flic_keeps_the_slopes_and_predicts_the_mean():
    X, y = table(40)
    result, firth, rows = fit(Binomial(X, y), "flic"), fit(Binomial(X, y)), sm.add_constant(X)
    p = expit(result.estimates(rows))
    assert p.sum() == pytest.approx(y.sum())
    np.testing.assert_allclose(result.intervals()[1:], firth.intervals()[1:])
    np.testing.assert_allclose(result.covariance("augmented")[1:, 1:], firth.covariance("augmented")[1:, 1:])
    centre = np.average(rows, axis=0, weights=p * (1 - p))
    assert result.standard_errors([centre]) == pytest.approx([(p @ (1 - p)) ** -0.5])
    assert result.test(0, result.intervals(0)[0, 1]).p == pytest.approx(0.05)


def test_contrasts_stay_finite_where_the_reference_level_is_separated():
    model = Binomial(np.eye(3)[:, 1:], [0, 4, 6], [9, 5, 2])
    result = fit(model, "ml", limits=[-np.inf, np.inf, np.inf], separated=[0])
    others, contrast = fit(Binomial([[0], [1]], [4, 6], [5, 2]), "ml"), [[0, -1, 1]]
    np.testing.assert_allclose(
        result.estimates([[1, 0, 0], [1, 1, 0], [1, 1, 1]]), [-np.inf, logit(4 / 9), np.nan]
    )
    np.testing.assert_allclose(result.standard_errors(contrast), others.standard_errors(1), 1e-6)
    np.testing.assert_allclose(result.intervals(contrast), others.intervals(1), 1e-6)
    assert result.test(contrast) == pytest.approx(others.test(1))
    assert expit(result.intervals(0)[0]) == pytest.approx([0, 1 - np.exp(-3.841459 / 18)])


@pytest.mark.parametrize("rows", [300, 2000, 20_000])
@pytest.mark.parametrize("method", ["firth", "ml"])
@pytest.mark.parametrize("family", [Binomial, Poisson])
def test_walks_agree_with_the_full_search(monkeypatch, family, method, rows):
    model, terms = family(*table(rows, 5)), [0, 1, 5]
    with monkeypatch.context() as patch:
        patch.setattr(profile.Profile, "__init__", None)
        quick = fit(model, method)
        intervals, tests = quick.intervals(), quick.tests(terms)
    monkeypatch.setattr("separatrix.regression.solver.fits.Walks", lambda *_: None)
    slow, tolerance = fit(model, method), 1e-7 if rows < 1000 else 1e-5
    np.testing.assert_allclose(intervals, slow.intervals(), rtol=0, atol=tolerance)
    np.testing.assert_allclose(tests, slow.tests(terms), rtol=10 * tolerance, atol=tolerance)


@pytest.mark.parametrize("method", ["firth", "flic", "flac", "mel", "ml"])
def test_blocks_storage_threads_and_empty_rows_change_nothing(monkeypatch, method):
    X, y = table(600)
    X = X.astype(np.float32)
    expected = fit(Binomial(X, y), method)
    monkeypatch.setattr(design, "BLOCK_CELLS", 1)
    monkeypatch.setattr(design, "STORED_CELLS", 1024)
    result = fit(Binomial(sparse.csr_array(np.r_[[[1e30] * 3], X]), np.r_[0, y], np.r_[0, ~y]), method)
    with ThreadPool(2) as pool:
        np.testing.assert_allclose(result.intervals(map=pool.shared_map), expected.intervals(), atol=1e-7)
        np.testing.assert_allclose(result.tests(map=pool.shared_map), expected.tests(), atol=1e-6)


def test_the_design_is_not_copied(monkeypatch):
    monkeypatch.setattr(design, "STORED_CELLS", 0)
    monkeypatch.setattr(design, "BLOCK_CELLS", 2**15)
    X, y = table(50_000, 20)
    tracemalloc.start()
    fit(Binomial(X, y)).intervals(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.75 * X.nbytes


def test_hazards_beyond_the_range_of_a_float():
    x = np.arange(300.0)
    result = fit(Cox(x[:, None], -x, np.ones(300)))
    assert np.ptp(x) * result.coef[0] > 1000
    assert np.isfinite(result.intervals()).all()


def test_a_search_that_fails_says_so(monkeypatch):
    monkeypatch.setattr(Multinomial, "compiled", lambda _: None)
    X, y = table(20)
    result = fit(model := Multinomial(X, y))
    derivatives = model.derivatives
    monkeypatch.setattr(model, "derivatives", lambda *a, **k: derivatives(*a, **k)._replace(loglik=np.nan))
    assert np.isnan(result.intervals()).all()
    assert np.isnan(result.test(1).p)
    with pytest.raises(ConvergenceError, match="did not converge"):
        fit(model)


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_exception_passes_through_the_compiled_search(monkeypatch, error):
    monkeypatch.setattr(Multinomial, "compiled", lambda _: None)
    result, calls = fit(model := Multinomial(*table(20))), []

    def fail(*_, **__):
        calls.append(1)
        raise error

    monkeypatch.setattr(model, "derivatives", fail)
    with pytest.raises(error):
        result.intervals()
    assert len(calls) == 1


X, y = table(12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Binomial(np.c_[X, 2 * X[:, 0]], y), r"at \[3\] are aliased"),
        (lambda: Binomial(X * [1, np.inf, 1], y), "X must be finite"),
        (lambda: Binomial(X, 2 * y), "failures must not be negative"),
        (lambda: Binomial(X, y[1:]), "each of the 12 rows"),
        (lambda: Poisson(X, y, weights=0 * y), "no row has a positive weight"),
        (lambda: Multinomial(X, 2 * y), "none left empty"),
        (lambda: Cox(X, X[:, 0], 0 * y), "no event"),
        (lambda: Conditional(X, y, np.arange(12)), "both a case and a control"),
        (lambda: Conditional(X, y, np.arange(12) // 6, weights=1 + y), "same within each stratum"),
        (lambda: fit(Ordinal(X, y), "flic"), "choose firth or ml"),
        (lambda: fit(Binomial(X, 0 * y), "flac"), "both successes and failures"),
        (lambda: fit(Binomial(X, y, intercept=False), "flic"), "must have one"),
        (lambda: fit(Binomial(X, y), "ml", limits=[1, 0, 0, 0]), "limits must be"),
        (lambda: fit(Binomial(X, y)).intervals(level=95), "such as 0.95"),
        (lambda: fit(Binomial(X, y)).test([1, 1]), "follows from the others"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_small_multinomial_table_is_the_same_as_risk_sets(monkeypatch):
    X, _ = table(40, 2)
    model = Multinomial(X, np.digitize(X[:, 0] + X[::-1, 1], [-1, 0.5]), weights=1 + np.arange(40) % 3 / 2)
    compiled = fit(model)
    assert compiled.is_compiled
    monkeypatch.setattr(Multinomial, "compiled", lambda _: None)
    np.testing.assert_allclose(compiled.intervals(), fit(model).intervals(), atol=1e-6)
