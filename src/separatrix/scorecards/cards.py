"""The best cards for some rows of a design, in the caller's conditions and weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.clock import Clock, stop_on_ctrl_c
from separatrix.problem.whole_weights import WholeWeights
from separatrix.scorecards.conditions import Condition, candidates
from separatrix.scorecards.solver.search import best_cards
from separatrix.scorecards.solver.subsets import Card
from separatrix.table.design import Design
from separatrix.table.inputs import Matrix

LEAST_SECONDS = 0.5  # for the candidates, so that an ordinary table has them all under any time limit
LISTED = 6  # the best card and five that are nearly as good


@dataclass(frozen=True)
class Scorecard:
    """The positive class where the points of the conditions met, all above 0, reach the threshold."""

    conditions: tuple[Condition, ...]
    points: tuple[int, ...]
    threshold: int
    errors: float  # on the rows of the fit, by weight

    def totals(self, X: Matrix) -> np.ndarray:
        totals = np.zeros(X.shape[0], np.int64)
        for condition, points in zip(self.conditions, self.points, strict=True):
            totals += points * condition.met(X)
        return totals

    def summary(self) -> dict[str, Any]:
        return {
            "errors": self.errors,
            "conditions": [condition.text for condition in self.conditions],
            "points": list(self.points),
            "threshold": self.threshold,
        }


@dataclass(frozen=True)
class Found:
    cards: tuple[Scorecard, ...]  # the best first
    lower: float
    is_optimal: bool
    is_complete: bool  # whether the search for the other cards ended too
    candidates: tuple[str, ...]
    max_conditions: int
    max_points: int


class Search(NamedTuple):
    """A design's rows, and what is asked of a card."""

    design: Design
    positive: np.ndarray
    weights: np.ndarray
    factors: np.ndarray  # (2,) of the negative class and the positive one
    max_conditions: int
    max_points: int
    max_cuts: int
    threads: int

    def run(self, rows: np.ndarray, clock: Clock, length: int = LISTED) -> tuple[Found, bool]:
        """The cards for `rows`, which ascend and have weight, and whether Ctrl-C ended the search."""
        X = self.design.matrix if len(rows) == len(self.positive) else self.design.matrix[rows]
        patience = Clock(max(LEAST_SECONDS, 0.8 * clock.remaining))
        conditions, met, is_whole = candidates(self.design, X, self.weights[rows], self.max_cuts, patience)
        positive = self.positive[rows]
        weights = self.weights[rows] * self.factors[positive.astype(np.intp)]
        whole = WholeWeights.of(weights)
        with stop_on_ctrl_c(clock) as pressed:
            shortlist = best_cards(
                met,
                np.where(positive, whole.integers, -whole.integers),
                max_conditions=self.max_conditions,
                max_points=self.max_points,
                length=length,
                clock=clock,
                threads=self.threads,
            )
        cards = []
        for card in shortlist.cards:
            wrong = (met[:, card.conditions] @ np.array(card.points, int) >= card.threshold) != positive
            if whole.integers[wrong].sum() != card.loss:
                raise RuntimeError("A card fails its recount. This is a bug in separatrix; please report it.")
            errors = card.loss if whole.exact and whole.unit == 1 else float(weights[wrong].sum())
            cards.append(_with_positive_points(card, conditions, errors))
        lower, is_optimal = whole.bound(shortlist.lower, shortlist.cards[0].loss, cards[0].errors)
        if not is_whole:  # the columns that were not reached may give a card without errors
            lower, is_optimal = 0, cards[0].errors == 0
        texts = tuple(condition.text for condition in conditions)
        limits = self.max_conditions, self.max_points
        return Found(
            tuple(cards), lower, is_optimal, shortlist.is_complete and is_whole, texts, *limits
        ), bool(pressed)


def _with_positive_points(card: Card, conditions: list[Condition], errors: float) -> Scorecard:
    """Taking points away for a condition is the same as giving them for its opposite. The most come first."""
    lines = sorted(zip(card.conditions, card.points, strict=True), key=lambda line: -abs(line[1]))
    return Scorecard(
        tuple(conditions[j] if points > 0 else conditions[j].opposite() for j, points in lines),
        tuple(abs(points) for _, points in lines),
        card.threshold - sum(min(points, 0) for points in card.points),
        errors,
    )
