"""What the user sees while a search runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from separatrix.cli.terminal import tell
from separatrix.core.progress import status_line
from separatrix.core.text import amount

Progress = Callable[[float, float, float], None]


@contextmanager
def compile_notice() -> Iterator[None]:
    """Explain the wait if Numba starts to compile inside the block."""
    from separatrix.core.jit import compilation

    compilation.on_first = lambda: tell(
        "Compiling for this machine. Each part is compiled once, when it is first needed."
    )
    try:
        yield
    finally:
        compilation.on_first = None


@contextmanager
def live_bounds(time_limit: float | None, *, at_once: bool = True) -> Iterator[Progress | None]:
    """On a terminal, a solver's `progress` callback that shows both bounds until the block ends.

    Unless `at_once`, the terminal is left free until the first call.
    """
    if not sys.stderr.isatty():
        yield None
        return
    limit = "" if time_limit is None else f" of {time_limit:g}"

    def update(seconds: float, lower: float, upper: float) -> None:
        bounds = f"at least {amount(lower)}, at most {amount(upper)}"
        line()(f"Fewest errors: {bounds} ({seconds:.0f}{limit} s; Ctrl-C to stop)")

    with ExitStack() as stack:
        line = cache(lambda: stack.enter_context(status_line("Searching", transient=True)))
        if at_once:
            line()
        yield update
