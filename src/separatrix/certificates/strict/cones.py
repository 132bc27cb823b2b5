"""The rows of each family's cone, written out one by one, and the observations that its strict rows separate.

A difference of two cells is rounded to float64, which moves it by at most an eighth of its tolerance.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.certificates.strict.table import ordinary_values, spread, whole_weights
from separatrix.table.families import Observations
from separatrix.table.inputs import EPS, Sample

MOST_PAIRS_PER_ROW = 8

Row = dict[int, float]  # the cells that may not be zero
Separated = Callable[[set[int]], Iterable[int]]  # from the positions of the strict rows


class ExactCone:
    """`sample` has the rows, all of one class, and `floor` the fixed part of each column's delta."""

    def __init__(self, observed: Observations, resolution: float) -> None:
        X, self.observed = sparse.csr_array(observed.X), observed
        self.n, self.p = X.shape
        self.y = observed.y.tolist()
        self.x = [
            dict(zip(X.indices[a:b].tolist(), X.data[a:b].tolist(), strict=True))
            for a, b in zip(X.indptr, X.indptr[1:], strict=False)
        ]
        self.strata: dict[int, list[int]] = defaultdict(list)
        for i, stratum in enumerate([0] * self.n if observed.strata is None else observed.strata.tolist()):
            self.strata[stratum].append(i)
        self.stratum_of = {i: members for members in self.strata.values() for i in members}

        self.middle: Row = {}
        weights, by_column, floors = whole_weights(observed.weights)[0], X.tocsc(), []
        for j in range(self.p):
            column = by_column[:, [j]].toarray()[:, 0]
            if 2 * np.count_nonzero(column) > self.n:
                values = ordinary_values(column, weights)
                self.middle[j] = values[len(values) // 2]
            floors.append(_floor(resolution, spread(column, weights), observed.eps[j], self.middle.get(j, 0)))

        rows, columns, self.separated = getattr(self, f"_{observed.family}")()
        self.floor = np.array([_floor(resolution, 1, EPS, 0) if j is None else floors[j] for j in columns])
        cells = np.array([(i, j, v) for i, row in enumerate(rows) for j, v in row.items() if v]).reshape(
            -1, 3
        )
        A = sparse.csr_array((cells[:, 2], tuple(cells[:, :2].T.astype(int))), (len(rows), len(columns)))
        eps = np.array([EPS if j is None else observed.eps[j] for j in columns])
        self.sample = Sample(
            A, ("",) * len(eps), eps, np.array([True]), np.ones(len(rows), bool), np.ones(len(rows))
        )

    def _multinomial(self) -> tuple[list[Row], list[Any], Separated]:
        columns, classes = self._with_intercept(), range(max(self.y) + 1)
        pairs = [(i, k) for i in range(self.n) for k in classes if k != self.y[i]]

        def block(i: int, k: int) -> Row:
            return _moved(self._point(i), (k - 1) * len(columns)) if k else {}

        rows = [_minus(block(i, self.y[i]), block(i, k)) for i, k in pairs]
        return rows, columns * max(self.y), lambda strict: (pairs[r][0] for r in strict)

    def _ordinal(self) -> tuple[list[Row], list[Any], Separated]:
        y, cuts = self.y, max(self.y)
        scores = [_moved(_minus(x, self.middle), cuts) for x in self.x]
        owned = [(i, _minus({y[i]: 1.0}, scores[i])) for i in range(self.n) if y[i] < cuts]
        owned += [(i, _minus(scores[i], {y[i] - 1: 1.0})) for i in range(self.n) if y[i] > 0]

        def separated(strict: set[int]) -> Iterable[int]:
            owners = [owned[r][0] for r in strict]
            return range(self.n) if any(0 < y[i] < cuts for i in owners) else owners

        return [row for _, row in owned], [*[None] * cuts, *range(self.p)], separated

    def _poisson(self) -> tuple[list[Row], list[Any], Separated]:
        if self.observed.strata is None:
            rows, columns = [_minus({}, self._point(i)) for i in range(self.n)], self._with_intercept()
        else:
            leaders = {
                s: next((i for i in members if self.y[i]), members[0]) for s, members in self.strata.items()
            }
            start = int(not all(self.y[i] for i in leaders.values()))
            rows, columns = [], [*[None] * start, *range(self.p)]
            for i, stratum in enumerate(self.observed.strata.tolist()):
                free = {} if self.y[leaders[stratum]] else {0: 1.0}
                rows.append(free | _moved(_minus(self.x[leaders[stratum]], self.x[i]), start))
        rows += [_minus({}, rows[i]) for i in range(self.n) if self.y[i]]
        return rows, columns, lambda strict: strict

    def _conditional(self) -> tuple[list[Row], list[Any], Separated]:
        y, x, controls = self.y, self.x, {}
        threshold_of: dict[int, int] = {}  # like `controls`, by the first row of a stratum
        for members in self.strata.values():
            controls[members[0]] = [i for i in members if not y[i]]
            count = len(controls[members[0]])
            if count * (len(members) - count) > MOST_PAIRS_PER_ROW * len(members):
                threshold_of[members[0]] = len(threshold_of)
        start, firsts = len(threshold_of), [self.stratum_of[i][0] for i in range(self.n)]
        owned: list[tuple[tuple[int, ...], Row]] = [
            ((i, j), _moved(_minus(x[i], x[j]), start))
            for i, first in enumerate(firsts)
            if y[i] and first not in threshold_of
            for j in controls[first]
        ]
        for i, first in enumerate(firsts):
            if first in threshold_of:
                above = {threshold_of[first]: -1.0} | _moved(_minus(x[i], x[first]), start)
                owned.append(((i,), above if y[i] else _minus({}, above)))

        def separated(strict: set[int]) -> Iterable[int]:
            tied = {i for r, (members, _) in enumerate(owned) if r not in strict for i in members}
            return {i for members, _ in owned for i in members} - tied

        return [row for _, row in owned], [*[None] * start, *range(self.p)], separated

    def _cox(self) -> tuple[list[Row], list[Any], Separated]:
        assert self.observed.times is not None
        y, x, times = self.y, self.x, self.observed.times.tolist()
        entries = [-math.inf] * self.n if self.observed.entries is None else self.observed.entries.tolist()
        parents: dict[int, list[int]] = {}  # in the order of time
        for members in self.strata.values():
            leaders: list[int] = []
            for i in sorted(members, key=lambda i: (times[i], not y[i], entries[i])):
                parents[i], count = [], len(leaders)
                while count and times[leaders[count - 1]] > entries[i]:
                    parents[i].append(leaders[count - 1])
                    count = bisect_right(leaders, entries[leaders[count - 1]], key=times.__getitem__)
                if y[i] and (not leaders or times[leaders[-1]] < times[i]):
                    leaders.append(i)
        links = [(i, parent) for i in range(self.n) for parent in parents[i]]
        rows = [_minus(x[parent], x[i]) for i, parent in links]
        rows += [_minus(x[i], x[parent]) for i, parent in links if y[i] and times[i] == times[parent]]

        def separated(strict: set[int]) -> Iterable[int]:
            below = {links[r] for r in strict}
            latest: dict[int, float] = {}  # the last time at which a row scores below the event
            for i, own in parents.items():
                ends = (times[parent] if (i, parent) in below else latest[parent] for parent in own)
                latest[i] = max(ends, default=-math.inf)
            return [i for i in range(self.n) if latest[i] > entries[i]]

        return rows, list(range(self.p)), separated

    def _with_intercept(self) -> list[Any]:
        return [None, *range(self.p)] if self.observed.fit_intercept else [*range(self.p)]

    def _point(self, i: int) -> Row:
        if not self.observed.fit_intercept:
            return self.x[i]
        return {0: 1.0} | _moved(_minus(self.x[i], self.middle), 1)


def _floor(resolution: float, size: float, eps: float, middle: float) -> Fraction:
    return Fraction(resolution) * Fraction(size) + 8 * Fraction(eps) * (
        Fraction(abs(middle)) + Fraction(size)
    )


def _minus(a: Row, b: Row) -> Row:
    return {j: a.get(j, 0.0) - b.get(j, 0.0) for j in a | b}


def _moved(row: Row, start: int) -> Row:
    return {start + j: value for j, value in row.items()}
