"""What the solvers return."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.core.text import harmless

if TYPE_CHECKING:
    from separatrix.certificates.format import Certificate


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
        In the caller's units: `X @ coef + intercept > 0` means `classes[1]`.
    rows : array of int
        The positions of the rows that this hyperplane gets wrong. Their weight is `upper`.
        They are one such set of many, and no list of outliers.
    classes : array of shape (2,)
        The sorted labels.
    feature_names : tuple of str
        The frame's column names, or x0, x1, ...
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

    def __repr__(self) -> str:
        if self.is_optimal:
            claim = f"{self.quantity} = {self.upper}, proved"
        else:
            claim = f"{self.lower} <= {self.quantity} <= {self.upper}, not closed"
        return f"<ErrorBounds: {claim}; .rows is one set of many that attains {self.upper}>"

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
        rows = [*map(str, self.rows[:most])] + ["..."] * (len(self.rows) > most)
        counts_errors = self.quantity == "n_co"
        bounds = (
            f"{self.upper:,}, proved" if self.is_optimal else f"{self.lower:,} to {self.upper:,}, not closed"
        )
        facts = {
            f"{'Fewest errors' if counts_errors else 'Fewest to remove'} ({self.quantity})": bounds,
            "Size of the smaller class": f"{self.baseline:,}",
            f"Class {self.classes[-1]} where, rounded": " ".join([*terms, f"{self.intercept:+.4g} > 0"]),
        }
        if rows:
            facts["Rows, by position"] = f"{', '.join(rows)} (one such set of many, not outliers)"
        return facts
