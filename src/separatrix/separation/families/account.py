"""Sentences that say why a family's estimate does not exist.

The simplest account that is true comes first: a level or the end of one column, then cells of a few discrete
columns, and last a linear score. A family says what in a group of rows separates it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from separatrix.problem.cones.cone import Cone
from separatrix.separation.causes import Wording
from separatrix.separation.conditions import (
    MOST_CAUSES,
    MOST_TERMS_SHOWN,
    Conditions,
    Group,
    as_sentences,
    cross_table,
)
from separatrix.separation.explanation import ADVICE
from separatrix.table.data import Data

MOST_CLASSES_SHOWN = 8


class Cause(NamedTuple):
    text: str
    rows: np.ndarray  # which of the cone's rows it makes strict


class Score(NamedTuple):
    text: str  # a column's name, or "the score a - 2 * b"
    rises: bool  # whether the coefficients grow along it, rather than against it


class Account(ABC):
    title: ClassVar[str]  # of the model
    what_vanishes: ClassVar[str]  # a clause, with {} for the separated rows
    advice: ClassVar[str] = ADVICE

    def __init__(self, cone: Cone, is_strict: np.ndarray, labels: list[str], wording: Wording) -> None:
        self.cone, self.y, self.labels, self.name = cone, cone.observed.y, labels, wording.response
        self.is_strict, self.is_open = is_strict, is_strict.copy()  # open rows are not yet accounted for
        self.conditions = Conditions(cone.observed.X, cone.observed.names, wording)
        self.groups: list[Group] = []

    @staticmethod
    @abstractmethod
    def labels_of(data: Data) -> list[str]:
        """What the outcomes in the cross table are called."""

    def of_group(self, rows: np.ndarray, condition: str) -> Cause | None:
        """What in these observations' outcomes would separate them, if anything."""
        return None

    @abstractmethod
    def of_score(self, coef: np.ndarray, culprits: list[str]) -> str:
        """What the hyperplane `coef`, in the cone's columns, shows."""

    def of_level(self, rows: np.ndarray, condition: str) -> Cause | None:
        """A less plain account, which holds only for a group whose indicator is in the model."""
        return None

    def opening(self) -> list[str]:
        """The causes that need no predictor."""
        return []

    def sentences(
        self, terms: Mapping[str, list[int]], culprits: list[str], limits: Mapping[str, str], coef: np.ndarray
    ) -> list[str]:
        """`terms` gives each term's predictors, and `coef` is a separating hyperplane in the culprits."""
        sentences = self.opening()
        for read in (self.of_group, self.of_level):
            for term in culprits:
                for group, column, is_level in self._groups_of(term, terms[term]):
                    if (is_level or read == self.of_group) and (cause := self._sound(read(*group))):
                        sentences.append(self._claim(group, cause) + self._consequence(column, limits))
        if self.is_open.any():
            among = np.bincount(self.cone.owners[self.is_open], minlength=len(self.y)) > 0
            cells = self.conditions.cells(terms, culprits, among) if culprits else []
            causes = [
                (cell, cause)
                for cell in cells
                if (cause := self._sound(self.of_group(*cell) or self.of_level(*cell)))
            ]
            if causes and np.any([cause.rows for _, cause in causes], axis=0)[self.is_open].all():
                sentences += [self._claim(*pair) for pair in causes]
            else:
                sentences.append(self.of_score(coef, culprits))
        return as_sentences(sentences)

    def cross_table(self) -> list[tuple[str, ...]]:
        """After `sentences`: the outcomes in each group that they name, and in the other rows."""
        if len(self.labels) > MOST_CLASSES_SHOWN:
            return []
        codes = np.minimum(np.ceil(self.y), len(self.labels) - 1).astype(np.intp)
        return cross_table((str(self.name), *self.labels), self.groups, codes, self.cone.observed.weights)

    def outcome(self, *codes: int) -> str:
        return f"{self.name} = {' or '.join(self.labels[code] for code in codes)}"

    def score(self, coef: np.ndarray) -> Score:
        """Of a family with one coefficient for each predictor."""
        slopes, tolerance = coef[self.cone.predictors >= 0], self.cone.tolerance
        sizes = np.abs(slopes) * tolerance.spread
        used = np.flatnonzero(sizes > 1e-9 * sizes.max())
        names = [self.conditions.names[j] for j in used.tolist()]
        if len(used) > MOST_TERMS_SHOWN:
            return Score(f"a linear combination of {len(used):,} predictors", True)
        digits = 4 + int(np.log10(1 + np.abs(tolerance.middle[used] / tolerance.spread[used]).max()))
        text = names[0] if len(used) == 1 else f"the score {self.conditions.score(used, slopes, digits)}"
        return Score(text, slopes[used[0]] > 0)

    def _sound(self, cause: Cause | None) -> Cause | None:
        """A fact about a group is a cause only if the model can act on it, and it adds something."""
        is_sound = cause is not None and self.is_strict[cause.rows].all() and self.is_open[cause.rows].any()
        return cause if is_sound else None

    def _claim(self, group: Group, cause: Cause) -> str:
        self.is_open &= ~cause.rows
        if len(self.groups) <= MOST_CAUSES:
            self.groups.append(group)
        return cause.text

    def _consequence(self, column: int | None, limits: Mapping[str, str]) -> str:
        if column is None:
            return ", so no contrast with it is finite" if self.cone.observed.family != "multinomial" else ""
        name = self.conditions.names[column]
        return f", so the coefficient of {name} is {limits[name]}" if "inf" in limits.get(name, "") else ""

    def _groups_of(self, term: str, columns: list[int]) -> Iterator[tuple[Group, int | None, bool]]:
        """A factor's levels, or the rows off either end of a column; each with its column, if it has one.

        The last item says whether the group is a level: of a factor, or of a column with two values.
        """
        conditions = self.conditions
        is_factor = len(columns) > 1 or term in conditions.wording.references
        at_reference = np.ones(len(self.y), bool)
        for j in columns:
            x = conditions.column(j)
            at_reference &= x == 0
            is_factor &= bool(np.isin(x, (0, 1)).all())
            for rows, sign, edge in [(x > x.min(), ">", x.min()), (x < x.max(), "<", x.max())][
                : 2 - is_factor
            ]:
                if rows.any():
                    yield (rows, conditions.beyond(j, x[rows], sign, edge)), j, np.ptp(x[rows]) == 0
        if is_factor and at_reference.any():
            yield (at_reference, conditions.reference(term, columns)), None, True
