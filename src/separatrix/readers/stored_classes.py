"""A model's classes, looked up among the labels in another file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, quoted
from separatrix.readers.response import find_label
from separatrix.readers.stored_terms import Codes, as_levels
from separatrix.readers.table import Table, cell_text
from separatrix.table.columns import Column, Term

_TRUTHS = {"false": "0", "true": "1", "0": "false", "1": "true"}


@dataclass(frozen=True)
class StoredClasses:
    labels: list[Any]
    codes: Codes  # if the fit's target had value labels, the label of each code
    positive: Any  # the label that `fit` took as positive, if it is known

    @property
    def names(self) -> list[str]:
        return [cell_text(label) for label in self.labels]

    def find(self, wanted: str, option: str) -> int:
        """The position of the class that the user typed after `option`."""
        try:
            return find_label(wanted, self.labels, "", option, self.codes)
        except InputError:
            raise InputError(
                f"{option} names {wanted!r}, but the model's classes are {listing(self.labels)}."
            ) from None

    def renamings(self, items: Sequence[str]) -> dict[str, int]:
        """For each LABEL=CLASS of --label, the class's position. Either side may hold an equals sign."""
        renamed: dict[str, int] = {}
        for item in items:
            splits = [
                (item[:at].strip(), item[at + 1 :].strip()) for at in range(1, len(item)) if item[at] == "="
            ]
            if not splits:
                raise InputError(
                    f"--label is {item!r}; write the file's label, = and the model's class, "
                    f"as in yes={self.names[-1]}."
                )
            label, name = next((split for split in splits if split[1] in self.names), splits[-1])
            side = self.find(name, "--label")
            if renamed.setdefault(label, side) != side:
                raise InputError(f"--label gives {label!r} two classes; give it one.")
        return renamed

    def read(self, table: Table, column: int, renamed: Mapping[str, int]) -> Column:
        """The column with the classes as its levels. A label that stands for none of them is refused."""
        spellings = {name: side for side, name in enumerate(self.names)}
        if set(map(fold, spellings)) in ({"0", "1"}, {"false", "true"}):
            spellings |= {_TRUTHS[fold(name)]: side for name, side in spellings.items()}
        sides, found = _sides(table, column, spellings, self.codes)
        if renamed:
            given = _sides(table, column, renamed, {})[0]
            sides = np.where(given >= 0, given, sides)
            table.notes[:] = dict.fromkeys(table.notes)
        if len(unknown := np.flatnonzero((sides < 0) & ~found.missing)):
            firsts = unknown[np.sort(np.unique(found.values[unknown], return_index=True)[1])]
            rest = self._rest()
            if rest is None or sides.max() < 0 or (not renamed and (sides == rest).any()):
                raise InputError(
                    f"{table.describe(column, firsts[0])}, which is none of the model's classes "
                    f"({listing(self.labels)}). Correct the cell, or say which class the label stands for "
                    "with --label LABEL=CLASS."
                )
            sides[unknown] = rest
            others = [table.text(column, row) for row in firsts]
            table.notes.append(f"Counted {listing(others)} as {quoted(self.labels[rest])}.")
        return Column(found.name, "category", sides, tuple(self.names))

    def _rest(self) -> int | None:
        """The class that `fit --positive` made of all other labels, if one has such a name."""
        name = f"not {self.positive}"
        return self.labels.index(name) if self.positive in self.labels and name in self.labels else None


def _sides(
    table: Table, column: int, spellings: Mapping[str, int], codes: Codes
) -> tuple[np.ndarray, Column]:
    """Each row's class, or -1 if its label is missing or is none of `spellings`; and the labels."""
    differ_in_case = len(set(map(fold, spellings))) < len(spellings)
    term = Term(table.names[column], "category" if differ_in_case else "text", tuple(spellings))
    found = as_levels(table, column, term, codes)
    return np.array([*(spellings.get(level, -1) for level in found.levels), -1])[found.values], found
