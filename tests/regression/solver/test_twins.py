"""Every family against its slow twin, on small tables of which most are separated."""

import numpy as np
import pytest
from samples import THOROUGHNESS
from scipy import optimize, stats

from separatrix.regression.solver import Binomial, ConvergenceError, Poisson, fit

PENALIZED = ["binomial", "multinomial", "poisson", "cox", "efron", "delayed", "conditional", "ordinal"]


def check_profile(result, twin, penalized, seed):
    """One contrast's limits and test, and one joint test, lie at the height that the twin finds."""
    rng, size = np.random.default_rng(seed), len(result.coef)
    row, level = np.eye(size)[[seed % size]], rng.choice([0.8, 0.95, 0.99])
    if np.isfinite(result.coef).all() and seed % 3 == 0:
        row = rng.normal(size=(1, size))
    limits = result.intervals(row, level)[0]
    claims = [(row, [limit], stats.chi2.ppf(level, 1)) for limit in limits[np.isfinite(limits)]]
    claims += [(rows, np.zeros(len(rows)), result.test(rows).statistic) for rows in (row, np.eye(size)[-2:])]
    assert not np.isnan(limits).any()
    for fixed, values, statistic in claims:
        starts = [result.finite_coef * scale for scale in (0.1, 1)]
        # Thresholds must start in order, whichever of them is held fixed.
        if not penalized or hasattr(twin, "is_ranked"):
            starts.append(np.arange(size) - seed % size + values[0])
        height = twin.maximum(penalized, starts, fixed, values)[0]
        assert 2 * (result.objective - height) == pytest.approx(statistic, rel=2e-4, abs=2e-5)
    return limits


@pytest.mark.parametrize("family", PENALIZED)
def test_firth(draw, family):
    for seed in range((5 if family == "binomial" else 2) * THOROUGHNESS):
        model, twin = draw(family, seed)
        result = fit(model)
        height, coef = twin.maximum(True, [result.coef / 100, 1.5 * result.coef])
        assert result.objective == pytest.approx(height, abs=1e-7)
        assert any(np.allclose(coef, b, atol=1e-4) for b, _ in [(result.coef, 0), *result.other_maxima])
        assert result.loglik == pytest.approx(twin.loglik(result.coef))
        np.testing.assert_allclose(
            result.covariance(), np.linalg.inv(twin.information(result.coef)), 1e-6, 1e-9
        )
        check_profile(result, twin, True, seed)


def limits_by_linear_programmes(cone):
    def reaches(direction):
        return optimize.linprog(-direction, -cone, np.zeros(len(cone)), bounds=(-1, 1)).fun < -1e-7

    signs = {(False, False): 0, (True, False): np.inf, (False, True): -np.inf, (True, True): np.nan}
    return np.array([signs[reaches(e), reaches(-e)] for e in np.eye(cone.shape[1])], dtype=float)


@pytest.mark.parametrize("family", PENALIZED)
def test_maximum_likelihood(draw, family):
    for seed in range((4 if family in ("binomial", "ordinal") else 2) * THOROUGHNESS):
        model, twin = draw(family, seed)
        limits = limits_by_linear_programmes(twin.cone())
        result, finite = fit(model, "ml", limits=limits), limits == 0
        height, coef = twin.maximum(False, [np.arange(len(limits)) / 10, result.finite_coef / 2])
        assert result.loglik == pytest.approx(height, abs=1e-5)
        np.testing.assert_allclose(result.coef, np.where(finite, coef, limits), atol=1e-3)
        assert (np.isfinite(result.standard_errors()) == finite).all()
        found = check_profile(result, twin, False, seed)
        if not finite.all():
            limit = limits[seed % len(limits)]
            assert np.isfinite(found).tolist() == [limit >= 0, limit <= 0]
            with pytest.raises(ConvergenceError, match="runs off to infinity"):
                fit(model, "ml")
        if isinstance(model, Binomial | Poisson) and not finite.all():
            shares = twin.cone()[: 2 * len(model.weights)] @ result.finite_coef
            shares = shares.reshape(-1, 2).sum(axis=1) if family == "binomial" else shares[: len(twin.y)]
            again = fit(model, "ml", limits=limits, separated=shares > 18)
            np.testing.assert_allclose(again.coef, result.coef, atol=1e-5)
            np.testing.assert_allclose(again.standard_errors(), result.standard_errors(), rtol=1e-5)
            np.testing.assert_allclose(again.intervals(), result.intervals(), rtol=1e-5, atol=1e-5)
