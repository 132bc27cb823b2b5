"""What the solvers return."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import series
from separatrix.document.blocks import Document
from separatrix.document.result import Result
from separatrix.fewest.inequality import MOST_CELLS_TO_SHORTEN, Inequality, shortened
from separatrix.table.description import Description
from separatrix.table.inputs import Sample
from separatrix.table.reading import read_design

if TYPE_CHECKING:
    from separatrix.certificates.format import Certificate

NO_EFFECTS = "The coefficients are not effects: rules that differ widely may make as few errors."


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBounds(Result):
    """Bounds on a count of rows, and a hyperplane that attains the upper one. Print it to see them.

    Attributes
    ----------
    quantity : str
        What is bounded: "n_co" or "n_overlap".
    lower, upper : int or float
        `lower <= quantity <= upper`. They are integers unless a weight is fractional.
    is_optimal : bool
        Whether the bounds meet.
    coef : array of shape (columns,)
    intercept : float
        In the caller's units: `X @ coef + intercept > 0` means `classes[1]`. See `decision_function`.
    rows : array of int
        The positions of the rows that this hyperplane gets wrong. Their weight is `upper`.
        Other sets may do as well, so they are no list of outliers. In grouped data, they hold its errors.
    row_labels : pandas Index
        The frame's index at `rows`, for `.loc`. Without an index, `rows` itself.
    dropped_rows : array of int
        The positions of the rows that `missing="drop"` left out.
    classes : array of shape (2,)
        The labels; the second is the event.
    feature_names : tuple of str
        The names that go with `coef`: columns, dummies such as site=west, or x0, x1, ...
    baseline : int or float
        The weight of the smaller class: the errors of always naming the larger.
    elapsed : float
        Seconds spent, not counting compilation.
    history : tuple of (seconds, lower, upper)
        The bounds each time that one of them moved.
    certificate : Certificate or None
        With `certify=True`, the proof of both bounds.
    details : mapping
        What one of the paper's methods reports besides; see `separatrix.methods`.
    max_features : int or None
        If not None, both bounds are only about rules on at most so many columns.
    rounded_columns : tuple of str
        For a proved n_co, the columns whose last digit is coarser than the rule's margin. With unrounded
        values this rule could make more errors.
    limits_without_rows : dict or None
        For n_overlap, each logistic coefficient's limit once `rows` are removed, as in
        `Separation.coefficients`. None if no row is to be removed, or if the time ran out.
    """

    quantity: str
    lower: int | float
    upper: int | float
    is_optimal: bool
    coef: np.ndarray
    intercept: float
    rows: np.ndarray
    classes: np.ndarray
    feature_names: tuple[str, ...]
    baseline: int | float
    elapsed: float
    history: tuple[tuple[float, int | float, int | float], ...] = field(default=())
    certificate: "Certificate | None" = None
    details: Mapping[str, Any] = field(default_factory=dict)
    _description: Any = None  # a `Description`, once `rows` are the caller's
    max_features: int | None = None
    rounded_columns: tuple[str, ...] = ()
    limits_without_rows: dict[str, str] | None = None
    _rule: Inequality | None = None  # for n_co, as it is printed

    @property
    def row_labels(self) -> Any:
        return self._description.places.labels(self.rows)

    @property
    def dropped_rows(self) -> np.ndarray:
        return self._description.dropped

    def decision_function(self, X: Any) -> np.ndarray:
        """`X @ coef + intercept`, once a frame's columns are coded as they were for this result."""
        design = read_design(X, coding=self._description.design.coding)
        self._check_columns(design.names)
        return design.matrix @ self.coef + self.intercept

    def _located(self, sample: Sample, description: Description) -> "ErrorBounds":
        """With the caller's rows in place of the sample's, and a rule to print."""
        rule = Inequality(self.coef, -self.intercept) if self.quantity == "n_co" else None
        if rule and sample.X.size <= MOST_CELLS_TO_SHORTEN:
            rule = shortened(rule, sample, fit_intercept=description.design.fit_intercept)
        rows = np.unique(sample.callers_rows(self.rows))
        return replace(self, rows=rows, _description=description, _rule=rule)

    def _check_columns(self, names: list[str]) -> None:
        if len(names) != len(self.coef):
            raise InputError(f"X has {len(names)} columns and the rule {len(self.coef)}; give the same.")
        if tuple(names) != self.feature_names and set(names) == set(self.feature_names):
            raise InputError("X has the rule's columns in another order; give X[list(result.feature_names)].")

    def __repr__(self) -> str:
        if self.is_optimal:
            claim = f"{self.quantity} = {self.upper}, proved"
        else:
            claim = f"{self.lower} <= {self.quantity} <= {self.upper}, not closed"
        if self.max_features is not None:
            claim += f" for max_features={self.max_features}"
        return f"<ErrorBounds: {claim}; .rows is one set that attains {self.upper}>"

    def _document(self, full: bool) -> Document:
        from separatrix.fewest import views

        return views.document(self, full)

    def _record(self) -> dict[str, Any]:
        data = self._description
        return {
            **{
                name: getattr(self, name)
                for name in ("quantity", "max_features", "lower", "upper", "is_optimal")
            },
            "baseline": self.baseline,
            "classes": data.classes,
            **{name: getattr(self, name) for name in ("feature_names", "coef", "intercept", "rows")},
            **data.located(self.rows),
            **{name: getattr(self, name) for name in ("rounded_columns", "limits_without_rows", "elapsed")},
        }


def about_digits(result: ErrorBounds) -> str:
    """A sentence, or nothing."""
    if not result.rounded_columns:
        return ""
    return (
        f"The rule's margin is finer than the digits given for {series(list(result.rounded_columns))}: "
        "if those values are rounded, the exact ones may give another count."
    )


def about_runaways(result: ErrorBounds) -> str:
    """A clause on the coefficients that lose their estimate with the result's rows, or nothing."""
    limits = result.limits_without_rows or {}
    lost = [
        f"{name} ({'either sign' if limit == 'undetermined' else f'to {limit}'})"
        for name, limit in limits.items()
        if limit not in ("finite", "aliased")
    ]
    if not lost:
        return ""
    return f"{'this coefficient runs' if len(lost) == 1 else 'these coefficients run'} off: {series(lost)}"
