"""Going through sets of conditions, and keeping a shortlist of the best cards.

No card on a set errs less than the sum of its cells' minorities, which is (W - sum |net|) / 2 for a total
weight W. Few sets pass that test, and only those get a search for points. A set is a prefix and two more
conditions: the prefix's cells are found once, and the last condition is counted eight at a time.

Weights are whole and add up to less than 2**52, so every float here is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper, kernel
from separatrix.core.simd import WIDTH, load, magnitude, spread, store
from separatrix.scorecards.solver import points
from separatrix.scorecards.solver.bitsets import WORD, Bitsets, bit_count, bit_counts
from separatrix.scorecards.solver.points import MOST_CONDITIONS, NO_LIMIT, best_points

NEARLY = 10  # a card is nearly as good if its errors are at most one part in this many above the best's

# The columns of a shortlist, whose rows are in lexicographic order
_ERRORS, _SIZE, _SUM, _CONDITIONS = range(4)
_POINTS = _CONDITIONS + MOST_CONDITIONS
_THRESHOLD = _POINTS + MOST_CONDITIONS


class Card(NamedTuple):
    """The second class where the points of the conditions met reach the threshold. The best sorts first."""

    errors: int
    size: int
    sum_of_points: int  # without their signs
    conditions: tuple[int, ...]  # ascending
    points: tuple[int, ...]
    threshold: int

    def makes_needless(self, other: "Card") -> bool:
        """Whether this card does as well with some of the other's conditions."""
        return self < other and set(self.conditions) <= set(other.conditions)


def scan(
    table: Bitsets,
    prefixes: np.ndarray,
    shortlist: Sequence[Card],
    *,
    length: int,
    ceiling: int,
    max_points: int,
    anywhere: bool,
    stop: np.ndarray,
) -> tuple[list[Card], int]:
    """The shortlist with the cards of these sets, and the least of the sets' bounds.

    The sets are each row of `prefixes` with two later columns of `table`, or any two if `anywhere`.
    The list keeps `length` cards, and takes none with errors above `ceiling`.
    """
    rows = np.full((length, _THRESHOLD + 1), NO_LIMIT)
    for row, card in zip(rows, shortlist, strict=False):
        padding = (0,) * (MOST_CONDITIONS - card.size)
        row[:] = (*card[:_CONDITIONS], *card.conditions, *padding, *card.points, *padding, card.threshold)
    k = prefixes.shape[1] + 2
    cells, entries = 1 << (k - 2), len(table.used) * min(1 << (k - 2), WORD) + 1
    least = _scan(
        (table.bits, table.used, table.weights, table.names, table.negated),
        prefixes,
        anywhere,
        (rows, ceiling, max_points, stop),
        (np.zeros((2, entries), np.uint64), np.zeros((2, entries), np.uint64), np.zeros((2, cells + 1), int)),
        (np.zeros(cells), np.zeros((cells, table.bits.shape[1])), np.zeros((cells + 1, WIDTH))),
        (np.zeros((5, max(1 << k, _THRESHOLD + 1)), np.int64), points.workspace(k)),
    )
    cards = [
        Card(errors, size, total, tuple(rest[:size]), tuple(rest[MOST_CONDITIONS:][:size]), rest[-1])
        for errors, size, total, *rest in rows.tolist()
        if errors < NO_LIMIT
    ]
    return cards, least


@kernel
def _scan(
    table: tuple, prefixes: np.ndarray, anywhere: bool, goal: tuple, lists: tuple, sums: tuple, scratch: tuple
) -> int:
    """Each of two `lists` holds, cell by cell, the words in which a cell has rows, and those rows' bits."""
    bits, used, weights, names, negated = table
    shortlist, ceiling, max_points, stop = goal
    words, masks, starts = lists
    totals, singles, pairs = sums  # each cell's net weight: in all, with one condition, and with two
    rows, work = scratch
    members, net = rows[0], rows[1]
    m, stride, depth = len(names), bits.shape[1], prefixes.shape[1]
    cells, k = 1 << depth, depth + 2
    weight = 0.0
    for word in range(len(used)):
        weight += abs(weights[word]) * bit_count(used[word])
    least, cutoff = NO_LIMIT, _cutoff(shortlist, ceiling, k)

    for p in range(len(prefixes)):
        for word in range(len(used)):
            words[0, word], masks[0, word] = word, used[word]
        starts[0, 1] = len(used)
        here = 0
        for j in range(depth):
            members[j] = prefixes[p, j]
            _select(bits, members[j], words, masks, starts, here, 1 << j, 2)
            here = 1 - here
        first = 0 if anywhere or depth == 0 else members[depth - 1] + 1
        for cell in range(cells):
            start, end = starts[here, cell], starts[here, cell + 1]
            totals[cell] = 0.0
            for at in range(start, end):
                totals[cell] += weights[words[here, at]] * bit_count(masks[here, at])
            for b in range(first, m, WIDTH):
                store(singles, cell * stride + b, _net(bits, weights, words, masks, here, start, end, b))

        for a in range(first, m - 1):
            if stop[0]:
                return 0
            _select(bits, a, words, masks, starts, here, cells, 1)
            there = 1 - here
            for b in range(a + 1, m, WIDTH):
                majority = spread(0.0)
                for cell in range(cells):
                    start, end = starts[there, cell], starts[there, cell + 1]
                    both = _net(bits, weights, words, masks, there, start, end, b)
                    store(pairs, cell * WIDTH, both)
                    only_b = load(singles, cell * stride + b) - both
                    neither = (totals[cell] - singles[cell, a]) - only_b
                    majority += (magnitude(both) + magnitude(singles[cell, a] - both)) + (
                        magnitude(only_b) + magnitude(neither)
                    )
                store(pairs, cells * WIDTH, (weight - majority) * 0.5)
                for lane in range(min(WIDTH, m - b)):
                    bound = int(pairs[cells, lane])
                    least = min(least, bound)
                    if bound > cutoff:
                        continue
                    members[depth], members[depth + 1] = a, b + lane
                    for cell in range(cells):
                        with_a, with_b = int(singles[cell, a]), int(singles[cell, b + lane])
                        with_both = int(pairs[cell, lane])
                        net[cell] = int(totals[cell]) - with_a - with_b + with_both
                        net[cell + cells] = with_a - with_both
                        net[cell + 2 * cells] = with_b - with_both
                        net[cell + 3 * cells] = with_both
                    _try_set(names, negated, k, bound, cutoff, shortlist, max_points, rows, work, stop)
                    cutoff = _cutoff(shortlist, ceiling, k)
    return least


