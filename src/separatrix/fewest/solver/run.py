"""One run of the solver, from checked options to its bounds."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from separatrix.certificates.proofs import CoreProof
from separatrix.core.clock import Clock, stop_on_ctrl_c, thread_count
from separatrix.core.errors import InputError
from separatrix.fewest.solver.bounds import Bounds
from separatrix.fewest.solver.checkpoint import Checkpoint
from separatrix.fewest.solver.portfolio import Portfolio
from separatrix.fewest.solver.progress import reporter
from separatrix.problem.reduction import Problem
from separatrix.separation.solver.verdict import Verdict

Progress: TypeAlias = bool | Callable[[float, float, float], None]


@dataclass(frozen=True)
class Options:
    clock: Clock
    max_rounds: int | None
    threads: int
    rng: np.random.Generator
    certify: bool = False
    progress: Progress = False
    checkpoint: str | os.PathLike[str] | None = None
    client: Any = None

    @classmethod
    def of(
        cls,
        time_limit: float | None,
        max_rounds: int | None,
        n_jobs: int | None,
        random_state: Any,
        **others: Any,
    ) -> "Options":
        """Check the caller's options, and start the clock."""
        if max_rounds is not None and not (isinstance(max_rounds, Integral) and max_rounds >= 0):
            raise InputError(f"max_rounds is {max_rounds!r}; give a whole number, or None for no limit.")
        return cls(Clock(time_limit), max_rounds, thread_count(n_jobs), _generator(random_state), **others)


def initial_bounds(problem: Problem, clock: Clock) -> Bounds:
    """It starts with the better rule in the first column alone, which is the intercept if there is one."""
    first = np.eye(1, problem.Z.shape[1], problem.kept[0] if len(problem.kept) else 0)[0]
    return Bounds(
        problem, min(problem.count(first), problem.count(-first), key=lambda rule: rule.errors), clock
    )


def enter_verdict(bounds: Bounds, verdict: Verdict) -> None:
    """For n_overlap: separated data need no removal, and otherwise their overlap is a first lower bound."""
    problem, proof = bounds.problem, verdict.proof
    if len(verdict.separated):
        bounds.offer(problem.count(verdict.theta))
    elif isinstance(proof, CoreProof) and len(verdict.aliasing.kept) == len(problem.kept):
        bounds.prove(int(problem.weights.integers[proof.rows].min()), lambda: proof)


def solve(bounds: Bounds, options: Options, first: Callable[[Bounds], None] | None = None) -> bool:
    """Narrow the bounds, after the step `first`. Returns False if Ctrl-C ended the run."""
    try:
        with reporter(options.progress, bounds) as tick:
            if first:
                first(bounds)
            with stop_on_ctrl_c(bounds.clock) as pressed:
                _run(bounds, options, tick)
    except KeyboardInterrupt:
        return False
    return not pressed


def _run(bounds: Bounds, options: Options, tick: Callable[[], None]) -> None:
    if (
        bounds.is_closed
        or len(bounds.problem.kept) == 0
        or (bounds.clock.expired and options.checkpoint is None)
    ):
        return
    setting = {"max_rounds": options.max_rounds, "record": options.certify, "client": options.client}
    portfolio = Portfolio(
        bounds, options.rng, threads=options.threads, is_last=options.checkpoint is None, **setting
    )
    if options.checkpoint is None:
        return portfolio.run(tick)
    checkpoint = Checkpoint(options.checkpoint, bounds, bool(options.certify))
    checkpoint.resume(portfolio.restore)

    def tick_and_save() -> None:
        checkpoint.save(portfolio.store, when_due=True)
        tick()

    portfolio.run(tick_and_save)
    checkpoint.save(portfolio.store)


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"random_state is {random_state!r}; give a whole number, 0 or more.") from None
