"""A checkpoint is believed, so it must not pass for that of another question."""

import numpy as np
import pytest

import separatrix as sx


def test_a_checkpoint_of_float32_is_refused_for_the_same_values_in_float64(tmp_path):
    rng = np.random.default_rng(14)
    narrow, y = (rng.integers(0, 5, (14, 2)) * 0.1 + 0.3).astype(np.float32), rng.random(14) < 0.5
    untied, options = narrow.astype(float), {"checkpoint": tmp_path / "run", "n_jobs": 1}
    assert sx.min_errors(narrow, y, **options).lower > sx.min_errors(untied, y, n_jobs=1).upper
    assert sx.min_errors(narrow, y, max_rounds=0, **options).is_optimal
    with pytest.raises(sx.InputError, match="another type"):
        sx.min_errors(untied, y, **options)
