"""What `check_separation` returns."""

from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.core.clock import Clock
from separatrix.core.text import counted, html_table, tagged
from separatrix.fewest.results import Origin
from separatrix.problem.reduction import prepare
from separatrix.separation.diagnosis import Diagnosis
from separatrix.separation.explanation import Explanation


class Separation:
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

    def __init__(self, diagnosis: Diagnosis, origin: Origin | None = None) -> None:
        self._diagnosis, self._origin = diagnosis, origin or Origin()
        self.kind, self.separated_rows = diagnosis.kind, diagnosis.separated_rows
        self.family, self.classes = diagnosis.family, diagnosis.classes

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 0.1.0 holds that release's working, so its verdict is reached again."""
        if not isinstance(state["_diagnosis"], Diagnosis):
            old = vars(state["_diagnosis"])
            problem, sample = old["problem"], old["problem"].sample
            terms = {
                t: [sample.names[j - problem.fit_intercept] for j in its] for t, its in old["_terms"].items()
            }
            setting = {"fit_intercept": problem.fit_intercept, "resolution": problem.resolution}
            problem = prepare(sample, cancel=False, **setting)
            state = vars(Separation(Diagnosis(problem, old["_lines"], terms, old["_wording"], Clock(None))))
        vars(self).update(state)

    @property
    def separated_labels(self) -> Any:
        return self._origin.labels_or(self.separated_rows)

    @property
    def dropped_rows(self) -> np.ndarray:
        return self._origin.dropped

    @property
    def coefficients(self) -> dict[str, str]:
        """Each coefficient's limit: "finite", "+inf", "-inf", "undetermined" or "aliased"."""
        return self._diagnosis.coefficients

    @property
    def culprits(self) -> list[str]:
        """Terms that together separate all the separated rows, with none to spare. Other sets may do too."""
        return self._diagnosis.culprits

    @property
    def estimates(self) -> dict[str, float]:
        """The finite coefficients of a logistic fit, from the rows that are not separated.

        For other families it is empty: `regress` with method="ml" gives them.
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

    def __str__(self) -> str:
        return "\n".join(self._explanation().lines())

    def _explanation(self) -> Explanation:
        told, count = self._diagnosis.explanation(), len(self.dropped_rows)
        note = [f"Dropped {counted(count, 'row')} for missing values."] * (count > 0)
        return replace(told, advice=[*note, *told.advice])

    def _repr_html_(self) -> str:
        told = self._explanation()
        tables = html_table(told.cross_table) + html_table(told.table)
        parts = f"<p>{tagged('b', [told.verdict])}</p><ul>{tagged('li', told.causes)}</ul>{tables}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}{tagged("p", told.advice)}</div>'
