"""Simulated annealing along lines.

A move lays a grid along one direction, counts the errors at every grid point in one pass over the rows
that the direction touches, and draws a point with probability proportional to exp(-errors / T). A
standard normal prior fixes the scale, which the errors leave free. Directions are the columns
themselves, which are cheap on sparse data, and on dense data also random whitened ones.
"""

import itertools

import numpy as np

from separatrix.core.jit import reordering_kernel
from separatrix.fewest.solver.heuristics.space import SharedState, Space, Steps
from separatrix.problem import cost
from separatrix.table.matrices import compressed

REACH = 12  # grid points on each side
WANDERING_SWEEPS = 1500
FARTHEST_BEHIND = 5  # rows, that a wandering run may be behind the best hyperplane
FEWEST_ROWS = 1000  # up to here, every row takes part in every move


def anneal(space: Space, shared: SharedState) -> Steps:
    """Cool again and again from the best hyperplane, for longer and from a random heat."""
    for run in itertools.count():
        sweeps = 40 << min(run, 9)
        hot = np.exp(shared.rng.uniform(-1.0, 0.7))
        yield from cool(space, space.coordinates(shared.best), np.geomspace(hot, 0.1, sweeps), shared.rng)


def wander(space: Space, shared: SharedState) -> Steps:
    """Cool again and again from where the last run ended, unless that was much worse than where it began.

    Runs that all start from the best hyperplane stay in its valley.
    """
    here, rng = shared.best, shared.rng
    while True:
        temperatures, there = np.geomspace(rng.uniform(0.6, 2.0), 0.15, WANDERING_SWEEPS), here
        for seconds, candidate in cool(space, space.coordinates(here), temperatures, rng):
            there = candidate or there
            yield seconds, candidate
        typical = space.problem.weights.typical
        if (there.errors - here.errors) / typical <= rng.exponential():
            here = there
        if here.errors > shared.best.errors + FARTHEST_BEHIND * typical:
            here = shared.best


def cool(space: Space, theta: np.ndarray, temperatures: np.ndarray, rng: np.random.Generator) -> Steps:
    """One run, with a sweep over the directions at each temperature.

    Only the rows near the hyperplane take part. Their number grows whenever others turn out to matter.
    """
    mixing = (
        space.whitening
        if not space.is_sparse and 2 * np.count_nonzero(space.Z[:500]) > space.Z[:500].size
        else None
    )
    position = theta.copy() if mixing is None else np.linalg.solve(mixing, theta)
    position *= np.sqrt(space.p) / max(np.linalg.norm(position), 1e-300)
    spacing = np.full(space.p, 0.01)
    taking_part = min(space.n, FEWEST_ROWS + 20 * space.p)
    done = 0
    while done < len(temperatures):
        if mixing is None:
            theta = position
        else:
            rotation = np.linalg.qr(rng.standard_normal((space.p, space.p)))[0]
            mixing, position = mixing @ rotation, position @ rotation
            theta = mixing @ position
        margins = space.Z @ theta
        near = np.arange(space.n)
        if taking_part < space.n:
            near = np.sort(np.argpartition(np.abs(margins) / space.norms, taking_part)[:taking_part])
        moves = space.Z[near] if mixing is None else space.Z[near] @ mixing
        starts, rows, rates = compressed(moves.T)
        sweep_seconds = cost.annealing_sweep(len(rates), space.p)
        upkeep = 6 * space.product_seconds + cost.CALL + 4 * sweep_seconds
        sweeps = min(len(temperatures) - done, int(min(6 * upkeep, 0.05) / sweep_seconds) + 1)
        best = position.copy()
        heat = temperatures[done : done + sweeps]
        draws = rng.random((sweeps, space.p, 2))
        change = _sweep(
            starts, rows, rates, space.w[near], margins[near], position, spacing, heat, draws, best
        )
        done += sweeps
        if taking_part < space.n:
            after = space.Z @ (position if mixing is None else mixing @ position)
            surprise = space.w @ (after <= 0) - space.w @ (margins <= 0) - change
            grown = taking_part * (1.5 if abs(surprise) > heat[0] else 0.95)
            taking_part = min(space.n, max(FEWEST_ROWS, int(grown)))
        yield upkeep + sweeps * sweep_seconds, space.count(best if mixing is None else mixing @ best)


@reordering_kernel
def _sweep(
    starts: np.ndarray,
    rows: np.ndarray,
    rates: np.ndarray,
    w: np.ndarray,
    margins: np.ndarray,
    position: np.ndarray,
    spacing: np.ndarray,
    temperatures: np.ndarray,
    draws: np.ndarray,
    best: np.ndarray,
) -> float:
    """Move `position` along each direction in turn, keep the `best` one met, and return the change in errors.

    Direction j moves the margins of rows[starts[j]:starts[j + 1]] at those `rates`.
    """
    points = 2 * REACH + 1
    errors, odds = np.empty(points + 1), np.empty(points)
    change = least = 0.0
    for sweep in range(len(temperatures)):
        for j in range(len(position)):
            gap = spacing[j] * (0.5 + draws[sweep, j, 0])
            first, end = np.uint64(starts[j]), np.uint64(starts[j + 1])
            for k in range(points + 1):
                errors[k] = 0.0
            for at in range(first, end):
                margin, rate = margins[rows[at]], rates[at] * gap
                if abs(margin) < REACH * abs(rate):
                    errors[int(REACH + 1 - margin / rate)] -= w[rows[at]] * np.sign(rate)
            top = -np.inf
            for k in range(points):
                if k:
                    errors[k] += errors[k - 1]
                odds[k] = -errors[k] / temperatures[sweep] - (position[j] + (k - REACH) * gap) ** 2 / 2
                top = max(top, odds[k])
            total, fewest, previous, chance = 0.0, REACH, np.inf, 0.0
            for k in range(points):
                if abs(odds[k] - previous) > 0.05:  # exp is the dearest step, and flat stretches are common
                    previous, chance = odds[k], np.exp(odds[k] - top) if odds[k] > top - 12 else 0.0
                total += chance
                odds[k] = total
                if errors[k] < errors[fewest]:
                    fewest = k
            if change + errors[fewest] - errors[REACH] < least - 1e-9:
                least = change + errors[fewest] - errors[REACH]
                for other in range(len(position)):
                    best[other] = position[other]
                best[j] += (fewest - REACH) * gap
            chosen = 0
            while odds[chosen] < draws[sweep, j, 1] * total:
                chosen += 1
            change += errors[chosen] - errors[REACH]
            spacing[j] = max(1e-9, spacing[j] * (0.88 + 0.04 * abs(chosen - REACH)))
            if chosen != REACH:
                step = (chosen - REACH) * gap
                position[j] += step
                for at in range(first, end):
                    margins[rows[at]] += step * rates[at]
    return change
