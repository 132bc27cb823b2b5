"""Some of a file's rows with their values, as a report shows them."""

import numpy as np

from separatrix.core.text import amount, clipped
from separatrix.document.page import Block, TableBlock
from separatrix.fewest.analysis.verdict import Finding
from separatrix.fewest.inequality import written
from separatrix.readers.table import cell_text

_MOST_ROWS, _EXCERPT, _MOST_WIDE_ROWS = 50, 20, 10
_MOST_VALUES, _MOST_CHARACTERS = 30, 40
_PAPER = 110  # characters that fit across a printed table

Pairs = list[tuple[str, str]]  # a row's cells, each after its column's name


def row_table(
    found: Finding, observations: np.ndarray, sums: np.ndarray | None = None, threshold: float = 0.0
) -> list[Block]:
    """The dataset must have been loaded with `keep_table`. `sums` are the rule's, for every observation.

    Of many rows, those farthest from the rule's cut are shown, or without `sums` the first. Values that
    are too wide for columns are listed in one cell, which wraps.
    """
    ranked = observations
    if sums is not None:
        ranked = ranked[np.argsort(-np.abs(sums[ranked] - threshold), kind="stable")]
    cells = {
        at: (_identity(found, at) + _sum(at, sums, threshold), *_values(found, at))
        for at in ranked[:_MOST_ROWS].tolist()
    }
    is_sparse = found.dataset.table is not None and found.dataset.table.matrix is not None
    is_wide = is_sparse or any(
        total > len(values) or _width(opening + values) > _PAPER for opening, values, total in cells.values()
    )
    most = _MOST_WIDE_ROWS if is_wide else _EXCERPT if len(ranked) > _MOST_ROWS else _MOST_ROWS
    shown, rows = sorted(ranked[:most].tolist()), []
    for opening, values, total in map(cells.__getitem__, shown):
        if is_wide:
            more = f" and {total - len(values):,} more" if total > len(values) else ""
            listed = ", ".join(map("=".join, values)) + more
            values = [("values other than 0" if is_sparse else "values", listed)]
        rows.append(opening + values)
    table = TableBlock(
        [name for name, _ in rows[0]], [[cell for _, cell in row] for row in rows], wraps=is_wide
    )
    if len(shown) == len(observations):
        return [table]
    which = f"first {len(shown)}" if sums is None else f"{len(shown)} farthest from the cut"
    return [table, f"These are the {which}; --rows marks them all."]


def _identity(found: Finding, at: int) -> Pairs:
    dataset, response = found.dataset, found.dataset.response
    assert dataset.table is not None
    table, row = dataset.table, response.rows[at]
    pairs = [(dataset.id_name or dataset.unit, dataset.row_names(response.rows[[at]])[0])]
    if response.amounts is None:
        label = cell_text(
            response.classes[int(response.positive[at]) if response.codes is None else response.codes[at]]
        )
        pairs.append(("outcome" if response.grouped else response.name, label))
    for name in (
        dataset.model.time,
        None if response.amounts is None else response.name,
        dataset.model.strata,
    ):
        if name is not None:
            pairs.append((name, table.text(table.find(name, "the model"), row)))
    if response.weights is not None:
        pairs.append(("trials" if response.grouped else "weight", amount(response.weights[at])))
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


def _values(found: Finding, at: int) -> tuple[Pairs, int]:
    """The first of an observation's values, as the file has them, and how many there are."""
    table, terms = found.dataset.table, found.dataset.coding.terms
    assert table is not None
    if table.matrix is not None:
        row = found.dataset.design.matrix[[at]]
        cells = zip(row.indices[:_MOST_VALUES], row.data[:_MOST_VALUES].tolist(), strict=True)
        return [(terms[j].column, cell_text(value)) for j, value in cells], row.nnz
    names, position = [term.column for term in terms[:_MOST_VALUES]], found.dataset.response.rows[at]
    return _clipped([(name, table.text(table.names.index(name), position)) for name in names]), len(terms)


def _clipped(pairs: Pairs) -> Pairs:
    return [(clipped(name, _MOST_CHARACTERS), clipped(cell, _MOST_CHARACTERS)) for name, cell in pairs]
