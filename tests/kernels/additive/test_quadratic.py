import numpy as np
from scipy.special import expit

import separatrix as sx
from separatrix.kernels.additive import training


def test_tuning_on_the_quadratic_agrees_with_the_exact_score(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (4000, 3))
    y = rng.random(4000) < expit(2 * np.sin(2 * X[:, 0]) + X[:, 1])
    quick = sx.TunedKernelLogistic(kernel="additive").fit(X, y)
    monkeypatch.setattr(training, "CASES_PER_FEATURE", np.inf)
    exact = sx.TunedKernelLogistic(kernel="additive").fit(X, y)
    assert 0 < abs(quick.score_ - exact.score_) < 1e-3
    assert np.abs(quick.predict_proba(X) - exact.predict_proba(X)).mean() < 0.003
