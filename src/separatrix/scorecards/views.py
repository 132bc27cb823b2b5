"""A points card's document and its JSON."""

import math
from dataclasses import dataclass
from typing import Any

from separatrix.classify.report import Fit, performance_record
from separatrix.classify.wording import about_missed_class, never_predicts, with_interval
from separatrix.core.errors import either
from separatrix.core.text import cell_text, counted, rounded_amount
from separatrix.document.blocks import Block, Bullets, Document, Folded, Group, Section, SideBySide, Table
from separatrix.scorecards.cards import Scorecard
from separatrix.scorecards.result import CONFIDENCE, FittedCard
from separatrix.scorecards.solver.subsets import NEARLY

Rows = list[tuple[str, ...]]  # a header, then the rows of a table


def document(model: Any, fit: Fit | None, full: bool) -> Document:
    """Without a `fit`, no folds are run for it. A page is meant to print on one sheet."""
    names = [
        fit.class_name(side) if fit else f"class {cell_text(model.classes_[at])}"
        for side, at in enumerate(model._origin.order)
    ]
    said, data, costs = Wording(model._fitted, *names), fit and fit.data, fit.about_costs() if fit else []
    if model._is_interrupted:
        unknown = "Interrupted; this is the best card so far, and its error on new rows was not estimated."
    elif model._trial is not None and not model._is_validated:
        unknown = (
            "Expect more errors on new rows. performance_ estimates them, and logistic_performance_ those "
            "of logistic regression."
        )
    else:
        unknown = (
            "There was no time to estimate the error on new rows."
            if data
            else "Expect more errors on new rows."
        )
    points, risks, candidates = (
        Table(said.points(), left=0, wraps=True),
        Table(said.risks(), left=0),
        said.fitted.found.candidates,
    )
    card = SideBySide(Group(said.rule(), points), Group(risks, said.about_risks()))
    where = either("The candidates are in candidates_.", "--json and --report list the candidates.")
    quality: list[Block] = [
        said.bounds() if full else f"{said.bounds()} {where}",
        Group(said.held_out() or unknown, Table(said.measures())),
        said.about_missed_class(),
        Group(said.about_alternatives(), Table(said.alternatives(), left=0, wraps=True)),
    ]
    if not full:
        opening = Group(f"Data: {data.size}.", *costs) if data else ""
        return Document("A scorecard", [Section("The card", [opening, card, *quality])])
    folded = [Folded(f"The {counted(len(candidates), 'candidate')}", ["; ".join(candidates)])]
    folded += [Folded("How the data were read", [Bullets(data.notes)])] if data and data.notes else []
    sections = [
        Section("The card", [SideBySide(Group(points, said.about_risks()), risks)]),
        Section("How good it is", [*quality, *folded]),
    ]
    title, subtitle = (
        (data.title("A scorecard", "for"), " ".join([f"{data.size}.", *costs]))
        if data
        else ("A scorecard", "")
    )
    return Document(title, sections, subtitle, said.rule(), is_compact=True)


def record(fitted: FittedCard) -> dict[str, Any]:
    held = fitted.held_out
    best, *others = (card.summary() for card in fitted.found.cards)
    risks = {name: column.tolist() for name, column in fitted.risks().items()}
    return {
        "lower": fitted.found.lower,
        "upper": best.pop("errors"),
        "is_optimal": fitted.found.is_optimal,
        **best,
        "risks": [dict(zip(risks, row, strict=True)) for row in zip(*risks.values(), strict=True)],
        "max_conditions": fitted.found.max_conditions,
        "max_points": fitted.found.max_points,
        "candidates": fitted.found.candidates,
        "alternatives": others,
        "held_out": held and held.summary() | {"logistic": performance_record(held.logistic)},
    }


