"""The search for upper bounds: several strategies that share their best hyperplane.

No strategy wins everywhere. Smoothing gets close quickly when errors are many, annealing polishes,
and elastic programming wins when errors are few or columns many. Work goes where it last paid.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from separatrix.core.tasks import Task
from separatrix.data.problem import Candidate, Problem
from separatrix.solvers.linear.bounds import ALONE, Ledger
from separatrix.solvers.linear.heuristics.annealing import anneal
from separatrix.solvers.linear.heuristics.centring import centre
from separatrix.solvers.linear.heuristics.elastic import stretch
from separatrix.solvers.linear.heuristics.reweighted import pin
from separatrix.solvers.linear.heuristics.smoothing import STAGES, smooth
from separatrix.solvers.linear.heuristics.space import Space, Strategy, Turn

MOST_COLUMNS_TO_PIVOT = 600


@dataclass(eq=False)
class _Account:
    """One strategy's paused runs and its record."""

    strategy: Strategy
    idle: list[int] = field(default_factory=list)  # their numbers
    running: int = 0
    debt: float = 0.0  # the seconds that it has had, each divided by its share at the time
    offers: int = 0
    fewest: int | None = None


class Search:
    is_spent = False

    def __init__(self, ledger: Ledger, rng: np.random.Generator, *, width: int, kept: int) -> None:
        """Feed up to `width` runs of each strategy at once. A process keeps `kept` between tasks."""
        self.ledger, self.rng, self.width, self.kept = ledger, rng, width, kept
        self.space = _space(ledger.problem)
        self.seconds = self.seconds_to_last_gain = 0.0
        pivoting: Strategy = stretch if ledger.problem.ties_cost else pin
        strategies = [smooth, anneal, pivoting if self.space.p <= MOST_COLUMNS_TO_PIVOT else centre]
        self._accounts = [_Account(strategy) for strategy in strategies]
        self._leader: _Account | None = None

    @property
    def has_warmed_up(self) -> bool:
        """Whether the best hyperplane is good enough for proofs to aim at."""
        return self._accounts[1].offers > 0

    def propose(self, seconds: float) -> Task | None:
        smoothing = self._accounts[0]
        ready = [account for account in self._accounts if account.running < self._most_runs(account)]
        if smoothing.offers < 2:  # the logistic fit comes first
            ready = [] if smoothing.running else [smoothing]
        if not ready:
            return None
        account = min(
            ready, key=lambda account: account.debt + account.running * seconds / self._share(account)
        )
        run = account.idle.pop(0) if account.idle else account.running
        account.running += 1
        seconds *= ALONE if account.strategy is centre else 1
        advance = partial(
            _advance,
            account.strategy,
            run % self.kept,
            int(self.rng.integers(1 << 62)),
            self.ledger.best,
            seconds,
        )
        return Task(advance, partial(self._finish, account, run))

    def _most_runs(self, account: _Account) -> int:
        return 1 if account.strategy is centre else self.width  # its runs are long, and much alike

    def _share(self, account: _Account) -> float:
        if account.strategy is smooth:
            return 1.0 if account.offers < STAGES or account is self._leader else 0.1
        if account is self._leader or (account.strategy is centre and account.offers < 50):
            return 3.0
        if account.strategy in (anneal, pin):
            return 1.5
        return (
            1.0 if account.fewest is not None and 20 * account.fewest <= 21 * self.ledger.best.errors else 0.3
        )

    def _finish(self, account: _Account, run: int, outcome: tuple[float, int, Candidate | None]) -> float:
        seconds, offers, candidate = outcome
        account.running -= 1
        account.idle.append(run)
        account.offers += offers
        account.debt += seconds / self._share(account)
        self.seconds += seconds
        if candidate:
            account.fewest = min(candidate.errors, account.fewest or candidate.errors)
        if self.ledger.offer(candidate):
            self._leader, self.seconds_to_last_gain = account, self.seconds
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
    key, turn = (strategy, run), Turn(start, np.random.default_rng(seed))
    steps, turn = problem.scratch.pop(key, None) or (strategy(_space(problem), turn), turn)
    turn.best = start
    spent, offers, best = 0.0, 0, None
    while spent < seconds and not stop[0] and turn.best.errors:
        cost, candidate = next(steps)
        spent += cost
        if candidate:
            offers += 1
            best = candidate if best is None or candidate.errors < best.errors else best
            turn.best = best if best.errors < turn.best.errors else turn.best
    problem.scratch[key] = steps, turn
    return spent, offers, best
