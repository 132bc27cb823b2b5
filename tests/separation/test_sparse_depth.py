"""On large sparse tables, `halfspace_depth` adds the point as a heavy row. The dense route is its twin."""

import numpy as np
import pytest
from samples import seeds, tied_table
from scipy import sparse

import separatrix as sx


@pytest.fixture(autouse=True)
def every_table_is_large(monkeypatch):
    monkeypatch.setattr("separatrix.fewest.depth.MOST_FILL", -np.inf)
    monkeypatch.setattr("separatrix.fewest.plane.WIDEST", 1e-300)  # and none is swept


@pytest.mark.parametrize("batch", seeds(200, 2))
def test_it_gives_the_dense_answer(batch):
    for seed in batch:
        X, _, weights = tied_table(seed)
        point = [X[0], X.mean(axis=0), np.median(X, axis=0), (X[0] + X[1]) / 2, X[0] + 1][seed % 5]
        expected = sx.halfspace_depth(point, X, sample_weight=weights, n_jobs=1)
        assert expected.is_optimal, seed
        assert sx.halfspace_depth(point, sparse.csr_array(X), sample_weight=weights, n_jobs=1) == expected, (
            seed
        )


def test_a_rounded_mean_stays_on_a_constant_column():
    X, point = np.column_stack([np.ones(9), np.arange(9)]), [1 + 1e-12, 4]
    for table in (X, sparse.csr_array(X)):
        depth = sx.halfspace_depth(point, table, n_jobs=1)
        assert (depth.lower, depth.upper) == (5, 5)
