"""Running tasks on Dask workers in place of threads."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import numpy as np

from separatrix.clock import Clock
from separatrix.errors import InputError
from separatrix.tasks import Run, Task
from separatrix.threads import one_blas_thread

MOST_LOSSES = 100  # of one task, before the cluster is given up
POLL = 0.005  # seconds


def cluster_threads(client: Any) -> int:
    if not (hasattr(client, "submit") and hasattr(client, "nthreads")):
        raise InputError(f"client is a {type(client).__name__}; give a dask.distributed.Client.")
    threads = sum(client.nthreads().values())
    if threads == 0:
        raise InputError(
            "The cluster has no workers; start some, and wait for them with client.wait_for_workers."
        )
    return threads


class Cluster:
    """Tasks in flight on a cluster. They finish in any order. Their `data` are sent once."""

    def __init__(self, client: Any, data: Any, clock: Clock, tick: Callable[[], None]) -> None:
        from distributed import as_completed

        self.client, self.data, self.clock, self.tick = client, data, clock, tick
        self._brief: list[Task] = []
        self._flying: dict[Any, tuple[Task, int]] = {}  # by future, with how often it was lost
        self._landed = as_completed(loop=client.loop, with_results=True, raise_errors=False)
        self._shared: Any = None

    def __len__(self) -> int:
        return len(self._brief) + len(self._flying)

    def add(self, task: Task, *, is_brief: bool) -> None:
        """A brief task runs on the caller's thread."""
        if is_brief:
            self._brief.append(task)
        else:
            self._submit(task, 0)

    def finish_next(self) -> float:
        """Wait for a task and apply its result. Returns its nominal seconds, or 0 if it has none yet."""
        from distributed import KilledWorker

        if self._brief:
            task = self._brief.pop()
            return task.finish(task.run(self.data, self.clock.flag))
        while not self._landed.has_ready():
            if self.clock.expired:
                return 0.0
            time.sleep(POLL)
            self.tick()
        future, outcome = next(self._landed)
        task, losses = self._flying.pop(future)
        if isinstance(outcome, list):
            return task.finish(*outcome)
        error = outcome if isinstance(outcome, CancelledError) else outcome[1]
        if losses == MOST_LOSSES or not isinstance(error, CancelledError | KilledWorker):
            raise error
        self._submit(task, losses + 1)  # it went down with a worker
        return 0.0

    def close(self) -> None:
        self.client.cancel(list(self._flying))
        self._flying.clear()
        self._landed.clear()
        self._shared = None

    def _submit(self, task: Task, losses: int) -> None:
        if self._shared is None or self._shared.status != "finished":
            [self._shared] = self.client.scatter([self.data], broadcast=True, hash=False)
        future = self.client.submit(partial(_on_worker, task.run), self._shared, pure=False)
        self._flying[future] = task, losses
        self._landed.add(future)


def _on_worker(run: Run, data: Any) -> list[Any]:
    """The outcome comes in a list, since Dask reports a failure as a tuple or an exception."""
    with one_blas_thread():
        return [run(data, np.zeros(1, np.uint8))]
