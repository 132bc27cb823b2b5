"""Work on one subtree, which is a stack of open boxes in one frame, for a slice of time."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from separatrix.certificates.lines import Lines
from separatrix.certificates.relaxation import WIDTH, Spans
from separatrix.certificates.tokens import REFERRED
from separatrix.fewest.solver.heuristics.margin import realise
from separatrix.fewest.solver.spatial import box_kernel as boxes
from separatrix.fewest.solver.spatial.farkas import FarkasCertificates, find_farkas_certificates
from separatrix.fewest.solver.spatial.frames import BoxFrame
from separatrix.problem import cost
from separatrix.problem.reduction import Candidate, Problem

CAUTION = 2.0  # the sign along lines is doubted this many times as far as the checker doubts it
_ONE_REFERRED_LEAF = 1, 1, 0, -1, 0, 0  # what it adds to a record's counts


class GroupBounds(NamedTuple):
    """What is known of the groups of tied rows, as a task gets it."""

    members: np.ndarray  # for each row of the problem's Z, bit g tells whether group g holds it
    lower: list[int]
    hoped: list[int]


@dataclass(frozen=True)
class TimeSlice:
    """What came of working on a stack of boxes."""

    tokens: np.ndarray
    references: np.ndarray  # positions in `flats` followed by `farkas_certificates`, a group, or NO_FLAT
    flats: list[
        tuple[np.ndarray, np.ndarray]
    ]  # the flat's rows and the surely wrong ones, in the problem's Z
    farkas_certificates: list[FarkasCertificates]
    wrong: np.ndarray | None  # if the top box cannot be closed, the errors of a better hyperplane in it
    boxes: np.ndarray  # (open, 2, r) the centres and half-widths that are left
    seconds: float
    avoidable: np.ndarray | None = None  # the seconds that each group's hoped bound would have saved


def faces(rank: int) -> np.ndarray:
    """The boxes that cover all hyperplanes: the cube's faces u_0 = 1, u_0 = -1, u_1 = 1, ..., last first."""
    axes = np.repeat(np.eye(rank), 2, axis=0)
    return np.stack([axes * np.tile([[1.0], [-1.0]], (rank, 1)), 1 - axes], axis=1)[::-1]


