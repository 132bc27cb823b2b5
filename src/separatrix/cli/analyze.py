"""`separatrix analyze`: whether the classes are separated, and how few rows a linear rule must get wrong."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from cyclopts import Parameter

from separatrix.cli.arguments import (
    NO_COLUMNS,
    OUTPUT,
    SEARCH,
    USUAL_MODEL,
    USUAL_READING,
    Columns,
    DataFile,
    Jobs,
    Json,
    Model,
    Offset,
    Reading,
    Scheduler,
    Seconds,
    Seed,
    check_max_features,
    connection,
    load,
    read_resolution,
    read_search,
    with_notes_told,
)
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice, live_bounds
from separatrix.cli.terminal import show, tell
from separatrix.core.errors import InputError, Interrupted
from separatrix.document.source import Source

if TYPE_CHECKING:
    from separatrix.fewest.analysis.verdict import Finding
    from separatrix.readers.dataset import Dataset
    from separatrix.separation.explanation import Explanation


def analyze(
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    model: Model = USUAL_MODEL,
    offset: Offset = None,
    max_features: Annotated[int | None, Parameter(group=SEARCH)] = None,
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

    With --family, check an outcome of another kind for separation. Errors are counted for two classes only.

    Parameters
    ----------
    max_features
        Find the best rule on at most this many predictors. The verdict on separation still uses all.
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
    files = Outputs(file, certificate=certificate, rows=rows, report=report, checkpoint=checkpoint)
    check_max_features(max_features)
    if max_features is not None and checkpoint is not None:
        raise InputError("A search with --max-features keeps no --checkpoint; leave one of them out.")
    tolerance = read_resolution(resolution)
    keep_table = bool(rows or report)

    outputs = _Delivery(files, json, certificate)
    is_survival = re.match(r"\s*Surv\s*\(", columns.formula or "")
    if is_survival or model not in (USUAL_MODEL, replace(USUAL_MODEL, family="binomial")):
        searching = {"--max-features": max_features, "--checkpoint": checkpoint, "--scheduler": scheduler}
        if given := [option for option, value in searching.items() if value is not None]:
            raise InputError(f"{given[0]} is for counting errors, which needs two classes; leave it out.")
        dataset = load(file, columns, reading, model=model, offset=offset, keep_table=keep_table)
        options = {"offset": offset, "time_limit": time_limit, "resolution": resolution}
        return _analyze_family(
            dataset, Source(file, columns, reading, model), tolerance, limit, outputs, options
        )
    if offset is not None:
        raise InputError(
            "An offset would change a rule's errors, so with two classes analyze takes none; "
            "leave its column out with --exclude."
        )

    from separatrix.fewest.solver.precompile import compiling_ahead

    with compiling_ahead(jobs):
        if checkpoint is not None and checkpoint.exists():
            from separatrix.stored.earlier.tables import resumed_dataset

            dataset = with_notes_told(
                resumed_dataset(checkpoint, file, columns, reading, keep_table=keep_table)
            )
        else:
            dataset = load(file, columns, reading, keep_table=keep_table)

        from separatrix.fewest.analysis import analyze as workflow
        from separatrix.fewest.analysis import as_text

        source = Source(file, columns, reading)
        shown: list[str] = []

        def show_verdict(told: "Explanation") -> None:
            show(lines := as_text.verdict(told))
            shown.extend(lines)

        # A checkpoint may yet be refused, and a refusal prints no result.
        is_early = not json and not (checkpoint is not None and checkpoint.exists())
        with (
            connection(scheduler) as client,
            compile_notice(),
            live_bounds(limit, at_once=not is_early) as progress,
        ):
            found = workflow.analyze(
                dataset,
                tolerance,
                limit,
                jobs,
                seed,
                on_verdict=show_verdict if is_early else None,
                max_features=max_features,
                certify=certificate is not None,
                progress=progress or False,
                checkpoint=checkpoint,
                client=client,
            )
    options = {"max_features": max_features, "time_limit": time_limit, "seed": seed, "resolution": resolution}
    outputs.deliver(found, source, options, lambda: as_text.lines(found, source)[len(shown) :])


def _analyze_family(
    dataset: "Dataset",
    source: Source,
    resolution: float,
    limit: float | None,
    outputs: "_Delivery",
    options: dict[str, Any],
) -> None:
    from separatrix.fewest.analysis import as_text
    from separatrix.fewest.analysis.verdict import find_verdict

    found = find_verdict(dataset, resolution, limit)
    outputs.deliver(found, source, options, lambda: as_text.family_lines(found, source, options["offset"]))


class _Delivery(NamedTuple):
    files: Outputs
    json: bool
    certificate: Path | None

    def deliver(
        self, finding: "Finding", source: Source, options: dict[str, Any], lines: Callable[[], list[str]]
    ) -> None:
        from separatrix.fewest.analysis import as_csv, as_json

        def write_report(path: Path) -> None:
            from separatrix.fewest.analysis import as_html

            as_html.page(finding, source, options | {"certificate": self.certificate}).save(path)

        notes, proof = {"certificate": "; `separatrix verify` checks it."}, finding.certificate
        if finding.dataset.model.family == "binomial":
            notes["rows"] = ". Those marked are one such set of many, not a list of outliers."
        if self.certificate is not None and proof is None:
            tell("No certificate was written, since nothing was proved.")
        self.files.deliver(
            lambda: as_json.record(finding) if self.json else lines(),
            notes,
            **({} if proof is None else {"certificate": proof.save}),
            rows=lambda path: as_csv.write_rows(path, finding),
            report=write_report,
        )
        if finding.interrupted:
            raise Interrupted(finding)
