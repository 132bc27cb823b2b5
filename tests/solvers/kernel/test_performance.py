"""The estimates from held-out values, beside their definitions."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import recall_score, roc_auc_score

from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.solvers.kernel.performance import estimate_performance


def performance(decision, positive, weights=None, costs=None, priors=None, **options):
    weights = np.ones(len(positive)) if weights is None else weights
    stakes = CostsAndPriors.read(costs, priors, np.arange(2), np.bincount(positive, weights))
    return estimate_performance(decision, positive, weights, stakes, **options)


def sample(n=200, candidates=1, seed=0):
    rng = np.random.default_rng(seed)
    positive = rng.random(n) < 0.4
    return positive - 0.5 + rng.normal(size=(candidates, n)), positive


def test_one_candidate_gives_the_plain_measures():
    (decision,), positive = sample()
    decision, w = decision.round(1), np.linspace(1, 3, 200)
    hits = recall_score(positive, decision > 0, sample_weight=w, average=None)
    found = performance(decision, positive, w, costs={1: 3}, priors={1: 0.1})
    expected = [(1 - hits) @ [0.9, 0.1], (1 - hits) @ [0.9, 0.3], hits[1], hits[0]]
    expected.append(roc_auc_score(positive, decision, sample_weight=w))
    assert [estimate.value for estimate in found] == pytest.approx(expected)
    assert np.array(performance(np.array([decision] * 2), positive, w))[2:] == pytest.approx(
        np.array(found)[2:]
    )
    wilson = binomtest(20, 100).proportion_ci(method="wilson")  # 150 held-out cases count as 100
    assert performance(np.arange(150) - 29.5, np.arange(150) >= 60).error[1:] == pytest.approx(wilson)


def test_weights_and_copies_do_not_narrow_the_intervals():
    (decision,), positive = sample()
    once, at = np.array(performance(decision, positive)), np.arange(200).repeat(4)
    assert np.array(performance(decision, positive, np.full(200, 4.0))) == pytest.approx(once)
    assert np.array(performance(decision[at], positive[at], groups=at)) == pytest.approx(once, abs=1e-3)


@pytest.mark.parametrize(("gap", "caution"), [(0.0, 0.07), (1.0, 0.035)])  # it overshoots on balanced noise
def test_the_best_of_many_columns_gets_its_error_on_new_cases(gap, caution):
    """Each candidate is the nearer class mean in one column, and every column is as good as any other."""
    rng, positive, figures = np.random.default_rng(0), np.arange(60) % 2 > 0, []
    sign = 2 * positive - 1
    for _ in range(120):
        X = rng.normal(size=(20, 60)) + gap * sign / 2
        low, high = ((X @ among)[:, None] - X * among for among in (~positive, positive))
        low, high = low / (30 - ~positive), high / (30 - positive)
        decision = (high - low) * (X - (high + low) / 2)
        losses = np.logaddexp(0, -sign * decision)
        best = losses.sum(axis=1).argmin()
        truth = norm.cdf((X[best].mean() * np.array([-1, 1])) - gap / 2).mean()
        value, lower, upper = performance(decision, positive, losses=losses).error
        figures.append((value - truth, np.mean(sign * decision[best] < 0) - truth, lower <= truth <= upper))
    corrected, plain, coverage = np.mean(figures, axis=0)
    assert plain < -0.07 and -0.02 < corrected < caution and coverage > 0.92


def test_cases_at_one_point_are_tied_for_the_auc():
    rng = np.random.default_rng(0)
    points = rng.integers(4, size=300)
    positive = rng.random(300) < 0.2 + points / 5
    left_out = points - 1.5 - 0.01 * positive
    assert performance(left_out, positive, points=points).auc.value == pytest.approx(
        roc_auc_score(positive, points)
    )
