"""For each kind of claim, the false tie on which it may rest. The solvers and `verify` both ask."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from separatrix.problem.aliasing import Aliasing
from separatrix.problem.cones import Cone
from separatrix.problem.false_ties import BLURRED, Count, TieSearch
from separatrix.problem.hidden_columns import FAR_WILD, hides_a_column
from separatrix.problem.reduction import MOST_COLUMNS_TO_ALIAS, Problem
from separatrix.table.inputs import DEFAULT_RESOLUTION
from separatrix.table.matrices import largest_cells

NEGLIGIBLE = 1e-6  # of a hyperplane's largest coefficient, in the units of Z


def tie_in_count(
    problem: Problem, lower: int, coef: np.ndarray, intercept: float, max_features: int | None = None
) -> str | None:
    """For bounds on n_co or n_overlap. Ties can only raise the first, and only lower the second."""
    sample, columns = problem.sample, _columns(problem)
    if not problem.ties_cost:
        on_plane = np.flatnonzero((problem.verdicts(coef, intercept) == 0) & (sample.weights > 0))
        extents = np.maximum(largest_cells(problem.Z), 1.0)
        plane = _predictors(problem, _support(problem.theta(coef, intercept) * extents))
        floor = columns.tolerance.floor * extents[problem.fit_intercept :]  # a rule may scale a code down
        scaled = replace(columns, tolerance=replace(columns.tolerance, floor=floor))
        aliased = (_predictors(problem, used) for used in _dependences(problem.aliasing) if lower)
        return scaled.tie_on_planes(on_plane, [plane]) or columns.tie_on_planes(
            np.flatnonzero(sample.weights), aliased
        )
    if lower <= problem.forced * problem.fit_intercept:
        return None
    is_single = (max_features or len(coef)) == 1
    if not is_single and _indicator_blurs_a_code(problem):
        return f"{problem.wild_cell()}, and other columns mark such rows, which blurs the rest of that column"
    is_error, weights = problem.verdicts(coef, intercept) <= 0, problem.integer_weights
    if weights.dtype == object:  # too large for floats
        weights, lower = sample.weights, problem.weight(lower)  # type: ignore[assignment]
    count = Count(sample.positive, weights.astype(float), is_error, lower * (1 - 1e-12))
    if not is_single and columns.code_blurs_a_group(count):
        return f"{problem.wild_cell()}, beside which that column's other values cannot be told apart"
    return columns.tie_under_bound(count, is_single)


def tie_in_verdict(
    problem: Problem,
    is_strict: np.ndarray,
    theta: np.ndarray,
    aliasing: Aliasing | None,
    cone: Cone | None = None,
) -> str | None:
    """For a verdict that separates the rows `is_strict`, of the sample or the cone.

    `aliasing` is that of the other rows, or None where dependences were not sought. Overlap is proved with
    room to spare, so only a dependence among those rows can be false.
    """
    if is_strict.all():
        return None
    supports = [_support(theta), *_dependences(problem.aliasing), *_dependences(aliasing)]
    if aliasing is None:
        is_rest = ~is_strict[problem.origin] if cone is None else problem.sides(theta) == 0
        sizes = largest_cells(problem.Z[np.flatnonzero(is_rest)])
        supports += list(np.flatnonzero((sizes > 0) & (sizes <= BLURRED * problem.floor))[:, None])
    if cone is None:
        rows = np.flatnonzero(~is_strict & (problem.sample.weights > 0))
        return _columns(problem).tie_on_planes(rows, (_predictors(problem, used) for used in supports))
    planes = [np.setdiff1d(cone.predictors[used], -1) for used in supports]
    if not any(map(len, planes)):
        return None
    observed, is_compared = cone.observed, cone.others is not None
    members = [cone.owners] if cone.others is None else [cone.owners, cone.others]
    rows = np.flatnonzero(np.bincount(np.concatenate([side[~is_strict] for side in members])))
    has_origin = not (is_compared or (cone.predictors < 0).any())
    tolerance = replace(cone.tolerance, floor=cone.floor)
    origin = np.zeros(len(observed.names)) if has_origin else None
    columns = TieSearch(observed.X, observed.names, tolerance, cone.resolution, origin)
    return columns.tie_on_planes(rows, planes, observed.stratum_codes if is_compared else None)


def _columns(problem: Problem) -> TieSearch:
    """Centring rounds too, so that counts towards the floor."""
    sample, tolerance = problem.sample, problem.tolerance
    tolerance = replace(tolerance, floor=tolerance.floor + np.spacing(np.abs(problem.centre)))
    origin = None if problem.fit_intercept else problem.centre
    return TieSearch(sample.X, sample.names, tolerance, problem.resolution, origin)


def _predictors(problem: Problem, columns: np.ndarray) -> np.ndarray:
    return columns[columns >= problem.fit_intercept] - problem.fit_intercept


def _support(theta: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.abs(theta) > NEGLIGIBLE * np.abs(theta).max(initial=0))


def _dependences(aliasing: Aliasing | None) -> Iterator[np.ndarray]:
    """The columns of Z in each."""
    for j, combination in zip(aliasing.dropped, aliasing.dependence.T, strict=True) if aliasing else ():
        yield np.append(aliasing.kept, j)[_support(np.append(combination, 1.0))]  # type: ignore[union-attr]


def _indicator_blurs_a_code(problem: Problem) -> bool:
    """To cancel a huge code, its indicator needs a huge coefficient, which inflates every row's tolerance."""
    if problem.resolution > DEFAULT_RESOLUTION or problem.norms.max(initial=0) <= FAR_WILD:
        return False
    coarse = replace(problem, tolerance=replace(problem.tolerance, floor=BLURRED * problem.tolerance.floor))
    return min(problem.Z.shape) <= MOST_COLUMNS_TO_ALIAS and hides_a_column(
        coarse, np.arange(len(problem.origin))
    )
