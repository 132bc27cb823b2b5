"""Analyze a table within one time limit: the verdict on separation, n_overlap and n_co."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.core.clock import Clock
from separatrix.core.cluster import if_alive
from separatrix.core.errors import InputError
from separatrix.core.threads import one_blas_thread
from separatrix.fewest.analysis.verdict import Finding
from separatrix.fewest.counts import (
    MOST_FEATURES,
    read_max_features,
    refuse_without_overlap,
    result_of,
    solve_errors,
)
from separatrix.fewest.curve import no_worse
from separatrix.fewest.inequality import Inequality, shortened
from separatrix.fewest.results import ErrorBounds
from separatrix.fewest.solver.run import Options, enter_verdict, initial_bounds, solve
from separatrix.problem.reduction import reduce
from separatrix.readers.dataset import Dataset
from separatrix.readers.table import cell_text
from separatrix.regression.baseline import logistic_errors
from separatrix.separation.causes import Wording
from separatrix.separation.diagnosis import Diagnosis
from separatrix.separation.explanation import Explanation
from separatrix.table.inputs import Sample

# Each step's share of the time then left. n_co gets the rest; if it ends early, n_overlap resumes.
VERDICT, DETAILS, OVERLAP = 0.5, 0.45, 0.15
FIRST_OVERLAP_SECONDS = 2.0
SHORTER = 0.25  # for all the sizes below `max_features`


@dataclass(frozen=True)
class Analysis(Finding):
    """The bounds' `rows` are observations: rows of `sample`."""

    sample: Sample
    min_errors: ErrorBounds
    min_overlap: ErrorBounds | None  # None without a verdict
    lost_cluster: bool
    shorter: list[ErrorBounds]  # with `max_features`, the best rules on at most 1, 2, ... columns below that

    @property
    def certificate(self) -> Certificate | None:
        """That of n_co, with the others as its companions."""
        if self.min_errors.certificate is None:
            return None
        others = (part.certificate for part in (self.min_overlap, self.separation) if part)
        return replace(self.min_errors.certificate, companions=tuple(filter(None, others)))

    @cached_property
    def rule(self) -> Inequality:
        exact = Inequality(self.min_errors.coef, -self.min_errors.intercept)
        return shortened(exact, self.sample, fit_intercept=self.dataset.design.fit_intercept)

    @cached_property
    def logistic_errors(self) -> float | None:
        return logistic_errors(self.sample, fit_intercept=self.dataset.design.fit_intercept)


def analyze(
    dataset: Dataset,
    resolution: float,
    time_limit: float | None,
    jobs: int,
    seed: int,
    max_features: int | None = None,
    on_verdict: Callable[[Explanation], None] | None = None,
    **others: Any,
) -> Analysis:
    """Ctrl-C ends all three searches, and the answers so far are returned.

    `on_verdict` gets the verdict, if there is one, before the searches begin.
    `others` are fields of `Options`. `max_features`, progress and the checkpoint are those of n_co.
    """
    design, response, sample = dataset.design, dataset.response, dataset.sample()
    first, second = map(cell_text, response.classes)
    wording = Wording(
        None if response.grouped else response.name, (first, second), design.references, dates=design.dates
    )
    options = Options.of(time_limit, None, jobs, seed, **others)
    max_features = read_max_features(max_features, sample, options)
    clock, separation, overlap, obstacle = options.clock, None, None, None
    for_overlap = replace(options, progress=False, checkpoint=None)
    with one_blas_thread():
        uncancelled = reduce(sample, fit_intercept=design.fit_intercept, resolution=resolution, cancel=False)
        errors = initial_bounds(uncancelled.cancelled(), clock)
        try:
            problem = uncancelled.with_aliasing()
            separation = Diagnosis(problem, response.rows, design.terms, wording, _part(clock, VERDICT))
            separation.work_out(_part(clock, DETAILS))
            if on_verdict:
                on_verdict(separation.explanation())
            refuse_without_overlap(problem)
            overlap = initial_bounds(problem, _part(clock, OVERLAP, FIRST_OVERLAP_SECONDS))
            enter_verdict(overlap, separation.verdict)
            goes_on = solve(overlap, replace(for_overlap, client=None))
        except (TimeoutError, ArithmeticError, InputError) as error:
            goes_on, obstacle = True, str(error)
        except KeyboardInterrupt:
            goes_on, obstacle = False, None if separation else "Ctrl-C came first."
            if separation:
                separation.work_out(Clock(0))  # so that unfinished details are not computed later
        shorter: list[ErrorBounds] = []
        sizes = min(max_features or 0, sample.X.shape[1]) - 1
        while goes_on and len(shorter) < sizes <= MOST_FEATURES:
            bounds = initial_bounds(replace(errors.problem), _part(clock, SHORTER / (sizes - len(shorter))))
            result, goes_on = solve_errors(bounds, replace(for_overlap, certify=False), len(shorter) + 1)
            shorter.append(no_worse(result, shorter))
        errors.clock = clock.part(math.inf)
        if goes_on:
            result, goes_on = solve_errors(errors, options, max_features)
        else:
            result = result_of(errors, options.certify, max_features)
        if overlap:  # the best rule for n_co is also a candidate for n_overlap
            theta = overlap.problem.theta(result.coef, result.intercept)
            if not np.delete(theta, overlap.problem.kept).any():
                overlap.offer(overlap.problem.count(theta))
            overlap.clock = clock
            if goes_on and clock.remaining > 0.1 * min(clock.limit, 10) and not _is_lost(options.client):
                goes_on = solve(overlap, for_overlap)
        min_overlap = result_of(overlap, options.certify) if overlap else None
    is_lost = goes_on and _is_lost(options.client)
    return Analysis(
        dataset, resolution, separation, obstacle, not goes_on, sample, result, min_overlap, is_lost, shorter
    )


def _is_lost(client: Any) -> bool:
    return if_alive(client) is not client


def _part(clock: Clock, share: float, most: float = math.inf) -> Clock:
    return clock.part(min(share * clock.remaining, most))
