"""Writing the model file that docs/internals/formats.md describes: a JSON header and plain numeric arrays."""

import json
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

from separatrix.classify.costs import by_label, cost_matrix, is_matrix, read_costs
from separatrix.core.errors import InputError
from separatrix.core.version import __version__
from separatrix.stored.archive import reals, write_archive

FORMAT, VERSION = "separatrix model", 3

Record: TypeAlias = dict[str, Any]


class Origin(msgspec.Struct, frozen=True):
    """What a model remembers of the outcome and the file that it was fitted to.

    The fields are stored keys.
    """

    order: list[int]  # of the classes, as positions in `classes_`; of two, the event is second
    target: str | None = None
    codes: dict[str, str] = {}  # the target's value labels
    id: str | None = None
    missing: str | None = None  # the words for a missing value, if the user named them
    by_command: bool = False
    # A file of version 1 or 2 may have these, and no other estimates.
    estimated_error: float | None = None
    estimated_cost: float | None = None


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    check_is_fitted(model)
    kind = next(base.__name__ for base in type(model).__mro__ if base.__module__.startswith("separatrix."))
    names = model.predictor_names_
    header = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "estimator": kind,
        "parameters": _plain_parameters(model),
        "classes": plain_classes(model.classes_),
        "n_features": len(names),
        "feature_names": names.tolist() if hasattr(model, "feature_names_in_") else None,
        "table": model._coding.to_record() if hasattr(model, "_coding") else None,
        "fills": model._fills and model._fills.to_json(),
        "origin": msgspec.to_builtins(model._origin),
        "performance": [each.to_record() for each in model._held_out()],
        "fit": model._pack(),
    }
    write_archive(path, header)


def _plain_parameters(model: Any) -> Record:
    """The parameters that JSON can hold. The rest, such as a splitter, play no part in predicting."""
    kept = {}
    for name, value in model.get_params(deep=False).items():
        if name == "client" or (name == "cv" and isinstance(value, list | tuple)):
            continue
        if name in ("costs", "priors") and not isinstance(value, str | None):
            labels = model.classes_.tolist()
            if is_matrix(value):
                value = [
                    list(pair)
                    for pair in zip(labels, cost_matrix(read_costs(value, model.classes_)), strict=True)
                ]
            else:
                value = by_label(value, labels, name)
        if isinstance(value, Mapping):
            value = [[plain(label), float(number)] for label, number in value.items()]
        try:
            kept[name] = json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))
        except (AttributeError, ValueError):
            continue
    return kept


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def plain_classes(classes: np.ndarray) -> Record:
    values = [plain(label) for label in classes]
    if classes.dtype.kind not in "biufUO" or not all(isinstance(v, str | int | float) for v in values):
        raise InputError(f"Labels such as {classes[0]!r} cannot be saved; fit with text or numbers.")
    return {"values": values, "dtype": "str" if classes.dtype.kind == "U" else classes.dtype.name}


def number(record: Record, name: str) -> float:
    return float(reals(record, name))


def positive_pair(record: Record, name: str) -> np.ndarray:
    pair = reals(record, name, 2)
    if pair.min() <= 0:
        raise ValueError(f"{name} is not positive")
    return pair
