"""The clusters and the dispersion with which a statsmodels result was fitted."""

from typing import Any

import numpy as np

from separatrix.core.errors import InputError


def variance_of(given: Any) -> tuple[Any, float | None]:
    """Each row's cluster and the dispersion, where the result or its model has them."""
    model, kind = getattr(given, "model", given), str(getattr(given, "cov_type", "nonrobust"))
    options = getattr(given, "cov_kwds", None) or {}
    if type(model).__name__ in ("GEE", "PHReg"):
        return model.groups if hasattr(model, "groups") else None, None
    if kind.lower() == "cluster" and np.squeeze(options["groups"]).ndim == 1:
        return np.squeeze(options["groups"]), None
    if kind.upper().startswith("HC") and (np.asarray(getattr(model, "freq_weights", 1)) == 1).all():
        return np.arange(len(model.endog)), None
    if kind not in ("nonrobust", "fixed scale", "fixed_scale"):
        raise InputError(
            f"This result has cov_type={kind!r} in a form that regress cannot keep. It takes one level of "
            "clusters, or HC0 to HC3 without frequencies. Give the result's .model, with cluster= if it has "
            "any."
        )
    scale = float(options.get("scale", 1.0) * getattr(given, "scale", 1.0))
    return None, None if scale == 1 else scale
