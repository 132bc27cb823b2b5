"""What `separatrix evaluate --json` prints."""

import math
from typing import Any

from separatrix.classify.evaluation.evaluate import AgainstRest, Calibration, Evaluation
from separatrix.classify.measures import Estimate


def record(found: Evaluation) -> dict[str, Any]:
    data, by_class = found.data, [_against_rest(its) for its in found.by_class]
    return {
        "data": {
            "rows": data.rows,
            "dropped_rows": data.dropped.tolist(),
            "target": data.target,
            "notes": data.notes,
        },
        "estimator": type(found.model).__name__,
        "classes": found.labels,
        "costs": None if found.costs_priors is None else found.costs_priors.costs.tolist(),
        "priors": found.priors.tolist(),
        "confusion": found.confusion.tolist(),
        "error": _estimate(found.error),
        "error_in_file": _estimate(found.error_in_file),
        "cost": _estimate(found.cost),
        **(by_class[1] if found.is_binary else dict.fromkeys(AgainstRest._fields)),
        "by_class": by_class,
        "log_loss": _estimate(found.log_loss),
        "calibration": found.calibration and _calibration(found.calibration),
        "estimated_error": found.expected("error"),
        "estimated_cost": found.expected("cost"),
    }


def _estimate(estimate: Estimate) -> dict[str, float | None] | None:
    numbers = {name: value if math.isfinite(value) else None for name, value in estimate._asdict().items()}
    return None if numbers["value"] is None else numbers


def _against_rest(measures: AgainstRest) -> dict[str, Any]:
    return {name: _estimate(estimate) for name, estimate in measures._asdict().items()}


def _calibration(calibration: Calibration) -> dict[str, Any]:
    bins = calibration.bins
    return {
        "predicted": calibration.predicted,
        "observed": _estimate(calibration.observed),
        "slope": _estimate(calibration.slope),
        "bins": [dict(zip(bins._fields, map(float, row), strict=True)) for row in zip(*bins, strict=True)],
    }
