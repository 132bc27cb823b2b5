"""What `separatrix fit` says: the choice, and the error to expect. The report uses the same sentences."""

import math

import numpy as np

from separatrix.classify.evaluation.as_text import DECIMAL, PERCENT, interval_text, value_text
from separatrix.classify.fit.workflow import Fit, pairs_of
from separatrix.classify.wording import about_missed_class
from separatrix.core.text import aligned, amount, counted, series
from separatrix.document.dataset import about_data, about_rule, at_most, class_name, data_size
from separatrix.document.layout import paragraphs, wrapped
from separatrix.fewest.classifier import MinErrorClassifier
from separatrix.fewest.inequality import SHORTENED, shortened
from separatrix.fewest.results import NO_EFFECTS
from separatrix.kernels.classifiers import TunedKernelClassifier, TunedSVC
from separatrix.kernels.effects import views as effects
from separatrix.scorecards import views as scorecard
from separatrix.scorecards.classifier import ScorecardClassifier

_WEIGHTED = ", weighted by the costs and priors"
_KERNELS = {"rbf": "Gaussian", "linear": "linear", "poly": "cubic"}


def lines(fit: Fit) -> list[str]:
    dataset, rule = fit.cases.dataset, []
    if isinstance(fit.estimator, ScorecardClassifier):
        return paragraphs(wrapped([f"Data: {data_size(dataset)}.", *about_costs(fit)]), scorecard.lines(fit))
    if isinstance(fit.estimator, MinErrorClassifier):
        rule = about_rule(
            dataset, shortened(fit.rule, dataset.sample(), fit_intercept=dataset.design.fit_intercept)
        )
        rule += [SHORTENED, NO_EFFECTS] * (len(rule) > 1)
    return paragraphs(
        about_data(dataset),
        wrapped(about_costs(fit)),
        wrapped(about_choice(fit)),
        rule,
        [] if fit.cases.is_binary else _aligned(pair_table(fit)),
        effects.lines(fit),
        wrapped(about_error(fit)),
        aligned(measure_table(fit), "  "),
        wrapped(about_estimate(fit)),
    )


def pair_table(fit: Fit) -> list[tuple[str, ...]]:
    """A header, then what was chosen for each pair of classes."""
    model, labels = fit.estimator, fit.cases.labels
    rows: list[tuple[str, ...]] = [
        ("Classes", "lambda", "gamma", f"{model.criterion_} score", "Error between them")
    ]
    for k, ((first, second), error) in enumerate(zip(pairs_of(fit.cases), fit.pair_errors(), strict=True)):
        width = "-" if math.isnan(model.gamma_[k]) else f"{model.gamma_[k]:.3g}"
        figures = (
            f"{model.lam_[k]:.3g}",
            width,
            f"{model.score_[k]:.4f}",
            "-" if error is None else f"{error:.1%}",
        )
        rows.append((f"{labels[first]} and {labels[second]}", *figures))
    return rows


