"""The user's table as CSV, with a score and flags after each row."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from separatrix.core.replacing import check_replaceable
from separatrix.core.text import cell_text
from separatrix.fewest.analysis.result import Analysis
from separatrix.readers.output import free_name, save_csv


def write_rows(path: str | os.PathLike[str], analysis: Analysis) -> None:
    """Write every row, with the file's cells if the reader kept them.

    A flag is 1 or 0, or for grouped data the number of the row's trials that it marks. A row that was
    dropped has neither score nor flags, and a flag that ran out of time is empty in every row.
    """
    data, sample, positions = analysis._description, analysis._sample, analysis._positions
    count, source = len(data.design.rows) + len(data.dropped), analysis._data.source
    unused = np.bincount(positions, minlength=count) == 0

    def flag(cases: np.ndarray | None) -> pa.Array:
        if cases is None:
            return pa.nulls(count, pa.int8())
        trials = sample.weights[cases] if data.is_grouped and sample is not None else None
        return pa.array(np.bincount(positions[cases], trials, count), mask=unused)

    added = {data.places.unit: pa.array(np.arange(count) if data.places.lines is None else data.places.lines)}
    if sample is None or (errors := analysis._errors) is None:
        added["separated"] = flag(analysis._separated)
    else:
        scores, labels = np.zeros(count), pa.array(list(map(cell_text, data.classes)))
        scores[positions] = sample.X @ errors.coef + errors.intercept
        added |= {
            "score": pa.array(scores, mask=unused),
            "prediction": labels.take(pa.array((scores > 0).astype(np.int8), mask=unused)),
            "misclassified": flag(errors.rows),
            "separated": flag(analysis._separated),
            "estimate_rests_on": flag(analysis._overlap.rows if analysis._overlap else None),
        }
    columns, names, separator = [pa.chunked_array([values]) for values in added.values()], list[str](), ","
    if source is None or source.cells is None:
        check_replaceable(path, "rows")
    else:
        columns, names = [*source.cells.columns, *columns], source.cells.names
        columns = list(map(_with_decimal_comma, columns)) if source.decimal == "," else columns
        usual = ";" if source.decimal == "," else ","
        separator = source.cells.separator if source.cells.separator in (",", ";") else usual
    save_csv(Path(path), [*names, *(free_name(name, names) for name in added)], columns, separator)


def _with_decimal_comma(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_floating(cells.type):
        return cells
    return pc.replace_substring(cells.cast(pa.string()), ".", ",")
