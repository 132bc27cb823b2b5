"""From formulaic's record of a design to a `FittedFormula`: what a transform learnt becomes arguments."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import TreatmentContrasts

from separatrix.core.text import cell_text
from separatrix.table.columns import Column
from separatrix.table.formulas.expressions import AS_BOOLEAN, AS_NUMBER, Names, untyped
from separatrix.table.formulas.fitted import Factor, FittedFormula, Product, UnstoredExpression, columns_of
from separatrix.table.formulas.operators import GUARDS, NUMBER, TRUTH
from separatrix.table.formulas.transforms import ELEMENTWISE, Node, is_expression

_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.USub: "negative",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.Invert: "invert",
}
_BOOLEAN_CALLS = {name for name in ELEMENTWISE if name.startswith(("less", "greater", "bitwise"))}
_BOOLEAN_CALLS |= {"equal", "not_equal", "invert"}


class Freezer:
    def __init__(self, spec: Any, columns: Mapping[str, Column], rows: np.ndarray, names: Names) -> None:
        """`spec` is formulaic's, for `rows` of `columns`, which are keyed by their names in the formula."""
        self._spec, self._columns, self._rows, self._names = spec, columns, rows, names
        self._codings = {factor.expr: coding for factor, coding in spec.factor_contrasts.items()}
        self._values: dict[str, Node | UnstoredExpression] = {}

    def formula(self, text: str, names: Sequence[str]) -> FittedFormula:
        products = (
            Product(float(product.scale), tuple(map(self._factor, product.factors)))
            for term, scoped, _ in self._spec.structure
            for product in scoped
            if term.degree
        )
        return FittedFormula(text, tuple(names), tuple(products))

    def _factor(self, part: Any) -> Factor:
        expression = part.factor.expr
        if expression not in self._values:
            self._values[expression] = self._value(expression)
        factor = Factor(self._names.spelled(expression), self._values[expression])
        if (coding := self._codings.get(expression)) is None:
            return replace(factor, without=0 if part.reduced else None)
        factor = replace(factor, levels=[cell_text(level) for level in coding.levels])
        if isinstance(coding.contrasts, TreatmentContrasts):
            reference = coding.contrasts.get_drop_field(coding.levels, reduced_rank=False)
            return replace(factor, without=list(coding.levels).index(reference) if part.reduced else None)
        if part.reduced and len(coding.levels) == 1:
            return replace(factor, without=0)
        return replace(factor, contrasts=np.asarray(coding.get_coding_matrix(part.reduced), float).tolist())

    def _value(self, expression: str) -> Node | UnstoredExpression:
        if expression in self._columns:
            return self._column(expression)
        tree = ast.parse(expression, mode="eval").body
        match tree:
            case ast.Call(ast.Name("C"), [categories, *_]):
                tree = categories
        try:
            node = self._node(tree)
        except (LookupError, ValueError):
            return self._code(ast.unparse(tree))
        names = [column.name for column in self._columns.values()]
        return node if is_expression(node, names) else self._code(ast.unparse(tree))

    def _column(self, name: str) -> Node:
        use = "boolean" if name.endswith(AS_BOOLEAN) else "number" if name.endswith(AS_NUMBER) else "itself"
        return {"column": self._columns[untyped(name)].name, "as": use}

    def _node(self, tree: ast.expr) -> Node:
        """Raises LookupError or ValueError for what `transforms` cannot hold."""
        match tree:
            case ast.Constant(value):
                return {"constant": value}
            case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return self._column(name)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return _call(_OPERATORS[type(operator)], self._node(left), self._node(right))
            case ast.UnaryOp(sign, operand):
                return _call(_OPERATORS[type(sign)], self._node(operand))
            case ast.Call(ast.Name(guard), [inner]) if guard in GUARDS:
                return _converted(guard, self._node(inner))
            case ast.Call(ast.Name("I" | "offset"), [inner], []):
                return self._node(inner)
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), given, []) if (
                name in ELEMENTWISE
            ):
                return _call(name, *map(self._node, given))
            case ast.Call(ast.Name(name), [inner, *_]):
                return _learnt(name, self._node(inner), tree, self._spec.transform_state[ast.unparse(tree)])
        raise ValueError(tree)

    def _code(self, expression: str) -> UnstoredExpression:
        """It works row by row if its extreme rows have the same values alone as among the others."""
        columns = {name: column.name for name, column in self._columns.items()}
        code = UnstoredExpression(expression, columns, dict(self._spec.transform_state))
        named, rows = {column.name: column for column in self._columns.values()}, self._rows
        try:
            with np.errstate(all="ignore"):
                together = columns_of(code.value(named, rows), len(rows))
                ranks = pd.factorize(together[0], sort=True)[0]
                is_rowwise = all(
                    _are_equal(among[at], alone[0])
                    for at in {int(ranks.argmax()), int(np.where(ranks < 0, len(rows), ranks).argmin())}
                    for among, alone in zip(
                        together, columns_of(code.value(named, rows[[at]]), 1), strict=True
                    )
                )
        except Exception:  # the caller's own code may raise anything
            is_rowwise = False
        return replace(code, is_rowwise=is_rowwise)


def _are_equal(first: Any, second: Any) -> bool:
    return bool(np.isclose(first, second, 1e-6, 0) if isinstance(first, np.floating) else first == second)


def _call(name: str, *arguments: Node, **options: Any) -> Node:
    return {"call": name, "of": list(arguments), "with": options}


def _converted(guard: str, node: Node) -> Node:
    """The node as a number or as a Boolean, where it may be the other."""
    is_boolean = node.get("call") in _BOOLEAN_CALLS or node.get("as") == "boolean"
    if guard == NUMBER and (is_boolean or node.get("call") in ("where", "minimum", "maximum")):
        return _call("multiply", node, {"constant": 1})
    return _call("not_equal", node, {"constant": 0}) if guard == TRUTH and not is_boolean else node


def _learnt(name: str, x: Node, call: ast.Call, state: Mapping[str, Any]) -> Node:
    """A transform that has a state, as a function that needs none."""

    def option(keyword: str, position: int, default: Any) -> Any:
        given = [k.value for k in call.keywords if k.arg == keyword] + call.args[position : position + 1]
        return ast.literal_eval(given[0]) if given else default

    if name in ("center", "scale", "standardize"):
        for key, operation in (("center", "subtract"), ("scale", "divide")):
            if state[key] is not None:
                x = _call(operation, x, {"constant": np.asarray(state[key]).item()})
        return x
    if name == "poly":
        if not state:
            return _call("powers", x, degree=option("degree", 1, 1))
        alpha, norms = ([float(v) for _, v in sorted(state[key].items())] for key in ("alpha", "norms2"))
        return _call(name, x, alpha=alpha, norms=norms)
    if name == "ns":
        return _call(name, x, **state)
    shared: dict[str, Any] = {bound: float(state[bound]) for bound in ("lower_bound", "upper_bound")}
    shared["extrapolation"] = option("extrapolation", 7, "extend")  # new rows may lie beyond, as in R
    if name == "bs":
        degree, whole = option("degree", 3, 3), option("include_intercept", 4, False)
        knots = state["knots"][degree + 1 : -degree - 1]
        return _call(name, x, knots=knots, degree=degree, include_intercept=whole, **shared)
    constraints = None if state["constraints"] is None else np.asarray(state["constraints"]).tolist()
    return _call(
        "cc" if state["cyclic"] else "cr", x, knots=state["knots"][1:-1], constraints=constraints, **shared
    )
