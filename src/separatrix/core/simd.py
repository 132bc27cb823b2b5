"""Eight float64 values side by side, for kernels whose loops are too short for the compiler to vectorise.

Inside a kernel, a `Float64x8` takes + - * and / with another or with a float. The arithmetic is IEEE and
elementwise, but a product and a sum may be fused. LLVM maps it to whatever vectors the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class Float64x8(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Float64x8")


@register_model(Float64x8)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Float64x8) -> None:
        super().__init__(manager, kind, _VECTOR)


_FLOAT64X8 = Float64x8()


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _operation(build: Callable[..., Any]) -> Any:
    """A kernel function of two operands, Float64x8 or floats, from the instructions that `build` emits."""

    def typing(_: Any, a: Any, b: Any) -> Any:
        operands = [kind if kind == _FLOAT64X8 else types.float64 for kind in (a, b)]
        return _FLOAT64X8(*operands), lambda _, builder, __, args: build(
            builder, *(_widen(builder, x) for x in args)
        )

    return intrinsic(typing)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def _load(_: Any, array: Any, at: Any) -> Any:
    return _FLOAT64X8(array, types.intp), lambda *call: call[1].load(_address(*call), align=8, typ=_VECTOR)


@intrinsic
def _store(_: Any, array: Any, at: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, types.intp, _FLOAT64X8), emit


@intrinsic
def _spread(_: Any, value: Any) -> Any:
    return _FLOAT64X8(types.float64), lambda _, builder, __, args: _widen(builder, args[0])


@intrinsic
def _total(_: Any, values: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        sums, width = args[0], WIDTH
        while width > 1:
            width //= 2
            halves = [ir.VectorType(ir.IntType(32), width)(list(range(at, at + width))) for at in (0, width)]
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_FLOAT64X8), emit


@intrinsic
def _magnitude(_: Any, values: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(get_or_insert_function(builder.module, kind, f"llvm.fabs.v{WIDTH}f64"), args)

    return _FLOAT64X8(_FLOAT64X8), emit


load: Any = _load  # load(array, at): eight values of a contiguous float64 array, unchecked
store: Any = _store  # store(array, at, vector)
spread: Any = _spread  # spread(value): that value in every element
total: Any = _total  # total(vector): their sum
magnitude: Any = _magnitude
larger = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
# if_positive(test, value): the value where the test is above zero, and zero elsewhere
if_positive = _operation(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, _VECTOR(None)), b, _VECTOR(None))
)


def _define(instruction: str, *operators: Any) -> None:
    apply = _operation(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda a, b: apply(a, b)) if _FLOAT64X8 in (a, b) else None

    for symbol in operators:
        overload(symbol)(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
