"""Cox's partial likelihood: a row that has an event scores at least as high as any other at risk.

A row that scores no higher than an event scores no higher than any earlier event at which that one was at
risk. So a few links imply all the pairs, and without delayed entry one for each row does. Tied events are at
risk together, and so must score alike, under Breslow's rule and under Efron's.
"""

import numpy as np

from separatrix.core.deadline import check_time
from separatrix.core.errors import InputError
from separatrix.core.memory import check_memory
from separatrix.problem.cones.cone import Cone, indicators
from separatrix.table.families import Observations


class CoxCone(Cone):
    """The rows x_parent - x, and then x - x_parent for each event that is tied with its parent.

    Of the events at each time of a stratum, the first of those that entered earliest is a leader. A row's
    parents are leaders at whose times it is at risk: the latest other than itself, then the latest at whose
    time that one had not entered, and so on.
    """

    others: np.ndarray  # the owners' parents

    def __init__(self, observed: Observations, resolution: float) -> None:
        super().__init__(observed, resolution)
        assert observed.times is not None
        is_event, count = observed.y > 0, len(observed.y)
        entries = np.full(count, -np.inf) if observed.entries is None else observed.entries
        values, ranks = np.unique(np.append(observed.times, entries), return_inverse=True)
        times, entries = observed.stratum_codes * len(values) + ranks.reshape(2, -1)
        order = np.lexsort((entries, ~is_event, times))
        leaders = order[is_event[order] & (np.diff(times[order], prepend=-1) != 0)]
        # Each row must score no higher than the leaders from `missed` up to, but not including, `reached`.
        reached, missed = np.searchsorted(times[leaders], [times, entries], "right")
        reached[leaders] -= 1
        rows, children, parents, links = np.arange(count), [], [], 0
        while (is_open := reached > missed[rows]).any():
            rows = rows[is_open]
            children.append(rows)
            parents.append(leaders[reached[is_open] - 1])
            reached, links = missed[parents[-1]], links + len(rows)
            check_memory(100 * links, "The table of this model's inequalities")
            check_time()
        if not children:
            raise InputError("No event happens while another row is at risk, so nothing can be estimated.")
        by_row = np.argsort(np.concatenate(children), kind="stable")
        child, parent = np.concatenate(children)[by_row], np.concatenate(parents)[by_row]
        tied = is_event[child] & (times[child] == times[parent])
        self.owners, self.others = np.append(child, child[tied]), np.append(parent, parent[tied])
        self.signs = np.repeat([-1.0, 1.0], [links, tied.sum()])
        self.constants = indicators(self.owners, self.signs, 0)
        self._times, self._entries, self._leaders = times, entries, leaders

    def separated(self, is_strict: np.ndarray) -> np.ndarray:
        """A row loses its share of a risk set if any link on its way to that event is strict."""
        owners, others, times = self.owners, self.others, self._times
        latest = np.full(len(times), -1)  # the last time at which a row scores below the event
        np.maximum.at(latest, owners[is_strict], times[others[is_strict]])
        if is_strict.any():
            links = np.flatnonzero(np.isin(owners, self._leaders) & ~is_strict)
            for link in links[np.argsort(times[owners[links]])].tolist():
                latest[owners[link]] = max(latest[owners[link]], latest[others[link]])
            np.maximum.at(latest, owners, latest[others])
        return latest > self._entries
