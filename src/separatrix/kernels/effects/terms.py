"""A design's terms as the additive model takes them, and how a caller names one."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from separatrix.core.errors import InputError, either, mention
from separatrix.core.text import listing, matches
from separatrix.kernels.additive.variables import Variable
from separatrix.table.design import Design


def read_variables(design: Design) -> list[Variable]:
    variables, start, dates = [], 0, design.dates
    for term, names in design.terms.items():
        columns, start = np.arange(start, start + len(names)), start + len(names)
        if (codes := _codes(design, term, len(names))) is not None:
            variables.append(Variable(term, columns, "factor", codes, design.levels[term]))
        elif len(names) > 1:
            variables.append(Variable(term, columns, "columns", labels=tuple(names)))
        else:
            variables.append(Variable(term, columns, "date" if term in dates else "number"))
    return variables


def _codes(design: Design, term: str, columns: int) -> np.ndarray | None:
    """If the term is a factor, each level's values in its columns."""
    levels, formula = design.levels.get(term, ()), design.coding and design.coding.formula
    for product in formula.products if formula and levels else ():
        if [factor.name for factor in product.factors] == [term] and product.factors[0].contrasts:
            return product.scale * np.array(product.factors[0].contrasts)
    with_dummy = [level != design.references.get(term) for level in levels]
    return np.eye(len(levels))[:, with_dummy] if sum(with_dummy) == columns else None


def find_term(given: Any, names: Sequence[str], where: str | str) -> int:
    """By name, or by position."""
    positions = [k for k, name in enumerate(names) if name == str(given)] or matches(str(given), names)
    if len(positions) == 1:
        return positions[0]
    if isinstance(given, Integral) and 0 <= int(given) < len(names):
        return int(given)
    raise InputError(f"{where} names {given!r}, which is no term; the terms are {listing(names, 20)}.")


def read_pairs(interactions: Any, variables: Sequence[Variable]) -> list[tuple[int, int]]:
    """The positions of each pair's terms. A pair comes as two names, or as the text "first:second"."""
    option, names = mention("interactions"), [variable.name for variable in variables]
    if isinstance(interactions, str) or not (interactions is None or np.iterable(interactions)):
        raise InputError(f"interactions is {interactions!r}; give a list of pairs, such as [('age', 'bmi')].")
    pairs: list[tuple[int, int]] = []
    for given in () if interactions is None else interactions:
        both = _halves(given, names) if isinstance(given, str) else given
        if not np.iterable(both) or len(both := list(both)) != 2:
            cure = either("give pairs of terms, such as [('age', 'bmi')]", "write A:B")
            raise InputError(f"{option} has {given!r}, which is no pair; {cure}.")
        first, second = (find_term(each, names, option) for each in both)
        if first == second:
            raise InputError(f"{option} pairs {names[first]!r} with itself; it has a curve already.")
        if {first, second} in map(set, pairs) or f"{names[first]}:{names[second]}" in names:
            raise InputError(f"{option} has {given!r}, and the model has that term already; give it once.")
        pairs.append((first, second))
    return pairs


def _halves(text: str, names: Sequence[str]) -> list[str]:
    """Split at the colon that leaves a term on each side, since a name may have colons too."""
    splits = ([text[:at], text[at + 1 :]] for at, letter in enumerate(text) if letter == ":")
    return next((both for both in splits if all(matches(half, names) for half in both)), text.split(":"))
