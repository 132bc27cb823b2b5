import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.folds import Folds, stratified_splits
from separatrix.classify.held_out import Answer, Predictions, hold_out
from separatrix.classify.performance import measure
from separatrix.core.clock import Clock


def dealt(labels, weights=None, units=None, count=10):
    weights = np.ones(len(labels)) if weights is None else weights
    return Folds.dealt(labels, weights, np.arange(len(labels)) if units is None else units, count, 0)


def performance(folds, decide, costs=None, priors=None):
    answers = hold_out(folds, lambda a, b, _: Answer.at_zero(decide(a, b)), Clock(None), shares_time=False)
    stakes = CostsAndPriors.read(costs, priors, np.arange(2), np.bincount(folds.labels, folds.weights))
    return measure(Predictions.of(folds, answers), stakes)


def test_folds_are_stratified_and_keep_units_whole():
    labels, rows = np.repeat([0, 1], [93, 7]), np.arange(100)
    tests = [test for _, test in stratified_splits(labels, rows, None, 5, 0)]
    assert [len(test) for test in tests] == [20] * 5 and {labels[test].sum() for test in tests} == {1, 2}
    for train, test in stratified_splits(labels, rows, rows // 4, 5, 0):
        assert not set(train // 4) & set(test // 4)


def test_one_fold_of_a_large_table_is_enough_unless_a_class_is_rare():
    rows = np.arange(30_000)
    assert [len(dealt(1 * (rows < events), count=5).splits) for events in (9000, 100, 3)] == [1, 5, 3]


def test_the_measures_are_the_plain_ones_and_the_auc_stays_within_folds():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    x, w = y - 0.5 + rng.normal(size=200), rng.lognormal(size=200)
    folds = dealt(y, w)
    measured = performance(folds, lambda _, test: x[test], {1: 3}, {1: 0.1})
    misses = np.array([np.average(((x > 0) != y)[y == side], weights=w[y == side]) for side in (0, 1)])
    areas = [roc_auc_score(y[test], x[test], sample_weight=w[test]) for _, test in folds.splits]
    pairs = [np.bincount(y[test], w[test]).prod() for _, test in folds.splits]
    auc = np.average(areas, weights=pairs)
    expected = [misses @ [0.9, 0.1], misses @ [0.9, 0.3], 1 - misses[1], 1 - misses[0], auc]
    assert np.array(measured)[:, 0] == pytest.approx(expected)
    assert performance(folds, lambda _, test: x[test] + test[0]).auc == pytest.approx(measured.auc)


def test_the_majority_of_equal_classes_is_right_half_the_time():
    y = np.arange(50) % 2
    measured = performance(dealt(y), lambda train, test: np.full(len(test), y[train].mean() - 0.5))
    assert (measured.error.value, measured.auc.value) == pytest.approx((0.5, 0.5))


@pytest.mark.parametrize(("copies", "spread"), [(1, 0), (3, 0), (1, 0.7)])
def test_intervals_hold_for_a_rule_that_follows_noise(copies, spread):
    rng, units, runs = np.random.default_rng(0), np.arange(100).repeat(copies), []
    y = units % 2
    for _ in range(150):
        X, w = rng.normal(size=(100, 50))[units], rng.lognormal(0, spread, len(y))
        signed = X * (w * (2 * y - 1))[:, None]
        measured = performance(dealt(y, w, units), lambda a, b, X=X, signed=signed: X[b] @ signed[a].sum(0))
        runs.append([measured.error, measured.auc])
    value, lower, upper = np.transpose(runs)
    assert value.mean(axis=1) == pytest.approx(0.5, abs=0.02)
    assert ((lower < 0.5) & (upper > 0.5)).mean(axis=1).min() > 0.92
