"""What either checker returns."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from separatrix.core.text import amount, counted
from separatrix.document.blocks import Bullets, Document, Group, Section
from separatrix.document.result import Result

_SUBJECTS = {
    "separation": "Separation",
    "n_co": "Fewest errors of any linear rule",
    "n_overlap": "Fewest whose removal leaves no logistic estimate",
}


class Checking(NamedTuple):
    """How a certificate was checked."""

    strict: bool = False
    resolution: float | None = None  # the coarsest that was accepted
    unit: str = "rows"  # what the bounds count
    rows_left_out: int = 0  # by the release that wrote it


@dataclass(frozen=True)
class Verified(Result):
    """What a certificate proves. Print it.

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
    max_features : int or None
        If not None, the bounds are only about rules on at most so many columns.
    family : str
        The kind of outcome that the data were read as.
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
    max_features: int | None = None
    family: str = "binomial"
    _checking: Checking = field(default=Checking(), repr=False, compare=False)

    def _document(self, full: bool) -> Document:
        strict, resolution, _, left_out = self._checking
        claims = sorted((self, *self.companions), key=lambda claim: list(_SUBJECTS).index(claim.quantity))
        restriction = ", with an intercept" if self.fit_intercept else ", without an intercept"
        if self.family != "binomial":
            restriction = f", in the {self.family} family"
        if left_out:
            restriction = (
                f", less {counted(left_out, 'row')} that its release took for incomplete{restriction}"
            )
        if finer := [claim.resolution for claim in claims if claim.resolution < (resolution or 0)]:
            restriction += f", at the finer resolution {min(finer):g}"
        opening = f"Verified{' in exact arithmetic' if strict else ''} on these data{restriction}:"
        proved = Group(opening, Bullets(list(map(self._sentence, claims))))
        return Document("A verified certificate", [Section("What it proves", [proved])])

    def _sentence(self, claim: "Verified") -> str:
        lower, upper, unit = amount(claim.lower), amount(claim.upper), self._checking.unit
        finding = claim.kind or (
            f"exactly {upper}" if claim.is_optimal else f"at least {lower}, at most {upper}"
        )
        if claim.kind == "quasi-complete":
            extent = (
                f"rows of weight {upper}" if unit == "by weight" else counted(int(claim.upper), unit[:-1])
            )
            finding += f", of {extent}"
        short = (
            "" if claim.max_features is None else f" on at most {counted(claim.max_features, 'predictor')}"
        )
        return f"{_SUBJECTS[claim.quantity]}{short}: {finding}."

    def _record(self) -> dict[str, Any]:
        names = [each.name for each in fields(self) if each.name not in ("companions", "_checking")]
        first, *others = (
            {name: getattr(claim, name) for name in names} for claim in (self, *self.companions)
        )
        left_out = self._checking.rows_left_out
        return first | {"companions": others} | ({"rows_left_out": left_out} if left_out else {})
