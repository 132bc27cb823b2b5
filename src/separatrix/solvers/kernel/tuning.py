"""Where the search over widths and C runs: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.cluster import Cluster, live_threads
from separatrix.core.tasks import Task
from separatrix.core.workers import Map, serial_map
from separatrix.solvers.kernel.decision import Stakes
from separatrix.solvers.kernel.fits import Candidate, Settings
from separatrix.solvers.kernel.logistic import Logistic
from separatrix.solvers.kernel.rows import Rows
from separatrix.solvers.kernel.search import Search, Step, Walk, Width
from separatrix.solvers.kernel.svm import SupportVectors

LANES = 2  # widths that one machine holds in memory at once


@dataclass(frozen=True)
class Brief:
    """All that a search needs, as plain data for a worker."""

    kind: type[SupportVectors] | type[Logistic]
    rows: Rows
    stakes: Stakes
    settings: Settings
    spread: float
    Cs: tuple[float, ...]

    def search(self, clock: Clock, map: Map, on_step: Callable[[Step], None]) -> Search:
        model = self.kind(self.rows, self.stakes, self.settings, clock, map)
        return Search(model, self.settings, self.spread, self.Cs, clock, on_step)


def tune_on_threads(search: Search, map: Map) -> tuple[Candidate, list[Step]]:
    return search.run(partial(map, search.walk), LANES)


def tune_on_cluster(
    search: Search, brief: Brief, client: Any, patience: Clock
) -> tuple[Candidate, list[Step]]:
    """Workers get the time that the search has left, and are awaited until `patience` expires."""
    lanes = max(LANES, live_threads(client))
    cluster = Cluster(client, brief, patience, lambda: None, "tuning goes on here")

    def walk_all(widths: list[Width]) -> list[Walk | None]:
        walks: dict[Width, Walk | None] = {}

        def finish(width: Width, walk: Walk | None) -> float:
            walks[width] = walk
            for step in walk.steps if walk else ():
                search.on_step(step)
            return 0.0

        # A lone width is quicker here, with its folds on threads.
        if len(widths) > 1 and not (search.clock.expired or cluster.is_lost):
            for width in widths:
                run = partial(_walk_on_worker, width, search.clock.remaining)
                cluster.add(Task(run, partial(finish, width)), is_brief=False)
            while len(cluster) and not (patience.expired or cluster.is_lost):
                cluster.finish_next()
        return [walks[width] if width in walks else search.walk(width) for width in widths]

    try:
        return search.run(walk_all, lanes)
    finally:
        cluster.close()


def _walk_on_worker(width: Width, seconds: float, brief: Brief, stop: np.ndarray) -> Walk | None:
    return brief.search(Clock(seconds), serial_map, lambda step: None).walk(width)
