"""Both losses with the linear kernel on sparse rows, exactly and without any kernel matrix.

The logistic loss takes Newton steps by conjugate gradients (Lin, Weng and Keerthi 2008), and the hinge loss
takes coordinate steps in the dual (Hsieh and others 2008). Each fit starts from that at the last C. The
intercept is not penalized, so the points' origin plays no part.
"""

import math
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from separatrix.classify.folds import ENOUGH_OF_A_CLASS, ENOUGH_UNITS
from separatrix.core.clock import Clock
from separatrix.core.jit import kernel as compiled
from separatrix.kernels.solver import losses
from separatrix.kernels.solver.fits import (
    GridFit,
    HeldOutValues,
    Learner,
    RegularisationPath,
    Settings,
    Solution,
)
from separatrix.kernels.solver.functions import Expansion, Hyperplane, Kernel
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.newton import objective
from separatrix.kernels.solver.points import Vectors
from separatrix.kernels.solver.rows import Folds, TrainingRows
from separatrix.kernels.solver.svm import SupportVectors

NEWTON_STEPS, MOST_PASSES = 100, 20_000
CELLS_BETWEEN_CLOCK_CHECKS = 20_000_000


class Primal:
    """A logistic fit, which may be continued with another C."""

    search_tolerance = 0.03

    def __init__(self, X: sparse.csr_array, y: np.ndarray, w: np.ndarray, clock: Clock) -> None:
        kept = np.flatnonzero(w)
        self.X, self.y, self.w, self.clock = X[kept], y[kept], w[kept], clock
        self.normal, self.intercept, self.squares = np.zeros(X.shape[1]), 0.0, self.X.power(2).T

    def solve(self, C: float, tolerance: float) -> bool:
        """Whether the objective came within a share `tolerance` squared of its least."""
        X, y, w = self.X, self.y, self.w
        transposed, squares = X.T, self.squares
        f, unused = X @ self.normal + self.intercept, np.zeros(len(y))

        def hessian_times(v: np.ndarray) -> np.ndarray:
            change = X @ v
            return transposed @ (second * (change - second @ change / total)) + v / C

        for _ in range(NEWTON_STEPS):
            first, second = losses.derivatives(f, y, w, unused, 0.0)
            # The intercept is eliminated, which centres the columns by the curvature.
            total = second.sum()
            gradient = transposed @ (first - second * (first.sum() / total)) + self.normal / C
            # Half of the diagonal's logarithm preconditions both text and columns of mixed scales well.
            scales = sparse.diags_array((1 + C * (squares @ second)) ** -0.5)
            hessian = LinearOperator(scales.shape, hessian_times, dtype=float)
            move = cg(hessian, -gradient, rtol=0.1, maxiter=250, M=scales)[0]
            change = X @ move
            lift = -(first.sum() + second @ change) / total
            change += lift
            penalty = float(self.normal @ move) / C, float(move @ move) / C
            slope = float(first @ change) + penalty[0]
            left = -slope / (2 * objective(y * f, w, float(self.normal @ self.normal), C, hinge=False))
            if slope < 0:
                step = losses.best_step(f, change, y, w, unused, 0.0, *penalty, slope)
                self.normal, self.intercept = self.normal + step * move, self.intercept + step * lift
                f += step * change
            if left <= max(tolerance**2, 1e-15) or self.clock.expired:
                break
        return left <= max(tolerance**2, 1e-15)


