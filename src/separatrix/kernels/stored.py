"""A kernel classifier's part of the model file."""

import math
from dataclasses import fields

import numpy as np
from scipy import sparse

from separatrix.classify.costs import CostsAndPriors
from separatrix.classify.saving import Record, number, plain, positive_pair
from separatrix.kernels.additive.components import Components
from separatrix.kernels.effects.stored import pack_components, unpack_components
from separatrix.kernels.solver.classifier import PATH_COLUMNS, Classifier, Function, Machine, Tuning
from separatrix.kernels.solver.functions import DEGREES, KERNELS, Expansion, Kernel
from separatrix.kernels.solver.points import Indices, Points, Scaling, Vectors
from separatrix.stored.archive import reals


def pack(classifier: Classifier, criterion: str) -> Record:
    scaling = classifier.scaling
    machines = [
        {
            "kernel": _record(machine.function.kernel),
            **_pack_function(machine.function),
            "slope": machine.slope,
            "stakes": _record(machine.costs_priors),
            "tuning": _record(machine.tuning),
        }
        for machine in classifier.machines
    ]
    return {
        "criterion": criterion,
        "scaling": scaling and _record(scaling),
        "machines": machines,
        "copies": classifier.copies,
    }


def _pack_function(function: Function) -> Record:
    if isinstance(function, Components):
        return pack_components(function)
    assert isinstance(function, Expansion)
    centres = _pack_centres(function.centres)
    return {"centres": centres, "coef": function.coef, "intercept": float(function.intercept)}


def _record(item: Kernel | CostsAndPriors | Tuning | Scaling) -> Record:
    return {field.name: plain(getattr(item, field.name)) for field in fields(item)}


def _pack_centres(centres: Points) -> Record:
    if isinstance(centres, Indices):
        return {"rows": centres.rows}
    values = centres.values
    if centres.origin is None:
        return {"values": values, "norms": centres.norms}
    return {"data": values.data, "indices": values.indices, "indptr": values.indptr, "norms": centres.norms}


def unpack(fit: Record, classes: np.ndarray, columns: int) -> Classifier:
    if classes.ndim != 1 or not 0 < len(fit["machines"]) == math.comb(len(classes), 2):
        raise ValueError("the classes do not match the machines")
    scaling, stored = None, fit["scaling"]
    if stored is not None:
        origin = None if stored["origin"] is None else reals(stored, "origin", columns)
        scaling = Scaling(reals(stored, "shift", columns), reals(stored, "factor", columns), origin)
    machines = tuple(_unpack_machine(machine, columns, scaling) for machine in fit["machines"])
    return Classifier(scaling, machines, int(fit.get("copies", 0)))


def _unpack_function(stored: Record, columns: int, scaling: Scaling | None) -> Function:
    given = stored["kernel"]
    kernel = Kernel(given["name"], number(given, "gamma"), int(given["degree"]), number(given, "coef0"))
    if kernel.name == "additive" and scaling is not None and scaling.origin is None:
        return unpack_components(stored, columns)
    is_known = kernel.name in KERNELS and kernel.degree in DEGREES
    if not is_known or (kernel.name == "precomputed") != (scaling is None):
        raise ValueError("the kernel is unknown")
    coef = reals(stored, "coef", len(stored["coef"]))
    centres = _unpack_centres(stored["centres"], (len(coef), columns), scaling)
    return Expansion(kernel, centres, coef, number(stored, "intercept"))


def _unpack_machine(stored: Record, columns: int, scaling: Scaling | None) -> Machine:
    tuning = {field.name: stored["tuning"][field.name] for field in fields(Tuning)}
    return Machine(
        _unpack_function(stored, columns, scaling),
        number(stored, "slope"),
        CostsAndPriors(*(positive_pair(stored["stakes"], field.name) for field in fields(CostsAndPriors))),
        Tuning(**tuning | {"path": tuning["path"].reshape(-1, len(PATH_COLUMNS))}),
    )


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
