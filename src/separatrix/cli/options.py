"""The options that say how to read a file and which columns to use. The docstrings are the `--help` text."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from separatrix.readers.options import Format

Family = Literal["binomial", "multinomial", "ordinal", "poisson", "conditional", "cox"]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read a file.

    Parameters
    ----------
    format
        The file's format, if its extension does not tell.
    sep
        The character between fields, "tab", or "spaces" for aligned text. Found from the first lines if
        not given.
    decimal
        The decimal mark. Found from the numbers if not given.
    encoding
        The encoding of the file's text, such as cp1252 or utf-16.
    skip_rows
        How many lines stand above the header. Found from the first lines if not given.
    header_rows
        How many rows the header has, as in a survey's export. The first holds the names.
    sheet
        A workbook's sheet, by name or by number from 1.
    missing
        What marks a missing value, separated by commas. Codes such as -999 add to NA, null and their like;
        words, or '', take their place. COLUMN=CODE is for one column.
    """

    format: Format | None = None
    sep: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    header_rows: int | None = None
    sheet: str | None = None
    missing: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None

    @property
    def na_values(self) -> list[str] | None:
        return (
            None
            if self.missing is None
            else [word.strip() for word in self.missing.split(",") if word.strip()]
        )


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Which part each column plays.

    Parameters
    ----------
    target
        The column that holds the outcome.
    positive
        The class that is the event, which a rule predicts above its threshold. All other labels form the
        other class.
    features
        The predictors, separated by commas. By default, every column with no other part.
    formula
        The model, in place of --features, as in "y ~ age + site * log(dose)".
    exclude
        Columns to leave out, separated by commas.
    categorical
        Columns in which every distinct spelling is a category, even if it is a number.
    numeric
        Columns that are measurements, even if they look like ids, hold a code such as -999, or have value
        labels.
    id
        The column that names the rows. By default they go by their line in the file.
    weight
        The column that says how much each row counts.
    successes
        For grouped data, in place of --target: the column that counts the successes.
    trials
        For grouped data: the column that counts the trials.
    failures
        In place of --trials: the column that counts the failures.
    drop_missing
        Leave out the rows that lack a value, and say how many.
    """

    target: str | None = None
    positive: str | None = None
    features: tuple[str, ...] = ()
    formula: str | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    id: str | None = None
    weight: str | None = None
    successes: str | None = None
    trials: str | None = None
    failures: str | None = None
    drop_missing: bool = False


@dataclass(frozen=True, kw_only=True)
class FamilyOptions:
    """The kind of outcome.

    Parameters
    ----------
    family
        What --target holds: two classes, unordered classes, ranks, counts, the cases of matched sets, or the
        events of a Cox model. The default is binomial, or cox with --time or Surv(time, event).
    strata
        The columns that give the matched sets, a Cox model's strata, or a Poisson model's fixed effects.
    time
        For a Cox model: the column that gives the time of the event or of censoring.
    start
        With --time: the column that gives the time after which the row is at risk, for delayed entry.
    order
        The classes, separated by commas: ranks from the lowest, or unordered classes with the baseline first.
    """

    family: Family | None = None
    strata: str | None = None
    time: str | None = None
    start: str | None = None
    order: tuple[str, ...] = ()
