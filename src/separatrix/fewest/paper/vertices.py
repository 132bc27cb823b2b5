"""The vertices of an arrangement of rows, by an angular sweep around every p - 2 of them.

The hyperplanes u that get a set of rows right form a cone. Its closure holds a u with p - 2 rows on the
plane, and among such u, which form a circle, one with a further row on it. At that vertex no row of the set
is wrong.

Every number carries a bound on its error. A row counts as wrong at a vertex only if it surely is; all others
that may lie on the plane are its tied rows. Arrays are (coordinates, rows). A row that may be zero, as one is
after its own elimination, has infinite errors: it is tied at every vertex from then on.
"""

from collections.abc import Callable, Iterator

import numpy as np

from separatrix.core.jit import kernel
from separatrix.fewest.paper.trial import rounding_of_sums
from separatrix.problem.weights import Weights
from separatrix.table.inputs import EPS

CLEAR = 256.0  # a row counts as non-zero if it is this many times its error
CELLS_PER_CALL = 1 << 21
SMALLEST_FLAT, MOST_FLATS = 6, 2000  # of those that are learnt
ERROR_MARGIN = 1.001  # covers the rounding in computing an error bound itself
ANGLE_MARGIN = 1.1  # covers that, and the second-order terms of an angle's error, which are under 2 / CLEAR
NEAR_HALF_TURN = 1.999999  # a range of angles that ends above this may wrap around, so it gets no bucket

Vertex = tuple[np.ndarray, np.ndarray]  # which rows are wrong, and which are tied


