"""The cures for separation that are particular to logistic regression.

FLIC and FLAC (Puhr, Heinze, Nold, Lusa and Geroldinger 2017) undo the pull of Firth's predictions towards
one half. The hidden logistic model is that of Rousseeuw and Christmann (2003).
"""

import copy
from collections.abc import Iterator

import numpy as np
from scipy.linalg import block_diag

from separatrix.core.threads import Map
from separatrix.regression.solver.design import OrthonormalDesign, require
from separatrix.regression.solver.families.binomial import Binomial
from separatrix.regression.solver.fits import ConvergenceError, Fit, Kind
from separatrix.regression.solver.likelihood import inverse_root
from separatrix.regression.solver.objective import Objective
from separatrix.regression.solver.optimizer import maximize

MISRECORDED = 0.01  # the hidden model's chance that an outcome was recorded wrongly


class Firth(Fit):
    def __init__(self, model: Binomial) -> None:
        super().__init__(Objective(model, penalized=True))
        self._model = model

    def hat_values(self) -> np.ndarray:
        """The diagonal of W^(1/2) X (X'WX)^-1 X' W^(1/2), for each row with all its trials."""
        _, weights, _, variances = self._model.cumulants(self._top.theta, self._root)
        return weights * variances

    def _covariance_root(self, kind: Kind) -> np.ndarray:
        if kind != "augmented":
            return super()._covariance_root(kind)
        augmented = copy.copy(self._model)
        augmented.weights = augmented.weights + self.hat_values()  # h / 2 successes and as many failures
        return inverse_root(augmented.derivatives(self._top.theta).information)


class Flic(Firth):
    """Firth's slopes, with the intercept that makes the fitted probabilities add up to the successes.

    The slopes keep Firth's errors, intervals and tests. The intercept maximises no joint likelihood, so
    whatever involves it gets Wald's interval and test, with the slopes' uncertainty carried over.
    """

    def __init__(self, model: Binomial) -> None:
        require(model.design.intercept, "FLIC corrects the intercept, so the model must have one")
        _require_both_outcomes(model, "FLIC")
        super().__init__(model)
        objective, slopes = Objective(model, penalized=False), np.eye(len(self.coef))[1:]
        self._corrected, converged, _ = maximize(objective, self._top.theta, slopes, tolerance=1e-16)
        if not converged:
            raise ConvergenceError("the intercept of FLIC did not converge: use Firth's method")
        self.coef = self.finite_coef = self._transform @ self._corrected.theta
        self.loglik = self._corrected.value

    def _covariance_root(self, kind: Kind) -> np.ndarray:
        # At the weighted mean of the rows, the log odds are uncorrelated with the slopes.
        slopes, information = super()._covariance_root(kind)[:, 1:], self._corrected.information[0]
        carried = np.c_[-slopes @ information[1:] / information[0], slopes]
        return np.vstack([carried, np.eye(len(information))[0] / np.sqrt(information[0])])

    def _walk(self, contrasts: np.ndarray, targets: np.ndarray, map: Map, *, are_falls: bool) -> np.ndarray:
        answers, of_slopes = np.full(len(targets), np.nan), contrasts[:, 0] == 0
        answers[of_slopes] = super()._walk(contrasts[of_slopes], targets[of_slopes], map, are_falls=are_falls)
        return answers

    def _upper(self, contrast: np.ndarray, limit: float, fall: float) -> float:
        if not contrast[0]:
            return super()._upper(contrast, limit, fall)
        return contrast @ self.coef + np.sqrt(2 * fall) * self.standard_errors(contrast[None])[0]

    def _fall(self, contrasts: np.ndarray, values: np.ndarray) -> float:
        if not contrasts[:, 0].any():
            return super()._fall(contrasts, values)
        return self.wald_test(contrasts, values).statistic / 2


class _Doubled(OrthonormalDesign):
    """A design followed by itself, with one more column that marks the second copy."""

    def __init__(self, design: OrthonormalDesign) -> None:
        self.design, self.transform = design, block_diag(design.transform, 1.0)
        self.stored = None
        self.stored = None if design.stored is None else self.whole()

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        count = len(self.design.weights)
        for mark in (0, 1):
            for rows, Z in self.design.blocks():
                at = rows.start + mark * count
                yield slice(at, at + Z.shape[1]), np.vstack([Z, np.full(Z.shape[1], mark)])


def flac(model: Binomial) -> Fit:
    """Maximum likelihood with Firth's pseudo-observations added, and a covariate that marks them."""
    _require_both_outcomes(model, "FLAC")
    hats, doubled = Firth(model).hat_values(), copy.copy(model)
    doubled.design = _Doubled(model.design)
    doubled.transform, doubled.offset = doubled.design.transform, np.tile(model.offset, 2)
    doubled.totals, doubled.weights = np.r_[model.totals, hats / 2], np.r_[model.weights, hats]
    return Fit(Objective(doubled, penalized=False), np.zeros(len(model.transform)), hidden=1)


def hidden_logistic(model: Binomial) -> Fit:
    """Maximum likelihood with each outcome moved slightly towards the mean outcome."""
    mean = np.clip(model.totals.sum() / model.weights.sum(), MISRECORDED, 1 - MISRECORDED)
    moved = copy.copy(model)
    moved.totals = (model.totals + MISRECORDED * mean * model.weights) / (1 + MISRECORDED)
    return Fit(Objective(moved, penalized=False), np.zeros(len(model.transform)))


def _require_both_outcomes(model: Binomial, method: str) -> None:
    both = model.totals.any() and (model.totals < model.weights).any()
    require(both, f"{method} needs both successes and failures: use Firth's method")
