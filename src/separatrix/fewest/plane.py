"""Halfspace depths in the plane, by a sweep of the directions around each point.

A row is right for the directions of an open arc: half a circle, less the angle under which its tolerance is
seen from the point. The depth is the weight that the most covered direction lacks. A sweep over slightly
longer arcs gives a lower bound, and a count of the rows in its best direction gives an upper one.
"""

from typing import NamedTuple

import numpy as np

from separatrix.core.jit import kernel
from separatrix.problem.false_ties import BLURRED
from separatrix.problem.hidden_columns import FAR_WILD
from separatrix.problem.resolution import CACHED_CELLS, Tolerance, check_resolution, least_gaps
from separatrix.table.inputs import DEFAULT_RESOLUTION, EPS

QUARTER = 2.0**60  # of a turn, as an integer angle
TURN = 2**62 - 1  # a mask that takes whole turns off
ROUNDING = 2**13  # bounds the error of an integer angle
WIDEST = 1e100  # of values, and of the inverses of scales, so that no product overflows


class _Cloud(NamedTuple):
    """Rows in two columns, of which cell j is known to within floor_j + relative_j |x_j|."""

    X: np.ndarray
    weights: np.ndarray  # integers, so that their sums are exact
    scale: np.ndarray  # of each column, under which the directions are evenly spread
    floor: np.ndarray
    relative: np.ndarray


def swept_depths(
    X: np.ndarray, weights: np.ndarray, points: np.ndarray, eps: np.ndarray, resolution: float
) -> tuple[np.ndarray, np.ndarray]:
    """For one or two columns and positive integer weights: each point's depth, and whether that is proved.

    Most depths rest on no tie, and so hold for any spread up to the columns' ranges. The others are swept
    again at the true tolerance, unless a tie might be false.
    """
    check_resolution(resolution)
    lowest, highest = np.array([(column.min(), column.max()) for column in X.T]).T
    sizes = np.maximum(-lowest, highest)
    ranges = np.where(lowest < highest, highest - lowest, sizes)
    if not (ranges.min() > 1 / WIDEST and max(sizes.max(), np.abs(points).max()) < WIDEST):
        return np.zeros(len(points), weights.dtype), np.zeros(len(points), bool)
    lower, upper = _bounds(_Cloud(X, weights, ranges, resolution * ranges, 4 * eps), points, ties=False)
    if len(tied := np.flatnonzero(lower < upper)):
        tolerance = Tolerance.of(X, eps, resolution, (weights / weights.max()).astype(float))
        if resolution <= DEFAULT_RESOLUTION:
            tied = tied[_ties_are_true(X, points[tied], tolerance, ranges)]
        if tolerance.spread.min() > 1 / WIDEST:
            cloud = _Cloud(X, weights, tolerance.spread, tolerance.floor, tolerance.relative)
            lower[tied], upper[tied] = _bounds(cloud, points[tied], ties=True)
    return upper, lower == upper


def _ties_are_true(X: np.ndarray, points: np.ndarray, tolerance: Tolerance, ranges: np.ndarray) -> np.ndarray:
    """For each point: no cell is wild, and no two values that differ, its own included, are near a tie."""
    reach = BLURRED * (tolerance.floor + np.spacing(np.abs(points)))
    is_clear = (least_gaps(X, None) > reach) & (ranges < FAR_WILD / 2 * tolerance.spread)
    for j, column in enumerate(X.T):
        levels, own = np.concatenate([[-np.inf], np.unique(column), [np.inf]]), points[:, j]
        above = np.searchsorted(levels, own)
        gaps = np.minimum(levels[above] - own, own - levels[above - 1])
        is_clear[:, j] &= (gaps <= 4 * EPS * np.abs(own)) | (gaps > reach[:, j])
    return is_clear.all(axis=1)


