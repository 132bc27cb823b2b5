"""Regression that survives separation: finite estimates, profile intervals and likelihood-ratio tests.

    result = fit(Binomial(X, y), "firth")
    result.coef, result.standard_errors(), result.intervals(), result.tests()

A family holds the data. X is an array or a sparse matrix whose columns, with the intercept, have full rank
on the rows of positive weight. It must not change while the family is in use. A new family is one subclass
of `Likelihood`, and needs no change to the optimiser or the profiler.
"""

from typing import Any

import numpy as np

from separatrix.regression.solver.design import require
from separatrix.regression.solver.families.binomial import Binomial
from separatrix.regression.solver.families.conditional import Conditional
from separatrix.regression.solver.families.cox import Cox
from separatrix.regression.solver.families.multinomial import Multinomial
from separatrix.regression.solver.families.ordinal import Ordinal
from separatrix.regression.solver.families.poisson import Poisson
from separatrix.regression.solver.families.stratified import StratifiedPoisson
from separatrix.regression.solver.fits import ConvergenceError, Fit, LikelihoodRatio
from separatrix.regression.solver.likelihood import Likelihood
from separatrix.regression.solver.logistic import Firth, Flic, flac, hidden_logistic
from separatrix.regression.solver.objective import Objective

__all__ = [
    "Binomial",
    "Conditional",
    "ConvergenceError",
    "Cox",
    "Fit",
    "LikelihoodRatio",
    "Multinomial",
    "Objective",
    "Ordinal",
    "Poisson",
    "StratifiedPoisson",
    "fit",
]


def fit(model: Likelihood, method: str = "firth", *, limits: Any = None, separated: Any = None) -> Fit:
    """Fit a family by "firth" or "ml". `Binomial` also has "flic", "flac" and "mel".

    Maximum likelihood takes the verdict on separation from the caller. The other methods ignore it.

    Args:
        limits: for each coefficient, 0 if its estimate is finite, +inf, -inf, or NaN if it is undetermined.
            Pass zeros where there is no separation. Without them, an estimate that runs off is an error.
        separated: what the family's `without` takes. It is left out of the finite estimates, which are then
            right however narrow the margin.

    Raises:
        InputError: the data or the method cannot be used.
        ConvergenceError: no estimate was found.
    """
    cures = {"firth": Firth, "flic": Flic, "flac": flac, "mel": hidden_logistic}
    methods = [*cures, "ml"] if isinstance(model, Binomial) else ["firth", "ml"]
    require(method in methods, f"this family has no method {method!r}: choose {' or '.join(methods)}")
    if method != "ml":
        if isinstance(model, Binomial):
            return cures[method](model)
        return Fit(Objective(model.for_penalty(), penalized=True))
    if limits is not None:
        limits, size = np.asarray(limits, dtype=float), len(model.transform)
        valid = limits.shape == (size,) and not limits[np.isfinite(limits)].any()
        require(valid, f"limits must be 0, +inf, -inf or NaN for each of the {size} coefficients")
    return Fit(Objective(model, penalized=False), limits, separated if np.size(separated) else None)
