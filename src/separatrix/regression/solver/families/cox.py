"""Cox's partial likelihood, with Efron's rule for ties or Breslow's, and with delayed entry.

Each event *draws* a row from a risk set. With the rows in order of falling time and no delayed entry, each
risk set is the one before and some more rows. Under Efron's rule the j-th of d tied events draws from a
mixture of two: j / d of the risk set, and the remaining part of that set without the tied rows.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from separatrix.regression.solver.design import OrthonormalDesign, column, require
from separatrix.regression.solver.likelihood import (
    CONCAVE,
    Contributions,
    Derivatives,
    Likelihood,
    squared_norms,
)
from separatrix.regression.solver.risk_sets import Mixtures, Network, stabbing

TIES = ("efron", "breslow")
RUN = 1.02  # Efron's terms from j to this times j are summed by two of Gauss's points, to 11 digits
_BY_ROW = ("order", "time", "entry", "offset", "log_weights", "events", "tied")


class Cox(Likelihood):
    """Rows at risk in (entry, time], with log hazard ratio X b + offset.

    `event` is 1 for an event and 0 for a censored time. Each of the `strata` has its own baseline hazard.
    X has no constant column, nor any that is constant within every risk set. There is one coefficient for
    each column. This family keeps a sorted copy of X.

    Efron's rule counts a row as so many tied events as it has `copies`. By default those are its weight,
    which is then a frequency. For sampling weights pass ones.
    """

    def __init__(
        self,
        X: Any,
        time: Any,
        event: Any,
        *,
        entry: Any = None,
        ties: str = "breslow",
        strata: Any = None,
        weights: Any = None,
        copies: Any = None,
        offset: Any = None,
    ) -> None:
        rows = np.shape(X)[0]
        time, event = column(time, rows, "time", signed=True), column(event, rows, "event")
        weights = column(weights, rows, "weights", 1.0)
        entry = column(entry, rows, "entry", signed=True) if entry is not None else np.full(rows, -np.inf)
        require(ties in TIES, f'ties must be "efron" or "breslow", not {ties!r}')
        require((entry < time).all(), "each row must enter before its time")
        require(np.isin(event, (0, 1)).all(), "events must be coded 1, and the other rows 0")
        require(weights @ event > 0, "there is no event, so nothing can be estimated")
        codes = stratum_codes(strata, rows)
        before, last = event_ranges(codes, entry, time, weights * event > 0)
        order = np.lexsort((event, -time, codes))
        order = order[((weights > 0) & (last > before))[order]]  # the rows that are ever at risk
        # A stratum falls into periods that no row spans, and a column may be constant within each.
        spans = np.bincount(before[order] + 1, minlength=last.max() + 1) - np.bincount(last[order])
        periods = (spans.cumsum() == 0).cumsum()[last[order] - 1]
        self.rows, self.order, self.time, self.entry = rows, order, time[order], entry[order]
        self.codes = np.cumsum(np.diff(periods, prepend=periods[0]) != 0)
        self.offset = column(offset, rows, "offset", signed=True)[order]
        self.log_weights, self.events = np.log(weights[order]), (weights * event)[order]
        copies = weights if copies is None else column(copies, rows, "copies")
        self.tied = (copies * event * (ties == "efron"))[order]
        self._find_risk_sets()

        X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)[order]
        design = OrthonormalDesign(
            X - X[self.first][self.first.cumsum() - 1], weights[order], intercept=False
        )
        self.Z, self.transform = design.whole(), design.transform
        alike = np.flatnonzero(np.ptp(X[self.events > 0], axis=0) == 0)
        self.spared = [j for j in alike.tolist() if len(np.unique(X[:, j])) == 2]  # a side has no event

    def _find_risk_sets(self) -> None:
        """Set the network, and for each term its node, its time's number and the weight of its draws."""
        self.first = np.r_[True, np.diff(self.codes) != 0]
        starts = np.flatnonzero(self.first | np.r_[True, np.diff(self.time) != 0])
        sums = [np.add.reduceat(part, starts) for part in (self.events, self.tied, (self.events > 0) * 1)]
        has_event = sums[0] > 0
        totals, tied, count = (part[has_event] for part in sums)
        self.ends = (np.r_[starts[1:], len(self.time)] - 1)[has_event]  # the last row of each event time
        self.network, whole, survivors = self._nodes(self.ends - count * (tied > 1.5))
        times, parts, shares = _efron_terms(np.maximum(np.round(tied), 1))
        nodes, mixed = whole[times], parts < 1
        others, parts = survivors[times[mixed]], parts[mixed]
        log_parts = np.log(parts), np.where(others < 0, -np.inf, np.log1p(-parts))
        nodes[mixed] = self.network.join(nodes[mixed], np.where(others < 0, nodes[mixed], others), log_parts)
        self.term_nodes, self.term_times, self.term_draws = nodes, times, totals[times] * shares
        self.draws = np.bincount(nodes, self.term_draws, self.network.size)

    def _nodes(self, spared: np.ndarray) -> tuple[Network, np.ndarray, np.ndarray]:
        """At each event time, the nodes of the rows at risk: all, and those up to the row `spared`."""
        ends, codes = self.ends, self.first.cumsum() - 1
        if np.isneginf(self.entry).all():
            has_survivors = spared >= np.flatnonzero(self.first)[codes[ends]]
            return Network(slice(None), self.first), ends, np.where(has_survivors, spared, -1)
        places = np.c_[spared, ends].ravel()
        is_own = np.c_[spared < ends, np.ones(len(ends), bool)].ravel()
        times, entries = ordered_keys(codes, -self.time, -self.entry)
        low = np.searchsorted(places[is_own], np.arange(len(codes)))
        high = np.asarray(np.searchsorted(times[ends].repeat(2)[is_own], entries)) - 1
        network, nodes = stabbing(low, high, int(is_own.sum()))
        survivors, whole = nodes[is_own.cumsum() - 1].reshape(-1, 2).T
        return network, whole, survivors

    def without(self, separated: np.ndarray) -> Self:
        """`separated` numbers each row's part of its stratum. Hazards stay comparable within a part."""
        other, by = copy.copy(self), np.argsort(separated[self.order], kind="stable")
        vars(other).update({name: getattr(self, name)[by] for name in _BY_ROW})
        other.codes, other.Z = separated[other.order], self.Z[:, by]
        other._find_risk_sets()
        return other

    def scaled(self, factors: np.ndarray) -> Self:
        """The likelihood with the terms of each event time multiplied by its factor."""
        other = copy.copy(self)
        other.events = self.events * factors[self.event_times]
        other.term_draws = self.term_draws * factors[self.term_times]
        other.draws = np.bincount(self.term_nodes, other.term_draws, self.network.size)
        return other

    @property
    def event_times(self) -> np.ndarray:
        """For a row with an event, the number of its time."""
        return np.searchsorted(self.ends[:-1], np.arange(len(self.order)))

    def start(self) -> np.ndarray:
        weights, offset = np.exp(self.log_weights), self.offset
        return self.Z @ (weights * (offset[self.first][self.first.cumsum() - 1] - offset)) / weights.sum()

    @property
    def _linked(self) -> np.ndarray:
        """Z at each link's row. `take` keeps each column's values together, where an index would not."""
        members = self.network.members
        return self.Z if isinstance(members, slice) else self.Z.take(members, axis=1)

    def mixtures(self, eta: np.ndarray) -> Mixtures:
        return Mixtures(self.network, eta + self.log_weights)

    def derivatives(self, theta: np.ndarray) -> Derivatives:
        return self._pass(theta)[0]

    def slope(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """The log likelihood and the score alone, which cost far less than the information."""
        return self._slope(theta)[:2]

    def _slope(self, theta: np.ndarray) -> tuple[float, np.ndarray, Mixtures, np.ndarray]:
        eta, network = theta @ self.Z + self.offset, self.network
        sets = self.mixtures(eta)
        flows = sets.downward(self.draws.copy())
        expected = network.by_row((flows * sets.share)[: network.links], len(eta))
        return self.events @ eta - self.draws @ sets.totals, self.Z @ (self.events - expected), sets, flows

    def _pass(self, theta: np.ndarray) -> tuple[Derivatives, np.ndarray]:
        loglik, score, sets, flows = self._slope(theta)
        own = self._linked
        gaps, spread = sets.gaps(sets.means(own), own), sets.share * sets.rest
        weights = spread * flows
        scaled = gaps * np.sqrt(weights)

        def penalty_score(root: np.ndarray) -> np.ndarray:
            white = root @ gaps
            distances = squared_norms(white)
            traces = sets.gaps(sets.upward(spread * distances), 0.0)
            later = sets.downward(sets.ungapped(white * weights))
            crossed = spread * np.einsum("ij,ij->j", white, later)
            return gaps @ (weights * ((sets.rest - sets.share) * distances + traces) / 2 + crossed)

        return Derivatives(loglik, score, scaled @ scaled.T, penalty_score), scaled

    def largest_variance(self, root: np.ndarray) -> float:
        """A bound on the variance of the difference between two linear predictors of a stratum."""
        white, starts = root @ self.Z, np.flatnonzero(self.first)
        sizes = np.diff(starts, append=len(self.first))
        white -= (np.add.reduceat(white, starts, axis=1) / sizes).repeat(sizes, axis=1)
        return 4 * float(squared_norms(white).max())

    def is_calm(self, theta: np.ndarray, root: np.ndarray) -> bool:
        """A group without events expects at most half of one at a maximum, and the objective is concave in
        its coefficient wherever that is so. So only the variances given that coefficient count."""
        if len(self.spared) == 1:
            own = root @ self.transform[self.spared[0]]
            root = root - np.outer(own, own @ root) / (own @ own)
        return self.largest_variance(root) < CONCAVE

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        yield self._pass(theta)[1]

    def contributions(self, theta: np.ndarray) -> Callable[[np.ndarray], Contributions]:
        places = np.full(self.rows, -1)  # a row that is never at risk takes the zeros that are appended
        places[self.order] = np.arange(len(self.order))
        scores, factors, residuals, variances = (
            np.concatenate([part, np.zeros_like(part[:1])]) for part in self._sorted_contributions(theta)
        )
        return lambda at: Contributions(
            scores[places[at]], factors[None, places[at]], residuals[places[at]], variances[places[at]]
        )

    def by_time(self, values: np.ndarray) -> np.ndarray:
        """For each event time, the sum over its draws of their nodes' `values`."""
        starts = np.flatnonzero(np.diff(self.term_times, prepend=-1))
        return np.add.reduceat(values[..., self.term_nodes] * self.term_draws, starts, axis=-1)

    def _sorted_contributions(self, theta: np.ndarray) -> list[np.ndarray]:
        """Score residuals, one factor for each row, martingale residuals, and the expected events."""
        sets, rows = self.mixtures(theta @ self.Z + self.offset), len(self.order)
        means, expected = sets.means(self._linked), sets.of_rows(self.draws, rows)
        exposure = expected * self.Z - sets.of_rows(means * self.draws, rows)
        centres = self.by_time(means) / (self.by_time(np.ones(self.network.size)) + 1e-300)
        scores = self.events * (self.Z - centres[:, self.event_times]) - exposure
        return [scores.T, (exposure / np.sqrt(expected + 1e-300)).T, self.events - expected, expected]


def _efron_terms(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For times with `counts` tied events, each term's time, its j / d, and its share of the time's draws."""
    edges = np.unique(np.floor(RUN ** np.arange(-1, np.log(counts.max()) / np.log(RUN) + 2)))
    runs = np.searchsorted(edges, counts)
    times = np.arange(len(counts)).repeat(runs)
    run = np.arange(len(times)) - (runs.cumsum() - runs)[times]
    lengths = np.minimum(edges[run + 1], counts[times]) - edges[run]
    reach = np.sqrt((lengths**2 - 1) / 12)[:, None] * [-1, 1]
    points = (edges[run] + (lengths + 1) / 2)[:, None] + reach
    weights = np.c_[np.maximum(lengths / 2, 1), (lengths > 1) * lengths / 2]
    times = times.repeat(2)[weights.ravel() > 0]
    return times, points[weights > 0] / counts[times], weights[weights > 0] / counts[times]


def event_ranges(codes: np.ndarray, entry: np.ndarray, time: np.ndarray, is_event: np.ndarray) -> np.ndarray:
    """With all strata's event times numbered in turn, a row is at risk from the first number to the second.

    The second is not included.
    """
    keys = ordered_keys(codes, entry, time)
    return np.searchsorted(np.unique(keys[1][is_event]), keys, "right")


def ordered_keys(codes: np.ndarray, *times: np.ndarray) -> np.ndarray:
    """For each of `times`, whole numbers that are ordered by stratum, and then by time."""
    values, ranks = np.unique(np.concatenate(times), return_inverse=True)
    return codes * len(values) + ranks.reshape(len(times), -1)


def stratum_codes(strata: Any, rows: int) -> np.ndarray:
    if strata is None:
        return np.zeros(rows, dtype=np.intp)
    require(np.shape(strata) == (rows,), f"strata must have one value for each of the {rows} rows")
    return np.unique(strata, return_inverse=True)[1]
