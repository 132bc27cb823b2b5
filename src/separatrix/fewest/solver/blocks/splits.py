"""Choosing how to split a block: into the rows that have a column's commonest value, and the others.

The column is constant on the first part, and on the second too if it is a dummy, so their search has a
dimension less. The price is that each part gets a hyperplane of its own, and so makes fewer errors. The score
statistic of the logistic model on each part foretells how many fewer, without a search.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from separatrix.problem.reduction import Problem
from separatrix.table.matrices import dense

LEAST_SHARE = 0.2  # of the rows, that have the commonest value
MOST_CANDIDATES = 24
MOST_SPLITS = 2  # that are kept for one block
NEWTON_STEPS = 5


class ColumnSplit(NamedTuple):
    column: int
    value: float
    loss: float  # the share of the block's errors that its parts are expected to lose

    def first_part(self, block: Problem) -> np.ndarray:
        """Which of the block's rows have the value."""
        return dense(block.Z[:, [self.column]])[:, 0] * block.signs == self.value


class _Candidate(NamedTuple):
    column: int
    value: float
    relief: float  # how much easier the parts are than the block


def has_common_value(problem: Problem) -> bool:
    return bool(_candidates(dense(problem.Z) * problem.signs[:, None]))


def best_splits(block: Problem, theta: np.ndarray) -> list[ColumnSplit]:
    """The splits that give most relief for their loss, best first. theta is the block's best hyperplane."""
    Z = dense(block.Z)
    X, w = Z * block.signs[:, None], block.weights.floats / block.weights.floats.mean()
    errors = w * block.not_right(theta)
    A, slopes, curvatures = _logistic_fit(Z[:, block.kept] / block.norms[:, None] ** 0.5, w)

    def saved(part: np.ndarray) -> float:
        score, information = slopes[part] @ A[part], (A[part].T * curvatures[part]) @ A[part]
        statistic = score @ np.linalg.solve(information + 1e-3 * np.eye(len(score)), score)
        return float(
            min(errors[part].sum(), 0.4 * np.sqrt(errors[part].sum() * (statistic + len(score) / 2)))
        )

    splits = []
    for column, value, relief in _candidates(X):
        part = X[:, column] == value
        loss = max(saved(part) + saved(~part) - 0.4 * np.sqrt(errors.sum() * A.shape[1] / 2), 0.5)
        splits.append((loss / relief, ColumnSplit(column, value, min(1.0, loss / (errors.sum() + 1e-300)))))
    return [split for _, split in sorted(splits)[:MOST_SPLITS]]


def _candidates(X: np.ndarray) -> list[_Candidate]:
    candidates = {}
    for column, x in enumerate(X.T):
        values, counts = np.unique(x, return_counts=True)
        value, share = values[counts.argmax()], counts.max() / len(x)
        if len(values) > 1 and share >= LEAST_SHARE and counts.max() > 1:
            relief = (entr(share) + entr(1 - share)) * (1.0 if len(values) == 2 else share)
            parts = (x == value) == (x[0] == value)  # two columns may make the same parts
            candidates[parts.tobytes()] = _Candidate(column, float(value), float(relief))
    return sorted(candidates.values(), key=lambda candidate: -candidate.relief)[:MOST_CANDIDATES]


def _logistic_fit(Z: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows in whitened columns, and each one's slope and curvature near a slightly penalised fit."""
    A = np.linalg.qr(Z)[0] * np.sqrt(len(Z))
    theta, ridge = np.zeros(A.shape[1]), 0.1 * np.eye(A.shape[1])
    for _ in range(NEWTON_STEPS):
        wrong = expit(-A @ theta)
        slopes, curvatures = w * wrong, w * wrong * (1 - wrong)
        theta += np.linalg.solve((A.T * curvatures) @ A + ridge, slopes @ A - ridge @ theta)
    return A, slopes, curvatures
