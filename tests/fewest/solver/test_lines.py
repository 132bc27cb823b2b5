"""Lines within a whole run: when they are chosen, and that a checkpoint carries them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import separatrix as sx
from separatrix.certificates.proofs import NO_LINE, LineProof
from separatrix.fewest.solver import schedule
from separatrix.fewest.solver.spatial.frames import axes_of, with_line
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data


def earnings(rows=700):
    """A cubic in a grade beside one measurement, with weak labels and uneven weights."""
    rng = np.random.default_rng(1)
    grade, earned = rng.integers(7, 19, rows), rng.exponential(3000, rows).round()
    X = np.column_stack([grade, earned, grade**2, grade**3])
    return X, rng.random(rows) < 0.5 + 0.01 * (grade - 12), rng.exponential(size=rows)


def line_of(X, y):
    problem = prepare(read_data(X, y).sample(), fit_intercept=True, resolution=1e-11)
    rows = np.arange(len(problem.origin))
    return with_line(problem, rows, axes_of(problem, rows)).line


def test_lines_run_along_the_measurement_if_there_is_only_one():
    X, y, noise = earnings(300)
    assert line_of(X, y) == 2
    assert line_of(np.column_stack([X, 2 * X[:, 0] + 1]), y) == 2
    assert line_of(np.column_stack([X, noise]), y) == NO_LINE


@pytest.mark.parametrize("rounds", [None, 2])
def test_a_weighted_table_closes_by_lines_in_one_run_or_many(rounds, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "LINES_AFTER", 0.05)
    X, y, weights = earnings()
    options = {"sample_weight": weights, "certify": True, "time_limit": None, "checkpoint": tmp_path / "run"}
    lower = 0.0
    for _ in range(40 if rounds else 1):
        result = sx.min_errors(X, y, max_rounds=rounds or 80, **options)
        assert sx.verify(result.certificate, X, y, sample_weight=weights).lower == result.lower >= lower
        lower = result.lower
        if result.is_optimal:
            break
    assert result.is_optimal
    assert isinstance(result.certificate.proof, LineProof)


def visits(rows=400):
    """Three grades and a measurement."""
    at = np.arange(rows)
    X = np.column_stack([at % 3, at // 3 % 4, at // 12 % 2, at * 37 % 101]).astype(float)
    return X, (at * at * 7 + at) % 23 + X @ [1, -1, 2, 0.03] > 13


def test_a_stored_checkpoint_with_lines_and_a_postponed_sweep_resumes(tmp_path):
    X, y = visits()
    path = shutil.copy(Path(__file__).parent / "checkpoint-3" / "postponed-lines.checkpoint", tmp_path)
    resumed = sx.min_errors(X, y, certify=True, time_limit=None, checkpoint=path)
    assert isinstance(resumed.certificate.proof, LineProof)
    assert sx.verify(resumed.certificate, X, y).lower == resumed.upper == sx.min_errors(X, y).upper
