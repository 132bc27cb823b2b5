"""Sums over blocks of rows."""

import pickle

import numpy as np
import pytest
import rationals
from samples import awkward_table, in_other_units, seeds, tied_table

import separatrix as sx
from separatrix.core.clock import Clock
from separatrix.fewest.finishing import bounds_of, final_rule
from separatrix.fewest.solver import portfolio
from separatrix.fewest.solver.blocks import block, search
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.schedule import Resources
from separatrix.problem.false_ties import ResolutionError
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data


@pytest.fixture
def eager(monkeypatch):
    """Small tables are split too, as if that lost nothing."""
    monkeypatch.setattr(search, "_expected", lambda block, split: 2 * block.upper)
    monkeypatch.setattr(block, "_forecast", lambda schedule: 0)
    monkeypatch.setattr(search, "FIRST_LOOK", 1e-9)


def sent(value):
    """As it arrives at a worker, or comes back."""
    return pickle.loads(pickle.dumps(value))


def blocks_alone(X, y, weights=None, intercept=True, tasks=40, resolution=1e-11):
    """The result of this prover alone, from the worst hyperplane, and the number of blocks in its proof."""
    problem = prepare(
        read_data(X, y, sample_weight=weights).sample(), fit_intercept=intercept, resolution=resolution
    )
    bounds = Bounds(problem, problem.count(np.zeros(problem.Z.shape[1])), Clock(None))
    if not bounds.is_closed and search.has_blocks(problem):
        prover = search.BlockSearch(bounds, np.random.default_rng(0), Resources(1, True, False, False))
        worker = sent(problem)
        for _ in range(tasks):
            if prover.is_spent or not (task := prover.propose(0.002)):
                break
            task.finish(sent(sent(task.run)(worker, bounds.clock.flag)))
    result = bounds_of(bounds, final_rule(problem, bounds.incumbent), True)
    return result, len(getattr(result.certificate.proof, "parts", ()))


def with_dummy(seed):
    """Two tied tables' worth of rows, told apart by a dummy."""
    X, y, weights = tied_table(seed)
    rng = np.random.default_rng([seed, 5])
    X = X[:, :1] + rng.integers(0, 6, (len(y), 1))
    X = np.column_stack([np.vstack([X, X + rng.integers(0, 2, X.shape)]), np.repeat([0, 1], len(y))])
    return X, np.append(y, rng.permutation(y)), None if weights is None else np.tile(weights, 2)


def mixed(rows=800):
    rng = np.random.default_rng(2)
    X = np.column_stack([rng.normal(size=(rows, 4)), rng.random((rows, 3)) < 0.5])
    return X, X @ rng.normal(size=7) / 3 + rng.logistic(size=rows) > 0


@pytest.mark.parametrize("batch", seeds(80, 2))
def test_the_prover_alone_stays_at_or_below_the_truth(batch, eager):
    sums = 0
    for seed in batch:
        X, y, weights = with_dummy(seed) if seed % 3 else tied_table(seed)
        intercept = seed % 7 > 0
        truth = float(rationals.n_co(rationals.signed(X, y, intercept), weights))
        X = in_other_units(X, seed, shift=intercept)
        r, blocks = blocks_alone(X, y, weights, intercept)
        assert r.lower <= truth, seed
        sums += blocks > 1
        for strict in (False, True)[: 1 + (seed % 8 < 2)]:
            assert sx.verify(r.certificate, X, y, sample_weight=weights, strict=strict).lower == r.lower, seed
    assert sums > len(batch) / 8


@pytest.mark.parametrize("batch", seeds(40, 1))
def test_awkward_tables_get_no_bound_above_a_planted_rule(batch, eager):
    proved = 0
    for seed in batch:
        X, y, planted = awkward_table(seed)
        X["site"] = np.arange(len(y)) % 2
        try:
            r, blocks = blocks_alone(X, y)
        except ResolutionError:
            continue
        assert sx.verify(r.certificate, X, y).lower == r.lower <= planted, seed
        proved += blocks > 0
    assert proved > len(batch) / 8


def test_a_block_keeps_the_tolerance_of_the_whole_table(eager):
    """The second block's rows are tied only because of the first block's spread."""
    x = np.concatenate([np.arange(40) * 1e6, [0, 1e-7, 2e-7, 3e-7, 4e-7, 5e-7]])
    X, y = np.column_stack([x, np.arange(46) >= 40]), np.append(np.arange(40) >= 20, [0, 0, 0, 1, 1, 1])
    with pytest.raises(ResolutionError, match="false tie"):
        blocks_alone(X, y)
    assert sx.min_errors(X[40:], y[40:], resolution=1e-10).upper == 0
    assert sx.min_errors(X, y, resolution=1e-10).lower == 3
    r = blocks_alone(X, y, resolution=1e-10)[0]
    assert sx.verify(r.certificate, X, y, strict=True, resolution=1e-10).lower == r.lower == 3


def test_a_level_of_one_class_is_given_away(eager):
    X, y = mixed(60)
    X[:, 4] *= y
    proof = blocks_alone(X[:, [0, 4, 5]], y)[0].certificate.proof
    assert len(proof.rows) > 0
    assert not X[proof.rows, 4].any()


def test_blocks_beat_the_search_of_the_whole_repeatably_and_resume(tmp_path, monkeypatch):
    X, y = mixed()
    monkeypatch.setattr(portfolio, "BLOCKS_AFTER", 0)
    options = {"max_rounds": 14, "time_limit": None, "certify": True}
    first = sx.min_errors(X, y, n_jobs=1, checkpoint=tmp_path / "run", **options)
    again = sx.min_errors(X, y, n_jobs=3, **options)
    assert [move[1:] for move in first.history] == [move[1:] for move in again.history]
    later = sx.min_errors(X, y, checkpoint=tmp_path / "run", **options)
    later.certificate.save(tmp_path / "proof")
    assert sx.verify(sx.load_certificate(tmp_path / "proof"), X, y).lower == later.lower > first.lower
    monkeypatch.setattr(search, "MOST_CELLS", 0)
    assert first.lower > sx.min_errors(X, y, **options).lower
