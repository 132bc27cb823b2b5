"""What the page of `separatrix fit --report` says."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from separatrix.classify import charts as models
from separatrix.classify.fit import as_text
from separatrix.classify.fit.cases import is_additive
from separatrix.classify.fit.workflow import Fit
from separatrix.document.dataset import data_size
from separatrix.document.page import Block, Card, Chart, Code, Page, Section, TableBlock
from separatrix.document.source import Source
from separatrix.fewest.classifier import MinErrorClassifier
from separatrix.fewest.inequality import shortened
from separatrix.fewest.sections import chart_labels, data_section, rule_section
from separatrix.kernels.effects import page as effects_page
from separatrix.readers.options import DataOptions, ReadOptions
from separatrix.scorecards import page as scorecard_page
from separatrix.scorecards.classifier import ScorecardClassifier

_MODELS = {"svm": "SVM", "logistic": "kernel logistic", "linear": "linear rule"}


def page(fit: Fit, source: Source, options: Mapping[str, Any]) -> Page:
    """`options` are those of the command, by the names of their flags."""
    if isinstance(fit.estimator, ScorecardClassifier):
        return scorecard_page.page(fit, source, _reproduction(source, options))
    choice = " ".join(as_text.about_choice(fit))
    if isinstance(fit.estimator, MinErrorClassifier):
        model = [_linear_rule(fit, choice)]
    elif not fit.cases.is_binary:
        header, *pairs = as_text.pair_table(fit)
        model = [Section("The tuning", [choice, TableBlock(header, pairs), *as_text.about_estimate(fit)])]
    else:
        model = [_tuning(fit.estimator, choice), _calibration(fit)]
    return Page(
        title=f"A classifier for {source.name}",
        subtitle=f"{data_size(fit.cases.dataset)}.",
        verdict=" ".join(as_text.about_error(fit)),
        cards=_cards(fit, options["model"]),
        sections=[
            *_measures(fit),
            *([] if isinstance(fit.estimator, MinErrorClassifier) else effects_page.sections(fit)),
            *_cost(fit),
            *model,
            *data_section(fit.cases.dataset),
            _reproduction(source, options),
        ],
    )


def _cards(fit: Fit, kind: str) -> list[Card]:
    model: Any = fit.estimator
    remark = "with the fewest errors found" if kind == "linear" else f"scored by {model.criterion_}"
    cards = [Card("Model", "additive logistic" if is_additive(model) else _MODELS[kind], remark)]
    if fit.error is not None:
        cards.append(Card("Error on new data", f"{fit.error:.1%}", "estimated"))
        if model.costs:
            cards.append(Card("Cost per case", f"{fit.cost:.3g}", "estimated"))
    return cards


def _measures(fit: Fit) -> list[Section]:
    if not (table := as_text.measure_table(fit)):
        return []
    return [Section("On new data", [TableBlock(table[0], table[1:]), " ".join(as_text.about_estimate(fit))])]


def _cost(fit: Fit) -> list[Section]:
    if fit.cost is None or not fit.cases.is_binary:
        return []
    labels = chart_labels(fit.cases.dataset)
    draw = partial(models.expected_cost, cost=fit.cost, costs_priors=fit.costs_priors, labels=labels)
    texts = [" ".join(as_text.about_costs(fit))]
    if not fit.estimator.costs:
        texts = ["Both kinds of error cost 1, so the expected cost is the error rate.", *texts]
    return [Section("The expected cost", texts, [Chart(draw, "", 2.2)])]


def _linear_rule(fit: Fit, choice: str) -> Section:
    dataset = fit.cases.dataset
    sample = dataset.sample()
    rule = shortened(fit.rule, sample, fit_intercept=dataset.design.fit_intercept)
    wrong = np.flatnonzero((sample.X @ rule.coef > rule.threshold) != sample.positive)
    section = rule_section(dataset, sample, rule, wrong, is_optimal=fit.estimator.is_optimal_)
    return section._replace(blocks=[choice, *section.blocks, as_text.SHORTENED * bool(rule.coef.any())])


def _tuning(model: Any, choice: str) -> Section:
    if len(model.path_["lam"]) == 1:
        return Section("The settings", [choice])
    what = "GACV" if model.criterion_ == "gacv" else f"The {model.criterion_} score and GACV"
    figures = [Chart(partial(models.criterion_and_gacv, model=model), f"{what} along lambda.", 3.4)]
    if is_additive(model):
        caption = f"{what} along one lambda for all terms. The star is the score once each has its own."
        figures = [Chart(figures[0].draw, caption, 3.4)]
    if not math.isnan(model.gamma_):
        caption = "Every candidate. Blank cells were not tried."
        figures = [
            Chart(partial(models.tuning_surface, model=model), caption, 3.4),
            Chart(figures[0].draw, f"{what} along lambda, at the chosen gamma.", 3.4),
        ]
    return Section("The tuning", [choice], figures)


def _calibration(fit: Fit) -> Section:
    if (held := fit.held_out) is None or held.probabilities is None:
        cause = "The fit was interrupted" if fit.interrupted else "There was no time for folds"
        return Section("Calibration", [f"{cause}, so the probabilities were not checked."])
    draw = partial(
        models.calibration,
        probability=held.probabilities[:, fit.position(1)],
        positive=fit.cases.side[held.rows] == 1,
        weights=fit.cases.weights[held.rows],
        costs_priors=fit.costs_priors,
        name=chart_labels(fit.cases.dataset)[1],
    )
    which = "Each row" if len(held.rows) == len(fit.cases.side) else f"Each of {len(held.rows):,} rows"
    texts = [
        "Where the points follow the diagonal, the model's probabilities can be taken at face value.",
        f"{which} was predicted by a fit that did not see it. "
        "A point stands for a group of rows with similar predictions.",
        "Both axes speak of the population that --prior describes." if fit.estimator.priors else "",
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
