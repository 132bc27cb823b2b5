"""What follows from a Cox fit: survival curves with their bands, and the test of proportional hazards."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.core.errors import InputError
from separatrix.regression.estimates import Estimates
from separatrix.regression.families.cox import CoxFamily
from separatrix.regression.solver import Cox, LikelihoodRatio
from separatrix.regression.solver.design_effects import ContrastEffects, DesignEffects
from separatrix.regression.solver.hazards import baseline, baseline_influences, drift, failure_curve
from separatrix.regression.solver.likelihood import inverse_root

KNOTS = (0.1, 0.5, 1.0)  # shares of a stratum's event times, at which a band's shape is worked out


class Curves:
    """The log of a cumulative hazard has two independent errors: the baseline's, and a contrast's.

    A limit's distance is the root of the sum of their squared distances. The contrast's is its standard error
    times a factor from its profile at the `KNOTS`. The baseline's design effect is found there too.
    """

    def __init__(self, estimates: Estimates) -> None:
        family, model = estimates.family, estimates.model
        assert isinstance(family, CoxFamily) and isinstance(model, Cox)
        self.estimates, self.family, self.model = estimates, family, model
        X = family.contrasts_at(family.design.matrix)[:, estimates.kept]
        self.eta = X @ estimates.fit.finite_coef + (0.0 if family.offset is None else family.offset)
        self.baseline, self._sizes = baseline(model, X, self.eta, family.strata), np.abs(X).max(axis=0)
        self._effects: dict[int, float] = {}

    @cached_property
    def follow_up(self) -> np.ndarray:
        """(strata, 2) the first entry and the last time."""
        family, at = self.family, self.family.totals > 0
        ends = np.tile([np.inf, -np.inf], (family.strata.max() + 1, 1))
        np.minimum.at(ends[:, 0], family.strata[at], family.entries[at].clip(0))
        np.maximum.at(ends[:, 1], family.strata[at], family.times[at])
        return ends

    def steps(self, stratum: int) -> np.ndarray:
        """The times at which a stratum's curves start, fall and end."""
        return np.union1d(self.baseline.times[self.baseline.strata == stratum], self.follow_up[stratum])

    def hazards(
        self, row: np.ndarray, offset: float, stratum: int, times: np.ndarray, alpha: float, *, wald: bool
    ) -> np.ndarray:
        """(times, 3) the cumulative hazard of one row of contrasts, and its lower and upper limit.

        After the stratum's last time they are NaN. Before its first event, the upper limit is the hazard
        under which no event is as likely as alpha / 2.
        """
        base, fit = self.baseline, self.estimates.fit
        lines = np.flatnonzero(base.strata == stratum)
        hazards = np.tile([0.0, 0.0, np.inf], (len(times), 1))
        if len(lines):
            counts = np.searchsorted(base.times[lines], times, "right")
            at, knots = lines[np.maximum(counts - 1, 0)], np.unique(np.quantile(lines, KNOTS, method="lower"))
            effects = np.interp(at, knots, [self._effect(line) for line in knots])
            own = self.estimates.effects.quantile(alpha) * np.sqrt(effects * base.variances[at])
            distances = self._distances(row, at, knots, alpha, wald)
            logs = base.log_hazards[at] + row @ fit.finite_coef + offset
            with np.errstate(over="ignore"):
                hazards = np.exp(np.c_[logs, logs[:, None] + [-1, 1] * np.hypot(own[:, None], distances)])
                unseen = -np.log(alpha / 2) * base.variances[at] * np.exp(logs + distances[:, 1])
            hazards[counts == 0] = np.outer(np.minimum(unseen, hazards[:, 2]), [0, 0, 1])[counts == 0]
            hazards[counts == 0, :2] = 0.0
        hazards[(times <= self.follow_up[stratum, 0]) & (hazards[:, 0] == 0)] = 0.0
        hazards[times > self.follow_up[stratum, 1]] = np.nan
        return hazards

    def _distances(
        self, row: np.ndarray, at: np.ndarray, knots: np.ndarray, alpha: float, wald: bool
    ) -> np.ndarray:
        """(times, 2) from the contrast to its limits."""
        estimates = self.estimates
        contrasts = row - self.baseline.means[np.r_[knots, at]]
        contrasts[np.abs(contrasts) < 1e-7 * self._sizes] = 0.0  # all that is left of separated rows
        errors = estimates.standard_errors(contrasts)
        exact = slice(len(knots)) if np.isfinite(errors).all() else slice(len(knots), None)
        limits = estimates.intervals(contrasts[exact], alpha, wald=wald)
        distances = np.abs(limits - (contrasts[exact] @ estimates.fit.finite_coef)[:, None])
        if not np.isfinite(errors).all():
            return distances
        factors = np.full(distances.shape, estimates.effects.quantile(alpha))
        np.divide(distances, errors[exact, None], out=factors, where=errors[exact, None] > 0)
        return np.column_stack([np.interp(at, knots, side) * errors[len(knots) :] for side in factors.T])

    def _effect(self, line: int) -> float:
        """The design effect of the baseline at one of its lines. It is at least 1."""
        family, base = self.family, self.baseline
        if family.clusters is None:
            return 1.0
        if line not in self._effects:
            is_counted = (family.strata == base.strata[line]) & (family.times <= base.times[line])
            sums = np.bincount(family.clusters, baseline_influences(self.model, self.eta, is_counted))
            variance = sums @ sums * family.cluster_count / (family.cluster_count - 1)
            self._effects[line] = max(variance / base.variances[line], 1.0)
        return self._effects[line]


def drift_tests(estimates: Estimates, groups: Sequence[np.ndarray]) -> list[LikelihoodRatio]:
    """For each table of contrasts, the score test that they do not change with the share who have failed.

    It is NaN for contrasts that the data cannot estimate at more than one time.
    """
    family, model, fit = estimates.family, estimates.model, estimates.fit
    assert isinstance(family, CoxFamily) and isinstance(model, Cox)
    clock = failure_curve(family.entries, family.times, family.events, family.totals)
    score, information, scores = drift(model, fit.theta, clock, by_row=family.clusters is not None)
    sums = np.zeros((0 if family.clusters is None else family.clusters.max() + 1, len(score)))
    if scores is not None:
        np.add.at(sums, family.clusters, scores)  # type: ignore[arg-type]
    tests = []
    for rows in groups:
        errors = fit.standard_errors(rows)
        own = (scaled := rows * np.nan_to_num(errors, posinf=0.0)[:, None]) @ information @ scaled.T
        if np.linalg.eigvalsh(own)[0] < 1e-10:
            tests.append(LikelihoodRatio(np.nan, len(rows), np.nan))
            continue
        white, unit, effects = inverse_root(own) @ scaled, np.eye(len(rows)), DesignEffects()
        if scores is not None:
            parts, df = sums @ white.T, family.cluster_count - 1
            effects = ContrastEffects(df=df, whitening=unit, working=unit, empirical=parts.T @ parts)
        tests.append(effects.corrected(LikelihoodRatio.of(np.sum((white @ score) ** 2), len(rows)), unit))
    return tests


def read_times(times: Any) -> np.ndarray:
    numbers = np.atleast_1d(times)
    if not (numbers.ndim == 1 and numbers.size and numbers.dtype.kind in "iuf" and (numbers >= 0).all()):
        raise InputError(
            f"The times are {times!r}; give numbers of 0 or more, in the unit of the fit's times."
        )
    return numbers.astype(float)
