"""Running a fit so that Ctrl-C ends it in good order, with a progress bar on request."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from separatrix.core.clock import Clock, stop_on_ctrl_c
from separatrix.solvers.kernel.search import PathPoint

Result = TypeVar("Result")


def run_until_interrupted(work: Callable[[], Result], clock: Clock) -> tuple[Result, bool]:
    """The result, and whether Ctrl-C stopped the clock. The work has its own thread, which gets no signal."""
    pool = ThreadPoolExecutor(1, "separatrix")
    with stop_on_ctrl_c(clock) as pressed:
        try:
            future = pool.submit(work)
            while not future.done():
                wait([future], timeout=0.1)  # without a timeout, Windows would hold Ctrl-C back
        finally:
            clock.stop()
            pool.shutdown(wait=False)
    return future.result(), bool(pressed)


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[PathPoint], None]]:
    """A function to call with each candidate. The search is pruned, so their number is not known ahead."""
    if not shown:
        yield lambda step: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "Tuning", BarColumn(), "{task.completed} candidates", "{task.description}", TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=None)

        def show(step: PathPoint) -> None:
            bar.update(task, advance=1, description=f"gamma {step.gamma:.3g}, C {step.C:.3g}")

        yield show
