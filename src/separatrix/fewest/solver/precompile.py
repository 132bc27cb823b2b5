"""On a first run, compile the box kernel in a second process, while this one reads the table."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from separatrix.core.jit_cache import KernelCache
from separatrix.core.second_process import has_second_core, run_and_exit, second_process
from separatrix.fewest.solver.spatial.box_kernel import explore


@contextmanager
def compiling_ahead(jobs: int) -> Iterator[None]:
    cache = getattr(explore, "_cache", None)
    if not (has_second_core(jobs) and isinstance(cache, KernelCache) and cache.is_empty):
        yield
        return
    with second_process(__name__) as other:

        def wait() -> None:
            _compile_simplex()
            other.wait()

        cache.on_miss = wait
        try:
            yield
        finally:
            cache.on_miss = None


def _compile_simplex() -> None:
    from separatrix.problem.simplex import SimplexRows, SimplexScratch, Vertex, descend

    ones = np.ones(2)
    descend(SimplexRows.of(np.eye(2)), ones, Vertex.origin(ones, 2), SimplexScratch.of(2, 2), 0, 0.0)


def _compile_boxes() -> None:
    from separatrix.fewest.solver.spatial.frames import Axes, BoxFrame
    from separatrix.fewest.solver.spatial.subtrees import faces, work_on
    from separatrix.problem.weights import Weights

    rows, unit = np.arange(2), np.eye(2)
    frame = BoxFrame(rows, Axes(rows, unit[:, :0], unit), unit, unit, 1e-14, Weights.of(rows + 1))
    work_on(frame, faces(2), 0, 0.0, np.zeros(1, np.uint8))


if __name__ == "__main__":
    run_and_exit(_compile_boxes)
