"""Weighted rows as bitsets, so that a sum over the rows that meet some conditions is a count of bits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from separatrix.core.simd import WIDTH, Float64x8

WORD = 64


@dataclass(frozen=True)
class Bitsets:
    """The rows of one word share their class and their weight.

    Words without a bit are skipped. So a common condition is stored as its opposite, and like rows together.
    """

    bits: np.ndarray  # (words, conditions + WIDTH) the rows that meet each condition, then zeros
    used: np.ndarray  # (words,) the bits that stand for a row
    weights: np.ndarray  # (words,) whole numbers as floats, negative in the first class
    names: np.ndarray  # (conditions,) the caller's number for each
    negated: np.ndarray  # (conditions,) 1 where the bits are those of its opposite

    @classmethod
    def of(cls, met: np.ndarray, signed: np.ndarray, names: np.ndarray) -> "Bitsets":
        """`met` (rows, conditions) is boolean, and `signed` (rows,) has the sign of the class."""
        negated = 2 * np.count_nonzero(met, axis=0)[names] > len(met)
        met = met[:, names] ^ negated
        order = np.lexsort((*np.packbits(met[:, :WORD], axis=1).T[::-1], signed))
        _, first, counts = np.unique(signed[order], return_index=True, return_counts=True)
        places = (np.arange(len(order)) - np.repeat(first, counts)) % WORD
        starts = np.flatnonzero(places == 0)
        own = np.uint64(1) << places.astype(np.uint64)
        bits = np.zeros((len(starts), met.shape[1] + WIDTH), np.uint64)
        for j in range(met.shape[1]):
            bits[:, j] = np.add.reduceat(own * met[order, j], starts)
        weights = signed[order[starts]].astype(np.float64)
        return cls(bits, np.add.reduceat(own, starts), weights, names, negated.astype(np.int64))


@intrinsic
def _bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def _bit_counts(_: Any, array: Any, at: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, halves = (ir.VectorType(ir.IntType(size), WIDTH) for size in (64, 32))
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), words.as_pointer())
        first = builder.insert_element(words(None), args[2], ir.IntType(32)(0))
        masked = builder.and_(
            builder.load(address, align=8, typ=words), builder.shuffle_vector(first, first, halves(None))
        )
        count = get_or_insert_function(
            builder.module, ir.FunctionType(words, [words]), f"llvm.ctpop.v{WIDTH}i64"
        )
        counts = builder.trunc(builder.call(count, [masked]), halves)
        return builder.sitofp(counts, ir.VectorType(ir.DoubleType(), WIDTH))

    return Float64x8()(array, types.intp, types.uint64), emit


bit_count: Any = _bit_count  # bit_count(word), inside a kernel
bit_counts: Any = _bit_counts  # bit_counts(array, at, mask): of eight masked words from a flat position
