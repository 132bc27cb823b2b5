"""Learning which columns matter, and where along each, from the slopes of a quick logistic fit.

A round fits the log odds f on the warped columns. With v = p (1 - p), it multiplies each column's weight by a
power of the mean of v (df/du)^2, and each piece of its map by a power of that mean near the piece. So noise
shrinks away, and a sharp threshold opens into a gap that a smooth kernel can follow. This is the diagonal of
a recursive feature machine (Radhakrishnan, Beaglehole, Pandit and Belkin 2024), made local.

The held-out score flatters a round, since the round saw those rows. So it is kept only if it gains more log
likelihood than chance gives to so many columns. The fits have a wide kernel, whose slopes say nothing of
a fine pattern such as a checkerboard's. So the stretching is undone if a narrow kernel does better without.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from separatrix.classify.costs import CostsAndPriors
from separatrix.core.clock import Clock
from separatrix.core.threads import Map
from separatrix.kernels.solver.fits import Settings
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.points import Vectors
from separatrix.kernels.solver.rows import TrainingRows
from separatrix.kernels.solver.search import GridSearch, WidthTask, within_grid
from separatrix.kernels.solver.warping import ColumnMap, Warping

WIDE, NARROW = 0.5, 16.0  # gamma times the spread
NARROW_RANK = 150
FEW_COLUMNS = 5  # in effect; among more, a narrow kernel finds nothing
MOST_ROUNDS = 8
COLUMN_POWER, PIECE_POWER = 0.25, 0.5
BANDWIDTH = 0.1  # of "near a piece", in standard deviations of the column
PRIOR_CASES = 20  # so many cases with the column's mean slope steady each piece
LEAST_GAIN, GAIN_PER_COLUMN = 2.0, 0.2


class Pilot(NamedTuple):
    """A quick fit to one pair of classes."""

    loss: float  # held out, and summed over the cases
    power: int  # of its C
    cases: np.ndarray  # (rows,) the weights, in cases
    changes: np.ndarray  # (rows, columns) the weights times v (df/du)^2


def weigh(
    warping: Warping, pairs: Sequence[TrainingRows], settings: Settings, clock: Clock, map: Map
) -> Warping:
    """The last warping that paid its way. The points of `pairs` are in the columns' own units."""
    settings = replace(settings, Cs=(), lambdas=(), criterion="cv" if settings.holds_out_sets else "alo")
    X = np.vstack([rows.values for rows in pairs])

    def fit(warping: Warping, powers: Sequence[int], width: float = WIDE) -> list[Pilot]:
        return [
            _pilot(warping, rows, power, width, settings, clock, map)
            for rows, power in zip(pairs, powers, strict=True)
            if not clock.expired
        ]

    first, pilots = warping, fit(warping, [1] * len(pairs))
    for _ in range(MOST_ROUNDS):
        if clock.expired or not any(pilot.changes.any() for pilot in pilots):
            break
        proposal = _stretched(warping, X, pilots)
        trials = fit(proposal, [pilot.power for pilot in pilots])
        if clock.expired or _gain(pilots, trials) < LEAST_GAIN + GAIN_PER_COLUMN * _columns(warping):
            break
        warping, pilots = proposal, trials
    if warping is first or _columns(warping) > FEW_COLUMNS:
        return warping
    unstretched = replace(warping, maps=first.maps)
    settings = replace(settings, max_rank=NARROW_RANK)
    narrow = fit(unstretched, [1] * len(pairs), NARROW)
    return unstretched if not clock.expired and _gain(pilots, narrow) > 0 else warping


def _gain(before: Sequence[Pilot], after: Sequence[Pilot]) -> float:
    return sum(pilot.loss for pilot in before) - sum(pilot.loss for pilot in after)


def _columns(warping: Warping) -> float:
    """How many columns count, in effect."""
    squares = warping.weights**2
    return float(squares.sum() ** 2 / (squares @ squares))


def _pilot(
    warping: Warping, rows: TrainingRows, power: int, width: float, settings: Settings, clock: Clock, map: Map
) -> Pilot:
    """Fit at one width, along C from just below 4^`power`."""
    shares, warped = rows.w / rows.w.sum(), warping(rows.values)
    points = Vectors.of(np.subtract(warped, shares @ warped, order="C"))
    spread = float(shares @ points.norms) or 1.0
    neutral = CostsAndPriors.neutral(np.bincount(rows.side, rows.w))
    model = Logistic(replace(rows, points=points), neutral, settings, clock, map)
    task = WidthTask(width / spread, within_grid(power - 1), np.inf, required=True)
    result = GridSearch(model, spread, (), lambda step: None).scan_width(task)
    assert result
    model.release()
    p, cases = expit(result.best.fitted), model.cases * shares
    information = cases * p * (1 - p)
    changes = information[:, None] * result.best.function.slopes(points) ** 2
    return Pilot(model.cases * result.best.score, result.power, cases, changes)


def _stretched(warping: Warping, X: np.ndarray, pilots: Sequence[Pilot]) -> Warping:
    cases = np.concatenate([pilot.cases for pilot in pilots])
    changes = np.vstack([pilot.changes for pilot in pilots])
    totals = changes.sum(axis=0)
    maps = tuple(
        _stretched_map(column_map, x, cases, change * (cases.sum() / total)) if total else column_map
        for column_map, x, change, total in zip(warping.maps, X.T, changes.T, totals, strict=True)
    )
    # A column that is constant among these rows may vary in others, so it keeps a little weight.
    weights = warping.weights * np.maximum(totals / totals.max(), 1e-8) ** COLUMN_POWER
    return Warping(maps, weights * np.sqrt(np.count_nonzero(weights) / (weights @ weights)))


def _stretched_map(column_map: ColumnMap, x: np.ndarray, cases: np.ndarray, change: np.ndarray) -> ColumnMap:
    """Lengthen the pieces that hold more of the `change` than of the `cases`, at the same variance."""
    knots, values = column_map

    def deviation(each: ColumnMap) -> float:
        u = each(x)
        return float(np.sqrt(cases @ (u - cases @ u / cases.sum()) ** 2 / cases.sum()))

    if len(knots) <= 2 or (before := deviation(column_map)) < 1e-9:
        return column_map
    lengths, nearest = np.diff(values), np.searchsorted(knots[:-1] + np.diff(knots) / 2, x)
    distances = (values[:-1] + lengths / 2)[:, None] - values
    near = np.exp(-0.5 * (distances / (BANDWIDTH * before + lengths[:, None] / 2)) ** 2)
    changed, seen = (near @ np.bincount(nearest, each, len(knots)) + PRIOR_CASES for each in (change, cases))
    stretched = ColumnMap(knots, np.r_[0, np.cumsum(lengths * (changed / seen) ** PIECE_POWER)])
    return ColumnMap(knots, stretched.values * (before / deviation(stretched)))
