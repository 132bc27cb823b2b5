"""Telling the caller how the bounds stand while a solver runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from separatrix.core.progress import status_line
from separatrix.fewest.solver.bounds import Bounds

INTERVAL = 0.2


@contextmanager
def reporter(
    progress: bool | Callable[[float, float, float], None], bounds: Bounds
) -> Iterator[Callable[[], None]]:
    """A function to call often. Now and then it gives the bounds to `progress`, or if True prints them."""
    problem, due = bounds.problem, 0.0

    def display(seconds: float, lower: float, upper: float) -> None:
        show(f"{seconds:7.1f} s: at least {lower:.10g}, at most {upper:.10g}")

    report = progress if callable(progress) else display

    def tick() -> None:
        nonlocal due
        if progress and bounds.clock.elapsed >= due:
            due = bounds.clock.elapsed + INTERVAL
            lower, upper = (
                problem.weight(problem.forced + bound) for bound in (bounds.lower, bounds.incumbent.errors)
            )
            report(bounds.clock.elapsed, lower, upper)

    with status_line(shown=bool(progress) and report is display) as show:
        yield tick
        due = 0.0
        tick()
