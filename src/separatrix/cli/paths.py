"""The files that arguments name: checks before the work, and refusals if reading or writing fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from separatrix.cli.terminal import tell
from separatrix.core.errors import CertificateError, InputError

_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".parquet", ".gz")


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
def writing(path: Path, what: str, ending: str | None = ".") -> Iterator[None]:
    """The block writes a file. Unless `ending` is None, the user is then told so, in a note with that end."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write the {what} to {str(path)!r}: {error.strerror}.") from None
    if ending is not None:
        tell(f"Wrote the {what} to {str(path)!r}{ending}")


def check_outputs(outputs: dict[str, Path | None], data_file: str, model: Path | None = None) -> None:
    """`outputs` gives each option's path, if it has one. The data and the `model` are only read."""
    taken: dict[Path, str] = {}
    for option, path in outputs.items():
        if path is not None:
            _check_output(path, option, data_file)
            if model is not None and path.exists() and model.exists() and path.samefile(model):
                raise InputError(f"{option} would overwrite the model; give another name.")
            if (other := taken.setdefault(path.resolve(), option)) != option:
                raise InputError(f"{other} and {option} name the same file; give each its own.")
    if (report := outputs.get("--report")) and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"--report is {str(report)!r}; give a name that ends in .html. A browser can print it."
        )


def check_csv_name(path: Path | None, option: str) -> None:
    if path is not None and path.suffix.lower() in _OTHER_TABLES:
        raise InputError(f"{option} writes CSV; give a name that ends in .csv, not in {path.suffix}.")


def _check_output(path: Path, option: str, data_file: str) -> None:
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
