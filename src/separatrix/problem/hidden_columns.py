"""Columns that only a wild code makes dependent."""

import numpy as np

from separatrix.problem.aliasing import NOISE, Entries, alias
from separatrix.problem.reduction import Problem
from separatrix.problem.resolution import WILD

FAR_WILD = 100 * WILD  # spreads; a nearer cell leaves the rest of its column well above the resolution


def hides_a_column(problem: Problem, rows: np.ndarray) -> bool:
    """Whether wild cells alone make some columns dependent on `rows`, as a code does with its indicator.

    The rank is at least that of the ordinary rows, plus that of the wild ones on the hyperplanes that hold
    all ordinary rows. If fewer columns are kept, overlap in those says nothing about the others.
    """
    is_wild = problem.norms[rows] > FAR_WILD
    if is_wild.all() or not is_wild.any():
        return False
    whole = problem.alias(rows)
    if len(whole.dropped) == 0:
        return False
    columns = np.union1d(whole.kept, whole.dropped)
    ordinary = problem.alias(rows[~is_wild], columns)
    null = ordinary.null_space(columns)
    doubt = NOISE * problem.typical_delta[columns] @ np.abs(null)  # of each hyperplane's coefficients
    null[np.abs(null) <= doubt] = 0.0
    Z, delta = problem.block(rows[is_wild], columns)
    margins, tau = Z @ null, delta @ np.abs(null) + np.abs(Z) @ (null != 0) * doubt
    margins[np.abs(margins) <= tau] = 0.0
    is_off = margins.any(axis=1)
    added = len(alias(Entries.of(margins[is_off], tau[is_off])).kept) if is_off.any() else 0
    return len(whole.kept) < len(ordinary.kept) + added
