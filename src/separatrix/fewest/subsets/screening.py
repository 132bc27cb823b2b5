"""A quick attempt to close a subset, without the cost of making a `Problem` of it.

It merges the rows and lays a frame as `data/merging.py` and `spatial/frames.py` do, but drops only constant
columns. A subset that needs more, such as a flat or a dependence, is left to the full search.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from separatrix.certificates.dominance import Ranks
from separatrix.certificates.proofs import BoxProof
from separatrix.core.jit import kernel
from separatrix.fewest.solver.spatial.frames import Axes, BoxFrame
from separatrix.fewest.solver.spatial.subtrees import TimeSlice, faces, work_on
from separatrix.fewest.solver.spatial.sweeps import stored_references
from separatrix.problem import cost
from separatrix.problem.reduction import Problem
from separatrix.problem.weights import Weights
from separatrix.table.inputs import EPS

LEAST_PIVOT = 1e-8  # of a column's squared length; below this the columns are nearly dependent


@dataclass(frozen=True)
class Screen:
    """The rows of positive weight, by columns, with the intercept first."""

    problem: Problem
    values: np.ndarray  # centred and scaled, without signs
    codes: np.ndarray  # equal where the caller's cells are
    is_distinct: list[bool]  # whether a column of X has no two equal cells
    is_constant: list[bool]  # whether it has no two that differ, so that it is zero once centred
    signed_weights: np.ndarray
    weights: Weights

    @classmethod
    def of(cls, problem: Problem, ranks: Ranks | None) -> "Screen | None":
        sample = problem.sample
        if not problem.fit_intercept or ranks is None:
            return None
        present = np.flatnonzero(sample.weights)
        X = sample.X[present] if isinstance(sample.X, np.ndarray) else sample.X[present].toarray()
        values = np.vstack([np.ones(len(X)), ((X - problem.centre) / problem.scale).T])
        integers = problem.integer_weights[present]
        signed = np.where(sample.positive[present], integers, -integers)
        is_distinct = (ranks.highest == len(X) - 1).tolist()
        is_constant = ((ranks.highest == 0) & ~values[1:].any(axis=1)).tolist()
        return cls(
            problem,
            np.ascontiguousarray(values),
            ranks.ranks,
            is_distinct,
            is_constant,
            signed,
            Weights.of(integers),
        )

    def close(
        self, subset: tuple[int, ...], target: int, seconds: float, record: bool, stop: np.ndarray
    ) -> tuple[bool, BoxProof | None, float]:
        """Whether every rule on `subset` is shown to cost `target`, its proof, and the time used."""
        varying = [at for at, j in enumerate(subset) if not self.is_constant[j]]
        problem, columns, net = (
            self.problem,
            np.array([subset[at] for at in varying], np.int64),
            self.signed_weights,
        )
        used = cost.CALL + cost.per_row(len(net), 10 * len(subset))
        weights, owed = self.weights, target
        if any(self.is_distinct[j] for j in subset):
            points, is_positive = np.arange(len(net)), net > 0
        else:
            net = np.zeros_like(net)
            np.add.at(net, _first_equal(self.codes, columns), self.signed_weights)
            points = net.nonzero()[0]
            weights, is_positive = Weights.of(np.abs(net[points])), net[points] > 0
            owed -= (self.weights.total() - weights.total()) // 2
        if owed <= 0 or owed > weights.total():
            return owed <= 0, None, used
        n, r = len(points), len(columns) + 1
        a, delta, basis = np.empty((n, r)), np.empty((n, r)), np.zeros((r, r))
        units = problem.floor, problem.relative, problem.shift
        slack = _lay_frame(self.values, *units, columns, points, is_positive, weights.floats, a, delta, basis)
        if not slack < 1e-7:
            return False, None, used
        axes = Axes(np.array([-1, *varying]) + 1, np.zeros((r, len(subset) + 1 - r)), basis)
        frame = BoxFrame(np.arange(n), axes, a, delta, slack, weights)
        work = work_on(frame, _faces(r), owed, seconds, stop)
        is_closed = len(work.boxes) == 0 and not work.flats and work.wrong is None
        return is_closed, _proof(frame, owed, work) if is_closed and record else None, used + work.seconds


_faces = cache(faces)


def _proof(frame: BoxFrame, claim: int, work: TimeSlice) -> BoxProof:
    references = [work.farkas_certificates[at] if at >= 0 else None for at in work.references.tolist()]
    return BoxProof(
        claims=(claim,),
        sizes=np.array([[*frame.a.shape, len(work.tokens), len(references)]]),
        rows=frame.rows.astype(np.min_scalar_type(len(frame.rows))),
        kept=frame.axes.kept,
        matrices=np.hstack([frame.axes.basis, frame.axes.dependence]).ravel(),
        tokens=work.tokens,
        **stored_references([*references], []),
    )


@kernel
def _first_equal(codes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each row, the first row that agrees with it in these columns."""
    n, size = codes.shape[1], 4
    while size < 2 * n:
        size *= 2
    slots, first = np.full(size, -1), np.empty(n, np.int64)
    for i in range(n):
        key = 0
        for j in columns:
            key = ((key + codes[j, i]) * 1540483477 >> 7) & 0x7FFFFFFF
        while True:
            key &= size - 1
            if slots[key] < 0:
                slots[key] = i
            is_equal = True
            for j in columns:
                is_equal &= codes[j, i] == codes[j, slots[key]]
            if is_equal:
                break
            key += 1
        first[i] = slots[key]
    return first


