"""Risk sets as mixtures, whose cumulants need no pairs of rows and no subtraction.

Each node is a distribution over rows that mixes two others, with shares s and 1 - s of its hazard. If their
means lie d apart, its covariance is their mean covariance plus s (1 - s) d d'. A *link* adds one row to the
node before it, so a chain of links is a bidiagonal system. A *join* mixes two earlier nodes. Hazards are kept
as logarithms, so none overflows.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

SAFE_RANGE = 600.0  # of log hazards, within which the hazards themselves can be added


class Joins(NamedTuple):
    """Nodes that mix only earlier ones: all of one's hazard and the other's, or given parts of them."""

    at: slice
    one: np.ndarray
    other: np.ndarray
    log_parts: tuple[np.ndarray | float, np.ndarray | float]


class Network:
    """Chains of links over the rows `members`, each begun where `first`, and then the joins."""

    def __init__(self, members: np.ndarray | slice, first: np.ndarray) -> None:
        self.members, self.first, self.links = members, first, len(first)
        self.size = self.links
        self.joins: list[Joins] = []

    def join(self, one: np.ndarray, other: np.ndarray, log_parts: tuple = (0.0, 0.0)) -> np.ndarray:
        """Add a node for each pair, and return their numbers."""
        start, self.size = self.size, self.size + len(one)
        if len(one):
            self.joins.append(Joins(slice(start, self.size), one, other, log_parts))
        return np.arange(start, self.size)

    def by_row(self, values: np.ndarray, rows: int) -> np.ndarray:
        """The sums of the links' values over each row."""
        if isinstance(self.members, slice):
            return values
        sums = np.zeros((*values.shape[:-1], rows))
        add_at(sums, self.members, values)
        return sums


def stabbing(low: np.ndarray, high: np.ndarray, count: int) -> tuple[Network, np.ndarray]:
    """For each of `count` places, the node of the rows with low <= place <= high, or -1 if there is none.

    A row's range is cut at its roundest number. On each side of a cut the ranges are nested, and so form a
    chain. A place then joins one chain for each power of two, from the shortest up.
    """
    rows, places = np.flatnonzero(low <= high), np.arange(count)
    powers = np.maximum(np.frexp(low[rows] ^ high[rows])[1] - 1, 0)
    members, firsts, pieces, start = [], [], [], 0
    for power in np.unique(powers).tolist():
        own = rows[powers == power]
        longer = own[low[own] < high[own]]
        ends = _mirrored(np.r_[low[own], high[longer]], power)
        order, sought = np.argsort(ends, kind="stable"), _mirrored(places, power)
        chains, last = ends[order] >> power, np.searchsorted(ends[order], sought, "right") - 1
        members.append(np.r_[own, longer][order])
        firsts.append(np.diff(chains, prepend=-1) != 0)
        pieces.append(np.where((last >= 0) & (chains[last] == sought >> power), start + last, -1))
        start += len(order)
    network, nodes = Network(np.concatenate(members), np.concatenate(firsts)), np.full(count, -1)
    for piece in pieces:
        both = np.flatnonzero((nodes >= 0) & (piece >= 0))
        is_new = np.diff([nodes[both], piece[both]], prepend=-1).any(axis=0)
        joined = network.join(nodes[both[is_new]], piece[both[is_new]])
        nodes = np.maximum(nodes, piece)
        nodes[both] = joined[is_new.cumsum() - 1]
    return network, nodes


def _mirrored(places: np.ndarray, power: int) -> np.ndarray:
    """Every second run of 2^power places is reversed, so that each run goes towards its cut."""
    return places ^ ((places >> power & 1) * (2**power - 1))


