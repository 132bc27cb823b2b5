"""Weights as whole numbers that are small enough for floats to add them exactly."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

MOST_TOTAL = 2**51
MOST_MULTIPLE = 2**36  # of a common unit; far enough below 1 / ROUNDING that a multiple is no accident
ROUNDING = 2e-15  # what a few operations add to a weight, such as 0.1 times a class factor
PRECISION = 1e-9  # where weights have no common unit, errors that agree this closely count as equal


@dataclass(frozen=True)
class WholeWeights:
    """The weights are `unit * integers`, or less than a unit more if they are not `exact`."""

    integers: np.ndarray
    unit: float
    exact: bool

    @classmethod
    def of(cls, weights: np.ndarray) -> "WholeWeights":
        """Weights in simple ratios keep them, so that five errors of cost 1 tie with one of cost 5."""
        if weights.sum() < MOST_TOTAL and (weights == np.rint(weights)).all():
            return cls(weights.astype(np.int64), 1, True)
        least, multiple = float(weights[weights > 0].min()), 1
        while multiple * float(weights.max()) < MOST_MULTIPLE * least:
            scaled = weights / least * multiple
            whole = np.rint(scaled)
            off = np.abs(scaled - whole) > ROUNDING * scaled
            if not off.any() and whole.sum() < MOST_TOTAL:
                return cls(whole.astype(np.int64), least / multiple, True)
            step = Fraction(scaled[off.argmax()]).limit_denominator(2**20).denominator
            if step == 1:
                break
            multiple *= step
        exponent = int(np.frexp(weights.sum())[1]) - MOST_TOTAL.bit_length() + 1
        return cls(np.floor(np.ldexp(weights, -exponent)).astype(np.int64), 2.0**exponent, False)

    def bound(self, lower: int, upper: int, counted: float) -> tuple[float, bool]:
        """From bounds on the integers, a lower bound on the weights and whether it closes the gap.

        `counted` is the weight of the errors whose integers add up to `upper`.
        """
        is_closed = lower == upper and (self.exact or counted - lower * self.unit <= PRECISION * counted)
        return counted if is_closed else min(lower * self.unit, counted), is_closed
