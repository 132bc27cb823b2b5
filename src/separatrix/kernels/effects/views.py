"""What a report says of a kernel model's terms: their effects, or the predictions' dependence on them."""

import json
from functools import partial
from typing import Any

import numpy as np

from separatrix.classify.report import ReportedModel
from separatrix.core.errors import option
from separatrix.core.text import counted
from separatrix.document.blocks import Block, Chart, Folded, Group, Rows, Section, Table
from separatrix.kernels.effects.dependence import MOST_TERMS, partial_dependence
from separatrix.kernels.effects.effects import Effects
from separatrix.kernels.readable import effects_of

MOST_LINES, MOST_DEPENDENCES = 20, 12
MOST_CHARTS = 24  # over all pairs of classes
VANISHED = 0.005  # an effect this small prints as 0.00


def by_pair(fit: ReportedModel) -> list[tuple[str, Effects]]:
    """For each pair of classes of an additive model, what its log odds are of, and its effects."""
    if fit.model.kernel != "additive":
        return []
    return [
        (
            fit.class_name(second) + ("" if fit.is_binary else f" against {fit.class_name(first)}"),
            effects_of(fit.model, (fit.labels[first], fit.labels[second])),
        )
        for first, second in ([(0, 1)] if fit.is_binary else fit.pairs)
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
    return " and ".join(word for word, holds in (("rises", rises), ("falls", falls)) if holds) or "unclear"


ABOUT_RANKING = (
    "A term's size is the standard deviation of its effect over the rows, and df is its effective degrees of "
    "freedom: about 1 for a line, and near 0 for a term that tuning has shrunk away. A curve is said to rise "
    "or fall where its bands at two points do not overlap."
)


def sections(fit: ReportedModel, full: bool) -> list[Section]:
    if not (pairs := by_pair(fit)):
        can_draw = full and fit.model._trial is not None and not fit.model._is_interrupted
        return [_dependence(fit)] if can_draw and fit.model.kernel != "precomputed" else []
    parts = []
    for subject, effects in pairs:
        opening = f"Effects on the log odds of {subject}:"
        figures = (
            _effect_charts(effects, MOST_CHARTS // len(pairs), "" if fit.is_binary else f", {subject}")
            if full
            else []
        )
        which = (
            f"The charts show the largest {len(figures)}."
            if 0 < len(figures) < len(effects.ranking())
            else ""
        )
        parts.append(
            Section(
                f"The effects on {subject}",
                [Group(opening, *long_table(ranking_table(effects), full)), which],
                figures,
            )
        )
    bands = (
        "Each effect has mean 0 over the rows, and holds the other terms fixed. It shows association, not "
        "cause. A band is a 95% Bayesian interval at each point, and the ticks under a curve mark the "
        "column's percentiles."
    )
    return [*parts, Section("Reading the effects", [bands if full else "", ABOUT_RANKING])]


def _effect_charts(effects: Effects, most: int, suffix: str) -> list[Chart]:
    from separatrix.kernels.effects import charts
    from separatrix.kernels.effects.drawing import MOST_PANELS, common_limits

    sizes = effects.ranking()["sd"]
    shown = {name: effects.effect(name) for name in sizes.index[sizes >= VANISHED][: min(MOST_PANELS, most)]}
    draw = partial(charts.effect, limits=common_limits(list(shown.values()))) if shown else charts.effect
    return [
        Chart(name + suffix, partial(draw, effect=each), "", charts.height(each.variables))
        for name, each in shown.items()
    ]


def _dependence(fit: ReportedModel) -> Section:
    from separatrix.kernels.effects import charts

    title, first = "What the predictions depend on", int(fit.is_binary)
    if not (terms := partial_dependence(fit)):
        return Section(title, [f"This is shown for up to {MOST_TERMS} terms, each a number or a factor."])
    shown = [each for each in terms[:MOST_DEPENDENCES] if each.spread >= terms[0].spread / 10]
    drawn = np.concatenate([each.probabilities[first:].ravel() for each in shown])
    margin = max(0.06 * np.ptp(drawn), 0.005)
    draw = partial(
        charts.dependence, labels=fit.labels[first:], limits=(drawn.min() - margin, drawn.max() + margin)
    )
    figures = [
        Chart(
            variable.name,
            partial(draw, variable=variable, probabilities=means[first:]),
            "",
            charts.height([variable]),
        )
        for variable, means, _ in shown
    ]
    coding = fit.model._trial.design.coding
    texts = [
        "Each chart gives the mean predicted probability of "
        f"{fit.class_name(1) if fit.is_binary else 'each class'} if every row had that value of one term, "
        "and kept its other values (partial dependence). A term's size is the standard deviation of that "
        "mean over the rows, in percentage points.",
        "A mean can hide effects that differ between rows, and it describes the model, not causes. "
        f"For effects with bands, fit with {option('kernel', 'additive')}.",
        "A term moves alone, even where the formula makes another from the same column."
        if coding and coding.formula
        else "",
    ]
    table = [("term", "size"), *((each.variable.name, f"{100 * each.spread:.1f}") for each in terms)]
    which = f"The charts show the largest {len(shown)}." if len(shown) < len(terms) else ""
    return Section(title, [*texts, *long_table(table, True), which], figures)


def long_table(rows: Rows, full: bool, noun: str = "term") -> list[Block]:
    if (more := len(rows) - 1 - MOST_LINES) <= 0:
        return [Table(rows)]
    rest = Folded(f"The other {more:,}", [Table([rows[0], *rows[-more:]])])
    return [Table(rows[:-more]), rest if full else f"  and {counted(more, f'smaller {noun}')}"]


def records(effects: Effects) -> list[dict[str, Any]]:
    ranking = json.loads(effects.ranking().reset_index().to_json(orient="records", double_precision=15))
    for record in ranking:
        frame = effects.effect(record["term"]).frame()
        record |= {
            name: (column.astype(str) if column.dtype.kind == "M" else column).tolist()
            for name, column in frame.items()
        }
    return ranking
