"""Proofs by blocks, honest and damaged, before both checkers."""

from dataclasses import replace

import numpy as np
import pytest
import rationals
from damage import damaged

import separatrix as sx
from separatrix.certificates.proofs import BlockProof
from separatrix.core.clock import Clock
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.covering.conflicts import ConflictSearch
from separatrix.fewest.solver.spatial.boxes import BoxSearch
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data

# Two sites with the same pattern, so that the sum over them is n_co itself.
X = np.column_stack([np.tile(np.arange(9.0), 2), np.repeat([0.0, 1.0], 9)])
Y = np.tile([0, 0, 1, 0, 1, 0, 1, 1, 1], 2)
TRUTH = rationals.n_co(rationals.signed(X, Y))
BOTH = pytest.mark.parametrize("strict", [False, True])


def proof_of(rows, prover):
    part = prepare(read_data(X, Y).sample(), fit_intercept=True, resolution=1e-11).part(rows)
    bounds = Bounds(part, part.count(np.array([0.1, 1.0, 0.0])), Clock(None))
    search = prover(bounds)
    while not bounds.is_closed:
        task = search.propose(0.01)
        task.finish(task.run(part, bounds.clock.flag))
    return bounds.lower, bounds.proof()


@pytest.fixture(scope="module")
def honest():
    """Its hyperplane is a poor one, so that only the proof stands in the way of a higher bound."""
    claims, parts = zip(
        proof_of(np.arange(9), lambda bounds: BoxSearch(bounds, record=True, width=1, timed=False)),
        proof_of(np.arange(9, 18), lambda b: ConflictSearch(b, np.random.default_rng(0), record=True)),
        strict=True,
    )
    proof = BlockProof(claims, np.array([9, 9]), np.arange(18), parts)
    poor = {"coef": np.zeros(2), "intercept": 1.0, "upper": 8}
    return replace(sx.min_errors(X, Y, certify=True).certificate, proof=proof, **poor)


def accepts(certificate, strict):
    try:
        return bool(sx.verify(certificate, X, Y, strict=strict))
    except sx.CertificateError:
        return False


@BOTH
def test_a_saved_sum_verifies(honest, strict, tmp_path):
    honest.save(tmp_path / "proof")
    assert sx.verify(sx.load_certificate(tmp_path / "proof"), X, Y, strict=strict).lower == TRUTH == 4


@BOTH
@pytest.mark.parametrize(("offset", "fault"), [(0, "share a row"), (-18, "unknown row"), (18, "unknown row")])
def test_a_block_does_not_count_twice(honest, strict, offset, fault):
    """A negative number would name the same row in NumPy."""
    proof = honest.proof
    rows = np.append(proof.rows, np.arange(9) + offset)
    twice = BlockProof((2, 2, 2), np.array([9, 9, 9]), rows, (*proof.parts, proof.parts[0]))
    with pytest.raises(sx.CertificateError, match=fault):
        sx.verify(replace(honest, lower=6, proof=twice), X, Y, strict=strict)


@BOTH
def test_blocks_prove_nothing_about_n_overlap(honest, strict):
    claim = replace(honest, quantity="n_overlap", proof=replace(honest.proof, claims=(2, 0)), lower=2)
    with pytest.raises(sx.CertificateError, match="falls short of its lower bound"):
        sx.verify(claim, X, Y, strict=strict)


@BOTH
def test_no_damage_lets_a_raised_bound_pass(honest, strict):
    rng, proof = np.random.default_rng(0), honest.proof
    forgeries = []
    for claims in ((2, 2), (3, 2), (2, 3), (2, 2, 1), (6, -1)):
        raised = replace(proof, claims=claims)
        forgeries += [
            raised,
            *(replace(raised, parts=parts) for parts in (proof.parts[::-1], (), 2 * proof.parts)),
        ]
        for name in ("block_sizes", "rows"):
            forgeries += [replace(raised, **{name: bad}) for bad in damaged(getattr(proof, name), rng)]
    for k, part in enumerate(proof.parts):
        for name, value in vars(part).items():
            for bad in damaged(value, rng):
                parts = (*proof.parts[:k], replace(part, **{name: bad}), *proof.parts[k + 1 :])
                forgeries.append(replace(proof, claims=(3 - k, 2 + k), parts=parts))
    chosen = forgeries[:: 1 + 2 * strict]
    assert not any(accepts(replace(honest, lower=TRUTH + 1, proof=bad), strict) for bad in chosen)


def test_a_file_may_not_nest_blocks(honest, tmp_path):
    nested = BlockProof((4,), np.array([18]), np.arange(18), (honest.proof,))
    replace(honest, proof=nested).save(tmp_path / "proof")
    with pytest.raises(sx.CertificateError, match="damaged"):
        sx.load_certificate(tmp_path / "proof")
