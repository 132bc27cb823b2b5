"""What an output may replace: an empty file, or an earlier output of its kind, known by its contents."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from separatrix.core.atomic import is_read_only, is_stream, status
from separatrix.core.errors import InputError

ARCHIVES = {  # the kind of each format that an archive's header may name
    "separatrix model": "model",
    "separatrix-certificate": "certificate",
    "separatrix-checkpoint": "checkpoint",
}
_ENOUGH = 1 << 24  # bytes, for the names of a very wide table


def check_replaceable(path: str | os.PathLike[str], kind: str) -> None:
    """Refuse to write an output of this kind over a read-only file, or over one of any other kind."""
    file, shown = Path(path), repr(os.fspath(path))
    old = status(file)
    if old is None or is_stream(file):
        return
    if file.is_dir():
        raise InputError(f"{shown} is a folder; give a file's name.")
    if is_read_only(file):
        raise InputError(f"{shown} is read-only; give another name, or make it writable.")
    read, pattern = _MARKS[kind]
    if old.st_size and not re.match(pattern, read(file), re.DOTALL):
        raise InputError(
            f"{shown} exists and is no {kind} file of separatrix, so it is left as it is; "
            "give another name, or delete it first."
        )


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_ENOUGH)


def _end(file: Path) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 200))
        return stream.read()


def _first_record(file: Path) -> bytes:
    """The names in a CSV file of ours, whose records end in CR LF unless standard output took them."""
    record = re.match(rb'(?:[^"\r\n]++|"[^"]*+")*+', _start(file))
    return record[0] if record else b""


def _archive_header(file: Path) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive, archive.open("header.json") as header:
            return header.read(200)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, ValueError):
        return b""


_THEN = rb"[,;](?:separatrix_)*"  # a column of ours is renamed where the user has one of its name
_PROBABILITY = rb',"?(?:separatrix_)*(?:probability|survival)_(?:[^,"]*+|(?:[^"]|"")*+")'
# For each kind, the part of a file that shows it, and what that part looks like.
_MARKS: dict[str, tuple[Callable[[Path], bytes], bytes]] = {
    **{kind: (_archive_header, b'{"format": "%b"' % name.encode()) for name, kind in ARCHIVES.items()},
    "report": (_end, rb".*<footer>Made by separatrix "),
    "JSON": (_end, rb'.*"separatrix": "[^"]+"}\s*$'),
    **dict.fromkeys(("word", "latex"), (_end, rb".*Made by separatrix\s*$")),
    **dict.fromkeys(
        ("plot", "curves"),
        (_start, rb"(?:\x89PNG|<\?xml).{0,1000}matplotlib\.org|%PDF-1\.\d\n%\xac\xdc \xab\xba"),
    ),
    "rows": (
        _first_record,
        rb"(?:.*%b)?(?:(?:line|row)%bseparated|misclassified%bseparated%bestimate_rests_on)$"
        % ((_THEN,) * 4),
    ),
    "predictions": (
        _first_record,
        rb'(?:[^,"]*+|(?:"[^"]*+")++)%bprediction(?=,)(?:%b)*(?:%bscore)?(?:%bpoints)?$'
        % (_THEN, _PROBABILITY, _THEN, _THEN),
    ),
    "SQL": (_start, rb"-- A scorecard made by separatrix\n"),
    "table": (_first_record, rb"coefficient,.*,coef,std_error,coef_lower,coef_upper,.*note$"),
}
