"""The pruned search over the kernel's width and C.

The grid is gamma = 4^k / spread for k in WIDTHS, by C = 4^j for j in RUNGS. It grows past an edge that
holds the best point. Each width is walked along C, and widths go out in waves that depend on
the scores alone, so any number of threads gives the same path.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

from separatrix.core.clock import Clock
from separatrix.solvers.kernel.fits import Candidate, Ladder, Model, Settings
from separatrix.solvers.kernel.functions import Kernel

WIDTHS, FURTHEST_WIDTHS = range(-3, 3), range(-8, 8)
RUNGS, FURTHEST_RUNGS = range(-2, 6), range(-8, 11)
SLIGHT, WORSE, MUCH_WORSE = 0.0002, 0.002, 0.01  # differences in score
TIE = 1e-9


@dataclass(frozen=True)
class Step:
    """A line of the tuning path."""

    gamma: float
    C: float
    score: float
    gacv: float


@dataclass(frozen=True)
class Width:
    """One width to walk along C. It and its `Walk` are plain data, so they may cross processes."""

    gamma: float
    first_rung: int
    to_beat: float  # the best score at other widths
    required: bool = False  # whether to fit a candidate even when time has run out


@dataclass(frozen=True)
class Walk:
    """What was tried at one width."""

    steps: list[Step]
    best: Candidate
    rung: int  # of the best
    finished: bool  # whether the best was fitted in time


WalkAll: TypeAlias = Callable[[list[Width]], list[Walk | None]]


@dataclass(frozen=True)
class Search:
    model: Model
    settings: Settings
    spread: float  # the mean squared distance of the points from their centre
    given_Cs: tuple[float, ...]
    clock: Clock
    on_step: Callable[[Step], None]

    def run(self, walk_all: WalkAll, lanes: int) -> tuple[Candidate, list[Step]]:
        """The best candidate, and the path in order of gamma and C. A wave holds up to `lanes` widths."""
        gammas = self.settings.gammas if self.settings.kernel.has_width else (1.0,)
        walks = (
            self._listed_widths(gammas, walk_all, lanes) if gammas else self._pruned_widths(walk_all, lanes)
        )
        if not self.given_Cs:
            walks.append(self._extended(_best(walks)))
        steps = [step for walk in walks if walk for step in walk.steps]
        return _best(walks).best, sorted(steps, key=lambda step: (step.gamma, step.C))

    def _listed_widths(self, gammas: tuple[float, ...], walk_all: WalkAll, lanes: int) -> list[Walk | None]:
        widths = [Width(gamma, RUNGS[0], math.inf, gamma == gammas[0]) for gamma in gammas]
        return [walk for at in range(0, len(widths), lanes) for walk in walk_all(widths[at : at + lanes])]

    def _pruned_widths(self, walk_all: WalkAll, lanes: int) -> list[Walk | None]:
        walks: dict[int, Walk] = {}
        middle = sorted(WIDTHS, key=lambda k: abs(k + 0.25))[:lanes]
        wave = dict.fromkeys(middle, RUNGS[0])  # each width's first rung
        while wave:
            to_beat = min((walk.best.score for walk in walks.values()), default=math.inf)
            widths = [Width(4.0**k / self.spread, rung, to_beat, k == 0) for k, rung in wave.items()]
            walks |= {k: walk for k, walk in zip(wave, walk_all(widths), strict=True) if walk}
            best, wave = _best(list(walks.values())), {}
            for end, outward in ((min(walks), -1), (max(walks), 1)):
                if not self.clock.expired and self._is_promising(walks, end, outward, best):
                    wave[end + outward] = max(RUNGS[0], min(walks[end].rung, RUNGS[-1]) - 2 + (outward < 0))
        return list(walks.values())

    def _extended(self, walk: Walk) -> Walk | None:
        """Larger C for the best width. These fits are the slowest, so they wait until it is known."""
        if walk.rung < RUNGS[-1] or self.clock.expired:
            return None
        return self.walk(Width(walk.steps[0].gamma, RUNGS.stop, walk.best.score))

    def _is_promising(self, walks: dict[int, Walk], end: int, outward: int, best: Walk) -> bool:
        score = walks[end].best.score
        if end + outward not in WIDTHS:
            gains = score < walks[end - outward].best.score - SLIGHT
            return end + outward in FURTHEST_WIDTHS and walks[end] is best and gains
        # Fine structure shows only at narrow widths, so scores near the baseline rule nothing out.
        nothing_found = outward > 0 and best.best.score > 0.9 * self.model.baseline
        return end == 0 or nothing_found or score <= best.best.score + WORSE

    def walk(self, width: Width) -> Walk | None:
        """None if time ran out before it began."""
        if self.clock.expired and not width.required:
            return None
        kernel = replace(self.settings.kernel, gamma=width.gamma)
        with self.model.ladder(kernel) as ladder:
            climb = _Climb(self, ladder, width.gamma)
            if self.given_Cs:
                climb.through(self.given_Cs)
            elif width.first_rung not in RUNGS:
                climb.beyond_edge(self._unit_of_C(kernel), width.to_beat)
            else:
                climb.pruned(self._unit_of_C(kernel), width.first_rung, width.to_beat)
        assert climb.best
        return Walk(climb.steps, climb.best, climb.rung, climb.finished)

    def _unit_of_C(self, kernel: Kernel) -> float:
        """The power of 4 that undoes the scale of the weights and of the kernel."""
        rows = self.model.rows
        scale = float(rows.w @ kernel.diagonal(rows.points)) / len(rows)
        return 4.0 ** -round(math.log(scale, 4)) if scale > 0 else 1.0


class _Climb:
    def __init__(self, search: Search, ladder: Ladder, gamma: float) -> None:
        self.search, self.ladder, self.gamma = search, ladder, gamma
        self.steps: list[Step] = []
        self.best: Candidate | None = None
        self.rung, self.finished = RUNGS[0], False

    def through(self, Cs: tuple[float, ...]) -> None:
        for C in Cs:
            self._try(C, RUNGS[0])
            if self.search.clock.expired:
                return

    def pruned(self, unit: float, first: int, to_beat: float) -> None:
        """Raise C until the score turns, then lower it from the start if the start was best."""
        clock, last = self.search.clock, math.nan
        for rung in range(first, RUNGS.stop):
            score = self._try(unit * 4.0**rung, rung)
            # Small C gives a flat stretch near the baseline, and a wobble there is no reason to stop.
            has_signal = self.least < self.search.model.baseline - WORSE
            if clock.expired or score > self.least + (WORSE if has_signal else MUCH_WORSE):
                break
            if has_signal and abs(score - last) <= TIE:  # no bound binds, so C no longer matters
                break
            last = score
        for rung in range(first - 1, FURTHEST_RUNGS.start - 1, -1):
            is_hopeless = rung not in RUNGS and self.least > to_beat + MUCH_WORSE
            if self.rung != rung + 1 or is_hopeless or clock.expired:
                break
            self._try(unit * 4.0**rung, rung)

    def beyond_edge(self, unit: float, to_beat: float) -> None:
        for rung in range(RUNGS.stop, FURTHEST_RUNGS.stop):
            score = self._try(unit * 4.0**rung, rung)
            if score > to_beat - SLIGHT or self.search.clock.expired:
                break
            to_beat = score

    @property
    def least(self) -> float:
        return self.best.score if self.best else math.inf

    def _try(self, C: float, rung: int) -> float:
        candidate = self.ladder(C)
        in_time = not self.search.clock.expired
        if in_time or self.best is None:
            self.steps.append(Step(self.gamma, C, candidate.score, candidate.gacv))
            self.search.on_step(self.steps[-1])
            if self.best is None or candidate.score < self.least - TIE:
                self.best, self.rung, self.finished = candidate, rung, in_time
        return candidate.score


def _best(walks: list[Walk | None]) -> Walk:
    """Ties go to the smaller C."""
    done = [walk for walk in walks if walk]
    done = [walk for walk in done if walk.finished] or done
    least = min(walk.best.score for walk in done)
    return min((walk for walk in done if walk.best.score <= least + TIE), key=lambda walk: walk.best.C)
