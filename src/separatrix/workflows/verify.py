"""Verify a certificate against a table, with no solver."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from separatrix.certificates import verification
from separatrix.certificates.format import Certificate, digest
from separatrix.certificates.verified import Verified
from separatrix.core.errors import CertificateError
from separatrix.data.design import Design
from separatrix.data.inputs import read_features
from separatrix.files.dataset import Dataset

ROUNDING = 1e-11  # the share of a computed column's spread that rounding may explain


class Verification(NamedTuple):
    dataset: Dataset
    proved: Verified
    resolution: float  # the coarsest that was accepted
    strict: bool


def verify(proof: Certificate, dataset: Dataset, resolution: float, *, strict: bool) -> Verification:
    """Raises CertificateError unless every claim holds for these data."""
    X = _certified_table(proof, dataset)
    response, fit_intercept = dataset.response, dataset.design.fit_intercept
    if any(claim.fit_intercept != fit_intercept for claim in (proof, *proof.companions)):
        has, cure = ("no", "put '- 1' in") if fit_intercept else ("an", "drop the '- 1' from")
        raise CertificateError(f"The certificate is about rules with {has} intercept; {cure} --formula.")
    proved = verification.verify(
        proof, X, response.positive, sample_weight=response.weights, resolution=resolution, strict=strict
    )
    return Verification(dataset, proved, resolution, strict)


def _certified_table(certificate: Certificate, dataset: Dataset) -> Any:
    """The X to verify on. A certificate of version 1 that was made from a formula needs that release's.

    There, a formula saw grouped rows once for each outcome, and Booleans as text. Means and orthogonal
    polynomials then differ but give the same rules, so the claim carries over. A spline's knots and
    comparisons give other rules, and the certificate is refused.
    """
    then, now = dataset.design_of_version_1, dataset.design
    if then is None or certificate.digest != digest(replace(dataset, design=then).sample()):
        return now.X
    if column := _outside(now, then) or _outside(then, now):
        raise CertificateError(
            f"This certificate is about another model than --formula gives: its column {column!r} differs. "
            "The release that wrote it evaluated a formula after splitting grouped rows by outcome, which "
            "moves knots, and took true and false for text. Run analyze again."
        )
    return then.X


def _outside(design: Design, other: Design) -> str | None:
    """A column of `design` that is no linear combination of the columns of `other`, but for rounding."""
    (X, names, eps), (basis, other_names, _) = read_features(design.X), read_features(other.X)
    namesakes = dict(zip(other_names, basis.T, strict=True))
    changed = [j for j, name in enumerate(names) if not np.array_equal(X[:, j], namesakes.get(name, []))]
    if not changed:
        return None
    X, basis = (_standard(values, design.fit_intercept) for values in (X[:, changed], basis))
    left = np.linalg.norm(X - basis @ np.linalg.lstsq(basis, X, ROUNDING)[0], axis=0)
    is_outside = ~(left <= np.maximum(ROUNDING, 8 * eps[changed]))
    return names[changed[is_outside.argmax()]] if is_outside.any() else None


def _standard(values: np.ndarray, centred: bool) -> np.ndarray:
    if centred:
        values = values - values[0]  # exact for a column that lies far from 0
        values -= values.mean(axis=0)
    norms = np.linalg.norm(values, axis=0)
    return values / np.where(norms > 0, norms, 1)
