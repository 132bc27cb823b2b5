"""Cox's partial likelihood: a row that has an event scores at least as high as any other at risk.

Risk sets are nested, so a chain through the events implies all those pairs. Tied events are at risk together,
and so must score alike, under Breslow's rule and under Efron's.
"""

import numpy as np

from separatrix.core.errors import InputError
from separatrix.data.cones.cone import Cone
from separatrix.data.inputs import Matrix


class Cox(Cone):
    """The rows x_parent - x, and then x - x_parent for each event that is tied with its parent.

    The first event at each time of a stratum is a leader. A row's parent is the latest other leader at whose
    time it is at risk.
    """

    parents: np.ndarray  # for each row of A, that of its owner

    def _rows(self) -> Matrix:
        times, is_event, strata = self.observed.times, self.observed.y > 0, self.observed.stratum_codes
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
        self.parents = parents[self.owners]
        return self._differences(np.append(parents[children], tied), np.append(children, parents[tied]))

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """A row loses its share of the first risk set if any link on its way there is strict."""
        found, leaders = super().separated(is_strict), self._leaders
        strata = self.observed.stratum_codes[leaders]
        found[leaders] = np.maximum.accumulate(np.where(found[leaders], strata, -1)) == strata
        found[self.owners] |= found[self.parents]
        return found
