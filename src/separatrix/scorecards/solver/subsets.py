"""Going through sets of conditions, and keeping a shortlist of the best cards.

No card on a set errs less than the sum of its cells' minorities, which is (W - sum |net|) / 2 for a total
weight W, and none has less log loss than their entropy. Few sets pass that test, and only those get a search
for points. A set is a prefix and two more conditions: the prefix's cells are found once, and the last
condition is counted eight at a time. For the log loss, the class splits each cell in two.

Weights are whole and add up to less than 2**52, so every sum of them is exact.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from separatrix.core.jit import helper, kernel
from separatrix.core.simd import WIDTH, larger, load, magnitude, spread, store, total
from separatrix.scorecards.solver import points, risk
from separatrix.scorecards.solver.bitsets import WORD, Bitsets, bit_count, bit_counts
from separatrix.scorecards.solver.entropy import chi_squared, entropy
from separatrix.scorecards.solver.points import MOST_CONDITIONS, NO_LIMIT, best_points
from separatrix.scorecards.solver.risk import best_risk_points
from separatrix.scorecards.solver.rules import Rules

Objective = Literal["errors", "risk"]

# A card is nearly as good if its loss is at most one part in this many above the best's.
NEARLY = {"errors": 10, "risk": 100}

# The columns of a shortlist, whose rows are in lexicographic order
_LOSS, _SIZE, _SUM, _CONDITIONS = range(4)
_POINTS = _CONDITIONS + MOST_CONDITIONS
_THRESHOLD = _POINTS + MOST_CONDITIONS


class Card(NamedTuple):
    """Points count towards the second class. The best card sorts first."""

    loss: int  # the weight of its errors, or its log loss in the goal's units
    size: int
    sum_of_points: int  # without their signs
    conditions: tuple[int, ...]  # ascending
    points: tuple[int, ...]
    threshold: int  # the least score of the second class; 0 on a card for risk, which has none

    def makes_needless(self, other: "Card") -> bool:
        """Whether this card does as well with some of the other's conditions."""
        return self < other and set(self.conditions) <= set(other.conditions)


class Goal(NamedTuple):
    objective: Objective
    unit: float  # of the log loss
    max_points: int
    rules: Rules

    def near(self, loss: int) -> int:
        """The largest loss that is nearly as good."""
        return loss + loss // NEARLY[self.objective]


def scan(
    table: Bitsets,
    prefixes: np.ndarray,
    shortlist: Sequence[Card],
    *,
    length: int,
    ceiling: int,
    goal: Goal,
    anywhere: bool,
    stop: np.ndarray,
) -> tuple[list[Card], int]:
    """The shortlist with the cards of these sets, and the least of the sets' bounds.

    The sets are each row of `prefixes` with two later columns of `table`, or any two if `anywhere`.
    The list keeps `length` cards, and takes none with a loss above `ceiling`.
    """
    rows = np.full((length, _THRESHOLD + 1), NO_LIMIT)
    for row, card in zip(rows, shortlist, strict=False):
        padding = (0,) * (MOST_CONDITIONS - card.size)
        row[:] = (*card[:_CONDITIONS], *card.conditions, *padding, *card.points, *padding, card.threshold)
    k = prefixes.shape[1] + 2
    is_risk = goal.objective == "risk"
    cells, entries = 1 << (k - 2 + is_risk), len(table.used) * min(1 << (k - 2), WORD) + 1
    least = _scan(
        (table.bits, table.used, table.weights, table.names, table.negated),
        prefixes,
        anywhere,
        (
            rows,
            ceiling,
            NEARLY[goal.objective],
            goal.unit,
            goal.max_points,
            goal.rules,
            goal.rules.all_required,
            stop,
        ),
        (np.zeros((2, entries), np.uint64), np.zeros((2, entries), np.uint64), np.zeros((2, cells + 1), int)),
        (np.zeros(cells), np.zeros((cells + 1, table.bits.shape[1])), np.zeros((cells + 1, WIDTH))),
        (np.zeros((5, max(2 << k, _THRESHOLD + 1)), np.int64), points.workspace(k)),
        risk.workspace(k) if is_risk else None,
    )
    cards = [
        Card(loss, size, sizes, tuple(rest[:size]), tuple(rest[MOST_CONDITIONS:][:size]), rest[-1])
        for loss, size, sizes, *rest in rows.tolist()
        if loss < NO_LIMIT
    ]
    return cards, least


