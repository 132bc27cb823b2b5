"""The best cards for some rows of a design, in the caller's conditions and weights."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from separatrix.classify.costs import CLEARANCE, CostsAndPriors
from separatrix.classify.measures import as_counts
from separatrix.core.clock import Clock, stop_on_ctrl_c
from separatrix.problem.whole_weights import WholeWeights
from separatrix.scorecards.conditions import Condition, candidates
from separatrix.scorecards.constraints import Constraints
from separatrix.scorecards.curve import Curve
from separatrix.scorecards.solver.risk import UNITS
from separatrix.scorecards.solver.search import best_cards, least_log_loss
from separatrix.scorecards.solver.subsets import Card, Objective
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
    errors: int | float  # on the rows of the fit, by weight
    curve: Curve | None = None  # of a card for risk

    @property
    def loss(self) -> float:
        """What the search minimised."""
        return self.curve.log_loss if self.curve else self.errors

    def totals(self, X: Matrix) -> np.ndarray:
        totals = np.zeros(X.shape[0], np.int64)
        for condition, points in zip(self.conditions, self.points, strict=True):
            totals += points * condition.met(X)
        return totals

    def counts(self, X: Matrix, cases: np.ndarray) -> np.ndarray:
        """(scores from 0 to the highest, 2) the sums of `cases` (2, rows) at each score."""
        totals = self.totals(X)
        return np.column_stack([np.bincount(totals, each, sum(self.points) + 1) for each in cases])

    def summary(self) -> dict[str, Any]:
        return {
            **({"log_loss": self.loss} if self.curve else {}),
            "errors": self.errors,
            "conditions": [condition.text for condition in self.conditions],
            "points": list(self.points),
            "threshold": self.threshold,
        }


@dataclass(frozen=True)
class Ranking:
    """What a search gave, and what its proof covers."""

    cards: tuple[Scorecard, ...]  # the best first
    lower: int | float
    is_optimal: bool
    is_complete: bool  # whether the search for the other cards ended too
    candidates: tuple[str, ...]
    max_conditions: int
    max_points: int
    constraints: Constraints | None = None  # the cards of a file of version 2 were under none
    levels_left_out: int = 0

    @property
    def objective(self) -> Objective:
        return "risk" if self.cards[0].curve else "errors"


class Settings(NamedTuple):
    """What is asked of a card."""

    objective: Objective
    max_conditions: int
    max_points: int
    max_cuts: int | None
    constraints: Constraints


class Search(NamedTuple):
    design: Design
    positive: np.ndarray
    weights: np.ndarray
    costs_priors: CostsAndPriors  # of the negative class and the positive one
    settings: Settings
    threads: int

    def cases(self, rows: np.ndarray) -> np.ndarray:
        """(2, rows) the cases that each row counts as, in the negative class and in the positive one."""
        return as_counts(self.weights[rows]) * [~self.positive[rows], self.positive[rows]]

    def run(self, rows: np.ndarray, clock: Clock, length: int = LISTED) -> tuple[Ranking, bool]:
        """The cards for `rows`, which ascend and have weight, and whether Ctrl-C ended the search."""
        objective, max_conditions, max_points, max_cuts, constraints = self.settings
        X = self.design.matrix if len(rows) == len(self.positive) else self.design.matrix[rows]
        patience, cases = Clock(max(LEAST_SECONDS, 0.8 * clock.remaining)), self.cases(rows)
        conditions, met, rules, left_out, is_whole = candidates(
            self.design, X, cases, max_conditions, max_cuts, constraints, patience
        )
        positive = self.positive[rows]
        costs = self.weights[rows] * self.costs_priors.factors[positive.astype(np.intp)]
        whole = WholeWeights.of(costs if objective == "errors" else self.weights[rows])
        with stop_on_ctrl_c(clock) as pressed:
            shortlist = best_cards(
                met,
                np.where(positive, whole.integers, -whole.integers),
                max_conditions=max_conditions,
                max_points=max_points,
                length=length,
                clock=clock,
                threads=self.threads,
                objective=objective,
                rules=rules,
            )
        unit = float(least_log_loss(*cases.sum(axis=1)) / cases.sum()) / UNITS
        rounding = 2 * unit + 1e-14
        cards = []
        for listed in shortlist.cards:
            card = _with_positive_points(listed, conditions)
            if objective == "risk":
                card = self._with_curve(card, card.counts(X, cases))
            wrong = (card.totals(X) >= card.threshold) != positive
            errors = float(costs[wrong].sum())
            cards.append(replace(card, errors=int(errors) if (costs % 1 == 0).all() else errors))
            if (
                not shortlist.lower * unit - rounding <= card.loss <= listed.loss * unit + rounding
                if card.curve
                else whole.integers[wrong].sum() != listed.loss
            ):
                raise RuntimeError("A card fails its recount. This is a bug in separatrix; please report it.")
        if objective == "risk":
            is_optimal = shortlist.lower == shortlist.cards[0].loss
            lower = cards[0].loss if is_optimal else min(shortlist.lower * unit, cards[0].loss)
        else:
            lower, is_optimal = whole.bound(shortlist.lower, shortlist.cards[0].loss, cards[0].errors)
        if not is_whole:  # the columns that were not reached may give a card without loss
            lower, is_optimal = 0, cards[0].loss == 0
        scope = (
            tuple(condition.text for condition in conditions),
            max_conditions,
            max_points,
            constraints,
            left_out,
        )
        return Ranking(tuple(cards), lower, is_optimal, shortlist.is_complete and is_whole, *scope), bool(
            pressed
        )

    def _with_curve(self, card: Scorecard, counts: np.ndarray) -> Scorecard:
        """The threshold becomes the least score at which the positive class is the cheaper answer."""
        curve = Curve.fit(counts)
        evidence = curve.log_odds(np.arange(len(counts))) + self.costs_priors.shift
        return replace(card, curve=curve, threshold=int(np.count_nonzero(evidence <= CLEARANCE)))


def _with_positive_points(card: Card, conditions: list[Condition]) -> Scorecard:
    """Taking points away for a condition is the same as giving them for its opposite.

    The column with the most points comes first, and its cuts stay together, from the mildest.
    """
    columns: dict[tuple[int, ...], list[tuple[Condition, int]]] = {}
    for j, points in zip(card.conditions, card.points, strict=True):
        condition = conditions[j] if points > 0 else conditions[j].opposite()
        columns.setdefault(condition.columns, []).append((condition, abs(points)))
    lines = [
        line
        for cuts in sorted(columns.values(), key=lambda cuts: -sum(points for _, points in cuts))
        for line in sorted(cuts, key=lambda line: -line[0].cut if line[0].negated else line[0].cut)
    ]
    threshold = card.threshold - sum(min(points, 0) for points in card.points)
    return Scorecard(
        tuple(condition for condition, _ in lines),
        tuple(points for _, points in lines),
        min(max(threshold, 0), card.sum_of_points + 1),
        errors=math.nan,
    )
