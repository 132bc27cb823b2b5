"""Fast parts of the solver against slow twins."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from separatrix.fewest.solver.heuristics import smoothing
from separatrix.fewest.solver.heuristics.space import Space
from separatrix.problem.merging import first_equal_rows
from separatrix.problem.reduction import prepare
from separatrix.problem.resolution import Tolerance
from separatrix.problem.simplex import SimplexRows, SimplexScratch, Vertex, descend
from separatrix.problem.weights import to_integer_weights
from separatrix.table.inputs import EPS
from separatrix.table.reading import read_data

STORAGE = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def tied(seed, rows=30, columns=4):
    rng = np.random.default_rng(seed)
    return rng.integers(-1, rng.integers(1, 6, columns), (rng.integers(1, rows), columns)) * rng.choice(
        [0.1, 1], columns
    )


@STORAGE
def test_spread_follows_its_definition(store):
    for X in map(tied, range(200)):
        for column, spread in zip(
            X.T, Tolerance.of(store(X), np.full(4, EPS), 1e-11, np.ones(len(X))).spread, strict=True
        ):
            distances = np.abs(np.unique(column) - np.median(np.unique(column)))
            assert spread == pytest.approx(
                np.median(distances[distances > 0]) if distances.any() else abs(column[0])
            )


@STORAGE
def test_equal_rows(store):
    for X in map(tied, range(200)):
        assert first_equal_rows(store(X)).tolist() == [X.tolist().index(row) for row in X.tolist()]


@STORAGE
def test_the_logistic_loss_adds_up_over_blocks(store, monkeypatch):
    monkeypatch.setattr(smoothing, "BLOCK_CELLS", 35)
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(60, 4)) * 1.0, rng.integers(2, size=60)
    space = Space(prepare(read_data(store(X), y).sample(), fit_intercept=True, resolution=1e-11))
    theta, w = rng.normal(size=space.p), rng.uniform(1, 2, space.n)
    margins = space.Z @ theta
    loss, gradient = smoothing._objective(space, None, w, 0.0, True)(theta)
    assert loss == pytest.approx(w @ np.logaddexp(0, -margins))
    assert gradient == pytest.approx(-w / (1 + np.exp(margins)) @ space.Z)


@STORAGE
def test_exact_sides_survive_a_large_offset(store):
    for seed in range(50):
        X = tied(seed) + 1.7e9
        coef = np.random.default_rng(seed).normal(size=4)
        intercept, tolerance = -float(X[0] @ coef), Tolerance.of(X, np.full(4, EPS), 1e-11, None)
        scores = [
            sum(Fraction(x) * Fraction(c) for x, c in zip(row, coef, strict=True)) + Fraction(intercept)
            for row in X
        ]
        tau = (tolerance.floor + 4 * EPS * X) @ np.abs(coef)
        expected = [
            (score > limit) - (score < -limit) for score, limit in zip(scores, tau.tolist(), strict=True)
        ]
        assert tolerance.sides(store(X), coef, intercept, exact=True).tolist() == expected


@pytest.mark.parametrize("weights", [[2.0, 4, 0, 6], [0.1, 0.2, 0.3], [1e-200, 1e100, 0], [2.0**60, 1]])
def test_integer_weights_are_exact(weights):
    integer_weights, weight_unit = to_integer_weights(np.array(weights))
    assert [int(count) * weight_unit for count in integer_weights] == list(map(Fraction, weights))


@STORAGE
def test_simplex_agrees_with_a_general_solver(store):
    for seed in range(40):
        Z, rng = tied(seed), np.random.default_rng(seed)
        n, p = Z.shape
        levels, caps = rng.uniform(0.5, 1.5, n), rng.uniform(0.5, 2, n)
        vertex = Vertex.origin(levels, p)
        descend(SimplexRows.of(store(Z)), caps, vertex, SimplexScratch.of(n, p), 1000, 1e-10)
        dual = linprog(-levels, A_eq=Z.T, b_eq=np.zeros(p), bounds=np.column_stack([0 * caps, caps]))
        assert caps @ np.maximum(levels - Z @ vertex.theta, 0) == pytest.approx(-dual.fun, abs=1e-8)
