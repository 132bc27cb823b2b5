"""What a reader's tables call the columns, their levels and the outcome."""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from separatrix.core.errors import InputError, either
from separatrix.core.text import cell_text, listing
from separatrix.regression.family import Classes, Family
from separatrix.table.design import factor_name


@dataclass(frozen=True)
class Labels:
    family: Family
    given: Mapping[str, str]  # by "column", "column=level", or the name of a term or of a line

    def check(self, table: pd.DataFrame) -> None:
        """Refuse a label for something that the model lacks."""
        known = {*self._columns, *self._outcomes, *table["term"], *self._levels}
        for name in table.index:
            line = self._split(name)[1]
            known |= {line, *line.split(":")}
        if unknown := [name for name in self.given if name not in known]:
            raise InputError(
                f"{either('labels', '--label')} names {unknown[0]!r}, which is no line or factor of the "
                f"table, nor its outcome; those are {listing(sorted(known), 20)}."
            )

    def line(self, name: str) -> str:
        """A coefficient or a reference level."""
        prefix, plain = self._split(name)
        is_whole = plain in self.given or plain in self._levels or self.family.data.formula is None
        return prefix + self._product([plain] if is_whole else plain.split(":"))

    def term(self, term: str) -> str:
        """A term, or several with commas between them."""
        if term in self.given or self.family.data.formula is None:
            return self.given.get(term) or self._in_expression(term)
        return self._product(term.split(":"))

    def level(self, column: str, level: str) -> str:
        return self.given.get(f"{factor_name(column)}={level}", level)

    def outcome_class(self, label: str) -> str:
        return self.level(self.family.data.outcome.name or "", label)

    def text(self, text: str) -> str:
        """A sentence or a cell with conditions in it, such as site=west, age > 50 or y = yes."""
        text = self.family.design.shown(text)
        for factor in self.family.design.levels:
            text = text.replace(f"{factor}=", f"{factor_name(factor)}=")
        return self._conditions.sub(self._condition, text) if self.given else text

    def subject(self) -> str:
        """What follows the model's name, for an outcome of several columns that has a label."""
        outcome = self.family.data.outcome
        named = [self.given[part] for part in outcome.parts if part in self.given]
        return (
            f" of {' and '.join(named)}" if named and (self.family.name == "cox" or not outcome.name) else ""
        )

    def about_outcome(self) -> str:
        family, outcome = copy.copy(self.family), self.family.data.outcome
        if isinstance(family, Classes):
            family.labels = list(map(self.outcome_class, family.labels))
        elif family.classes is not None:
            classes = [self.outcome_class(cell_text(c)) for c in outcome.class_names or family.classes]
            outcome = replace(outcome, class_names=(classes[0], classes[-1]))
        name = outcome.name and self.given.get(outcome.name, outcome.name)
        family.data = replace(family.data, outcome=replace(outcome, name=name))
        return family.about_outcome()

    def _split(self, name: str) -> tuple[str, str]:
        """A line's class with its colon, in the multinomial family, and the rest as it is shown."""
        shown = self.family.design.shown(name)
        for part in sorted(self.family.parts, key=len, reverse=True):
            if shown.startswith(f"{part}: "):
                return f"{self.outcome_class(part)}: ", shown.removeprefix(f"{part}: ")
        return "", shown

    def _product(self, pieces: list[str]) -> str:
        plain = [factor_name(piece) if piece in self.family.design.levels else piece for piece in pieces]
        texts = list(map(self._piece, pieces))
        return (":" if texts == plain else " x ").join(texts)

    def _piece(self, piece: str) -> str:
        if piece in self._levels:
            factor, level = self._levels[piece]
            column = self._piece(factor)
            is_named = piece in self.given or column != factor_name(factor)
            return f"{column}: {self.given.get(piece, level)}" if is_named else piece
        plain = factor_name(piece) if piece in self.family.design.levels else piece
        return self.given.get(piece) or self.given.get(plain) or self._in_expression(plain)

    def _in_expression(self, text: str) -> str:
        """log(Dose) for log(dose). A column's own name is no expression."""
        if text in self._columns or not self.given:
            return text
        for factor in self.family.design.levels:
            text = text.replace(factor, factor_name(factor))
        names = _any_of(name for name in self.given if name in self._columns)
        return re.sub(rf"(?<![\w.])({names})(?![\w.(]|=[^=])", lambda match: self.given[match[0]], text)

    def _condition(self, match: re.Match[str]) -> str:
        column, equals, level = match.groups()
        if equals == "=" and match[0] in self._levels:
            return self._piece(match[0])
        return self._piece(column) + (equals + self.level(column, level) if equals else "")

    @cached_property
    def _conditions(self) -> re.Pattern[str]:
        terms = [factor_name(part) for term in self.family.design.terms for part in term.split(":")]
        columns = _any_of({*self._columns, *terms, *self._outcomes[:1]})
        levels = _any_of({*(level for _, level in self._levels.values()), *self._classes})
        return re.compile(rf"(?<![\w.])({columns})(?:( = |=)({levels})(?!\w|\.\d)|(?= ?[=<>]| is [+-]inf))")

    @cached_property
    def _levels(self) -> dict[str, tuple[str, str]]:
        """The factor and the level of each dummy and each reference, by its name as it is shown."""
        factors = self.family.design.levels.items()
        return {f"{factor_name(name)}={level}": (name, level) for name, levels in factors for level in levels}

    @cached_property
    def _columns(self) -> set[str]:
        design = self.family.design
        return {term.column for term in design.coding.terms} if design.coding else set(design.terms)

    @cached_property
    def _classes(self) -> list[str]:
        classes = self.family.classes
        return (
            [] if classes is None else list(map(cell_text, self.family.data.outcome.class_names or classes))
        )

    @cached_property
    def _outcomes(self) -> list[str]:
        """The names by which the outcome, its classes and its columns can be labelled."""
        outcome = self.family.data.outcome
        own = [outcome.name, *(f"{outcome.name}={label}" for label in self._classes)] if outcome.name else []
        return [*own, *outcome.parts]


def _any_of(words: Iterable[str]) -> str:
    """A pattern that takes the longest word that fits."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
