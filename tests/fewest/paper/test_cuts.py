import numpy as np
import pytest
from paper_twins import every_cut
from samples import tied_table

from separatrix.core.clock import Clock
from separatrix.core.threads import serial_map
from separatrix.fewest.paper.cuts import DirectionSearch, best_cut
from separatrix.fewest.paper.projections import _through
from separatrix.fewest.paper.trial import MethodRun
from separatrix.problem.reduction import reduce
from separatrix.table.reading import read_data


def reduced(X, y, w, intercept=True):
    return reduce(read_data(X, y, sample_weight=w).sample(), fit_intercept=intercept, resolution=1e-11)


def test_best_cut_matches_trying_every_cut_and_keeps_rounded_ties():
    for seed in range(400):
        X, y, w = tied_table(seed)
        slopes = np.random.default_rng(seed).integers(-2, 3, X.shape[1])
        problem = reduced(X * 0.1 + 0.7, y, w)
        for sides in ((1,), (1, -1)):
            cut = best_cut(problem, np.r_[5.0, slopes * problem.scale], either_side=len(sides) == 2)
            assert problem.weight(cut.errors + problem.forced) == pytest.approx(
                every_cut(X @ slopes, y, w, sides)
            )
            assert problem.count(cut.theta).errors == cut.errors


@pytest.mark.parametrize("seed", range(24))
def test_the_screen_loses_no_winner(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((400, 3)) ** 3 if seed % 2 else rng.integers(0, 6, (400, 3)) * 0.1
    y = X[:, 0] - np.median(X[:, 0]) > rng.logistic(size=400) / 5
    problem = reduced(X, y, rng.uniform(0.1, 3, 400) if seed % 3 else None, intercept=seed % 8 < 6)
    directions = rng.normal(size=(300, problem.Z.shape[1]))
    directions[:200] = np.round(directions[:200])
    errors = [best_cut(problem, direction).errors for direction in directions]

    search = DirectionSearch(MethodRun(problem, Clock(None), rng, serial_map))
    winner, fewest = search.try_all(300, lambda numbers: directions[numbers], problem.weights.total() + 1)
    assert fewest == search.best.errors == min(errors)
    np.testing.assert_array_equal(winner, directions[np.argmin(errors)])


def test_normals_pass_through_their_subsamples_singular_or_not():
    rng = np.random.default_rng(0)
    subsamples, normals = rng.integers(0, 2, (500, 4, 5)) * rng.uniform(0.1, 3, 5), rng.normal(size=(500, 5))
    _through(subsamples.copy(), normals)
    assert (np.linalg.matrix_rank(subsamples) < 4).sum() > 50
    assert np.abs(normals).max(axis=1).min() > 1e-4
    np.testing.assert_allclose(np.einsum("kij,kj->ki", subsamples, normals), 0, atol=1e-12)
