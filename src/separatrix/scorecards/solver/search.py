"""The card with the least weight of errors or the least log loss, with both bounds at any time.

A local search finds a good card. Then every set of conditions is examined, the smaller sets first. If half
of the time passes without a proof, the search bounds the sets that are left, and goes on with the best card
as its only aim.

The shortlist holds the best card of each set of conditions, if it beats every card on a part of that set.
A finished search gives the same list on any number of threads.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import xlogy

from separatrix.core.clock import Clock
from separatrix.core.tasks import Task
from separatrix.core.threads import Pipeline
from separatrix.scorecards.solver.bitsets import WORD, Bitsets
from separatrix.scorecards.solver.points import NO_LIMIT
from separatrix.scorecards.solver.risk import UNITS
from separatrix.scorecards.solver.rules import Rules
from separatrix.scorecards.solver.subsets import Card, Goal, Objective, scan

TASK_WORDS = 1e8  # a task counts the bits of at most about this many words, in some 20 ms
GROUPED_FROM = 4 * WORD  # with this many rows of each weight, a task sorts them by its own prefixes
LOCAL_SHARE, LISTING_SHARE, BOUNDING_SHARE = 0.25, 0.5, 0.6  # of the time that is left when each begins


@dataclass(frozen=True)
class Shortlist:
    cards: list[Card]  # the best first
    lower: int  # no card has a smaller loss
    is_complete: bool  # whether the list is sure to hold the first cards of all, in their order


def best_cards(
    met: np.ndarray,
    signed: np.ndarray,
    *,
    max_conditions: int,
    max_points: int,
    length: int,
    clock: Clock,
    threads: int,
    objective: Objective = "errors",
    rules: Rules | None = None,
) -> Shortlist:
    """Up to `length` cards over the columns of `met` (rows, conditions), which is boolean.

    `signed` (rows,) holds whole weights, negative in the first class, whose sizes add up to under 2**52.
    A log loss is rounded to a whole number, of which the card with no conditions has `UNITS`.
    """
    null = float(least_log_loss(*_by_class(signed).sum(axis=1)))
    rules = Rules.none(met.shape[1]) if rules is None else rules
    goal = Goal(objective if null else "errors", null / UNITS, max_points, rules)  # one class has no loss
    search = _Search(met, signed, min(max_conditions, met.shape[1]), goal, length, threads)
    search.search_locally(clock.part(LOCAL_SHARE * clock.remaining))
    if search.examine(clock.part(LISTING_SHARE * clock.remaining)):
        return Shortlist(search.cards(), search.best.loss, True)
    lower = max(_inseparable(met, signed, goal), search.bound(clock.part(BOUNDING_SHARE * clock.remaining)))
    search.aim = 1
    if lower >= search.best.loss or search.examine(clock):
        lower = search.best.loss
    return Shortlist(search.cards(), min(lower, search.best.loss), False)


def least_log_loss(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The log loss of each cell at its observed risk, from its weights of the two classes."""
    both = np.maximum(first + second, np.finfo(float).tiny)
    return -xlogy(first, first / both) - xlogy(second, second / both)


