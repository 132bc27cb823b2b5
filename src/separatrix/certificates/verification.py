"""`verify`: whether a certificate is about the caller's data and question, and what it proves of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from separatrix.certificates.format import Certificate, digest
from separatrix.errors import CertificateError, InputError
from separatrix.inputs import read_trials
from separatrix.threads import one_blas_thread


@dataclass(frozen=True)
class Verified:
    """What a certificate proves.

    Attributes
    ----------
    quantity : str
        "n_co", "n_overlap" or "separation".
    lower, upper : int or float
        Its bounds. For "separation", both are the weight of the separated rows.
    is_optimal : bool
        Whether the bounds meet.
    fit_intercept : bool
        Whether it speaks of all hyperplanes, or only of those through the origin.
    resolution : float
        The resolution at which it holds.
    kind : str or None
        For "separation": "none", "quasi-complete" or "complete".
    companions : tuple of Verified
        The other claims in a file that `separatrix analyze` wrote.
    """

    quantity: str
    lower: int | float
    upper: int | float
    is_optimal: bool
    fit_intercept: bool
    resolution: float
    kind: str | None = None
    companions: tuple["Verified", ...] = ()


def verify(
    certificate: Certificate,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    resolution: float = 1e-11,
    fit_intercept: bool | None = None,
    strict: bool = False,
) -> Verified:
    """Check a certificate against the data, and return what it proves.

    Parameters
    ----------
    certificate : Certificate
        From a result, or from `load_certificate`.
    X, y, sample_weight
        The data that it was made for, in the same order.
    resolution : float
        The coarsest resolution to accept. A coarser one calls more rows tied, and so proves less.
    fit_intercept : bool, optional
        True demands a claim about all hyperplanes, and False one about those through the origin. By default
        the certificate decides, and the result says which.
    strict : bool
        Use the slow reference checker, which works in exact arithmetic and shares no code with the solver.

    Raises
    ------
    CertificateError
        If it is damaged, or does not prove its claim about these data.
    """
    if not isinstance(certificate, Certificate):
        raise InputError(
            f"certificate is a {type(certificate).__name__}; solve with certify=True and pass the result's "
            "certificate, or read a file with load_certificate."
        )
    if fit_intercept not in (None, True, False):
        raise InputError(f"fit_intercept is {fit_intercept!r}; give True, False or None.")
    if strict:  # each is imported only when chosen, so the strict checker runs without Numba
        from separatrix.certificates.strict.claims import check
    else:
        from separatrix.certificates.checker import check

    sample = read_trials(X, y, sample_weight)[0]
    claims, expected = (certificate, *certificate.companions), digest(sample)
    for claim in claims:
        if claim.digest != expected:
            raise CertificateError(
                "This certificate was made for other data. Give the same rows, columns, labels and weights, "
                "in the same order."
            )
        if fit_intercept is not None and claim.fit_intercept != fit_intercept:
            raise CertificateError(
                f"This certificate is about rules {'with' if claim.fit_intercept else 'without'} an intercept. "
                f"Pass fit_intercept={claim.fit_intercept} if you accept that, or make a new one."
            )
        if claim.resolution > resolution:
            raise CertificateError(
                f"This certificate uses a resolution of {claim.resolution:g}, coarser than {resolution:g}. "
                "Pass that resolution if you accept it."
            )
    try:
        with np.errstate(all="ignore"), one_blas_thread():
            first, *others = (check(claim, sample) for claim in claims)
    except CertificateError:
        raise
    except (ArithmeticError, LookupError, ValueError) as error:
        raise CertificateError(f"This certificate proves nothing: its parts do not fit ({error}).") from None
    return replace(first, companions=tuple(others))