@kernel
def _scan(
    table: tuple,
    prefixes: np.ndarray,
    anywhere: bool,
    goal: tuple,
    lists: tuple,
    sums: tuple,
    scratch: tuple,
    fits: tuple | None,
) -> int:
    """Each of two `lists` holds, cell by cell, the words in which a cell has rows, and those rows' bits.

    `fits` is the workspace for the log loss. Each objective is compiled without the other's branches.
    """
    bits, used, weights, names, negated = table
    shortlist, ceiling, nearly, unit, _, _, _, stop = goal
    words, masks, starts = lists
    totals, singles, pairs = sums  # each cell's net weight: in all, with one condition, and with two
    members, net = scratch[0][0], scratch[0][1]
    m, stride, depth = len(names), bits.shape[1], prefixes.shape[1]
    classes = 1 if fits is None else 2
    cells, k = classes << depth, depth + 2
    weight, first_class = 0.0, 0
    for word in range(len(used)):
        weight += abs(weights[word]) * bit_count(used[word])
        first_class += weights[word] < 0
    least, cutoff = NO_LIMIT, _cutoff(shortlist, ceiling, nearly, k)

    for p in range(len(prefixes)):
        for word in range(len(used)):
            words[0, word], masks[0, word] = word, used[word]
        starts[0, 1] = first_class
        starts[0, classes] = len(used)
        here = 0
        for j in range(depth):
            members[j] = prefixes[p, j]
            _select(bits, members[j], words, masks, starts, here, classes << j, 2)
            here = 1 - here
        first = 0 if anywhere or depth == 0 else members[depth - 1] + 1
        for cell in range(cells):
            start, end = starts[here, cell], starts[here, cell + 1]
            totals[cell] = 0.0
            for at in range(start, end):
                totals[cell] += weights[words[here, at]] * bit_count(masks[here, at])
            for b in range(first, m, WIDTH):
                store(singles, cell * stride + b, _net(bits, weights, words, masks, here, start, end, b))
        if fits is not None:
            for a in range(first, m, WIDTH):
                store(singles, cells * stride + a, _entropies_with_one(sums, a))

        for a in range(first, m - 1):
            if stop[0]:
                return 0
            _select(bits, a, words, masks, starts, here, cells, 1)
            there = 1 - here
            for b in range(a + 1, m, WIDTH):
                for cell in range(cells):
                    start, end = starts[there, cell], starts[there, cell + 1]
                    store(pairs, cell * WIDTH, _net(bits, weights, words, masks, there, start, end, b))
                if fits is None:
                    store(pairs, cells * WIDTH, (weight - _majorities(sums, a, b)) * 0.5)
                else:
                    slack = singles[cells, a] - (max(cutoff, least) + 1) * unit
                    if total(larger(_chi_squared(sums, a, b) - slack, 0.0)) == 0:
                        continue
                    store(pairs, cells * WIDTH, _entropies(sums, a, b) / unit)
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
                    _try_set(names, negated, k, bound, cutoff, goal, scratch, fits)
                    cutoff = _cutoff(shortlist, ceiling, nearly, k)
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
    net = spread(0.0)
    for at in range(np.uint64(start), np.uint64(end)):
        word = words[side, at]
        net += weights[word] * bit_counts(bits, np.int64(word) * bits.shape[1] + column, masks[side, at])
    return net


@helper
def _quarters(sums: tuple, cell: int, a: int, b: int) -> tuple:
    """The sizes of a cell's net weight with both conditions, only a, only b and neither, for eight b."""
    totals, singles, pairs = sums
    both = load(pairs, cell * WIDTH)
    only_b = load(singles, cell * singles.shape[1] + b) - both
    neither = (totals[cell] - singles[cell, a]) - only_b
    return magnitude(both), magnitude(singles[cell, a] - both), magnitude(only_b), magnitude(neither)


@helper
def _majorities(sums: tuple, a: int, b: int):  # type: ignore[no-untyped-def]
    majorities = spread(0.0)
    for cell in range(len(sums[0])):
        both, only_a, only_b, neither = _quarters(sums, cell, a, b)
        majorities += (both + only_a) + (only_b + neither)
    return majorities


