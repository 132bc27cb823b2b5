"""Limits and tests on many rows, where the penalty hardly moves, from about one information matrix each.

The hat values are the dearest part of Firth's score. Here each row keeps the variance v that its linear
predictor has at the estimate, and the first steps also keep the estimate's information. The last step uses
the true value and information, and is accepted only if a bound on its error is small. With V the largest
variance and D the relative change of the information, the kept variances put the score off by at most
|D| sqrt(V) / 2, and the penalty's curvature is at most V times the information. For V < 1 the objective is
concave there, so no other start is tried. Whatever fails these conditions is left to `Profile`.

Cox's model keeps the penalty's whole score, which is then off by at most V times the distance travelled.
"""

import math

import numpy as np
from scipy.linalg import lapack

from separatrix.regression.solver.families.cox import Cox
from separatrix.regression.solver.glm import GLM
from separatrix.regression.solver.likelihood import CONCAVE, Derivatives, Point, inverse_root
from separatrix.regression.solver.optimizer import noise

TOLERANCE = 2e-4  # bounds the relative error of a likelihood-ratio statistic, which is about a tenth of this
FEWEST_ROWS = 1000  # below this, the full search is quick too
MOST_STEPS = 10
# These two only choose when to pay for the information: at once for a short step, or when the error is near.
SHORT, NEAR = 0.3, 100


class Shortcut:
    def __init__(self, likelihood: GLM | Cox, penalized: bool, top: Point) -> None:
        self.likelihood, self.penalized, self.top = likelihood, penalized, top
        self.root = inverse_root(top.information)
        self.identity = np.eye(len(self.root))
        if isinstance(likelihood, GLM):
            self.half_variances = likelihood.variances(self.root) / 2
            self.largest, rows = 2 * self.half_variances.max(), len(self.half_variances)
        else:
            self.largest, rows = likelihood.largest_variance(self.root), len(likelihood.order)
        self.applies = self.largest < CONCAVE and rows >= FEWEST_ROWS
        # The bound is nearly attained without the penalty, and where a few rows are uncertain.
        self.tolerance = TOLERANCE / max(1 if penalized else 20, 10 * self.largest)

    def solve(
        self, fixed: np.ndarray, values: np.ndarray | None, fall: float = 0.0
    ) -> tuple[float, np.ndarray]:
        """The profile's fall at `values` or, without them, the upper limit for `fall`; and the parameters
        there. The first is NaN if in doubt."""
        if not self.applies:
            return np.nan, self.top.theta
        top, root = self.top, self.root
        theta, fallen, gradient = top.theta, 0.0, np.zeros(len(root))
        largest, drift, last, informed, here = self.largest, 0.0, np.inf, False, top.derivatives
        for count in range(MOST_STEPS):
            # Newton's step, in the frame where the information is the identity.
            normals, step = fixed @ root.T, root @ gradient
            gram, gain = normals @ normals.T, step @ step / 2
            if values is None:
                if not fall > fallen - gain:
                    break
                step += normals[0] * math.sqrt(2 * (fall - fallen + gain) / gram[0, 0])
            else:
                wanted = values - fixed @ theta - normals @ step
                multipliers = lapack.dposv(gram, wanted)[1]
                step, fall = step + multipliers @ normals, fallen - gain + multipliers @ wanted / 2
            length, allowed = math.sqrt(step @ step), self.tolerance * abs(fall) + noise(top.value)
            error = length**2 * (largest * self.penalized / 2 + math.sqrt(largest) * length / 6)
            if informed and error + drift * (length + drift / 2) <= allowed:
                theta = theta + step @ root
                return float(fixed[0] @ theta) if values is None else max(fall, 0.0), theta
            if informed and error <= allowed and here.penalty_score:  # only the hat values are in doubt
                gradient, drift = gradient + here.penalty_score(root), 0.0
                continue
            near = error <= NEAR * allowed if count else largest * length < SHORT
            informed = informed or near or length > last / 2 or count > 3
            theta, last = theta + step @ root, length
            with np.errstate(all="ignore"):
                here = self._derivatives(theta, informed)
            fallen, gradient = top.value - here.loglik, here.score
            if not math.isfinite(fallen):
                break
            if informed:
                root = inverse_root(here.information)
                fallen += self.penalized * np.log(root.diagonal()).sum()
                excess = root @ top.information @ root.T - self.identity
                change = math.sqrt(np.vdot(excess, excess))
                largest = self.largest * (1 + change)
                drift = self.penalized * self._drift(theta, change, largest)
                if largest >= CONCAVE:
                    break
            elif self.penalized:  # the penalty's tangent, whose slope at the estimate is minus the score
                fallen -= top.value - top.derivatives.loglik - top.derivatives.score @ (theta - top.theta)
        return np.nan, theta

    def _derivatives(self, theta: np.ndarray, informed: bool) -> Derivatives:
        """The score includes the penalty's as guessed, and `penalty_score` gives the rest."""
        likelihood = self.likelihood
        if isinstance(likelihood, GLM):
            guess = self.half_variances if self.penalized else None
            return likelihood.derivatives(theta, guess, informed=informed)
        kept = -self.top.derivatives.score * self.penalized
        if not informed:
            loglik, score = likelihood.slope(theta)
            return Derivatives(loglik, score + kept, self.top.information)
        loglik, score, information, exact = likelihood.derivatives(theta)
        assert exact is not None
        return Derivatives(loglik, score + kept, information, lambda root: exact(root) - kept)

    def _drift(self, theta: np.ndarray, change: float, largest: float) -> float:
        """A bound on the error of that guess."""
        if isinstance(self.likelihood, GLM):
            return change * math.sqrt(largest) / 2
        moved = theta - self.top.theta
        return largest * math.sqrt(moved @ self.top.information @ moved)
