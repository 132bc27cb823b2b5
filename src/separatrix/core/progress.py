"""The progress display: one line on standard error, rewritten in place."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def status_line(
    first: str = "", *, shown: bool = True, transient: bool = False
) -> Iterator[Callable[[str], None]]:
    """A function that replaces the line's text. On a terminal, a `transient` line is erased at the end."""
    if not shown:
        yield lambda text: None
        return
    if not sys.stderr.isatty():  # a notebook or a log
        try:
            yield lambda text: print(f"\r{text}    ", end="", file=sys.stderr, flush=True)
        finally:
            print(file=sys.stderr)
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("line", first)
    with Live(spinner, console=Console(stderr=True), transient=transient, redirect_stdout=False) as live:
        yield lambda text: spinner.update(text=text)
        live.update(spinner.text)
