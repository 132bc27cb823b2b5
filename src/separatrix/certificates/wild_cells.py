"""Claims that hold only because the tolerance hides what the rows show.

Such a claim may pass by the letter of the resolution, so it is refused whichever checker has passed it.
"""

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import require
from separatrix.core.errors import CertificateError
from separatrix.problem.blurred_claims import tie_in_count, tie_in_verdict
from separatrix.problem.cones import Cone
from separatrix.problem.false_ties import CURE
from separatrix.problem.hidden_columns import hides_a_column
from separatrix.problem.reduction import Problem


def require_no_hidden_column(claim: Certificate, problem: Problem) -> None:
    """For n_overlap and separation, which speak of the kept columns."""
    rows = np.arange(len(problem.origin))
    if claim.quantity == "separation":
        rows = rows[problem.verdicts(claim.coef, claim.intercept)[problem.origin] == 0]
    if (
        (claim.lower or claim.quantity == "separation")
        and not problem.is_wide
        and hides_a_column(problem, rows)
    ):
        require(False, f"a wild cell makes columns that differ seem dependent ({problem.wild_cell()})")


def require_no_false_tie(claim: Certificate, problem: Problem, cone: Cone | None = None) -> None:
    if claim.quantity == "separation":
        verdicts, theta = (
            problem.verdicts(claim.coef, claim.intercept),
            problem.theta(claim.coef, claim.intercept),
        )
        rest = np.flatnonzero(verdicts[problem.origin] == 0)
        aliasing = None if problem.is_wide else problem.aliasing
        if claim.upper and len(rest) and not problem.is_wide:
            aliasing = problem.alias(rest, problem.kept)
        tie = tie_in_verdict(problem, verdicts > 0, theta, aliasing, cone)
    else:
        tie = tie_in_count(problem, claim.lower, claim.coef, claim.intercept, claim.max_features)
    if tie:
        raise CertificateError(
            f"This certificate's claim may hold only through a false tie: {tie}. {CURE} Then make it again."
        )


def require_no_blurring_cell(cone: Cone) -> None:
    cell = cone.blurring_cell()
    require(cell is None, f"other rows are compared with a wild cell ({cell})")
