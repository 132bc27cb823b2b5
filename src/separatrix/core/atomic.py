"""Writing a file so that readers see the old contents or the new, never a part."""

import errno
import io
import os
import re
import secrets
import shutil
import signal
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_STANDARD = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a stream whose bytes replace `path` once the block ends without an error.

    A link is written through, and a replaced file keeps its permissions. A pipe or a device gets the bytes.
    """
    given = Path(path)
    try:
        with _sent(given) if is_stream(given) else _replacing(given.resolve()) as stream:
            yield stream
    except OSError as error:
        if error.filename is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # not by the draft's name


def status(path: Path) -> os.stat_result | None:
    """Describe the file that `path` leads to, if there is one. A name that no file can have is an error."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which is written to and never replaced."""
    old = status(path)
    is_special = old is not None and not (stat.S_ISREG(old.st_mode) or stat.S_ISDIR(old.st_mode))
    return is_special or _descriptor(path) is not None


def is_read_only(path: Path) -> bool:
    """Whether a file is there and is protected. The mode counts too, since the system lets root write."""
    old = status(path)
    return old is not None and not (old.st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def _descriptor(path: Path) -> int | None:
    """The descriptor of this process that a name such as /dev/stdout or /dev/fd/3 stands for."""
    name = str(path.absolute())
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", name):
        return int(numbered[1])
    if name not in _STANDARD and path.is_symlink():
        return _descriptor(path.parent / path.readlink())
    return _STANDARD.get(name)


@contextmanager
def _sent(path: Path) -> Iterator[BinaryIO]:
    whole = io.BytesIO()
    yield whole
    number = _descriptor(path)  # opening its name anew would empty the file that the shell appends to
    with path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as stream:
        stream.write(whole.getvalue())


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    if is_read_only(target):
        raise PermissionError(errno.EACCES, "The file is read-only", str(target))
    old, draft = status(target), target.parent / f".separatrix-{secrets.token_hex(6)}.tmp"
    mode = 0o666 if old is None else 0o600
    with _removed_at_end(draft):
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if old is not None:
                _inherit(draft, target, old)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)


def _inherit(draft: Path, target: Path, old: os.stat_result) -> None:
    """Give the draft the group, owner, mode and access list of the target, as far as the system allows."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)
            os.chown(draft, old.st_uid, -1)
    with suppress(OSError):  # some file systems have no modes
        shutil.copystat(target, draft)
        if draft.stat().st_gid != old.st_gid:  # the rights of one group must not pass to another
            draft.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)


@contextmanager
def _removed_at_end(draft: Path) -> Iterator[None]:
    """Remove the draft when the block ends, or when a signal ends the process within it."""

    def remove_and_end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        raise SystemExit(128 + number)  # a container's first process outlives its own signal

    is_main = threading.current_thread() is threading.main_thread()  # no other may set a handler
    fatal = [each for each in _ENDING if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for each in fatal:
        signal.signal(each, remove_and_end)
    try:
        yield
    finally:
        with suppress(OSError):  # it has become the target, or was never made
            draft.unlink()
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
