"""A statsmodels model is read exactly, or refused."""

import numpy as np
import pytest
import statsmodels.api as sm
from samples import example
from statsmodels.gam.api import BSplines, GLMGam

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore")

X, y = example("vaso")
DESIGN, GROUPS, BINOMIAL = sm.add_constant(X), np.arange(len(y)) // 3, sm.families.Binomial()


def gee(**options):
    return sm.GEE(y, DESIGN, GROUPS, family=BINOMIAL, **options)


def glm():
    return sm.GLM(y, DESIGN, family=BINOMIAL)


def without_data():
    result = sm.Logit(y, DESIGN).fit(disp=0)
    result.remove_data()
    return result


def test_the_weights_of_a_gee_count():
    weights = np.ones(len(y))
    weights[[3, 17, 23]] = 0
    assert sx.check_separation(gee(weights=weights)).kind == "complete"
    assert sx.check_separation(gee()).kind == "none"


@pytest.mark.parametrize(
    "make", [lambda: gee(weights=1.0 + GROUPS), gee, glm], ids=["weighted", "gee", "glm"]
)
def test_the_estimates_are_those_of_the_fit(make):
    fit = make().fit()
    assert list(sx.check_separation(fit).estimates.values()) == pytest.approx(fit.params, rel=1e-4)


def test_correlated_rows_have_a_verdict_but_no_estimates():
    s = sx.check_separation(gee(cov_struct=sm.cov_struct.Exchangeable()))
    assert (s.kind, dict(s.estimates)) == ("none", {})


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sm.OrdinalGEE(y + (X[:, 0] > 0), X, GROUPS), "OrdinalGEE may penalize or recode"),
        (lambda: sm.NominalGEE(y + (X[:, 0] > 0), DESIGN, GROUPS), "no binary model"),
        (
            lambda: GLMGam(y, DESIGN[:, :2], BSplines(X[:, 1:], [5], [3]), 1.0, BINOMIAL),
            "GLMGam may penalize",
        ),
        (lambda: glm().fit_constrained("x1 = x2"), "constrained"),
        (lambda: sm.Logit(y, DESIGN).fit_constrained("x1 = 0", disp=0), "constrained"),
        (lambda: gee(constraint=(np.array([[0.0, 1, -1]]), np.zeros(1))), "constrained"),
        (lambda: glm().fit_regularized(alpha=0.01), "no plain maximum likelihood"),
        (lambda: glm().fit_regularized(alpha=0.01, refit=True), "no plain maximum likelihood"),
        (lambda: sm.Logit(y, DESIGN).fit_regularized(alpha=1, disp=0), "no plain maximum likelihood"),
        (without_data, r"remove_data\(\)"),
        (lambda: without_data().model, r"remove_data\(\)"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(make, cause):
    model = make()
    with pytest.raises(sx.InputError, match=cause):
        sx.check_separation(model)
