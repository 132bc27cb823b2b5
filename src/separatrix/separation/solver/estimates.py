"""The maximum likelihood estimates of the finite coefficients, from the rows that are not separated."""

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.deadline import check_time
from separatrix.problem.newton import newton_steps
from separatrix.problem.reduction import Problem
from separatrix.separation.solver.coefficients import Coefficients
from separatrix.separation.solver.verdict import Verdict


def estimates(problem: Problem, verdict: Verdict, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """For each column of Z an estimate and its standard error, in the caller's units.

    They mean something only for the coefficients whose limit is finite.
    """
    columns = problem.Z.shape[1]
    if len(verdict.aliasing.kept) == 0:
        return np.zeros(columns), np.zeros(columns)
    kept, weights = verdict.aliasing.kept, problem.weights[verdict.rest]
    whole = len(verdict.rest) == len(problem.origin) and len(kept) == columns
    Z = problem.Z if whole else problem.Z[verdict.rest][:, kept]
    for last in newton_steps(Z, weights.floats):
        check_time(clock)
        if np.abs(last.move).max() < 1e-7:
            break
    coefficients, values = Coefficients.of(problem), np.zeros((2, columns))
    fitted = coefficients.map[:, np.searchsorted(problem.kept, kept)]
    values[0, coefficients.columns] = fitted @ (last.theta + last.change)
    values[1, coefficients.columns] = np.hypot.reduce(np.abs(fitted @ np.linalg.inv(last.triangle)), axis=1)
    values[:, problem.fit_intercept :] /= problem.scale
    return values[0], values[1] / np.sqrt(float(weights.per_float * problem.weight_unit))
