"""For many columns, where a simplex basis is too large: give up rows along Newton's steps on a barrier.

If the rows can be separated, the steps find that out. If they settle first, the rows that are most wrong
are given up, and the steps go on.
"""

import itertools

import numpy as np

from separatrix.fewest.solver.heuristics.space import SharedState, Space, Steps
from separatrix.problem import cost
from separatrix.problem.conjugate import barrier_step


def centre(space: Space, shared: SharedState) -> Steps:
    for run in itertools.count():
        w, theta = space.w * shared.rng.gamma(8.0, 1 / 8, space.n) ** bool(run), np.zeros(space.p)
        while True:
            margins = space.Z @ theta
            wrong = np.flatnonzero((margins <= 0) & (w > 0))
            if len(wrong) == 0 or np.abs(theta).max() > 1e12:
                break
            step = yield from barrier_step(space.Z, w, margins, 0.1, (2 * space.product_seconds, None))
            theta = theta + step.share * step.change
            yield 10 * space.product_seconds + cost.per_row(space.n, 100), space.count(theta)
            if np.count_nonzero((margins + step.move <= 0) & (w > 0)) > (1 - 0.1 / (1 + run)) * len(wrong):
                w[wrong[np.argsort(margins[wrong])[: 1 + len(wrong) // (6 + 4 * run)]]] = 0.0
