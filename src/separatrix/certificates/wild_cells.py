"""Claims that hold only because a wild cell's tolerance hides what the other rows show.

Such a claim may pass by the letter of the resolution, so it is refused whichever checker has passed it.
"""

import numpy as np

from separatrix.certificates.format import Certificate
from separatrix.certificates.proofs import require
from separatrix.data.cones import Cone
from separatrix.data.hidden_columns import hides_a_column
from separatrix.data.problem import Problem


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


def require_no_blurring_cell(cone: Cone) -> None:
    cell = cone.blurring_cell()
    require(cell is None, f"other rows are compared with a wild cell ({cell})")
