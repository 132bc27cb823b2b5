"""A formula with what it learnt from its rows, as data: it codes new rows, and can be stored."""

import copy
import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.utils.cast import as_columns
from formulaic.utils.layered_mapping import LayeredMapping
from formulaic.utils.stateful_transforms import stateful_eval

from separatrix.core.errors import InputError
from separatrix.core.text import cell_text, fold, listing, mentions, quoted
from separatrix.table.columns import Column
from separatrix.table.formulas.expressions import variables
from separatrix.table.formulas.transforms import ADDITIONS, Node, evaluate, is_expression
from separatrix.table.inputs import LARGEST

STORABLE = "arithmetic, comparisons, log, exp, sqrt, center, scale, poly, bs, ns, cr, cc and C"


def run(expression: str, values: Mapping[str, Any], state: dict[str, Any]) -> Any:
    """The value of Python code from the caller's own formula."""
    names = LayeredMapping(LayeredMapping(values, name="data"), ADDITIONS, TRANSFORMS)
    return stateful_eval(expression, names, None, state, None)


@dataclass(frozen=True)
class UnstoredExpression:
    """An expression that `transforms` cannot hold. It lives in memory only, and is never stored."""

    expression: str
    columns: dict[str, str]  # the column that each of its variables stands for
    state: dict[str, Any]
    is_rowwise: bool = True

    def value(self, columns: Mapping[str, Column], rows: np.ndarray) -> Any:
        frame = variables(
            {name: columns[column] for name, column in self.columns.items()}, rows, self.expression
        )
        return run(self.expression, dict(frame.items()), copy.deepcopy(self.state))


@dataclass(frozen=True)
class Factor:
    """One factor of a product: numbers, a basis, or categories that `levels` lists."""

    name: str
    value: Node | UnstoredExpression
    levels: list[str] | None = None
    contrasts: list[list[float]] | None = None  # a row for each level; by default each has its own dummy
    without: int | None = None  # the column that is left out, such as the reference level's dummy

    def blocks(
        self, columns: Mapping[str, Column], rows: int, place: Callable[[int], str] | None
    ) -> list[Any]:
        """Without `place`, only their number matters."""
        try:
            if isinstance(self.value, UnstoredExpression):
                value = self.value.value(columns, np.arange(rows))
            else:
                value = evaluate(self.value, columns)
            blocks = columns_of(value, rows)
        except MemoryError:
            raise
        except Exception as error:  # the caller's own code may raise anything
            raise InputError(f"The model's term {self.name} has no value for these rows: {error}") from None
        if self.levels is not None:
            codes = self._codes(blocks[0], self.levels, place) if place else np.zeros(rows, np.intp)
            blocks = [codes == level for level in range(len(self.levels))]
            if self.contrasts is not None:
                blocks = list(np.array(self.contrasts)[codes].T)
        return [block for j, block in enumerate(blocks) if j != self.without]

    def _codes(self, values: np.ndarray, levels: list[str], place: Callable[[int], str]) -> np.ndarray:
        at, distinct = pd.factorize(values, use_na_sentinel=False)
        known = {level: code for code, level in enumerate(levels)}
        codes = np.array([known.get(cell_text(value), -1) for value in distinct])[at]
        if codes.min() < 0:
            row = int(codes.argmin())
            raise InputError(
                f"{self.name} is {quoted(cell_text(values[row]))} in {place(row)}, a level that the model "
                f"has not seen; its levels are {listing(levels)}. "
                "Correct the cell, or fit again with such rows."
            )
        return codes


@dataclass(frozen=True)
class Product:
    """A column for each choice of one column from every factor. The first factor varies fastest."""

    scale: float
    factors: tuple[Factor, ...]


@dataclass(frozen=True)
class FittedFormula:
    text: str  # for people to read; it is never parsed again
    names: tuple[str, ...]
    products: tuple[Product, ...]

    def apply(
        self, columns: Mapping[str, Column], place: Callable[[int], str], idle: Collection[str] = ()
    ) -> list[np.ndarray]:
        """The design's columns. `place` names a row for a message. Those made of `idle` columns are 0."""
        self.check_rowwise()
        rows = len(next(iter(columns.values())).values) if columns else 0
        blocks: list[np.ndarray] = []
        with np.errstate(all="ignore"):
            for product in self.products:
                is_idle = any(mentions(fold(f.name), name) for f in product.factors for name in idle)
                parts = [
                    factor.blocks(columns, rows, None if is_idle else place)
                    for factor in reversed(product.factors)
                ]
                for choice in itertools.islice(itertools.product(*parts), len(self.names) + 1 - len(blocks)):
                    values = functools.reduce(np.multiply, reversed(choice), product.scale)
                    blocks.append(np.broadcast_to(0.0 if is_idle else values, rows))
        if len(blocks) != len(self.names):
            raise InputError("The model's formula does not give its columns; fit and save the model again.")
        for name, block in zip(self.names, blocks, strict=True):
            if not (sound := np.abs(block) <= np.float64(LARGEST)).all():
                raise InputError(
                    f"The model's term {name} is {block[sound.argmin()]:g} in {place(int(sound.argmin()))}; "
                    "correct the row."
                )
        return blocks

    def check_rowwise(self) -> None:
        for name, code in self._code():
            if not code.is_rowwise:
                raise InputError(
                    f"The term {name} depends on the other rows, so new rows cannot be coded as these were. "
                    "Use center(), scale() or a fixed number, or add the term to the data as a column."
                )

    def to_json(self) -> dict[str, Any]:
        for name, _ in self._code():
            raise InputError(
                f"The term {name} cannot be saved, because a model file holds no code. It can hold "
                f"{STORABLE}. Write the term with those, or add it to the data as a column."
            )
        products = [{"scale": p.scale, "factors": [vars(f) for f in p.factors]} for p in self.products]
        return {"text": self.text, "names": list(self.names), "products": products}

    @classmethod
    def from_json(cls, stored: Any, columns: Sequence[str]) -> "FittedFormula":
        """Raises one of `archive.DAMAGE`, or AttributeError, unless `stored` is a formula in `columns`."""
        products = tuple(
            Product(float(product["scale"]), tuple(_read_factor(f, columns) for f in product["factors"]))
            for product in stored["products"]
        )
        return cls(str(stored["text"]), tuple(map(str, stored["names"])), products)

    def _code(self) -> Iterator[tuple[str, UnstoredExpression]]:
        factors = (factor for product in self.products for factor in product.factors)
        return (
            (factor.name, factor.value) for factor in factors if isinstance(factor.value, UnstoredExpression)
        )


def columns_of(value: Any, rows: int) -> list[np.ndarray]:
    """An expression's value as arrays."""
    value = getattr(value, "__wrapped__", value)
    if getattr(value, "ndim", 1) == 2:
        value = as_columns(value)
    parts = value.values() if isinstance(value, dict) else [value]
    return [np.broadcast_to(np.asarray(part), rows) for part in parts]


def _read_factor(stored: Any, columns: Sequence[str]) -> Factor:
    factor = Factor(**stored)
    if not is_expression(factor.value, columns):
        raise ValueError("its formula has an unknown expression")
    if factor.levels is not None and not all(isinstance(level, str) for level in factor.levels):
        raise ValueError("its formula has levels that are not text")
    if factor.contrasts is not None and np.array(factor.contrasts, float).shape[:-1] != (
        len(factor.levels or ()),
    ):
        raise ValueError("its formula has contrasts of the wrong shape")
    return factor
