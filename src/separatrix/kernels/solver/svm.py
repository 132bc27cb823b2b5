"""The support vector machine along C, for all rows and for every fold, on one kernel matrix.

The loss is max(1 - y f, 0). Costs and priors enter as class factors on the weights, and a fold is the same
problem with weight 0 on its held-out rows. `smo` solves the dual. Where it stalls or needs more digits than
float32 has, as at very large C, or where the matrix exceeds the memory, `newton` solves it on a factor.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from separatrix.core.clock import Clock
from separatrix.kernels.solver import criteria, lowrank, smo
from separatrix.kernels.solver.factor import Factor
from separatrix.kernels.solver.fits import (
    GridFit,
    HeldOutValues,
    Learner,
    RegularisationPath,
    Settings,
    Solution,
)
from separatrix.kernels.solver.functions import Expansion, Kernel, KernelMatrices
from separatrix.kernels.solver.newton import Descent
from separatrix.kernels.solver.rows import TrainingRows

RANKING = 0.9  # its part in the score, where the classes are balanced
HANDICAP = 7.0  # over the number of cases
CRITERIA = ("cv", "gacv", "xi-alpha", "span")
SEARCH_TOLERANCE = {"cv": 0.2, "gacv": 0.01, "xi-alpha": 0.01, "span": 0.001}
STEPS_BETWEEN_CLOCK_CHECKS = 20_000
SINGLE_ROUNDING = 3e-8  # of a float32 kernel value; times |c|, it is about the error in a margin
TASK_ROWS = 4000  # small fits share a task up to this many rows in all, or threads would queue for the GIL


class Dual:
    """The dual solutions for weights `w` of shape (fits, rows), in the units of K / size."""

    def __init__(self, y: np.ndarray, w: np.ndarray) -> None:
        self.y, self.w = y, w
        self.c, self.g, self.intercepts = np.zeros(w.shape), np.tile(y, (len(w), 1)), np.zeros(len(w))
        self.C, self.gap = 1.0, math.inf

    @property
    def fitted(self) -> np.ndarray:
        return self.y - self.g + self.intercepts[:, None]

    def start_from(self, whole: "Dual") -> None:
        """Take the solution for all rows, which is nearer to a fold's than 0 is."""
        self.c[:], self.g[:], self.C = whole.c[0], whole.g[0], whole.C

    def solve(self, K: np.ndarray, diagonal: np.ndarray, C: float, tolerance: float, clock: Clock) -> bool:
        """False if SMO stalls or float32 is too coarse. True if it converged or the clock ran out."""
        # Climbing from a small C takes far less time than a cold start at a large one.
        climbs = self.gap == math.inf and C * self.w.mean() > 2 and not (self.c.any() or clock.expired)
        if climbs and not self.solve(K, diagonal, C / 4, max(tolerance, 0.1), clock):
            return False
        patience = 20_000 + int(len(K) * 10 / math.sqrt(tolerance))
        while patience > 0:
            state = self.y, self.w, self.c, self.g, self.intercepts, self.C
            squared_length, self.gap, steps = smo.solve(
                K, diagonal, *state, C, tolerance, STEPS_BETWEEN_CLOCK_CHECKS
            )
            self.C = C
            if SINGLE_ROUNDING * math.sqrt(squared_length) > 5 * tolerance:
                return False
            if self.gap <= tolerance or clock.expired:
                return True
            patience -= steps
        return False


