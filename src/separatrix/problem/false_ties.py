"""Values that the tolerance ties although they differ by more than rounding, such as 1e-19 and 1e-40.

A **crowd** is a run of such values in one column, each within reach of the next. Crowds are harmless unless
a claim may rest on one, and then the claim is refused. docs/internals/proofs.md gives the rules.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.problem.merging import first_equal_rows
from separatrix.problem.resolution import Tolerance, least_gaps
from separatrix.table.inputs import DEFAULT_RESOLUTION, Matrix
from separatrix.table.matrices import dense, largest_cells

TIED, BLURRED = 4, 1000  # floors: within the first, values may tie; within the second, rows between them may
SAME_DIGITS = 1e-10  # computed values that differ by a smaller share of their size are one value
TYPED_DIGITS = 12  # a value that is written exactly with so few digits is no result of rounding
LARGE, VERY_LARGE = 0.02, 0.1  # a crowd's share of the rows
SELDOM = 0.05  # rows of a crowd to be expected within the tolerance of a cut through it
STRAYS = 0.05  # of a crowd's weight; with no more than this, it is one value and some strays
SAMPLED = 12  # the weight of a sample, over the errors that it should show
MOST_PAIRED = 200  # columns; in wider tables, pairs of columns are not tried
CURE = (
    "Take logarithms or ranks of that column, or replace any code for a missing value by an ordinary one. "
    "If those values are meant to be equal, round them."
)


class ResolutionError(InputError, ArithmeticError):
    """A column spans more orders of magnitude than the answer can resolve."""


def refuse_false_tie(tie: str | None) -> None:
    if tie:
        raise ResolutionError(f"The answer may rest on a false tie: {tie}. {CURE}")


class Count(NamedTuple):
    """Labelled rows, the errors of the best rule so far, and the lower bound that is claimed."""

    positive: np.ndarray
    weights: np.ndarray
    is_error: np.ndarray
    lower: float

    def on(self, rows: np.ndarray) -> "Count":
        return Count(self.positive[rows], self.weights[rows], self.is_error[rows], self.lower)

    def by_level(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct values of x, and each class's weight at each."""
        levels, places = np.unique(x, return_inverse=True)
        first, second = (np.bincount(places, self.weights * (self.positive == k)) for k in (0, 1))
        return levels, first, second


