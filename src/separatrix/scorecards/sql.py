"""A card as standard SQL, on the columns that it was fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from separatrix.core.errors import InputError
from separatrix.scorecards.cards import Scorecard
from separatrix.scorecards.conditions import DAY, OR_MISSING, Condition, level_text
from separatrix.table.columns import Term

HEADING = "-- A scorecard made by separatrix"


@dataclass(frozen=True)
class Translation:
    """A gap or an unknown level scores as it does on the card. If the card would refuse it, it gives NULL."""

    card: Scorecard
    terms: Sequence[Term]  # the caller's columns
    names: Sequence[str]  # the design's

    def points(self, qualifier: str = "") -> str:
        """An expression for a row's points."""
        cases = []
        for condition, points in zip(self.card.conditions, self.card.points, strict=True):
            met, unmet, gap_meets = self._tests(condition, qualifier)
            if gap_meets is None:
                cases.append(f"CASE WHEN {met} THEN {points} WHEN {unmet} THEN 0 END")
            elif gap_meets:
                cases.append(f"CASE WHEN {unmet} THEN 0 ELSE {points} END")
            else:
                cases.append(f"CASE WHEN {met} THEN {points} ELSE 0 END")
        return "(" + "\n  + ".join(cases or ["0"]) + ")"

    def query(self, table: str, risks: np.ndarray) -> str:
        """A query for the rows of `table`, with their points and the risk at that score."""
        steps = "".join(f"\n  WHEN {score} THEN {risk!r}" for score, risk in enumerate(risks.tolist()))
        return (
            f"{HEADING}\nSELECT scored.*, CASE scored.card_points{steps}\nEND AS card_risk\n"
            f"FROM (SELECT t.*,\n   {self.points('t.')} AS card_points\nFROM {_name(table)} t) scored;\n"
        )

    def _tests(self, condition: Condition, qualifier: str) -> tuple[str, str, bool | None]:
        """When a value meets the condition, when it does not, and whether a gap does, if gaps are taken."""
        name = self.names[condition.columns[0]]
        for term in self.terms:
            column, is_own = qualifier + _name(term.column), not condition.negated
            if term.has_indicator and name == term.indicator:
                return _sides(f"{column} IS NULL", f"{column} IS NOT NULL", True, is_own)
            if not term.levels and name == term.column:
                cut = (
                    _moment(condition.cut) if term.kind == "date" else repr(condition.cut).removesuffix(".0")
                )
                gap = None if term.fill is None else term.fill >= condition.cut
                if term.has_indicator:
                    gap = condition.text.endswith(OR_MISSING) == is_own
                return _sides(f"{column} >= {cut}", f"{column} < {cut}", gap, is_own)
            for at, level in enumerate(term.levels):
                texts = {level_text(factor, level) for factor in (term.column, f"C({term.column})")}
                if texts & {condition.text, condition.opposite_text}:
                    others = [other for other in term.levels if other != level]
                    tests = _among(column, term, [level]), _among(column, term, others)
                    return _sides(
                        *tests, None if term.fill is None else term.fill == at, condition.text in texts
                    )
        raise InputError(
            f"The condition {condition.text} is on a term that the formula computes, which has no SQL; add "
            "that term to the data as a column, and fit again."
        )


def _sides(met: str, unmet: str, gap_meets: bool | None, is_own: bool) -> tuple[str, str, bool | None]:
    """The same for the opposite condition, unless `is_own`."""
    return (met, unmet, gap_meets) if is_own else (unmet, met, None if gap_meets is None else not gap_meets)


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
