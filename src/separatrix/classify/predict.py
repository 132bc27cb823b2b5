"""A model's answers for new rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separatrix.classify.validation import read_new
from separatrix.core.text import cell_text
from separatrix.table.data import Data
from separatrix.table.design import Design


class Answers(NamedTuple):
    decision: np.ndarray  # as from `decision_function`
    chosen: np.ndarray  # (rows,) positions in `classes_`
    probabilities: np.ndarray | None  # (rows, classes)

    @classmethod
    def of(cls, model: Any, X: Design) -> "Answers":
        values = model.decision_function(X)
        chosen = values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(np.intp)
        return cls(values, chosen, model._probabilities(X, values))


def predictions(model: Any, X: Any, missing: str) -> tuple[pd.DataFrame, Data]:
    """The score is for the event."""
    data = read_new(model, X, missing=missing)
    values, chosen, probabilities = Answers.of(model, data.design)
    columns = {"prediction": model.classes_[chosen]}
    if probabilities is not None:
        columns |= {
            f"probability_{cell_text(label)}": p
            for label, p in zip(model.classes_, probabilities.T, strict=True)
        }
    if values.ndim == 1:
        columns["score"] = values if model._origin.order[1] else -values
    if hasattr(model, "total_points"):
        columns["points"] = model.total_points(data.design)
    return pd.DataFrame(columns, data.design.places.labels(data.design.rows)), data
