"""The views of a `Verification`."""

from typing import Any

from separatrix.certificates.verified import Verified
from separatrix.certificates.workflow import Verification
from separatrix.core.text import amount, counted
from separatrix.document.dataset import at_most
from separatrix.readers.response import Response

_SUBJECTS = {
    "separation": "Separation",
    "n_co": "Fewest errors of any linear rule",
    "n_overlap": "Fewest whose removal leaves no logistic estimate",
}


def record(result: Verification) -> dict[str, Any]:
    claims = {**_record(result.proved), "companions": [_record(claim) for claim in result.proved.companions]}
    left_out = result.dataset.left_out_by_version_1
    return claims | ({"rows_left_out": left_out} if left_out else {})


def lines(result: Verification) -> list[str]:
    dataset, proved, resolution, strict = result
    claims = sorted((proved, *proved.companions), key=lambda claim: list(_SUBJECTS).index(claim.quantity))
    restriction = ", with an intercept" if dataset.design.fit_intercept else ", without an intercept"
    if proved.family != "binomial":
        restriction = f", in the {proved.family} family"
    if left_out := dataset.left_out_by_version_1:
        restriction = f", less {counted(left_out, 'row')} that its release took for incomplete{restriction}"
    if finer := [claim.resolution for claim in claims if claim.resolution != resolution]:
        restriction += f", at the finer resolution {min(finer):g}"
    return [
        f"Verified{' in exact arithmetic' if strict else ''} on these data{restriction}:",
        *(f"  {_subject(claim)}: {_finding(claim, dataset.response)}." for claim in claims),
    ]


def _record(claim: Verified) -> dict[str, Any]:
    return {
        name: getattr(claim, name)
        for name in (
            "quantity",
            "lower",
            "upper",
            "is_optimal",
            "kind",
            "family",
            "fit_intercept",
            "resolution",
            "max_features",
        )
    }


def _subject(claim: Verified) -> str:
    return _SUBJECTS[claim.quantity] + at_most(claim.max_features)


def _finding(claim: Verified, response: Response) -> str:
    lower, upper = amount(claim.lower), amount(claim.upper)
    if claim.kind == "quasi-complete":
        noun = "trial" if response.grouped else "row" if response.weights is None else None
        extent = f"{upper} {noun}{'s' * (claim.upper != 1)}" if noun else f"rows of weight {upper}"
        return f"{claim.kind}, of {extent}"
    return claim.kind or (f"exactly {upper}" if claim.is_optimal else f"at least {lower}, at most {upper}")
