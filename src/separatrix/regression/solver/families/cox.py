"""Cox's partial likelihood, with Efron's rule for ties or Breslow's, and with delayed entry.

Each event *draws* a row from a risk set. With the rows in order of falling time and no delayed entry, each
risk set is the one before and some more rows. Under Efron's rule the j-th of d tied events draws from a
mixture of two: j / d of the risk set, and the remaining part of that set without the tied rows.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from separatrix.core.routines import Packed, Routine
from separatrix.regression.solver.cox_kernel import RiskSets, add_risk_sets, state_length
from separatrix.regression.solver.design import OrthonormalDesign, column, require
from separatrix.regression.solver.likelihood import (
    QUICK,
    Contributions,
    Derivatives,
    Likelihood,
    are_diffuse,
    run_in_blocks,
    squared_norms,
)
from separatrix.regression.solver.points import Point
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
        self.is_delayed, entry = entry is not None, column(entry, rows, "entry", -np.inf, signed=True)
        require(ties in TIES, f'ties must be "efron" or "breslow", not {ties!r}')
        require((entry < time).all(), "each row must enter before its time")
        require((event == (event > 0)).all(), "events must be coded 1, and the other rows 0")
        require(weights @ event > 0, "there is no event, so nothing can be estimated")
        codes = stratum_codes(strata, rows)
        before, last = event_ranges(codes, entry, time, (events := weights * event) > 0)
        order = np.lexsort((event, -time, codes))
        order = order[((weights > 0) & (last > before))[order]]  # the rows that are ever at risk
        self.codes = codes[order]
        if (
            self.is_delayed
        ):  # a stratum falls into periods that no row spans, and a column may be constant in each
            spans = np.bincount(before[order] + 1, minlength=last.max() + 1) - np.bincount(last[order])
            self.codes = (spans.cumsum() == 0).cumsum()[last[order] - 1]
        self.rows, self.order, self.time, self.entry = rows, order, time[order], entry[order]
        self.offset = column(offset, rows, "offset", signed=True)[order]
        self.log_weights, self.events = np.log(weights[order]), events[order]
        copies = weights if copies is None else column(copies, rows, "copies")
        self.tied = (copies * event * (ties == "efron"))[order]
        self._find_risk_sets()

        X = np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)[order]
        design = OrthonormalDesign(X - X[self.leaders], weights[order], intercept=False)
        self.Z, self.transform = np.asfortranarray(design.whole()), design.transform
        differs = X[self.events.argmax()] != X
        alike = (~differs[self.events > 0].any(axis=0)).nonzero()[0].tolist()
        self.spared = [j for j in alike if len(set(X[differs[:, j], j].tolist())) == 1]  # a side has no event

    def _find_risk_sets(self) -> None:
        """Set the network, and for each term its node, its time's number and the weight of its draws."""
        self.first = _begins_run(self.codes)
        self.leaders = self.first.nonzero()[0][self.first.cumsum() - 1]  # the first row of each row's stratum
        with_event, runs = self.events.nonzero()[0], (self.first | _begins_run(self.time)).cumsum()
        starts = _begins_run(runs[with_event]).nonzero()[0]
        totals, tied = (np.add.reduceat(part[with_event], starts) for part in (self.events, self.tied))
        self.ends = (
            runs.searchsorted(runs[with_event[starts]], "right") - 1
        )  # the last row of each event time
        is_tied = tied > 1.5
        self.network, nodes, survivors = self._nodes(np.where(is_tied, with_event[starts] - 1, self.ends))
        times = np.arange(len(nodes))
        if is_tied.any():
            times, parts, shares = _efron_terms(np.maximum(np.round(tied), 1))
            nodes, totals, mixed = nodes[times], totals[times] * shares, parts < 1
            others, parts = survivors[times[mixed]], parts[mixed]
            both = parts, (1 - parts) * (others >= 0)
            nodes[mixed] = self.network.join(nodes[mixed], np.where(others < 0, nodes[mixed], others), both)
        self.term_nodes, self.term_times, self.term_draws = nodes, times, totals
        self.draws = np.bincount(nodes, totals, self.network.size)

    def _nodes(self, spared: np.ndarray) -> tuple[Network, np.ndarray, np.ndarray]:
        """At each event time, the nodes of the rows at risk: all, and those up to the row `spared`."""
        ends = self.ends
        if not self.is_delayed:
            links = (network := Network(len(self.first))).chain(np.arange(len(self.first)), self.first)
            return network, links[ends], np.where(spared >= self.leaders[ends], links[spared], -1)
        codes = self.first.cumsum() - 1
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
        return self.Z @ (weights * (offset[self.leaders] - offset)) / weights.sum()

    @property
    def state_length(self) -> int:  # type: ignore[override]
        return state_length(self.network.rows, self.network.joins.number, len(self.Z))

    def mixtures(self, eta: np.ndarray) -> Mixtures:
        return Mixtures(self.network, eta + self.log_weights)

    def derivatives(self, theta: np.ndarray, *, informed: bool = True) -> Derivatives:
        return run_in_blocks(add_risk_sets, self._blocks, theta, np.empty(self.state_length), informed)

    def compiled(self) -> tuple[Routine, Packed] | None:
        return (add_risk_sets, *self._blocks()) if self.network.size * len(self.Z) ** 2 <= QUICK else None

    def _blocks(self) -> tuple[Packed]:
        arrays = map(np.ascontiguousarray, (self.Z.T, self.offset, self.log_weights, self.events, self.draws))
        return (Packed(RiskSets(Packed(self.network.joins), len(self.Z), *arrays)),)  # type: ignore[arg-type]

    def _joins(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a line of `states` for each point, the joins' weights and gaps."""
        count, size = self.network.joins.number, len(self.Z)
        return states[:, :count], states[:, count : count * (1 + size)].reshape(-1, count, size)

    def _states(self, thetas: np.ndarray) -> np.ndarray:
        states = np.empty((len(thetas), self.state_length))
        for theta, state in zip(thetas, states, strict=True):
            run_in_blocks(add_risk_sets, self._blocks, theta, state, True)
        return states

    def largest_variance(self, root: np.ndarray) -> float:
        """A bound on the variance of the difference between two linear predictors of a stratum."""
        white, starts = root @ self.Z, np.flatnonzero(self.first)
        sizes = np.diff(starts, append=len(self.first))
        white -= (np.add.reduceat(white, starts, axis=1) / sizes).repeat(sizes, axis=1)
        return 4 * float(squared_norms(white).max())

    def are_calm(self, points: Point, states: np.ndarray | None) -> np.ndarray:
        """A group without events expects at most half of one at a maximum, and the objective is concave in
        its coefficient wherever that is so. So only the variances given that coefficient count."""
        weights, gaps = self._joins(self._states(points.theta) if states is None else states)
        white, shared = gaps @ points.root.transpose(0, 2, 1), 0.0
        if len(self.spared) == 1:
            own = (points.root @ self.transform[self.spared[0]])[:, None]
            shared = np.vecdot(white, own) ** 2 / np.vecdot(own, own)
        return are_diffuse(weights, np.vecdot(white, white), shared, lambda at, some: white[at, some].T)

    def influences(self, theta: np.ndarray, root: np.ndarray) -> Iterator[np.ndarray]:
        (weights,), (gaps,) = self._joins(self._states(theta[None]))
        yield gaps.T * np.sqrt(weights)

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
        sets = self.mixtures(theta @ self.Z + self.offset)
        means, expected = sets.means(self.Z.T), sets.of_rows(self.draws)
        exposure = expected * self.Z - sets.of_rows(means * self.draws[:, None]).T
        centres = self.by_time(means.T) / (self.by_time(np.ones(self.network.size)) + 1e-300)
        scores = self.events * (self.Z - centres[:, self.event_times]) - exposure
        return [scores.T, (exposure / np.sqrt(expected + 1e-300)).T, self.events - expected, expected]


def _begins_run(values: np.ndarray) -> np.ndarray:
    begins = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return begins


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
    keys = ordered_keys(codes, entry, time) if codes.any() else np.array([entry, time])
    events = np.sort(keys[1][is_event])
    return events[_begins_run(events)].searchsorted(keys, "right")


def ordered_keys(codes: np.ndarray, *times: np.ndarray) -> np.ndarray:
    """For each of `times`, whole numbers that are ordered by stratum, and then by time."""
    values, ranks = np.unique(np.concatenate(times), return_inverse=True)
    return codes * len(values) + ranks.reshape(len(times), -1)


def stratum_codes(strata: Any, rows: int) -> np.ndarray:
    if strata is None:
        return np.zeros(rows, dtype=np.intp)
    require(np.shape(strata) == (rows,), f"strata must have one value for each of the {rows} rows")
    return np.unique(strata, return_inverse=True)[1]
