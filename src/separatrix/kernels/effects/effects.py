"""An additive model's effects as numbers: each with its band, and the terms in order of size."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from separatrix.classify.measures import Z
from separatrix.core.errors import InputError
from separatrix.core.text import cell_text, listing
from separatrix.kernels.additive.components import Components
from separatrix.kernels.additive.variables import Variable
from separatrix.kernels.effects.terms import find_term
from separatrix.kernels.solver.classifier import Classifier

PAIR_STRIDE = 3  # a pair is shown at every third point of a curve's grid


@dataclass(frozen=True)
class Effect:
    """On the grid of one variable or two. Each array has an axis for each."""

    name: str
    variables: tuple[Variable, ...]
    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def frame(self) -> pd.DataFrame:
        names = ["value"] if len(self.variables) == 1 else ["value_1", "value_2"]
        positions = np.indices(self.value.shape).reshape(len(names), -1)
        shown = [shown_values(each)[at] for each, at in zip(self.variables, positions, strict=True)]
        figures = {"effect": self.value.ravel(), "lower": self.lower.ravel(), "upper": self.upper.ravel()}
        return pd.DataFrame(dict(zip(names, shown, strict=True)) | figures)


@dataclass(frozen=True)
class Effects:
    """On the log odds of one class against another."""

    function: Components
    sign: int
    inflation: float  # of the variances, for copied rows and for groups
    classes: tuple[Any, Any]

    @classmethod
    def of(cls, classifier: Classifier, labels: list[Any], classes: Any) -> "Effects":
        if classes is None and len(labels) > 2:
            raise InputError(
                f"Each pair of the {len(labels)} classes has its own effects; choose one, as in "
                f"classes={tuple(labels[:2])!r}."
            )
        chosen = list(classes) if np.iterable(classes) else labels if classes is None else []
        if len(chosen) != 2 or chosen[0] == chosen[1] or any(label not in labels for label in chosen):
            raise InputError(f"classes is {classes!r}; give two of {listing(labels)}.")
        first, second = map(labels.index, chosen)
        pairs = list(combinations(range(len(labels)), 2))
        function = classifier.machines[pairs.index((min(first, second), max(first, second)))].function
        assert isinstance(function, Components)
        rows = sum(machine.tuning.rows for machine in classifier.machines) / (len(labels) - 1)
        inflation = (1 + classifier.copies / rows) * classifier.design_effect
        return cls(function, 1 if first < second else -1, inflation, tuple(chosen))

    def ranking(self) -> pd.DataFrame:
        basis, lambdas = self.function.basis, np.full((len(self.function.spreads), 2), np.nan)
        lambdas[basis.parts.term, basis.parts.bends.astype(np.intp)] = self.function.lambdas
        columns = {"sd": self.function.spreads, "df": self.function.freedom}
        table = pd.DataFrame(columns | {"lam_line": lambdas[:, 0], "lam_bend": lambdas[:, 1]}, basis.names)
        return table.rename_axis("term").sort_values("sd", ascending=False, kind="stable")

    def effect(self, term: Any, values: Any = None) -> Effect:
        basis = self.function.basis
        at, is_reversed = self._find(term)
        mains = (at,) if at < len(basis.mains) else basis.pairs[at - len(basis.mains)].mains
        variables = [basis.mains[k].variable for k in (mains[::-1] if is_reversed else mains)]
        if values is None and len(mains) == 2:
            variables = list(map(_thinned, variables))
        elif values is not None:
            if len(mains) == 2 and not (isinstance(values, list | tuple) and len(values) == 2):
                raise InputError("values for a pair are two lists, one for each of its terms.")
            variables = list(map(_at, variables, values if len(mains) == 2 else [values]))
        shape = [len(each.grid) for each in variables]
        rows = [each.grid[at.ravel()] for each, at in zip(variables, np.indices(shape), strict=True)]
        value, deviation = self.function.component(at, *(rows[::-1] if is_reversed else rows))
        value, half = (
            self.sign * value.reshape(shape),
            Z * math.sqrt(self.inflation) * deviation.reshape(shape),
        )
        return Effect(basis.names[at], tuple(variables), value, value - half, value + half)

    def _find(self, term: Any) -> tuple[int, bool]:
        """The term's position, and whether a pair was named the other way round."""
        basis = self.function.basis
        if not isinstance(term, tuple | list):
            return find_term(term, basis.names, "term"), False
        mains = tuple(find_term(each, basis.names[: len(basis.mains)], "term") for each in term)
        for at, pair in enumerate(basis.pairs, len(basis.mains)):
            if pair.mains in (mains, mains[::-1]):
                return at, pair.mains != mains
        raise InputError(f"The model has no pair {term!r}; list it in interactions, and fit again.")


def design_effect(odds: np.ndarray, labels: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """The variance of the residuals' sum over what it would be for independent rows, and at least 1.

    That is the design effect of a term that is constant within groups. `odds` has a column for each class.
    """
    residuals = np.eye(odds.shape[1])[labels] - odds / odds.sum(axis=1, keepdims=True)
    residuals -= np.average(residuals, axis=0, weights=weights)
    sums = np.array([np.bincount(groups, weights * column) for column in residuals.T])
    count, independent = len(np.unique(groups[weights > 0])), weights @ (residuals**2).sum(axis=1)
    return max(float((sums**2).sum() / independent) * count / (count - 1), 1.0) if independent else 1.0


def shown_values(variable: Variable) -> np.ndarray:
    """The grid as the caller's data have it: levels, dates or numbers."""
    if variable.labels:
        return np.array(variable.labels, dtype=object)
    x = variable.grid[:, 0]
    return np.round(x * 86_400).astype(np.int64).astype("datetime64[s]") if variable.kind == "date" else x


def _thinned(variable: Variable) -> Variable:
    return replace(variable, grid=variable.grid[::PAIR_STRIDE]) if variable.is_continuous else variable


def _at(variable: Variable, values: Any) -> Variable:
    """With the caller's values as its grid."""
    given = np.ravel(np.asarray(values, dtype=object if variable.labels else None))
    if variable.labels:
        labels = tuple(map(cell_text, given))
        for label in set(labels) - set(variable.labels):
            raise InputError(
                f"values has {label!r}; those of {variable.name!r} are {listing(variable.labels)}."
            )
        return replace(variable, grid=variable.grid[list(map(variable.labels.index, labels))], labels=labels)
    try:
        if variable.kind == "date" and given.dtype.kind not in "iuf":
            given = (pd.to_datetime(given, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        x = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        x = np.array([np.nan])
    if not np.isfinite(x).all():
        raise InputError(f"values for {variable.name!r} must be {variable.kind}s, with none missing.")
    return replace(variable, grid=x[:, None])