@helper
def _select(
    bits: np.ndarray,
    column: int,
    words: np.ndarray,
    masks: np.ndarray,
    starts: np.ndarray,
    here: int,
    cells: int,
    sides: int,
) -> None:
    """Fill the other list with the cells' rows that meet a condition: after those that do not, if 2 sides."""
    there, filled = 1 - here, 0
    for side in range(sides):
        flip = np.uint64(0) if side == sides - 1 else ~np.uint64(0)
        for cell in range(cells):
            for at in range(np.uint64(starts[here, cell]), np.uint64(starts[here, cell + 1])):
                word = words[here, at]
                mask = masks[here, at] & (bits[word, column] ^ flip)
                words[there, np.uint64(filled)], masks[there, np.uint64(filled)] = word, mask
                filled += mask != 0
            starts[there, side * cells + cell + 1] = filled


@helper
def _net(  # type: ignore[no-untyped-def]  # it returns a vector
    bits: np.ndarray,
    weights: np.ndarray,
    words: np.ndarray,
    masks: np.ndarray,
    side: int,
    start: int,
    end: int,
    column: int,
):
    """The net weight of a stretch of a list within each of eight conditions from `column` on."""
    total = spread(0.0)
    for at in range(np.uint64(start), np.uint64(end)):
        word = words[side, at]
        total += weights[word] * bit_counts(bits, np.int64(word) * bits.shape[1] + column, masks[side, at])
    return total


@helper
def _cutoff(shortlist: np.ndarray, ceiling: int, k: int) -> int:
    """The most errors with which a card of k conditions might enter the list."""
    fewest = shortlist[0, _ERRORS]
    return min(ceiling, fewest + fewest // NEARLY, shortlist[-1, _ERRORS] - (shortlist[-1, _SIZE] < k))


@kernel
def _try_set(
    names: np.ndarray,
    negated: np.ndarray,
    k: int,
    bound: int,
    cutoff: int,
    shortlist: np.ndarray,
    max_points: int,
    rows: np.ndarray,
    work: np.ndarray,
    stop: np.ndarray,
) -> None:
    """List the best card of the set in `rows`, unless a listed card does as well with some of its conditions.

    The conditions are first put as the caller gave them, so that ties do not depend on the search.
    """
    members, net, ordered, best, card = rows[0], rows[1], rows[2], rows[3], rows[4]
    for field in range(_THRESHOLD + 1):
        card[field] = 0
    renumbered = work[0]
    renumbered[0] = 0
    for i in range(k):
        rank = 0
        for j in range(k):
            if j != i and members[j] == members[i]:
                return
            rank += names[members[j]] < names[members[i]]
        card[_CONDITIONS + rank] = names[members[i]]
        for cell in range(1 << i):
            renumbered[cell] += negated[members[i]] << rank
            renumbered[cell + (1 << i)] = renumbered[cell] ^ (1 << rank)
    for cell in range(1 << k):
        ordered[renumbered[cell]] = net[cell]

    for listed in range(len(shortlist)):
        if shortlist[listed, _SIZE] <= k:
            shared = 0
            for i in range(shortlist[listed, _SIZE]):
                for j in range(k):
                    shared += shortlist[listed, _CONDITIONS + i] == card[_CONDITIONS + j]
            if shared == shortlist[listed, _SIZE]:
                cutoff = min(cutoff, shortlist[listed, _ERRORS] - 1)
    ties_last = cutoff == shortlist[-1, _ERRORS] and k == shortlist[-1, _SIZE]
    best[points.REGRET], best[points.SUM] = cutoff - bound, shortlist[-1, _SUM] + 1 if ties_last else NO_LIMIT
    if cutoff < bound or not best_points(ordered, k, max_points, best, work, stop) or stop[0]:
        return

    card[_ERRORS], card[_SIZE], card[_SUM] = bound + best[points.REGRET], k, best[points.SUM]
    card[_THRESHOLD] = best[points.THRESHOLD]
    for j in range(k):
        card[_POINTS + j] = best[points.POINTS + j]
    for listed in range(len(shortlist)):
        field = 0
        while field < _THRESHOLD and card[field] == shortlist[listed, field]:
            field += 1
        if card[field] < shortlist[listed, field]:
            for field in range(_THRESHOLD + 1):
                card[field], shortlist[listed, field] = shortlist[listed, field], card[field]
