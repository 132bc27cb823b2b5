"""R's operators and arithmetic, in the Python expressions of a formula.

`in_python` translates the spelling and the precedence. `Guards` puts a conversion around each operand,
because in NumPy True + True is True, the logarithm of a Boolean has three digits, and NaN > 0 is False.
"""

import ast
import re
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

NUMBER, TRUTH, COMPARED = "_separatrix_as_number_", "_separatrix_as_truth_", "_separatrix_compared_"
STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""

_TIGHT = "\f"  # white space to Python; it marks an operator that binds more tightly than * and /
_SPELLINGS = {"^": "**", "&": " and ", "|": " or ", "!": " not ", "%%": f"%{_TIGHT}", "%/%": f"//{_TIGHT}"}
_LOGICAL = ast.BitAnd | ast.BitOr | ast.BitXor
_KEEP_BOOLEANS = re.compile(r"where|invert|minimum|maximum|(logical|bitwise)_\w+")  # of NumPy's functions
_OF_NUMBERS = {"center", "scale", "standardize", "poly", "bs", "ns", "cr", "cc", "exp10"}


def in_python(expression: str) -> str:
    """The expression with R's ^, &, |, !, %% and %/% as Python writes them."""
    if re.search(r"\b(lambda|for)\b", re.sub(STRING, "", expression)):  # Python's own code
        return expression
    text = re.sub(rf"{STRING}|%/?%|[&|^]|!(?!=)", lambda sign: _SPELLINGS.get(sign[0], sign[0]), expression)
    if text == expression:
        return expression
    return ast.unparse(_Precedence(text.strip()).visit(ast.parse(text.strip(), mode="eval")))


class _Precedence(ast.NodeTransformer):
    """Python's and, or and not have the precedence of R's &, | and !, but do not work on columns."""

    def __init__(self, text: str) -> None:
        self._source = text.encode()

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        operator = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        return reduce(lambda left, right: ast.BinOp(left, operator, right), map(self.visit, node.values))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        return ast.UnaryOp(
            ast.Invert() if isinstance(node.op, ast.Not) else node.op, self.visit(node.operand)
        )

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        is_tight = _TIGHT.encode() in self._source[node.left.end_col_offset : node.right.col_offset]
        is_bare = node.left.col_offset == node.col_offset  # no bracket opens before its left side
        left, right = self.visit(node.left), self.visit(node.right)
        if is_tight and is_bare and isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mult | ast.Div):
            return ast.BinOp(left.left, left.op, ast.BinOp(left.right, node.op, right))
        return ast.BinOp(left, node.op, right)


class Guards(ast.NodeTransformer):
    """Makes numbers of what is computed with, and Booleans of what is joined by &, | and ~."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Lambda | ast.ListComp | ast.GeneratorExp | ast.DictComp):
            return node
        match node := self.generic_visit(node):
            case ast.BinOp(left, operator, right):
                guard = TRUTH if isinstance(operator, _LOGICAL) else NUMBER
                node.left, node.right = _guarded(guard, left), _guarded(guard, right)
            case ast.UnaryOp(sign, operand):
                node.operand = _guarded(TRUTH if isinstance(sign, ast.Invert) else NUMBER, operand)
            case ast.Compare(left, _, others):
                node.left, *node.comparators = (_guarded(COMPARED, side) for side in (left, *others))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), arguments):
                if name in _OF_NUMBERS:
                    node.args[:1] = [_guarded(NUMBER, argument) for argument in arguments[:1]]
                elif isinstance(getattr(np, name, None), np.ufunc) and not _KEEP_BOOLEANS.fullmatch(name):
                    node.args = [_guarded(NUMBER, argument) for argument in arguments]
        return node


def _guarded(guard: str, operand: ast.expr) -> ast.expr:
    if isinstance(operand, ast.Constant | ast.List | ast.Tuple | ast.Starred):
        return operand
    return ast.Call(ast.Name(guard), [operand], [])


def _kind(values: Any) -> str | None:
    """NumPy's letter for the type of a column or a matrix. A single value has none."""
    return values.dtype.kind if np.ndim(values) and hasattr(values, "dtype") else None


def _as_number(values: Any) -> Any:
    return values.astype(float) if _kind(values) in ("b", "i", "u") else values


def _as_truth(values: Any) -> Any:
    return _compared(values) != 0 if _kind(values) in ("f", "i", "u") else values


def _compared(values: Any) -> Any:
    """Undefined values as missing ones, which pandas compares and joins by & and | as R does."""
    has_gaps = _kind(values) == "f" and np.ndim(values) == 1 and pd.isna(values).any()
    return pd.Series(values).convert_dtypes(convert_integer=False) if has_gaps else values


GUARDS = {NUMBER: _as_number, TRUTH: _as_truth, COMPARED: _compared}
