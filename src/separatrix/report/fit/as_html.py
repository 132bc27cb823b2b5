"""What the page of `separatrix fit --report` says."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.files.dataset import Dataset
from separatrix.files.options import DataOptions, ReadOptions
from separatrix.report.charts import models
from separatrix.report.fit import as_text
from separatrix.report.page import Block, Card, Chart, Code, Page, Section
from separatrix.report.sections import Source, chart_labels, data_section, rule_section
from separatrix.report.wording import data_size
from separatrix.workflows.calibration import held_out
from separatrix.workflows.fit import Cases, Outcome
from separatrix.workflows.inequality import shortened

_MODELS = {"svm": "SVM", "logistic": "kernel logistic", "linear": "linear rule"}


def page(
    dataset: Dataset, cases: Cases, outcome: Outcome, source: Source, options: Mapping[str, Any]
) -> Page:
    """`options` are those of the command, by the names of their flags."""
    choice = " ".join(as_text.about_choice(outcome))
    if isinstance(outcome.estimator, MinErrorClassifier):
        model = [_linear_rule(dataset, cases, outcome.estimator, choice)]
    else:
        model = [_tuning(outcome.estimator, choice), _calibration(dataset, cases, outcome)]
    return Page(
        title=f"A classifier for {source.name}",
        subtitle=f"{data_size(dataset)}.",
        verdict=" ".join(as_text.about_error(dataset, cases, outcome)),
        cards=_cards(outcome, options["model"]),
        sections=[
            *_cost(dataset, cases, outcome),
            *model,
            *data_section(dataset),
            _reproduction(source, options),
        ],
    )


def _cards(outcome: Outcome, kind: str) -> list[Card]:
    model: Any = outcome.estimator
    remark = "with the fewest errors found" if kind == "linear" else f"scored by {model.criterion_}"
    cards = [Card("Model", _MODELS[kind], remark)]
    if outcome.error is not None:
        cards.append(Card("Error on new data", f"{outcome.error:.1%}", "estimated"))
        if model.costs:
            cards.append(Card("Cost per case", f"{outcome.cost:.3g}", "estimated"))
    return cards


def _cost(dataset: Dataset, cases: Cases, outcome: Outcome) -> list[Section]:
    if outcome.cost is None:
        return []
    labels, costs_priors = chart_labels(dataset), cases.costs_priors(outcome.estimator)
    draw = partial(models.expected_cost, cost=outcome.cost, costs_priors=costs_priors, labels=labels)
    texts = [" ".join(as_text.about_costs(cases, outcome)), *as_text.about_estimate(outcome)]
    if not outcome.estimator.costs:
        texts = ["Both kinds of error cost 1, so the expected cost is the error rate.", *texts]
    return [Section("The expected cost", texts, [Chart(draw, "", 2.2)])]


def _linear_rule(dataset: Dataset, cases: Cases, model: MinErrorClassifier, choice: str) -> Section:
    sample = dataset.sample()
    rule = shortened(cases.rule(model), sample, fit_intercept=True)
    wrong = np.flatnonzero((sample.X @ rule.coef > rule.threshold) != sample.positive)
    section = rule_section(dataset, sample, rule, wrong, is_optimal=model.is_optimal_)
    return section._replace(blocks=[choice, *section.blocks, as_text.SHORTENED * bool(rule.coef.any())])


def _tuning(model: Any, choice: str) -> Section:
    if len(model.path_["lam"]) == 1:
        return Section("The settings", [choice])
    what = "GACV" if model.criterion_ == "gacv" else f"The {model.criterion_} score and GACV"
    figures = [Chart(partial(models.criterion_and_gacv, model=model), f"{what} along lambda.", 3.4)]
    if not math.isnan(model.gamma_):
        caption = "Every candidate. Blank cells were not tried."
        figures = [
            Chart(partial(models.tuning_surface, model=model), caption, 3.4),
            Chart(figures[0].draw, f"{what} along lambda, at the chosen gamma.", 3.4),
        ]
    return Section("The tuning", [choice], figures)


def _calibration(dataset: Dataset, cases: Cases, outcome: Outcome) -> Section:
    held = None if outcome.interrupted else held_out(outcome.estimator, cases)
    if held is None:
        cause = "The fit was interrupted" if outcome.interrupted else "The rows are too few"
        return Section("Calibration", [f"{cause}, so the probabilities were not checked."])
    draw = partial(
        models.calibration,
        probability=held.probability,
        positive=cases.side[held.rows] == 1,
        weights=cases.weights[held.rows],
        costs_priors=cases.costs_priors(outcome.estimator),
        name=chart_labels(dataset)[1],
    )
    which = "Each row" if len(held.rows) == len(cases.side) else f"Each of {len(held.rows):,} rows"
    texts = [
        "Where the points follow the diagonal, the model's probabilities can be taken at face value.",
        f"{which} was predicted by a fit that did not see it, at the chosen settings. "
        "A point stands for a group of rows with similar predictions.",
        "Both axes speak of the population that --prior describes." if outcome.estimator.priors else "",
        "Some of those fits were cut short, so the picture is rough." if held.is_rough else "",
    ]
    return Section("Calibration", texts, [Chart(draw, "", 3.6)])


def _reproduction(source: Source, options: Mapping[str, Any]) -> Section:
    limit = options["time_limit"]
    blocks: list[Block] = [
        "This command repeats the fit"
        + (", as far as the time limit lets it:" if limit is not None else ":"),
        Code([source.command(["fit"], options)]),
        "This one applies the model to a file of new rows:",
        Code(
            [Source("new.csv", DataOptions(), ReadOptions()).command(["predict", str(options["output"])], {})]
        ),
    ]
    return Section("Reproduce and apply", blocks)
