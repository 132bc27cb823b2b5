"""Depth-first branch and bound over boxes of hyperplanes.

In a box with centre c and half-widths h, the margin of row i is m_i + sum_j a_ij h_j t_j for some t in
[-1, 1]^r, where m_i = a_i . c. It stays within m_i +- reach_i. So the row is surely wrong, surely right
or undecided, and the surely wrong weight is a bound. An undecided row costs at least
-u_i w_i margin / depth_i for any u_i in [0, 1], where depth_i >= reach_i - m_i. The sum of these terms
is linear in t, so its least value is explicit. A few primal-dual steps choose u.

A box around a hyperplane through many rows never decides them. Such a set of rows is a flat: the box
is closed on the promise that the flat alone, in its smaller space, makes up the missing weight.

Rows are held in chunks of eight: r groups of coordinates, then the weights, then the rows' numbers.
"""

from typing import NamedTuple

import numpy as np

from separatrix.certificates.tokens import CLOSED, REFERRED, SPLIT
from separatrix.core.jit import helper, kernel
from separatrix.core.simd import WIDTH, if_positive, larger, load, magnitude, smaller, spread, store, total
from separatrix.data.weights import LIMB_BITS

PAUSED = 0
FOUND = 1  # the top box cannot be closed, for a hyperplane in it beats the target
STALLED = 2  # halving the top box no longer decides its few rows, though they are no flat
NARROWEST = 2.0**-44
LEVELS = 46  # halvings of one side
NO_FLAT = -1
ASCENT_STEPS = 16
MOST_FARKAS_ROWS = 64
# Of the undecided weight, in a box's bound: twice the checker's margin, which docs/proofs.md derives.
ROUNDING, ROUNDING_PER_ROW = 1e-9, 1e-13


class FrameRows(NamedTuple):
    a: np.ndarray  # (n, r)
    w: np.ndarray
    limbs: np.ndarray
    delta: np.ndarray  # (n, r) with `basis`, gives the rows' tolerance
    basis: np.ndarray
    slack: float


class Goal(NamedTuple):
    short: float  # a weight up to this falls short of the target
    enough: float  # a weight above this reaches it; between the two, only the limbs can tell
    limbs: np.ndarray


class Stack(NamedTuple):
    """The open boxes, last first."""

    centres: np.ndarray  # (most, r)
    halves: np.ndarray  # (most, r)
    wrong: np.ndarray  # the weight of the surely wrong rows that its chunks leave out
    state: np.ndarray  # (most, 4) first chunk, chunks, the parent's undecided rows, splits since that fell


class Record(NamedTuple):
    tokens: np.ndarray  # the tree in preorder
    references: np.ndarray  # for each REFERRED leaf, its flat or NO_FLAT
    flat_starts: np.ndarray
    flat_rows: np.ndarray
    flat_centres: np.ndarray  # the centre of a box that needs the flat
    flat_wrong: np.ndarray  # the surely wrong weight in that box
    counts: np.ndarray  # tokens, references, flats, open boxes, work


class BoxScratch(NamedTuple):
    chunks: np.ndarray  # flat (arena, r + 2, WIDTH)
    terms: np.ndarray  # flat (chunks, 5, WIDTH): m, 1 / reach, w / depth, u, undecided
    sums: np.ndarray  # flat (r, WIDTH)
    vectors: np.ndarray  # (5 + r, r)
    undecided: np.ndarray  # (n,) row numbers


