"""What `separatrix evaluate` says. The report uses the same sentences and tables."""

import math

import numpy as np

from separatrix.classify.evaluation.evaluate import Evaluation
from separatrix.classify.evaluation.labelled import GROUPED
from separatrix.classify.measures import Estimate
from separatrix.core.text import aligned, amount, counted, series
from separatrix.document.layout import paragraphs, wrapped
from separatrix.readers.table import cell_text

Cells = list[tuple[str, ...]]  # a header and rows

PERCENT, DECIMAL = ".1%", ".3f"
_MOST_COLUMNS = 10  # a wider table of predictions does not fit a terminal


def lines(found: Evaluation) -> list[str]:
    is_narrow = len(found.labels) <= _MOST_COLUMNS
    return paragraphs(
        wrapped([*about_error(found), *about_expectation(found)]),
        wrapped([f"Data: {data_size(found)}.", *about_costs(found)]),
        aligned(measure_table(found), "  "),
        [] if found.is_binary else aligned(class_table(found), "  "),
        aligned(confusion_table(found), "  ")
        if is_narrow
        else ["--json and --report count each kind of error."],
        wrapped(about_calibration(found)),
        wrapped(about_intervals(found)),
    )


def class_name(found: Evaluation, side: int) -> str:
    label = cell_text(found.labels[side])
    if found.data.is_grouped:
        return label if label in GROUPED else f"class {label}"
    return f"{found.data.target} = {label}"


def data_size(found: Evaluation) -> str:
    data = found.data
    size = counted(data.rows - len(data.dropped), "row")
    size += f" ({len(data.dropped):,} more dropped)" * bool(len(data.dropped))
    weighted = "by weight, " if (data.weights != 1).any() and not data.is_grouped else ""
    shares = [f"{_weight(total)} with {class_name(found, side)}" for side, total in enumerate(found.totals)]
    return f"{size}; {weighted}{series(shares, 12)}"


def value_text(value: float, style: str) -> str:
    return "unknown" if math.isnan(value) else format(value, style)


def interval_text(estimate: Estimate, style: str) -> str:
    return "" if np.isnan(estimate).any() else f"{estimate.lower:{style}} to {estimate.upper:{style}}"


def _with_interval(estimate: Estimate, style: str, words: str = "") -> str:
    interval = interval_text(estimate, style)
    return value_text(estimate.value, style) + f" ({words}{interval})" * bool(interval)


def _weight(weight: float) -> str:
    return amount(weight if weight % 1 == 0 else float(f"{weight:.5g}"))


def about_error(found: Evaluation) -> list[str]:
    priors, where = found.priors, "in the population" if found.has_priors else "on these rows"
    said = [f"Error {where}: {_with_interval(found.error, PERCENT, '95% interval ')}."]
    if np.count_nonzero(priors) > 1:
        commonest = class_name(found, int(priors.argmax()))
        said[0] += f" Always predicting {commonest} gives {1 - priors.max():.1%}."
    if found.costs_priors is not None and found.model.costs:
        losses = found.costs_priors.costs * priors
        said.append(
            f"Cost per case: {_with_interval(found.cost, DECIMAL)}. "
            f"Always predicting {class_name(found, int(losses.argmax()))} costs {losses.min():.3f}."
        )
    return said


def about_expectation(found: Evaluation) -> list[str]:
    """The measured error, or the cost if the model minimises that, beside what the fit estimated."""
    has_cost = not math.isnan(found.cost.value)
    name, measured, style = ("cost", found.cost, DECIMAL) if has_cost else ("error", found.error, PERCENT)
    if absent := [class_name(found, side) for side in np.flatnonzero(found.totals == 0).tolist()]:
        return [
            f"No row has {series(absent).replace(' and ', ' or ')}, so some measures are unknown, and this "
            "error cannot be compared with the estimate of the fit."
        ]
    if (expected := found.expected(name)) is None:
        return ["The model's file holds no estimate to compare this with."]
    opening = f"The fit estimated {'a cost' if has_cost else 'an error'} of {expected:{style}}"
    if measured.lower <= expected <= measured.upper:
        return [f"{opening}, which lies within that interval."]
    return [
        f"{opening}, which lies {'below' if expected < measured.lower else 'above'} that interval. The "
        "estimate has a sampling error too, and these rows may differ from those of the fit"
        + ("." if found.has_priors else ", if only in the classes' shares.")
    ]


