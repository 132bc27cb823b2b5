"""The Python expressions in a formula, rewritten so that each name gives what its writer meant.

formulaic turns a name in backticks into an identifier that another column may have, so such names are
replaced beforehand. A column of true and false is a factor where it stands alone, and a Boolean or a number
in a computation; each use gets a name of its own, and so does a float32 column. `operators` gives the
arithmetic R's meaning. `Names.spelled` undoes the renaming and the guards for whatever is shown.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from formulaic.parser.algos.tokenize import tokenize

from separatrix.core.errors import InputError
from separatrix.core.text import fold
from separatrix.table.columns import Column
from separatrix.table.formulas.operators import STRING, Guards, in_python

AS_BOOLEAN, AS_NUMBER = "_separatrix_boolean_", "_separatrix_number_"  # endings of a name
_STAND_IN = r"_separatrix_name_\d+_"
_STRING_OR_NAME = rf"{STRING}|`([^`]*)`"


class FormulaOfVersion2(str):
    """A formula as the certificates and checkpoints of versions 1 and 2 mean it.

    It has Python's operators, NumPy's arithmetic on Booleans and on float32, and formulaic's own splines.
    """


class Names:
    """A formula in whose expressions an identifier stands in for each name in backticks."""

    def __init__(self, text: str) -> None:
        self.is_of_version_2 = isinstance(text, FormulaOfVersion2)
        self._stand_ins: dict[str, str] = {}
        self._unguarded: dict[str, str] = {}
        for token in reversed(list(tokenize(text))):
            if token.kind and token.kind.value == "python":
                start = text.index(token.token, token.source_start)
                code = re.sub(_STRING_OR_NAME, self._stand_in, token.token)
                code = code if self.is_of_version_2 else in_python(code)
                text = text[:start] + code + text[start + len(token.token) :]
        self.text = text
        self._originals = {stand_in: name for name, stand_in in self._stand_ins.items()}

    def original(self, name: str) -> str:
        return self._originals.get(name, name)

    def guarded(self, expression: str) -> str:
        """The expression with R's arithmetic."""
        if self.is_of_version_2:
            return expression
        guarded = ast.unparse(Guards().visit(ast.parse(expression, mode="eval")))
        self._unguarded[guarded] = expression
        return guarded

    def plain(self, text: str) -> str:
        """The text without guards and endings."""
        for guarded in sorted(self._unguarded, key=len, reverse=True):
            text = text.replace(guarded, self._unguarded[guarded])
        return untyped(text)

    def spelled(self, text: str) -> str:
        """A label or a message, in the user's own spelling."""
        return re.sub(_STAND_IN, lambda match: f"`{self.original(match[0])}`", self.plain(text))

    def _stand_in(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        return f" {self._stand_ins.setdefault(match[1], f'_separatrix_name_{len(self._stand_ins)}_')} "


def is_boolean(column: Column) -> bool:
    return column.has_levels and {level.lower() for level in column.levels} <= {"false", "true"}


def is_coarse(column: Column) -> bool:
    return column.values.dtype.kind == "f" and column.values.itemsize < 8


def typed(expression: str, columns: Mapping[str, Column], *, widen: bool) -> str:
    """The expression, with an ending on each name of a Boolean column that is not used as text.

    With `widen`, float32 columns get one too.
    """

    def ending(name: str, parent: ast.AST) -> str:
        own = _ending(columns[name], parent, parents.get(parent))
        return AS_NUMBER if widen and is_coarse(columns[name]) else own

    tree = ast.parse(expression, mode="eval")
    used = [columns[node.id] for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in columns]
    if widen:
        with_own_levels(tree, [level for column in used if column.kind == "text" for level in column.levels])
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Name)
            and (name := node.func.id) in columns
        ):
            raise InputError(
                f"The column {name!r} hides the function {name}() in this formula; rename the column."
            )
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    for node, parent in parents.items():
        match node:
            case ast.Name(id=name) if name in columns and getattr(parent, "func", None) is not node:
                node.id += ending(name, parent)
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name)) as quoted]) if name in columns:
                quoted.value = name + ending(name, parent)
    return ast.unparse(tree)


