"""Sharing the work on one table, or on one block of its rows, among the heuristics and the provers.

Each engine gets a share by what it has lately gained or is forecast to prove. Work is measured in nominal
seconds, which `problem/cost.py` reckons from counts of operations.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatrix.core.tasks import Task
from separatrix.fewest.solver.bounds import Bounds, Engine, Prover
from separatrix.fewest.solver.covering.conflicts import ConflictSearch
from separatrix.fewest.solver.covering.cores import CoreSearch
from separatrix.fewest.solver.heuristics.strategies import Heuristics
from separatrix.fewest.solver.spatial import boxes
from separatrix.fewest.solver.spatial.boxes import BoxSearch
from separatrix.fewest.solver.spatial.lemmas import LemmaSearch

SHORTEST_TASK, LONGEST_TASK = 0.001, 0.05
HORIZON = 30.0  # provers are compared by the bound that they promise after this many times their work so far
LONG = 1.0  # nominal seconds, after which a run is no longer expected to end at any moment
LINES_AFTER = 0.2  # nominal seconds; a shorter search does not repay the compiling of their kernel
RUNNER_UP = 0.06  # the share of an engine that is not gaining


@dataclass(frozen=True)
class Resources:
    slots: int  # tasks that run at once
    record: bool  # whether proofs are kept
    timed: bool  # whether the last sweep of boxes is fitted to the clock
    is_remote: bool  # whether tasks go to a cluster
    room: float = 1.0  # the share of the provers' limits on memory
    is_block: bool = False  # then other blocks have work to offer while this one waits

    @property
    def window(self) -> int:
        """Tasks in flight."""
        return 3 * self.slots


class Schedule:
    def __init__(self, bounds: Bounds, rng: np.random.Generator, setting: Resources) -> None:
        self.bounds, self.setting = bounds, setting
        width = max(2, setting.slots)
        self.heuristics = Heuristics(bounds, rng, width=width, kept=1 if setting.is_remote else width)
        self.boxes: BoxSearch | None = None
        self.packing: ConflictSearch | CoreSearch | None = None
        if self.heuristics.space.p <= boxes.MOST_COLUMNS:
            self.boxes = LemmaSearch(
                bounds, record=setting.record, width=setting.window, timed=setting.timed, room=setting.room
            )
        self._packing_rng = np.random.default_rng(rng.integers(1 << 62))
        self.round = max(LONGEST_TASK, 100 * self.heuristics.space.product_seconds)
        self.spent = 0.0
        self._weighted_seconds: dict[Engine, float] = {}  # what each has had, over its share at the time

    @property
    def provers(self) -> list[Prover]:
        """Those that have begun and can still gain. Of equal forecasts, the earlier is preferred."""
        return [prover for prover in (self.boxes, self.packing) if prover and not prover.is_spent]

    @property
    def is_stuck(self) -> bool:
        """Rows nearer than the resolution can tell may leave a gap that no work will close."""
        provers = [prover for prover in (self.boxes, self.packing) if prover]
        return self.packing is not None and any(self.bounds.lower >= prover.ceiling for prover in provers)

    def store(self) -> dict[str, Any]:
        """The provers' open work, for a checkpoint."""
        return {"boxes": self.boxes and self.boxes.store(), "packing": self.packing and self.packing.store()}

    def restore(self, stored: dict[str, Any]) -> None:
        if self.boxes and stored["boxes"]:
            self.boxes.restore(stored["boxes"])
        if stored["packing"]:
            self.packing = self._new_packing()
            self.packing.restore(stored["packing"])

    def next_task(self, seconds: float, in_flight: int) -> Task | None:
        """A task of the engine that is furthest behind its share, or None if waiting is better."""
        shares, is_remote = self._shares(), self.setting.is_remote
        now = min(
            (self._weighted_seconds[engine] for engine in shares if engine in self._weighted_seconds),
            default=0.0,
        )
        for engine in sorted(shares, key=lambda engine: self._weighted_seconds.setdefault(engine, now)):
            if task := engine.propose(seconds):
                return self._counted(task, engine, seconds, shares[engine])
            self._weighted_seconds[engine] = max(self._weighted_seconds[engine], now)
            is_patient = engine is self.boxes or is_remote or self.setting.is_block
            # This engine is waiting for its own tasks. Others queued now would delay its next one.
            if is_patient and in_flight >= self.setting.slots:
                return None
            if engine is self.boxes:
                if in_flight and is_remote and shares[engine] == 1:
                    return None  # short tasks for many idle workers would swamp the scheduler
                seconds = max(SHORTEST_TASK, seconds / 10)
        return None

    def _new_packing(self) -> ConflictSearch | CoreSearch:
        if self.bounds.problem.ties_cost:
            return ConflictSearch(
                self.bounds, self._packing_rng, record=self.setting.record, room=self.setting.room
            )
        return CoreSearch(self.bounds, self._packing_rng)

    def _counted(self, task: Task, engine: Engine, seconds: float, share: float) -> Task:
        """Count the task's planned time against its engine now, and correct that when it ends."""
        self._weighted_seconds[engine] += seconds / share

        def finish(outcome: object) -> float:
            used = task.finish(outcome)
            self._weighted_seconds[engine] += (used - seconds) / share
            self.spent += used
            return used

        return replace(task, finish=finish)

    def _shares(self) -> dict[Engine, float]:
        heuristics, boxes = self.heuristics, self.boxes
        if self.packing is None and (boxes is None or self.spent > 2 * self.round or heuristics.space.p > 7):
            self.packing = self._new_packing()
        if boxes and self.spent > LINES_AFTER:
            boxes.seeks_lines = boxes.has_lines
        provers = self.provers
        promise = [prover.forecast(self._horizon(prover)) for prover in provers]
        shares = self._prover_shares(provers, promise)
        if boxes and boxes.is_leaping and boxes in shares and boxes.forecast(HORIZON) > self.bounds.lower:
            shares = {prover: 1.0 if prover is boxes else RUNNER_UP / 4 for prover in provers}
            if boxes.is_final and len(provers) > 1:  # the best of the others keeps the bound rising meanwhile
                best = max(promise[1:])
                shares[provers[promise.index(best, 1)]] = 1.0 if best >= boxes.top else RUNNER_UP
        elif boxes and boxes.groups and boxes in shares and self._is_packing_about_to_close():
            shares |= {boxes: RUNNER_UP} | dict.fromkeys(provers[1:2], 1.0)
        if boxes is None and max(promise, default=0) == 0 and self.spent > 3 * self.round:
            shares = dict.fromkeys(shares, RUNNER_UP)  # not one conflict has been found
        gaining = heuristics.seconds < 0.01 + 3 * heuristics.seconds_to_last_gain
        shares[heuristics] = self._heuristics_share(gaining, max(promise, default=0))
        return shares

    def _is_packing_about_to_close(self) -> bool:
        """Whether conflicts have proved most of the errors in a short time, as on many tied tables."""
        if not isinstance(self.packing, ConflictSearch) or self.packing.is_spent or self.spent > LONG:
            return False
        errors = self.bounds.incumbent.errors
        return 5 * self.packing.progress[-1][1] >= 4 * errors or self.packing.forecast(HORIZON) >= errors

    def _horizon(self, prover: Prover) -> float:
        """Boxes that have had little of the time are judged by what they would prove with a fair part."""
        if prover is self.boxes and self.boxes.sweeps and self.spent > LONG:
            return float(np.clip(10 * self.spent / (self.boxes.sweeps[-1][1] + 1e-9), HORIZON, HORIZON**2))
        return HORIZON

    def _prover_shares(self, provers: list[Prover], promise: list[int]) -> dict[Engine, float]:
        return {
            prover: 1.0 if bound == max(promise) else RUNNER_UP
            for prover, bound in zip(provers, promise, strict=True)
        }

    def _heuristics_share(self, gaining: bool, promise: int) -> float:
        if self.setting.is_block:  # its hyperplane only tells the provers where to aim
            return 0.2 if gaining else RUNNER_UP / 2
        return (0.3 if self.heuristics.space.p < 7 else 1.0) if gaining else RUNNER_UP
