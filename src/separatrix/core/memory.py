"""How much memory this process may have, and the refusal of work that needs more."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from separatrix.core.errors import InputError


def check_memory(needed: int, purpose: str) -> None:
    """Refuse work that needs more bytes than there are. Windows does not say, and is not checked."""
    if sys.platform == "win32":
        return
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    cap = min(_container_cap(), math.inf if limit == resource.RLIM_INFINITY else limit)
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > min(cap, installed):
        room = "this machine has" if installed <= cap else "this process is capped at"
        raise InputError(
            f"{purpose} needs about {needed / 1e9:,.1f} GB of memory and {room} "
            f"{min(cap, installed) / 1e9:,.1f} GB; use fewer rows or columns."
        )


@cache
def _container_cap() -> float:
    with suppress(OSError, ValueError):  # without a cap, the file is absent or says "max"
        return int(Path("/sys/fs/cgroup/memory.max").read_text())
    return math.inf
