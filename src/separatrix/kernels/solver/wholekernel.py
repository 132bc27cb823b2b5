"""The logistic fit on the whole kernel, by conjugate gradients, with a small factor to guide them.

With K = G G' + R, write f = Z theta + R a, whose squared norm is |theta[1:]|^2 + a'Ra. The steps in theta are
Newton's. R is small, so the penalty nearly is the Hessian in a. A step costs one product with K, and a few
dozen of them cost less than a factor of high rank.
"""

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.threads import Map
from separatrix.kernels.solver import losses
from separatrix.kernels.solver.factor import Factor
from separatrix.kernels.solver.functions import Expansion, Kernel, blocks
from separatrix.kernels.solver.newton import Descent, objective, solve
from separatrix.kernels.solver.points import Points

MAX_STEPS = 80
TASKS = 4


class LowerHalf:
    """A kernel matrix, as blocks of rows that end at the diagonal."""

    def __init__(self, kernel: Kernel, points: Points, map: Map) -> None:
        runs, self._map = blocks(len(points), len(points)), map
        self._tasks = map(
            lambda part: [(run, kernel(points[run], points[: run.stop])) for run in part],
            [runs[k::TASKS] for k in range(min(TASKS, len(runs)))],
        )

    def times(self, values: np.ndarray) -> np.ndarray:
        def part(task: list[tuple[slice, np.ndarray]]) -> np.ndarray:
            product = np.zeros(len(values))
            for run, block in task:
                product[run] += block @ values[: run.stop]
                product[: run.start] += values[run] @ block[:, : run.start]
            return product

        return sum(self._map(part, self._tasks), np.zeros(len(values)))


def fit_logistic(
    factor: Factor, start: Descent, points: Points, C: float, tolerance: float, clock: Clock, map: Map
) -> Expansion | None:
    """From a fit on the factor, to within a share `tolerance` of the least objective. None if too slow."""
    K, Z, y, w = LowerHalf(factor.kernel, points, map), factor.Z, start.y, start.w
    G, rank, triangle = Z[:, 1:], 1 + factor.rank, start.factorised_hessian(C)
    # The unknowns are (theta, a). `dual` is what multiplies them in the squared norm: (0, theta[1:], R a).
    point, f = np.r_[start.theta, np.zeros(len(y))], start.f.copy()
    dual = np.r_[0, point[1:]]
    direction = dual_direction = last_gradient = np.zeros(len(point))
    last_decrement = np.inf
    for _ in range(MAX_STEPS):
        first = losses.derivatives(f, y, w, start.share, 0.0)[0]
        pull = first + point[rank:] / C
        gradient = np.concatenate([first @ Z + dual[:rank] / C, K.times(pull) - G @ (pull @ G)])
        newton = np.concatenate([solve(triangle, gradient[:rank]), C * pull])
        dual_newton = np.concatenate([[0], newton[1:rank], C * gradient[rank:]])
        decrement = float(gradient @ newton)
        if abs(decrement) <= 2 * tolerance * objective(y * f, w, point @ dual, C, hinge=False):
            theta, coef = point[:rank], point[rank:]
            coef[factor.pivots] += factor.solve(theta[1:] - coef @ G, transposed=True)
            return Expansion(factor.kernel, points, coef, float(theta[0]))
        if decrement < 0 or clock.expired:  # rounding, or a kernel that is not positive semidefinite
            break
        kept = max(0.0, (decrement - last_gradient @ newton) / last_decrement)
        kept *= kept * (gradient @ direction) < decrement / 2
        direction, dual_direction = kept * direction - newton, kept * dual_direction - dual_newton
        change = Z @ direction[:rank] + dual_direction[rank:]
        penalty = float(point @ dual_direction) / C, float(direction @ dual_direction) / C
        step = losses.best_step(f, change, y, w, start.share, 0.0, *penalty, float(gradient @ direction))
        point, dual, f = point + step * direction, dual + step * dual_direction, f + step * change
        last_gradient, last_decrement = gradient, decrement
    return None
