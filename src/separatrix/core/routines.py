"""Compiled C functions, which take pointers and can call each other, BLAS and Python by address.

They cost about a microsecond to enter, so they suit loops over small matrices. Unlike a kernel, one can
be handed to another without compiling that one again. A routine's annotations give its signature.
"""

import ctypes
import struct
from collections.abc import Callable
from functools import cache, cached_property
from typing import Annotated, Any, TypeAlias

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    get_cython_function_address,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
)

from separatrix.core.jit import CFunction
from separatrix.core.jit_passes import register_call

Floats: TypeAlias = Annotated[Any, np.dtype(float)]  # a contiguous array, and in compiled code a pointer
Integers: TypeAlias = Annotated[Any, np.dtype(np.intp)]

_KINDS: dict[Any, Any] = {
    float: types.float64,
    int: types.intp,
    bool: types.intp,
    None: types.void,
    Floats: types.CPointer(types.float64),
    Integers: types.CPointer(types.intp),
}
_C_TYPES: dict[Any, Any] = {types.float64: ctypes.c_double, types.intp: ctypes.c_ssize_t, types.void: None}
_BYTES = ir.IntType(8).as_pointer()


class Packed:
    """A named tuple of numbers and arrays as a C struct, which a routine takes in its place."""

    def __init__(self, fields: Any) -> None:
        self.fields = fields  # keeps the arrays alive
        layout, annotations = _layout(fields.__class__)
        self.memory = bytearray(layout.pack(*map(_plain, fields, annotations)))
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))


class Routine(CFunction):
    """Compiles a function on first use. It can neither allocate nor raise, and runs free of the GIL."""

    def __init__(self, function: Callable[..., Any], *, vectorised: bool = False) -> None:
        *self._annotations, result = function.__annotations__.values()
        self._signature = _kind(result)(*map(_kind, self._annotations))
        super().__init__(function, self._signature, vectorised=vectorised)

    @cached_property
    def address(self) -> int:
        return self.compile()

    @cached_property
    def _entry(self) -> Callable[..., Any]:
        kinds = [self._signature.return_type, *self._signature.args]
        return ctypes.CFUNCTYPE(*(_C_TYPES.get(kind, ctypes.c_void_p) for kind in kinds))(self.address)

    def __call__(self, *arguments: Any) -> Any:
        return self._entry(*map(_plain, arguments, self._annotations))


def vectorised_routine(function: Callable[..., Any]) -> Routine:
    """A routine with long loops of its own, which are worth the time that it takes to vectorise them."""
    return Routine(function, vectorised=True)


class _Struct(types.Type):
    """The address of a packed tuple. Each field takes eight bytes."""

    def __init__(self, fields: type) -> None:
        self.fields = {name: _kind(annotation) for name, annotation in fields.__annotations__.items()}
        super().__init__(fields.__name__)


register_model(_Struct)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Struct

    def generic_resolve(self, kind: _Struct, name: str) -> Any:  # type: ignore[override]
        return kind.fields.get(name)


@lower_getattr_generic(_Struct)
def _field(context: Any, builder: Any, kind: _Struct, address: Any, name: str) -> Any:
    place = builder.gep(address, [cgutils.intp_t(8 * list(kind.fields).index(name))])
    return builder.load(builder.bitcast(place, context.get_value_type(kind.fields[name]).as_pointer()))


def _kind(annotation: Any) -> Any:
    return _KINDS.get(annotation) or _Struct(annotation)


@cache
def _layout(fields: type) -> tuple[struct.Struct, list[Any]]:
    annotations = list(fields.__annotations__.values())
    return struct.Struct("".join("d" if each is float else "n" for each in annotations)), annotations


def _plain(value: Any, annotation: Any) -> Any:
    if type(value) is not np.ndarray:
        return value.address if type(value) is Packed else value
    if value.dtype != annotation.__metadata__[0] or not value.flags.c_contiguous:
        raise TypeError(f"A routine needs a contiguous array of {annotation.__metadata__[0]}.")
    return value.ctypes.data


@intrinsic
def _call(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in args[1:]])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.void(types.intp, first, second, third), emit


call: Any = _call  # call(address, a, b, c): run a routine of three arguments that has no result


def fortran(name: str, library: str = "blas") -> Any:
    """SciPy's BLAS or LAPACK function, for compiled code. Give numbers and letters by value.

    The result is that of `ddot`, or LAPACK's last argument, `info`, which is left out of the call.
    """
    symbol, result = f"separatrix_{name}", types.float64 if name == "ddot" else types.intc
    llvm.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def function(*_: Any) -> None: ...

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def by_reference(value: Any, kind: Any) -> Any:
            if isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, kind if kind == types.uint8 else types.intc)
            pointer = value if isinstance(kind, types.CPointer) else cgutils.alloca_once_value(builder, value)
            return builder.bitcast(pointer, _BYTES)

        info = cgutils.alloca_once_value(builder, context.get_constant(types.intc, 0))
        pointers = [*map(by_reference, args, signature.args)]
        pointers += [builder.bitcast(info, _BYTES)] if library == "lapack" else []
        returned = ir.DoubleType() if name == "ddot" else ir.VoidType()
        kind = ir.FunctionType(returned, [_BYTES] * len(pointers))
        value = builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), pointers)
        return value if name == "ddot" else builder.load(info)

    register_call(function, result, emit)
    return function
