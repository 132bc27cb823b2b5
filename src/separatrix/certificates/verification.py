"""`verify`: whether a certificate is about the caller's data and question, and what it proves of them."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import require
from separatrix.certificates.verified import Checking, Verified
from separatrix.certificates.wild_cells import (
    require_no_blurring_cell,
    require_no_false_tie,
    require_no_hidden_column,
)
from separatrix.core.errors import CertificateError, InputError, check_choice, either
from separatrix.core.threads import one_blas_thread
from separatrix.problem.cones import cone_of
from separatrix.problem.reduction import prepare, reduce
from separatrix.stored.digests import (
    are_same_units,
    computed_columns,
    has_checksums,
    is_digest_of,
    is_exactly_of,
)
from separatrix.stored.earlier.tables import OtherRules, read_as_stored, table_of
from separatrix.table.description import Description
from separatrix.table.families import FAMILIES, Observations
from separatrix.table.inputs import DEFAULT_RESOLUTION, Sample
from separatrix.table.reading import takes_formula


@takes_formula
def verify(
    certificate: Certificate,
    X: Any,
    y: Any = None,
    *,
    family: str | None = None,
    positive: Any = None,
    strata: Any = None,
    offset: Any = None,
    sample_weight: Any = None,
    missing: str = "raise",
    resolution: float = DEFAULT_RESOLUTION,
    fit_intercept: bool | None = None,
    strict: bool = False,
) -> Verified:
    """Check a certificate against the data, and return what it proves.

    Parameters
    ----------
    certificate : Certificate
        From a result, or from `load_certificate`.
    X, y, positive, strata, offset, sample_weight, missing
        The data that it was made for, in the same order, and in any form that `check_separation` takes.
    family : str, optional
        The family to demand. By default the certificate decides, and the result says which.
    resolution : float
        The coarsest resolution to accept. A coarser one calls more rows tied, and so proves less.
    fit_intercept : bool, optional
        True demands a claim about all hyperplanes, and False one about those through the origin. By default
        a formula or a model decides, or else the certificate, and the result says which.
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

    is_stated = isinstance(X, str) or y is None  # by a formula or a model
    wanted = (is_stated or certificate.fit_intercept) if fit_intercept is None else fit_intercept
    require_family(certificate, family)
    vectors = {"strata": strata, "sample_weight": sample_weight}
    vectors |= {"offset": offset} if certificate.quantity == "separation" or offset is not None else {}
    try:
        data, left_out = read_as_stored(
            certificate.digest,
            X,
            y,
            family=certificate.family,
            positive=positive,
            missing=missing,
            fit_intercept=wanted,
            **vectors,
        )
    except OtherRules as error:
        raise CertificateError(f"This certificate {error} Make a new one.") from None
    if is_stated and fit_intercept is None:
        fit_intercept = data.design.fit_intercept
    proved = verify_table(certificate, table_of(data), resolution, fit_intercept, strict)
    return replace(proved, _checking=Checking(strict, resolution, Description(data).unit, left_out))


def require_family(certificate: Certificate, family: str | None) -> None:
    require(certificate.family in FAMILIES, "it names an unknown family")
    if family is not None:
        check_choice("family", family, FAMILIES)
        if family != certificate.family:
            raise CertificateError(
                f"This certificate is about the {certificate.family} family, not the {family}."
            )


def verify_table(
    certificate: Certificate,
    table: Sample | Observations,
    resolution: float,
    fit_intercept: bool | None,
    strict: bool,
) -> Verified:
    claims, family = (certificate, *certificate.companions), getattr(table, "family", "binomial")
    if isinstance(table, Observations):  # the cone's columns rest on it
        fit_intercept = table.fit_intercept
    is_exact = is_exactly_of(certificate.digest, table)
    is_known = is_exact or is_digest_of(certificate.digest, table)
    # Before version 3, only the proof itself can tell computed columns that were rounded otherwise.
    may_be = certificate.centre is not None and not has_checksums(certificate.digest)
    if not (is_known or (may_be and computed_columns(table))):
        raise _other_data()
    for claim in claims:
        if claim.digest != certificate.digest or claim.family != family:
            raise _other_data()
        if fit_intercept is not None and claim.fit_intercept != fit_intercept:
            raise CertificateError(
                f"This certificate is about rules with {'an' if claim.fit_intercept else 'no'} intercept. "
                + either(
                    f"Pass fit_intercept={claim.fit_intercept} if you accept that, or make a new one.",
                    "Drop the '- 1' from --formula." if claim.fit_intercept else "Put '- 1' in --formula.",
                )
            )
        if claim.resolution > resolution:
            raise CertificateError(
                f"This certificate uses a resolution of {claim.resolution:g}, coarser than {resolution:g}. "
                f"Pass that {either('resolution', 'as --resolution')} if you accept it."
            )
    try:
        with np.errstate(all="ignore"):
            if not is_exact and (moved := _with_own_centres(claims, table)):
                claims = moved
            elif not is_exact:  # a spread was rounded past a power of two; the strict checker takes any scale
                require(is_known, "its columns have other centres or scales")
                strict = True
            first, *others = _check(claims, table, strict)
    except (CertificateError, InputError):
        if is_known:
            raise
        raise _other_data() from None
    except (ArithmeticError, LookupError, ValueError) as error:
        fault = CertificateError(f"This certificate proves nothing: its parts do not fit ({error}).")
        raise fault if is_known else _other_data() from None
    return replace(first, companions=tuple(others))


def _other_data() -> CertificateError:
    how = either(
        "", " That takes the file and the options that analyze had, such as --exclude and --positive."
    )
    return CertificateError(
        "This certificate was made for other data. Give the same rows, columns, labels and weights, in the "
        f"same order.{how}"
    )


def _with_own_centres(claims: Sequence[Certificate], table: Sample | Observations) -> tuple[Certificate, ...]:
    """The claims with the table's centres, if its coordinates differ from theirs by rounding alone."""
    first = claims[0]
    if isinstance(table, Observations):
        problem = cone_of(table, first.resolution).problem()
    else:
        problem = reduce(table, fit_intercept=first.fit_intercept, resolution=first.resolution, cancel=False)
    if all(are_same_units((claim.centre, claim.scale), (problem.centre, problem.scale)) for claim in claims):
        return tuple(replace(claim, centre=problem.centre) for claim in claims)
    return ()


def _check(claims: Sequence[Certificate], table: Sample | Observations, strict: bool) -> list[Verified]:
    """A checker is imported only when it is chosen, so the strict one runs without Numba."""
    checker = import_module(f"separatrix.certificates.{'strict.claims' if strict else 'checker'}")
    check = checker.check if isinstance(table, Sample) else checker.check_family
    with one_blas_thread():
        proved = [check(claim, table) for claim in claims]
        for claim in claims if strict else ():
            _require_no_blur(claim, table)
    return proved


def _require_no_blur(claim: Certificate, table: Sample | Observations) -> None:
    """The refusals for wild cells and false ties, which the strict checker's definitions leave out."""
    if isinstance(table, Observations):
        cone = cone_of(table, claim.resolution)
        require_no_blurring_cell(cone)
        problem = cone.problem()
    else:
        cone, is_co = None, claim.quantity == "n_co"
        problem = prepare(table, fit_intercept=claim.fit_intercept, resolution=claim.resolution, cancel=is_co)
    if not problem.ties_cost:
        require_no_hidden_column(claim, problem)
    require_no_false_tie(claim, problem, cone)
