"""Work on one subtree, which is a stack of open boxes in one frame, for a slice of time."""

from dataclasses import dataclass

import numpy as np

from separatrix.certificates.tokens import REFERRED
from separatrix.core.simd import WIDTH
from separatrix.solvers.linear.spatial import box_kernel as boxes
from separatrix.solvers.linear.spatial.farkas import FarkasCertificates, find_farkas_certificates
from separatrix.solvers.linear.spatial.frames import Frame
from separatrix.solvers.numerics import cost

MOST_FLATS = 256  # in one time slice


@dataclass(frozen=True)
class TimeSlice:
    """What came of working on a stack of boxes."""

    tokens: np.ndarray
    references: np.ndarray  # positions in `flats` followed by `farkas_certificates`, or NO_FLAT
    flats: list[
        tuple[np.ndarray, np.ndarray]
    ]  # the flat's rows and the surely wrong ones, in the problem's Z
    farkas_certificates: list[FarkasCertificates]
    wrong: np.ndarray | None  # if the top box cannot be closed, the errors of a better hyperplane in it
    boxes: np.ndarray  # (open, 2, r) the centres and half-widths that are left
    seconds: float


def faces(rank: int) -> np.ndarray:
    """The boxes that cover all hyperplanes: the cube's faces u_0 = 1, u_0 = -1, u_1 = 1, ..., last first."""
    axes = np.repeat(np.eye(rank), 2, axis=0)
    return np.stack([axes * np.tile([[1.0], [-1.0]], (rank, 1)), 1 - axes], axis=1)[::-1]


def work_on(frame: Frame, open_boxes: np.ndarray, target: int, seconds: float, stop: np.ndarray) -> TimeSlice:
    """Try to show that the frame's rows cost `target` integer weights in every box, for about `seconds`."""
    n, r = frame.a.shape
    weights, chunks = frame.weights, -(-n // WIDTH)
    if r == 0:  # these rows lie on every hyperplane
        short = frame.rows if weights.total() < target else None
        return TimeSlice(np.zeros(0, np.uint8), np.zeros(0, np.int32), [], [], short, open_boxes, cost.CALL)
    pass_seconds = cost.box_pass(r)
    budget = max(int(seconds / pass_seconds), 100 * chunks)

    most = len(open_boxes) + boxes.LEVELS * r + 1
    stack = boxes.Stack(
        np.empty((most, r)), np.empty((most, r)), np.zeros(most), np.zeros((most, 4), np.int64)
    )
    stack.centres[: len(open_boxes)], stack.halves[: len(open_boxes)] = open_boxes.swapaxes(0, 1)
    stack.state[:, 1] = chunks
    record = boxes.Record(
        np.empty(budget // 4, np.uint8),
        np.empty(1 << 14, np.int32),
        np.zeros(MOST_FLATS + 1, np.int64),
        np.empty(2 * n + 32 * MOST_FLATS, np.int64),
        np.empty((MOST_FLATS, r)),
        np.empty(MOST_FLATS),
        np.array([0, 0, 0, len(open_boxes), 0]),
    )
    rows = boxes.FrameRows(
        frame.a,
        weights.floats,
        weights.limbs,
        frame.delta,
        np.ascontiguousarray(frame.axes.basis),
        frame.slack,
    )
    goal = boxes.Goal(*weights.doubt(target), weights.split(min(target, weights.total() + 1)))
    scratch, counts = _scratch(frame, chunks), record.counts
    farkas_certificates: dict[int, FarkasCertificates] = {}
    while (outcome := boxes.explore(rows, goal, stack, record, scratch, budget, stop)) == boxes.STALLED:
        top = counts[3] - 1
        counts[4] += int(cost.SMALL_LP / pass_seconds) + 3 * chunks
        if found := find_farkas_certificates(frame, stack.centres[top], stack.halves[top], target):
            record.tokens[counts[0]], farkas_certificates[counts[1]] = REFERRED, found
            counts += [1, 1, 0, -1, 0]
        else:
            stack.state[top, 3] += 2  # go on halving, and do not ask again

    tokens, references, flat_count, left, work = counts.tolist()
    record.references[list(farkas_certificates)] = flat_count + np.arange(len(farkas_certificates))
    flats = []
    for flat in range(flat_count):
        members = record.flat_rows[record.flat_starts[flat] : record.flat_starts[flat + 1]]
        wrong = frame.a @ record.flat_centres[flat] < 0
        wrong[members] = False
        flats.append((frame.rows[members], frame.rows[wrong]))
    remaining = np.stack([stack.centres[:left], stack.halves[:left]], axis=1)
    return TimeSlice(
        record.tokens[:tokens].copy(),
        record.references[:references].copy(),
        flats,
        list(farkas_certificates.values()),
        _better(frame, remaining[-1, 0], remaining[-1, 1], target) if outcome == boxes.FOUND else None,
        remaining,
        cost.box_slice(work + 10 * chunks, r, flat_count),
    )


def _better(frame: Frame, centre: np.ndarray, half: np.ndarray, target: int) -> np.ndarray:
    """The rows that are wrong at the centre, or if those are too many, the ones wrong all over the box."""
    margins = frame.a @ centre
    wrong = margins < 0.5e-5
    if frame.weights.total(wrong) >= target:
        wrong = margins + np.abs(frame.a) @ half + frame.slack < 0
    return frame.rows[wrong]


def _scratch(frame: Frame, chunks: int) -> boxes.BoxScratch:
    n, r = frame.a.shape
    table = np.zeros((chunks * WIDTH, r + 2))
    table[:n, :r], table[:n, r], table[:n, r + 1] = frame.a, frame.weights.floats, np.arange(n)
    # Each copy on the way down is at most three quarters of the last, and a few rows of padding.
    arena = _aligned((5 * chunks + 32) * (r + 2) * WIDTH)
    arena[: table.size].reshape(chunks, r + 2, WIDTH)[:] = table.reshape(chunks, WIDTH, r + 2).swapaxes(1, 2)
    return boxes.BoxScratch(
        arena,
        _aligned(chunks * 5 * WIDTH),
        _aligned(r * WIDTH),
        np.empty((5 + r, r)),
        np.empty(chunks * WIDTH + 1, np.int64),
    )


def _aligned(size: int) -> np.ndarray:
    """An empty array that starts on a cache line."""
    raw = np.empty(size + WIDTH)
    return raw[-raw.ctypes.data % 64 // 8 :][:size]
