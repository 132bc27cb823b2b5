"""Halfspace depth and regression depth, as counts, by the solver of n_co."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError, Interrupted
from separatrix.core.threads import one_blas_thread
from separatrix.data.inputs import EPS, Sample, read_features, read_numbers, read_trials, read_weights
from separatrix.data.matrices import stack
from separatrix.data.problem import prepare
from separatrix.data.resolution import DEFAULT_RESOLUTION, Tolerance
from separatrix.data.weights import from_integer_weight, to_integer_weights
from separatrix.solvers.linear.run import Options, initial_bounds, solve

MOST_FILL = 1e6  # cells that moving the origin may add to any sparse matrix


@dataclass(frozen=True)
class Depth:
    """Bounds on a depth, as a weight of rows: `lower <= depth <= upper`."""

    lower: int | float
    upper: int | float
    is_optimal: bool


def halfspace_depth(
    point: Any,
    X: Any,
    *,
    sample_weight: Any = None,
    time_limit: float | None = 10.0,
    max_rounds: int | None = None,
    resolution: float = DEFAULT_RESOLUTION,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Depth:
    """Tukey's depth: the least weight of rows of X in a closed halfspace that holds `point`.

    The options are those of `min_errors`.
    """
    options = Options.of(time_limit, max_rounds, n_jobs, random_state)
    values, names, eps = read_features(X)
    rows, columns = values.shape
    point, point_eps = read_numbers(point, "point", columns, f"X has {columns} columns")
    weights = read_weights(sample_weight, rows)
    sample = Sample(values, names, np.maximum(eps, point_eps), np.array([0, 1]), np.ones(rows, bool), weights)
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
        )
        setting = {"fit_intercept": True, "resolution": resolution, "tolerance": tolerance}
        return _depth(sample, np.zeros(rows + 1, bool), options, **setting)
    return _depth(
        sample, np.zeros(rows, bool), options, fit_intercept=False, resolution=resolution, origin=point
    )


def regression_depth(
    X: Any,
    y: Any,
    coef: Any,
    intercept: float,
    *,
    link: str = "identity",
    sample_weight: Any = None,
    time_limit: float | None = 10.0,
    max_rounds: int | None = None,
    resolution: float = DEFAULT_RESOLUTION,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Depth:
    """The regression depth of a fit (Rousseeuw and Hubert 1999).

    It is the weight of the residuals that are zero within the resolution, plus n_co of the other rows with
    the residuals' signs as labels. With `link="logit"`, y holds two labels, or shares between 0 and 1;
    for labels the depth is n_co, whatever the coefficients. The options are those of `min_errors`.
    """
    options = Options.of(time_limit, max_rounds, n_jobs, random_state)
    if link not in ("identity", "logit"):
        raise InputError(f'link is {link!r}; give "identity" or "logit".')
    values, names, eps = read_features(X)
    rows, columns = values.shape
    coef, coef_eps = read_numbers(coef, "coef", columns, f"X has {columns} columns")
    constant, intercept_eps = read_numbers(intercept, "intercept", 1, "a fit has one")
    weights = read_weights(sample_weight, rows)
    response, response_eps, signs = _response(y, link, values)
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
    sample = Sample(values, names, eps, np.array([0, 1]), signs > 0, weights)
    return _depth(sample, signs == 0, options, fit_intercept=True, resolution=resolution)


def _response(y: Any, link: str, X: Any) -> tuple[np.ndarray, float, np.ndarray]:
    """y on the linear predictor's scale, its epsilon, and the residuals' signs that no fit can change."""
    rows = X.shape[0]
    if link == "identity":
        return *read_numbers(y, "y", rows, f"X has {rows} rows"), np.zeros(rows)
    values = np.asarray(y)
    if not (values.dtype.kind == "f" and ((values > 0) & (values < 1)).any()):
        sample, lines = read_trials(X, y)
        if len(lines) != rows:
            raise InputError(
                "y holds counts; give each row's share of successes, and its trials as sample_weight."
            )
        return np.zeros(rows), EPS, np.where(sample.positive, 1, -1)
    shares, eps = read_numbers(y, "y", rows, f"X has {rows} rows")
    if shares.min() < 0 or shares.max() > 1:
        raise InputError('With link="logit", y must hold two labels, or shares between 0 and 1.')
    inner = np.where((shares > 0) & (shares < 1), shares, 0.5)
    return np.log(inner / (1 - inner)), eps, (shares == 1) * 1 - (shares == 0)


def _depth(sample: Sample, is_given: np.ndarray, options: Options, **setting: Any) -> Depth:
    """The weight of the rows that count in any case, plus n_co of the others."""
    integer_weights, weight_unit = to_integer_weights(sample.weights)
    given, lower, upper, has_finished = int(integer_weights[is_given].sum()), 0, 0, True
    others = np.where(is_given, 0.0, sample.weights)
    if others.any():
        with one_blas_thread():
            problem = prepare(replace(sample, weights=others), **setting)
            has_finished = solve(bounds := initial_bounds(problem, options.clock), options)
        lower, upper = (
            int((problem.forced + bound) * problem.weight_unit / weight_unit)
            for bound in (bounds.lower, bounds.incumbent.errors)
        )
    depth = Depth(
        from_integer_weight(given + lower, weight_unit),
        from_integer_weight(given + upper, weight_unit),
        lower == upper,
    )
    if not has_finished:
        raise Interrupted(depth)
    return depth