def _bounds(cloud: _Cloud, points: np.ndarray, *, ties: bool) -> np.ndarray:
    """(2, points) integer weights between which each depth lies.

    Without `ties`, the lower bound leaves the floor out. So it holds for any smaller floor too.
    """
    X, weights, scale, floor, relative = cloud
    lenient = floor * ties
    if X.shape[1] == 1:  # a column of zeros adds only directions that do no better
        X, points = (np.column_stack([values, np.zeros(len(values))]) for values in (X, points))
        scale, floor, lenient, relative = (np.append(part, 1.0) for part in (scale, floor, lenient, relative))
    X, points = np.ascontiguousarray(X), np.ascontiguousarray(points)
    inverse = np.ldexp(1.0, -np.frexp(scale)[1])
    listed = weights[:1] if (weights == weights[0]).all() else weights
    changes = np.concatenate([-listed, listed])  # at the arcs' ends, and at their starts
    bits, step = (len(changes) - 1).bit_length(), 1 + 2 * CACHED_CELLS // len(X)
    bounds, total = np.empty((2, len(points)), weights.dtype), weights.sum()
    for i in range(0, len(points), step):
        some = points[i : i + step]
        keys, is_chosen = np.empty((len(some), 2 * len(X)), np.int64), np.empty((len(some), len(X)), bool)
        _arcs(X, some, inverse, lenient, relative, len(listed), bits, keys, is_chosen)
        keys.sort()
        covered = changes.take(keys & (2**bits - 1))
        best, each = covered.cumsum(axis=1, out=covered).argmax(axis=1), np.arange(len(some))
        bounds[0, i : i + step] = total - is_chosen @ weights - covered[each, best]
        first, last = keys[each, best], keys[each, (best + 1) % (2 * len(X))]
        _not_right(
            X, some, inverse, floor, relative, (first + ((last - first) & TURN) // 2) & TURN, is_chosen
        )
        bounds[1, i : i + step] = is_chosen @ weights
    return bounds


@kernel
def _arcs(
    X: np.ndarray,
    points: np.ndarray,
    inverse: np.ndarray,
    floor: np.ndarray,
    relative: np.ndarray,
    listed: int,
    bits: int,
    keys: np.ndarray,
    wraps: np.ndarray,
) -> None:
    """Fill in the angles of the arcs' starts and then their ends, and which arcs hold the angle zero.

    An angle is a distance along the square |u| + |v| = 1. Its last `bits` give way to its place among the
    changes of weight, of which one is `listed` for each row, or one for all.
    """
    rows, slack, leading = len(X), ROUNDING + (2 << bits), TURN - ((1 << bits) - 1)
    for k in range(len(points)):
        for i in range(rows):
            u, v = (X[i, 0] - points[k, 0]) * inverse[0], (X[i, 1] - points[k, 1]) * inverse[1]
            du = 0.999 * (floor[0] + relative[0] * abs(X[i, 0])) * inverse[0]
            dv = 0.999 * (floor[1] + relative[1] * abs(X[i, 1])) * inverse[1]
            start = end = 0  # a row at the point is never right
            if abs(u) > du or abs(v) > dv:
                du, dv = np.copysign(du, -v), np.copysign(dv, u)  # to the corner that is ahead in the turn
                ahead, behind = (v + dv) / (abs(u + du) + abs(v + dv)), (v - dv) / (abs(u - du) + abs(v - dv))
                start = (int(QUARTER * (ahead - 1 if u + du >= 0 else 1 - ahead)) - slack) & leading
                end = (int(QUARTER * (behind + 1 if u - du >= 0 else -1 - behind)) + slack) & leading
            place = min(i, listed - 1)
            keys[k, i], keys[k, rows + i], wraps[k, i] = start + listed + place, end + place, start > end


@kernel
def _not_right(
    X: np.ndarray,
    points: np.ndarray,
    inverse: np.ndarray,
    floor: np.ndarray,
    relative: np.ndarray,
    angles: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill in which rows count against the hyperplane through each point, whose normal has that angle."""
    for k in range(len(points)):
        quarters = angles[k] / QUARTER
        a = (abs(quarters - 2) - 1) * inverse[0]
        b = (1 - abs(quarters - 1) if quarters < 2 else abs(quarters - 3) - 1) * inverse[1]
        for i in range(len(X)):
            first, second = a * (X[i, 0] - points[k, 0]), b * (X[i, 1] - points[k, 1])
            tau = abs(a) * (floor[0] + relative[0] * abs(X[i, 0]))
            tau += abs(b) * (floor[1] + relative[1] * abs(X[i, 1]))
            counts[k, i] = not first + second > tau + 6 * EPS * (abs(first) + abs(second) + tau)
