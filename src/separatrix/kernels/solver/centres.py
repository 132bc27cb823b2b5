"""Centres for a kernel expansion that are no training rows, so that a stored model holds none.

The distinct points are halved at the median of their widest direction, into groups of at least five. The
outcome and the weights play no part, so neither a rare class nor a heavy or repeated row gets a group to
itself. The groups' means are the first centres. Each has a twin, a fixed step up the tuned function's slope,
which lets few centres carry a trend through many columns. A small table gets further twins, moved in random
directions with the points' covariance.

In a discrete table the kernel may be too narrow to reach a point from its group's mean. If five rows or more
share that point, they are a crowd, and get a centre near their own mean.
"""

import numpy as np
from scipy import sparse

from separatrix.kernels.solver.functions import Expansion
from separatrix.kernels.solver.points import Vectors
from separatrix.problem.merging import hash_rows
from separatrix.table.inputs import Matrix

GROUP = 5
LEAST_CENTRES = 300
STEP = 0.5  # to a twin, as a share of the points' root mean square distance from their mean
REACH = 0.7  # among many centres, at most so many kernel widths; further twins would waste the rank
PULL = 0.05  # the share of its group's mean in a crowd's centre
TWIN_CELLS = 1 << 21  # twins are dense, which limits their number among very many columns


def mean_centres(
    points: Vectors, cases: np.ndarray, tuned: Expansion, most: int, rng: np.random.Generator
) -> Vectors:
    """About `most` means at most, and their twins. `cases` counts the caller's rows at each point."""
    _, first, place = np.unique(hash_rows(points.values), return_index=True, return_inverse=True)
    values, cases = points.values[np.sort(first)], np.bincount(place, cases)[np.argsort(first)]
    count, columns = values.shape
    groups = halved(values, max(GROUP, count // (2 * most) + 1))
    sizes = np.array([len(group) for group in groups])
    averaging = sparse.csr_array(
        (np.repeat(1 / sizes, sizes), np.concatenate(groups), np.r_[0, np.cumsum(sizes)]),
        shape=(len(groups), count),
    )
    means = Vectors.of(averaging @ values, points.origin)
    step = STEP * (1 + 1 / len(groups)) * np.sqrt(points.norms.mean()) or 1.0

    room = max(1, TWIN_CELLS // columns)
    climbing = means[rng.permutation(len(means))[:room]]
    extra = max(0, min(LEAST_CENTRES - 2 * len(means), room - len(climbing), 10 * count))
    reach = step
    if tuned.kernel.name == "rbf" and not extra:
        reach = min(step, REACH / np.sqrt(tuned.kernel.gamma))
    starts = [climbing.values, means.values[np.arange(extra) % len(means)]]
    twins = np.vstack([_dense(start) for start in starts])
    mixtures = rng.standard_normal((extra, count))
    moves = np.vstack([tuned.slopes(climbing), (mixtures - mixtures.mean(axis=1, keepdims=True)) @ values])
    lengths = np.linalg.norm(moves, axis=1) / np.r_[np.ones(len(climbing)), rng.uniform(0.5, 1.5, extra)]
    twins = twins[lengths > 0] + moves[lengths > 0] * (reach / lengths[lengths > 0, None])

    # On a grid, or in a table of under five points, a mean may fall on a row.
    own_mean = np.repeat(np.arange(len(groups)), sizes)
    members = np.concatenate(groups)
    offsets = values[members] - means.values[own_mean]
    gaps = (offsets**2).sum(axis=1)
    is_apart = np.minimum.reduceat(gaps, averaging.indptr[:-1]) > (1e-3 * step) ** 2
    kept = means.values[is_apart & (sizes >= GROUP)]
    is_out_of_reach = (tuned.kernel.name == "rbf") & (tuned.kernel.gamma * gaps > 1)
    crowded = np.flatnonzero(is_out_of_reach & (cases[members] >= GROUP))
    crowds = values[members[crowded]] - PULL * offsets[crowded]
    if points.origin is None:
        return Vectors.of(np.vstack([kept, crowds, twins]))
    return Vectors.of(sparse.vstack([kept, crowds, sparse.csr_array(twins)], format="csr"), points.origin)


def halved(values: Matrix, least: int) -> list[np.ndarray]:
    """The positions of the rows in each group. A group has `least` rows or more, but not twice as many."""
    groups, waiting = [], [np.arange(values.shape[0])]
    while waiting:
        rows = waiting.pop()
        if (parts := len(rows) // least) < 2:
            groups.append(rows)
            continue
        block = values[rows]
        along = np.arange(len(rows), dtype=float)
        for _ in range(3):  # the power method, for the first principal component
            along = block @ ((along - along.mean()) @ block)
            along /= np.abs(along).max() or 1.0
        waiting += np.split(rows[np.argsort(along, kind="stable")], [len(rows) * (parts // 2) // parts])
    return groups


def _dense(values: Matrix) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else values
