"""The settings and results of kernel fits, and what the two losses share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np

from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.threads import Map
from separatrix.kernels.solver import criteria
from separatrix.kernels.solver.factor import Factor, Stored, factorise
from separatrix.kernels.solver.functions import Expansion, Kernel
from separatrix.kernels.solver.newton import Descent
from separatrix.kernels.solver.rows import TrainingRows


@dataclass(frozen=True)
class Settings:
    """The user's choices. Of `gammas`, `Cs` and `lambdas`, an empty one is left to the search."""

    kernel: Kernel
    gammas: tuple[float, ...]
    Cs: tuple[float, ...]
    lambdas: tuple[float, ...]
    criterion: str
    tolerance: float
    max_rank: int
    memory: int  # bytes
    seed: int
    warps: bool = False  # whether the columns are warped and weighted
    screens: bool = False  # whether a logistic model on such columns is averaged with an additive fit
    hides_rows: bool = False  # whether a logistic model's centres are means of rows
    balances: bool = False  # whether an SVM with a rare class is fitted to balanced classes, and cut later
    holds_out_sets: bool = False  # whether the caller's groups or splits say which rows belong together
    min_sensitivity: tuple[int, float] | None = None  # a class, 0 or 1, and the least share of it to find

    @property
    def is_fixed(self) -> bool:
        """Whether there is only one candidate."""
        return len(self.Cs + self.lambdas) == 1 and (len(self.gammas) == 1 or not self.kernel.has_width)

    def affordable_rank(self, rows: int) -> int:
        """The largest rank whose factor takes at most half of the memory, and its Hessians the rest."""
        return max(1, min(self.max_rank, self.memory // (16 * rows), math.isqrt(self.memory // 200)))


@dataclass(frozen=True)
class HeldOutValues:
    """Decision values of cases from fits that did not see them. A case may appear more than once."""

    cases: np.ndarray
    decision: np.ndarray


@dataclass(frozen=True)
class GridFit:
    """One point of the grid, fitted to the tuning rows."""

    C: float
    score: float
    gacv: float
    function: Expansion
    fitted: np.ndarray  # the function's values on the tuning rows
    held_out: HeldOutValues | None
    is_dual: bool = False  # whether the coefficients are SMO's, one for each tuning row


@dataclass(frozen=True)
class Solution:
    """The fit to all rows at the chosen point."""

    function: Expansion
    shortfall: str | None  # how far the solver stopped from its tolerance, if it did
    rank: int | None  # of the factor, if it only approximates the kernel


# Fits at one C after another, each starting from the last.
RegularisationPath: TypeAlias = Callable[[float], GridFit]


@dataclass
class Learner(ABC):
    """One loss, on the tuning rows."""

    rows: TrainingRows
    costs_priors: CostsAndPriors
    settings: Settings
    clock: Clock
    map: Map
    first_power: ClassVar[int]  # the search starts at C = 4^this

    @property
    @abstractmethod
    def baseline(self) -> float:
        """The criterion's score for a constant function."""

    @staticmethod
    @abstractmethod
    def loss(margins: np.ndarray) -> np.ndarray:
        """What a held-out case adds to the score."""

    @staticmethod
    @abstractmethod
    def tuning_size(settings: Settings) -> int:
        """The most rows to tune on."""

    @abstractmethod
    def path(self, kernel: Kernel) -> AbstractContextManager[RegularisationPath]: ...

    @abstractmethod
    def held_out(self, best: GridFit) -> HeldOutValues: ...

    @abstractmethod
    def finish(self, best: GridFit, rows: TrainingRows, clock: Clock) -> Solution: ...

    @property
    def handicap(self) -> float:
        """What each step from the grid's usual point adds to the logarithm of the score."""
        return 0.0

    def fit_weights(self, criterion: str) -> np.ndarray:
        """Shape (fits, rows): the weights of all rows and, under "cv", of each fold's training part."""
        return np.vstack([self.rows.w, *(self.rows.folds.train if criterion == "cv" else ())])

    def cross_validated(self, fitted: np.ndarray) -> HeldOutValues:
        """From the values (fits, rows) of the fits with `fit_weights("cv")`."""
        fold, case = self.rows.folds.tested
        return HeldOutValues(case, fitted[1 + fold, self.rows.case_row[case]])

    def score(self, held_out: HeldOutValues) -> float:
        """The mean loss, with the classes weighted by the costs and priors."""
        y, w = self.weighted_cases
        return criteria.mean(self.loss(y[held_out.cases] * held_out.decision), w[held_out.cases])

    @cached_property
    def cases(self) -> float:
        """How many equal cases the score is worth, whatever the unit of the weights."""
        w = self.rows.case_w
        if self.settings.holds_out_sets and w.min() == 1:  # given folds treat a count as repeated rows
            return float(w.sum())
        w = w / w.max()
        return float(w.sum() ** 2 / (w @ w))

    @cached_property
    def weighted_cases(self) -> tuple[np.ndarray, np.ndarray]:
        """Each case's y, and its weight with the costs and priors."""
        rows = self.rows
        return rows.y[rows.case_row], rows.case_w * self.costs_priors.factors[rows.side[rows.case_row]]

    def on_factor(
        self, kernel: Kernel, w: np.ndarray, rank: int, tolerance: float, intercept: float
    ) -> tuple[Factor, list[Descent]]:
        """A factor of the kernel, and for each row of `w` a descent on it from a constant function."""
        rows, seed = self.rows, self.settings.seed
        rank = min(rank, self.settings.affordable_rank(4 * len(rows)))
        factor = factorise(kernel, rows.points, w[0], rank, tolerance, seed, self.clock, self.map)
        features, start = Stored(factor.Z), np.r_[intercept, np.zeros(factor.rank)]
        return factor, [Descent(features, rows.y, each, start, self.clock, self.map) for each in w]
