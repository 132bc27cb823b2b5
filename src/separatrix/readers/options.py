"""The options that say how to read a file and which columns to use. The docstrings are the `--help` text."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from cyclopts import Parameter

Format = Literal["csv", "excel", "parquet", "stata", "spss", "por", "sas", "xport", "svmlight"]
Family = Literal["binomial", "multinomial", "ordinal", "poisson", "conditional", "cox"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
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
    sheet
        A workbook's sheet, by name or by number from 1.
    missing
        The words and codes for a missing value, separated by commas, in place of NA, null and their like.
        Give '' for none.
    """

    format: Format | None = None
    sep: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    sheet: str | None = None
    missing: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None

    of_version_1: ClassVar[bool] = False

    @property
    def missing_words(self) -> tuple[str, ...] | None:
        if self.missing is None:
            return None
        return tuple(word.strip() for word in self.missing.split(",") if word.strip())


class ReadOptionsOfVersion1(ReadOptions):
    """Asks for the table that a certificate of version 1 speaks of.

    In it, a labelled column is its text, levels are sorted, NA is missing in every format, and a workbook's
    errors and merged cells are empty.
    """

    of_version_1 = True


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Which part each column plays.

    Parameters
    ----------
    target
        The column that holds the outcome: two classes, unless --family says otherwise.
    positive
        The class that the rule predicts above its threshold. All other labels form the other class.
    features
        The predictors, separated by commas. By default, every column with no other part.
    formula
        The model, in place of --features, as in "y ~ age + site * log(dose)".
    exclude
        Columns to leave out, separated by commas.
    categorical
        Columns in which every distinct spelling is a category, even if it is a number.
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
        The column that gives the matched sets, a Cox model's strata, or a Poisson model's fixed effects.
    time
        For a Cox model: the column that gives the time of the event or of censoring.
    order
        The classes, separated by commas: ranks from the lowest, or unordered classes with the baseline first.
    """

    family: Family | None = None
    strata: str | None = None
    time: str | None = None
    order: tuple[str, ...] = ()