class _Search:
    def __init__(
        self, met: np.ndarray, signed: np.ndarray, k: int, goal: Goal, length: int, threads: int
    ) -> None:
        self.k, self.goal, self.threads = k, goal, threads
        self.length = self.aim = length  # of the list that is returned, and of the one that is sought
        self.table = Bitsets.of(met, signed, _most_promising_first(met, signed))
        smallest = _smallest_cards(met, signed, goal, self.table.names)
        self.listed = self._shortlist(smallest)  # from the exhaustive search
        self.guesses = self.listed[:1]  # from the local search
        self.size, self.done = 2, 0  # all smaller sets are examined, and those of this many prefixes

    @property
    def best(self) -> Card:
        return min(self.listed[0], self.guesses[0])

    def cards(self) -> list[Card]:
        return self._shortlist(self.listed + self.guesses)

    def search_locally(self, clock: Clock) -> None:
        """Replace any two conditions of the best card while that helps, for one size after another."""
        column = np.argsort(self.table.names).tolist()
        tried: set[tuple[int, ...]] = set()
        for size in [*range(2, self.k + 1), *range(self.k - 1, 2, -1)]:
            while not clock.expired:
                own = [column[name] for name in self.best.conditions]
                pool = own + [j for j in range(size) if j not in own][: max(0, size - 1 - len(own))]
                fresh = sorted(set(itertools.combinations(sorted(pool), size - 2)) - tried)
                if not fresh:
                    break
                tried.update(fresh)
                batches = self._batches(iter(fresh), size, math.comb(len(column), 2))
                self._scan(batches, clock, self.guesses, 1, NO_LIMIT, anywhere=True)

    def examine(self, clock: Clock) -> bool:
        """Go on with the exhaustive search. Returns whether it has ended."""
        while self.size <= self.k:
            # A guess may shorten the search only once no smaller card can push it off the list.
            seeds = [card for card in self.guesses if card.size == self.size]
            self.listed = self._shortlist(self.listed + seeds)
            ceiling = self.goal.near(self.best.loss) if self.aim > 1 else self.best.loss
            batches = self._remaining(self.size, self.done)
            self.done += self._scan(batches, clock, self.listed, self.aim, ceiling)[0]
            if self.done < self._prefix_count(self.size):
                return False
            self.size, self.done = self.size + 1, 0
        return True

    def bound(self, clock: Clock) -> int:
        """A bound on the cards not yet examined, or 0 if time runs out. A set bounds all its parts too."""
        done = self.done if self.size == self.k else 0
        count, least = self._scan(self._remaining(self.k, done), clock, self.guesses, 1, ceiling=-1)
        return least if done + count == self._prefix_count(self.k) else 0

    def _prefix_count(self, size: int) -> int:
        return math.comb(len(self.table.names) - 2, size - 2)

    def _remaining(self, size: int, done: int) -> Iterator[np.ndarray]:
        prefixes = itertools.combinations(range(len(self.table.names) - 2), size - 2)
        pairs = math.comb(len(self.table.names), size) / self._prefix_count(size)
        return self._batches(itertools.islice(prefixes, done, None), size, pairs)

    def _batches(self, prefixes: Iterator[tuple[int, ...]], size: int, pairs: float) -> Iterator[np.ndarray]:
        words = pairs * (len(self.table.used) * min(1 << (size - 2), WORD) + (1 << size))
        for first in prefixes:
            rest = itertools.chain.from_iterable(itertools.islice(prefixes, int(TASK_WORDS / words)))
            batch = np.fromiter(itertools.chain(first, rest), np.int64)
            yield batch.reshape(-1 if first else 1, len(first))

    def _scan(
        self,
        batches: Iterator[np.ndarray],
        clock: Clock,
        cards: list[Card],
        aim: int,
        ceiling: int,
        *,
        anywhere: bool = False,
    ) -> tuple[int, int]:
        """Improve `cards` on threads. Returns how many prefixes in a row were finished, and their bound."""
        clock = clock.part(math.inf)  # a pipeline stops its clock when it closes
        improved: deque[list[Card]] = deque()  # from all tasks, even those that were cut short
        finished: list[tuple[int, int]] = []

        def run(prefixes: np.ndarray, known: list[Card], table: Bitsets, stop: np.ndarray) -> tuple[int, int]:
            if prefixes.size and len(table.met) > GROUPED_FROM * len(np.unique(table.weights)):
                table = table.grouped_by(list(dict.fromkeys(prefixes.T.ravel().tolist())))
            better, least = scan(
                table,
                prefixes,
                known,
                length=aim,
                ceiling=ceiling,
                goal=self.goal,
                anywhere=anywhere,
                stop=stop,
            )
            improved.append(better)
            return len(prefixes), least

        def finish(result: tuple[int, int]) -> float:
            if not clock.flag[0]:  # or else the task may have been cut short
                finished.append(result)
            return 0.0

        def gather() -> None:
            while improved:
                cards[:] = self._shortlist(cards + improved.popleft())

        pipeline = Pipeline(self.threads, self.table, clock, lambda: None)
        try:
            while not clock.expired:
                for batch in itertools.islice(batches, self.threads + 1 - len(pipeline)):
                    pipeline.add(Task(partial(run, batch, cards[:]), finish), is_brief=False)
                if not len(pipeline):
                    break
                pipeline.finish_next()
                gather()
        finally:
            pipeline.close()
        gather()
        return sum(count for count, _ in finished), min((least for _, least in finished), default=NO_LIMIT)

    def _shortlist(self, cards: Iterable[Card]) -> list[Card]:
        kept: list[Card] = []
        for card in sorted(set(cards)):
            if len(kept) == self.length or (kept and card.loss > self.goal.near(kept[0].loss)):
                break
            if not any(other.makes_needless(card) for other in kept):
                kept.append(card)
        return kept


def _by_class(signed: np.ndarray) -> np.ndarray:
    """(2, rows) each row's weight in the first class and in the second."""
    return np.maximum([-signed, signed], 0)


def _smallest_cards(met: np.ndarray, signed: np.ndarray, goal: Goal, ranking: np.ndarray) -> Iterator[Card]:
    """The cards of one condition, and one that has only what is required and treats all rows alike."""
    rules, is_risk, weights = goal.rules, goal.objective == "risk", _by_class(signed)
    first, second = weights.sum(axis=1).tolist()
    constant = UNITS if is_risk else min(first, second)
    bits, at = np.unique(rules.required[ranking], return_index=True)
    needed = tuple(sorted(ranking[at[bits > 0]].tolist()))
    points = tuple(int(rules.signs[j]) or 1 for j in needed)
    size, threshold = len(needed), len(needed) + 1 if second <= first else -len(needed)
    yield Card(constant, size, size, needed, points, 0 if is_risk else threshold)

    inside = np.einsum("ci,ij->cj", weights, met)
    losses = least_log_loss(*inside) + least_log_loss(first - inside[0], second - inside[1])
    for j in np.flatnonzero(rules.required == rules.all_required).tolist():
        of_first, of_second = inside[:, j].tolist()
        if is_risk:
            sign = 1 if of_second * first >= of_first * second else -1
            cards = [Card(round(losses[j] / goal.unit), 1, 1, (j,), (sign,), 0)]
        else:
            net = of_second - of_first
            cards = [Card(second - net, 1, 1, (j,), (1,), 1), Card(first + net, 1, 1, (j,), (-1,), 0)]
        yield from (card for card in cards if card.points[0] != -rules.signs[j] and card.loss < constant)


def _most_promising_first(met: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """The conditions by the size of their correlation with the class."""
    weight = max(1, np.abs(signed).sum())
    share = np.einsum("i,ij->j", np.abs(signed), met) / weight
    covariance = (np.einsum("i,ij->j", signed, met) - share * signed.sum()) / weight
    return np.argsort(-np.abs(covariance) / np.sqrt(share * (1 - share) + 1e-300), kind="stable")


def _inseparable(met: np.ndarray, signed: np.ndarray, goal: Goal) -> int:
    """The loss among rows that meet the same conditions, which no card avoids."""
    packed = np.ascontiguousarray(np.packbits(met, axis=1))
    pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    first, second = (np.bincount(pattern, weights) for weights in _by_class(signed))
    if goal.objective == "risk":
        return int(least_log_loss(first, second).sum() / goal.unit)
    return int(np.minimum(first, second).sum())
