"""How a tuned classifier will do on new cases, from the held-out decision values that guided its choice.

The best of many candidates owes some of its score to luck. So the choice is repeated on bootstrap resamples
of the cases, and each case is judged by the candidates that win in the resamples without it (Tsamardinos,
Greasidou and Borboudakis 2018). That needs no new fit. Cases are resampled in blocks, to keep it cheap.

A resample removes a case's own loss, but its label stays in the fits that predict the other cases. On pure
noise that is the other half of the luck; with a clear signal it is little. So the correction is multiplied by
1 + a R^2, where R is the cost as a share of a constant rule's, much as in the .632+ bootstrap.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.solvers.numerics import measures
from separatrix.solvers.numerics.measures import UNKNOWN, Estimate

BLOCKS, RESAMPLES = 64, 400
DEPENDENCE = 1.5  # held-out errors share their training cases, and vary about this much more than a binomial
IN_FOLDS, ONE_OUT = (
    0.8,
    1.5,
)  # a, as fitted on 14 tables; a fold's fit has fewer cases, which offsets some luck
CONTENDERS = 12  # the most candidates that the resamples choose among: those that win most often


class Performance(NamedTuple):
    """With 95% intervals. The error and the cost per case are the population's."""

    error: Estimate
    cost: Estimate
    sensitivity: Estimate  # for the second class
    specificity: Estimate
    auc: Estimate

    def for_first_class(self) -> "Performance":
        return self._replace(sensitivity=self.specificity, specificity=self.sensitivity)


def estimate_performance(
    decision: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    costs_priors: CostsAndPriors,
    *,
    losses: np.ndarray | None = None,
    ranking: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    points: np.ndarray | None = None,
    in_folds: bool = False,
) -> Performance:
    """`decision` is (cases,), or (candidates, cases) if one was chosen, and above 0 for the second class.

    `positive` marks that class, and `weights` are above 0, without costs or priors. The rest are optional:

    - `losses`, shaped like `decision`: the choice minimised their mean, weighted by the costs and priors.
      The default is the log loss of `decision`.
    - `ranking`, likewise: values for the AUC, free of any shift between the fits that gave `decision`.
    - `groups`, (cases,) integers from 0: cases that were held out together.
    - `points`, likewise: cases with equal predictors, which any one fit would tie.
    - `in_folds`: whether the values come from folds, and not from leaving one out.
    """
    decision, side = np.atleast_2d(decision), positive.astype(np.intp)
    ranking = decision if ranking is None else np.atleast_2d(ranking)
    weights = weights / weights.max()
    stakes = weights * costs_priors.factors[side]
    groups = np.arange(len(side)) if groups is None else groups
    best, contenders, chances = 0, np.zeros(1, np.intp), np.ones((1, len(side)))
    if len(decision) > 1:
        losses = np.logaddexp(0, np.where(positive, -decision, decision)) if losses is None else losses
        best, contenders, chances = _choices(losses * stakes, groups)
    wrong = np.einsum("ki,ki->i", chances, (decision[contenders] > 0) != positive)
    if constant := min(stakes @ positive, stakes @ ~positive):
        luck = wrong - ((decision[best] > 0) != positive)
        wrong += luck * (IN_FOLDS if in_folds else ONE_OUT) * min(1.0, (stakes @ wrong) / constant) ** 2

    misses = [rate(wrong[among], weights[among], groups[among]) for among in (~positive, positive)]
    specificity, sensitivity = (Estimate(1 - miss, 1 - high, 1 - low) for miss, low, high in misses)
    if positive.all() or not positive.any():
        error = rate(wrong, weights, groups)
        cost = measures.weighted_sum([error], costs_priors.costs[side[0]])
        return Performance(error, cost, sensitivity, specificity, UNKNOWN)
    if (costs_priors.priors == costs_priors.shares).all():  # the classes' shares are then estimates too
        dearest = costs_priors.costs.max()
        error, cost = (
            rate(wrong * price, weights, groups) for price in (1, costs_priors.costs[side] / dearest)
        )
        cost = measures.weighted_sum([cost], dearest)
    else:
        prices = (1, costs_priors.costs)
        error, cost = (measures.weighted_sum(misses, price * costs_priors.priors) for price in prices)

    counts = np.empty(len(side))
    for among in (~positive, positive):
        totals = np.bincount(groups[among], weights[among])
        counts[among] = weights[among] * (totals.sum() / (totals @ totals)) / DEPENDENCE  # by Kish's size
    if min(counts @ positive, counts @ ~positive) <= 1:  # the fits without a class's one case tell nothing
        return Performance(error, cost, sensitivity, specificity, UNKNOWN)
    plain = measures.auc(ranking[best], positive, counts)
    change = _auc(ranking[contenders], positive, counts, chances) - plain.value if len(decision) > 1 else 0.0
    ties = 0.0 if points is None else _gain_from_ties(ranking[best], positive, counts, points)
    auc = np.add(plain, [change, min(change, 0), max(change, 0)]) + ties
    return Performance(error, cost, sensitivity, specificity, Estimate(*auc.clip(0, 1).tolist()))


