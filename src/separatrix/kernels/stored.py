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
from separatrix.kernels.solver.functions import DEGREES, KERNELS, Expansion, Hyperplane, Kernel
from separatrix.kernels.solver.points import Indices, Points, Scaling, Vectors
from separatrix.kernels.solver.warping import ColumnMap, Warping
from separatrix.stored.archive import reals


def pack(classifier: Classifier, criterion: str) -> Record:
    scaling = classifier.scaling
    machines = [
        {
            "kernel": _record(machine.function.kernel),
            **_pack_function(machine.function),
            "curves": np.concatenate([each.values for each in machine.curves]) if machine.curves else None,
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
        "design_effect": classifier.design_effect,
        "warping": classifier.warping and _pack_warping(classifier.warping),
        "stakes": classifier.costs_priors and _record(classifier.costs_priors),
        "has_means": classifier.has_means,
    }


def _pack_warping(warping: Warping) -> Record:
    return {
        "counts": np.array([len(each.knots) for each in warping.maps]),
        "knots": np.concatenate([each.knots for each in warping.maps]),
        "values": np.concatenate([each.values for each in warping.maps]),
        "weights": warping.weights,
    }


def _pack_function(function: Function) -> Record:
    if isinstance(function, Components):
        return pack_components(function)
    if isinstance(function, Hyperplane):
        return {"centres": None, "coef": function.coef, "intercept": float(function.intercept)}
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
    warping = fit.get("warping") and _unpack_warping(fit["warping"], columns)
    machines = tuple(_unpack_machine(machine, columns, scaling, warping) for machine in fit["machines"])
    is_warpable = scaling is not None and all(machine.function.kernel.name == "rbf" for machine in machines)
    if len({type(machine.function) for machine in machines}) > 1 or (warping and not is_warpable):
        raise ValueError("the machines do not go together")
    stakes = fit.get("stakes") and _unpack_stakes(fit["stakes"], len(classes))
    copies, design_effect = int(fit.get("copies", 0)), float(fit.get("design_effect", 1.0))
    if not 1 <= design_effect < math.inf:
        raise ValueError("the design effect is below 1 or not finite")
    return Classifier(scaling, machines, copies, warping, stakes, bool(fit.get("has_means")), design_effect)


def _unpack_warping(stored: Record, columns: int) -> Warping:
    counts = stored["counts"].astype(np.intp, casting="safe").reshape(columns)
    knots, values = (
        np.split(reals(stored, name, int(counts.sum())), np.cumsum(counts)[:-1])
        for name in ("knots", "values")
    )
    if counts.min() < 1 or any((np.diff(each) <= 0).any() for each in knots):
        raise ValueError("a column's knots do not rise")
    return Warping(tuple(map(ColumnMap, knots, values)), reals(stored, "weights", columns))


def _unpack_stakes(stored: Record, classes: int) -> CostsAndPriors:
    costs = reals(stored, "costs", *[classes] * (2 if np.ndim(stored["costs"]) == 2 else 1))
    priors, shares = reals(stored, "priors", classes), reals(stored, "shares", classes)
    if classes < 3 or costs.min() < 0 or min(priors.min(), shares.min()) <= 0:
        raise ValueError("the costs or priors are out of range")
    return CostsAndPriors(costs, priors, shares)


def _unpack_function(stored: Record, columns: int, scaling: Scaling | None) -> Function:
    given = stored["kernel"]
    kernel = Kernel(given["name"], number(given, "gamma"), int(given["degree"]), number(given, "coef0"))
    if kernel.name == "additive" and scaling is not None and scaling.origin is None:
        return unpack_components(stored, columns)
    is_known = kernel.name in KERNELS and kernel.degree in DEGREES
    if not is_known or (kernel.name == "precomputed") != (scaling is None):
        raise ValueError("the kernel is unknown")
    if kernel.name == "linear" and stored["centres"] is None:
        return Hyperplane(reals(stored, "coef", columns), number(stored, "intercept"))
    coef = reals(stored, "coef", len(stored["coef"]))
    centres = _unpack_centres(stored["centres"], (len(coef), columns), scaling)
    return Expansion(kernel, centres, coef, number(stored, "intercept"))


def _unpack_curves(stored: Record, warping: Warping | None) -> tuple[ColumnMap, ...]:
    if stored.get("curves") is None:
        return ()
    if not warping:
        raise ValueError("the curves have no knots")
    knots = [each.knots for each in warping.maps]
    ends = np.cumsum([len(each) for each in knots])
    return tuple(map(ColumnMap, knots, np.split(reals(stored, "curves", int(ends[-1])), ends[:-1])))


def _unpack_machine(
    stored: Record, columns: int, scaling: Scaling | None, warping: Warping | None
) -> Machine:
    tuning = {
        field.name: stored["tuning"][field.name] for field in fields(Tuning) if field.name in stored["tuning"]
    }
    return Machine(
        _unpack_function(stored, columns, scaling),
        number(stored, "slope"),
        CostsAndPriors(*(positive_pair(stored["stakes"], field.name) for field in fields(CostsAndPriors))),
        Tuning(**tuning | {"path": tuning["path"].reshape(-1, len(PATH_COLUMNS))}),
        _unpack_curves(stored, warping),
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
