"""What `separatrix regress --json` prints. JSON has no infinity, so that is "+inf" or "-inf"; NaN is null."""

import math
from typing import Any

import pandas as pd

from separatrix.document.dataset import data_record
from separatrix.fewest.analysis.as_json import places
from separatrix.regression.views.workflow import Regressed


def record(found: Regressed) -> dict[str, Any]:
    fit, dataset, separation = found.fit, found.dataset, found.separation
    return {
        "data": data_record(dataset),
        "classes": None if fit.classes is None else list(dataset.response.classes),
        "family": fit.family,
        "method": fit.method,
        "intervals": fit.intervals,
        "weight_type": fit.weight_type,
        "n_clusters": fit.n_clusters,
        "dispersion": fit.dispersion,
        "alpha": found.alpha,
        "table": _rows(found.table),
        "contrasts": _rows(found.contrasts),
        "term_tests": _rows(fit.term_tests()),
        "llf": fit.llf,
        "penalized_llf": fit.penalized_llf,
        "other_maxima": [
            {"penalized_llf": height, "params": {name: _plain(value) for name, value in row.items()}}
            for height, row in fit.other_maxima.iterrows()
        ],
        "separation": separation
        and {
            "kind": separation.kind,
            "separated_rows": separation.separated_rows.tolist(),
            **places(dataset, separation.separated_rows),
            "coefficients": separation.coefficients,
        },
        "notes": found.summary.notes,
    }


def _rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {name: _plain(value) for name, value in row.items()} for row in frame.reset_index().to_dict("records")
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else f"{value:+}"
    return value
