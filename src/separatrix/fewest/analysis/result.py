"""What `analyze` returns."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.document.blocks import Document
from separatrix.document.result import Result
from separatrix.fewest.inequality import Inequality, shortened
from separatrix.fewest.results import ErrorBounds
from separatrix.separation.result import Separation
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.inputs import Sample


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Result):
    """The verdict on separation and, for two classes, both counts. Print it.

    Attributes
    ----------
    separation : Separation or None
        None if no verdict was reached; `obstacle` then says why.
    min_errors, min_overlap : ErrorBounds or None
        None in the families beside the binomial. `min_overlap` is also None without a verdict.
    shorter : list of ErrorBounds
        With `max_features`, the best rules on at most 1, 2, ... columns below that.
    certificate : Certificate or None
        With `certify=True`, the proof of all that was found.
    interrupted : bool
        Whether Ctrl-C ended the work.
    """

    _data: Data
    resolution: float
    separation: Separation | None
    obstacle: str | None
    interrupted: bool
    _sample: Sample | None = None
    # The rows of these are the sample's, in which a line of grouped data may be two.
    _errors: ErrorBounds | None = None
    _overlap: ErrorBounds | None = None
    _shorter: list[ErrorBounds] = field(default_factory=list)
    _lost_cluster: bool = False

    @cached_property
    def min_errors(self) -> ErrorBounds | None:
        return self._errors and self._located(self._errors)

    @cached_property
    def min_overlap(self) -> ErrorBounds | None:
        return self._overlap and self._located(self._overlap)

    @property
    def shorter(self) -> list[ErrorBounds]:
        return list(map(self._located, self._shorter))

    @property
    def certificate(self) -> Certificate | None:
        verdict = self.separation._detail("certificate") if self.separation else None
        if self._errors is None or self._errors.certificate is None:
            return verdict if self._errors is None else None
        others = self._overlap.certificate if self._overlap else None, verdict
        return replace(self._errors.certificate, companions=tuple(filter(None, others)))

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a line for each of the table's rows, with its score and its flags."""
        from separatrix.fewest.analysis.rows_file import write_rows

        write_rows(path, self)

    def __repr__(self) -> str:
        kind = self.separation.kind if self.separation else "no verdict"
        return f"<Analysis: separation {kind}; {self.min_errors!r}; print it to see more>"

    @cached_property
    def _description(self) -> Description:
        return Description(self._data)

    @cached_property
    def _rule(self) -> Inequality:
        assert self._errors is not None and self._sample is not None
        exact = Inequality(self._errors.coef, -self._errors.intercept)
        return shortened(exact, self._sample, fit_intercept=self._data.design.fit_intercept)

    @property
    def _is_separated(self) -> bool:
        return self.separation is not None and self.separation.kind != "none"

    @property
    def _positions(self) -> np.ndarray:
        """The caller's row for each case: each of the sample's rows, or else of the design's."""
        return (
            self._data.design.rows
            if self._sample is None
            else self._sample.callers_rows(np.arange(len(self._sample.weights)))
        )

    @property
    def _separated(self) -> np.ndarray | None:
        """The separated cases, if there is a verdict."""
        return (
            None
            if self.separation is None
            else np.flatnonzero(np.isin(self._positions, self.separation.separated_rows))
        )

    def _located(self, result: ErrorBounds) -> ErrorBounds:
        assert self._sample is not None
        return result._located(self._sample, self._description)

    def _document(self, full: bool) -> Document:
        from separatrix.fewest.analysis.views import document

        return document(self, full)

    def _record(self) -> dict[str, Any]:
        return {
            "data": self._description.record(),
            "separation": self.separation and self.separation._record(),
            "min_errors": self._errors and self._bounds_record(self._errors),
            "min_overlap": self._overlap and self._bounds_record(self._overlap),
            "shorter": list(map(self._bounds_record, self._shorter)),
            **{name: getattr(self, name) for name in ("resolution", "obstacle", "interrupted")},
        }

    def _bounds_record(self, result: ErrorBounds) -> dict[str, Any]:
        """A line of grouped data is listed once for each outcome, with its weight."""
        assert self._sample is not None
        rows, data = self._positions[result.rows], self._description
        weights = None if data.unit == "rows" else self._sample.weights[result.rows]
        return self._located(result)._record() | {"rows": rows, **data.located(rows), "weights": weights}
