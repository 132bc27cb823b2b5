"""Halfspace depth and regression depth, as counts: by a sweep in the plane, or by the solver of n_co."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.core.clock import Clock
from separatrix.core.errors import InputError, Interrupted
from separatrix.core.threads import one_blas_thread
from separatrix.fewest.plane import swept_depths
from separatrix.fewest.solver.run import Options, initial_bounds, solve
from separatrix.problem.blurred_claims import tie_in_count
from separatrix.problem.false_ties import TieSearch, refuse_false_tie
from separatrix.problem.reduction import prepare
from separatrix.problem.resolution import DEFAULT_RESOLUTION, Tolerance
from separatrix.problem.weights import from_integer_weight, to_integer_weights
from separatrix.table.data import Data
from separatrix.table.design import Design
from separatrix.table.inputs import EPS, Matrix, Sample, is_frame, read_features, read_numbers, read_weights
from separatrix.table.matrices import dense, stack
from separatrix.table.reading import NO_OUTCOME, read_data, read_design

MOST_FILL = 1e6  # cells that moving the origin may add to any sparse matrix


@dataclass(frozen=True)
class Depth:
    """Bounds on a depth, as a weight of rows: `lower <= depth <= upper`.

    `lower` and `upper` are counts, not shares, and `is_optimal` says whether they meet. `dropped_rows` has
    the positions of the rows that were left out for a missing value.
    """

    lower: int | float
    upper: int | float
    is_optimal: bool
    dropped_rows: tuple[int, ...] = field(default=(), repr=False, compare=False)  # by `missing="drop"`


@dataclass(frozen=True, eq=False)
class Depths:
    """The fields of `Depth`, as arrays with a value for each point."""

    lower: np.ndarray
    upper: np.ndarray
    is_optimal: np.ndarray
    dropped_rows: tuple[int, ...] = field(default=(), repr=False)


def halfspace_depth(
    point: Any,
    X: Any,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    time_limit: float | None = 10.0,
    max_rounds: int | None = None,
    resolution: float = DEFAULT_RESOLUTION,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Depth:
    """Tukey's depth: the least weight of rows of X in a closed halfspace that holds `point`.

    Where X has factors or dates, give `point` as one of its rows: a frame, a series or a dict.
    The options are those of `min_errors`.
    """
    options = Options.of(time_limit, max_rounds, n_jobs, random_state)
    data = _read_cloud(X, sample_weight, missing)
    point, eps = _point(point, data.design)
    depths, is_proved = _swept(point[None], eps, data, resolution)
    if is_proved[0]:
        return Depth(depths.item(), depths.item(), True, tuple(data.dropped.tolist()))
    return _searched(point, eps, data, options, resolution)


def halfspace_depths(
    points: Any,
    X: Any,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    time_limit: float | None = 10.0,
    max_rounds: int | None = None,
    resolution: float = DEFAULT_RESOLUTION,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Depths:
    """The `halfspace_depth` of each row of `points`, which may be X itself.

    A frame's columns are found by name. `missing` is about X, and the limits hold for each point.
    """
    options = Options.of(time_limit, max_rounds, n_jobs, random_state)
    data = _read_cloud(X, sample_weight, missing)
    points, eps = _points(points, data.design)
    swept, is_proved = _swept(points, eps, data, resolution)
    lower, upper = np.where(is_proved, swept, 0), swept
    depths = Depths(lower, upper, is_proved, tuple(data.dropped.tolist()))
    try:
        for k in np.flatnonzero(~is_proved):
            own = replace(options, clock=Clock(time_limit), rng=deepcopy(options.rng))
            depth = _searched(dense(points[[k]])[0], eps, data, own, resolution)
            lower[k], upper[k], is_proved[k] = depth.lower, depth.upper, depth.is_optimal
    except KeyboardInterrupt:
        raise Interrupted(depths) from None
    return depths


def _read_cloud(X: Any, sample_weight: Any, missing: str) -> Data:
    if isinstance(X, str):
        raise InputError("A halfspace depth has no outcome, and so no formula; give the columns as X.")
    return read_data(X, NO_OUTCOME, sample_weight=sample_weight, missing=missing)


def _swept(points: Matrix, eps: Any, data: Data, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """An upper bound on each depth, and whether a sweep of the plane proves it."""
    X, weights, count = data.design.matrix, data.weights, points.shape[0]
    if not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
    integers, unit = to_integer_weights(weights)
    depths, is_proved = np.full(count, integers.sum(), integers.dtype), np.zeros(count, bool)
    if 1 <= X.shape[1] <= 2:
        eps = np.maximum(data.design.eps, eps)
        swept, is_proved = swept_depths(dense(X), integers, dense(points), eps, resolution)
        depths[is_proved] = swept[is_proved]
    if unit == 1:
        return depths, is_proved
    is_huge = unit.denominator == 1 and int(integers.sum()) * unit >= 2**63
    return np.array(
        [from_integer_weight(depth, unit) for depth in depths], object if is_huge else None
    ), is_proved


def _searched(point: np.ndarray, point_eps: Any, data: Data, options: Options, resolution: float) -> Depth:
    """The halfspace depth of one point, by the solver of n_co."""
    design, weights = data.design, data.weights
    values, rows = design.matrix, len(weights)
    sample = design.sample(np.array([0, 1]), np.ones(rows, bool), weights)
    sample = replace(sample, eps=np.maximum(design.eps, point_eps))
    if sparse.issparse(values) and rows * np.count_nonzero(point) > MOST_FILL + 4 * values.nnz:
        # Moving the origin would fill the matrix in. Let the point be a row that outweighs all others.
        # It has no say in the spreads, or a rounded mean would give a constant column one of its own.
        tolerance = Tolerance.of(values[weights > 0], sample.eps, resolution, weights[weights > 0])
        heavy = weights.max() * 2 ** rows.bit_length()
        sample = replace(
            sample,
            X=stack(values, point[None]),
            positive=np.arange(rows + 1) < rows,
            weights=np.append(weights, heavy),
            positions=None,
        )
        setting = {"fit_intercept": True, "resolution": resolution, "tolerance": tolerance}
        return _depth(sample, np.zeros(rows + 1, bool), data, options, **setting)
    return _depth(
        sample, np.zeros(rows, bool), data, options, fit_intercept=False, resolution=resolution, origin=point
    )


def regression_depth(
    X: Any,
    y: Any = None,
    coef: Any = None,
    intercept: float | None = None,
    *,
    link: str = "identity",
    sample_weight: Any = None,
    missing: str = "raise",
    time_limit: float | None = 10.0,
    max_rounds: int | None = None,
    resolution: float = DEFAULT_RESOLUTION,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Depth:
    """The regression depth of a fit (Rousseeuw and Hubert 1999).

    It is the weight of the residuals that are zero within the resolution, plus n_co of the other rows with
    the residuals' signs as labels. With `link="logit"`, y holds two labels, or shares between 0 and 1;
    for labels the depth is n_co, whatever the coefficients. `coef` has a value for each column of the
    design, dummies included. The forms of the data and the options are those of `min_errors`.
    """
    options = Options.of(time_limit, max_rounds, n_jobs, random_state)
    if link not in ("identity", "logit"):
        raise InputError(f'link is {link!r}; give "identity" or "logit".')
    if coef is None or intercept is None:
        raise InputError("Give the fit whose depth is wanted, as coef and intercept.")
    data = read_data(X, y, sample_weight=sample_weight, missing=missing)
    values, eps, columns = data.design.matrix, data.design.eps, len(data.design.names)
    coef, coef_eps = read_numbers(coef, "coef", columns, f"X has {columns} columns")
    constant, intercept_eps = read_numbers(intercept, "intercept", 1, "a fit has one")
    response, response_eps, signs, weights = _response(data, link)
    table = (
        sparse.hstack([values, response[:, None]], format="csr")
        if sparse.issparse(values)
        else np.column_stack([values, response])
    )
    table_eps = np.append(np.maximum(eps, max(coef_eps, intercept_eps)), response_eps)
    tolerance = Tolerance.of(table[weights > 0], table_eps, resolution, weights[weights > 0])
    signs = np.where(
        signs, signs, tolerance.sides(table, np.append(-coef, 1.0), -float(constant[0]), exact=True)
    )
    names, plane = (*data.design.names, data.outcome.name or "y"), np.flatnonzero(np.append(coef, 1.0))
    on_fit = TieSearch(table, names, tolerance, resolution, np.append(0 * coef, constant))
    refuse_false_tie(on_fit.tie_on_planes(np.flatnonzero((signs == 0) & (weights > 0)), [plane]))
    sample = data.design.sample(np.array([0, 1]), signs > 0, weights)
    return _depth(sample, signs == 0, data, options, fit_intercept=True, resolution=resolution)


def _point(point: Any, design: Design) -> tuple[np.ndarray, Any]:
    """The point in the design's columns, and their epsilon."""
    coding, columns = design.coding, len(design.names)
    is_row = is_frame(point) or isinstance(point, Mapping) or hasattr(point, "iloc")
    if coding is None or coding.changes_nothing or not is_row:
        names = (point.columns if is_frame(point) else list(point.keys())) if is_row else ()
        point = list(point.values()) if isinstance(point, Mapping) else point
        values, eps = read_numbers(point, "point", columns, f"X has {columns} columns")
        return values[_order(names, design)], eps
    import pandas as pd

    coded = read_design(point if is_frame(point) else pd.DataFrame([dict(point)]), coding=coding)
    return read_numbers(coded.matrix, "point", columns, f"X has {columns} columns")[0], coded.eps


