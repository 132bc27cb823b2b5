"""`regress` for outcomes other than two classes, from the user's table."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal
from samples import THOROUGHNESS
from scipy import optimize, special, stats
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import separatrix as sx

MODELS = {
    "multinomial": ("grade ~ g + x", {"family": "multinomial"}),
    "ordinal": ("grade ~ g + x", {"family": "ordinal"}),
    "poisson": ("count ~ g + x + offset(log(time))", {"family": "poisson"}),
    "fixed effects": ("count ~ g + x", {"family": "poisson", "strata": "set"}),
    "conditional": ("event ~ g + x", {"family": "conditional", "strata": "set"}),
    "cox": ("Surv(time, event) ~ g + x", {}),
    "stratified cox": ("Surv(time, event) ~ g + x", {"strata": "set"}),
}


def study(seed=0, rows=120, *, separated=False):
    """If `separated`, level c has the lowest grade, no count and no event."""
    rng = np.random.default_rng(seed)
    g, x = rng.permutation(np.arange(rows) % 3), rng.normal(size=rows).round(1)
    spared = (g != 2) | (not separated)
    columns = {
        "g": np.array(list("abc"))[g],
        "x": x,
        "set": np.arange(rows) // 6,
        "grade": np.digitize(x + rng.logistic(size=rows), [-1, 0.5]) * spared,
        "count": rng.poisson(np.exp(x / 2)) * spared,
        "time": rng.integers(1, 9, rows),
        "event": (rng.logistic(size=rows) < x + 0.5) * 1 * spared,
    }
    return pd.DataFrame(columns)


def fitted(name, table, **options):
    formula, own = MODELS[name]
    return sx.regress(formula, table, **own, **options)


def flat(values):
    return np.ravel(np.transpose(values))


def dummies(table):
    return np.column_stack([table.g == "b", table.g == "c", table.x])


@pytest.mark.parametrize("name", MODELS)
def test_maximum_likelihood_is_that_of_statsmodels(name):
    table = study()
    X, sets = dummies(table), pd.get_dummies(table.set, dtype=float)
    model = {
        "multinomial": lambda: smf.mnlogit("grade ~ g + x", table),
        "ordinal": lambda: OrderedModel(table.grade, X, distr="logit"),
        "poisson": lambda: smf.poisson("count ~ g + x", table, exposure=table.time),
        "fixed effects": lambda: sm.Poisson(table["count"], np.c_[X, sets]),
        "conditional": lambda: ConditionalLogit(table.event.to_numpy(), X, groups=table.set.to_numpy()),
        "cox": lambda: sm.PHReg(table.time, X, table.event, ties="efron"),
        "stratified cox": lambda: sm.PHReg(table.time, X, table.event, strata=table.set, ties="efron"),
    }[name]()
    peer, fit = (
        model.fit(method="newton", disp=0),
        fitted(name, table, method="ml", intervals="wald", dispersion=1),
    )
    ours = slice(2, None) if name == "ordinal" else slice(None)
    theirs = slice(3) if name in ("ordinal", "fixed effects") else slice(None)
    for attribute in ("params", "bse", "pvalues"):
        expected = flat(getattr(peer, attribute))[theirs]
        np.testing.assert_allclose(flat(getattr(fit, attribute))[ours], expected, rtol=1e-4, atol=1e-6)
    if name == "fixed effects":
        totals = table.groupby("set")["count"].sum()
        assert fit.llf + stats.poisson.logpmf(totals, totals).sum() == pytest.approx(peer.llf)
        return
    assert fit.llf == pytest.approx(peer.llf)
    np.testing.assert_allclose(flat(sx.regress(model, method="ml").params), flat(fit.params), atol=1e-7)
    centred = X - [0, 0, table.x.mean()]
    is_relative = name not in ("multinomial", "ordinal", "poisson")
    expected = np.exp(centred @ peer.params) if is_relative else peer.predict()
    np.testing.assert_allclose(fit.predict(table.iloc[:, ::-1]), expected, rtol=1e-4)


def choices(name, table):
    """Each observation's count, its row, and the rows among which it is drawn with odds exp(row . b)."""
    X = dummies(table)
    for i, row in enumerate(table.itertuples()):
        peers = (table.set == row.set).to_numpy() | (name == "cox")
        if name == "multinomial":
            options = np.kron(np.eye(3)[:, 1:], np.r_[1, X[i]])
            yield 1, options[row.grade], options
        elif name == "fixed effects":
            yield row.count, X[i], X[peers]
        elif name != "conditional":
            yield row.event, X[i], X[peers & (table.time >= row.time)]
        elif i % 6 == 0:
            cases = X[peers & (table.event == 1)]
            subsets = combinations(np.flatnonzero(peers), len(cases))
            yield 1, cases.sum(axis=0), np.array([X[list(some)].sum(axis=0) for some in subsets])


