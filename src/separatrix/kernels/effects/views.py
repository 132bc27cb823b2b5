"""What `separatrix fit` says of a kernel model's terms: as text, as JSON, and on the page."""

import json
from functools import partial
from typing import Any

import numpy as np

from separatrix.classify.fit.cases import is_additive
from separatrix.classify.fit.workflow import Fit, pairs_of
from separatrix.core.text import aligned, counted
from separatrix.document.dataset import class_name
from separatrix.document.layout import paragraphs, wrapped
from separatrix.kernels.effects.effects import Effects
from separatrix.kernels.readable import effects_of

MOST_LINES = 20
VANISHED = 0.005  # an effect this small prints as 0.00


def by_pair(fit: Fit) -> list[tuple[str, Effects]]:
    """For each pair of classes of an additive model, what its log odds are of, and its effects."""
    if not is_additive(fit.estimator):
        return []
    name, labels = partial(class_name, fit.cases.dataset), fit.cases.labels
    return [
        (
            name(second) + ("" if fit.cases.is_binary else f" against {name(first)}"),
            effects_of(fit.estimator, (labels[first], labels[second])),
        )
        for first, second in ([(0, 1)] if fit.cases.is_binary else pairs_of(fit.cases))
    ]


def ranking_table(effects: Effects) -> list[tuple[str, ...]]:
    """A header, then the terms from the largest effect down."""
    rows: list[tuple[str, ...]] = [("term", "size", "df", "shape")]
    for name, size, freedom in effects.ranking()[["sd", "df"]].itertuples():
        rows.append((name, f"{size:.2f}", f"{freedom:.1f}", _shape(effects, name, size)))
    return rows


def _shape(effects: Effects, name: str, size: float) -> str:
    if size < VANISHED:
        return "none"
    effect = effects.effect(name)
    if len(effect.variables) == 2:
        return "pair"
    if (variable := effect.variables[0]).labels:
        return counted(len(variable.labels), "level" if variable.kind == "factor" else "column")
    rises = (effect.lower > np.minimum.accumulate(effect.upper)).any()
    falls = (effect.upper < np.maximum.accumulate(effect.lower)).any()
    return " and ".join(["rises"] * bool(rises) + ["falls"] * bool(falls)) or "unclear"


ABOUT_RANKING = (
    "A term's size is the standard deviation of its effect over the rows, and df is its effective degrees of "
    "freedom: about 1 for a line, and near 0 for a term that tuning has shrunk away. A curve is said to rise "
    "or fall where its bands at two points do not overlap."
)


def lines(fit: Fit) -> list[str]:
    parts = []
    for subject, effects in by_pair(fit):
        table = ranking_table(effects)
        more = len(table) - 1 - MOST_LINES
        rest = [f"  and {counted(more, 'smaller term')}"] * (more > 0)
        opening = wrapped([f"Effects on the log odds of {subject}:"])
        parts.append([*opening, *aligned(table[: MOST_LINES + 1], "  "), *rest])
    return paragraphs(*parts, wrapped([ABOUT_RANKING])) if parts else []


def records(effects: Effects) -> list[dict[str, Any]]:
    ranking = json.loads(effects.ranking().reset_index().to_json(orient="records", double_precision=15))
    for record in ranking:
        frame = effects.effect(record["term"]).frame()
        record |= {
            name: (its.astype(str) if its.dtype.kind == "M" else its).tolist() for name, its in frame.items()
        }
    return ranking
