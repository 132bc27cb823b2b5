"""The problem of the rules that use only some of the columns."""

from typing import Any

from separatrix.problem.reduction import Problem, reduce
from separatrix.problem.resolution import Tolerance


def on_columns(whole: Problem, columns: Any) -> Problem:
    """Rows that agree in these columns of X are merged anew. Each column keeps its delta and its units."""
    columns, tolerance = list(columns), whole.tolerance
    parts = tolerance.floor, tolerance.relative, tolerance.spread, tolerance.middle
    floor, relative, spread, middle = (part[columns] for part in parts)
    return reduce(
        whole.sample.on_columns(columns),
        fit_intercept=whole.fit_intercept,
        resolution=whole.resolution,
        tolerance=Tolerance(
            floor,
            relative,
            spread,
            middle,
            wild={at: tolerance.wild[j] for at, j in enumerate(columns) if j in tolerance.wild},
        ),
        units=(whole.centre[columns], whole.scale[columns]),
    )


def places(whole: Problem, columns: Any) -> list[int]:
    """Where the entries of a theta on these columns stand in a theta of the whole problem."""
    return [0, *(j + 1 for j in columns)] if whole.fit_intercept else list(columns)
