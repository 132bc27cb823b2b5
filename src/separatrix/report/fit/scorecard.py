"""The text and the JSON of a `Fit` whose model is a points card."""

from dataclasses import asdict
from typing import Any

from separatrix.api.estimators.scorecard import fitted_card
from separatrix.api.scorecards.wording import Wording
from separatrix.report.dataset import class_name
from separatrix.workflows.fit import Fit

INTERRUPTED = "Interrupted; this is the best card so far, and its error on new rows was not estimated."


def lines(fit: Fit) -> list[str]:
    return wording(fit).lines("--json and --report list the candidates.", INTERRUPTED)


def record(fit: Fit) -> dict[str, Any]:
    fitted = fitted_card(fit.estimator)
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
        "held_out": fitted.held_out and asdict(fitted.held_out),
    }


def wording(fit: Fit) -> Wording:
    dataset = fit.cases.dataset
    return Wording(fitted_card(fit.estimator), class_name(dataset, 0), class_name(dataset, 1))
