"""Groups of tied rows: those that share their values in some columns, such as all with no income or debt."""

from dataclasses import dataclass

import numpy as np

from separatrix.fewest.solver.spatial.box_kernel import MOST_GROUPS
from separatrix.fewest.solver.spatial.subtrees import GroupBounds
from separatrix.fewest.solver.spatial.sweeps import Tree
from separatrix.problem.reduction import Problem
from separatrix.table.matrices import dense

LEAST_SHARE = 0.1  # of the weight, in a group
EASE = 1.3  # a group with one more constant column is worth one this many times as heavy


@dataclass(eq=False)
class TiedGroup:
    rows: np.ndarray  # of the whole problem
    hoped: int = 0  # the bound that it may yet get
    lemma: Tree | None = None  # proves its best bound so far
    credit: float = 0.0  # the seconds that the hoped bound would have saved, less those spent on it

    @property
    def lower(self) -> int:
        return self.lemma.claim_under(0) if self.lemma else 0


class TiedGroups:
    """The groups within one problem, easiest first."""

    def __init__(self, members: np.ndarray, groups: list[TiedGroup]) -> None:
        self.groups = groups
        self._bits = ((1 << np.arange(len(members))) @ members).astype("<u4")

    def bounds(self) -> GroupBounds:
        lower = [group.lower for group in self.groups]
        return GroupBounds(self._bits, lower, [max(group.lower, group.hoped) for group in self.groups])

    def lemmas(self) -> list[Tree | None]:
        return [group.lemma for group in self.groups]

    def credit(self, seconds: np.ndarray) -> None:
        for group, spent in zip(self.groups, seconds.tolist(), strict=False):
            group.credit += spent


def tied_groups(problem: Problem) -> np.ndarray:
    """(groups, rows) the members of the most promising groups, those with most constant columns first.

    Groups make each box about 40% slower, which pays only if one of them has at least half of the weight.
    """
    X = dense(problem.Z[:, problem.kept]) * problem.signs[:, None]
    shares = problem.weights.floats / problem.weights.floats.sum()
    values = []
    for x in X.T:
        levels, codes = np.unique(x, return_inverse=True)
        common = np.flatnonzero(np.bincount(codes, shares) >= LEAST_SHARE) if len(levels) > 1 else ()
        values += [codes == code for code in common]
    has_value = np.array(values, bool).reshape(-1, len(X))
    if not (has_value @ shares > 0.499).any():
        return has_value[:0]
    by_rows: dict[bytes, tuple[float, int, np.ndarray]] = {}
    parents = np.ones((1, len(X)), bool)
    while len(parents):
        weights = (parents * shares) @ has_value.T
        new: dict[bytes, tuple[float, int, np.ndarray]] = {}
        for at in np.argsort(-weights, axis=None, kind="stable"):
            parent, value = divmod(at, len(has_value))
            if weights[parent, value] < LEAST_SHARE or len(new) == MOST_GROUPS:
                break
            rows = parents[parent] & has_value[value]
            if (key := rows.tobytes()) not in by_rows and len(has_value) < rows.sum() < len(X):
                constant = int((has_value[:, rows]).all(axis=1).sum())
                by_rows[key] = new[key] = weights[parent, value] * EASE**constant, constant, rows
        parents = np.array([rows for *_, rows in new.values()])
    best = sorted(by_rows.values(), key=lambda group: -group[0])[:MOST_GROUPS]
    best.sort(key=lambda group: (-group[1], group[0]))
    return np.array([rows for *_, rows in best], bool).reshape(-1, len(X))
