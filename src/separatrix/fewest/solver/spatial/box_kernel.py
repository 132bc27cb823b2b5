"""Depth-first branch and bound over boxes of hyperplanes, with the bound of `certificates/relaxation.py`.

A box around a hyperplane through many rows never decides them. Such a set of rows is a flat: the box
is closed on the promise that the flat alone, in its smaller space, makes up the missing weight. A box is also
closed by the bound on a group of tied rows (see `lemmas.py`), with the surely wrong rows outside the group.

The helpers take pointers in place of arrays. A box is its r centres, followed by its r half-widths.
"""

from typing import NamedTuple

import numpy as np

from separatrix.certificates.lines import Pairing, may_point, pair_off, reweigh
from separatrix.certificates.relaxation import (
    PULL,
    REACH,
    SHRINKING,
    TERMS,
    WIDTH,
    M,
    Spans,
    ascend,
    chunks_of,
    classify,
    compact,
    halve,
    list_undecided,
    start_ascent,
    weight_below,
)
from separatrix.certificates.tokens import CLOSED, REFERRED, SPLIT
from separatrix.core.jit import helper, simd_kernel
from separatrix.core.simd import larger, load, moved, pointers, spread, store, total
from separatrix.problem.weights import LIMB_BITS

PAUSED = 0
FOUND = 1  # the top box cannot be closed, for a hyperplane in it beats the target
STALLED = 2  # halving the top box no longer decides its few rows, though they are no flat
TIED = 3  # the line bound of the top box is so near the target that only integers can tell
NARROWEST = 2.0**-44
LEVELS = 46  # halvings of one side
NO_FLAT = -1
INDEPENDENT = -2  # in place of a flat: its rows can all be right at once
FIRST_GROUP = -3  # in place of a flat: FIRST_GROUP - g stands for group g
MOST_GROUPS = 32
ASCENT_STEPS = 12
SPARE = 1e-4
MOST_FARKAS_ROWS = 64
MOST_FLATS, MOST_REFERENCES = 256, 1 << 14  # in one record
PAIRED_SHARE = 0.25  # of its weight, with which a paired row still has a say in the side to halve
TOKENS, REFERENCES, FLATS, OPEN, WORK, UNTIED = range(6)  # a record's counts, and a token known not to tie


class Goal(NamedTuple):
    short: float  # a weight up to this falls short of the target
    enough: float  # a weight above this reaches it; between the two, only the limbs can tell
    limb_count: int
    limbs: np.ndarray  # of the target
    row_limbs: np.ndarray  # (n, limbs)


class Stack(NamedTuple):
    """The open boxes, last first."""

    boxes: np.ndarray  # (most, 2, r)
    wrong: np.ndarray  # the weight of the surely wrong rows that its span leaves out
    state: np.ndarray  # (most, 4) its span, the parent's undecided rows, and the splits since that fell


class Record(NamedTuple):
    tokens: np.ndarray  # the tree in preorder
    references: np.ndarray  # for each REFERRED leaf, its flat or NO_FLAT
    counts: np.ndarray


class Flats(NamedTuple):
    delta: np.ndarray  # (n, r) with `basis`, gives the rows' tolerance
    basis: np.ndarray
    starts: np.ndarray
    rows: np.ndarray  # with room for n more after the `most_rows`
    most_rows: int
    centres: np.ndarray  # the centre of a box that needs the flat
    wrong: np.ndarray  # the surely wrong weight in that box
    vectors: np.ndarray  # (2 + r, r) scratch


class Groups(NamedTuple):
    """Groups of tied rows, easiest first. Arrays have a place for each of MOST_GROUPS."""

    are_used: bool
    outside: np.ndarray  # (n, groups) a row's weight, or 0 in the groups that hold it
    enough: np.ndarray  # a surely wrong weight above this, outside the group, closes a box
    hoped: np.ndarray  # one above this would, with the bound that the group may yet get
    wrong: np.ndarray  # (most + 1, groups) like the stack's, but outside each group
    passes: np.ndarray  # spent on boxes that the hoped bound would have closed


