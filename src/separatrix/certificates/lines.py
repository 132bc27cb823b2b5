"""The line bound on n_co in a box.

Rows that agree in all kept columns but one lie on a line. Once the sign of that column's coefficient is
known, so is the order of their scores. A positive row that comes before a negative one makes a pair that
cannot both be right, even if their scores are equal. So a line costs the weight that can be paired off, and
the bound of `relaxation.py` applies to the weight that is left. A box must be closed for each sign that the
coefficient may take in it, and zero counts as either.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from separatrix.certificates.relaxation import (
    COST,
    HEAVIEST,
    REACH,
    TERMS,
    WIDTH,
    M,
    Spans,
    chunks_of,
)
from separatrix.core.jit import helper
from separatrix.core.simd import if_positive, larger, load, magnitude, moved, smaller, spread, store, total
from separatrix.problem.dependence import displacement
from separatrix.problem.reduction import Problem
from separatrix.table.inputs import EPS
from separatrix.table.matrices import dense


class Pairing(NamedTuple):
    """The lines as kernels take them, and the room to pair off a span's rows."""

    numbers: np.ndarray
    signed: np.ndarray  # each row's sign times its weight in whole units, rounded down
    unit: float  # a power of two, such that all rows weigh less than 2**52 units
    slope: np.ndarray
    doubt: float
    steps: np.ndarray  # (n, 3) scratch
    left: np.ndarray  # the scaled weight that pairs leave of each row of the span


@dataclass(frozen=True, eq=False)
class Lines:
    order: np.ndarray  # the rows, line by line, and along each as its column rises
    numbers: np.ndarray  # of each row's line
    signs: np.ndarray  # of each row's class
    slope: np.ndarray  # the column's coefficient is slope @ u

    @classmethod
    def of(
        cls, problem: Problem, rows: np.ndarray, kept: np.ndarray, basis: np.ndarray, column: int
    ) -> "Lines":
        """The lines along a kept column of Z. Centring rounds, so they are found in the caller's cells."""
        X, first = dense(problem.sample.X[problem.origin[rows]]), int(problem.fit_intercept)
        others = X[:, kept[(kept != column) & (kept >= first)] - first]
        order = np.lexsort([X[:, column - first], *others.T])
        numbers = np.zeros(len(rows), np.int64)
        numbers[order[1:]] = np.cumsum((others[order[1:]] != others[order[:-1]]).any(axis=1))
        return cls(order, numbers, problem.signs[rows].astype(np.int64), basis[kept == column][0])

    @property
    def doubt(self) -> float:
        """It covers the rounding of the coefficient's range over a box."""
        return 2 * (len(self.slope) + 4) * EPS * float(np.abs(self.slope).sum()) + 1e-300

    def directions(self, box: np.ndarray, caution: float = 1.0) -> list[int]:
        """The signs that the coefficient may take in a box. A solver doubts them with more `caution`."""
        middle, reach = self.slope @ box[0], np.abs(self.slope) @ box[1] + caution * self.doubt
        return [direction for direction in (1, -1) if not direction * middle + reach < 0]

    def pair_off(self, members: np.ndarray, weights: np.ndarray, direction: int) -> tuple[int, np.ndarray]:
        """The integer weight of the pairs among the marked `members`, and what they leave of each."""
        left, paired = weights * members, 0
        waiting: list[int] = []
        for i in self.order[members[self.order]][::direction].tolist():
            if waiting and self.numbers[waiting[-1]] != self.numbers[i]:
                waiting.clear()
            while self.signs[i] < 0 and waiting and left[i]:
                shared = min(left[i], left[waiting[-1]])
                left[[i, waiting[-1]]] -= shared
                paired += int(shared)
                if not left[waiting[-1]]:
                    waiting.pop()
            if self.signs[i] > 0:
                waiting.append(i)
        return paired, left

    def least_paired(
        self, members: np.ndarray, weights: np.ndarray, box: np.ndarray, caution: float = 1.0
    ) -> int:
        """The integer weight that pairs of the `members` cost all over a box."""
        return min(
            self.pair_off(members, weights, direction)[0] for direction in self.directions(box, caution)
        )

    def pairing(self, spans: Spans, caution: float = 1.0) -> Pairing:
        """Put new spans in the order of the lines, and make the room to pair off their rows."""
        spans.numbers[: spans.n] = self.order
        unit = math.ldexp(1.0, max(math.frexp(spans.w.sum())[1] - 51, -1000))
        signed = self.signs * (spans.w / unit).astype(np.int64)
        room = np.empty((spans.n, 3), np.int64), np.zeros(spans.n + WIDTH, np.float32)
        return Pairing(self.numbers, signed, unit, self.slope, caution * self.doubt, *room)


