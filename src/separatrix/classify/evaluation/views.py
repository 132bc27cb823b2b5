"""The document of an `Evaluation`."""

import math
from functools import partial

import numpy as np

from separatrix.classify.evaluation.result import Evaluation
from separatrix.classify.measures import roc_curve
from separatrix.classify.wording import (
    DECIMAL,
    PERCENT,
    about_costs,
    interval_text,
    measure_rows,
    value_text,
    with_interval,
)
from separatrix.core.errors import either
from separatrix.core.text import cell_text, rounded_amount, series
from separatrix.document.blocks import Block, Bullets, Chart, Document, Group, Headline, Rows, Section, Table
from separatrix.table.description import OUTCOMES

_MOST_COLUMNS = 10  # a wider table of predictions does not fit a terminal


def document(result: Evaluation, full: bool) -> Document:
    verdict = [*about_error(result), *about_expectation(result)]
    costs = about_costs(
        result.model, result.costs_priors, result.labels, "file" if result.data.file else "sample"
    )
    costs += ["The rows are weighted to match."] if result.has_priors else []
    confusion: Block = Table(confusion_table(result))
    if not full and len(result.labels) > _MOST_COLUMNS:
        confusion = f"{either('to_json() and to_html()', '--json and --report')} count each kind of error."
    roc, calibration = _charts(result) if full else ([], [])
    guide = (
        "A point stands for a group of rows with similar predictions. Where the points follow the diagonal, "
        "the model's probabilities can be taken at face value."
    )
    sections = [
        Section("", [] if full else [Group(*verdict), Group(f"Data: {data_size(result)}.", *costs)]),
        Section(
            "The measures",
            [Table(measure_table(result)), Table([] if result.is_binary else class_table(result))],
        ),
        Section("True and predicted classes", [confusion], roc),
        Section(
            "Calibration", [Group(*about_calibration(result)), guide if calibration else ""], calibration
        ),
        *(_decision_curve(result) if full else []),
        Section("The intervals", [about_intervals(result)]),
        Section("How the data were read", [Bullets(result.data.notes if full else ())]),
    ]
    named = [("Error", result.error, PERCENT), ("Log loss", result.log_loss, DECIMAL)]
    if result.is_binary:
        named[1:] = zip(
            ("Sensitivity", "Specificity", "AUC"),
            result.by_class[1],
            (PERCENT, PERCENT, DECIMAL),
            strict=True,
        )
    cards = [
        Headline(name, value_text(each.value, style), interval_text(each, style))
        for name, each, style in named
    ]
    title = result.data.title("How well the model predicts", "in")
    return Document(title, sections, " ".join([f"{data_size(result)}.", *costs]), " ".join(verdict), cards)


def _charts(result: Evaluation) -> tuple[list[Chart], list[Chart]]:
    """The ROC curve and the calibration, where there are such."""
    from separatrix.classify import charts

    roc, calibration = [], []
    if result.costs_priors is not None and result.is_binary:
        rates, (sensitivity, specificity, _) = (
            roc_curve(result.scores[:, 1], result.sides == 1, result.weights),
            result.by_class[1],
        )
        draw = partial(charts.roc, rates=rates, sensitivity=sensitivity, specificity=specificity)
        roc.append(Chart("roc", draw, "The ROC curve: what other thresholds would give.", 3.8))
    if result.calibration is not None:
        name = class_name(result, 1) if result.is_binary else "the predicted class"
        calibration.append(
            Chart(
                "calibration",
                partial(charts.binned_calibration, bins=result.calibration.bins, name=name),
                "",
                3.6,
            )
        )
    return roc, calibration


def _decision_curve(result: Evaluation) -> list[Section]:
    from separatrix.classify import charts

    if result.decision_curve is None:
        return []
    guide = (
        "Suppose that a case is treated when its probability reaches a threshold. The net benefit counts the "
        "true positives, less the false ones weighted by the threshold's odds. The model is worth using at "
        "thresholds where it beats treating all and treating none."
    )
    chart = Chart("decision curve", partial(charts.decision_curve, curve=result.decision_curve), "", 3.6)
    return [Section("Decision curve", [guide], [chart])]


def class_name(result: Evaluation, side: int) -> str:
    label = cell_text(result.labels[side])
    if result.data.is_grouped:
        return label if label in OUTCOMES else f"class {label}"
    return f"{result.data.outcome.name} = {label}"


def data_size(result: Evaluation) -> str:
    shares = [
        f"{rounded_amount(total)} with {class_name(result, side)}" for side, total in enumerate(result.totals)
    ]
    is_weighted = result.data.unit == "by weight" or not np.isclose(
        result.totals.sum(), result.data.totals.sum()
    )
    return f"{result.data.rows}; {'by weight, ' if is_weighted else ''}{series(shares, 12)}"


