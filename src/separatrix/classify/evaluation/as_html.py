"""What the page of `separatrix evaluate --report` says."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from separatrix.classify import charts as models
from separatrix.classify import roc
from separatrix.classify.evaluation import as_text
from separatrix.classify.evaluation.as_text import DECIMAL, PERCENT, Cells
from separatrix.classify.evaluation.evaluate import Evaluation
from separatrix.classify.measures import Estimate, roc_curve
from separatrix.document.page import Bullets, Card, Chart, Code, Page, Section, TableBlock
from separatrix.document.source import Source


def page(found: Evaluation, model: Path, source: Source, options: Mapping[str, Any]) -> Page:
    """`options` are those of the command that `source` lacks, by the names of their flags."""
    notes, command = found.data.notes, source.command(["evaluate", str(model)], options)
    return Page(
        title=f"{model.name} on {source.name}",
        subtitle=" ".join([f"{as_text.data_size(found)}.", *as_text.about_costs(found)]),
        verdict=" ".join([*as_text.about_error(found), *as_text.about_expectation(found)]),
        cards=_cards(found),
        sections=[
            _measures(found),
            _predictions(found),
            _calibration(found),
            *[Section("How the file was read", [Bullets(notes)])] * bool(notes),
            Section("Reproduce", [Code([command])]),
        ],
    )


def _cards(found: Evaluation) -> list[Card]:
    def card(name: str, estimate: Estimate, style: str) -> Card:
        return Card(name, as_text.value_text(estimate.value, style), as_text.interval_text(estimate, style))

    cards = [card("Error", found.error, PERCENT)]
    if not found.is_binary:
        return [*cards, card("Log loss", found.log_loss, DECIMAL)]
    names, styles = ("Sensitivity", "Specificity", "AUC"), (PERCENT, PERCENT, DECIMAL)
    return [*cards, *map(card, names, found.by_class[1], styles)]


def _measures(found: Evaluation) -> Section:
    tables = [as_text.measure_table(found), *([] if found.is_binary else [as_text.class_table(found)])]
    return Section("The measures", [*map(_table, tables), *as_text.about_intervals(found)])


def _predictions(found: Evaluation) -> Section:
    title, blocks = "True and predicted classes", [_table(as_text.confusion_table(found))]
    if found.costs_priors is None:
        return Section(title, blocks)
    curve = roc_curve(found.scores[:, 1], found.data.sides == 1, found.data.weights)
    sensitivity, specificity, _ = found.by_class[1]
    draw = partial(roc.curve, rates=curve, sensitivity=sensitivity, specificity=specificity)
    return Section(title, blocks, [Chart(draw, "The ROC curve: what other thresholds would give.", 3.8)])


def _calibration(found: Evaluation) -> Section:
    texts = as_text.about_calibration(found)
    if found.calibration is None:
        return Section("Calibration", texts)
    name = as_text.class_name(found, 1) if found.is_binary else "the predicted class"
    texts.append(
        "A point stands for a group of rows with similar predictions. Where the points follow the diagonal, "
        "the model's probabilities can be taken at face value."
    )
    draw = partial(models.binned_calibration, bins=found.calibration.bins, name=name)
    return Section("Calibration", texts, [Chart(draw, "", 3.6)])


def _table(cells: Cells) -> TableBlock:
    return TableBlock(cells[0], cells[1:])
