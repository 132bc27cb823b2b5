"""Costs and priors as pairs, which hold when a tool recodes the labels."""

import numpy as np
import pytest
from samples import example
from sklearn.ensemble import VotingClassifier

import separatrix as sx

X, y = example("vaso")
LABELS = y.astype(int) + 1


@pytest.mark.parametrize("pair", [tuple, list, np.array])
@pytest.mark.parametrize("kind", [sx.MinErrorClassifier, sx.TunedSVC, sx.TunedKernelLogistic])
def test_a_pair_follows_the_sorted_labels(kind, pair, tmp_path):
    expected = kind(costs={1: 10}, priors={2: 0.25}).fit(X, LABELS)
    model = kind(costs=pair([10, 1]), priors=pair([0.75, 0.25]))
    voted = VotingClassifier([("only", model)]).fit(X, LABELS)
    np.testing.assert_array_equal(voted.estimators_[0].class_factors_, expected.class_factors_)
    np.testing.assert_array_equal(voted.predict(X), expected.predict(X))
    model.fit(X, LABELS).save(tmp_path / "model")
    assert sx.load_model(tmp_path / "model").costs == {1: 10, 2: 1}


def test_the_bayes_rule_takes_a_pair():
    assert sx.bayes_rule([0.1, 0.3], costs=(1, 4)).tolist() == [0, 1]


@pytest.mark.parametrize("costs", [(1, 0), (1,), "ab", 3, np.ones((2, 2))])
def test_anything_else_is_refused(costs):
    with pytest.raises(sx.InputError, match="costs"):
        sx.MinErrorClassifier(costs=costs).fit(X, y)


def test_a_pair_needs_two_classes():
    with pytest.raises(sx.InputError, match="3 numbers"):
        sx.TunedSVC(costs=np.array([1, 2])).fit(X, np.arange(len(X)) % 3)