def keeps_lines(
    problem: Problem, rows: np.ndarray, kept: np.ndarray, dependence: np.ndarray, share: float
) -> bool:
    """Whether the other columns can go without a move of the kept cells, which would bend the lines."""
    Z, delta = problem.block(rows)
    delta[:, kept] = 0.0
    dropped = np.setdiff1d(np.arange(Z.shape[1]), kept)
    return len(dropped) == 0 or displacement(Z, delta, kept, dropped, dependence, share) is not None


# The helpers take pointers in place of arrays, and follow a call of `classify`.


@helper
def may_point(pairing: Pairing, box: np.ndarray, r: int, direction: int) -> bool:
    """Whether the coefficient may have this sign in the box."""
    highest = pairing.doubt
    for j in range(r):
        highest += direction * pairing.slope[j] * box[j] + abs(pairing.slope[j]) * box[r + j]
    return not highest < 0


@helper
def pair_off(spans: Spans, pairing: Pairing, first: int, count: int, direction: int) -> float:
    """The weight of the pairs among the undecided rows. What they leave is written for `reweigh`.

    A pass in each direction carries the weight of one class, and finds what is left of the other's.
    """
    carried = unpaired = weight = 0
    line = -1
    for i in range(count):
        row, terms = spans.numbers[first * WIDTH + i], moved(spans.terms, (i >> 4) * TERMS + (i & 15))
        step = pairing.signed[row] * direction & -np.int64(abs(terms[M]) < terms[REACH])
        goes_on, line = -np.int64(pairing.numbers[row] == line), pairing.numbers[row]  # all bits, or none
        carried = (carried & goes_on) + step
        lacking = carried & (carried >> 63)
        carried -= lacking
        pairing.steps[3 * i], pairing.steps[3 * i + 1], pairing.steps[3 * i + 2] = step, goes_on, lacking
        weight -= step & (step >> 63)
        unpaired -= lacking
    carried, scale = 0, pairing.unit * spans.scale
    for k in range(count):
        steps = moved(pairing.steps, 3 * (count - 1 - k))
        carried -= steps[0]
        lacking = carried & (carried >> 63)
        carried = (carried - lacking) & steps[1]
        pairing.left[count - 1 - k] = -(lacking + steps[2]) * scale
    return (weight - unpaired) * pairing.unit


@helper
def reweigh(spans: Spans, pairing: Pairing, first: int, count: int, share: float) -> float:
    """Give the undecided rows the weight that pairs leave, and the most that it could add to the bound.

    A `share` of their whole weight is added to that. Unless it is 0, the terms no longer give a bound.
    """
    hinge = spread(np.float32(0))
    for chunk in range(chunks_of(count)):
        terms = moved(spans.terms, chunk * TERMS)
        m, reach = load(terms, M), load(terms, REACH)
        whole = load(spans.chunks, ((first + chunk) * (spans.r + 2) + spans.r + 1) * WIDTH)
        w = smaller(load(pairing.left, chunk * WIDTH), HEAVIEST) + whole * share
        cost = if_positive(reach - magnitude(m), w / larger(reach - m, reach * 0.125))
        hinge -= cost * smaller(m, 0.0)
        store(terms, COST, cost)
    return total(hinge)
