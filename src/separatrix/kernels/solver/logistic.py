"""Kernel logistic regression along C, on one low-rank factor for each width.

The loss is log(1 + exp(-y f)), minimised by `newton.Descent`. Costs and priors only shift the fitted log
odds, so the fit ignores them. The score weighs the classes by them.
"""

import math
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from separatrix.core.clock import Clock
from separatrix.kernels.solver import criteria, lowrank, wholekernel
from separatrix.kernels.solver.factor import Stored, times_triangle
from separatrix.kernels.solver.fits import (
    GridFit,
    HeldOutValues,
    Learner,
    RegularisationPath,
    Settings,
    Solution,
)
from separatrix.kernels.solver.functions import Kernel
from separatrix.kernels.solver.newton import Descent
from separatrix.kernels.solver.refits import refit_doubtful
from separatrix.kernels.solver.rows import TrainingRows

CRITERIA = ("alo", "gacv", "ran-gacv", "cv")
SEARCH_TOLERANCE = 5e-5  # of the objective, while tuning
LEAST_RANK, RANK_FACTOR = 150, 5  # the factor's rank while tuning is this times the root of the rows
FEW_CASES = 20  # a class with fewer is rare
REFITTED_CASES = 100  # with this many in each class, no one case sways the choice
BEHIND = 1.05  # a score this many times the least at its width is not worth refits
PROBES = 5
WHOLE_KERNEL = 3  # times max_rank: the most rows that are fitted exactly, each as a centre


