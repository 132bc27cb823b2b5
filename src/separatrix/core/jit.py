"""How kernels are compiled, and how long that has taken."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from separatrix.core.jit_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a plain loop over arrays on first use, free of the GIL and cached on disk."""
    compiled = njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # with no writable folder or no source, each process compiles
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def reordering_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and fused, so that they vectorise.

    The usual bound on a sum's rounding error holds in any order. Nothing else of `fastmath` is allowed.
    """
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


def helper(function: Function) -> Function:
    """A function that only kernels of its own file call. It needs no Python wrapper, and compiles sooner."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(
        Function, njit(error_model="numpy", fastmath={"reassoc", "contract", "nsz"}, **options)(function)
    )


class _Compilation(event.Listener):
    """Watches Numba compile. Loading a kernel from the disk cache does not count."""

    def __init__(self) -> None:
        self.on_first: Callable[[], None] | None = None
        self._depth = 0
        self._state: tuple[float, float | None] = (0.0, None)  # finished seconds, start of this compilation

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            self._state = (self._state[0], time.perf_counter())
        notify, self.on_first = self.on_first, None
        if notify:
            notify()

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._state = (self.seconds(), None)

    def seconds(self) -> float:
        finished, since = self._state
        return finished if since is None else finished + time.perf_counter() - since


compilation = _Compilation()
event.register("numba:compile", compilation)
