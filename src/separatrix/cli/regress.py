"""`separatrix regress`: a logistic regression that survives separation, and its table of odds ratios."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from separatrix.cli import paths
from separatrix.cli.arguments import (
    COLUMNS,
    NO_COLUMNS,
    OUTPUT,
    USUAL_READING,
    Columns,
    DataFile,
    Jobs,
    Json,
    Reading,
    load,
    read_search,
)
from separatrix.cli.terminal import show
from separatrix.core.errors import InputError, reworded

MODEL = Group("Model", sort_key=2)
Method = Literal["firth", "flic", "flac", "mel", "ml"]


def regress(
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    offset: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    method: Annotated[Method, Parameter(group=MODEL)] = "firth",
    intervals: Annotated[Literal["profile", "wald"], Parameter(group=MODEL)] = "profile",
    alpha: Annotated[float, Parameter(group=MODEL)] = 0.05,
    jobs: Annotated[Jobs, Parameter(group=MODEL)] = -1,
    json: Json = False,
    table: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    report: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Fit a logistic regression that survives separation, and give its odds ratios with intervals.

    Parameters
    ----------
    offset
        The column that is added to the log odds, with no coefficient.
    method
        Firth's penalized likelihood; flic or flac, which calibrate its predictions; the hidden logistic
        model (mel); or maximum likelihood (ml), whose estimates may be infinite.
    intervals
        Profile intervals with likelihood-ratio tests, or Wald's, which are poor near separation.
    alpha
        One minus the level of the intervals.
    table
        Write the odds ratios to this CSV file, with all their digits.
    report
        Write a self-contained HTML page, with the tables and a forest plot.
    """
    from separatrix.api.regression.result import read_alpha
    from separatrix.report.regress import as_csv, as_json, as_text
    from separatrix.workflows import regress as workflow

    read_search(0, 0, jobs)
    paths.check_outputs({"--table": table, "--report": report}, file)
    paths.check_csv_name(table, "--table")
    try:
        read_alpha(alpha)
    except InputError as error:
        raise InputError(reworded(error, {"alpha": "--alpha"})) from None
    found = workflow.regress(load(file, columns, reading, offset=offset), method, intervals, alpha, jobs)
    try:
        show(as_json.record(found) if json else as_text.lines(found))
    finally:  # the files are written even if the pipe has closed
        if table is not None:
            with paths.writing(table, "table"):
                as_csv.write_table(table, found)
        if report is not None:
            from separatrix.report.regress import as_html
            from separatrix.report.source import Source

            options = {"offset": offset, "method": method, "intervals": intervals, "alpha": alpha}
            with paths.writing(report, "report"):
                as_html.page(found, Source(file, columns, reading), options).save(report)
