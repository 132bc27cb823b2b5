"""The additive model beside a dense twin: a Gaussian process on all the rows, with no basis."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.model_selection import KFold

import separatrix as sx
from separatrix.kernels.additive import scores, search

PAIRS = [("stage", "site")]


def table(n=140, seed=0):
    """Tied values, few enough that a spline needs no approximation, and a column that nearly repeats one."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.choice([0, 1, 2, 4, 5, 8], n),
            "stage": rng.integers(1, 6, n),
            "site": rng.choice(["east", "north", "west"], n),
            "smokes": rng.integers(0, 2, n),
        }
    )
    X["tobacco"] = np.where(np.arange(n) == 0, 1 - X.smokes, X.smokes) * 20.0
    f = np.sin(X.dose / 1.5) + (X.site == "west") * (X.stage - 2.5) + X.smokes - 0.7
    return X, 1 * (rng.random(n) < expit(f)).to_numpy(), rng.uniform(0.5, 2, n)


def kernels(x, w):
    """A column's straight kernel and its bend's, both centred over the rows."""
    values, at = np.unique(x, return_inverse=True)
    shares = np.bincount(at, w) / w.sum()
    line, bend = 2 * np.eye(len(values)), np.zeros((len(values),) * 2)
    if x.dtype.kind in "if" and len(values) > 2:
        t, mass = (values - values[0]) / np.ptp(values), 0.9 * shares + 0.1 / len(values)
        line = np.outer(t, t) / np.cov(t, aweights=mass, ddof=0)
        low, high = np.minimum.outer(t, t), np.maximum.outer(t, t)
        T = np.vander(t, 2)
        off_line = np.eye(len(t)) - T @ np.linalg.solve(T.T * mass @ T, T.T * mass)
        bend = off_line @ (low**2 * high / 2 - low**3 / 6) @ off_line.T  # the integrated Wiener process
        bend *= 0.2**2 / (mass @ bend.diagonal())
    return [centred(K[np.ix_(at, at)], w) for K in (line, bend)]


def centred(K, w):
    less_mean = np.eye(len(w)) - w / w.sum()
    return less_mean @ K @ less_mean.T


def priors(X, w, lambdas, least=0.0):
    """Each term's prior covariance between the rows."""
    parts = {name: kernels(X[name].to_numpy(), w) for name in X}
    for a, b in PAIRS:
        straight = parts[a][0] * parts[b][0]
        parts[f"{a}:{b}"] = centred(straight, w), centred(sum(parts[a]) * sum(parts[b]) - straight, w)
    C = (1 / (2 * w.sum() * lambdas[["lam_line", "lam_bend"]])).fillna(0)
    return {k: max(C.lam_line[k], least) * line + C.lam_bend[k] * bend for k, (line, bend) in parts.items()}


def dense_fit(K, y, w):
    """c and f = b + K c, from the conditions c = w (y - p) and sum c = 0."""
    c, b = np.zeros(len(y)), 0.0
    for _ in range(12):
        p = expit(b + K @ c)
        W = w * p * (1 - p)
        jacobian = np.block([[np.eye(len(y)) + W[:, None] * K, W[:, None]], [np.ones(len(y)), 0]])
        step = np.linalg.solve(jacobian, np.r_[w * (y - p) - c, -c.sum()])
        c, b = c + step[:-1], b + step[-1]
    return c, b + K @ c


def additive(*args, **options):
    return sx.TunedKernelLogistic(*args, kernel="additive", interactions=PAIRS, n_jobs=1, **options)


def log_loss(f, y, w):
    return np.average(np.logaddexp(0, f) - y * f, weights=w)


@pytest.fixture(autouse=True)
def rows_are_cases(monkeypatch):
    monkeypatch.setattr("separatrix.kernels.classifiers.merge_copies", lambda X, labels, weights: weights)


@pytest.mark.parametrize("options", [{"lam": 1e-3}, {}, {"criterion": "gacv"}])
def test_fit_effects_and_bands(options):
    X, y, w = table()
    model = additive(**options).fit(X, y, w)
    w = w * w.sum() / (w @ w)  # sampling weights count by their effective size
    terms, wide = priors(X, w, model.terms_), priors(X, w, model.terms_, least=0.25)
    c, f = dense_fit(sum(terms.values()), y, w)
    np.testing.assert_allclose(model.decision_function(X), f, atol=2e-5)

    def precision(K):  # of the working response, with a flat prior on the constant
        inverse = np.linalg.inv(K + np.diag(1 / (w * expit(f) * expit(-f))))
        return inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()

    for name, K in terms.items():
        columns = name.split(":")
        found = model.effect(name).set_axis([*columns, "effect", "lower", "upper"], axis=1)
        found = X[columns].merge(found, how="left")
        variance = np.diag(wide[name] - wide[name] @ precision(sum(wide.values())) @ wide[name])
        np.testing.assert_allclose(found.effect, K @ c, atol=2e-5)
        np.testing.assert_allclose(found.upper - found.effect, norm.ppf(0.975) * np.sqrt(variance), atol=2e-5)
        size, freedom = (
            np.sqrt(np.average((K @ c) ** 2, weights=w)),
            np.sum(K * precision(sum(terms.values()))),
        )
        np.testing.assert_allclose(model.terms_.loc[name, ["sd", "df"]], [size, freedom], atol=2e-5)


def test_criteria_against_refitting():
    X, y, w = table(70)
    alo, gacv, cv = (additive(*each, lam=5e-3).fit(X, y, w) for each in [["alo"], ["gacv"], []])
    cv = cv.set_params(cv=KFold(4)).fit(X, y, w)
    K, rows = sum(priors(X, w, alo.terms_).values()), np.arange(len(y))
    left_out = np.array([dense_fit(K, y, w * (rows != i))[1][i] for i in rows])
    assert alo.score_ == pytest.approx(log_loss(left_out, y, w), rel=0.005)
    assert gacv.score_ == pytest.approx(log_loss(left_out, y, w), rel=0.03)
    folds = [dense_fit(K, y, w * np.isin(rows, kept))[1][held] for kept, held in KFold(4).split(X)]
    assert cv.score_ == pytest.approx(log_loss(np.concatenate(folds), y, w), rel=1e-4)


@pytest.mark.parametrize("criterion", ["alo", "gacv", "ran-gacv", "cv"])
def test_derivatives_against_differences(criterion, monkeypatch):
    slopes = []

    def compare(scorer, common, on_step):
        at, along = np.random.default_rng(0).normal(size=(2, len(common.log_C)))
        before, here, after = (scorer(at + k * along, None, differentiate=True) for k in (-0.02, 0, 0.02))
        slopes.extend([here.gradient @ along, (after.score - before.score) / 0.04])
        return common

    monkeypatch.setattr(search, "tune_parts", compare)
    monkeypatch.setattr(scores, "SEARCH_TOLERANCE", 1e-16)
    additive(criterion, costs={1: 3}).fit(*table())
    assert slopes[0] == pytest.approx(slopes[1], rel=0.002)
