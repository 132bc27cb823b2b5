"""How kernels are compiled."""

import gc
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NoReturn, TypeVar, cast

from numba import config, njit
from numba.core import event
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock

from separatrix.core.clock import compilation
from separatrix.core.errors import InputError
from separatrix.core.jit_cache import KernelCache
from separatrix.core.jit_passes import FewPassCompiler, GlueCompiler, PlainLoopCompiler, register_helper
from separatrix.core.memory import share_one_heap

Function = TypeVar("Function", bound=Callable[..., Any])
REORDERING = {"reassoc", "contract", "nsz"}


def kernel(function: Function, **options: Any) -> Function:
    """Compile a plain loop over arrays on first use, free of the GIL and cached on disk."""
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return cast(Function, _refuse_to_interpret)
    options["no_cfunc_wrapper"] = True
    compiled = njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # with no writable folder or no source, each process compiles
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def _refuse_to_interpret(*_: Any, **__: Any) -> NoReturn:
    raise InputError("NUMBA_DISABLE_JIT is set, and the solvers run only as compiled code; unset it.")


def reordering_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered and fused, so that they vectorise.

    The usual bound on a sum's rounding error holds in any order. Nothing else of `fastmath` is allowed.
    """
    return kernel(function, fastmath=REORDERING)


def lean_kernel(function: Function) -> Function:
    """A reordering kernel that makes no array. It counts no references, and so compiles and starts sooner."""
    return kernel(function, fastmath=REORDERING, _nrt=False)


def simd_kernel(function: Function) -> Function:
    """A lean kernel that uses the vectors of `simd.py`. Its loops are compiled as they are written."""
    return kernel(function, fastmath=REORDERING, _nrt=False, pipeline_class=PlainLoopCompiler)


class CFunction:
    """A lean kernel with C's calling convention."""

    def __init__(self, function: Callable[..., Any], signature: Any, *, vectorised: bool) -> None:
        options = {"fastmath": REORDERING, "_nrt": False, "error_model": "numpy"}
        pipeline = FewPassCompiler if vectorised else GlueCompiler
        kinds = signature.args, signature.return_type
        self._compiled = cast(Any, CFunc(function, kinds, {}, options, pipeline))
        self.cache: KernelCache | None = None
        with suppress(RuntimeError, OSError):
            self.cache = self._compiled._cache = KernelCache(function, needs_runtime=False)

    def compile(self) -> int:
        """Or load it, unless that is done. Returns its address."""
        if config.DISABLE_JIT:  # type: ignore[attr-defined]
            _refuse_to_interpret()
        with global_compiler_lock, ExitStack() as stack:
            if gc.isenabled():  # a sixth of the compiler's time would go to collecting garbage
                stack.callback(gc.enable)
                gc.disable()
            if self._compiled.address is None:
                self._compiled.compile()
        return self._compiled.address


def helper(function: Function) -> Function:
    """A function that only kernels call, whose sums may be reordered. It can neither allocate nor raise."""
    register_helper(function, REORDERING)
    return function


class _Listener(event.Listener):
    def on_start(self, _: event.Event) -> None:
        compilation.start()

    def on_end(self, _: event.Event) -> None:
        compilation.end()


event.register("numba:compile", _Listener())
share_one_heap()
