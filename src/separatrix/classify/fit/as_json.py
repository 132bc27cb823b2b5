"""What `separatrix fit --json` prints."""

import math
from typing import Any

from separatrix.classify.fit.measures import performance_record
from separatrix.classify.fit.workflow import Fit, pairs_of
from separatrix.document.dataset import data_record
from separatrix.fewest.classifier import MinErrorClassifier
from separatrix.kernels.effects import views as effects
from separatrix.scorecards import views as scorecard
from separatrix.scorecards.classifier import ScorecardClassifier


def record(fit: Fit) -> dict[str, Any]:
    dataset, model = fit.cases.dataset, fit.estimator
    if isinstance(model, MinErrorClassifier):
        chosen: dict[str, Any] = {
            "max_features": model.max_features,
            "lower": model.lower_,
            "upper": model.upper_,
            "is_optimal": bool(model.is_optimal_),
            "feature_names": dataset.coding.names,
            "coef": fit.rule.coef.tolist(),
            "intercept": -fit.rule.threshold,
        }
    elif isinstance(model, ScorecardClassifier):
        chosen = scorecard.record(fit)
    else:
        chosen = {"kernel": model.kernel, "criterion": model.criterion_}
        if fit.cases.is_binary:
            chosen |= _settings(model.lam_, model.C_, model.gamma_, model.score_, model.gacv_)
        else:
            settings = map(_settings, model.lam_, model.C_, model.gamma_, model.score_, model.gacv_)
            chosen["pairs"] = [
                {"classes": [fit.cases.labels[side] for side in pair], **its, "estimated_error": error}
                for pair, its, error in zip(pairs_of(fit.cases), settings, fit.pair_errors(), strict=True)
            ]
        for entry, (_, its) in zip(chosen.get("pairs", [chosen]), effects.by_pair(fit), strict=False):
            entry["terms"] = effects.records(its)
        chosen["approximation"] = model.approximation_
        chosen["copies"] = model.n_copies_
    return {
        "data": data_record(dataset),
        "estimator": type(model).__name__,
        "classes": fit.cases.labels,
        "costs": fit.costs_priors.costs.tolist() if fit.cases.is_binary else [1.0] * len(fit.priors),
        "priors": fit.priors.tolist(),
        "chosen": chosen,
        "estimated_error": fit.error,
        "estimated_cost": fit.cost,
        "performance": fit.performance and performance_record(fit.performance),
        "interrupted": fit.interrupted,
    }


def _settings(lam: float, C: float, gamma: float, score: float, gacv: float) -> dict[str, Any]:
    return {
        "lambda": lam,
        "C": C,
        "gamma": None if math.isnan(gamma) else gamma,
        "score": score,
        "gacv": gacv,
    }
