"""Counts of errors and linear rules as blocks of a document. `analyze` and the classifier show them too."""

from functools import partial

import numpy as np

from separatrix.core.errors import either
from separatrix.core.text import amount, counted, series
from separatrix.document.blocks import Block, Chart, Code, Document, Folded, Group, Headline, Section
from separatrix.fewest.inequality import MOST_TERMS, Inequality, written
from separatrix.fewest.results import NO_EFFECTS, ErrorBounds, about_digits, about_runaways
from separatrix.table.description import Description
from separatrix.table.inputs import Sample
from separatrix.table.matrices import dense

_MOST_OPEN_TERMS, _MOST_TERMS_ON_PAGE = 30, 1000


def document(result: ErrorBounds, full: bool) -> Document:
    data = result._description
    facts = Group(*(f"{name}: {data.design.shown(text)}" for name, text in _facts(result).items()))
    title = "Fewest errors" if result.quantity == "n_co" else "Fewest rows to remove"
    blocks: list[Block] = [facts]
    if result._rule:
        names = list(map(data.design.shown, result.feature_names))
        classes, fit_intercept = (data.class_name(0), data.class_name(-1)), data.design.fit_intercept
        blocks.append(
            Group(*rule_blocks(names, classes, result._rule, fit_intercept=fit_intercept, full=full))
        )
    if not full:
        return Document(title, [Section(title, blocks)])
    sections = [Section(title, blocks, [history_chart(result)]), data.section(full)]
    return Document(data.title(title), sections, f"{data.size}.", cards=[card(title, result)])


def _facts(result: ErrorBounds) -> dict[str, str]:
    data, most = result._description, 10
    upper, counts_errors = amount(result.upper), result.quantity == "n_co"
    title = f"{'Fewest errors' if counts_errors else 'Fewest to remove'} ({result.quantity})"
    if result.max_features is not None:
        title = f"Fewest errors on at most {counted(result.max_features, 'column')}"
    facts = {
        title: f"{upper}, proved" if result.is_optimal else f"{amount(result.lower)} to {upper}, not closed",
        "Size of the smaller class": amount(result.baseline),
    }
    if counts_errors:
        facts["In days since 1970-01-01"] = series(list(data.design.dates))
    facts["Caution"] = about_digits(result)
    if rows := data.places.names(result.rows[:most]) + (["..."] if len(result.rows) > most else []):
        facts[f"Rows, by {data.places.key}"] = f"{', '.join(rows)} (not outliers; other sets may do as well)"
    facts["Without those rows"] = about_runaways(result)
    facts["Dropped for missing values"] = counted(len(data.dropped), "row") if len(data.dropped) else ""
    return {name: text for name, text in facts.items() if text}


def at_most(max_features: int | None) -> str:
    """What follows the words "linear rule", where the rules are short."""
    return "" if max_features is None else f" on at most {counted(max_features, 'predictor')}"


def card(name: str, result: ErrorBounds | None) -> Headline:
    if result is None:
        return Headline(name, "unknown", "not reached")
    symbol = f"{result.quantity}, " if result.max_features is None else ""
    if result.is_optimal:
        return Headline(name, amount(result.upper), f"{symbol}proved")
    return Headline(name, f"{amount(result.lower)} to {amount(result.upper)}", f"{symbol}not closed")


def history_chart(result: ErrorBounds) -> Chart:
    from separatrix.fewest import charts

    name, caption = "bounds", f"The fewest errors of any linear rule{at_most(result.max_features)}."
    if result.quantity != "n_co":
        name, caption = "overlap bounds", "The fewest whose removal leaves no logistic estimate."
    return Chart(name, partial(charts.history, result=result), caption, 2.7)


def rule_blocks(
    names: list[str], classes: tuple[str, str], rule: Inequality, *, fit_intercept: bool, full: bool
) -> list[Block]:
    """A sentence, then the inequality line by line."""
    used = np.flatnonzero(rule.coef)
    if len(used) > (_MOST_TERMS_ON_PAGE if full else MOST_TERMS):
        return [f"The rule has {len(used):,} terms; {either('to_json()', '--json')} gives them."]
    if len(used) == 0:
        always = f"The rule: always predict {classes[int(rule.threshold < 0)]}."
        return [always if fit_intercept else "No rule gets any row right."]
    sizes = [written(abs(rule.coef[j])) for j in used]
    width = max(map(len, sizes))
    lines = [
        f"{'-' if rule.coef[j] < 0 else '+'} {size:<{width}} * "
        f"{f'[{names[j]}]' if '=' in names[j] else names[j]}"
        for j, size in zip(used, sizes, strict=True)
    ]
    terms = Code([*lines, f"> {written(rule.threshold)}"])
    return [
        f"The rule: predict {classes[1]} if this holds, and otherwise {classes[0]}.",
        Folded(f"Its {len(used):,} terms", [terms]) if full and len(used) > _MOST_OPEN_TERMS else terms,
        "" if fit_intercept else "A row whose sum is exactly 0 counts as an error.",
        NO_EFFECTS,
    ]


def rule_charts(data: Description, sample: Sample, rule: Inequality, wrong: np.ndarray) -> list[Chart]:
    """`wrong` holds the positions in `sample` that the rule misclassifies."""
    from separatrix.fewest import charts

    if not rule.coef.any():
        return []
    labels, is_wrong = data.chart_labels(), np.isin(np.arange(len(sample.weights)), wrong)
    rows = charts.ClassifiedRows(sample.positive, is_wrong, sample.weights, labels)
    draw = partial(charts.along_direction, rows=rows, sums=sample.X @ rule.coef, cut=rule.threshold)
    caption = f"Both classes along the rule's direction. To the right of the cut it predicts {labels[1]}."
    figures = [Chart("scores", draw, caption, 3.5)]
    if len(rule.coef) == 2:
        names = tuple(map(data.design.shown, sample.names))
        draw = partial(
            charts.plane, rows=rows, X=dense(sample.X), names=names, coef=rule.coef, cut=rule.threshold
        )
        figures.insert(
            0, Chart("plane", draw, "The two predictors. The shading shows what the rule predicts.", 3.5)
        )
    return figures
