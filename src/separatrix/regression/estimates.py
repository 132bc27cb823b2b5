"""A family's fit: its aliased columns left out, and its intervals and tests by profile or by Wald."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from separatrix.core.clock import thread_count
from separatrix.core.errors import InputError
from separatrix.core.threads import one_blas_thread, threaded_map
from separatrix.problem.aliasing import MOST_RANK
from separatrix.problem.resolution import DEFAULT_RESOLUTION
from separatrix.regression.family import Family
from separatrix.regression.solver import Fit, LikelihoodRatio, fit
from separatrix.regression.solver.design import AliasedError
from separatrix.regression.solver.design_effects import DesignEffects
from separatrix.regression.solver.fits import Function
from separatrix.regression.solver.likelihood import Likelihood
from separatrix.regression.variance import check_sampling, design_effects
from separatrix.table.matrices import dense

LIMITS = {"finite": 0.0, "+inf": math.inf, "-inf": -math.inf, "undetermined": math.nan}
CLEARLY = 1e-3  # columns are clearly independent if moving them within their tolerance changes this little
CELLS_PER_THREAD = 50_000  # with less of the design for each, threads in Python only wait for each other
NOTHING_VARIES = (
    "No predictor differs among the rows that the model compares, so there is nothing to estimate; "
    "add one that does."
)


class Estimates:
    """`kept` says which of the family's coefficients are fitted. A contrast has a factor for each."""

    def __init__(self, family: Family, method: str, n_jobs: int | None) -> None:
        self.family, self.method = family, method
        check_sampling(family)
        X, coefficients = family.design.matrix, family.coefficients
        if not coefficients:
            raise InputError(NOTHING_VARIES)
        if len(coefficients) > MOST_RANK:
            raise InputError(
                f"The model has {len(coefficients):,} coefficients, and regress takes at most "
                f"{MOST_RANK:,}; use fewer columns or levels."
            )
        self.threads = thread_count(n_jobs)
        self.kept = np.ones(len(coefficients), bool)
        with one_blas_thread():
            model = self._model_of_independent_columns()
            if model is None:
                limits = family.separation.coefficients
                self.kept = np.array([limits[coefficient.name] != "aliased" for coefficient in coefficients])
                if not self.kept.any():
                    raise InputError(NOTHING_VARIES)
                model = family.model(X if self.kept.all() else X[:, self.columns])
            self.model = model
            self.fit = self.unpenalized if method == "ml" else fit(model, method)
        if not self.fit.is_compiled:
            self.threads = min(self.threads, 1 + X.shape[0] * len(coefficients) // CELLS_PER_THREAD)

    @property
    def columns(self) -> list[int]:
        """Those of the design that are not aliased."""
        fitted = compress(self.family.coefficients, self.kept)
        return sorted({column for _, column, _ in fitted if column is not None})

    @cached_property
    def unpenalized(self) -> Fit:
        """The fit by maximum likelihood."""
        separation, family = self.family.separation, self.family
        limits = [separation.coefficients[coefficient.name] for coefficient in family.coefficients]
        with one_blas_thread():
            return fit(
                self.model,
                "ml",
                limits=[LIMITS[limit] for limit in limits if limit != "aliased"],
                separated=None if separation.kind == "none" else family.separated(),
            )

    @cached_property
    def effects(self) -> DesignEffects:
        return design_effects(self.family, self.model, self.fit)

    def standard_errors(self, contrasts: np.ndarray) -> np.ndarray:
        return self.fit.standard_errors(contrasts) * np.sqrt(self.effects.of(contrasts))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values of the fitted coefficients, with NaN at the places of the others."""
        everything = np.full((len(self.kept), *values.shape[1:]), np.nan)
        everything[self.kept] = values
        return everything

    def values(self, contrasts: np.ndarray) -> np.ndarray:
        """Of contrasts that have a factor for the aliased coefficients too. NaN where there is no limit."""
        values = self.fit.estimates(contrasts[:, self.kept])
        if len(unsettled := np.flatnonzero(np.isnan(values))):
            values[unsettled] = self.family.limits_at(contrasts[unsettled])
        return values

    def intervals(self, contrasts: np.ndarray, alpha: float, *, wald: bool) -> np.ndarray:
        """(m, 2). A profile limit that did not converge is NaN."""
        quantile = self.effects.quantile(alpha)
        if not wald:
            widening = self.effects.of(contrasts) * (quantile / DesignEffects().quantile(alpha)) ** 2
            with one_blas_thread():
                return self.fit.intervals(contrasts, 1 - alpha, threaded_map(self.threads), widening)
        errors = self.standard_errors(contrasts)
        centres = np.where(np.isfinite(errors), self.fit.estimates(contrasts), 0.0)
        return centres[:, None] + np.outer(errors, [-1, 1]) * quantile

    def interval_of(self, function: Function, alpha: float, *, wald: bool) -> np.ndarray:
        """The limits of a smooth function of the coefficients. FLIC has no joint likelihood to profile."""
        quantile = self.effects.quantile(alpha)
        if not wald and self.method != "flic":
            effect = self.effects.of(function(self.fit.moderate_coef)[1][None])[0]
            return self.fit.range_of(function, effect * quantile**2 / 2)
        value, gradient = function(self.fit.finite_coef)
        error = self.standard_errors(gradient[None])[0] if np.isfinite(gradient).all() else np.inf
        return np.nan_to_num(value) + np.array([-1, 1]) * quantile * error

    def tests(self, groups: Sequence[np.ndarray], *, wald: bool) -> list[LikelihoodRatio]:
        """For each table of contrasts, the test that all are zero."""
        with one_blas_thread():
            tests = (
                map(self.fit.wald_test, groups)
                if wald
                else self.fit.tests(groups, threaded_map(self.threads))
            )
            return list(map(self.effects.corrected, tests, groups))

    def _model_of_independent_columns(self) -> Likelihood | None:
        """None if some column may be aliased. The verdict on separation then decides, at some cost."""
        design = self.family.design
        try:
            model = self.family.model(design.matrix)
        except AliasedError:
            return None
        if not design.names:
            return model
        sizes = np.maximum(dense(design.matrix.max(axis=0)), -dense(design.matrix.min(axis=0))).reshape(-1)
        tolerances = sizes * np.maximum(DEFAULT_RESOLUTION, design.eps)
        columns = [-1 if each.column is None else each.column for each in self.family.coefficients]
        change = np.abs(model.transform).sum(axis=1) @ np.append(tolerances, 0.0)[columns]
        return model if change < CLEARLY else None
