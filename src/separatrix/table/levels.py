"""The order of labels, which of two is the event, and how a spelling finds its level."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from separatrix.core.errors import InputError
from separatrix.core.text import cell_text, fold, listing, matches, text_order, tidy
from separatrix.table.columns import Term
from separatrix.table.written import AMBIGUOUS

Codes = Mapping[str, str]  # for each code of a labelled column, the name of its level


def label_order(labels: Sequence[Any], declared: Sequence[Any] = ()) -> list[int]:
    """The positions of sorted `labels`, from the first. Of two, the second is the event.

    That is the `declared` order if there is one; a case after a control; or else text whatever its case.
    """
    if declared:
        rank = {level: position for position, level in enumerate(declared)}
        return sorted(range(len(labels)), key=lambda at: rank[labels[at]])
    if not all(isinstance(label, str) for label in labels):
        return list(range(len(labels)))
    words = [fold(label).removesuffix("s") for label in labels]
    if sorted(words) in (["case", "control"], ["case", "ctrl"]):
        return [1 - words.index("case"), words.index("case")]
    return sorted(range(len(labels)), key=lambda at: text_order(labels[at]))


def find_label(
    wanted: Any, labels: Sequence[Any], column: str, wanted_by: str, codes: Codes | None = None
) -> int:
    """The position of the label that the user typed: in any spelling, as a number, or by its code."""
    if not isinstance(wanted, str) and wanted in labels:
        return labels.index(wanted)
    typed, shown = cell_text(wanted), [cell_text(label) for label in labels]
    spellings = [typed]
    for code, name in (codes or {}).items():
        spellings += [name, code] if matches(typed, [code, name]) else []
    for spelling in spellings:
        if positions := matches(spelling, shown):
            return positions[0]
    if (value := _value(typed)) in (values := list(map(_value, shown))) and not math.isnan(value):
        return values.index(value)
    raise InputError(f"{wanted_by} names {wanted!r}, but {column} holds {listing(labels)}.")


def match_levels(shown: Sequence[str], labels: Codes, names: Codes, term: Term, codes: Codes) -> list[int]:
    """For each level `shown` in a new column, its position among the term's, or -1.

    `labels` are the new column's value labels, and `names` those with none shared. `codes` are the term's.
    """
    code_of = {name: code for code, name in names.items()} if set(shown) <= set(names.values()) else {}
    named = _finder({level: level for level in term.levels}, term)
    coded = _finder({code: level for code, level in codes.items() if level in term.levels}, term)

    def by_label(code: str) -> str | None:
        if not labels.get(code):
            return coded(code) if labels and codes else named(code)
        level = named(f"{labels[code]} ({code})") or named(labels[code])
        is_shared = names[code] != labels[code]
        return None if codes and is_shared and level != coded(code) else level

    def by_code(code: str) -> str | None:
        if not codes:
            return named(code)
        return (
            None if labels.get(code) else coded(code)
        )  # a code that is labelled anew may mean something else

    # One reading serves the whole column, because a label may be a number that is also a code.
    readings = [[read(code_of.get(level, level)) for level in shown] for read in (by_label, by_code)]
    positions = {level: position for position, level in enumerate(term.levels)}
    return [
        -1 if level is None else positions[level]
        for level in min(readings, key=lambda levels: levels.count(None))
    ]


def _finder(levels: Mapping[str, str], term: Term) -> Callable[[str], str | None]:
    """Looks a cell up among the keys of `levels`: by its spelling, or else as a number, so that 1.0 is 1."""
    key = fold if term.kind == "text" else tidy
    spelled = {key(spelling): level for spelling, level in levels.items()}
    valued: dict[float, str | None] = {}
    for spelling, level in levels.items():
        if not math.isnan(value := _value(spelling)):
            valued[value] = None if value in valued else level
    return lambda text: levels[text] if text in levels else spelled.get(key(text)) or valued.get(_value(text))


def _value(text: str) -> float:
    """NaN for what is no number, may be either of two, or is too long to be told from its neighbours."""
    is_plain = re.fullmatch(r"[-+]?[0-9]+([.,][0-9]*)?", text) and len(text) <= 15
    return float(text.replace(",", ".")) if is_plain and not re.match(AMBIGUOUS, text) else math.nan
