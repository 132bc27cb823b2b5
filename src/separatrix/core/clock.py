"""Time limits and thread counts."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real

import numpy as np

from separatrix.core.errors import InputError


class _Compilation:
    """The time that Numba has spent compiling. Loading a kernel from the disk cache does not count."""

    def __init__(self) -> None:
        self.on_first: Callable[[], None] | None = None
        self._depth = 0
        self._state: tuple[float, float | None] = (0.0, None)  # finished seconds, start of this compilation

    def start(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self._state = (self._state[0], time.perf_counter())
        notify, self.on_first = self.on_first, None
        if notify:
            notify()

    def end(self) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._state = (self.seconds(), None)

    def seconds(self) -> float:
        finished, since = self._state
        return finished if since is None else finished + time.perf_counter() - since


compilation = _Compilation()


class Clock:
    """A time limit that stands still while kernels compile, and that any thread may end early."""

    def __init__(self, time_limit: float | None) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(f"time_limit is {time_limit!r}; give seconds, 0 or more, or None for no limit.")
        self.limit = math.inf if time_limit is None else float(time_limit)
        self._start = time.perf_counter() - compilation.seconds()
        self.flag = np.zeros(1, np.uint8)  # set by `stop`, for kernels to poll
        self._whole: Clock | None = None  # the clock of which this is a part

    @property
    def elapsed(self) -> float:
        return max(0.0, time.perf_counter() - compilation.seconds() - self._start)

    @property
    def remaining(self) -> float:
        is_stopped = self.flag[0] or (self._whole is not None and self._whole.expired)
        return 0.0 if is_stopped else max(0.0, self.limit - self.elapsed)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def part(self, seconds: float) -> "Clock":
        """A clock with the same time. It ends with this one, in `seconds`, or when it is stopped."""
        clock = Clock(min(self.limit, self.elapsed + seconds))
        clock._start, clock._whole = self._start, self
        return clock

    def stop(self) -> None:
        self.flag[0] = 1


@contextmanager
def stop_on_ctrl_c(clock: Clock) -> Iterator[list[bool]]:
    """A first Ctrl-C stops the clock and fills the list, so no update is cut in half. A second raises."""
    pressed: list[bool] = []
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed.append(True)
        clock.stop()

    signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs` as scikit-learn reads it: None is 1, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs is {n_jobs!r}; give a number of threads, or -1 for every core.")
    if n_jobs > 0:
        return int(n_jobs)
    return max(1, _cores() + 1 + int(n_jobs))


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())
