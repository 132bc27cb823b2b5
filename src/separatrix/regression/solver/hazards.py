"""What follows from a Cox fit: its baseline hazards, and the test that its hazards are proportional."""

from typing import NamedTuple

import numpy as np

from separatrix.regression.solver.families.cox import Cox
from separatrix.regression.solver.likelihood import inverse_root
from separatrix.regression.solver.risk_sets import Mixtures, Network


class Baseline(NamedTuple):
    """A line for each event time, in order of stratum and then of time. Efron's rule carries over to it."""

    strata: np.ndarray
    times: np.ndarray
    log_hazards: np.ndarray  # cumulative, where the linear predictor is 0
    variances: np.ndarray  # of those, if the coefficients were known
    means: np.ndarray  # (times, columns) minus their derivatives by the coefficients


def baseline(model: Cox, X: np.ndarray, eta: np.ndarray, strata: np.ndarray) -> Baseline:
    """`X`, the linear predictors `eta` and the `strata` have a value for each of the caller's rows."""
    sets, of_times = model.mixtures(eta[model.order]), strata[model.order[model.ends]]
    terms = np.lexsort((-model.term_times, of_times[model.term_times]))
    nodes, times = model.term_nodes[terms], model.term_times[terms]
    chains = Network(len(terms))
    links = chains.chain(np.arange(len(terms)), np.diff(of_times[times], prepend=-1) != 0)
    steps, last = np.log(model.term_draws[terms]) - sets.totals[nodes], np.diff(times, append=-1) != 0
    sums, squares = Mixtures(chains, steps), Mixtures(chains, steps - sets.totals[nodes])
    means = sums.means(sets.means(X[model.order])[nodes])
    return Baseline(
        of_times[times[last]],
        model.time[model.ends[times[last]]],
        sums.totals[links[last]],
        np.exp(squares.totals - 2 * sums.totals)[links[last]],
        means[links[last]],
    )


def baseline_influences(model: Cox, eta: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """What each row adds to the log of the baseline hazard, over the times of rows that are counted."""
    sets, rates = model.mixtures(eta[model.order]), np.zeros(model.network.size)
    nodes = model.term_nodes[is_counted[model.order[model.ends]][model.term_times]]
    rates[nodes] = np.exp(sets.totals[nodes].min() - sets.totals[nodes])
    rates /= rates @ model.draws
    own = (model.by_time(rates) / model.by_time(np.ones(len(rates))))[model.event_times] * model.events
    return np.bincount(model.order, own - sets.of_rows(rates * model.draws), model.rows)


def failure_curve(entry: np.ndarray, time: np.ndarray, events: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One less Kaplan and Meier's estimate, just before each row's time."""
    moments, at = np.unique(time, return_inverse=True)
    entered = np.bincount(np.searchsorted(moments, entry, "right"), weights, len(moments))
    left = np.bincount(at, weights, len(moments))
    at_risk = entered.cumsum() - left.cumsum() + left
    hazards = np.bincount(at, events) / np.where(at_risk > 0, at_risk, 1)
    return 1 - np.cumprod(np.r_[1, np.maximum(1 - hazards, 0)])[at]


class Drift(NamedTuple):
    """The score for coefficients that change with a function of time, with the constant ones estimated."""

    score: np.ndarray  # (k,) for the coefficients, not for theta
    information: np.ndarray  # (k, k)
    scores: np.ndarray | None  # (rows, k) each row's part


def drift(model: Cox, theta: np.ndarray, clock: np.ndarray, *, by_row: bool) -> Drift:
    """Grambsch and Therneau's (1994) test, exactly. `clock` is 0 or more at each row's time."""
    factors = clock[model.order[model.ends]]
    models = [model.scaled(factors**power) for power in range(3)]
    plain, first, second = (scaled.derivatives(theta) for scaled in models)
    root, back = inverse_root(plain.information), np.linalg.inv(model.transform)
    explained = root.T @ (root @ first.information)
    scores = None
    if by_row:
        constant, changing = (m.contributions(theta)(np.arange(model.rows)).scores for m in models[:2])
        scores = (changing - constant @ explained) @ back
    information = back.T @ (second.information - first.information @ explained) @ back
    return Drift((first.score - plain.score @ explained) @ back, information, scores)