@dataclass
class SupportVectors(Learner):
    loss = staticmethod(criteria.ramp)
    first_power = -1

    def score(self, held_out: HeldOutValues) -> float:
        loss = super().score(held_out)
        if not self.settings.balances:
            return loss
        # The cut will move, so the ranking counts most. The loss leads the search off the flat small Cs.
        y, w = (each[held_out.cases] for each in self.weighted_cases)
        return RANKING * self.baseline * criteria.unexplained(held_out.decision, y, w) + (1 - RANKING) * loss

    @property
    def handicap(self) -> float:
        """Without it, the folds of a small table choose a narrow or a flat fit by chance.

        In few columns a narrow kernel has little room to overfit, so the handicap is smaller.
        """
        settings = self.settings
        if not settings.warps or settings.criterion != "cv" or settings.Cs or settings.lambdas:
            return 0.0
        cases = self.cases * (4 * self.costs_priors.shares.prod() if settings.balances else 1.0)
        return min(1.0, HANDICAP / cases) * (1 - 1 / self.rows.values.shape[1])

    def __post_init__(self) -> None:
        self.factors = self.costs_priors.factors[self.rows.side]
        name = self.settings.kernel.name
        self.matrices: KernelMatrices | None = KernelMatrices(self.rows.points, name, self.map)

    @property
    def baseline(self) -> float:
        error = float((self.costs_priors.factors * self.costs_priors.shares).min())
        return 2 * error if self.settings.criterion == "gacv" else error

    @staticmethod
    def tuning_size(settings: Settings) -> int:
        """The distances and two widths take 12 bytes for each pair of rows; spans take more."""
        return min(8000, math.isqrt(settings.memory // (48 if settings.criterion == "span" else 14)))

    @contextmanager
    def path(self, kernel: Kernel, criterion: str | None = None) -> Iterator[RegularisationPath]:
        assert self.matrices
        K, size = self.matrices.borrow(kernel)
        yield _SVMPath(self, kernel, K, size, criterion or self.settings.criterion)
        self.matrices.give_back(K)

    def held_out(self, best: GridFit) -> HeldOutValues:
        if best.held_out is None:
            with self.path(best.function.kernel, "cv") as fit:
                best = fit(best.C)
        assert best.held_out
        return best.held_out

    def finish(self, best: GridFit, rows: TrainingRows, clock: Clock) -> Solution:
        kernel, tolerance = best.function.kernel, self.settings.tolerance
        w = rows.w * self.costs_priors.factors[rows.side]
        matrices, self.matrices = self.matrices if rows is self.rows else None, None
        fits_in_memory = 4.5 * len(rows) ** 2 <= self.settings.memory
        if best.is_dual and fits_in_memory and (rows is self.rows or not clock.expired):
            matrices = matrices or KernelMatrices(rows.points, kernel.name, self.map)
            K, size = matrices.borrow(kernel, last=True)
            dual = Dual(rows.y, w[None])
            if rows is self.rows:
                bounds = rows.y * (best.C * size) * w
                dual.C, c = best.C * size, best.function.coef * size
                dual.c[0] = np.where(np.abs(c) >= (1 - 1e-12) * np.abs(bounds), bounds, c)
                dual.g[0] = rows.y - best.fitted + best.function.intercept
            if dual.solve(K, K.diagonal().astype(np.float64), best.C * size, tolerance, clock):
                function = Expansion(
                    kernel, rows.points, dual.c[0] / size, float(dual.intercepts[0])
                ).pruned()
                shortfall = f"the gap in the margins is {dual.gap:.2g}" if dual.gap > tolerance else None
                if shortfall and rows is not self.rows:  # the tuned fit beats an unfinished cold start
                    return Solution(best.function.pruned(), shortfall, None)
                return Solution(function, shortfall, None)
            del K, matrices
        return lowrank.fit_on_factor(best, replace(rows, w=w), self.settings, clock, self.map, hinge=True)


class _SVMPath:
    def __init__(
        self, model: SupportVectors, kernel: Kernel, K: np.ndarray, size: float, criterion: str
    ) -> None:
        self.model, self.kernel, self.K, self.size, self.criterion = model, kernel, K, size, criterion
        rows, settings = model.rows, model.settings
        self.diagonal = K.diagonal().astype(np.float64)
        self.w = model.fit_weights(criterion) * model.factors
        together = max(1, TASK_ROWS // len(rows))
        self.duals = [Dual(rows.y, self.w[k : k + together]) for k in range(0, len(self.w), together)]
        self.tolerance = SEARCH_TOLERANCE[criterion]
        if settings.is_fixed:
            self.tolerance = min(self.tolerance, settings.tolerance)
        self.factor: Factor | None = None
        self.descents: list[Descent] = []

    def __call__(self, C: float) -> GridFit:
        model, rows = self.model, self.model.rows

        def solve(dual: Dual) -> bool:
            return dual.solve(self.K, self.diagonal, C * self.size, self.tolerance, model.clock)

        is_solvable = self.factor is None
        if is_solvable and self.duals[0].gap == math.inf and len(self.w) > 1:
            whole = Dual(rows.y, self.w[:1])
            is_solvable = solve(whole)
            # Within the tolerance, a fold remembers its start. A nearly flat function shows that.
            for dual in self.duals if whole.fitted.std() > 2 * self.tolerance else ():
                dual.start_from(whole)
        if is_solvable and all(model.map(solve, self.duals)):
            whole, fitted = self.duals[0], np.concatenate([dual.fitted for dual in self.duals])
            function = Expansion(self.kernel, rows.points, whole.c[0] / self.size, float(whole.intercepts[0]))
            share = np.abs(whole.c[0]) / (whole.C * self.w[0])
        else:
            function = self._solve_on_factor(C)
            fitted, share = np.array([descent.f for descent in self.descents]), self.descents[0].share
        return self._scored(C, function, fitted, share)

    def _solve_on_factor(self, C: float) -> Expansion:
        model = self.model
        if self.factor is None:
            rank, residual = model.settings.max_rank, lowrank.CLOSE / (16 * C)
            self.factor, self.descents = model.on_factor(self.kernel, self.w, rank, residual, 0.0)
        model.map(lambda descent: descent.hinge(C, self.tolerance / 10), self.descents)
        return self.factor.expansion(self.descents[0].theta)

    def _scored(self, C: float, function: Expansion, fitted: np.ndarray, share: np.ndarray) -> GridFit:
        """`fitted` is (fits, rows), and `share` is each row's alpha as a share of its bound."""
        model, rows = self.model, self.model.rows
        case = rows.case_row
        w = rows.case_w * model.factors[case]
        margins, alpha = (rows.y * fitted[0])[case], C * w * share[case]
        diagonal = self.size * self.diagonal[case]
        score = gacv = criteria.svm_gacv(margins, alpha, diagonal, w)
        held_out = None
        if self.criterion == "cv":
            held_out = model.cross_validated(fitted)
            score = model.score(held_out)
        elif self.criterion == "xi-alpha":
            score = criteria.xi_alpha(margins, alpha, diagonal, w)
        elif self.criterion == "span":
            free, bounded = np.flatnonzero((share > 0) & (share < 1)), np.flatnonzero(share >= 1)
            spans = criteria.squared_spans(self.kernel, rows.points, free, bounded)
            room = C * self.w[0] * (1 - share)  # a case's duplicates take over this much of its alpha
            score = criteria.mean(criteria.ramp(margins - np.maximum(C * w - room[case], 0) * spans[case]), w)
        return GridFit(C, score, gacv, function, fitted[0].copy(), held_out, is_dual=self.factor is None)