class Coordinates:
    """A hinge fit, likewise."""

    search_tolerance = 0.2

    def __init__(self, X: sparse.csr_array, y: np.ndarray, w: np.ndarray, clock: Clock) -> None:
        self.X, self.y, self.w, self.clock = X, y, w, clock
        self.alpha, self.normal, self.intercept = np.zeros(len(y)), np.zeros(X.shape[1]), 0.0
        self.norms, self.rng = X.power(2).sum(axis=1), np.random.default_rng(0)

    def solve(self, C: float, tolerance: float) -> bool:
        """Whether every margin came within `tolerance` of what the optimum requires."""
        X, rows, bounds = self.X, np.flatnonzero(self.w), C * self.w
        self.alpha = np.minimum(self.alpha, bounds)
        self.normal = (self.y * self.alpha) @ X
        stiffness = 0.1 * float(self.norms.mean()) or 1.0
        cells = X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64), self.norms
        passes = max(1, min(100, CELLS_BETWEEN_CLOCK_CHECKS // max(X.nnz, 1)))
        for _ in range(MOST_PASSES // passes):
            order, seed = self.rng.permutation(rows), int(self.rng.integers(1 << 31))
            self.intercept, gap = _descend(
                *cells,
                self.y,
                bounds,
                self.alpha,
                self.normal,
                self.intercept,
                stiffness,
                order,
                seed,
                passes,
                tolerance,
            )
            if gap <= tolerance or self.clock.expired:
                break
        return gap <= tolerance


@compiled
def _descend(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    norms: np.ndarray,
    y: np.ndarray,
    bounds: np.ndarray,
    alpha: np.ndarray,
    normal: np.ndarray,
    intercept: float,
    stiffness: float,
    order: np.ndarray,
    seed: int,
    passes: int,
    tolerance: float,
) -> tuple[float, float]:
    """The intercept, and the largest violation in the last pass over all rows.

    The intercept is the multiplier of sum y alpha = 0, and is updated after each pass. A row that is firmly
    at a bound sits out until the others have settled.
    """
    imbalance = 0.0
    for i in order:
        imbalance += y[i] * alpha[i]
    active, gap, firm = len(order), math.inf, math.inf
    work = passes * len(order)
    while work > 0:
        is_whole, worst, k = active == len(order), 0.0, 0
        work -= active + 1
        while k < active:
            seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
            drawn = k + (seed * (active - k) >> 31)
            i = order[drawn]
            order[drawn], order[k] = order[k], i
            f = intercept + stiffness * imbalance
            for cell in range(indptr[i], indptr[i + 1]):
                f += data[cell] * normal[indices[cell]]
            slack = 1 - y[i] * f
            if (alpha[i] == 0 and slack <= 0) or (alpha[i] == bounds[i] and slack >= 0):
                if abs(slack) > firm:
                    active -= 1
                    order[k], order[active] = order[active], i
                    continue
            else:
                worst = max(worst, abs(slack))
                moved = min(max(alpha[i] + slack / (norms[i] + stiffness), 0.0), bounds[i])
                change, alpha[i] = y[i] * (moved - alpha[i]), moved
                imbalance += change
                for cell in range(indptr[i], indptr[i + 1]):
                    normal[indices[cell]] += change * data[cell]
            k += 1
        intercept += stiffness * imbalance
        firm = worst = max(worst, abs(stiffness * imbalance))
        if is_whole:
            gap = worst
            if gap <= tolerance:
                break
        elif worst <= max(tolerance, gap / 10):
            active = len(order)
    return intercept, gap


@dataclass
class SparseLinear(Learner):
    """Tuning by cross-validation on all the rows. GACV needs a kernel matrix, and stays unknown."""

    solver: ClassVar[type[Primal] | type[Coordinates]]

    def __post_init__(self) -> None:
        """Of folds that we dealt, keep as many as hold out enough cases."""
        rows, folds = self.rows, self.rows.folds
        held = np.cumsum(folds.test @ np.eye(2)[rows.side[rows.case_row]], axis=0)
        too_few = (held.sum(axis=1) < ENOUGH_UNITS) | (held.min(axis=1) < ENOUGH_OF_A_CLASS)
        if not self.settings.holds_out_sets:
            count = 1 + np.count_nonzero(too_few)
            self.rows = replace(rows, folds=Folds(folds.train[:count], folds.test[:count]))

    @staticmethod
    def tuning_size(settings: Settings) -> int:
        return sys.maxsize

    def factors(self, rows: TrainingRows) -> np.ndarray:
        """What each row's weight is multiplied by in the fit."""
        return np.ones(len(rows))

    @property
    def shift(self) -> float:
        """What is added to the fitted function."""
        return 0.0

    def path(self, kernel: Kernel) -> nullcontext[RegularisationPath]:
        rows, weights = self.rows, self.fit_weights("cv")[1:] * self.factors(self.rows)
        fits = [self.solver(rows.values, rows.y, w, self.clock) for w in weights]

        def at(C: float) -> GridFit:
            self.map(lambda fit: fit.solve(C, fit.search_tolerance), fits)
            planes = [Hyperplane(fit.normal, fit.intercept + self.shift) for fit in fits]
            intercept = float(np.mean([plane.intercept for plane in planes]))
            mean = Hyperplane(np.mean([plane.coef for plane in planes], axis=0), intercept)
            fitted = np.array([plane(rows.points, self.map) for plane in (mean, *planes)])
            held_out = self.cross_validated(fitted)
            return GridFit(
                C, self.score(held_out), math.nan, _expansion(mean.coef, intercept), fitted[0], held_out
            )

        return nullcontext(at)

    def held_out(self, best: GridFit) -> HeldOutValues:
        assert best.held_out
        return best.held_out

    def finish(self, best: GridFit, rows: TrainingRows, clock: Clock) -> Solution:
        if clock.expired:
            return Solution(best.function, "there was time only for the folds' fits", None)
        fit = self.solver(rows.values, rows.y, rows.w * self.factors(rows), clock)
        fit.normal, fit.intercept = Hyperplane.of(best.function).coef, best.function.intercept - self.shift
        is_solved = fit.solve(best.C, self.settings.tolerance)
        if not is_solved and clock.expired:
            return Solution(best.function, "there was time only for the folds' fits", None)
        shortfall = None if is_solved else "the columns' scales are too unequal, or C is too large"
        return Solution(_expansion(fit.normal, fit.intercept + self.shift), shortfall, None)


def _expansion(normal: np.ndarray, intercept: float) -> Expansion:
    """The form in which the search carries a function. `Hyperplane.of` undoes it."""
    return Expansion(Kernel("linear"), Vectors.of(normal[None]), np.ones(1), float(intercept))


class SparseLogistic(SparseLinear):
    solver, first_power = Primal, 0
    loss, baseline = staticmethod(Logistic.loss), Logistic.baseline

    @property
    def shift(self) -> float:
        return self.costs_priors.shift


class SparseSupportVectors(SparseLinear):
    solver, first_power = Coordinates, -1
    loss, baseline = staticmethod(SupportVectors.loss), SupportVectors.baseline

    def factors(self, rows: TrainingRows) -> np.ndarray:
        return self.costs_priors.factors[rows.side]
