"""Separated, wide and badly scaled tables, with outliers and rare dummies."""

import numpy as np
import pytest
from samples import THOROUGHNESS
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

from separatrix.regression.solver import Binomial, Objective, Poisson, fit

pytestmark = pytest.mark.filterwarnings("error")


def badly_scaled(X):
    rng = np.random.default_rng(len(X))
    return (X + rng.choice([0, 1e3, 1e6], X.shape[1])) * 10.0 ** rng.uniform(-8, 8, X.shape[1])


@pytest.mark.parametrize(
    "family", ["binomial", "multinomial", "poisson", "cox", "delayed", "conditional", "ordinal"]
)
def test_every_search_converges(draw, family):
    for seed in range((10 if family == "binomial" else 1) * THOROUGHNESS):
        model, _ = draw(family, seed, hard=True, units=badly_scaled if seed % 2 else np.asarray)
        methods = ["firth"]
        if family == "binomial":
            methods += ["mel", "flac"] if 0 < model.totals.sum() < model.weights.sum() else ["mel"]
        for method in methods:
            result = fit(model, method)
            one = seed % len(result.coef)
            lower, upper = result.intervals(one)[0]
            assert -np.inf < lower < result.coef[one] < upper < np.inf, (seed, method)
            assert np.isfinite([*result.standard_errors(), *result.test(one)]).all(), (seed, method)


@pytest.mark.parametrize(("seed", "position"), [(1448, 0), (1460, 0), (1460, 3)])
def test_profiles_whose_information_is_nearly_singular(draw, seed, position):
    assert 10 < fit(draw("binomial", seed, hard=True)[0]).test(position).statistic < 100


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson", "cox", "conditional"])
def test_units_and_origins_do_not_matter(draw, family):
    for seed in range(THOROUGHNESS):
        scale = 10.0 ** (-9, 9)[(seed + len(family)) % 2]
        plain = fit(draw(family, seed)[0])
        moved = fit(draw(family, seed, units=lambda X, scale=scale: (X + 1e6) * scale)[0])
        last = len(plain.coef) - 1
        np.testing.assert_allclose(moved.intervals(last) * scale, plain.intervals(last), 1e-6, 1e-6)
        assert moved.standard_errors(last) * scale == pytest.approx(plain.standard_errors(last), rel=1e-6)
        assert moved.test(last).statistic == pytest.approx(plain.test(last).statistic, abs=1e-6)


def test_intervals_cover_under_separation():
    """A rare exposure with a large effect, which leaves an empty cell in most samples."""
    rng, count = np.random.default_rng(0), 40 * THOROUGHNESS
    covered = separated = 0
    for _ in range(count):
        X = np.c_[np.arange(50) < 8, rng.normal(size=50)]
        y = rng.random(50) < expit(X @ [3, 0.5] - 0.3)
        lower, upper = fit(Binomial(X, y)).intervals(1)[0]
        covered += lower < 3 < upper
        separated += y[:8].all()
    assert separated > count / 2
    assert covered >= 0.93 * count


@pytest.mark.parametrize(("seed", "position", "side"), [(0, 3, 1), (64, 0, 1), (156, 1, -1), (302, 5, 1)])
def test_no_random_start_finds_a_higher_branch_at_a_limit(draw, seed, position, side):
    model, twin = draw("binomial", seed, hard=True)
    result, rng = fit(model), np.random.default_rng(0)
    limit = result.intervals(position)[0, (side + 1) // 2]
    starts = result.coef + 2 * result.standard_errors() * rng.normal(size=(6, len(result.coef)))
    height = twin.maximum(True, starts, np.eye(len(result.coef))[[position]], [limit])[0]
    assert height <= result.objective - 1.92
    assert result.has_branches


@pytest.mark.parametrize("family", [Binomial, Poisson])
def test_a_separated_level_needs_no_search_for_other_maxima(family, monkeypatch):
    for seed in range(2 * THOROUGHNESS):
        rng = np.random.default_rng(seed)
        X = np.c_[
            np.eye(3)[np.digitize(range(90), [1 + 4 * (seed % 2), 40])][:, 1:], rng.normal(size=(90, 2))
        ]
        y = (rng.random(90) < expit(X[:, 2])) * X[:, :2].sum(axis=1)
        with monkeypatch.context() as patch:
            patch.setattr("separatrix.regression.solver.fits.local_maxima", None)
            quick = fit(family(X, y))
            found = quick.intervals(), quick.tests()
        with monkeypatch.context() as patch:
            patch.setattr(Objective, "is_calm", lambda *_: False)
            slow = fit(family(X, y))
            np.testing.assert_allclose(found[0], slow.intervals(), atol=1e-6)
            np.testing.assert_allclose(found[1], slow.tests(), atol=1e-6)


def test_a_first_step_that_leaves_a_narrow_branch_is_taken_again_shorter():
    """From the outermost maximum of the Wisconsin data, Wald's step lands on a branch that is too low."""
    result = fit(Binomial(*load_breast_cancer(return_X_y=True)))
    assert np.isfinite(result.intervals(5)).all()