def about_error(result: Evaluation) -> list[str]:
    priors, where = result.priors, "in the population" if result.has_priors else "on these rows"
    said = [f"Error {where}: {with_interval(result.error, PERCENT, '95% interval ')}."]
    if np.count_nonzero(priors) > 1:
        commonest = class_name(result, int(priors.argmax()))
        said[0] += f" Always predicting {commonest} gives {1 - priors.max():.1%}."
    if result.costs_priors is not None and result.model._has_costs:
        losses = result.costs_priors.constant_costs
        said.append(
            f"Cost per case: {with_interval(result.cost, DECIMAL)}. "
            f"Always predicting {class_name(result, int(losses.argmin()))} costs {losses.min():.3f}."
        )
    return said


def about_expectation(result: Evaluation) -> list[str]:
    """The measured error, or the cost if the model minimises that, beside what the fit estimated."""
    has_cost = not math.isnan(result.cost.value)
    name, measured, style = ("cost", result.cost, DECIMAL) if has_cost else ("error", result.error, PERCENT)
    if absent := [class_name(result, side) for side in np.flatnonzero(result.totals == 0).tolist()]:
        return [
            f"No row has {series(absent).replace(' and ', ' or ')}, so some measures are unknown, and this "
            "error cannot be compared with the estimate of the fit."
        ]
    if (expected := result.expected(name)) is None:
        return ["The model holds no estimate to compare this with."]
    opening = f"The fit estimated {'a cost' if has_cost else 'an error'} of {expected:{style}}"
    if measured.lower <= expected <= measured.upper:
        return [f"{opening}, which lies within that interval."]
    return [
        f"{opening}, which lies {'below' if expected < measured.lower else 'above'} that interval. The "
        "estimate has a sampling error too, and these rows may differ from those of the fit"
        + ("." if result.has_priors else ", if only in the classes' shares.")
    ]


def measure_table(result: Evaluation) -> Rows:
    rows = [("error", result.error, PERCENT)]
    rows += [("error in the file, unweighted", result.error_in_file, PERCENT)] if result.has_priors else []
    rows += [("cost per case", result.cost, DECIMAL)] if result.model._has_costs else []
    if result.is_binary:
        sensitivity, specificity, auc = result.by_class[1]
        rows += [
            (f"sensitivity, for {class_name(result, 1)}", sensitivity, PERCENT),
            (f"specificity, for {class_name(result, 0)}", specificity, PERCENT),
            ("AUC", auc, DECIMAL),
        ]
    if result.probabilities is not None:
        rows += [("log loss", result.log_loss, DECIMAL), ("Brier score", result.brier, DECIMAL)]
    return measure_rows("measure", rows)


def class_table(result: Evaluation) -> Rows:
    styles = PERCENT, PERCENT, DECIMAL
    rows = zip(result.labels, result.by_class, strict=True)
    return [
        ("class", "sensitivity", "specificity", "AUC against the rest"),
        *((cell_text(label), *map(with_interval, rates, styles)) for label, rates in rows),
    ]


def confusion_table(result: Evaluation) -> Rows:
    names = [cell_text(label) for label in result.labels]
    rows = (
        (name, *map(rounded_amount, row)) for name, row in zip(names, result.confusion.tolist(), strict=True)
    )
    return [("true class", *(f"taken for {name}" for name in names)), *rows]


def about_calibration(result: Evaluation) -> list[str]:
    if result.probabilities is None:
        return ["A linear rule gives no probabilities, so it has no log loss and no calibration."]
    if (calibration := result.calibration) is None:
        return ["Rows of one class cannot show whether the probabilities are calibrated."]
    predicted, observed, slope, _ = calibration
    whose = class_name(result, 1) if result.is_binary else "the predicted class"
    said = [
        f"Calibration: the mean probability of {whose} is {predicted:.1%}, and its "
        f"{'share of the population' if result.has_priors else 'observed share'} is "
        f"{with_interval(observed, PERCENT)}."
    ]
    if not math.isnan(slope.value):
        reading = "1 is ideal"
        if slope.upper < 1 or slope.lower > 1:
            reading = f"the probabilities are too {'extreme' if slope.upper < 1 else 'cautious'}"
        said.append(f"The calibration slope is {with_interval(slope, '.2f')}; {reading}.")
    return [*said, f"A constant probability has a log loss of at least {result.constant_log_loss:.3f}."]


def about_intervals(result: Evaluation) -> str:
    said = "The intervals hold for independent rows that played no part in the fit."
    if result.clusters is not None:
        name = result.data.places.id_name or "cluster"
        said = (
            f"The intervals allow for rows with the same {name}, and hold if none played a part in the fit."
        )
    if not result.are_counts:
        return f"{said} The weights are not whole, and count as sampling weights."
    return f"{said} The weights count as numbers of cases." if result.data.unit == "by weight" else said
