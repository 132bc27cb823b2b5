"""Tuning on many rows, where the loss is all but a quadratic in theta (Gu 1992; Wood, Goude and Shaw 2015).

About an anchor with Hessian G, a fit and its score need no pass over the rows. With V the inverse of the
penalized Hessian, leaving each case out adds tr(V G) to the loss, times a case's typical weight.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from separatrix.kernels.additive.scores import Candidate, Scorer
from separatrix.kernels.solver import criteria
from separatrix.kernels.solver.fits import HeldOutValues
from separatrix.kernels.solver.likelihood import ROUGH, AdditiveFit, cholesky, minimise, solve

CASES_PER_FEATURE = 10  # of the rarer class; with fewer, single cases matter and the exact score is needed


@dataclass
class QuadraticScorer(Scorer):
    anchor: AdditiveFit = field(init=False)

    def move_anchor(self, log_C: np.ndarray, near: Candidate | None) -> None:
        """Expand the loss about a rough fit at `log_C`; the quadratic takes the last Newton step."""
        rows, runs, ridge = self.rows, [(slice(None), self.Z)], self.basis.parts.ridge(log_C)
        start, gram = (near.fits[0].theta, None) if near else (self.constant, self._rough_gram())
        self.anchor = minimise(lambda: runs, rows.y, rows.w, ridge, start, ROUGH, self.clock, gram)
        margins = rows.y * self.anchor.f
        self._loss = float(rows.w @ criteria.logistic_loss(margins))
        self._slope = -(rows.w * rows.y * expit(-margins)) @ self.Z
        self._total, self._unit = float(rows.w.sum()), float(rows.case_w @ rows.case_w / rows.w.sum())

    def _rough_gram(self) -> np.ndarray:
        """The diagonal of Z'WZ at the constant. It guides the first steps for as long as they do well."""
        return np.diag(np.einsum("i,ij,ij->j", self.rows.w, self.Z, self.Z) * self.costs_priors.shares.prod())

    def __call__(self, log_C: np.ndarray, near: Candidate | None, *, differentiate: bool) -> Candidate:
        """The candidate's values on the rows are left empty, until `completed`."""
        anchor, parts = self.anchor, self.basis.parts
        triangle = cholesky(anchor.gram, ridge := parts.ridge(log_C))
        move = -solve(triangle, self._slope + ridge * anchor.theta)
        fit = AdditiveFit(anchor.theta + move, np.empty(0), anchor.gram, ridge, triangle, 0.0)
        V, pull = fit.covariance, ridge * fit.theta
        freedom = len(ridge) - ridge @ V.diagonal()
        loss = self._loss + move @ (self._slope + anchor.gram @ move / 2)
        score, gradient = float(loss + self._unit * freedom) / self._total, np.empty(0)
        if differentiate:
            by_freedom = ridge * (V.diagonal() - V**2 @ ridge)
            gradient = parts.totals(self._unit * by_freedom - pull * (V @ pull)) / self._total
        return Candidate(log_C, score, score, [fit], HeldOutValues(np.empty(0, np.intp), fit.f), gradient)

    def is_near(self, candidate: Candidate) -> bool:
        """Whether the quadratic gives the candidate's loss to within a few cases' log likelihood."""
        theta = candidate.fits[0].theta
        move = theta - self.anchor.theta
        expected = self._loss + move @ (self._slope + self.anchor.gram @ move / 2)
        loss = self.rows.w @ criteria.logistic_loss(self.rows.y * (self.Z @ theta))
        return bool(abs(loss - expected) < 2 * self._unit)

    def completed(self, candidate: Candidate) -> Candidate:
        """With held-out values, for which every case is given the mean leverage."""
        rows, fit = self.rows, candidate.fits[0]
        leverage = (len(fit.ridge) - fit.ridge @ fit.covariance.diagonal()) / fit.gram[0, 0]
        f, y = (self.Z @ fit.theta)[rows.case_row], rows.y[rows.case_row]
        left_out = criteria.left_out_log_odds(f, y, rows.case_w, np.full(len(f), leverage))
        return replace(candidate, held_out=HeldOutValues(np.arange(len(f)), left_out))
