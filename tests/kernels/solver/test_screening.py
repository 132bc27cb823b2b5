"""The additive screen, and the default logistic model's average with it."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import separatrix as sx
from separatrix.kernels.solver import screening, training


def log_odds(X):
    return 1.5 * X[:, 0] + X[:, 1] ** 2 - 1


def sample(rows, columns, seed, f=log_odds):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, rng.random(rows) < expit(f(X))


def test_the_matched_variances_give_the_mixture_s_posterior_means():
    estimates, precision = np.array([0.05, 0.3, -0.1, 2.0, -0.7, 0.2]), np.array([30, 5, 8, 20, 50, 9.0])
    part = np.array([0, 1, 1, 2, 4, 5])
    expected = np.empty(6)
    for kind in (0, 1):
        groups = [np.flatnonzero(part == each) for each in np.unique(part[part % 2 == kind])]
        deviations = np.sqrt(screening.VARIANCES + 1 / precision[:, None])
        evidence = np.array([norm.pdf(estimates[g, None], 0, deviations[g]).prod(axis=0) for g in groups])
        for k, group in enumerate(groups):
            others = np.delete(evidence, k, axis=0)
            posterior = evidence[k] * sum(prior * (others @ prior).prod() for prior in screening.PRIORS)
            expected[group] = screening.VARIANCES / deviations[group] ** 2 @ posterior / posterior.sum()
    variances = screening._matched_variances(precision, precision * estimates, part)
    np.testing.assert_allclose(variances / (variances + 1 / precision), expected, rtol=1e-9)


def test_noise_columns_cost_little_and_get_flat_curves():
    new, truth = sample(4000, 32, 9)
    least, excess = log_loss(truth, expit(log_odds(new))), []
    for seed in range(3):
        model = sx.TunedKernelLogistic().fit(*sample(250, 32, seed))
        excess.append(log_loss(truth, model.predict_proba(new)) - least)
        ranges = [np.ptp(curve.values) for curve in model._classifier.machines[0].curves]
        assert np.mean(ranges[2:]) < min(ranges[:2]) / 20
    assert np.mean(excess) < 0.035


@pytest.mark.parametrize("cv", [None, 3])
def test_an_interaction_is_left_to_the_kernel(cv):
    X, y = sample(600, 6, 0, lambda X: 3 * X[:, 0] * X[:, 1] + X[:, 2])
    model = sx.TunedKernelLogistic(cv=cv).fit(X, y)
    assert model.additive_share_ < 0.1 and set(model.column_weights_.to_numpy().argsort()[-3:]) == {0, 1, 2}


def test_the_curves_are_the_fit_whose_held_out_values_are_those_of_leaving_one_out(monkeypatch):
    (X, y), seen = sample(120, 3, 0), []
    X[:, 2] = X[:, 2] > 0

    def recorded(function):
        def call(*arguments):
            seen.append((arguments, function(*arguments)))
            return seen[-1][1]

        return call

    monkeypatch.setattr(screening, "_fit", recorded(screening._fit))
    monkeypatch.setattr(training, "screen", recorded(screening.screen))
    sx.TunedKernelLogistic().fit(X, y)
    ((model, Z, *_), fit), (_, screen) = seen
    rows, features = model.rows, Z[:, 1:] / np.sqrt(fit.ridge[1:])
    effects = [curve(x) for curve, x in zip(screen.curves, rows.values.T, strict=True)]
    np.testing.assert_allclose(screen.intercept + sum(effects), fit.f, atol=1e-9)
    left_out = cross_val_predict(
        LogisticRegression(), features, rows.y, cv=LeaveOneOut(), method="decision_function"
    )
    np.testing.assert_allclose(screen.held_out, left_out[rows.case_row], atol=0.1)


def test_costs_and_priors_shift_both_fits_of_the_average():
    (X, y), new = sample(800, 3, 0), sample(4000, 3, 1)[0]
    model = sx.TunedKernelLogistic(costs={True: 3}, priors={True: 0.1}).fit(X, y)
    change = model.decision_function(new) - sx.TunedKernelLogistic().fit(X, y).decision_function(new)
    assert model.additive_share_ > 0.3
    assert np.median(change) == pytest.approx(np.log(3 / 9 * (1 - y.mean()) / y.mean()), abs=0.1)
    np.testing.assert_array_equal(model.predict(sparse.csr_array(new)), model.predict(new))


@pytest.mark.parametrize("options", [{"C": 1}, {"gamma": 0.1}, {"scale": True}, {"max_rank": 2}])
def test_a_chosen_setting_gets_the_kernel_s_fit_alone(options):
    model = sx.TunedKernelLogistic(**options).fit(*sample(80, 3, 0))
    assert model.additive_share_ == 0 and not model._classifier.machines[0].curves


@pytest.mark.parametrize("given", [{"groups": np.arange(80) // 4}, {"sample_weight": 1 + np.arange(80)}])
def test_groups_and_counts_get_the_kernel_s_fit_alone(given):
    assert sx.TunedKernelLogistic().fit(*sample(80, 3, 0), **given).additive_share_ == 0


def test_a_small_table_needs_evidence_for_a_narrow_svm():
    def width(f, seed):
        model = sx.TunedSVC().fit(*sample(150, 4, seed, f))
        return 4 * model.gamma_

    assert max(width(lambda X: X[:, 0] + X[:, 1], seed) for seed in range(6)) < 0.1
    assert width(lambda X: 9 * X[:, 0] * X[:, 1], 0) > 0.2
