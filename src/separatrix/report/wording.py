"""The words and the layout that the commands' answers share."""

import textwrap
from collections.abc import Iterable, Sequence

import numpy as np

from separatrix.core.text import amount, counted, listing, quoted
from separatrix.files.dataset import Dataset
from separatrix.workflows.inequality import MOST_TERMS, Inequality, written

_WIDTH = 88
OUTCOMES = ("failures", "successes")
_MOST_TEXT_COLUMNS = 12


def paragraphs(*blocks: Sequence[str]) -> list[str]:
    return [line for block in blocks if block for line in ["", *block]][1:]


def sentences(text: str, indent: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(_WIDTH, indent, 2 * indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(text)


def wrapped(texts: Iterable[str], indent: str = "") -> list[str]:
    return [line for text in texts for line in sentences(text, indent)]


def about_data(dataset: Dataset) -> list[str]:
    return [*sentences(f"Data: {data_size(dataset)}."), *(f"  {line}" for line in recodings(dataset))]


def data_size(dataset: Dataset) -> str:
    response = dataset.response
    size = f"{counted(len(dataset.lines) - len(dataset.dropped), 'row')}"
    if len(dataset.dropped):
        size += f" ({len(dataset.dropped):,} more dropped)"
    shares = [
        f"{amount(total)} with {class_name(dataset, side)}"
        for side, total in enumerate(class_totals(dataset))
    ]
    if response.grouped:
        shares = [
            f"{amount(total)} {word}" for total, word in zip(class_totals(dataset), OUTCOMES, strict=True)
        ]
    weighted = "by weight, " if response.weights is not None and not response.grouped else ""
    predictors = counted(len(dataset.design.names), "predictor")
    return f"{size} and {predictors}; {weighted}{shares[0]} and {shares[1]}"


def recodings(dataset: Dataset) -> list[str]:
    """How text and dates became numbers."""
    lines = []
    for term in dataset.coding.terms:
        if term.kind == "date":
            first = dataset.first_days[term.column]
            example = f"{np.datetime64(first, 'D')} is {first}"
            lines.append(f"{term.column}: a date, counted in days since 1970-01-01 ({example})")
        elif len(term.levels) == 1:
            lines.append(f"{term.column}: always {quoted(term.levels[0])}, so it plays no part")
        elif term.levels and dataset.formula is None:
            dummies = "a 0/1 dummy" if len(term.levels) == 2 else "0/1 dummies"
            reference = quoted(term.levels[0])
            lines.append(f"{term.column}: {dummies} for {listing(term.levels[1:], 5)}, against {reference}")
    if dataset.formula is not None:
        references = dataset.design.references
        lines += [f"{factor}: 0/1 dummies, against {quoted(level)}" for factor, level in references.items()]
    if (more := len(lines) - _MOST_TEXT_COLUMNS) > 0:
        lines[-more:] = [f"and {more:,} more like these; --json lists them"]
    return lines


def about_rule(dataset: Dataset, rule: Inequality, most_terms: int = MOST_TERMS) -> list[str]:
    """A sentence, then the inequality line by line."""
    used = np.flatnonzero(rule.coef)
    if len(used) > most_terms:
        return [f"The rule has {len(used):,} terms; --json gives them."]
    if len(used) == 0:
        constant = f"The rule: always predict {class_name(dataset, int(rule.threshold < 0))}."
        return [constant] if dataset.design.fit_intercept else []

    dummies = {name for term in dataset.coding.terms if term.levels for name in term.names}
    names = [f"[{name}]" if name in dummies else name for name in dataset.design.names]
    sizes = [written(abs(rule.coef[j])) for j in used]
    width = max(map(len, sizes))
    return [
        f"The rule: predict {class_name(dataset, 1)} if this holds, and otherwise {class_name(dataset, 0)}.",
        *(
            f"  {'-' if rule.coef[j] < 0 else '+'} {size:<{width}} * {names[j]}"
            for j, size in zip(used, sizes, strict=True)
        ),
        f"  > {written(rule.threshold)}",
        *([] if dataset.design.fit_intercept else ["A row whose sum is exactly 0 counts as an error."]),
    ]


def filled(items: Sequence[str]) -> list[str]:
    """Indented lines that break between `items` only."""
    lines = [" "]
    for item in items:
        if lines[-1].strip() and len(lines[-1]) + len(item) >= _WIDTH:
            lines.append(" ")
        lines[-1] += f" {item}"
    return lines


def class_name(dataset: Dataset, side: int) -> str:
    label = dataset.response.classes[side]
    return str(label) if dataset.response.grouped else f"{dataset.response.name} = {label}"


def class_totals(dataset: Dataset) -> list[float]:
    return np.bincount(dataset.response.positive, dataset.response.weights).tolist()


def share(part: float, whole: float) -> str:
    return "under 0.1%" if 0 < part / whole < 0.001 else f"{part / whole:.1%}"
