"""Weights as exact integers, so that two sums are never confused by rounding."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

EXACT_TOTAL = 2**40  # below this, float sums are exact, and one grain stands far above a bound's rounding
LIMB_BITS = 30


def to_grains(weights: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """Integers without a common factor, and the grain that turns them back into `weights` exactly.

    The integers are int64 if their sum is small, and otherwise Python's own, in an array of objects.
    """
    if weights.sum() < EXACT_TOTAL and (weights == np.rint(weights)).all():
        whole = weights.astype(np.int64)
        common = int(np.gcd.reduce(whole))
        return whole // common, Fraction(common)
    mantissas, exponents = np.frexp(weights)
    least = int(exponents[weights > 0].min())
    shifts = np.maximum(exponents - least, 0).astype(object)
    grains = (mantissas * 2.0**53).astype(np.int64).astype(object) << shifts
    common = math.gcd(*grains)
    grains //= common
    small = grains.sum() < EXACT_TOTAL
    return grains.astype(np.int64) if small else grains, common * Fraction(2) ** (least - 53)


def from_grains(grains: int, grain: Fraction) -> int | float:
    """Grains in the caller's units of weight: an integer if all weights are, else rounded once."""
    return int(grains * grain) if grain.denominator == 1 else float(grains * grain)


@dataclass(frozen=True)
class Weights:
    """Positive weights: exactly, in grains, and as the floats that kernels add up."""

    grains: np.ndarray
    floats: np.ndarray
    per_float: int  # the grains in a float weight of 1

    @classmethod
    def of(cls, grains: np.ndarray) -> "Weights":
        per_float = int(grains.max(initial=1)) if grains.dtype == object else 1
        return cls(grains, (grains / per_float).astype(np.float64), per_float)

    @property
    def are_whole(self) -> bool:
        """Whether the floats are the grains themselves, so that their sums are exact."""
        return self.grains.dtype != object

    def __getitem__(self, rows: np.ndarray | slice) -> "Weights":
        return Weights(self.grains[rows], self.floats[rows], self.per_float)

    def total(self, rows: np.ndarray | slice = slice(None)) -> int:
        return int(self.grains[rows].sum())

    @cached_property
    def typical(self) -> int:
        """The grains of a row of median weight."""
        middle = len(self.floats) // 2
        return int(self.grains[np.argpartition(self.floats, middle)[middle]])

    def doubt(self, target: int) -> tuple[float, float]:
        """A float sum up to the first value is below `target` grains; one above the second reaches it."""
        if self.are_whole or target <= 0:
            return max(target, 0) - 1.0, max(target, 0) - 1.0
        value = target / self.per_float
        return value * (1 - 1e-8) - 1e-300, value * (1 + 1e-8) + 1e-300

    @cached_property
    def limbs(self) -> np.ndarray:
        """(rows, limbs) the grains in base 2**LIMB_BITS, least first. Whole weights need none."""
        if self.are_whole:
            return np.zeros((0, 1), np.int64)
        return np.ascontiguousarray(self.split(self.grains).T)

    def split(self, grains: np.ndarray | int) -> np.ndarray:
        """Limbs enough for any sum of these weights."""
        shifts = range(0, self.per_float.bit_length() + 2 * LIMB_BITS, LIMB_BITS)
        return np.array([(grains >> shift) & (2**LIMB_BITS - 1) for shift in shifts]).astype(np.int64)
