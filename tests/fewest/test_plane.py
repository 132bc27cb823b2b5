"""Depths of many points, and the sweep in the plane. Its twins are the rationals and the solver of n_co."""

import numpy as np
import pandas as pd
import pytest
import rationals
from samples import in_other_units, seeds
from scipy import sparse

import separatrix as sx
from separatrix.fewest import depth


def without_sweep(monkeypatch):
    monkeypatch.setattr(
        depth,
        "swept_depths",
        lambda X, weights, points, *_: (np.zeros(len(points), int), np.zeros(len(points), bool)),
    )


def weights_of(seed, rows, rng):
    weights = [np.ones(rows), rng.integers(0, 4, rows), rng.choice([0.1, 0.2, 0.3], rows), rng.random(rows)][
        seed % 4
    ]
    weights[0] = weights.max() or 1
    return weights


@pytest.mark.parametrize("batch", seeds(120, 1))
def test_the_sweep_alone_gives_the_rational_depths_on_a_grid(batch, monkeypatch):
    monkeypatch.delattr(depth, "solve")
    for seed in batch:
        rng = np.random.default_rng(seed)
        columns, size = 1 + (seed % 5 > 0), rng.choice([2, 4, 30])
        X = 2 * np.vstack([np.eye(2, columns, dtype=int), rng.integers(0, size, (rng.integers(14), columns))])
        points = np.vstack([X[:4], rng.integers(-1, 2 * size, (4, columns))])
        weights = weights_of(seed, len(X), rng)
        weights[1] = weights[0]
        truth = [float(rationals.n_co([tuple(map(int, z)) for z in X - point], weights)) for point in points]
        unit, shift = rng.choice([1, 0.1, 1e-7, 1e9 / 3], columns), rng.choice([0, 7, 1000])

        depths = sx.halfspace_depths((points + shift) * unit, (X + shift) * unit, sample_weight=weights)
        assert depths.lower.tolist() == depths.upper.tolist() == truth, seed
        assert depths.is_optimal.all()


@pytest.mark.parametrize("batch", seeds(20, 1))
def test_near_ties_mean_what_they_do_to_the_solver(batch, monkeypatch):
    for seed in batch:
        rng = np.random.default_rng(seed)
        resolution, noise = [(1e-11, 1e-15), (1e-11, 1e-6), (1e-4, 1e-6), (1e-4, 1e-4), (1e-11, 0)][seed % 5]
        X = 1 + rng.integers(0, 5, (40, 2)) + noise * rng.normal(size=(40, 2))
        X = X if noise else in_other_units(X.round(), seed)
        options = {"sample_weight": weights_of(seed, 40, rng), "resolution": resolution, "max_rounds": 5}
        swept = sx.halfspace_depths(X[:3], X, **options)
        with monkeypatch.context() as patch:
            without_sweep(patch)
            searched = sx.halfspace_depths(X[:3], X, **options)
        assert (searched.lower <= swept.upper).all(), seed
        assert (swept.lower <= searched.upper).all(), seed
        assert (swept.is_optimal >= searched.is_optimal).all(), seed


def test_a_depth_that_rests_on_a_false_tie_is_refused():
    x = np.array([1e-40, 1e-30, 1e-19, 1e-18, 0.125, 0.25, 0.5, 0.75, 0.875, 1])[:, None]
    with pytest.raises(sx.InputError, match="false tie"):
        sx.halfspace_depths(x[:1], x)
    assert sx.halfspace_depths(x[4:], x).upper.tolist() == [5, 5, 4, 3, 2, 1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("columns", [2, 3])
def test_many_points_get_what_each_would_alone(columns, form):
    X = np.random.default_rng(0).normal(size=(30, columns))
    weights = np.arange(30) / 4
    depths = sx.halfspace_depths(form(X[:6]), form(X), sample_weight=weights)
    alone = [sx.halfspace_depth(point, X, sample_weight=weights) for point in X[:6]]
    assert list(map(sx.Depth, depths.lower, depths.upper, depths.is_optimal)) == alone


def test_a_frame_of_points_is_read_by_name():
    frame = pd.DataFrame({"age": [1, 2, 3, 4, 5, np.nan], "arm": list("aaabbb")})
    depths = sx.halfspace_depths(frame[["arm", "age"]][:5], frame, missing="drop")
    assert (depths.upper.tolist(), depths.dropped_rows) == ([1, 2, 1, 1, 1], (5,))
    numbers = pd.DataFrame({"a": [0, 1, 2], "b": [10, 11, 12]})
    assert sx.halfspace_depths(numbers[["b", "a"]], numbers).upper.tolist() == [1, 2, 1]
    for point in (numbers[["b", "a"]][1:2], numbers[["b", "a"]].iloc[1], {"b": 11, "a": 1}):
        assert sx.halfspace_depth(point, numbers).upper == 2


@pytest.mark.parametrize("points", [[[1, 2, 3]], [[1, np.nan]], [1, 2], np.zeros((0, 2))])
def test_bad_points_are_named(points):
    with pytest.raises(sx.InputError, match="The points"):
        sx.halfspace_depths(points, np.eye(2))


def test_ctrl_c_keeps_the_depths_so_far(monkeypatch):
    X, searched, calls = np.random.default_rng(0).normal(size=(12, 3)), depth._searched, []

    def twice(*arguments):
        calls.append(arguments)
        if len(calls) > 2:
            raise KeyboardInterrupt
        return searched(*arguments)

    monkeypatch.setattr(depth, "_searched", twice)
    with pytest.raises(sx.Interrupted) as caught:
        sx.halfspace_depths(X[:3], X)
    depths = caught.value.result
    assert depths.is_optimal.tolist() == [True, True, False]
    assert (depths.lower[2], depths.upper[2]) == (0, 12)
