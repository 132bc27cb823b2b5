"""Reading a model file. Nothing in it is ever run, imported or unpickled."""

import math
import os
from dataclasses import fields
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy import sparse

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.performance import Performance
from separatrix.classify.saving import FORMAT, VERSION, Record
from separatrix.classify.validation import remember_columns
from separatrix.core.errors import InputError
from separatrix.fewest.classifier import MinErrorClassifier
from separatrix.kernels.classifiers import TunedKernelClassifier, TunedKernelLogistic, TunedSVC
from separatrix.kernels.effects.stored import unpack_components
from separatrix.kernels.solver.classifier import PATH_COLUMNS, Classifier, Function, Machine, Tuning
from separatrix.kernels.solver.functions import DEGREES, KERNELS, Expansion, Kernel
from separatrix.kernels.solver.points import Indices, Points, Scaling, Vectors
from separatrix.regression.classifier import FirthLogisticRegression
from separatrix.scorecards.classifier import ScorecardClassifier
from separatrix.scorecards.result import FittedCard
from separatrix.stored.archive import DAMAGE, read_archive, reals
from separatrix.table.coding import Coding

ESTIMATORS = {
    kind.__name__: kind
    for kind in (
        TunedSVC,
        TunedKernelLogistic,
        MinErrorClassifier,
        ScorecardClassifier,
        FirthLogisticRegression,
    )
}

Estimator: TypeAlias = (
    TunedKernelClassifier | MinErrorClassifier | ScorecardClassifier | FirthLogisticRegression
)


def load_model(path: str | os.PathLike[str]) -> Estimator:
    """Read a model that `save` or `separatrix fit` wrote. It predicts exactly as it did before."""
    shown = repr(str(path))
    with Path(path).open("rb") as stream:
        try:
            header = read_archive(stream)
            if header["format"] != FORMAT:
                raise ValueError("it has another format")
            if header["version"] in range(1, VERSION + 1):
                return _unpack(header)
        except (*DAMAGE, AttributeError) as error:
            raise InputError(
                f"{shown} is not a model file, or is damaged ({error}); fit and save the model again."
            ) from None
    raise InputError(
        f"{shown} is in version {header['version']!r} of the model format, and this release reads "
        f"versions up to {VERSION}; upgrade separatrix."
    )


def _unpack(header: Record) -> Estimator:
    parameters = dict(header["parameters"])
    for name in ("costs", "priors"):
        if parameters.get(name) not in (None, "balanced"):
            parameters[name] = dict(parameters[name])
    model = ESTIMATORS[header["estimator"]](**parameters)
    classes = np.array(header["classes"]["values"], dtype=str(header["classes"]["dtype"]))
    model.n_features_in_ = columns = int(header["n_features"])
    if header["feature_names"] is not None:
        model.feature_names_in_ = np.array(header["feature_names"], dtype=object).reshape(columns)
    if header["table"] is not None:
        _adopt_table(model, header["table"])
    fit = header["fit"]
    if header["version"] >= 3:
        model._performances = tuple(map(Performance.from_record, header["performance"]))
    elif isinstance(model, TunedKernelClassifier):
        model._performances = tuple(_performance_in_tuning(each["tuning"]) for each in fit["machines"])
    if isinstance(model, MinErrorClassifier | FirthLogisticRegression):
        model.classes_, model.class_factors_ = classes.reshape(2), _pair(fit, "class_factors")
        model.coef_ = reals(fit, "coef", columns)[None, :]
        model.intercept_ = np.array([_number(fit, "intercept")])
        if isinstance(model, FirthLogisticRegression):
            model.costs_ = _pair(fit, "costs")
        else:
            model.lower_, model.upper_ = fit["lower"], fit["upper"]
            model.is_optimal_ = bool(fit["is_optimal"])
            if fit.get("shortened") is not None:
                model._shortened = reals(fit, "shortened", columns + 1)
        return model
    if isinstance(model, ScorecardClassifier):
        model._adopt(FittedCard.from_record(fit, columns), classes.reshape(2), (0, 1).index(fit["positive"]))
        return model
    if classes.ndim != 1 or not 0 < len(fit["machines"]) == math.comb(len(classes), 2):
        raise ValueError("the classes do not match the machines")
    scaling, stored = None, fit["scaling"]
    if stored is not None:
        origin = None if stored["origin"] is None else reals(stored, "origin", columns)
        scaling = Scaling(reals(stored, "shift", columns), reals(stored, "factor", columns), origin)
    machines = tuple(_unpack_machine(machine, columns, scaling) for machine in fit["machines"])
    model._adopt(Classifier(scaling, machines, int(fit.get("copies", 0))), classes, str(fit["criterion"]))
    return model


