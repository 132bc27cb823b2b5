"""`separatrix regress`: a regression that survives separation, and its table of ratios."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from separatrix.cli.arguments import (
    COLUMNS,
    NO_COLUMNS,
    OUTPUT,
    USUAL_MODEL,
    USUAL_READING,
    Columns,
    DataFile,
    Jobs,
    Json,
    Model,
    Reading,
    load,
    read_search,
)
from separatrix.cli.outputs import Outputs
from separatrix.core.errors import InputError, reworded

MODEL = Group("Model", sort_key=2)
Method = Literal["firth", "flic", "flac", "mel", "ml"]


def regress(
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    model: Model = USUAL_MODEL,
    offset: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    cluster: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    weight_type: Annotated[Literal["auto", "frequency", "sampling"], Parameter(group=MODEL)] = "auto",
    dispersion: Annotated[Literal["auto"] | float, Parameter(group=MODEL)] = "auto",
    method: Annotated[Method | None, Parameter(group=MODEL)] = None,
    intervals: Annotated[Literal["profile", "wald"], Parameter(group=MODEL)] = "profile",
    alpha: Annotated[float, Parameter(group=MODEL)] = 0.05,
    jobs: Annotated[Jobs, Parameter(group=MODEL)] = -1,
    json: Json = False,
    table: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    report: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Fit a regression that survives separation, and give its odds, rate or hazard ratios with intervals.

    Parameters
    ----------
    offset
        The column that is added to the linear predictor, such as the log of a count's exposure. A formula
        may have offset(log(years)) instead.
    cluster
        The column that says which rows belong together, such as the visits of one patient. An --id that
        repeats is the cluster by default.
    weight_type
        A frequency of 2 counts as two rows; sampling weights, as of a survey, have no unit. By default whole
        numbers are frequencies, and any others are sampling weights.
    dispersion
        The variance of counts, as a multiple of the model's. By default it is estimated, but at least 1.
    method
        Firth's penalized likelihood, the default; or maximum likelihood (ml), which may be infinite. The
        ordinal family has only ml. For two classes also flic or flac, which calibrate Firth's predictions,
        and the hidden logistic model (mel).
    intervals
        Profile intervals with likelihood-ratio tests, or Wald's, which are poor near separation.
    alpha
        One minus the level of the intervals.
    table
        Write the ratios to this CSV file, with all their digits.
    report
        Write a self-contained HTML page, with the tables and a forest plot.
    """
    from separatrix.regression.result import read_alpha
    from separatrix.regression.sampling import Sampling
    from separatrix.regression.views import as_csv, as_json, as_text, workflow

    read_search(0, 0, jobs)
    outputs = Outputs(file, table=table, report=report)
    try:
        read_alpha(alpha)
        dataset = load(file, columns, reading, offset=offset, cluster=cluster, takes_offset=True, model=model)
        sampling = Sampling(weight_type, dispersion, dataset.cluster_name)
        found = workflow.regress(dataset, sampling, method, intervals, alpha, jobs)
    except InputError as error:
        raise InputError(
            reworded(error, {name: f"--{name}" for name in ("alpha", "method", "cluster", "dispersion")})
        ) from None

    def write_report(path: Path) -> None:
        from separatrix.document.source import Source
        from separatrix.regression.views import as_html

        options = {"offset": offset, "method": found.fit.method, "intervals": intervals, "alpha": alpha}
        as_html.page(found, Source(file, columns, reading, model), options).save(path)

    outputs.deliver(
        lambda: as_json.record(found) if json else as_text.lines(found),
        table=lambda path: as_csv.write_table(path, found),
        report=write_report,
    )
