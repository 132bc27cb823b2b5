import numpy as np
import pandas as pd
import pytest

import separatrix as sx
from separatrix.classify.costs import CostsAndPriors, fit_slope, probabilities


def test_bayes_rule_takes_the_cheaper_label():
    p = np.array([0.1, 0.2, 0.21, 0.9])
    options = {"costs": {"ill": 4}, "classes": ["fit", "ill"]}
    assert sx.bayes_rule(p, **options).tolist() == ["fit", "fit", "ill", "ill"]
    assert sx.bayes_rule(np.column_stack([1 - p, p]), **options).tolist() == ["fit", "fit", "ill", "ill"]
    assert sx.bayes_rule(p).tolist() == [0, 0, 0, 1]


def test_gckl_and_ckl_are_expected_losses():
    f, p = np.array([-2.0, 0.5]), np.array([0.25, 0.5])
    assert sx.gckl(f, p) == pytest.approx((0.25 * 3 + 0.5 * 0.5 + 0.5 * 1.5) / 2)
    assert sx.gckl(f, p, class_factors=(2, 4)) == pytest.approx((4 * 0.75 + 4 * 0.25 + 2 * 0.75) / 2)
    fitted = 1 / (1 + np.exp(-f))
    assert sx.ckl(f, p) == pytest.approx(-np.mean(p * np.log(fitted) + (1 - p) * np.log(1 - fitted)))


@pytest.mark.parametrize("call", [lambda: sx.bayes_rule([1.2]), lambda: sx.ckl([0, 1], [0.5])])
def test_bad_probabilities_are_refused(call):
    with pytest.raises(sx.InputError):
        call()


@pytest.mark.parametrize("cost", [1, 3, 0.1, 1e6])
def test_probabilities_obey_the_rule_even_at_the_boundary(cost):
    f = np.array([-5, -1e-300, 0, 1e-300, 1e-17, 800])
    p = probabilities(f, 1e-3, np.array([1, cost]))
    assert (sx.bayes_rule(p, costs={1: cost}) == (f > 0)).all()


def test_slope_is_recovered_from_a_biased_sample():
    rng = np.random.default_rng(0)
    f = rng.normal(size=200_000)
    y = np.where(rng.random(len(f)) < probabilities(f, 2.0, np.array([1, 4.0]))[:, 1], 1.0, -1.0)
    kept = (y > 0) | (rng.random(len(f)) < 0.3)
    costs_priors = CostsAndPriors.read({1: 4}, {1: (y > 0).mean()}, np.arange(2), np.bincount(y[kept] > 0))
    assert fit_slope(f[kept], y[kept], np.ones(kept.sum()), costs_priors) == pytest.approx(2, rel=0.03)


def test_bayes_rule_takes_a_cost_matrix_in_any_form():
    p, classes = np.random.default_rng(0).dirichlet(np.ones(3), 200), ["a", "b", "c"]
    matrix = np.array([[0, 1, 9], [2, 0, 1], [1, 5, 0]])
    naive = [min(classes, key=lambda label: row @ matrix[:, classes.index(label)]) for row in p]
    frame = pd.DataFrame(matrix, classes, classes).iloc[::-1, [1, 0, 2]]
    for costs in (matrix, matrix.tolist(), frame, {"a": {"c": 9}, "b": {"a": 2}, "c": {"b": 5}}):
        assert sx.bayes_rule(p, costs=costs, classes=classes).tolist() == naive
    assert (sx.bayes_rule(p, costs={2: 3}) == (p * [1, 1, 3]).argmax(axis=1)).all()
    corrected = sx.bayes_rule(p, priors={0: 0.8}, shares=[0.2, 0.2, 0.6])
    assert (corrected == (p * [4, 0.25, 0.25]).argmax(axis=1)).all()


@pytest.mark.parametrize(
    "costs", [[[1, 2], [3, 0]], [[0, -1], [1, 0]], [[0, 0], [1, 0]], [[0, 1, 1], [1, 0, 1]], {0: {7: 1}}]
)
def test_bad_cost_matrices_are_refused(costs):
    with pytest.raises(sx.InputError, match="costs"):
        sx.bayes_rule([0.5], costs=costs)
