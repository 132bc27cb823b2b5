"""`separatrix verify`: check a certificate against the data, with no solver."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import separatrix as sx
from separatrix.cli.arguments import (
    NO_COLUMNS,
    USUAL_READING,
    Columns,
    DataFile,
    Json,
    Reading,
    load,
    opening,
    read_resolution,
)
from separatrix.cli.progress import compile_notice
from separatrix.cli.terminal import show, show_json
from separatrix.core.errors import CertificateError
from separatrix.core.text import amount

if TYPE_CHECKING:
    from separatrix.certificates.verified import Verified
    from separatrix.files.response import Response

_SUBJECTS = {
    "separation": "Separation",
    "n_co": "Fewest errors of any linear rule",
    "n_overlap": "Fewest whose removal leaves no logistic estimate",
}


def verify(
    certificate: Path,
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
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
    resolution = read_resolution(resolution)
    with opening(certificate, "certificate"):
        proof = sx.load_certificate(certificate)
    dataset = load(file, columns, reading, version_1=proof.centre is None)

    from separatrix.workflows.version_1 import certified_table

    X = certified_table(proof, dataset)
    response, fit_intercept = dataset.response, dataset.design.fit_intercept
    if any(claim.fit_intercept != fit_intercept for claim in (proof, *proof.companions)):
        has, cure = ("no", "put '- 1' in") if fit_intercept else ("an", "drop the '- 1' from")
        raise CertificateError(f"The certificate is about rules with {has} intercept; {cure} --formula.")
    try:
        with nullcontext() if strict else compile_notice():
            proved = sx.verify(
                proof,
                X,
                response.positive,
                sample_weight=response.weights,
                resolution=resolution,
                strict=strict,
            )
    except CertificateError as error:
        message = str(error).replace("that resolution", "that as --resolution")
        if "other data" in message:
            message += (
                " That takes the file and the options that analyze had, such as --exclude and --positive."
            )
        raise CertificateError(message) from None

    if json:
        show_json({**_record(proved), "companions": [_record(claim) for claim in proved.companions]})
        return
    claims = sorted((proved, *proved.companions), key=lambda claim: list(_SUBJECTS).index(claim.quantity))
    restriction = ", with an intercept" if fit_intercept else ", without an intercept"
    if finer := [claim.resolution for claim in claims if claim.resolution != resolution]:
        restriction += f", at the finer resolution {min(finer):g}"
    show(
        [
            f"Verified{' in exact arithmetic' if strict else ''} on these data{restriction}:",
            *(f"  {_SUBJECTS[claim.quantity]}: {_finding(claim, response)}." for claim in claims),
        ]
    )


def _record(claim: "Verified") -> dict[str, Any]:
    return {
        name: getattr(claim, name)
        for name in ("quantity", "lower", "upper", "is_optimal", "kind", "fit_intercept", "resolution")
    }


def _finding(claim: "Verified", response: "Response") -> str:
    lower, upper = amount(claim.lower), amount(claim.upper)
    if claim.kind == "quasi-complete":
        noun = "trial" if response.grouped else "row" if response.weights is None else None
        extent = f"{upper} {noun}{'s' * (claim.upper != 1)}" if noun else f"rows of weight {upper}"
        return f"{claim.kind}, of {extent}"
    return claim.kind or (f"exactly {upper}" if claim.is_optimal else f"at least {lower}, at most {upper}")
