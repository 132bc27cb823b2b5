"""Shorter ways through Numba's compiler.

Numba optimises each function and makes machine code of it, and then does both again for every caller, at
every level. A helper is only translated to LLVM's language, and optimised once, as a part of its kernel.

LLVM also vectorises and unrolls every loop. Where a kernel spells out its vectors, and its other loops run
over a few columns, that only makes it slower to compile and to run.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.cpu_options import FastMathOptions
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _PlainLoops(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.slp_vectorization = False
        options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class PlainLoopCompiler(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = _PlainLoops(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class _Unoptimised(_PlainLoops):
    """Code that is only ever linked into another library."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def register_helper(function: Callable[..., Any], fastmath: set[str]) -> None:
    """Let kernels call `function`, with positional arguments."""

    @cache
    def translated(*kinds: Any) -> Any:
        flags: Any = compiler.Flags()
        target = cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model, flags.fastmath = False, "numpy", FastMathOptions(fastmath)
        library = _Unoptimised(target.codegen(), function.__qualname__)
        return compiler.compile_extra(
            cpu_target.typing_context, target, function, kinds, None, flags, {}, library
        )

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            return None if keywords else translated(*map(types.unliteral, args)).signature

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = translated(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal_no_propagate(builder, result.fndesc, signature, args)[1]

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(call)
