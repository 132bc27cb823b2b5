"""Learning which columns matter, and where along each, from the slopes of a quick logistic fit.

A round fits the log odds f on the warped columns. With v = p (1 - p), it multiplies each column's weight by a
power of the mean of v (df/du)^2, and each piece of its map by a power of that mean near the piece. So noise
shrinks away, and a sharp threshold opens into a gap that a smooth kernel can follow. This is the diagonal of
a recursive feature machine (Radhakrishnan, Beaglehole, Pandit and Belkin 2024), made local.

The held-out score flatters a round, since the round saw those rows. So it is kept only if it gains more log
likelihood than chance gives to so many columns. The rounds start from equal weights, and again from those of
the additive screen. Noise can hide the slopes from the first start, and the second misses pure interactions.

The fits have a wide kernel, whose slopes say nothing of a fine pattern such as a checkerboard's. So the
stretching is undone if a narrow kernel does better without.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from separatrix.core.clock import Clock
from separatrix.core.threads import Map
from separatrix.kernels.solver.fits import Settings
from separatrix.kernels.solver.logistic import Logistic
from separatrix.kernels.solver.points import Vectors
from separatrix.kernels.solver.rows import TrainingRows
from separatrix.kernels.solver.search import GridSearch, WidthTask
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
    C: float
    cases: np.ndarray  # (rows,) the weights, in cases
    changes: np.ndarray  # (rows, columns) the weights times v (df/du)^2


def weigh(
    first: Warping,
    relevance: np.ndarray,
    pairs: Sequence[TrainingRows],
    steps: Sequence[float],
    settings: Settings,
    clock: Clock,
    map: Map,
) -> Warping:
    """The last warping that paid its way. The points of `pairs` are in the columns' own units.

    `relevance` is from `screening`, or else 0. A round tries the last round's C times each of `steps`.
    """
    settings = replace(settings, Cs=(), lambdas=(), criterion="cv" if settings.holds_out_sets else "alo")
    X = np.vstack([rows.values for rows in pairs])

    def fit(warping: Warping, before: Sequence[Pilot] = (), width: float = WIDE) -> list[Pilot]:
        return [
            _pilot(
                warping,
                rows,
                tuple(last.C * step for step in steps) if last else (),
                width,
                settings,
                clock,
                map,
            )
            for rows, last in zip_longest(pairs, before)
            if not clock.expired
        ]

    def pays(warping: Warping, pilots: list[Pilot], trials: list[Pilot]) -> bool:
        return not clock.expired and _gain(pilots, trials) >= LEAST_GAIN + GAIN_PER_COLUMN * _columns(warping)

    def rounds(warping: Warping, pilots: list[Pilot]) -> tuple[Warping, list[Pilot]]:
        for _ in range(MOST_ROUNDS):
            if clock.expired or not any(pilot.changes.any() for pilot in pilots):
                break
            proposal = _stretched(warping, X, pilots)
            trials = fit(proposal, pilots)
            if not pays(warping, pilots, trials):
                break
            warping, pilots = proposal, trials
        return warping, pilots

    warping, pilots = rounds(first, fit(first))
    if relevance.any():
        screened = first.reweighted((relevance / relevance.max() + 1e-4) ** COLUMN_POWER)
        screened, trials = rounds(screened, fit(screened))
        if pays(warping, pilots, trials):
            warping, pilots = screened, trials
    if warping.maps is first.maps or _columns(warping) > FEW_COLUMNS:
        return warping
    unstretched = replace(warping, maps=first.maps)
    settings = replace(settings, max_rank=NARROW_RANK)
    narrow = fit(unstretched, width=NARROW)
    return unstretched if not clock.expired and _gain(pilots, narrow) > 0 else warping


def _gain(before: Sequence[Pilot], after: Sequence[Pilot]) -> float:
    return sum(pilot.loss for pilot in before) - sum(pilot.loss for pilot in after)


def _columns(warping: Warping) -> float:
    """How many columns count, in effect."""
    squares = warping.weights**2
    return float(squares.sum() ** 2 / (squares @ squares))


def _pilot(
    warping: Warping,
    rows: TrainingRows,
    Cs: tuple[float, ...],
    width: float,
    settings: Settings,
    clock: Clock,
    map: Map,
) -> Pilot:
    """Fit at one width, with the best of `Cs`. If there are none, C is searched."""
    shares, warped = rows.w / rows.w.sum(), warping(rows.values)
    points = Vectors.of(np.subtract(warped, shares @ warped, order="C"))
    spread = float(shares @ points.norms) or 1.0
    model = Logistic(replace(rows, points=points), rows.neutral, settings, clock, map)
    task = WidthTask(width / spread, 0, np.inf, required=True)
    result = GridSearch(model, spread, Cs, lambda step: None).scan_width(task)
    assert result
    model.release()
    p, cases = expit(result.best.fitted), model.cases * shares
    information = cases * p * (1 - p)
    changes = information[:, None] * result.best.function.slopes(points) ** 2
    return Pilot(model.cases * result.best.score, result.best.C, cases, changes)


def _stretched(warping: Warping, X: np.ndarray, pilots: Sequence[Pilot]) -> Warping:
    cases = np.concatenate([pilot.cases for pilot in pilots])
    changes = np.vstack([pilot.changes for pilot in pilots])
    totals = changes.sum(axis=0)
    maps = tuple(
        _stretched_map(column_map, x, cases, change * (cases.sum() / total)) if total else column_map
        for column_map, x, change, total in zip(warping.maps, X.T, changes.T, totals, strict=True)
    )
    # A column that is constant among these rows may vary in others, so it keeps a little weight.
    return Warping(maps, warping.weights).reweighted(np.maximum(totals / totals.max(), 1e-8) ** COLUMN_POWER)


def _stretched_map(column_map: ColumnMap, x: np.ndarray, cases: np.ndarray, change: np.ndarray) -> ColumnMap:
    """Lengthen the pieces that hold more of the `change` than of the `cases`, at the same variance."""
    knots, values = column_map
    if len(knots) <= 2:
        return column_map
    lengths, nearest = np.diff(values), np.searchsorted(knots[:-1] + np.diff(knots) / 2, x)
    change, cases = (np.bincount(nearest, each, len(knots)) for each in (change, cases))

    def deviation(u: np.ndarray) -> float:
        return math.sqrt(cases @ (u - cases @ u / cases.sum()) ** 2 / cases.sum())

    if (before := deviation(values)) < 1e-9:
        return column_map
    distances = (values[:-1] + lengths / 2)[:, None] - values
    near = np.exp(-0.5 * (distances / (BANDWIDTH * before + lengths[:, None] / 2)) ** 2)
    factors = ((near @ change + PRIOR_CASES) / (near @ cases + PRIOR_CASES)) ** PIECE_POWER
    stretched = np.append(0.0, np.cumsum(lengths * factors))
    return ColumnMap(knots, stretched * (before / deviation(stretched)))
