"""The pruned search over the kernel's width and C.

The grid is gamma = 4^k / spread for k in WIDTHS, by C = 4^j for j in C_POWERS. It is extended past an edge
that holds the best point. Each width is scanned along its regularisation path. Widths are tried in batches
that depend on the scores alone, so any number of threads gives the same result.
A learner may favour the usual point, by a handicap on the scores of the others.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

from separatrix.kernels.solver.fits import GridFit, Learner, RegularisationPath
from separatrix.kernels.solver.functions import Kernel

WIDTHS, FURTHEST_WIDTHS = range(-3, 3), range(-8, 8)
C_POWERS, FURTHEST_C_POWERS = range(-2, 6), range(-8, 11)
USUAL_WIDTH, USUAL_POWER = -2, 1  # a nearly linear fit, which serves most tables; its slopes go with gamma C
SLIGHT, WORSE, MUCH_WORSE = 0.0002, 0.002, 0.01  # differences in score
ENOUGH = 0.001  # a step that gains less, and under a hundredth of the score, is the last in its direction
TIE = 1e-9  # scores this close are equal


@dataclass(frozen=True)
class PathPoint:
    """A line of the tuning path."""

    gamma: float
    C: float
    score: float
    gacv: float


@dataclass(frozen=True)
class WidthTask:
    """One width to scan along C. It and its `WidthResult` are plain data, so they may cross processes."""

    gamma: float
    first_power: int
    to_beat: float  # the best score at other widths
    required: bool = False  # whether to fit a candidate even when time has run out


@dataclass(frozen=True)
class WidthResult:
    """What was tried at one width."""

    steps: list[PathPoint]
    best: GridFit
    power: int  # of the best
    finished: bool  # whether the best was fitted in time


ScanAll: TypeAlias = Callable[[list[WidthTask]], list[WidthResult | None]]


@dataclass(frozen=True)
class GridSearch:
    model: Learner
    spread: float  # the mean squared distance of the points from their centre
    given_Cs: tuple[float, ...]
    on_step: Callable[[PathPoint], None]

    def run(self, scan_all: ScanAll, at_once: int) -> tuple[GridFit, list[PathPoint]]:
        """The best candidate, and the path in order of gamma and C. A batch holds up to `at_once` widths."""
        settings = self.model.settings
        if gammas := settings.gammas if settings.kernel.has_width else (1.0,):
            widths = [WidthTask(gamma, C_POWERS[0], math.inf, gamma == gammas[0]) for gamma in gammas]
            batches = [widths[at : at + at_once] for at in range(0, len(widths), at_once)]
            results = [result for batch in batches for result in scan_all(batch)]
        else:
            results = self._pruned_widths(scan_all, at_once)
        if not self.given_Cs:
            results.append(self._extended(_best(results)))
        steps = [step for result in results if result for step in result.steps]
        return _best(results).best, sorted(steps, key=lambda step: (step.gamma, step.C))

    def _pruned_widths(self, scan_all: ScanAll, at_once: int) -> list[WidthResult | None]:
        results: dict[int, WidthResult] = {}
        middle = sorted(WIDTHS, key=lambda k: abs(k + 0.25))[:at_once]
        batch = {k: within_grid(self.model.first_power - k) for k in middle}  # each width's first power
        while batch:
            to_beat = min((result.best.score for result in results.values()), default=math.inf)
            widths = [WidthTask(4.0**k / self.spread, power, to_beat, k == 0) for k, power in batch.items()]
            results |= {k: result for k, result in zip(batch, scan_all(widths), strict=True) if result}
            best, batch = _best(list(results.values())), {}
            for end, outward in ((min(results), -1), (max(results), 1)):
                if not self.model.clock.expired and self._is_promising(results, end, outward, best):
                    power = results[end].power  # a narrower kernel needs a smaller C, sometimes by far
                    batch[end + outward] = within_grid(power if outward < 0 else min(power - 1, 1))
        return list(results.values())

    def _extended(self, result: WidthResult) -> WidthResult | None:
        """Larger C for the best width. These fits are the slowest, so they wait until it is known."""
        if result.power < C_POWERS[-1] or self.model.clock.expired:
            return None
        return self.scan_width(WidthTask(result.steps[0].gamma, C_POWERS.stop, result.best.score))

    def _is_promising(
        self, results: dict[int, WidthResult], end: int, outward: int, best: WidthResult
    ) -> bool:
        score = results[end].best.score
        gains = _is_gain(results[end - outward].best.score, score)
        if self.model.handicap and end + outward < USUAL_WIDTH:
            return False
        if end + outward not in WIDTHS:
            return end + outward in FURTHEST_WIDTHS and results[end] is best and gains
        if outward < 0:  # ever wider kernels tend to one linear rule, so nothing lies beyond a flat stretch
            return gains and score <= best.best.score + WORSE
        # A narrower kernel may find structure that all wider ones miss, so go on while nothing is found.
        return best.best.score > 0.9 * self.model.baseline or score <= best.best.score + ENOUGH

    def scan_width(self, width: WidthTask) -> WidthResult | None:
        """None if time ran out before it began."""
        if self.model.clock.expired and not width.required:
            return None
        kernel = replace(self.model.settings.kernel, gamma=width.gamma)
        with self.model.path(kernel) as path:
            scan = _PathScan(self, path, width.gamma)
            if self.given_Cs:
                scan.through(self.given_Cs)
            elif width.first_power not in C_POWERS:
                scan.beyond_edge(self._unit_of_C(kernel), width.to_beat)
            else:
                scan.pruned(self._unit_of_C(kernel), width.first_power, width.to_beat)
        assert scan.best
        return WidthResult(scan.steps, scan.best, scan.power, scan.finished)

    def _unit_of_C(self, kernel: Kernel) -> float:
        """The power of 4 that undoes the scale of the weights and of the kernel."""
        rows = self.model.rows
        scale = float(rows.w @ kernel.diagonal(rows.points)) / len(rows)
        return 4.0 ** -round(math.log(scale, 4)) if scale > 0 else 1.0


class _PathScan:
    """The fits along C at one width, and the best so far."""

    def __init__(self, search: GridSearch, path: RegularisationPath, gamma: float) -> None:
        self.search, self.path, self.gamma = search, path, gamma
        self.steps: list[PathPoint] = []
        self.best: GridFit | None = None
        self.power, self.finished = C_POWERS[0], False

    def through(self, Cs: tuple[float, ...]) -> None:
        for C in Cs:
            self._try(C, C_POWERS[0])
            if self.search.model.clock.expired:
                return

    def pruned(self, unit: float, first: int, to_beat: float) -> None:
        """Raise C until the score levels off, then lower it from the start if the start was best."""
        clock, last, last_gain = self.search.model.clock, math.inf, math.nan
        for power in range(first, C_POWERS.stop):
            score = self._try(unit * 4.0**power, power)
            # Small C gives a flat stretch near the baseline, and a small rise there is no reason to stop.
            has_signal = self.least < self.search.model.baseline - WORSE
            if clock.expired or score > self.least + MUCH_WORSE:
                break
            gain = last - score
            cannot_catch_up = gain < last_gain < math.inf and score - 2 * gain > to_beat
            if has_signal and (cannot_catch_up or not _is_gain(last, score)):
                break
            last, last_gain = score, gain
        for power in range(first - 1, FURTHEST_C_POWERS.start - 1, -1):
            is_hopeless = power not in C_POWERS and self.least > to_beat + MUCH_WORSE
            if self.power != power + 1 or is_hopeless or clock.expired:
                break
            last = self.least
            if not _is_gain(last, self._try(unit * 4.0**power, power)):
                break

    def beyond_edge(self, unit: float, to_beat: float) -> None:
        for power in range(C_POWERS.stop, FURTHEST_C_POWERS.stop):
            score = self._try(unit * 4.0**power, power)
            if not _is_gain(to_beat, score) or self.search.model.clock.expired:
                break
            to_beat = score

    @property
    def least(self) -> float:
        return self.best.score if self.best else math.inf

    def _try(self, C: float, power: int) -> float:
        candidate, narrowing = self.path(C), math.log(self.gamma * self.search.spread, 4) - USUAL_WIDTH
        steps = abs(narrowing) + abs(power + narrowing - USUAL_POWER)
        candidate = replace(candidate, score=candidate.score * math.exp(self.search.model.handicap * steps))
        in_time = not self.search.model.clock.expired
        if in_time or self.best is None:
            self.steps.append(PathPoint(self.gamma, C, candidate.score, candidate.gacv))
            self.search.on_step(self.steps[-1])
            if self.best is None or candidate.score < self.least - TIE:
                self.best, self.power, self.finished = candidate, power, in_time
        return candidate.score


def _is_gain(before: float, after: float) -> bool:
    return before - after > min(ENOUGH, max(SLIGHT, after / 100))


def within_grid(power: int) -> int:
    """A first power of C that leaves room for a second."""
    return min(max(power, C_POWERS[0]), C_POWERS[-2])


def _best(results: list[WidthResult | None]) -> WidthResult:
    """Ties go to the smaller C."""
    done = [result for result in results if result]
    done = [result for result in done if result.finished] or done
    least = min(result.best.score for result in done)
    tied = [result for result in done if result.best.score <= least + TIE]
    return min(tied, key=lambda result: result.best.C)
