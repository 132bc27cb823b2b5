"""`separatrix predict`: apply a saved model to the rows of a file."""

import sys
from pathlib import Path
from typing import Annotated, TextIO, cast

from cyclopts import Parameter

from separatrix.cli import new_rows
from separatrix.cli.arguments import (
    COLUMNS,
    OUTPUT,
    USUAL_READING,
    DataFile,
    Reading,
    read_numbers,
)
from separatrix.cli.options import DataOptions
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice
from separatrix.cli.source import Source
from separatrix.core.errors import InputError
from separatrix.core.text import cell_text, harmless


def predict(
    model: Path,
    file: DataFile,
    /,
    *,
    id: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    numeric: Annotated[tuple[str, ...], Parameter(group=COLUMNS, show_default=False)] = (),
    drop_missing: Annotated[bool, Parameter(group=COLUMNS, show_default=False)] = False,
    times: Annotated[tuple[str, ...], Parameter(group=OUTPUT, show_default=False)] = (),
    output: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Predict the class of each row of a file, as CSV in the file's order.

    Parameters
    ----------
    model
        A file that `separatrix fit` or `separatrix regress` wrote. Its columns are found in FILE by name.
    id
        The column that names the rows. The default is the one given to fit, or else their line in the file.
    numeric
        Columns that are measurements, even if they hold a code such as -999.
    drop_missing
        Leave out the rows that lack a value, and say how many. Otherwise a classifier fills their gaps.
    times
        For a Cox model: the times at which to give each row's survival, separated by commas.
    output
        Write to this file in place of standard output.
    """
    outputs = Outputs(file, {"model": model}, predictions=output)

    import pyarrow as pa

    from separatrix.classify.predict import predictions
    from separatrix.readers.output import columns_of, free_name, save_csv, write_csv

    estimator = new_rows.load(model)
    frame = new_rows.read_for(estimator, Source(file, DataOptions(id=id, numeric=numeric), reading))
    with compile_notice():
        missing = "drop" if drop_missing else "raise"
        if hasattr(estimator, "_predictions"):  # a regression
            answers, data = estimator._predictions(
                frame, missing, times=read_numbers(times, "--times") or None
            )
        elif times:
            raise InputError("--times is for a Cox model; leave it out.")
        else:
            answers, data = predictions(estimator, frame, "drop" if drop_missing else "fill")
    places, rows = data.design.places, data.design.rows
    assert places.lines is not None
    first = pa.array(places.ids(rows)) if places.id_name else pa.array(places.lines[rows])
    key = places.id_name or places.unit
    names = [key, *(free_name(name, [key]) for name in answers)]
    columns = [
        pa.chunked_array([first]),
        *columns_of(answers.assign(prediction=answers["prediction"].map(cell_text))),
    ]
    if output is None:
        write_csv(cast(TextIO, _StandardOutput()), names, columns)
    outputs.deliver(None, predictions=lambda path: save_csv(path, names, columns))


class _StandardOutput:
    """Takes CSV records one by one, as UTF-8. They end as this system's lines do, and control no terminal."""

    def __init__(self) -> None:
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")
        self._shown = harmless if sys.stdout.isatty() else str

    def write(self, record: str) -> None:
        sys.stdout.write(self._shown(record.removesuffix("\r\n")) + "\n")
