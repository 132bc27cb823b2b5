"""The reduced problem that every solver works on, and the way back to the caller's rows and units.

Rows of weight zero are left out and equal rows are merged. Where both labels share a point, the smaller
weight is a forced error and the difference stays. Columns are centred and scaled. What remains is a matrix
Z of rows z_i = s_i (1, x_i), with s_i = +1 or -1: theta gets row i right if z_i . theta > tau_i.

Z keeps all of the caller's columns, and proofs about n_co speak of all. Searches use only independent ones.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from separatrix.core.deadline import check_time
from separatrix.core.errors import InputError
from separatrix.core.memory import BLOCK_CELLS
from separatrix.problem.aliasing import MOST_RANK, NOISIER, Aliasing, Entries, alias, is_plainly_independent
from separatrix.problem.merging import merge, signed_rows
from separatrix.problem.resolution import DEFAULT_RESOLUTION, Tolerance
from separatrix.problem.weights import Weights, from_integer_weight, to_integer_weights
from separatrix.table.inputs import EPS, Matrix, Sample
from separatrix.table.matrices import centred, dense, row_norms

MOST_COLUMNS_TO_ALIAS = 1500  # for n_co, wider data keep their dependent columns, which change no count
WIDEST_RANGE = 1e100
LEAST_SPREAD = 1e-250  # below this a column's tolerance underflows, or its coefficient overflows
LEAST_SCALE_IN_VERSION_1 = 2.0**-480

Units: TypeAlias = tuple[np.ndarray, np.ndarray]  # each column's centre and scale


@dataclass(frozen=True)
class Candidate:
    """A hyperplane in the reduced problem, and the integer weight of its errors beside the forced ones."""

    theta: np.ndarray
    errors: int


@dataclass(frozen=True, eq=False)
class Problem:
    sample: Sample
    fit_intercept: bool
    resolution: float
    ties_cost: bool  # whether a row on the plane counts, as for n_co, or is free, as for n_overlap
    tolerance: Tolerance  # in the caller's units
    centre: np.ndarray  # a column of Z is s (x - centre) / scale
    scale: np.ndarray  # powers of two, so that scaling is exact
    integer_weights: np.ndarray  # the weights of the caller's rows
    weight_unit: Fraction
    forced: int
    origin: np.ndarray  # for each row of Z, the first of the caller's rows that it stands for
    signs: np.ndarray
    Z: Matrix  # the intercept, if there is one, is column 0
    weights: Weights
    aliasing: Aliasing | None = None  # on the rows before any cancelled

    @cached_property
    def scratch(self) -> dict[Any, Any]:
        """What the tasks of one process keep between them. Any of it may be missing."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "scratch"}

    @property
    def is_wide(self) -> bool:
        """Whether dependent columns matter, but the table is too large for them to be found."""
        return not self.ties_cost and min(self.Z.shape) > MOST_RANK

    def refuse_if_wide(self, what: str) -> None:
        if self.is_wide:
            rows, columns = self.Z.shape
            raise InputError(
                f"These data have {rows:,} distinct rows and {columns:,} columns. For {what}, one of the two "
                f"must be at most {MOST_RANK:,}; use fewer columns."
            )

    @property
    def quantity(self) -> str:
        return "n_co" if self.ties_cost else "n_overlap"

    @cached_property
    def floor(self) -> np.ndarray:
        """In the units of Z, delta_ij = floor_j + relative_j |s_i z_ij + shift_j|."""
        return self._with_intercept(self.tolerance.floor / self.scale)

    @cached_property
    def relative(self) -> np.ndarray:
        return self._with_intercept(self.tolerance.relative)

    @cached_property
    def shift(self) -> np.ndarray:
        return self._with_intercept(self.centre / self.scale)

    @cached_property
    def typical_delta(self) -> np.ndarray:
        """Each column's delta at its centre."""
        return self.floor + self.relative * np.abs(self.shift)

    @cached_property
    def norms(self) -> np.ndarray:
        return row_norms(self.Z)

    @cached_property
    def kept(self) -> np.ndarray:
        """Independent columns of Z, of which the others are combinations."""
        return (self.aliasing or self.own_aliasing).kept

    @cached_property
    def own_aliasing(self) -> Aliasing:
        rows, columns = self.Z.shape
        if (
            columns > MOST_COLUMNS_TO_ALIAS
            or rows == 0
            or is_plainly_independent(self.Z, self.typical_delta + self.relative)
        ):
            return Aliasing.none(columns)
        return self.alias()

    def alias(
        self, rows: np.ndarray | None = None, columns: np.ndarray | None = None, noisier: float = NOISIER
    ) -> Aliasing:
        """Independent ones among `columns`, on `rows`. Both rise, and by default are all that matter."""
        origin = self.origin if rows is None else self.origin[rows]
        distinct = np.diff(origin, prepend=-1) > 0  # a point with both labels is needed once
        chosen = np.flatnonzero(distinct) if rows is None else rows[distinct]
        Z = self.Z if len(chosen) == len(self.origin) else self.Z[chosen]
        if columns is None:
            columns = np.flatnonzero(np.bincount(Z.indices)) if sparse.issparse(Z) else np.arange(Z.shape[1])
        Z = Z if len(columns) == Z.shape[1] else Z[:, columns]
        floor, relative = self.floor[columns], self.relative[columns]
        slopes = slice(int(self.fit_intercept and 0 in columns[:1]), None)
        own = columns[slopes] - self.fit_intercept  # as columns of X
        sizes = cache(lambda: abs(self.sample.X[origin[distinct]][:, own]))

        def tau(theta: np.ndarray) -> np.ndarray:
            return floor @ np.abs(theta) + sizes() @ ((relative * np.abs(theta))[slopes] / self.scale[own])

        typical = self.typical_delta[columns] + relative
        cells = Entries(Z, typical, floor, tau, lambda some: self.block(chosen[some], columns)[1])
        return alias(cells, noisier).within(columns)

    def with_aliasing(self) -> "Problem":
        """This problem, reduced without `cancel`, with its independent columns chosen."""
        columns = self.Z.shape[1]
        if self.is_wide:
            return replace(self, aliasing=Aliasing.none(columns))
        return replace(self, aliasing=self.alias() if columns > MOST_COLUMNS_TO_ALIAS else self.own_aliasing)

    def cancelled(self) -> "Problem":
        """From a problem reduced without `cancel`, the one that `prepare` gives for n_co."""
        left = self.weights.integers.copy()
        if not self.fit_intercept:
            left[_at_origin(self.sample.X[self.origin], self.centre, self.tolerance)] = 0
        hopeless = self.weights.total() - int(left.sum())
        pairs = np.flatnonzero(np.diff(self.origin) == 0)  # a point's two labels are in adjacent rows
        shared = np.minimum(left[pairs], left[pairs + 1])
        left[pairs] -= shared
        left[pairs + 1] -= shared
        rows = np.flatnonzero(left)
        return replace(
            self,
            ties_cost=True,
            forced=hopeless + int(shared.sum()),
            origin=self.origin[rows],
            signs=self.signs[rows],
            Z=self.Z if len(rows) == len(left) else self.Z[rows],
            weights=Weights.of(left[rows]),
            aliasing=self.own_aliasing,
        )

    def part(self, rows: np.ndarray, aliasing: Aliasing | None = None) -> "Problem":
        """The same question about some rising `rows`, in the whole table's coordinates and tolerance."""
        return replace(
            self,
            forced=0,
            origin=self.origin[rows],
            signs=self.signs[rows],
            Z=self.Z[rows],
            weights=Weights.of(self.weights.integers[rows]),
            aliasing=aliasing,
        )

    def wild_cell(self) -> str | None:
        sample = self.sample
        return self.tolerance.wild_cell(sample.X, sample.weights, sample.names, sample.positions)

    def block(
        self, rows: np.ndarray, columns: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """A part of Z, dense, and its delta."""
        Z = dense(self.Z[rows][:, columns])
        delta, signs, step = np.empty(Z.shape), self.signs[rows, None], 1 + BLOCK_CELLS // (1 + Z.shape[1])
        for i in range(0, len(Z), step):
            check_time()
            sizes = np.abs(Z[i : i + step] * signs[i : i + step] + self.shift[columns])
            delta[i : i + step] = self.floor[columns] + self.relative[columns] * sizes
        return Z, delta

    def tau(self, theta: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The tolerance of `rows` under theta, a little too large so as to cover rounding."""
        size = np.abs(theta)
        rounding = (len(theta) + 4) * EPS
        return self.typical_delta @ size + abs(self.Z[rows]) @ ((self.relative + rounding) * size)

    def not_right(self, theta: np.ndarray) -> np.ndarray:
        """Which rows of Z theta fails to get right."""
        margins = self.Z @ theta
        failed = ~(margins > 0)
        coarse = np.linalg.norm((self.relative + (len(theta) + 4) * EPS) * theta)
        near = np.flatnonzero(~failed & (margins <= self.typical_delta @ np.abs(theta) + coarse * self.norms))
        if len(near):
            failed[near] = margins[near] <= self.tau(theta, near)
        return failed

    def verdicts(self, coef: np.ndarray, intercept: float) -> np.ndarray:
        """For each of the caller's rows: +1 if right, -1 if wrong, 0 if on the plane or of no weight."""
        sides = self.tolerance.sides(self.sample.X, coef, intercept, exact=not self.ties_cost)
        return np.where(self.sample.positive, sides, -sides) * (self.sample.weights > 0)

    def sides(self, theta: np.ndarray) -> np.ndarray:
        """The same for each row of Z, as the caller's units have it."""
        return (
            self.tolerance.sides(self.sample.X, *self.hyperplane(theta), exact=True)[self.origin] * self.signs
        )

    def count(self, theta: np.ndarray) -> Candidate:
        if self.ties_cost:
            return Candidate(theta, self.weights.total(self.not_right(theta)))
        sides = self.sides(theta)
        return Candidate(
            theta, self.weights.total(sides < 0) if sides.max() > 0 else self.weights.total() + 1
        )

    def hyperplane(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        """The coefficients and the intercept of theta in the caller's units."""
        coef = theta[int(self.fit_intercept) :] / self.scale
        return coef, math.fsum(
            [theta[0] * self.fit_intercept, *(-coef * self.centre)[self.centre != 0]]
        ) + 0.0

    def theta(self, coef: np.ndarray, intercept: float) -> np.ndarray:
        """The inverse of `hyperplane`."""
        return np.concatenate([[intercept + coef @ self.centre][: self.fit_intercept], coef * self.scale])

    def weight(self, count: int) -> int | float:
        return from_integer_weight(count, self.weight_unit)

    def _with_intercept(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([np.zeros(int(self.fit_intercept)), values])


def prepare(sample: Sample, **setting: Any) -> Problem:
    """Reduce a sample, and choose columns that are independent on all of its rows."""
    problem = reduce(sample, **setting)
    if problem.ties_cost:
        whole = reduce(sample, **{**setting, "cancel": False}) if problem.forced else problem
        return replace(problem, aliasing=whole.own_aliasing)
    return problem.with_aliasing()


def units_of_version_1(sample: Sample, fit_intercept: bool) -> Units:
    """The coordinates of certificates and checkpoints of version 1, in which wild cells had a say."""
    tolerance = Tolerance.of(sample.X[sample.weights > 0], sample.eps, DEFAULT_RESOLUTION, None)
    centre, scale = _units(tolerance, fit_intercept, None)
    return centre, np.maximum(scale, LEAST_SCALE_IN_VERSION_1)


def reduce(
    sample: Sample,
    *,
    fit_intercept: bool,
    resolution: float,
    cancel: bool = True,
    origin: np.ndarray | None = None,
    tolerance: Tolerance | None = None,
    units: Units | None = None,
) -> Problem:
    """Reduce a sample: with `cancel` for n_co, and without it for n_overlap and separation.

    Without `cancel`, a point with both labels stays as two rows and nothing is forced.
    Without an intercept, `origin` is a point other than zero for hyperplanes to pass through.
    A `tolerance` and `units` stand in for the sample's own.
    """
    if sample.X.shape[1] == 0 and not fit_intercept:
        raise InputError("X has no columns and fit_intercept is False, so there is no hyperplane to choose.")
    integer_weights, weight_unit = to_integer_weights(sample.weights)
    present = np.flatnonzero(sample.weights)
    X = sample.X if len(present) == len(integer_weights) else sample.X[present]
    tolerance = tolerance or Tolerance.of(X, sample.eps, resolution, sample.weights[present])
    _check_spreads(tolerance.spread, sample.names)
    centre, scale = units or _units(tolerance, fit_intercept, origin)
    hopeless = _at_origin(X, centre, tolerance) if cancel and not fit_intercept else None
    check_time()
    merged = merge(X, sample.positive[present], integer_weights[present], cancel, hopeless)
    check_time()
    with np.errstate(over="ignore"):
        Z = signed_rows(X, merged, centre, scale, fit_intercept)
    _check_range(Z, sample.names, fit_intercept)
    return Problem(
        sample=sample,
        fit_intercept=fit_intercept,
        resolution=resolution,
        ties_cost=cancel,
        tolerance=tolerance,
        centre=centre,
        scale=scale,
        integer_weights=integer_weights,
        weight_unit=weight_unit,
        forced=merged.forced,
        origin=present[merged.origin],
        signs=merged.signs,
        Z=Z,
        weights=Weights.of(merged.integer_weights),
    )


def _at_origin(X: Matrix, origin: np.ndarray, tolerance: Tolerance) -> np.ndarray:
    """The rows that lie on every hyperplane through the origin."""
    reach = 0.99 * (tolerance.floor + tolerance.relative * np.abs(origin))
    offsets = sparse.csr_array(centred(X, origin))
    offsets.data = (np.abs(offsets.data) > reach[offsets.indices]) * 1.0
    return offsets.sum(axis=1) == 0


def _units(tolerance: Tolerance, fit_intercept: bool, origin: np.ndarray | None) -> Units:
    centre = tolerance.middle * fit_intercept if origin is None else origin
    size = np.maximum(tolerance.spread, np.abs(tolerance.middle - centre))
    return centre, np.ldexp(1.0, np.frexp(size)[1])


def _check_spreads(spread: np.ndarray, names: tuple[str, ...]) -> None:
    if (is_tiny := (spread > 0) & (spread < LEAST_SPREAD)).any():
        j = is_tiny.argmax()
        raise InputError(
            f"Column {names[j]!r} has a spread of {spread[j]:.3g}, and the limit is {LEAST_SPREAD:g}; "
            "rescale it, or take logarithms."
        )


def _check_range(Z: Matrix, names: tuple[str, ...], intercept: bool) -> None:
    if Z.size and max(Z.max(), -Z.min()) > WIDEST_RANGE:
        name = names[int(abs(Z).max(axis=0).argmax()) - intercept]
        raise InputError(
            f"Column {name!r} has a value more than {WIDEST_RANGE:g} times its spread from the rest; "
            "correct that value, or take logarithms."
        )