def _adopt_table(model: Estimator, table: Record) -> None:
    """A model from `separatrix fit` has a target, and its `feature_names_in_` name its predictors."""
    model._table, coding = table, Coding.from_record(table)
    if len(coding.names) != model.n_features_in_:
        raise ValueError("its terms do not give its predictors")
    if "target" not in table:
        remember_columns(model, coding)
    elif not coding.changes_nothing:
        model._coding = coding


def _unpack_function(stored: Record, columns: int, scaling: Scaling | None) -> Function:
    given = stored["kernel"]
    kernel = Kernel(given["name"], _number(given, "gamma"), int(given["degree"]), _number(given, "coef0"))
    if kernel.name == "additive" and scaling is not None and scaling.origin is None:
        return unpack_components(stored, columns)
    is_known = kernel.name in KERNELS and kernel.degree in DEGREES
    if not is_known or (kernel.name == "precomputed") != (scaling is None):
        raise ValueError("the kernel is unknown")
    coef = reals(stored, "coef", len(stored["coef"]))
    centres = _unpack_centres(stored["centres"], (len(coef), columns), scaling)
    return Expansion(kernel, centres, coef, _number(stored, "intercept"))


def _unpack_machine(stored: Record, columns: int, scaling: Scaling | None) -> Machine:
    tuning = {field.name: stored["tuning"][field.name] for field in fields(Tuning)}
    return Machine(
        _unpack_function(stored, columns, scaling),
        _number(stored, "slope"),
        CostsAndPriors(*(_pair(stored["stakes"], field.name) for field in fields(CostsAndPriors))),
        Tuning(**tuning | {"path": tuning["path"].reshape(-1, len(PATH_COLUMNS))}),
    )


def _performance_in_tuning(tuning: Record) -> Performance:
    """Versions 1 and 2 keep the figures of each pair of classes with its tuning."""
    if tuning.get("performance"):
        return Performance.from_record(tuning["performance"])
    return Performance.without_intervals(tuning["error"], tuning["cost"])


def _unpack_centres(stored: Record, shape: tuple[int, int], scaling: Scaling | None) -> Points:
    if scaling is None:
        rows = stored["rows"].astype(np.intp, casting="safe").reshape(shape[0])
        if ((rows < 0) | (rows >= shape[1])).any():
            raise ValueError("a training row is out of range")
        return Indices(np.empty((0, 0)), rows)
    norms = reals(stored, "norms", shape[0])
    if scaling.origin is None:
        return Vectors(reals(stored, "values", *shape), norms)
    indices, indptr = (stored[name].astype(np.intp, casting="safe") for name in ("indices", "indptr"))
    values = sparse.csr_array((reals(stored, "data", len(indices)), indices, indptr), shape=shape)
    values.check_format(full_check=True)
    return Vectors(values, norms, scaling.origin)


def _number(record: Record, name: str) -> float:
    return float(reals(record, name))


def _pair(record: Record, name: str) -> np.ndarray:
    pair = reals(record, name, 2)
    if pair.min() <= 0:
        raise ValueError(f"{name} is not positive")
    return pair
