"""The checker's inner loop: walk a tree of boxes, and bound each CLOSED leaf."""

import numpy as np

from separatrix.certificates.lines import Lines, Pairing, may_point, pair_off, reweigh
from separatrix.certificates.precise_leaves import are_closed
from separatrix.certificates.relaxation import (
    SHRINKING,
    WIDTH,
    Spans,
    ascend,
    classify,
    compact,
    halve,
    start_ascent,
)
from separatrix.certificates.tokens import CLOSED, NARROWEST, REFERRED, SPLIT
from separatrix.core.jit import helper, kernel, simd_kernel
from separatrix.core.simd import moved, pointers

MOST_STEPS = 20
FEW_TOKENS = 9  # a tree this small does not repay a span of its own


@kernel
def subtree_end(tokens: np.ndarray, start: int, most: int) -> int:
    """Where the tree that begins at `start` ends, or 0 if not within `most` tokens."""
    return _end(tokens, start, start + most if start + most < len(tokens) else len(tokens))


@helper
def _end(tokens: np.ndarray, start: int, stop: int) -> int:
    open_boxes = 1
    for at in range(start, stop):
        open_boxes += 1 if tokens[at] >= SPLIT else -1
        if open_boxes == 0:
            return at + 1
    return 0


def walk(
    a: np.ndarray,
    w: np.ndarray,
    slack: float,
    enough: float,
    box: np.ndarray,
    tokens: np.ndarray,
    referred: np.ndarray,
) -> bool:
    """Whether each CLOSED leaf of a whole tree costs over `enough`. Fills in the REFERRED leaves' boxes."""
    doubtful = doubtful_tree(a, w, slack, enough, box, tokens, referred, None)
    return len(doubtful) > 0 and (
        bool(doubtful[0] == REFERRED) or are_closed(a, w, slack, enough, box, doubtful)
    )


def doubtful_tree(
    a: np.ndarray,
    w: np.ndarray,
    slack: float,
    enough: float,
    box: np.ndarray,
    tokens: np.ndarray,
    referred: np.ndarray,
    lines: Lines | None,
) -> np.ndarray:
    """The tree whose CLOSED leaves are those that single precision leaves in doubt. A faulty one is empty."""
    levels = 50 * a.shape[1] + 2
    boxes, states = np.empty((levels, *box.shape)), np.zeros((levels, 2), np.int64)
    boxes[0], states[0, 1] = box, len(a)
    doubtful = np.empty_like(tokens)
    arrays = tokens, doubtful, boxes, np.zeros(levels), states, referred
    spans = Spans.of(a, w, slack, enough)
    return doubtful[: _walk(spans, lines.pairing(spans) if lines else None, enough, len(tokens), arrays)]


@simd_kernel
def _walk(
    all_spans: Spans, pairing: Pairing | None, enough: float, length: int, arrays: tuple[np.ndarray, ...]
) -> int:
    """Copy the tree to `doubtful`, with one REFERRED leaf for each part that needs no second look.

    Returns the copy's length, or 0 if a side is halved too often. An open box has a span, and the weight of
    the other rows that count throughout it.
    """
    spans = pointers(all_spans)
    tokens, doubtful, boxes, wrong, states, referred = pointers(arrays)
    r, top, left = spans.r, 0, 0
    for at in range(length):
        token, box, first, count = tokens[at], moved(boxes, 2 * r * top), states[2 * top], states[2 * top + 1]
        if token == REFERRED:
            for j in range(2 * r):
                referred[j] = box[j]
            referred = moved(referred, 2 * r)
        elif token == CLOSED or count > 1000 or not _end(tokens, at, at + FEW_TOKENS):
            sure, live, _ = classify(spans, first, count, box)
            sure += wrong[top]
            if token != CLOSED:
                if live <= SHRINKING * count - WIDTH // 2:
                    first, count = compact(spans, first, count, box)
                    wrong[top] = sure
            elif sure > enough:
                token = REFERRED
            elif pairing is None:
                token = REFERRED if _exceeds(spans, first, count, enough - sure) else token
            elif _exceeds_by_lines(spans, pointers(pairing), first, count, box, enough - sure):
                token = REFERRED
        doubtful[left], left = token, left + 1
        if token < SPLIT:
            top -= 1
            while (
                left > 2
                and doubtful[left - 1] == doubtful[left - 2] == REFERRED
                and doubtful[left - 3] >= SPLIT
            ):
                doubtful[left - 3], left = REFERRED, left - 2
        elif box[r + token - SPLIT] > NARROWEST:
            halve(box, r, token - SPLIT)
            states[2 * top] = states[2 * top + 2] = first
            states[2 * top + 1] = states[2 * top + 3] = count
            wrong[top + 1], top = wrong[top], top + 1
        else:
            return 0
    return left


@helper
def _exceeds(spans: Spans, first: int, count: int, missing: float) -> bool:
    start_ascent(spans, first, count)
    return ascend(spans, first, count, missing * spans.scale, MOST_STEPS, 1.0) > 0


@helper
def _exceeds_by_lines(
    spans: Spans, pairing: Pairing, first: int, count: int, box: np.ndarray, missing: float
) -> bool:
    for turn in range(2):
        if may_point(pairing, box, spans.r, 1 - 2 * turn):
            paired = pair_off(spans, pairing, first, count, 1 - 2 * turn)
            reweigh(spans, pairing, first, count, 0.0)
            if not (paired > missing or _exceeds(spans, first, count, missing - paired)):
                return False
    return True
