"""The sections that several HTML reports share."""

from functools import partial

import numpy as np

from separatrix.core.text import LONGEST_LABEL
from separatrix.document.dataset import about_rule, class_name, data_size, recodings
from separatrix.document.page import Block, Bullets, Chart, Code, Folded, Section
from separatrix.fewest import charts as rules
from separatrix.fewest.inequality import Inequality
from separatrix.fewest.results import NO_EFFECTS
from separatrix.readers.dataset import Dataset
from separatrix.table.inputs import Sample
from separatrix.table.matrices import dense

_MOST_OPEN_TERMS, _MOST_TERMS = 30, 1000


def rule_section(
    dataset: Dataset, sample: Sample, rule: Inequality, wrong: np.ndarray, *, is_optimal: bool
) -> Section:
    """A linear rule and its charts. `wrong` holds the positions in `sample` that it misclassifies."""
    title, lines = (
        "The best rule" if is_optimal else "The best rule found",
        about_rule(dataset, rule, _MOST_TERMS),
    )
    blocks: list[Block] = [line for line in lines if not line.startswith(" ")]
    if terms := [line.strip() for line in lines if line.startswith(" ")]:
        is_long = len(terms) - 1 > _MOST_OPEN_TERMS
        blocks.insert(1, Folded(f"Its {len(terms) - 1:,} terms", [Code(terms)]) if is_long else Code(terms))
    if not rule.coef.any():
        return Section(title, blocks or ["No rule gets any row right."])
    blocks.append(NO_EFFECTS)

    labels = chart_labels(dataset)
    rows = rules.ClassifiedRows(
        sample.positive, np.isin(np.arange(len(sample.weights)), wrong), sample.weights, labels
    )
    draw = partial(rules.along_direction, rows=rows, sums=sample.X @ rule.coef, cut=rule.threshold)
    caption = f"Both classes along the rule's direction. To the right of the cut it predicts {labels[1]}."
    figures = [Chart(draw, caption, 3.5)]
    if len(rule.coef) == 2:
        draw = partial(
            rules.plane, rows=rows, X=dense(sample.X), names=sample.names, coef=rule.coef, cut=rule.threshold
        )
        figures.insert(0, Chart(draw, "The two predictors. The shading shows what the rule predicts.", 3.5))
    return Section(title, blocks, figures)


def chart_labels(dataset: Dataset) -> tuple[str, str]:
    """The classes, with the target's name if a chart has room for it."""
    first, second = class_name(dataset, 0), class_name(dataset, 1)
    if max(len(first), len(second)) > LONGEST_LABEL:
        first, second = map(str, dataset.response.classes)
    return first, second


def data_section(dataset: Dataset) -> list[Section]:
    """What was done to the data, if anything."""
    items = [*dataset.notes, *recodings(dataset)]
    return [Section("How the file was read", [f"{data_size(dataset)}.", Bullets(items)])] if items else []
