"""Sentences that say which rows are separated, in the user's own columns.

The simplest account that is true comes first: one column, then a factor's reference level, then cells of a
few discrete columns, and last a linear combination.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from separatrix.core.text import amount, date_text, series
from separatrix.data.matrices import dense
from separatrix.data.problem import Problem

MOST_CAUSES = 6
MOST_CELLS = 4
MOST_TERMS_SHOWN = 8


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
        self.X = sample.X if present.all() else sample.X[present]
        self.positive = sample.positive[present]
        self.weights = sample.weights[present]
        self.is_separated = np.isin(np.flatnonzero(present), separated)
        self.is_open = self.is_separated.copy()  # not yet accounted for
        self.groups: list[tuple[str, np.ndarray]] = []  # the first pure groups, each with its condition
        classes = [
            str(int(c) if isinstance(c, float) and c.is_integer() else c) for c in sample.classes.tolist()
        ]
        self.labels = wording.labels or (classes[0], classes[-1])

    def sentences(self, terms: Mapping[str, list[int]], culprits: list[str], theta: np.ndarray) -> list[str]:
        """`terms` gives each term's columns of Z, and theta is a separating hyperplane in the culprits."""
        if not culprits:
            return [f"Every row has {self._outcome(self.is_separated)}, so the intercept alone separates."]
        terms = {name: [j - self.problem.fit_intercept for j in its] for name, its in terms.items()}
        found = [text for name in culprits for text in self._of_term(name, terms[name])]
        if self.is_open.any():
            # The cells of an interaction are named by its factors, where the model has them.
            parts = [name.split(":") if set(name.split(":")) <= set(terms) else [name] for name in culprits]
            named = {name: its for name, its in terms.items() if any(name in part for part in parts)}
            found += self._cells(named) or [self._combination(theta)]
        found = [text[0].upper() + text[1:] + "." for text in found]
        if len(found) > MOST_CAUSES:
            found[MOST_CAUSES - 1 :] = [f"There are {len(found) - MOST_CAUSES + 1:,} more such groups."]
        return found

    def cross_table(self) -> list[tuple[str, ...]]:
        """After `sentences`: the outcomes in each group that they name, and in the other rows."""
        if not 0 < len(self.groups) <= MOST_CAUSES:
            return []
        others = ~np.any([rows for _, rows in self.groups], axis=0)
        name = self.wording.response
        table: list[tuple[str, ...]] = [
            ("", "failures", "successes") if name is None else (name, *self.labels)
        ]
        for condition, rows in [*self.groups, *[("other rows", others)] * bool(others.any())]:
            table.append((condition, *map(amount, np.bincount(self.positive[rows], self.weights[rows], 2))))
        return table

    def _column(self, j: int) -> np.ndarray:
        return dense(self.X[:, [j]])[:, 0]

    def _outcome(self, rows: np.ndarray) -> str:
        if self.wording.response is None:
            return "only successes" if self.positive[rows][0] else "only failures"
        return f"{self.wording.response} = {self.labels[int(self.positive[rows][0])]}"

    def _claim(self, rows: np.ndarray, condition: str) -> str:
        count = np.count_nonzero(rows)
        self.is_open &= ~rows
        if len(self.groups) <= MOST_CAUSES:
            self.groups.append((condition, rows))
        subject, verb = (
            ("the only row", "has")
            if count == 1
            else ("both rows" if count == 2 else f"all {count:,} rows", "have")
        )
        return f"{subject} with {condition} {verb} {self._outcome(rows)}"

    def _is_pure(self, rows: np.ndarray) -> bool:
        return bool(rows.any() and self.is_separated[rows].all() and np.ptp(self.positive[rows] * 1) == 0)

    def _equals(self, j: int, value: float) -> str:
        name = self.problem.sample.names[j]
        for factor in sorted(self.wording.references, key=len, reverse=True):
            dummy = re.fullmatch(re.escape(factor) + r"(?:=(.*)|\[(?:T\.)?([^]]*)\])", name, re.DOTALL)
            if dummy and value == 1:
                return f"{factor} = {dummy[1] or dummy[2]}"
        return f"{name} = {self._shown(name, value)}"

    def _shown(self, name: str, value: float) -> str:
        return date_text(value) if name in self.wording.dates else f"{value:.15g}"

    def _reference(self, term: str, columns: list[int]) -> str:
        if term in self.wording.references:
            return f"{term} = {self.wording.references[term]} (the reference level)"
        return f"{term} at its reference level" if len(columns) > 1 else self._equals(columns[0], 0)

    def _of_term(self, term: str, columns: list[int]) -> Iterator[str]:
        is_factor = len(columns) > 1 or term in self.wording.references
        at_reference = np.ones(len(self.positive), bool)
        for j in columns:
            x, name = self._column(j), self.problem.sample.names[j]
            at_reference &= x == 0
            is_factor &= bool(np.isin(x, (0, 1)).all())
            if claims := self._cut(j, x, is_factor):
                limit = self.limits[name]
                yield " and ".join(claims) + (
                    f", so the coefficient of {name} is {limit}" if "inf" in limit else ""
                )
        if is_factor and self._is_pure(at_reference) and self.is_open[at_reference].any():
            yield (
                self._claim(at_reference, self._reference(term, columns))
                + ", so no contrast with it is finite"
            )

    def _cut(self, j: int, x: np.ndarray, is_dummy: bool) -> list[str]:
        """The pure rows above and below a cut of this column, if that cut gets no row wrong."""
        name, claims = self.problem.sample.names[j], []
        for upper_class in (self.positive, ~self.positive):
            low, high = x[~upper_class].max(initial=-np.inf), x[upper_class].min(initial=np.inf)
            if not self.problem.fit_intercept:
                low, high = max(low, 0.0), min(high, 0.0)
            if low > high:
                continue
            for rows, sign, edge in ((x > low, ">", low), (x < high, "<", high)):
                if self._is_pure(rows) and self.is_open[rows].any() and not (is_dummy and sign == "<"):
                    is_one_value = np.ptp(x[rows]) == 0
                    claims.append(
                        self._claim(
                            rows,
                            self._equals(j, x[rows][0])
                            if is_one_value
                            else f"{name} {sign} {self._shown(name, edge)}",
                        )
                    )
        return claims

    def _cells(self, terms: Mapping[str, list[int]]) -> list[str]:
        """A sentence for each combination of values that the open rows have, if these are few."""
        columns = [j for its in terms.values() for j in its]
        if len(terms) > 4 or len(columns) * len(self.positive) > 2e7:
            return []
        values = dense(self.X[:, columns])
        cells = np.unique(values[self.is_open], axis=0)
        if len(cells) > MOST_CELLS or any(len(np.unique(column)) > 3 for column in values.T):
            return []
        groups = []
        for cell in cells:
            value_of, conditions = dict(zip(columns, cell, strict=True)), []
            for term, its in terms.items():
                levels = [self._equals(j, value_of[j]) for j in its if value_of[j]]
                conditions += levels or [self._reference(term, its)]
            if not self._is_pure(rows := (values == cell).all(axis=1)):
                return []
            groups.append((rows, series(conditions)))
        return [self._claim(*group) for group in groups]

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
        score = names[0]
        for name, factor in zip(names[1:], coef[used[1:]] / unit, strict=True):
            size = f"{abs(factor):.{digits}g}"
            score += f" {'+' if factor > 0 else '-'} {name if size == '1' else f'{size} * {name}'}"
        cut = -intercept / unit if abs(intercept) > 1e-9 * sizes.max() else 0.0
        above = self.is_separated & (self.positive == (unit > 0))
        sides = ((above, "above"), (self.is_separated & ~above, "below"))
        named = list(self.groups)  # a score is no cell of a table
        claims = [self._claim(rows, f"a score {side} that") for rows, side in sides if rows.any()]
        self.groups = named
        if any(name in self.wording.dates for name in names):
            score += ", with dates as days since 1970,"
        return f"the score {score} separates them at about {cut:.{digits}g}: {', and '.join(claims)}"