@dataclass(frozen=True)
class TieSearch:
    """The caller's columns and their tolerance. Each search returns a false tie in words, or None."""

    X: Matrix
    names: tuple[str, ...]
    tolerance: Tolerance
    resolution: float  # one coarser than the default asks for ties, so that none is false
    origin: np.ndarray | None = None  # a point on every hyperplane, with which rows may tie too

    @cached_property
    def _by_column(self) -> Matrix:
        return self.X.tocsc() if sparse.issparse(self.X) else self.X

    def tie_on_planes(
        self, rows: np.ndarray, planes: Iterable[np.ndarray], strata: np.ndarray | None = None
    ) -> str | None:
        """Two of the `rows` that lie on one hyperplane, yet differ in just one of the columns that it uses.

        Each of the `planes` lists the columns of a hyperplane that holds all the rows.
        """
        supports = sorted({tuple(plane.tolist()) for plane in planes if len(plane)})
        if not supports or len(rows) == 0:
            return None
        crowded = set(self._crowded(rows, np.unique(np.concatenate(supports))).tolist())
        for support, j in ((used, j) for used in supports for j in used if j in crowded):
            values = self._values(rows, j)
            distinct, places = np.unique(values, return_inverse=True)
            keys = [np.cumsum(np.diff(distinct, prepend=-np.inf) > BLURRED * self.tolerance.floor[j])[places]]
            if self._crowds(distinct, j, BLURRED).size == 0:
                continue
            keys += [self._values(rows, k) for k in support if k != j]
            keys += [] if strata is None else [strata[rows]]
            groups = first_equal_rows(np.column_stack(keys).astype(float))
            low, high = values.copy(), values.copy()
            np.minimum.at(low, groups, values)
            np.maximum.at(high, groups, values)
            if len(apart := np.flatnonzero(self._differ(low, high, j))):
                return self._tie(j, low[apart[0]], high[apart[0]])
        return None

    def tie_under_bound(self, count: Count, is_single: bool) -> str | None:
        """A crowd that a rule might cut through, and so beat the bound. `is_single` rules have one column."""
        rows = np.flatnonzero(count.weights)
        count = count.on(rows)
        for j in self._crowded(rows, self._may_beat(rows, count)).tolist():
            values = self._values(rows, j)
            for low, high, is_tied in self._weighty_crowds(values, j, len(rows)):
                x = values[: len(rows)]
                inside = (x >= low) & (x <= high)
                crowd, holds_origin = count.on(inside), self.origin is not None and low <= values[-1] <= high
                if not holds_origin and crowd.positive.all() == crowd.positive.any():
                    continue
                is_wrong = (x > high) != count.positive  # outside the crowd, if the risk rises with x
                outside = count.weights @ (is_wrong & ~inside), count.weights @ (~is_wrong & ~inside)
                levels, first, second = crowd.by_level(x[inside])
                main = (first + second).argmax()
                if is_single:
                    cuts = np.append(self._differ(levels[:-1], levels[1:], j), True)
                    fewest = np.add(outside, _errors_of_cuts(first, second, cuts)).min()
                elif len(levels) > 1 and first[main] + second[main] >= (1 - STRAYS) * crowd.weights.sum():
                    made = crowd.weights @ (crowd.is_error & (x[inside] == levels[main]))
                    fewest = min(outside) + min(made, first[main], second[main]) if is_tied else np.inf
                elif inside.mean() > LARGE and crowd.is_error.any() and self._repeats(rows[inside], j):
                    fewest = 0  # a rule may cut through the crowd in one group of rows alone
                else:
                    fewest = min(outside)
                if fewest < count.lower:
                    return self._tie(j, low, high)
        return None

    def code_blurs_a_group(self, count: Count) -> bool:
        """Whether a rule might beat the bound in which a second column outweighs a huge code.

        Such a rule leaves the coded column to decide the rows at one level of the second. But there the
        second's huge coefficient ties them.
        """
        rows, tolerance = np.flatnonzero(count.weights), self.tolerance
        if self.resolution > DEFAULT_RESOLUTION or self.X.shape[1] > MOST_PAIRED:
            return False
        reach = tolerance.spread / (BLURRED * self.resolution)
        for j in np.flatnonzero(largest_cells(self.X, tolerance.middle) > reach):
            x = dense(self.X[:, [j]])[:, 0]
            codes = np.sign(x - tolerance.middle[j]) * (np.abs(x - tolerance.middle[j]) > reach[j])
            for k in np.delete(np.arange(self.X.shape[1]), j) if codes[rows].any() else ():
                if _beats_at_a_level(count.on(rows), x[rows], codes[rows], dense(self.X[:, [k]])[rows, 0]):
                    return True
        return False

    def _may_beat(self, rows: np.ndarray, count: Count) -> np.ndarray:
        """A screen: all columns but those whose crowds are small, and whose cuts err too often elsewhere.

        Such a column makes more errors on a sample of the rows than the bound and a whole crowd weigh.
        """
        columns, tolerance = np.arange(self.X.shape[1]), self.tolerance
        if tolerance.near_steps is None or self.origin is not None:
            return columns
        sizes = tolerance.near_steps + 1
        is_small = (sizes <= LARGE * len(rows)) & ((BLURRED + 2) * tolerance.floor <= tolerance.near)
        needed = count.lower + sizes * count.weights.max()
        step = int(count.weights.sum() / (SAMPLED * needed.max(where=is_small, initial=count.lower)))
        is_cleared = np.zeros(len(columns), bool)
        if step > 1 and is_small.any():
            X, sample = self.X[rows[::step]], count.on(np.arange(0, len(rows), step))
            for j in columns[is_small]:
                is_cleared[j] = min(_errors_of_cuts(*sample.by_level(X[:, j])[1:], slice(None))) >= needed[j]
        return columns[~is_cleared]

    def _weighty_crowds(self, values: np.ndarray, j: int, rows: int) -> Iterator[tuple[float, float, bool]]:
        """The ends of each crowd of tied values, and of each very large one of blurred values."""
        ordered = np.sort(values)
        for reach, fewest in ((TIED, 0), (BLURRED, VERY_LARGE * rows)):
            low, high = self._crowds(ordered, j, reach)
            sizes = np.searchsorted(ordered, high, "right") - np.searchsorted(ordered, low)
            may_hide_a_row = sizes * self.tolerance.floor[j] > SELDOM * (high - low)
            for k in np.flatnonzero((sizes > fewest) & may_hide_a_row):
                yield low[k], high[k], reach == TIED

    def _crowds(self, ordered: np.ndarray, j: int, reach: float) -> np.ndarray:
        """(2, crowds) the least and the greatest value of each."""
        is_linked = np.diff(ordered) <= reach * self.tolerance.floor[j]
        ends = ordered[np.flatnonzero(np.diff(is_linked, prepend=False, append=False))].reshape(-1, 2).T
        return ends[:, self._differ(ends[0], ends[1], j)]

    def _differ(self, low: np.ndarray, high: np.ndarray, j: int) -> np.ndarray:
        """Whether values differ by more than their own rounding."""
        gaps, sizes = high - low, np.maximum(np.abs(low), np.abs(high))
        differ = gaps > 4 * self.tolerance.relative[j] * sizes
        for k in np.flatnonzero(differ & (gaps <= SAME_DIGITS * sizes)):
            differ[k] = _is_typed(low[k]) and _is_typed(high[k])
        return differ

    def _crowded(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A quick screen: those of the columns in which two values are within reach."""
        if self.resolution > DEFAULT_RESOLUTION or len(columns) == 0:
            return columns[:0]
        X = self.X if len(columns) == self.X.shape[1] else self.X[:, columns]
        origin = None if self.origin is None else self.origin[columns]
        gaps = least_gaps(X if len(rows) == X.shape[0] else X[rows], origin)
        return columns[gaps <= BLURRED * self.tolerance.floor[columns]]

    def _values(self, rows: np.ndarray, j: int) -> np.ndarray:
        """A column on some rows and then at the origin, with 0 in place of the residues of rounding."""
        values = (self._by_column[:, [j]].toarray()[:, 0] if sparse.issparse(self.X) else self.X[:, j])[rows]
        values = values if self.origin is None else np.append(values, self.origin[j])
        is_tiny = np.abs(values) <= self.tolerance.floor[j]
        tiny = np.unique(values[is_tiny & (values != 0)])
        if len(tiny) and _are_residues(tiny, self.tolerance.spread[j], self.tolerance.relative[j] / 4):
            values[is_tiny] = 0.0
        return values

    def _repeats(self, rows: np.ndarray, j: int) -> bool:
        """Whether some other column has one value in a tenth of these rows, and in two at least."""
        X = self.X[rows]
        if sparse.issparse(X) and X.shape[1] > 2 + 2 * X.nnz // len(rows):
            return True
        ordered, run = np.sort(np.delete(dense(X), j, axis=1), axis=0), max(1, len(rows) // 10)
        return bool((ordered[run:] == ordered[:-run]).any())

    def _tie(self, j: int, low: float, high: float) -> str:
        column = dense(self.X[:, [j]])[:, 0]
        return (
            f"column {self.names[j]!r} has values from {low:.15g} to {high:.15g}, which are too close to be "
            f"told apart beside its {column[np.abs(column - low).argmax()]:.15g}"
        )


def _beats_at_a_level(count: Count, x: np.ndarray, codes: np.ndarray, other: np.ndarray) -> bool:
    """For `code_blurs_a_group`. `codes` is +1 or -1 where x is a high or a low code, and otherwise 0."""
    is_plain, coded = codes == 0, count.on(codes != 0)
    levels, first, second = count.on(is_plain).by_level(other[is_plain])
    rising = second.cumsum() - second + first.sum() - first.cumsum()
    outside = {1: rising, -1: first.sum() + second.sum() - first - second - rising}
    is_shared = np.unique(other[is_plain], return_counts=True)[1] > 1
    for at in np.flatnonzero(is_shared & (np.minimum(outside[1], outside[-1]) < count.lower)):
        members = is_plain & (other == levels[at])
        group = count.on(members)
        by_cut = _errors_of_cuts(*group.by_level(x[members])[1:], slice(None))
        for slope, inside in zip((1, -1), by_cut, strict=True):
            sides = slope * codes[~is_plain]
            for direction in (1, -1):  # a coded row is free only where the other column opposes its code
                is_fixed = sides * direction * (other[~is_plain] - levels[at]) >= 0
                errors = outside[direction][at] + coded.weights @ (is_fixed & ((sides > 0) != coded.positive))
                if errors + min(inside, group.weights @ group.is_error) < count.lower:
                    return True
    return False


def _errors_of_cuts(first: np.ndarray, second: np.ndarray, cuts: np.ndarray | slice) -> tuple[float, float]:
    """The fewest errors of a rising and of a falling rule, cut before all levels or after one of `cuts`."""
    moved = np.append(0, np.cumsum(second - first)[cuts])
    return first.sum() + moved.min(), second.sum() - moved.max()


def _is_typed(value: float) -> bool:
    return float(f"{value:.{TYPED_DIGITS}g}") == value or float(value).is_integer()


def _are_residues(tiny: np.ndarray, spread: float, eps: float) -> bool:
    """Whether distinct values near 0 look like what is left of 0.1 + 0.2 - 0.3, or of sin(pi).

    Those are about eps times the column's other values. Differences have few bits. Others have both signs,
    or are one or two values, and are tiny in ordinary units too.
    """
    sizes = np.abs(tiny)
    if sizes.min() < 1e-6 * eps * spread or sizes.max() > 4096 * eps * spread or all(map(_is_typed, tiny)):
        return False
    if (np.frexp(tiny)[0] * 2**16 % 1 == 0).all():
        return True
    return bool(sizes.max() <= 5e4 * eps and (len(tiny) <= 2 or tiny[0] < 0 < tiny[-1]))
