"""The arguments that several commands share."""

import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from separatrix.cli.terminal import tell
from separatrix.core.errors import CertificateError, InputError
from separatrix.files.options import DataOptions, ReadOptions

if TYPE_CHECKING:
    from separatrix.files.dataset import Dataset
    from separatrix.report.page import Page

COLUMNS = Group("Columns", sort_key=1)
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
Reading = Annotated[ReadOptions, Parameter(name="*", group=READING, show_default=False)]
NO_COLUMNS, USUAL_READING = DataOptions(), ReadOptions()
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
Json = Annotated[
    bool, Parameter(group=OUTPUT, show_default=False, help="Print one JSON object in place of the text.")
]

CONNECTION_SECONDS = 5
_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".parquet", ".gz")


def read_search(time_limit: float, seed: int, jobs: int) -> float | None:
    """The time limit, as the solvers take it."""
    if not time_limit >= 0:
        raise InputError(f"--time-limit is {time_limit:g}; give seconds, 0 or more, or inf for no limit.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed is {seed}; give a whole number from 0 to {2**32 - 1}.")
    if jobs == 0:
        raise InputError("--jobs is 0; give a number of threads, or -1 for every core.")
    return None if math.isinf(time_limit) else time_limit


@contextmanager
def connection(scheduler: str | None) -> Iterator[Any]:
    """A Dask client for `--scheduler`, or None without one. If the cluster is lost, the user is told."""
    if scheduler is None:
        yield None
        return
    with _connect(scheduler) as client, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        yield client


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
    from separatrix.data.inputs import COARSEST, DEFAULT_RESOLUTION, FINEST

    if given is not None and not FINEST <= given <= COARSEST:
        raise InputError(f"--resolution is {given:g}; give a number from {FINEST:g} to {COARSEST:g}.")
    return given or DEFAULT_RESOLUTION


def load(file: str, columns: DataOptions, reading: ReadOptions, **wanted: bool) -> "Dataset":
    """Read the data, and tell the user what was done to them."""
    from separatrix.files.dataset import load_dataset

    dataset = load_dataset(file, columns, reading, **wanted)
    for note in dataset.notes:
        tell(f"Note: {note}")
    return dataset


@contextmanager
def opening(path: Path, what: str) -> Iterator[None]:
    """The block loads the model or the certificate, which a command takes before its data."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read the {what} {str(path)!r}: {error.strerror}.") from None
    except (InputError, CertificateError):
        if path.suffix.lower() not in (".csv", ".tsv", *_OTHER_TABLES):
            raise
        raise InputError(f"{str(path)!r} is no {what}; name the {what} first, and then the data.") from None


@contextmanager
def writing(path: Path, what: str) -> Iterator[None]:
    """Make a failure to write inside the block a refusal."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write the {what} to {str(path)!r}: {error.strerror}.") from None


def check_outputs(outputs: dict[str, Path | None], data_file: str) -> None:
    """`outputs` gives each option's path, if it has one."""
    taken: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is not None:
            check_output(path, option, data_file)
            if (other := taken.setdefault(path.resolve(), option)) != option:
                raise InputError(f"{other} and {option} name the same file; give each its own.")
    if (report := outputs.get("--report")) and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"--report is {str(report)!r}; give a name that ends in .html. A browser can print it."
        )


def check_csv_name(path: Path | None, option: str) -> None:
    if path is not None and path.suffix.lower() in _OTHER_TABLES:
        raise InputError(f"{option} writes CSV; give a name that ends in .csv, not in {path.suffix}.")


def check_output(path: Path, option: str, data_file: str) -> None:
    """Refuse now, not after a long search, a path that cannot take a result."""
    if path.exists() and not path.is_file():
        raise InputError(f"{option} is {str(path)!r}, which is not a plain file; give a file's name.")
    if not path.parent.is_dir():
        raise InputError(
            f"{option} points into {str(path.parent)!r}, and there is no such folder; create it."
        )
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{option} points into {str(path.parent)!r}, which is not writable; choose another.")
    if path.exists() and Path(data_file).exists() and path.samefile(data_file):
        raise InputError(f"{option} would overwrite the data file; give another name.")


def save_report(page: "Page", path: Path) -> None:
    with writing(path, "report"):
        page.save(path)
    tell(f"Wrote the report to {str(path)!r}.")
