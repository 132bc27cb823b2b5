"""Predictors before their incomplete rows are left out: a matrix of numbers, or a frame's columns."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError, option, warn
from separatrix.core.text import cell_text, listing
from separatrix.table import doubts, filling
from separatrix.table.coding import Coding
from separatrix.table.columns import Column, Term
from separatrix.table.design import Design, refuse_equal_names
from separatrix.table.inputs import EPS, as_array, column_at, read_features
from separatrix.table.missing import Gap

if TYPE_CHECKING:
    from separatrix.table.frames import Frame

_NUMBER_TYPES = ("int", "uint", "float", "double", "halffloat", "bool")


def holds_numbers_only(frame: Any) -> bool:
    if hasattr(frame, "iloc"):
        return all(dtype.kind in "biuf" for dtype in frame.dtypes)
    types = frame.dtypes if hasattr(frame, "dtypes") else frame.schema.types
    return all(str(stored).lower().startswith(_NUMBER_TYPES) for stored in types)


class Numbers:
    """An array, a sparse matrix, a frame of numbers or a design. It is copied once at most."""

    def __init__(self, X: Any, fit_intercept: bool, *, allow_missing: bool = True) -> None:
        if not isinstance(X, Design):
            values, names, eps = read_features(X, allow_missing=allow_missing)
            X = Design(values, list(names), np.arange(values.shape[0]), fit_intercept, given_eps=eps)
        elif not fit_intercept:
            X = replace(X, fit_intercept=False)
        self._all, self.count = X, len(X.rows)
        self.notes: list[str] = []

    def doubt(self, frame: Any) -> None:
        """Refuse a frame's ids, and warn of its codes for a missing value."""
        X = self._all.matrix
        if sparse.issparse(X) or doubts.ARE_SUSPENDED.get():
            return
        extremes = np.fmin.reduce(X), np.fmax.reduce(X)
        for j, name in enumerate(self._all.names):
            if doubts.ID.fullmatch(name):
                doubts.check_not_numbering(name, as_array(column_at(frame, j, name)))
            if (
                any(doubts.is_code(ends[j]) for ends in extremes)
                and (row := doubts.find_code(X[:, j])) is not None
            ):
                value = cell_text(X[row, j])
                warn(
                    f"Column {name!r} has {value} in row {row} (counting from 0), "
                    f"{doubts.about_code(name, value, in_file=False)}"
                )

    def gaps(self) -> list[Gap]:
        X, names = self._all.matrix, self._all.names
        if not np.isnan((X.data if sparse.issparse(X) else X).min(initial=0)):
            return []
        if sparse.issparse(X):
            X = sparse.csr_array((np.isnan(X.data), X.indices, X.indptr), X.shape).tocsc()
            X.eliminate_zeros()
            lacking = {j: X.indices[X.indptr[j] : X.indptr[j + 1]] for j in np.flatnonzero(np.diff(X.indptr))}
        else:
            lacking = {j: np.flatnonzero(np.isnan(X[:, j])) for j in np.flatnonzero(np.isnan(X.min(axis=0)))}
        return [Gap(names[j], rows) for j, rows in lacking.items()]

    def design(self, rows: np.ndarray | None, is_void: Any = False) -> Design:
        return self._all if rows is None else self._all.take(rows)


class FilledNumbers(Numbers):
    """A dense matrix whose gaps are filled, as a known `coding` says or by its own medians."""

    def __init__(self, X: Any, fit_intercept: bool, coding: Coding | None, *, keeps_gaps: bool) -> None:
        super().__init__(X, fit_intercept)
        self._coding, self._keeps_gaps = coding, keeps_gaps
        if coding is not None and len(coding.terms) != len(self._all.names):
            wanted = listing([term.column for term in coding.terms])
            raise InputError(f"The model takes the columns {wanted}; give those, in that order.")

    def gaps(self) -> list[Gap]:
        is_learnt = self._coding is None
        return [
            gap
            for gap in super().gaps()
            if not self._keeps_gaps or (is_learnt and len(gap.rows) == self.count)
        ]

    def design(self, rows: np.ndarray | None, is_void: Any = False) -> Design:
        design = super().design(rows)
        X, every = design.matrix, np.arange(len(design.rows))
        columns = (Column(name, "number", x) for name, x in zip(design.names, X.T, strict=True))
        coding = self._coding or Coding(tuple(filling.learn_fill(column, every) for column in columns))
        X, self.notes = filling.filled_matrix(X, coding.terms)
        added = [term.indicator for term in coding.indicated]
        eps = np.r_[design.eps, np.full(len(added), EPS)]
        return replace(design, X=X, names=design.names + added, given_eps=eps, fills=coding)


