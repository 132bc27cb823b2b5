"""The caller's table in fractions: its tolerance, its weights, and the rows that proofs speak of."""

import copy
import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import require
from separatrix.table.inputs import Sample


def exact(values: Any) -> np.ndarray:
    """Floats as the fractions that they are. NaN and infinity raise."""
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(values, float))


class ExactTable:
    """Row i is z_i = s_i (1, (x_i - centre) / scale), for one point and label, and weighs integer weights[i].

    Any centre and scale are a change of coordinates, under which margins and tau stay the same.
    """

    def __init__(self, claim: Certificate, sample: Sample, floor: np.ndarray | None = None) -> None:
        """A `floor` stands in for the resolution times each column's spread."""
        present = np.flatnonzero(sample.weights)
        self.X, self.has_intercept = sparse.csr_array(sample.X[present]), claim.fit_intercept
        self.ties_cost = claim.quantity == "n_co"
        self.width = self.has_intercept + self.X.shape[1]

        integer_weights, self.weight_unit = whole_weights(sample.weights[present])
        spreads = np.array([spread(column, integer_weights) for column in self._columns()])
        self.floor = exact(spreads) * Fraction(claim.resolution) if floor is None else floor
        self.relative = 4 * exact(sample.eps)
        self.centre, self.scale = self._coordinates(claim)

        self.points: dict[tuple[Any, Any], list[Any]] = {}  # a point's first row, and each label's weight
        for i, label in enumerate(sample.positive[present].tolist()):
            columns, values = self.cells(i)
            self.points.setdefault((tuple(columns), tuple(values)), [i, [0, 0]])[1][label] += integer_weights[
                i
            ]
        self.forced, rows = 0, []
        for i, by_label in self.points.values():
            shared = min(by_label) if self.ties_cost else 0  # no hyperplane gets both labels right
            columns, values = self.cells(i)
            near = np.abs(values) <= 0.99 * (claim.resolution * spreads[columns])
            if self.ties_cost and not self.has_intercept and near.all():  # it is on every hyperplane
                require((abs(exact(values)) <= self.floor[columns]).all(), "its numbers are too small")
                self.forced += sum(by_label)
                continue
            self.forced += shared
            rows += [(i, sign, w - shared) for sign, w in zip((-1, 1), by_label, strict=True) if w > shared]
        self.origin, self.signs, self.integer_weights = np.array(rows, object).reshape(-1, 3).T
        self.rows = np.arange(len(rows))
        self._row = cache(self._signed_row)

    def cells(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns in which one of the caller's rows is not zero, and its values there."""
        part = slice(self.X.indptr[i], self.X.indptr[i + 1])
        return self.X.indices[part], self.X.data[part]

    def block(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows z_i, and their delta."""
        require(((rows >= 0) & (rows < len(self.rows))).all(), "it names an unknown row")
        pairs = np.array([self._row(i) for i in rows.tolist()], object).reshape(-1, 2, self.width)
        return pairs[:, 0], pairs[:, 1]

    def part(self, rows: np.ndarray) -> "ExactTable":
        """Some of the rows, numbered from 0. Their cells, delta and weights stay as they are."""
        require(((rows >= 0) & (rows < len(self.rows))).all(), "it names an unknown row")
        part = copy.copy(self)
        part.origin, part.signs = self.origin[rows], self.signs[rows]
        part.integer_weights, part.rows = self.integer_weights[rows], np.arange(len(rows))
        part._row = cache(part._signed_row)
        return part

    def weight(self, integer_weights: int) -> int | float:
        return (
            int(integer_weights * self.weight_unit)
            if self.weight_unit.denominator == 1
            else float(integer_weights * self.weight_unit)
        )

    def _signed_row(self, i: int) -> tuple[np.ndarray, np.ndarray]:
        x = exact(self.X[[self.origin[i]]].toarray()[0])
        z, delta = (x - self.centre) / self.scale, (self.floor + self.relative * abs(x)) / self.scale
        if self.has_intercept:
            z, delta = np.append(exact([1]), z), np.append(exact([0]), delta)
        return self.signs[i] * z, delta

    def _columns(self) -> Iterator[np.ndarray]:
        X = self.X.tocsc()
        return (X[:, [j]].toarray()[:, 0] for j in range(X.shape[1]))

    def _coordinates(self, claim: Certificate) -> tuple[np.ndarray, np.ndarray]:
        centre, scale = getattr(claim, "centre", None), getattr(claim, "scale", None)
        if centre is None or scale is None:  # version 1 leaves them to a rule
            centre, scale = np.zeros((2, self.X.shape[1]))
            for j, x in enumerate(self._columns()):
                values = np.unique(x)
                middle = values[len(values) // 2] if 2 * np.count_nonzero(x) > len(x) else 0.0
                centre[j] = middle * self.has_intercept
                size = max(_median_distance(values), abs(middle - centre[j]))
                scale[j] = 2.0 ** max(math.frexp(size)[1], -480)
        fits = centre.shape == scale.shape == self.X.shape[1:] and (np.frexp(scale)[0] == 0.5).all()
        require(fits and (self.has_intercept or not centre.any()), "its coordinates are not sound")
        return exact(centre), exact(scale)


def whole_weights(weights: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """The integer weights, and their unit."""
    given = exact(weights)
    unit = Fraction(math.gcd(*(w.numerator for w in given)), math.lcm(*(w.denominator for w in given)))
    return np.array([int(w / unit) for w in given], object), unit


def spread(x: np.ndarray, weights: np.ndarray) -> float:
    """A column's spread once its wild cells are set aside. It is defined in float64."""
    return _median_distance(ordinary_values(x, weights))


def ordinary_values(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The distinct values that are not wild, rising."""
    order = np.argsort(x)
    starts = np.flatnonzero(np.diff(x[order], prepend=-np.inf))
    x, weights = x[order][starts], np.add.reduceat(weights[order], starts)  # the distinct values
    while True:
        size, total = _median_distance(x), weights.sum()
        reach = size / 1000
        distances = np.abs(x - x[np.argmax(2 * np.cumsum(weights) >= total)])
        wild, near = distances > reach, (distances > 0) & (distances <= reach)
        if not 0 < weights[wild].sum() <= min(Fraction(total, 4), weights[near].sum()):
            wild, codes = np.abs(x) > reach, x[np.abs(x) <= reach]
            if not (wild.any() and len(x) <= 12 and len(codes) >= 2):
                return x
            if not ((codes % 1 == 0).all() or 1e-6 <= np.ptp(codes) <= 1e-6 * size):
                return x
        x, weights = x[~wild], weights[~wild]


def _median_distance(values: np.ndarray) -> float:
    distances = np.abs(values - np.median(values))
    return float(np.median(distances[distances > 0]) if len(values) > 1 else abs(values[0]))
