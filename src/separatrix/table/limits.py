"""The largest designs that are built, and the refusals past them."""

from separatrix.core.errors import InputError, either
from separatrix.core.memory import check_memory

LEVELS = 1_000
FORMULA_COLUMNS = 20_000


def check_levels(column: str, levels: int) -> None:
    if levels > LEVELS:
        raise InputError(
            f"Column {column!r} has {levels:,} categories and the limit is {LEVELS:,}; "
            f"merge the rare ones, or leave the column out{either('', ' with --exclude or --id')}. "
            "Matched sets, and the fixed effects of a model of counts, go in strata, which have no limit."
        )


def check_formula(predictors: int) -> None:
    if predictors > FORMULA_COLUMNS:
        raise InputError(
            f"The formula makes up to {predictors:,} predictors and the limit is {FORMULA_COLUMNS:,}; "
            "use fewer interactions, or merge rare categories."
        )


def check_design(rows: int, predictors: int) -> None:
    check_memory(24 * rows * predictors, f"A table of {rows:,} rows and {predictors:,} predictors")
