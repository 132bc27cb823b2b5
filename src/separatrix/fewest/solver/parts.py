"""Tasks on some of a problem's rows. A task names the rows, and its worker makes the part."""

from typing import Any

import numpy as np

from separatrix.core.tasks import Run
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.reduction import Problem


def part_of(whole: Problem, rows: np.ndarray, aliasing: Aliasing | None) -> Problem:
    """The problem of these rows. It is kept for the next task."""
    key = "part", rows.tobytes()
    return whole.scratch.get(key) or whole.scratch.setdefault(key, whole.part(rows, aliasing))


def run_on_part(
    rows: np.ndarray, aliasing: Aliasing | None, run: Run, whole: Problem, stop: np.ndarray
) -> Any:
    return run(part_of(whole, rows, aliasing), stop)
