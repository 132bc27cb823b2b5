"""A good hyperplane in about a millisecond, for tables so small that boxes will find the best."""

import numpy as np
from scipy.special import expit

from separatrix.fewest.solver.heuristics.annealing import cool
from separatrix.fewest.solver.heuristics.space import Space
from separatrix.problem.reduction import Candidate, Problem
from separatrix.table.matrices import dense

TEMPERATURES = np.geomspace(1.5, 0.15, 60)


def quick_start(problem: Problem) -> Candidate:
    best = _rough_fit(problem)
    if best.errors == 0:
        return best
    steps = cool(Space(problem), best.theta[problem.kept], TEMPERATURES, np.random.default_rng(0))
    return min([best, *(better for _, better in steps if better)], key=lambda candidate: candidate.errors)


def _rough_fit(problem: Problem) -> Candidate:
    """A few Newton steps toward the logistic fit. Outlying rows are drawn in."""
    Z = dense(problem.Z)[:, problem.kept] / np.maximum(problem.norms, 4)[:, None]
    w, ridge = problem.weights.floats / problem.weights.floats.mean(), 1e-4 * np.eye(Z.shape[1])
    position, theta = np.zeros(Z.shape[1]), np.zeros(problem.Z.shape[1])
    for _ in range(3):
        missed = expit(-(Z @ position))
        position += np.linalg.solve(Z.T * (w * missed * (1 - missed)) @ Z + ridge, (w * missed) @ Z)
    theta[problem.kept] = position
    return problem.count(theta)
