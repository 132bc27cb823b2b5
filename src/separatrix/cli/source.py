"""The data as a command's options name them: the arguments of a public call, and command lines to quote."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from keyword import iskeyword
from typing import Any, NamedTuple

from separatrix.cli.options import DataOptions, FamilyOptions, FileOptions
from separatrix.core.errors import InputError
from separatrix.core.text import fold, matches, mentions
from separatrix.readers.options import ReadOptions

_FIRST_NAME = re.compile(r"\s*(?:(?:Surv|cbind|I)\(\s*)?(?:`([^`]*)`|([\w.]+))(?=[^~]*~)")


class Call(NamedTuple):
    X: Any
    y: Any
    options: dict[str, Any]


@dataclass(frozen=True)
class Source:
    file: str
    columns: DataOptions
    reading: FileOptions
    model: FamilyOptions = field(default_factory=FamilyOptions)

    def read(self, **others: Any) -> Any:
        """The file as a frame. `others` are fields of `ReadOptions`."""
        from separatrix.readers.frames import read_frame

        columns, reading, first = self.columns, self.reading, _FIRST_NAME.match(self.columns.formula or "")
        target = columns.target or columns.successes or (first and (first[1] or first[2]))
        options = {
            **{name: value for name, value in vars(reading).items() if name != "missing"},
            **{
                name: getattr(columns, name)
                for name in ("categorical", "numeric", "id", "features", "exclude")
            },
            "na_values": reading.na_values,
            "target": target,
            "levels": {target: self.model.order} if self.model.order and target else {},
        }
        return read_frame(self.file, ReadOptions(**options | others))

    def call(self, *, keep_cells: bool = False, **vectors: str | None) -> Call:
        """Read the file. `vectors` are further columns with a part, by the names of their parameters."""
        from separatrix.readers.formats import format_of

        columns, model = self.columns, self.model
        outcome = self.outcome(
            "y" if format_of(self.file, ReadOptions(format=self.reading.format)) == "svmlight" else None
        )
        if model.order and model.family not in ("multinomial", "ordinal"):
            raise InputError("--order needs --family multinomial or ordinal.")
        if columns.formula is not None and columns.features:
            raise InputError("--formula takes the place of --features; give one of them.")
        vectors |= {"sample_weight": columns.weight, **({"strata": model.strata} if model.strata else {})}
        if columns.id and matches(vectors.get("cluster") or "", [columns.id]):
            vectors["cluster"] = None
        frame = self._chosen(self.read(keep_cells=keep_cells), [name for name in vectors.values() if name])
        options = {
            "positive": columns.positive,
            "missing": "drop" if columns.drop_missing else "raise",
            **vectors,
        }
        if columns.formula is None:
            return Call(frame, outcome, options)
        left, _, right = (
            columns.formula.rpartition("~")
            if columns.formula.count("~") < 2
            else columns.formula.partition("~")
        )
        if not left.strip():
            return Call(
                f"{_quoted(outcome) if outcome == columns.target else outcome} ~ {right.strip()}",
                frame,
                options,
            )
        if model.time and "Surv" not in left:
            left = self._survival(left.strip())
        for option, name in self._outcome_columns().items():
            if not mentions(fold(left), name):
                raise InputError(f"--{option} is {name!r} but --formula predicts {left.strip()!r}; give one.")
        return Call(f"{left}~{right}", frame, options)

    def outcome(self, default: str | None = None) -> str:
        """The outcome's column, or the left side of a formula. Empty if --formula has its own."""
        columns, time = self.columns, self.model.time
        if self.model.start and not time:
            raise InputError("--start needs --time; in a formula, write Surv(start, stop, event).")
        if columns.trials is not None and columns.failures is not None:
            raise InputError("--failures takes the place of --trials; give one of them.")
        if (columns.successes is None) != ((columns.trials or columns.failures) is None):
            raise InputError(
                "Grouped data need both --successes and --trials, or --successes and --failures."
            )
        if columns.successes is not None:
            if columns.target is not None or columns.positive is not None:
                raise InputError(
                    "--successes and --trials take the place of --target and --positive; give one pair."
                )
            successes = _quoted(columns.successes)
            failures = (
                f"{_quoted(columns.trials)} - {successes}"
                if columns.trials
                else _quoted(str(columns.failures))
            )
            return f"cbind({successes}, {failures})"
        if (target := columns.target or default) is not None:
            return self._survival(_quoted(target)) if time else target
        if re.match(r"\s*[^~\s][^~]*~", columns.formula or ""):
            return ""
        raise InputError(
            "Name the column that holds the outcome with --target, or give --successes and --trials for "
            "grouped data."
        )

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
            for item in value if isinstance(value, tuple) else [value]:
                words += _words("--" + name.replace("_", "-"), item)
        return shlex.join(words)

    def _survival(self, event: str) -> str:
        times = [_quoted(name) for name in (self.model.start, self.model.time) if name]
        return f"Surv({', '.join(times)}, {event})"

    def _outcome_columns(self) -> dict[str, str]:
        named = {name: getattr(self.columns, name) for name in ("target", "successes", "trials", "failures")}
        named |= {"time": self.model.time, "start": self.model.start}
        return {option: name for option, name in named.items() if name}

    def _chosen(self, frame: Any, vectors: Sequence[str]) -> Any:
        """The columns that --features and --exclude leave, and those with another part."""
        from separatrix.table.frames import Frame

        columns, header = self.columns, Frame(frame)
        for option, name in self._outcome_columns().items():
            if columns.id and matches(name, [columns.id]):
                raise InputError(f"--{option} and --id both name column {name!r}; give each its own.")
            header.find(name, f"--{option}")
        if not (columns.features or columns.exclude) or (header.source and header.source.matrix is not None):
            return frame
        outcomes = header.find_listed(list(self._outcome_columns().values()), "")
        features = header.find_listed(columns.features, "--features") or range(len(header.names))
        if columns.features and (shared := set(features) & set(outcomes)):
            raise InputError(
                f"--features names the outcome {header.names[shared.pop()]!r} as a predictor; it cannot "
                "predict itself."
            )
        excluded = header.find_listed([name for name in columns.exclude if name != columns.id], "--exclude")
        text = fold(" ".join([columns.formula or "", *vectors]))
        named = [at for at, name in enumerate(header.names) if text.strip() and mentions(text, name)]
        kept = [at for at in features if at not in excluded or at in named]
        return frame.iloc[:, list(dict.fromkeys([*kept, *outcomes, *named]))]


def _quoted(name: str) -> str:
    if name.isidentifier() and not iskeyword(name):
        return name
    return f"`{name}`" if "`" not in name else f"Q({name!r})"


def _words(flag: str, value: Any) -> list[str]:
    if value is None or value is True:
        return [flag] if value else []
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]
