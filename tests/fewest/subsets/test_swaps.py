"""The walk among subsets."""

import numpy as np
import pytest
from scipy import sparse

import separatrix as sx


@pytest.mark.parametrize(("store", "intercept"), [(np.asarray, True), (sparse.csr_array, False)])
def test_a_rule_is_found_whose_columns_rank_low(store, intercept):
    """A noisy summary leads the ranking, and hides the four columns that separate the classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 150))
    scores = X[:, -4:].sum(axis=1)
    X[:, 0] += scores
    result = sx.min_errors(
        store(X), scores > 0, max_features=4, fit_intercept=intercept, time_limit=None, max_rounds=20
    )
    assert result.upper == 0
    assert np.flatnonzero(result.coef).tolist() == [146, 147, 148, 149]