def _choices(losses: np.ndarray, groups: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """The best candidate, the contenders, and (contenders, cases) how often each wins without the case."""
    present = np.bincount(groups) > 0
    units = int(present.sum())
    blocks = min(units, BLOCKS)
    block = (np.random.default_rng(0).permutation(units) % blocks)[np.cumsum(present) - 1][groups]
    totals = np.array([np.bincount(block, each, blocks) for each in losses])
    best = int(totals.sum(axis=1).argmin())
    if blocks == 1:
        return best, np.array([best]), np.ones((1, len(groups)))
    draws, without = _resamples(blocks)
    scores = draws @ totals.T
    wins = np.bincount(scores.argmin(axis=1))
    contenders = np.sort(np.argsort(-wins, kind="stable")[: min(CONTENDERS, np.count_nonzero(wins))])
    chosen = scores[:, contenders].argmin(axis=1) == np.arange(len(contenders))[:, None]
    return best, contenders, (chosen @ without)[:, block]


@lru_cache(maxsize=4)
def _resamples(blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """(resamples, blocks) how often each block is drawn, and weights that average over those without it."""
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return draws.astype(np.float64), (draws == 0) / (draws == 0).sum(axis=0)


def rate(values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> Estimate:
    """The mean of held-out errors, from 0 to 1, with Wilson's interval for the effective number of cases.

    That is Kish's number of groups, raised by as much as the cases of a group are seen to differ.
    """
    if not len(values):
        return UNKNOWN
    totals, sums = np.bincount(groups, weights), np.bincount(groups, weights * values)
    value = min(max(float(sums.sum() / totals.sum()), 0.0), 1.0)
    size = float(totals.sum() ** 2 / (totals @ totals))
    if len(values) > (units := np.count_nonzero(totals)) > 1:
        between = np.square(sums - value * totals).sum() * units / (units - 1)
        within = np.square(weights * (values - value)).sum()
        most = totals.sum() ** 2 / (weights @ weights)
        size = max(size, most * within / max(between, within, 1e-300))
    return Estimate(value, *map(float, measures.wilson(value, size / DEPENDENCE)))


def _auc(ranking: np.ndarray, positive: np.ndarray, counts: np.ndarray, chances: np.ndarray) -> float:
    """The AUC of the candidates that win without a pair of cases, to first order in each of the two."""
    shares = [counts * among / (counts @ among) for among in (~positive, positive)]
    value = 0.0
    for scores, chance in zip(ranking, chances, strict=True):
        rank = np.unique(scores, return_inverse=True)[1]
        negatives, positives = (np.bincount(rank, share) for share in shares)
        below, above = negatives.cumsum() - negatives / 2, 1 - positives.cumsum() + positives / 2
        area = below @ positives
        value += (chance * shares[1]) @ (below[rank] - area / 2) + (chance * shares[0]) @ (
            above[rank] - area / 2
        )
    return float(value)


def _gain_from_ties(
    scores: np.ndarray, positive: np.ndarray, counts: np.ndarray, points: np.ndarray
) -> float:
    """What the AUC gains if pairs at one point count as halves. Leaving out a case turns them all wrong."""
    negatives, positives = (counts * among / (counts @ among) for among in (~positive, positive))
    rank = np.unique(scores, return_inverse=True)[1]
    cell = np.unique(points * len(rank) + rank, return_inverse=True)[1]

    def pairs_in_order(key: np.ndarray) -> float:
        at_key = np.bincount(key, negatives)
        return float(np.bincount(key, positives) @ (at_key.cumsum() - at_key / 2))

    return pairs_in_order(points) - pairs_in_order(cell)