@kernel
def explore(
    rows: FrameRows,
    goal: Goal,
    stack: Stack,
    record: Record,
    scratch: BoxScratch,
    budget: int,
    stop: np.ndarray,
) -> int:
    """Close boxes until none is left, `budget` chunk passes are spent, or a better hyperplane turns up."""
    n, r = rows.a.shape
    centres, halves, wrongs, state = stack
    counts, pull, centre, half = record.counts, scratch.vectors[0], scratch.vectors[1], scratch.vectors[2]
    while counts[3] > 0 and counts[4] < budget and not stop[0] and _has_room(record, n):
        top = counts[3] - 1
        first, chunks = state[top, 0], state[top, 1]
        for j in range(r):
            centre[j], half[j] = centres[top, j], halves[top, j]
        wrong, live, live_weight, at_centre, hinge = _classify(
            scratch, first, chunks, centre, half, rows.slack
        )
        wrong += wrongs[top]
        counts[4] += chunks + 3
        token, flat = CLOSED, NO_FLAT
        if goal.short < wrong <= goal.enough and _exactly_enough(rows, goal, centre, half):
            token = REFERRED
        elif wrong <= goal.enough:
            if live == 0 or wrong + at_centre <= goal.short:
                return FOUND
            compact = chunks > 1 and live <= 0.75 * WIDTH * chunks - 4
            if compact:
                _compact(scratch, first, chunks, r)
                first, chunks = first + chunks, (live + WIDTH - 1) // WIDTH
                counts[4] += 4 * chunks
            missing = goal.enough - wrong + (ROUNDING + ROUNDING_PER_ROW * n) * live_weight
            steps = _lagrangian_bound(scratch, first, chunks, half, rows.slack, missing, hinge)
            counts[4] += (abs(steps) + 1) * (chunks + 1)
            if steps <= 0:
                side = _side_to_split(half, pull)
                stalled = state[top, 3] + 1 if live == state[top, 2] else 0
                if live < n and (side < 0 or (stalled >= r - 1 and (stalled - r) % 2)):
                    flat = _flat(rows, goal, record, scratch, first, chunks, wrong)
                    counts[4] += r * (chunks + 1)
                if flat != NO_FLAT:
                    token = REFERRED
                elif side < 0:
                    return FOUND
                elif stalled == 2 * r and live <= MOST_FARKAS_ROWS:
                    return STALLED
                else:
                    token = SPLIT + side
                    wrongs[top + 1] = wrongs[top] = wrong if compact else wrongs[top]
                    half[side] /= 2
                    for child in (top, top + 1):
                        for j in range(r):
                            centres[child, j], halves[child, j] = centre[j], half[j]
                        state[child, 0], state[child, 1], state[child, 2], state[child, 3] = (
                            first,
                            chunks,
                            live,
                            stalled,
                        )
                    centres[top, side] += half[side]
                    centres[top + 1, side] -= half[side]
        record.tokens[counts[0]] = token
        counts[0] += 1
        counts[3] += 1 if token >= SPLIT else -1
        if token == REFERRED:
            record.references[counts[1]] = flat
            counts[1] += 1
    return PAUSED


@helper
def _has_room(record: Record, n: int) -> bool:
    tokens, references, flats = record.counts[0], record.counts[1], record.counts[2]
    room = record.flat_starts[flats] + n <= len(record.flat_rows) and flats < len(record.flat_wrong)
    return room and tokens < len(record.tokens) and references < len(record.references)


@helper
def _classify(
    scratch: BoxScratch, first: int, chunks: int, centre: np.ndarray, half: np.ndarray, slack: float
) -> tuple[float, int, float, float, float]:
    """Decide the rows, and fill in the terms of the undecided.

    Returns the surely wrong weight; the number and weight of the undecided rows; the weight of those
    that are not clearly right at the centre; and the most that the Lagrangian bound could add.
    """
    data, terms, r = scratch.chunks, scratch.terms, len(centre)
    wrong = live = live_weight = at_centre = hinge = spread(0.0)
    for chunk in range(chunks):
        at = (first + chunk) * (r + 2) * WIDTH
        m, reach = spread(0.0), spread(slack)
        for j in range(r):
            a = load(data, at + j * WIDTH)
            m += a * centre[j]
            reach += magnitude(a) * half[j]
        w = load(data, at + r * WIDTH)
        wrong += if_positive(0.0 - m - reach, w)
        w -= if_positive(magnitude(m) - reach, w)
        undecided = if_positive(w, 1.0)
        depth = larger(reach - m, reach * 0.125)
        inverse = 1.0 / (depth * reach)
        cost = w * inverse * reach
        live += undecided
        live_weight += w
        at_centre += if_positive(1e-5 - m, w)
        hinge += cost * larger(0.0 - m, 0.0)
        at = chunk * 5 * WIDTH
        store(terms, at, m)
        store(terms, at + WIDTH, inverse * depth)
        store(terms, at + 2 * WIDTH, cost)
        store(terms, at + 4 * WIDTH, undecided)
    return total(wrong), int(total(live)), total(live_weight), total(at_centre), total(hinge)


