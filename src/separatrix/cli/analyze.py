"""`separatrix analyze`: whether the classes are separated, and how few rows a linear rule must get wrong."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import separatrix as sx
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
    connection,
    read_resolution,
    read_search,
)
from separatrix.cli.outputs import Outputs, page
from separatrix.cli.progress import compile_notice, live_bounds
from separatrix.cli.source import Source
from separatrix.cli.terminal import show, tell
from separatrix.core.errors import Interrupted
from separatrix.document.blocks import Block, Code, Document, Group, Section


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
        Find the best rule on at most this many predictors. The fewest errors for each smaller limit are
        listed too, outside the certificate. The verdict and the rows that the logistic estimate rests on
        still use all predictors. It cannot be combined with --checkpoint.
    time_limit
        Seconds for all answers, not counting reading, compiling and writing; inf runs until they are proved.
    resolution
        Rows closer to a hyperplane than this share of the columns' spread lie on it. From 1e-13 to 0.01; the
        default is 1e-11.
    checkpoint
        Save the search for the fewest errors to this file every few seconds; if it exists, go on from there.
    certificate
        Write the proof of the verdict and the bounds to this file, for `separatrix verify` to check. The
        bounds need not meet.
    rows
        Write the file's rows to this CSV file, each with its score and flags.
    report
        Write a self-contained HTML page, with charts and the values of the rows in question.
    """
    limit = read_search(time_limit, seed, jobs)
    files = Outputs(file, certificate=certificate, rows=rows, report=report, checkpoint=checkpoint)
    source, tolerance, shown = Source(file, columns, reading, model), read_resolution(resolution), list[str]()
    counts_errors = (
        model.family in (None, "binomial") and not model.time and "Surv" not in (columns.formula or "")
    )

    def show_verdict(separation: "sx.Separation") -> None:
        from separatrix.separation.views import causes

        shown.append(str(Document("", [Section("", causes(separation, full=False)[:1])])))
        show(shown[0])

    from separatrix.fewest.solver.precompile import compiling_ahead

    # A checkpoint may yet be refused, and a refusal prints no result.
    is_early = not json and not (checkpoint is not None and checkpoint.exists())
    with compiling_ahead(jobs) if counts_errors else nullcontext():
        X, y, options = source.call(keep_cells=rows is not None, offset=offset)
        with connection(scheduler) as client, compile_notice(), live_bounds(limit, at_once=False) as progress:
            try:
                analysis = sx.analyze(
                    X,
                    y,
                    family=model.family,
                    max_features=max_features,
                    time_limit=limit,
                    certify=certificate is not None,
                    resolution=tolerance,
                    n_jobs=jobs,
                    random_state=seed,
                    progress=progress or False,
                    checkpoint=checkpoint,
                    client=client,
                    on_verdict=show_verdict if is_early else None,
                    **options,
                )
            except Interrupted as stop:
                analysis = stop.result
    if certificate is not None and analysis.certificate is None:
        tell("No certificate was written, since nothing was proved.")
    cure = _cure(analysis, source, offset)
    settings = {"offset": offset, "max_features": max_features, "time_limit": time_limit}
    settings |= {"seed": seed if counts_errors else None, "resolution": resolution}

    def text() -> str:
        return (
            str(analysis._document(full=False).followed_by(*cure))
            .removeprefix("".join(shown))
            .removeprefix("\n")
        )

    marked = ". Other sets may do as well, so those marked are no list of outliers." if counts_errors else "."
    files.deliver(
        analysis.to_json if json else text,
        {"certificate": "; `separatrix verify` checks it.", "rows": marked},
        **({"certificate": proof.save} if certificate and (proof := analysis.certificate) else {}),
        rows=analysis.to_csv,
        report=page(analysis, *cure, _reproduction(analysis, source, settings, certificate)),
    )
    if analysis.interrupted:
        raise Interrupted(analysis)


def _cure(analysis: "sx.Analysis", source: Source, offset: str | None) -> list[Section]:
    if analysis.separation is None or analysis.separation.kind == "none":
        return []
    ratios = ", and gives its odds ratios" if analysis.separation.family == "binomial" else ""
    text = f"This command fits the same model by Firth's method{ratios}:"
    return [Section("The cure", [Group(text, Code([source.command(["regress"], {"offset": offset})]))])]


def _reproduction(
    analysis: "sx.Analysis", source: Source, settings: dict[str, Any], saved: Path | None
) -> Section:
    proof, whose = (
        str(saved or "analysis.proof"),
        "the certificate of this run" if saved else "its certificate",
    )
    caution = (
        " Bounds that a time limit ended may come out a little different." if analysis.min_errors else ""
    )
    blocks: list[Block] = [
        f"This command repeats the run.{caution}",
        Code([source.command(["analyze"], {**settings, "certificate": proof})]),
        f"This one checks {whose} against the data, without the solver:",
        Code(
            [source.command(["verify", proof], {name: settings[name] for name in ("offset", "resolution")})]
        ),
        f"A row within {analysis.resolution:g} of a plane, relative to the columns' spread, lies on it.",
    ]
    return Section("Reproduce and verify", blocks)
