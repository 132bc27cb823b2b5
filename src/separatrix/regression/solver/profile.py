"""The profile of an objective: its maximum with linear functions of the parameters held fixed.

The penalty stays that of the whole model, as in Heinze and Schemper (2002). A confidence limit is where
the profile falls to a given height. It is found by Newton's method on the root of the fall, which is
nearly linear, within a bracket. Near separation the profile can have several branches, so each limit is
checked from other starts, and the search goes on outward along any branch that is higher there.
"""

from collections.abc import Sequence

import numpy as np

from separatrix.regression.solver.branches import FOR_PROFILE, are_similar, local_maxima
from separatrix.regression.solver.objective import Objective
from separatrix.regression.solver.optimizer import RADIUS, Maximum, maximize, noise, point_at
from separatrix.regression.solver.points import Point

MOST_STEPS = 100
HEIGHT_TOLERANCE = 1e-7  # in log likelihood; a last Newton step then removes nearly all of it
HIGHER = 1e-6  # by how much a branch must be higher to count as another
FAR_FALLS = (10.0, 7.0, 4.0)


class Profile:
    """The profile in the values of `fixed @ theta`, where `fixed` (q, k) has independent rows.

    `height` is the objective's supremum, and `maxima` are the local maxima, highest first. If the supremum
    is not attained, they are one point from which to start. A search that fails returns NaN.
    """

    def __init__(
        self, objective: Objective, fixed: np.ndarray, maxima: Sequence[Point], height: float, is_calm: bool
    ) -> None:
        self.is_calm = is_calm  # whether the highest maximum is
        self.objective, self.fixed, self.maxima, self.height = objective, fixed, maxima, height
        self.has_branches = False  # whether several maxima were met at the same fixed values

    def fall(self, values: np.ndarray) -> float:
        """How far the profile at `values` lies below the supremum."""
        point, converged, _ = self._follow(Maximum(self.maxima[0], True), values)
        highest = self._highest(point, values) if converged else None
        fall = self.height - highest.value if highest else np.nan
        return max(fall, 0.0) if fall > -HIGHER - noise(self.height) else np.nan

    def limit(self, fall: float) -> tuple[float, np.ndarray]:
        """The largest value of the one fixed function at which the profile lies `fall` below the supremum,
        and the parameters there."""
        row, target = self.fixed[0], self.height - fall
        inside = [point for point in self.maxima if point.value > target] or self.maxima
        point = max(inside, key=lambda point: row @ point.theta)
        for _ in range(MOST_STEPS):
            value, crossing = self._cross(point, fall)
            highest = None if np.isnan(value) else self._highest(crossing, self.fixed @ crossing.theta)
            if highest is None:
                break
            if highest.value <= crossing.value + HIGHER:
                return value, crossing.theta
            point = highest
        return np.nan, point.theta

    def far_limit(self, fall: float) -> tuple[float, np.ndarray]:
        """A limit so far along a separating direction that rounding hides the information there.

        Only the penalty still falls, and it does so linearly, so two nearer limits give this one.
        """
        for nearer in (nearer for nearer in FAR_FALLS if nearer < fall):
            (first, before), (second, theta) = self.limit(nearer - 1), self.limit(nearer)
            if first < second:
                return second + (second - first) * (fall - nearer), theta + (theta - before) * (fall - nearer)
        return np.nan, self.maxima[0].theta

    def _cross(self, point: Point, fall: float) -> tuple[float, Point]:
        """Follow the branch through `point` to the height that is sought."""
        row, low, high = self.fixed[0], -np.inf, np.inf
        here = maximize(self.objective, point.theta, self.fixed)
        inner, start, reach, boldness = here, here, 0.0, 1.0
        for _ in range(MOST_STEPS):
            point = here.point
            fallen = self.height - point.value
            if not here.converged or fallen < -HIGHER - noise(self.height):
                break
            tangent, value = self._tangent(point)[:, 0], row @ point.theta
            slope = -point.gradient @ tangent
            if abs(fallen - fall) <= HEIGHT_TOLERANCE * min(fall, 1) + noise(self.height) and slope > 0:
                return value + (fall - fallen) / slope, point
            low, high = (value, high) if fallen < fall else (low, value)
            if fallen < fall:
                inner = here
            if high - low <= 1e-9 * reach:  # the outer end was on a lower branch: go on from the inner one
                boldness /= 8 if inner is start else 1  # the same step would leave its branch again
                here, start, high, reach = inner, inner, np.inf, 0.0
                continue
            curvature = max(tangent @ point.information @ tangent, 1e-300)
            wald = np.sqrt(2 * fall / curvature)
            reach = max(2 * reach, boldness * wald)
            step = reach if fallen < fall else -reach
            if slope > 0 and fallen > 1e-3 * fall:
                step = np.clip(2 * (np.sqrt(fall * fallen) - fallen) / slope, -reach, reach)
            if not low < value + step < high:
                step = (low + high) / 2 - value
            here = self._follow(here, np.array([value + step]), stages=1)
        return np.nan, point

    def _tangent(self, point: Point) -> np.ndarray:
        """(k, q): how the maximum moves with the fixed values, by the information."""
        normals = point.root @ self.fixed.T
        if len(self.fixed) == 1:
            return point.root.T @ normals / np.vdot(normals, normals)
        Q, R = np.linalg.qr(normals)
        return np.linalg.solve(R, Q.T @ point.root).T

    def _follow(self, here: Maximum, values: np.ndarray, stages: int = MOST_STEPS) -> Maximum:
        """Move a maximum to other fixed values, in stages where the tangent does not hold that far."""
        for _ in range(stages):
            point = here.point
            step = self._tangent(point) @ (values - self.fixed @ point.theta)
            reach = 2 * max(RADIUS, float(np.linalg.norm(point.theta)))
            share = min(1.0, reach / max(float(np.linalg.norm(step)), 1e-300))
            slope, curvature = abs(point.gradient @ step), step @ point.information @ step
            for _ in range(60):
                trial = point_at(self.objective, point.theta + share * step)
                if point.value - trial.value <= 10 + 2 * share * (slope + share * curvature):
                    break
                share /= 2
            here = maximize(self.objective, trial.theta, self.fixed, correction=here.correction)
            if share == 1 or stages == 1 or not here.converged:
                return here
        return Maximum(here.point, False)

    def _highest(self, point: Point, values: np.ndarray) -> Point | None:
        """The highest maximum with the same fixed values that other starts lead to."""
        if not self.objective.penalized:  # the likelihood itself is concave
            return point
        if len(self.maxima) == 1 and (
            are_similar(point, self.maxima[0]) or (self.is_calm and self.objective.is_calm(point))
        ):
            return point
        starts = [
            other.theta + self._tangent(other) @ (values - self.fixed @ other.theta) for other in self.maxima
        ]
        maxima = local_maxima(self.objective, point, self.fixed, FOR_PROFILE, starts)
        self.has_branches |= len(maxima) > 1
        return next(iter(maxima), None)
