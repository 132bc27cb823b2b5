"""Clusters, sampling weights and dispersion, against refits, statsmodels and simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import special, stats

import separatrix as sx

FAMILIES = ["binomial", "poisson", "cox", "ordinal", "multinomial", "conditional"]


def visits(seed, subjects=60, each=4):
    rng, count = np.random.default_rng(seed), subjects * each
    subject = np.arange(count) // each
    d = pd.DataFrame({"subject": subject, "arm": subject % 2, "x": rng.normal(size=count)})
    eta = 0.5 * d.arm + 0.4 * d.x + rng.normal(size=subjects)[subject]
    latent = eta + rng.logistic(size=count)
    return d.assign(
        y=(latent > 0).astype(int),
        grade=np.digitize(latent, [-0.7, 1]),
        count=rng.poisson(np.exp(eta)),
        time=np.ceil(10 * rng.exponential(np.exp(-eta))),
        status=(rng.random(count) < 0.8).astype(int),
        w=rng.lognormal(0, 0.6, subjects)[subject],
    )


def fitted(family, d, **options):
    left = {"poisson": "count", "cox": "Surv(time, status)", "ordinal": "grade", "multinomial": "grade"}
    if family == "conditional":
        return sx.regress("y ~ x", d, family=family, strata="subject", **options)
    return sx.regress(f"{left.get(family, 'y')} ~ arm + x", d, family=family, **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_jackknife_is_close_to_refitting_without_each_cluster(family):
    d = visits(1, 50, 5).assign(count=lambda d: d["count"].clip(upper=4))
    options = {"method": "ml", "weight_type": "frequency", "sample_weight": "w"}
    fit = fitted(family, d, cluster=d.subject, method="ml", sample_weight="w")
    refits = [np.ravel(fitted(family, d[d.subject != g], **options).params.T) for g in range(50)]
    wanted = np.sqrt(np.square(refits - np.ravel(fit.params.T)).sum(axis=0) * 49 / 50)
    effects = fit._estimates.effects
    jackknife = np.sqrt(np.diag(effects.whitening.T @ effects.empirical @ effects.whitening))
    np.testing.assert_allclose(jackknife, wanted, rtol=0.12)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_unit_of_sampling_weights_and_the_order_of_rows_change_nothing(family):
    d = visits(2)
    one = fitted(family, d, sample_weight="w")
    other = fitted(family, d.assign(w=d.w / d.w.sum()).sample(frac=1, random_state=0), sample_weight="w")
    np.testing.assert_allclose(one.conf_int(), other.conf_int(), rtol=1e-5)
    assert "240 rows, with sampling weights" in " ".join(str(one).split())
    assert (one.nobs, one.weight_type) == (240, "sampling")


@pytest.mark.parametrize("family", FAMILIES[:-1])
def test_frequencies_within_clusters_are_copies(family):
    d = visits(3).assign(n=lambda d: 1 + d.index % 3)
    weighted = fitted(family, d, sample_weight="n", cluster="subject")
    copied = fitted(family, d.loc[d.index.repeat(d.n)], cluster="subject")
    np.testing.assert_allclose(weighted.bse, copied.bse, rtol=1e-5)


def test_large_tables_agree_with_the_sandwich():
    d = visits(4, 1500)
    for model in (smf.logit("y ~ arm + x", d), smf.poisson("count ~ arm + x", d)):
        given = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": d.subject})
        fit = sx.regress(given)
        assert fit.n_clusters == 1500
        np.testing.assert_allclose(fit.bse, given.bse, rtol=0.15)
        np.testing.assert_allclose(np.diag(fit.cov_params()), fit.bse**2)
    given = smf.phreg("time ~ arm + x", d, status=d.status, ties="breslow").fit(groups=d.subject)
    np.testing.assert_allclose(sx.regress(given).bse, given.bse, rtol=0.15)


def test_an_oversampled_group_keeps_its_precision():
    rng = np.random.default_rng(0)
    group, y = np.arange(4000) % 2, rng.integers(0, 2, 4000)
    fit = sx.regress(group[:, None], y, sample_weight=np.where(group, 0.1, 1.9))
    assert fit.bse["x0"] == pytest.approx(np.sqrt(4 / 1000), rel=0.02)


def test_copies_of_a_subject_add_no_certainty():
    d = visits(5, 60, 1)
    alone = sx.regress("y ~ arm + x", d, method="ml")
    copied = sx.regress("y ~ arm + x", d.loc[d.index.repeat(6)], cluster="subject", method="ml")
    np.testing.assert_allclose(copied.bse, alone.bse, rtol=0.1)
    assert "360 rows, in 60 clusters by subject" in " ".join(str(copied).split())


def test_separated_clusters_count_as_few():
    d = visits(6, 30, 1).assign(arm=lambda d: (d.subject < 2).astype(int), y=lambda d: d.y | d.arm)
    assert sx.regress("y ~ arm", d.loc[d.index.repeat(10)], cluster="subject").pvalues["arm"] > 0.05


@pytest.mark.parametrize("intervals", ["profile", "wald"])
def test_an_interval_ends_where_its_test_does(intervals):
    fit = sx.regress("y ~ arm + x", visits(7), cluster="subject", sample_weight="w", intervals=intervals)
    assert fit.conf_int(fit.pvalues["x"]).loc["x", 0] == pytest.approx(0, abs=1e-5)
    assert fit.term_tests().loc["x", "p"] == pytest.approx(fit.pvalues["x"])


def test_the_dispersion_is_pearsons():
    d = visits(8)
    given = smf.glm("count ~ arm + x", d, family=sm.families.Poisson()).fit(scale="X2")
    fit = sx.regress("count ~ arm + x", d, family="poisson", method="ml")
    assert fit.dispersion == pytest.approx(given.scale)
    assert (fit.bse.to_numpy() >= given.bse.to_numpy() * (1 - 1e-6)).all()
    np.testing.assert_allclose(sx.regress(given, method="ml").bse, given.bse, rtol=1e-5)
    plain = sx.regress("count ~ arm + x", d, family="poisson", method="ml", dispersion=1)
    np.testing.assert_allclose(plain.bse, given.bse / np.sqrt(given.scale), rtol=1e-5)


def test_separated_rows_do_not_dilute_the_dispersion():
    d = visits(9)
    rest = sx.regress("count ~ x", d[d.arm == 0], family="poisson", method="ml")
    whole = sx.regress("count ~ arm + x", d.assign(count=d["count"] * (1 - d.arm)), family="poisson")
    assert whole.dispersion == pytest.approx(rest.dispersion, rel=0.02)


def test_only_grouped_binomial_data_have_a_dispersion():
    rng = np.random.default_rng(0)
    successes = rng.binomial(20, rng.beta(2, 2, 80))
    X = rng.normal(size=(80, 1))
    assert sx.regress(X, np.c_[successes, 20 - successes]).dispersion > 3
    assert sx.regress(X, successes > 10, sample_weight=np.full(80, 20)).dispersion == 1


@pytest.mark.parametrize("cause", ["clusters", "weights", "counts"])
def test_noise_is_significant_about_once_in_twenty(cause):
    rng, pvalues = np.random.default_rng(0), []
    for _ in range(100):
        X, subject = (np.arange(200) < 100)[:, None], np.arange(200) // 5
        if cause == "clusters":
            y = rng.random(200) < special.expit(2 * rng.normal(size=40))[subject]
            fit = sx.regress(X, y, cluster=subject)
        elif cause == "weights":
            fit = sx.regress(X, rng.random(200) < 0.5, sample_weight=rng.uniform(200, 3000, 200))
        else:
            fit = sx.regress(X, rng.negative_binomial(1, 1 / 11, 200), family="poisson")
        pvalues.append(fit.pvalues["x0"])
    assert np.mean(np.less(pvalues, 0.05)) <= 0.1
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_what_cannot_be_kept_is_refused_by_name():
    d = visits(10)
    with pytest.raises(sx.InputError, match="HAC"):
        sx.regress(smf.logit("y ~ x", d).fit(disp=0, cov_type="HAC", cov_kwds={"maxlags": 2}))
    with pytest.raises(sx.InputError, match="one cluster"):
        sx.regress("y ~ x", d, cluster=np.zeros(len(d)))
    with pytest.raises(sx.InputError, match="dispersion is for counts"):
        fitted("cox", d, dispersion=2)
    with pytest.raises(sx.InputError, match="dispersion is -1"):
        fitted("poisson", d, dispersion=-1)


def test_a_models_weights_keep_their_meaning():
    d = visits(11).assign(n=3)
    for weights, column in (("freq_weights", "n"), ("var_weights", "w"), ("freq_weights", "w")):
        model = smf.glm("y ~ x", d, family=sm.families.Binomial(), **{weights: d[column]})
        np.testing.assert_allclose(sx.regress(model).bse, sx.regress("y ~ x", d, sample_weight=column).bse)
    gee = smf.gee("y ~ x", "subject", d, family=sm.families.Binomial())
    np.testing.assert_allclose(sx.regress(gee).bse, sx.regress("y ~ x", d, cluster="subject").bse)


@pytest.mark.parametrize("dispersion", [5, 10, 40, 400])
def test_a_large_design_effect_still_gives_a_separated_limit(dispersion):
    """With one rate for each group, the penalized profile is known in closed form."""
    exposed, counts = np.arange(40) < 10, np.r_[np.zeros(10), np.full(30, 5)]
    fit = sx.regress(exposed[:, None], counts, family="poisson", dispersion=dispersion)

    def profile(log_ratio):
        return log_ratio / 2 - 151 * np.log(30 + 10 * np.exp(log_ratio))

    fall = profile(fit.params["x0"]) - profile(fit.conf_int().loc["x0", 0])
    assert 2 * fall / dispersion == pytest.approx(stats.chi2.isf(0.05, 1), rel=1e-3)
