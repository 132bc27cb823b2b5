"""Analyze a table within one time limit: the verdict on separation, n_overlap and n_co."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.cluster import if_alive
from separatrix.core.errors import InputError, Interrupted, either, mention
from separatrix.core.threads import one_blas_thread
from separatrix.fewest.analysis.result import Analysis
from separatrix.fewest.counts import (
    MOST_FEATURES,
    read_max_features,
    refuse_without_overlap,
    result_of,
    solve_errors,
)
from separatrix.fewest.curve import no_worse
from separatrix.fewest.results import ErrorBounds
from separatrix.fewest.solver.run import Options, Progress, enter_verdict, initial_bounds, solve
from separatrix.problem.reduction import reduce
from separatrix.separation.check import separation_of
from separatrix.separation.result import Separation
from separatrix.stored.earlier.tables import read_for_checkpoint
from separatrix.table.data import Data
from separatrix.table.inputs import DEFAULT_RESOLUTION
from separatrix.table.reading import takes_formula

# Each step's share of the time then left. n_co gets the rest; if it ends early, n_overlap resumes.
VERDICT, DETAILS, OVERLAP = 0.5, 0.45, 0.15
FIRST_OVERLAP_SECONDS = 2.0
SHORTER = 0.25  # for all the sizes below `max_features`


@takes_formula
def analyze(
    X: Any,
    y: Any = None,
    *,
    family: str | None = None,
    positive: Any = None,
    strata: Any = None,
    offset: Any = None,
    sample_weight: Any = None,
    missing: str = "raise",
    max_features: int | None = None,
    time_limit: float | None = 10.0,
    max_rounds: int | None = None,
    certify: bool = False,
    resolution: float = DEFAULT_RESOLUTION,
    fit_intercept: bool = True,
    n_jobs: int | None = -1,
    random_state: Any = 0,
    progress: Progress = False,
    checkpoint: str | os.PathLike[str] | None = None,
    client: Any = None,
    on_verdict: Callable[[Separation], object] | None = None,
) -> Analysis:
    """Check for separation, and bound the fewest errors of any linear rule and the rows that a fit rests on.

    The data, `family`, `positive` and `strata` are as in `check_separation`, and the rest as in `min_errors`.
    All three answers share the time limit. Other families than the binomial get the verdict alone.

    Parameters
    ----------
    offset : array of shape (rows,), or the name of a column, optional
        What `regress` would add to the linear predictor of such a family. It does not change the verdict.
    on_verdict : callable, optional
        Gets the `Separation` before the searches begin.

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `result` holds the answers so far.
    """
    searching = {"max_features": max_features, "checkpoint": checkpoint, "client": client}
    vectors = {"strata": strata, "offset": offset, "sample_weight": sample_weight}
    data = read_for_checkpoint(
        checkpoint,
        X,
        y,
        family=family,
        positive=positive,
        missing=missing,
        fit_intercept=fit_intercept,
        **vectors,
    )
    if not data.design.names:
        raise InputError("No column is left to predict from; name at least one.")
    options = Options.of(
        time_limit,
        max_rounds,
        n_jobs,
        random_state,
        certify=certify,
        progress=progress,
        checkpoint=checkpoint,
        client=client,
    )
    if data.family != "binomial":
        for name in (name for name, value in searching.items() if value is not None):
            raise InputError(
                f"{mention(name)} is for counting errors, which needs two classes; leave it out."
            )
        result = _verdict_alone(data, resolution, options.clock)
    elif "offset" in data.vectors:
        raise InputError(
            "An offset would change a rule's errors, so with two classes analyze takes none; "
            f"leave its column out{either('', ' with --exclude')}."
        )
    else:
        result = _with_counts(data, resolution, options, max_features, on_verdict)
    if result.interrupted:
        raise Interrupted(result)
    return result


def _verdict_alone(data: Data, resolution: float, clock: Clock) -> Analysis:
    try:
        separation = separation_of(data, None, resolution, clock)
    except (TimeoutError, ArithmeticError) as error:
        return Analysis(data, resolution, None, str(error), False)
    try:
        separation._diagnosis.work_out(clock)
    except KeyboardInterrupt:
        separation._diagnosis.work_out(Clock(0))  # so that unfinished details are not computed later
        return Analysis(data, resolution, separation, None, True)
    return Analysis(data, resolution, separation, None, False)


def _with_counts(
    data: Data,
    resolution: float,
    options: Options,
    max_features: int | None,
    on_verdict: Callable[[Separation], object] | None,
) -> Analysis:
    """Ctrl-C ends all three searches. `max_features`, the progress and the checkpoint are those of n_co."""
    design, sample = data.design, data.sample()
    max_features = read_max_features(max_features, sample, options)
    clock, separation, overlap, obstacle = options.clock, None, None, None
    for_overlap = replace(options, progress=False, checkpoint=None)
    with one_blas_thread():
        uncancelled = reduce(sample, fit_intercept=design.fit_intercept, resolution=resolution, cancel=False)
        errors = initial_bounds(uncancelled.cancelled(), clock)
        try:
            problem = uncancelled.with_aliasing()
            separation = separation_of(data, None, resolution, _part(clock, VERDICT), problem)
            separation._diagnosis.work_out(_part(clock, DETAILS))
            if on_verdict:
                on_verdict(separation)
            refuse_without_overlap(problem)
            overlap = initial_bounds(problem, _part(clock, OVERLAP, FIRST_OVERLAP_SECONDS))
            enter_verdict(overlap, separation._diagnosis.verdict)
            goes_on = solve(overlap, replace(for_overlap, client=None))
        except (TimeoutError, ArithmeticError, InputError) as error:
            goes_on, obstacle = True, str(error)
        except KeyboardInterrupt:
            goes_on, obstacle = False, None if separation else "Ctrl-C came first."
            if separation:
                separation._diagnosis.work_out(Clock(0))  # so that unfinished details are not computed later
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
        data, resolution, separation, obstacle, not goes_on, sample, result, min_overlap, shorter, is_lost
    )


def _is_lost(client: Any) -> bool:
    return if_alive(client) is not client


def _part(clock: Clock, share: float, most: float = math.inf) -> Clock:
    return clock.part(min(share * clock.remaining, most))
