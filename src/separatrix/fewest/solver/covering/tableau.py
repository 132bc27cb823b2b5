"""Pricing on dense rows, with a whole simplex tableau in single precision.

The dual simplex method finds a conflict through a seed, as `price_conflicts` does, in a quarter of the time.
It minimises the prices times the multipliers, although a conflict costs the plain sum of its members' prices.
So members are then swapped for other rows, one by one, for as long as that sum falls.

The tableau only picks the members. Their multipliers are found afresh in double precision, and checked.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper, simd_kernel
from separatrix.core.simd import (
    SINGLE_WIDTH,
    WIDTH,
    aligned,
    if_positive,
    larger,
    load,
    moved,
    pointers,
    spread,
    store,
    total,
)
from separatrix.fewest.solver.covering.conflict_kernel import (
    CHEAP,
    Conflicts,
    PricingProblem,
    admit,
    has_room,
    holds,
)
from separatrix.problem.simplex import ARTIFICIAL

MOST_COLUMNS = 128  # in more, a tableau outgrows the cache, and its rounding adds up
ZERO = 3e-5  # a smaller multiplier is taken for rounding
LEAST_PIVOT = 1e-3  # of the norm of its line
LEAST_SAVING, MOST_SWAPS = 0.002, 30
BARRED = 9.0  # a price that no swap can make up for


class Tableau(NamedTuple):
    """A line for each of the p columns, and in it an entry for each candidate."""

    p: int
    width: int  # of a line, in whole vectors
    first: np.ndarray  # (p, width) before any step
    lines: np.ndarray  # (p + 1, width) and last the reduced costs
    squares: np.ndarray  # of each line's norm
    basis: np.ndarray  # each line's candidate, or ARTIFICIAL
    prices: np.ndarray  # of the candidates
    scores: np.ndarray  # (3, width) of the candidates for a step, and room to work them out
    precise: np.ndarray  # the lines of one conflict's members, in double precision

    @classmethod
    def of(cls, transposed: np.ndarray, prices: np.ndarray) -> "Tableau":
        p, n = transposed.shape
        width = (n // SINGLE_WIDTH + 1) * SINGLE_WIDTH
        room = aligned((2 * p + 5) * width, np.float32).reshape(-1, width)
        room[: p + 2, n:], room[:p, :n], room[p, :n], room[p, n:] = 0.0, transposed, prices, BARRED
        squares, basis, precise = np.empty(p + 1), np.empty(p, np.int64), np.empty(p * (p + WIDTH))
        return cls(p, width, room[:p], room[p + 1 : -3], squares, basis, room[p], room[-3:], precise)


@simd_kernel
def price_by_tableau(
    candidates: PricingProblem,
    seeds: np.ndarray,
    noise: np.ndarray,
    conflicts: Conflicts,
    count: int,
    whole_tableau: Tableau,
    sums: np.ndarray,
    stop: np.ndarray,
    budget: int,
) -> tuple[int, int, int, int]:
    """Add cheap conflicts through the `seeds` to the list. Returns its size, the seeds tried and the steps.

    Last comes a tally of the seeds that had a conflict, less twice those whose conflict proved false.
    """
    tableau, n = pointers(whole_tableau), len(candidates.members)
    p, width, tried, steps, tally = tableau.p, tableau.width, 0, 0, 0
    while tried < len(seeds) and steps < budget and not stop[0] and has_room(conflicts, count, p):
        seed, offset = seeds[tried], (tried * 7919) % (len(noise) - n)
        tried += 1
        for i in range(width):
            tableau.lines[p * width + i] = tableau.prices[i]
        for i in range(n):
            tableau.lines[p * width + i] += noise[offset + i] * candidates.floors[i]
        taken, is_solved = _solve(tableau, seed)
        steps += 4 + taken
        if not is_solved:
            continue
        for _ in range(MOST_SWAPS):
            steps += 2
            if not _swap(tableau, seed):
                break
        start = end = conflicts.starts[count]
        price, tally = tableau.prices[seed], tally + 1
        for k in range(p):
            if tableau.basis[k] != ARTIFICIAL and tableau.lines[k * width + seed] < -ZERO:
                conflicts.members[end] = tableau.basis[k]
                price, end = price + tableau.prices[tableau.basis[k]], end + 1
        if price < CHEAP:
            conflicts.members[end] = seed
            end = _find_multipliers(tableau, candidates.rows.transposed, conflicts, start, end + 1)
            if holds(candidates, conflicts, start, end, sums):
                admit(candidates, conflicts, count, end)
                count += 1
            else:
                tally -= 2
    return count, tried, steps, tally


@helper
def _solve(tableau: Tableau, seed: int) -> tuple[int, bool]:
    """Step until the basis balances the seed. The multipliers are the seed's entries, negated."""
    p, width, lines = tableau.p, tableau.width, tableau.lines
    for k in range(p):
        square = spread(np.float32(0))
        for at in range(k * width, (k + 1) * width, SINGLE_WIDTH):
            store(lines, at, load(tableau.first, at))
            square += load(lines, at) * load(lines, at)
        tableau.squares[k], tableau.basis[k] = total(square), ARTIFICIAL
    for step in range(50 + 6 * p):
        leaving, steepest = -1, 0.0
        for k in range(p):
            excess = lines[k * width + seed]
            excess = abs(excess) if tableau.basis[k] == ARTIFICIAL else excess
            slope = excess * excess / tableau.squares[k] if excess > ZERO else 0.0
            if slope > steepest:
                leaving, steepest = k, slope
        if leaving < 0:
            return step, True
        way = -1.0 if lines[leaving * width + seed] > 0 else 1.0
        least = LEAST_PIVOT * np.sqrt(tableau.squares[leaving])
        for at in range(0, width, SINGLE_WIDTH):
            entry, cost = load(lines, leaving * width + at) * way, load(lines, p * width + at)
            store(tableau.scores, at, if_positive(entry - least, entry / larger(cost, 1e-7)))
        entering = _best(tableau)
        if entering < 0:
            break
        tableau.basis[leaving] = entering
        _exchange(lines, p + 1, width, SINGLE_WIDTH, leaving, entering, tableau.squares)
    return step, False


