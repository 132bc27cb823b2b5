"""The document and the JSON of a fitted classifier. Each kind of model adds its own `ModelView`."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.performance import Performance
from separatrix.classify.wording import (
    DECIMAL,
    PERCENT,
    about_costs,
    about_missed_class,
    interval_text,
    measure_rows,
)
from separatrix.core.errors import mention
from separatrix.core.text import cell_text, counted, series
from separatrix.document.blocks import Chart, Document, Group, Headline, Section, Table


class ReportedModel:
    """A fitted model as a report sees it.

    A *side* is a class's position in `labels`, where the event is second.
    """

    def __init__(self, model: Any) -> None:
        performances = model._held_out()
        self.model, self.order, self.data, self.held = (
            model,
            model._origin.order,
            model._description,
            model._held,
        )
        self.labels, self.is_binary = model.classes_[self.order].tolist(), len(self.order) == 2
        self.performance: Performance | None = None
        if len(performances) == 1:
            self.performance = performances[0].for_class(self.order[1] if self.is_binary else 1)

    def class_name(self, side: int) -> str:
        if self.data:
            return self.data.class_name(side)
        target, label = self.model._origin.target, cell_text(self.labels[side])
        return f"{target} = {label}" if target else f"class {label}"

    def shown(self, name: str) -> str:
        """A predictor as people read it."""
        return self.data.design.shown(name) if self.data else name

    @cached_property
    def costs_priors(self) -> CostsAndPriors | None:
        """By side. None for a model that was loaded."""
        if not self.data:
            return None
        totals = self.data.totals[np.argsort(self.order)]
        own = CostsAndPriors.read(self.model.costs, self.model.priors, self.model.classes_, totals)
        return own.in_order(self.order)

    @property
    def priors(self) -> np.ndarray | None:
        """Each side's share of the population."""
        return self.costs_priors.priors if self.costs_priors else None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of sides, in the order of an estimator's attributes."""
        return list(combinations(np.argsort(self.order).tolist(), 2))

    def pair_errors(self) -> list[float]:
        """For each pair of classes, the held-out error between those two."""
        pairs = combinations(range(len(self.labels)), 2)
        return [self.held.error_between(*pair) if self.held else math.nan for pair in pairs]

    def about_costs(self) -> list[str]:
        return about_costs(
            self.model, self.costs_priors, self.labels, "file" if self.data and self.data.file else "sample"
        )


class ModelView(NamedTuple):
    card: Headline
    sections: Sequence[Section]


def document(fit: ReportedModel, view: ModelView, full: bool) -> Document:
    """A page begins with the figures for new data. The terminal ends with them."""
    data, errors = [fit.data.section(full)] if fit.data else [], _about_error(fit)
    interrupted = "Interrupted; this is the best fit so far." if fit.model._is_interrupted else ""
    measures = Section(
        "On new data",
        [Group(interrupted, *([] if full else errors)), _measures(fit), Group(*_about_folds(fit))],
    )
    costs = Section("The expected cost", [Group(*fit.about_costs())])
    title = fit.data.title("A classifier", "for") if fit.data else "A classifier"
    if not full:
        return Document(title, [*data, costs, *view.sections, measures])
    cards = [view.card]
    if fit.performance:
        cards.append(Headline("Error on new data", f"{fit.performance.error.value:.1%}", "estimated"))
        if fit.model._has_costs:
            cards.append(Headline("Cost per case", f"{fit.performance.cost.value:.3g}", "estimated"))
    sections = [measures, _with_cost_chart(fit, costs), *view.sections, *_calibration(fit), *data]
    return Document(title, sections, f"{fit.data.size}." if fit.data else "", " ".join(errors), cards)


def record(fit: ReportedModel, chosen: dict[str, Any]) -> dict[str, Any]:
    performance = fit.performance
    return {
        "data": fit.data and fit.data.record(),
        "estimator": type(fit.model).__name__,
        "classes": fit.labels,
        "costs": fit.costs_priors and fit.costs_priors.costs,
        "priors": fit.priors,
        "chosen": chosen,
        "estimated_error": performance and performance.error.value,
        "estimated_cost": performance and performance.cost.value,
        "performance": performance and performance_record(performance),
        "interrupted": fit.model._is_interrupted,
    }


def performance_record(performance: Performance) -> dict[str, Any]:
    return {name: estimate.record() for name, estimate in performance._asdict().items()}


