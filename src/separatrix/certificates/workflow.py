"""Verify a certificate against a table, with no solver."""

from typing import NamedTuple

from separatrix.certificates import verification
from separatrix.certificates.format import Certificate
from separatrix.certificates.verified import Verified
from separatrix.core.errors import CertificateError
from separatrix.readers.dataset import Dataset
from separatrix.stored.earlier.tables import certified_table


class Verification(NamedTuple):
    dataset: Dataset
    proved: Verified
    resolution: float  # the coarsest that was accepted
    strict: bool


def verify(proof: Certificate, dataset: Dataset, resolution: float, *, strict: bool) -> Verification:
    """Raises CertificateError unless every claim holds for these data."""
    fit_intercept = dataset.design.fit_intercept
    if any(claim.fit_intercept != fit_intercept for claim in (proof, *proof.companions)):
        has, cure = ("no", "put '- 1' in") if fit_intercept else ("an", "drop the '- 1' from")
        raise CertificateError(f"The certificate is about rules with {has} intercept; {cure} --formula.")
    table = certified_table(proof, dataset) if proof.family == "binomial" else dataset.data().observations()
    proved = verification.verify_table(proof, table, resolution, fit_intercept, strict)
    return Verification(dataset, proved, resolution, strict)
