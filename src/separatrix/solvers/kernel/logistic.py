"""Kernel logistic regression along C, on one low-rank factor for each width.

The fit ignores costs and priors, which only shift its log odds; the score weighs them.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from separatrix.core.clock import Clock
from separatrix.core.threads import Map, serial_map
from separatrix.solvers.kernel import criteria, lowrank, newton
from separatrix.solvers.kernel.decision import CostsAndPriors
from separatrix.solvers.kernel.factor import Stored, factorise
from separatrix.solvers.kernel.fits import GridFit, HeldOutValues, RegularisationPath, Settings, Solution
from separatrix.solvers.kernel.functions import Kernel
from separatrix.solvers.kernel.rows import TrainingRows

CRITERIA = ("alo", "gacv", "ran-gacv", "cv")
SEARCH_TOLERANCE = 1e-5
PROBES = 5


class Logistic:
    def __init__(
        self, rows: TrainingRows, costs_priors: CostsAndPriors, settings: Settings, clock: Clock, map: Map
    ) -> None:
        self.rows, self.costs_priors, self.settings, self.clock, self.map = (
            rows,
            costs_priors,
            settings,
            clock,
            map,
        )
        shares = costs_priors.factors * costs_priors.shares
        self.baseline = float(-shares @ np.log(shares))

    @staticmethod
    def tuning_size(settings: Settings) -> int:
        return min(8000, math.isqrt(settings.memory // 4))

    @contextmanager
    def path(self, kernel: Kernel) -> Iterator[RegularisationPath]:
        yield _LogisticPath(self, kernel)

    def held_out(self, best: GridFit) -> HeldOutValues:
        assert best.held_out
        return replace(best.held_out, decision=best.held_out.decision + self.costs_priors.shift)

    def finish(self, best: GridFit, rows: TrainingRows, clock: Clock) -> Solution:
        solution = lowrank.fit_on_factor(best, rows, self.settings, clock, self.map, hinge=False)
        shifted = replace(solution.function, intercept=solution.function.intercept + self.costs_priors.shift)
        return replace(solution, function=shifted)


class _LogisticPath:
    def __init__(self, model: Logistic, kernel: Kernel) -> None:
        self.model = model
        rows, settings = model.rows, model.settings
        rank = lowrank.affordable_rank(settings, 4 * len(rows))
        if not (settings.is_fixed or kernel.name == "linear"):
            rank = min(rank, max(150, int(5 * math.sqrt(len(rows)))))
        self.factor = factorise(
            kernel,
            rows.points,
            rows.w,
            max_rank=rank,
            tolerance=1e-8 * float(rows.w @ kernel.diagonal(rows.points)) * (not settings.is_fixed),
            seed=settings.seed,
            clock=model.clock,
            map=model.map,
        )
        self.tolerance = settings.tolerance**4 if settings.is_fixed else SEARCH_TOLERANCE
        start = np.zeros(1 + self.factor.rank)
        start[0] = math.log(model.costs_priors.shares[1] / model.costs_priors.shares[0])
        weights = [rows.w, *(rows.folds.train if settings.criterion == "cv" else ())]
        self.features = features = Stored(self.factor.Z)
        self.descents = [newton.Descent(features, rows.y, w, start, model.clock, serial_map) for w in weights]

    def __call__(self, C: float) -> GridFit:
        model, rows, whole = self.model, self.model.rows, self.descents[0]
        criterion, case = model.settings.criterion, rows.case_row
        model.map(lambda descent: descent.logistic(C, self.tolerance), self.descents)
        triangle = whole.factorised_hessian(C)
        root = lapack.get_lapack_funcs("trtri", [triangle])(triangle, lower=True, overwrite_c=True)[0]
        whitened = self.features.in_precision(root.dtype == np.float32) @ root.T  # H is its Gram matrix
        leverage = np.einsum("ij,ij->i", whitened, whitened)[case]
        f, y, w = whole.f[case], rows.y[case], rows.case_w
        score = gacv = criteria.logistic_gacv(f, y, w, leverage, model.costs_priors)
        if criterion == "cv":
            fold, row = np.nonzero(rows.folds.test)
            fitted = np.array([descent.f for descent in self.descents[1:]])
            held_out = HeldOutValues(row, rows.folds.test[fold, row], fitted[fold, row])
        else:
            held_out = HeldOutValues(case, w, criteria.left_out_log_odds(f, y, w, leverage))
        if criterion == "ran-gacv":
            score = criteria.logistic_gacv(f, y, w, self._probed_leverage(whitened)[case], model.costs_priors)
        elif criterion != "gacv":
            score = criteria.log_loss(
                held_out.decision, rows.y[held_out.rows], held_out.w, model.costs_priors
            )
        return GridFit(C, score, gacv, self.factor.expansion(whole.theta), whole.f.copy(), held_out)

    def _probed_leverage(self, whitened: np.ndarray) -> np.ndarray:
        """e_i (H e)_i for random signs e, which is H_ii on average (X. Lin and others 2000).

        H e is one Newton step with the labels disturbed by e. Every candidate sees the same signs.
        """
        signs = np.random.default_rng(self.model.settings.seed).choice([-1.0, 1.0], (len(whitened), PROBES))
        root_w = np.sqrt(self.model.rows.w)[:, None]
        return np.mean(signs / root_w * (whitened @ (whitened.T @ (signs * root_w))), axis=1)