def _about_error(fit: ReportedModel) -> list[str]:
    if (performance := fit.performance) is None:
        cause = "There was no time to estimate" if fit.data else "The model's file holds no estimate of"
        return [f"{cause} the error on new data."]
    interval = interval_text(performance.error, PERCENT)
    said = [
        "Estimated error on new data: "
        f"{performance.error.value:.1%}{f' (95% interval {interval})' if interval else ''}."
    ]
    if (priors := fit.priors) is not None:
        said.append(f"Always predicting {fit.class_name(int(priors.argmax()))} gives {1 - priors.max():.1%}.")
    if fit.model._has_costs and fit.costs_priors:
        losses = fit.costs_priors.constant_costs
        said.append(
            f"Estimated cost per case: {performance.cost.value:.3g}. Always predicting "
            f"{fit.class_name(int(losses.argmin()))} costs {losses.min():.3g}."
        )
    names = list(map(fit.class_name, range(len(fit.labels))))
    if fit.is_binary:
        said.append(about_missed_class(performance, *names))
    elif fit.held and (
        missed := [name for name, at in zip(names, fit.order, strict=True) if at not in fit.held.chosen]
    ):
        said.append(f"Never predicted for a held-out row: {series(missed)}.")
    return list(filter(None, said))


def _measures(fit: ReportedModel) -> Table:
    if (performance := fit.performance) is None or not fit.is_binary:
        return Table([])
    rows = [("cost per case", performance.cost, DECIMAL)] if fit.model._has_costs else []
    rows += [
        (f"sensitivity, for {fit.class_name(1)}", performance.sensitivity, PERCENT),
        (f"specificity, for {fit.class_name(0)}", performance.specificity, PERCENT),
        ("AUC", performance.auc, DECIMAL),
    ]
    return Table(measure_rows("held out", rows))


def _about_folds(fit: ReportedModel) -> list[str]:
    if (held := fit.held) is None:
        return []
    trial = fit.model._trial
    said = [
        "The estimates come from cross-validation: the whole fit was repeated in "
        f"{counted(held.fold_count, 'fold')}."
    ]
    if trial and len(held.rows) < np.count_nonzero(trial.weights):
        said.append(f"That held out {len(held.rows):,} of the rows.")
    if held.is_rough:
        said.append("Some of those fits were cut short, so the estimates are rough.")
    if trial and trial.groups is not None:
        said.append(f"Rows with the same {fit.model._origin.id or 'group'} were held out together.")
    elif held.copies:
        said.append(
            f"As a precaution against copies, {counted(held.copies, 'row')} stayed in the same fold as an "
            "equal row. Rows can also be equal by chance."
        )
    return said


def _with_cost_chart(fit: ReportedModel, section: Section) -> Section:
    from separatrix.classify import charts

    if fit.performance is None or fit.costs_priors is None or not fit.is_binary:
        return section
    draw = partial(
        charts.expected_cost,
        cost=fit.performance.cost.value,
        costs_priors=fit.costs_priors,
        labels=fit.data.chart_labels(),
    )
    equal = (
        "" if fit.model._has_costs else "Both kinds of error cost 1, so the expected cost is the error rate."
    )
    return Section(section.title, [equal, *section.blocks], [Chart("expected cost", draw, "", 2.2)])


def _calibration(fit: ReportedModel) -> list[Section]:
    from separatrix.classify import charts

    if fit.costs_priors is None or not fit.is_binary or not hasattr(fit.model, "predict_proba"):
        return []
    if (held := fit.held) is None or held.probabilities is None:
        cause = "The fit was interrupted" if fit.model._is_interrupted else "There was no time for folds"
        return [Section("Calibration", [f"{cause}, so the probabilities were not checked."])]
    draw = partial(
        charts.calibration,
        probability=held.probabilities[:, fit.order[1]],
        positive=held.labels == fit.order[1],
        weights=held.weights,
        costs_priors=fit.costs_priors,
        name=fit.data.chart_labels()[1],
    )
    texts = [
        "Where the points follow the diagonal, the model's probabilities can be taken at face value.",
        f"Each of {len(held.rows):,} rows was predicted by a fit that did not see it. A point stands for a "
        "group of rows with similar predictions.",
        f"Both axes speak of the population that {mention('priors')} describes."
        if fit.model._has_priors
        else "",
        "Some of those fits were cut short, so the picture is rough." if held.is_rough else "",
    ]
    return [Section("Calibration", texts, [Chart("calibration", draw, "", 3.6)])]
