"""The linear SVM by Mehrotra's interior-point method. A step costs n p^2, and C hardly changes their number.

The unknowns are theta and, for each row, four positive numbers: its share and the room 1 - share, its
surplus over a margin of 1, and its slack. The products share * surplus and room * slack fall to 0 together.

The optimum often has slopes of exactly zero, which tie many rows. Points of the central path break such ties
in one way whatever the order of the rows, where the error of an active-set method breaks them at random.
On 2,000 rows of the paper's simulated example it takes about a fifteenth of the time of `decomposition`.
"""

import numpy as np
from scipy.linalg import cho_solve

from separatrix.fewest.paper.soft_margin import Iterates, SoftMargin
from separatrix.problem.newton import ridge_cholesky
from separatrix.table.matrices import gram

MOST_STEPS = 300
TO_BOUNDARY = 0.99


def follow_path(svm: SoftMargin, tolerance: float) -> Iterates:
    """Head for the point of the path whose relative gap is a little under `tolerance`."""
    theta = np.zeros(svm.A.shape[1])
    point = np.outer([0.5, 0.5, 1.0, 2.0], np.ones(len(svm.w)))  # share, room, surplus, slack
    for _ in range(MOST_STEPS):
        yield theta, np.clip(point[0], 0, 1)
        system = _Newton(svm, theta, point)
        products = point[:2] * point[2:]
        gap = svm.w @ products.sum(axis=0)

        _, trial = system.solve(-products)
        reached = point + _longest(point, trial) * trial
        aim = gap * (svm.w @ (reached[:2] * reached[2:]).sum(axis=0) / gap) ** 3
        aim = max(aim, min(gap / 2, tolerance / 4 * svm.objective(theta)))
        change, move = system.solve(aim / (2 * svm.w.sum()) - products - trial[:2] * trial[2:])
        length = _longest(point, move / TO_BOUNDARY)
        theta, point = theta + length * change, point + length * move
        if gap < 1e-6 * tolerance * svm.objective(theta) or gap < 1e-100:  # only rounding is left
            return


class _Newton:
    """The optimality conditions, linearised at one point and reduced to theta."""

    def __init__(self, svm: SoftMargin, theta: np.ndarray, point: np.ndarray) -> None:
        self.svm, self.point = svm, point
        share, room, surplus, slack = point
        ridge = 1 / svm.C
        self.stiffness = 1 / (slack / room + surplus / share)
        self.shortfall = 1 + surplus - slack - svm.A @ theta
        self.imbalance = (svm.w * share) @ svm.A - ridge * svm.is_slope * theta
        hessian = gram(svm.A, svm.w * self.stiffness)
        hessian[0, 0] += ridge * svm.is_slope[0]  # `ridge_cholesky` takes column 0 for an intercept
        self.triangle = ridge_cholesky(hessian, svm.C)

    def solve(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The changes in theta and in the point that move the two products by `wanted`, to first order."""
        A, (share, room, surplus, slack) = self.svm.A, self.point
        push = self.shortfall + wanted[0] / share - wanted[1] / room
        right_side = (self.svm.w * self.stiffness * push) @ A + self.imbalance
        change = cho_solve((self.triangle, True), right_side, check_finite=False)
        rise = self.stiffness * (push - A @ change)
        return change, np.array(
            [rise, -rise, (wanted[0] - surplus * rise) / share, (wanted[1] + slack * rise) / room]
        )


def _longest(point: np.ndarray, move: np.ndarray) -> float:
    """The longest step, up to 1, that leaves nothing negative."""
    return 1 / max(1.0, -float((move / point).min()))
