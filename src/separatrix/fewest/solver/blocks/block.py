"""One block of rows: its own search, its splits, and the first look that a worker takes at it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separatrix.certificates.proofs import BlockProof, Proof
from separatrix.core.clock import Clock
from separatrix.core.tasks import Task
from separatrix.fewest.solver.blocks.splits import ColumnSplit, best_splits
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.parts import part_of, run_on_part
from separatrix.fewest.solver.schedule import Resources, Schedule
from separatrix.problem import cost
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.reduction import Problem
from separatrix.separation.solver.verdict import separate
from separatrix.table.matrices import dense

FIRST_LOOK = 0.02  # nominal seconds
FEW_COLUMNS = 7  # up to here boxes close a block soon
GROWTH = 8.0  # blocks are compared by the bound that they promise after this many times their work so far


class Progress(NamedTuple):
    """A block as plain values: what a first look sends back, and what a checkpoint keeps."""

    rows: np.ndarray  # of the whole table
    aliasing: Aliasing
    theta: np.ndarray
    lower: int
    proof: Proof | None
    forecast: int
    seconds: float
    untried: list[ColumnSplit]
    frontier: dict[str, Any] | None


@dataclass(eq=False)
class Block:
    rows: np.ndarray
    bounds: Bounds  # of these rows alone
    own_forecast: int
    seconds: float  # spent on its own search, or planned in tasks in flight
    untried: list[ColumnSplit]
    frontier: dict[str, Any] | None  # its open work, until `schedule` takes that up
    schedule: Schedule | None = None
    splits: list[list["Block"]] = field(default_factory=list)
    parents: list["Block"] = field(default_factory=list)

    @classmethod
    def of(cls, whole: Problem, progress: Progress, clock: Clock) -> "Block":
        problem = part_of(whole, progress.rows, progress.aliasing)
        bounds = Bounds(problem, problem.count(progress.theta), clock)
        bounds.prove(progress.lower, lambda: progress.proof)
        return cls(
            progress.rows, bounds, progress.forecast, progress.seconds, progress.untried, progress.frontier
        )

    @property
    def upper(self) -> int:
        return self.bounds.incumbent.errors

    @property
    def is_open(self) -> bool:
        """Whether its own search can still gain."""
        return not self.bounds.is_closed and not (self.schedule and self.schedule.is_stuck)

    def progress(self, record: bool) -> Progress:
        """A sum over parts is left out, since the parts give it again."""
        bounds = self.bounds
        is_own = not isinstance(bounds.proof, _Sum)
        return Progress(
            self.rows,
            bounds.problem.aliasing or bounds.problem.own_aliasing,
            bounds.incumbent.theta,
            bounds.lower if is_own else 0,
            bounds.proof() if record and is_own and bounds.proof else None,
            self.own_forecast,
            self.seconds,
            self.untried,
            self.schedule.store() if self.schedule else self.frontier,
        )

    def propose(
        self, seconds: float, width: int, rng: np.random.Generator, setting: Resources
    ) -> Task | None:
        """A task of its own search, which feeds `width` tasks at once."""
        if self.schedule is None:
            self.schedule = _schedule(self.bounds, np.random.default_rng(rng.integers(1 << 62)), setting)
            self.schedule.spent = self.seconds
            if self.frontier:
                self.schedule.restore(self.frontier)
            self.frontier = None
        schedule, problem = self.schedule, self.bounds.problem
        if schedule.boxes:
            schedule.boxes.width = width
        if (task := schedule.next_task(seconds, schedule.setting.slots)) is None:
            return None
        self.seconds += seconds

        def finish(outcome: Any) -> float:
            used = task.finish(outcome)
            self.seconds += used - seconds
            self.own_forecast = _forecast(schedule)
            return used

        return Task(partial(run_on_part, self.rows, problem.aliasing, task.run), finish)

    def add_up(self) -> None:
        """Raise the lower bound to the best sum over the parts of a split."""
        for parts in self.splits:
            prove_sum(self.bounds, self.rows, parts)
        if self.bounds.is_closed:
            self.schedule = self.frontier = None


@dataclass(frozen=True)
class _Sum:
    """Writes down the proof of a sum over parts, as they stood when it was taken."""

    rows: np.ndarray
    parts: list[tuple[np.ndarray, int, Callable[[], Proof | None]]]  # rows, bound and proof

    def __call__(self) -> BlockProof:
        rows, claims, proofs = zip(*self._leaves(), strict=True)
        return BlockProof(
            claims,
            np.array([len(members) for members in rows]),
            np.searchsorted(self.rows, np.concatenate(rows)),
            proofs,
        )

    def _leaves(self) -> Iterator[tuple[np.ndarray, int, Any]]:
        for rows, lower, proof in self.parts:
            yield from proof._leaves() if isinstance(proof, _Sum) else [(rows, lower, proof())]


def prove_sum(bounds: Bounds, rows: np.ndarray, parts: list[Block]) -> None:
    """`parts` are disjoint blocks among `rows`, which `bounds` speak of."""
    proved = [(part.rows, part.bounds.lower, part.bounds.proof) for part in parts if part.bounds.proof]
    bounds.prove(sum(lower for _, lower, _ in proved), _Sum(rows, proved))


def first_look(
    rows: np.ndarray,
    theta: np.ndarray,
    seconds: float,
    longest: float,
    rng: np.random.Generator,
    setting: Resources,
    whole: Problem,
    stop: np.ndarray,
) -> tuple[Progress | None, float]:
    """Search `rows` from the hyperplane theta for about `seconds`, and choose their splits.

    A block of few columns may take the `longest` time, since it may close without another trip to a worker.
    Also returns the seconds used. There is no progress if these rows can all be right.
    """
    problem, clock = whole.part(rows), Clock(None)
    clock.flag = stop
    setting_up = cost.first_look(len(rows), len(problem.kept))
    # Rows that a hyperplane gets right with all the others on it, such as a level of one class, cost nothing.
    with suppress(ArithmeticError, TimeoutError):
        rest = separate(problem, clock).rest
        if len(rest) == 0:
            return None, setting_up
        if len(rest) < len(rows):
            rows, problem = rows[rest], whole.part(rows[rest])
    start = np.zeros(len(theta))
    Z = dense(problem.Z) / problem.norms[:, None]
    start[problem.kept] = np.linalg.lstsq(Z[:, problem.kept], Z @ theta)[0]
    bounds = Bounds(problem, problem.count(start), clock)
    if bounds.is_closed:
        return None, setting_up
    if seconds and len(problem.kept) <= FEW_COLUMNS:
        seconds = max(seconds, longest)
    schedule = _schedule(bounds, rng, replace(setting, timed=False))
    while schedule.spent < seconds and not (bounds.is_closed or stop[0]):
        if (task := schedule.next_task(max(schedule.spent / 4, FIRST_LOOK / 8), 0)) is None:
            break
        task.finish(task.run(problem, stop))
    block = Block(rows, bounds, _forecast(schedule) if seconds else 0, schedule.spent, [], None)
    if not bounds.is_closed:
        block.untried, block.schedule = best_splits(problem, bounds.incumbent.theta), schedule
    return block.progress(setting.record), setting_up + schedule.spent


def _schedule(bounds: Bounds, rng: np.random.Generator, setting: Resources) -> Schedule:
    room = len(bounds.problem.origin) / len(bounds.problem.sample.weights) / 2
    return Schedule(bounds, rng, replace(setting, slots=1, room=room, is_block=True))


def _forecast(schedule: Schedule) -> int:
    return max([schedule.bounds.lower, *(prover.forecast(GROWTH) for prover in schedule.provers)])
