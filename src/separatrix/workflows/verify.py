"""Verify a certificate against a table, with no solver."""

from typing import NamedTuple

from separatrix.certificates import verification
from separatrix.certificates.format import Certificate
from separatrix.certificates.verified import Verified
from separatrix.core.errors import CertificateError
from separatrix.files.dataset import Dataset
from separatrix.workflows.version_1 import certified_table


class Verification(NamedTuple):
    dataset: Dataset
    proved: Verified
    resolution: float  # the coarsest that was accepted
    strict: bool


def verify(proof: Certificate, dataset: Dataset, resolution: float, *, strict: bool) -> Verification:
    """Raises CertificateError unless every claim holds for these data."""
    response, fit_intercept = dataset.response, dataset.design.fit_intercept
    if any(claim.fit_intercept != fit_intercept for claim in (proof, *proof.companions)):
        has, cure = ("no", "put '- 1' in") if fit_intercept else ("an", "drop the '- 1' from")
        raise CertificateError(f"The certificate is about rules with {has} intercept; {cure} --formula.")
    if proof.family == "binomial":
        X = certified_table(proof, dataset)
        proved = verification.verify(
            proof, X, response.positive, sample_weight=response.weights, resolution=resolution, strict=strict
        )
    else:
        proved = verification.verify_data(proof, dataset.data(), resolution, fit_intercept, strict)
    return Verification(dataset, proved, resolution, strict)