@simd_kernel
def explore(
    all_spans: Spans,
    the_goal: Goal,
    stack: Stack,
    record: Record,
    all_flats: Flats,
    all_groups: Groups,
    pairing: Pairing | None,
    budget: int,
    stop: np.ndarray,
) -> int:
    """Close boxes until none is left, `budget` chunk passes are spent, or a better hyperplane turns up.

    It is compiled apart for a `pairing`, so tables without lines never wait for that code.
    """
    spans, goal, flats = pointers(all_spans), pointers(the_goal), pointers(all_flats)
    (boxes, wrongs, states), (tokens, references, counts) = pointers(stack), pointers(record)
    n, r, groups = spans.n, spans.r, pointers(all_groups)
    while counts[OPEN] > 0 and counts[WORK] < budget and not stop[0] and _has_room(counts, flats):
        top = counts[OPEN] - 1
        box, state = moved(boxes, 2 * r * top), moved(states, 4 * top)
        first, count, chunks = state[0], state[1], chunks_of(state[1])
        wrong, live, hinge = classify(spans, first, count, box)
        wrong += wrongs[top]
        counts[WORK] += 2 * chunks + 4
        token, flat = CLOSED, NO_FLAT
        if groups.are_used and wrong <= goal.enough and _may_close(groups, top, wrong - wrongs[top]):
            counts[WORK] += _add_outside(spans, groups, first, count, top, top + 1)
            flat = _closing_group(groups, top + 1, chunks)
        if flat != NO_FLAT or (goal.short < wrong <= goal.enough and _exactly_enough(spans, goal, box)):
            token = REFERRED
        elif wrong <= goal.enough:
            # The checker's steps differ in their rounding, so the bound must hold with something to spare.
            missing = (goal.enough - wrong) * spans.scale + SPARE * hinge
            # An undecided row that is wrong at the centre adds at most half its weight to the hinge.
            if live == 0 or (
                hinge <= 0.6 * missing and wrongs[top] + weight_below(spans, first, count, 1e-5) <= goal.short
            ):
                return FOUND
            if live <= (SHRINKING if hinge < missing else 0.4) * count - WIDTH // 2:
                if groups.are_used:
                    counts[WORK] += _add_outside(spans, groups, first, count, top, top)
                (state[0], state[1]), wrongs[top] = compact(spans, first, count, box), wrong
                counts[WORK] += live
                continue
            if pairing is None:
                start_ascent(spans, first, count)
                is_closed = _ascend(spans, counts, first, count, missing, hinge)
            else:
                paired = _close_by_lines(
                    spans, pointers(pairing), counts, first, count, box, goal.enough - wrong
                )
                is_closed = paired == np.inf
                if goal.short < wrong + paired <= goal.enough and counts[UNTIED] != counts[TOKENS]:
                    return TIED
            if not is_closed:
                side = _side_to_split(spans, box)
                stalled = state[3] + 1 if live == state[2] else 0
                if live < n and (side < 0 or (stalled >= r - 1 and (stalled - r) & 1)):
                    flat = _flat(spans, flats, counts, first, count, box, wrong, goal.enough - goal.short)
                    counts[WORK] += 2 * r * (chunks + 1)
                if flat >= 0:
                    token = REFERRED
                elif side < 0 or flat == INDEPENDENT:
                    return FOUND
                elif stalled == 2 * r and live <= MOST_FARKAS_ROWS:
                    return STALLED
                else:
                    token = SPLIT + side
                    halve(box, r, side)
                    state[2], state[3], wrongs[top + 1] = live, stalled, wrongs[top]
                    state[4], state[5], state[6], state[7] = first, count, live, stalled
                    if groups.are_used:
                        _add_outside(spans, groups, first, 0, top, top + 1)
        tokens[counts[TOKENS]] = token
        counts[TOKENS] += 1
        counts[OPEN] += 1 if token >= SPLIT else -1
        if token == REFERRED:
            references[counts[REFERENCES]] = flat
            counts[REFERENCES] += 1
    return PAUSED


