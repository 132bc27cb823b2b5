"""What the solvers return."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import counted, harmless, series
from separatrix.table.coding import Coding
from separatrix.table.reading import Data, read_design

if TYPE_CHECKING:
    from separatrix.certificates.format import Certificate

NO_EFFECTS = "The coefficients are not effects: rules that differ widely may make as few errors."


@dataclass(frozen=True, eq=False)
class Origin:
    """What a result keeps of the caller's data."""

    labels: Any = None  # of the rows that it lists, if the data have an index
    dropped: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    coding: Coding | None = None
    dates: tuple[str, ...] = ()
    class_names: tuple[str, str] | None = None  # in words, where `classes` does not name them

    @classmethod
    def of(cls, data: Data, rows: np.ndarray) -> "Origin":
        design, outcome = data.design, data.outcome
        names = ("failure", "success") if outcome.name is None else None
        if outcome.class_names:
            names = f"class {outcome.class_names[0]}", f"class {outcome.class_names[1]}"
        labels = None if design.index is None else design.index[rows]
        return cls(labels, data.dropped, design.coding, design.dates, names)

    def labels_or(self, rows: np.ndarray) -> Any:
        return rows if self.labels is None else self.labels


@dataclass(frozen=True, eq=False, repr=False)
class ErrorBounds:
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
        The sorted labels.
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
    _origin: Origin = Origin()
    max_features: int | None = None
    rounded_columns: tuple[str, ...] = ()
    limits_without_rows: dict[str, str] | None = None

    @property
    def row_labels(self) -> Any:
        return self._origin.labels_or(self.rows)

    @property
    def dropped_rows(self) -> np.ndarray:
        return self._origin.dropped

    def decision_function(self, X: Any) -> np.ndarray:
        """`X @ coef + intercept`, once a frame's columns are coded as they were for this result."""
        design = read_design(X, coding=self._origin.coding)
        self._check_columns(design.names)
        return design.matrix @ self.coef + self.intercept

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

    def __str__(self) -> str:
        return "\n".join(f"{harmless(name)}: {harmless(text)}" for name, text in self._facts().items())

    def _repr_html_(self) -> str:
        cells = "".join(
            f'<tr><th>{html.escape(name)}</th><td style="text-align: left">{html.escape(text)}</td></tr>'
            for name, text in self._facts().items()
        )
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{cells}</table></div>'

    def _facts(self) -> dict[str, str]:
        most, used = 10, np.flatnonzero(self.coef)
        terms = [f"{self.coef[j]:+.4g} {self.feature_names[j]}" for j in used[:most]]
        terms += [f"+ {len(used) - most:,} more terms"] * (len(used) > most)
        origin, labels = self._origin, self.row_labels[:most].tolist()
        rows = [*map(str, labels)] + ["..."] * (len(self.rows) > most)
        second = origin.class_names[1] if origin.class_names else f"class {self.classes[-1]}"
        counts_errors = self.quantity == "n_co"
        bounds = (
            f"{self.upper:,}, proved" if self.is_optimal else f"{self.lower:,} to {self.upper:,}, not closed"
        )
        title = f"{'Fewest errors' if counts_errors else 'Fewest to remove'} ({self.quantity})"
        if self.max_features is not None:
            title = f"Fewest errors on at most {counted(self.max_features, 'column')}"
        facts = {title: bounds, "Size of the smaller class": f"{self.baseline:,}"}
        if counts_errors:
            rule = " ".join([*terms, f"{self.intercept:+.4g} > 0"])
            facts[f"{second[0].upper()}{second[1:]} where, rounded"] = rule
            if len(used):
                facts["Note"] = NO_EFFECTS
            if origin.dates:
                facts["In days since 1970-01-01"] = series(list(origin.dates))
        if caution := about_digits(self):
            facts["Caution"] = caution
        if rows:
            key = "position" if labels == self.rows[:most].tolist() else "index label"
            facts[f"Rows, by {key}"] = f"{', '.join(rows)} (not outliers; other sets may do as well)"
        if runaways := about_runaways(self):
            facts["Without those rows"] = runaways
        if len(origin.dropped):
            facts["Dropped for missing values"] = counted(len(origin.dropped), "row")
        return facts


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
