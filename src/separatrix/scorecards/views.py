"""The text and the JSON of a `Fit` whose model is a points card."""

from typing import Any

from separatrix.classify.fit.measures import performance_record
from separatrix.classify.fit.workflow import Fit
from separatrix.document.dataset import class_name
from separatrix.scorecards.classifier import fitted_card
from separatrix.scorecards.wording import Wording


def without_folds(fit: Fit) -> str:
    """Why there are no held-out figures."""
    if fit.interrupted:
        return "Interrupted; this is the best card so far, and its error on new rows was not estimated."
    return "There was no time to estimate the error on new rows."


def lines(fit: Fit) -> list[str]:
    return wording(fit).lines("--json and --report list the candidates.", without_folds(fit))


def record(fit: Fit) -> dict[str, Any]:
    fitted = fitted_card(fit.estimator)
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


def wording(fit: Fit) -> Wording:
    dataset = fit.cases.dataset
    return Wording(fitted_card(fit.estimator), class_name(dataset, 0), class_name(dataset, 1))
