"""Lower bounds on n_co by branch and cut on a set covering problem, weakest node first.

A conflict is a set of rows that no hyperplane gets all right, so the errors must include a row of every
conflict. The linear relaxation of that covering problem has a dual that packs conflicts within the rows'
weights, and any feasible packing is a lower bound. `packing.py` finds one, adding conflicts as it needs them.

So each conflict is a cut of the covering LP, and a column of its dual.

A node fixes some rows as right, gives some up, and may confine theta to a cone by branching constraints
c . theta >= 0. Its bound is the weight given up plus a packing among the other rows. Branching first
bisects the cone, which makes conflicts smaller, and then fixes the row whose relaxed value is most
fractional.
"""

import bisect
import heapq
import itertools
import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from separatrix.certificates.tokens import BRANCH, SHARE_STEPS
from separatrix.core.tasks import Task
from separatrix.fewest.solver.bounds import SERIAL_TASK_FACTOR, Bounds
from separatrix.fewest.solver.covering.branches import (
    ConflictStore,
    Node,
    restore_tree,
    store_tree,
    write_down,
)
from separatrix.fewest.solver.covering.candidates import RowSelector
from separatrix.fewest.solver.covering.cones import RayCone, measured_axes
from separatrix.fewest.solver.covering.packing import (
    FREE,
    RIGHT,
    WRONG,
    BoundHistory,
    CutPool,
    Packing,
    tighten,
)
from separatrix.fewest.solver.heuristics.margin import widest
from separatrix.problem.reduction import Candidate, Problem

MOST_POOL_BYTES = 1 << 28  # past this, new nodes wait without conflicts and find them again
MOST_OPEN = 200_000  # past this, the search goes depth first
MOST_RECORDED = 1 << 26  # members of conflicts in one certificate
# Radians, by the number of axes: cones are bisected down to this, and then rows are branched on.
# In four or five axes narrow cones are too many, and orthants do better.
NARROW = 0.2, 0.2, 0.2, 0.4, 1.8, 1.8


class _Job(NamedTuple):
    status: np.ndarray
    constraints: np.ndarray
    cut_pool: CutPool
    history: BoundHistory