def penalized(name, table):
    if name == "poisson":
        X = np.c_[np.ones(len(table)), dummies(table)]

        def value(b):
            means = table.time.to_numpy() * np.exp(X @ b)
            loglik = stats.poisson.logpmf(table["count"].to_numpy(), means).sum()
            return loglik + np.linalg.slogdet(X.T * means @ X)[1] / 2

        return value
    counts, chosen, lists = zip(*choices(name, table), strict=True)
    longest = max(map(len, lists))
    options = np.array([np.pad(its, ((0, longest - len(its)), (0, 0))) for its in lists])
    absent = np.array([np.where(np.arange(longest) < len(its), 0, -np.inf) for its in lists])

    def value(b):
        totals = np.logaddexp.reduce(options @ b + absent, axis=1)
        shares = np.exp(options @ b + absent - totals[:, None])
        gaps = options - np.einsum("ij,ijk->ik", shares, options)[:, None]
        information = np.einsum("i,ij,ijk,ijl->kl", counts, shares, gaps, gaps)
        return counts @ (np.array(chosen) @ b - totals) + np.linalg.slogdet(information)[1] / 2

    return value


@pytest.mark.parametrize("name", ["multinomial", "poisson", "fixed effects", "conditional", "cox"])
@pytest.mark.parametrize("seed", range(THOROUGHNESS))
def test_a_direct_maximum_of_the_penalized_likelihood_agrees(name, seed):
    table = study(seed, 48, separated=True)
    fit, value = (
        fitted(name, table, dispersion=1, ties="breslow" if name == "cox" else None),
        penalized(name, table),
    )
    size = fit.params.size

    def highest(fixed, start):
        def loss(free):
            return -value(np.array([fixed.get(j, b) for j, b in enumerate(free)]))

        return optimize.minimize(loss, start, options={"gtol": 1e-5})

    top, rows = highest({}, np.zeros(size)), fit.table(0.1).query("note != 'reference'")
    np.testing.assert_allclose(flat(fit.params), top.x, atol=1e-4)
    assert rows["note"].iloc[-2] == "finite by the penalty"
    for limit in rows[["coef_lower", "coef_upper"]].iloc[-2]:
        assert 2 * (highest({size - 2: limit}, top.x).fun - top.fun) == pytest.approx(
            stats.chi2.isf(0.1, 1), abs=1e-4
        )
    of_g = np.flatnonzero(rows["term"] == "g")
    statistic = 2 * (highest(dict.fromkeys(of_g, 0), top.x).fun - top.fun)
    assert fit.term_tests().loc["g"].tolist()[:2] == pytest.approx([statistic, len(of_g)], abs=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_under_separation_the_finite_estimates_are_those_of_the_other_rows(name):
    table = study(separated=True)
    fit, rest = fitted(name, table, method="ml"), fitted(name, table[table.g != "c"], method="ml")
    found, is_c = fit.table(), (table.g == "c").to_numpy()
    infinite = found[found["level"] == "c"]
    assert set(infinite["note"]) == {"infinite"} and (infinite["coef"] == -np.inf).all()
    assert np.isfinite(infinite["coef_upper"]).all() and (infinite["lower"] == 0).all()
    assert_frame_equal(found.drop(infinite.index), rest.table(), rtol=1e-4)
    predicted = fit.predict(table).to_numpy()
    unit = (
        fit.predict(table[~is_c]).iloc[0] / rest.predict().iloc[0]
        if fit.family != "ordinal" and "intercept" not in fit.params.index
        else 1
    )
    np.testing.assert_allclose(predicted[~is_c], rest.predict() * unit, rtol=1e-5)
    assert (predicted[is_c] == ([1, 0, 0] if predicted.ndim == 2 else 0)).all()
    assert not fit.predict_interval().isna().any(axis=None)


@pytest.mark.parametrize("name", ["multinomial", "ordinal", "conditional", "cox"])
def test_a_narrow_margin_leaves_the_finite_estimates_exact(name):
    table = study(separated=True)
    is_c = table.g == "c"
    table["dose"] = is_c * np.geomspace(1e-7, 1, len(table))
    formula, options = MODELS[name]
    fit = sx.regress(formula.replace("g +", "dose +"), table, method="ml", **options)
    rest = sx.regress(formula.replace("g +", ""), table[~is_c], method="ml", **options)
    np.testing.assert_allclose(fit.params.drop("dose"), rest.params, rtol=1e-6)
    np.testing.assert_allclose(fit.bse.drop("dose"), rest.bse, rtol=1e-6)
    assert fit.llf == pytest.approx(rest.llf)


@pytest.mark.parametrize("name", MODELS)
def test_weights_are_repeats_and_an_aliased_column_changes_nothing(name):
    table = study(1).assign(w=lambda t: t.set % 3, twice=lambda t: 2 * t.x)
    repeated = table.loc[table.index.repeat(table.w)]
    if name == "conditional":
        repeated["set"] += 100 * repeated.groupby(level=0).cumcount()
    (formula, options), quick = MODELS[name], {"method": "ml", "intervals": "wald"}
    fit = sx.regress(f"{formula} + twice", table, sample_weight="w", **quick, **options)
    found, expected = pickle.loads(pickle.dumps(fit)).table(), fitted(name, repeated, **quick)
    assert set(found["note"][found["term"] == "twice"]) == {"aliased"}
    assert_frame_equal(found[found["term"] != "twice"], expected.table(), rtol=1e-5)
    np.testing.assert_allclose(fit.predict(table), expected.predict(table), rtol=1e-6)


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_two_classes_give_logistic_regression(family):
    table = study()
    fit, binary = (sx.regress("event ~ g + x", table, family=its, method="ml") for its in (family, None))
    np.testing.assert_allclose(fit.conf_int()[1:], binary.conf_int()[1:], rtol=1e-5)
    assert_frame_equal(fit.predict_interval().xs(1, axis=1, level=1), binary.predict_interval(), rtol=1e-6)


@pytest.mark.parametrize("name", ["multinomial", "ordinal"])
def test_a_probability_has_the_interval_of_the_delta_method(name):
    fit, row = fitted(name, study(), method="ml"), pd.DataFrame({"g": ["b"], "x": [0.7]})

    def log_odds(b):
        if name == "multinomial":
            return special.logit(special.softmax(np.r_[0, b.reshape(2, 4) @ [1, 1, 0, 0.7]]))
        return special.logit(np.diff(np.r_[0, special.expit(b[:2] - b[2:] @ [1, 0, 0.7]), 1]))

    slopes = optimize.approx_fprime(flat(fit.params), log_odds)
    half = stats.norm.isf(0.05) * np.sqrt(np.diag(slopes @ fit.cov_params().to_numpy() @ slopes.T))
    expected = special.expit(log_odds(flat(fit.params)) + np.outer([0, -1, 1], half))
    np.testing.assert_allclose(fit.predict_interval(row, 0.1).iloc[0], expected.ravel(), rtol=1e-5)


@pytest.mark.parametrize("method", ["firth", "ml"])
def test_classes_beside_a_separated_first_one_are_compared_with_each_other(method):
    table = study().assign(grade=lambda t: np.where(t.x < -1, "a", np.where(t.event, "b", "c")))
    fit = sx.regress("grade ~ x", table, family="multinomial", method=method)
    assert fit.params.columns.tolist() == ["b", "c"] and fit.contrasts().index.tolist() == ["c vs b: x"]
    table["grade"] = pd.Categorical(table.grade, list("bca"))
    other, columns = (
        sx.regress("grade ~ x", table, family="multinomial", method=method),
        ["coef", "lower", "p"],
    )
    np.testing.assert_allclose(fit.contrasts()[columns], other.table()[columns].iloc[[1]], rtol=1e-4)
    np.testing.assert_allclose(fit.predict(), other.predict()[list("abc")], atol=1e-6)


def test_an_offset_in_a_formula_is_one_given_by_name():
    table = study().assign(log_time=lambda t: np.log(t.time))
    fit = sx.regress("event ~ offset(log(time)) + g", table)
    named = sx.regress("event ~ g", table, offset="log_time")
    assert_frame_equal(fit.table(), named.table())
    np.testing.assert_allclose(fit.predict(table[["g", "time"]][:9]), named.predict()[:9])
    with pytest.raises(sx.InputError, match="which is for regress"):
        sx.min_errors("event ~ offset(time) + g", table)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: fitted("poisson", t, method="flic"), "choose 'firth' or 'ml'"),
        (lambda t: fitted("poisson", t, offset="x"), "another offset"),
        (lambda t: sx.regress("event ~ g:offset(x)", t), "a term of its own"),
        (lambda t: sx.regress("event ~ x + offset(g)", t), "cannot be evaluated"),
        (lambda t: fitted("multinomial", t, offset="x"), "takes no offset"),
        (lambda t: fitted("ordinal", t).predict_interval(intervals="profile"), "no profile interval"),
        (lambda t: fitted("cox", t.assign(event=0)), "Every time is censored"),
        (lambda t: fitted("fixed effects", t.assign(count=0)), "Every count is 0"),
        (lambda t: fitted("conditional", t, sample_weight="time"), "counts a whole set"),
        (lambda t: fitted("conditional", t.assign(set=t.event)), "both a case and a control"),
        (lambda t: fitted("conditional", pd.concat([t] * 20).assign(set=1)), "need no conditioning"),
        (lambda t: sx.regress("Surv(time, event) ~ set", t, strata="set"), "nothing to estimate"),
        (lambda t: sx.regress("Surv(time, event) ~ 1", t), "nothing to estimate|no column|No column"),
        (lambda t: fitted("poisson", t, ties="efron"), "for the Cox model"),
        (lambda t: sx.regress(smf.negativebinomial("count ~ x", t)), "no plain Poisson"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(sx.InputError, match=words):
        call(study())