def work_on(
    frame: BoxFrame,
    open_boxes: np.ndarray,
    target: int,
    seconds: float,
    stop: np.ndarray,
    known: GroupBounds | None = None,
) -> TimeSlice:
    """Try to show that the frame's rows cost `target` integer weights in every box, for about `seconds`."""
    n, r = frame.a.shape
    weights, chunks = frame.weights, -(-n // WIDTH)
    if r == 0:  # these rows lie on every hyperplane
        short = frame.rows if weights.total() < target else None
        return TimeSlice(np.zeros(0, np.uint8), np.zeros(0, np.int32), [], [], short, open_boxes, cost.CALL)
    pass_seconds = cost.box_pass(r)
    budget = max(int(seconds / pass_seconds), 100 * chunks)

    most = len(open_boxes) + boxes.LEVELS * r + 1
    stack = boxes.Stack(np.empty((most, 2, r)), np.zeros(most), np.zeros((most, 4), np.int64))
    stack.boxes[: len(open_boxes)], stack.state[:, 1] = open_boxes, n
    counts = np.array([0, 0, 0, len(open_boxes), 0, -1])
    # A box counts as at least four passes, so the budget ends before the room for tokens does.
    record = boxes.Record(
        np.empty(budget // 4 + 1, np.uint8), np.empty(boxes.MOST_REFERENCES, np.int32), counts
    )
    limbs = weights.split(min(target, weights.total() + 1))
    goal = boxes.Goal(*weights.doubt(target), len(limbs), limbs, weights.limbs)
    spans, found_flats = Spans.of(frame.a, weights.floats, frame.slack, goal.enough), _room_for_flats(frame)
    farkas_certificates: dict[int, FarkasCertificates] = {}
    groups = _groups(frame, known, target, most)
    pairing = frame.lines.pairing(spans, CAUTION) if frame.lines else None
    setting = spans, goal, stack, record, found_flats, groups, pairing
    while (outcome := boxes.explore(*setting, budget, stop)) in (boxes.STALLED, boxes.TIED):
        top = counts[boxes.OPEN] - 1
        counts[boxes.WORK] += int(cost.SMALL_LP / pass_seconds) + 3 * chunks
        if outcome == boxes.TIED:
            counts[boxes.UNTIED] = counts[boxes.TOKENS]
            if _pairs_reach(frame, stack.boxes[top], target):
                record.tokens[counts[boxes.TOKENS]] = REFERRED
                record.references[counts[boxes.REFERENCES]] = boxes.NO_FLAT
                counts += _ONE_REFERRED_LEAF
        elif farkas := find_farkas_certificates(frame, stack.boxes[top, 0], stack.boxes[top, 1], target):
            record.tokens[counts[boxes.TOKENS]], farkas_certificates[counts[boxes.REFERENCES]] = (
                REFERRED,
                farkas,
            )
            counts += _ONE_REFERRED_LEAF
        else:
            stack.state[top, 3] += 2  # go on halving, and do not ask again

    tokens, references, flat_count, left, work, _ = counts.tolist()
    record.references[list(farkas_certificates)] = flat_count + np.arange(len(farkas_certificates))
    flats = []
    for flat in range(flat_count):
        members = np.sort(found_flats.rows[found_flats.starts[flat] : found_flats.starts[flat + 1]])
        wrong = frame.a @ found_flats.centres[flat] < 0
        wrong[members] = False
        flats.append((frame.rows[members], frame.rows[wrong]))
    remaining = stack.boxes[:left].copy()
    wrong_rows = None
    if outcome == boxes.FOUND:
        wrong_rows = _better(frame, remaining[-1, 0], spans.undecided(*stack.state[left - 1, :2]), target)
    return TimeSlice(
        record.tokens[:tokens].copy(),
        record.references[:references].copy(),
        flats,
        list(farkas_certificates.values()),
        wrong_rows,
        remaining,
        cost.box_slice(work + 10 * chunks, r, flat_count),
        groups.passes * pass_seconds if groups.are_used else None,
    )


def better_hyperplane(
    problem: Problem, frame: BoxFrame, time_slice: TimeSlice, wrong_around: np.ndarray
) -> Candidate | None:
    """One that is wrong only where the box that could not be closed is, and on the rows around its frame."""
    right = np.ones(len(problem.origin), bool)
    right[wrong_around] = right[time_slice.wrong] = False
    if len(frame.rows) < len(right):
        return realise(problem, right, None)
    centre, half = time_slice.boxes[-1] if len(time_slice.boxes) else np.zeros((2, frame.a.shape[1]))
    margins = frame.a @ centre
    if (margins[right] <= 0).any():
        undecided = np.flatnonzero(right & (margins <= np.abs(frame.a) @ half))
        if len(undecided) < len(centre):  # so few rows can be put just on their right side
            centre = centre + np.linalg.lstsq(frame.a[undecided], 1e-6 - margins[undecided])[0]
    theta = np.zeros(problem.Z.shape[1])
    theta[frame.axes.kept] = frame.axes.basis @ centre
    candidate = problem.count(theta)
    return candidate if candidate.errors <= problem.weights.total(~right) else realise(problem, right, theta)


def _pairs_reach(frame: BoxFrame, box: np.ndarray, target: int) -> bool:
    """Whether the surely wrong rows and the pairs on lines reach the target, in integer arithmetic."""
    margins, reach = frame.a @ box[0], np.abs(frame.a) @ box[1] + frame.slack
    lines, missing = cast(Lines, frame.lines), target - frame.weights.total(margins < -reach)
    return lines.least_paired(np.abs(margins) <= reach, frame.weights.integers, box, CAUTION) >= missing


def _better(frame: BoxFrame, centre: np.ndarray, undecided: np.ndarray, target: int) -> np.ndarray:
    """The rows that are wrong at the centre, or if those are too many, the ones wrong all over the box."""
    margins = frame.a @ centre
    wrong = margins < 0.5e-5
    if frame.weights.total(wrong) >= target:
        wrong = margins < 0
        wrong[undecided] = False
    return frame.rows[wrong]


def _groups(frame: BoxFrame, known: GroupBounds | None, target: int, most_boxes: int) -> boxes.Groups:
    """The groups that lie within the frame's rows, and are not all of them."""
    if known is None:
        return _NO_GROUPS
    members = np.unpackbits(known.members.view(np.uint8), bitorder="little").reshape(-1, boxes.MOST_GROUPS)
    inside = members if len(frame.rows) == len(members) else members[frame.rows]
    sizes = inside.sum(axis=0, dtype=np.int32)
    fits = (sizes == members.sum(axis=0, dtype=np.int32)) & (sizes > 0) & (sizes < len(inside))
    if not fits.any():
        return _NO_GROUPS
    enough, hoped = np.full((2, boxes.MOST_GROUPS), np.inf)
    for g in np.flatnonzero(fits):
        enough[g] = frame.weights.doubt(target - known.lower[g])[1] if known.lower[g] else np.inf
        hoped[g] = frame.weights.doubt(target - known.hoped[g])[1]
    outside = frame.weights.floats[:, None] * (1 - inside)
    wrong = np.zeros((most_boxes + 1, boxes.MOST_GROUPS))
    return boxes.Groups(True, outside, enough, hoped, wrong, np.zeros(boxes.MOST_GROUPS))


_NO_GROUPS = boxes.Groups(False, np.zeros((0, 0)), np.zeros(0), np.zeros(0), np.zeros((0, 0)), np.zeros(0))


def _room_for_flats(frame: BoxFrame) -> boxes.Flats:
    (n, r), most = frame.a.shape, boxes.MOST_FLATS
    return boxes.Flats(
        frame.delta,
        np.ascontiguousarray(frame.axes.basis),
        np.zeros(most + 1, np.int64),
        np.empty(2 * n + 32 * most + 1, np.int64),
        n + 32 * most,
        np.empty((most, r)),
        np.empty(most),
        np.empty((2 + r, r)),
    )
