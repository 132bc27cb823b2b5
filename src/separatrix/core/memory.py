"""How much memory this process may have, and the refusal of work that needs more."""

import ctypes
import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from separatrix.core.errors import InputError

BLOCK_CELLS = 1 << 20  # large arrays are worked through in blocks of this size
LEAST_ADDRESS_SPACE = 1e9  # bytes; the libraries and the compiler map three quarters of it
_COMPILER_BYTES = 80e6
_M_ARENA_MAX = -8  # of glibc's malloc.h


def check_memory(needed: int, purpose: str) -> None:
    """Refuse work that needs more bytes than there are. Windows does not say, and is not checked."""
    if sys.platform == "win32":
        return
    cap = min(_container_cap(), address_space())
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > min(cap, installed):
        room = "this machine has" if installed <= cap else "this process is capped at"
        raise InputError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory and {room} "
            f"{min(cap, installed) / 1e9:,.1f} GB; use fewer rows or columns."
        )


def address_space() -> float:
    """The bytes that this process may map, which `ulimit -v` limits."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


def spare_address_space() -> None:
    """Under a limit, keep the libraries from reserving gigabytes that they never use. Call before they load.

    Several of them abort or hang when a reservation fails, so too low a limit is refused.
    """
    limit = address_space()
    if limit == math.inf:
        return
    if limit < LEAST_ADDRESS_SPACE:
        raise InputError(
            f"This process may map {limit / 1e6:,.0f} MB of memory, and needs at least "
            f"{LEAST_ADDRESS_SPACE / 1e6:,.0f} MB; raise `ulimit -v`."
        )
    os.environ.update(ARROW_DEFAULT_MEMORY_POOL="system", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    share_one_heap()


def share_one_heap() -> None:
    """Under a limit, keep each new thread from reserving 128 MB for a heap of its own."""
    if address_space() < math.inf and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


def check_room_to_compile() -> None:
    """Refuse to load or compile a kernel close to the limit, where LLVM would abort the process."""
    if sys.platform == "linux" and (limit := address_space()) < math.inf:
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
        if mapped + _COMPILER_BYTES > limit:
            raise InputError(
                f"This process has mapped {mapped / 1e6:,.0f} MB of the {limit / 1e6:,.0f} MB that it may, "
                "which leaves the solver too little; raise `ulimit -v`."
            )


@cache
def _container_cap() -> float:
    with suppress(OSError, ValueError):  # without a cap, the file is absent or says "max"
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    return math.inf
