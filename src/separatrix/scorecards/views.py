"""A points card's document and its JSON."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from separatrix.classify.report import ReportedModel, performance_record
from separatrix.classify.wording import about_missed_class, never_predicts, with_interval
from separatrix.core.errors import either, option
from separatrix.core.text import cell_text, counted, date_text, listing, rounded_amount
from separatrix.document.blocks import Block, Bullets, Document, Folded, Group, Section, SideBySide, Table
from separatrix.scorecards.cards import Scorecard
from separatrix.scorecards.result import CONFIDENCE, FittedCard
from separatrix.scorecards.solver.risk import UNITS
from separatrix.scorecards.solver.subsets import NEARLY
from separatrix.table.coding import Coding
from separatrix.table.filling import GAP_LEVEL

Rows = list[tuple[str, ...]]  # a header, then the rows of a table


def document(model: Any, fit: ReportedModel | None, full: bool) -> Document:
    """Without a `fit`, no folds are run for it. A page is meant to print on one sheet."""
    outcome = f"{model._origin.target} =" if model._origin.target else "class"
    names = [
        fit.class_name(side) if fit else f"{outcome} {cell_text(model.classes_[at])}"
        for side, at in enumerate(model._origin.order)
    ]
    said, data, costs = Wording(model._fitted, *names), fit and fit.data, fit.about_costs() if fit else []
    if model._is_interrupted:
        unknown = "Interrupted; this is the best card so far, and its error on new rows was not estimated."
    elif model._trial is not None and not model._is_validated:
        unknown = (
            "Expect it to do worse on new rows. performance_ says how well, and logistic_performance_ how "
            "well logistic regression does."
        )
    else:
        unknown = (
            "There was no time to estimate the error on new rows."
            if data
            else "Expect it to do worse on new rows."
        )
    points, risks, candidates = (
        Table(said.points(), left=0, wraps=True),
        Table(said.risks(), left=0),
        said.fitted.ranking.candidates,
    )
    gaps = _about_gaps(model._used_coding())
    card = SideBySide(Group(said.rule(), points, gaps), Group(risks, said.about_risks()))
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
        Section("The card", [SideBySide(Group(points, said.about_risks()), risks), gaps]),
        Section("How good it is", [*quality, *folded]),
    ]
    title, subtitle = (
        (data.title("A scorecard", "for"), " ".join([f"{data.size}.", *costs]))
        if data
        else ("A scorecard", "")
    )
    return Document(title, sections, subtitle, said.rule(), is_compact=True)


def _about_gaps(coding: Coding) -> str:
    """What stands for a missing value, in the card's columns whose conditions do not say where it goes."""
    parts = []
    for term in coding.needed_terms:
        is_said = GAP_LEVEL in term.levels or (term.has_indicator and coding.formula is None)
        if term.fill is not None and not is_said:
            value = (
                term.levels[int(term.fill)]
                if term.levels
                else (date_text if term.kind == "date" else "{:.6g}".format)(term.fill)
            )
            parts.append(f"{value} for {term.column}")
    if not parts:
        return ""
    return f"A missing value counts as the median or the commonest level: {', '.join(parts)}."


