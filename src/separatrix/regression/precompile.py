"""On a first run, compile the climbs in a second process, while this one compiles the family and the walk."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from separatrix.core.jit_cache import KernelCache
from separatrix.core.second_process import has_second_core, run_and_exit, second_process

if TYPE_CHECKING:
    from separatrix.core.routines import Routine


@contextmanager
def compiling_ahead(jobs: int) -> Iterator[None]:
    if not (has_second_core(jobs) and _is_first_run()):
        yield
        return
    with second_process(__name__) as other:
        for cache in filter(None, (routine.cache for routine in _climbs())):
            cache.on_miss = partial(_wait, cache, other)
        yield


def _is_first_run() -> bool:
    """By a mark in the cache, since importing the routines to ask them would delay the other process."""
    try:
        Path(KernelCache(_climbs).cache_path, "regress.begun").touch(exist_ok=False)
    except (RuntimeError, OSError):  # the mark is there, or no folder is writable
        return False
    return True


def _climbs() -> list["Routine"]:
    """In the order in which a fit may need them."""
    from separatrix.regression.solver import branches, optimizer

    return [optimizer.run_climb, branches.pivot_all, branches.climb_all]


def _wait(cache: KernelCache, other: subprocess.Popen[bytes]) -> None:
    from separatrix.regression.solver.walks import walk_all

    walk_all.compile()
    while other.poll() is None and cache.is_empty:
        time.sleep(0.01)


def _compile_climbs() -> None:
    for routine in _climbs():
        routine.compile()


if __name__ == "__main__":
    run_and_exit(_compile_climbs)
