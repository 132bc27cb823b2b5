"""`regress`, from the user's table."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pandas.testing import assert_frame_equal
from samples import EXAMPLES
from scipy import optimize, sparse, special, stats

import separatrix as sx
from separatrix.regression.solver.profile import Profile

MODEL = "outcome ~ site + age + smoker + dose"
METHODS = ["firth", "flic", "flac", "mel", "ml"]


@pytest.fixture
def clinic():
    return pd.read_csv(EXAMPLES / "clinic.csv", index_col="patient").dropna()


def numbers(fit):
    return np.column_stack([fit.params, fit.bse, fit.conf_int(), fit.pvalues])


def same(fit, other):
    np.testing.assert_allclose(numbers(fit), numbers(other), rtol=1e-5, atol=1e-6)


def test_the_table_counts_each_level_and_names_what_the_penalty_made_finite(clinic):
    fit = sx.regress(clinic.drop(columns="outcome"), clinic["outcome"])
    table, counted = (
        fit.table(),
        (clinic["outcome"] == "relapse").groupby(clinic["site"]).agg(["sum", "size"]),
    )
    site = table[table["term"] == "site"]
    assert site.index.tolist() == ["site=east", "site=north", "site=west"]
    assert site[["events", "rows"]].to_numpy().tolist() == counted.to_numpy().tolist()
    assert site["note"].tolist() == ["reference", "", "finite by the penalty"]
    assert site["odds_ratio"].tolist() == [1, *np.exp(fit.params[["site=north", "site=west"]])]
    assert "* Finite only because of the penalty: site=west." in str(fit)
    assert fit.separation.culprits == ["site"]
    assert fit.contrasts().empty


def test_grouped_data_may_have_one_row_for_each_level():
    table = pd.DataFrame({"g": ["a", "b", "c"], "s": [3, 7, 2], "f": [9, 0, 3]})
    same(sx.regress(table[["g"]], table[["s", "f"]]), sx.regress("cbind(s, f) ~ g", table))


def test_a_two_by_two_table_gets_a_half_in_each_cell():
    fit = sx.regress([[0], [1]], [[3, 9], [7, 0]])
    assert fit.table().loc["x0", "odds_ratio"] == pytest.approx(7.5 / 0.5 / (3.5 / 9.5))
    assert "10 successes in 19 trials" in " ".join(str(fit).split())


@pytest.mark.parametrize("method", METHODS)
def test_contrasts_beside_a_separated_reference_are_those_of_another_coding(clinic, method):
    def fitted(*levels):
        return sx.regress(MODEL, clinic.assign(site=pd.Categorical(clinic["site"], levels)), method=method)

    fit, columns = fitted("west", "east", "north"), ["odds_ratio", "lower", "upper", "p", "std_error"]
    assert fit.contrasts().index.tolist() == ["site: east vs north"]
    expected = fitted("north", "east", "west").table().loc["site[T.east]", columns]
    np.testing.assert_allclose(fit.contrasts()[columns].iloc[0], expected.astype(float), rtol=1e-5)
    assert "site: east vs north" in str(fit)


def test_maximum_likelihood_without_separation_is_that_of_statsmodels(clinic):
    table = clinic[clinic["site"] != "west"].assign(y=lambda t: 1 * (t["outcome"] == "relapse"))
    table["band"] = pd.cut(table["dose"], 3, labels=list("abc"))
    model = smf.glm("y ~ band + age", table, family=sm.families.Binomial(), offset=table["dose"] / 100)
    peer, fit = model.fit(tol=1e-12), sx.regress(model, method="ml", intervals="wald")
    expected = np.column_stack([peer.params, peer.bse, peer.conf_int(), peer.pvalues])
    np.testing.assert_allclose(numbers(fit), expected, rtol=1e-5)
    assert fit.llf == pytest.approx(peer.llf)
    assert fit.table()["level"].tolist() == ["", "a", "b", "c", ""]
    predicted = peer.get_prediction(table, offset=table["dose"] / 100).summary_frame()[
        ["mean", "mean_ci_lower", "mean_ci_upper"]
    ]
    np.testing.assert_allclose(fit.predict_interval(), predicted, rtol=1e-5)
    wald = peer.wald_test_terms(scalar=True).table.loc["band", "statistic"]
    assert fit.term_tests().loc["band", "statistic"] == pytest.approx(wald, rel=1e-5)
    without = smf.glm("y ~ age", table, family=sm.families.Binomial(), offset=table["dose"] / 100).fit()
    statistic = 2 * (peer.llf - without.llf)
    found = sx.regress(model, method="ml").term_tests().loc["band"]
    assert found.tolist() == pytest.approx([statistic, 2, stats.chi2.sf(statistic, 2)])


def test_maximum_likelihood_under_separation(clinic):
    fit = sx.regress(MODEL, clinic, method="ml")
    west = fit.table().loc["site[T.west]"]
    assert (west["odds_ratio"], west["upper"], west["note"]) == (np.inf, np.inf, "infinite")
    assert 1 < west["lower"] < np.inf
    assert fit.params.drop("site[T.west]").to_dict() == pytest.approx(fit.separation.estimates)
    assert fit.bse.drop("site[T.west]").to_dict() == pytest.approx(fit.separation.standard_errors, rel=1e-5)
    assert (fit.predict(clinic) == 1).tolist() == (clinic["site"] == "west").tolist()


def test_under_complete_separation_only_a_row_in_the_gap_has_no_prediction():
    fit = sx.regress([[1], [2], [4], [5]], [0, 0, 1, 1], method="ml")
    np.testing.assert_array_equal(fit.predict([[0], [2], [3], [4], [9]]), [0, 0, np.nan, 1, 1])


@pytest.mark.parametrize("seed", range(8))
def test_a_direct_maximum_of_the_penalized_likelihood_agrees(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"g": np.arange(30) % 3, "x": rng.normal(size=30).round(1), "w": rng.integers(1, 4, 30)}
    )
    table["y"] = (table["g"] == seed % 3) | (rng.logistic(size=30) < table["x"])
    X = np.column_stack([np.ones(30), table["g"] == 1, table["g"] == 2, table["x"]])
    y, w = table["y"].to_numpy(), table["w"].to_numpy()

    def highest(fixed):
        def loss(free):
            b = np.array([fixed.get(j, value) for j, value in enumerate(free)])
            p = special.expit(X @ b)
            loglik = w @ special.log_expit(np.where(y, 1, -1) * (X @ b))
            return -loglik - np.linalg.slogdet(X.T * (w * p * (1 - p)) @ X)[1] / 2

        return optimize.minimize(loss, np.zeros(4), jac="3-point", options={"gtol": 1e-7})

    fit, top = sx.regress("y ~ C(g) + x", table, sample_weight="w"), highest({})
    assert fit.separation.kind != "none"
    np.testing.assert_allclose(fit.params, top.x, atol=1e-5)
    for limit in fit.conf_int(0.1).iloc[1]:
        assert 2 * (highest({1: limit}).fun - top.fun) == pytest.approx(stats.chi2.isf(0.1, 1), abs=1e-5)
    statistic = 2 * (highest({1: 0, 2: 0}).fun - top.fun)
    assert fit.term_tests().loc["C(g)", "statistic"] == pytest.approx(statistic, abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_rows_weights_and_counts_give_one_answer(clinic, method):
    table = clinic.assign(y=1 * (clinic["outcome"] == "relapse"))
    weighted = table.groupby(["site", "smoker", "y"]).size().reset_index(name="n")
    grouped = table.groupby(["site", "smoker"])["y"].agg(s="sum", n="size").reset_index()
    fit = sx.regress("y ~ site + smoker", table, method=method)
    for other in (
        sx.regress("y ~ site + smoker", weighted, sample_weight="n", method=method),
        sx.regress("cbind(s, n - s) ~ site + smoker", grouped, method=method),
    ):
        assert_frame_equal(other.table(), fit.table(), rtol=1e-5)


@pytest.mark.parametrize("method", ["firth", "ml"])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_an_aliased_column_is_named_and_changes_nothing(clinic, method, kind):
    X = pd.get_dummies(clinic.drop(columns="outcome"), drop_first=True).astype(kind)
    more = X.assign(sum=X["age"] / 3 + X["dose"] / 7, one=1.0)
    fit, plain = (sx.regress(columns, clinic["outcome"], method=method) for columns in (more, X))
    np.testing.assert_allclose(numbers(fit)[:-2], numbers(plain), rtol=1e-6)
    assert np.isnan(numbers(fit)[-2:]).all()
    assert fit.table()["note"].tolist()[-2:] == ["aliased"] * 2
    np.testing.assert_allclose(fit.predict(more), plain.predict())
    assert sx.regress(more.iloc[:, :-1], clinic["outcome"]).params.isna().tolist()[-2:] == [False, True]


def test_predictions_find_columns_and_the_offset_by_name(clinic):
    table = clinic.assign(base=clinic["dose"] / 50)
    fit = sx.regress("outcome ~ site + center(age)", table, offset="base", method="flic")
    new = table.iloc[:5, ::-1]
    assert_frame_equal(fit.predict_interval(new), fit.predict_interval().iloc[:5])
    assert fit.predict().sum() == pytest.approx((table["outcome"] == "relapse").sum())
    plain = sx.regress(table[["age", "dose"]], table["outcome"], offset=table["base"])
    np.testing.assert_allclose(plain.predict(new, offset=new["base"]), plain.predict().iloc[:5])
    with pytest.raises(sx.InputError, match="give offset"):
        plain.predict(new)


def test_a_profile_interval_of_a_prediction_is_that_of_a_shifted_intercept(clinic):
    fit = sx.regress("outcome ~ age", clinic)
    found = fit.predict_interval(pd.DataFrame({"age": [50]}), intervals="profile")[["lower", "upper"]]
    shifted = sx.regress("outcome ~ I(age - 50)", clinic).conf_int().loc["intercept"]
    np.testing.assert_allclose(found.iloc[0], special.expit(shifted), rtol=1e-6)


def test_forms_of_input_agree_and_later_changes_to_them_do_no_harm(clinic):
    frame = pd.get_dummies(clinic.drop(columns="outcome"), drop_first=True).astype(float)
    X, y, w = np.array(frame, order="C"), np.array(clinic["outcome"] == "relapse"), np.ones(len(frame))
    expected, others = (
        sx.regress(frame, y),
        [sx.regress(form, y, sample_weight=w) for form in (X, sparse.csr_array(X))],
    )
    X[:], y[:], w[:] = 0, False, 5
    for other in [*others, pickle.loads(pickle.dumps(expected))]:
        same(other, expected)
        assert len(other.separation.separated_rows) == 10


def test_dropped_rows_keep_the_callers_positions(clinic):
    whole = pd.read_csv(EXAMPLES / "clinic.csv", index_col="patient")
    fit = sx.regress(MODEL, whole, missing="drop", method="ml")
    same(fit, sx.regress(MODEL, clinic, method="ml"))
    assert fit.predict().index.equals(clinic.index)
    assert (len(fit.dropped_rows), fit.nobs) == (3, 117)


def test_a_limit_that_fails_is_said_to_have_failed(clinic, monkeypatch):
    monkeypatch.setattr(Profile, "limit", lambda *_: (np.nan, None))
    monkeypatch.setattr("separatrix.regression.solver.fits.Walks", lambda *_: None)
    fit = sx.regress("outcome ~ age", clinic)
    with pytest.warns(RuntimeWarning, match="intercept and age did not converge"):
        fit.conf_int()
    assert set(fit.table()["note"]) == {"not converged"}
    assert "? to ?" in str(fit)
    assert "Not converged" in str(fit)


def test_the_summary_tells_of_another_maximum():
    fit = sx.regress([[0], [1], [2], [3], [30]], [0, 0, 1, 1, 1])
    assert len(fit.other_maxima) == 1
    assert fit.other_maxima.index[0] < fit.penalized_llf
    assert "at least 2 local maxima" in " ".join(str(fit).split())


def test_names_stay_text():
    fit = sx.regress(pd.DataFrame({"<b>\x1b[2J": [0, 1, 0, 1, 1]}), [0, 1, 1, 1, 1])
    assert "\x1b" not in str(fit)
    assert "&lt;b&gt;" in fit._repr_html_()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t: sx.regress(MODEL, t, method="ridge"), "choose one of 'firth'"),
        (lambda t: sx.regress(MODEL, t, intervals="exact"), "choose one of 'profile'"),
        (lambda t: sx.regress(MODEL, t).conf_int(0.95), "0.05 for 95%"),
        (lambda t: sx.regress(MODEL, t, offset="site"), "not a number"),
        (lambda t: sx.regress(t[["age"]].to_numpy(), t["outcome"]).predict([[1, 2]]), "fitted to 1"),
        (lambda t: sx.regress(MODEL, t).predict(t.assign(site="south")), "has not seen"),
        (lambda t: sx.regress(sm.Probit(t["age"] > 50, t[["dose"]])), "no plain logistic"),
        (
            lambda t: sx.regress(
                sm.GEE(
                    t["age"] > 50,
                    t[["dose"]],
                    t["site"],
                    family=sm.families.Binomial(),
                    cov_struct=sm.cov_struct.Exchangeable(),
                )
            ),
            "no plain logistic",
        ),
    ],
)
def test_refusals(clinic, call, words):
    with pytest.raises(sx.InputError, match=words):
        call(clinic)
