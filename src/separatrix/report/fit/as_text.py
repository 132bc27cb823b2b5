"""What `separatrix fit` says: the choice, and the error to expect. The report uses the same sentences."""

import math

from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.api.estimators.tuned import TunedKernelClassifier, TunedSVC
from separatrix.core.text import amount
from separatrix.files.dataset import Dataset
from separatrix.report.wording import about_data, about_rule, class_name, paragraphs, wrapped
from separatrix.workflows.fit import FOLDS, Cases, Outcome
from separatrix.workflows.inequality import shortened

SHORTENED = "With its numbers shortened, it may differ from the saved model on new rows near the cut."
_WEIGHTED = ", weighted by the costs and priors"
_KERNELS = {"rbf": "Gaussian", "linear": "linear", "poly": "cubic"}


def text(dataset: Dataset, cases: Cases, outcome: Outcome) -> list[str]:
    model, rule = outcome.estimator, []
    if isinstance(model, MinErrorClassifier):
        rule = about_rule(dataset, shortened(cases.rule(model), dataset.sample(), fit_intercept=True))
        rule += [SHORTENED] * (len(rule) > 1)
    return paragraphs(
        about_data(dataset),
        wrapped(about_costs(cases, outcome)),
        wrapped(about_choice(outcome)),
        rule,
        wrapped([*about_error(dataset, cases, outcome), *about_estimate(outcome)]),
    )


def about_costs(cases: Cases, outcome: Outcome) -> list[str]:
    costs_priors, (negative, positive), lines = cases.costs_priors(outcome.estimator), cases.labels, []
    if outcome.estimator.costs:
        lines.append(
            f"Costs: {costs_priors.costs[1]:g} for misclassifying a true {positive}, "
            f"{costs_priors.costs[0]:g} for a true {negative}."
        )
    if outcome.estimator.priors:
        lines.append(
            f"Population: class {positive} is {100 * costs_priors.priors[1]:.3g}% of it, "
            f"against {100 * costs_priors.shares[1]:.3g}% in the file."
        )
    return lines


def about_choice(outcome: Outcome) -> list[str]:
    model = outcome.estimator
    choice = _about_linear(model) if isinstance(model, MinErrorClassifier) else _about_kernel(model)
    return choice + ["Interrupted; this is the best fit so far."] * outcome.interrupted


def _about_kernel(model: TunedKernelClassifier) -> list[str]:
    is_svm, candidates = isinstance(model, TunedSVC), len(model.path_["C"])
    kind = "support vector machine" if is_svm else "kernel logistic regression"
    width = "" if math.isnan(model.gamma_) else f", gamma = {model.gamma_:.3g}"
    score = f"{model.criterion_} score"
    rank = f"Of {candidates:,} candidates it has the least {score}," if candidates > 1 else f"Its {score} is"
    weighted = _WEIGHTED if model.costs or model.priors else ""
    lines = [
        f"Model: {kind} with a {_KERNELS[model.kernel]} kernel, on standardised columns.",
        f"Chosen: lambda = {model.lam_:.3g} (C = {model.C_:.4g}){width}.",
        f"{rank} {model.score_:.4f}: {_measure(model)}{weighted}.",
    ]
    if model.criterion_ != "gacv":
        remark = "is no error rate, and grows with C" if is_svm else "also estimates the log loss"
        lines.append(f"GACV there is {model.gacv_:.4g}. That criterion was not used; it {remark}.")
    return lines + ([f"Approximated: {model.approximation_}."] if model.approximation_ else [])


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
    bound = "proved to be the fewest" if model.is_optimal_ else f"no linear rule makes fewer than {lower}"
    return [
        "Model: the linear rule with the fewest errors found.",
        f"Errors on these rows{weighted}: {upper}; {bound}.",
    ]


def about_error(dataset: Dataset, cases: Cases, outcome: Outcome) -> list[str]:
    if outcome.error is None:
        return ["There was no time to estimate the error on new data."]
    model, costs_priors = outcome.estimator, cases.costs_priors(outcome.estimator)
    side = int(costs_priors.priors.argmax())
    lines = [
        f"Estimated error on new data: {outcome.error:.1%}. "
        f"Always predicting {class_name(dataset, side)} gives {costs_priors.priors.min():.1%}."
    ]
    if model.costs:
        losses = costs_priors.costs * costs_priors.priors
        lines.append(
            f"Estimated cost per case: {outcome.cost:.3g}. "
            f"Always predicting {class_name(dataset, int(losses.argmax()))} costs {losses.min():.3g}."
        )
    return lines


def about_estimate(outcome: Outcome) -> list[str]:
    model, how = outcome.estimator, f"{FOLDS}-fold cross-validation"
    if outcome.error is None:
        return []
    if isinstance(model, MinErrorClassifier):
        return [f"The estimate comes from {how}."]
    if not isinstance(model, TunedSVC) and model.criterion_ != "cv":
        how = "approximate leave-one-out"
    return [f"The estimate comes from {how} on the rows that guided the choice, so it may be a little low."]
