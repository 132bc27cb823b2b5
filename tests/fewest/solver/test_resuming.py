"""A checkpoint is believed, so it must not pass for that of another question."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from samples_v1 import table

import separatrix as sx


def test_a_checkpoint_of_float32_is_refused_for_the_same_values_in_float64(tmp_path):
    rng = np.random.default_rng(14)
    narrow, y = (rng.integers(0, 5, (14, 2)) * 0.1 + 0.3).astype(np.float32), rng.random(14) < 0.5
    untied, options = narrow.astype(float), {"checkpoint": tmp_path / "run", "n_jobs": 1}
    assert sx.min_errors(narrow, y, **options).lower > sx.min_errors(untied, y, n_jobs=1).upper
    assert sx.min_errors(narrow, y, max_rounds=0, **options).is_optimal
    with pytest.raises(sx.InputError, match="another type"):
        sx.min_errors(untied, y, **options)


def test_a_false_bound_of_version_1_is_not_believed(tmp_path):
    for name in ("chain", "dummy"):
        X, y, _ = table(name)
        path = shutil.copy(Path(__file__).parent / "checkpoint-1" / f"false-{name}.checkpoint", tmp_path)
        with pytest.warns(UserWarning, match="version 1, in which"):
            assert sx.min_errors(X, y, checkpoint=path).upper == 0


def test_format_version_2_resumes(tmp_path):
    X, y, _ = table("shares")
    path = shutil.copy(Path(__file__).parent / "checkpoint-2" / "shares.checkpoint", tmp_path)
    r = sx.min_errors(X, y, max_rounds=0, certify=True, checkpoint=path)
    assert sx.verify(r.certificate, X, y).lower == r.upper == 10
