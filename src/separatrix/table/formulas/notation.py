"""R's words in a formula: those that we take are respelled, and a message gives ours for the rest."""

import re
from collections.abc import Sequence

from separatrix.core.errors import InputError, either, mention
from separatrix.table.formulas.operators import STRING

_QUOTED = rf"{STRING}|`[^`]*`"
_NAME = r"`[^`]*`|[\w.]+"
_GROUPING = re.compile(rf"{_QUOTED}|(\+\s*)?(?<![\w.])(strata|cluster)\(((?:{_NAME}|[\s,])*)\)(?!\s*[*:/])")
_RELEVEL = (
    rf"(?<![\w.])relevel\(\s*(?:(?:as\.)?factor\(({_NAME})\)|({_NAME}))\s*,\s*(?:ref\s*=\s*)?({STRING})\s*\)"
)
SPELLINGS = {
    "cut": "I(age > 40) + I(age > 60), or make the bands a column",
    "ifelse": "np.where(a > 0, 1, 0), or just I(a > 0)",
    "as": "the column itself for as.numeric, and C(column) for as.factor",
    "pmin": "np.minimum(a, b)",
    "pmax": "np.maximum(a, b)",
    "c": "a list as [1, 2, 3]",
    "rcs": "ns(age, df=4)",
    "s": "ns(age, df=4)",
    "interaction": "a:b",
    "ordered": "C(column)",
    "relevel": "C(site, Treatment('north'))",
    "strata": "strata(site, sex) with names of columns, as a term of its own",
    "cluster": "cluster(patient) with names of columns, as a term of its own",
}


def in_our_notation(formula: str, names: Sequence[str]) -> tuple[str, dict[str, list[str]]]:
    """The formula without its strata() and cluster(), and the columns that those name.

    factor() and relevel() become C(), and a column such as ph.ecog needs no backticks.
    """
    groupings: dict[str, list[str]] = {}

    def take_out(term: re.Match[str]) -> str:
        if term[2] is None or formula[: term.start()].rstrip()[-1:] in ("*", ":", "/"):
            return term[0]
        groupings.setdefault(term[2], []).extend(name.strip("`") for name in re.findall(_NAME, term[3]))
        return "" if term[1] else "1"

    def respell(word: re.Match[str]) -> str:
        if word[1] is None:
            return word[0]
        if word[2]:
            return "C(" if word[1] in ("factor", "as.factor") else word[0]
        return f"`{word[0]}`" if "." in word[0] and word[0] in names and "(" in formula else word[0]

    text = _GROUPING.sub(take_out, formula)
    text = re.sub(
        _RELEVEL, lambda call: f"C({call[1] or call[2]}, Treatment({_level(call[3], bool(call[1]))}))", text
    )
    text = re.sub(rf"{_QUOTED}|([^\W\d][\w.]*)(\()?", respell, text)
    bare = re.sub(_QUOTED, "", text)
    while (flat := re.sub(r"\([^()]*\)|\{[^{}]*\}", "", bare)) != bare:
        bare = flat
    if "|" in bare:
        raise InputError(
            "The formula has a part after a |. Name the column of fixed effects or matched sets in "
            f"{mention('strata')}, or write strata(site); for repeated subjects, "
            f"{either('give cluster=', 'give --cluster')}."
        )
    return type(formula)(text), groupings


def _level(text: str, may_be_number: bool) -> str:
    """R names the level 2 of factor(grade) as "2"."""
    return text[1:-1] if may_be_number and re.fullmatch(r"-?\d+(\.\d+)?", text[1:-1]) else text
