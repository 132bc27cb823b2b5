"""What `check_separation` returns."""

from typing import Any

from separatrix.certificates.format import Certificate
from separatrix.document.blocks import Document
from separatrix.document.result import Result
from separatrix.separation import views
from separatrix.separation.diagnosis import NO_DETAILS, Diagnosis
from separatrix.separation.explanation import Explanation
from separatrix.table.description import Description


class Separation(Result):
    """The verdict on separation. Print it for an explanation.

    Attributes
    ----------
    family : str
        The kind of outcome, such as "binomial" or "cox".
    kind : str
        "none", "quasi-complete" or "complete".
    separated_rows : array of int
        The positions of the rows for which some fitted probability, mean or share of the hazard tends to 0.
    separated_labels : pandas Index
        The frame's index at those rows, for `.loc`. Without an index, the positions.
    dropped_rows : array of int
        The positions of the rows that `missing="drop"` left out.
    classes : array or None
        The labels in order. A positive coefficient favours the later. Counts and survival times have none.
    """

    def __init__(self, diagnosis: Diagnosis, description: Description) -> None:
        self._diagnosis, self._description = diagnosis, description
        self.kind, self.separated_rows = diagnosis.kind, diagnosis.separated_rows
        self.family, self.classes, self.dropped_rows = (
            diagnosis.family,
            diagnosis.classes,
            description.dropped,
        )
        self._told: Explanation | None = None

    @property
    def separated_labels(self) -> Any:
        return self._description.places.labels(self.separated_rows)

    @property
    def coefficients(self) -> dict[str, str]:
        """Each coefficient's limit: "finite", "+inf", "-inf", "undetermined" or "aliased".

        They go by name. The intercept is called "intercept", or "(intercept)" if a column has that name.
        """
        return self._diagnosis.coefficients

    @property
    def culprits(self) -> list[str]:
        """Terms that together separate all the separated rows, with none to spare. Other sets may do too."""
        return self._diagnosis.culprits

    @property
    def estimates(self) -> dict[str, float]:
        """The finite coefficients of a logistic fit, from the rows that are not separated.

        It is empty for other families, and for a model with another link, an offset or correlated rows.
        `regress` with method="ml" gives the estimates of any family.
        """
        return self._diagnosis.estimates

    @property
    def standard_errors(self) -> dict[str, float]:
        """Those of the `estimates`."""
        return self._diagnosis.standard_errors

    @property
    def certificate(self) -> Certificate:
        """The proof of `kind` and `separated_rows`, for `verify`."""
        return self._diagnosis.certificate

    def __repr__(self) -> str:
        return f"<Separation: {self.kind}; {len(self.separated_rows)} separated rows; print it to see why>"

    def _explanation(self) -> Explanation:
        if self._told is None:
            self._told = self._diagnosis.explanation().shown(self._description.design.shown)
        return self._told

    def _detail(self, name: str) -> Any:
        """An attribute, or None if it cannot be had."""
        try:
            return getattr(self, name)
        except NO_DETAILS:
            return None

    def _document(self, full: bool) -> Document:
        return views.document(self, full)

    def _record(self) -> dict[str, Any]:
        return views.record(self)
