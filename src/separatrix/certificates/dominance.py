"""A lower bound for the rules on a few columns, from the order of the cells alone.

Fix a sign for each coefficient. A row of the first class dominates one of the second if, in every column, its
cell times that sign is at least as large. No rule with these signs scores the second higher, so one of the
two is an error. A matching gives each such pair a share, and no row more than its weight in all. The sum of
the shares is then a lower bound for these signs, and the least over all signs holds for every rule.

Only ranks are compared, so nothing is rounded. Certificates store no matching: the solver and the checker
take the same greedy steps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper, simd_kernel
from separatrix.problem.reduction import Problem
from separatrix.table.matrices import dense

MOST_CELLS = 1 << 24
WEIGHT_BITS = 30  # of the total; larger weights are rounded down
KEY_BITS, MOST_COLUMNS = 62, 15  # of one subset
MOST_POINTS = 3000  # that seek partners among each other; more are dealt into groups, to keep the time linear


class Ranks(NamedTuple):
    """The rows of positive weight."""

    ranks: np.ndarray  # (columns, rows) among the column's distinct values, from 0
    highest: np.ndarray  # (columns,)
    weights: np.ndarray  # in units of 2**shift integer weights; negative for the first class
    shift: int

    @classmethod
    def of(cls, problem: Problem) -> "Ranks | None":
        sample = problem.sample
        if sample.X.shape[0] * sample.X.shape[1] > MOST_CELLS:
            return None
        present = np.flatnonzero(sample.weights)
        columns = dense(sample.X[present]).T
        ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns], np.int32)
        integers = problem.integer_weights[present]
        shift = max(0, int(integers.sum()).bit_length() - WEIGHT_BITS)
        weights = (integers >> shift).astype(np.int64)
        return cls(ranks, ranks.max(axis=1), np.where(sample.positive[present], weights, -weights), shift)

    def batch_size(self, columns: int) -> int:
        """How many subsets take a few milliseconds."""
        return 1 + (1 << 17) // (len(self.weights) << min(columns, MOST_COLUMNS))

    def bounds(
        self, subsets: Sequence[Sequence[int]], least: int, most: int, stop: np.ndarray
    ) -> tuple[list[int], int]:
        """A bound for each subset, forced errors included, and the steps taken, of about a nanosecond each.

        None is sought beyond `most`. One below `least` comes as 0, and so do those that `stop` cuts off.
        """
        n, k, lower_bounds = len(self.weights), len(subsets[0]), np.zeros(len(subsets), np.int64)
        useful, enough = (min(-(-bound >> self.shift), 1 << WEIGHT_BITS) for bound in (least, most))
        room = np.empty((7, n), np.int64), np.empty((k, n), np.int32), np.empty(4 * n + 64 * k, np.int32)
        table = self.ranks, self.highest, self.weights
        steps = _bound_subsets(*table, np.array(subsets, np.int64), useful, enough, *room, lower_bounds, stop)
        return [bound << self.shift for bound in lower_bounds.tolist()], steps


@simd_kernel
def _bound_subsets(
    ranks: np.ndarray,
    highest: np.ndarray,
    weights: np.ndarray,
    subsets: np.ndarray,
    useful: int,
    enough: int,
    room: np.ndarray,
    levels: np.ndarray,
    table: np.ndarray,
    lower_bounds: np.ndarray,
    stop: np.ndarray,
) -> int:
    """A point's key holds its ranks side by side, each below a guard bit. Wider subsets get the bound 0."""
    keys, net, origin, heights, order = room[0], room[1], room[2], room[3], room[4]
    n, k, steps = len(weights), subsets.shape[1], 0
    for at in range(len(subsets)):
        columns, width, guards = subsets[at], 0, 0
        for i in range(n):
            keys[i] = 0
        for j in range(k):
            for i in range(n):
                keys[i] |= np.int64(ranks[columns[j], i]) << (width & 63)
            width += _bits(highest[columns[j]]) + 1
            guards |= 1 << ((width - 1) & 63)
        steps += (k + 8) * n
        if width > KEY_BITS or k > MOST_COLUMNS:
            continue
        points, forced = _merge(keys, weights, net, origin, table)
        grades = 32 + points // (8 * k)
        for j in range(k):
            factor = grades / (highest[columns[j]] + 1)
            for i in range(points):
                levels[j, i] = ranks[columns[j], origin[i]] * factor
        least = enough - forced
        for signs in range(1 << k):
            if stop[0]:
                return steps
            if least <= 0 or forced + least < useful:
                break
            flips = width = 0
            for i in range(points):
                heights[i] = net[i] < 0  # so that, of equal heights, the first class comes first
            for j in range(k):
                is_flipped, bits = (signs >> j) & 1, _bits(highest[columns[j]])
                flips |= ((is_flipped << bits) - is_flipped) << width
                width += bits + 1
                for i in range(points):
                    heights[i] += 2 * (grades - levels[j, i] if is_flipped else levels[j, i])
            _sort_falling(heights, points, 2 * k * grades + 2, table, order)
            matched, tried = _match(keys, net, order, points, flips, guards, least, room[5], room[6])
            least, steps = matched if matched < least else least, steps + (k + 12) * points + tried
        lower_bounds[at] = forced + least if forced + least >= useful else 0
    return steps


