"""A fitted model, with its standard errors, profile intervals and likelihood-ratio tests."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from separatrix.core.threads import Map, serial_map
from separatrix.regression.solver.branches import FOR_ESTIMATE, local_maxima
from separatrix.regression.solver.design import require
from separatrix.regression.solver.likelihood import Anchored, squared_norms
from separatrix.regression.solver.objective import Objective
from separatrix.regression.solver.optimizer import maximize, point_at
from separatrix.regression.solver.points import Point
from separatrix.regression.solver.profile import Profile
from separatrix.regression.solver.walks import Walks

Kind = Literal["fisher", "augmented"]
Function = Callable[[np.ndarray], tuple[float, np.ndarray]]  # from coefficients to a value and its gradient

TOLERANCE = 1e-16  # the gain left at an estimate, which is then within 1e-8 standard errors of the maximum
NO_INFORMATION = 1e-11  # relative to the whole information at the start
STIFFNESS = 1e-4  # likewise, the curvature that is given to directions without information
OUTSIDE = 1e-6  # share of a contrast that may lie in directions without information, as rounding
MOST_TANGENTS, SETTLED = 30, 1e-4  # for a function's limit, and its last change as a share of its distance
SLACK = 1e-4  # in log likelihood, twice the cost of undoing a separating direction's whole run
FAR = 50.0  # a contrast that moves this far beyond its run at no cost is unbounded


class ConvergenceError(ArithmeticError):
    """No estimate was found. The message says why."""


class LikelihoodRatio(NamedTuple):
    """Twice the fall of the objective, and its chi-squared tail. Both are NaN if the search failed."""

    statistic: float
    df: int
    p: float

    @classmethod
    def of(cls, statistic: float, df: int) -> "LikelihoodRatio":
        return cls(float(statistic), df, float(special.chdtrc(df, statistic)))


class Fit:
    """What `fit` returns. Intervals and tests are computed on first use, and kept.

    Attributes:
        coef: (k,) estimates, in the family's order. Under maximum likelihood they may be +inf, -inf, or
            NaN where the data determine not even the sign.
        theta: the likelihood's parameters at `finite_coef`.
        moderate_theta: the same or, where an estimate is infinite, a point at which no row is fitted exactly.
        moderate_coef: the coefficients there.
        finite_coef: (k,) finite coefficients whose fitted values on the data are those of `coef`. Where
            `coef` is infinite they are one choice of many, and so is a prediction with an infinite error.
        loglik: the log likelihood at the estimate. For FLAC and the hidden model, that of their pseudo-data.
        objective: what was maximised: for Firth's method, loglik + log det(information) / 2.
        is_compiled: whether the searches run free of the GIL.
        has_branches: whether a profile, among those computed so far, has met several maxima.
        other_maxima: (coef, objective) at each lower local maximum that was found, highest first.

    A *contrast* is a vector c of k numbers, and stands for c @ coef. Wherever one is taken, the position
    of a coefficient will do. A limit or test whose search did not converge is NaN, and nothing else makes
    one NaN: report it as not converged. Limits are found to about 1e-7 standard errors. From 1,000 rows,
    binomial, Poisson and Cox statistics may have a relative error of up to 2e-4, and limits half that.

    Firth's binomial fit and FLIC also have `hat_values()`.
    """

    def __init__(
        self,
        objective: Objective,
        limits: np.ndarray | None = None,
        separated: np.ndarray | None = None,
        hidden: int = 0,
    ) -> None:
        """Fit the objective. Its last `hidden` coefficients are nuisances, and are not shown."""
        likelihood, free = objective.likelihood, objective.nothing_fixed
        self._transform = likelihood.transform[: objective.size - hidden]
        self._limits = np.zeros(len(self._transform)) if limits is None else limits
        self._is_finite = not self._limits.any()
        self._whole = self._overlap = objective  # all the rows, and those that are not separated
        self._unbounded = free.T  # the directions that separation leaves without information
        theta = objective.start
        floor = (
            0.0 if objective.penalized else NO_INFORMATION * point_at(objective, theta).information.trace()
        )
        if not self._is_finite:
            self._start = maximize(objective, theta, free, tolerance=0.5).point
            theta = maximize(objective, self._start.theta, free).point.theta
            if separated is not None:
                rest = likelihood.without(separated)
                self._unbounded = _flat(rest.derivatives(objective.start).information, floor)
                held = Anchored(
                    rest, self._unbounded, theta, STIFFNESS * floor / NO_INFORMATION, is_flat=True
                )
                self._overlap = Objective(held, penalized=False)
        state = np.empty(self._overlap.state_length)
        point, converged, _ = maximize(self._overlap, theta, free, tolerance=TOLERANCE, state=state)
        self._maxima, self._is_calm = [point], converged and objective.is_calm(point, state)
        if converged and not self._is_calm:
            self._maxima = local_maxima(objective, point, free, FOR_ESTIMATE)
        if self._maxima and self._maxima[0] is not point:
            point, converged, _ = maximize(objective, self._maxima[0].theta, free, tolerance=TOLERANCE)
            self._maxima[0] = point
        if not (converged and self._maxima):
            raise ConvergenceError("The fit did not converge; look for extreme offsets, weights or outliers.")
        self._top, self._root = point, point.root
        if not objective.penalized and self._overlap is objective and (limits is None or limits.any()):
            self._unbounded = _flat(point.information, floor)
            if limits is None and self._unbounded.size:
                raise ConvergenceError(
                    "the maximum likelihood estimate runs off to infinity, as it does under separation: "
                    "use Firth's method, or give each coefficient's limit"
                )
        self.has_branches, self.is_compiled = False, self._overlap.compiled is not None
        self._answers: dict[tuple, float] = {}
        is_regular = self._is_finite and len(self._maxima) == 1
        self._walks = Walks(objective, point, self._is_calm) if is_regular else None

        self.theta = point.theta[: len(self._transform)]
        moderate = point.theta if self._is_finite else self._start.theta
        self.moderate_theta = moderate[: len(self._transform)]
        self.moderate_coef = self._transform @ moderate
        self.finite_coef = self._transform @ point.theta
        self.coef = np.where(self._limits == 0, self.finite_coef, self._limits)
        self.loglik = point.loglik + likelihood.constant
        shift = likelihood.constant - objective.penalized * np.linalg.slogdet(likelihood.transform)[1]
        self.objective = point.value + shift
        others = sorted(self._maxima[1:], key=lambda other: -other.value)
        self.other_maxima = [(self._transform @ other.theta, other.value + shift) for other in others]

    def covariance(self, kind: Kind = "fisher") -> np.ndarray:
        """(k, k), with NaN in the rows and columns of coefficients that are not finite.

        "fisher" inverts the information X'WX, as brglm2 and coxphf do. "augmented" inverts X'W(1 + h)X with
        h the hat values, as logistf does. They differ only for Firth's binomial fit and FLIC.
        """
        factor = self._transform @ self._covariance_root(kind).T
        factor[self._limits != 0] = np.nan
        return factor @ factor.T

    def standard_errors(self, contrasts: Any = None, kind: Kind = "fisher") -> np.ndarray:
        """Of each coefficient, or of each row of `contrasts` (m, k); inf where the estimate is not finite.

        For a prediction's interval pass the new rows, with a 1 for the intercept. That keeps the digits
        which x' covariance x loses when a column lies far from its origin.
        """
        contrasts = self._contrasts(contrasts)
        errors = np.sqrt(squared_norms(self._covariance_root(kind) @ (contrasts @ self._transform).T))
        return np.where(self._limits_of(contrasts) == 0, errors, np.inf)

    def estimates(self, contrasts: Any) -> np.ndarray:
        """Each contrast's value. It is NaN where several infinite coefficients do not cancel."""
        contrasts = self._contrasts(contrasts)
        limits = self._limits_of(contrasts)
        return np.where(limits == 0, contrasts @ self.finite_coef, limits)

    def settled(self, contrasts: Any) -> np.ndarray:
        """The same, but where infinite coefficients do not cancel, the profile tells which way they go."""
        contrasts = self._contrasts(contrasts)
        values = self.estimates(contrasts)
        for at in np.flatnonzero(np.isnan(values) & (np.count_nonzero(contrasts, axis=1) > 1)):
            far = abs(contrasts[at] @ self.finite_coef) + FAR
            down, up = (not self._fall(contrasts[[at]], np.array([end])) > SLACK for end in (-far, far))
            values[at] = np.nan if down == up else np.inf if up else -np.inf
        return values

    def range_of(self, function: Function, fall: float) -> np.ndarray:
        """The profile limits of a smooth function: its extremes where the objective is within `fall`."""
        return np.array([self._extreme(function, side, fall) for side in (-1, 1)])

    def intervals(
        self, contrasts: Any = None, level: float = 0.95, map: Map = serial_map, widening: Any = 1.0
    ) -> np.ndarray:
        """(m, 2): the profile limits of each coefficient, or of each of `contrasts`.

        An infinite estimate has one infinite limit, and an undetermined one has two. The finite limit is
        where a two-sided interval at this level would end. Each limit is one call through `map`,
        which may be a thread pool's.
        Each contrast's `widening` multiplies how far the profile must fall.
        """
        require(0 < level < 1, f"the level must lie between 0 and 1, such as 0.95, and not {level}")
        contrasts = self._contrasts(contrasts)
        falls = np.full((2, len(contrasts)), widening * special.chdtri(1, 1 - level) / 2).ravel()
        uppers = self._walk(rows := np.concatenate([-contrasts, contrasts]), falls, map, are_falls=True)
        if len(rest := np.isnan(uppers).nonzero()[0]):
            values = self.settled(contrasts)
            limits = np.outer([-1, 1], np.where(np.isfinite(values), 0.0, values)).ravel()
            uppers[rest] = map(lambda at: self._upper(rows[at], limits[at], falls[at]), rest.tolist())
        return uppers.reshape(2, -1).T * [-1, 1]

    def test(self, term: Any, values: Any = 0.0) -> LikelihoodRatio:
        """Test that a coefficient, or all those of a term, or independent contrasts (q, k), equal `values`.

        A term is a list of positions. A single contrast is a table of one row.
        """
        contrasts = self._contrasts(term)
        values = np.broadcast_to(np.asarray(values, dtype=float), len(contrasts))
        require(np.isfinite(values).all(), "the values under test must be finite")
        require(
            len(contrasts) and (len(contrasts) == 1 or np.linalg.matrix_rank(contrasts) == len(contrasts)),
            "a test needs one or more contrasts, none of which follows from the others",
        )
        if len(contrasts) == 1:
            self._walk(contrasts, values, serial_map, are_falls=False)
        return LikelihoodRatio.of(2 * self._fall(contrasts, values), len(contrasts))

    def tests(self, terms: Sequence[Any] | None = None, map: Map = serial_map) -> list[LikelihoodRatio]:
        """`test` against 0 for each coefficient, or for each of `terms`, each in one call through `map`."""
        groups = [self._contrasts(term) for term in (range(len(self.coef)) if terms is None else terms)]
        tests, singles = {}, [at for at, rows in enumerate(groups) if len(rows) == 1]
        if singles:
            falls = self._walk(
                np.vstack([groups[at] for at in singles]), np.zeros(len(singles)), map, are_falls=False
            )
            tests = {
                at: LikelihoodRatio.of(2 * fall, 1)
                for at, fall in zip(singles, falls, strict=True)
                if fall >= 0
            }

        def by_profile(at: int) -> LikelihoodRatio:
            rows = groups[at]
            return (
                LikelihoodRatio.of(2 * self._fall(rows, np.zeros(1)), 1)
                if len(rows) == 1
                else self.test(rows)
            )

        rest = [at for at in range(len(groups)) if at not in tests]
        tests.update(zip(rest, map(by_profile, rest), strict=True))
        return [tests[at] for at in range(len(groups))]

    def wald_test(self, contrasts: np.ndarray, values: Any = 0.0) -> LikelihoodRatio:
        """Wald's approximation to `test`. It is NaN unless every contrast has a finite estimate."""
        statistic = np.nan
        if not self._limits_of(contrasts).any():
            R = np.linalg.qr(self._covariance_root("fisher") @ (contrasts @ self._transform).T).R
            statistic = float(np.sum(np.linalg.solve(R.T, contrasts @ self.finite_coef - values) ** 2))
        return LikelihoodRatio.of(statistic, len(contrasts))

    def _contrasts(self, given: Any) -> np.ndarray:
        size = len(self.coef)
        if given is None:
            return np.eye(size)
        array = np.asarray(given)
        if array.ndim < 2 and array.dtype.kind in "iu":
            require(((array >= 0) & (array < size)).all(), f"positions must lie between 0 and {size - 1}")
            return np.eye(size)[array.reshape(-1)]
        require(
            array.ndim == 2 and array.shape[1] == size and np.isfinite(array).all(),
            f"give the positions of coefficients, or a table of finite contrasts with {size} columns",
        )
        return array.astype(float, copy=False)

    def _limits_of(self, contrasts: np.ndarray) -> np.ndarray:
        """0 for a finite estimate, else +inf, -inf or NaN."""
        if self._is_finite:
            return np.zeros(len(contrasts))
        infinite = self._limits != 0
        weights, rows = contrasts[:, infinite], contrasts @ self._transform
        with np.errstate(invalid="ignore"):
            limits = np.where(weights != 0, weights * self._limits[infinite], 0).sum(axis=1)
        inside = squared_norms((rows @ self._unbounded).T) <= OUTSIDE**2 * squared_norms(rows.T)
        return np.where(inside & (np.count_nonzero(weights, axis=1) > 1), 0, limits)

    def _covariance_root(self, kind: Kind) -> np.ndarray:
        require(kind in ("fisher", "augmented"), f'the kind must be "fisher" or "augmented", not {kind!r}')
        return self._root

    def _walk(self, contrasts: np.ndarray, targets: np.ndarray, map: Map, *, are_falls: bool) -> np.ndarray:
        """Each contrast's upper limit for a fall, or fall at a value, if that is known or a walk finds it."""
        keys = [
            (row.tobytes(), target, are_falls)
            for row, target in zip(contrasts, targets.tolist(), strict=True)
        ]
        new = [at for at, key in enumerate(keys) if key not in self._answers]
        if new and (walks := self._walks):
            fixed, own = contrasts[new] @ self._transform, targets[new]
            portions = [slice(at, at + walks.most_at_once) for at in range(0, len(new), walks.most_at_once)]
            parts = map(lambda at: walks.solve(fixed[at], own[at], are_falls)[0], portions)
            answers = zip(new, np.concatenate(parts).tolist(), strict=True)
            self._answers.update((keys[at], answer) for at, answer in answers if not math.isnan(answer))
        return np.array([self._answers.get(key, np.nan) for key in keys])

    def _profile(self, fixed: np.ndarray, finite: bool) -> Profile:
        """While finite estimates are held fixed the separated rows stay separated, and can be left out."""
        starts: list[Point] = self._maxima if finite else [self._start]
        return Profile(
            self._overlap if finite else self._whole, fixed, starts, self._top.value, self._is_calm
        )

    def _upper(self, contrast: np.ndarray, limit: float, fall: float) -> float:
        if not limit <= 0:
            return np.inf
        if not contrast.any():
            return 0.0
        key = (contrast.tobytes(), float(fall), True)
        if key not in self._answers:
            self._answers[key] = self._farthest(contrast, fall, partial(self._profile, finite=limit == 0))[0]
        return self._answers[key]

    def _farthest(
        self, contrast: np.ndarray, fall: float, profile_of: Callable[[np.ndarray], Profile]
    ) -> tuple[float, np.ndarray]:
        """A contrast's upper limit, and the parameters there."""
        fixed = contrast[None] @ self._transform
        scale = np.abs(fixed).max()
        profile = profile_of(fixed / scale)
        value, theta = profile.limit(fall)
        value, theta = profile.far_limit(fall) if np.isnan(value) else (value, theta)
        self.has_branches |= profile.has_branches
        return value * scale, theta

    def _extreme(self, function: Function, side: int, fall: float) -> float:
        """Go to the upper limit of the function's tangent, take the tangent there, and so on."""
        profile_of = partial(self._profile, finite=True) if self._is_finite else self._bounded_profile
        origin = best = side * function(self.finite_coef)[0]
        direction, share, last = side * function(self.moderate_coef)[1], 1.0, np.inf
        for count in range(MOST_TANGENTS):
            if not 0 < (length := np.linalg.norm(self._root @ (direction @ self._transform))) < np.inf:
                break
            direction, limit, theta = direction / length, np.nan, self._top.theta
            if self._walks:
                (limit,), (theta,) = self._walks.solve(
                    direction[None] @ self._transform, np.array([fall]), True
                )
            if np.isnan(limit):
                limit, theta = self._farthest(direction, fall, profile_of)
            if np.isnan(limit):
                return side * best if count else np.nan
            value, gradient = function(self._transform @ theta)
            if abs(side * value - last) <= SETTLED * (best - origin):
                return side * max(best, side * value)
            share = share / 2 if side * value < best else share
            best, last = max(best, side * value), side * value
            length = np.linalg.norm(self._root @ (gradient @ self._transform))
            direction = (1 - share) * direction + share * side * gradient / length
        return side * best

    def _bounded_profile(self, fixed: np.ndarray) -> Profile:
        """Under separation, that of the likelihood with a tether too slack to matter short of infinity."""
        theta = self._top.theta
        stiffness = SLACK / (1 + theta @ theta)
        tethered = Anchored(self._whole.likelihood, np.eye(len(theta)), theta, stiffness, is_flat=False)
        objective = Objective(tethered, penalized=False)
        return Profile(objective, fixed, [point_at(objective, self._start.theta)], self._top.value, True)

    def _fall(self, contrasts: np.ndarray, values: np.ndarray) -> float:
        key = (contrasts.tobytes(), *values.tolist(), False)
        if key not in self._answers:
            fixed = contrasts @ self._transform
            scales = np.abs(fixed).max(axis=1)
            require(scales.all(), "a contrast under test must not be zero")
            profile = self._profile(fixed / scales[:, None], not self._limits_of(contrasts).any())
            self._answers[key] = profile.fall(values / scales)
            self.has_branches |= profile.has_branches
        return self._answers[key]


def _flat(information: np.ndarray, floor: float) -> np.ndarray:
    sizes, directions = np.linalg.eigh(information)
    return directions[:, sizes < floor]
