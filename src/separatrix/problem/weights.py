"""Weights as exact integers, so that two sums are never confused by rounding."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

EXACT_TOTAL = 2**40  # below this, float sums are exact, and one unit stands far above a bound's rounding
SUM_ROUNDING = 1e-8  # bounds the relative error of a float sum of up to 90 million weights
LIMB_BITS = 30


def to_integer_weights(weights: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """Integers without a common factor, and the unit that turns them back into `weights` exactly.

    The integers are int64 if their sum is small, and otherwise Python's own, in an array of objects.
    """
    if weights.sum() < EXACT_TOTAL and (weights == np.rint(weights)).all():
        whole = weights.astype(np.int64)
        common = int(np.gcd.reduce(whole))
        return whole // common, Fraction(common)
    mantissas, exponents = np.frexp(weights)
    least = int(exponents[weights > 0].min())
    shifts = np.maximum(exponents - least, 0).astype(object)
    integers = (mantissas * 2.0**53).astype(np.int64).astype(object) << shifts
    common = math.gcd(*integers)
    integers //= common
    small = integers.sum() < EXACT_TOTAL
    return integers.astype(np.int64) if small else integers, common * Fraction(2) ** (least - 53)


def from_integer_weight(integers: int, weight_unit: Fraction) -> int | float:
    """An integer weight in the caller's units of weight: an integer if all weights are, else rounded once."""
    return (
        int(integers) * weight_unit.numerator
        if weight_unit.denominator == 1
        else float(integers * weight_unit)
    )


@dataclass(frozen=True)
class Weights:
    """Positive weights: exactly, in integer weights, and as the floats that kernels add up."""

    integers: np.ndarray
    floats: np.ndarray
    per_float: int  # the integer weight in a float weight of 1

    @classmethod
    def of(cls, integers: np.ndarray) -> "Weights":
        per_float = int(integers.max(initial=1)) if integers.dtype == object else 1
        return cls(integers, (integers / per_float).astype(np.float64), per_float)

    @property
    def are_whole(self) -> bool:
        """Whether the floats are the integer weight themselves, so that their sums are exact."""
        return self.integers.dtype != object

    def __getitem__(self, rows: np.ndarray | slice) -> "Weights":
        return Weights(self.integers[rows], self.floats[rows], self.per_float)

    def total(self, rows: np.ndarray | slice = slice(None)) -> int:
        return int(self.integers[rows].sum())

    @cached_property
    def typical(self) -> int:
        """The integer weight of a row of median weight."""
        middle = len(self.floats) // 2
        return int(self.integers[np.argpartition(self.floats, middle)[middle]])

    def doubt(self, target: int) -> tuple[float, float]:
        """A float sum up to the first value is below `target`; one above the second reaches it."""
        if self.are_whole or target <= 0:
            return max(target, 0) - 1.0, max(target, 0) - 1.0
        value = target / self.per_float
        return value * (1 - SUM_ROUNDING) - 1e-300, value * (1 + SUM_ROUNDING) + 1e-300

    @cached_property
    def limbs(self) -> np.ndarray:
        """(rows, limbs) the integer weight in base 2**LIMB_BITS, least first. Whole weights need none."""
        if self.are_whole:
            return np.zeros((0, 1), np.int64)
        return np.ascontiguousarray(self.split(self.integers).T)

    def split(self, integers: np.ndarray | int) -> np.ndarray:
        """Limbs enough for any sum of these weights."""
        shifts = range(0, self.per_float.bit_length() + 2 * LIMB_BITS, LIMB_BITS)
        return np.array([(integers >> shift) & (2**LIMB_BITS - 1) for shift in shifts]).astype(np.int64)
