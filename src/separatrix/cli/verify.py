"""`separatrix verify`: check a certificate against the data, with no solver."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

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
    with_notes_told,
)
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice
from separatrix.core.errors import CertificateError, reworded

# How this command words the parameters that the checker's messages speak of.
_WORDS = {
    "resolution": "as --resolution",
    "X": "Give the same rows, columns, labels and weights, in the same order. "
    "That takes the file and the options that analyze had, such as --exclude and --positive.",
}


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
    """Check that a certificate proves its claims for these data. Give the options that `analyze` had.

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

    from separatrix.certificates import workflow
    from separatrix.certificates.verification import require_family
    from separatrix.certificates.views import lines, record
    from separatrix.stored.earlier.tables import certified_dataset

    require_family(proof, model.family)
    is_plain = proof.family == "binomial" and (replace(model, family=None), offset) == (USUAL_MODEL, None)
    family = {} if is_plain else {"model": replace(model, family=proof.family), "offset": offset}  # type: ignore[arg-type]
    dataset = with_notes_told(certified_dataset(proof, file, columns, reading, **family))
    try:
        with nullcontext() if strict else compile_notice():
            result = workflow.verify(proof, dataset, resolution, strict=strict)
    except CertificateError as error:
        raise CertificateError(reworded(error, _WORDS)) from None
    outputs.deliver(lambda: record(result) if json else lines(result))
