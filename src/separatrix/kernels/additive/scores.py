"""A criterion at given smoothing parameters, and its exact derivatives in each log C_k.

The criteria are those of `kernel.logistic`, which depend on the fit through f and the leverages h. With V the
inverse of the penalized Hessian and E_k the projection on part k, raising log C_k moves them by

    d theta = V E_k theta / C_k,        dh_i = -z_i' V (Z' dW Z - E_k / C_k) V z_i.

Summing over the rows first gives all the derivatives for about the cost of one Hessian.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas
from scipy.special import expit

from separatrix.kernels.additive.basis import Basis
from separatrix.kernels.solver.fits import HeldOutValues
from separatrix.kernels.solver.likelihood import AdditiveFit, minimise
from separatrix.kernels.solver.logistic import PROBES, Logistic

SEARCH_TOLERANCE = 1e-9  # of the objective, while tuning


@dataclass(frozen=True, eq=False)
class Candidate:
    log_C: np.ndarray  # (parts,)
    score: float
    gacv: float
    fits: list[AdditiveFit]  # to all the tuning rows, and under "cv" to each fold's training part
    held_out: HeldOutValues
    gradient: np.ndarray  # of the score in log_C; empty unless it was asked for


@dataclass
class Scorer(Logistic):
    basis: Basis
    Z: np.ndarray  # of the tuning rows

    def __call__(self, log_C: np.ndarray, near: Candidate | None, *, differentiate: bool) -> Candidate:
        """The fits start from those of `near`."""
        fits, case = self._fits(self.basis.parts.ridge(log_C), near), self.rows.case_row
        whitened = blas.dtrmm(1.0, fits[0].root, self.Z, side=1, lower=1, trans_a=1)
        score, gacv, held_out, h = self.assess(np.array([fit.f for fit in fits]), whitened)
        gradient, f, criterion = np.empty(0), fits[0].f[case], self.settings.criterion
        if differentiate and criterion == "cv":
            gradient = self._cv_gradient(fits[1:], held_out)
        elif differentiate:
            slopes = self._alo_slopes(f, h, held_out) if criterion == "alo" else self._gacv_slopes(f, h)
            gradient = self._gradient(fits[0], whitened, *(np.bincount(case, each) for each in slopes))
        return Candidate(log_C, score, gacv, fits, held_out, gradient)

    @property
    def constant(self) -> np.ndarray:
        """The theta of the best constant."""
        shares = self.costs_priors.shares
        return np.r_[np.log(shares[1] / shares[0]), np.zeros(self.basis.size - 1)]

    def loss_slopes(self, cases: np.ndarray, decision: np.ndarray) -> np.ndarray:
        """The derivative of `score` in each decision value."""
        y, w = (each[cases] for each in self.weighted_cases)
        return -y * w * expit(-y * decision) / w.sum()

    def theta_moves(self, fit: AdditiveFit) -> np.ndarray:
        """(features, parts): the derivatives of theta in log C."""
        return self.basis.parts.totals(fit.covariance * (fit.ridge * fit.theta))

    def _fits(self, ridge: np.ndarray, near: Candidate | None) -> list[AdditiveFit]:
        weights, runs = self.fit_weights(self.settings.criterion), [(slice(None), self.Z)]

        def fit(k: int) -> AdditiveFit:
            start, gram = (near.fits[k].theta, near.fits[k].gram) if near else (self.constant, None)
            return minimise(
                lambda: runs, self.rows.y, weights[k], ridge, start, SEARCH_TOLERANCE, self.clock, gram
            )

        return list(self.map(fit, range(len(weights))))

    def _cv_gradient(self, fits: list[AdditiveFit], held_out: HeldOutValues) -> np.ndarray:
        fold, row = self.rows.folds.tested[0], self.rows.case_row[held_out.cases]
        slopes = self.loss_slopes(held_out.cases, held_out.decision)
        by_theta = (slopes[fold == k] @ self.Z[row[fold == k]] for k in range(len(fits)))
        return np.sum(
            [gradient @ self.theta_moves(fit) for gradient, fit in zip(by_theta, fits, strict=True)], axis=0
        )

    def _alo_slopes(self, f: np.ndarray, h: np.ndarray, held_out: HeldOutValues) -> tuple[np.ndarray, ...]:
        """The score's derivatives in each case's f and h."""
        y, w = self.rows.y[self.rows.case_row], self.rows.case_w
        miss = expit(-y * f)
        own = w * miss * (1 - miss) * h
        rest, slopes = np.maximum(1 - own, 1e-6), self.loss_slopes(held_out.cases, held_out.decision)
        by_f = 1 + own / rest * (1 + w * miss * h * (1 - 2 * miss) / rest)
        return slopes * by_f, slopes * -y * w * miss / rest**2

    def _gacv_slopes(self, f: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, ...]:
        """Likewise for the observed loss + trace * residual / freedom."""
        w, (first, second), decision = (
            self.rows.case_w,
            self.costs_priors.factors,
            f + self.costs_priors.shift,
        )
        p, q = expit(f), expit(decision)
        variance, dependence = w * p * (1 - p), w * (second * (1 - q) + first * q)
        positive = w * self.rows.side[self.rows.case_row] / w.sum()
        trace, residual, freedom = dependence @ h, positive @ (1 - p), max(len(f) - variance @ h, 1e-6)
        by_f = w * (first - second) * q * (1 - q) * h * residual - trace * positive * p * (1 - p)
        by_f += trace * residual / freedom * variance * (1 - 2 * p) * h
        by_h = residual * (dependence + trace / freedom * variance)
        return self.loss_slopes(np.arange(len(f)), decision) + by_f / freedom, by_h / freedom

    def _gradient(
        self, fit: AdditiveFit, whitened: np.ndarray, by_f: np.ndarray, by_h: np.ndarray
    ) -> np.ndarray:
        """Single precision serves for the whitened features, whose columns are nearly orthogonal."""
        unit, scale = np.sqrt(self.rows.w.mean()), by_h.max() or 1.0
        single = np.multiply(whitened, unit, out=np.empty_like(whitened, np.float32))
        if self.settings.criterion == "ran-gacv":
            before, after = self.probes
            half = (whitened.T @ (by_h[:, None] * before)) @ (after.T @ whitened) * unit**2 / scale
            inner = ((half + half.T) / (2 * PROBES)).astype(np.float32)
        else:
            scaled = single * np.sqrt(by_h / scale).astype(np.float32)[:, None]
            inner = scaled.T @ scaled
        through_W = np.einsum("ji,ij->i", inner @ single.T, single) * (scale / unit**4)
        through_ridge = np.einsum("ij,ij->j", inner @ fit.root, fit.root) * (scale / unit**2)
        p = expit(fit.f)
        by_theta = (by_f - through_W * self.rows.w * p * (1 - p) * (1 - 2 * p)) @ self.Z
        return self.basis.parts.totals(fit.ridge * (fit.theta * (fit.covariance @ by_theta) + through_ridge))