class ConflictSearch:
    def __init__(self, bounds: Bounds, rng: np.random.Generator, *, record: bool, room: float = 1.0) -> None:
        self.bounds, self.problem, self.rng, self.record = bounds, bounds.problem, rng, record
        self.ceiling = bounds.incumbent.errors  # the most that this search can prove
        self.room = room
        self.progress: list[tuple[float, int]] = [(0.0, 0)]  # nominal seconds, and the bound by then
        self._axes = measured_axes(self.problem, bounds.incumbent.theta)
        self._heaviest = int(self.problem.weights.integers.max())
        self._root = Node((), (), (), RayCone(np.zeros((0, len(self._axes)))), None, 0)
        self._order = itertools.count()
        self._open = [(0, 0, self._root)]
        self._dive: list[Node] = []
        self._running: list[Node] = []
        self._store = ConflictStore(*self.problem.Z.shape)
        self._pool_bytes = 0

    @property
    def is_spent(self) -> bool:
        return self.bounds.lower >= self.ceiling or self._store.size > self.room * MOST_RECORDED

    def forecast(self, growth: float) -> int:
        """The bound to expect after `growth` times the work so far, if half of its recent rise keeps up."""
        seconds, bound = self.progress[-1]
        earlier = self.progress[bisect.bisect(self.progress, (seconds / 4, math.inf)) - 1][1]
        earlier = max(earlier, 3 * bound // 4)  # the first rise is steep, and tells little
        return min(self.ceiling, bound + (bound - earlier) * round(8 * math.log(growth, 4)) // 16)

    def propose(self, seconds: float) -> Task | None:
        self.ceiling = min(self.ceiling, self.bounds.incumbent.errors)
        if not self._dive and not (self._open and self._open[0][0] < self.ceiling):
            self._report()
            return None
        node = self._dive.pop() if self._dive else heapq.heappop(self._open)[2]
        seconds *= SERIAL_TASK_FACTOR if node is self._root and node.history else 1
        self._running.append(node)
        status = np.full(len(self.problem.origin), FREE, np.int8)
        status[list(node.right)], status[list(node.wrong)] = RIGHT, WRONG
        constraints = [
            self._store.constraints[constraint // 2] * (-1) ** constraint for constraint in node.constraints
        ]
        job = _Job(
            status,
            np.reshape(constraints, (-1, self.problem.Z.shape[1])),
            node.cut_pool or CutPool.empty(len(status)),
            node.history,
        )
        rng = np.random.default_rng(self.rng.integers(1 << 62))
        run = partial(_examine, job, self.bounds.incumbent.theta, self.ceiling, seconds, rng)
        return Task(run, partial(self._finish, node))

    def store(self) -> dict[str, Any]:
        """The state for a checkpoint. Work in flight counts as not begun."""
        frontier = [*self._running, *reversed(self._dive), *(entry[2] for entry in sorted(self._open))]
        return {
            "ceiling": self.ceiling,
            "progress": self.progress,
            **store_tree(self._root, frontier, self._store),
        }

    def restore(self, stored: dict[str, Any]) -> None:
        self.ceiling = int(stored["ceiling"])
        self.progress = [(float(seconds), int(bound)) for seconds, bound in stored["progress"]]
        self._root, frontier = restore_tree(stored, self._root, self._store)
        self._open = sorted((node.bound, -next(self._order), node) for node in reversed(frontier))
        self._pool_bytes = sum(node.cut_pool.nbytes for node in frontier if node.cut_pool)

    def _finish(self, node: Node, outcome: tuple[Packing, Candidate | None]) -> float:
        packing, candidate = outcome
        self._running.remove(node)
        self._pool_bytes -= node.cut_pool.nbytes if node.cut_pool else 0
        node.cut_pool = None
        self.bounds.offer(candidate)
        self.ceiling = min(self.ceiling, self.bounds.incumbent.errors)
        given_up = self.problem.weights.total(np.array(node.wrong, np.int64))
        bound = given_up - (-int(packing.shares.sum()) * self._heaviest // SHARE_STEPS)
        cut_pool = packing.cut_pool
        if self.record and (bound > node.bound or (node is self._root and bound > node.own_bound)):
            cut_pool = self._store.enter(cut_pool, packing.shares > 0, node.constraints)
            node.own_bound, node.packing = (
                bound,
                (cut_pool.numbers[packing.shares > 0], packing.shares[packing.shares > 0]),
            )
        node.bound = max(node.bound, bound)
        if node.bound < self.ceiling and packing.is_settled:
            children = self._branch(node, cut_pool)
            node.children = children if self.record else []
            for child in children:
                self._queue(child, cut_pool)
        elif node.bound < self.ceiling:
            node.history = packing.history
            self._queue(node, cut_pool)
        self.progress.append((self.progress[-1][0] + packing.seconds, self._report()))
        if len(self.progress) > 2 and self.progress[-1][0] < 1.05 * self.progress[-3][0]:
            del self.progress[-2]
        return packing.seconds

    def _report(self) -> int:
        waiting = [entry[2] for entry in self._open[:1]] + self._dive + self._running
        lower = min([self.ceiling, *(node.bound for node in waiting)])
        self.bounds.prove(lower, partial(write_down, self._root, self._store, lower))
        return lower

    def _queue(self, node: Node, cut_pool: CutPool) -> None:
        if self._pool_bytes < self.room * MOST_POOL_BYTES or self._dive:
            node.cut_pool = cut_pool
            self._pool_bytes += cut_pool.nbytes
        if len(self._open) < self.room * MOST_OPEN and not self._dive:
            heapq.heappush(self._open, (node.bound, -next(self._order), node))
        else:
            self._dive.append(node)

    def _branch(self, node: Node, cut_pool: CutPool) -> list[Node]:
        child = partial(replace, Node(node.right, node.wrong, node.constraints, node.cone, None, node.bound))
        if node.cone.width > NARROW[len(self._axes)]:
            normal, *parts = node.cone.bisect()
            constraint = normal @ self._axes
            node.token = BRANCH + 2 * len(self._store.constraints) + 1
            self._store.constraints.append(constraint / np.linalg.norm(constraint))
            return [
                child(
                    constraints=(*node.constraints, 2 * len(self._store.constraints) - 2 + side),
                    cone=parts[side],
                )
                for side in (0, 1)
            ]
        prices = cut_pool.prices.clip(0, 1)
        demand = cut_pool.demand() * (prices < 0.7)
        scores = self.problem.weights.floats * (prices * (1 - prices) + 0.1 * demand + 1e-3 * prices + 1e-9)
        scores[[*node.right, *node.wrong]] = -1.0
        row = int(scores.argmax())
        if scores[row] < 0:  # every row is decided, and those held right are too close to tell
            self.ceiling = node.bound
            return []
        node.token = BRANCH + 2 * row
        return [child(right=(*node.right, row)), child(wrong=(*node.wrong, row))]


def _examine(
    job: _Job,
    theta: np.ndarray,
    target: int,
    seconds: float,
    rng: np.random.Generator,
    problem: Problem,
    stop: np.ndarray,
) -> tuple[Packing, Candidate | None]:
    """Bound a node. If its prices, rounded, give up less than the target, see whether a hyperplane does."""
    selector = problem.scratch.get("selector")
    if selector is None or not np.array_equal(selector.theta, theta):
        selector = problem.scratch["selector"] = RowSelector(problem, theta)
    weights, status = problem.weights, job.status
    missing = (target - 1 - weights.total(status == WRONG)) / int(weights.integers.max())
    enough = missing + 2e-7 * abs(missing) + min(len(status), 1000) / SHARE_STEPS  # shares are rounded down
    packing = tighten(selector, *job, enough, seconds, rng, stop)
    prices = packing.cut_pool.prices
    wrong = (status == WRONG) | (prices > 0.5)
    if packing.is_settled and weights.total(wrong) < target and np.minimum(prices, 1 - prices).sum() < 2:
        return packing, widest(problem, ~wrong, None, 0.05)
    return packing, None
