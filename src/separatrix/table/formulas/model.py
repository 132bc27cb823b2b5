"""The right side of a formula, applied to a table by formulaic.

formulaic sees the table's complete rows, each once, and an observed row that it would drop is refused.
"""

import builtins
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Term
from formulaic.transforms import TRANSFORMS
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.variables import get_required_variables

from separatrix.core.errors import InputError
from separatrix.core.text import cell_text, quoted
from separatrix.table import limits
from separatrix.table.coding import Coding, frame_of
from separatrix.table.columns import Column
from separatrix.table.design import Design, refuse_equal_names
from separatrix.table.formulas.expressions import AS_NUMBER, Names, is_coarse, typed, variables
from separatrix.table.formulas.freezing import Freezer
from separatrix.table.formulas.parsing import explained, power_notes, sides
from separatrix.table.formulas.rounding import inherited_eps, with_ties_restored
from separatrix.table.formulas.transforms import ADDITIONS, ADDITIONS_OF_VERSION_2
from separatrix.table.frames import Frame
from separatrix.table.inputs import LARGEST


class Model:
    """The right side of a formula, with its names looked up in a table."""

    def __init__(self, text: str, table: Frame, others: Sequence[int], *, fit_intercept: bool = True) -> None:
        """`others` are the columns that a dot stands for."""
        self._text = text
        self._table = table
        with explained("read"):
            self._names = Names(text)
        # A dot uses the spellings that were typed, so that `. - ID` removes the column `id`.
        written = [token.token for token in tokenize(text) if token.kind and token.kind.value == "name"]
        spelling = {table.find(name, "the formula"): name for name in written}
        with self._in_own_spelling():
            _, self.terms = sides(self._names.text, [spelling.get(c, table.names[c]) for c in others])
            self._variables = {
                factor.expr: self._variables_of(factor) for term in self.terms for factor in term.factors
            }
        if not fit_intercept:
            self.terms = SimpleFormula([term for term in self.terms if term.degree], _ordering="none")
        table.notes += power_notes(text)
        self.columns = {
            name: table.find(self._names.original(name), "the formula")
            for names in self._variables.values()
            for name in names
        }

    def design(self, columns: dict[int, Column], rows: np.ndarray, is_void: Any = False) -> Design:
        """The predictors of the table's complete `rows`. `columns` are keyed by their position.

        A row that `is_void`, as one of no trials, needs no value.
        """
        named = {name: columns[position] for name, position in self.columns.items()}
        with self._in_own_spelling():
            terms = [Term(self._typed(factor, named) for factor in term.factors) for term in self.terms]
            design, spec = self.evaluate(SimpleFormula(terms, _ordering="none"), named, rows, is_void)
        fitted = Freezer(spec, named, rows, self._names).formula(str(self._text), design.names)
        used = [columns[position] for position in dict.fromkeys(self.columns.values())]
        coding = Coding.learn(used, rows, fit_intercept=design.fit_intercept)
        return replace(design, coding=replace(coding, formula=fitted))

    def evaluate(
        self, formula: Any, columns: dict[str, Column], rows: np.ndarray, is_void: Any = False
    ) -> tuple[Design, Any]:
        """The design, and formulaic's record of it."""
        code = str(formula)
        frame = variables(columns, rows, code)
        context = ADDITIONS_OF_VERSION_2 if self._names.is_of_version_2 else ADDITIONS
        self._check_size(frame)
        with explained("evaluated"), warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", DataMismatchWarning)
            matrix = formula.get_model_matrix(frame, context=context, na_action="drop")
        spec, spelled = matrix.model_spec, self._names.spelled
        at = matrix.index.get_indexer(np.arange(len(rows)))
        if (is_lost := (at < 0) & ~np.asarray(is_void)).any():
            raise self._undefined(rows[is_lost.argmax()], "has no value", spec.factors)

        coarse = {
            name + AS_NUMBER: float(np.finfo(column.values.dtype).eps)
            for name, column in columns.items()
            if is_coarse(column) and name + AS_NUMBER in code
        }
        names, term_of, blocks, kept = [], [], [], []
        for term, _, labels in spec.structure:
            if term.degree:
                names += [spelled(re.sub(r"(?<=\d)\.0\]", "]", label)) for label in labels]  # 2, not 2.0
                term_of += [spelled(":".join(factor.expr for factor in term.factors))] * len(labels)
                blocks += [
                    self._checked(matrix[label].to_numpy()[at], term, rows, is_void) for label in labels
                ]
                kept += labels
        refuse_equal_names(names)
        levels = {
            spelled(factor.expr): tuple(map(cell_text, coding.levels))
            for factor, coding in sorted(spec.factor_contrasts.items())
        }
        references = {spelled(factor): level for factor, level in _references(spec).items()}
        fit_intercept = any(term.degree == 0 for term in self.terms)
        X = frame_of(blocks, names, len(rows))
        eps = inherited_eps(matrix, frame, coarse, context)[kept].to_numpy() if coarse else 0.0
        return Design(X, names, rows, fit_intercept, term_of, levels, references, inherited_eps=eps), spec

    def _typed(self, factor: Factor, columns: dict[str, Column]) -> Factor:
        if factor.eval_method.value != "python":
            return factor
        expression = typed(factor.expr, columns, widen=not self._names.is_of_version_2)
        return Factor(self._names.guarded(expression), eval_method="python")

    @contextmanager
    def _in_own_spelling(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self._names.spelled(str(error))) from None

    def _variables_of(self, factor: Any) -> list[str]:
        if factor.eval_method.value != "python":
            return [factor.expr] if factor.eval_method.value == "lookup" else []
        with explained("read"):  # told of poly and its like, formulaic would evaluate their arguments here
            required = sorted(get_required_variables(factor.expr, {"Q": TRANSFORMS["Q"]}))
        names = []
        for variable in required:
            name = str(variable if variable in self._table.names else variable.root)  # x, of x.clip(0)
            is_function = name == variable and variable.Role.VALUE not in variable.roles
            is_predefined = name in TRANSFORMS or hasattr(builtins, name)
            if not is_function and (name in self._table.names or not is_predefined):
                names.append(name)
        return names

    def _check_size(self, frame: pd.DataFrame) -> None:
        """Refuse, before it is built, a design that has too many dummies."""
        levels = {}
        for expression, names in self._variables.items():
            bare = [name for name in names if name == expression and frame[name].dtype == "category"]
            declared = [name for name in names if re.match(rf"C\({re.escape(name)}[,)]", expression)]
            for name in bare + declared:
                levels[expression] = frame[name].nunique()
                limits.check_levels(self._names.original(name), levels[expression])
        width = sum(math.prod(levels.get(f.expr, 1) for f in term.factors) for term in self.terms)
        limits.check_formula(width)
        limits.check_design(len(frame), width)

    def _checked(self, values: np.ndarray, term: Any, rows: np.ndarray, is_void: Any) -> np.ndarray:
        if values.dtype.kind not in "biuf":
            raise InputError(
                f"The term {term} of the formula is no number; put C() around it for categories."
            )
        sound = np.abs(values) <= np.float64(LARGEST)
        if np.any(is_void):
            values, sound = np.where(sound, values, 0), sound | is_void
        if not sound.all():
            at = int(sound.argmin())
            raise self._undefined(rows[at], f"makes {term} {values[at]:g}", term.factors)
        adds_logs = any(len(re.findall(r"\blog\w*\(", factor.expr)) > 1 for factor in term.factors)
        is_tied = adds_logs and values.dtype.kind == "f" and not self._names.is_of_version_2
        return with_ties_restored(values) if is_tied else values

    def _undefined(self, row: int, fault: str, factors: Sequence[Any]) -> InputError:
        computed = [factor for factor in factors if factor.eval_method.value == "python"] or factors
        names = (name for factor in computed for name in self._variables[self._names.plain(factor.expr)])
        used = sorted({self._names.original(name): self.columns[name] for name in names}.items())
        cells = ", ".join(f"{name!r} is {quoted(self._table.text(at, row))}" for name, at in used[:5])
        return InputError(
            f"The formula {fault} in {self._table.place(row)}, where {cells}; "
            "change the term, as in log(x + 1), or correct the row."
        )


def _references(spec: Any) -> dict[str, str]:
    """The level without a dummy, for each factor that has one."""
    parts = (part for _, scoped, _ in spec.structure for product in scoped for part in product.factors)
    reduced = {part.factor.expr for part in parts if part.reduced}
    return {
        factor.expr: cell_text(coding.contrasts.get_drop_field(coding.levels, reduced_rank=False))
        for factor, coding in sorted(spec.factor_contrasts.items())
        if factor.expr in reduced and isinstance(coding.contrasts, TreatmentContrasts)
    }
