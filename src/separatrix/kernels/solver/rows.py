"""The training rows: equal ones merged, with their folds, and thinned for tuning.

A *case* is one of the caller's rows. Equal cases merge into one row that carries their total weight.
Merging changes no result: it is still single cases that are held out, each with its own weight.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from separatrix.classify.costs import CostsAndPriors
from separatrix.kernels.solver.points import Points, Vectors
from separatrix.table.inputs import Matrix


@dataclass(frozen=True)
class Folds:
    train: np.ndarray  # (folds, rows) each row's weight in the training part
    test: np.ndarray  # (folds, cases) whether the case is held out

    @cached_property
    def tested(self) -> tuple[np.ndarray, ...]:
        """Every (fold, case) that is held out."""
        return np.nonzero(self.test)


@dataclass(frozen=True)
class TrainingRows:
    """Distinct rows of two classes, in the pseudo-random order of their hashes."""

    points: Points
    y: np.ndarray  # (rows,) -1.0 or +1.0
    w: np.ndarray  # (rows,) above 0
    case_row: np.ndarray  # (cases,)
    case_w: np.ndarray  # (cases,)
    folds: Folds

    def __len__(self) -> int:
        return len(self.y)

    @property
    def values(self) -> Matrix:
        assert isinstance(self.points, Vectors)
        return self.points.values

    @cached_property
    def side(self) -> np.ndarray:
        return (self.y > 0).astype(np.intp)

    @property
    def neutral(self) -> CostsAndPriors:
        """Equal costs, and these rows' own shares as priors."""
        return CostsAndPriors.neutral(np.bincount(self.side, self.w))

    def reweighted(self, factors: np.ndarray) -> "TrainingRows":
        """The rows whose factor is not 0, with every weight multiplied by it."""
        kept, cases = np.flatnonzero(factors), np.flatnonzero(factors[self.case_row])
        position = np.cumsum(factors > 0) - 1
        return TrainingRows(
            self.points if len(kept) == len(self) else self.points[kept],
            self.y[kept],
            (self.w * factors)[kept],
            position[self.case_row[cases]],
            self.case_w[cases] * factors[self.case_row[cases]],
            Folds(self.folds.train.take(kept, axis=1) * factors[kept], self.folds.test.take(cases, axis=1)),
        )

    def thinned(self, size: int, rng: np.random.Generator) -> "TrainingRows":
        """A priority sample (Duffield, Lund and Thorup 2007) that keeps the class shares and mean weight.

        A rare class gets up to a fifth of the sample, at weights lowered to match.
        """
        if len(self) <= size:
            return self
        counts = np.bincount(self.side)
        rare = int(counts.argmin())
        quota = min(counts[rare], max(size // 5, size * counts[rare] // len(self)))
        factors = np.zeros(len(self))
        for side, wanted in ((rare, quota), (1 - rare, size - quota)):
            members = np.flatnonzero(self.side == side)
            priority = self.w[members] / (1 - rng.random(len(members)))
            order = np.argsort(-priority)
            threshold = priority[order[wanted]] if wanted < len(members) else 0.0
            chosen = members[order[:wanted]]
            weights = np.maximum(self.w[chosen], threshold)
            weights *= self.w[members].sum() / weights.sum() * size / len(self)
            factors[chosen] = weights / self.w[chosen]
        return self.reweighted(factors)