def _aligned(table: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def about_costs(fit: Fit) -> list[str]:
    if not fit.cases.is_binary:
        return []
    costs_priors, (negative, positive), said = fit.costs_priors, fit.cases.labels, []
    if fit.estimator.costs:
        said.append(
            f"Costs: {costs_priors.costs[1]:g} for misclassifying a true {positive}, "
            f"{costs_priors.costs[0]:g} for a true {negative}."
        )
    if fit.estimator.priors:
        said.append(
            f"Population: class {positive} is {100 * costs_priors.priors[1]:.3g}% of it, "
            f"against {100 * costs_priors.shares[1]:.3g}% in the file."
        )
    return said


def about_choice(fit: Fit) -> list[str]:
    model = fit.estimator
    choice = _about_linear(model) if isinstance(model, MinErrorClassifier) else _about_kernel(model)
    return choice + ["Interrupted; this is the best fit so far."] * fit.interrupted


def _about_kernel(model: TunedKernelClassifier) -> list[str]:
    is_svm, candidates = isinstance(model, TunedSVC), len(model.path_["C"])
    kind = "support vector machine" if is_svm else "kernel logistic regression"
    opening = "Model: additive logistic regression, with a smooth effect for each term."
    if model.kernel != "additive":
        opening = f"Model: {kind} with a {_KERNELS[model.kernel]} kernel, on standardised columns."
    approximation = [f"Approximated: {model.approximation_}."] if model.approximation_ else []
    if len(model.classes_) > 2:
        return [opening, "Each pair of classes has its own rule, tuned apart.", *approximation]
    width = "" if math.isnan(model.gamma_) else f", gamma = {model.gamma_:.3g}"
    score = f"{model.criterion_} score"
    rank = f"Of {candidates:,} candidates it has the least {score}," if candidates > 1 else f"Its {score} is"
    weighted = _WEIGHTED if model.costs or model.priors else ""
    said = [
        opening,
        f"Chosen: lambda = {model.lam_:.3g} (C = {model.C_:.4g}){width}.",
        f"{rank} {model.score_:.4f}: {_measure(model)}{weighted}.",
    ]
    if model.kernel == "additive" and model.lam is None:
        said[1:] = [
            f"Chosen: lambda = {model.lam_:.3g} for all terms alike, and from there each term's own.",
            f"Its {score} is {model.score_:.4f}: {_measure(model)}{weighted}.",
        ]
    if model.criterion_ != "gacv":
        remark = "is no error rate, and grows with C" if is_svm else "also estimates the log loss"
        said.append(f"GACV there is {model.gacv_:.4g}. That criterion was not used; it {remark}.")
    return said + approximation


def _measure(model: TunedKernelClassifier) -> str:
    if not isinstance(model, TunedSVC):
        return "an estimate of the log loss"
    others = {"gacv": "a penalized hinge loss", "xi-alpha": "a cautious estimate of the error"}
    return others.get(model.criterion_, "a smoothed error rate")


def _about_linear(model: MinErrorClassifier) -> list[str]:
    weighted = _WEIGHTED if model.costs or model.priors else ""
    lower, upper = (
        amount(float(f"{bound:.6g}") if bound % 1 else bound) for bound in (model.lower_, model.upper_)
    )
    kind = "linear" if model.max_features is None else "such"
    bound = "proved to be the fewest" if model.is_optimal_ else f"no {kind} rule makes fewer than {lower}"
    return [
        f"Model: the linear rule{at_most(model.max_features)} with the fewest errors found.",
        f"Errors on these rows{weighted}: {upper}; {bound}.",
    ]


def about_error(fit: Fit) -> list[str]:
    if fit.performance is None:
        return ["There was no time to estimate the error on new data."]
    dataset, priors = fit.cases.dataset, fit.priors
    interval = f" (95% interval {interval_text(fit.performance.error, PERCENT)})"
    said = [
        f"Estimated error on new data: {fit.error:.1%}{interval}.",
        f"Always predicting {class_name(dataset, int(priors.argmax()))} gives {1 - priors.max():.1%}.",
    ]
    if fit.estimator.costs:
        losses = fit.costs_priors.costs * priors
        said.append(
            f"Estimated cost per case: {fit.cost:.3g}. "
            f"Always predicting {class_name(dataset, int(losses.argmax()))} costs {losses.min():.3g}."
        )
    return said + about_missed_classes(fit)


def about_missed_classes(fit: Fit) -> list[str]:
    """Says so if a class is all but never predicted."""
    if fit.performance is None or fit.held_out is None:
        return []
    names = [class_name(fit.cases.dataset, side) for side in range(len(fit.cases.labels))]
    if fit.cases.is_binary:
        return list(filter(None, [about_missed_class(fit.performance, *names)]))
    missed = [name for side, name in enumerate(names) if fit.position(side) not in fit.held_out.chosen]
    return [f"Never predicted for a held-out row: {series(missed)}."] if missed else []


def measure_table(fit: Fit) -> list[tuple[str, ...]]:
    """A header, then the held-out measures for two classes. Otherwise empty."""
    if fit.performance is None or not fit.cases.is_binary:
        return []
    found, (negative, positive) = fit.performance, (class_name(fit.cases.dataset, side) for side in (0, 1))
    rows = [("cost per case", found.cost, DECIMAL)] * bool(fit.estimator.costs) + [
        (f"sensitivity, for {positive}", found.sensitivity, PERCENT),
        (f"specificity, for {negative}", found.specificity, PERCENT),
        ("AUC", found.auc, DECIMAL),
    ]
    cells = [(name, value_text(its.value, style), interval_text(its, style)) for name, its, style in rows]
    return [("held out", "value", "95% interval"), *cells]


def about_estimate(fit: Fit) -> list[str]:
    if (held := fit.held_out) is None:
        return []
    folds = counted(held.fold_count, "fold")
    said = [f"The estimates come from cross-validation: the whole fit was repeated in {folds}."]
    if len(held.rows) < np.count_nonzero(fit.cases.weights):
        said.append(f"That held out {len(held.rows):,} of the rows.")
    if held.is_rough:
        said.append("Some of those fits were cut short, so the estimates are rough.")
    if held.copies and fit.cases.groups is None:
        said.append(
            f"{counted(held.copies, 'row')} seemed to be copied, so equal rows were held out together."
        )
    return said
