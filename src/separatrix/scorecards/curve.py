"""The logistic curve that turns a card's score into a risk."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from separatrix.scorecards.solver.search import least_log_loss


@dataclass(frozen=True)
class Curve:
    """The sample's log odds are `intercept + slope * score`."""

    intercept: float
    slope: float
    log_loss: float  # the infimum of the mean over all such curves that do not fall
    is_separated: bool  # if so, no curve reaches that, and this one is fitted to softened labels

    @classmethod
    def fit(cls, counts: np.ndarray) -> "Curve":
        """`counts` (scores from 0, 2) holds the cases of the negative class and of the positive one."""
        cases, scores = counts.sum(axis=0), np.arange(len(counts))
        shares = counts / cases.sum()
        if not cases.all():
            return cls(float(np.log((cases[1] + 1) / (cases[0] + 1))), 0.0, 0.0, True)
        if np.diff(scores @ counts / cases)[0] <= 1e-12:
            return cls(
                float(np.log(cases[1] / cases[0])), 0.0, float(least_log_loss(*shares.sum(axis=0))), False
            )
        if np.flatnonzero(counts[:, 0])[-1] > np.flatnonzero(counts[:, 1])[0]:
            return cls(*_likeliest(shares), False)
        targets = np.array([1, cases[1] + 1]) / (cases + 2)  # as in Platt (1999)
        intercept, slope, _ = _likeliest(shares @ np.column_stack([1 - targets, targets]))
        return cls(intercept, slope, float(least_log_loss(*shares.T).sum()), True)

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.intercept + self.slope * scores


def _likeliest(shares: np.ndarray) -> tuple[float, float, float]:
    """The intercept, the slope and the log loss, by Newton's method. The classes must overlap."""
    (negative, positive), features = shares.T, np.vander(np.arange(len(shares)), 2, increasing=True)

    def loss(theta: np.ndarray) -> float:
        return float(
            negative @ np.logaddexp(0, features @ theta) + positive @ np.logaddexp(0, -features @ theta)
        )

    theta = np.array([np.log(positive.sum() / negative.sum()), 0.0])
    least = null = loss(theta)
    for _ in range(200):
        p, q = expit(features @ theta), expit(-features @ theta)
        gradient = (positive * q - negative * p) @ features
        step = np.linalg.lstsq(features.T * ((negative + positive) * p * q) @ features, gradient, 1e-15)[0]
        while (trial := loss(theta + step)) > least + 1e-14 * null:
            step /= 2
        theta, least = theta + step, trial
        if gradient @ step < 1e-14 * null:
            break
    return float(theta[0]), float(theta[1]), least
