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
from separatrix.solvers.kernel import criteria, lowrank
from separatrix.solvers.kernel.factor import Stored
from separatrix.solvers.kernel.fits import (
    GridFit,
    HeldOutValues,
    Learner,
    RegularisationPath,
    Settings,
    Solution,
)
from separatrix.solvers.kernel.functions import Kernel
from separatrix.solvers.kernel.rows import TrainingRows

CRITERIA = ("alo", "gacv", "ran-gacv", "cv")
SEARCH_TOLERANCE = 1e-5  # of the objective, while tuning
PROBES = 5


class Logistic(Learner):
    loss = staticmethod(criteria.logistic_loss)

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
        solution = lowrank.fit_on_factor(best, rows, self.settings, clock, self.map, hinge=False)
        shifted = replace(solution.function, intercept=solution.function.intercept + self.costs_priors.shift)
        return replace(solution, function=shifted)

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
            # Leaving a case out also moves the other class's log odds, by this share of its own on average.
            classes = np.array([rows.w * (rows.y > 0), rows.w * (rows.y < 0)])
            means = (classes / classes.sum(axis=1, keepdims=True)).astype(whitened.dtype) @ whitened
            carried = (whitened @ means.T)[case, rows.side[case]] / leverage
            held_out = HeldOutValues(np.arange(len(f)), left_out + shift, left_out + carried * (f - left_out))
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
        self.model = model
        rows, settings = model.rows, model.settings
        rank = settings.max_rank
        if not (settings.is_fixed or kernel.name == "linear"):
            rank = max(150, int(5 * math.sqrt(len(rows))))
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
        whitened = whole.features.in_precision(root.dtype == np.float32) @ root.T  # H is its Gram matrix
        fitted = np.array([descent.f for descent in self.descents])
        score, gacv, held_out, _ = model.assess(fitted, whitened)
        return GridFit(C, score, gacv, self.factor.expansion(whole.theta), whole.f.copy(), held_out)
