"""The certificate and its file, which docs/internals/formats.md defines.

Reading checks shapes and types; whether a certificate is true is for `verify`.
"""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.certificates.proofs import (
    BalanceProof,
    BlockProof,
    BoxProof,
    ConflictProof,
    CoreProof,
    LineProof,
    Proof,
    SubsetProof,
)
from separatrix.core.errors import CertificateError, either
from separatrix.core.replacing import ARCHIVES
from separatrix.stored.archive import DAMAGE, read_archive, write_archive
from separatrix.stored.digests import digest
from separatrix.table.families import FAMILIES, Observations

if TYPE_CHECKING:  # the strict checker reads certificates without the reductions
    from separatrix.problem.reduction import Problem

FORMAT, VERSION = "separatrix-certificate", 3
MOST_CLAIMS = 16

_PROOFS: dict[str, Any] = {
    "boxes": BoxProof,
    "lines": LineProof,
    "conflicts": ConflictProof,
    "blocks": BlockProof,
    "cores": CoreProof,
    "balance": BalanceProof,
    "subsets": SubsetProof,
}
_FLOAT_ARRAYS = {
    "coef",
    "centre",
    "scale",
    "matrices",
    "knot_multipliers",
    "walls",
    "multipliers",
    "corrections",
}
_TABLES = {"sizes", "subsets", "lengths", "walls"}  # the arrays with two dimensions


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """A hyperplane and the proof of a lower bound. Pass it to `verify`, or `save` it.

    To learn what it holds, ask `verify`.
    """

    quantity: str
    lower: int  # in integer weights, the largest unit in which all weights are whole
    upper: int
    resolution: float
    fit_intercept: bool
    digest: str
    coef: np.ndarray
    intercept: float
    proof: Proof | None
    companions: tuple["Certificate", ...] = ()  # further claims about the same data
    centre: np.ndarray | None = None  # the coordinates of the proof; version 1 does not state them
    scale: np.ndarray | None = None
    max_features: int | None = None  # if given, the claim is only about rules on at most so many columns
    family: str = "binomial"  # in any other, the hyperplane, the bounds and the proof speak of its cone

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the certificate to a file, atomically."""
        names = [field.name for field in fields(self) if field.name != "companions"]
        claims = [
            {name: getattr(claim, name) for name in names} | stored_proof(claim.proof)
            for claim in (self, *self.companions)
        ]
        write_archive(path, {"format": FORMAT, "version": VERSION, "claims": claims})

    def __repr__(self) -> str:
        if self.family != "binomial":
            return f"<Certificate of separation, {self.family} family, at resolution {self.resolution:g}>"
        limit = "" if self.max_features is None else f" with max_features={self.max_features}"
        return (
            f"<Certificate of bounds on {self.quantity}{limit}, "
            f"{'with' if self.fit_intercept else 'without'} an intercept, at resolution {self.resolution:g}>"
        )


def certificate_of(
    problem: "Problem",
    quantity: str,
    lower: int,
    upper: int,
    coef: np.ndarray,
    intercept: float,
    proof: Proof | None,
    max_features: int | None = None,
) -> Certificate:
    setting = float(problem.resolution), problem.fit_intercept, digest(problem.sample)
    return Certificate(
        quantity,
        lower,
        upper,
        *setting,
        coef.copy(),
        intercept,
        proof,
        centre=problem.centre.copy(),
        scale=problem.scale.copy(),
        max_features=max_features,
    )


def load_certificate(path: str | os.PathLike[str]) -> Certificate:
    """Read a certificate. This runs no code and proves nothing: pass the result to `verify`."""
    with Path(path).open("rb") as stream:
        try:
            return _read(read_archive(stream))
        except CertificateError:
            raise
        except DAMAGE as error:
            raise CertificateError(
                f"This file is not a separatrix certificate, or is damaged or cut short ({error!s:.100}). "
                "Copy it again, or make a new one."
            ) from None


def stored_proof(proof: Proof | None) -> dict[str, Any]:
    if isinstance(proof, SubsetProof):
        return {"proof": "subsets", "subsets": proof.subsets, "lengths": proof.lengths, **vars(proof.boxes)}
    name = next((name for name, kind in _PROOFS.items() if type(proof) is kind), None)
    parts = {"parts": [stored_proof(part) for part in proof.parts]} if isinstance(proof, BlockProof) else {}
    return {"proof": name, **(vars(proof) if proof else {}), **parts}


def read_proof(stored: dict[str, Any]) -> Proof | None:
    return None if stored["proof"] is None else _build(_PROOFS[stored["proof"]], stored)


def family_digest(observed: Observations) -> str:
    return digest(observed)


def _read(header: dict[str, Any]) -> Certificate:
    if (kind := ARCHIVES.get(header["format"], "certificate")) != "certificate":
        cure = either("min_errors with certify=True", "`separatrix analyze --certificate`")
        raise CertificateError(f"This file is a {kind}, not a certificate; {cure} makes one.")
    if header["format"] != FORMAT:
        raise ValueError("it names another format")
    if header["version"] not in range(1, VERSION + 1):
        raise CertificateError(
            f"This certificate has format version {header['version']!r:.20}, and this release reads "
            f"versions 1 to {VERSION}. Upgrade separatrix."
        )
    if len(header["claims"]) > MOST_CLAIMS:
        raise ValueError("it holds too many claims")
    unstated = {"centre": None, "scale": None} if header["version"] == 1 else {}
    first, *others = (_build(Certificate, {**claim, **unstated}) for claim in header["claims"])
    return replace(first, companions=tuple(others))


def _build(kind: Any, claim: dict[str, Any]) -> Any:
    return kind(**{f.name: _field(claim, f.name, f.type) for f in fields(kind) if f.name != "companions"})


def _field(claim: dict[str, Any], name: str, kind: Any) -> Any:
    if name == "boxes":
        return _build(BoxProof, claim)
    if name == "max_features":
        if type(claim.get(name)) not in (int, type(None)):
            raise TypeError("its max_features has the wrong type")
        return claim.get(name)
    if name == "family":
        if claim.get(name, "binomial") not in FAMILIES:
            raise ValueError("it names an unknown family")
        return claim.get(name, "binomial")
    value = claim[name]
    if name == "proof":
        return read_proof(claim)
    if name == "claims" and all(type(bound) is int for bound in value):
        return tuple(value)
    if name == "parts" and all(part["proof"] in ("boxes", "lines", "conflicts") for part in value):
        return tuple(read_proof(part) for part in value)
    if name in ("centre", "scale"):
        kind = type(None) if claim["centre"] is None else np.ndarray
    if type(value) is not kind:
        raise TypeError(f"its {name} has the wrong type")
    if kind is np.ndarray and (
        (value.dtype.kind == "f") != (name in _FLOAT_ARRAYS) or value.ndim != 1 + (name in _TABLES)
    ):
        raise TypeError(f"its {name} has the wrong type or shape")
    return value
