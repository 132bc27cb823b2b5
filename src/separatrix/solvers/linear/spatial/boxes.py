"""Lower bounds by boxes: sweep all hyperplanes against a target, then raise the target.

A sweep is depth first, so its memory is small. Each is planned to take a few times as long as the last,
so that little is lost by starting again, until the best hyperplane's own count is in reach. The flats that a
sweep meets become trees of their own, which owe the target less the weight that is wrong around them.
"""

import math
import zlib
from collections import deque
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np

from separatrix.core.tasks import Task
from separatrix.data.problem import Candidate, Problem
from separatrix.solvers.linear.bounds import Ledger
from separatrix.solvers.linear.heuristics.margin import realise
from separatrix.solvers.linear.spatial.box_kernel import NO_FLAT
from separatrix.solvers.linear.spatial.farkas import Knots
from separatrix.solvers.linear.spatial.frames import Axes, axes_of, frame_of, whole_frame
from separatrix.solvers.linear.spatial.subtrees import Spell, faces, work_on
from separatrix.solvers.linear.spatial.sweeps import Strand, Tree, restore_sweep, store_sweep, write_down

MOST_COLUMNS = 16
GROWTH = 4.0
MOST_RECORDED = 1 << 28  # bytes of compressed tokens in one certificate


class _Job(NamedTuple):
    axes: Axes | None
    rows: np.ndarray | None
    wrong: np.ndarray
    boxes: np.ndarray | None
    target: int


class _Outcome(NamedTuple):
    axes: Axes
    spell: Spell
    tokens: bytes
    claim: int | None = None  # the grains at which a box resisted
    candidate: Candidate | None = None


