"""An exhaustive search of one box of hyperplanes, around a good one that annealing has found.

The best hyperplanes often fill a cell so small that annealing never lands in it, though it passes close by.
Branch and bound finds a cell of any size.
"""

import numpy as np

from separatrix.fewest.solver.heuristics.annealing import cool
from separatrix.fewest.solver.heuristics.space import SharedState, Space, Steps
from separatrix.fewest.solver.spatial.frames import axes_of, frame_of
from separatrix.fewest.solver.spatial.subtrees import better_hyperplane, work_on
from separatrix.problem import cost

MOST_COLUMNS, MOST_CELLS = 12, 200_000
SWEEPS = 200
SLICE = 0.005
MOST_SLICES = 8  # for one box. Boxes are sized to take about half as many.


def suits(space: Space) -> bool:
    return space.problem.ties_cost and 2 < space.p <= MOST_COLUMNS and space.n * space.p <= MOST_CELLS


def search_nearby(space: Space, shared: SharedState) -> Steps:
    problem, rows, never = space.problem, np.arange(space.n), np.zeros(1, np.uint8)
    frame = frame_of(problem, rows, axes_of(problem, rows, shared.best.theta))
    yield 40 * cost.CALL + 40 * space.product_seconds, None
    start, half = shared.best, 0.1
    while True:
        axes = frame.axes
        centre = np.linalg.solve(
            axes.basis, start.theta[axes.kept] + axes.dependence @ np.delete(start.theta, axes.kept)
        )
        centre /= np.abs(centre).max() or 1.0
        boxes = np.array([[centre, half * (np.abs(centre) < 1)]])
        for _ in range(MOST_SLICES):
            time_slice = work_on(frame, boxes, shared.best.errors, SLICE, never)
            is_found, boxes = time_slice.wrong is not None, time_slice.boxes
            better = better_hyperplane(problem, frame, time_slice, rows[:0]) if is_found else None
            yield time_slice.seconds + is_found * cost.SMALL_LP, better
            if len(boxes) == 0 or (is_found and not (better and better.errors <= shared.best.errors)):
                break
            half *= 0.97
        half = min(0.5, half * 1.09)
        temperatures = np.geomspace(np.exp(shared.rng.uniform(-0.5, 1.0)), 0.2, SWEEPS)
        for seconds, candidate in cool(space, space.coordinates(shared.best), temperatures, shared.rng):
            start = candidate or start
            yield seconds, candidate
