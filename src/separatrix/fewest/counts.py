"""n_co and n_overlap: the least weight of rows that stand in the way of a hyperplane."""

import os
from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from separatrix.core.deadline import deadline
from separatrix.core.errors import InputError, Interrupted, mention
from separatrix.core.threads import one_blas_thread
from separatrix.fewest.finishing import bounds_of, dense_rule, short_rule
from separatrix.fewest.results import ErrorBounds
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.run import Options, Progress, enter_verdict, initial_bounds, solve
from separatrix.problem.hidden_columns import hides_a_column
from separatrix.problem.reduction import Problem, prepare
from separatrix.problem.resolution import DEFAULT_RESOLUTION
from separatrix.separation.solver.verdict import separate
from separatrix.stored.earlier.tables import read_for_checkpoint
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.inputs import Sample
from separatrix.table.reading import takes_formula

MOST_FEATURES = 15  # with the intercept, the most columns that boxes are laid in


@takes_formula
def min_errors(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    missing: str = "raise",
    max_features: int | None = None,
    method: Any = "auto",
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
) -> ErrorBounds:
    """Bound the fewest errors of any hyperplane, and find one that attains the upper bound.

    Returns as soon as the bounds meet, and otherwise when the time or the rounds run out. Of the rules
    that attain a proved count, it seeks the one that logistic regression expects to make the fewest errors.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (rows, columns); a formula; or a statsmodels model
        A frame's text and categorical columns become dummies, and its dates count the days since 1970.
        A Logit, Probit, or binomial GLM or GEE, or its result, brings its own outcome, weights and intercept.
    y : array of shape (rows,) or (rows, 2), or a column's name; after a formula, its data frame
        Any two labels; or for grouped data, each row's successes and failures.
    positive : label, optional
        The class that the rule predicts above its threshold. All others then form one class.
    sample_weight : array of shape (rows,), or the name of a column, optional
        Integer weights equal repeated rows, and zero equals absence.
    missing : {"raise", "drop"}
        Whether a row that lacks a value is refused or left out. Positions still count it.
    max_features : int, optional
        Consider only rules with at most so many non-zero coefficients beside the intercept. A dummy is one.
        It may be up to 15, and cannot be combined with `checkpoint` or `method`.
    method : "auto", a name or an object from `separatrix.methods`
        The names of the paper's methods are "projections", "mle", "heuristic", "svm" and "enumeration".
    time_limit : float or None
        Seconds, not counting compilation. None runs until the bounds meet, or until only a gap at the
        resolution is left.
    max_rounds : int, optional
        A budget of work; a round is about 0.05 s of one core, and more on large data. A run that this
        ends gives the same result for one seed and release on any number of cores.
    certify : bool
        Attach a certificate that `verify` can check.
    resolution : float
        A row closer to a hyperplane than this share of the columns' spread lies on it, and is not right.
    fit_intercept : bool
        If False, hyperplanes pass through the origin.
    n_jobs : int or None
        Threads, as in scikit-learn.
    random_state : int, Generator, RandomState or None
    progress : bool or callable
        Show both bounds on standard error, or call `progress(seconds, lower, upper)` a few times a second.
    checkpoint : path, optional
        Save the open work to this file every few seconds. If it exists, go on from there.
    client : dask.distributed.Client, optional
        Work on this cluster, in place of `n_jobs` threads.

    Raises
    ------
    InputError
        If the data or an option cannot be used.
    Interrupted
        On Ctrl-C. Its `result` holds the bounds so far.
    """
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
    if method != "auto" and (checkpoint is not None or client is not None):
        raise InputError('checkpoint and client work only with method="auto"; leave them out.')
    if max_features is not None and method != "auto":
        raise InputError('max_features works only with method="auto"; leave one of them out.')
    data = read_for_checkpoint(
        checkpoint,
        X,
        y,
        positive=positive,
        sample_weight=sample_weight,
        missing=missing,
        fit_intercept=fit_intercept,
    )
    sample = data.sample()
    max_features = read_max_features(max_features, sample, options)

    def search() -> ErrorBounds:
        problem = prepare(sample, fit_intercept=data.design.fit_intercept, resolution=resolution)
        bounds = initial_bounds(problem, options.clock)
        if method == "auto":
            return _unless_interrupted(*solve_errors(bounds, options, max_features))
        from separatrix.fewest.paper_methods import run_method

        return run_method(
            method, bounds, options.rng, threads=options.threads, certify=certify, progress=progress
        )

    return _in_callers_rows(search, data, sample)


