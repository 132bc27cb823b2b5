"""Risk sets as mixtures, whose cumulants need no pairs of rows and no subtraction.

Each node is a distribution over rows. The first nodes are the rows themselves. Every other mixes two earlier
ones, with shares s and 1 - s of its hazard. If their means lie d apart, its covariance is their mean
covariance plus s (1 - s) d d'. Each hazard is kept as a multiple of the exponential of its largest row, so
none
overflows.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper
from separatrix.core.routines import Floats, Integers, Packed, vectorised_routine
from separatrix.core.simd import moved


class Joins(NamedTuple):
    """For each node after the rows, the two that it mixes, and the part that it takes of each."""

    rows: int
    number: int
    one: Integers
    other: Integers
    one_part: Floats
    other_part: Floats


class Network:
    def __init__(self, rows: int) -> None:
        self.rows = self.size = rows
        self._added: list[tuple[np.ndarray, ...]] = []

    def join(
        self, one: np.ndarray, other: np.ndarray, parts: tuple[np.ndarray, np.ndarray] | None = None
    ) -> np.ndarray:
        """Add a node for each pair, and return their numbers."""
        start, self.size = self.size, self.size + len(one)
        self._added.append((one, other, *(parts or np.ones((2, len(one))))))
        return np.arange(start, self.size)

    def chain(self, members: np.ndarray, first: np.ndarray) -> np.ndarray:
        """Add a node for each member, which joins it to the node before unless it is a `first`."""
        before = np.where(first, members, np.arange(self.size - 1, self.size - 1 + len(members)))
        return self.join(members, before, (np.ones(len(members)), 1.0 - first))

    @cached_property
    def joins(self) -> Joins:
        """Once it is complete."""
        return Joins(self.rows, self.size - self.rows, *map(np.concatenate, zip(*self._added, strict=True)))


def stabbing(low: np.ndarray, high: np.ndarray, count: int) -> tuple[Network, np.ndarray]:
    """For each of `count` places, the node of the rows with low <= place <= high, or -1 if there is none.

    A row's range is cut at its roundest number. On each side of a cut the ranges are nested, and so form a
    chain. A place then joins one chain for each power of two, from the shortest up.
    """
    rows, places = np.flatnonzero(low <= high), np.arange(count)
    powers = np.maximum(np.frexp(low[rows] ^ high[rows])[1] - 1, 0)
    network, nodes = Network(len(low)), np.full(count, -1)
    for power in np.unique(powers).tolist():
        own = rows[powers == power]
        longer = own[low[own] < high[own]]
        ends = _mirrored(np.r_[low[own], high[longer]], power)
        order, sought = np.argsort(ends, kind="stable"), _mirrored(places, power)
        chains, last = ends[order] >> power, np.searchsorted(ends[order], sought, "right") - 1
        links = network.chain(np.r_[own, longer][order], np.diff(chains, prepend=-1) != 0)
        piece = np.where((last >= 0) & (chains[last] == sought >> power), links[last], -1)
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
    """A network at the rows' log hazards. Values of the nodes lie along the first axis."""

    def __init__(self, network: Network, logs: np.ndarray) -> None:
        self.network, self._joins = network, Packed(network.joins)
        levels, multiples, self._shares, self._rests = np.empty((4, network.size))
        levels[: network.rows] = logs
        _mix(self._joins, levels, multiples, self._shares, self._rests)
        self.totals = levels + np.log(multiples)  # each node's log hazard

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each node's mean of the rows' `values`."""
        means = np.empty((self.network.size, *values.shape[1:]))
        means[: len(values)] = values
        _average(self._joins, self._shares, self._rests, means[0].size, means)
        return means

    def of_rows(self, terms: np.ndarray) -> np.ndarray:
        """For each row, the sum over the nodes of their terms times its share of them."""
        sums = terms.copy()
        _hand_down(self._joins, self._shares, self._rests, sums[0].size, sums)
        return sums[: self.network.rows]


@helper
def mix(joins: Joins, levels: Floats, multiples: Floats, shares: Floats, rests: Floats) -> None:
    """From the rows' levels, each node's hazard as multiple * exp(level), and each join's two shares."""
    for row in range(joins.rows):
        multiples[row] = 1.0
    for at in range(joins.number):
        one, other = joins.one[at], joins.other[at]
        first, second = joins.one_part[at] * multiples[one], joins.other_part[at] * multiples[other]
        ratio = math.exp(-abs(levels[one] - levels[other]))
        if levels[one] < levels[other]:
            first *= ratio
        else:
            second *= ratio
        levels[joins.rows + at], multiples[joins.rows + at] = max(levels[one], levels[other]), first + second
        shares[at], rests[at] = first / (first + second), second / (first + second)


@helper
def average(joins: Joins, shares: Floats, rests: Floats, width: int, values: Floats) -> None:
    """From the rows' lines of `values`, those of the other nodes."""
    for at in range(joins.number):
        one, other = moved(values, joins.one[at] * width), moved(values, joins.other[at] * width)
        mean, share, rest = moved(values, (joins.rows + at) * width), shares[at], rests[at]
        for column in range(width):
            mean[column] = share * one[column] + rest * other[column]


@helper
def hand_down(joins: Joins, shares: Floats, rests: Floats, width: int, values: Floats) -> None:
    """Each node, from the last, adds its line of `values` to those of its two parts, by their shares."""
    for at in range(joins.number - 1, -1, -1):
        one, other = moved(values, joins.one[at] * width), moved(values, joins.other[at] * width)
        own, share, rest = moved(values, (joins.rows + at) * width), shares[at], rests[at]
        for column in range(width):
            one[column] += share * own[column]
            other[column] += rest * own[column]


@vectorised_routine
def _mix(joins: Joins, levels: Floats, multiples: Floats, shares: Floats, rests: Floats) -> None:
    mix(joins, levels, multiples, shares, rests)


@vectorised_routine
def _average(joins: Joins, shares: Floats, rests: Floats, width: int, values: Floats) -> None:
    average(joins, shares, rests, width, values)


@vectorised_routine
def _hand_down(joins: Joins, shares: Floats, rests: Floats, width: int, values: Floats) -> None:
    hand_down(joins, shares, rests, width, values)