@helper
def _bits(number: int) -> int:
    bits = 0
    while number >> bits:
        bits += 1
    return bits


@helper
def _merge(
    keys: np.ndarray, weights: np.ndarray, net: np.ndarray, origin: np.ndarray, slots: np.ndarray
) -> tuple[int, int]:
    """Leave each key once, with its net weight and its first row. Returns their count, and what cancels."""
    bits, points, cancelled = _bits(2 * len(keys) - 1), 0, 0
    last = (1 << bits) - 1
    for slot in range(last + 1):
        slots[slot] = -1
    for i in range(len(keys)):
        slot = (keys[i] * 0x61C8864680B583EB >> (64 - bits)) & last
        while slots[slot] >= 0 and keys[slots[slot]] != keys[i]:
            slot = (slot + 1) & last
        if slots[slot] < 0:
            slots[slot], keys[points], net[points], origin[points] = points, keys[i], 0, i
            points += 1
        point = slots[slot]
        cancelled += (abs(net[point]) + abs(weights[i]) - abs(net[point] + weights[i])) >> 1
        net[point] += weights[i]
    return points, cancelled


@helper
def _sort_falling(
    heights: np.ndarray, points: int, limit: int, starts: np.ndarray, order: np.ndarray
) -> None:
    for height in range(limit):
        starts[height] = 0
    for i in range(points):
        starts[heights[i]] += 1
    above = 0
    for height in range(limit - 1, -1, -1):
        starts[height], above = above, above + starts[height]
    for i in range(points):
        order[starts[heights[i]]] = i
        starts[heights[i]] += 1


@helper
def _match(
    keys: np.ndarray,
    net: np.ndarray,
    order: np.ndarray,
    points: int,
    flips: int,
    guards: int,
    enough: int,
    waiting: np.ndarray,
    left: np.ndarray,
) -> tuple[int, int]:
    """From the top down, give each point of the second class the lowest ones that dominate it.

    A subtraction borrows a guard bit exactly where a rank is smaller. Returns the weight matched, and the
    pairs tried.
    """
    matched, tried, groups = 0, 0, 1 + points // MOST_POINTS
    for group in range(groups):
        top = 0
        for at in range(group, points, groups):
            key, wanted, other = keys[order[at]] ^ flips, net[order[at]], top
            waiting[top], left[top] = key | guards, -wanted
            top += wanted < 0
            while wanted > 0 and other > 0:
                other -= 1
                if (waiting[other] - key) & guards == guards:
                    share = wanted if wanted < left[other] else left[other]
                    wanted, matched, left[other] = wanted - share, matched + share, left[other] - share
                    if left[other] == 0:
                        top -= 1
                        for later in range(other, top):
                            waiting[later], left[later] = waiting[later + 1], left[later + 1]
            tried += top - other + 1
            if matched >= enough:
                return matched, tried
    return matched, tried
