"""n_co(h): the search of the paper's appendix, from the logistic estimate b with standard errors s(b).

A grid search sets each subset of the first ten slopes to zero. A local search, run separately, tries L
directions b + c s(b) N(0, 1) for each c in turn and moves b to the best. It then halves c for as long as the
last round gained. The better result is kept. Standardising the columns would change no direction here.
"""

from functools import partial

import numpy as np

from separatrix.fewest.paper.cuts import DirectionSearch, best_cut
from separatrix.fewest.paper.mle import scoring
from separatrix.fewest.paper.options import Heuristic
from separatrix.fewest.paper.trial import MethodRun

GRID_COLUMNS = 10
SPREADS = (1.0, 3.0, 0.5, 0.1, 0.01)


def run(trial: MethodRun, options: Heuristic) -> None:
    for step in scoring(trial):
        start = best_cut(trial.problem, step.theta)
        trial.report(start, directions=0)
    search = DirectionSearch(trial)
    search.offer(start)
    b, s, errors = step.theta, np.hypot.reduce(step.root, axis=1, initial=0.0), start.errors

    slopes = trial.whole.kept[int(trial.whole.fit_intercept) :]
    gridded = slopes[:GRID_COLUMNS]
    subsets = 2 ** len(gridded) - (len(gridded) == len(slopes))  # no direction has every slope zero
    if search.try_all(subsets, partial(_zeroed, b, gridded), errors)[1] == 0:
        return

    spreads = list(SPREADS)
    while spreads:
        c = spreads.pop(0)
        winner, errors = search.try_all(options.L, partial(_around, b, c * s, trial.rng), errors)
        if winner is not None:
            b, spreads = winner, spreads or [c / 2]


def _zeroed(b: np.ndarray, columns: np.ndarray, numbers: range) -> np.ndarray:
    """Bit j of a direction's number says whether `columns[j]` is set to zero."""
    directions = np.tile(b, (len(numbers), 1))
    directions[:, columns] *= 1 - (np.array(numbers)[:, None] >> np.arange(len(columns)) & 1)
    return directions


def _around(b: np.ndarray, spread: np.ndarray, rng: np.random.Generator, numbers: range) -> np.ndarray:
    return b + spread * rng.standard_normal((len(numbers), len(b)))
