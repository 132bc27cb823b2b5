"""Weighted rows as bitsets, so that a sum over the rows that meet some conditions is a count of bits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from separatrix.core.jit import kernel
from separatrix.core.simd import WIDTH, Vector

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
    met: np.ndarray  # (rows, conditions) the same as booleans, sorted by weight
    word_of: np.ndarray  # (rows,)

    @classmethod
    def of(cls, met: np.ndarray, signed: np.ndarray, names: np.ndarray) -> "Bitsets":
        """`met` (rows, conditions) is boolean, and `signed` (rows,) has the sign of the class."""
        negated = 2 * np.count_nonzero(met, axis=0)[names] > len(met)
        met = met[:, names] ^ negated
        order = np.lexsort((*np.packbits(met[:, :WORD], axis=1).T[::-1], signed))
        met, signed = np.ascontiguousarray(met[order]), signed[order]
        _, first, counts = np.unique(signed, return_index=True, return_counts=True)
        opens_word = (np.arange(len(met)) - np.repeat(first, counts)) % WORD == 0
        word_of, weights = np.cumsum(opens_word) - 1, signed[opens_word].astype(np.float64)
        bits, used = _packed(met, np.arange(len(met)), word_of)
        return cls(bits, used, weights, names, negated.astype(np.int64), met, word_of)

    def grouped_by(self, columns: Sequence[int]) -> "Bitsets":
        """The same rows, sorted by up to eight columns, so that each of their cells lies in few words."""
        key = np.packbits(self.met[:, list(columns[:8])], axis=1)[:, 0]
        order = np.lexsort((key, self.weights[self.word_of]))
        return replace(self, bits=_packed(self.met, order, self.word_of)[0])


def _packed(met: np.ndarray, order: np.ndarray, word_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bits = np.zeros((word_of[-1] + 1, met.shape[1] + WIDTH), np.uint64)
    used = np.zeros(len(bits), np.uint64)
    _pack(met, order, word_of, bits, used)
    return bits, used


@kernel
def _pack(
    met: np.ndarray, order: np.ndarray, word_of: np.ndarray, bits: np.ndarray, used: np.ndarray
) -> None:
    for at in range(len(order)):
        word, row = word_of[at], order[at]
        bit = used[word] + np.uint64(1)
        used[word] |= bit
        for j in range(met.shape[1]):
            bits[word, j] |= bit if met[row, j] else np.uint64(0)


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

    return Vector(types.float64)(array, types.intp, types.uint64), emit


bit_count: Any = _bit_count  # bit_count(word), inside a kernel
bit_counts: Any = _bit_counts  # bit_counts(array, at, mask): of eight masked words from a flat position
