"""How a card does on rows that its search did not see, beside logistic regression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from separatrix.api.scorecards.cards import Search
from separatrix.core.clock import Clock
from separatrix.core.threads import one_blas_thread
from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.solvers.numerics.measures import as_counts


@dataclass(frozen=True)
class HeldOut:
    """Errors and costs are for a case from the population."""

    error: float
    cost: float
    logistic_error: float
    logistic_cost: float
    standard_error: float  # of the difference between the costs
    folds: int
    different_cards: int  # how many sets of conditions the folds chose
    unproved: int  # the folds whose search ran out of time


def cross_validate(
    search: Search,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    clock: Clock,
    costs_priors: CostsAndPriors,
) -> HeldOut:
    """Each fold finds its own cuts and its own card. The folds share the time that is left."""
    X, chosen, unproved, mistakes = search.design.matrix, set(), 0, []
    for done, (train, test) in enumerate(splits):
        train = np.unique(train[search.weights[train] > 0])
        found, interrupted = search.run(train, clock.part(clock.remaining / (len(splits) - done)), length=1)
        if interrupted:
            raise KeyboardInterrupt
        card = found.cards[0]
        chosen.add(frozenset((condition.columns, condition.cut) for condition in card.conditions))
        unproved += not found.is_optimal
        named = [card.totals(X[test]) >= card.threshold, _logistic(search, train, test, costs_priors.shift)]
        mistakes.append(np.array(named) != search.positive[test])
    rows = np.concatenate([test for _, test in splits])
    side, weights = search.positive[rows].astype(np.intp), search.weights[rows]
    errors = np.hstack(mistakes) * costs_priors.to_population[side]
    costs = errors * costs_priors.costs[side]
    error, cost = np.average([errors, costs], axis=2, weights=weights).tolist()
    variance = np.average((costs[0] - costs[1] - (cost[0] - cost[1])) ** 2, weights=weights)
    standard_error = math.sqrt(variance / as_counts(search.weights).sum())
    return HeldOut(error[0], cost[0], error[1], cost[1], standard_error, len(splits), len(chosen), unproved)


def _logistic(search: Search, train: np.ndarray, test: np.ndarray, shift: float) -> np.ndarray:
    """The Bayes rule of a fit to every column. A light ridge penalty keeps it finite on separated rows."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    X, positive, weights = search.design.matrix, search.positive[train], as_counts(search.weights[train])
    if positive.all() or not positive.any():
        return np.full(len(test), positive[0])
    scaler = StandardScaler(with_mean=not sparse.issparse(X)).fit(X[train], sample_weight=weights)
    with one_blas_thread():
        model = LogisticRegression(max_iter=1000).fit(scaler.transform(X[train]), positive, weights)
    return model.decision_function(scaler.transform(X[test])) + shift > 0
