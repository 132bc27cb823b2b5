"""How a card does on rows that its search did not see, beside logistic regression."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from separatrix.classify.folds import Folds
from separatrix.classify.held_out import Answer, Predictions, hold_out
from separatrix.classify.measures import as_counts
from separatrix.classify.performance import Performance, measure, standard_error_of_difference
from separatrix.core.clock import Clock
from separatrix.core.threads import one_blas_thread
from separatrix.scorecards.cards import Ranking, Search


@dataclass(frozen=True)
class HeldOut:
    """The positive class is the one that points count towards."""

    card: Performance
    logistic: Performance
    standard_error: float  # of the difference between the costs
    folds: int
    different_cards: int  # how many sets of conditions the folds chose
    unproved: int  # the folds whose search ran out of time

    def summary(self) -> dict[str, Any]:
        return {
            "error": self.card.error.value,
            "cost": self.card.cost.value,
            "logistic_error": self.logistic.error.value,
            "logistic_cost": self.logistic.cost.value,
            "standard_error": self.standard_error,
            "folds": self.folds,
            "different_cards": self.different_cards,
            "unproved": self.unproved,
        }


class _Fold(NamedTuple):
    cards: Ranking
    by_card: Answer
    by_logistic: Answer


def cross_validate(search: Search, folds: Folds, clock: Clock) -> HeldOut | None:
    """Each fold finds its own candidates and its own card. None if there is no time for any."""
    costs_priors = search.costs_priors

    def fit(train: np.ndarray, test: np.ndarray, clock: Clock) -> _Fold:
        log_odds = _logistic(search, train, test, clock.part(clock.remaining / 2))
        cards, interrupted = search.run(train, clock, length=1)
        if interrupted:
            raise KeyboardInterrupt
        margins = cards.cards[0].totals(search.design.matrix[test]) - cards.cards[0].threshold + 0.5
        return _Fold(cards, Answer.at_zero(margins), Answer.at_zero(log_odds + costs_priors.shift))

    if not (done := hold_out(folds, fit, clock, shares_time=True)):
        return None
    card = Predictions.of(folds, [fold.by_card for fold in done])
    logistic = Predictions.of(folds, [fold.by_logistic for fold in done])
    return HeldOut(
        measure(card, costs_priors),
        measure(logistic, costs_priors),
        standard_error_of_difference(card, logistic, costs_priors),
        len(done),
        len({frozenset((c.columns, c.cut) for c in fold.cards.cards[0].conditions) for fold in done}),
        sum(not fold.cards.is_optimal for fold in done),
    )


def _logistic(search: Search, train: np.ndarray, test: np.ndarray, clock: Clock) -> np.ndarray:
    """The log odds of a fit to every column. A light ridge penalty keeps it finite on separated rows."""
    from scipy.optimize import minimize
    from sklearn.preprocessing import StandardScaler

    X, positive, weights = search.design.matrix, search.positive[train], as_counts(search.weights[train])
    if positive.all() or not positive.any():
        return np.full(len(test), np.inf if positive[0] else -np.inf)
    scaler = StandardScaler(with_mean=not sparse.issparse(X), copy=False)
    Z, total = scaler.fit_transform(X[train], sample_weight=weights), weights.sum()

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        f = Z @ theta[1:] + theta[0]
        loss = weights @ (np.logaddexp(0, f) - positive * f) + theta[1:] @ theta[1:] / 2
        residuals = weights * (expit(f) - positive)
        return loss / total, np.r_[residuals.sum(), residuals @ Z + theta[1:]] / total

    def stop_in_time(_: np.ndarray) -> None:
        if clock.expired:
            raise StopIteration

    with one_blas_thread():
        theta = minimize(
            objective, np.zeros(1 + X.shape[1]), method="L-BFGS-B", jac=True, callback=stop_in_time
        ).x
    return scaler.transform(X[test]) @ theta[1:] + theta[0]
