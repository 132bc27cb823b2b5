"""A second process that fills the disk cache on a first run.

Numba compiles one function at a time in each.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn


def has_second_core(jobs: int) -> bool:
    return jobs != 1 and os.cpu_count() != 1


@contextmanager
def second_process(module: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run a module. It ends with the block, at the latest. What it has not compiled is compiled as usual."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module], stdin=quiet, stdout=quiet, stderr=quiet
    ) as other:
        try:
            yield other
        finally:
            other.terminate()


def run_and_exit(work: Callable[[], None]) -> NoReturn:
    gc.disable()  # the compiler makes many objects, and the process is short
    work()
    os._exit(0)  # the first process is waiting
