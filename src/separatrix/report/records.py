"""Results as the plain objects that `--json` prints. Positions count the file's data rows from 0."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix.api.results import ErrorBounds
from separatrix.files.dataset import Dataset

if TYPE_CHECKING:
    from separatrix.workflows.findings import Findings
    from separatrix.workflows.fit import Cases, Outcome


def data_record(dataset: Dataset) -> dict[str, Any]:
    return {
        "rows": len(dataset.lines),
        "dropped_rows": dataset.dropped.tolist(),
        "target": dataset.response.name,
        "terms": dataset.coding.to_json(),
        "formula": dataset.formula,
        "fit_intercept": dataset.design.fit_intercept,
        "notes": list(dataset.notes),
    }


def analysis_record(found: "Findings") -> dict[str, Any]:
    dataset, analysis = found.dataset, found.analysis
    return {
        "data": data_record(dataset),
        "separation": _separation_record(found),
        "min_errors": _bounds_record(dataset, analysis.min_errors),
        "min_overlap": analysis.min_overlap and _bounds_record(dataset, analysis.min_overlap),
        "resolution": found.resolution,
        "obstacle": analysis.obstacle,
        "interrupted": analysis.interrupted,
    }


def fit_record(dataset: Dataset, cases: "Cases", outcome: "Outcome") -> dict[str, Any]:
    from separatrix.api.estimators.min_error import MinErrorClassifier

    model, costs_priors = outcome.estimator, cases.costs_priors(outcome.estimator)
    if isinstance(model, MinErrorClassifier):
        rule = cases.rule(model)
        chosen = {
            "lower": model.lower_,
            "upper": model.upper_,
            "is_optimal": bool(model.is_optimal_),
            "feature_names": dataset.coding.names,
            "coef": rule.coef.tolist(),
            "intercept": -rule.threshold,
        }
    else:
        chosen = {
            "kernel": model.kernel,
            "criterion": model.criterion_,
            "lambda": model.lam_,
            "C": model.C_,
            "gamma": None if math.isnan(model.gamma_) else model.gamma_,
            "score": model.score_,
            "gacv": model.gacv_,
            "approximation": model.approximation_,
        }
    return {
        "data": data_record(dataset),
        "estimator": type(model).__name__,
        "classes": cases.labels,
        "costs": costs_priors.costs.tolist(),
        "priors": costs_priors.priors.tolist(),
        "chosen": chosen,
        "estimated_error": outcome.error,
        "estimated_cost": outcome.cost,
        "interrupted": outcome.interrupted,
    }


def _separation_record(found: "Findings") -> dict[str, Any] | None:
    separation = found.analysis.separation
    if separation is None:
        return None
    return {
        "kind": separation.kind,
        "separated_rows": separation.separated_rows.tolist(),
        **_places(found.dataset, separation.separated_rows),
        "coefficients": found.detail("coefficients"),
        "culprits": found.detail("culprits"),
        "estimates": None if separation.kind == "none" else found.detail("estimates"),
    }


def _bounds_record(dataset: Dataset, result: ErrorBounds) -> dict[str, Any]:
    response = dataset.response
    rows = response.rows[result.rows]
    return {
        "quantity": result.quantity,
        "lower": result.lower,
        "upper": result.upper,
        "is_optimal": bool(result.is_optimal),
        "baseline": result.baseline,
        "classes": list(response.classes),
        "feature_names": dataset.design.names,
        "coef": result.coef.tolist(),
        "intercept": float(result.intercept),
        "rows": rows.tolist(),
        **_places(dataset, rows),
        "weights": None if response.weights is None else response.weights[result.rows].tolist(),
        "elapsed": result.elapsed,
    }


def _places(dataset: Dataset, rows: np.ndarray) -> dict[str, Any]:
    return {
        "lines": dataset.lines[rows].tolist(),
        "ids": None if dataset.ids is None else dataset.row_names(rows),
    }
