import numpy as np
import pytest

import separatrix as sx
from separatrix.workflows.calibration import held_out
from separatrix.workflows.cases import Cases


def probabilities(X, side, labels, groups=None, **settings):
    cases = Cases(X, side, np.ones(len(side)), groups, labels, None)
    held = held_out(sx.TunedKernelLogistic(**settings).fit(X, cases.y, groups=groups), cases)
    assert held.rows.tolist() == list(range(len(side)))
    return held.probability


@pytest.mark.parametrize("labels", [["a", "b"], ["b", "a"]])
def test_probabilities_are_of_the_positive_class(labels):
    x = np.linspace(-1, 1, 60)
    assert np.corrcoef(probabilities(x[:, None], (x > 0) * 1, labels, lam=1e-3, gamma=1), x)[0, 1] > 0.8


def test_a_model_that_memorises_noise_learns_nothing_of_a_held_out_group():
    rng, groups = np.random.default_rng(0), np.arange(200) // 2
    X, side = rng.normal(size=(100, 5))[groups], rng.integers(2, size=100)[groups]
    assert np.corrcoef(probabilities(X, side, [0, 1], groups, lam=1e-5, gamma=5), side)[0, 1] < 0.3