class Mixtures:
    """A network at the rows' log hazards. Each node has a log total, and its two parts `share` and `rest`.

    Values of the nodes lie along the last axis.
    """

    def __init__(self, network: Network, logs: np.ndarray) -> None:
        self.network, links, logs = network, network.links, logs[network.members]
        self.totals, self.share, self.rest = totals, share, rest = np.empty((3, network.size))
        self._band = np.ones((2, links), order="F")
        totals[:links] = self._running_totals(logs)
        share[:links], rest[1:links] = logs, totals[: links - 1]
        rest[:links][network.first] = -np.inf
        for at, one, other, log_parts in network.joins:
            share[at], rest[at] = totals[one] + log_parts[0], totals[other] + log_parts[1]
            totals[at] = np.logaddexp(share[at], rest[at])
        share, rest = np.exp(share - totals), np.exp(rest - totals)
        self.share, self.rest = share / (share + rest), rest / (share + rest)
        self._band[1, :-1] = -self.rest[1:links]

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each node's mean of the links' `values`."""
        terms = np.zeros((*values.shape[:-1], self.network.size))
        np.multiply(values, self.share[: self.network.links], out=terms[..., : self.network.links])
        return self.upward(terms)

    def upward(self, terms: np.ndarray) -> np.ndarray:
        """Add to each node's term, in place, the mean of the results of its two parts."""
        self._solve(terms[..., : self.network.links], "N")
        for at, one, other, _ in self.network.joins:
            terms[..., at] += self.share[at] * terms.take(one, -1) + self.rest[at] * terms.take(other, -1)
        return terms

    def downward(self, terms: np.ndarray) -> np.ndarray:
        """The transpose of `upward`: each node hands its result on to its parts, by their shares."""
        for at, one, other, _ in reversed(self.network.joins):
            add_at(terms, one, terms[..., at] * self.share[at])
            add_at(terms, other, terms[..., at] * self.rest[at])
        self._solve(terms[..., : self.network.links], "T")
        return terms

    def of_rows(self, terms: np.ndarray, rows: int) -> np.ndarray:
        """For each row, the sum over the nodes of their terms times its share of them."""
        links = self.network.links
        return self.network.by_row(self.downward(terms.copy())[..., :links] * self.share[:links], rows)

    def gaps(self, values: np.ndarray, own: np.ndarray | float) -> np.ndarray:
        """Each node's first part less its second, from the nodes' `values` and the links' `own` rows."""
        gaps, links = np.empty_like(values), self.network.links
        gaps[..., :links] = own
        gaps[..., 1:links] -= values[..., : links - 1]
        for at, one, other, _ in self.network.joins:
            np.subtract(values.take(one, -1), values.take(other, -1), out=gaps[..., at])
        return gaps

    def ungapped(self, gaps: np.ndarray) -> np.ndarray:
        """The transpose of `gaps`, for terms that are 0 where a chain begins."""
        values, links = np.zeros(gaps.shape), self.network.links
        np.negative(gaps[..., 1:links], out=values[..., : links - 1])
        for at, one, other, _ in self.network.joins:
            add_at(values, one, gaps[..., at])
            add_at(values, other, -gaps[..., at])
        return values

    def _solve(self, terms: np.ndarray, trans: str) -> None:
        terms[...] = lapack.dtbtrs(self._band, terms.T, uplo="L", trans=trans, diag="U", overwrite_b=1)[0].T

    def _running_totals(self, logs: np.ndarray) -> np.ndarray:
        """The log of the running sum of exp(logs) within each chain."""
        first, top = self.network.first, logs.max()
        if top - logs.min() < SAFE_RANGE:
            self._band[1, :-1], hazards = first[1:] - 1.0, np.exp(logs - top)
            self._solve(hazards, "N")
            return np.log(hazards) + top
        chains, totals, lag = first.cumsum(), logs.copy(), 1
        while len(joined := np.flatnonzero(chains[lag:] == chains[:-lag])):
            totals[joined + lag] = np.logaddexp(totals[joined + lag], totals[joined])
            lag *= 2
        return totals


def add_at(sums: np.ndarray, positions: np.ndarray, values: np.ndarray) -> None:
    """`numpy.add.at` along the last axis of a contiguous array. It is fast only in one dimension."""
    starts = np.arange(0, sums.size, sums.shape[-1])
    np.add.at(sums.reshape(-1), (starts[:, None] + positions).reshape(-1), values.reshape(-1))
