"""Lower bounds by spatial branch and bound, against a rising target.

A sweep is one depth-first search of all hyperplanes that prunes each box whose bound reaches the target.
When it ends, the target is a lower bound. Each sweep is planned to take a few times as long as the last, so
that little is lost by starting again, until the target is the incumbent's count. A long sweep at that
count may be postponed: its open boxes are first closed at a lower target, so that the bound rises meanwhile.

A flat is a set of rows that lie on one hyperplane, which no halving of boxes decides. Each flat that a sweep
meets gets a tree of its own in fewer dimensions, with the target less the weight that is wrong around it.
Trees are cut into subtrees, which are the tasks of threads and workers.
"""

import math
import zlib
from collections import deque
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from separatrix.certificates.proofs import NO_LINE
from separatrix.core.tasks import Task
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.start import quick_start
from separatrix.fewest.solver.spatial.box_kernel import FIRST_GROUP, NO_FLAT
from separatrix.fewest.solver.spatial.farkas import FarkasCertificates
from separatrix.fewest.solver.spatial.frames import Axes, axes_of, best_line, frame_of, whole_frame, with_line
from separatrix.fewest.solver.spatial.groups import TiedGroups
from separatrix.fewest.solver.spatial.subtrees import (
    GroupBounds,
    TimeSlice,
    better_hyperplane,
    faces,
    work_on,
)
from separatrix.fewest.solver.spatial.sweeps import (
    Subtree,
    Tree,
    restore_sweep,
    store_sweep,
    with_lemmas,
    write_down,
)
from separatrix.problem import cost
from separatrix.problem.reduction import Candidate, Problem

MOST_COLUMNS = 16
GROWTH = 4.0
LONGEST_LEAP = 64.0  # with time to spare, the last sweep may be this many times as long as the one before
SHORTEST_BEFORE_LEAP = 0.5  # nominal seconds of the sweep before it
PATIENCE = 5.0  # a sweep at the incumbent's count leads for this many times its expected length
LEAST_BEFORE_POSTPONING = 10.0  # nominal seconds
QUICK = 0.02  # nominal seconds of a sweep that needs no shorter ones before it
MOST_RECORDED = 1 << 28  # bytes of compressed tokens in one certificate


class _Job(NamedTuple):
    axes: Axes | None
    rows: np.ndarray | None
    wrong: np.ndarray
    boxes: np.ndarray | None
    target: int
    seeks_lines: bool


class _Outcome(NamedTuple):
    axes: Axes
    time_slice: TimeSlice
    tokens: bytes
    claim: int | None = None  # the bound of a box that could not be closed
    candidate: Candidate | None = None


