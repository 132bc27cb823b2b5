"""n_co(B): the best cut along the normals of hyperplanes through random subsamples.

A subsample is p - 1 of the distinct rows, drawn without replacement. Where it fixes no single hyperplane,
as is common with dummies, one of those through it is taken at random.
"""

import numpy as np

from separatrix.core.jit import kernel
from separatrix.fewest.paper.cuts import DirectionSearch
from separatrix.fewest.paper.options import Projections
from separatrix.fewest.paper.trial import MethodRun
from separatrix.table.matrices import dense

TASK_CELLS = 1 << 18  # of the subsamples that one thread solves at a time
SINGULAR = 1e-11  # of a row's largest entry; what elimination leaves below this is rounding
TILT = 1e-7  # of a normal's largest entry; far above rounding, and too small to move other rows across


def run(trial: MethodRun, options: Projections) -> None:
    whole = trial.whole
    kept, rng = whole.kept, trial.rng
    Z = whole.Z[:, kept]
    n, p = Z.shape
    size = max(p - 1, 0)
    step = max(1, TASK_CELLS // max(1, p * p))

    def draw(numbers: range) -> np.ndarray:
        subsamples = np.array([rng.choice(n, size, replace=False, shuffle=False) for _ in numbers])
        normals = rng.standard_normal((len(numbers), p))

        def solve(first: int) -> None:
            trial.check_clock()
            rows = subsamples[first : first + step]
            block = np.ascontiguousarray(dense(Z[rows.reshape(-1)])).reshape(len(rows), size, p)
            _through(block, normals[first : first + step])

        trial.map(solve, range(0, len(numbers), step))
        if not whole.fit_intercept:  # there is no cut to move off the subsample, so tilt the normal
            normals += TILT * np.abs(normals).max(axis=1, initial=0)[:, None] * rng.normal(size=normals.shape)
        directions = np.zeros((len(numbers), whole.Z.shape[1]))
        directions[:, kept] = normals
        return directions

    DirectionSearch(trial).try_all(options.subsamples, draw, trial.problem.weights.total() + 1)


@kernel
def _through(subsamples: np.ndarray, normals: np.ndarray) -> None:
    """Make each normal orthogonal to the rows of its subsample, by elimination. Its free entries stay.

    `subsamples` is (count, rows, p) and is overwritten; `normals` is (count, p).
    """
    _, rows, p = subsamples.shape
    pivots = np.empty(rows, np.int64)
    for k in range(len(subsamples)):
        A = subsamples[k]
        for i in range(rows):
            size = 0.0
            for j in range(p):
                size = max(size, abs(A[i, j]))
            for earlier in range(i):
                if pivots[earlier] >= 0 and A[i, pivots[earlier]] != 0:
                    factor, row, other = A[i, pivots[earlier]], A[i], A[earlier]
                    for j in range(p):
                        row[j] -= factor * other[j]
            largest = 0
            for j in range(p):
                if abs(A[i, j]) > abs(A[i, largest]):
                    largest = j
            pivot = A[i, largest]
            pivots[i] = largest if abs(pivot) > SINGULAR * size else -1
            for j in range(p):
                A[i, j] /= pivot
        for i in range(rows - 1, -1, -1):
            if pivots[i] >= 0:
                normals[k, pivots[i]] = total = 0.0
                for j in range(p):
                    total += A[i, j] * normals[k, j]
                normals[k, pivots[i]] = -total
