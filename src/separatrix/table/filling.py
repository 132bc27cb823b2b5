"""How a classifier takes gaps in its predictors.

A gap in a column of numbers or dates becomes the median, and gets an indicator if the fit's rows had such
gaps. A gap in a factor is a level of its own if they had, and otherwise counts as the commonest level.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.core.text import cell_text, counted, quoted
from separatrix.table.columns import Column, Term

GAP_LEVEL = "(missing)"
MOST_NAMED = 8


def learn_fill(column: Column, rows: np.ndarray) -> Term:
    """The column's term, with what stands for a gap. Some of `rows` have a value."""
    is_gap = column.missing[rows]
    values = column.values[rows[~is_gap]]
    if not column.has_levels:
        median = float(np.median(values.astype(float)))
        return Term(column.name, column.kind, (), median, bool(is_gap.any()))
    term = Term.learn(column, rows[~is_gap])
    if not is_gap.any():
        return replace(term, fill=int(np.unique(values, return_counts=True)[1].argmax()))
    levels = tuple(dict.fromkeys((*term.levels, GAP_LEVEL)))
    return replace(term, levels=levels, fill=levels.index(GAP_LEVEL))


def filled(column: Column, term: Term) -> Column:
    """A column of numbers, or the factor that `term` was learnt from, without its gaps."""
    if term.fill is None or not (is_gap := column.missing).any():
        return column
    if not term.levels:
        return replace(column, values=np.where(is_gap, term.fill, column.values))
    levels = tuple(dict.fromkeys((*column.levels, level := term.levels[int(term.fill)])))
    return replace(
        column, values=np.where(is_gap, np.intp(levels.index(level)), column.values), levels=levels
    )


def with_indicators(X: Any, indicators: dict[str, np.ndarray]) -> Any:
    """A frame, array or sparse matrix with these columns after its own."""
    if not indicators:
        return X
    if hasattr(X, "assign"):
        return X.assign(**{name: values.view(np.uint8) for name, values in indicators.items()})
    block = np.column_stack(list(indicators.values())).astype(float)
    return sparse.hstack([X, block], "csr") if sparse.issparse(X) else np.hstack([X, block])


def filled_matrix(X: np.ndarray, terms: Sequence[Term]) -> tuple[np.ndarray, list[str]]:
    """Columns of numbers, by position, with their indicators; and a note if there were gaps."""
    cells = X.reshape(-1)
    with np.errstate(over="ignore"):
        if not (np.isnan(cells @ cells) or any(term.has_indicator for term in terms)):
            return X, []
    is_gap = np.isnan(X)
    indicators = {term.indicator: is_gap[:, j] for j, term in enumerate(terms) if term.has_indicator}
    X = np.where(is_gap, np.array([term.fill for term in terms], float), X)
    return with_indicators(X, indicators), about_gaps(zip(terms, is_gap.sum(axis=0), strict=True))


def about_gaps(counts: Iterable[tuple[Term, Any]]) -> list[str]:
    """A note on the terms that have gaps, from their numbers."""
    worst = sorted(((term, int(count)) for term, count in counts if count), key=lambda pair: -pair[1])
    parts = [f"{count:,} in {term.column!r} with {stand_in(term)}" for term, count in worst[:MOST_NAMED]]
    if rest := worst[MOST_NAMED:]:
        parts.append(
            f"and likewise {sum(count for _, count in rest):,} in {counted(len(rest), 'other column')}"
        )
    return [f"Filled in the missing values: {'; '.join(parts)}."] if parts else []


def stand_in(term: Term) -> str:
    """What a gap counts as."""
    assert term.fill is not None
    if term.levels:
        level = term.levels[int(term.fill)]
        return f"the level {quoted(level)}" if level == GAP_LEVEL else f"the commonest level, {quoted(level)}"
    value = (
        np.datetime64(int(term.fill // 1), "D")
        if term.kind == "date"
        else cell_text(float(f"{term.fill:.10g}"))
    )
    return f"the median, {value}{', and marked by an indicator' if term.has_indicator else ''}"
