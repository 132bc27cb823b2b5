"""The file of `separatrix regress --table`."""

import math
from pathlib import Path

import pandas as pd
import pyarrow as pa

from separatrix.readers.output import save_csv
from separatrix.regression.views.workflow import Regressed


def write_table(path: Path, found: Regressed) -> None:
    """The coefficients, and below them any contrasts. A number that does not exist is an empty cell.

    So is -inf, which a spreadsheet would take for a formula. The ratio beside it is 0.
    """
    contrasts = found.contrasts.drop(columns="against")
    table = pd.concat([found.table, contrasts]) if len(contrasts) else found.table
    frame = table.rename_axis(found.table.index.name).replace(-math.inf, math.nan).reset_index()
    save_csv(
        path,
        list(frame),
        [pa.chunked_array([pa.array(frame[name].to_numpy(), from_pandas=True)]) for name in frame],
    )
