"""Finding a column by the name that a user typed."""

from collections.abc import Sequence
from difflib import get_close_matches

from separatrix.core.errors import InputError
from separatrix.core.text import fold, listing, matches


class Header:
    """The names of a frame or a file. `advice` follows the list of them, if a name is not found."""

    def __init__(self, names: Sequence[str], owner: str, advice: str = "") -> None:
        self.names, self.owner, self.advice = list(names), owner, advice
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._positions.setdefault(name, []).append(position)

    def find_all(self, name: str, wanted_by: str) -> list[int]:
        """The columns called `name`, as spelled or else in any spelling. There is at least one."""
        if positions := self._positions.get(name) or matches(name, self.names):
            return positions
        spellings = {fold(other): other for other in self.names if other}
        if nearest := get_close_matches(fold(name), spellings, n=1):
            hint = f"Did you mean {spellings[nearest[0]]!r}?"
        else:
            hint = f"The columns are {listing(list(spellings.values()), 20)}.{self.advice}"
        raise InputError(f"The {self.owner} has no column {name!r}, which {wanted_by} names. {hint}")

    def find(self, name: str, wanted_by: str) -> int:
        first, *others = self.find_all(name, wanted_by)
        if others:
            raise InputError(
                f"Columns {first + 1} and {others[0] + 1} are both called {name!r}; rename one of them."
            )
        return first

    def find_listed(self, items: Sequence[str], wanted_by: str) -> list[int]:
        """Each item is a list with commas, unless it is a column's whole name."""
        lists = ([item] if "," in item and matches(item, self.names) else item.split(",") for item in items)
        names = [name.strip() for listed in lists for name in listed if name.strip()]
        return list(dict.fromkeys(column for name in names for column in self.find_all(name, wanted_by)))
