import numpy as np
import pytest
from scipy import sparse

from separatrix.kernels.solver.points import Vectors
from separatrix.kernels.solver.rows import Folds, TrainingRows
from separatrix.problem.merging import merge_equal


@pytest.mark.parametrize("seed", range(5))
def test_merging_finds_the_distinct_rows_in_one_order(seed):
    rng = np.random.default_rng(seed)
    X, labels, cases = rng.choice([-1, -0.0, 0, 2], (300, 3)), rng.integers(2, size=300), np.arange(300)
    table = np.column_stack([X, labels])
    distinct, position = merge_equal(X, labels, cases)
    assert len(distinct) == len({tuple(row) for row in table})
    assert (table[distinct][position] == table).all()
    shuffled = rng.permutation(300)
    again, _ = merge_equal(sparse.csr_array(X[shuffled]), labels[shuffled], cases)
    assert (table[shuffled][again] == table[distinct]).all()


def test_thinning_keeps_a_rare_class_heavy_rows_and_the_shares():
    n = 5000
    y, w = np.where(np.arange(n) < 4, 1.0, -1.0), np.where(np.arange(n) == 9, 800.0, 1.0)
    points = Vectors.of(np.arange(n, dtype=float)[:, None])
    rows = TrainingRows(points, y, w, np.arange(n), w, Folds(w[None] / 2, y[None] > 0))
    sample = rows.thinned(200, np.random.default_rng(0))
    assert len(sample) == 200 and {0, 1, 2, 3, 9} <= set(sample.points.values[:, 0])
    assert np.average(sample.y, weights=sample.w) == pytest.approx(np.average(y, weights=w))
    assert sample.w.mean() == pytest.approx(w.mean())
    np.testing.assert_allclose(sample.folds.train[0], sample.w / 2)
    assert (sample.folds.test[0] == (sample.y > 0)).all()
