"""A kernel classifier's own part of its report: what tuning chose, and what the model has learnt."""

import math
from functools import partial
from typing import Any

import numpy as np

from separatrix.classify.report import ModelView, ReportedModel
from separatrix.document.blocks import Block, Chart, Group, Headline, Section, Table
from separatrix.kernels.classifiers import TunedKernelClassifier, TunedSVC
from separatrix.kernels.effects import views as effects

_WEIGHTED = ", weighted by the costs and priors"
_CRITERIA = {"alo": "approximate leave-one-out", "cv": "cross-validation", "gacv": "GACV"}
_KERNELS = {"rbf": "Gaussian", "linear": "linear", "poly": "cubic", "precomputed": "precomputed"}


def view(fit: ReportedModel, full: bool) -> ModelView:
    model = fit.model
    kind = (
        "additive logistic"
        if model.kernel == "additive"
        else "SVM"
        if isinstance(model, TunedSVC)
        else "kernel logistic"
    )
    blocks: list[Block] = [
        Group(*_about_kernel(model), _about_cut(fit)),
        Table([] if fit.is_binary else _pair_rows(fit), left=5),
    ]
    was_tuned = len(model.path_["lam"]) > 1
    tuning = Section(
        "The tuning" if was_tuned else "The settings",
        blocks,
        _charts(model) if full and was_tuned and fit.is_binary else [],
    )
    learnt = [*effects.sections(fit, full), *_weights(fit, full)]
    return ModelView(
        Headline("Model", kind, f"scored by {_criterion(model)}"),
        [*learnt, tuning] if full else [tuning, *learnt],
    )


def chosen(fit: ReportedModel) -> dict[str, Any]:
    model, names = fit.model, ("lambda", "C", "gamma", "score", "gacv", "additive_share")
    settings = model.lam_, model.C_, model.gamma_, model.score_, model.gacv_, model.additive_share_
    record: dict[str, Any] = {"kernel": model.kernel, "criterion": model.criterion_}
    if fit.is_binary:
        record |= dict(zip(names, settings, strict=True))
    else:
        record["pairs"] = [
            {
                "classes": [fit.labels[side] for side in pair],
                **dict(zip(names, own, strict=True)),
                "estimated_error": error,
            }
            for pair, error, *own in zip(fit.pairs, fit.pair_errors(), *settings, strict=True)
        ]
    for entry, (_, terms) in zip(record.get("pairs", [record]), effects.by_pair(fit), strict=False):
        entry["terms"] = effects.records(terms)
    weights = model.column_weights_
    record["column_weights"] = None if weights is None else weights.to_dict()
    if fit.is_binary:
        record["threshold"] = model.threshold_ if fit.order[1] else 1 - model.threshold_
    return record | {"approximation": model.approximation_, "copies": model.n_copies_}


def _pair_rows(fit: ReportedModel) -> list[tuple[str, ...]]:
    model = fit.model
    rows: list[tuple[str, ...]] = [
        ("Classes", "lambda", "gamma", f"{model.criterion_} score", "Error between them")
    ]
    for k, ((first, second), error) in enumerate(zip(fit.pairs, fit.pair_errors(), strict=True)):
        width = "-" if math.isnan(model.gamma_[k]) else f"{model.gamma_[k]:.3g}"
        figures = (
            f"{model.lam_[k]:.3g}",
            width,
            f"{model.score_[k]:.4f}",
            "-" if math.isnan(error) else f"{error:.1%}",
        )
        rows.append((f"{fit.labels[first]} and {fit.labels[second]}", *figures))
    return rows


