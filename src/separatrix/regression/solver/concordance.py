"""Harrell's concordance, without listing the pairs."""

import numpy as np

from separatrix.regression.solver.families.cox import ordered_keys


def concordance(
    scores: np.ndarray,
    entry: np.ndarray,
    time: np.ndarray,
    is_event: np.ndarray,
    strata: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Of the pairs of an event and a row of its stratum that is then at risk and outlives it, the share in
    which the event has the higher score. Equal scores count a half. It is NaN if there is no such pair."""
    exits, entries = 2 * ordered_keys(strata, time, entry) + [~is_event, np.ones(len(time), bool)]
    delayed = np.isfinite(entry)  # such a row is taken out again for the events up to its entry
    keys = ordered_keys(strata, scores)[0]
    values, ranks = np.unique(keys, return_inverse=True)
    tops = np.zeros(strata.max() + 1, np.intp)
    np.maximum.at(tops, strata, ranks + 1)
    moments = np.r_[exits, entries[delayed]]
    order = np.argsort(-moments)
    later = np.searchsorted(-moments[order], -exits[is_event])
    bounds = np.array([ranks, ranks + 1, tops[strata]])[:, is_event]
    signed = np.r_[weights, -weights[delayed]][order]
    below = _weight_below(np.r_[ranks, ranks[delayed]][order], signed, later, bounds, len(values))
    lower, not_higher, pairs = below @ weights[is_event]
    return float((lower + not_higher) / 2 / pairs) if pairs > 1e-12 * weights.sum() else np.nan


def _weight_below(
    ranks: np.ndarray, weights: np.ndarray, counts: np.ndarray, bounds: np.ndarray, top: int
) -> np.ndarray:
    """The weight among the first `counts` items of those whose rank is below `bounds`.

    The items are split by each bit of their rank in turn, as in a wavelet matrix.
    """
    totals, start, stop = np.zeros(bounds.shape), np.zeros_like(bounds), counts + np.zeros_like(bounds)
    for bit in reversed(range(top.bit_length())):
        is_low, is_above = ranks >> bit & 1 == 0, bounds >> bit & 1 == 1
        lows, sums = np.r_[0, is_low.cumsum()], np.r_[0, (weights * is_low).cumsum()]
        totals += (sums[stop] - sums[start]) * is_above
        start, stop = (np.where(is_above, lows[-1] + end - lows[end], lows[end]) for end in (start, stop))
        order = np.argsort(~is_low, kind="stable")
        ranks, weights = ranks[order], weights[order]
    return totals
