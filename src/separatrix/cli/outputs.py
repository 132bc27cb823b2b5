"""The files that a command is asked to write: checked before the work, and all written after it."""

import filecmp
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from separatrix.cli.paths import OTHER_TABLES
from separatrix.cli.terminal import show, tell
from separatrix.core.atomic import atomic_write, is_read_only, is_stream
from separatrix.core.errors import InputError
from separatrix.core.replacing import check_replaceable
from separatrix.core.text import series
from separatrix.document.blocks import Folded, Section

Writer = Callable[[Path], object]
Identity = tuple[int, int] | Path

_NOUNS = {"word": "tables", "latex": "tables"}
_ENDINGS = {"word": [".docx"], **{kind: [".png", ".svg", ".pdf"] for kind in ("plot", "curves")}}


class NotWritten(Exception):
    """An output could not be written, and the user has been told."""


class Outputs:
    def __init__(self, data: str, reads: Mapping[str, Path] | None = None, **paths: Path | None) -> None:
        """Refuse now, not after a long search, any path that cannot take its output or would harm a file.

        `reads` has the inputs besides the data. Each keyword is a kind of `core/replacing.py`.
        """
        self._data = Path(data)
        self._paths = {kind: path for kind, path in paths.items() if path is not None}
        sources: dict[str, Path | int] = {"data file": 0 if data == "-" else self._data, **(reads or {})}
        inputs: dict[Identity | None, str] = {_identity(source): name for name, source in sources.items()}
        printed = _identity(1)
        if printed is not None and printed in inputs:
            raise InputError(f"Standard output goes into the {inputs[printed]}; send it to another file.")
        redirected: dict[Identity | None, str] = {_identity(2): "standard error", printed: "standard output"}
        taken: dict[Identity, str] = {}
        for kind, path in self._paths.items():
            option = "--output" if kind in ("model", "predictions") else f"--{kind.lower()}"
            try:
                _check_place(path, kind, option)
                identity = _identity(path) if path.exists() else path.resolve()
                if identity is not None:
                    if identity in inputs:
                        raise InputError(
                            f"{option} would overwrite the {inputs[identity]}; give another name."
                        )
                    other = taken.get(identity) or (None if is_stream(path) else redirected.get(identity))
                    if other:
                        raise InputError(f"{other} and {option} name the same file; give each its own.")
                    taken[identity] = option
                self._check_contents(path, kind)
            except OSError as error:
                raise InputError(f"Cannot write the {kind} to {str(path)!r}: {error.strerror}.") from None

    def deliver(
        self,
        result: Callable[[], str] | None,
        notes: Mapping[str, str] | None = None,
        **writers: Writer,
    ) -> None:
        """Write each file that was asked for, and then print the result. No failure stops the rest.

        The files come first, since a reader of standard output may stall. `notes` end the word on each.
        """
        messages, failures = list[str](), list[str]()

        def write(kind: str, path: Path) -> None:
            try:
                self._check_contents(path, kind)  # a file may have come since the work began
                writers[kind](path)
            except (OSError, InputError) as error:
                reason = f"{error.strerror or error}." if isinstance(error, OSError) else error
                failures.append(
                    f"Error: Cannot write the {_NOUNS.get(kind, kind)} to {str(path)!r}: {reason}"
                )
            else:
                messages.append(
                    f"Wrote the {_NOUNS.get(kind, kind)} to {str(path)!r}{(notes or {}).get(kind, '.')}"
                )

        def tell_all() -> None:
            for message in messages + failures:
                tell(message)

        with ExitStack() as steps:  # it takes every step, from the last to the first, whatever they raise
            steps.callback(tell_all)
            if result is not None:
                steps.callback(lambda: show(result()))
            for kind in reversed(writers):
                if kind in self._paths:
                    steps.callback(write, kind, self._paths[kind])
        if failures:
            raise NotWritten

    def _check_contents(self, path: Path, kind: str) -> None:
        try:
            check_replaceable(path, kind)
        except InputError:
            # The rows file holds the whole table, so it loses nothing of an exact copy of the data.
            is_plain = kind == "rows" and path.is_file() and self._data.is_file()
            if not is_plain or is_read_only(path) or not filecmp.cmp(path, self._data, shallow=False):
                raise


def _identity(file: Path | int) -> Identity | None:
    """What all names of a file or a pipe share. Terminals and other devices may be shared, and have none."""
    try:
        known = os.fstat(file) if isinstance(file, int) else file.stat()
    except OSError:
        return None
    is_stored = stat.S_ISREG(known.st_mode) or stat.S_ISFIFO(known.st_mode)
    return (known.st_dev, known.st_ino) if is_stored else None


def _check_place(path: Path, kind: str, option: str) -> None:
    if is_stream(path):
        if kind == "checkpoint":
            raise InputError(f"{option} is {str(path)!r}, which is not a plain file; give a file's name.")
        return
    folder, suffix = path.resolve().parent if path.is_symlink() else path.parent, path.suffix.lower()
    if not folder.is_dir():
        raise InputError(f"{option} points into {str(folder)!r}, and there is no such folder; create it.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"{option} points into {str(folder)!r}, which is not writable; choose another.")
    if kind == "report" and suffix not in (".html", ".htm"):
        raise InputError(
            f"{option} is {str(path)!r}; give a name that ends in .html. A browser can print it."
        )
    if kind in _ENDINGS and suffix not in _ENDINGS[kind]:
        raise InputError(
            f"{option} is {str(path)!r}; give a name that ends in "
            f"{series(_ENDINGS[kind]).replace(' and ', ' or ')}."
        )
    if kind == "table" and suffix in (".docx", ".tex"):
        raise InputError(f"{option} writes CSV; for {path.name}, give --word or --latex.")
    if kind in ("rows", "predictions", "table") and suffix in OTHER_TABLES:
        raise InputError(f"{option} writes CSV; give a name that ends in .csv, not in {path.suffix}.")


def picture(result: Any, name: str) -> Writer:
    """Writes one of a result's charts, in the format that the file's extension names."""

    def write(path: Path) -> None:
        from matplotlib.figure import Figure

        chart = result._chart(name)
        figure = Figure((max(6, chart.width), 1.2 * chart.height), dpi=300, layout="constrained")
        chart.draw(figure.subplots())
        with atomic_write(path) as stream:
            figure.savefig(stream, format=path.suffix[1:].lower())

    return write


def page(result: Any, *closing: Section) -> Writer:
    """Writes a result's report, with the command's own sections at its end."""

    def write(path: Path) -> None:
        from separatrix.document.page import page_html

        document = result._document(full=True)
        if document.is_compact:
            folded = [Folded(section.title, section.blocks) for section in closing]
            last = document.sections[-1]
            document = replace(
                document, sections=[*document.sections[:-1], last._replace(blocks=[*last.blocks, *folded])]
            )
        page_html(document if document.is_compact else document.followed_by(*closing), path)

    return write
