"""The errors of plain logistic regression, to set beside the fewest."""

from typing import Any

import numpy as np

from separatrix.fewest.counts import min_errors
from separatrix.fewest.paper.trial import TooLarge
from separatrix.table.inputs import Sample

SECONDS = 10.0


def logistic_errors(sample: Sample, **setting: Any) -> float | None:
    """The weight on the wrong side of probability 0.5, or None if the fit is too large or too slow.

    Under separation there is no estimate, and this counts the step of the fit at which that shows.
    """
    try:
        fit = min_errors(
            sample.X,
            sample.positive,
            sample_weight=sample.weights,
            method="mle",
            time_limit=SECONDS,
            **setting,
        )
    except TooLarge:
        return None
    if not fit.details["finished"]:
        return None
    intercept, coef = np.split(np.nan_to_num(fit.details["estimate"]), [-sample.X.shape[1]])
    return float(sample.weights @ ((sample.X @ coef + intercept.sum() > 0) != sample.positive))
