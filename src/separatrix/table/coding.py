"""How columns become predictors. A coding is learnt from one table and can be applied to another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.text import counted, fold, listing, mentions
from separatrix.table import limits
from separatrix.table.columns import Column, Kind, Term
from separatrix.table.filling import stand_in
from separatrix.table.inputs import LARGEST
from separatrix.table.levels import Codes

if TYPE_CHECKING:
    from separatrix.table.formulas.fitted import FittedFormula
    from separatrix.table.frames import Frame

_SPARSE_FROM_CELLS = 10_000_000  # a design this large is kept sparse if nine tenths of it are dummies
THIN_FROM_CELLS, MOST_FILLED = 50_000, 0.15  # a verdict on that many is quicker sparse, up to that share

_DAMAGED = "The stored description of the columns is damaged; make the file again."


@dataclass(frozen=True)
class Coding:
    """The columns that a design uses. Without a formula they are its terms, in order."""

    terms: tuple[Term, ...]
    formula: "FittedFormula | None" = None
    fit_intercept: bool = True
    codes: Mapping[str, Codes] = field(default_factory=dict)  # of the columns whose levels are value labels
    idle: frozenset[str] = frozenset()  # the columns that a model does not use, and so new rows need not have

    @classmethod
    def learn(cls, columns: Sequence[Column], rows: np.ndarray, *, fit_intercept: bool = True) -> "Coding":
        return cls(tuple(Term.learn(column, rows) for column in columns), None, fit_intercept)

    @property
    def names(self) -> list[str]:
        """The names of the design's columns."""
        return self._coded_names + [term.indicator for term in self.indicated]

    @property
    def indicated(self) -> list[Term]:
        """The terms whose gaps have an indicator. Those come last in the design."""
        return [term for term in self.terms if term.has_indicator]

    @property
    def owners(self) -> list[str]:
        """Without a formula, the column that each of the design's comes from."""
        coded = [term.column for term in self.terms for _ in self.names_of(term)]
        return coded + [term.column for term in self.indicated]

    @property
    def _coded_names(self) -> list[str]:
        if self.formula is not None:
            return list(self.formula.names)
        return [name for term in self.terms for name in self.names_of(term)]

    @property
    def changes_nothing(self) -> bool:
        return self.takes_numbers and not self.indicated

    @property
    def takes_numbers(self) -> bool:
        return self.formula is None and all(term.kind == "number" for term in self.terms)

    @property
    def needed_terms(self) -> list[Term]:
        return [term for term in self.terms if term.column not in self.idle]

    def only_for(self, used: Iterable[int]) -> "Coding":
        """The same for a model that uses only these predictors. The others get arbitrary values."""
        names = self.names
        if self.formula is None:
            owners = self.owners
            needed = {owners[j] for j in used}
        else:
            text = fold(" ".join(names[j] for j in used))
            needed = {term.column for term in self.terms if mentions(text, term.column)}
        return replace(self, idle=frozenset(term.column for term in self.terms) - needed)

    def names_of(self, term: Term) -> list[str]:
        return [f"{term.column}={term.levels[0]}", *term.names] if term is self._whole else term.names

    @cached_property
    def _whole(self) -> Term | None:
        """Without an intercept the first factor has a dummy for every level, as in a formula."""
        return None if self.fit_intercept else next((term for term in self.terms if term.levels), None)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"column": t.column, "kind": t.kind, "levels": list(t.levels)}
            | ({} if t.fill is None else {"fill": t.fill, "indicator": t.has_indicator})
            for t in self.terms
        ]

    @classmethod
    def from_json(cls, stored: Any) -> "Coding":
        if not (isinstance(stored, list) and stored and all(map(_is_term, stored))):
            raise InputError(_DAMAGED)
        return cls(
            tuple(
                Term(t["column"], t["kind"], tuple(t["levels"]), t.get("fill"), t.get("indicator", False))
                for t in stored
            )
        )

    def to_record(self) -> dict[str, Any]:
        """What a model file holds of the coding. Refuses a formula that would need code."""
        formula = self.formula and self.formula.to_json()
        return {
            "terms": self.to_json(),
            "formula": formula,
            "fit_intercept": self.fit_intercept,
            "codes": dict(self.codes),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Coding":
        """Version 1 of the model format has the terms alone."""
        terms, formula = cls.from_json(record.get("terms")).terms, None
        if record.get("formula") is not None:
            from separatrix.table.formulas.fitted import FittedFormula

            formula = FittedFormula.from_json(record["formula"], [term.column for term in terms])
        codes = record.get("codes", {})
        if not (isinstance(codes, dict) and all(map(_are_codes, codes.values()))):
            raise InputError(_DAMAGED)
        return cls(terms, formula, bool(record.get("fit_intercept", True)), codes)

    def design(
        self,
        table: "Frame | None",
        columns: Sequence[Column],
        rows: np.ndarray,
        *,
        fills: bool = False,
        thin: bool = False,
    ) -> Any:
        """The predictors of `rows`, less the indicators, from the terms' `columns` of `table`.

        No number is missing. If it `fills`, a gap or an unseen level becomes the level that its term names.

        The result is a pandas frame in which float32 stays float32, or a CSR array where that is far smaller.
        For a `thin` design it need only be quicker.
        """
        names = self._coded_names
        everything = (
            bool(columns) and len(rows) == len(columns[0].values) and bool((np.diff(rows) == 1).all())
        )
        if self.idle:
            given, zeros = iter(columns), np.zeros(len(table or ()), np.intp)
            columns = [
                Column(t.column, t.kind, zeros, t.levels) if t.column in self.idle else next(given)
                for t in self.terms
            ]
        values = [
            _levels_of(
                None if term.column in self.idle else table,
                term,
                column,
                rows,
                self.codes.get(term.column, {}),
                fills,
            )
            if term.levels
            else column.values[... if everything else rows]
            for term, column in zip(self.terms, columns, strict=True)
        ]
        if self.formula is not None:
            assert table is not None
            limits.check_design(len(rows), len(names))
            named = {
                term.column: replace(column, kind=term.kind, values=coded, levels=term.levels)
                for term, column, coded in zip(self.terms, columns, values, strict=True)
            }
            return frame_of(
                self.formula.apply(named, lambda at: table.place(rows[at]), self.idle), names, len(rows)
            )
        firsts = [int(term is not self._whole) for term in self.terms]
        cells = len(rows) * len(names)
        narrow = any(column.dtype.kind == "f" and column.itemsize < 8 for column in values)
        is_huge = cells >= _SPARSE_FROM_CELLS and len(names) >= 10 * len(self.terms)
        is_thin = thin and cells >= THIN_FROM_CELLS and len(self.terms) <= MOST_FILLED * len(names)
        if (is_huge or is_thin) and not narrow:
            return sparse.hstack(list(map(_sparse_block, self.terms, values, firsts)), "csr")
        limits.check_design(len(rows), len(names))
        blocks: list[np.ndarray] = []
        for term, column, first in zip(self.terms, values, firsts, strict=True):
            dummies = [(column == level).view(np.uint8) for level in range(first, len(term.levels))]
            blocks += dummies if term.levels else [column]
        return frame_of(blocks, names, len(rows))


def frame_of(columns: Sequence[np.ndarray], names: Sequence[str], rows: int) -> Any:
    """A pandas frame that shares the memory of `columns` and keeps their types."""
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(rows), copy=False)
    frame.columns = list(names)
    return frame