@helper
def _ascend(spans: Spans, counts: np.ndarray, first: int, count: int, missing: float, hinge: float) -> bool:
    """Whether the linear bound passes `missing`. No multipliers can beat the hinge, and few come close."""
    steps = ascend(spans, first, count, missing, ASCENT_STEPS, 0.75) if hinge > 1.2 * missing else 0
    counts[WORK] += (abs(steps) + 1) * (chunks_of(count) + 2)
    return steps > 0


@helper
def _close_by_lines(
    spans: Spans,
    pairing: Pairing,
    counts: np.ndarray,
    first: int,
    count: int,
    box: np.ndarray,
    missing: float,
) -> float:
    """Infinity if the line bound passes the `missing` weight, and otherwise the weight of its pairs."""
    for turn in range(2):
        if may_point(pairing, box, spans.r, 1 - 2 * turn):
            paired = pair_off(spans, pairing, first, count, 1 - 2 * turn)
            counts[WORK] += 7 * chunks_of(count)
            if paired > missing:
                continue
            hinge = reweigh(spans, pairing, first, count, 0.0)
            owed = (missing - paired) * spans.scale + SPARE * hinge
            if hinge > 1.2 * owed:
                start_ascent(spans, first, count)
            if not _ascend(spans, counts, first, count, owed, hinge):
                reweigh(spans, pairing, first, count, PAIRED_SHARE)
                start_ascent(spans, first, count)
                return paired
    return np.inf


@helper
def _has_room(counts: np.ndarray, flats: Flats) -> bool:
    has_room = (counts[FLATS] < MOST_FLATS) & (counts[REFERENCES] < MOST_REFERENCES)
    return has_room & (flats.starts[counts[FLATS]] <= flats.most_rows)


@helper
def _may_close(groups: Groups, top: int, in_span: float) -> bool:
    """Whether a hoped bound would close the top box if its span's surely wrong rows were all outside."""
    spare = spread(0.0)
    for g in range(0, MOST_GROUPS, 8):
        spare = larger(spare, load(groups.wrong, top * MOST_GROUPS + g) + in_span - load(groups.hoped, g))
    return total(spare) > 0


@helper
def _add_outside(spans: Spans, groups: Groups, first: int, count: int, source: int, to: int) -> int:
    """Add the span's surely wrong rows to one place of `groups.wrong`, for another. Returns the passes."""
    rows, sure = moved(spans.numbers, (first + chunks_of(count)) * WIDTH), 0  # the next span's room
    for i in range(count):
        terms = moved(spans.terms, (i >> 4) * TERMS + (i & 15))
        rows[sure] = spans.numbers[first * WIDTH + i]
        sure += terms[M] + terms[REACH] <= 0
    for g in range(0, MOST_GROUPS, 16):
        one, two = (
            load(groups.wrong, source * MOST_GROUPS + g),
            load(groups.wrong, source * MOST_GROUPS + g + 8),
        )
        for k in range(sure):
            one += load(groups.outside, rows[k] * MOST_GROUPS + g)
            two += load(groups.outside, rows[k] * MOST_GROUPS + g + 8)
        store(groups.wrong, to * MOST_GROUPS + g, one)
        store(groups.wrong, to * MOST_GROUPS + g + 8, two)
    return 2 * chunks_of(count) + sure // 3 + 3


@helper
def _closing_group(groups: Groups, place: int, chunks: int) -> int:
    """The first group whose bound closes the box. Failing that, the first that may yet do so is credited."""
    wrong, hoped_for = moved(groups.wrong, place * MOST_GROUPS), -1
    for g in range(MOST_GROUPS):
        if wrong[g] > groups.enough[g]:
            return FIRST_GROUP - g
        hoped_for = g if (hoped_for < 0) & (wrong[g] > groups.hoped[g]) else hoped_for
    if hoped_for >= 0:
        groups.passes[hoped_for] += 10 * chunks + 20
    return NO_FLAT


@helper
def _side_to_split(spans: Spans, box: np.ndarray) -> int:
    side, most = -1, 0.0
    for j in range(spans.r):
        half = box[spans.r + j]
        if (half > NARROWEST) & (half * spans.sides[PULL + j] > most):
            side, most = j, half * spans.sides[PULL + j]
    return side


