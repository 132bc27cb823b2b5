"""The log loss of cells that each get their own observed risk, eight cells at a time."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from separatrix.core.jit import helper
from separatrix.core.simd import WIDTH, larger

_FRACTION_BITS = 52
_TINY = 1e-200


@intrinsic
def _aligned(_: Any, top: Any, bottom: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, halves = (ir.VectorType(ir.IntType(size), WIDTH) for size in (64, 32))
        high, low = (builder.bitcast(each, words) for each in args)
        shift, half = words([_FRACTION_BITS] * WIDTH), words([1 << (_FRACTION_BITS - 1)] * WIDTH)
        power = builder.ashr(builder.add(builder.sub(high, low), half), shift)
        scaled = builder.bitcast(builder.add(low, builder.shl(power, shift)), args[0].type)
        exponent = builder.sitofp(builder.trunc(power, halves), args[0].type)
        return context.make_tuple(builder, signature.return_type, [exponent, scaled])

    return types.UniTuple(top, 2)(top, bottom), emit


aligned: Any = _aligned  # aligned(top, bottom): e and bottom * 2**e, which is within a factor 1.5 of top


@helper
def log_ratio(top, bottom):  # type: ignore[no-untyped-def]  # vectors
    """log(top / bottom) of positive numbers, to 14 digits, by the series of 2 atanh(s) for |s| <= 0.2."""
    exponent, scaled = aligned(top, bottom)
    s = (top - scaled) / (top + scaled)
    z = s * s
    tail = 2 / 9 + z * (2 / 11 + z * (2 / 13 + z * (2 / 15 + z * (2 / 17))))
    return exponent * math.log(2) + s * (2.0 + z * (2 / 3 + z * (2 / 5 + z * (2 / 7 + z * tail))))


@helper
def entropy(first, second):  # type: ignore[no-untyped-def]  # vectors
    """The least log loss of cells with these weights of the two classes."""
    both = larger(first + second, _TINY)
    return first * log_ratio(both, larger(first, _TINY)) + second * log_ratio(both, larger(second, _TINY))


@helper
def chi_squared(a, b, c, d):  # type: ignore[no-untyped-def]  # vectors
    """Pearson's statistic of the tables [[a, b], [c, d]] of whole numbers, which takes no logarithm."""
    cross = a * d - b * c
    return cross * cross * ((a + b) + (c + d)) / larger((a + b) * (c + d) * ((a + c) * (b + d)), 1.0)
