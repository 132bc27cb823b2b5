"""A claim is a hyperplane, which is counted, and the proof that no other does better."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import (
    BalanceProof,
    BlockProof,
    BoxProof,
    ConflictProof,
    CoreProof,
    Proof,
    SubsetProof,
    pieces,
    require,
)
from separatrix.certificates.strict.balance import check_balance
from separatrix.certificates.strict.boxes import check_boxes
from separatrix.certificates.strict.cones import ExactCone
from separatrix.certificates.strict.conflicts import check_conflicts
from separatrix.certificates.strict.cores import check_cores
from separatrix.certificates.strict.dependence import are_independent
from separatrix.certificates.strict.subsets import check_subsets
from separatrix.certificates.strict.table import ExactTable, exact, whole_weights
from separatrix.certificates.verified import Verified
from separatrix.table.families import Observations
from separatrix.table.inputs import EPS, FINEST, Sample


def check(claim: Certificate, sample: Sample) -> Verified:
    """What one claim proves of the sample. Raises CertificateError if it fails."""
    require(claim.quantity in ("n_co", "n_overlap", "separation"), "it names an unknown quantity")
    if claim.max_features is not None:
        require(claim.quantity == "n_co" and claim.max_features > 0, "its max_features has no meaning")
        require(np.count_nonzero(claim.coef) <= claim.max_features, "its hyperplane uses too many columns")
    require(claim.coef.shape == sample.X.shape[1:], "it has other columns")
    require(claim.resolution >= FINEST, "its resolution is too fine")
    require(claim.fit_intercept or not claim.intercept, "its hyperplane has an intercept")
    require(0 <= claim.lower <= claim.upper, "its bounds are out of order")
    table, kind = ExactTable(claim, sample), None
    if claim.quantity == "n_co":
        _check_errors(claim, table, sample)
    elif claim.quantity == "n_overlap":
        _check_overlap(claim, table)
    else:
        kind = _check_separation(claim, table)
    bounds = table.weight(claim.lower), table.weight(claim.upper)
    return Verified(
        claim.quantity,
        *bounds,
        claim.lower == claim.upper,
        claim.fit_intercept,
        claim.resolution,
        kind,
        max_features=claim.max_features,
    )


def check_family(claim: Certificate, observed: Observations) -> Verified:
    """The same for a family's cone, whose verdict is then told in the caller's rows."""
    require(claim.quantity == "separation" and claim.max_features is None, "its family has no such quantity")
    require(claim.resolution >= FINEST, "its resolution is too fine")
    require(not claim.intercept and claim.centre is not None, "its hyperplane has an intercept")
    cone, on_cone = ExactCone(observed, claim.resolution), replace(claim, fit_intercept=False)
    require(claim.coef.shape == cone.floor.shape, "it has other columns")
    table = ExactTable(on_cone, cone.sample, cone.floor)
    kind = _check_separation(on_cone, table)
    scores, tau, _ = _scores(claim, table, np.arange(len(cone.sample.weights)))
    rows = set(cone.separated(set(np.flatnonzero(scores > tau).tolist())))
    total = sum(Fraction(observed.weights[i]) for i in rows)
    weight = int(total) if whole_weights(observed.weights)[1].denominator == 1 else float(total)
    return Verified(
        "separation", weight, weight, True, claim.fit_intercept, claim.resolution, kind, family=claim.family
    )


def _check_errors(claim: Certificate, table: ExactTable, sample: Sample) -> None:
    """`upper` may also count a right row that is too near its tau for plain floating point to tell."""
    first_rows, integer_weights = zip(*table.points.values(), strict=True)
    scores, tau, sizes = _scores(claim, table, first_rows)
    doubt = 2 * (int(np.count_nonzero(claim.coef)) + 4) * Fraction(EPS) * (sizes + tau) + Fraction(2e-300)
    margins, weights = np.column_stack([-scores, scores]), np.array(integer_weights, object)
    least, most = (weights[margins <= limit[:, None]].sum() for limit in (tau, tau + doubt))
    require(least <= claim.upper <= most, "its hyperplane does not give its count")
    if isinstance(claim.proof, SubsetProof):
        return check_subsets(claim.proof, claim, sample)
    proved = table.forced
    if claim.lower > proved:
        proved += _least_errors(claim.proof, table, is_version_1=getattr(claim, "centre", None) is None)
    require(proved >= claim.lower, "its proof falls short of its lower bound")


def _least_errors(proof: Proof | None, table: ExactTable, is_version_1: bool) -> int:
    if isinstance(proof, BoxProof):
        return check_boxes(proof, table)
    if isinstance(proof, ConflictProof):
        return check_conflicts(proof, table, is_version_1)
    if not isinstance(proof, BlockProof):
        return 0
    # A hyperplane's errors are at least those that it makes in blocks that share no row.
    require(len(set(proof.rows.tolist())) == len(proof.rows), "its blocks share a row")
    blocks = pieces(proof.rows.astype(np.int64), proof.block_sizes)
    for rows, claim, part in zip(blocks, proof.claims, proof.parts, strict=True):
        require((np.diff(rows) > 0).all(), "a block's rows are out of order")
        require(_least_errors(part, table.part(rows), False) >= claim, "a block falls short of its claim")
    return sum(proof.claims)


def _check_overlap(claim: Certificate, table: ExactTable) -> None:
    scores, tau, _ = _scores(claim, table, table.origin)
    is_right, is_wrong = table.signs * scores > tau, table.signs * scores < -tau
    require(table.integer_weights[is_wrong].sum() == claim.upper, "its hyperplane does not give its count")
    require(is_right.any(), "its hyperplane gets no row right")
    if not (is_right | is_wrong).all():
        _check_own_columns(claim, table)
    proved = 0
    if claim.lower > 0 and isinstance(claim.proof, BoxProof):
        proved = check_boxes(claim.proof, table)
    elif claim.lower > 0 and isinstance(claim.proof, CoreProof):
        proved = check_cores(claim.proof, table, table.rows)
    require(proved >= claim.lower, "its proof falls short of its lower bound")


def _check_separation(claim: Certificate, table: ExactTable) -> str:
    scores, tau, _ = _scores(claim, table, table.origin)
    is_right, is_wrong = table.signs * scores > tau, table.signs * scores < -tau
    weight = table.integer_weights[is_right].sum()
    require(claim.lower == claim.upper == weight, "its hyperplane does not give its count")
    require(not is_wrong.any(), "its hyperplane gets a row wrong")
    if is_right.all():
        return "complete"
    if isinstance(claim.proof, BalanceProof):
        check_balance(claim.proof, table, claim.resolution, scores, is_right)
    else:
        _check_own_columns(claim, table)
        rest = table.rows[~is_right]
        overlap = isinstance(claim.proof, CoreProof) and check_cores(claim.proof, table, rest) > 0
        require(overlap, "the other rows need not overlap")
    return "quasi-complete" if weight else "none"


def _scores(claim: Certificate, table: ExactTable, rows: np.ndarray | tuple[int, ...]) -> np.ndarray:
    """For some of the caller's rows, in the caller's units: the score, tau, and the size of the terms."""
    coef, intercept = exact(claim.coef), Fraction(claim.intercept)
    floor, scores = table.floor @ abs(coef), []
    for columns, values in map(table.cells, rows):
        terms = exact(values) * coef[columns]
        tau = floor + table.relative[columns] @ abs(terms)
        scores.append((intercept + terms.sum(), tau, abs(intercept) + abs(terms).sum()))
    return np.array(scores, object).T


def _check_own_columns(claim: Certificate, table: ExactTable) -> None:
    """A dependence among the hyperplane's columns could inflate tau until wrong rows lay on the plane."""
    is_used = (claim.coef != 0) & (table.floor > 0)  # a column of zeros has no delta, and adds nothing
    used = np.flatnonzero(np.append(True, is_used) if table.has_intercept else is_used)
    Z, delta = table.block(table.rows)
    require(are_independent(Z[:, used], delta[:, used]), "its hyperplane's columns may be dependent")
