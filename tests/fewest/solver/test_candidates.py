"""A pricing problem may leave columns out, but only those in which all of its members are zero."""

import numpy as np
import pytest

from separatrix.fewest.solver.covering.candidates import LOCAL, RowSelector
from separatrix.fewest.solver.covering.conflict_kernel import PackingState
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data


@pytest.mark.parametrize("selection", LOCAL)
def test_local_candidates_keep_the_whole_of_each_branching_constraint(selection):
    """Otherwise a conflict would lean on a constraint that the cone does not have, and prove too much."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=400), np.zeros(400), np.eye(60)[rng.integers(60, size=400)]])
    X[-20:, 1] = rng.integers(1, 9, 20)  # a count that is mostly zero, also in the leading rows
    problem = prepare(read_data(X, rng.random(400) < 0.5).sample(), fit_intercept=True, resolution=1e-11)
    n, p = problem.Z.shape
    constraint = np.zeros((1, p))
    constraint[0, 1:3] = 0.6, 0.8
    state = PackingState(np.append(np.ones(n), 0.0), *np.zeros((3, n + 1)))

    candidates = RowSelector(problem, np.eye(p)[0]).candidates(
        np.arange(n), [0, 1, 2, 3], state, constraint, selection, rng
    )
    assert len(candidates.rows.transposed) < p
    last = candidates.rows.values[candidates.rows.starts[-2] :]
    assert last[last != 0].tolist() == [0.6, 0.8]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_wild_cell_does_not_overflow_the_levels():
    X = np.random.default_rng(0).integers(-2, 3, (300, 4)) * 1.0
    X[0, 0] = 1e60
    problem = prepare(read_data(X, np.arange(300) % 2).sample(), fit_intercept=True, resolution=1e-11)
    levels = RowSelector(problem, np.ones(5)).levels
    assert len(levels) == 4 and np.isfinite(levels).all()
