"""Cox's partial likelihood: a row that has an event scores at least as high as any other at risk.

Risk sets are nested, so a chain through the events implies all those pairs. Tied events are at risk together,
and so must score alike, under Breslow's rule and under Efron's.
"""

import numpy as np

from separatrix.core.errors import InputError
from separatrix.problem.cones.cone import Cone, indicators
from separatrix.table.families import Observations


class Cox(Cone):
    """The rows x_parent - x, and then x - x_parent for each event that is tied with its parent.

    The first event at each time of a stratum is a leader. A row's parent is the latest other leader at whose
    time it is at risk.
    """

    others: np.ndarray  # the owners' parents

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        times, is_event, strata = observed.times, observed.y > 0, observed.stratum_codes
        assert times is not None
        order = np.lexsort((~is_event, times, strata))
        is_new = np.append(True, (np.diff(times[order]) != 0) | (np.diff(strata[order]) != 0))
        leads = is_event[order] & is_new
        before = np.append(-1, np.maximum.accumulate(np.where(leads, np.arange(len(order)), -1))[:-1])
        parents = np.empty_like(order)
        parents[order] = np.where((before >= 0) & (strata[order[before]] == strata[order]), order[before], -1)
        children = np.flatnonzero(parents >= 0)
        if len(children) == 0:
            raise InputError("No event happens while another row is at risk, so nothing can be estimated.")
        tied = children[is_event[children] & (times[children] == times[parents[children]])]
        self.owners, self._leaders = np.append(children, tied), order[leads]
        self.others, self.signs = parents[self.owners], np.repeat([-1.0, 1.0], [len(children), len(tied)])
        self.constants = indicators(self.owners, self.signs, 0)

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """A row loses its share of the first risk set if any link on its way there is strict."""
        found, leaders = super().separated(is_strict), self._leaders
        strata = self.observed.stratum_codes[leaders]
        found[leaders] = np.maximum.accumulate(np.where(found[leaders], strata, -1)) == strata
        found[self.owners] |= found[self.others]
        return found
