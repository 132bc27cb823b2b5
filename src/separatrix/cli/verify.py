"""`separatrix verify`: check a certificate against the data, with no solver."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import separatrix as sx
from separatrix.cli import paths
from separatrix.cli.arguments import (
    NO_COLUMNS,
    USUAL_MODEL,
    USUAL_READING,
    Columns,
    DataFile,
    Json,
    Model,
    Offset,
    Reading,
    read_resolution,
)
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice
from separatrix.cli.source import Source


def verify(
    certificate: Path,
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    model: Model = USUAL_MODEL,
    offset: Offset = None,
    resolution: float | None = None,
    strict: bool = False,
    json: Json = False,
    reading: Reading = USUAL_READING,
) -> None:
    """Check that a certificate proves its claims for these data. Read and code them as for `analyze`.

    Parameters
    ----------
    certificate
        A file that `separatrix analyze --certificate` wrote.
    resolution
        The coarsest resolution to accept. The default is 1e-11.
    strict
        Use the slow reference checker, which works in exact arithmetic.
    """
    outputs = Outputs(file, {"certificate": certificate})
    resolution = read_resolution(resolution)
    with paths.opening(certificate, "certificate"):
        proof = sx.load_certificate(certificate)

    family: Any = model.family or proof.family
    X, y, options = Source(file, columns, reading, replace(model, family=family)).call(offset=offset)
    with nullcontext() if strict else compile_notice():
        stated = None if columns.formula else True
        proved = sx.verify(
            proof,
            X,
            y,
            family=model.family,
            resolution=resolution,
            fit_intercept=stated,
            strict=strict,
            **options,
        )
    outputs.deliver(proved.to_json if json else proved.__str__)
