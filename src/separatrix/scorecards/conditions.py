"""The yes/no conditions that a card may choose from."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import sparse

from separatrix.core.clock import Clock
from separatrix.core.errors import InputError, mention
from separatrix.scorecards.constraints import Constraints
from separatrix.scorecards.solver.rules import Rules
from separatrix.scorecards.solver.search import least_log_loss
from separatrix.table.design import Design
from separatrix.table.filling import GAP_LEVEL
from separatrix.table.inputs import Matrix

MOST_CANDIDATES = 1000
FEW_ROWS = 64  # with no more, many columns put the rows in the same order
LEEWAY = 0.25  # a cut may move this share of the way to the next quantile, to reach a round number
DAY = 86_400_000_000  # microseconds
OR_MISSING = " or missing"  # ends the text of the side that takes the gaps
QUARTILES = 3
MANY_LEVELS, MANY_SETS = 10, 10**7  # with more of both, the levels that tell least are left out
MOST_TAILS = 8  # over all columns, since the search's time grows as a power of the number of candidates
LEAST_TAIL_CASES = 10  # on each side of a cut in a tail
LEAST_STATISTIC = 10.0  # the best split of a tail of noise passes this under once in ten times
TAIL_LEEWAY = 2.0  # a cut may give up this much of its statistic, to reach a round number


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


class Candidates(NamedTuple):
    """A card can use each condition or its opposite."""

    conditions: list[Condition]
    met: np.ndarray  # (rows, conditions)
    rules: Rules
    levels_left_out: int
    is_whole: bool  # whether time allowed for every column


class _Proposal(NamedTuple):
    term: str
    condition: Condition
    is_cut: bool


def candidates(
    design: Design,
    X: Matrix,
    cases: np.ndarray,
    max_conditions: int,
    max_cuts: int | None,
    constraints: Constraints,
    clock: Clock,
) -> Candidates:
    """The conditions for some rows `X` of a design. `cases` (2, rows) holds their counts in each class.

    Without `max_cuts` the classes have a say: they add cuts in the tails, and thin out a large factor.
    Of conditions that split the rows alike only the first is kept, unless the constraints tell them apart.
    """
    X = X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)
    proposer, kept, columns, seen = _Proposer(design, X, cases, max_cuts, constraints), [], [], set()
    for proposal in proposer.proposals(clock):
        met = proposal.condition.met(X)
        split = np.packbits(met != met[0]).tobytes(), proposer.constrained(proposal.term)
        if any(split[0]) and split not in seen:
            seen.add(split)
            kept.append(proposal)
            columns.append(met)
        if len(kept) > MOST_CANDIDATES:
            raise InputError(
                f"The columns give over {MOST_CANDIDATES:,} conditions, too many to search; leave out some "
                f"columns, or lower {mention('max_cuts')}."
            )
    met = np.array(columns, bool).reshape(-1, X.shape[0]).T
    is_spare = [
        len(proposer.levels[term]) > MANY_LEVELS and term not in constraints.required for term, *_ in kept
    ]
    left_out = _weakest(met, cases, np.flatnonzero(is_spare), max_conditions) if max_cuts is None else []
    kept, met = [each for j, each in enumerate(kept) if j not in left_out], np.delete(met, left_out, axis=1)
    conditions = [each.condition for each in kept]
    return Candidates(conditions, met, _rules(kept, constraints), len(left_out), proposer.is_whole)


def _weakest(met: np.ndarray, cases: np.ndarray, spare: np.ndarray, max_conditions: int) -> list[int]:
    """As many of the `spare` candidates as put a proof out of reach, if chance would explain them."""
    excess = sum(math.comb(count, max_conditions) > MANY_SETS for count in range(met.shape[1] + 1))
    inside = np.einsum("ci,ij->cj", cases, met[:, spare])
    statistics = _likelihood_ratios(inside, np.maximum(cases.sum(axis=1)[:, None] - inside, 0))
    order = np.argsort(statistics.round(6), kind="stable")[:excess]
    return spare[order[statistics[order] < LEAST_STATISTIC]].tolist()


def _likelihood_ratios(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The statistic of each split, from (2, splits) counts of the classes on its two sides."""
    return 2 * (least_log_loss(*(inside + outside)) - least_log_loss(*inside) - least_log_loss(*outside))


