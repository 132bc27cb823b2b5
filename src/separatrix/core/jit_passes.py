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
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.cpu_options import FastMathOptions
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_FEW_PASSES = (
    *(untyped_passes.TranslateByteCode, untyped_passes.FixupArgs, untyped_passes.IRProcessing),
    *(untyped_passes.GenericRewrites, untyped_passes.ReconstructSSA),
    *(typed_passes.NopythonTypeInference, typed_passes.PreLowerStripPhis, typed_passes.AnnotateTypes),
    *(typed_passes.NativeLowering, typed_passes.NoPythonBackend),
)


class _PlainLoops(JITCodeLibrary):
    speed_level = 2

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=self.speed_level)
        options.loop_vectorization = options.slp_vectorization = False
        options.loop_unrolling = options.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Brisk(_PlainLoops):
    speed_level = 1


class PlainLoopCompiler(compiler.Compiler):
    library_class = _PlainLoops

    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        library = self.library_class(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


class FewPassCompiler(compiler.Compiler):
    """Without the passes for closures, literals, inlining and arrays."""

    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("few")
        for step in _FEW_PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class GlueCompiler(PlainLoopCompiler, FewPassCompiler):
    """For code that spends its time in calls to other code."""

    library_class = _Brisk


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
            cpu_target.typing_context, target, function, kinds, None, flags, {}, library, FewPassCompiler
        )

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = translated(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal_no_propagate(builder, result.fndesc, signature, args)[1]

    register_call(function, lambda *kinds: translated(*kinds).signature, call)


def register_call(
    function: Callable[..., Any], signature: Callable[..., Any], emit: Callable[..., Any]
) -> None:
    """Let compiled code call `function`.

    `signature` takes its arguments' types, and `emit` writes the call.
    """

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: Any, keywords: Any) -> Any:
            return None if keywords else signature(*map(types.unliteral, args))

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(emit)
