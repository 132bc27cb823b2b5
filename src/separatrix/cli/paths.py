"""The refusal of a model or a certificate that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from separatrix.core.errors import CertificateError, InputError

OTHER_TABLES = (".xlsx", ".xls", ".ods", ".parquet", ".gz")


@contextmanager
def opening(path: Path, what: str) -> Iterator[None]:
    """The block loads the model or the certificate, which a command takes before its data."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read the {what} {str(path)!r}: {error.strerror}.") from None
    except (InputError, CertificateError):
        if path.suffix.lower() not in (".csv", ".tsv", *OTHER_TABLES):
            raise
        raise InputError(f"{str(path)!r} is no {what}; name the {what} first, and then the data.") from None
