"""The three answers of `separatrix analyze` within one time limit: separation, n_overlap and n_co."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from separatrix.api.fewest import refuse_without_overlap
from separatrix.api.finishing import bounds_of, final_rule
from separatrix.api.results import ErrorBounds
from separatrix.api.separation.causes import Wording
from separatrix.api.separation.diagnosis import Diagnosis
from separatrix.certificates.format import Certificate
from separatrix.core.clock import Clock
from separatrix.core.cluster import if_alive
from separatrix.core.errors import InputError
from separatrix.core.threads import one_blas_thread
from separatrix.data.inputs import Sample
from separatrix.data.problem import reduce
from separatrix.solvers.linear.bounds import Bounds
from separatrix.solvers.linear.run import Options, enter_verdict, initial_bounds, solve

# Shares of the time that is left. n_co gets all the rest, and hands back what it does not need.
VERDICT, DETAILS, OVERLAP = 0.5, 0.45, 0.15
FIRST_OVERLAP_SECONDS = 2.0


@dataclass(frozen=True)
class Analysis:
    min_errors: ErrorBounds
    min_overlap: ErrorBounds | None  # None without a verdict
    separation: Diagnosis | None
    obstacle: str | None  # why there is no verdict
    interrupted: bool

    @property
    def certificate(self) -> Certificate | None:
        """That of n_co, with the others as its companions."""
        if self.min_errors.certificate is None:
            return None
        others = (part.certificate for part in (self.min_overlap, self.separation) if part)
        return replace(self.min_errors.certificate, companions=tuple(filter(None, others)))


def analyze(
    sample: Sample,
    lines: np.ndarray,
    terms: Mapping[str, Sequence[str]],
    wording: Wording,
    options: Options,
    *,
    fit_intercept: bool,
    resolution: float,
) -> Analysis:
    """Progress is reported for n_co. Ctrl-C ends all three, and the answers so far are returned.

    `lines` gives the caller's row for each of the sample's; the verdict on separation speaks of those.
    """
    clock, separation, overlap, obstacle = options.clock, None, None, None
    aside = replace(options, progress=False, checkpoint=None)
    with one_blas_thread():
        uncancelled = reduce(sample, fit_intercept=fit_intercept, resolution=resolution, cancel=False)
        errors = initial_bounds(uncancelled.cancelled(), clock)
        try:
            separation = Diagnosis(uncancelled.with_aliasing(), lines, terms, wording, _part(clock, VERDICT))
            separation.work_out(_part(clock, DETAILS))
            refuse_without_overlap(separation.problem)
            overlap = initial_bounds(separation.problem, _part(clock, OVERLAP, FIRST_OVERLAP_SECONDS))
            enter_verdict(overlap, separation.verdict)
            goes_on = solve(overlap, replace(aside, client=None))
        except (TimeoutError, ArithmeticError, InputError) as error:
            goes_on, obstacle = True, str(error)
        except KeyboardInterrupt:
            goes_on, obstacle = False, None if separation else "Ctrl-C came first."
            if separation:
                separation.work_out(Clock(0))  # what was cut off must not resume
        errors.clock = clock.part(math.inf)
        goes_on = goes_on and solve(errors, options)
        result = _bounds(errors, options)
        if overlap:
            theta = overlap.problem.theta(result.coef, result.intercept)
            if not np.delete(theta, overlap.problem.kept).any():
                overlap.offer(overlap.problem.count(theta))
            overlap.clock = clock
            is_lost = if_alive(options.client) is not options.client
            if goes_on and not is_lost and clock.remaining > 0.1 * min(clock.limit, 10):
                goes_on = solve(overlap, aside)
        return Analysis(
            result, _bounds(overlap, options) if overlap else None, separation, obstacle, not goes_on
        )


def _part(clock: Clock, share: float, most: float = math.inf) -> Clock:
    return clock.part(min(share * clock.remaining, most))


def _bounds(bounds: Bounds, options: Options) -> ErrorBounds:
    return bounds_of(bounds, final_rule(bounds.problem, bounds.incumbent), options.certify)
