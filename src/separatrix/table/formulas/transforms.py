"""The functions that a stored formula may use, and the evaluation of its expressions.

An expression is a tree of plain data, which docs/internals/formats.md describes. Each function works
row by row:
whatever it learnt from the training rows, such as knots, is among its arguments.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from formulaic.materializers.types import FactorValues
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_transform

from separatrix.table.columns import Column
from separatrix.table.formulas.expressions import as_floats, truth_of, widened
from separatrix.table.formulas.operators import GUARDS

Node: TypeAlias = dict[str, Any]

MOST_DEGREE = 50


def _quantile_knots(x: np.ndarray, count: int, low: float, high: float) -> np.ndarray:
    """Equally spaced quantiles of x within the bounds.

    As in R, those that fall on a bound move an eighth of the way to the next knot, if there is one.
    """
    within = x[(x >= low) & (x <= high)]
    if not len(within):
        raise ValueError("no value lies between its bounds")
    knots = np.quantile(within, np.linspace(0, 1, count + 2)[1:-1])
    for bound in (low, high):
        if len(others := knots[knots != bound]):
            knots[knots == bound] += (others[np.abs(others - bound).argmin()] - bound) / 8
    return knots


@stateful_transform
def bs(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    extrapolation: str = "extend",
    _state: Any = None,
) -> Any:
    """formulaic's B-splines, on the knots that R chooses."""
    x = np.asarray(x, dtype=np.float64)
    if not _state:
        low = float(np.nanmin(x) if lower_bound is None else lower_bound)
        high = float(np.nanmax(x) if upper_bound is None else upper_bound)
        if df is not None and knots is None:
            if df < degree + include_intercept:
                raise ValueError(f"df must be at least {degree + include_intercept}")
            knots = _quantile_knots(x, df - degree - include_intercept, low, high)
            df = None
        knots = np.sort(np.ravel(() if knots is None else knots)).astype(float).tolist()
        if not all(low <= knot <= high for knot in knots):
            raise ValueError(f"its knots do not lie between its bounds, {low:g} and {high:g}")
    return TRANSFORMS["bs"](
        x, df, knots, degree, include_intercept, lower_bound, upper_bound, extrapolation, _state=_state
    )


@stateful_transform
def poly(x: Any, degree: int = 1, raw: bool = False, _state: Any = None) -> Any:
    """formulaic's polynomials. Like R, it refuses a degree whose column would be rounding error alone."""
    if not (raw or _state) and (count := len(np.unique(x))) <= degree:
        raise ValueError(f"its degree must be below the number of distinct values, {count}")
    return TRANSFORMS["poly"](x, degree, raw, _state=_state)


@stateful_transform
def ns(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    _state: Any = None,
) -> Any:
    """R's natural cubic spline: the B-splines, combined so as to have no curvature at the bounds.

    Beyond the bounds it is linear. With `df`, the knots are equally spaced quantiles of x within the bounds.
    """
    from scipy.interpolate import BSpline

    x = np.asarray(x, dtype=np.float64)
    if not _state:
        low = float(np.nanmin(x) if lower_bound is None else lower_bound)
        high = float(np.nanmax(x) if upper_bound is None else upper_bound)
        if knots is None:
            if df is not None and df < 1 + intercept:
                raise ValueError(f"df must be at least {1 + intercept}")
            knots = _quantile_knots(x, 0 if df is None else df - 1 - intercept, low, high)
        inner = np.sort(np.ravel(knots)).astype(float)
        if not (low < high and ((inner > low) & (inner < high)).all()):
            raise ValueError("its knots do not lie between its bounds, so lower df or give other knots")
        _state.update(knots=inner.tolist(), intercept=bool(intercept), lower_bound=low, upper_bound=high)
    low, high = _state["lower_bound"], _state["upper_bound"]
    padded = np.array([low] * 4 + _state["knots"] + [high] * 4)
    splines = BSpline(padded, np.eye(len(padded) - 4)[:, 1 - _state["intercept"] :], 3)
    natural = np.linalg.qr(splines([low, high], 2).T, mode="complete")[0][:, 2:]
    within = x.clip(low, high)
    basis = (splines(within) + (x - within)[:, None] * splines(within, 1)) @ natural
    return FactorValues(
        dict(enumerate(basis.T, 1)), kind="numerical", spans_intercept=_state["intercept"], drop_field=1
    )