class Arrangement:
    """The search for vertices whose wrong rows weigh less than `target()`, which may fall meanwhile.

    Every hyperplane gets a weight of at least `bound(rows)` wrong among those rows. `pause` is called often.
    """

    def __init__(
        self,
        weights: Weights,
        target: Callable[[], int],
        bound: Callable[[np.ndarray], int],
        pause: Callable[[], None],
    ) -> None:
        self.weights, self.target, self.bound, self.pause = weights, target, bound, pause
        self._slack = rounding_of_sums(weights)
        self._known: set[bytes] = set()
        self._flats: tuple[np.ndarray, ...] = np.zeros(0, np.intp), np.zeros(1, np.intp), np.zeros(0)

    def vertices(self, a: np.ndarray, error: np.ndarray) -> Iterator[Vertex]:
        a, error = np.ascontiguousarray(a), np.ascontiguousarray(error)
        error = np.where(np.abs(a).sum(axis=0) > CLEAR * error.sum(axis=0), error, np.inf)
        if len(a) == 1:
            tied = np.isinf(error[0])
            yield from ((wrong & ~tied, tied) for wrong in (a[0] < 0, a[0] > 0))
            return
        for circle in self._circles(a, error, 0):
            self._learn(np.isinf(circle[1][0]))
            for wrong, tied in _sweep(*circle, self.weights, self.target):
                self.pause()
                self._learn(tied)
                yield wrong, tied

    def _learn(self, rows: np.ndarray) -> None:
        """Record the bound of a flat of many rows, so that its vertex is not met again for each pair."""
        if np.count_nonzero(rows) < SMALLEST_FLAT or len(self._known) >= MOST_FLATS:
            return
        if (key := np.packbits(rows).tobytes()) not in self._known:
            self._known.add(key)
            members, starts, bounds = self._flats
            members = np.append(members, np.flatnonzero(rows))
            bounds = np.append(bounds, self.bound(rows) / self.weights.per_float)
            self._flats = members, np.append(starts, len(members)), bounds

    def _circles(
        self, a: np.ndarray, error: np.ndarray, start: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows in two coordinates, for each choice of rows from `start` on that is worth a sweep."""
        p, n = a.shape
        unclear = np.count_nonzero(np.isinf(error[0]))
        if p == 2 or unclear == n:
            yield a[:2], error[:2]
            return
        rest, rest_error = np.empty((p - 1, n)), np.empty((p - 1, n))
        w, pivot = self.weights.floats, start
        while pivot < n and self.target() > 0:
            self.pause()
            end = min(n, pivot + 1 + CELLS_PER_CALL // n)
            enough = self.weights.doubt(self.target())[1] + self._slack if p == 3 else np.inf
            pivot = _next_pivot(a, error, w, self._flats, enough, pivot, end, rest, rest_error)
            if pivot < end:
                # The first row that touches a cone may be taken first, unless others vanish along with it.
                alone = np.count_nonzero(np.isinf(rest_error[0])) == unclear + 1
                yield from self._circles(rest, rest_error, pivot + 1 if alone else 0)
                pivot += 1


def _sweep(a: np.ndarray, error: np.ndarray, weights: Weights, target: Callable[[], int]) -> Iterator[Vertex]:
    """Turn a line through half a circle. Rows whose angles may be equal make a vertex and its opposite."""
    n = a.shape[1]
    low, high, flipped = np.empty(n), np.empty(n), np.empty(n, np.bool_)
    _angles(a, error, low, high, flipped)
    order = np.flatnonzero(np.isfinite(error[0]))
    order = order[np.argsort(low[order])]
    reach = np.maximum.accumulate(np.concatenate([[high[order].max(initial=0) - 2], high[order]]))
    starts = np.flatnonzero(low[order] > reach[:-1])
    if len(starts) == 0:
        yield np.zeros(n, bool), np.ones(n, bool)
        return
    if starts[0]:  # the first rows belong with the last, half a turn later
        flipped[order[: starts[0]]] ^= True
        order, starts = np.roll(order, -starts[0]), starts - starts[0]
    edges, flipped, integer_weights = np.append(starts, len(order)), flipped[order], weights.integers[order]
    up, down = (
        np.concatenate([[0], np.cumsum(integer_weights * side)])[edges] for side in (~flipped, flipped)
    )
    costs = np.concatenate([up[:-1] + down[-1] - down[1:], down[:-1] + up[-1] - up[1:]])
    promising = np.flatnonzero(costs < target())
    for k in promising[np.argsort(costs[promising], kind="stable")]:
        if costs[k] >= target():
            return
        opposite, group = divmod(k, len(starts))
        first, end = edges[group], edges[group + 1]
        wrong, tied = np.zeros(n, bool), np.isinf(error[0])
        wrong[order[:first]], wrong[order[end:]] = flipped[:first] == opposite, flipped[end:] != opposite
        tied[order[first:end]] = True
        yield wrong, tied


@kernel
def _next_pivot(
    a: np.ndarray,
    error: np.ndarray,
    w: np.ndarray,
    flats: tuple[np.ndarray, ...],
    enough: float,
    start: int,
    end: int,
    rest: np.ndarray,
    rest_error: np.ndarray,
) -> int:
    """Eliminate row after row into `rest`, until some angle may have at most `enough` weight wrong.

    Returns that row, or `end`. A histogram of the angles rules out most rows without a sort. A bucket's
    own rows are undecided there, but if they include a known flat, they cost at least its bound.
    """
    n = len(w)
    buckets = 16 + n
    low, high, flipped = np.empty(n), np.empty(n), np.empty(n, np.bool_)
    table, homes, credits = np.empty((buckets, 2)), np.empty(n, np.int64), np.empty(buckets + 1)
    for pivot in range(start, end):
        if error[0, pivot] == np.inf:
            continue
        _eliminate(a, error, pivot, rest, rest_error)
        if enough == np.inf:
            return pivot
        _angles(rest, rest_error, low, high, flipped)
        for b in range(buckets):
            table[b, 0] = table[b, 1] = 0.0
        for i in range(n):
            homes[i] = -1
            if high[i] < NEAR_HALF_TURN and int(low[i] * (buckets / 2)) == int(high[i] * (buckets / 2)):
                homes[i] = int(low[i] * (buckets / 2))
                table[np.uint64(homes[i]), np.uint64(flipped[i])] += w[i]
        up = down = 0.0  # the wrong weight for either side of the line
        for b in range(buckets):
            up, down = up + table[b, 1], down + table[b, 0]
        is_credited = False
        for b in range(buckets):
            spare = enough - min(up - table[b, 1], down - table[b, 0])
            if spare >= 0:
                if not is_credited:
                    _credit_flats(homes, flats, credits)
                    is_credited = True
                if max(credits[b], credits[-1]) <= spare:
                    return pivot
            up, down = up + (table[b, 0] - table[b, 1]), down - (table[b, 0] - table[b, 1])
    return end


@kernel
def _credit_flats(homes: np.ndarray, flats: tuple[np.ndarray, ...], credits: np.ndarray) -> None:
    """For each bucket, the largest bound of a flat with no row in another. `homes` is -1 for no bucket."""
    members, starts, bounds = flats
    for b in range(len(credits)):
        credits[b] = 0.0
    for k in range(len(bounds)):
        home = -1
        for at in range(starts[k], starts[k + 1]):
            other = homes[members[at]]
            if home >= 0 and other >= 0 and other != home:
                break
            home = max(home, other)
        else:
            credits[home] = max(credits[home], bounds[k])


@kernel
def _eliminate(
    a: np.ndarray, error: np.ndarray, pivot: int, rest: np.ndarray, rest_error: np.ndarray
) -> None:
    """Coordinates on the hyperplanes through row `pivot`, by eliminating its largest coordinate."""
    p, n = a.shape
    j = 0
    for k in range(p):
        if abs(a[k, pivot]) > abs(a[j, pivot]):
            j = k
    for out in range(p - 1):
        k = out + (out >= j)
        ratio = a[k, pivot] / a[j, pivot]
        doubt = (error[k, pivot] + abs(ratio) * error[j, pivot]) / (abs(a[j, pivot]) - error[j, pivot])
        doubt += 2 * EPS * abs(ratio) + 1e-300
        for i in range(n):
            rest[out, i] = a[k, i] - ratio * a[j, i]
            carried = error[k, i] + (abs(ratio) + doubt) * error[j, i] + doubt * abs(a[j, i])
            rest_error[out, i] = ERROR_MARGIN * carried + EPS * abs(a[k, i])
    for i in range(n):
        excess = 0.0
        for out in range(p - 1):
            excess += abs(rest[out, i]) - CLEAR * rest_error[out, i]
        if not excess > 0:
            for out in range(p - 1):
                rest_error[out, i] = np.inf


@kernel
def _angles(a: np.ndarray, error: np.ndarray, low: np.ndarray, high: np.ndarray, flipped: np.ndarray) -> None:
    """The range of angle of each row or, if `flipped`, of its negative. Half a turn is 2, and low < 2.

    The angle is measured along the square |x| + |y| = 1, which orders rows as the true angle does.
    """
    for i in range(len(low)):
        x, y = a[0, i], a[1, i]
        inverse = 1 / (abs(x) + abs(y))
        half = ANGLE_MARGIN * (error[0, i] + error[1, i]) * inverse + 8 * EPS
        start = 1 - (-x if y < 0 else x) * inverse - half
        flipped[i] = (y < 0) != (start < 0)
        low[i] = start + 2 if start < 0 else start
        high[i] = low[i] + 2 * half
