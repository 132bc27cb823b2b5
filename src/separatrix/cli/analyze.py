"""`separatrix analyze`: whether the classes are separated, and how few rows a linear rule must get wrong."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from separatrix.cli.arguments import (
    NO_COLUMNS,
    OUTPUT,
    SEARCH,
    USUAL_READING,
    Columns,
    DataFile,
    Jobs,
    Json,
    Reading,
    Scheduler,
    Seconds,
    Seed,
    check_csv_name,
    check_outputs,
    connection,
    load,
    read_resolution,
    read_search,
    save_report,
    writing,
)
from separatrix.cli.progress import compile_notice, live_bounds
from separatrix.cli.terminal import show, show_json, tell
from separatrix.core.errors import Interrupted

if TYPE_CHECKING:
    from separatrix.workflows.findings import Findings


def analyze(
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    time_limit: Seconds = 10,
    seed: Seed = 0,
    jobs: Jobs = -1,
    resolution: Annotated[float | None, Parameter(group=SEARCH)] = None,
    checkpoint: Annotated[Path | None, Parameter(group=SEARCH)] = None,
    scheduler: Scheduler = None,
    json: Json = False,
    certificate: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    rows: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    report: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Check for separation, and find how few rows a linear rule must misclassify, with proof.

    Parameters
    ----------
    time_limit
        Seconds for all answers, not counting reading and compiling; inf runs until they are proved.
    resolution
        Rows closer to a hyperplane than this share of the columns' spread lie on it. The default is 1e-11.
    checkpoint
        Save the search for the fewest errors to this file every few seconds; if it exists, go on from there.
    certificate
        Write the proof of the verdict and the bounds to this file, for `separatrix verify` to check.
    rows
        Write the file's rows to this CSV file, each with its score and flags.
    report
        Write a self-contained HTML page, with charts and the values of the rows in question.
    """
    limit = read_search(time_limit, seed, jobs)
    check_outputs(
        {"--certificate": certificate, "--rows": rows, "--report": report, "--checkpoint": checkpoint}, file
    )
    check_csv_name(rows, "--rows")
    tolerance = read_resolution(resolution)
    dataset = load(file, columns, reading, keep_table=bool(rows or report))

    from separatrix.report import records
    from separatrix.report.analyze import as_text
    from separatrix.workflows.findings import Findings

    with connection(scheduler) as client, compile_notice(), live_bounds(limit) as progress:
        found = Findings.of(
            dataset,
            tolerance,
            limit,
            jobs,
            seed,
            certify=certificate is not None,
            progress=progress or False,
            checkpoint=checkpoint,
            client=client,
        )
    try:
        if json:
            show_json(records.analysis_record(found))
        else:
            show(as_text.text(found))
    finally:  # a closed pipe must not cost the files
        if certificate is not None:
            _save_certificate(found, certificate)
        if rows is not None:
            _save_rows(found, rows)
        if report is not None:
            from separatrix.report import sections
            from separatrix.report.analyze import as_html

            options = {
                "time_limit": time_limit,
                "seed": seed,
                "resolution": resolution,
                "certificate": certificate,
            }
            source = sections.Source(file, columns, reading)
            save_report(as_html.page(found, source, options), report)
    if found.analysis.interrupted:
        raise Interrupted(found.analysis)


def _save_certificate(found: "Findings", path: Path) -> None:
    certificate = found.analysis.certificate
    assert certificate is not None
    with writing(path, "certificate"):
        certificate.save(path)
    tell(f"Wrote the certificate to {str(path)!r}; `separatrix verify` checks it.")


def _save_rows(found: "Findings", path: Path) -> None:
    from separatrix.report.analyze.as_csv import write_rows

    with writing(path, "rows"):
        write_rows(path, found)
    tell(f"Wrote the rows to {str(path)!r}. Those marked are one such set of many, not a list of outliers.")
