"""The anytime solver: run the heuristics and the provers on the whole table until the bounds meet.

The real clock only ends a run and sizes its last sweeps of boxes, so a run that `max_rounds` ends is the same
on any machine and any number of threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from separatrix.core.cluster import Cluster, cluster_threads
from separatrix.core.threads import Pipeline
from separatrix.fewest.solver.blocks.search import BlockSearch, has_blocks
from separatrix.fewest.solver.bounds import Bounds, Engine, Prover
from separatrix.fewest.solver.schedule import (
    LINES_AFTER,
    LONGEST_TASK,
    RUNNER_UP,
    SHORTEST_TASK,
    Resources,
    Schedule,
)

LONGEST_REMOTE_TASK = 0.5  # a trip to a worker costs some milliseconds
SOLO = 0.02  # nominal seconds before any thread is started
BEFORE_PROOF = 0.1  # the share of the boxes' expected time that the search takes before they get it
BLOCKS_AFTER = 4  # rounds, in which easy tables are proved


class Portfolio(Schedule):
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
        self.client = client
        self.threads = threads if client is None else cluster_threads(client)
        slots = self.threads if max_rounds is None or client is not None else 2
        timed = is_last and max_rounds is None
        super().__init__(bounds, rng, Resources(slots, record, timed, is_remote=client is not None))
        self.blocks: BlockSearch | None = None
        self._may_split = True
        self._blocks_seed = int(rng.integers(1 << 62))
        self._budget = np.inf if max_rounds is None else max_rounds * self.round

    @property
    def provers(self) -> list[Prover]:
        return super().provers + ([self.blocks] if self.blocks and not self.blocks.is_spent else [])

    def run(self, tick: Callable[[], None]) -> None:
        """Work until the bounds meet or the budget ends. `tick` is called often, on this thread."""
        setting = self.bounds.problem, self.bounds.clock, tick
        then = "the search ends with its bounds so far"
        cluster = None if self.client is None else Cluster(self.client, *setting, then)
        pipeline = Pipeline(self.threads, *setting) if cluster is None else cluster
        longest = LONGEST_TASK if cluster is None else LONGEST_REMOTE_TASK
        try:
            while not (self._is_over() or (cluster is not None and cluster.is_lost)):
                solo = self.spent < SOLO and self.round == LONGEST_TASK
                seconds = min(longest, max(SHORTEST_TASK, self.spent / 10))
                while len(pipeline) < (1 if solo else self.setting.window) and (
                    task := self.next_task(seconds, len(pipeline))
                ):
                    pipeline.add(task, is_brief=solo)
                pipeline.finish_next()
                tick()
        finally:
            pipeline.close()
            self.bounds.problem.scratch.clear()
        target, seconds = self.boxes.sweeps[-1] if self.boxes and self.boxes.sweeps else (0, 0.0)
        self.bounds.seconds = self.spent
        self.bounds.sweep_seconds = seconds if target >= self.bounds.lower else np.inf

    def store(self) -> dict[str, Any]:
        return {**super().store(), "blocks": self.blocks and self.blocks.store()}

    def restore(self, stored: dict[str, Any]) -> None:
        super().restore(stored)
        if stored.get("blocks"):
            self._begin_blocks().restore(stored["blocks"])

    def _begin_blocks(self) -> BlockSearch:
        self._may_split = False
        self.blocks = BlockSearch(self.bounds, np.random.default_rng(self._blocks_seed), self.setting)
        return self.blocks

    def _is_over(self) -> bool:
        if self.bounds.is_closed or self.bounds.clock.expired or self.spent >= self._budget:
            return True
        patience = 3 * self.bounds.history[-1][0] if self._budget == np.inf else 0.0
        return self.is_stuck and self.spent > 10 * self.round + patience

    def _shares(self) -> dict[Engine, float]:
        if self.boxes and self.boxes.is_quick and not self.boxes.is_spent:
            return {self.boxes: 1.0}
        if not self.heuristics.has_warmed_up:
            return {self.heuristics: 1.0}
        if (
            self._may_split
            and self.spent > BLOCKS_AFTER * self.round
            and not self._is_packing_about_to_close()
        ):
            self._may_split = False
            if has_blocks(self.bounds.problem):
                self._begin_blocks()
        if self.boxes and not self.boxes.is_final and self._is_time_for_proof(self.boxes.expected_seconds):
            self.boxes.aim_at_proof()
        return super()._shares()

    def _is_time_for_proof(self, seconds: float) -> bool:
        """Whether the other provers have had their chance, and twice a sweep of this length fits the time.

        The second half is for raising the bound, if the sweep proves longer than expected.
        """
        if self.spent < max(LINES_AFTER * 2, BEFORE_PROOF * seconds):
            return False
        clock = self.bounds.clock
        if self.setting.timed:
            return 2 * seconds * clock.elapsed < self.spent * clock.remaining
        return 2 * seconds < self._budget - self.spent

    def _prover_shares(self, provers: list[Prover], promise: list[int]) -> dict[Engine, float]:
        shares = super()._prover_shares(provers, promise)
        if self.blocks in shares and promise.index(best := max(promise)) < len(provers) - 1:
            # The search of the whole leads. Blocks stay in the race if they are near and no proof is.
            is_near = 85 * best < 100 * promise[-1] and 100 * best < 97 * self.bounds.incumbent.errors
            shares[provers[-1]] = 0.5 if is_near else RUNNER_UP
        elif self.blocks in shares and len(provers) > 1 and not self.blocks.has_best_bound:
            shares[provers[promise.index(max(promise[:-1]))]] = 0.5  # blocks have only promised so far
        if self.boxes in shares and self.boxes.groups and 10 * promise[0] > 9 * max(promise):
            shares[self.boxes] = 1.0  # each lemma that they finish may put them far ahead
        if shares and self.blocks:  # their time comes from the other provers', not from the heuristics'
            total = max(1.0, sum(shares.values()) - RUNNER_UP)
            return {prover: share / total for prover, share in shares.items()}
        return shares

    def _heuristics_share(self, gaining: bool, promise: int) -> float:
        if self.boxes is None and 4 * promise < 3 * self.bounds.incumbent.errors:  # no proof in sight
            share = 2.0 if gaining else 1.0
            return share / 3 if self.blocks else share  # on a table so small, they soon settle
        is_far = self.blocks is not None and 10 * promise < 9 * self.bounds.incumbent.errors
        return max(super()._heuristics_share(gaining, promise), 0.2 * is_far)
