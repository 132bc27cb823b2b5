"""Sentences that say which rows are separated, in the user's own columns.

The simplest account that is true comes first: one column, then a factor's reference level, then cells of a
few discrete columns, and last a linear combination.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from separatrix.core.text import series
from separatrix.problem.reduction import Problem
from separatrix.separation.conditions import (
    MOST_CAUSES,
    MOST_TERMS_SHOWN,
    Conditions,
    Group,
    all_of,
    as_sentences,
    cross_table,
)


@dataclass(frozen=True)
class Wording:
    """What the user calls things."""

    response: str | None = "y"  # None for counts of successes and failures
    labels: tuple[str, str] | None = None  # in place of the sorted classes
    references: Mapping[str, str] = field(default_factory=dict)  # each factor's level without a dummy
    has_estimates: bool = True
    dates: tuple[str, ...] = ()  # the columns that count days since 1970


class Causes:
    def __init__(
        self, problem: Problem, separated: np.ndarray, limits: Mapping[str, str], wording: Wording
    ) -> None:
        sample = problem.sample
        self.problem, self.limits, self.wording = problem, limits, wording
        present = sample.weights > 0
        self.conditions = Conditions(sample.X if present.all() else sample.X[present], sample.names, wording)
        self.positive = sample.positive[present]
        self.weights = sample.weights[present]
        self.is_separated = np.isin(np.flatnonzero(present), separated)
        self.is_open = self.is_separated.copy()  # not yet accounted for
        self.groups: list[Group] = []  # the first pure ones
        classes = [
            str(int(c) if isinstance(c, float) and c.is_integer() else c) for c in sample.classes.tolist()
        ]
        self.labels = wording.labels or (classes[0], classes[-1])

    def sentences(self, terms: Mapping[str, list[int]], culprits: list[str], theta: np.ndarray) -> list[str]:
        """`terms` gives each term's columns of Z, and theta is a separating hyperplane in the culprits."""
        if not culprits:
            return [f"Every row has {self._outcome(self.is_separated)}, so the intercept alone separates."]
        terms = {
            name: [j - self.problem.fit_intercept for j in positions] for name, positions in terms.items()
        }
        sentences = [text for name in culprits for text in self._of_term(name, terms[name])]
        if self.is_open.any():
            cells = self.conditions.cells(terms, culprits, self.is_open)
            are_pure = cells and all(self._is_pure(rows) for rows, _ in cells)
            sentences += [self._claim(*cell) for cell in cells] if are_pure else [self._combination(theta)]
        return as_sentences(sentences)

    def cross_table(self) -> list[tuple[str, ...]]:
        """After `sentences`: the outcomes in each group that they name, and in the other rows."""
        name = self.wording.response
        header = ("", "failures", "successes") if name is None else (name, *self.labels)
        return cross_table(header, self.groups, self.positive, self.weights)

    def _outcome(self, rows: np.ndarray) -> str:
        if self.wording.response is None:
            return "only successes" if self.positive[rows][0] else "only failures"
        return f"{self.wording.response} = {self.labels[int(self.positive[rows][0])]}"

    def _claim(self, rows: np.ndarray, condition: str) -> str:
        self.is_open &= ~rows
        if len(self.groups) <= MOST_CAUSES:
            self.groups.append((rows, condition))
        return all_of(int(rows.sum()), condition, self._outcome(rows))

    def _is_pure(self, rows: np.ndarray) -> bool:
        return bool(rows.any() and self.is_separated[rows].all() and np.ptp(self.positive[rows] * 1) == 0)

    def _of_term(self, term: str, columns: list[int]) -> Iterator[str]:
        is_factor = len(columns) > 1 or term in self.wording.references
        at_reference = np.ones(len(self.positive), bool)
        for j in columns:
            x, name = self.conditions.column(j), self.problem.sample.names[j]
            at_reference &= x == 0
            is_factor &= bool(np.isin(x, (0, 1)).all())
            if claims := self._cut(j, x, is_factor):
                limit = self.limits[name]
                yield " and ".join(claims) + (
                    f", so the coefficient of {name} is {limit}" if "inf" in limit else ""
                )
        if is_factor and self._is_pure(at_reference) and self.is_open[at_reference].any():
            yield (
                self._claim(at_reference, self.conditions.reference(term, columns))
                + ", so no contrast with it is finite"
            )

    def _cut(self, j: int, x: np.ndarray, is_dummy: bool) -> list[str]:
        """The pure rows above and below a cut of this column, if that cut gets no row wrong."""
        claims = []
        for upper_class in (self.positive, ~self.positive):
            low, high = x[~upper_class].max(initial=-np.inf), x[upper_class].min(initial=np.inf)
            if not self.problem.fit_intercept:
                low, high = max(low, 0.0), min(high, 0.0)
            if low > high:
                continue
            for rows, sign, edge in ((x > low, ">", low), (x < high, "<", high)):
                if self._is_pure(rows) and self.is_open[rows].any() and not (is_dummy and sign == "<"):
                    claims.append(self._claim(rows, self.conditions.beyond(j, x[rows], sign, edge)))
        return claims

    def _combination(self, theta: np.ndarray) -> str:
        coef, intercept = self.problem.hyperplane(theta)
        sizes = np.abs(coef * self.problem.scale)
        used = np.flatnonzero(sizes > 1e-9 * sizes.max())
        unit = coef[used[0]]
        names = [self.problem.sample.names[j] for j in used]
        if len(used) > MOST_TERMS_SHOWN:
            return (
                f"a linear combination of {series(names)} separates {np.count_nonzero(self.is_open):,} rows"
            )
        digits = 4 + int(np.log10(1 + np.abs(self.problem.shift[used + self.problem.fit_intercept]).max()))
        score = self.conditions.score(used, coef, digits)
        cut = -intercept / unit if abs(intercept) > 1e-9 * sizes.max() else 0.0
        above = self.is_separated & (self.positive == (unit > 0))
        sides = ((above, "above"), (self.is_separated & ~above, "below"))
        named = list(self.groups)  # a score is no cell of a table
        claims = [self._claim(rows, f"a score {side} that") for rows, side in sides if rows.any()]
        self.groups = named
        return f"the score {score} separates them at about {cut:.{digits}g}: {', and '.join(claims)}"
