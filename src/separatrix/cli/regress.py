"""`separatrix regress`: a regression that survives separation, and its table of ratios."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import separatrix as sx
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
    read_search,
)
from separatrix.cli.outputs import Outputs, page
from separatrix.cli.source import Source
from separatrix.core.errors import InputError
from separatrix.document.blocks import Code, Section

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
    read_search(0, 0, jobs)
    outputs, source = Outputs(file, table=table, report=report), Source(file, columns, reading, model)
    X, y, options = source.call(offset=offset, cluster=cluster)
    settings: dict[str, Any] = {
        "weight_type": weight_type,
        "dispersion": dispersion,
        "intervals": intervals,
        "alpha": alpha,
    }
    try:
        fit = sx.regress(X, y, family=model.family, method=method, n_jobs=jobs, **settings, **options)
    except ArithmeticError as error:
        raise InputError(str(error)) from None
    settings = {name: value for name, value in settings.items() if value != "auto"}
    command = source.command(
        ["regress"], {"offset": offset, "cluster": cluster, "method": fit.method, **settings}
    )
    outputs.deliver(
        fit.to_json if json else fit.__str__,
        table=fit.to_csv,
        report=page(fit, Section("Reproduce", ["This command repeats the fit.", Code([command])])),
    )