def _poly(x: np.ndarray, alpha: Sequence[float], norms: Sequence[float]) -> dict[int, np.ndarray]:
    """Orthonormal polynomials by their three-term recurrence. `norms` are squared, from degree 0."""
    x = np.asarray(x, dtype=np.float64)
    monic = [np.zeros(len(x)), np.ones(len(x))]
    for k, shift in enumerate(alpha):
        monic.append((x - shift) * monic[-1] - norms[k] / norms[k - 1] * monic[-2])
    return {k: monic[k + 1] / np.sqrt(norms[k]) for k in range(1, len(alpha) + 1)}


def _powers(x: np.ndarray, degree: int) -> dict[int, np.ndarray]:
    return {k: np.power(x, k) for k in range(1, degree + 1)}


def offset(x: Any) -> np.ndarray:
    """Marks a term that has no coefficient. It is evaluated as a column, which the design then gives up."""
    return np.asarray(x, dtype=np.float64)


# What a formula can call beside formulaic's own functions. Its exp10 is the tenth power.
ADDITIONS_OF_VERSION_2: dict[str, Any] = {
    "sqrt": np.sqrt,
    "ns": ns,
    "offset": offset,
    "exp10": lambda x: np.power(10.0, x),
}
ADDITIONS = {
    **ADDITIONS_OF_VERSION_2,
    **GUARDS,
    "bs": bs,
    "poly": poly,
    "log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
}

# NumPy's functions of these names, with the number of their arguments
ELEMENTWISE = {
    **dict.fromkeys(["log", "log2", "log10", "log1p", "exp", "sqrt", "square", "abs", "sin", "cos"], 1),
    **dict.fromkeys(["negative", "invert"], 1),
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "power", "minimum", "maximum"], 2),
    **dict.fromkeys(["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"], 2),
    **dict.fromkeys(["bitwise_and", "bitwise_or"], 2),
    "where": 3,
}
_UFUNCS = {name: getattr(np, name) for name in ELEMENTWISE}
# The functions of one column that give several, with the names of their other arguments
_BOUNDED = {"knots", "lower_bound", "upper_bound"}
BASES: dict[str, tuple[Callable[..., Any], set[str]]] = {
    "poly": (_poly, {"alpha", "norms"}),
    "powers": (_powers, {"degree"}),
    "bs": (TRANSFORMS["bs"], _BOUNDED | {"degree", "include_intercept", "extrapolation"}),
    "ns": (ns, _BOUNDED | {"intercept"}),
    "cr": (TRANSFORMS["cr"], _BOUNDED | {"constraints", "extrapolation"}),
    "cc": (TRANSFORMS["cc"], _BOUNDED | {"constraints", "extrapolation"}),
}


def evaluate(node: Node, columns: Mapping[str, Column]) -> Any:
    """An array, a constant, or a basis as a mapping of arrays."""
    if "constant" in node:
        return float(node["constant"]) if type(node["constant"]) is int else node["constant"]
    if "column" in node:
        column = columns[node["column"]]
        if node["as"] == "number" and not column.has_levels:
            return widened(column.values)
        if node["as"] != "itself":
            return truth_of(column).astype(float if node["as"] == "number" else bool)
        if column.has_levels:
            return np.array(column.levels, dtype=object)[column.values]
        return as_floats(column.values)
    arguments = [evaluate(argument, columns) for argument in node["of"]]
    if node["call"] in BASES:
        return BASES[node["call"]][0](*arguments, **node["with"])
    return _UFUNCS[node["call"]](*arguments)


def is_expression(node: Any, columns: Sequence[str]) -> bool:
    """Whether stored data are an expression in `columns` and the functions above."""
    if not isinstance(node, dict):
        return False
    if node.keys() == {"constant"}:
        return isinstance(node["constant"], str | int | float)
    if node.keys() == {"column", "as"}:
        return node["column"] in columns and node["as"] in ("itself", "boolean", "number")
    if node.keys() != {"call", "of", "with"}:
        return False
    name, options = node["call"], node["with"]
    count, wanted = (1, BASES[name][1]) if name in BASES else (ELEMENTWISE.get(name), set())
    return (
        len(node["of"]) == count
        and options.keys() == wanted
        and options.get("degree", 0) in range(MOST_DEGREE + 1)
        and all(is_expression(argument, columns) for argument in node["of"])
    )
