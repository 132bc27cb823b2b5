"""Among the rules with the fewest errors, one criterion chooses, whatever the seed and the way in."""

from itertools import product

import numpy as np
import pytest
from samples import example
from sklearn.linear_model import LogisticRegression

import separatrix as sx
from separatrix.fewest import finishing
from separatrix.fewest.solver import ties


def grid_table(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (45, 2))
    y = 1 * (X @ rng.standard_normal(2) / 3 + rng.logistic(size=45) > rng.standard_normal() / 2)
    y[:2] = 0, 1
    return X, y, rng.integers(1, 3, 45) if seed % 3 == 0 else np.ones(45, int)


def every_rule(X):
    """On a grid of 6 x 6, these slopes and cuts give every way to divide the points."""
    sums = np.array(list(product(range(-10, 11), repeat=2))) @ X.T
    return np.unique(
        np.vstack([row > np.append(np.unique(row), row.min() - 1)[:, None] for row in sums]), axis=0
    )


def numbers(result):
    return np.append(result.coef, result.intercept)


def test_it_has_the_fewest_expected_errors():
    choices = 0
    for seed in range(14):
        X, y, w = grid_table(seed)
        p, rules = LogisticRegression(C=1e6).fit(X, y, w).predict_proba(X)[:, 1], every_rule(X)
        counts = (rules != y) @ w
        expected = np.where(rules, 1 - p, p)[counts == counts.min()] @ w
        table = np.column_stack([X, X.sum(axis=1)]) if seed % 2 else X
        found = sx.min_errors(table, y, sample_weight=w, random_state=seed)
        assert found.lower == found.upper == counts.min()
        assert np.where(found.decision_function(table) > 0, 1 - p, p) @ w < expected.min() + 0.01
        choices += np.ptp(expected) > 0.1
    assert choices >= 5


@pytest.mark.parametrize("name", ["hemophilia75", "foodstamp", "banknotes", "haberman"])
@pytest.mark.parametrize("longest", [ties.LONGEST_SWEEP, -1.0], ids=["boxes", "heuristics"])
def test_seeds_order_labels_and_the_estimator_change_nothing(name, longest, monkeypatch):
    monkeypatch.setattr(ties, "LONGEST_SWEEP", longest)
    X, y = map(np.asarray, example(name))
    first, order = sx.min_errors(X, y), np.random.default_rng(0).permutation(len(y))
    swapped = sx.min_errors(X[order], -y[order].astype(int), random_state=1, n_jobs=1)
    model = sx.MinErrorClassifier(random_state=2).fit(np.vstack([X, X]), np.tile(y, 2))
    np.testing.assert_allclose(-numbers(swapped), numbers(first), rtol=1e-9)
    np.testing.assert_allclose(np.append(model.coef_, model.intercept_), numbers(first), rtol=1e-9)


def test_a_symmetric_table_has_one_answer():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    rules = {tuple(numbers(sx.min_errors(np.roll(X, k, 0), np.roll(y, k))).round(9)) for k in range(4)}
    assert len(rules) == 1


def test_a_row_at_the_origin_does_not_undo_the_choice():
    X, y, _ = grid_table(1)
    X = np.vstack([X - 2, [0, 0]])
    y = np.append(y, 1)
    one, two = (sx.min_errors(X[::step], y[::step], fit_intercept=False) for step in (1, -1))
    np.testing.assert_array_equal(one.coef, two.coef)


def test_costs_in_simple_ratios_tie_as_weights_do():
    for seed in range(4):
        X, y, _ = grid_table(seed)
        model = sx.MinErrorClassifier(costs=(1, 3)).fit(X, y)
        weighted = sx.min_errors(X, y, sample_weight=1 + 2 * y)
        np.testing.assert_allclose(np.append(model.coef_, model.intercept_), numbers(weighted), atol=1e-9)
        assert model.lower_ == model.upper_ == pytest.approx(weighted.upper * model.class_factors_[0], 1e-14)


def test_ctrl_c_keeps_the_proved_count(monkeypatch):
    def press(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(finishing, "break_ties", press)
    with pytest.raises(sx.Interrupted) as stop:
        sx.min_errors(*example("haberman"))
    assert (stop.value.result.lower, stop.value.result.upper) == (66, 66)
