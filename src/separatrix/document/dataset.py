"""What results say about their data, and a linear rule in the data's names."""

from typing import Any

import numpy as np

from separatrix.core.text import amount, counted, listing, quoted, series
from separatrix.document.layout import sentences
from separatrix.fewest.inequality import MOST_TERMS, Inequality, written
from separatrix.readers.dataset import Dataset

OUTCOMES = ("failures", "successes")
_MOST_TEXT_COLUMNS = 12


def data_record(dataset: Dataset) -> dict[str, Any]:
    return {
        "rows": len(dataset.lines),
        "dropped_rows": dataset.dropped.tolist(),
        "target": dataset.response.name,
        "terms": dataset.coding.to_json(),
        "formula": dataset.formula,
        "fit_intercept": dataset.design.fit_intercept,
        "notes": list(dataset.notes),
    }


def about_data(dataset: Dataset) -> list[str]:
    return [*sentences(f"Data: {data_size(dataset)}."), *(f"  {line}" for line in recodings(dataset))]


def data_size(dataset: Dataset) -> str:
    response = dataset.response
    size = counted(len(dataset.lines) - len(dataset.dropped), "row")
    if len(dataset.dropped):
        size += f" ({len(dataset.dropped):,} more dropped)"
    predictors = counted(len(dataset.design.names), "predictor")
    if dataset.strata is not None:
        size += f" in {len(np.unique(dataset.strata)):,} strata of {dataset.model.strata},"
    weighted = "by weight, " if response.weights is not None and not response.grouped else ""
    if dataset.model.family in ("poisson", "cox"):
        marked = ~response.positive if dataset.model.family == "poisson" else response.positive
        total = amount(np.sum(marked * (1 if response.weights is None else response.weights)))
        what = "with {} = 0" if dataset.model.family == "poisson" else "with the event {} = {}"
        return f"{size} and {predictors}; {weighted}{total} {what.format(response.name, response.classes[1])}"
    sides = range(len(response.classes))
    names = OUTCOMES if response.grouped else [f"with {class_name(dataset, side)}" for side in sides]
    shares = [f"{amount(total)} {name}" for total, name in zip(class_totals(dataset), names, strict=True)]
    return f"{size} and {predictors}; {weighted}{series(shares, 12)}"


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


def at_most(max_features: int | None) -> str:
    """What follows the words "linear rule", where the rules are short."""
    return "" if max_features is None else f" on at most {counted(max_features, 'predictor')}"


def class_name(dataset: Dataset, side: int) -> str:
    label = dataset.response.classes[side]
    return str(label) if dataset.response.grouped else f"{dataset.response.name} = {label}"


def class_totals(dataset: Dataset) -> list[float]:
    return np.bincount(dataset.response.sides, dataset.response.weights).tolist()
