"""The bound of `relaxation.py` in double precision and with many more steps, for leaves still in doubt."""

import numpy as np

from separatrix.certificates.tokens import CLOSED, NARROWEST, REFERRED, SPLIT
from separatrix.core.jit import helper, kernel
from separatrix.core.simd import WIDTH, if_positive, larger, load, magnitude, smaller, spread, store, total

ROUNDING, ROUNDING_PER_ROW = 5e-10, 5e-14  # of the undecided weight; docs/internals/proofs.md derives them
BOLD_STEPS, CAREFUL_STEPS = 32, 20_000
M, REACH, LIVE, INVERSE, COST, U = range(6)  # the table's columns after the r coordinates and the weight


def are_closed(
    a: np.ndarray, w: np.ndarray, slack: float, enough: float, box: np.ndarray, tokens: np.ndarray
) -> bool:
    """Whether each CLOSED leaf of a whole tree costs over `enough`."""
    n, r = a.shape
    levels = 50 * r + 2
    table = np.empty((r + 7, (5 * n // WIDTH + 40) * WIDTH))  # by columns; each copy is a quarter shorter
    table[: r + 1, n : n + WIDTH] = 0.0
    table[:r, :n], table[r, :n] = a.T, w
    boxes, wrong, spans = np.empty((levels, 2, r)), np.zeros(levels), np.zeros((levels, 2), np.int64)
    boxes[0], spans[0, 1] = box, n
    room = np.empty((3, r)), np.empty(r * WIDTH), np.empty(n + 1, np.uint64)
    return _walk(table, slack, enough, tokens, boxes, wrong, spans, *room)


@kernel
def _walk(
    table: np.ndarray,
    slack: float,
    enough: float,
    tokens: np.ndarray,
    boxes: np.ndarray,
    wrong: np.ndarray,
    spans: np.ndarray,
    vectors: np.ndarray,
    sums: np.ndarray,
    places: np.ndarray,
) -> bool:
    """An open box has a span of the table's rows, and the weight of other rows that count throughout it."""
    r, top = boxes.shape[2], 0
    for token in tokens:
        centre, half, first, count = boxes[top, 0], boxes[top, 1], spans[top, 0], spans[top, 1]
        if token == REFERRED:
            top -= 1
            continue
        sure, live = _classify(table, first, count, centre, half, slack)
        sure += wrong[top]
        if live <= 0.75 * count - WIDTH and (token != CLOSED or sure <= enough):
            first, count, wrong[top] = _compact(table, first, count, r, places), live, sure
        if token == CLOSED:
            is_closed = sure > enough
            for bold in (1.0, 0.0):
                is_closed = is_closed or _exceeds(
                    table, first, count, half, slack, enough - sure, bold, vectors, sums
                )
            if not is_closed:
                return False
            top -= 1
            continue
        side = token - SPLIT
        if not half[side] > NARROWEST:
            return False
        half[side] /= 2
        for j in range(r):
            boxes[top + 1, 0, j], boxes[top + 1, 1, j] = centre[j], half[j]
        boxes[top + 1, 0, side] -= half[side]
        centre[side] += half[side]
        wrong[top + 1] = wrong[top]
        spans[top, 0] = spans[top + 1, 0] = first
        spans[top, 1] = spans[top + 1, 1] = count
        top += 1
    return True


@helper
def _classify(
    table: np.ndarray, first: int, count: int, centre: np.ndarray, half: np.ndarray, slack: float
) -> tuple[float, int]:
    """The weight that counts all over the box, and how many rows are undecided. LIVE gets their weights."""
    r, stride = len(centre), table.shape[1]
    sure = live = spread(0.0)
    for i in range(first, first + count, WIDTH):
        m, reach = spread(0.0), spread(slack)
        for j in range(r):
            a = load(table, j * stride + i)
            m += a * centre[j]
            reach += magnitude(a) * half[j]
        w = load(table, r * stride + i)
        sure += if_positive(0.0 - m - reach, w)
        w -= if_positive(magnitude(m) - reach, w)
        live += if_positive(w, 1.0)
        store(table, (r + 1 + M) * stride + i, m)
        store(table, (r + 1 + REACH) * stride + i, reach)
        store(table, (r + 1 + LIVE) * stride + i, w)
    return total(sure), int(total(live))


@helper
def _compact(table: np.ndarray, first: int, count: int, r: int, places: np.ndarray) -> int:
    """Copy the undecided rows past the span, pad them with rows of no weight, and return where they start."""
    start, live = first + (count + WIDTH - 1) // WIDTH * WIDTH, np.uint64(0)
    for i in range(np.uint64(first), np.uint64(first + count)):
        places[live] = i
        live += np.uint64(table[r + 1 + LIVE, i] > 0)
    for j in range(r + 2 + LIVE):
        source, target = table[j], table[j, start:]
        for k in range(live):
            target[k] = source[places[k]]
        store(target, live, spread(1.0 if j == r + 1 + REACH else 0.0))
    return start


@helper
def _exceeds(
    table: np.ndarray,
    first: int,
    count: int,
    half: np.ndarray,
    slack: float,
    missing: float,
    bold: float,
    vectors: np.ndarray,
    sums: np.ndarray,
) -> bool:
    """Whether primal-dual steps find a u under which the undecided rows cost more than `missing`.

    Bold steps, which the first release's solver took, are quick but may circle. Careful ones converge.
    """
    r, stride = len(half), table.shape[1]
    at, pull, t, shift = (r + 1) * stride, vectors[0], vectors[1], vectors[2]
    live_weight = spread(0.0)
    for j in range(r):
        store(sums, j * WIDTH, spread(0.0))
    for i in range(first, first + count, WIDTH):
        m, reach, w = (
            load(table, at + M * stride + i),
            load(table, at + REACH * stride + i),
            load(table, at + LIVE * stride + i),
        )
        cost, inverse = w / larger(reach - m, reach * 0.125), 1.0 / reach
        u = smaller(larger(0.5 - 2.0 * m * inverse, 0.0), 1.0)
        live_weight += w
        store(table, at + INVERSE * stride + i, (1 + 3 * bold) * inverse)
        store(table, at + COST * stride + i, cost)
        store(table, at + U * stride + i, u)
        for j in range(r):
            store(
                sums,
                j * WIDTH,
                load(sums, j * WIDTH)
                + (bold * u + (1 - 0.98 * bold)) * cost * magnitude(load(table, j * stride + i)),
            )
    for j in range(r):
        pull[j], t[j], shift[j] = total(load(sums, j * WIDTH)), 0.0, 0.0
    missing += (ROUNDING + ROUNDING_PER_ROW * count) * total(
        live_weight
    )  # an undecided row's terms are below 24 w in all

    for step in range(BOLD_STEPS if bold else CAREFUL_STEPS):
        constant = spread(0.0)
        for j in range(r):
            store(sums, j * WIDTH, spread(0.0))
        for i in range(first, first + count, WIDTH):
            m, u = load(table, at + M * stride + i), load(table, at + U * stride + i)
            if step:
                margin = m
                for j in range(r):
                    margin += load(table, j * stride + i) * shift[j]
                u = smaller(larger(u - margin * load(table, at + INVERSE * stride + i), 0.0), 1.0)
                store(table, at + U * stride + i, u)
            u *= load(table, at + COST * stride + i)
            constant -= u * (m + slack)
            for j in range(r):
                store(sums, j * WIDTH, load(sums, j * WIDTH) + u * load(table, j * stride + i))
        bound = total(constant)
        for j in range(r):
            slope = total(load(sums, j * WIDTH))
            bound -= abs(slope) * half[j]
            moved = min(1.0, max(-1.0, t[j] + 0.65 * slope / (pull[j] + 1e-300)))
            t[j], shift[j] = moved, (2 * moved - t[j]) * half[j]
        if bound > missing:
            return True
    return False
