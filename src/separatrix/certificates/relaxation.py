"""The least weight of rows that count all over a box, bounded in single precision.

In a box with centre c and half-widths h, row i has the margin m_i = a_i . c at the centre, and stays within
reach_i = |a_i| . h + slack of that. It counts throughout if m_i + reach_i <= 0, for the reach is rounded up.
If |m_i| < reach_i it is undecided, and for any u_i in [0, 1] and depth_i >= reach_i - m_i it costs at least
-u_i w_i (margin + slack) / depth_i: that is at most w_i, and at most 0 where the row does not count. The sum
is linear, so its least value on the box is explicit. The bound holds for every u, so how u is found needs no
trust, and certificates need not store it. The solver and the checker take the same steps to find it.

A span is a list of rows that holds all the undecided ones of a box. It stores their margins at a base point
near the box, so every rounding error is a small share of a row's reach, however small the box.
docs/internals/proofs.md derives those shares. Spans lie in chunks of 16 rows: r groups of coordinates,
the margins, and the weights.
"""

import math
from typing import NamedTuple

import numpy as np

from separatrix.core.jit import helper
from separatrix.core.simd import (
    SINGLE_WIDTH,
    aligned,
    if_not_negative,
    if_positive,
    larger,
    load,
    load_sixteen,
    magnitude,
    moved,
    smaller,
    spread,
    store,
    total,
)

WIDTH = SINGLE_WIDTH
ROUNDOFF = 2.0**-24
FARTHEST = 8  # half-widths from a span's base to any point of a box
MOST_UPDATES = 24  # of the margins and reaches, by one side each, before they are computed afresh
HEAVIEST = 1e12  # of a scaled weight, so that nothing overflows
UNDERFLOW = 1e-20
SHRINKING = 0.75  # a span is at most this share of the one that it came from
M, REACH, COST, HIGHEST, INVERSE, U, Y, TERMS = range(0, 8 * WIDTH, WIDTH)  # of a chunk, in the box at hand
STEP, GROWTH, HALF, PULL, POINT, SHIFT, SLOPE, SIDES = range(0, 8 * 80, 80)  # each has room for 64 axes


