"""Sentences and cells that every classifier's report shares."""

import math
from collections.abc import Sequence
from typing import Any

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.measures import Estimate
from separatrix.classify.performance import Performance
from separatrix.core.text import cell_text

PERCENT, DECIMAL = ".1%", ".3f"
HARDLY = 0.1  # a class is all but missed if no greater share of it is predicted rightly
_CURE = "To find more of that class, give it a higher cost, or use balanced costs."


def never_predicts(subject: str, name: str) -> str:
    return f"{subject} never predicts {name}, so it misses every such case. {_CURE}"


def about_missed_class(performance: Performance, negative: str, positive: str) -> str:
    """A sentence if nearly all the held-out cases of a class were missed, and otherwise nothing."""
    for name, hits in ((positive, performance.sensitivity), (negative, performance.specificity)):
        if hits.value <= HARDLY:
            share = f"only {hits.value:.1%}" if hits.value > 1e-12 else "none"
            return f"The model all but misses {name}: {share} of those held-out cases were found. {_CURE}"
    return ""


def about_costs(model: Any, stakes: CostsAndPriors | None, labels: Sequence[Any], sample: str) -> list[str]:
    """`stakes` and `labels` have the event second."""
    if stakes is None:
        return []
    if len(labels) > 2:
        return _about_many_costs(model, stakes, list(map(cell_text, labels)), sample)
    (negative, positive), said = map(cell_text, labels), []
    if model._has_costs:
        said.append(
            f"Costs: {stakes.costs[1]:g} for misclassifying a true {positive}, {stakes.costs[0]:g} for a "
            f"true {negative}."
        )
    if model._has_priors:
        said.append(
            f"Population: class {positive} is {100 * stakes.priors[1]:.3g}% of it, against "
            f"{100 * stakes.shares[1]:.3g}% in the {sample}."
        )
    return said


def _about_many_costs(model: Any, stakes: CostsAndPriors, names: list[str], sample: str) -> list[str]:
    said = []
    if model._has_costs and stakes.costs.ndim == 1:
        prices = [f"{cost:g} for {name}" for name, cost in zip(names, stakes.costs, strict=True)]
        said.append(f"Costs of misclassifying a true member: {', '.join(prices)}.")
    elif model._has_costs:
        for true, row in zip(names, stakes.costs, strict=True):
            prices = [f"{cost:g} as {name}" for name, cost in zip(names, row, strict=True) if name != true]
            said.append(f"Costs of misclassifying a true {true}: {', '.join(prices)}.")
    if model._has_priors:
        shares = zip(names, 100 * stakes.priors, 100 * stakes.shares, strict=True)
        parts = [f"{name} {prior:.3g}% ({share:.3g}%)" for name, prior, share in shares]
        said.append(f"Shares of the population, and of the {sample}: {', '.join(parts)}.")
    return said


def value_text(value: float, style: str) -> str:
    return "unknown" if math.isnan(value) else format(value, style)


def interval_text(estimate: Estimate, style: str) -> str:
    return "" if any(map(math.isnan, estimate)) else f"{estimate.lower:{style}} to {estimate.upper:{style}}"


def with_interval(estimate: Estimate, style: str, words: str = "") -> str:
    interval = interval_text(estimate, style)
    return value_text(estimate.value, style) + (f" ({words}{interval})" if interval else "")


def measure_rows(heading: str, measures: Sequence[tuple[str, Estimate, str]]) -> list[tuple[str, ...]]:
    """A table of named estimates, each in its style."""
    cells = (
        (name, value_text(estimate.value, style), interval_text(estimate, style))
        for name, estimate, style in measures
    )
    return [(heading, "value", "95% interval"), *cells]
