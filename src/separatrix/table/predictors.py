"""Predictors before their incomplete rows are left out: a matrix of numbers, or a frame's columns."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from separatrix.table.coding import Coding
from separatrix.table.design import Design
from separatrix.table.inputs import read_features

if TYPE_CHECKING:
    from separatrix.table.frames import Frame

Gaps = list[tuple[str, np.ndarray]]  # each thing that lacks values, as a message calls it, and in which rows

_NUMBER_TYPES = ("int", "uint", "float", "double", "halffloat", "bool")


def holds_numbers_only(frame: Any) -> bool:
    if hasattr(frame, "iloc"):
        return all(dtype.kind in "biuf" for dtype in frame.dtypes)
    types = frame.dtypes if hasattr(frame, "dtypes") else frame.schema.types
    return all(str(stored).lower().startswith(_NUMBER_TYPES) for stored in types)


class Numbers:
    """An array, a sparse matrix, a frame of numbers or a design. It is copied once at most."""

    def __init__(self, X: Any, fit_intercept: bool) -> None:
        if not isinstance(X, Design):
            values, names, eps = read_features(X, allow_missing=True)
            X = Design(values, list(names), np.arange(values.shape[0]), fit_intercept, given_eps=eps)
        elif not fit_intercept:
            X = replace(X, fit_intercept=False)
        self._all, self.count = X, len(X.rows)

    def gaps(self) -> Gaps:
        X, names = self._all.matrix, self._all.names
        if not np.isnan((X.data if sparse.issparse(X) else X).min(initial=0)):
            return []
        if sparse.issparse(X):
            X = sparse.csr_array((np.isnan(X.data), X.indices, X.indptr), X.shape).tocsc()
            X.eliminate_zeros()
            found = {j: X.indices[X.indptr[j] : X.indptr[j + 1]] for j in np.flatnonzero(np.diff(X.indptr))}
        else:
            found = {j: np.flatnonzero(np.isnan(X[:, j])) for j in np.flatnonzero(np.isnan(X.min(axis=0)))}
        return [(f"Column {names[j]!r} of X", rows) for j, rows in found.items()]

    def design(self, rows: np.ndarray) -> Design:
        return self._all.take(rows)


class Columns:
    """A frame's columns, to be coded as a known `coding` says, by a `formula`, or each as its own term."""

    def __init__(
        self,
        frame: "Frame",
        fit_intercept: bool,
        coding: Coding | None = None,
        formula: str | None = None,
        taken: Collection[int] = (),
    ) -> None:
        """The columns at the positions `taken` have another part."""
        self._frame, self._fit_intercept, self._coding, self._model = frame, fit_intercept, coding, None
        self.count, free = len(frame), [j for j in range(len(frame.names)) if j not in taken]
        if coding is not None:
            kinds = {frame.find(term.column, "the model"): term.kind for term in coding.terms}
            self.columns = {j: frame.column(j, kind) for j, kind in kinds.items()}
        elif formula is not None:
            from separatrix.table.formulas.model import Model

            self._model = Model(formula, frame, free, fit_intercept=fit_intercept)
            self.columns = {j: frame.column(j, boolean_levels=True) for j in self._model.columns.values()}
        else:
            self.columns = {j: frame.column(j) for j in free}

    def gaps(self) -> Gaps:
        found = ((column.name, np.flatnonzero(column.missing)) for column in self.columns.values())
        return [(f"Column {name!r}", rows) for name, rows in found if len(rows)]

    def design(self, rows: np.ndarray) -> Design:
        if self._model is not None:
            return self._model.design(self.columns, rows, rows)
        columns = list(self.columns.values())
        coding = self._coding or Coding.learn(columns, rows, fit_intercept=self._fit_intercept)
        return Design.of(coding, coding.design(self._frame, columns, rows), rows)
