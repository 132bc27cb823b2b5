"""One run of a paper's method: its inputs, its clock, and its best answer so far."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.errors import InputError
from separatrix.core.threads import Map, serial_map
from separatrix.problem.reduction import Candidate, Problem, reduce
from separatrix.problem.weights import Weights

SUM_ROUNDING = 1e-10  # of the total; about the worst error of a float64 sum of a million terms


class TooLarge(InputError):
    """The data are past a method's stated limit."""


class OutOfTime(Exception):
    """Ends a method's thread once the clock has expired."""


@dataclass(frozen=True)
class Finding:
    best: Candidate | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    lower: int = 0  # proved, in integer weights and without the forced errors


class MethodRun:
    """One run of a method. It has a thread of its own, and the caller's may read `finding` at any moment."""

    def __init__(
        self, problem: Problem, clock: Clock, rng: np.random.Generator, map: Map = serial_map
    ) -> None:
        self.problem, self.clock, self.rng, self.map = problem, clock, rng, map
        self.finding = Finding()

    @cached_property
    def whole(self) -> Problem:
        """The problem, in the same coordinates, with both rows of a point that has both labels.

        Errors are counted on `problem`, but fits and subsamples are defined on these rows.
        """
        problem = self.problem
        if problem.forced == 0:
            return problem
        return reduce(
            problem.sample, fit_intercept=problem.fit_intercept, resolution=problem.resolution, cancel=False
        )

    def report(self, best: Candidate | None, **details: Any) -> None:
        self.finding = Finding(best, details)

    def check_clock(self) -> None:
        if self.clock.expired:
            raise OutOfTime

    def in_time(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.check_clock()
            yield item


def rounding_of_sums(weights: Weights) -> float:
    """How far a float sum of weights may be off. Filters allow for it, so they drop no better hyperplane."""
    return 0.0 if weights.are_whole else SUM_ROUNDING * weights.floats.sum()


def estimate_of(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """theta in the caller's units: the intercept, if there is one, and then the slopes."""
    coef, intercept = problem.hyperplane(theta)
    return np.r_[intercept, coef] if problem.fit_intercept else coef
