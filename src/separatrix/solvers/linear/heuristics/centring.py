"""For many columns, where a simplex basis is too large: give up rows along Newton's steps on a barrier.

If the rows can be separated, the steps find that out. If they settle first, the rows that are most wrong
are given up, and the steps go on.
"""

import itertools

import numpy as np

from separatrix.solvers.linear.heuristics.space import Space, Steps, Turn
from separatrix.solvers.numerics.conjugate import solving
from separatrix.solvers.numerics.newton import barrier, damping


def centre(space: Space, turn: Turn) -> Steps:
    for run in itertools.count():
        w, theta = space.w * turn.rng.gamma(8.0, 1 / 8, space.n) ** bool(run), np.zeros(space.p)
        while True:
            margins = space.Z @ theta
            wrong = np.flatnonzero((margins <= 0) & (w > 0))
            if len(wrong) == 0 or np.abs(theta).max() > 1e12:
                break
            values, slopes, curvatures = barrier(margins)
            pause = 2 * space.product_seconds, None
            change = yield from solving(space.Z, w * curvatures, (w * slopes) @ space.Z, 0.1, pause)
            move = space.Z @ change
            theta = theta + damping(barrier, w, values, margins, move) * change
            yield 10 * space.product_seconds + 1e-7 * space.n, space.count(theta)
            if np.count_nonzero((margins + move <= 0) & (w > 0)) > (1 - 0.1 / (1 + run)) * len(wrong):
                w[wrong[np.argsort(margins[wrong])[: 1 + len(wrong) // (6 + 4 * run)]]] = 0.0
