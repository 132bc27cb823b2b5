"""Cox's model with ties and delayed entry, and what follows from its fit."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import THOROUGHNESS

from separatrix.regression.solver import Cox, Objective, Ordinal, fit, profile
from separatrix.regression.solver.concordance import concordance
from separatrix.regression.solver.hazards import baseline, baseline_influences, drift, failure_curve
from separatrix.regression.solver.optimizer import point_at

FOLDER = Path(__file__).parents[1] / "references"
HEART = pd.read_csv(FOLDER / "heart/heart.csv")


@pytest.mark.parametrize("expected", json.loads((FOLDER / "heart/heart.json").read_text())["fits"])
def test_against_r(expected):
    X, (entry, time, event) = HEART[["age", "year", "transplant"]].to_numpy(), HEART.to_numpy().T[:3]
    strata, ones = HEART.surgery.to_numpy() * expected["stratified"], np.ones(len(X))
    weights = HEART.w.to_numpy() / HEART.w.mean() if expected["weighted"] else ones
    model = Cox(
        X, time, event, entry=entry, ties=expected["ties"], strata=strata, weights=weights, copies=ones
    )
    result = fit(model, "ml")
    np.testing.assert_allclose(
        [result.coef, result.standard_errors()], [expected["coef"], expected["se"]], 1e-6
    )
    assert result.loglik == pytest.approx(expected["loglik"])
    found = concordance(X @ result.coef, entry, time, event > 0, strata, weights)
    assert found == pytest.approx(expected["concordance"])

    score, information, _ = drift(model, result.theta, failure_curve(entry, time, event, ones), by_row=False)
    statistics = [*score**2 / information.diagonal(), score @ np.linalg.solve(information, score)]
    np.testing.assert_allclose(statistics, expected["zph"], 1e-5)

    curve, new = baseline(model, X, X @ result.coef, strata), np.array([5, 3, 1])
    at = np.searchsorted(curve.times[curve.strata == 0], [5, 40, 400], "right") - 1
    errors = np.sqrt(curve.variances[at] + result.standard_errors(new - curve.means[at]) ** 2)
    logs = curve.log_hazards[at] + new @ result.coef + np.outer([0, 1.959964, -1.959964], errors)
    np.testing.assert_allclose(
        np.exp(-np.exp(logs)), [expected[k] for k in ("survival", "lower", "upper")], 1e-6
    )


@pytest.mark.parametrize("name", ["cox_breast", "cox_rats"])
def test_rows_that_are_split_in_time_give_the_fit_of_coxphf(name):
    expected, table = json.loads((FOLDER / f"{name}.json").read_text()), pd.read_csv(FOLDER / f"{name}.csv")
    time, X = table.time.to_numpy(), np.tile(table[expected["columns"]], (2, 1))
    cuts = time * np.random.default_rng(0).uniform(0.01, 0.99, len(time))
    result = fit(Cox(X, np.r_[cuts, time], np.r_[0 * time, table.event], entry=np.r_[0 * time, cuts]))
    np.testing.assert_allclose(
        [result.coef, *result.intervals().T], [expected[k] for k in ("coef", "lower", "upper")], atol=1e-5
    )


@pytest.mark.parametrize("family", ["efron", "delayed", "ordinal"])
def test_the_penalized_objective_and_its_gradient(draw, family):
    for seed in range(12):
        model, twin = draw(family, seed, hard=True)
        if family == "ordinal" and model.totals.min() < 1:
            continue
        objective = Objective(model.for_penalty(), penalized=True)
        theta = model.start() + np.random.default_rng(seed).normal(size=len(model.transform)) / 20
        point, coef = point_at(objective, theta), model.transform @ theta
        assert point.loglik == pytest.approx(twin.loglik(coef))
        expected = model.transform.T @ twin.information(coef) @ model.transform
        np.testing.assert_allclose(point.information, expected, atol=1e-8 * expected.max())
        shifts = 1e-5 * np.eye(len(theta))
        slopes = [point_at(objective, theta + h).value - point_at(objective, theta - h).value for h in shifts]
        np.testing.assert_allclose(point.gradient, np.divide(slopes, 2e-5), 1e-5, 1e-5)
        scores = model.contributions(theta)(np.arange(getattr(model, "rows", None) or len(twin.y))).scores
        np.testing.assert_allclose(scores.sum(axis=0), point.score, atol=1e-8)


def test_frequencies_are_copies_under_efrons_rule():
    X, time, event = np.c_[[0.0, 1, 0, 1, 0, 1]], np.array([1, 1, 2, 2, 3, 3]), np.array([1, 1, 1, 1, 1, 0])
    counts = np.array([300, 900, 500, 70, 1, 40])
    hazards = counts * np.exp(0.7 * X[:, 0])
    expected = 0.7 * (counts * event) @ X[:, 0]
    for moment in (1, 2, 3):
        dead, count = (time == moment) & (event > 0), counts[(time == moment) & (event > 0)].sum()
        expected -= np.log(
            hazards[time >= moment].sum() - np.arange(count) / count * hazards[dead].sum()
        ).sum()
    model = Cox(X, time, event, weights=counts, ties="efron")
    assert model.derivatives(0.7 / model.transform[0]).loglik == pytest.approx(expected, rel=1e-10)


def test_a_column_that_only_tells_the_period_is_aliased():
    entry, time = np.repeat([0, 5], 4), np.array([1, 2, 3, 5, 6, 7, 8, 9])
    with pytest.raises(ValueError, match="aliased"):
        Cox(np.c_[entry, time % 2], time, np.ones(8), entry=entry)


def test_hazards_far_apart_do_not_overflow():
    x = np.arange(40.0)
    model = Cox(x[:, None], -x, np.ones(40), entry=-x - 7.5, ties="efron")
    loglik, score, information, _ = model.derivatives(30 / model.transform[0])
    assert (loglik, score[0]) == pytest.approx((0, 0), abs=1e-9)
    assert information[0, 0] / model.transform[0, 0] ** 2 == pytest.approx(39 * np.exp(-30), rel=1e-6, abs=0)


def test_concordance_against_every_pair():
    rng = np.random.default_rng(0)
    scores, time, strata, length = rng.integers(0, [[6], [9], [3], [7]], (4, 60))
    entry, event, weights = time - length - 1.0, rng.random(60) < 0.6, rng.random(60)
    outlives = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    pairs = (
        np.outer(weights * event, weights) * outlives * (entry < time[:, None]) * (strata == strata[:, None])
    )
    expected = np.average(np.sign(scores[:, None] - scores) / 2 + 0.5, weights=pairs)
    assert concordance(scores, entry, time, event, strata, weights) == pytest.approx(expected)


def test_influences_are_the_baselines_derivatives_by_the_weights():
    X, (entry, time, event) = HEART[["age"]].to_numpy(), HEART.to_numpy().T[:3]
    eta, strata, step = (
        X[:, 0] / 20,
        np.zeros(len(X), int),
        np.random.default_rng(0).normal(size=len(X)) / 1e6,
    )
    curves = [
        baseline(Cox(X, time, event, entry=entry, weights=1 + sign * step), X, eta, strata)
        for sign in (1, -1)
    ]
    change = (curves[0].log_hazards - curves[1].log_hazards)[curves[0].times <= 100][-1] / 2
    assert baseline_influences(Cox(X, time, event, entry=entry), eta, time <= 100) @ step == pytest.approx(
        change
    )


@pytest.mark.parametrize("method", ["firth", "ml"])
def test_the_walks_of_many_rows(method, monkeypatch):
    rng = np.random.default_rng(0)
    X, entry = rng.normal(size=(1500, 2)), rng.integers(0, 9, 1500)
    time = entry + np.ceil(rng.exponential(9 * np.exp(X[:, 0] / 9)))
    model = Cox(X, time, rng.random(1500) < 0.7, entry=entry, ties="efron")
    quick = fit(model, method)
    with monkeypatch.context() as patch:
        patch.setattr(profile.Profile, "__init__", None)
        limits, statistic = quick.intervals(0) - quick.coef[0], quick.test(0).statistic
    monkeypatch.setattr("separatrix.regression.solver.fits.Walks", lambda *_: None)
    slow = fit(model, method)
    np.testing.assert_allclose(limits, slow.intervals(0) - slow.coef[0], 1e-4)
    assert statistic == pytest.approx(slow.test(0).statistic, rel=2e-4)


def test_an_ordinal_class_of_little_weight_keeps_its_thresholds_apart():
    classes = np.array([0, 0, 0, 1, 2, 2, 2])
    result = fit(Ordinal(np.c_[[0.0, 1, 0, 1, 1, 0, 1]], classes, weights=np.where(classes == 1, 0.1, 1)))
    assert 0.05 < result.coef[1] - result.coef[0] < 2


@pytest.mark.parametrize("exposed", [1, 40, 500])
def test_a_group_without_events_needs_no_search_for_other_maxima(exposed, monkeypatch):
    rng = np.random.default_rng(exposed)
    X, time = np.c_[np.arange(700) < exposed, rng.uniform(size=700)], rng.exponential(size=700)
    model = Cox(X, time, X[:, 0] == 0, entry=time * rng.uniform(size=700) - 0.1)
    with monkeypatch.context() as patch:
        patch.setattr("separatrix.regression.solver.fits.local_maxima", None)
        limits = fit(model).intervals()
    monkeypatch.setattr(Objective, "is_calm", lambda *_: False)
    np.testing.assert_allclose(limits, fit(model).intervals(), atol=1e-6)


def test_exposed_rows_that_differ_widely_get_the_search(monkeypatch):
    """Whatever is skipped as calm has the limits of the full search."""
    models = []
    for seed in range(30 * THOROUGHNESS):
        rng = np.random.default_rng(seed)
        X = np.c_[np.arange(25) < 5, rng.lognormal(0, 1.3, 25)]
        models.append(Cox(X, rng.exponential(size=25), np.arange(25) >= 25 - rng.integers(4, 20)))
    quick = [fit(model).intervals() for model in models]
    monkeypatch.setattr(Objective, "is_calm", lambda *_: False)
    np.testing.assert_allclose(quick, [fit(model).intervals() for model in models], atol=1e-5)
