"""What a family's classes and coefficients are called."""

from itertools import pairwise

from separatrix.core.text import cell_text
from separatrix.separation.diagnosis import unused_name
from separatrix.table.data import Data


def class_names(data: Data) -> list[str]:
    """Of a multinomial or ordinal outcome, in order."""
    return [cell_text(label) for label in data.classes[0].tolist()]


def coefficient_names(data: Data) -> list[tuple[str, int | None]]:
    """The keys of `Separation.coefficients`, each with its column of the design, or None for a constant.

    A multinomial model has "B: intercept", "B: x" and so on for each class B after the first. An ordinal one
    starts with its thresholds, such as "low|high". Strata and a baseline hazard absorb the intercept.
    """
    names = data.design.names
    slopes: list[tuple[str, int | None]] = [(name, column) for column, name in enumerate(names)]
    if data.family == "ordinal":
        return [*((unused_name(f"{a}|{b}", names), None) for a, b in pairwise(class_names(data))), *slopes]
    if data.design.fit_intercept and data.family != "cox" and "strata" not in data.vectors:
        slopes.insert(0, (unused_name("intercept", names), None))
    if data.family == "multinomial":
        return [(f"{label}: {name}", column) for label in class_names(data)[1:] for name, column in slopes]
    return slopes
