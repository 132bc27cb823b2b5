"""What `regress` returns."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from separatrix.core.errors import InputError, check_choice, mention
from separatrix.core.text import cell_text, series
from separatrix.document.blocks import Document
from separatrix.document.result import Result
from separatrix.regression import predictions, questions, tables
from separatrix.regression.estimates import Estimates
from separatrix.regression.layout import Layout
from separatrix.regression.report import Report, Requested
from separatrix.regression.solver import LikelihoodRatio
from separatrix.regression.survival import Curves, drift_tests, read_times
from separatrix.regression.variables import Variables, with_telling_index
from separatrix.separation.result import Separation

INTERVALS = ("profile", "wald")
_TEST = pd.Index(LikelihoodRatio._fields)


class Regression(Result):
    """A fitted regression. Print it for its summary. Intervals and tests are computed on first use.

    Attributes
    ----------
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
    family, method, intervals, ties : str
        Those of the fit.
    """

    def __init__(self, estimates: Estimates, variables: Variables, intervals: str, alpha: float) -> None:
        self._estimates, self._variables, self._alpha = estimates, variables, alpha
        family, fit = estimates.family, estimates.fit
        self.family, self.method, self.intervals = family.name, estimates.method, intervals
        self._units = np.eye(len(fit.coef))
        self.weight_type = family.weight_type
        self.llf, self.penalized_llf = float(fit.loglik), float(fit.objective)
        self.nobs, self.classes = float(family.totals.sum()), family.classes
        self.ties = family.sampling.ties if family.name == "cox" else None
        self.dropped_rows = family.data.dropped

    @cached_property
    def params(self) -> pd.Series | pd.DataFrame:
        """The estimates, the intercept first. That of an aliased column is NaN.

        Under maximum likelihood an estimate may be +inf or -inf, or NaN if it is undetermined. In the
        multinomial family this, `bse` and `pvalues` are data frames, with a column for each class after the
        first.
        """
        return self._shaped(self._estimates.fit.coef)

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
        """How many clusters the intervals allow for, or None without clusters."""
        family = self._estimates.family
        return family.cluster_count if "cluster" in family.data.vectors else None

    @property
    def pvalues(self) -> pd.Series | pd.DataFrame:
        """For each coefficient, the test that it is zero."""
        tests = self._estimates.tests(list(self._units[:, None]), wald=self._is_wald)
        p = np.array([test.p for test in tests])
        self._warn_of_failures(np.isnan(self._estimates.spread(p)), "test")
        return self._shaped(p)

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

    def conf_int(self, alpha: float = 0.05, terms: str | Sequence[str] | None = None) -> pd.DataFrame:
        """The lower and upper limit of each coefficient, in columns 0 and 1, as in statsmodels.

        With `terms`, only those terms' limits are computed.
        """
        at = slice(None) if terms is None else questions.positions_of(self._tables, terms, "terms")
        kept = self._estimates.kept
        limits, contrasts = np.full((len(kept[at]), 2), np.nan), self._units[kept.cumsum()[at][kept[at]] - 1]
        limits[kept[at]] = self._estimates.intervals(contrasts, read_alpha(alpha), wald=self._is_wald)
        self._warn_of_failures(np.isnan(limits.sum(axis=1)), "interval", at)
        return pd.DataFrame(limits, self._index if terms is None else self._index[at], copy=False)

    def cov_params(self, kind: Literal["fisher", "augmented"] = "fisher") -> pd.DataFrame:
        """The inverse of X'WX; or for "augmented", of X'W(1 + h)X with h the hat values, as in logistf.

        Either is corrected by the design effects.
        """
        check_choice("kind", kind, ("fisher", "augmented"))
        spread, covariance = self._estimates.spread, self._estimates.fit.covariance(kind)
        covariance = self._estimates.effects.covariance(covariance)
        return pd.DataFrame(spread(spread(covariance).T), self._index, self._index)

    def table(
        self,
        alpha: float = 0.05,
        *,
        per: Mapping[str, float] | None = None,
        labels: Mapping[str, str] | None = None,
        crude: bool = False,
    ) -> pd.DataFrame:
        """A row for each coefficient and each reference level. `lower` and `upper` bound the ratio.

        `per` gives measurements other units, as {"age": 10} does. `labels` renames columns, levels and
        the outcome, as {"rx": "Treatment", "rx=b": "Aspirin"} does. `crude` adds each term's ratio from a
        model of it alone, on the same rows and by the same method, in columns such as `crude_lower`; an
        interaction has none.
        `per` scales `coef` and its error and limits too, and `labels` adds a column `label`.
        """
        return Layout(per or {}, labels or {}, crude).table(self._tables, read_alpha(alpha))

    def contrast(
        self, row: Mapping[str, Any], against: Mapping[str, Any], alpha: float = 0.05
    ) -> pd.Series | pd.DataFrame:
        """The `ratio` of one kind of row against another, with `lower`, `upper` and `p`.

        Each gives values to some columns. A column that only one of them names has that value in both, and
        the others must not matter. The multinomial family has a line for each class after the first.
        """
        table = questions.contrast(self._tables, self._variables, [row, against], read_alpha(alpha))
        table = table.drop(columns="note")
        return table if self._estimates.family.parts else table.iloc[0].rename(None)

    def marginal(self, column: str, values: Sequence[Any] | None = None, alpha: float = 0.05) -> pd.DataFrame:
        """The average `risk`, or `mean` count, if every row had the same value in a column.

        There is a line for each of `values`, by default the column's levels. It has the `difference` from the
        first line and the `ratio` to it, and the limits of all three, in columns such as `ratio_lower`. For a
        measurement give the values, as in ``marginal("age", [50, 70])``. The average is by the rows' weights.
        The ordinal and multinomial families have lines for each class. A model with strata, and the Cox
        model, has no such average.
        """
        return questions.marginal(self._tables, self._variables, column, values, read_alpha(alpha))

    def test(self, without: "str | Sequence[str] | Regression") -> pd.Series:
        """The `statistic`, `df` and `p` of the test against a smaller model.

        Name the term or the terms that it lacks, or give its fit on the same rows, such as one with a line in
        place of a spline. All other terms stay in, so to drop a column that is in an interaction, list the
        interaction too.
        """
        estimates = self._estimates
        if isinstance(without, Regression):
            contrasts = questions.lacking_in(estimates, without._estimates)
        else:
            at = questions.positions_of(self._tables, without, mention("test"))
            contrasts = self._units[estimates.kept.cumsum()[at[estimates.kept[at]]] - 1]
        if not len(contrasts):
            raise InputError(f"{without!r} has no coefficient that the data can estimate, so it has no test.")
        return pd.Series(
            np.array(estimates.tests([contrasts], wald=self._is_wald)[0]), _TEST.view(), copy=False
        )

    def validate(self, resamples: int = 200, random_state: int | None = 0) -> pd.DataFrame:
        """The AUC, Brier score and calibration slope: `apparent`, and `corrected` for `optimism`.

        The bootstrap resamples clusters, if there are any. A Cox model has the concordance and the slope.
        """
        from separatrix.regression.validation import validate

        if not (isinstance(resamples, Integral) and resamples > 0):
            raise InputError(f"The number of resamples is {resamples!r}; give a whole number, such as 200.")
        return validate(self._estimates, resamples, np.random.default_rng(random_state))

    def survival(
        self, X: Any, times: Any = None, alpha: float = 0.05, *, offset: Any = None, strata: Any = None
    ) -> pd.DataFrame:
        """A Cox model's `survival`, with `lower` and `upper` limits, for each row of `X` and each time.

        By default the times are all at which a curve starts, falls or ends. After the last time of a row's
        stratum the values are NaN. Strata that were given by name are found in `X`, and others need `strata`.
        """
        curves, rows, alpha = self._curves, self._rows(X, offset), read_alpha(alpha)
        count, family = rows.X.shape[0], curves.family
        numbers = family.strata if X is None else self._variables.strata.of(X, np.arange(count), strata)
        contrasts = family.contrasts_at(rows.X)[:, self._estimates.kept]
        is_known = predictions.estimable_only(self._estimates, rows, pd.Series(np.ones(count))).to_numpy()
        parts = []
        for row, shift, stratum, known in zip(
            contrasts, np.zeros(count) + rows.offset, numbers.tolist(), is_known, strict=True
        ):
            at = curves.steps(stratum) if times is None else read_times(times)
            # A step's limits hold until the next step, and so do those at the start.
            moments = np.r_[np.nextafter(at[0], at[-1]), at[1:]] if times is None else at
            hazards = known * curves.hazards(row, shift, stratum, moments, alpha, wald=self._is_wald)
            parts.append(pd.DataFrame(np.exp(-hazards[:, [0, 2, 1]]), at, ["survival", "lower", "upper"]))
        labels = range(count) if rows.index is None else list(rows.index)
        return pd.concat(parts, keys=pd.Index(labels, tupleize_cols=False), names=["row", "time"])

    def baseline_hazard(self) -> pd.DataFrame:
        """A Cox model's `cumulative_hazard` at each `stratum` and event `time`, where `predict` gives 1."""
        base, labels = self._curves.baseline, [", ".join(label) for label in self._variables.strata.numbers]
        strata = np.array(labels or [""])[base.strata]
        return pd.DataFrame(
            {"stratum": strata, "time": base.times, "cumulative_hazard": np.exp(base.log_hazards)}
        )

    @property
    def concordance(self) -> float:
        """Harrell's concordance of a Cox model, on the rows of the fit.

        Among pairs of rows in a stratum, it is how often the earlier event has the higher hazard.
        """
        return self._curves.family.concordance(self._curves.eta)

    def proportional_hazards(self) -> pd.DataFrame:
        """For each term of a Cox model, and for all together, the test that it is constant over time.

        It is the score test of R's cox.zph, and allows for clusters and weights. A small p speaks against the
        model. It is NaN for a term whose estimate is infinite, as it can be under maximum likelihood.
        """
        groups = self._tables.term_contrasts()
        tests = drift_tests(self._curves.estimates, [*groups.values(), self._units])
        return tables.frame_of_tests(tests, [*groups, "all terms"])

    def report(
        self,
        *,
        per: Mapping[str, float] | None = None,
        labels: Mapping[str, str] | None = None,
        crude: bool = False,
        contrast: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]] = (),
        marginal: str | Sequence[str] | Mapping[str, Any] = (),
        test: Sequence[str | Sequence[str]] = (),
        validate: int = 0,
        survival: Any = None,
        times: Any = None,
    ) -> Report:
        """The summary with a chosen table and further answers, to print, plot, or write for Word or LaTeX.

        Parameters
        ----------
        per, labels, crude
            As in `table`.
        contrast : list of pairs of dicts
            Pairs of rows to compare, as in `contrast`. The forest plot and the CSV have them too.
        marginal : str, list or dict
            Columns for `marginal`, or their values by column.
        test : list
            Terms for `test`.
        validate : int
            The number of resamples for `validate`.
        survival : DataFrame, optional
            New rows for `survival`. ``plot("survival")`` draws their curves with bands.
        times : list of float, optional
            The times at which their survival is printed.

        Returns
        -------
        Report
            It has `to_word`, `to_latex`, `to_csv`, `to_html`, `to_json` and `plot`.
        """
        alpha, lines = self._alpha, list[pd.DataFrame]()
        for pair in contrast:
            own, base = (", ".join(f"{k}={cell_text(v)}" for k, v in row.items()) for row in pair)
            table = questions.contrast(self._tables, self._variables, pair, alpha)
            lines.append(table.rename(lambda part: f"{part}: {own} vs {base}".removeprefix(": ")))  # noqa: B023
        if times is not None and survival is None:
            raise InputError(
                f"{mention('times')} needs {mention('survival')}, the rows whose survival is wanted."
            )
        survival = with_telling_index(survival)
        marginal = [marginal] if isinstance(marginal, str) else marginal
        test = [test] if isinstance(test, str) else test
        values = marginal if isinstance(marginal, Mapping) else dict.fromkeys(marginal)
        tests = [tuple(self.test(terms)) for terms in test]
        names = [terms if isinstance(terms, str) else ", ".join(terms) for terms in test]
        answers = Requested(
            pd.concat(lines).rename_axis("contrast") if lines else None,
            [self.marginal(column, own, alpha) for column, own in values.items()],
            tables.frame_of_tests(tests, names).astype({"df": int}) if tests else None,
            self.validate(validate) if validate else None,
            None if times is None else self.survival(survival, times, alpha),
            None if survival is None else self.survival(survival, None, alpha),
        )
        layout = Layout(per or {}, labels or {}, crude)
        return Report(self, alpha, layout.table(self._tables, alpha), layout, answers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, without its data, for `load_model`, `evaluate` and `separatrix predict`.

        The file has the coefficients, the coding of the columns and any baseline hazard. Infinite estimates
        are refused.
        """
        self._model().save(path)

    def contrasts(self, alpha: float = 0.05) -> pd.DataFrame:
        """Where a factor's reference level is separated, the comparisons of other levels that stay finite.

        They are against the largest of those levels, by the fit's own method, and have the columns of
        `table`.
        """
        return self._tables.contrasts(read_alpha(alpha))

    def term_tests(self) -> pd.DataFrame:
        """For each term, the test that all its coefficients are zero, with all other terms in the model.

        The columns are `statistic`, `df` and `p`.
        """
        return self._tables.term_tests()

    def summary(self, alpha: float = 0.05) -> Document:
        """The tables, and what a reader must know about them. Print it."""
        return Report(self, read_alpha(alpha), self.table(alpha))._document(full=False)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table, and below it any contrasts."""
        self.report().to_csv(path)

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
        return self.report()._document(full)

    def _record(self) -> dict[str, Any]:
        return self.report()._record()

    def _model(self, *, is_kept: bool = True) -> Any:
        from separatrix.regression.model import RegressionModel

        if is_kept and not np.isfinite(self._estimates.fit.coef).all():
            raise InputError(
                f"An estimate is not finite, so this is no model to use; leave {mention('method')} out."
            )
        return RegressionModel.of(self._estimates, self._variables.strata)

    def _evaluated(self, *data: Any, **options: Any) -> Any:
        return self._model()._evaluated(*data, **options)

    @cached_property
    def _curves(self) -> Curves:
        if self.family != "cox":
            raise InputError(
                f"Only a Cox model has hazards and survival, and this is the {self.family} family."
            )
        return Curves(self._estimates)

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
    def _names(self) -> pd.Index:
        return _index_of(tuple(each.name for each in self._estimates.family.coefficients)).view()

    @cached_property
    def _index(self) -> pd.Index:
        """The coefficients' names; or where each class has its own, the classes and the columns' names."""
        family = self._estimates.family
        if not family.parts:
            return self._names
        assert family.classes is not None
        names = [
            coefficient.name.removeprefix(family.named("", 0))
            for coefficient in family.coefficients
            if coefficient.part == 0
        ]
        return pd.MultiIndex.from_product([family.classes[1:], names])

    def _shaped(self, values: np.ndarray) -> pd.Series | pd.DataFrame:
        values, index = self._estimates.spread(values), self._index
        if index.nlevels == 1:
            return pd.Series(values, index, copy=False)
        classes, names = index.unique(0), index.unique(1)
        return pd.DataFrame(values.reshape(len(classes), -1).T, names, classes)

    def _warn_of_failures(self, is_nan: np.ndarray, what: str, at: np.ndarray | slice = slice(None)) -> None:
        if not self._is_wald and (has_failed := is_nan & self._estimates.kept[at]).any():
            failed = self._names[at][has_failed].tolist()
            message = f"The {what} of {series(failed)} did not converge, and is NaN. {tables.FAILURE_CURE}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)


@lru_cache(maxsize=1)
def _index_of(names: tuple[str, ...]) -> pd.Index:
    """Making one is a tenth of a small fit, and a scan or a bootstrap asks for the same each time."""
    return pd.Index(names)


def read_alpha(alpha: Any) -> float:
    if not (isinstance(alpha, Real) and 1e-10 <= float(alpha) <= 0.5):
        cure = "give a number from 1e-10 to 0.5, such as 0.05 for 95% intervals."
        raise InputError(f"{mention('alpha')} is {alpha!r}; {cure}")
    return float(alpha)
