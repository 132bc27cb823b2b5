"""The options of `separatrix regress` that shape its table, and ask further questions of the fit."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from separatrix.cli.arguments import read_numbers
from separatrix.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Questions:
    """What to report.

    Parameters
    ----------
    per
        COLUMN=UNIT: give a measurement's ratio per so many units, as in age=10. This option may be repeated,
        as may --label, --contrast, --marginal and --test.
    label
        NAME=TEXT: what the tables call a column, a level or the outcome, as in rx=Treatment or rx=b=Aspirin.
    crude
        Beside each adjusted ratio, show that from a model of its term alone.
    contrast
        Two kinds of row to compare, as in "rx=b,sex=female vs rx=a". A column on one side holds for both.
    marginal
        A column, for the average risk at each of its levels, with differences and ratios; or age=50,70.
    test
        Terms, separated by commas, to test against the model without them.
    validate
        The number of bootstrap resamples, such as 200, for performance that is corrected for optimism.
    survival
        For a Cox model: a file of rows whose survival curves are wanted.
    times
        The times at which to print their survival, separated by commas.
    """

    per: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    crude: bool = False
    contrast: tuple[str, ...] = ()
    marginal: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    validate: int = 0
    survival: Path | None = None
    times: tuple[str, ...] = ()

    def options(self) -> dict[str, Any]:
        """As `Regression.report` takes them, but for `survival`."""
        units = dict(_pair(item, "--per", "age=10") for text in self.per for item in _items(text))
        marginal = (item.partition("=") for item in self.marginal)
        return {
            "per": {name: read_numbers((unit,), "--per")[0] for name, unit in units.items()},
            "labels": dict(_pair(item, "--label", "rx=Treatment") for item in self.label),
            "crude": self.crude,
            "contrast": list(map(_rows, self.contrast)),
            "marginal": {name: _items(values) if values else None for name, _, values in marginal},
            "test": list(map(_items, self.test)),
            "validate": self.validate,
            "times": read_numbers(self.times, "--times") or None,
        }


def _items(text: str) -> list[str]:
    """Split at the commas that stand outside brackets."""
    return [item.strip() for item in re.split(r",(?![^(\[]*[)\]])", text)]


def _pair(item: str, option: str, example: str) -> tuple[str, str]:
    """Split at the last equals sign that is no part of <= or >=."""
    if not (parts := re.fullmatch(r"(.*[^<>])=(.+)", item)):
        raise InputError(f"{option} has {item!r}; write a name, = and a value, as in {example}.")
    return parts[1].strip(), parts[2].strip()


def _rows(text: str) -> tuple[dict[str, str], ...]:
    if len(sides := text.split(" vs ")) != 2:
        raise InputError(f'--contrast is {text!r}; write two kinds of row, as in "rx=b,age=70 vs rx=a".')
    return tuple(dict(_pair(item, "--contrast", "rx=b") for item in _items(side)) for side in sides)