def with_own_levels(tree: ast.AST, levels: Sequence[str]) -> ast.AST:
    """`tree`, in which another spelling of one of `levels` has become that level, as it did in the column."""
    spellings = {fold(level): level for level in levels}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value not in levels:
            node.value = spellings.get(fold(node.value), node.value)
    return tree


def variables(columns: Mapping[str, Column], rows: np.ndarray, code: str) -> pd.DataFrame:
    """What each name in the `typed` expressions of `code` stands for, in `rows`."""
    frame: dict[str, Any] = {}
    for name, column in columns.items():
        values = column.values[rows]
        if column.has_levels:
            frame[name] = pd.Categorical.from_codes(values, column.levels).remove_unused_categories()
        else:
            frame[name] = as_floats(values)
        if is_coarse(column) and AS_NUMBER in code:
            frame[name + AS_NUMBER] = widened(values)
        if is_boolean(column):
            truth = truth_of(column)[rows]
            frame[name + AS_BOOLEAN], frame[name + AS_NUMBER] = truth, truth.astype(float)
    return pd.DataFrame(frame, index=pd.RangeIndex(len(rows)))


def as_floats(values: np.ndarray) -> np.ndarray:
    """Arithmetic on integers would wrap around."""
    return values if values.dtype.kind == "f" else values.astype(float)


def widened(values: np.ndarray) -> np.ndarray:
    """In float64, the decimals that the values stand for: 36.1 in float32 gives 36.1, not 36.099998."""
    if values.dtype.kind != "f" or values.itemsize >= 8:
        return values.astype(float)
    distinct, at = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(float)[at]


def truth_of(column: Column) -> np.ndarray:
    return np.array([level.lower() == "true" for level in column.levels])[column.values]


def untyped(text: str) -> str:
    return text.replace(AS_BOOLEAN, "").replace(AS_NUMBER, "")


def _ending(column: Column, parent: ast.AST, grandparent: ast.AST | None) -> str:
    if not is_boolean(column):
        if isinstance(getattr(parent, "op", None), ast.Invert) and isinstance(grandparent, ast.Compare):
            raise InputError(
                f"The formula has {ast.unparse(grandparent)}, in which ~ applies to {column.name!r} "
                "alone; put the comparison in brackets, as in ~(a > 0)."
            )
        _check_comparison(column, parent)
        return ""
    match parent:
        case ast.Call(ast.Name("C")):
            return AS_BOOLEAN if bool in _constant_types(parent) else ""
        case ast.Attribute(attr="str" | "cat"):
            return ""
        case ast.Attribute():  # a method, such as flag.isin(['true'])
            return "" if str in _constant_types(grandparent) else AS_BOOLEAN
        case ast.Compare():
            return "" if str in _compared_types(parent) else AS_BOOLEAN
        case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.BitXor()) | ast.UnaryOp(op=ast.Invert()):
            return AS_BOOLEAN
        case ast.BinOp() | ast.UnaryOp() | ast.Call(ast.Name()):  # among Booleans, True + True is True
            return AS_NUMBER
    return AS_BOOLEAN


def _check_comparison(column: Column, parent: ast.AST) -> None:
    """Text equals no number, so such a test would silently be false in every row."""
    kinds = _compared_types(parent) if isinstance(parent, ast.Compare) else set()
    if column.has_levels and kinds & {bool, int, float}:
        raise InputError(
            f"The formula has {ast.unparse(parent)}, but column {column.name!r} holds categories; "
            f"put the value in quotes, as in {column.levels[0]!r}."
        )
    if not column.has_levels and str in kinds:
        held = "dates, as days since 1970" if column.kind == "date" else "numbers"
        raise InputError(
            f"The formula has {ast.unparse(parent)}, but column {column.name!r} holds {held}; "
            "compare it with a number, without quotes."
        )


def _compared_types(comparison: ast.Compare) -> set[type]:
    sides = comparison.left, *comparison.comparators
    return {type(side.value) for side in sides if isinstance(side, ast.Constant)}


def _constant_types(node: ast.AST | None) -> set[type]:
    return {type(part.value) for part in ast.walk(node) if isinstance(part, ast.Constant)} if node else set()