@helper
def _exactly_enough(spans: Spans, goal: Goal, box: np.ndarray) -> bool:
    """Whether the surely wrong rows reach the target, in integer arithmetic."""
    carry, r = 0, spans.r
    for limb in range(goal.limb_count):
        carry = (carry >> LIMB_BITS) - goal.limbs[limb]
        for i in range(spans.n):
            highest = 0.999 * spans.slack
            for j in range(r):
                highest += spans.a[i * r + j] * box[j] + abs(spans.a[i * r + j]) * box[r + j]
            if highest < 0:
                carry += goal.row_limbs[i * goal.limb_count + limb]
    return carry >= 0


@helper
def _flat(
    spans: Spans,
    flats: Flats,
    counts: np.ndarray,
    first: int,
    count: int,
    box: np.ndarray,
    wrong: float,
    doubt: float,
) -> int:
    """The number under which the undecided rows are recorded as a flat, or NO_FLAT if they are none."""
    new = counts[FLATS]
    members = moved(flats.rows, flats.starts[new])
    live = list_undecided(spans, first, count, members)
    for flat in range(new - 1, -1, -1):
        start = flats.starts[flat]
        if (flats.starts[flat + 1] - start == live) & (wrong >= flats.wrong[flat] + doubt):
            same = 0
            while same < live and flats.rows[start + same] == members[same]:
                same += 1
            if same == live:
                return flat
    rank = _anchored_rank(spans, flats, members, live, box)
    if rank < 0 or rank == live:
        return NO_FLAT if rank < 0 else INDEPENDENT
    for j in range(spans.r):
        flats.centres[new * spans.r + j] = box[j]
    flats.starts[new + 1], flats.wrong[new] = flats.starts[new] + live, wrong
    counts[FLATS] += 1
    counts[WORK] += spans.n
    return new


@helper
def _anchored_rank(spans: Spans, flats: Flats, members: np.ndarray, live: int, centre: np.ndarray) -> int:
    """How many of the undecided rows are clearly independent, or -1 if they have no anchor.

    An anchor is a hyperplane that runs through them and keeps the surely right rows right. Tilting it
    realises any hyperplane of the flat, so the flat's promise can fail only by showing a better hyperplane.
    The anchor is the box's centre, projected off one row after another.
    """
    r, independent = spans.r, 0
    anchor, theta, normals = flats.vectors, moved(flats.vectors, r), moved(flats.vectors, 2 * r)
    for j in range(r):
        anchor[j] = centre[j]
    for rank in range(r):
        for j in range(r):
            theta[j] = abs(_dot(flats.basis, j, anchor, r))
        farthest, distance, on_plane = 0, -1.0, True
        for k in range(live):
            margin = abs(_dot(spans.a, members[k], anchor, r))
            on_plane &= margin <= _dot(flats.delta, members[k], theta, r) + spans.slack
            if margin > distance:
                farthest, distance = members[k], margin
        if on_plane:
            break
        if rank == r - 1:
            return -1
        normal = moved(normals, rank * r)
        for j in range(r):
            normal[j] = spans.a[farthest * r + j]
        for earlier in range(2 * rank):
            _project_off(normal, moved(normals, earlier % rank * r), r)
        _project_off(anchor, normal, r)
        independent += _dot(normal, 0, normal, r) > 1e-6
    k = 0
    for place in range(spans.n):
        i = spans.numbers[place]  # in the order of the members
        if k < live and members[k] == i:
            k += 1
        elif _dot(spans.a, i, centre, r) > 0 and not (
            _dot(spans.a, i, anchor, r) > _dot(flats.delta, i, theta, r) + spans.slack
        ):
            return -1
    return independent if _dot(anchor, 0, anchor, r) > 0.25 else -1


@helper
def _dot(matrix: np.ndarray, row: int, x: np.ndarray, r: int) -> float:
    product = 0.0
    for j in range(r):
        product += matrix[row * r + j] * x[j]
    return product


@helper
def _project_off(x: np.ndarray, normal: np.ndarray, r: int) -> None:
    share = _dot(x, 0, normal, r) / _dot(normal, 0, normal, r)
    for j in range(r):
        x[j] -= share * normal[j]
