"""Boxes that are closed by bounds on groups of tied rows."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import rationals
from samples import in_other_units, seeds

import separatrix as sx
from separatrix.core.clock import Clock
from separatrix.fewest.finishing import bounds_of, final_rule
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.start import quick_start
from separatrix.fewest.solver.spatial import lemmas
from separatrix.fewest.solver.spatial.groups import tied_groups
from separatrix.fewest.solver.spatial.sweeps import Tree
from separatrix.problem.reduction import prepare
from separatrix.stored.archive import read_archive, write_archive
from separatrix.table.reading import read_data


@pytest.fixture
def eager(monkeypatch):
    """Even a small table gets groups, and they get all the time that they ask for."""
    monkeypatch.setattr(lemmas, "GROUPS_AFTER", 1e-9)
    monkeypatch.setattr(lemmas, "PROPORTION", 1e6)
    monkeypatch.setattr(lemmas.cost, "group", lambda rows, columns: 0.0)
    monkeypatch.setattr(lemmas.BoxSearch, "is_quick", False)


def with_zeros(seed, rows=24):
    rng = np.random.default_rng([seed, 9])
    X = rng.integers(0, 9, (rows, 3)) * (rng.random((rows, 3)) < [1, 0.4, 0.5])
    weights = [None, rng.integers(1, 4, rows), rng.random(rows) + 0.1][seed % 3]
    return X.astype(float), rng.permutation(rows) % 2, weights


def problem_of(X, y, weights=None):
    return prepare(read_data(X, y, sample_weight=weights).sample(), fit_intercept=True, resolution=1e-11)


def advance(search, tasks):
    """Tasks and their outcomes go to a worker and back."""
    worker = pickle.loads(pickle.dumps(search.problem))
    for _ in range(tasks):
        if search.bounds.is_closed or search.is_spent or not (task := search.propose(1e-3)):
            break
        outcome = pickle.loads(pickle.dumps(task.run))(worker, search.bounds.clock.flag)
        task.finish(pickle.loads(pickle.dumps(outcome)))
    return search


def new_search(problem):
    bounds = Bounds(problem, quick_start(problem), Clock(None))
    return lemmas.LemmaSearch(bounds, record=True, width=1, timed=False)


def certificate_of(search):
    return bounds_of(search.bounds, final_rule(search.problem, search.bounds.incumbent), True).certificate


@pytest.mark.parametrize("batch", seeds(12, 1))
def test_the_bound_is_the_truth_and_verifies(batch, eager):
    helped = 0
    for seed in batch:
        X, y, weights = with_zeros(seed)
        truth = float(rationals.n_co(rationals.signed(X, y), weights))
        X = in_other_units(X, seed)
        search = advance(new_search(problem_of(X, y, weights)), 2000)
        proved = sx.verify(certificate_of(search), X, y, sample_weight=weights, strict=seed % 12 == 0)
        assert proved.lower == proved.upper == truth, seed
        helped += bool(search._lemmas())
    assert helped > len(batch) / 2


@pytest.mark.parametrize("strict", [False, True])
def test_a_leaf_needs_its_lemma(eager, strict):
    X, y, _ = with_zeros(3, rows=40)
    search = advance(new_search(problem_of(X, y)), 2000)
    honest = certificate_of(search)
    assert (honest.proof.references > 0).sum() > 10
    weaker = replace(honest.proof, claims=(honest.proof.claims[0], *[0] * (len(honest.proof.claims) - 1)))
    with pytest.raises(sx.CertificateError, match="falls short"):
        sx.verify(replace(honest, proof=weaker), X, y, strict=strict)


def test_lemmas_outlast_a_checkpoint(eager, tmp_path):
    X, y, _ = with_zeros(7, rows=150)
    problem = problem_of(X, y)
    search, kept = new_search(problem), 0
    while not advance(search, 15).bounds.is_closed:
        write_archive(tmp_path / "frontier", search.store())
        before = {tree.rows.tobytes(): tree.claim for tree in search._lemmas()}
        search = lemmas.LemmaSearch(search.bounds, record=True, width=1, timed=False)
        with (tmp_path / "frontier").open("rb") as stream:
            search.restore(read_archive(stream))
        after = {tree.rows.tobytes(): tree.claim for tree in search._lemmas()}
        assert all(after[rows] >= claim for rows, claim in before.items())
        kept += len(before)
    assert kept > 0
    assert sx.verify(certificate_of(search), X, y).lower == sx.min_errors(X, y).upper


def test_lemmas_keep_their_own_lemmas_in_a_checkpoint_between_sweeps(eager):
    X, y, _ = with_zeros(7, rows=150)
    search = advance(new_search(problem_of(X, y)), 2000)

    def leaning(search):
        """For each lemma's rows, the number of its leaves that use another."""
        return {
            tree.rows.tobytes(): sum(isinstance(r, Tree) for s in tree.subtrees for r in s.references)
            for tree in search._lemmas()
        }

    assert any(leaning(search).values())
    for rows in list(search._groups):  # each group is the first in its turn
        search._groups[rows] = search._groups.pop(rows)
        resumed = new_search(search.problem)
        resumed.restore(search.store())
        assert leaning(search).items() <= leaning(resumed).items()


def test_groups_share_common_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=200), rng.random((200, 2)) * (rng.random((200, 2)) < 0.3)])
    problem = problem_of(X, rng.random(200) < 0.5)
    is_zero = X[problem.origin, 1:] == 0
    first, *others = tied_groups(problem).tolist()
    assert first == is_zero.all(axis=1).tolist()
    assert sorted(others) == sorted(is_zero.T.tolist())
    assert len(tied_groups(problem_of(X[:, :1], X[:, 1] > 0))) == 0