def check_required(design: Design, weights: np.ndarray, constraints: Constraints) -> None:
    """Refuse a required term that gives no condition."""
    for term in constraints.required:
        columns = [j for j, owner in enumerate(design.term_of or design.names) if owner == term]
        if not any(np.ptp(_summed(design.matrix, (j,))[weights > 0]) for j in columns):
            raise InputError(
                f"{mention('require')} names {term!r}, which has one value in all rows; take it out."
            )


def level_conditions(design: Design) -> dict[str, list[str]]:
    """For each term, the conditions that name its levels. Only a factor has any."""
    factors = _factors(design)
    return {
        term: [level_text(term, level) for level in design.levels[term]] if term in factors else []
        for term in design.terms
    }


def level_text(factor: str, level: str) -> str:
    return f"{factor} is missing" if level == GAP_LEVEL else f"{factor} = {level}"


def _rules(proposals: list[_Proposal], constraints: Constraints) -> Rules:
    rules, directions = Rules.none(len(proposals)), constraints.directions
    first_cuts: dict[tuple[int, ...], int] = {}
    for j, (term, condition, is_cut) in enumerate(proposals):
        if term in constraints.required:
            rules.required[j] = 1 << constraints.required.index(term)
        if not is_cut:
            rules.signs[j] = directions.get(condition.text) or -directions.get(condition.opposite_text, 0)
        elif directions.get(term) != 0 and not constraints.both_ends:
            rules.signs[j] = directions.get(term, 0)
            rules.chains[j] = first_cuts.setdefault(condition.columns, j)
    return rules


class _Proposer:
    def __init__(
        self, design: Design, X: Matrix, cases: np.ndarray, max_cuts: int | None, constraints: Constraints
    ) -> None:
        self.design, self.X, self.cases, self.max_cuts = design, X, cases, max_cuts
        self.constraints, self.is_whole, self.dates = constraints, True, set(design.dates)
        self.weights, self.levels = cases.sum(axis=0), level_conditions(design)
        coding = design.coding or design.fills
        self.indicators = {term.column: term.indicator for term in coding.indicated} if coding else {}
        self.gaps_of = {indicator: column for column, indicator in self.indicators.items()}
        self.orders: set[tuple[bytes, str | None]] = set()
        self.tails: list[tuple[float, str, int, tuple[float, float]]] = []

    def constrained(self, term: str) -> str | None:
        """The term, if the constraints set it apart from the others."""
        is_directed = any(self.constraints.directions.get(name) for name in [term, *self.levels[term]])
        return term if is_directed or term in self.constraints.required else None

    def proposals(self, clock: Clock) -> Iterator[_Proposal]:
        """The conditions of one term after another, and then the cuts in the tails."""
        design, factors = self.design, _factors(self.design)
        for j, (term, name) in enumerate(zip(design.term_of or design.names, design.names, strict=True)):
            if term in self.constraints.barred or self.gaps_of.get(term) in self.constraints.barred:
                continue
            if term not in self.constraints.required and (not self.is_whole or clock.expired):
                self.is_whole = False
            elif term in self.gaps_of:
                yield _Proposal(
                    term, Condition(term, f"{self.gaps_of[term]} is not missing", (j,), 0.5), False
                )
            elif term not in factors:
                yield from (_Proposal(term, cut, True) for cut in self._cuts(term, j))
            elif name == design.terms[term][0]:
                levels = _levels(term, design.levels[term], factors[term], j)
                yield from (_Proposal(term, level, False) for level in levels)
        for _, term, j, gap in sorted(self.tails, key=lambda tail: -round(tail[0], 6))[:MOST_TAILS]:
            yield _Proposal(term, self._cut(j, gap), True)

    def _cuts(self, term: str, j: int) -> list[Condition]:
        """The column's cuts near its quantiles. Those in its tails are noted for later."""
        column, name, count = _summed(self.X, (j,)), self.design.names[j], self.max_cuts or QUARTILES
        known = ~self._is_gap(j) if name in self.indicators else slice(None)
        column, values = column[known], np.unique(column[known])
        if np.array_equal(values, [0, 1]) and name not in self.dates:
            return [self._with_gaps(Condition(f"{name} = 1", f"{name} = 0", (j,), 0.5))]
        ranks = values.searchsorted(column)
        is_few = len(column) <= FEW_ROWS and len(values) - 1 <= count
        if is_few and name not in self.indicators:  # its order then settles its splits
            if (order := (ranks.tobytes(), self.constrained(term))) in self.orders:
                return []
            self.orders.add(order)
        cuts = [self._cut(j, gap) for gap in _gaps(values, np.bincount(ranks, self.weights[known]), count)]
        if self.max_cuts is None and len(values) - 1 > count:
            cases = np.array([np.bincount(ranks, each) for each in self.cases[:, known]])
            for end in (values < cuts[0].cut, values >= cuts[-1].cut):
                if tail := _tail_gap(values[end], cases[:, end], self.constraints.directions.get(term, 0)):
                    self.tails.append((tail[0], term, j, tail[1]))
        return cuts

    def _cut(self, j: int, gap: tuple[float, float]) -> Condition:
        name = self.design.names[j]
        cut, shown = (
            _roundest_date(*gap) if name in self.dates else _roundest_number(*gap, self.design.eps[j])
        )
        return self._with_gaps(Condition(f"{name} >= {shown}", f"{name} < {shown}", (j,), cut))

    def _is_gap(self, j: int, X: Matrix | None = None) -> np.ndarray:
        indicator = self.design.names.index(self.indicators[self.design.names[j]])
        return _summed(self.X if X is None else X, (indicator,)) > 0

    def _with_gaps(self, condition: Condition) -> Condition:
        """The gaps were filled with one value, so they lie on one side of a cut. Its text says which."""
        if self.design.names[j := condition.columns[0]] not in self.indicators:
            return condition
        whole = self.design.matrix
        if condition.met(whole)[self._is_gap(j, whole)].any():
            return replace(condition, text=condition.text + OR_MISSING)
        return replace(condition, opposite_text=condition.opposite_text + OR_MISSING)


