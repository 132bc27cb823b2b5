"""Pricing on a tableau, against a linear programme and against rational arithmetic."""

import numpy as np
import pytest
import rationals
from samples import seeds
from scipy.optimize import linprog

import separatrix as sx
from separatrix.core.clock import Clock
from separatrix.fewest.finishing import bounds_of, final_rule
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.covering.candidates import NEAR, RowSelector
from separatrix.fewest.solver.covering.cones import MOST_AXES, measured_axes
from separatrix.fewest.solver.covering.conflict_kernel import Conflicts, PackingState
from separatrix.fewest.solver.covering.conflicts import ConflictSearch
from separatrix.fewest.solver.covering.tableau import Tableau, price_by_tableau
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data


def problem_of(X, y):
    return prepare(read_data(X, y).sample(), fit_intercept=True, resolution=1e-11)


def priced(problem, prices, seed, rng):
    """The members of the conflict that the tableau finds through a row, or None."""
    n, p = problem.Z.shape
    state = PackingState(np.ones(n), np.zeros(n), prices, np.zeros(n))
    candidates = RowSelector(problem, np.eye(p)[0]).candidates(
        np.arange(n), [], state, np.zeros((0, p)), NEAR, rng
    )
    conflicts = Conflicts(np.zeros(2, np.int64), np.zeros(p + 1, np.uint32), np.zeros(p + 1), np.zeros(1))
    tableau, noise = Tableau.of(candidates.rows.transposed, prices), rng.uniform(0.5, 1, 2 * n + 1)
    room = np.empty((3, p)), np.zeros(1, np.uint8)
    count, *_ = price_by_tableau(candidates, np.array([seed]), noise, conflicts, 0, tableau, *room, 1000)
    return conflicts.members[: conflicts.starts[1]] if count else None


def is_in_conflict(Z, row):
    return linprog(np.zeros(len(Z)), A_eq=Z.T, b_eq=-Z[row]).success


@pytest.mark.parametrize("batch", seeds(60, 2))
def test_a_row_gets_a_conflict_just_when_it_lies_in_one(batch):
    for seed in batch:
        rng = np.random.default_rng(seed)
        columns = rng.integers(1, 20)
        X = rng.integers(0, rng.choice([2, 3, 30], columns), (rng.integers(2, 4) * columns + 4, columns))
        X[:, 0] += 50 * np.arange(len(X))  # no two rows are equal
        problem = problem_of(X, np.arange(len(X)) % 2)
        Z = np.asarray(problem.Z)
        for row in rng.integers(len(Z), size=3):
            members = priced(problem, np.zeros(len(Z)), row, rng)
            assert (members is not None) == is_in_conflict(Z, row), seed
            assert members is None or (row in members and is_in_conflict(Z[members], 0)), seed


def test_a_dear_member_with_a_small_multiplier_is_swapped_out():
    """Row 0 needs a neighbour on each side.

    The far one weighs little in the simplex method, but costs more.
    """
    problem = problem_of(np.array([[0.0], [-1.0], [1.0], [30.0]]), [1, 0, 0, 0])
    prices = np.array([0.0, 0.0, 0.3, 0.6])[problem.origin]
    members = priced(problem, prices, problem.origin.tolist().index(0), np.random.default_rng(0))
    assert sorted(problem.origin[members]) == [0, 1, 2]


@pytest.mark.parametrize("factor", [10**3, 10**6, 10**9])
def test_columns_too_alike_for_single_precision_still_get_their_count(factor):
    rng = np.random.default_rng(0)
    for _ in range(5):
        first, second = rng.integers(-50, 50, (2, 14))
        X, y = np.column_stack([first, factor * first + second]), np.arange(14) % 2 == 0
        problem = problem_of(X, y)
        bounds = Bounds(problem, problem.count(np.zeros(problem.Z.shape[1])), Clock(None))
        search = ConflictSearch(bounds, rng, record=True)
        while not (bounds.is_closed or search.is_spent) and (task := search.propose(0.01)):
            task.finish(task.run(problem, bounds.clock.flag))
        certificate = bounds_of(bounds, final_rule(problem, bounds.incumbent), True).certificate
        assert sx.verify(certificate, X, y, strict=True).lower == rationals.n_co(
            rationals.signed(X, y, True), None
        )


def test_of_many_measured_columns_the_weightiest_get_axes_unless_errors_are_few():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(600, 8)), np.array([0.0, 8, 1, 7, 2, 6, 5, 4])
    theta = np.append(0.0, slopes)
    noisy, clean = (problem_of(X, X @ slopes + noise * rng.normal(size=600) > 0) for noise in (20, 0.5))
    assert np.abs(measured_axes(noisy, theta)).argmax(axis=1).tolist() == [2, 4, 6, 7, 8][:MOST_AXES]
    assert len(measured_axes(clean, theta)) == 0


def test_a_tree_on_signs_resumes_once_errors_have_become_few():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 6))
    y = X.sum(axis=1) + rng.normal(size=120) > 0
    problem = problem_of(X, y)
    poor, good = (Bounds(problem, problem.count(theta), Clock(None)) for theta in (np.eye(7)[0], np.ones(7)))
    first = ConflictSearch(poor, rng, record=True)
    while len(first.store()["frontier"]) < 3:
        task = first.propose(0.01)
        task.finish(task.run(problem, poor.clock.flag))

    second = ConflictSearch(good, rng, record=True)
    assert len(measured_axes(problem, good.incumbent.theta)) == 0 < len(first.store()["register"][0])
    second.restore(first.store())
    while task := second.propose(0.01):
        task.finish(task.run(problem, good.clock.flag))
    certificate = bounds_of(good, final_rule(problem, good.incumbent), True).certificate
    assert sx.verify(certificate, X, y).lower == good.lower == good.incumbent.errors
