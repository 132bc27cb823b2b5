"""The thread pool, and ways to run work on it whose results do not depend on timing."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

from separatrix.core.clock import Clock, stop_on_ctrl_c
from separatrix.core.tasks import Task

TICK = 0.05  # seconds; waits are this short because Windows holds Ctrl-C back during one

Result = TypeVar("Result")
Map: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def serial_map(task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [task(item) for item in items]


class ThreadPool(ThreadPoolExecutor):
    """Threads that start on demand. Leaving its block drops the tasks that have not started."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads, "separatrix")
        self.threads = threads

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        self.shutdown(wait=kind is not KeyboardInterrupt, cancel_futures=True)

    def shared_map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """A `Map` on the calling thread and any idle ones. Tasks may call it too, without deadlock."""
        results: list[Any] = [None] * len(items)
        waiting = deque(range(len(items)))

        def drain() -> None:
            while True:
                try:
                    position = waiting.popleft()
                except IndexError:
                    return
                results[position] = task(items[position])

        helpers = [self.submit(drain) for _ in range(min(self.threads, len(items)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()
            started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
        return results


def threaded_map(threads: int) -> Map:
    """A `Map` with a pool of its own for each call that has several items."""

    def map(task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if min(threads, len(items)) < 2:
            return serial_map(task, items)
        with ThreadPool(threads) as pool:
            return pool.shared_map(task, items)

    return map


def run_until_interrupted(pool: ThreadPool, work: Callable[[], Result], clock: Clock) -> tuple[Result, bool]:
    """The result, and whether Ctrl-C stopped the clock. The work runs on the pool, which gets no signal."""
    with stop_on_ctrl_c(clock) as pressed:
        try:
            future = pool.submit(work)
            while not future.done():
                wait([future], TICK)
        finally:
            clock.stop()
    return future.result(), bool(pressed)


class Pipeline:
    """Tasks in flight. They finish in the order in which they were added, however they are run."""

    def __init__(self, threads: int, data: Any, clock: Clock, tick: Callable[[], None]) -> None:
        self.pool, self.data, self.clock, self.tick = ThreadPool(threads), data, clock, tick
        self._flying: deque[tuple[Task, Future[Any] | None]] = deque()

    def __len__(self) -> int:
        return len(self._flying)

    def add(self, task: Task, *, is_brief: bool) -> None:
        """A brief task runs on the caller's thread, so that easy problems start no others."""
        future = None if is_brief else self.pool.submit(task.run, self.data, self.clock.flag)
        self._flying.append((task, future))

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
        self.pool.shutdown(wait=False, cancel_futures=True)
        wait([future for _, future in self._flying if future and not future.cancelled()], 2 * TICK)


_lock = threading.Lock()
_restore = ExitStack()
_users = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, so it neither competes with ours nor varies results. Calls may overlap."""
    global _users
    with _lock:
        if _users == 0:
            for library in _blas_libraries():
                if (threads := library.num_threads) != 1:
                    _restore.callback(library.set_num_threads, threads)
                    library.set_num_threads(1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _restore.close()


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
