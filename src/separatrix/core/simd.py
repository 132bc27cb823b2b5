"""Vectors of 64 bytes, and pointers, for loops that are too short for the compiler to vectorise.

Inside a kernel, a vector takes + - * and / with another of its precision or with a number, which is rounded
to that precision. The arithmetic is IEEE and elementwise, but a product and a sum may be fused. LLVM maps it
to whatever vectors the processor has.

A pointer is indexed like a flat array, but unchecked. It compiles in a fraction of an array's time.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH, SINGLE_WIDTH = 8, 16  # the lanes of float64 and of float32
_INDEX = ir.IntType(32)


def aligned(size: int, kind: type) -> np.ndarray:
    """An empty array that starts on a cache line."""
    raw: np.ndarray = np.empty(size + SINGLE_WIDTH, kind)
    return raw[-raw.__array_interface__["data"][0] % 64 // raw.itemsize :][:size]


class Vector(types.Type):
    def __init__(self, dtype: types.Float, lanes: int | None = None) -> None:
        self.dtype, self.lanes = dtype, lanes or 512 // dtype.bitwidth
        super().__init__(name=f"{dtype}x{self.lanes}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes)
        )


def _widen(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector.lanes)(None))


def _define(function: Any, build: Callable[..., Any]) -> Any:
    """Give `function` of two operands, one or both vectors, the instructions that `build` emits."""

    def result(a, b):  # type: ignore[no-untyped-def]
        return b if isinstance(b, Vector) else a if isinstance(a, Vector) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = zip(args, signature.args, strict=True)
        return build(builder, *(_widen(context, builder, *each, signature.return_type) for each in operands))

    type_callable(function)(lambda _: result)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(emit)
    return function


def _start(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    address = builder.gep(_start(context, builder, signature.args[0], args[0]), [args[1]])
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


def _loader(lanes: int | None) -> Any:
    def typing(_: Any, array: Any, at: Any) -> Any:
        vector = Vector(array.dtype, lanes)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, signature, args, vector)
            return builder.load(address, align=4, typ=context.get_value_type(vector))

        return vector(array, types.intp), emit

    return intrinsic(typing)


@intrinsic
def _store(_: Any, array: Any, at: Any, values: Any) -> Any:
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def _spread(_: Any, value: Any) -> Any:
    vector = Vector(value)
    return vector(value), lambda context, builder, _, args: _widen(context, builder, args[0], value, vector)


@intrinsic
def _total(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, __: Any, args: Any) -> Any:
        sums, width = args[0], values.lanes
        while width > 1:
            width //= 2
            halves = [ir.VectorType(_INDEX, width)(list(range(at, at + width))) for at in (0, width)]
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, half) for half in halves))
        return context.cast(builder, builder.extract_element(sums, _INDEX(0)), values.dtype, types.float64)

    return types.float64(values), emit


@intrinsic
def _magnitude(_: Any, values: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(args[0].type, [args[0].type]), f"v{values.lanes}f{values.dtype.bitwidth}"
        return builder.call(get_or_insert_function(builder.module, kind, f"llvm.fabs.{name}"), args)

    return values(values), emit


@intrinsic
def _pointers(_: Any, fields: Any) -> Any:
    def kind_of(field: Any) -> Any:
        return types.CPointer(field.dtype) if isinstance(field, types.Array) else field

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = zip(fields, unpack_tuple(builder, args[0]), strict=True)
        return context.make_tuple(
            builder, signature.return_type, [_start(context, builder, *v) for v in values]
        )

    if any(isinstance(field, types.Array) and field.layout != "C" for field in fields):
        return None
    return types.BaseTuple.from_types(list(map(kind_of, fields)), getattr(fields, "instance_class", None))(
        fields
    ), emit


@intrinsic
def _moved(_: Any, pointer: Any, by: Any) -> Any:
    return pointer(pointer, types.intp), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


def _chooser(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _mask(relation: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(
        builder.fcmp_ordered(relation, a, a.type(None)), b, b.type(None)
    )


def _arithmetic(instruction: str, *operators: Any) -> None:
    for symbol in operators:
        _define(symbol, lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))


load = _loader(None)  # load(array or pointer, at): the next values, unchecked
load_sixteen = _loader(SINGLE_WIDTH)  # the same, with as many float64 as a vector has float32
store: Any = _store  # store(array or pointer, at, vector)
spread: Any = _spread  # spread(value): that value in every element, in its own precision
total: Any = _total  # total(vector): their sum, added in the vector's precision, as a float64
magnitude: Any = _magnitude
pointers: Any = _pointers  # pointers(tuple): the same, with a pointer in place of each array
moved: Any = _moved  # moved(pointer, by): a pointer that many elements further on
larger = _define(lambda a, b: None, _chooser(">"))
smaller = _define(lambda a, b: None, _chooser("<"))
# if_positive(test, value): the value where the test is above zero, and zero elsewhere. Precisions may differ.
if_positive = _define(lambda test, value: None, _mask(">"))
if_not_negative = _define(lambda test, value: None, _mask(">="))
_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)
