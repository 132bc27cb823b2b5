"""Running tasks on threads in a fixed order of effects, so that results do not depend on timing."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from separatrix.core.clock import Clock
from separatrix.core.tasks import Task

TICK = 0.05


class Pipeline:
    """Tasks in flight. They finish in the order in which they were added, however they are run."""

    def __init__(self, threads: int, data: Any, clock: Clock, tick: Callable[[], None]) -> None:
        self.threads, self.data, self.clock, self.tick = threads, data, clock, tick
        self._pool: ThreadPoolExecutor | None = None
        self._flying: deque[tuple[Task, Future[Any] | None]] = deque()

    def __len__(self) -> int:
        return len(self._flying)

    def add(self, task: Task, *, is_brief: bool) -> None:
        """A brief task runs on the caller's thread, so that easy problems start no others."""
        if is_brief:
            self._flying.append((task, None))
        else:
            self._pool = self._pool or ThreadPoolExecutor(self.threads, "separatrix")
            self._flying.append((task, self._pool.submit(task.run, self.data, self.clock.flag)))

    def finish_next(self) -> float:
        """Wait for the oldest task and apply its result. Returns its nominal seconds, or 0 if time is up."""
        task, future = self._flying[0]
        while future and not wait([future], min(TICK, self.clock.remaining)).done:
            if self.clock.expired:
                return 0.0
            self.tick()
        self._flying.popleft()
        return task.finish(future.result() if future else task.run(self.data, self.clock.flag))

    def close(self) -> None:
        """Stop the clock, which kernels poll, and give the running tasks a moment to notice."""
        self.clock.stop()
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            wait([future for _, future in self._flying if future and not future.cancelled()], 2 * TICK)


_lock = threading.Lock()
_restore = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from competing with our own threads. Calls may overlap."""
    global _users
    with _lock:
        if _users == 0:
            _restore.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _restore.close()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
