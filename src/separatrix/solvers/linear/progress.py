"""Telling the caller how the bounds stand while a solver runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from separatrix.solvers.linear.bounds import Bounds

INTERVAL = 0.2


@contextmanager
def reporter(
    progress: bool | Callable[[float, float, float], None], bounds: Bounds
) -> Iterator[Callable[[], None]]:
    """A function to call often. Now and then it gives the bounds to `progress`, or if True prints them."""
    problem, due = bounds.problem, 0.0
    report = progress if callable(progress) else _print

    def tick() -> None:
        nonlocal due
        if progress and bounds.clock.elapsed >= due:
            due = bounds.clock.elapsed + INTERVAL
            lower, upper = (
                problem.weight(problem.forced + bound) for bound in (bounds.lower, bounds.incumbent.errors)
            )
            report(bounds.clock.elapsed, lower, upper)

    try:
        yield tick
        due = 0.0
        tick()
    finally:
        if progress and report is _print:
            print(file=sys.stderr)


def _print(seconds: float, lower: float, upper: float) -> None:
    print(
        f"\r{seconds:7.1f} s: at least {lower:.10g}, at most {upper:.10g}    ",
        end="",
        file=sys.stderr,
        flush=True,
    )
