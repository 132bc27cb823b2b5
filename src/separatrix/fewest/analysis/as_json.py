"""What `separatrix analyze --json` prints. Positions count the file's data rows from 0."""

from typing import Any

import numpy as np

from separatrix.document.dataset import data_record
from separatrix.fewest.analysis.analyze import Analysis
from separatrix.fewest.analysis.verdict import Finding
from separatrix.fewest.results import ErrorBounds
from separatrix.readers.dataset import Dataset


def record(found: Finding) -> dict[str, Any]:
    dataset = found.dataset
    errors, overlap = (found.min_errors, found.min_overlap) if isinstance(found, Analysis) else (None, None)
    return {
        "data": data_record(dataset),
        "separation": _separation_record(found),
        "min_errors": errors and _bounds_record(dataset, errors),
        "min_overlap": overlap and _bounds_record(dataset, overlap),
        "shorter": [_bounds_record(dataset, result) for result in getattr(found, "shorter", ())],
        "resolution": found.resolution,
        "obstacle": found.obstacle,
        "interrupted": found.interrupted,
    }


def _separation_record(found: Finding) -> dict[str, Any] | None:
    separation = found.separation
    if separation is None:
        return None
    has_estimates = separation.kind != "none" and separation.family == "binomial"
    return {
        "family": separation.family,
        "kind": separation.kind,
        "separated_rows": separation.separated_rows.tolist(),
        **places(found.dataset, separation.separated_rows),
        "coefficients": found.detail("coefficients"),
        "culprits": found.detail("culprits"),
        "estimates": found.detail("estimates") if has_estimates else None,
        "standard_errors": found.detail("standard_errors") if has_estimates else None,
    }


def _bounds_record(dataset: Dataset, result: ErrorBounds) -> dict[str, Any]:
    response = dataset.response
    rows = response.rows[result.rows]
    return {
        "quantity": result.quantity,
        "max_features": result.max_features,
        "lower": result.lower,
        "upper": result.upper,
        "is_optimal": bool(result.is_optimal),
        "baseline": result.baseline,
        "classes": list(response.classes),
        "feature_names": dataset.design.names,
        "coef": result.coef.tolist(),
        "intercept": float(result.intercept),
        "rows": rows.tolist(),
        **places(dataset, rows),
        "weights": None if response.weights is None else response.weights[result.rows].tolist(),
        "rounded_columns": list(result.rounded_columns),
        "limits_without_rows": result.limits_without_rows,
        "elapsed": result.elapsed,
    }


def places(dataset: Dataset, rows: np.ndarray) -> dict[str, Any]:
    return {
        "lines": dataset.lines[rows].tolist(),
        "ids": None if dataset.ids is None else dataset.row_names(rows),
    }
