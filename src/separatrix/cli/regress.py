"""`separatrix regress`: a regression that survives separation, and its table of ratios."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import separatrix as sx
from separatrix.cli import new_rows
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
from separatrix.cli.outputs import Outputs, page, picture
from separatrix.cli.progress import compile_notice
from separatrix.cli.questions import Questions
from separatrix.cli.source import Source
from separatrix.core.errors import InputError
from separatrix.document.blocks import Code, Section

MODEL = Group("Model", sort_key=2)
QUESTIONS, NO_QUESTIONS = Group("What to report", sort_key=2.5), Questions()
File = Annotated[Path | None, Parameter(group=OUTPUT)]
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
    ties: Annotated[Literal["efron", "breslow"] | None, Parameter(group=MODEL)] = None,
    method: Annotated[Method | None, Parameter(group=MODEL)] = None,
    intervals: Annotated[Literal["profile", "wald"], Parameter(group=MODEL)] = "profile",
    alpha: Annotated[float, Parameter(group=MODEL)] = 0.05,
    jobs: Annotated[Jobs, Parameter(group=MODEL)] = -1,
    questions: Annotated[Questions, Parameter(name="*", group=QUESTIONS, show_default=False)] = NO_QUESTIONS,
    json: Json = False,
    output: File = None,
    table: File = None,
    word: File = None,
    latex: File = None,
    plot: File = None,
    curves: File = None,
    report: File = None,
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
    ties
        The Cox model's rule for events at the same time. The default is efron.
    method
        Firth's penalized likelihood, the default; or maximum likelihood (ml), which may be infinite. For two
        classes also flic or flac, which calibrate Firth's predictions, and the hidden logistic model (mel).
    intervals
        Profile intervals with likelihood-ratio tests, or Wald's, which are poor near separation.
    alpha
        One minus the level of the intervals.
    output
        Save the model to this file, for the commands predict and evaluate.
    table
        Write the ratios to this CSV file, with all their digits, and below them any contrasts. A number that
        does not exist is an empty cell. So is -inf, which a spreadsheet would take for a formula.
    word
        Write the tables for a paper to this .docx file.
    latex
        Write the tables for a paper to this LaTeX file, which needs the packages booktabs and graphicx.
    plot
        Draw the forest plot in this .png, .svg or .pdf file.
    curves
        Draw the survival curves of the rows in --survival, with their bands, in such a file.
    report
        Write a self-contained HTML page, with the tables and a forest plot.
    """
    read_search(0, 0, jobs)
    if curves and not questions.survival:
        raise InputError("--curves needs --survival, a file of the rows whose curves are wanted.")
    reads = {"rows of --survival": questions.survival} if questions.survival else {}
    outputs = Outputs(
        file,
        reads,
        model=output,
        table=table,
        word=word,
        latex=latex,
        plot=plot,
        curves=curves,
        report=report,
    )
    settings: dict[str, Any] = {
        "weight_type": weight_type,
        "dispersion": dispersion,
        "ties": ties,
        "intervals": intervals,
        "alpha": alpha,
    }
    from separatrix.regression.precompile import compiling_ahead

    with compiling_ahead(jobs), compile_notice():
        source, asked = Source(file, columns, reading, model), questions.options()
        X, y, options = source.call(offset=offset, cluster=cluster)
        try:
            fit = sx.regress(X, y, family=model.family, method=method, n_jobs=jobs, **settings, **options)
            if questions.survival:
                new = Source(str(questions.survival), NO_COLUMNS, USUAL_READING)
                asked["survival"] = new_rows.read_for(fit._model(is_kept=False), new)
            result = fit.report(**asked)
        except ArithmeticError as error:
            raise InputError(str(error)) from None
    settings = {name: value for name, value in settings.items() if value != "auto"}
    settings |= {name: value for name, value in vars(questions).items() if value} | {"ties": fit.ties}
    command = source.command(
        ["regress"], {"offset": offset, "cluster": cluster, "method": fit.method, **settings}
    )
    outputs.deliver(
        result.to_json if json else result.__str__,
        model=fit.save,
        table=result.to_csv,
        word=result.to_word,
        latex=result.to_latex,
        plot=picture(result, "forest"),
        curves=picture(result, "survival"),
        report=page(result, Section("Reproduce", ["This command repeats the fit.", Code([command])])),
    )