def record(fitted: FittedCard) -> dict[str, Any]:
    held = fitted.held_out
    best, *others = (card.summary() for card in fitted.ranking.cards)
    risks = {name: column.tolist() for name, column in fitted.risks().items()}
    return {
        "objective": fitted.ranking.objective,
        "lower": fitted.ranking.lower,
        "upper": fitted.card.loss,
        "is_optimal": fitted.ranking.is_optimal,
        **best,
        "curve": dict(zip(("intercept", "slope"), fitted.curve, strict=True)) if fitted.curve else None,
        "risks": [dict(zip(risks, row, strict=True)) for row in zip(*risks.values(), strict=True)],
        "max_conditions": fitted.ranking.max_conditions,
        "max_points": fitted.ranking.max_points,
        "constraints": fitted.ranking.constraints and asdict(fitted.ranking.constraints),
        "candidates": fitted.ranking.candidates,
        "levels_left_out": fitted.ranking.levels_left_out,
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
            rival = (
                "giving all rows the same risk" if card.curve else f"always predicting {self._constant(card)}"
            )
            return f"No card was found that beats {rival}."
        if card.curve:
            return f"Add up the points, and read the fitted risk of {self.positive} at that score."
        return (
            f"Add up the points. Predict {self.positive} at a score of {card.threshold} or more, "
            f"and otherwise {self.negative}."
        )

    def points(self) -> Rows:
        card = self.fitted.card
        rows: Rows = [(str(p), c.text) for c, p in zip(card.conditions, card.points, strict=True)]
        return [("Points", "Condition"), *rows] if rows else []

    def risks(self) -> Rows:
        fitted, observed = (["Fitted risk"], "Observed") if self.fitted.card.curve else ([], "Risk")
        rows: Rows = [("Score", *fitted, "Cases", self.positive, observed, f"{CONFIDENCE:.0%} interval")]
        for score, cases, positives, *shares in zip(*self.fitted.risks().values(), strict=True):
            risk, lower, upper, *fitted = map(_percent, shares)
            counts = rounded_amount(cases), rounded_amount(positives)
            rows.append((str(score), *fitted, *counts, risk, f"{lower} to {upper}"))
        return rows

    def about_risks(self) -> str:
        if (curve := self.fitted.curve) is None:
            said = "The points were chosen for the threshold, so the risks need not rise at every step. They"
        else:
            said = f"The fitted log odds are {curve[0]:.4g} + {curve[1]:.4g} * score. "
            if self.fitted.card.curve and self.fitted.card.curve.is_separated:
                said += (
                    "The score separates the classes, so the likeliest curve would be a step; this one is "
                    "fitted to softened labels. "
                )
            said += "The risks"
        said += " are those of the rows that chose the card: expect milder ones on new rows."
        if (self.fitted.costs_priors.to_population != 1).any():
            said += (
                f" They are for a population with {_percent(self.fitted.costs_priors.priors[1])} positives."
            )
        return said

    def bounds(self) -> str:
        ranking, costs_priors = self.fitted.ranking, self.fitted.costs_priors
        points = "1 point" if ranking.max_points == 1 else f"1 to {ranking.max_points} points"
        scope = (
            f"with at most {counted(ranking.max_conditions, 'condition')} of {points} each, "
            f"chosen from {counted(len(ranking.candidates), 'candidate')} or their opposites"
        )
        if ranking.objective == "risk":
            loss, best, lower = (
                "Mean log loss on these rows",
                "least",
                f"has at least {math.floor(ranking.lower * 1e5) / 1e5:g}",
            )
        else:
            weighted = ", weighted by the costs and priors" if (costs_priors.factors != 1).any() else ""
            loss, best, lower = (
                f"Errors on these rows{weighted}",
                "fewest",
                f"makes at least {rounded_amount(ranking.lower)}",
            )
        claim = (
            f"This is proved to be the {best} for any card {scope}"
            if ranking.is_optimal
            else f"This is not proved to be the {best}. Any card {scope}"
        )
        said = f"{loss}: {_loss(self.fitted.card)}. {claim}{'' if ranking.is_optimal else ', ' + lower}."
        if rules := self._constraints():
            rules[-1] = f"and {rules[-1]}" if len(rules) > 1 else rules[-1]
            said += f" That is among the cards that {', '.join(rules)}."
        if ranking.objective == "risk" and ranking.is_optimal:
            said += f" The proof holds to within {1 / UNITS:g} times the log loss of a constant risk."
        if ranking.levels_left_out:
            said += (
                f" To allow a proof, the candidates lack the {counted(ranking.levels_left_out, 'level')} of "
                f"large factors that told least; {option('max_cuts', 3)} keeps every level."
            )
        return said

    def _constraints(self) -> list[str]:
        """What every card in the proof does."""
        if (constraints := self.fitted.ranking.constraints) is None:
            return []
        rising, falling, free = (
            [name for name, direction in constraints.directions.items() if direction == wanted]
            for wanted in (1, -1, 0)
        )
        rules = []
        if not constraints.both_ends:
            rules.append(
                "never give points for both high and low values of a column"
                + (f" other than {listing(free)}" if free else "")
            )
        for words, names in [
            ("never fall with", rising),
            ("never rise with", falling),
            ("use", constraints.required),
            ("do without", constraints.barred),
        ]:
            if names:
                rules.append(f"{words} {listing(names)}")
        return rules

    def held_out(self) -> str:
        """The comparison, then how far to trust it. Empty without folds."""
        if (held := self.fitted.held_out) is None:
            return ""
        costs_priors, names = self.fitted.costs_priors, (self.negative, self.positive)
        card, logistic = held.card, held.logistic
        said = ""
        if self.fitted.card.curve and not math.isnan(card.auc.value):
            said = (
                f"AUC on held-out rows: {card.auc.value:.2f}, against {logistic.auc.value:.2f} for logistic "
                "regression. "
            )
        said += (
            f"Error on held-out rows: {card.error.value:.1%}, against {logistic.error.value:.1%} for "
            f"logistic regression on all columns and {costs_priors.priors.min():.1%} for always predicting "
            f"{names[costs_priors.priors.argmax()]}."
        )
        points = 100 * held.standard_error
        doubt = f"{points:{'.1f' if points >= 0.1 else '.1g'}} percentage points"
        if (costs_priors.costs != 1).any():
            losses, doubt = costs_priors.costs * costs_priors.priors, f"{held.standard_error:.2g} in cost"
            said += (
                f" Cost per case: {card.cost.value:.3g}, against {logistic.cost.value:.3g} for logistic "
                f"regression and {losses.min():.3g} for always predicting {names[losses.argmax()]}."
            )
        chose = (
            "the same conditions" if held.different_cards == 1 else f"{held.different_cards} different cards"
        )
        if held.standard_error > 0:  # it is 0 where both models err on the same rows
            said += (
                f" {'That' if self.fitted.card.curve else 'The'} difference from logistic regression has a "
                f"standard error of about {doubt}."
            )
        said += f" The search was repeated in {counted(held.folds, 'fold')}"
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
        """Says where a card for risk names each class, or that a card for errors all but misses one."""
        card, held = self.fitted.card, self.fitted.held_out
        is_constant = not 0 < card.threshold <= sum(card.points)
        if card.curve:
            costs = self.fitted.costs_priors.costs
            cut = f"a fitted risk over {_percent(costs[0] / costs.sum())}"
            said = f"Where a class must be named, it is {self.positive} at {cut}"
            if is_constant:
                said += (
                    f". {'No' if card.threshold else 'Every'} score has that, so it is always "
                    f"{self._constant(card)}."
                )
            else:
                said += f", which is a score of {card.threshold} or more."
            return f"{said} Costs move that cut, but not the points of a card for risk."
        if is_constant:
            return never_predicts("This card", self.positive if card.threshold > 0 else self.negative)
        return about_missed_class(held.card, self.negative, self.positive) if held else ""

    def about_alternatives(self) -> str:
        ranking = self.fitted.ranking
        loss = "log loss" if ranking.objective == "risk" else "errors"
        near = f"within {1 / NEARLY[ranking.objective]:.0%} of its {loss}"
        if len(ranking.cards) == 1:
            return f"No card on other conditions {'comes' if ranking.is_complete else 'was found'} {near}."
        which = "The next best cards" if ranking.is_complete else "Other cards that were found in the time"
        return f"{which}, {near}:"

    def alternatives(self) -> Rows:
        if not (others := self.fitted.ranking.cards[1:]):
            return []
        if self.fitted.card.curve:
            return [("Log loss", "Conditions (points)"), *((_loss(c), self._in_a_line(c)) for c in others)]
        rows = ((_loss(c), str(c.threshold) if c.points else "-", self._in_a_line(c)) for c in others)
        return [("Errors", "Threshold", "Conditions (points)"), *rows]

    def _in_a_line(self, card: Scorecard) -> str:
        parts = [f"{c.text} ({p})" for c, p in zip(card.conditions, card.points, strict=True)]
        return ", ".join(parts) or ("none" if card.curve else f"none: always predict {self._constant(card)}")

    def _constant(self, card: Scorecard) -> str:
        return self.negative if card.threshold > 0 else self.positive


def _loss(card: Scorecard) -> str:
    return f"{card.loss:#.5g}" if card.curve else rounded_amount(card.errors)


def _percent(share: float) -> str:
    """Whole percents, with more digits where a share would otherwise look like none or all."""
    if 0 < share < 1e-5 or 0.9995 <= share < 1:
        return "<0.001%" if share < 0.5 else ">99.9%"
    if 0 < share < 0.095:
        return f"{100 * share:.2g}%"
    return f"{share:.1%}" if 0.99 < share < 1 else f"{share:.0%}"
