"""Upper bounds: several heuristics that share the incumbent.

No strategy wins everywhere. Smoothing gets close quickly when errors are many, annealing polishes, and
elastic programming wins when errors are few or columns many. The strategy that last improved the incumbent
gets the most time. A new strategy is a generator of the type `Strategy`, listed in `Heuristics.__init__`.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from separatrix.core.tasks import Task
from separatrix.fewest.solver.bounds import SERIAL_TASK_FACTOR, Bounds
from separatrix.fewest.solver.heuristics.annealing import anneal, wander
from separatrix.fewest.solver.heuristics.centring import centre
from separatrix.fewest.solver.heuristics.elastic import give_up_rows
from separatrix.fewest.solver.heuristics.nearby import MOST_CELLS, search_nearby, suits
from separatrix.fewest.solver.heuristics.reweighted import reweighted_l1
from separatrix.fewest.solver.heuristics.smoothing import STAGES, smooth
from separatrix.fewest.solver.heuristics.space import SharedState, Space, Strategy
from separatrix.problem.reduction import Candidate, Problem

MOST_COLUMNS_TO_PIVOT = 600
LEAST_ERRORS_TO_WANDER = 5  # for each column; with fewer, elastic programming uses the time better


@dataclass(eq=False)
class _Record:
    """One strategy's paused runs and its record."""

    strategy: Strategy
    idle: list[int] = field(default_factory=list)  # their numbers
    running: int = 0
    weighted_seconds: float = 0.0  # the seconds that it has had, each divided by its share at the time
    offers: int = 0
    fewest: int | None = None


class Heuristics:
    is_spent = False

    def __init__(self, bounds: Bounds, rng: np.random.Generator, *, width: int, kept: int) -> None:
        """Feed up to `width` runs of each strategy at once. A process keeps `kept` paused runs."""
        self.bounds, self.rng, self.width, self.paused_runs = bounds, rng, width, kept
        self.space = _space(bounds.problem)
        self.seconds = self.seconds_to_last_gain = 0.0
        pivoting: Strategy = give_up_rows if bounds.problem.ties_cost else reweighted_l1
        strategies = [smooth, anneal, pivoting if self.space.p <= MOST_COLUMNS_TO_PIVOT else centre]
        if suits(self.space):
            strategies.append(search_nearby)
        elif bounds.problem.ties_cost and self.space.p > 2 and self.space.n * self.space.p <= MOST_CELLS:
            strategies.append(wander)
        self._records = [_Record(strategy) for strategy in strategies]
        self._smoothing, self._annealing = self._records[:2]
        self._leader: _Record | None = None

    @property
    def has_warmed_up(self) -> bool:
        """Whether the best hyperplane is good enough for proofs to aim at."""
        return self._annealing.offers > 0

    def propose(self, seconds: float) -> Task | None:
        smoothing = self._smoothing
        ready = [record for record in self._records if record.running < self._most_runs(record)]
        if smoothing.offers < 2:  # the logistic fit comes first
            ready = [] if smoothing.running else [smoothing]
        elif self.seconds < 0.02:  # the others settle most small problems by then
            ready = [record for record in ready if record.strategy not in (search_nearby, wander)]
        if not ready:
            return None
        record = min(
            ready, key=lambda record: record.weighted_seconds + record.running * seconds / self._share(record)
        )
        run = record.idle.pop(0) if record.idle else record.running
        record.running += 1
        seconds *= SERIAL_TASK_FACTOR if record.strategy is centre else 1
        advance = partial(
            _advance,
            record.strategy,
            run % self.paused_runs,
            int(self.rng.integers(1 << 62)),
            self.bounds.incumbent,
            seconds,
        )
        return Task(advance, partial(self._finish, record, run))

    def _most_runs(self, record: _Record) -> int:
        errors = self.bounds.incumbent.errors // self.bounds.problem.weights.typical
        if record.strategy is wander and errors < LEAST_ERRORS_TO_WANDER * self.space.p:
            return 0
        return 1 if record.strategy is centre else self.width  # its runs are long, and much alike

    def _share(self, record: _Record) -> float:
        if record.strategy is smooth:
            return 1.0 if record.offers < STAGES or record is self._leader else 0.1
        if (
            record is self._leader
            or record.strategy in (search_nearby, wander)
            or (record.strategy is centre and record.offers < 50)
        ):
            return 3.0
        if record.strategy in (anneal, reweighted_l1):
            return 1.5
        return (
            1.0
            if record.fewest is not None and 20 * record.fewest <= 21 * self.bounds.incumbent.errors
            else 0.3
        )

    def _finish(self, record: _Record, run: int, outcome: tuple[float, int, Candidate | None]) -> float:
        seconds, offers, candidate = outcome
        record.running -= 1
        record.idle.append(run)
        record.offers += offers
        record.weighted_seconds += seconds / self._share(record)
        self.seconds += seconds
        if candidate:
            record.fewest = min(candidate.errors, record.fewest or candidate.errors)
        if self.bounds.offer(candidate):
            self._leader, self.seconds_to_last_gain = record, self.seconds
        return seconds


def _space(problem: Problem) -> Space:
    return problem.scratch.get("space") or problem.scratch.setdefault("space", Space(problem))


def _advance(
    strategy: Strategy,
    run: int,
    seed: int,
    start: Candidate,
    seconds: float,
    problem: Problem,
    stop: np.ndarray,
) -> tuple[float, int, Candidate | None]:
    """Go on with a paused run, or start one. Returns the time used, its number of offers, and the best."""
    key, shared = (strategy, run), SharedState(start, np.random.default_rng(seed))
    steps, shared = problem.scratch.pop(key, None) or (strategy(_space(problem), shared), shared)
    shared.best = start
    spent, offers, best = 0.0, 0, None
    while spent < seconds and not stop[0] and shared.best.errors:
        cost, candidate = next(steps)
        spent += cost
        if candidate:
            offers += 1
            best = candidate if best is None or candidate.errors < best.errors else best
            shared.best = best if best.errors < shared.best.errors else shared.best
    problem.scratch[key] = steps, shared
    return spent, offers, best
