"""Conditional logit: within a stratum, no control scores above a case."""

import numpy as np

from separatrix.core.errors import InputError
from separatrix.problem.cones.cone import Cone, indicators
from separatrix.table.families import Observations

MOST_PAIRS_PER_ROW = 8


class ConditionalCone(Cone):
    """The rows x_case - x_control, in the strata that have few such pairs.

    Each other stratum has a free threshold between its cases and its controls, which says the same with one
    row for each observation. Its x are measured from its first row.
    """

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        is_case, strata = observed.y > 0, observed.stratum_codes
        sizes, cases = np.bincount(strata), np.bincount(strata, is_case).astype(np.int64)
        controls = sizes - cases
        if not (cases * controls).any():
            raise InputError("No stratum has both a case and a control, so nothing can be estimated.")
        is_large = cases * controls > MOST_PAIRS_PER_ROW * sizes

        paired = np.flatnonzero(is_case & ~is_large[strata])
        counts = controls[strata[paired]]
        listed = np.flatnonzero(~is_case)[np.argsort(strata[~is_case], kind="stable")]
        starts = (controls.cumsum() - controls)[strata[paired]] - (counts.cumsum() - counts)
        case, control = np.repeat(paired, counts), listed[np.repeat(starts, counts) + np.arange(counts.sum())]

        alone = np.flatnonzero(is_large[strata])
        first = np.unique(strata, return_index=True)[1][strata[alone]]
        self.owners, self.others = np.append(case, alone), np.append(control, first)
        self.partners = np.append(control, alone)  # against a threshold, the owner again
        self.signs = np.where(is_case[self.owners], 1.0, -1.0)
        self.constants = indicators(
            np.append(0 * case, is_large.cumsum()[strata[alone]] - 1),
            np.append(0 * case, -self.signs[len(case) :]),
            is_large.sum(),
        )

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """An observation's class becomes certain if it is parted from all those of the other class."""
        members, count = np.append(self.owners, self.partners), len(self.observed.y)
        is_tied = np.bincount(members[~np.tile(is_strict, 2)], minlength=count) > 0
        return (np.bincount(members, minlength=count) > 0) & ~is_tied
