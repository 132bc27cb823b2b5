"""The checker: what a certificate proves about the caller's data. It imports no solver.

It redoes the reductions, recounts the hyperplane, and hands the proof of the lower bound to the module
for its kind. Every test is written so that NaN fails it, and allows for its own rounding.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.certificates.check_balance import Balance, is_clear
from separatrix.certificates.check_boxes import check_boxes
from separatrix.certificates.check_conflicts import check_conflicts
from separatrix.certificates.check_cores import check_cores
from separatrix.certificates.check_subsets import check_subsets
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
from separatrix.certificates.verified import Verified
from separatrix.certificates.wild_cells import (
    require_no_blurring_cell,
    require_no_false_tie,
    require_no_hidden_column,
)
from separatrix.core.errors import CertificateError
from separatrix.problem.cones import cone_of
from separatrix.problem.reduction import Problem, prepare, reduce, units_of_version_1
from separatrix.problem.resolution import FINEST
from separatrix.problem.weights import from_integer_weight, to_integer_weights
from separatrix.table.families import Observations
from separatrix.table.inputs import Sample


def check(claim: Certificate, sample: Sample) -> Verified:
    require(claim.quantity in ("n_co", "n_overlap", "separation"), "it names an unknown quantity")
    if claim.max_features is not None:
        require(claim.quantity == "n_co" and claim.max_features > 0, "its max_features has no meaning")
        require(np.count_nonzero(claim.coef) <= claim.max_features, "its hyperplane uses too many columns")
    problem = _problem(claim, sample)
    try:
        proved = _check(claim, problem)
    except CertificateError as error:
        if claim.centre is not None:
            raise
        raise CertificateError(f"{error} {_fault_of_version_1(problem)}".rstrip()) from None
    require_no_false_tie(claim, problem)
    return proved


def check_family(claim: Certificate, observed: Observations) -> Verified:
    """The same for a family's cone, whose verdict is then told in the caller's rows."""
    require(claim.quantity == "separation" and claim.max_features is None, "its family has no such quantity")
    on_cone = replace(claim, fit_intercept=False)
    _require_sound(on_cone)
    cone = cone_of(observed, claim.resolution)
    require_no_blurring_cell(cone)
    problem = cone.problem()
    require(claim.centre is not None and claim.coef.shape == problem.scale.shape, "it has other columns")
    _require_fit(on_cone, problem)
    proved = _check(on_cone, problem)
    require_no_false_tie(on_cone, problem, cone)
    integers, unit = to_integer_weights(observed.weights)
    weight = from_integer_weight(integers[cone.separated(problem.verdicts(claim.coef, 0.0) > 0)].sum(), unit)
    return replace(proved, lower=weight, upper=weight, fit_intercept=claim.fit_intercept, family=claim.family)


def _fault_of_version_1(problem: Problem) -> str:
    if problem.tolerance.wild:
        fault = f"a wild cell could blur the other rows, and {problem.wild_cell()}"
    elif len(problem.kept) < problem.Z.shape[1]:
        fault = "a nearly dependent column, such as these data have, could be left out although it mattered"
    else:
        return ""
    return f"It has format version 1, in which {fault}. Make the certificate again."


def _check(claim: Certificate, problem: Problem) -> Verified:
    kind, verdicts = None, problem.verdicts(claim.coef, claim.intercept)
    counted = {"n_co": verdicts <= 0, "n_overlap": verdicts < 0, "separation": verdicts > 0}[claim.quantity]
    require(
        int(problem.integer_weights[counted].sum()) == claim.upper, "its hyperplane does not give its count"
    )
    if not problem.ties_cost and not verdicts[problem.origin].all():
        require(_is_independent(problem, claim.coef), "its hyperplane uses dependent columns")
    if claim.quantity == "separation":
        require(claim.lower == claim.upper and verdicts.min() >= 0, "its hyperplane gets a row wrong")
        rest = np.flatnonzero(verdicts[problem.origin] == 0)
        kind = "complete" if len(rest) == 0 else "quasi-complete" if claim.upper else "none"
        require(len(rest) == 0 or _overlap(claim, problem, rest, verdicts), "the other rows need not overlap")
    else:
        require(not problem.is_wide, "these data are too large for n_overlap")
        require(problem.ties_cost or verdicts.max() > 0, "its hyperplane gets no row right")
        require(0 <= claim.lower <= claim.upper, "its bounds are out of order")
        if isinstance(claim.proof, SubsetProof) and claim.max_features is not None:
            check_subsets(claim.proof, problem, claim.max_features, claim.lower)
        else:
            _check_lower(claim, problem)
    if not problem.ties_cost:
        require_no_hidden_column(claim, problem)
    lower, upper = problem.weight(claim.lower), problem.weight(claim.upper)
    return Verified(
        claim.quantity,
        lower,
        upper,
        claim.lower == claim.upper,
        claim.fit_intercept,
        claim.resolution,
        kind,
        max_features=claim.max_features,
    )


def _problem(claim: Certificate, sample: Sample) -> Problem:
    """The reduced table, made anew. The certificate has no say in it beyond its settings."""
    _require_sound(claim)
    require(claim.coef.shape == sample.X.shape[1:], "it has other columns")
    units = units_of_version_1(sample, claim.fit_intercept) if claim.centre is None else None
    setting: dict[str, Any] = {
        "fit_intercept": claim.fit_intercept,
        "resolution": claim.resolution,
        "units": units,
    }
    problem = (
        reduce(sample, **setting) if claim.quantity == "n_co" else prepare(sample, cancel=False, **setting)
    )
    _require_fit(claim, problem)
    return problem


def _require_sound(claim: Certificate) -> None:
    for part in filter(None, (claim, claim.proof, *getattr(claim.proof, "parts", ()))):
        for value in vars(part).values():
            if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
                require((np.abs(value) < 1e300).all(), "it holds a number that is not finite")
    require(claim.resolution >= FINEST, "its resolution is too fine")
    require(claim.fit_intercept or not claim.intercept, "its hyperplane has an intercept")


def _require_fit(claim: Certificate, problem: Problem) -> None:
    sample = problem.sample
    is_same = np.array_equal(claim.centre, problem.centre) and np.array_equal(claim.scale, problem.scale)  # type: ignore[arg-type]
    require(claim.centre is None or is_same, "its columns have other centres or scales")
    size = problem.tolerance.floor @ np.abs(claim.coef) + abs(claim.intercept)
    is_zero = not (claim.coef[problem.tolerance.spread > 0].any() or claim.intercept)  # on every row
    in_range = size > 1e-250 or is_zero
    require(in_range and (np.abs(claim.coef) < 1e290).all(), "its hyperplane is too large or too small")
    require(
        (abs(sample.X) @ np.abs(claim.coef) < 1e290)[sample.weights > 0].all(), "its hyperplane is too large"
    )


def _is_independent(problem: Problem, coef: np.ndarray) -> bool:
    """Where ties are free, a multiple of a dependence could inflate the tolerance to cover any row."""
    used = np.flatnonzero(
        np.concatenate([np.ones(int(problem.fit_intercept)), coef * (problem.tolerance.floor > 0)])
    )
    return bool(np.isin(used, problem.kept).all() or len(problem.alias(columns=used).kept) == len(used))


def _overlap(claim: Certificate, problem: Problem, rest: np.ndarray, verdicts: np.ndarray) -> bool:
    """Whether the rows on the hyperplane are shown to have no separation of their own."""
    if isinstance(claim.proof, BalanceProof) and problem.is_wide:
        is_balanced = Balance(problem, rest).holds(claim.proof)
        return is_balanced and is_clear(problem, claim.coef, claim.intercept, verdicts)
    return (
        isinstance(claim.proof, CoreProof)
        and not problem.is_wide
        and check_cores(claim.proof, problem, rest) > 0
    )


def _check_lower(claim: Certificate, problem: Problem) -> None:
    owed = claim.lower - problem.forced
    require(owed <= 0 or _proved(claim.proof, problem) >= owed, "its proof falls short of its lower bound")


def _proved(proof: Proof | None, problem: Problem) -> int:
    if isinstance(proof, BoxProof):
        return check_boxes(proof, problem)
    if isinstance(proof, ConflictProof) and problem.ties_cost:
        return check_conflicts(proof, problem)
    if isinstance(proof, BlockProof) and problem.ties_cost:
        return _check_blocks(proof, problem)
    if isinstance(proof, CoreProof) and not problem.ties_cost:
        return check_cores(proof, problem, np.arange(len(problem.origin)))
    return 0


def _check_blocks(proof: BlockProof, problem: Problem) -> int:
    """Whether a row is right does not depend on the other rows, so the bounds of disjoint blocks add up."""
    rows = proof.rows.astype(np.int64)
    require(((rows >= 0) & (rows < len(problem.origin))).all(), "a block has an unknown row")
    require(len(np.unique(rows)) == len(rows), "its blocks share a row")
    for block, claim, part in zip(pieces(rows, proof.block_sizes), proof.claims, proof.parts, strict=True):
        require((np.diff(block) > 0).all(), "a block's rows are out of order")
        require(_proved(part, problem.part(block)) >= claim, "a block falls short of its claim")
    return sum(proof.claims)
