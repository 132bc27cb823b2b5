"""An additive function as a model file holds it. Reading raises one of `archive.DAMAGE` if it is unsound."""

from typing import Any

import numpy as np

from separatrix.kernels.additive.basis import Basis, Linear, Main, Pair
from separatrix.kernels.additive.components import Components
from separatrix.kernels.additive.curves import Curve
from separatrix.kernels.additive.variables import KINDS, Variable
from separatrix.kernels.additive.warps import Warp
from separatrix.stored.archive import reals


def pack_components(function: Components) -> dict[str, Any]:
    return {
        "terms": [_pack_main(main) for main in function.basis.mains],
        "pairs": [
            {"terms": pair.mains, "factors": pair.factors, "means": pair.means, "straight": pair.straight}
            for pair in function.basis.pairs
        ],
        "coef": function.coef[1:],
        "intercept": float(function.coef[0]),
        "covariances": np.concatenate([block.ravel() for block in function.covariances]),
        "lambdas": function.lambdas,
        "df": function.freedom,
        "sd": function.spreads,
    }


def _pack_main(main: Main) -> dict[str, Any]:
    features = main.features
    if isinstance(features, Curve):
        return vars(main.variable) | {"knots": features.knots, "values": features.values}
    return vars(main.variable) | {"shift": features.shift, "map": features.map}


def unpack_components(stored: dict[str, Any], columns: int) -> Components:
    mains = tuple(_unpack_main(each, columns) for each in stored["terms"])
    basis = Basis(mains, tuple(_unpack_pair(each, mains) for each in stored["pairs"]))
    sizes = np.array([term.size for term in basis.terms])
    cells = np.split(reals(stored, "covariances", sizes @ sizes), np.cumsum(sizes**2)[:-1])
    return Components(
        basis,
        np.r_[reals(stored, "intercept"), reals(stored, "coef", basis.size - 1)],
        tuple(block.reshape(size, size) for block, size in zip(cells, sizes, strict=True)),
        reals(stored, "lambdas", len(basis.parts.term)),
        reals(stored, "df", len(sizes)),
        reals(stored, "sd", len(sizes)),
    )


def _unpack_main(stored: dict[str, Any], columns: int) -> Main:
    at, labels = _positions(stored["columns"], columns), tuple(map(str, stored["labels"]))
    has_labels = stored["kind"] in ("factor", "columns")
    if stored["kind"] not in KINDS or has_labels != bool(labels) or not (has_labels or len(at) == 1):
        raise ValueError("a term is of no known kind")
    warp = None if stored["warp"] is None else Warp(*reals(stored, "warp", 2).tolist())
    grid = reals(stored, "grid", len(labels) or max(len(stored["grid"]), 1), len(at))
    percentiles = None if stored["percentiles"] is None else reals(stored, "percentiles", 100)
    variable = Variable(str(stored["name"]), at, stored["kind"], grid, labels, percentiles, warp)
    size = max(np.shape(stored["map" if warp is None else "values"])[1], 1)
    if warp is None:
        return Main(variable, Linear(reals(stored, "shift", len(at)), reals(stored, "map", len(at), size)))
    knots = reals(stored, "knots", max(len(stored["knots"]), 2))
    if has_labels or warp.scale <= 0 or np.diff(knots).min() <= 0:
        raise ValueError("a curve's knots do not rise")
    return Main(variable, Curve(warp, knots, reals(stored, "values", len(knots), size)))


def _unpack_pair(stored: dict[str, Any], mains: tuple[Main, ...]) -> Pair:
    first, second = _positions(stored["terms"], len(mains)).tolist()
    sizes = mains[first].size, mains[second].size
    factors = np.array([_positions(*each) for each in zip(stored["factors"], sizes, strict=True)])
    if not 0 < (straight := int(stored["straight"])) <= factors.shape[1]:
        raise ValueError("a pair has the wrong size")
    return Pair((first, second), factors, reals(stored, "means", factors.shape[1]), straight)


def _positions(stored: Any, count: int) -> np.ndarray:
    positions = np.asarray(stored).astype(np.intp, casting="safe")
    if positions.ndim != 1 or positions.min() < 0 or positions.max() >= count:
        raise ValueError("a position is out of range")
    return positions
