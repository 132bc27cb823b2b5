"""The words and codes that stand for a missing value."""

import re
from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

from separatrix.core.errors import InputError, either, mention
from separatrix.core.text import matches
from separatrix.readers.options import ReadOptions

WORDS = (".", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NULL", "null")
USUAL = (*WORDS, *(f".{letter}" for letter in ascii_letters))  # Stata and SAS number their reasons so
# An empty cell and a spreadsheet's errors are missing whatever the options say.
NO_VALUE = ["", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
NO_VALUE += ["#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#GETTING_DATA"]
_CODE = re.compile(r"[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")


class Gaps(NamedTuple):
    """What marks a missing value in one column."""

    named: list[str]  # by the user
    usual: list[str]  # the usual words, unless the user's take their place

    @property
    def words(self) -> list[str]:
        return self.named + self.usual

    @property
    def codes(self) -> list[float]:
        return [float(word) for word in self.named if _CODE.fullmatch(word)]


def gaps_by_column(options: ReadOptions, names: Sequence[str]) -> list[Gaps]:
    """Codes add to the usual words. Words, or an empty list, take their place."""
    general, own = list[str](), dict[int, list[str]]()
    for item in options.na_values or ():
        name, _, word = item.rpartition("=")
        columns = matches(name, names) if name else []
        if name and not columns and _CODE.fullmatch(word) and not options.is_for_model:
            raise InputError(f"{mention('na_values')} has {item!r}, but the file has no column {name!r}.")
        for column in columns:
            own.setdefault(column, []).append(word.strip())
        if not columns:
            general.append(item)
    if general in (["drop"], ["raise"]):
        cure = either('pass missing="drop" to the analysis', "pass --drop-missing")
        raise InputError(
            f"{mention('na_values')} names the words that mark a gap, such as NA. To leave out the rows that "
            f"lack a value, {cure}."
        )
    keeps_usual = options.na_values is None or (len(options.na_values) and all(map(_CODE.fullmatch, general)))
    gaps = [
        Gaps(general + own.get(column, []), list(USUAL) if keeps_usual else [])
        for column in range(len(names))
    ]
    for name, levels in options.model_levels.items():
        for column in matches(name, names):
            gaps[column] = Gaps(*([word for word in words if word not in levels] for words in gaps[column]))
    return gaps
