"""The time limit of a verdict, for the long loops of linear algebra, which take no clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from separatrix.core.clock import Clock

_CLOCK: ContextVar[Clock | None] = ContextVar("clock", default=None)


@contextmanager
def deadline(clock: Clock) -> Iterator[None]:
    """Within this block, `check_time` goes by `clock`."""
    token = _CLOCK.set(clock)
    try:
        yield
    finally:
        _CLOCK.reset(token)


def check_time(clock: Clock | None = None) -> None:
    """Raise TimeoutError if `clock`, or else that of the enclosing `deadline`, has expired."""
    clock = clock or _CLOCK.get()
    if clock and clock.expired:
        raise TimeoutError("The time limit ended first; allow more time.")
