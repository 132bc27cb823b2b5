"""Reading a model file. Nothing in it is ever run, imported or unpickled."""

import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

import separatrix
from separatrix.classify.base import BaseClassifier
from separatrix.classify.performance import Performance
from separatrix.classify.saving import FORMAT, VERSION, Origin, Record
from separatrix.classify.validation import remember_columns
from separatrix.core.errors import InputError
from separatrix.stored.archive import DAMAGE, read_archive
from separatrix.stored.earlier.models import upgraded
from separatrix.table.coding import Coding

ESTIMATORS = (
    "TunedSVC",
    "TunedKernelLogistic",
    "MinErrorClassifier",
    "ScorecardClassifier",
    "FirthLogisticRegression",
)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save`, `separatrix fit` or `separatrix regress` wrote.

    It predicts exactly as it did before.
    """
    shown = repr(str(path))
    with Path(path).open("rb") as stream:
        try:
            header = read_archive(stream)
            if header["format"] != FORMAT:
                raise ValueError("it has another format")
            if header["version"] in range(1, VERSION + 1):
                if header.get("estimator") == "Regression":
                    return separatrix.RegressionModel.from_header(header)
                return _unpack(header if "origin" in header else upgraded(header))
        except (*DAMAGE, AttributeError, msgspec.ValidationError) as error:
            raise InputError(
                f"{shown} is not a model file, or is damaged ({error}); fit and save the model again."
            ) from None
    raise InputError(
        f"{shown} is in version {header['version']!r} of the model format, and this release reads "
        f"versions up to {VERSION}; upgrade separatrix."
    )


def _unpack(header: Record) -> BaseClassifier:
    parameters = dict(header["parameters"])
    for name in ("costs", "priors", "monotone"):
        if isinstance(parameters.get(name), list):
            parameters[name] = dict(parameters[name])
    model = getattr(separatrix, ESTIMATORS[ESTIMATORS.index(header["estimator"])])(**parameters)
    classes = np.array(header["classes"]["values"], dtype=str(header["classes"]["dtype"]))
    model._origin = msgspec.convert(header["origin"], Origin)
    if sorted(model._origin.order) != list(range(len(classes))):
        raise ValueError("the order of its classes does not fit")
    model.n_features_in_ = columns = int(header["n_features"])
    if header["feature_names"] is not None:
        model.feature_names_in_ = np.array(header["feature_names"], dtype=object).reshape(columns)
    if header["table"] is not None:
        coding = Coding.from_record(header["table"])
        if len(coding.names) != columns:
            raise ValueError("its terms do not give its predictors")
        if not model._origin.by_command:
            remember_columns(model, coding)
        elif not coding.changes_nothing:  # its `feature_names_in_` name its predictors
            model._coding = coding
        elif coding.terms[0].fill is not None:
            model._fills = coding
    if header.get("fills") is not None:
        model._fills = fills = Coding.from_json(header["fills"])
        if len(fills.names) != columns or not fills.takes_numbers or None in (t.fill for t in fills.terms):
            raise ValueError("what stands for its gaps does not fit its predictors")
        model.n_features_in_ = len(fills.terms)
        if header["feature_names"] is not None:
            model.feature_names_in_ = model.feature_names_in_[: len(fills.terms)]
    model._performances = tuple(map(Performance.from_record, header["performance"]))
    model._unpack(header["fit"], classes, columns)
    return model