@helper
def _entropies(sums: tuple, a: int, b: int):  # type: ignore[no-untyped-def]
    entropies = spread(0.0)
    for cell in range(0, len(sums[0]), 2):
        first, second = _quarters(sums, cell, a, b), _quarters(sums, cell + 1, a, b)
        for quarter in range(4):
            entropies += entropy(first[quarter], second[quarter])
    return entropies


@helper
def _entropies_with_one(sums: tuple, a: int):  # type: ignore[no-untyped-def]
    """The entropy of the prefix's cells, split by each of eight conditions."""
    totals, singles, _ = sums
    entropies = spread(0.0)
    for cell in range(0, len(totals), 2):
        first = 0.0 - load(singles, cell * singles.shape[1] + a)
        second = load(singles, (cell + 1) * singles.shape[1] + a)
        entropies += entropy(first, second) + entropy(-totals[cell] - first, totals[cell + 1] - second)
    return entropies


@helper
def _chi_squared(sums: tuple, a: int, b: int):  # type: ignore[no-untyped-def]
    """Pearson's statistic for b within the cells of the prefix and a. The entropy falls by no more."""
    statistic = spread(0.0)
    for cell in range(0, len(sums[0]), 2):
        first, second = _quarters(sums, cell, a, b), _quarters(sums, cell + 1, a, b)
        statistic += chi_squared(first[0], first[1], second[0], second[1])
        statistic += chi_squared(first[2], first[3], second[2], second[3])
    return statistic


@helper
def _cutoff(shortlist: np.ndarray, ceiling: int, nearly: int, k: int) -> int:
    """The largest loss with which a card of k conditions might enter the list."""
    least = shortlist[0, _LOSS]
    return min(ceiling, least + least // nearly, shortlist[-1, _LOSS] - (shortlist[-1, _SIZE] < k))


@kernel
def _try_set(
    names: np.ndarray,
    negated: np.ndarray,
    k: int,
    bound: int,
    cutoff: int,
    goal: tuple,
    scratch: tuple,
    fits: tuple | None,
) -> None:
    """List the best card of the set in `scratch`, unless a listed card does as well with a part of it.

    The conditions are first put as the caller gave them, so that ties do not depend on the search.
    """
    shortlist, _, _, unit, max_points, rules, missing, stop = goal
    rows, work = scratch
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
        missing &= ~rules.required[names[members[i]]]
        for cell in range(1 << i):
            renumbered[cell] += negated[members[i]] << rank
            renumbered[cell + (1 << i)] = renumbered[cell] ^ (1 << rank)
    if missing:
        return
    for cell in range(1 << k):
        if fits is None:
            ordered[renumbered[cell]] = net[cell]
        else:
            ordered[2 * renumbered[cell]], ordered[2 * renumbered[cell] + 1] = (
                net[2 * cell],
                net[2 * cell + 1],
            )

    for listed in range(len(shortlist)):
        if shortlist[listed, _SIZE] <= k:
            shared = 0
            for i in range(shortlist[listed, _SIZE]):
                for j in range(k):
                    shared += shortlist[listed, _CONDITIONS + i] == card[_CONDITIONS + j]
            if shared == shortlist[listed, _SIZE]:
                cutoff = min(cutoff, shortlist[listed, _LOSS] - 1)
    ties_last = cutoff == shortlist[-1, _LOSS] and k == shortlist[-1, _SIZE]
    if cutoff < bound:
        return
    floor, conditions = bound if fits is None else 0, card[_CONDITIONS:]  # errors are counted above the bound
    best[points.LOSS], best[points.SUM] = cutoff - floor, shortlist[-1, _SUM] + 1 if ties_last else NO_LIMIT
    if fits is None:
        is_found = best_points(ordered, k, max_points, rules, conditions, best, work, stop)
    else:
        is_found = best_risk_points(ordered, k, max_points, rules, conditions, unit, best, fits, stop)
    if not is_found or stop[0]:
        return

    card[_LOSS], card[_SIZE], card[_SUM] = floor + best[points.LOSS], k, best[points.SUM]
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
