"""The command lines that a result quotes."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from separatrix.readers.options import DataOptions, FamilyOptions, ReadOptions


@dataclass(frozen=True)
class Source:
    """The data, as the command line named them."""

    file: str
    columns: DataOptions
    reading: ReadOptions
    model: FamilyOptions = field(default_factory=FamilyOptions)

    @property
    def name(self) -> str:
        return "standard input" if self.file == "-" else Path(self.file).name

    def command(self, opening: list[str], options: Mapping[str, Any]) -> str:
        """A line for a POSIX shell, with these data. Options of None are left out."""
        given = {
            option.name: value
            for part in (self.model, self.columns, self.reading)
            for option in fields(part)
            if (value := getattr(part, option.name)) != option.default
        }
        words = ["separatrix", *opening, self.file]
        for name, value in {**given, **options}.items():
            flag = "--" + name.replace("_", "-")
            for item in value if isinstance(value, tuple) else [value]:
                words += _words(flag, item)
        return shlex.join(words)


def _words(flag: str, value: Any) -> list[str]:
    if value is None or value is True:
        return [flag] if value else []
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]
