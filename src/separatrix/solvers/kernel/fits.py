"""What the search, the two kinds of model and the estimators hand to each other."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from separatrix.core.clock import Clock
from separatrix.solvers.kernel.functions import Expansion, Kernel
from separatrix.solvers.kernel.rows import TrainingRows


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

    @property
    def is_fixed(self) -> bool:
        """Whether there is only one candidate."""
        return len(self.Cs + self.lambdas) == 1 and (len(self.gammas) == 1 or not self.kernel.has_width)


@dataclass(frozen=True)
class HeldOutValues:
    """Decision values of rows from fits that did not see them. A row may appear more than once."""

    rows: np.ndarray
    w: np.ndarray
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


RegularisationPath: TypeAlias = Callable[
    [float], GridFit
]  # fits at one C after another, each starting from the last


class Learner(Protocol):
    """One loss, on the tuning rows."""

    rows: TrainingRows
    baseline: float  # the criterion's score for a constant function

    def path(self, kernel: Kernel) -> AbstractContextManager[RegularisationPath]: ...

    def held_out(self, best: GridFit) -> HeldOutValues: ...

    def finish(self, best: GridFit, rows: TrainingRows, clock: Clock) -> Solution: ...
