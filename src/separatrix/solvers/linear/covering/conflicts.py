"""Lower bounds by conflicts: branch and cut on the covering problem, weakest node first.

A node holds some rows right, gives some up, and confines the measured columns to a cone. Its bound is
the weight given up plus a packing of conflicts among the other rows.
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
from separatrix.data.problem import Candidate, Problem
from separatrix.solvers.linear.bounds import ALONE, Ledger
from separatrix.solvers.linear.covering.branches import Node, Register, restore_tree, store_tree, write_down
from separatrix.solvers.linear.covering.candidates import Scout
from separatrix.solvers.linear.covering.cones import Cone, measured_axes
from separatrix.solvers.linear.covering.packing import FREE, RIGHT, WRONG, Course, Packing, Stock, tighten
from separatrix.solvers.linear.heuristics.margin import widest

MOST_STOCK_BYTES = 1 << 28  # past this, new nodes wait without conflicts and find them again
MOST_OPEN = 200_000  # past this, the search goes depth first
MOST_RECORDED = 1 << 26  # members of conflicts in one certificate
NARROW = 0.2  # radians: cones are bisected down to this, and then rows are branched on


class _Job(NamedTuple):
    status: np.ndarray
    walls: np.ndarray
    stock: Stock
    course: Course


class ConflictSearch:
    def __init__(self, ledger: Ledger, rng: np.random.Generator, *, record: bool) -> None:
        self.ledger, self.problem, self.rng, self.record = ledger, ledger.problem, rng, record
        self.ceiling = ledger.best.errors
        self.progress: list[tuple[float, int]] = [(0.0, 0)]  # nominal seconds, and the bound by then
        self._axes = measured_axes(self.problem)
        self._heaviest = int(self.problem.weights.grains.max())
        self._root = Node((), (), (), Cone(np.zeros((0, len(self._axes)))), None, 0)
        self._order = itertools.count()
        self._open = [(0, 0, self._root)]
        self._dive: list[Node] = []
        self._running: list[Node] = []
        self._register = Register(*self.problem.Z.shape)
        self._stock_bytes = 0

    @property
    def is_spent(self) -> bool:
        return self.ledger.lower >= self.ceiling or self._register.size > MOST_RECORDED

    def forecast(self, growth: float) -> int:
        """The bound to expect after `growth` times the work so far, if half of its recent rise keeps up."""
        seconds, bound = self.progress[-1]
        earlier = self.progress[bisect.bisect(self.progress, (seconds / 4, math.inf)) - 1][1]
        return min(self.ceiling, bound + (bound - earlier) * round(8 * math.log(growth, 4)) // 16)

    def propose(self, seconds: float) -> Task | None:
        self.ceiling = min(self.ceiling, self.ledger.best.errors)
        if not self._dive and not (self._open and self._open[0][0] < self.ceiling):
            self._report()
            return None
        node = self._dive.pop() if self._dive else heapq.heappop(self._open)[2]
        seconds *= ALONE if node is self._root and node.course else 1
        self._running.append(node)
        status = np.full(len(self.problem.origin), FREE, np.int8)
        status[list(node.right)], status[list(node.wrong)] = RIGHT, WRONG
        walls = [self._register.walls[wall // 2] * (-1) ** wall for wall in node.walls]
        job = _Job(
            status,
            np.reshape(walls, (-1, self.problem.Z.shape[1])),
            node.stock or Stock.empty(len(status)),
            node.course,
        )
        rng = np.random.default_rng(self.rng.integers(1 << 62))
        run = partial(_examine, job, self.ledger.best.theta, self.ceiling, seconds, rng)
        return Task(run, partial(self._finish, node))

    def store(self) -> dict[str, Any]:
        """The state for a checkpoint. Work in flight counts as not begun."""
        frontier = [*self._running, *reversed(self._dive), *(entry[2] for entry in sorted(self._open))]
        return {
            "ceiling": self.ceiling,
            "progress": self.progress,
            **store_tree(self._root, frontier, self._register),
        }

    def restore(self, stored: dict[str, Any]) -> None:
        self.ceiling = int(stored["ceiling"])
        self.progress = [(float(seconds), int(bound)) for seconds, bound in stored["progress"]]
        self._root, frontier = restore_tree(stored, self._root, self._register)
        self._open = sorted((node.bound, -next(self._order), node) for node in reversed(frontier))
        self._stock_bytes = sum(node.stock.nbytes for node in frontier if node.stock)

    def _finish(self, node: Node, outcome: tuple[Packing, Candidate | None]) -> float:
        packing, candidate = outcome
        self._running.remove(node)
        self._stock_bytes -= node.stock.nbytes if node.stock else 0
        node.stock = None
        self.ledger.offer(candidate)
        self.ceiling = min(self.ceiling, self.ledger.best.errors)
        given_up = self.problem.weights.total(np.array(node.wrong, np.int64))
        bound = given_up - (-int(packing.shares.sum()) * self._heaviest // SHARE_STEPS)
        stock = packing.stock
        if self.record and (bound > node.bound or (node is self._root and bound > node.own_bound)):
            stock = self._register.enter(stock, packing.shares > 0, node.walls)
            node.own_bound, node.packing = (
                bound,
                (stock.numbers[packing.shares > 0], packing.shares[packing.shares > 0]),
            )
        node.bound = max(node.bound, bound)
        if node.bound < self.ceiling and packing.is_settled:
            children = self._branch(node, stock)
            node.children = children if self.record else []
            for child in children:
                self._queue(child, stock)
        elif node.bound < self.ceiling:
            node.course = packing.course
            self._queue(node, stock)
        self.progress.append((self.progress[-1][0] + packing.seconds, self._report()))
        if len(self.progress) > 2 and self.progress[-1][0] < 1.05 * self.progress[-3][0]:
            del self.progress[-2]
        return packing.seconds

    def _report(self) -> int:
        waiting = [entry[2] for entry in self._open[:1]] + self._dive + self._running
        lower = min([self.ceiling, *(node.bound for node in waiting)])
        self.ledger.prove(lower, partial(write_down, self._root, self._register, lower))
        return lower

    def _queue(self, node: Node, stock: Stock) -> None:
        if self._stock_bytes < MOST_STOCK_BYTES or self._dive:
            node.stock = stock
            self._stock_bytes += stock.nbytes
        if len(self._open) < MOST_OPEN and not self._dive:
            heapq.heappush(self._open, (node.bound, -next(self._order), node))
        else:
            self._dive.append(node)

    def _branch(self, node: Node, stock: Stock) -> list[Node]:
        child = partial(replace, Node(node.right, node.wrong, node.walls, node.cone, None, node.bound))
        if node.cone.width > NARROW * max(1, len(self._axes) - 1):
            normal, *parts = node.cone.bisect()
            wall = normal @ self._axes
            node.token = BRANCH + 2 * len(self._register.walls) + 1
            self._register.walls.append(wall / np.linalg.norm(wall))
            return [
                child(walls=(*node.walls, 2 * len(self._register.walls) - 2 + side), cone=parts[side])
                for side in (0, 1)
            ]
        prices = stock.prices.clip(0, 1)
        scores = self.problem.weights.floats * (prices * (1 - prices) + 1e-3 * prices + 1e-9)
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
    scout = problem.scratch.get("scout")
    if scout is None or not np.array_equal(scout.theta, theta):
        scout = problem.scratch["scout"] = Scout(problem, theta)
    weights, status = problem.weights, job.status
    missing = (target - 1 - weights.total(status == WRONG)) / int(weights.grains.max())
    enough = missing + 2e-7 * abs(missing) + min(len(status), 1000) / SHARE_STEPS  # shares are rounded down
    packing = tighten(scout, *job, enough, seconds, rng, stop)
    prices = packing.stock.prices
    wrong = (status == WRONG) | (prices > 0.5)
    if packing.is_settled and weights.total(wrong) < target and np.minimum(prices, 1 - prices).sum() < 2:
        return packing, widest(problem, ~wrong, None, 0.05)
    return packing, None
