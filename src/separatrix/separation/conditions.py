"""Groups of rows and linear scores, in the user's own columns."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from separatrix.core.text import amount, date_text, series
from separatrix.table.design import factor_name
from separatrix.table.inputs import Matrix
from separatrix.table.matrices import dense

if TYPE_CHECKING:
    from separatrix.separation.causes import Wording

MOST_CAUSES = 6
MOST_CELLS = 4
MOST_TERMS_SHOWN = 8

Group = tuple[np.ndarray, str]  # which rows, and the condition that they meet


class Conditions:
    def __init__(self, X: Matrix, names: Sequence[str], wording: "Wording") -> None:
        self.X, self.names, self.wording = X.tocsc() if sparse.issparse(X) else X, names, wording

    def column(self, j: int) -> np.ndarray:
        return dense(self.X[:, [j]])[:, 0]

    def equals(self, j: int, value: float) -> str:
        name = self.names[j]
        for factor in sorted(self.wording.references, key=len, reverse=True):
            dummy = re.fullmatch(re.escape(factor) + r"(?:=(.*)|\[(?:T\.)?([^]]*)\])", name, re.DOTALL)
            if dummy and value == 1:
                return f"{factor_name(factor)} = {dummy[1] or dummy[2]}"
        return f"{name} = {self._shown(name, value)}"

    def beyond(self, j: int, values: np.ndarray, sign: str, edge: float) -> str:
        """The condition on column j of the rows past an edge, which have these `values`."""
        if np.ptp(values) == 0:
            return self.equals(j, values[0])
        return f"{self.names[j]} {sign} {self._shown(self.names[j], edge)}"

    def reference(self, term: str, columns: list[int]) -> str:
        if term in self.wording.references:
            return f"{factor_name(term)} = {self.wording.references[term]} (the reference level)"
        return f"{term} at its reference level" if len(columns) > 1 else self.equals(columns[0], 0)

    def cells(self, terms: Mapping[str, list[int]], culprits: list[str], among: np.ndarray) -> list[Group]:
        """Each combination of the culprits' values that the rows `among` have, if these are few."""
        # The cells of an interaction are named by its factors, where the model has them.
        parts = [name.split(":") if set(name.split(":")) <= set(terms) else [name] for name in culprits]
        terms = {name: positions for name, positions in terms.items() if any(name in part for part in parts)}
        columns = [j for positions in terms.values() for j in positions]
        if len(terms) > 4 or len(columns) * len(among) > 2e7:
            return []
        values = dense(self.X[:, columns])
        cells = np.unique(values[among], axis=0)
        if len(cells) > MOST_CELLS or any(len(np.unique(column)) > 3 for column in values.T):
            return []
        groups = []
        for cell in cells:
            value_of, conditions = dict(zip(columns, cell, strict=True)), []
            for term, positions in terms.items():
                levels = [self.equals(j, value_of[j]) for j in positions if value_of[j]]
                conditions += levels or [self.reference(term, positions)]
            groups.append(((values == cell).all(axis=1), series(conditions)))
        return groups

    def score(self, used: np.ndarray, coef: np.ndarray, digits: int) -> str:
        """The sum of the `used` columns times `coef`, over the first one's factor."""
        score = self.names[used[0]]
        for j in used[1:]:
            factor, name = coef[j] / coef[used[0]], self.names[j]
            size = f"{abs(factor):.{digits}g}"
            score += f" {'+' if factor > 0 else '-'} {name if size == '1' else f'{size} * {name}'}"
        has_dates = any(self.names[j] in self.wording.dates for j in used)
        return f"{score}, with dates as days since 1970," if has_dates else score

    def _shown(self, name: str, value: float) -> str:
        return date_text(value) if name in self.wording.dates else f"{value:.15g}"


def all_of(count: int, condition: str, outcome: str) -> str:
    if count == 1:
        return f"the only row with {condition} has {outcome}"
    return f"{'both rows' if count == 2 else f'all {count:,} rows'} with {condition} have {outcome}"


def none_of(count: int, condition: str, outcome: str) -> str:
    if count == 1:
        return f"the only row with {condition} does not have {outcome}"
    return f"{'neither row' if count == 2 else f'none of the {count:,} rows'} with {condition} has {outcome}"


def as_sentences(causes: list[str]) -> list[str]:
    """The first few, each with its capital and its period."""
    sentences = [text[0].upper() + text[1:] + "." for text in causes]
    if len(sentences) > MOST_CAUSES:
        sentences[MOST_CAUSES - 1 :] = [f"There are {len(sentences) - MOST_CAUSES + 1:,} more such groups."]
    return sentences


def cross_table(
    header: tuple[str, ...], groups: list[Group], codes: np.ndarray, weights: np.ndarray
) -> list[tuple[str, ...]]:
    """The weight of each outcome in each group, and in the other rows."""
    if not 0 < len(groups) <= MOST_CAUSES:
        return []
    others, table = ~np.any([rows for rows, _ in groups], axis=0), [header]
    for rows, condition in [*groups, (others, "other rows")] if others.any() else groups:
        table.append((condition, *map(amount, np.bincount(codes[rows], weights[rows], len(header) - 1))))
    return table
