"""Which of a table's columns the options name as the outcome, the predictors, the weight and the id."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from separatrix.core.errors import InputError
from separatrix.core.text import listing, matches, quoted
from separatrix.readers import svmlight
from separatrix.readers.options import DataOptions, Format
from separatrix.readers.table import Table

_ROLES = ("target", "successes", "trials", "failures", "weight", "id")


def with_target(options: DataOptions, format: Format, *, is_survival: bool = False) -> DataOptions:
    """`options`, checked, with the target that the formula or the file's format implies.

    With `is_survival`, the left side of the formula has been read already.
    """
    if options.formula is not None:
        if format == "svmlight":
            raise InputError("--formula does not apply to an SVMlight file; choose columns with --features.")
        if options.features:
            raise InputError("--formula takes the place of --features; give one of them.")
        options = options if is_survival else _with_left_side(options, options.formula)
    if format == "svmlight":
        options = replace(options, target=options.target or svmlight.LABEL)
    _check_response_options(options)
    return options


def _with_left_side(options: DataOptions, formula: str) -> DataOptions:
    from separatrix.table.formulas.parsing import LeftSide

    left = LeftSide(formula)
    if not left.parts:
        return options
    first, last = left.column(left.parts[0]), left.parts[-1]
    named = {"target": first}
    if left.form == "counts":
        named = {"successes": first, "failures": left.column(last)}
        if isinstance(last, ast.BinOp) and isinstance(last.op, ast.Sub) and left.column(last.right) == first:
            named = {"successes": first, "trials": left.column(last.left)}
    if left.form == "survival":
        raise InputError(
            f"--formula has {quoted(left.text)} before the ~, which only analyze, regress and verify take, "
            "with --family cox."
        )
    if None in named.values():
        raise InputError(
            f"--formula has {quoted(left.text)} before the ~, where one column belongs; choose a class with "
            "--positive. For grouped data write cbind(events, others) or cbind(events, n - events)."
        )
    for role in ("target", "successes", "trials", "failures"):
        given, wanted = getattr(options, role), named.get(role)
        if given and not wanted:
            raise InputError(f"With --{role}, --formula has nothing before the ~, as in '~ dose + site'.")
        if given and wanted and not matches(wanted, [given]):
            raise InputError(f"--{role} is {given!r} but --formula predicts {wanted!r}; give one.")
    return replace(options, **named)  # type: ignore[arg-type]


def _check_response_options(options: DataOptions) -> None:
    if options.trials is not None and options.failures is not None:
        raise InputError("--failures takes the place of --trials; give one of them.")
    totals = options.failures if options.trials is None else options.trials
    if options.successes is None and totals is None:
        if options.target is None:
            raise InputError(
                "Name the column that holds the outcome with --target, "
                "or give --successes and --trials for grouped data."
            )
    elif options.successes is None or totals is None:
        raise InputError("Grouped data need both --successes and --trials, or --successes and --failures.")
    elif options.target is not None or options.positive is not None:
        raise InputError("--successes and --trials take the place of --target and --positive; give one pair.")


def find_roles(table: Table, options: DataOptions, **others: str | None) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role, name in [*((role, getattr(options, role)) for role in _ROLES), *others.items()]:
        if name is not None:
            column = table.find(name, f"--{role}")
            if taken := [other for other in roles if roles[other] == column]:
                raise InputError(f"--{taken[0]} and --{role} both name column {name!r}; give each its own.")
            roles[role] = column
    return roles


def split_names(items: Sequence[str], names: Sequence[str]) -> list[str]:
    """The names in `items`, each of which is a list with commas unless it is a column's whole name."""
    lists = [[item] if "," in item and matches(item, names) else item.split(",") for item in items]
    return [name.strip() for listed in lists for name in listed if name.strip()]


def find_listed(table: Table, items: Sequence[str], option: str) -> list[int]:
    found = [column for name in split_names(items, table.names) for column in table.find_all(name, option)]
    return list(dict.fromkeys(found))


def find_features(table: Table, options: DataOptions, roles: dict[str, int]) -> list[int]:
    features = find_listed(table, options.features, "--features")
    refuse_target_among(features, "--features", table, roles)
    if not options.features:
        others = [column for column in range(len(table.names)) if column not in roles.values()]
        features = [column for column in others if table.names[column]]
        if nameless := [column + 1 for column in others if not table.names[column]]:
            table.notes.append(f"Left out what has no name in the header: column {listing(nameless)}.")
    excluded = set(find_listed(table, options.exclude, "--exclude"))
    return [column for column in features if column not in excluded]


def refuse_target_among(features: list[int], option: str, table: Table, roles: dict[str, int]) -> None:
    for role in ("target", "successes", "failures", "time"):
        if roles.get(role) in features:
            name = table.names[roles[role]]
            raise InputError(f"{option} names the outcome {name!r} as a predictor; it cannot predict itself.")