@takes_formula
def min_overlap(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    sample_weight: Any = None,
    missing: str = "raise",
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
) -> ErrorBounds:
    """Bound the fewest rows whose removal leaves logistic regression without a maximum likelihood estimate.

    The result's `rows` are one such set, and `limits_without_rows` says which coefficients then run off.
    Its hyperplane gets those rows wrong and at least one row right; the others are right or lie on it.
    The parameters are those of `min_errors`, less `max_features` and `method`.
    """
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
    data = read_for_checkpoint(
        checkpoint,
        X,
        y,
        positive=positive,
        sample_weight=sample_weight,
        missing=missing,
        fit_intercept=fit_intercept,
    )
    sample = data.sample(one_class=True)

    def search() -> ErrorBounds:
        problem = prepare(
            sample, fit_intercept=data.design.fit_intercept, resolution=resolution, cancel=False
        )
        refuse_without_overlap(problem)
        bounds = initial_bounds(problem, options.clock)
        has_finished = solve(bounds, options, _check_first)
        return _unless_interrupted(result_of(bounds, certify), has_finished)

    return _in_callers_rows(search, data, sample)


def read_max_features(given: Any, sample: Sample, options: Options) -> int | None:
    if given is None:
        return None
    name = mention("max_features")
    if isinstance(given, bool) or not (isinstance(given, Integral) and int(given) >= 1):
        raise InputError(f"{name} is {given!r}; give a whole number of columns, 1 or more.")
    if MOST_FEATURES < int(given) < sample.X.shape[1]:
        raise InputError(f"{name} is {given}, and the limit is {MOST_FEATURES}; give fewer, or leave it out.")
    if options.checkpoint is not None:
        raise InputError(f"A search with {name} keeps no checkpoint; leave one of them out.")
    return int(given)


def solve_errors(bounds: Bounds, options: Options, max_features: int | None) -> tuple[ErrorBounds, bool]:
    """Narrow the bounds on n_co, and break the rule's ties. The flag is False if Ctrl-C ended the run."""
    if max_features is None or max_features >= len(bounds.problem.scale):
        goes_on = solve(bounds, options)
    else:
        from separatrix.fewest.subsets.search import solve_subsets

        goes_on = solve_subsets(bounds, options, max_features)
    if goes_on:
        with suppress(KeyboardInterrupt):
            return result_of(bounds, options.certify, max_features, options.threads), True
    return result_of(bounds, options.certify, max_features), False


def result_of(
    bounds: Bounds, certify: bool, max_features: int | None = None, threads: int | None = None
) -> ErrorBounds:
    is_short = max_features is not None and max_features < len(bounds.problem.scale)
    rule = (short_rule if is_short else dense_rule)(bounds, threads)
    return bounds_of(bounds, rule, certify, max_features=max_features)


def refuse_without_overlap(problem: Problem) -> None:
    """Where n_overlap is out of reach, or has no meaning."""
    problem.refuse_if_wide("n_overlap")
    if len(problem.kept) == 0:
        raise InputError("Every predictor is zero and there is no intercept, so no row can be right.")
    if hides_a_column(problem, np.arange(len(problem.origin))):
        raise InputError(
            f"A wild cell makes columns that differ seem dependent, so n_overlap cannot be bounded: "
            f"{problem.wild_cell()}. If that is a code for a missing value, drop its row or replace it by 0."
        )


def _check_first(bounds: Bounds) -> None:
    if not bounds.is_closed:
        with suppress(TimeoutError, ArithmeticError), deadline(bounds.clock):  # the bounds then stay
            enter_verdict(bounds, separate(bounds.problem, bounds.clock))


def _in_callers_rows(search: Callable[[], ErrorBounds], data: Data, sample: Sample) -> ErrorBounds:
    """What `search` finds in the sample, also if it is interrupted."""
    try:
        with one_blas_thread():
            return search()._located(sample, Description(data))
    except Interrupted as stop:
        raise Interrupted(stop.result._located(sample, Description(data))) from None


def _unless_interrupted(result: ErrorBounds, has_finished: bool) -> ErrorBounds:
    if not has_finished:
        raise Interrupted(result)
    return result
