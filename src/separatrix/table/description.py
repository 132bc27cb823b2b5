"""What a result keeps and says of its data: all but the predictors' values."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from separatrix.core.text import (
    LONGEST_LABEL,
    cell_text,
    counted,
    fold,
    listing,
    mentions,
    quoted,
    rounded_amount,
    series,
)
from separatrix.document.blocks import Block, Bullets, Group, Section
from separatrix.table.data import Data

OUTCOMES = ("failure", "success")
_MOST_RECODINGS = 12


class Description:
    def __init__(self, data: Data) -> None:
        self._data = replace(data, design=replace(data.design, X=None), source=None)
        self.design, self.outcome, self.family = self._data.design, data.outcome, data.family
        self.places, self.dropped, self.notes = data.design.places, data.dropped, data.notes
        self.file = data.source.name if data.source else None
        self.is_grouped = data.outcome.name is None
        self._order: list[Any] | None = None

    def in_order(self, classes: list[Any]) -> "Description":
        """The same with its classes in this order."""
        other = copy.copy(self)
        other._order = classes
        vars(other).pop("_tally", None)
        return other

    @property
    def target(self) -> str | None:
        """The column of the labels, the successes or the events."""
        return (
            self.outcome.parts[1 if self.family == "cox" else 0] if self.outcome.parts else self.outcome.name
        )

    def title(self, subject: str, link: str = "in") -> str:
        return f"{subject} {link} {self.file}" if self.file else subject

    @property
    def is_weighted(self) -> bool:
        return bool((self._data.weights != 1).any())

    @property
    def unit(self) -> str:
        """What a count of cases counts."""
        return "trials" if self.is_grouped else "by weight" if self.is_weighted else "rows"

    @property
    def classes(self) -> list[Any]:
        """In order, so that of two the event is second.

        Counts and times have those of zero or censored rows.
        """
        return self._tally[0]

    @property
    def totals(self) -> np.ndarray:
        """The weight of each class."""
        return self._tally[1]

    @cached_property
    def _tally(self) -> tuple[list[Any], np.ndarray]:
        classes, totals = self._count()
        return (
            (classes, totals)
            if self._order is None
            else (self._order, totals[list(map(classes.index, self._order))])
        )

    def _count(self) -> tuple[list[Any], np.ndarray]:
        outcome, weights = self.outcome, self._data.weights
        if self.family in ("poisson", "cox"):
            marks = (outcome.values if self.family == "poisson" else outcome.values[:, 1]).astype(float) > 0
            labels = (0, "above 0") if self.family == "poisson" else outcome.class_names or (0, 1)
            return list(labels), np.bincount(marks, weights, 2)
        if outcome.form != "single":
            return list(
                outcome.class_names or (OUTCOMES if self.is_grouped else (0, 1))
            ), weights @ outcome.counts()[:, ::-1]
        if self.family in ("multinomial", "ordinal"):
            classes, sides = self._data.classes
            return classes.tolist(), np.bincount(sides, weights)
        classes = outcome.labels()
        return classes.tolist(), np.array([weights @ (outcome.values == label) for label in classes])

    def class_name(self, side: int) -> str:
        label = cell_text(self.classes[side])
        return label if self.is_grouped else f"{self.outcome.name} = {label}"

    def chart_labels(self) -> tuple[str, str]:
        """Two classes, with the outcome's name if a chart has room for it."""
        first, second = self.class_name(0), self.class_name(1)
        if max(len(first), len(second)) > LONGEST_LABEL:
            first, second = map(cell_text, self.classes)
        return first, second

    @property
    def rows(self) -> str:
        dropped = f" ({len(self.dropped):,} more dropped)" if len(self.dropped) else ""
        return counted(len(self.design.rows), "row") + dropped

    @property
    def predictors(self) -> str:
        """The user's own columns, and what dummies, indicators and a formula's terms made of them."""
        design, coding = self.design, self.design.coding or self.design.fills
        count = len(coding.terms if coding else design.terms)
        if coding and coding.formula is not None:  # a column may serve the offset alone
            terms = fold(" ".join(design.terms))
            count = sum(mentions(terms, term.column) for term in coding.terms)
        coded = f", coded as {counted(len(design.names), 'column')}" if count != len(design.names) else ""
        return counted(count, "predictor") + coded

    @property
    def size(self) -> str:
        size, strata = self.rows, self._data.strata
        if strata is not None:
            name = self._data.columns.get("strata")
            size += f" in {strata.max() + 1:,} strata{f' of {name}' if name else ''},"
        size += f" and {self.predictors}; "
        size += "by weight, " if self.unit == "by weight" else ""
        totals = [rounded_amount(total) for total in self.totals.tolist()]
        if self.family == "poisson":
            return f"{size}{totals[0]} with {self.class_name(0)}"
        if self.family == "cox":
            label = f" {self.outcome.parts[1]} = {self.classes[1]}" if self.outcome.parts else ""
            return f"{size}{totals[1]} with the event{label}"
        if self.is_grouped:
            return f"{size}{totals[0]} failures and {totals[1]} successes"
        return size + series(
            [f"{total} with {self.class_name(side)}" for side, total in enumerate(totals)], 12
        )

    def recodings(self) -> list[str]:
        """How text and dates became numbers."""
        design, lines = self.design, []
        for term in design.coding.terms if design.coding else ():
            if term.column in design.first_days:
                example = (
                    f"{np.datetime64(design.first_days[term.column], 'D')} is "
                    f"{design.first_days[term.column]}"
                )
                lines.append(f"{term.column}: a date, counted in days since 1970-01-01 ({example})")
            elif len(term.levels) == 1:
                lines.append(f"{term.column}: always {quoted(term.levels[0])}, so it plays no part")
        for factor, reference in design.references.items():
            others = [level for level in design.levels[factor] if level != reference]
            dummies = "a 0/1 dummy" if len(others) == 1 else "0/1 dummies"
            name = design.shown(f"{factor}[{reference}]").removesuffix(f"={reference}")
            lines.append(f"{name}: {dummies} for {listing(others, 5)}, against {quoted(reference)}")
        if (more := len(lines) - _MOST_RECODINGS) > 0:
            lines[-more:] = [f"and {more:,} more like these"]
        return lines

    def section(self, full: bool) -> Section:
        """A page has the size in its subtitle. Elsewhere the notes have been told as warnings."""
        items = [*(self.notes if full else ()), *self.recodings()]
        blocks: list[Block] = [Group(f"Data: {self.size}.", Bullets(items))] if items or not full else []
        return Section(f"How the {'file was' if self.file else 'data were'} read", blocks)

    def record(self) -> dict[str, Any]:
        coding = self.design.coding
        return {
            "rows": len(self.design.rows) + len(self.dropped),
            "dropped_rows": self.dropped,
            "target": self.target,
            "terms": coding and coding.to_json(),
            "formula": self._data.formula,
            "fit_intercept": self.design.fit_intercept,
            "notes": self.notes,
        }

    def located(self, rows: np.ndarray) -> dict[str, Any]:
        """For JSON, the lines and the ids of the caller's rows."""
        places = self.places
        return {
            "lines": None if places.lines is None else places.lines[rows],
            "ids": None if places.id_name is None else places.names(rows),
        }