class Columns:
    """A frame's columns, to be coded as a known `coding` says, by a `formula`, or each as its own term."""

    def __init__(
        self,
        frame: "Frame",
        fit_intercept: bool,
        coding: Coding | None = None,
        formula: str | None = None,
        taken: Collection[int] = (),
        *,
        fills: bool = False,
        keeps_gaps: bool = False,
        thin: bool = False,
    ) -> None:
        """The columns at the positions `taken` have another part.

        A coding that `fills` says what stands for a gap. If it also `keeps_gaps`, no row is lost to them.
        """
        self._fills, self._keeps_gaps, self._thin, self.notes = fills, keeps_gaps, thin, frame.notes
        self._frame, self._fit_intercept, self._coding, self.model = frame, fit_intercept, coding, None
        self.count, free = len(frame), [j for j in range(len(frame.names)) if j not in taken]
        if coding is not None:
            kinds = {frame.find(term.column, "the model"): term.kind for term in coding.needed_terms}
            self.columns = {j: frame.column(j, kind) for j, kind in kinds.items()}
            return
        if formula is not None:
            from separatrix.table.formulas.model import Model

            self.model = Model(formula, frame, free, fit_intercept=fit_intercept)
            free = list(dict.fromkeys(self.model.columns.values()))
        self.columns = {j: frame.column(j, boolean_levels=formula is not None) for j in free}
        for column in self.columns.values():
            frame.find(column.name, "the model")  # no name may stand twice
            if (
                column.kind == "number"
                and not frame.is_declared(column.name)
                and column.name not in (formula or "")
            ):
                doubts.check_not_numbering(column.name, column.values)
                if frame.source and _counts_up(column.values):
                    cure = f"if it only numbers the rows, name it in {option('id')}"
                    frame.notes.append(
                        f"Column {column.name!r} counts up from row to row and is used as a predictor; "
                        f"{cure}."
                    )

    def gaps(self) -> list[Gap]:
        is_optional = self._coding is None
        terms = self._coding.needed_terms if self._coding else [None] * len(self.columns)
        return [
            Gap(column.name, np.flatnonzero(column.missing), True, is_optional)
            for column, term in zip(self.columns.values(), terms, strict=True)
            if not (self._keeps_gaps and (term.fill is not None if term else not column.missing.all()))
        ]

    def design(self, rows: np.ndarray, is_void: Any = False) -> Design:
        frame, columns = self._frame, list(self.columns.values())
        if self._coding is not None:
            return self._as_coded(self._coding, rows)
        terms = [filling.learn_fill(column, rows) for column in columns] if self._fills else []
        whole = (
            dict(zip(self.columns, map(filling.filled, columns, terms), strict=True))
            if terms
            else self.columns
        )
        if self.model is not None:
            design = self.model.design(whole, rows, is_void)
        else:
            coding = Coding.learn(list(whole.values()), rows, fit_intercept=self._fit_intercept)
            design = Design.of(coding, coding.design(None, list(whole.values()), rows, thin=self._thin), rows)
        if terms:
            design = self._with_fills(design, terms)
        assert design.coding is not None
        codes = {
            c.name: frame.codes(j)
            for j, c in self.columns.items()
            if c.has_levels and set(c.levels) <= set(frame.codes(j).values())
        }
        first_days = {c.name: math.floor(np.nanmin(c.values[rows])) for c in columns if c.kind == "date"}
        return replace(design, coding=replace(design.coding, codes=codes), first_days=first_days)

    def _as_coded(self, coding: Coding, rows: np.ndarray) -> Design:
        terms, given = coding.needed_terms, list(self.columns.values())
        columns = [c if t.levels else filling.filled(c, t) for c, t in zip(given, terms, strict=True)]
        unused = {term.indicator: np.zeros(len(rows), bool) for term in coding.indicated}
        indicators = unused | self._indicators(terms, rows)
        X = coding.design(self._frame, columns, rows, fills=self._fills)
        return Design.of(coding, filling.with_indicators(X, indicators), rows)

    def _with_fills(self, design: Design, terms: list[Term]) -> Design:
        assert design.coding is not None
        indicators = self._indicators(terms, design.rows)
        refuse_equal_names(names := [*design.names, *indicators])
        return replace(
            design,
            X=filling.with_indicators(design.X, indicators),
            names=names,
            term_of=[*(design.term_of or design.names), *indicators],
            coding=replace(design.coding, terms=tuple(terms)),
            inherited_eps=np.pad(
                np.broadcast_to(design.inherited_eps, len(design.names)), (0, len(indicators))
            ),
        )

    def _indicators(self, terms: list[Term], rows: np.ndarray) -> dict[str, np.ndarray]:
        """Where the values are missing, for the terms that have an indicator. Notes all the gaps."""
        gaps = [(term, c.missing[rows]) for term, c in zip(terms, self.columns.values(), strict=True)]
        self.notes += filling.about_gaps((term, is_gap.sum()) for term, is_gap in gaps)
        return {term.indicator: is_gap for term, is_gap in gaps if term.has_indicator}


def _counts_up(values: np.ndarray) -> bool:
    return (
        len(values) >= 10
        and values.dtype.kind != "b"
        and values[1] - values[0] == 1
        and bool((np.diff(values) == 1).all())
    )
