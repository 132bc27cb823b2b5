"""The line bound: against the rational twin, and before both checkers, honest and damaged."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import rationals
from damage import damaged
from samples import in_other_units, lined_table, seeds

import separatrix as sx
from separatrix.certificates import check_boxes
from separatrix.certificates.proofs import NO_LINE, BoxProof, LineProof
from separatrix.certificates.tokens import CLOSED, REFERRED
from separatrix.core.clock import Clock
from separatrix.fewest.finishing import bounds_of, final_rule
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.spatial import frames
from separatrix.fewest.solver.spatial.boxes import BoxSearch
from separatrix.problem.reduction import prepare
from separatrix.table.reading import read_data

BOTH = pytest.mark.parametrize("strict", [False, True])
STORED = Path(__file__).parent / "version-3"


@pytest.fixture(autouse=True)
def lines_on_any_table(monkeypatch):
    monkeypatch.setattr(frames, "FEWEST_ROWS_FOR_LINES", 0)
    monkeypatch.setattr(frames, "LEAST_ALTERNATION", -1.0)


def search_by_lines(X, y, weights=None, intercept=True, plain_tasks=0):
    """The boxes alone, from the worst hyperplane, so that only their reasoning holds the bound back."""
    sample = read_data(X, y, sample_weight=weights).sample()
    problem = prepare(sample, fit_intercept=intercept, resolution=1e-11)
    bounds = Bounds(problem, problem.count(np.zeros(problem.Z.shape[1])), Clock(None))
    search = None if bounds.is_closed else BoxSearch(bounds, record=True, width=2, timed=False)
    for turn in range(100):
        if bounds.is_closed or search.is_spent:
            break
        search.seeks_lines = turn >= plain_tasks
        task = search.propose(0.01)
        task.finish(task.run(problem, bounds.clock.flag))
    return bounds_of(bounds, final_rule(problem, bounds.incumbent), True).certificate, problem


def accepts(certificate, X, y, weights=None, *, strict):
    try:
        return bool(sx.verify(certificate, X, y, sample_weight=weights, strict=strict))
    except sx.CertificateError:
        return False


def raised(certificate, problem, lower):
    """A higher bound, beside a hyperplane that gets no row right, so that only the proof can fail."""
    proof, nothing = certificate.proof, {"coef": 0 * certificate.coef, "intercept": 0.0}
    proof = replace(proof, claims=(lower - problem.forced, *proof.claims[1:]))
    return replace(certificate, lower=lower, upper=int(problem.integer_weights.sum()), proof=proof, **nothing)


@pytest.mark.parametrize("batch", seeds(80, 2))
def test_lines_prove_the_truth_and_no_more(batch):
    closed = lined = 0
    for seed in batch:
        X, y, weights = lined_table(seed)
        intercept = seed % 7 > 0
        truth = Fraction(rationals.n_co(rationals.signed(X, y, intercept), weights))
        if seed % 5 == 0:
            X = X * 10.0 ** np.random.default_rng(seed).choice([-140, 0, 140], X.shape[1])
        elif np.abs(X).max() < 1000:
            X = in_other_units(X, seed, shift=intercept)
        certificate, problem = search_by_lines(X, y, weights, intercept, plain_tasks=seed % 11 == 0)
        truth = int(truth / problem.weight_unit)
        assert certificate.lower <= truth, seed
        closed += certificate.lower == truth
        if isinstance(certificate.proof, LineProof):
            lined += 1
            for strict in (False, True)[: 1 + (len(certificate.proof.tokens) < 150)]:
                assert accepts(certificate, X, y, weights, strict=strict), seed
                assert not accepts(raised(certificate, problem, truth + 1), X, y, weights, strict=strict), (
                    seed
                )
    assert closed > 0.95 * len(batch)
    assert lined > 0.4 * len(batch)


def test_the_strict_checker_follows_weights_of_any_range():
    X, y, weights = lined_table(1923)
    assert weights.max() > 1e20 * weights.min()
    X = in_other_units(X, 1923)
    assert accepts(search_by_lines(X, y, weights)[0], X, y, weights, strict=True)


def graded(rows=60, weighted=False):
    """A measurement beside a grade."""
    at = np.arange(rows)
    X = np.column_stack([at % 4, at * 37 % 101]).astype(float)
    return X, (at * at * 7 + at) % 11 + X[:, 0] + X[:, 1] / 40 > 7, (1 + at % 7 / 10) if weighted else None


@pytest.fixture
def honest():
    certificate, problem = search_by_lines(*graded())
    assert certificate.lower == certificate.upper == rationals.n_co(rationals.signed(*graded()[:2]))
    assert certificate.proof.line_columns[0] == 2
    return certificate, problem


@BOTH
def test_the_leaves_need_their_lines(honest, strict):
    certificate, (X, y, _) = honest[0], graded()
    fields = {name: value for name, value in vars(certificate.proof).items() if name != "line_columns"}
    assert accepts(certificate, X, y, strict=strict)
    assert not accepts(replace(certificate, proof=BoxProof(**fields)), X, y, strict=strict)
    for column in (NO_LINE, -2, 0, 1, 3):
        other = LineProof(**fields, line_columns=np.full(len(fields["claims"]), column))
        assert not accepts(replace(certificate, proof=other), X, y, strict=strict)


@BOTH
def test_no_damage_lets_a_raised_bound_pass(honest, strict):
    false, rng = raised(*honest, honest[0].lower + 1), np.random.default_rng(0)
    forgeries = [
        replace(false, proof=replace(false.proof, **{name: bad}))
        for name, value in vars(false.proof).items()
        for bad in damaged(value, rng)
    ]
    assert not any(accepts(bad, *graded(), strict=strict) for bad in forgeries[:: 1 + 5 * strict])


@BOTH
@pytest.mark.parametrize("token", [CLOSED, REFERRED])
@pytest.mark.parametrize("labels", [[0, 0, 1, 0, 1, 1], [1, 1, 0, 1, 0, 0]])
def test_a_box_across_a_zero_coefficient_answers_for_both_signs(strict, token, labels):
    """Every face holds both signs. One of them has three pairs, and the other has one."""
    X, y = np.arange(6.0)[:, None], np.array(labels)
    certificate, problem = search_by_lines(X, y)
    faces = replace(
        certificate.proof,
        claims=(1,),
        sizes=np.array([[6, 2, 4, 4 * token]]),
        rows=np.arange(6),
        kept=np.arange(2),
        matrices=np.array([1.0, 1.0, 1.0, -1.0]),
        tokens=np.full(4, token),
        references=np.zeros(4 * token, int),
        line_columns=np.array([1]),
    )
    assert accepts(raised(replace(certificate, proof=faces), problem, 1), X, y, strict=strict)
    assert not accepts(raised(replace(certificate, proof=faces), problem, 2), X, y, strict=strict)


@BOTH
def test_lines_prove_nothing_about_n_overlap(strict):
    X, y, _ = graded()
    certificate = sx.min_overlap(X, y, certify=True).certificate
    proof = LineProof(**vars(certificate.proof), line_columns=np.full(len(certificate.proof.claims), 2))
    with pytest.raises(sx.CertificateError, match="lines where ties are free"):
        sx.verify(replace(certificate, proof=proof), X, y, strict=strict)


@pytest.mark.parametrize("weighted", [False, True])
def test_double_precision_alone_gives_the_same_verdicts(weighted, monkeypatch):
    single = check_boxes.doubtful_tree

    def all_in_doubt(*setting):
        single(*setting)
        return setting[5]

    monkeypatch.setattr(check_boxes, "doubtful_tree", all_in_doubt)
    table = graded(weighted=weighted)
    certificate, problem = search_by_lines(*table)
    assert accepts(certificate, *table, strict=False)
    assert not accepts(raised(certificate, problem, certificate.upper + 1), *table, strict=False)


@BOTH
def test_a_stored_proof_by_lines_verifies(strict):
    X, y, weights = graded(weighted=True)
    certificate = sx.load_certificate(STORED / "lines.cert")
    proved = sx.verify(certificate, X, y, sample_weight=weights, strict=strict)
    assert isinstance(certificate.proof, LineProof)
    assert proved.lower == proved.upper == float(rationals.n_co(rationals.signed(X, y), weights))
