"""The two sides of a formula, and what the left one says the outcome is."""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.parser.algos.tokenize import tokenize

from separatrix.core.errors import InputError
from separatrix.core.text import quoted
from separatrix.table.formulas.expressions import Names
from separatrix.table.formulas.notation import SPELLINGS
from separatrix.table.outcome import Form

_SYNTAX = "Write it like 'y ~ age + log(dose) + I(age**2) + C(stage) * sex', with an odd name in `backticks`."
_PAIRS: dict[str, Form] = {"cbind": "counts", "Surv": "survival"}


class LeftSide:
    """One expression, or the parts of `cbind(successes, failures)` or `Surv(...)`, or none.

    Those of `Surv(start, stop, event)` come as the stop, the event and the start.
    """

    def __init__(self, text: str) -> None:
        with explained("read"):
            self._names = Names(text)
        left, right = sides(self._names.text, [])
        self.text = self._names.spelled(str(left))
        factors = [factor for term in left for factor in term.factors]
        with explained("read"):
            self.parts = [
                ast.Name(f.expr) if f.eval_method.value == "lookup" else ast.parse(f.expr, mode="eval").body
                for f in factors
            ]
        self.form: Form = "counts" if len(left) == 2 else "single"  # statsmodels writes successes + failures
        is_sound = len(factors) == len(left) <= 2
        match self.parts:
            case [ast.Call(ast.Name(function), arguments, keywords)] if function in _PAIRS:
                self.form, self.parts = _PAIRS[function], arguments
                if function == "Surv" and len(arguments) == 3:
                    self.parts = [*arguments[1:], arguments[0]]
                is_sound = 2 <= len(arguments) <= (3 if function == "Surv" else 2) and not keywords
        for factor, degree in [(factor, len(term.factors)) for term in right for factor in term.factors]:
            name = self._names.spelled(factor.expr)
            if factor.expr.startswith("offset(") and degree > 1:
                raise InputError(f"The formula has {name} in an interaction; give it as a term of its own.")
        if not is_sound:
            raise InputError(
                f"The formula has {quoted(self.text)} before the ~, where one column belongs, "
                "or cbind(successes, failures) for grouped data, or Surv(time, event), "
                "or Surv(start, stop, event)."
            )
        self.parts = list(map(self._guarded, self.parts))

    def _guarded(self, part: ast.expr) -> ast.expr:
        """With R's arithmetic, which a column, `n - events` and `status == 2` have as they stand."""
        match part:
            case ast.BinOp(left, ast.Sub(), right) if self.column(left) and self.column(right):
                return part
            case ast.Compare(left, _, [ast.Constant()]) if self.column(left):
                return part
        return (
            part if self.column(part) else ast.parse(self._names.guarded(ast.unparse(part)), mode="eval").body
        )

    def column(self, part: ast.expr) -> str | None:
        """The column's name, if `part` is just that."""
        match part:
            case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return self._names.original(name)
        return None

    def columns(self, part: ast.expr) -> dict[str, str]:
        """The column that each variable of `part` stands for."""
        if (column := self.column(part)) is not None:
            return {column: column}
        functions = {node.func for node in ast.walk(part) if isinstance(node, ast.Call)}
        names = [node.id for node in ast.walk(part) if isinstance(node, ast.Name) and node not in functions]
        return {name: self._names.original(name) for name in names if name != "np"}

    def name(self, part: ast.expr) -> str:
        return self.column(part) or self._names.spelled(ast.unparse(part))


def sides(text: str, others: list[str]) -> tuple[Any, Any]:
    """`others` are the names that a dot stands for."""
    with explained("read"):
        formula: Any = Formula.from_spec(text, context={"__formulaic_variables_available__": others})
    both = getattr(formula, "lhs", SimpleFormula([])), getattr(formula, "rhs", formula)
    if not all(isinstance(side, SimpleFormula) for side in both):
        raise InputError(f"The formula has several parts, and can have one only. {_SYNTAX}")
    return both


def power_notes(text: str) -> list[str]:
    """A power of a sum crosses its terms, so a power of one term is that term."""
    tokens, notes = list(tokenize(text)), []
    for at, (operator, power) in enumerate(pairwise(tokens[1:])):
        if operator.token in ("**", "^") and power.token != "1":
            is_bracketed = at >= 2 and (tokens[at - 2].token, tokens[at].token) == ("(", ")")
            base = tokens[at - is_bracketed]
            if base.kind and base.kind.value in ("name", "python"):
                name = base.token if base.token.isidentifier() or "(" in base.token else f"`{base.token}`"
                notes.append(
                    f"In a formula, {name}{operator.token}{power.token} is just {name}; "
                    f"for its power write I({name}**{power.token})."
                )
    return notes


@contextmanager
def explained(step: str) -> Iterator[None]:
    """The user's own expressions run inside the block, and may raise anything."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if unknown := re.search(r"name '(\w+)' is not defined", cause):
            word = unknown[1]
            cure = (
                f"Write {SPELLINGS[word]}."
                if word in SPELLINGS
                else f"NumPy's functions are there as np.NAME. {_SYNTAX}"
            )
            raise InputError(f"The formula has {word}, which is no function that we know. {cure}") from None
        raise InputError(f"The formula cannot be {step}: {cause}. {_SYNTAX}") from None
