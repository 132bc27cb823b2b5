"""Each criterion against leaving rows out by brute force, or against its formula, on scikit-learn's fits."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.svm import SVC

import separatrix as sx
from separatrix.kernels.solver import criteria
from separatrix.kernels.solver.functions import Kernel
from separatrix.kernels.solver.points import Vectors

N, GAMMA, C = 70, 0.4, 2.0
FIXED = {"C": C, "gamma": GAMMA, "scale": False, "tol": 1e-5}


class Case:
    def __init__(self, weighted, tied=False):
        rng = np.random.default_rng(5)
        self.X = rng.integers(4, size=(N, 2)) * 1.0 if tied else rng.normal(size=(N, 2))
        self.y = np.where(self.X[:, 0] - self.X[:, 1] + rng.normal(size=N) > 0, 1, -1)
        self.w = rng.uniform(0.5, 2, N) if weighted else np.ones(N)
        self.costs_priors = {"costs": {1: 5}, "priors": {1: 0.3}} if weighted else {}
        share = self.w[self.y > 0].sum() / self.w.sum()
        self.L = np.where(self.y > 0, 5 * 0.3 / share, 0.7 / (1 - share)) / 2.2 if weighted else np.ones(N)
        self.shift = np.log(self.L[self.y > 0][0] / self.L[self.y < 0][0])
        values, vectors = np.linalg.eigh(np.exp(-GAMMA * cdist(self.X, self.X, "sqeuclidean")))
        self.G = vectors * np.sqrt(values.clip(0))

    def fit(self, kind, criterion, **options):
        return kind(criterion, **FIXED, **self.costs_priors, **options).fit(self.X, self.y, self.w)

    def svm(self, rows):
        """Margins and alphas of all rows, from a fit to some."""
        twin = SVC(C=C, gamma=GAMMA, tol=1e-9).fit(self.X[rows], self.y[rows], (self.w * self.L)[rows])
        alpha = np.zeros(N)
        alpha[rows[twin.support_]] = np.abs(twin.dual_coef_[0])
        return self.y * twin.decision_function(self.X), alpha

    def log_odds(self, rows):
        twin = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10)
        return twin.fit(self.G[rows], self.y[rows], self.w[rows]).decision_function(self.G)

    def mean(self, values):
        return np.average(values * self.L, weights=self.w)


EVERY = np.arange(N)
both_forms = pytest.mark.parametrize("weighted", [False, True])


@both_forms
@pytest.mark.parametrize("tied", [False, True])
def test_cv_is_the_ramp_of_refitted_folds(weighted, tied):
    case, margins = Case(weighted, tied), np.empty(N)
    for train, test in KFold(4).split(case.X):
        margins[test] = case.svm(train)[0][test]
    model = case.fit(sx.TunedSVC, "cv", cv=KFold(4))
    assert model.score_ == pytest.approx(case.mean(np.clip(0.5 - margins, 0, 1)), abs=1e-4)
    wrong = np.empty(N)
    for train, test in KFold(4).split(case.X):  # a whole fit takes its class factors from its own rows
        refit = sx.TunedSVC(**FIXED, **case.costs_priors).fit(case.X[train], case.y[train], case.w[train])
        wrong[test] = refit.predict(case.X[test]) != case.y[test]
    assert model.estimated_cost_ == pytest.approx(case.mean(wrong) * (2.2 if weighted else 1))


@both_forms
def test_svm_gacv_and_xi_alpha_follow_their_formulas(weighted):
    case = Case(weighted)
    margins, alpha = case.svm(EVERY)
    hinge = np.maximum(1 - margins, 0)
    gacv = case.mean(hinge + np.where(margins < -1, 2, 1) * alpha)
    assert case.fit(sx.TunedSVC, "gacv").score_ == pytest.approx(gacv, rel=1e-3)
    model = case.fit(sx.TunedSVC, "xi-alpha")
    assert model.score_ == pytest.approx(case.mean(alpha + hinge >= 1))
    assert model.gacv_ == pytest.approx(gacv, rel=1e-3)


@both_forms
def test_span_and_xi_alpha_against_leaving_one_out(weighted):
    case = Case(weighted)
    margins, alpha = case.svm(EVERY)

    def status(alpha):
        return (alpha > 1e-7) * 1 + (alpha > C * case.w * case.L - 1e-7)

    refits = [case.svm(np.delete(EVERY, i)) for i in EVERY]
    left_out = np.array([refits[i][0][i] for i in EVERY])
    steady = np.array([np.delete(status(refits[i][1]) == status(alpha), i).all() for i in EVERY])
    free, bounded = np.flatnonzero(status(alpha) == 1), np.flatnonzero(status(alpha) == 2)
    estimate = margins - alpha * criteria.squared_spans(
        Kernel("rbf", GAMMA), Vectors.of(case.X), free, bounded
    )
    assert (steady & (alpha > 0)).any()
    np.testing.assert_allclose(estimate[steady], left_out[steady], atol=1e-4)
    score = case.fit(sx.TunedSVC, "span").score_
    assert score == pytest.approx(case.mean(np.clip(0.5 - estimate, 0, 1)), abs=1e-3)
    assert score == pytest.approx(case.mean(np.clip(0.5 - left_out, 0, 1)), abs=0.04)
    wrong = left_out < 0
    assert criteria.xi_alpha(margins[wrong], alpha[wrong], 1.0, case.w[wrong], rho=2) == pytest.approx(1)


@both_forms
@pytest.mark.parametrize("tied", [False, True])
def test_logistic_criteria_against_leaving_one_out(weighted, tied):
    case = Case(weighted, tied)
    left_out = np.array([case.log_odds(np.delete(EVERY, i))[i] for i in EVERY])
    loss = case.mean(np.logaddexp(0, -case.y * (left_out + case.shift)))
    assert case.fit(sx.TunedKernelLogistic, "alo").score_ == pytest.approx(loss, rel=0.005)
    assert case.fit(sx.TunedKernelLogistic, "cv", cv=KFold(N)).score_ == pytest.approx(loss, rel=1e-5)
    # GACV puts averages in place of each row's own leverage, so it is only roughly right.
    gacv = case.fit(sx.TunedKernelLogistic, "gacv").score_
    assert gacv == pytest.approx(loss, rel=0.2)
    assert case.fit(sx.TunedKernelLogistic, "ran-gacv").score_ == pytest.approx(gacv, rel=0.1)


def test_logistic_gacv_follows_its_formula():
    case = Case(weighted=False)
    f, t, Z = case.log_odds(EVERY), case.y > 0, np.column_stack([case.G, np.ones(N)])
    p = expit(f)
    W = np.diag(p * (1 - p))
    H = Z @ np.linalg.inv(Z.T @ W @ Z + np.diag([1 / C] * N + [0])) @ Z.T
    gacv = np.mean(np.logaddexp(0, f) - t * f) + H.trace() / N * (t @ (t - p)) / (N - (W @ H).trace())
    assert case.fit(sx.TunedKernelLogistic, "alo").gacv_ == pytest.approx(gacv, rel=1e-5)


@pytest.mark.parametrize(
    ("kind", "criterion"),
    [(sx.TunedSVC, name) for name in ("cv", "gacv", "xi-alpha", "span")]
    + [(sx.TunedKernelLogistic, name) for name in ("alo", "gacv", "ran-gacv")],
)
def test_scores_survive_swapping_the_labels(kind, criterion):
    case = Case(weighted=True)
    options = {**FIXED, "cv": KFold(3) if criterion == "cv" else None}
    one = kind(criterion, costs={1: 3}, **options).fit(case.X, case.y, case.w)
    other = kind(criterion, costs={-1: 3}, **options).fit(case.X, -case.y, case.w)
    assert one.score_ == pytest.approx(other.score_, rel=0.1 if criterion == "ran-gacv" else 1e-3)