class Spans(NamedTuple):
    """A tree's rows, and the room to work on them. A span is known by its first chunk and its row count."""

    a: np.ndarray  # (n, r)
    w: np.ndarray
    n: int
    r: int
    slack: float
    scale: float  # of the weights in single precision; a power of two
    are_small: bool  # whether the weights are whole, and small enough to add exactly in single precision
    chunks: np.ndarray
    weights: np.ndarray  # of each row of each chunk, unrounded
    numbers: np.ndarray  # of each row of each chunk, in `a`
    bases: np.ndarray  # (chunks, r) for the span that starts there
    terms: np.ndarray
    sides: np.ndarray
    last: np.ndarray  # the box that the terms are of, and how far it and the earlier ones reach from the base
    updates: (
        np.ndarray
    )  # the span that the terms are of, their updates so far, and the sides of the next ones

    @classmethod
    def of(cls, a: np.ndarray, w: np.ndarray, slack: float, enough: float) -> "Spans":
        """The first span holds all rows. Bounds will be compared with weights of about `enough`."""
        n, r = a.shape
        chunks = n // WIDTH + 1
        room = 4 * chunks + 80
        numbers, bases = np.empty(room * WIDTH, np.int64), np.empty((room, r))
        numbers[:n], bases[0] = np.arange(n), 9.0 + FARTHEST  # so far off that the first box fills the span
        return cls(
            np.ascontiguousarray(a),
            np.ascontiguousarray(w),
            n,
            r,
            float(slack),
            math.ldexp(1.0, -math.frexp(enough)[1]),
            bool(w.sum() < 1 / ROUNDOFF and enough >= 0 and enough % 1 == 0 and (w == np.rint(w)).all()),
            aligned(room * (r + 2) * WIDTH, np.float32),
            aligned(room * WIDTH, np.float64),
            numbers,
            bases,
            aligned(chunks * TERMS, np.float32),
            np.zeros(SIDES, np.float32),
            np.zeros(3 * r),
            np.full(2 + r, -1),
        )

    def undecided(self, first: int, count: int) -> np.ndarray:
        """The numbers of the rows that the last call of `classify`, on this span, left undecided."""
        terms = self.terms.reshape(-1, TERMS)[: count // WIDTH + 1]
        m, reach = (terms[:, at : at + WIDTH].ravel()[:count] for at in (M, REACH))
        return self.numbers[first * WIDTH :][:count][np.abs(m) < reach]


# The helpers take pointers in place of arrays. A box is its r centres, followed by its r half-widths.


@helper
def chunks_of(count: int) -> int:
    return (count + WIDTH - 1) >> 4


@helper
def classify(spans: Spans, first: int, count: int, box: np.ndarray) -> tuple[float, int, float]:
    """Decide the rows of a span in a box, and write the terms that the other helpers read.

    Returns the weight that counts throughout, the number of undecided rows, and the most that they could add
    to the bound, as a scaled weight.
    """
    r, sides, chunks = spans.r, spans.sides, chunks_of(count)
    is_afresh, changes = _plan_updates(spans, first, count, box)
    slack = np.float32(spans.slack * (1 + _widening(r)))
    sure = live = hinge = spread(np.float32(0))
    for chunk in range(chunks):
        rows, terms = (
            moved(spans.chunks, (first + chunk) * (r + 2) * WIDTH),
            moved(spans.terms, chunk * TERMS),
        )
        if is_afresh:
            m, reach = load(rows, r * WIDTH), spread(slack)
        else:
            m, reach = load(terms, M), load(terms, REACH)
        for k in range(changes):
            a = load(rows, spans.updates[2 + k])
            m += a * sides[STEP + k]
            reach += magnitude(a) * sides[GROWTH + k]
        w, gap = load(rows, (r + 1) * WIDTH), reach - magnitude(m)
        cost = if_positive(gap, w / larger(reach - m, reach * 0.125))
        sure += if_not_negative(0.0 - reach - m, w)
        live += if_positive(gap, 1.0)
        hinge -= cost * smaller(m, 0.0)
        store(terms, M, m)
        store(terms, REACH, reach)
        store(terms, COST, cost)
    weight = total(sure) / spans.scale if spans.are_small else weight_below(spans, first, count, 0.0)
    return weight, int(total(live)), total(hinge)


@helper
def _widening(r: int) -> float:
    """The share of a row's reach that covers the rounding of its margin and of the reach itself."""
    return 32 * FARTHEST * (r + MOST_UPDATES + 1) * ROUNDOFF


@helper
def _plan_updates(spans: Spans, first: int, count: int, box: np.ndarray) -> tuple[bool, int]:
    """List the sides in which the box differs from the last one, or if need be from the span's base.

    Returns whether it is the base, and the number of sides.
    """
    r, sides, last, updates, base = (
        spans.r,
        spans.sides,
        spans.last,
        spans.updates,
        moved(spans.bases, first * spans.r),
    )
    is_far, is_afresh = False, (updates[0] != first) | (updates[1] + r > MOST_UPDATES)
    for j in range(r):
        is_far |= abs(box[j] - base[j]) > (FARTHEST - 1) * box[r + j]
        is_afresh |= last[2 * r + j] > FARTHEST * box[r + j]
    if is_far:
        _fill(spans, first, count, box)
    is_afresh |= is_far
    if is_afresh:
        updates[0], updates[1] = first, -r
        for j in range(r):
            last[j], last[r + j], last[2 * r + j], sides[HALF + j] = base[j], 0.0, 0.0, 0.0
    changes, wider = 0, 1 + _widening(r)
    for j in range(r):
        centre, half = box[j], box[r + j]
        if (centre != last[j]) | (half != last[r + j]):
            updates[2 + changes], sides[HALF + j] = j * WIDTH, half * wider
            sides[STEP + changes], sides[GROWTH + changes] = centre - last[j], (half - last[r + j]) * wider
            extent = abs(centre - base[j]) + half
            last[j], last[r + j], changes = centre, half, changes + 1
            last[2 * r + j] = extent if extent > last[2 * r + j] else last[2 * r + j]
    updates[1] += changes
    return is_afresh, changes


@helper
def weight_below(spans: Spans, first: int, count: int, level: float) -> float:
    """The weight that counts throughout; with a `level` > 0, also the undecided weight up to that margin."""
    weight = 0.0
    for chunk in range(chunks_of(count)):
        m, reach = load(spans.terms, chunk * TERMS + M), load(spans.terms, chunk * TERMS + REACH)
        limit = smaller(reach, level) if level > 0 else 0.0 - reach
        weight += total(if_not_negative(limit - m, load_sixteen(spans.weights, (first + chunk) * WIDTH)))
    return weight


@helper
def list_undecided(spans: Spans, first: int, count: int, numbers: np.ndarray) -> int:
    """Write the undecided rows' numbers, and return how many they are."""
    live = 0
    for i in range(count):
        numbers[live] = spans.numbers[first * WIDTH + i]
        terms = moved(spans.terms, (i >> 4) * TERMS + (i & 15))
        live += abs(terms[M]) < terms[REACH]
    return live


@helper
def compact(spans: Spans, first: int, count: int, box: np.ndarray) -> tuple[int, int]:
    """A span of the undecided rows alone, right after this one."""
    start = first + chunks_of(count)
    live = list_undecided(spans, first, count, moved(spans.numbers, start * WIDTH))
    _fill(spans, start, live, box)
    spans.updates[0] = -1
    return start, live


@helper
def _fill(spans: Spans, first: int, count: int, base: np.ndarray) -> None:
    """Round the rows that a span lists, and their margins at `base`. Its padding is right, and weighs 0."""
    r, last = spans.r, first + chunks_of(count) - 1
    for j in range(r):
        spans.bases[first * r + j] = base[j]
    if count:
        for j in range(r + 2):
            store(spans.chunks, (last * (r + 2) + j) * WIDTH, spread(np.float32(1e20 if j == r else 0.0)))
        store(spans.weights, last * WIDTH, spread(0.0))
        store(spans.weights, last * WIDTH + WIDTH // 2, spread(0.0))
    for i in range(first * WIDTH, first * WIDTH + count):
        a, row = (
            moved(spans.a, spans.numbers[i] * r),
            moved(spans.chunks, (i >> 4) * (r + 2) * WIDTH + (i & 15)),
        )
        margin, w = 0.0, spans.w[spans.numbers[i]]
        for j in range(r):
            row[j * WIDTH] = a[j]
            margin += a[j] * base[j]
        row[r * WIDTH], spans.weights[i] = margin, w
        row[(r + 1) * WIDTH] = w * spans.scale if w * spans.scale < HEAVIEST else HEAVIEST


@helper
def start_ascent(spans: Spans, first: int, count: int) -> None:
    """Guess u from the margins at the centre, and measure how hard the rows pull on each side."""
    r, chunks, sides = spans.r, chunks_of(count), spans.sides
    doubt = _widening(r) + 5 * (chunks + 8) * ROUNDOFF
    for chunk in range(chunks):
        terms = moved(spans.terms, chunk * TERMS)
        m, reach = load(terms, M), load(terms, REACH)
        inverse = 1.0 / reach
        u = smaller(larger(0.33 - 1.1 * m * inverse, 0.0), 1.0)
        store(terms, HIGHEST, m + spans.slack + reach * doubt)
        store(terms, INVERSE, inverse)
        store(terms, U, u)
        store(terms, Y, (u + 0.02) * load(terms, COST))
    for j in range(0, r, 3):
        one = two = three = spread(np.float32(0))
        for chunk in range(chunks):
            rows = moved(spans.chunks, ((first + chunk) * (r + 2) + j) * WIDTH)
            y = load(spans.terms, chunk * TERMS + Y)
            one += y * magnitude(load(rows, 0))
            two += y * magnitude(load(rows, WIDTH))
            three += y * magnitude(load(rows, 2 * WIDTH))
        sides[PULL + j], sides[PULL + j + 1], sides[PULL + j + 2] = total(one), total(two), total(three)


@helper
def ascend(spans: Spans, first: int, count: int, missing: float, most_steps: int, hope: float) -> int:
    """Take primal-dual steps until the undecided rows cost more than `missing`, a scaled weight.

    Returns the steps taken, negated on failure. The best bound lies between the present one and a ceiling,
    and the steps end early if the share `hope` of the way up falls short.
    """
    r, chunks, sides = spans.r, chunks_of(count), spans.sides
    dual_step, primal_step = 2.6, 1.37
    for j in range(0, r, WIDTH):
        store(sides, POINT + j, spread(np.float32(0)))
    for step in range(1, most_steps + 1):
        constant = ceiling = spread(np.float32(0))
        for chunk in range(chunks):
            terms = moved(spans.terms, chunk * TERMS)
            margin, u, cost = load(terms, M), load(terms, U), load(terms, COST)
            if step > 1:
                rows = moved(spans.chunks, (first + chunk) * (r + 2) * WIDTH)
                for j in range(r):
                    margin += load(rows, j * WIDTH) * sides[SHIFT + j]
                u = smaller(larger(u - margin * (load(terms, INVERSE) * dual_step), 0.0), 1.0)
                store(terms, U, u)
            ceiling += cost * larger(0.0 - margin, 0.0)
            constant -= u * cost * load(terms, HIGHEST)
            store(terms, Y, u * cost)
        bound = total(constant) - _slopes(spans, first, chunks)
        if bound > missing + UNDERFLOW:
            return step
        if step > 1 and bound + hope * (total(ceiling) - bound) < missing:
            return -step
        for j in range(0, r, WIDTH):
            point = load(sides, POINT + j)
            push = load(sides, SLOPE + j) * primal_step / (load(sides, PULL + j) + 1e-30)
            next_point = smaller(larger(point + push, -1.0), 1.0)
            store(sides, POINT + j, next_point)
            store(sides, SHIFT + j, (1.6 * next_point - 0.6 * point) * load(sides, HALF + j))
        dual_step, primal_step = 0.8 * dual_step, 1.2 * primal_step
    return -most_steps


@helper
def _slopes(spans: Spans, first: int, chunks: int) -> float:
    """Write the linear bound's slope along each side. Returns the most that it falls from the centre."""
    r, sides, fall = spans.r, spans.sides, 0.0
    for j in range(0, r, 3):  # the last three may take in the margins and weights, which is harmless
        one = two = three = spread(np.float32(0))
        for chunk in range(chunks):
            rows = moved(spans.chunks, ((first + chunk) * (r + 2) + j) * WIDTH)
            y = load(spans.terms, chunk * TERMS + Y)
            one += y * load(rows, 0)
            two += y * load(rows, WIDTH)
            three += y * load(rows, 2 * WIDTH)
        sides[SLOPE + j], sides[SLOPE + j + 1], sides[SLOPE + j + 2] = total(one), total(two), total(three)
    for j in range(r):
        fall += np.float64(abs(sides[SLOPE + j])) * sides[HALF + j]
    return fall


@helper
def halve(box: np.ndarray, r: int, side: int) -> None:
    """Make a box its upper half, and write its lower half right after it."""
    box[r + side] /= 2
    for j in range(2 * r):
        box[2 * r + j] = box[j]
    box[side] += box[r + side]
    box[2 * r + side] -= box[r + side]
