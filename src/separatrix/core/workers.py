"""Threads behind a plain `map`, which tasks may call again from inside."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeAlias

from separatrix.core.clock import thread_count
from separatrix.core.threads import one_blas_thread

Map: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]


def serial_map(task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [task(item) for item in items]


class Workers:
    """A pool in which the caller of `map` works too, and threads with nothing else to do join in."""

    def __init__(self, pool: ThreadPoolExecutor, threads: int) -> None:
        self._pool, self._threads = pool, threads

    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        results: list[Any] = [None] * len(items)
        waiting = deque(range(len(items)))

        def drain() -> None:
            while True:
                try:
                    position = waiting.popleft()
                except IndexError:
                    return
                results[position] = task(items[position])

        helpers = [self._pool.submit(drain) for _ in range(min(self._threads, len(items)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()
            started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
        return results


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Workers]:
    """Threads for `n_jobs`. BLAS keeps to one meanwhile, so results do not depend on their number."""
    threads = thread_count(n_jobs)
    with one_blas_thread(), ThreadPoolExecutor(max(1, threads - 1), "separatrix") as pool:
        yield Workers(pool, threads)
