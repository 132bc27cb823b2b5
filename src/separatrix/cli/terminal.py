"""Writing to the user. Names and cells come from their files, so no control character gets through."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from separatrix.core.errors import Note
from separatrix.core.text import harmless


def show(text: str) -> None:
    print(text, flush=True)


def tell(message: str) -> None:
    """Print a note or a refusal."""
    print(harmless(message), file=sys.stderr, flush=True)


@contextmanager
def warnings_told() -> Iterator[None]:
    """Within the block, each note on the data and each warning is told once, in one line."""
    told = set()

    def show_warning(message: object, category: type[Warning], *_: Any, **__: Any) -> None:
        if str(message) not in told:
            told.add(str(message))
            tell(f"{'Note' if issubclass(category, Note) else 'Warning'}: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_warning
        yield


class Forgiving:
    """A standard stream that keeps its first failure in `error`, where another would raise it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            if self.error is None:
                action(*arguments)
        except OSError as error:
            self.error = error

    def drop_unwritten(self) -> None:
        """After a failure, keep Python from failing again as it flushes on exit."""
        if self.error is not None:
            with suppress(OSError):
                self._stream.close()


@contextmanager
def forgiving_streams() -> Iterator[Forgiving]:
    """Within the block, no failure of standard output or standard error stops the work. Yields the former."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Its descriptor is closed, and would go to the next file opened. Writing to this one still fails.
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDONLY), mode, errors="backslashreplace"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    output: Any = Forgiving(sys.stdout)
    errors: Any = Forgiving(sys.stderr)
    with redirect_stdout(output), redirect_stderr(errors):
        yield output
    output.drop_unwritten()
    errors.drop_unwritten()
