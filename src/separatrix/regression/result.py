"""What `regress` returns."""

import os
import warnings
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError, check_choice, mention
from separatrix.core.replacing import check_replaceable
from separatrix.core.text import series
from separatrix.document.blocks import Document
from separatrix.document.result import Result
from separatrix.regression import predictions, tables
from separatrix.regression.estimates import Estimates
from separatrix.regression.summary import document, table_notes
from separatrix.separation.result import Separation
from separatrix.table.description import Description

INTERVALS = ("profile", "wald")


class Regression(Result):
    """A fitted regression. Print it for its summary. Intervals and tests are computed on first use.

    Attributes
    ----------
    params : Series
        The estimates, the intercept first. That of an aliased column is NaN. Under maximum likelihood an
        estimate may be +inf or -inf, or NaN if it is undetermined. In the multinomial family this,
        `bse` and `pvalues` are data frames, with a column for each class after the first.
    llf : float
        The log likelihood at the estimate. For "flac" and "mel", that of their pseudo-data.
    penalized_llf : float
        What was maximised. For "firth" and "flic", Firth's log likelihood + log det(X'WX) / 2.
    nobs : float
        The rows that were used; or the sum of their frequencies, or of their trials.
    classes : array
        The labels in order. Of two, the second is the event. None for counts and survival times.
    dropped_rows : array of int
        The positions of the rows that `missing="drop"` left out.
    weight_type : {"frequency", "sampling", None}
        How the weights were taken.
    family, method, intervals : str
        Those of the fit.
    """

    def __init__(self, estimates: Estimates, intervals: str, alpha: float) -> None:
        self._estimates, self._alpha = estimates, alpha
        family, fit = estimates.family, estimates.fit
        self.family, self.method, self.intervals = family.name, estimates.method, intervals
        self._names = pd.Index([its.name for its in family.coefficients])
        self._units = np.eye(len(fit.coef))
        self.params, self.weight_type = self._shaped(fit.coef), family.weight_type
        self.llf, self.penalized_llf = float(fit.loglik), float(fit.objective)
        self.nobs, self.classes = float(family.totals.sum()), family.classes
        self.dropped_rows = family.data.dropped

    @property
    def separation(self) -> Separation:
        """The verdict on these data, as from `check_separation`."""
        return self._estimates.family.separation

    @cached_property
    def bse(self) -> pd.Series | pd.DataFrame:
        """Standard errors: those of the information X'WX, times the roots of the design effects."""
        return self._shaped(self._estimates.standard_errors(self._units))

    @property
    def design_effects(self) -> pd.Series | pd.DataFrame:
        """The factor by which clusters, sampling weights and dispersion multiply each variance."""
        return self._shaped(self._estimates.effects.of(self._units))

    @property
    def dispersion(self) -> float:
        """The variance of a count, as a multiple of the model's."""
        return self._estimates.effects.dispersion

    @property
    def n_clusters(self) -> int | None:
        family = self._estimates.family
        return family.cluster_count if "cluster" in family.data.vectors else None

    @property
    def pvalues(self) -> pd.Series | pd.DataFrame:
        """For each coefficient, the test that it is zero."""
        tests = self._estimates.tests(list(self._units[:, None]), wald=self._is_wald)
        found = np.array([test.p for test in tests])
        self._warn_of_failures(np.isnan(self._estimates.spread(found)), "test")
        return self._shaped(found)

    @property
    def other_maxima(self) -> pd.DataFrame:
        """A row of estimates for each lower maximum of the penalized likelihood, indexed by its height."""
        others = self._estimates.fit.other_maxima
        heights = pd.Index([height for _, height in others], float, name="penalized_llf")
        return pd.DataFrame([self._estimates.spread(coef) for coef, _ in others], heights, self._names)

    @property
    def has_branches(self) -> bool:
        """Whether some interval's profile has several branches, so that a higher one may have been missed."""
        self.conf_int()
        return self._estimates.fit.has_branches

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """The lower and upper limit of each coefficient, in columns 0 and 1, as in statsmodels."""
        limits = self._estimates.intervals(self._units, read_alpha(alpha), wald=self._is_wald)
        found = pd.DataFrame(self._estimates.spread(limits), self._index)
        self._warn_of_failures(found.isna().any(axis=1).to_numpy(), "interval")
        return found

    def cov_params(self, kind: Literal["fisher", "augmented"] = "fisher") -> pd.DataFrame:
        """The inverse of X'WX; or for "augmented", of X'W(1 + h)X with h the hat values, as in logistf.

        Either is corrected by the design effects.
        """
        check_choice("kind", kind, ("fisher", "augmented"))
        spread, covariance = self._estimates.spread, self._estimates.fit.covariance(kind)
        covariance = self._estimates.effects.covariance(covariance)
        return pd.DataFrame(spread(spread(covariance).T), self._index, self._index)

    def table(self, alpha: float = 0.05) -> pd.DataFrame:
        """A row for each coefficient and each reference level. `lower` and `upper` bound the ratio."""
        return self._tables.ratios(read_alpha(alpha))

    def contrasts(self, alpha: float = 0.05) -> pd.DataFrame:
        """Where a factor's reference level is separated, the comparisons of other levels that stay finite."""
        return self._tables.contrasts(read_alpha(alpha))

    def term_tests(self) -> pd.DataFrame:
        """For each term, the test that all its coefficients are zero, with all other terms in the model."""
        return self._tables.term_tests()

    def summary(self, alpha: float = 0.05) -> Document:
        """The tables, and what a reader must know about them. Print it."""
        return document(self._tables, read_alpha(alpha), full=False)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table, and below it any contrasts. A number that does not exist is an empty cell.

        So is -inf, which a spreadsheet would take for a formula. The ratio beside it is 0.
        """
        from separatrix.readers.output import save_frame

        table, contrasts = self.table(self._alpha), self.contrasts(self._alpha).drop(columns="against")
        both = pd.concat([table, contrasts]).rename_axis(table.index.name) if len(contrasts) else table
        check_replaceable(path, "table")
        save_frame(path, both.replace(-np.inf, np.nan).reset_index())

    def predict(self, X: Any = None, *, offset: Any = None) -> pd.Series | pd.DataFrame:
        """For each row of `X`, or of the fitted data: the probability of the event, or the family's own mean.

        That is the mean count, or a column of probabilities for each class. A model without an intercept of
        its own gives the odds, rate or hazard relative to a row with each measurement at its mean and
        each factor at its reference level. A row about which the data say nothing gets NaN, with a warning.
        A frame's columns are found by name, and so is an offset that was given by name.
        """
        rows = self._rows(X, offset)
        return predictions.estimable_only(self._estimates, rows, predictions.means(self._estimates, rows))

    def predict_interval(
        self, X: Any = None, alpha: float = 0.05, *, offset: Any = None, intervals: str = "wald"
    ) -> pd.DataFrame:
        """The same with `lower` and `upper` limits, which are Wald's on the scale of the link.

        "profile" limits are better near separation, and each row's cost as much as a coefficient's.
        """
        check_choice("intervals", intervals, INTERVALS)
        rows = self._rows(X, offset)
        limits = predictions.with_limits(self._estimates, rows, read_alpha(alpha), wald=intervals == "wald")
        return predictions.estimable_only(self._estimates, rows, limits)

    def __repr__(self) -> str:
        return f"<Regression: {self.family}, by {self.method}; print it to see its tables>"

    def _document(self, full: bool) -> Document:
        return document(self._tables, self._alpha, full)

    def _record(self) -> dict[str, Any]:
        def rows(frame: pd.DataFrame) -> list[Any]:
            return frame.reset_index().to_dict("records")

        data, tables = Description(self._estimates.family.data), self._tables
        table, verdict = self.table(self._alpha), self.separation if tables.limits else None
        return {
            "data": data.record(),
            "classes": None if self.classes is None else data.classes,
            **{
                name: getattr(self, name)
                for name in ("family", "method", "intervals", "weight_type", "n_clusters", "dispersion")
            },
            "alpha": self._alpha,
            "table": rows(table),
            "contrasts": rows(self.contrasts(self._alpha)),
            "term_tests": rows(self.term_tests()),
            "llf": self.llf,
            "penalized_llf": self.penalized_llf,
            "other_maxima": [
                {"penalized_llf": height, "params": row.to_dict()}
                for height, row in self.other_maxima.iterrows()
            ],
            "separation": verdict
            and {
                "kind": verdict.kind,
                "separated_rows": verdict.separated_rows,
                **data.located(verdict.separated_rows),
                "coefficients": verdict.coefficients,
            },
            "notes": list(table_notes(tables, table)),
        }

    @property
    def _is_wald(self) -> bool:
        return self.intervals == "wald"

    @cached_property
    def _tables(self) -> tables.Tables:
        return tables.Tables(self._estimates, wald=self._is_wald)

    def _rows(self, X: Any, offset: Any) -> predictions.Rows:
        offset = (
            self._estimates.family.data.columns.get("offset") if offset is None and X is not None else offset
        )
        return predictions.read_rows(self._estimates.family, X, offset)

    @cached_property
    def _index(self) -> pd.Index:
        """The coefficients' names; or where each class has its own, the classes and the columns' names."""
        family = self._estimates.family
        if not family.parts:
            return self._names
        assert family.classes is not None
        names = [its.name.removeprefix(family.named("", 0)) for its in family.coefficients if its.part == 0]
        return pd.MultiIndex.from_product([family.classes[1:], names])

    def _shaped(self, values: np.ndarray) -> pd.Series | pd.DataFrame:
        values, index = self._estimates.spread(values), self._index
        if index.nlevels == 1:
            return pd.Series(values, index)
        classes, names = index.unique(0), index.unique(1)
        return pd.DataFrame(values.reshape(len(classes), -1).T, names, classes)

    def _warn_of_failures(self, is_nan: np.ndarray, what: str) -> None:
        if not self._is_wald and (failed := self._names[is_nan & self._estimates.kept].tolist()):
            message = f"The {what} of {series(failed)} did not converge, and is NaN. {tables.FAILURE_CURE}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)


def read_alpha(alpha: Any) -> float:
    if not (isinstance(alpha, Real) and 1e-10 <= float(alpha) <= 0.5):
        cure = "give a number from 1e-10 to 0.5, such as 0.05 for 95% intervals."
        raise InputError(f"{mention('alpha')} is {alpha!r}; {cure}")
    return float(alpha)
