"""The arguments that several commands share."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any

from cyclopts import Group, Parameter

from separatrix.cli.options import DataOptions, FamilyOptions, FileOptions
from separatrix.core.errors import InputError

COLUMNS = Group("Columns", sort_key=1)
OUTCOME = Group("Other kinds of outcome", sort_key=1.5)
SEARCH = Group("Search", sort_key=2)
OUTPUT = Group("Output", sort_key=3)
READING = Group("Reading the file", sort_key=4)

DataFile = Annotated[
    str,
    Parameter(
        allow_leading_hyphen=True,
        help="A table in CSV, Excel, Parquet, Stata, SPSS, SAS or SVMlight format; - for standard input.",
    ),
]
Columns = Annotated[DataOptions, Parameter(name="*", group=COLUMNS, show_default=False)]
Reading = Annotated[FileOptions, Parameter(name="*", group=READING, show_default=False)]
Model = Annotated[FamilyOptions, Parameter(name="*", group=OUTCOME, show_default=False)]
NO_COLUMNS, USUAL_READING, USUAL_MODEL = DataOptions(), FileOptions(), FamilyOptions()
Offset = Annotated[
    str | None,
    Parameter(
        group=OUTCOME,
        help="The column that regress would add to the linear predictor. It does not change the verdict.",
    ),
]
Seconds = Annotated[float, Parameter(group=SEARCH)]
Seed = Annotated[int, Parameter(group=SEARCH, help="The seed of all that is random.")]
Jobs = Annotated[int, Parameter(group=SEARCH, help="How many threads to use; -1 is every core.")]
Scheduler = Annotated[
    str | None,
    Parameter(
        group=SEARCH,
        help="The address of a Dask scheduler, such as tcp://127.0.0.1:8786, whose workers do the search.",
    ),
]
DropUnlabelled = Annotated[
    bool,
    Parameter(
        group=COLUMNS,
        show_default=False,
        help="Leave out only the rows that lack the outcome or a weight, and say how many. Gaps in the "
        "predictors are filled in.",
    ),
]
Json = Annotated[
    bool, Parameter(group=OUTPUT, show_default=False, help="Print one JSON object in place of the text.")
]

CONNECTION_SECONDS = 5


def read_search(time_limit: float, seed: int, jobs: int) -> float | None:
    """The time limit, as the solvers take it."""
    if not time_limit >= 0:
        raise InputError(f"--time-limit is {time_limit:g}; give seconds, 0 or more, or inf for no limit.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed is {seed}; give a whole number from 0 to {2**32 - 1}.")
    if jobs == 0:
        raise InputError("--jobs is 0; give a number of threads, or -1 for every core.")
    return None if math.isinf(time_limit) else time_limit


def connection(scheduler: str | None) -> AbstractContextManager[Any]:
    """A Dask client for `--scheduler`, or None."""
    return nullcontext() if scheduler is None else _connect(scheduler)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; install the extra, "separatrix[dask]".') from None
    try:
        return Client(scheduler, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach the scheduler {scheduler!r}; check its address and that it runs ({error})."
        ) from None


def read_resolution(given: float | None) -> float:
    from separatrix.table.inputs import COARSEST, DEFAULT_RESOLUTION, FINEST

    if given is not None and not FINEST <= given <= COARSEST:
        raise InputError(f"--resolution is {given:g}; give a number from {FINEST:g} to {COARSEST:g}.")
    return given or DEFAULT_RESOLUTION


def read_numbers(given: tuple[str, ...], option: str) -> list[float]:
    """Each item may hold several, separated by commas."""
    try:
        return [float(word) for item in given for word in item.split(",")]
    except ValueError:
        raise InputError(f"{option} is {','.join(given)!r}; give numbers, separated by commas.") from None