class BoxSearch:
    def __init__(self, bounds: Bounds, *, record: bool, width: int, timed: bool, room: float = 1.0) -> None:
        """Keep the trees if `record`, feed `width` tasks at once, and fit the last sweep in if `timed`."""
        self.bounds, self.problem = bounds, bounds.problem
        self.record, self.width, self.timed, self.room = record, width, timed, room
        self.ceiling = bounds.incumbent.errors  # no sweep can get past this
        self.sweeps: list[tuple[int, float]] = []  # the finished ones' targets and nominal seconds
        self._typical = self.problem.weights.typical
        self._axes: Axes | None = None
        self._trees: list[Tree] = []
        self._flats: dict[bytes, Tree] = {}
        self._waiting: deque[Subtree] = deque()
        self._running: list[list[Subtree]] = []
        self._framed_at = self._target = self._recorded = 0
        self._seconds = self._began = 0.0
        self._pace = 1.0  # seconds on the clock for a nominal one
        self.is_leaping = False  # whether this sweep aims at the incumbent from far below
        self.is_final = False  # whether every sweep from now on is to do so
        self._postponed: dict[str, Any] | None = None  # such a sweep, as `store` gave it
        self._postpone_at = LEAST_BEFORE_POSTPONING
        self.groups: TiedGroups | None = None  # of tied rows, whose bounds close boxes
        self.seeks_lines = False  # it may be set at any time, since a tree's earlier leaves stay closed

    @property
    def top(self) -> int:
        """The highest target that a sweep may reach."""
        return min(self.ceiling, self.bounds.incumbent.errors)

    @property
    def is_spent(self) -> bool:
        return self.bounds.lower >= self.ceiling or self._recorded > self.room * MOST_RECORDED

    @property
    def is_quick(self) -> bool:
        """Whether one short sweep should prove the count, and find the best hyperplane on its way."""
        is_small = len(self.problem.kept) <= 6 and len(self.problem.origin) <= 20_000
        return is_small and not self.sweeps and self._seconds < QUICK and self.expected_seconds < QUICK

    @cached_property
    def has_lines(self) -> bool:
        """Whether lines serve all the rows. If not, those of groups and flats do not repay their kernel."""
        return best_line(self.problem, np.arange(len(self.problem.origin)), self.problem.kept) != NO_LINE

    @property
    def expected_seconds(self) -> float:
        """Of a sweep at the incumbent's count, judged by the size of the problem alone."""
        errors = self.bounds.incumbent.errors // self._typical
        return cost.sweep(min(errors, len(self.problem.origin)), len(self.problem.kept))

    def aim_at_proof(self) -> None:
        """Let the next sweep aim at the incumbent's count, whatever the earlier ones foretell."""
        self.is_final, self.is_leaping = True, self._target >= self.top

    def forecast(self, growth: float) -> int:
        """The bound to expect after `growth` times the work so far."""
        if self.is_final and self._seconds < PATIENCE * self.expected_seconds:
            return self.top
        # The bounds on groups make early sweeps short, so those foretell less of the last.
        is_last_with_groups = self.groups is not None and self._target == self.top
        patience = 3 * LONGEST_LEAP if self.is_leaping else 90 if is_last_with_groups else 30
        longest = max([0.005, *(seconds for _, seconds in self.sweeps)])
        if (self._running or self._waiting) and self._seconds > patience * longest:
            return self.sweeps[-1][0] if self.sweeps else 0
        return self._target if self.is_leaping else self._reach(growth)

    def _reach(self, growth: float, hope: int = 1) -> int:
        """The bound to expect from a sweep `growth` times as long as the last; more with a larger `hope`."""
        top = self.top
        if not self.sweeps:
            return top if self.is_quick else top // 2
        # The work grows like a power of the distance to the top, but stays finite there.
        cushion = hope * max(2, math.isqrt(top // self._typical)) * self._typical
        last, seconds = self.sweeps[-1]
        power = max(2.0, (0.5 if self.groups else 0.7) * len(self.problem.kept))
        # A sweep that finds its lemmas ready is short, so the last is compared with the longest before it.
        earlier, earlier_seconds = max(self.sweeps[:-1], key=lambda sweep: sweep[1], default=(0, math.inf))
        if seconds > max(0.003, earlier_seconds) and top >= last:
            narrowing = math.log((top - earlier + cushion) / (top - last + cushion))
            power = max(0.7, math.log(seconds / earlier_seconds) / (narrowing + 1e-9), 0.25 * power)
        return min(top, top + cushion - (top - last + cushion) * int(2**20 * growth ** (-1 / power)) // 2**20)

    def propose(self, seconds: float) -> Task | None:
        if not self._waiting and not self._running:
            if self._postponed:
                self._resume(self._postponed)
            else:
                self._begin()
        elif self._is_worth_postponing():
            self._postponed, self._target = self.store(), (self.bounds.lower + self._target) // 2
        if not self._waiting:
            return None
        self._target = min(self._target, self.bounds.incumbent.errors)
        if self.is_quick:
            seconds = QUICK
        else:
            self._divide()
            # A running subtree cannot be divided, so time slices are short while subtrees are few.
            seconds *= min(1.0, max(0.1, (len(self._waiting) + len(self._running)) / self.width))
        subtrees = [
            self._waiting.popleft() for _ in range(min(32, 1 + len(self._waiting) // (2 * self.width)))
        ]
        jobs = [
            _Job(
                s.tree.axes,
                s.tree.rows,
                s.tree.wrong,
                s.boxes,
                self._target - s.tree.offset,
                self.seeks_lines,
            )
            for s in subtrees
        ]
        self._running.append(subtrees)
        known, lemmas = (self.groups.bounds(), self.groups.lemmas()) if self.groups else (None, [])
        return Task(partial(_work, jobs, known, seconds), partial(self._finish, subtrees, lemmas))

    def store(self) -> dict[str, Any]:
        """The state for a checkpoint. Work in flight counts as not begun."""
        subtrees = [*chain(*self._running), *self._waiting]
        trees = (
            self._trees
            if self.record and subtrees
            else list(dict.fromkeys(subtree.tree for subtree in subtrees))
        )
        trees = with_lemmas(trees + self._lemmas())
        if self.record:
            subtrees = [subtree for tree in trees for subtree in tree.subtrees]
        counts = {"target": self._target, "ceiling": self.ceiling, "recorded": self._recorded}
        history = {"seconds": self._seconds, "sweeps": list(self.sweeps), "postponed": self._postponed}
        return {**counts, **history, **store_sweep(trees, subtrees)}

    def restore(self, stored: dict[str, Any]) -> None:
        self._target, self.ceiling, self._recorded = (
            int(stored[name]) for name in ("target", "ceiling", "recorded")
        )
        self.sweeps = [(int(target), float(seconds)) for target, seconds in stored["sweeps"]]
        self._seconds, self._postponed = float(stored["seconds"]), stored.get("postponed")
        self._began = self.bounds.clock.elapsed - self._seconds
        self._trees, subtrees = restore_sweep(stored)
        self._waiting = deque(subtree for subtree in subtrees if subtree.boxes is None or len(subtree.boxes))
        for subtree in subtrees if self.record else ():
            subtree.tree.subtrees.append(subtree)

    def as_lemma(self, rows: np.ndarray) -> Tree:
        """The sweep just finished, as a lemma for a larger problem in which this one's rows are `rows`."""
        trees = self._trees or [Tree(None, rows[:0], 0)]
        for tree in trees:
            tree.rows = rows if tree.rows is None else rows[tree.rows]
            tree.wrong, tree.claim = rows[:0], tree.claim_under(self._target)
        return trees[0]

    def _lemmas(self) -> list[Tree]:
        """The groups' best trees, which a checkpoint keeps."""
        return []

    def _improve_start(self) -> None:
        if self.is_quick:
            self.bounds.offer(quick_start(self.problem))

    def _is_worth_postponing(self) -> bool:
        """Whether the sweep has had nearly its expected time, and halfway to its target is a gain."""
        is_late = self._seconds > max(self._postpone_at, 0.9 * self.expected_seconds)
        is_far = self._target >= self.bounds.lower + 4 * self._typical
        return is_late and is_far and self.is_leaping and self._postponed is None

    def _resume(self, postponed: dict[str, Any]) -> None:
        """It goes on for twice as long as it has waited, before it may be postponed again."""
        self._postpone_at = 2 * self._seconds - postponed["seconds"]
        self._flats = {}
        self.restore(postponed | {"ceiling": self.ceiling, "sweeps": self.sweeps})

    def _begin(self) -> None:
        self._improve_start()
        best = self.bounds.incumbent
        if self._axes is None or 10 * best.errors < 9 * self._framed_at or self._seconds > 0.05:
            self._axes = axes_of(self.problem, np.arange(len(self.problem.origin)), best.theta)
            self._framed_at = best.errors
        # Sweeps below another prover's bound only measure the pace, so they are skipped once it is in reach.
        is_in_reach = self.sweeps and self.bounds.lower < self._reach(GROWTH**2)
        known = self.bounds.lower if is_in_reach else self.sweeps[-1][0] if self.sweeps else 0
        self._target = min(max(self._plan(), known + self._typical // 8 + 1), self.ceiling, best.errors)
        self._trees, self._flats = [], {}
        self._seconds, self._recorded, self._began = 0.0, 0, self.bounds.clock.elapsed
        self._add_tree(None, np.zeros(0, np.int64), 0).axes = self._axes
        self._waiting[0].boxes = faces(len(self._axes.kept))

    def _plan(self) -> int:
        self.is_leaping, top = self.is_final, self.top
        if self.is_final:
            return top
        seconds = self.sweeps[-1][1] if self.sweeps else 0.0
        growth = max(GROWTH, 0.02 / seconds) if self.sweeps else GROWTH
        if self._reach(growth**2) == top:
            growth **= 2
        if self.timed and seconds > 0.1:
            room = 0.8 * self.bounds.clock.remaining / (self._pace * seconds)
            # A leap takes the other provers' time, so it is only for a long proof in which boxes lead.
            may_leap = seconds > SHORTEST_BEFORE_LEAP and self.sweeps[-1][0] >= self.bounds.lower
            if may_leap and room > 10 * GROWTH and self._reach(min(LONGEST_LEAP, room / 10), hope=3) == top:
                self.is_leaping = True
                return top
            if room < 2.5 * growth:
                growth = max(room, 1.1)
        return self._reach(growth)

    def _add_tree(self, rows: np.ndarray | None, wrong: np.ndarray, offset: int) -> Tree:
        tree = Tree(rows, wrong, offset)
        self._waiting.append(Subtree(tree))
        if self.record:
            tree.subtrees.append(self._waiting[-1])
            self._trees.append(tree)
        return tree

    def _divide(self) -> None:
        """While some task would go without a subtree, cut one in two parts of about equal volume."""
        is_long = self._seconds + (self.sweeps[-1][1] if self.sweeps else 0.0) > 0.005
        while is_long and len(self._waiting) + len(self._running) < self.width:
            subtree = max(self._waiting, key=lambda subtree: _halving(subtree.boxes)[0])
            cut = _halving(subtree.boxes)[1]
            if subtree.boxes is None or cut == 0:
                break
            rest, subtree.boxes = Subtree(subtree.tree, subtree.boxes[:cut]), subtree.boxes[cut:]
            self._waiting.append(rest)
            if self.record:
                subtree.tree.subtrees.insert(subtree.tree.subtrees.index(subtree) + 1, rest)

    def _finish(self, subtrees: list[Subtree], lemmas: list[Tree | None], outcomes: list[_Outcome]) -> float:
        self._running.remove(subtrees)
        self._waiting.extend(subtrees[len(outcomes) :])
        for subtree, outcome in zip(subtrees, outcomes, strict=False):
            time_slice, tree = outcome.time_slice, subtree.tree
            subtree.boxes = time_slice.boxes
            tree.axes = outcome.axes if tree.axes is None or tree.axes.line is None else tree.axes
            references: list[Tree | FarkasCertificates] = [
                self._flat(tree, *flat) for flat in time_slice.flats
            ]
            if self.record:
                references += time_slice.farkas_certificates
                subtree.tokens.append(outcome.tokens)
                named = dict(enumerate(references)) | {NO_FLAT: None}
                named |= {FIRST_GROUP - g: lemma for g, lemma in enumerate(lemmas)}
                subtree.references += map(named.__getitem__, time_slice.references.tolist())
                self._recorded += len(outcome.tokens) + 30 * len(references) + 8 * len(time_slice.references)
            if self.groups and time_slice.avoidable is not None:
                self.groups.credit(time_slice.avoidable)
            if outcome.claim is not None:
                self.bounds.offer(outcome.candidate)
                self.ceiling = min(self.ceiling, tree.offset + outcome.claim)
                self._target = min(self._target, self.ceiling)
            if len(time_slice.boxes):
                self._waiting.append(subtree)
        seconds = sum(outcome.time_slice.seconds for outcome in outcomes)
        self._seconds += seconds
        if not self._waiting and not self._running:
            self.sweeps.append((self._target, self._seconds))
            self._pace = (self.bounds.clock.elapsed - self._began) / self._seconds + 1e-9
            self.bounds.prove(
                self._target, partial(write_down, self._trees, self._target, len(self.problem.origin))
            )
        return seconds

    def _flat(self, parent: Tree, rows: np.ndarray, wrong: np.ndarray) -> Tree:
        offset = parent.offset + self.problem.weights.total(wrong)
        known = self._flats.get(rows.tobytes())
        if known is None or known.offset > offset:
            if len(self._flats) * len(self.problem.origin) > 1 << 25:  # forgetting costs only repeated work
                self._flats.clear()
            known = self._flats[rows.tobytes()] = self._add_tree(
                rows, np.concatenate([parent.wrong, wrong]), offset
            )
        return known


def _halving(boxes: np.ndarray | None) -> tuple[float, int]:
    """The most even cut of a stack of boxes: the volume of the smaller part, and the boxes before the cut."""
    if boxes is None or len(boxes) < 2:
        return -1.0, 0
    volumes = np.where(boxes[:, 1] > 0, boxes[:, 1], 1).prod(axis=1)
    smaller = np.minimum(np.cumsum(volumes)[:-1], np.cumsum(volumes[::-1])[-2::-1])
    return smaller.max(), int(smaller.argmax()) + 1


def _work(
    jobs: list[_Job], known: GroupBounds | None, seconds: float, problem: Problem, stop: np.ndarray
) -> list[_Outcome]:
    """Work on one subtree after another, for as long as the time lasts and no better hyperplane turns up."""
    outcomes: list[_Outcome] = []
    for axes, rows, wrong, boxes, target, seeks_lines in jobs:
        axes = axes or axes_of(problem, cast(np.ndarray, rows))
        if seeks_lines and axes.line is None:
            axes = with_line(problem, np.arange(len(problem.origin)) if rows is None else rows, axes)
        frame = whole_frame(problem, axes) if rows is None else frame_of(problem, rows, axes)
        boxes = faces(len(axes.kept)) if boxes is None else boxes
        time_slice = work_on(frame, boxes, target, seconds, stop, known)
        tokens = zlib.compress(time_slice.tokens.tobytes(), 1)
        time_slice = replace(time_slice, tokens=time_slice.tokens[:0])
        if time_slice.flats and not problem.ties_cost:
            time_slice = _without_flats(problem, time_slice)
        if time_slice.wrong is not None:
            candidate = better_hyperplane(problem, frame, time_slice, wrong)
            return [
                *outcomes,
                _Outcome(axes, time_slice, tokens, problem.weights.total(time_slice.wrong), candidate),
            ]
        outcomes.append(_Outcome(axes, time_slice, tokens))
        seconds -= time_slice.seconds
        if seconds <= 0:
            break
    return outcomes


def _without_flats(problem: Problem, time_slice: TimeSlice) -> TimeSlice:
    """Where ties are free a flat costs nothing, so the rows wrong around it are a better hyperplane's."""
    wrong = min((wrong for _, wrong in time_slice.flats), key=problem.weights.total)
    if time_slice.wrong is not None:
        wrong = min(wrong, time_slice.wrong, key=problem.weights.total)
    references = np.maximum(time_slice.references - len(time_slice.flats), NO_FLAT)
    return replace(time_slice, references=references, flats=[], wrong=wrong)
