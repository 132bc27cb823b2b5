"""The anytime solver: share the cores among the heuristics and two provers until the bounds meet.

Each engine gets a share of the work, by what it has lately gained or is forecast to prove. Work is measured
in nominal seconds, which `numerics/cost.py` reckons from counts of operations. The real clock only ends a run
and sizes its last sweep of boxes, so a run that `max_rounds` ends is the same on any machine and any number
of threads.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.core.cluster import Cluster, cluster_threads
from separatrix.core.tasks import Task
from separatrix.core.threads import Pipeline
from separatrix.solvers.linear.bounds import Bounds, Engine
from separatrix.solvers.linear.covering.conflicts import ConflictSearch
from separatrix.solvers.linear.covering.cores import CoreSearch
from separatrix.solvers.linear.heuristics.strategies import Heuristics
from separatrix.solvers.linear.spatial import boxes
from separatrix.solvers.linear.spatial.boxes import BoxSearch

SHORTEST_TASK, LONGEST_TASK = 0.001, 0.05
LONGEST_REMOTE_TASK = 0.5  # a trip to a worker costs some milliseconds
SOLO = 0.02  # nominal seconds before any thread is started
HORIZON = 30.0  # provers are compared by the bound that they promise after this many times their work so far
RUNNER_UP = 0.06  # the share of an engine that is not gaining


class Portfolio:
    def __init__(
        self,
        bounds: Bounds,
        rng: np.random.Generator,
        *,
        threads: int,
        max_rounds: int | None,
        record: bool,
        client: Any = None,
        is_last: bool = True,
    ) -> None:
        """With a Dask `client`, tasks run on its workers in place of `threads`.

        Unless this run `is_last`, a later one finishes what it leaves open.
        """
        self.bounds, self.record, self.client = bounds, record, client
        self.threads = threads if client is None else cluster_threads(client)
        slots = self.threads if max_rounds is None or client is not None else 2
        self.slots, self.window = slots, 3 * slots
        self._longest = LONGEST_TASK if client is None else LONGEST_REMOTE_TASK
        self.heuristics = Heuristics(
            bounds, rng, width=max(2, slots), kept=max(2, slots) if client is None else 1
        )
        self.boxes: BoxSearch | None = None
        self.packing: ConflictSearch | CoreSearch | None = None
        if self.heuristics.space.p <= boxes.MOST_COLUMNS:
            self.boxes = BoxSearch(
                bounds, record=record, width=self.window, timed=is_last and max_rounds is None
            )
        self._packing_rng = np.random.default_rng(rng.integers(1 << 62))
        self._round = max(LONGEST_TASK, 100 * self.heuristics.space.product_seconds)
        self._budget = np.inf if max_rounds is None else max_rounds * self._round
        self._spent = 0.0
        self._weighted_seconds: dict[
            Engine, float
        ] = {}  # the seconds that each has had, over its share at the time

    def run(self, tick: Callable[[], None]) -> None:
        """Work until the bounds meet or the budget ends. `tick` is called often, on this thread."""
        setting = self.bounds.problem, self.bounds.clock, tick
        then = "the search ends with its bounds so far"
        cluster = None if self.client is None else Cluster(self.client, *setting, then)
        pipeline = Pipeline(self.threads, *setting) if cluster is None else cluster
        try:
            while not (self._is_over() or (cluster is not None and cluster.is_lost)):
                solo = self._spent < SOLO and self._round == LONGEST_TASK
                while len(pipeline) < (1 if solo else self.window) and (
                    task := self._next_task(len(pipeline))
                ):
                    pipeline.add(task, is_brief=solo)
                self._spent += pipeline.finish_next()
                tick()
        finally:
            pipeline.close()
            self.bounds.problem.scratch.clear()

    def store(self) -> dict[str, Any]:
        """The provers' open work, for a checkpoint."""
        return {"boxes": self.boxes and self.boxes.store(), "packing": self.packing and self.packing.store()}

    def restore(self, stored: dict[str, Any]) -> None:
        if self.boxes and stored["boxes"]:
            self.boxes.restore(stored["boxes"])
        if stored["packing"]:
            self.packing = self._new_packing()
            self.packing.restore(stored["packing"])

    def _new_packing(self) -> ConflictSearch | CoreSearch:
        if self.bounds.problem.ties_cost:
            return ConflictSearch(self.bounds, self._packing_rng, record=self.record)
        return CoreSearch(self.bounds, self._packing_rng)

    def _is_over(self) -> bool:
        if self.bounds.is_closed or self.bounds.clock.expired or self._spent >= self._budget:
            return True
        # Rows nearer than the resolution can tell may leave a gap that no work will close.
        provers = [prover for prover in (self.boxes, self.packing) if prover]
        stuck = self.packing is not None and any(self.bounds.lower >= prover.ceiling for prover in provers)
        patience = 3 * self.bounds.history[-1][0] if self._budget == np.inf else 0.0
        return stuck and self._spent > 10 * self._round + patience

    def _next_task(self, in_flight: int) -> Task | None:
        seconds = min(self._longest, max(SHORTEST_TASK, self._spent / 10))
        shares = self._shares()
        now = min(
            (self._weighted_seconds[engine] for engine in shares if engine in self._weighted_seconds),
            default=0.0,
        )
        for engine in sorted(shares, key=lambda engine: self._weighted_seconds.setdefault(engine, now)):
            if task := engine.propose(seconds):
                return self._counted(task, engine, seconds, shares[engine])
            self._weighted_seconds[engine] = max(self._weighted_seconds[engine], now)
            # This engine is waiting for its own tasks. Others queued now would delay its next one.
            if (engine is self.boxes or self.client is not None) and in_flight >= self.slots:
                return None
            if engine is self.boxes:
                if in_flight and self.client is not None and shares[engine] == 1:
                    return None  # short tasks for many idle workers would swamp the scheduler
                seconds = max(SHORTEST_TASK, seconds / 10)
        return None

    def _counted(self, task: Task, engine: Engine, seconds: float, share: float) -> Task:
        """Count the task's planned time against its engine now, and correct that when it ends."""
        self._weighted_seconds[engine] += seconds / share

        def finish(outcome: object) -> float:
            used = task.finish(outcome)
            self._weighted_seconds[engine] += (used - seconds) / share
            return used

        return replace(task, finish=finish)

    def _shares(self) -> dict[Engine, float]:
        heuristics, boxes = self.heuristics, self.boxes
        if not heuristics.has_warmed_up:
            return {heuristics: 1.0}
        if self.packing is None and (
            boxes is None or self._spent > 2 * self._round or heuristics.space.p > 7
        ):
            self.packing = self._new_packing()
        provers = [prover for prover in (boxes, self.packing) if prover and not prover.is_spent]
        promise = [prover.forecast(HORIZON) for prover in provers]
        shares: dict[Engine, float] = {
            prover: 1.0 if bound == max(promise) else RUNNER_UP
            for prover, bound in zip(provers, promise, strict=True)
        }
        if boxes is None and max(promise, default=0) == 0 and self._spent > 3 * self._round:
            shares = dict.fromkeys(shares, RUNNER_UP)  # not one conflict has been found
        gaining = heuristics.seconds < 0.01 + 3 * heuristics.seconds_to_last_gain
        if (
            boxes is None and 4 * max(promise, default=0) < 3 * self.bounds.incumbent.errors
        ):  # no proof in sight
            shares[heuristics] = 2.0 if gaining else 1.0
        else:
            shares[heuristics] = (0.3 if heuristics.space.p < 7 else 1.0) if gaining else RUNNER_UP
        return shares
