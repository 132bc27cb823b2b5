"""Elastic programming (Chinneck 2001): give up rows one at a time until the rest can be separated.

Solve the hinge programme, try giving up each of the few rows that strain it most, and keep the trial
that relieves it best. Once nothing is violated, take some of the given-up rows back and go on from there.
"""

from collections.abc import Generator

import numpy as np

from separatrix.fewest.solver.heuristics.space import SharedState, Space, Steps
from separatrix.problem import cost
from separatrix.problem.simplex import SimplexRows, SimplexScratch, Vertex, descend
from separatrix.table.matrices import scale_rows

TRIALS = 3
PATIENCE = 30  # retries without gain before a new start
Pauses = Generator[tuple[float, None], None, None]


def give_up_rows(space: Space, shared: SharedState) -> Steps:
    """Start afresh, or from the rows that the best hyperplane gives up."""
    fresh = True
    while True:
        near = space.near(shared.best)
        programme = _Programme(SimplexRows.of(scale_rows(near.Z, 1 / near.norms)), near.w, shared.rng)
        is_wrong = space.problem.not_right(shared.best.theta)[near.rows]
        outside = shared.best.errors - space.problem.weights[near.rows].total(is_wrong)
        if not fresh:
            programme.caps[is_wrong] = 0.0
        yield 20 * near.product_seconds + 4 * space.product_seconds, None
        yield from programme.separate()
        kept, failures = programme.state(), 0
        while failures < PATIENCE:
            yield space.product_seconds, (candidate := space.count(programme.vertex.theta))
            if (
                near is not space
                and candidate.errors > space.problem.weights[near.rows].total(programme.caps == 0) + outside
            ):
                break  # rows that were left out now stand in the way
            failures = 0 if programme.errors() < kept[0] else failures + 1
            if programme.errors() <= kept[0]:
                kept = programme.state()
            programme.caps, programme.vertex = kept[1].copy(), kept[2].copy()
            programme.take_back()
            yield from programme.separate()
        fresh = shared.rng.random() < 0.5


class _Programme:
    """The hinge programme on the rows that are not given up. A row is given up by a cap of zero."""

    def __init__(self, rows: SimplexRows, w: np.ndarray, rng: np.random.Generator) -> None:
        n, p = len(w), len(rows.transposed)
        self.rows, self.w, self.rng = rows, w, rng
        self.levels = rng.uniform(0.9, 1.1, n)
        self.caps = w * rng.uniform(0.8, 1.2, n)
        self.vertex = Vertex.origin(self.levels, p)
        self.scratch = SimplexScratch.of(n, p)

    def errors(self) -> float:
        return float(self.w @ (self.vertex.slack + self.levels <= 0))

    def state(self) -> tuple[float, np.ndarray, Vertex]:
        return self.errors(), self.caps.copy(), self.vertex.copy()

    def take_back(self) -> None:
        out = np.flatnonzero(self.caps == 0)
        share = self.rng.uniform(0, 0.3)
        back = self.rng.permutation(out)[: 2 + int(share * len(out))]
        self.caps[back] = self.w[back] * np.exp(self.rng.uniform(-1, 2, len(back)))

    def separate(self) -> Pauses:
        """Give up rows until none of the others is violated."""
        yield from self._solve(self.vertex)
        while True:
            violated = np.flatnonzero((self.vertex.side < 0) & (self.caps > 0) & (self.vertex.slack < -1e-6))
            if len(violated) == 0:
                break
            strain = -self.vertex.slack[violated] * self.caps[violated] / self.w[violated]
            worst = violated[np.argsort(-strain)]
            if len(violated) > 4 * len(self.vertex.theta):
                self.caps[worst[: 1 + len(worst) // 50]] = 0.0
                yield from self._solve(self.vertex)
            else:
                yield from self._give_up_one(list(worst[:TRIALS]))
        regained = (self.caps == 0) & (self.vertex.slack + self.levels > 1e-6)
        self.caps[regained] = self.w[regained]

    def _give_up_one(self, trials: list[int]) -> Pauses:
        before, outcomes = self._objective(self.vertex), []
        for row in trials:
            cap, self.caps[row] = self.caps[row], 0.0
            vertex = self.vertex.copy()
            yield from self._solve(vertex)
            outcomes.append(((before - self._objective(vertex)) / self.w[row], row, vertex))
            self.caps[row] = cap
        _, row, self.vertex = max(outcomes, key=lambda outcome: outcome[0])
        self.caps[row] = 0.0

    def _objective(self, vertex: Vertex) -> float:
        return float(-self.caps @ np.minimum(vertex.slack, 0))

    def _solve(self, vertex: Vertex) -> Pauses:
        batch = int(0.02 / self.rows.pivot_seconds) + 1
        for _ in range(1 + 100 * len(vertex.theta) // batch):
            steps = descend(self.rows, self.caps, vertex, self.scratch, batch, 1e-8)
            yield cost.pivots(steps, self.rows.pivot_seconds), None
            if steps < batch:
                break
