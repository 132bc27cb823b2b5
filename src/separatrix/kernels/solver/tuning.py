"""Where the search over widths and C runs: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.cluster import Cluster, live_threads
from separatrix.core.tasks import Task
from separatrix.core.threads import Map, serial_map
from separatrix.kernels.solver.fits import GridFit, Learner, Settings
from separatrix.kernels.solver.rows import TrainingRows
from separatrix.kernels.solver.search import GridSearch, PathPoint, WidthResult, WidthTask

WIDTHS_AT_ONCE = 2  # widths that one machine holds in memory at once


@dataclass(frozen=True)
class SearchInputs:
    """All that a search needs, as plain data for a worker."""

    kind: type[Learner]
    rows: TrainingRows
    costs_priors: CostsAndPriors
    settings: Settings
    spread: float
    Cs: tuple[float, ...]

    def search(self, clock: Clock, map: Map, on_step: Callable[[PathPoint], None]) -> GridSearch:
        model = self.kind(self.rows, self.costs_priors, self.settings, clock, map)
        return GridSearch(model, self.spread, self.Cs, on_step)


def tune(
    search: GridSearch, inputs: SearchInputs, client: Any, patience: Clock
) -> tuple[GridFit, list[PathPoint]]:
    """A cluster's workers get the time that the search has left, and are awaited until `patience` expires."""
    if not (threads := live_threads(client)):
        return search.run(partial(search.model.map, search.scan_width), WIDTHS_AT_ONCE)
    cluster = Cluster(client, inputs, patience, lambda: None, "tuning goes on here")

    def scan_all(widths: list[WidthTask]) -> list[WidthResult | None]:
        results: dict[WidthTask, WidthResult | None] = {}

        def finish(width: WidthTask, result: WidthResult | None) -> float:
            results[width] = result
            for step in result.steps if result else ():
                search.on_step(step)
            return 0.0

        # A lone width is quicker here, with its folds on threads.
        if len(widths) > 1 and not (search.model.clock.expired or cluster.is_lost):
            for width in widths:
                run = partial(_scan_on_worker, width, search.model.clock.remaining)
                cluster.add(Task(run, partial(finish, width)), is_brief=False)
            while len(cluster) and not (patience.expired or cluster.is_lost):
                cluster.finish_next()
        return [results[width] if width in results else search.scan_width(width) for width in widths]

    try:
        return search.run(scan_all, max(WIDTHS_AT_ONCE, threads))
    finally:
        cluster.close()


def _scan_on_worker(
    width: WidthTask, seconds: float, inputs: SearchInputs, stop: np.ndarray
) -> WidthResult | None:
    return inputs.search(Clock(seconds), serial_map, lambda step: None).scan_width(width)
