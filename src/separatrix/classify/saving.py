"""Writing the model file that docs/model-files.md describes: a JSON header and plain numeric arrays."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from separatrix.classify.costs import CostsAndPriors, by_label
from separatrix.core.errors import InputError
from separatrix.core.version import __version__
from separatrix.kernels.additive.components import Components
from separatrix.kernels.effects.stored import pack_components
from separatrix.kernels.solver.classifier import Tuning
from separatrix.kernels.solver.functions import Expansion, Kernel
from separatrix.kernels.solver.points import Indices, Points, Scaling
from separatrix.stored.archive import write_archive

FORMAT, VERSION = "separatrix model", 3

Record: TypeAlias = dict[str, Any]


def stored_table(model: Any) -> Any:
    """What a model's file says, or would say, of the table that it was fitted to; or None."""
    coding = getattr(model, "_coding", None)
    return getattr(model, "_table", None) or (coding and coding.to_record())


def save_model(model: Any, path: str | os.PathLike[str], table: dict[str, Any] | None = None) -> None:
    """`table` says how a file's columns became the model's. A loaded model keeps the one that it had."""
    check_is_fitted(model)
    kind = next(base.__name__ for base in type(model).__mro__ if base.__name__ in _PACKERS)
    names = model.predictor_names_ if hasattr(model, "feature_names_in_") else None
    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "estimator": kind,
        "parameters": _plain_parameters(model),
        "classes": _plain_classes(model.classes_),
        "n_features": model.n_features_in_ if names is None else len(names),
        "feature_names": None if names is None else names.tolist(),
        "table": table or stored_table(model),
        "performance": [each.to_record() for each in model._held_out()],
        "fit": _PACKERS[kind](model),
    }
    write_archive(path, header)


def _plain_parameters(model: Any) -> Record:
    """The parameters that JSON can hold. The rest, such as a splitter, play no part in predicting."""
    plain = {}
    for name, value in model.get_params(deep=False).items():
        if name == "client" or (name == "cv" and isinstance(value, list | tuple)):
            continue
        if name in ("costs", "priors") and not isinstance(value, str | None):
            value = by_label(value, model.classes_.tolist(), name) if len(model.classes_) == 2 else {}
        if isinstance(value, Mapping):
            value = [[_python(label), float(number)] for label, number in value.items()]
        try:
            plain[name] = json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))
        except (AttributeError, ValueError):
            continue
    return plain


def _python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _plain_classes(classes: np.ndarray) -> Record:
    values = [_python(label) for label in classes]
    if classes.dtype.kind not in "biufUO" or not all(isinstance(v, str | int | float) for v in values):
        raise InputError(f"Labels such as {classes[0]!r} cannot be saved; fit with text or numbers.")
    return {"values": values, "dtype": "str" if classes.dtype.kind == "U" else classes.dtype.name}


def _pack_linear(model: Any) -> Record:
    return {
        "coef": model.coef_[0],
        "intercept": float(model.intercept_[0]),
        "lower": _python(model.lower_),
        "upper": _python(model.upper_),
        "is_optimal": bool(model.is_optimal_),
        "shortened": model._shortened,
        "class_factors": model.class_factors_,
    }


def _pack_logistic(model: Any) -> Record:
    return {
        "coef": model.coef_[0],
        "intercept": float(model.intercept_[0]),
        "costs": model.costs_,
        "class_factors": model.class_factors_,
    }


def _pack_scorecard(model: Any) -> Record:
    return {"positive": model._positive, **model._fitted.to_record()}


def _pack_kernel(model: Any) -> Record:
    scaling = model._classifier.scaling
    machines = [
        {
            "kernel": _record(machine.function.kernel),
            **_pack_function(machine.function),
            "slope": machine.slope,
            "stakes": _record(machine.costs_priors),
            "tuning": _record(machine.tuning),
        }
        for machine in model._classifier.machines
    ]
    return {
        "criterion": model.criterion_,
        "scaling": scaling and _record(scaling),
        "machines": machines,
        "copies": model.n_copies_,
    }


def _pack_function(function: Expansion | Components) -> Record:
    if isinstance(function, Components):
        return pack_components(function)
    centres = _pack_centres(function.centres)
    return {"centres": centres, "coef": function.coef, "intercept": float(function.intercept)}


def _record(item: Kernel | CostsAndPriors | Tuning | Scaling) -> Record:
    return {field.name: _python(getattr(item, field.name)) for field in fields(item)}


def _pack_centres(centres: Points) -> Record:
    if isinstance(centres, Indices):
        return {"rows": centres.rows}
    values = centres.values
    if centres.origin is None:
        return {"values": values, "norms": centres.norms}
    return {"data": values.data, "indices": values.indices, "indptr": values.indptr, "norms": centres.norms}


_PACKERS = {
    "MinErrorClassifier": _pack_linear,
    "FirthLogisticRegression": _pack_logistic,
    "ScorecardClassifier": _pack_scorecard,
    "TunedSVC": _pack_kernel,
    "TunedKernelLogistic": _pack_kernel,
}
