"""What the caller asks of the columns on a card: their directions, and which it must or must not use."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from separatrix.core.errors import InputError, mention
from separatrix.core.text import counted, listing


@dataclass(frozen=True)
class Constraints:
    """A column is named as its term is. A level is named as its condition is, as in "site = west"."""

    directions: Mapping[str, int] = field(default_factory=dict)  # 0 lets both ends of a column have points
    required: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()
    both_ends: bool = False  # whether that goes for every column

    @classmethod
    def read(
        cls,
        monotone: Any,
        require: Any,
        exclude: Any,
        levels: Mapping[str, Collection[str]],
        max_conditions: int,
    ) -> "Constraints":
        """`levels` has every column, with the conditions of its levels if it is a factor."""
        required, barred = _columns("require", require, levels), _columns("exclude", exclude, levels)
        if both := [name for name in required if name in barred]:
            raise InputError(
                f"{mention('require')} and {mention('exclude')} both name {both[0]!r}; take it out of one."
            )
        if len(required) > max_conditions:
            raise InputError(
                f"{mention('require')} names {len(required)} columns, but a card has at most "
                f"{counted(max_conditions, 'condition')}; raise {mention('max_conditions')}."
            )
        return cls(_directions(monotone, levels), required, barred, monotone is False)


def _columns(option: str, given: Any, known: Collection[str]) -> tuple[str, ...]:
    if given is None:
        return ()
    names = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    columns = tuple(dict.fromkeys(map(str, names)))
    for name in columns:
        if name not in known:
            raise InputError(
                f"{mention(option)} names {name!r}, which is no predictor; they are {listing(list(known))}."
            )
    return columns


def _directions(monotone: Any, levels: Mapping[str, Collection[str]]) -> dict[str, int]:
    if monotone is None or isinstance(monotone, bool):
        return {}
    if not isinstance(monotone, Mapping):
        raise InputError(f"monotone is {monotone!r}; give a dict such as {{'age': 1}}, True or False.")
    directions = {str(name): direction for name, direction in monotone.items()}
    conditions = {text for texts in levels.values() for text in texts}
    _columns("monotone", [name for name in directions if name not in conditions], levels)
    for name, direction in directions.items():
        if levels.get(name):
            raise InputError(
                f"{mention('monotone')} names {name!r}, whose levels have no order; name one of them, "
                f"as in {list(levels[name])[-1]!r}."
            )
        if not (isinstance(direction, Real) and direction in (-1, 0, 1)):
            raise InputError(
                f"{mention('monotone')} gives {name!r} the direction {direction!r}; give 1 if risk rises "
                "with it, -1 if it falls, or 0 to let both of its ends have points."
            )
    return {name: int(direction) for name, direction in directions.items()}
