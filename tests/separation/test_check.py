import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from samples import EXAMPLES, example
from scipy import sparse

import separatrix as sx

STAMP = 1_700_000_000
# Inputs of the kinds on which other tools go wrong: columns, labels, kind, limits, n_overlap
HARD = {
    "timestamps": ([[STAMP + k for k in range(6)]], [0, 0, 1, 0, 1, 1], "none", ["finite"] * 2, 1),
    "tied timestamps": (
        [[STAMP + k for k in (0, 1, 2, 2, 3)]],
        [0, 0, 1, 0, 1],
        "quasi-complete",
        ["-inf", "+inf"],
        0,
    ),
    "overlap of 1e-9": ([[1, 2, 3 + 1e-9, 3, 4, 5]], [0, 0, 0, 1, 1, 1], "none", ["finite"] * 2, 1),
    "gap of 1e-9": ([[1, 2, 3 - 1e-9, 3, 4, 5]], [0, 0, 0, 1, 1, 1], "complete", ["-inf", "+inf"], 0),
    "extreme fitted values": ([[-900, -500, -1, 1, 400, 800]], [0, 0, 1, 0, 1, 1], "none", ["finite"] * 2, 1),
    "noise beside a split": (
        [[1, 2, 5, 6], [0, 3, 3, 0]],
        [0, 0, 1, 1],
        "complete",
        ["-inf", "+inf", "undetermined"],
        0,
    ),
    "all dummies": ([[1, 1, 0, 0], [0, 0, 1, 1]], [0, 1, 0, 1], "none", ["finite", "finite", "aliased"], 1),
    "one class": ([[-1, 2, 3]], [1, 1, 1], "complete", ["+inf", "undetermined"], 0),
    "wide": ([[0, 1], [5, 3], [2, 2]], [0, 1], "complete", ["-inf", "+inf", "aliased", "aliased"], 0),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_inputs(case):
    columns, y, kind, limits, n_overlap = HARD[case]
    X = np.array(columns, float).T
    s, r = sx.check_separation(X, y), sx.min_overlap(X, y)
    assert (s.kind, list(s.coefficients.values())) == (kind, limits)
    assert (r.lower, r.upper) == (n_overlap, n_overlap)
    assert sx.verify(s.certificate, X, y).kind == kind


def test_endometrial_is_explained_with_the_finite_estimates():
    table = pd.read_csv(EXAMPLES / "endometrial.csv")
    y = table.pop("y").rename("HG")
    s = sx.check_separation(table, y)
    assert "All 13 rows with NV = 1 have HG = 1, so the coefficient of NV is +inf." in str(s)
    assert (s.culprits, s.separated_rows.tolist()) == (["NV"], np.flatnonzero(table.NV).tolist())
    rest = table.NV == 0
    fit = sm.Logit(y[rest], sm.add_constant(table[rest].drop(columns="NV"))).fit(disp=0)
    assert list(s.estimates.values()) == pytest.approx(fit.params.tolist())
    assert f"{fit.bse['EH']:.4g}" in str(s)


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(0, 2, 300) for name in "aby"})
    return table.assign(
        site=rng.choice(["east", "north", "west"], 300), x=rng.normal(size=300), z=rng.normal(size=300)
    )


@pytest.mark.parametrize(
    "make", [smf.logit, smf.probit, lambda *a: smf.glm(*a, family=sm.families.Binomial()).fit()]
)
@pytest.mark.filterwarnings("ignore")
def test_a_pure_reference_level_in_a_statsmodels_model(make, survey):
    survey.loc[survey.site == "east", "y"] = 0
    s = sx.check_separation(make("y ~ site + x", survey))
    assert s.coefficients == {
        "intercept": "-inf",
        "site[T.north]": "+inf",
        "site[T.west]": "+inf",
        "x": "finite",
    }
    assert s.culprits == ["site"]
    assert "site = east (the reference level) have y = 0" in str(s)
    assert bool(s.estimates) == (make is not smf.probit)


def test_an_interaction_is_explained_by_its_cell(survey):
    cell = (survey.a == 0) & (survey.b == 1)
    survey.loc[cell, "y"] = 1
    assert f"All {cell.sum()} rows with a = 0 and b = 1 have y = 1." in str(
        sx.check_separation(smf.logit("y ~ a * b + x", survey))
    )


def test_a_combination_is_explained_by_its_rule(survey):
    s = sx.check_separation(survey[["x", "z", "a"]], survey.x - 2 * survey.z > 1)
    assert s.culprits == ["x", "z"]
    assert "The score x - " in str(s)