def about_costs(found: Evaluation) -> list[str]:
    if (stakes := found.costs_priors) is None:
        return []
    (negative, positive), said = map(cell_text, found.labels), []
    if found.model.costs:
        said.append(
            f"Costs: {stakes.costs[1]:.4g} for misclassifying a true {positive}, "
            f"{stakes.costs[0]:.4g} for a true {negative}."
        )
    if found.has_priors:
        said.append(
            f"Population: class {positive} is {100 * stakes.priors[1]:.3g}% of it, against "
            f"{100 * stakes.shares[1]:.3g}% in the file. The rows are weighted to match."
        )
    return said


def measure_table(found: Evaluation) -> Cells:
    rows = [("error", found.error, PERCENT)]
    rows += [("error in the file, unweighted", found.error_in_file, PERCENT)] * found.has_priors
    rows += [("cost per case", found.cost, DECIMAL)] * bool(found.model.costs)
    if found.is_binary:
        sensitivity, specificity, auc = found.by_class[1]
        rows += [
            (f"sensitivity, for {class_name(found, 1)}", sensitivity, PERCENT),
            (f"specificity, for {class_name(found, 0)}", specificity, PERCENT),
            ("AUC", auc, DECIMAL),
        ]
    rows += [("log loss", found.log_loss, DECIMAL)] * (found.probabilities is not None)
    cells = [(name, value_text(its.value, style), interval_text(its, style)) for name, its, style in rows]
    return [("measure", "value", "95% interval"), *cells]


def class_table(found: Evaluation) -> Cells:
    styles = PERCENT, PERCENT, DECIMAL
    rows = zip(found.labels, found.by_class, strict=True)
    return [
        ("class", "sensitivity", "specificity", "AUC against the rest"),
        *((cell_text(label), *map(_with_interval, its, styles)) for label, its in rows),
    ]


def confusion_table(found: Evaluation) -> Cells:
    names = [cell_text(label) for label in found.labels]
    rows = ((name, *map(_weight, row)) for name, row in zip(names, found.confusion.tolist(), strict=True))
    return [("true class", *(f"taken for {name}" for name in names)), *rows]


def about_calibration(found: Evaluation) -> list[str]:
    if found.probabilities is None:
        return ["A linear rule gives no probabilities, so it has no log loss and no calibration."]
    if (calibration := found.calibration) is None:
        return ["Rows of one class cannot show whether the probabilities are calibrated."]
    predicted, observed, slope, _ = calibration
    whose = class_name(found, 1) if found.is_binary else "the predicted class"
    said = [
        f"Calibration: the mean probability of {whose} is {predicted:.1%}, and its "
        f"{'share of the population' if found.has_priors else 'observed share'} is "
        f"{_with_interval(observed, PERCENT)}."
    ]
    if not math.isnan(slope.value):
        reading = "1 is ideal"
        if slope.upper < 1 or slope.lower > 1:
            reading = f"the probabilities are too {'extreme' if slope.upper < 1 else 'cautious'}"
        said.append(f"The calibration slope is {_with_interval(slope, '.2f')}; {reading}.")
    return [*said, f"A constant probability has a log loss of at least {found.constant_log_loss:.3f}."]


def about_intervals(found: Evaluation) -> list[str]:
    data, said = found.data, "The intervals hold for independent rows that played no part in the fit."
    if data.repeated_id is not None:
        said += f" Some rows have the same {data.repeated_id}, so the intervals may be too narrow."
    if not found.are_counts:
        said += " The weights are not whole, and count as sampling weights."
    elif (data.weights != 1).any() and not data.is_grouped:
        said += " The weights count as numbers of cases."
    return [said]