class BoxSearch:
    def __init__(self, ledger: Ledger, *, record: bool, width: int, timed: bool) -> None:
        """Keep the trees if `record`, feed `width` tasks at once, and fit the last sweep in if `timed`."""
        self.ledger, self.problem = ledger, ledger.problem
        self.record, self.width, self.timed = record, width, timed
        self.ceiling = ledger.best.errors  # no sweep can get past this
        self.sweeps: list[tuple[int, float]] = []  # the finished ones' targets and nominal seconds
        self._typical = self.problem.weights.typical
        self._axes: Axes | None = None
        self._trees: list[Tree] = []
        self._flats: dict[bytes, Tree] = {}
        self._waiting: deque[Strand] = deque()
        self._running: list[list[Strand]] = []
        self._framed_at = self._target = self._recorded = 0
        self._seconds = self._began = 0.0
        self._pace = 1.0  # seconds on the clock for a nominal one

    @property
    def is_spent(self) -> bool:
        return self.ledger.lower >= self.ceiling or self._recorded > MOST_RECORDED

    def forecast(self, growth: float) -> int:
        """The bound to expect after `growth` times the work so far."""
        overdue = (self._running or self._waiting) and self._seconds > 30 * max(
            self.sweeps[-1][1] if self.sweeps else 0, 0.005
        )
        return (self.sweeps[-1][0] if self.sweeps else 0) if overdue else self._reach(growth)

    def _reach(self, growth: float) -> int:
        """The bound to expect from a sweep `growth` times as long as the last."""
        top = min(self.ceiling, self.ledger.best.errors)
        if not self.sweeps:
            return top // 2
        # The work grows like a power of the distance to the top, but stays finite there.
        cushion = max(2, math.isqrt(top // self._typical)) * self._typical
        last, seconds = self.sweeps[-1]
        power = max(2.0, 0.7 * len(self.problem.kept))
        if len(self.sweeps) > 1 and seconds > 0.003 and top >= last:
            earlier, earlier_seconds = self.sweeps[-2]
            narrowing = math.log((top - earlier + cushion) / (top - last + cushion))
            power = max(0.7, math.log(seconds / earlier_seconds) / (narrowing + 1e-9), 0.25 * power)
        return min(top, top + cushion - (top - last + cushion) * int(2**20 * growth ** (-1 / power)) // 2**20)

    def propose(self, seconds: float) -> Task | None:
        if not self._waiting and not self._running:
            self._begin()
        if not self._waiting:
            return None
        self._target = min(self._target, self.ledger.best.errors)
        self._divide()
        # Only a strand at rest can be divided, so while they are scarce they come back soon.
        seconds *= min(1.0, max(0.1, (len(self._waiting) + len(self._running)) / self.width))
        strands = [
            self._waiting.popleft() for _ in range(min(32, 1 + len(self._waiting) // (2 * self.width)))
        ]
        jobs = [
            _Job(s.tree.axes, s.tree.rows, s.tree.wrong, s.boxes, self._target - s.tree.offset)
            for s in strands
        ]
        self._running.append(strands)
        return Task(partial(_work, jobs, seconds), partial(self._finish, strands))

    def store(self) -> dict[str, Any]:
        """The state for a checkpoint. Work in flight counts as not begun."""
        strands = [*chain(*self._running), *self._waiting]
        trees = (
            self._trees if self.record and strands else list(dict.fromkeys(strand.tree for strand in strands))
        )
        if self.record:
            strands = [strand for tree in trees for strand in tree.strands]
        counts = {"target": self._target, "ceiling": self.ceiling, "recorded": self._recorded}
        return {**counts, "seconds": self._seconds, "sweeps": self.sweeps, **store_sweep(trees, strands)}

    def restore(self, stored: dict[str, Any]) -> None:
        self._target, self.ceiling, self._recorded = (
            int(stored[name]) for name in ("target", "ceiling", "recorded")
        )
        self.sweeps = [(int(target), float(seconds)) for target, seconds in stored["sweeps"]]
        self._seconds = float(stored["seconds"])
        self._began = self.ledger.clock.elapsed - self._seconds
        self._trees, strands = restore_sweep(stored)
        self._waiting = deque(strand for strand in strands if strand.boxes is None or len(strand.boxes))
        for strand in strands if self.record else ():
            strand.tree.strands.append(strand)

    def _begin(self) -> None:
        best = self.ledger.best
        if self._axes is None or best.errors < 0.9 * self._framed_at or self._seconds > 0.1:
            self._axes = axes_of(self.problem, np.arange(len(self.problem.origin)), best.theta)
            self._framed_at = best.errors
        least = self.ledger.lower + self._typical // 8 + 1
        self._target = min(max(self._plan(), least), self.ceiling, best.errors)
        self._trees, self._flats = [], {}
        self._seconds, self._recorded, self._began = 0.0, 0, self.ledger.clock.elapsed
        self._plant(None, np.zeros(0, np.int64), 0).axes = self._axes
        self._waiting[0].boxes = faces(len(self._axes.kept))

    def _plan(self) -> int:
        top = min(self.ceiling, self.ledger.best.errors)
        seconds = self.sweeps[-1][1] if self.sweeps else 0.0
        growth = max(GROWTH, 0.02 / seconds) if self.sweeps else GROWTH
        if self._reach(growth**2) == top:
            growth **= 2
        if self.timed and seconds > 0.1:
            room = 0.8 * self.ledger.clock.remaining / (self._pace * seconds)
            if room < 2.5 * growth:
                growth = max(room, 1.1)
        return self._reach(growth)

    def _plant(self, rows: np.ndarray | None, wrong: np.ndarray, offset: int) -> Tree:
        tree = Tree(rows, wrong, offset)
        self._waiting.append(Strand(tree))
        if self.record:
            tree.strands.append(self._waiting[-1])
            self._trees.append(tree)
        return tree

    def _divide(self) -> None:
        """While some task would go without a strand, cut one in two parts of about equal volume."""
        is_long = self._seconds + (self.sweeps[-1][1] if self.sweeps else 0.0) > 0.005
        while is_long and len(self._waiting) + len(self._running) < self.width:
            strand = max(self._waiting, key=lambda strand: _halving(strand.boxes)[0])
            cut = _halving(strand.boxes)[1]
            if strand.boxes is None or cut == 0:
                break
            rest, strand.boxes = Strand(strand.tree, strand.boxes[:cut]), strand.boxes[cut:]
            self._waiting.append(rest)
            if self.record:
                strand.tree.strands.insert(strand.tree.strands.index(strand) + 1, rest)

    def _finish(self, strands: list[Strand], outcomes: list[_Outcome]) -> float:
        self._running.remove(strands)
        self._waiting.extend(strands[len(outcomes) :])
        for strand, outcome in zip(strands, outcomes, strict=False):
            spell, tree = outcome.spell, strand.tree
            strand.boxes = spell.boxes
            tree.axes = outcome.axes
            helps: list[Tree | Knots] = [self._flat(tree, *flat) for flat in spell.flats]
            if self.record:
                helps += spell.knots
                strand.tokens.append(outcome.tokens)
                strand.references += [
                    None if at == NO_FLAT else helps[at] for at in spell.references.tolist()
                ]
                self._recorded += len(outcome.tokens) + 30 * len(helps)
            if outcome.claim is not None:
                self.ledger.offer(outcome.candidate)
                self.ceiling = min(self.ceiling, tree.offset + outcome.claim)
                self._target = min(self._target, self.ceiling)
            if len(spell.boxes):
                self._waiting.append(strand)
        seconds = sum(outcome.spell.seconds for outcome in outcomes)
        self._seconds += seconds
        if not self._waiting and not self._running:
            self.sweeps.append((self._target, self._seconds))
            self._pace = (self.ledger.clock.elapsed - self._began) / self._seconds + 1e-9
            self.ledger.prove(
                self._target, partial(write_down, self._trees, self._target, len(self.problem.origin))
            )
        return seconds

    def _flat(self, parent: Tree, rows: np.ndarray, wrong: np.ndarray) -> Tree:
        offset = parent.offset + self.problem.weights.total(wrong)
        known = self._flats.get(rows.tobytes())
        if known is None or known.offset > offset:
            if len(self._flats) * len(self.problem.origin) > 1 << 25:  # forgetting costs only repeated work
                self._flats.clear()
            known = self._flats[rows.tobytes()] = self._plant(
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


def _work(jobs: list[_Job], seconds: float, problem: Problem, stop: np.ndarray) -> list[_Outcome]:
    """Work on one strand after another, for as long as the time lasts and no better hyperplane turns up."""
    outcomes: list[_Outcome] = []
    for axes, rows, wrong, boxes, target in jobs:
        axes = axes or axes_of(problem, cast(np.ndarray, rows))
        frame = whole_frame(problem, axes) if rows is None else frame_of(problem, rows, axes)
        spell = work_on(frame, faces(len(axes.kept)) if boxes is None else boxes, target, seconds, stop)
        tokens = zlib.compress(spell.tokens.tobytes(), 1)
        spell = replace(spell, tokens=spell.tokens[:0])
        if spell.flats and not problem.ties_cost:
            spell = _without_flats(problem, spell)
        if spell.wrong is not None:
            right = np.ones(len(problem.origin), bool)
            right[wrong] = right[spell.wrong] = False
            near = np.zeros(problem.Z.shape[1])
            near[axes.kept] = axes.basis @ spell.boxes[-1:, 0].sum(axis=0)
            candidate = realise(problem, right, near if rows is None else None)
            return [*outcomes, _Outcome(axes, spell, tokens, problem.weights.total(spell.wrong), candidate)]
        outcomes.append(_Outcome(axes, spell, tokens))
        seconds -= spell.seconds
        if seconds <= 0:
            break
    return outcomes


def _without_flats(problem: Problem, spell: Spell) -> Spell:
    """Where ties are free a flat costs nothing, so the rows wrong around it are a better hyperplane's."""
    wrong = min((wrong for _, wrong in spell.flats), key=problem.weights.total)
    if spell.wrong is not None:
        wrong = min(wrong, spell.wrong, key=problem.weights.total)
    references = np.maximum(spell.references - len(spell.flats), NO_FLAT)
    return replace(spell, references=references, flats=[], wrong=wrong)
