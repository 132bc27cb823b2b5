"""The search over boxes, helped by bounds on groups of tied rows.

Some hyperplanes hold a whole group, and no box around one of them decides the group's rows. But the group
costs at least its own n_co everywhere, and that is easier to bound, since some of its columns are constant.
So groups get searches of their own, whose finished trees are lemmas in the search of any rows that hold them.

A group's search gets time in proportion to what has gone into boxes that its bound could have closed.
"""

from functools import partial
from typing import Any

import numpy as np

from separatrix.core.tasks import Task
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.heuristics.start import quick_start
from separatrix.fewest.solver.parts import part_of, run_on_part
from separatrix.fewest.solver.spatial.boxes import BoxSearch
from separatrix.fewest.solver.spatial.groups import TiedGroup, TiedGroups, tied_groups
from separatrix.fewest.solver.spatial.sweeps import Tree
from separatrix.problem import cost

MOST_ROWS = 50_000
GROUPS_AFTER = 0.01  # nominal seconds of a search
PROPORTION = 3.0


class _GroupSearch(BoxSearch):
    def _improve_start(self) -> None:
        """It begins with the quick start already."""

    def _plan(self) -> int:
        """A low bound on a group closes few boxes, so it aims at nearly all its errors, and then at all."""
        most = self.top - self.top // self._typical // 20 * self._typical
        return self.top if self.is_quick or self.bounds.lower >= most else most


class LemmaSearch(BoxSearch):
    def __init__(self, bounds: Bounds, *, record: bool, width: int, timed: bool, room: float = 1.0) -> None:
        super().__init__(bounds, record=record, width=width, timed=timed, room=room)
        self._groups: dict[bytes, TiedGroup] = {}  # by their rows
        self._searches: dict[TiedGroup, BoxSearch] = {}
        self._ungrouped: dict[BoxSearch, float] = {}  # the seconds of searches that have no groups yet
        if self.problem.ties_cost and len(self.problem.origin) <= MOST_ROWS:
            self._ungrouped[self] = 0.0

    def propose(self, seconds: float) -> Task | None:
        for group in sorted(self._groups.values(), key=lambda group: -group.credit):
            if group.credit > 0 and (task := self._propose_for(group, seconds)):
                return task
        if self.groups or self in self._ungrouped:  # the sooner it reports, the sooner groups are credited
            seconds = min(seconds, max(GROUPS_AFTER, self._seconds))
        task = super().propose(seconds)
        return task and Task(task.run, partial(self._count, self, np.arange(len(self.problem.origin)), task))

    def restore(self, stored: dict[str, Any]) -> None:
        """The groups keep their bounds, but not their open work."""
        super().restore(stored)
        for tree in self._trees:
            if tree.claim and tree.rows is not None:
                group = self._groups.setdefault(tree.rows.tobytes(), TiedGroup(tree.rows))
                group.lemma = tree if tree.claim > group.lower else group.lemma
        self._trees = [tree for tree in self._trees if tree.claim is None]

    def _lemmas(self) -> list[Tree]:
        """Largest first, so that none leans on the first: a stored reference cannot name tree 0."""
        groups = sorted(self._groups.values(), key=lambda group: -len(group.rows))
        return [group.lemma for group in groups if group.lemma]

    def _plan(self) -> int:
        """With groups, the last few errors cost little more than those before them."""
        planned = super()._plan()
        return self.top if self.groups and 10 * planned >= 9 * self.top else planned

    def _propose_for(self, group: TiedGroup, seconds: float) -> Task | None:
        setting_up = 0.0
        if group not in self._searches:
            setting_up = cost.group(len(group.rows), len(self.problem.kept))
            if group.credit < setting_up:
                return None
            self._searches[group] = self._new_search(group)
        search = self._searches[group]
        search.width, search.seeks_lines, group.hoped = self.width, self.seeks_lines, search.top
        seconds = min(seconds, max(GROUPS_AFTER / 2, PROPORTION * group.credit))
        if search.bounds.is_closed or search.is_spent:
            group.hoped, group.credit = group.lower, 0.0
            return None
        if (task := search.propose(seconds)) is None:
            return None
        group.credit -= seconds / PROPORTION

        def finish(outcome: Any) -> float:
            used = self._count(search, group.rows, task, outcome) + setting_up
            group.credit += (seconds - used) / PROPORTION
            self._seconds += used
            if search.bounds.lower > group.lower:
                group.lemma = search.as_lemma(group.rows)
            return used

        return Task(partial(run_on_part, group.rows, search.problem.own_aliasing, task.run), finish)

    def _new_search(self, group: TiedGroup) -> BoxSearch:
        problem = part_of(self.problem, group.rows, None)
        bounds = Bounds(problem, quick_start(problem), self.bounds.clock)
        bounds.lower = group.lower
        search = _GroupSearch(bounds, record=self.record, width=self.width, timed=False, room=self.room / 16)
        self._ungrouped[search] = 0.0
        return search

    def _count(self, search: BoxSearch, rows: np.ndarray, task: Task, outcome: Any) -> float:
        """Finish a task of the search of `rows`, and give that search its groups once it has proved slow."""
        used = task.finish(outcome)
        if search in self._ungrouped:
            self._ungrouped[search] += used
            if self._ungrouped[search] > GROUPS_AFTER and not search.bounds.is_closed:
                del self._ungrouped[search]
                search.groups = self._groups_of(search, rows)
                used += cost.group(len(rows), len(search.problem.kept))
        return used

    def _groups_of(self, search: BoxSearch, rows: np.ndarray) -> TiedGroups | None:
        problem, members = search.problem, tied_groups(search.problem)
        is_wrong, groups = problem.not_right(search.bounds.incumbent.theta), []
        for is_member in members:
            group = self._groups.setdefault(rows[is_member].tobytes(), TiedGroup(rows[is_member]))
            group.hoped = group.hoped or problem.weights.total(is_wrong & is_member)
            groups.append(group)
        return TiedGroups(members, groups) if groups else None
