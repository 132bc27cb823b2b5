"""The order in which subsets are tried: all those of the most promising columns come first."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from separatrix.problem.reduction import Problem
from separatrix.table.matrices import dense, scale_rows


def ranked_columns(problem: Problem, size: int) -> list[int]:
    """Every column of X. Forward selection by least squares picks the first `size`, and ranks the others."""
    if len(problem.origin) == 0:
        return list(range(len(problem.scale)))
    root = np.sqrt(problem.weights.floats)
    tempering = root / np.maximum(problem.norms / (2 * np.median(problem.norms)), 1.0)
    Z, residual = scale_rows(problem.Z, tempering), tempering.copy()
    lengths = np.asarray((Z * Z).sum(axis=0)).reshape(-1)
    left, total = lengths.copy(), np.zeros(len(lengths))
    chosen: list[int] = []
    basis = np.zeros((len(root), 0))
    for step in range(size + problem.fit_intercept):
        gains = (residual @ Z) ** 2 / (np.maximum(left, 0) + 1e-9 * lengths + 1e-300)
        gains[chosen] = -1.0
        if step == 0 and problem.fit_intercept:
            chosen.append(0)
        else:
            chosen.append(int(gains.argmax()))
            total += gains / (gains.max() + 1e-300)
        direction = dense(Z[:, chosen[-1:]])[:, 0]
        direction = direction - basis @ (direction @ basis)
        direction /= np.linalg.norm(direction) + 1e-150
        basis = np.column_stack([basis, direction])
        residual -= direction * (direction @ residual)
        left -= (direction @ Z) ** 2
    order = dict.fromkeys([*chosen, *np.argsort(-total, kind="stable").tolist()])
    return [j - problem.fit_intercept for j in order][problem.fit_intercept :]


def subsets_in_order(ranked: list[int], size: int) -> Iterator[tuple[int, ...]]:
    """Each subset of `size` columns once, with its columns rising."""
    for last in range(size - 1, len(ranked)):
        for others in combinations(ranked[:last], size - 1):
            yield tuple(sorted((*others, ranked[last])))