def _are_codes(codes: Any) -> bool:
    return isinstance(codes, dict) and all(isinstance(name, str) for name in codes.values())


def _is_term(term: Any) -> bool:
    return (
        isinstance(term, dict)
        and isinstance(term.get("column"), str)
        and term.get("kind") in get_args(Kind)
        and isinstance(term.get("levels"), list)
        and all(isinstance(level, str) for level in term["levels"])
        and bool(term["levels"]) == (term["kind"] in ("text", "category"))
        and _is_fill(term.get("fill"), term.get("indicator", False), len(term["levels"]))
    )


def _is_fill(fill: Any, has_indicator: Any, levels: int) -> bool:
    if fill is None or levels:
        return has_indicator is False and (fill is None or fill in range(levels))
    return isinstance(has_indicator, bool) and isinstance(fill, int | float) and abs(fill) <= LARGEST


def _levels_of(
    table: "Frame | None", term: Term, column: Column, rows: np.ndarray, codes: Codes, fills: bool
) -> np.ndarray:
    """Each row's position in `term.levels`. Without a table, those were learnt from this column."""
    if table is None:
        return np.cumsum(np.isin(column.levels, term.levels))[column.values[rows]] - 1
    at = table.find(term.column, "the model")
    values = column.values[rows]
    positions = np.append(table.matched(at, column.levels, term, codes), -1)[values]
    if fills and term.fill is not None:
        if len(unseen := values[(positions < 0) & (values >= 0)]):
            levels = listing([column.levels[level] for level in np.unique(unseen)])
            table.notes.append(
                f"Column {term.column!r} has {levels} in {counted(len(unseen), 'row')}, which the model has "
                f"not seen. That counts as a missing value, and so as {stand_in(term)}."
            )
        return np.where(positions < 0, int(term.fill), positions)
    if (positions < 0).any():
        raise InputError(
            f"{table.describe(at, rows[positions.argmin()])}, a level that the model has not seen; its "
            f"levels are {listing(term.levels)}. Correct the cell, or fit again with such rows."
        )
    return positions


def _sparse_block(term: Term, values: np.ndarray, first: int) -> Any:
    """`first` is the first level that has a dummy."""
    if not term.levels:
        return sparse.csr_array(values[:, None])
    rows = np.flatnonzero(values >= first)
    shape = (len(values), len(term.levels) - first)
    return sparse.csr_array((np.ones(len(rows)), (rows, values[rows] - first)), shape=shape)