@helper
def _compact(scratch: BoxScratch, first: int, chunks: int, r: int) -> None:
    """Copy the undecided rows to the chunks that follow, and close the gaps in their terms."""
    data, terms, places = scratch.chunks, scratch.terms, scratch.undecided
    width, size, kept = np.uint64(WIDTH), np.uint64((r + 2) * WIDTH), np.uint64(0)
    for i in range(np.uint64(chunks * WIDTH)):
        places[kept] = i
        kept += np.uint64(terms[i // width * np.uint64(5 * WIDTH) + np.uint64(4 * WIDTH) + i % width] > 0)
    for k in range((kept + np.uint64(WIDTH - 1)) // width * width):
        row = np.uint64(places[k] if k < kept else places[0])
        source = (np.uint64(first) + row // width) * size + row % width
        target = (np.uint64(first + chunks) + k // width) * size + k % width
        for offset in range(np.uint64(0), size, width):
            data[target + offset] = data[source + offset]
        source = row // width * np.uint64(5 * WIDTH) + row % width
        place = k // width * np.uint64(5 * WIDTH) + k % width
        for offset in range(np.uint64(0), np.uint64(5 * WIDTH), width):
            terms[place + offset] = terms[source + offset]
        if k >= kept:  # padding
            data[target + np.uint64(r * WIDTH)] = terms[place + np.uint64(2 * WIDTH)] = terms[
                place + np.uint64(4 * WIDTH)
            ] = 0.0


@helper
def _lagrangian_bound(
    scratch: BoxScratch, first: int, chunks: int, half: np.ndarray, slack: float, missing: float, hinge: float
) -> int:
    """Look for multipliers under which the undecided rows cost more than `missing`.

    Returns the steps taken, negated on failure. Leaves in vectors[0] how hard the rows pull on each side.
    """
    data, terms, sums, r = scratch.chunks, scratch.terms, scratch.sums, len(half)
    pull, t, shift = scratch.vectors[0], scratch.vectors[3], scratch.vectors[4]
    for chunk in range(chunks):
        place = chunk * 5 * WIDTH
        u = smaller(larger(0.5 - 2.0 * load(terms, place) * load(terms, place + WIDTH), 0.0), 1.0)
        store(terms, place + 3 * WIDTH, u)
    for j in range(r):
        size = spread(0.0)
        for chunk in range(chunks):
            share = (load(terms, (5 * chunk + 3) * WIDTH) + 0.02) * load(terms, (5 * chunk + 2) * WIDTH)
            size += share * magnitude(load(data, ((first + chunk) * (r + 2) + j) * WIDTH))
        pull[j], t[j], shift[j] = total(size), 0.0, 0.0
    if hinge <= 1.15 * missing:  # no u can beat the hinge at the centre, and few come close
        return 0
    for step in range(1, ASCENT_STEPS + 1):
        constant = ceiling = spread(0.0)
        for j in range(r):
            store(sums, j * WIDTH, spread(0.0))
        for chunk in range(chunks):
            at, place = (first + chunk) * (r + 2) * WIDTH, chunk * 5 * WIDTH
            m, cost, u = load(terms, place), load(terms, place + 2 * WIDTH), load(terms, place + 3 * WIDTH)
            margin = m
            if step > 1:
                for j in range(r):
                    margin += load(data, at + j * WIDTH) * shift[j]
                u = smaller(larger(u - 4.0 * margin * load(terms, place + WIDTH), 0.0), 1.0)
                store(terms, place + 3 * WIDTH, u)
            ceiling += cost * larger(0.0 - margin, 0.0)
            u *= cost
            constant -= u * (m + slack)
            for j in range(r):
                store(sums, j * WIDTH, load(sums, j * WIDTH) + u * load(data, at + j * WIDTH))
        bound = total(constant)
        for j in range(r):
            slope = total(load(sums, j * WIDTH))
            bound -= abs(slope) * half[j]
            moved = min(1.0, max(-1.0, t[j] + 0.65 * slope / (pull[j] + 1e-300)))
            t[j], shift[j] = moved, (2 * moved - t[j]) * half[j]
        if bound > missing:
            return step
        if total(ceiling) <= missing:
            break
    return -step


@helper
def _side_to_split(half: np.ndarray, pull: np.ndarray) -> int:
    side, most = -1, 0.0
    for j in range(len(half)):
        if half[j] > NARROWEST and half[j] * pull[j] > most:
            side, most = j, half[j] * pull[j]
    return side


@helper
def _exactly_enough(rows: FrameRows, goal: Goal, centre: np.ndarray, half: np.ndarray) -> bool:
    """Whether the surely wrong rows reach the target, in integer arithmetic."""
    carry = 0
    for limb in range(len(goal.limbs)):
        carry = (carry >> LIMB_BITS) - goal.limbs[limb]
        for i in range(len(rows.a)):
            highest = 0.999 * rows.slack
            for j in range(len(centre)):
                highest += rows.a[i, j] * centre[j] + abs(rows.a[i, j]) * half[j]
            if highest < 0:
                carry += rows.limbs[i, limb]
    return carry >= 0


@helper
def _flat(
    rows: FrameRows, goal: Goal, record: Record, scratch: BoxScratch, first: int, chunks: int, wrong: float
) -> int:
    """The number under which the undecided rows are recorded as a flat, or NO_FLAT if they are none."""
    r, live, flats = rows.a.shape[1], 0, record.counts[2]
    members, centre = scratch.undecided, scratch.vectors[1]
    for i in range(chunks * WIDTH):
        if scratch.terms[(i // WIDTH * 5 + 4) * WIDTH + i % WIDTH] > 0:
            members[live] = scratch.chunks[((first + i // WIDTH) * (r + 2) + r + 1) * WIDTH + i % WIDTH]
            live += 1
    for flat in range(flats - 1, -1, -1):
        start = record.flat_starts[flat]
        if record.flat_starts[flat + 1] - start == live and wrong >= record.flat_wrong[flat] + (
            goal.enough - goal.short
        ):
            same = 0
            while same < live and record.flat_rows[start + same] == members[same]:
                same += 1
            if same == live:
                return flat
    if not _has_anchor(rows, scratch, live):
        return NO_FLAT
    start = record.flat_starts[flats]
    for k in range(live):
        record.flat_rows[start + k] = members[k]
    for j in range(r):
        record.flat_centres[flats, j] = centre[j]
    record.flat_starts[flats + 1], record.flat_wrong[flats] = start + live, wrong
    record.counts[2] += 1
    record.counts[4] += len(rows.a)
    return flats


@helper
def _has_anchor(rows: FrameRows, scratch: BoxScratch, live: int) -> bool:
    """Whether a hyperplane runs through the undecided rows and keeps the surely right ones right.

    If so, tilting it realises any hyperplane of the flat, and the flat's promise can fail only by
    showing a better hyperplane. The anchor is the box's centre, projected off one row after another.
    """
    a, members, r = rows.a, scratch.undecided, rows.a.shape[1]
    centre, anchor, theta = scratch.vectors[1], scratch.vectors[3], scratch.vectors[4]
    for j in range(r):
        anchor[j] = centre[j]
    for rank in range(r):
        for j in range(r):
            theta[j] = abs(_dot(rows.basis[j], anchor))
        farthest, distance, on_plane = 0, -1.0, True
        for k in range(live):
            margin = abs(_dot(a[members[k]], anchor))
            on_plane &= margin <= _dot(rows.delta[members[k]], theta) + rows.slack
            if margin > distance:
                farthest, distance = members[k], margin
        if on_plane:
            break
        if rank == r - 1:
            return False
        normal = scratch.vectors[5 + rank]
        for j in range(r):
            normal[j] = a[farthest, j]
        for earlier in range(2 * rank):
            _project_off(normal, scratch.vectors[5 + earlier % rank])
        _project_off(anchor, normal)
    k = 0
    for i in range(len(a)):
        if k < live and members[k] == i:
            k += 1
        elif _dot(a[i], centre) > 0 and not _dot(a[i], anchor) > _dot(rows.delta[i], theta) + rows.slack:
            return False
    return _dot(anchor, anchor) > 0.25


@helper
def _dot(x: np.ndarray, y: np.ndarray) -> float:
    product = 0.0
    for j in range(len(x)):
        product += x[j] * y[j]
    return product


@helper
def _project_off(x: np.ndarray, normal: np.ndarray) -> None:
    share = _dot(x, normal) / _dot(normal, normal)
    for j in range(len(x)):
        x[j] -= share * normal[j]
