"""What the user sees while a search runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
def live_bounds(time_limit: float | None) -> Iterator[Progress | None]:
    """On a terminal, a solver's `progress` callback that shows both bounds until the block ends."""
    if not sys.stderr.isatty():
        yield None
        return
    limit = "" if time_limit is None else f" of {time_limit:g}"

    def update(seconds: float, lower: float, upper: float) -> None:
        bounds = f"at least {amount(lower)}, at most {amount(upper)}"
        show(f"Fewest errors: {bounds} ({seconds:.0f}{limit} s; Ctrl-C to stop)")

    with status_line("Searching", transient=True) as show:
        yield update