def _about_kernel(model: TunedKernelClassifier) -> list[str]:
    is_svm, candidates = isinstance(model, TunedSVC), len(model.path_["C"])
    kind = "support vector machine" if is_svm else "kernel logistic regression"
    opening = "Model: additive logistic regression, with a smooth effect for each term."
    if model.kernel != "additive":
        opening = f"Model: {kind} with a {_KERNELS[model.kernel]} kernel{_columns(model)}."
    approximation = [f"Approximated: {model.approximation_}."] if model.approximation_ else []
    if len(model.classes_) > 2:
        averaged = (
            ["Its log odds are averaged with an additive fit's."] if np.any(model.additive_share_) else []
        )
        return [opening, "Each pair of classes has its own rule, tuned apart.", *averaged, *approximation]
    width = "" if math.isnan(model.gamma_) else f", gamma = {model.gamma_:.3g}"
    score = f"{_criterion(model)} score"
    rank = f"Of {candidates:,} candidates it has the least {score}," if candidates > 1 else f"Its {score} is"
    is_weighted = (model._has_costs or model._has_priors) and not model._classifier.machines[
        0
    ].tuning.is_balanced
    weighted = _WEIGHTED if is_weighted else ""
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
    if model.additive_share_:
        share = f"{model.additive_share_:.0%}"
        said.append(f"The log odds are averaged with an additive fit's, which has {share} of the weight.")
    return said + approximation


def _criterion(model: TunedKernelClassifier) -> str:
    return _CRITERIA.get(model.criterion_, model.criterion_)


def _columns(model: TunedKernelClassifier) -> str:
    if (weights := model.column_weights_) is not None:
        weighted = "weighted " if _are_unequal(weights) else ""
        return f", on {weighted}columns rescaled against skew and outliers"
    scaling = model._classifier.scaling
    return ", on standardised columns" if scaling and (scaling.factor != 1).any() else ""


def _are_unequal(weights: Any) -> bool:
    return bool(weights[weights > 0].nunique() > 1)


def _weights(fit: ReportedModel, full: bool) -> list[Section]:
    if (weights := fit.model.column_weights_) is None or np.count_nonzero(weights) < 2:
        return []
    if not _are_unequal(weights):
        return [
            Section(
                "The columns' weights",
                ["Weighing the columns gained too little, so they count alike in the kernel."],
            )
        ]
    ranked = weights.sort_values(ascending=False, kind="stable")
    rows = [("column", "weight"), *((fit.shown(name), f"{weight:.2f}") for name, weight in ranked.items())]
    opening = (
        "A column's weight in the kernel grows with how fast the log odds change along it; equal ones are 1:"
    )
    return [Section("The columns' weights", [Group(opening, *effects.long_table(rows, full, "column"))])]


def _about_cut(fit: ReportedModel) -> str:
    model = fit.model
    if model.min_sensitivity is None:
        return ""
    threshold = model.threshold_ if fit.order[1] else 1 - model.threshold_
    return (
        f"To find at least {100 * model.min_sensitivity:g}% of {fit.class_name(1)} on average, it is "
        f"predicted where its probability is above {threshold:.3g}."
    )


def _measure(model: TunedKernelClassifier) -> str:
    if not isinstance(model, TunedSVC):
        return "an estimate of the log loss"
    handicap = ", with a handicap for fits far from the usual one" if _is_handicapped(model) else ""
    if model._classifier.machines[0].tuning.is_balanced:
        return (
            f"a measure of how well it ranks{handicap}. A class is rare, so the fit balanced the classes and "
            "then moved its cut"
        )
    others = {"gacv": "a penalized hinge loss", "xi-alpha": "a cautious estimate of the error"}
    return others.get(model.criterion_, f"a smoothed error rate{handicap}")


def _is_handicapped(model: TunedSVC) -> bool:
    is_free = model.C is None and model.lam is None and len(model.predictor_names_) > 1
    return is_free and model.criterion_ == "cv" and model.column_weights_ is not None


def _charts(model: Any) -> list[Chart]:
    from separatrix.kernels import charts

    what = f"The {_criterion(model)} score"
    path = partial(Chart, "tuning path", partial(charts.criterion_and_gacv, model=model), height=3.4)
    if model.kernel == "additive":
        return [path(f"{what} along one lambda for all terms. The star is the score once each has its own.")]
    if math.isnan(model.gamma_):
        return [path(f"{what} along lambda.")]
    surface = Chart(
        "tuning surface",
        partial(charts.tuning_surface, model=model),
        "Every candidate. Blank cells were not tried.",
        3.4,
    )
    return [surface, path(f"{what} along lambda, at the chosen gamma.")]
