"""What a run knows so far, and the interface of the engines that improve it."""

from collections.abc import Callable
from typing import Protocol

from separatrix.certificates.proofs import Proof
from separatrix.core.clock import Clock
from separatrix.core.tasks import Task
from separatrix.problem.reduction import Candidate, Problem

SERIAL_TASK_FACTOR = 4  # serial work gets tasks this much longer, so that it fills a core


class Bounds:
    """The incumbent and the lower bound, in integer weights less forced errors. One thread writes them."""

    def __init__(self, problem: Problem, start: Candidate, clock: Clock) -> None:
        self.problem, self.clock = problem, clock
        self.incumbent = start
        self.lower = 0
        self.proof: Callable[[], Proof | None] | None = None  # writes down the proof of `lower`
        self.history = [(clock.elapsed, 0, start.errors)]
        self.seconds = 0.0  # nominal, of the search so far
        self.sweep_seconds = 0.0  # of the sweep of boxes that proved `lower`; infinite if another prover did

    @property
    def is_closed(self) -> bool:
        return self.lower >= self.incumbent.errors

    def offer(self, candidate: Candidate | None) -> bool:
        """Keep a hyperplane if it is the best so far."""
        if candidate is None or candidate.errors >= self.incumbent.errors:
            return False
        self.incumbent = candidate
        self._note()
        return True

    def prove(self, lower: int, proof: Callable[[], Proof | None]) -> None:
        if lower > self.lower:
            self.lower, self.proof = lower, proof
            self._note()

    def _note(self) -> None:
        self.history.append((self.clock.elapsed, self.lower, self.incumbent.errors))


class Engine(Protocol):
    """A way of moving one of the bounds, in small tasks."""

    @property
    def is_spent(self) -> bool:
        """Whether more work can achieve nothing."""

    def propose(self, seconds: float) -> Task | None:
        """A task of about that many nominal seconds, or None while it has to wait for earlier ones."""


class Prover(Engine, Protocol):
    """An engine that raises the lower bound."""

    def forecast(self, growth: float) -> int:
        """The bound to expect after `growth` times the work so far."""