class Logistic(Learner):
    loss = staticmethod(criteria.logistic_loss)
    first_power = 0
    _leader: "_LogisticPath | None" = None  # the path with the best score; it spares the final fit a factor

    @property
    def baseline(self) -> float:
        shares = self.costs_priors.factors * self.costs_priors.shares
        return float(-shares @ np.log(shares))

    @staticmethod
    def tuning_size(settings: Settings) -> int:
        return min(8000, math.isqrt(settings.memory // 4))

    def path(self, kernel: Kernel) -> nullcontext[RegularisationPath]:
        return nullcontext(_LogisticPath(self, kernel))

    def held_out(self, best: GridFit) -> HeldOutValues:
        assert best.held_out
        return best.held_out

    def finish(self, best: GridFit, rows: TrainingRows, clock: Clock) -> Solution:
        settings = self.settings
        if settings.hides_rows and settings.kernel.has_width:
            self.release()
            solution = lowrank.fit_on_means(best, rows, settings, clock, self.map)
        else:
            exact = self._on_whole_kernel(best, clock) if rows is self.rows else None
            self.release()
            solution = exact or lowrank.fit_on_factor(best, rows, settings, clock, self.map, hinge=False)
        return replace(solution, function=solution.function.affine(1.0, self.costs_priors.shift))

    def release(self) -> None:
        """Free the factor that was kept for the final fit."""
        self._leader = None

    def _on_whole_kernel(self, best: GridFit, clock: Clock) -> Solution | None:
        """None where a factor serves better: if a small one is exact, or the model would be too large."""
        rows, settings, kernel = self.rows, self.settings, best.function.kernel
        is_small = len(rows) <= WHOLE_KERNEL * settings.max_rank and 8 * len(rows) ** 2 <= settings.memory
        if not is_small or kernel.name == "linear" or clock.expired:
            return None
        path = (
            self._leader
            if self._leader and self._leader.factor.kernel == kernel
            else _LogisticPath(self, kernel)
        )
        if path.factor.complete:
            return None
        theta = path.factor.project(best.function, self.map)
        start = Descent(path.descents[0].features, rows.y, rows.w, theta, clock, self.map)
        tolerance = settings.tolerance**2 / 10
        function = wholekernel.fit_logistic(
            path.factor, start, rows.points, best.C, tolerance, clock, self.map
        )
        return None if function is None else Solution(function, None, None)

    def unseen_loss(self, f: np.ndarray) -> float:
        """What the score gains from a part of one more case of a rare class, at a row drawn at random.

        A handful of cases may lie together by chance. None of them then shows the price of a fit that all but
        rules the class out elsewhere. The loss is counted from that of a constant.
        """
        y, w = self.weighted_cases
        sign, cases = self.rarer_class
        if cases >= FEW_CASES:
            return 0.0
        shift, shares = self.costs_priors.shift, self.costs_priors.shares
        loss, constant = (self.loss(sign * (each + shift)) for each in (f, np.log(shares[1] / shares[0])))
        part = (1 - cases / FEW_CASES) / cases * w[y == sign].sum() / w.sum()
        return part * max(0.0, criteria.mean(loss, self.rows.w) - float(constant))

    @cached_property
    def rarer_class(self) -> tuple[float, int]:
        """Its y, and its number of cases."""
        counts = np.bincount(self.rows.side[self.rows.case_row])
        return 2.0 * counts.argmin() - 1, int(counts.min())

    def assess(
        self, fitted: np.ndarray, whitened: np.ndarray
    ) -> tuple[float, float, HeldOutValues, np.ndarray]:
        """The score, GACV, the held-out values, and each case's leverage as the score used it.

        `fitted` holds the values of the fits with `fit_weights`. H is the Gram matrix of `whitened`.
        """
        rows, criterion, shift = self.rows, self.settings.criterion, self.costs_priors.shift
        case = rows.case_row
        leverage = np.einsum("ij,ij->i", whitened, whitened)[case]
        f, y, w = fitted[0, case], rows.y[case], rows.case_w
        score = gacv = criteria.logistic_gacv(f, y, w, leverage, self.costs_priors)
        if criterion == "cv":
            held_out = self.cross_validated(fitted + shift)
        else:
            left_out = criteria.left_out_log_odds(f, y, w, leverage)
            held_out = HeldOutValues(np.arange(len(f)), left_out + shift)
        if criterion == "ran-gacv":
            before, after = self.probes
            leverage = np.mean(before * (whitened @ (whitened.T @ after)), axis=1)[case]
            score = criteria.logistic_gacv(f, y, w, leverage, self.costs_priors)
        elif criterion != "gacv":
            score = self.score(held_out)
        return score, gacv, held_out, leverage

    @cached_property
    def probes(self) -> tuple[np.ndarray, np.ndarray]:
        """Random signs e, scaled two ways. e_i (H e)_i is H_ii on average (X. Lin and others 2000).

        H e is one Newton step with the labels disturbed by e. Every candidate sees the same signs.
        """
        signs = np.random.default_rng(self.settings.seed).choice([-1.0, 1.0], (len(self.rows), PROBES))
        root_w = np.sqrt(self.rows.w)[:, None]
        return signs / root_w, signs * root_w


class _LogisticPath:
    def __init__(self, model: Logistic, kernel: Kernel) -> None:
        self.model, self.least = model, math.inf
        rows, settings = model.rows, model.settings
        rank = settings.max_rank
        if not (settings.is_fixed or kernel.name == "linear"):
            rank = max(LEAST_RANK, int(RANK_FACTOR * math.sqrt(len(rows))))
        residual = 1e-8 * float(rows.w @ kernel.diagonal(rows.points)) * (not settings.is_fixed)
        log_odds = math.log(model.costs_priors.shares[1] / model.costs_priors.shares[0])
        w = model.fit_weights(settings.criterion)
        self.factor, self.descents = model.on_factor(kernel, w, rank, residual, log_odds)
        self.tolerance = settings.tolerance**4 if settings.is_fixed else SEARCH_TOLERANCE

    def __call__(self, C: float) -> GridFit:
        model, whole = self.model, self.descents[0]
        model.map(lambda descent: descent.logistic(C, self.tolerance), self.descents)
        triangle = whole.factorised_hessian(C)
        root = lapack.get_lapack_funcs("trtri", [triangle])(triangle, lower=True, overwrite_c=True)[0]
        assert isinstance(whole.features, Stored)
        whitened = times_triangle(whole.features.in_precision(root.dtype == np.float32), root, model.map)
        fitted = np.array([descent.f for descent in self.descents])
        score, gacv, held_out, _ = model.assess(fitted, whitened)
        if model.settings.criterion == "alo":
            unseen = model.unseen_loss(whole.f)
            if model.rarer_class[1] < REFITTED_CASES and score + unseen < BEHIND * self.least:
                held_out = refit_doubtful(model, whole.f, whitened, held_out, score)
            score = model.score(held_out) + unseen
        self.least = min(self.least, score)
        if model._leader is None or self.least < model._leader.least:
            model._leader = self
        return GridFit(C, score, gacv, self.factor.expansion(whole.theta), whole.f.copy(), held_out)