def _points(points: Any, design: Design) -> tuple[Matrix, np.ndarray]:
    """The points in the design's columns, and their epsilon."""
    try:
        if design.coding is not None and is_frame(points):
            coded = read_design(points, coding=design.coding)
            return coded.matrix, coded.eps
        values, names, eps = read_features(points)
    except InputError as error:
        raise InputError(f"The points cannot be read as rows like those of X. {error}") from None
    if values.shape[1] != len(design.names):
        raise InputError(
            f"The points have {values.shape[1]} columns, but X has {len(design.names)}; give the same."
        )
    order = _order(names, design) if is_frame(points) else slice(None)
    return values[:, order], eps[order]


def _order(names: Sequence[Any], design: Design) -> list[int] | slice:
    """Where the design's columns stand among `names`. If those are other names, they count by position."""
    places = {str(name): place for place, name in enumerate(names)}
    is_same = len(places) == len(names) and places.keys() == set(design.names)
    return [places[name] for name in design.names] if is_same else slice(None)


def _response(data: Data, link: str) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
    """y on the linear predictor's scale, its epsilon, the residuals' signs that are fixed, and weights."""
    outcome, weights, rows = data.outcome, data.weights, len(data.weights)
    if link == "identity":
        if outcome.form != "single":
            raise InputError('y holds counts; give link="logit", or one number for each row.')
        return *outcome.numbers(), np.zeros(rows), weights
    values = outcome.values
    if outcome.form != "single":
        successes, failures = outcome.counts().T
        trials = successes + failures
        shares, eps, weights = successes / np.where(trials > 0, trials, 1), EPS, weights * trials
    elif values.dtype.kind == "f" and ((values > 0) & (values < 1)).any():
        shares, eps = outcome.numbers()
    else:
        shares, eps = outcome.binary(one_class=True)[1] * 1.0, EPS
    if shares.min() < 0 or shares.max() > 1:
        raise InputError('With link="logit", y must hold two labels, or shares between 0 and 1.')
    inner = np.where((shares > 0) & (shares < 1), shares, 0.5)
    return np.log(inner / (1 - inner)), eps, (shares == 1) * 1 - (shares == 0), read_weights(weights, rows)


def _depth(sample: Sample, is_given: np.ndarray, data: Data, options: Options, **setting: Any) -> Depth:
    """The weight of the rows that count in any case, plus n_co of the others."""
    integer_weights, weight_unit = to_integer_weights(sample.weights)
    given, lower, upper, has_finished = int(integer_weights[is_given].sum()), 0, 0, True
    others = np.where(is_given, 0.0, sample.weights)
    if others.any():
        with one_blas_thread():
            problem = prepare(replace(sample, weights=others), **setting)
            has_finished = solve(bounds := initial_bounds(problem, options.clock), options)
            rule = problem.hyperplane(bounds.incumbent.theta)
            refuse_false_tie(tie_in_count(problem, problem.forced + bounds.lower, *rule))
        lower, upper = (
            int((problem.forced + bound) * problem.weight_unit / weight_unit)
            for bound in (bounds.lower, bounds.incumbent.errors)
        )
    depth = Depth(
        from_integer_weight(given + lower, weight_unit),
        from_integer_weight(given + upper, weight_unit),
        lower == upper,
        tuple(data.dropped.tolist()),
    )
    if not has_finished:
        raise Interrupted(depth)
    return depth