@dataclass(frozen=True)
class Wording:
    fitted: FittedCard
    negative: str  # a class's name within a sentence
    positive: str

    def rule(self) -> str:
        card = self.fitted.card
        if not card.conditions:
            return f"No card was found that beats always predicting {self._constant(card)}."
        return (
            f"Add up the points. Predict {self.positive} at a score of {card.threshold} or more, "
            f"and otherwise {self.negative}."
        )

    def points(self) -> Rows:
        card = self.fitted.card
        rows: Rows = [(str(p), c.text) for c, p in zip(card.conditions, card.points, strict=True)]
        return [("Points", "Condition"), *rows] if rows else []

    def risks(self) -> Rows:
        rows: Rows = [("Score", "Cases", self.positive, "Risk", f"{CONFIDENCE:.0%} interval")]
        for score, cases, positives, *shares in zip(*self.fitted.risks().values(), strict=True):
            risk, lower, upper = map(_percent, shares)
            rows.append(
                (str(score), rounded_amount(cases), rounded_amount(positives), risk, f"{lower} to {upper}")
            )
        return rows

    def about_risks(self) -> str:
        said = (
            "The points were chosen for the threshold, so the risks need not rise at every step. "
            "They are those of the rows that chose the card: expect milder ones on new rows."
        )
        if (self.fitted.costs_priors.to_population != 1).any():
            said += (
                f" They are for a population with {_percent(self.fitted.costs_priors.priors[1])} positives."
            )
        return said

    def bounds(self) -> str:
        found, costs_priors = self.fitted.found, self.fitted.costs_priors
        weighted = ", weighted by the costs and priors" if (costs_priors.factors != 1).any() else ""
        points = "1 point" if found.max_points == 1 else f"1 to {found.max_points} points"
        scope = (
            f"with at most {counted(found.max_conditions, 'condition')} of {points} each, "
            f"chosen from {counted(len(found.candidates), 'candidate')} or their opposites"
        )
        lower = rounded_amount(found.lower)
        claim = (
            f"This is proved to be the fewest for any card {scope}."
            if found.is_optimal
            else f"This is not proved to be the fewest. Any card {scope}, makes at least {lower}."
        )
        return f"Errors on these rows{weighted}: {rounded_amount(self.fitted.card.errors)}. {claim}"

    def held_out(self) -> str:
        """The comparison, then how far to trust it. Empty without folds."""
        if (held := self.fitted.held_out) is None:
            return ""
        costs_priors, names = self.fitted.costs_priors, (self.negative, self.positive)
        card, logistic = held.card, held.logistic
        said = (
            f"Error on held-out rows: {card.error.value:.1%}, against {logistic.error.value:.1%} for "
            f"logistic regression on all columns and {costs_priors.priors.min():.1%} for always predicting "
            f"{names[costs_priors.priors.argmax()]}."
        )
        doubt = f"{100 * held.standard_error:.1f} percentage points"
        if (costs_priors.costs != 1).any():
            losses, doubt = costs_priors.costs * costs_priors.priors, f"{held.standard_error:.2g} in cost"
            said += (
                f" Cost per case: {card.cost.value:.3g}, against {logistic.cost.value:.3g} for logistic "
                f"regression and {losses.min():.3g} for always predicting {names[losses.argmax()]}."
            )
        chose = (
            "the same conditions" if held.different_cards == 1 else f"{held.different_cards} different cards"
        )
        said += (
            f" The difference from logistic regression has a standard error of about {doubt}. "
            f"The search was repeated in {counted(held.folds, 'fold')}"
        )
        said += f", which chose {chose}." if held.folds > 1 else "."
        return f"{said} In {held.unproved} of them it ended without a proof." if held.unproved else said

    def measures(self) -> Rows:
        """The held-out measures of the card and of logistic regression, with their intervals."""
        if (held := self.fitted.held_out) is None or math.isnan(held.card.error.lower):
            return []
        rows: Rows = [(f"Held out ({CONFIDENCE:.0%} interval)", "Card", "Logistic regression")]
        for name, field, style in [
            ("Error", "error", ".1%"),
            ("Sensitivity", "sensitivity", ".1%"),
            ("Specificity", "specificity", ".1%"),
            ("AUC", "auc", ".2f"),
        ]:
            rows.append(
                (name, *(with_interval(getattr(each, field), style) for each in (held.card, held.logistic)))
            )
        return rows

    def about_missed_class(self) -> str:
        """Says so if the card never predicts a class, or misses nearly all of its held-out cases."""
        card, held = self.fitted.card, self.fitted.held_out
        if not card.conditions:
            return never_predicts("This card", self.positive if card.threshold > 0 else self.negative)
        return about_missed_class(held.card, self.negative, self.positive) if held else ""

    def about_alternatives(self) -> str:
        found, near = self.fitted.found, f"within {1 / NEARLY['errors']:.0%} of its errors"
        if len(found.cards) == 1:
            return f"No card on other conditions {'comes' if found.is_complete else 'was found'} {near}."
        which = "The next best cards" if found.is_complete else "Other cards that were found in the time"
        return f"{which}, {near}:"

    def alternatives(self) -> Rows:
        rows: Rows = [
            (rounded_amount(card.errors), str(card.threshold) if card.points else "-", self._in_a_line(card))
            for card in self.fitted.found.cards[1:]
        ]
        return [("Errors", "Threshold", "Conditions (points)"), *rows] if rows else []

    def _in_a_line(self, card: Scorecard) -> str:
        parts = [f"{c.text} ({p})" for c, p in zip(card.conditions, card.points, strict=True)]
        return ", ".join(parts) or f"none: always predict {self._constant(card)}"

    def _constant(self, card: Scorecard) -> str:
        return self.negative if card.threshold > 0 else self.positive


def _percent(share: float) -> str:
    """Whole percents, with more digits where a share would otherwise look like none or all."""
    if 0 < share < 0.095:
        return f"{100 * share:.2g}%"
    return f"{share:.1%}" if 0.99 < share < 1 else f"{share:.0%}"
