"""Dummy coding: how columns become predictors. It is learnt from one file and can be applied to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, tidy
from separatrix.data.columns import Column, Kind, Term
from separatrix.files import limits, svmlight
from separatrix.files.columns import interpret
from separatrix.files.design import Design, frame_of
from separatrix.files.table import Table

_SPARSE_FROM_CELLS = 10_000_000  # a design this large is kept sparse if nine tenths of it are dummies


@dataclass(frozen=True)
class Coding:
    """The terms of a design, in the order of its columns."""

    terms: tuple[Term, ...]

    @property
    def names(self) -> list[str]:
        """The names of the design's columns."""
        return [name for term in self.terms for name in term.names]

    def describe(self, X: Any) -> Design:
        """`X`, which `design` made, with its terms and reference levels."""
        terms = {term.column: term.names for term in self.terms if term.names}
        return Design(X, terms, {term.column: term.levels[0] for term in self.terms if len(term.levels) > 1})

    def to_json(self) -> list[dict[str, Any]]:
        return [{"column": t.column, "kind": t.kind, "levels": list(t.levels)} for t in self.terms]

    @classmethod
    def from_json(cls, stored: Any) -> "Coding":
        if not (isinstance(stored, list) and stored and all(map(_is_term, stored))):
            raise InputError("The stored description of the columns is damaged; make the file again.")
        return cls(tuple(Term(term["column"], term["kind"], tuple(term["levels"])) for term in stored))

    def read_columns(self, table: Table, decimal: str | None) -> list[Column]:
        """Each term's column in another table, found by name and read as the same kind."""
        if table.matrix is not None:
            return []
        return [interpret(table, table.find(t.column, "the model"), decimal, t.kind) for t in self.terms]

    def design(self, table: Table, columns: Sequence[Column], rows: np.ndarray) -> Any:
        """The predictors of `rows`, in which nothing is missing, from the terms' `columns` of `table`.

        The result is a pandas frame in which float32 stays float32, or a CSR array where that is far smaller.
        """
        names = self.names
        if table.matrix is not None:
            return svmlight.predictors(table, names)[rows]
        everything = len(rows) == len(table) and bool((np.diff(rows) == 1).all())
        values = [
            _levels_of(table, term, column, rows)
            if term.levels
            else column.values[... if everything else rows]
            for term, column in zip(self.terms, columns, strict=True)
        ]
        cells = len(rows) * len(names)
        narrow = any(column.dtype.kind == "f" and column.itemsize < 8 for column in values)
        if cells >= _SPARSE_FROM_CELLS and len(names) >= 10 * len(self.terms) and not narrow:
            return sparse.hstack(
                [_sparse_block(t, v) for t, v in zip(self.terms, values, strict=True)], "csr"
            )
        limits.check_design(len(rows), len(names))
        blocks: list[np.ndarray] = []
        for term, column in zip(self.terms, values, strict=True):
            dummies = [(column == level).view(np.uint8) for level in range(1, len(term.levels))]
            blocks += dummies if term.levels else [column]
        return frame_of(blocks, names)


def _is_term(term: Any) -> bool:
    return (
        isinstance(term, dict)
        and isinstance(term.get("column"), str)
        and term.get("kind") in get_args(Kind)
        and isinstance(term.get("levels"), list)
        and all(isinstance(level, str) for level in term["levels"])
        and bool(term["levels"]) == (term["kind"] in ("text", "category"))
    )


def _levels_of(table: Table, term: Term, column: Column, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the position of its value in `term.levels`."""
    key = fold if term.kind == "text" else tidy
    known = {key(level): position for position, level in enumerate(term.levels)}
    positions = np.array([known.get(key(level), -1) for level in column.levels])[column.values[rows]]
    if (positions < 0).any():
        cell = table.describe(table.find(term.column, "the model"), rows[positions.argmin()])
        raise InputError(
            f"{cell}, a level that the model has not seen; its levels are {listing(term.levels)}. "
            "Correct the cell, or fit again with such rows."
        )
    return positions


def _sparse_block(term: Term, values: np.ndarray) -> Any:
    if not term.levels:
        return sparse.csr_array(values[:, None])
    rows = np.flatnonzero(values)
    shape = (len(values), len(term.levels) - 1)
    return sparse.csr_array((np.ones(len(rows)), (rows, values[rows] - 1)), shape=shape)