@kernel
def _lay_frame(
    values: np.ndarray,
    floor: np.ndarray,
    relative: np.ndarray,
    shift: np.ndarray,
    columns: np.ndarray,
    points: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    a: np.ndarray,
    delta: np.ndarray,
    basis: np.ndarray,
) -> float:
    """Fill in the last three, and return the slack: infinite where the columns are nearly dependent.

    The basis whitens the rows, and is then reflected so that the least-squares rule is near its first vector.
    """
    n, r = a.shape
    gram, vectors = np.zeros((r, r)), np.zeros((4, r))
    mean, mirror, lengths, row = vectors[0], vectors[1], vectors[2], vectors[3]
    for i in range(n):
        square = 0.0
        for j in range(r):
            column = columns[j - 1] + 1 if j else 0
            value = values[column, points[i]]
            a[i, j] = value if is_positive[i] else -value
            delta[i, j] = floor[column] + relative[column] * abs(value + shift[column])
            square += value * value
        share = weights[i] / max(square, 2.0 * r)
        for j in range(r):
            mean[j] += share * a[i, j]
            for k in range(r):
                gram[j, k] += share * a[i, j] * a[i, k]

    for j in range(r):  # Gram-Schmidt in the inner product `gram`; `basis` becomes upper triangular
        basis[j, j], square = 1.0, gram[j, j]
        for k in range(j):
            along = 0.0
            for m in range(r):
                along += gram[j, m] * basis[m, k]
            square -= along * along
            for m in range(r):
                basis[m, j] -= along * basis[m, k]
        if not square > LEAST_PIVOT * gram[j, j]:
            return np.inf
        for m in range(r):
            basis[m, j] /= np.sqrt(square)
            mirror[j] += mean[m] * basis[m, j]

    length = square = 0.0
    for j in range(r):
        length += mirror[j] ** 2
    for j in range(r):  # askew, so that ties miss the edges of boxes
        mirror[j] = mirror[j] / (np.sqrt(length) + 1e-300) + 0.01 * np.cos((j + 1.0) ** 2)
    mirror[0] += 1.0 if mirror[0] > 0 else -1.0
    for j in range(r):
        square += mirror[j] ** 2
    for m in range(r):
        along = 0.0
        for j in range(r):
            along += basis[m, j] * mirror[j]
        for j in range(r):
            basis[m, j] -= 2 * along * mirror[j] / square
            lengths[m] += abs(basis[m, j])
    for m in range(r):  # a well-conditioned basis stays invertible however it was rounded
        for j in range(r):
            if not lengths[m] * np.sqrt(gram[j, j]) < 1e6:
                return np.inf

    growth = 0.0
    for i in range(n):
        size, terms = 0.0, 1e-290
        for j in range(r):
            product = 0.0
            for m in range(r):
                product += a[i, m] * basis[m, j]
            row[j] = product
            size += abs(product)
            terms += abs(a[i, j]) * lengths[j]
        if not 0 < size < np.inf:
            return np.inf
        growth = max(growth, terms / size)
        for j in range(r):
            a[i, j], delta[i, j] = row[j] / size, delta[i, j] / size
    return 4 * (r + 4) * EPS * (1 + growth)