def _tail_gap(
    values: np.ndarray, cases: np.ndarray, direction: int
) -> tuple[float, tuple[float, float]] | None:
    """The likelihood ratio statistic of the best split of a tail, and the range (low, high] for its cut.

    `cases` (2, values) holds each class's counts. None if chance would explain every split.
    """
    below = np.cumsum(cases, axis=1)[:, :-1]
    above = np.cumsum(cases[:, ::-1], axis=1)[:, -2::-1]
    statistics = _likelihood_ratios(below, above)
    statistics[np.minimum(below.sum(axis=0), above.sum(axis=0)) < LEAST_TAIL_CASES] = 0
    statistics[direction * (above[1] * below[0] - above[0] * below[1]) < 0] = 0
    if statistics.max(initial=0) < LEAST_STATISTIC:
        return None
    best = statistics.argmax()
    worse = np.flatnonzero(np.r_[True, statistics < statistics[best] - TAIL_LEEWAY, True])
    first, last = worse[worse <= best][-1], worse[worse > best][0] - 1
    return float(statistics[best]), (float(values[first]), float(values[last]))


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
        text = level_text(factor, level)
        if len(levels) == 2:
            opposite = level_text(factor, levels[level == levels[0]])
        elif level == GAP_LEVEL:
            opposite = f"{factor} is not missing"
        else:
            opposite = f"{factor} != {level}{OR_MISSING if GAP_LEVEL in levels else ''}"
        if level in columns:
            yield Condition(text, opposite, (columns[level],), 0.5)
        else:
            yield Condition(text, opposite, tuple(columns.values()), 0.5, negated=True)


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
    end = np.datetime64(round(high * DAY), "us")
    for unit, shown in [("Y", "D"), ("M", "D"), ("D", "D"), ("m", "m"), ("s", "s")]:
        moment = end.astype(f"datetime64[{unit}]")
        if low < (cut := int(moment.astype("datetime64[us]").astype(np.int64)) / DAY) <= high:
            return cut, str(moment.astype(f"datetime64[{shown}]"))
    return high, str(end)


def _summed(X: Matrix, columns: tuple[int, ...]) -> np.ndarray:
    if len(columns) == 1 and sparse.issparse(X) and X.format == "csc":  # far quicker than indexing
        cells = slice(X.indptr[columns[0]], X.indptr[columns[0] + 1])
        return np.bincount(X.indices[cells], X.data[cells], X.shape[0]).astype(np.float64)
    return np.asarray(X[:, list(columns)].sum(axis=1)).ravel()
