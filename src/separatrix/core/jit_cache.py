"""Compiled kernels on disk, valid only for the sources that they were built from.

Numba's own cache watches a kernel's file alone, though functions and constants from other files are
compiled into it, and it raises on a damaged file. This one keeps Numba's choice of folder and its way of
serialising machine code, and replaces its files.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from separatrix.core.atomic import atomic_write
from separatrix.core.clock import compilation
from separatrix.core.memory import check_room_to_compile

# The linter keeps imports absolute. Parsing the files instead would add a tenth of a second to each start.
_IMPORT = re.compile(r"^(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], *, needs_runtime: bool = True) -> None:
        """The sources are read now, at import, since an upgrade may replace them before the first call.

        Code that needs no runtime is loaded without the fifth of a second that Numba takes to set that up.
        """
        super().__init__(function)
        self._load = super().load_overload if needs_runtime else self._load_overload
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file: Any = _Files(stem, _sources_digest(function.__module__))
        self._stem = stem
        self.on_miss: Callable[[], None] | None = None  # waits for a process that may fill the cache

    @property
    def is_empty(self) -> bool:
        return not any(self._stem.parent.glob(f"{self._stem.name}.*.nbc"))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        check_room_to_compile()
        loaded = self._load(sig, target_context)
        if loaded is not None or self.on_miss is None:
            return loaded
        wait, self.on_miss = self.on_miss, None
        compilation.start()
        try:
            wait()
        finally:
            compilation.end()
        return self._load(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # the next process compiles again
            super().save_overload(sig, data)


class _Files:
    """A file for each signature and processor. It starts with a checksum of its sources, key and contents."""

    def __init__(self, stem: Path, sources: bytes) -> None:
        self._stem, self._sources = stem, sources

    def load(self, key: Any) -> Any:
        """None if the file is absent, unreadable, damaged or out of date."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, contents = stored[:32], stored[32:]
        return pickle.loads(contents) if checksum == self._checksum(key, contents) else None

    def save(self, key: Any, data: Any) -> None:
        contents = dumps(data)
        with atomic_write(self._path(key)) as stream:
            stream.write(self._checksum(key, contents) + contents)

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}.nbc")

    def _checksum(self, key: Any, contents: bytes) -> bytes:
        return hashlib.sha256(self._sources + repr(key).encode() + contents).digest()


@cache
def _sources_digest(module: str) -> bytes:
    """Of Numba's version, the module, and all that it imports from its package, directly or not."""
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= _source(name)[1] - reached
    parts = [name.encode() + _source(name)[0] for name in sorted(reached)]
    return hashlib.sha256(b"".join([numba.__version__.encode(), *parts])).digest()


@cache
def _source(name: str) -> tuple[bytes, set[str]]:
    """The digest of a loaded module's file, and the modules of its package that it imports at top level."""
    text = Path(str(sys.modules[name].__file__)).read_bytes()
    package, imported = name.partition(".")[0], set()
    for origin, members in _IMPORT.findall(text.decode()):
        imported |= {origin, *(f"{origin}.{each}".lstrip(".") for each in re.findall(r"[\w.]+", members))}
    ours = {other for other in imported if other.partition(".")[0] == package and other in sys.modules}
    return hashlib.sha256(text).digest(), ours
