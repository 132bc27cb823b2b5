import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from separatrix.classify import measures


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_a_share_has_the_interval_of_scipy(hits):
    found = measures.share(np.array([True, False]), np.array([hits, 20.0 - hits]))
    assert found == pytest.approx((hits / 20, *stats.binomtest(hits, 20).proportion_ci(method="wilson")))


@pytest.mark.parametrize("seed", range(5))
def test_auc_matches_all_pairs_of_the_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    positive, counts = rng.random(40) < 0.4, rng.integers(0, 4, 40)
    scores = rng.integers(0, 5, 40) + positive
    high, low = (np.repeat(scores[side], counts[side]) for side in (positive, ~positive))
    wins = (np.sign(high[:, None] - low) + 1) / 2
    area = wins.mean()
    deviation = np.sqrt(wins.mean(1).var(ddof=1) / len(high) + wins.mean(0).var(ddof=1) / len(low))
    half = stats.norm.ppf(0.975) * deviation / (area * (1 - area))
    expected = area, expit(logit(area) - half), expit(logit(area) + half)
    assert measures.auc(scores, positive, counts * 1.0) == pytest.approx(expected)
    false, true = measures.roc_curve(scores, positive, counts * 1.0)
    assert np.diff(false) @ (true[1:] + true[:-1]) / 2 == pytest.approx(area)


def test_separated_classes_leave_doubt_and_an_absent_class_leaves_nan():
    scores, counts = np.arange(30.0), np.full(30, 1.1)
    assert measures.auc(scores, scores >= 20, counts) == pytest.approx((1, 11 / (11 + measures.Z**2), 1))
    assert np.isnan(measures.auc(scores, scores < 0, counts)).all()
    assert np.isnan(measures.sensitivity(scores > 5, scores < 0, counts)).all()
    assert measures.specificity(scores > 5, scores < 0, counts).value == pytest.approx(0.2)


def test_intervals_of_a_population_error_and_of_a_mean_loss_cover():
    rng, priors, rates = np.random.default_rng(0), np.array([0.9, 0.1]), np.array([0.05, 0.3])
    covered, counts = [], np.ones(60)
    for _ in range(500):
        error = measures.weighted_sum([measures.share(rng.random(60) < r, counts) for r in rates], priors)
        loss = measures.mean_loss(rng.exponential(size=60), counts)
        covered.append([error.lower <= priors @ rates <= error.upper, loss.lower <= 1 <= loss.upper])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.025)
