"""A ground may leave columns out, but only those in which all of its members are zero."""

import numpy as np
import pytest

from separatrix.data.inputs import read_sample
from separatrix.data.problem import prepare
from separatrix.solvers.linear.covering.candidates import LOCAL, Scout
from separatrix.solvers.linear.covering.conflict_kernel import Market


@pytest.mark.parametrize("style", LOCAL)
def test_a_local_ground_keeps_the_whole_of_each_wall(style):
    """Otherwise a conflict would lean on a wall that the cone does not have, and prove too much."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=400), np.zeros(400), np.eye(60)[rng.integers(60, size=400)]])
    X[-20:, 1] = rng.integers(1, 9, 20)  # a count that is mostly zero, also in the leading rows
    problem = prepare(read_sample(X, rng.random(400) < 0.5), fit_intercept=True, resolution=1e-11)
    n, p = problem.Z.shape
    wall = np.zeros((1, p))
    wall[0, 1:3] = 0.6, 0.8
    market = Market(np.append(np.ones(n), 0.0), *np.zeros((3, n + 1)))

    ground = Scout(problem, np.eye(p)[0]).ground(np.arange(n), [0, 1, 2, 3], market, wall, style, rng)
    assert len(ground.rows.transposed) < p
    assert ground.rows.values[ground.rows.starts[-2] :].tolist() == [0.6, 0.8]
