"""`separatrix predict`: apply a saved model to the rows of a file."""

import sys
from pathlib import Path
from typing import Annotated, TextIO, cast

from cyclopts import Parameter

from separatrix.cli import paths
from separatrix.cli.arguments import (
    COLUMNS,
    OUTPUT,
    USUAL_READING,
    DataFile,
    Reading,
)
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice
from separatrix.cli.terminal import tell
from separatrix.core.text import harmless


def predict(
    model: Path,
    file: DataFile,
    /,
    *,
    id: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    drop_missing: Annotated[bool, Parameter(group=COLUMNS, show_default=False)] = False,
    output: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Predict the class of each row of a file, as CSV in the file's order.

    Parameters
    ----------
    model
        A file that `separatrix fit` wrote. Its columns are found in FILE by name.
    id
        The column that names the rows. The default is the one given to fit, or else their line in the file.
    drop_missing
        Leave out the rows that lack a value, and say how many.
    output
        Write to this file in place of standard output.
    """
    outputs = Outputs(file, {"model": model}, predictions=output)

    from separatrix.classify import predict as workflow
    from separatrix.classify.loading import load_model
    from separatrix.readers.output import save_csv, write_csv

    with paths.opening(model, "model"):
        estimator = load_model(model)
    with compile_notice():
        answer, notes = workflow.predict(estimator, file, reading, id, drop_missing=drop_missing)
    names, columns = zip(*answer, strict=True)
    for note in notes:
        tell(f"Note: {note}")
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
