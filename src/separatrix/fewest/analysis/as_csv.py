"""`--rows`: the user's table, with a score and flags after each row."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.fewest.analysis.analyze import Analysis
from separatrix.fewest.analysis.verdict import Finding
from separatrix.readers.output import free_name, save_csv
from separatrix.readers.table import cell_text


def write_rows(path: Path, found: Finding) -> None:
    """Write every row of the file. The dataset must have been loaded with `keep_table`.

    A flag is 1 or 0, or for grouped data the number of the row's trials that it marks. A row that was
    dropped has neither score nor flags, and a flag that ran out of time is empty in every row.
    """
    dataset, table, response = found.dataset, found.dataset.table, found.dataset.response
    assert table is not None
    unused = np.ones(len(table), dtype=bool)
    unused[response.rows] = False

    def flag(observations: np.ndarray | None) -> pa.Array:
        if observations is None:
            return pa.nulls(len(table), pa.int8())
        trials = response.weights[observations] if response.grouped and response.weights is not None else None
        return pa.array(np.bincount(response.rows[observations], trials, len(table)), mask=unused)

    added = {table.unit: pa.array(table.lines), "separated": flag(found.separated)}
    if isinstance(found, Analysis):
        rule, overlap, scores = found.min_errors, found.min_overlap, np.zeros(len(table))
        scores[response.rows] = found.sample.X @ rule.coef + rule.intercept
        labels = pa.array([cell_text(label) for label in response.classes])
        added = {
            table.unit: added[table.unit],
            "score": pa.array(scores, mask=unused),
            "prediction": labels.take(pa.array((scores > 0).astype(np.int8), mask=unused)),
            "misclassified": flag(rule.rows),
            "separated": added["separated"],
            "estimate_rests_on": flag(overlap.rows if overlap else None),
        }

    columns = [*table.cells, *(pa.chunked_array([values]) for values in added.values())]
    if dataset.decimal == ",":
        columns = [_with_decimal_comma(cells) for cells in columns]
    separator = table.separator if table.separator in (",", ";") else ";" if dataset.decimal == "," else ","
    save_csv(path, [*table.names, *(free_name(name, table.names) for name in added)], columns, separator)


def _with_decimal_comma(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_floating(cells.type):
        return cells
    return pc.replace_substring(cells.cast(pa.string()), ".", ",")