def test_grouped_counts_directly_and_from_a_glm():
    dose, counts = np.array([[1.0], [2], [3], [4]]), np.array([[0, 9], [3, 4], [0, 0], [7, 0]])
    s = sx.check_separation(dose, counts)
    assert (s.kind, s.separated_rows.tolist()) == ("quasi-complete", [0, 3])
    assert sx.verify(s.certificate, dose, counts).upper == 16
    model = sm.GLM(counts[[0, 1, 3]], sm.add_constant(dose[[0, 1, 3]]), family=sm.families.Binomial())
    assert sx.check_separation(model).separated_rows.tolist() == [0, 2]


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_rare_separated_groups_are_found_among_many_rows(store):
    rng = np.random.default_rng(0)
    X, y = np.zeros((30_000, 7)), rng.random(30_000) < 0.3
    X[:, :4] = rng.normal(size=(30_000, 4))
    X[100:103, 4], y[100:103] = 1, True  # pure
    X[200:204, 5], y[200:204] = 1, [True, False, True, True]  # mixed
    X[[102, 300, 301], 6], y[300:302] = 1, False  # pure once the first group is gone
    s = sx.check_separation(store(X), y)
    assert s.separated_rows.tolist() == [100, 101, 102, 300, 301]
    assert list(s.coefficients.values())[5:] == ["+inf", "finite", "-inf"]
    assert sx.verify(s.certificate, X, y).upper == 5


def test_many_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(30, 4000))
    s = sx.check_separation(X, np.arange(30) % 2)
    assert s.kind == "complete"
    assert list(s.coefficients.values()).count("aliased") == 4001 - 30


def test_names_stay_text():
    s = sx.check_separation(pd.DataFrame({"<b>\x1b[2J": [0, 0, 1, 1]}), [0, 1, 1, 1])
    assert "\x1b" not in str(s)
    assert "&lt;b&gt;" in s._repr_html_()


def test_it_raises_and_never_guesses():
    with pytest.raises(TimeoutError):
        sx.check_separation(*example("vaso"), time_limit=0)
    with pytest.raises(sx.InputError, match="no binary model"):
        sx.check_separation(sm.OLS([1.0, 2, 3], [[1.0], [2], [4]]))
    with pytest.raises(sx.InputError, match="no column"):
        sx.check_separation(*example("vaso"), terms={"t": ["x9"]})


@pytest.mark.parametrize(
    ("name", "count"), [("vaso", 3), ("foodstamp", 6), ("hemophilia75", 6), ("birthwt", 5)]
)
def test_n_overlap_is_proved_and_its_rows_hold_the_estimate_up(name, count):
    X, y = example(name)
    r = sx.min_overlap(X, y, time_limit=None)
    assert (r.lower, r.upper, len(r.rows)) == (count, count, count)
    assert sx.check_separation(np.delete(X, r.rows, axis=0), np.delete(y, r.rows)).kind != "none"


def test_the_depth_of_a_logistic_fit_is_n_co_whatever_its_coefficients():
    X, y = example("vaso")
    assert {
        sx.regression_depth(X, y, coef, 1.0, link="logit").upper for coef in ([5, 4], [0, 0], [-900, 1])
    } == {3}


def test_a_share_that_is_fitted_exactly_is_a_zero_residual():
    X, shares = np.arange(4.0)[:, None], [0.1, 0.5, 0.6, 1.0]
    assert sx.regression_depth(X, shares, [1.0], -1.0, link="logit").upper == 1


@pytest.mark.parametrize(("star", "n_co", "kind"), [(0, 0, "complete"), (1, 1, "none")])
def test_the_nine_points_of_christmann_fischer_and_joachims(star, n_co, kind):
    X = np.array([[-1, 0, 0, 1, 1, 2, 3, 3, 3.5], [3, 1, 2, 2, 4, 1.8, 1, 3, 4]]).T
    y = np.array([0, 0, star, 0, 0, 1, 1, 1, 1])
    assert sx.min_errors(X, y).upper == sx.regression_depth(X, y, [0, 0], 0.5).lower == n_co
    assert sx.check_separation(X, y).kind == kind


def test_a_column_may_be_called_intercept():
    s = sx.check_separation(pd.DataFrame({"intercept": [1, 1, 1], "x": [0, 1, 2]}), [0, 1, 0])
    assert s.coefficients == {"(intercept)": "finite", "intercept": "aliased", "x": "finite"}


@pytest.mark.parametrize("place", [np.abs, lambda x: 7 - np.abs(x), lambda x: x + 0.1, None])
def test_n_overlap_frees_the_rows_that_share_a_value(place):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1500, 25)), rng.integers(2, size=1500)
    X[600:, 4] = 0.0
    X[:, 4] = place(X[:, 4]) if place else X[:, 4]
    sides = np.sign(X[:, 4] - X[-1, 4]) * (2 * y - 1)
    r = sx.min_overlap(X if place else sparse.csr_array(X), y, max_rounds=3, certify=True)
    assert r.upper <= min((sides > 0).sum(), (sides < 0).sum())
    assert sx.verify(r.certificate, X, y).upper == r.upper


def test_n_overlap_of_data_wider_than_they_are_long():
    X = np.random.default_rng(0).normal(size=(40, 1600))
    assert sx.min_overlap(X, np.arange(40) % 2).upper == 0


def test_grouped_rows_are_explained_in_trials():
    assert "have only successes" in str(
        sx.check_separation([[1], [2], [3], [4]], [[0, 9], [3, 4], [5, 0], [7, 0]])
    )
