"""The yes/no conditions that a card may choose from. They come from the predictors, not the outcome."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from scipy import sparse

from separatrix.core.clock import Clock
from separatrix.core.errors import InputError, mention
from separatrix.table.design import Design
from separatrix.table.inputs import Matrix

MOST_CANDIDATES = 1000
FEW_ROWS = 64  # with no more, many columns put the rows in the same order
LEEWAY = 0.25  # a cut may move this share of the way to the next quantile, to reach a round number


@dataclass(frozen=True)
class Condition:
    """Met where some `columns` of the design add up to `cut` or more; if `negated`, where they do not."""

    text: str
    opposite_text: str
    columns: tuple[int, ...]
    cut: float
    negated: bool = False

    def opposite(self) -> "Condition":
        return replace(self, text=self.opposite_text, opposite_text=self.text, negated=not self.negated)

    def met(self, X: Matrix) -> np.ndarray:
        return (_summed(X, self.columns) >= self.cut) != self.negated


def candidates(
    design: Design, X: Matrix, weights: np.ndarray, max_cuts: int, clock: Clock
) -> tuple[list[Condition], np.ndarray, bool]:
    """The conditions for some rows `X` of a design, which rows meet them, and whether time allowed for all.

    A card can use a condition or its opposite. Of those that split the rows alike, only the first is kept.
    """
    X = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
    conditions, columns, seen, is_whole = [], [], {bytes(-(-len(weights) // 8))}, True
    for proposals in _proposals(design, X, weights, max_cuts):
        if clock.expired:
            is_whole = False
            break
        for condition in proposals:
            met = condition.met(X)
            if (split := np.packbits(met != met[0]).tobytes()) not in seen:
                seen.add(split)
                conditions.append(condition)
                columns.append(met)
            if len(conditions) > MOST_CANDIDATES:
                cause = f"The columns give over {MOST_CANDIDATES:,} conditions, too many to search; "
                cure = "leave out some columns, or lower "
                raise InputError(f"{cause}{cure}{mention('max_cuts')}.")
    return conditions, np.array(columns, bool).reshape(-1, len(weights)).T, is_whole


def _proposals(
    design: Design, X: Matrix, weights: np.ndarray, max_cuts: int
) -> Iterator[Iterable[Condition]]:
    """The conditions of one term after another."""
    factors, dates, are_equal = _factors(design), set(design.dates), not np.ptp(weights)
    orders: set[bytes] = set()
    for j, name in enumerate(design.names):
        if design.term_of and (term := design.term_of[j]) in factors:
            if name == design.terms[term][0]:
                yield _levels(term, design.levels[term], factors[term], j)
            continue
        column = _summed(X, (j,))
        values, mass = np.unique(column, return_counts=True)
        if len(column) <= FEW_ROWS and len(values) - 1 <= max_cuts:  # its order then settles its splits
            if (order := values.searchsorted(column).tobytes()) in orders:
                yield ()
                continue
            orders.add(order)
        if not are_equal:
            mass = np.bincount(np.unique(column, return_inverse=True)[1], weights)
        gaps = _gaps(values, mass, max_cuts)
        if name in dates:
            yield [_at_least(name, j, *_roundest_date(*gap)) for gap in gaps]
        elif np.array_equal(values, [0, 1]):
            yield [Condition(f"{name} = 1", f"{name} = 0", (j,), 0.5)]
        else:
            yield [_at_least(name, j, *_roundest_number(*gap, design.eps[j])) for gap in gaps]


def _factors(design: Design) -> dict[str, list[str]]:
    """For each term that is a factor coded by dummies, the levels that have one, in the columns' order."""
    factors = {}
    for term, names in design.terms.items():
        levels = design.levels.get(term, ())
        if len(names) < len(levels):
            levels = tuple(level for level in levels if level != design.references.get(term))
        if len(names) == len(levels):
            factors[term] = list(levels)
    return factors


def _levels(factor: str, levels: tuple[str, ...], coded: list[str], first: int) -> Iterator[Condition]:
    """The `coded` levels have the columns from `first` on. The reference level is where those are all 0."""
    columns = dict(zip(coded, itertools.count(first)))
    for level in levels:
        text = f"{factor} = {level}"
        opposite = f"{factor} = {levels[level == levels[0]]}" if len(levels) == 2 else f"{factor} != {level}"
        if level in columns:
            yield Condition(text, opposite, (columns[level],), 0.5)
        else:
            yield Condition(text, opposite, tuple(columns.values()), 0.5, negated=True)


def _at_least(name: str, column: int, cut: float, shown: str) -> Condition:
    return Condition(f"{name} >= {shown}", f"{name} < {shown}", (column,), cut)


def _gaps(values: np.ndarray, weights: np.ndarray, max_cuts: int) -> list[tuple[float, float]]:
    """For each quantile of the sorted `values`, the range (low, high] in which its cut may lie."""
    if len(values) - 1 <= max_cuts:
        spans = [(i, i) for i in range(len(values) - 1)]
    else:
        below, spans = np.cumsum(weights)[:-1] / weights.sum() * (max_cuts + 1), []
        for quantile in range(1, max_cuts + 1):
            distance = np.abs(below - quantile)
            near = np.flatnonzero(distance <= max(LEEWAY, distance.min()))
            spans.append((near[0], near[-1]))
    return [(float(values[first]), float(values[last + 1])) for first, last in spans]


def _roundest_number(low: float, high: float, eps: float) -> tuple[float, str]:
    """The number in (low, high] with the fewest digits, and its text. A float32 0.7 counts as 0.7."""
    narrow = np.float32 if eps == np.finfo(np.float32).eps and max(-low, high) < 1e38 else np.float64
    start, end = Fraction(str(narrow(low))), Fraction(str(narrow(high)))
    top = math.floor(math.log10(max(-low, high)))
    steps = (digit * Fraction(10) ** power for power in range(top + 1, top - 18, -1) for digit in (5, 1))
    for step in steps:
        first, last = start // step + 1, end // step
        shown = float(step * min(max(round((start + end) / 2 / step), first), last)) if first <= last else low
        if first <= last and low < (cut := min(shown, float(narrow(shown)))) <= high:
            return cut, repr(shown).removesuffix(".0")
    return high, repr(high)


def _roundest_date(low: float, high: float) -> tuple[float, str]:
    """The first of a year or a month, or else a day or a time, in (low, high] days since 1970."""
    day = 86_400_000_000
    end = np.datetime64(round(high * day), "us")
    for unit, shown in [("Y", "D"), ("M", "D"), ("D", "D"), ("m", "m"), ("s", "s")]:
        moment = end.astype(f"datetime64[{unit}]")
        if low < (cut := int(moment.astype("datetime64[us]").astype(np.int64)) / day) <= high:
            return cut, str(moment.astype(f"datetime64[{shown}]"))
    return high, str(end)


def _summed(X: Matrix, columns: tuple[int, ...]) -> np.ndarray:
    if len(columns) == 1 and sparse.issparse(X) and X.format == "csc":  # far quicker than indexing
        cells = slice(X.indptr[columns[0]], X.indptr[columns[0] + 1])
        return np.bincount(X.indices[cells], X.data[cells], X.shape[0]).astype(np.float64)
    return np.asarray(X[:, list(columns)].sum(axis=1)).ravel()
