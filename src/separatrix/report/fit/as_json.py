"""What `separatrix fit --json` prints."""

import math
from typing import Any

from separatrix.api.estimators.min_error import MinErrorClassifier
from separatrix.report.dataset import data_record
from separatrix.workflows.fit import Fit


def record(fit: Fit) -> dict[str, Any]:
    dataset, model = fit.cases.dataset, fit.estimator
    if isinstance(model, MinErrorClassifier):
        chosen = {
            "lower": model.lower_,
            "upper": model.upper_,
            "is_optimal": bool(model.is_optimal_),
            "feature_names": dataset.coding.names,
            "coef": fit.rule.coef.tolist(),
            "intercept": -fit.rule.threshold,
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
        "classes": fit.cases.labels,
        "costs": fit.costs_priors.costs.tolist(),
        "priors": fit.costs_priors.priors.tolist(),
        "chosen": chosen,
        "estimated_error": fit.error,
        "estimated_cost": fit.cost,
        "interrupted": fit.interrupted,
    }
