"""The sections of `separatrix fit --report` that show what a kernel model has learnt."""

from collections.abc import Sequence
from functools import partial

from separatrix.classify.fit.workflow import Fit
from separatrix.document.dataset import class_name
from separatrix.document.page import Block, Chart, Folded, Section, TableBlock
from separatrix.kernels.effects import charts
from separatrix.kernels.effects.dependence import MOST_TERMS, partial_dependence
from separatrix.kernels.effects.drawing import MOST_PANELS, common_limits
from separatrix.kernels.effects.effects import Effects
from separatrix.kernels.effects.views import ABOUT_RANKING, MOST_LINES, VANISHED, by_pair, ranking_table

MOST_DEPENDENCES = 6
MOST_CHARTS = 24  # over all pairs of classes


def sections(fit: Fit) -> list[Section]:
    if not (pairs := by_pair(fit)):
        return [] if fit.interrupted else [_dependence(fit)]
    panels = min(MOST_PANELS, MOST_CHARTS // len(pairs))
    notes = [
        "Each effect has mean 0 over the rows, and holds the other terms fixed. It shows association, not "
        "cause. A band is a 95% Bayesian interval at each point, and the ticks under a curve mark the "
        "column's percentiles.",
        ABOUT_RANKING,
        "The bands take rows with the same --id for separate cases, so they may be too narrow."
        * (fit.cases.groups is not None),
    ]
    return [_effects(subject, its, panels, notes * (k == 0)) for k, (subject, its) in enumerate(pairs)]


def _effects(subject: str, effects: Effects, panels: int, notes: list[str]) -> Section:
    sizes = effects.ranking()["sd"]
    shown = [effects.effect(name) for name in sizes.index[sizes >= VANISHED][:panels]]
    figures = [
        Chart(
            partial(charts.effect, effect=each, limits=common_limits(shown)),
            "",
            charts.height(each.variables),
        )
        for each in shown
    ]
    opening = f"The log odds of {subject} are a constant plus an effect for each term."
    which = f"The charts show the largest {len(shown)}." * (0 < len(shown) < len(sizes))
    return Section(
        f"The effects on {subject}", [opening, *notes, *_table(ranking_table(effects)), which], figures
    )


def _dependence(fit: Fit) -> Section:
    title, cases = "What the predictions depend on", fit.cases
    if not (found := partial_dependence(fit.estimator, cases, fit.priors)):
        return Section(title, [f"This is shown for up to {MOST_TERMS} terms, each a number or a factor."])
    shown, first = found[:MOST_DEPENDENCES], int(cases.is_binary)
    labels = cases.labels[first:]
    low, high = (
        ends(ends(its) for each in shown for its in each.probabilities[first:]) for ends in (min, max)
    )
    margin = max(0.06 * (high - low), 0.005)
    draw = partial(charts.dependence, labels=labels, limits=(low - margin, high + margin))
    figures = [
        Chart(partial(draw, variable=variable, probabilities=its[first:]), "", charts.height([variable]))
        for variable, its, _ in shown
    ]
    subject = class_name(cases.dataset, 1) if cases.is_binary else "each class"
    texts = [
        f"Each chart gives the mean predicted probability of {subject} if every row had that value of one "
        "term, and kept its other values (partial dependence). A term's size is the standard deviation of "
        "that mean over the rows, in percentage points.",
        "A mean can hide effects that differ between rows, and it describes the model, not causes. "
        "For effects with bands, fit with --kernel additive.",
        "A term moves alone, even where the formula makes another from the same column."
        * (cases.dataset.coding.formula is not None),
    ]
    table = [
        ("term", "size"),
        *((each.variable.name, f"{100 * each.spread:.1f}") for each in found),
    ]
    which = f"The charts show the largest {len(shown)}." * (len(shown) < len(found))
    return Section(title, [*texts, *_table(table), which], figures)


def _table(table: Sequence[Sequence[str]]) -> list[Block]:
    header, *rows = table
    rest = Folded(f"The other {len(rows) - MOST_LINES:,}", [TableBlock(header, rows[MOST_LINES:])])
    return [TableBlock(header, rows[:MOST_LINES]), *[rest] * (len(rows) > MOST_LINES)]
