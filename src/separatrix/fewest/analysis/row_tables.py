"""Some of a table's rows with their values, as a page shows them."""

import numpy as np
from scipy import sparse

from separatrix.core.errors import either
from separatrix.core.text import amount, cell_text, clipped
from separatrix.document.blocks import Block, Table
from separatrix.fewest.analysis.result import Analysis
from separatrix.fewest.inequality import written
from separatrix.table.matrices import dense

_MOST_ROWS, _EXCERPT, _MOST_WIDE_ROWS = 50, 20, 10
_MOST_VALUES, _MOST_CHARACTERS = 30, 40
_PAPER = 110  # characters that fit across a printed table

Pairs = list[tuple[str, str]]  # a row's cells, each after its column's name


def row_table(analysis: Analysis, cases: np.ndarray, *, with_sums: bool = False) -> list[Block]:
    """Of many rows, those farthest from the rule's cut are shown, or without its sums the first.

    Values that are too wide for columns are listed in one cell, which wraps.
    """
    ranked, sums, threshold = cases, None, 0.0
    if with_sums and analysis._sample is not None:
        sums, threshold = analysis._sample.X @ analysis._rule.coef, analysis._rule.threshold
        ranked = ranked[np.argsort(-np.abs(sums[ranked] - threshold), kind="stable")]
    rows = dict(
        zip(ranked[:_MOST_ROWS].tolist(), analysis._positions[ranked[:_MOST_ROWS]].tolist(), strict=True)
    )
    cells = {
        at: (_identity(analysis, at, row) + _sum(at, sums, threshold), *_values(analysis, row))
        for at, row in rows.items()
    }
    is_sparse = _is_sparse(analysis)
    is_wide = is_sparse or any(
        total > len(values) or _width(opening + values) > _PAPER for opening, values, total in cells.values()
    )
    most = _MOST_WIDE_ROWS if is_wide else _EXCERPT if len(ranked) > _MOST_ROWS else _MOST_ROWS
    shown, lines = sorted(ranked[:most].tolist()), []
    for opening, values, total in map(cells.__getitem__, shown):
        if is_wide:
            more = f" and {total - len(values):,} more" if total > len(values) else ""
            listed = ", ".join(map("=".join, values)) + more
            values = [("values other than 0" if is_sparse else "values", listed)]
        lines.append(opening + values)
    table = Table(
        [[name for name, _ in lines[0]], *([cell for _, cell in line] for line in lines)], wraps=is_wide
    )
    if len(shown) == len(cases):
        return [table]
    which = f"first {len(shown)}" if sums is None else f"{len(shown)} farthest from the cut"
    return [table, f"These are the {which}; {either('to_csv()', '--rows')} marks them all."]


def _identity(analysis: Analysis, case: int, row: int) -> Pairs:
    data, sample, described = analysis._data, analysis._sample, analysis._description
    places, outcome, at = described.places, data.outcome, np.searchsorted(data.design.rows, row)
    pairs = [(places.key.removesuffix(" in the file"), places.names(np.array([row]))[0])]
    if sample is not None:
        pairs.append((outcome.name or "outcome", cell_text(described.classes[int(sample.positive[case])])))
    else:
        names = outcome.parts or (("time", "event") if outcome.form != "single" else (str(outcome.name),))
        pairs += zip(names, map(cell_text, np.atleast_1d(outcome.values[at])), strict=True)
    if (
        data.source is not None
        and places.lines is not None
        and (name := data.columns.get("strata")) in data.source.frame
    ):
        pairs.append((str(name), cell_text(data.source.frame[name].iloc[row])))
    if described.unit != "rows":
        weight = data.weights[at] if sample is None else sample.weights[case]
        pairs.append(("trials" if described.is_grouped else "weight", amount(weight)))
    return _clipped(pairs)


def _sum(at: int, sums: np.ndarray | None, threshold: float) -> Pairs:
    """With enough digits to tell it from the threshold."""
    if sums is None:
        return []
    gap = abs(sums[at] - threshold) or np.inf
    digits = max(4, 2 + int(np.log10(1 + abs(sums[at]) / gap)))
    return [("rule's sum", written(float(f"{sums[at]:.{digits}g}")))]


def _width(pairs: Pairs) -> int:
    """A name may wrap between its words."""
    return sum(2 + max(map(len, [*name.split(), cell])) for name, cell in pairs)


def _is_sparse(analysis: Analysis) -> bool:
    coding = analysis._data.design.coding
    return sparse.issparse(analysis._data.design.X) and (coding is None or coding.changes_nothing)


def _values(analysis: Analysis, row: int) -> tuple[Pairs, int]:
    """The first of a row's values, and how many there are.

    They are the file's columns, or else the predictors.
    """
    design, source = analysis._data.design, analysis._data.source
    names = [term.column for term in design.coding.terms] if design.coding else design.names
    if source and design.places.lines is not None and all(name in source.frame for name in names):
        pairs = [
            (name, cell_text(source.frame[name].iloc[row]).removesuffix(" 00:00:00"))
            for name in names[:_MOST_VALUES]
        ]
        return _clipped(pairs), len(names)
    values = dense(design.matrix[[np.searchsorted(design.rows, row)]])[0]
    columns = np.flatnonzero(values) if _is_sparse(analysis) else range(len(values))
    return _clipped(
        [(design.shown(design.names[j]), cell_text(values[j])) for j in columns[:_MOST_VALUES]]
    ), len(columns)


def _clipped(pairs: Pairs) -> Pairs:
    return [(clipped(name, _MOST_CHARACTERS), clipped(cell, _MOST_CHARACTERS)) for name, cell in pairs]
