"""A card as standard SQL, on the columns that it was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from separatrix.core.errors import InputError
from separatrix.scorecards.cards import Scorecard
from separatrix.scorecards.conditions import DAY, Condition
from separatrix.table.columns import Term

HEADING = "-- A scorecard made by separatrix"


@dataclass(frozen=True)
class Translation:
    """A gap or an unknown level counts as in the card. Where the card would refuse it, the row gets NULL."""

    card: Scorecard
    terms: Sequence[Term]  # the caller's columns
    names: Sequence[str]  # the design's

    def points(self, qualifier: str = "") -> str:
        """An expression for a row's points."""
        cases = []
        for condition, points in zip(self.card.conditions, self.card.points, strict=True):
            met, unmet = self._tests(condition, qualifier)
            cases.append(f"CASE WHEN {met} THEN {points} WHEN {unmet} THEN 0 END")
        return "(" + "\n  + ".join(cases or ["0"]) + ")"

    def query(self, table: str, risks: np.ndarray) -> str:
        """A query for the rows of `table`, with their points and the risk at that score."""
        steps = "".join(f"\n  WHEN {score} THEN {risk!r}" for score, risk in enumerate(risks.tolist()))
        return (
            f"{HEADING}\nSELECT scored.*, CASE scored.card_points{steps}\nEND AS card_risk\n"
            f"FROM (SELECT t.*,\n   {self.points('t.')} AS card_points\nFROM {_name(table)} t) scored;\n"
        )

    def _tests(self, condition: Condition, qualifier: str) -> tuple[str, str]:
        """When the condition is met, and when it is not."""
        for term in self.terms:
            column = qualifier + _name(term.column)
            if term.has_indicator and self.names[condition.columns[0]] == term.indicator:
                tests = f"{column} IS NULL", f"{column} IS NOT NULL"
                return (tests[1], tests[0]) if condition.negated else tests
            if not term.levels and self.names[condition.columns[0]] == term.column:
                cut = (
                    _moment(condition.cut) if term.kind == "date" else repr(condition.cut).removesuffix(".0")
                )
                tests = f"{column} >= {cut}", f"{column} < {cut}"
                if term.fill is not None:
                    tests = _with_gaps(column, tests, term.fill >= condition.cut)
                return (tests[1], tests[0]) if condition.negated else tests
            for level in term.levels:
                texts = {f"{name} = {level}" for name in (term.column, f"C({term.column})")}
                if texts & {condition.text, condition.opposite_text}:
                    others = [other for other in term.levels if other != level]
                    tests = _among(column, term, [level]), _among(column, term, others)
                    if term.fill is not None:
                        tests = _with_gaps(column, tests, term.levels[int(term.fill)] == level)
                    return tests if condition.text in texts else (tests[1], tests[0])
        raise InputError(
            f"The condition {condition.text} is on a term that the formula computes, which has no SQL; add "
            "that term to the data as a column, and fit again."
        )


def _with_gaps(column: str, tests: tuple[str, str], meets_first: bool) -> tuple[str, str]:
    """One of two opposite tests takes every row that fails the other."""
    rest = f"({column} IS NULL OR NOT ({tests[meets_first]}))"
    return (rest, tests[1]) if meets_first else (tests[0], rest)


def _among(column: str, term: Term, levels: list[str]) -> str:
    """A file's text is matched whatever its letter case, as it was read."""
    if term.kind == "text":
        return f"LOWER(TRIM({column})) IN ({', '.join(f'LOWER({_text(level)})' for level in levels)})"
    return f"{column} IN ({', '.join(map(_text, levels))})"


def _moment(days: float) -> str:
    moment = str(np.datetime64(round(days * DAY), "us")).replace("T", " ")
    return _text(moment.removesuffix(".000000").removesuffix(" 00:00:00"))


def _name(name: str) -> str:
    return _quoted(name, '"')


def _text(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"{text!r} holds a null character, which SQL cannot quote; rename it and fit again.")
    return mark + text.replace(mark, 2 * mark) + mark
