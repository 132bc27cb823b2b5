"""The model's terms as a table shows them: each factor's levels, with their events and rows."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from separatrix.regression.family import Family
from separatrix.table.matrices import dense


class Line(NamedTuple):
    """A coefficient, or a factor's reference level."""

    name: str
    term: str
    position: int | None  # among the family's coefficients; None for a reference level
    level: str | None = None
    events: float = np.nan  # in the rows at this level, or where a 0/1 column is 1
    total: float = np.nan
    part: int = 0  # as in `Coefficient`


def lines_by_term(family: Family) -> list[list[Line]]:
    keys = [(term, each.part) for term, each in zip(family.terms, family.coefficients, strict=True)]
    return [list(_lines(family, *key, list(at))) for key, at in groupby(range(len(keys)), keys.__getitem__)]


def _lines(family: Family, term: str, part: int, positions: list[int]) -> Iterator[Line]:
    design, events, lines = family.design, family.events_in(part), []
    hits = np.zeros(len(family.totals))  # for each row, how many of the term's columns are 1
    for position in positions:
        name, column, _ = family.coefficients[position]
        lines.append(Line(name, term, position, part=part))
        if column is not None:
            x = dense(design.matrix[:, column : column + 1])[:, 0]
            if ((x == 0) | (x == 1)).all():
                lines[-1] = lines[-1]._replace(events=events @ x, total=family.totals @ x)
                hits += x
    reference, levels = design.references.get(term), design.levels.get(term, ())
    coded = [level for level in levels if level != reference]
    are_dummies = len(coded) == len(lines) and hits.max() <= 1 and not any(np.isnan(i.total) for i in lines)
    if not are_dummies:
        yield from lines
        return
    if reference is not None:
        name = (
            f"{term}={reference}" if lines[0].name.endswith(f"{term}={coded[0]}") else f"{term}[{reference}]"
        )
        counts = events @ (1 - hits), family.totals @ (1 - hits)
        yield Line(family.named(name, part), term, None, reference, *counts, part)
    yield from (line._replace(level=level) for line, level in zip(lines, coded, strict=True))
