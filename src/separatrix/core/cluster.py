"""Running tasks on Dask workers in place of threads."""

import math
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.errors import InputError
from separatrix.core.tasks import Run, Task
from separatrix.core.threads import one_blas_thread

MOST_LOSSES = 100  # of one task, before the cluster is given up
POLL = 0.005  # seconds
ROLL_CALL = 1.0  # seconds without a result, after which the workers are counted
PATIENCE = 20.0  # seconds without a worker, after which the cluster is given up


def cluster_threads(client: Any) -> int:
    if not (hasattr(client, "submit") and hasattr(client, "nthreads")):
        raise InputError(f"client is a {type(client).__name__}; give a dask.distributed.Client.")
    if client.status != "running":
        raise InputError("The Dask client is closed or has lost its scheduler; connect a new one.")
    if threads := live_threads(client):
        return threads
    raise InputError(
        "The cluster has no workers; start some, and wait for them with client.wait_for_workers."
    )


def live_threads(client: Any) -> int:
    """The cluster's threads now: 0 without a client, or if its scheduler does not answer."""
    if client is not None and client.status == "running":
        with suppress(OSError, RuntimeError, CancelledError):
            return sum(client.nthreads(callback_timeout=PATIENCE).values())
    return 0


def if_alive(client: Any) -> Any:
    """For a later step of one job: the client, or None for threads if the cluster has gone."""
    return client if live_threads(client) else None


class Cluster:
    """Tasks in flight on a cluster. They finish in any order. Their `data` are sent once.

    If the cluster goes away, `is_lost` is set with a warning, and the tasks in flight never finish.
    """

    def __init__(self, client: Any, data: Any, clock: Clock, tick: Callable[[], None], then: str) -> None:
        """`then` ends the warning, and says what the caller does about a loss."""
        from distributed import as_completed

        self.client, self.data, self.clock, self.tick, self._then = client, data, clock, tick, then
        self.is_lost = False
        self._brief: list[Task] = []
        self._unsent: list[tuple[Task, int]] = []  # with how often each was lost
        self._flying: dict[Any, tuple[Task, int]] = {}  # likewise, by future
        self._landed = as_completed(loop=client.loop, with_results=True, raise_errors=False)
        self._shared: Any = None

    def __len__(self) -> int:
        return len(self._brief) + len(self._unsent) + len(self._flying)

    def add(self, task: Task, *, is_brief: bool) -> None:
        """A brief task runs on the caller's thread."""
        if is_brief:
            self._brief.append(task)
        else:
            self._unsent.append((task, 0))
            if len(self._unsent) == 1:  # otherwise they wait for a worker
                self._send()

    def finish_next(self) -> float:
        """Wait for a task and apply its result. Returns its nominal seconds, or 0 if it has none yet."""
        from distributed import KilledWorker

        if self._brief:
            task = self._brief.pop()
            return task.finish(task.run(self.data, self.clock.flag))
        if not self._wait():
            return 0.0
        future, outcome = next(self._landed)
        task, losses = self._flying.pop(future)
        if isinstance(outcome, list):
            return task.finish(*outcome)
        error = outcome if isinstance(outcome, CancelledError) else outcome[1]
        if not isinstance(error, CancelledError | KilledWorker):
            raise error
        self._unsent.append((task, losses + 1))  # it went down with a worker
        if losses == MOST_LOSSES:
            self._give_up("keeps losing a task")
        elif len(self._unsent) == 1:
            self._send()
        return 0.0

    def close(self) -> None:
        if self.client.status == "running":
            with suppress(OSError, RuntimeError, CancelledError):  # it may be going away
                self.client.cancel(list(self._flying))
        self._unsent.clear()
        self._flying.clear()
        self._landed.clear()
        self._shared = None

    def _wait(self) -> bool:
        """Whether a task has landed, before the time ran out or the cluster was lost."""
        counted, empty_since = time.monotonic(), math.inf
        while not self._landed.has_ready():
            if self.clock.expired or self.is_lost:
                return False
            time.sleep(POLL)
            self.tick()
            if self.client.status in ("closing", "closed"):
                self._give_up("has closed")
            elif (now := time.monotonic()) > counted + ROLL_CALL:
                if live_threads(self.client):
                    empty_since = math.inf
                    self._send()
                elif now > (empty_since := min(empty_since, counted)) + PATIENCE:
                    self._give_up(f"has had no worker for {PATIENCE:g} s")
                counted = time.monotonic()
        return True

    def _send(self) -> None:
        """Submit the unsent tasks. They stay unsent while no worker can take the data."""
        try:
            if self._unsent and (self._shared is None or self._shared.status != "finished"):
                if not live_threads(self.client):
                    return
                [self._shared] = self.client.scatter([self.data], broadcast=True, hash=False, timeout=1)
            while self._unsent:
                run = partial(_on_worker, self._unsent[0][0].run)
                future = self.client.submit(run, self._shared, pure=False)
                self._flying[future] = self._unsent.pop(0)
                self._landed.add(future)
        except Exception as error:  # Dask has many ways to say that a connection broke
            if not isinstance(error, OSError | CancelledError) and live_threads(self.client):
                raise

    def _give_up(self, fate: str) -> None:
        self.is_lost = True
        warnings.warn(f"The Dask cluster {fate}, so {self._then}.", RuntimeWarning, stacklevel=2)


def _on_worker(run: Run, data: Any) -> list[Any]:
    """The outcome comes in a list, since Dask reports a failure as a tuple or an exception."""
    with one_blas_thread():
        return [run(data, np.zeros(1, np.uint8))]