@helper
def _swap(tableau: Tableau, seed: int) -> bool:
    """Bring in the candidate that saves most, for the member whose multiplier it first brings to zero."""
    p, width, lines = tableau.p, tableau.width, tableau.lines
    savings, fastest, saved = tableau.scores, moved(tableau.scores, width), moved(tableau.scores, 2 * width)
    for at in range(0, width, SINGLE_WIDTH):
        store(savings, at, -LEAST_SAVING - load(tableau.prices, at))
        store(fastest, at, spread(np.float32(LEAST_PIVOT)))
        store(saved, at, spread(np.float32(0)))
    for k in range(p):
        line = moved(lines, k * width)
        price = BARRED if tableau.basis[k] == ARTIFICIAL else tableau.prices[tableau.basis[k]]
        if line[seed] < -ZERO:
            for at in range(0, width, SINGLE_WIDTH):
                rate, most = load(line, at) * (-1 / line[seed]), load(fastest, at)
                store(saved, at, load(saved, at) + if_positive(rate - most, price - load(saved, at)))
                store(fastest, at, larger(rate, most))
        else:  # a multiplier of zero cannot fall, and if it rises its row must be paid for
            for at in range(0, width, SINGLE_WIDTH):
                entry = load(line, at)
                paid = if_positive(entry - ZERO, BARRED) + if_positive(-ZERO - entry, price)
                store(savings, at, load(savings, at) - paid)
    for at in range(0, width, SINGLE_WIDTH):
        store(savings, at, load(savings, at) + load(saved, at))
    entering = _best(tableau)
    if entering < 0:
        return False
    leaving, highest = 0, 0.0
    for k in range(p):
        multiplier = -lines[k * width + seed]
        if multiplier > ZERO and lines[k * width + entering] > highest * multiplier:
            leaving, highest = k, lines[k * width + entering] / multiplier
    tableau.basis[leaving] = entering
    _exchange(lines, p, width, SINGLE_WIDTH, leaving, entering, tableau.squares)
    return True


@helper
def _best(tableau: Tableau) -> int:
    """The candidate with the highest score, or -1 if none is positive. It overwrites the scores."""
    scores = tableau.scores
    highest = places = spread(np.float32(0))
    for at in range(0, tableau.width, SINGLE_WIDTH):
        places = larger(places, if_positive(load(scores, at) - highest, at))
        highest = larger(load(scores, at), highest)
    store(scores, 0, highest)
    store(scores, SINGLE_WIDTH, places)
    lane = 0
    for other in range(1, SINGLE_WIDTH):
        lane = other if scores[other] > scores[lane] else lane
    return int(scores[SINGLE_WIDTH + lane]) + lane if scores[lane] > 0 else -1


@helper
def _exchange(
    lines: np.ndarray, count: int, width: int, lanes: int, leaving: int, entering: int, squares: np.ndarray
) -> None:
    """One step of Gauss-Jordan elimination, in either precision."""
    line = moved(lines, leaving * width)
    inverse = 1 / line[entering]
    for at in range(0, width, lanes):
        store(line, at, load(line, at) * inverse)
    squares[leaving] *= inverse * inverse
    for k in range(count):
        other = moved(lines, k * width)
        factor = other[entering]
        if (k != leaving) & (factor != 0):
            square, at = spread(factor - factor), 0
            while at < width:
                entries = load(other, at) - load(line, at) * factor
                store(other, at, entries)
                square, at = square + entries * entries, at + lanes
            squares[k] = total(square)


@helper
def _find_multipliers(
    tableau: Tableau, transposed: np.ndarray, conflicts: Conflicts, start: int, end: int
) -> int:
    """Write those that balance the last member. Members without a positive one go; returns the new end."""
    p, last, lines = tableau.p, end - start - 1, tableau.precise
    width = (last // WIDTH + 1) * WIDTH
    for k in range(p):
        store(lines, (k + 1) * width - WIDTH, spread(0.0))
        for member in range(last + 1):
            lines[k * width + member] = transposed[k, conflicts.members[start + member]]
        tableau.basis[k] = ARTIFICIAL
    for member in range(last):
        leaving, largest = 0, -1.0
        for k in range(p):
            entry = abs(lines[k * width + member]) if tableau.basis[k] == ARTIFICIAL else -1.0
            if entry > largest:
                leaving, largest = k, entry
        tableau.basis[leaving] = member
        conflicts.multipliers[start + member] = 0.0
        _exchange(lines, p, width, WIDTH, leaving, member, tableau.squares)
    for k in range(p):
        if tableau.basis[k] != ARTIFICIAL:
            conflicts.multipliers[start + tableau.basis[k]] = -lines[k * width + last]
    conflicts.multipliers[end - 1], kept = 1.0, start
    for at in range(start, end):
        conflicts.members[kept] = conflicts.members[at]
        conflicts.multipliers[kept] = conflicts.multipliers[at]
        kept += 1e-11 < conflicts.multipliers[at] < 1e11
    return kept
