"""`separatrix fit`: tune a classifier, say how well it should do, and save it."""

import math
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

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
    check_outputs,
    connection,
    load,
    read_search,
    save_report,
    writing,
)
from separatrix.cli.progress import compile_notice
from separatrix.cli.terminal import show, show_json, tell
from separatrix.core.errors import InputError, Interrupted

if TYPE_CHECKING:
    from separatrix.api.estimators.loading import Estimator

MODEL = Group("Model", sort_key=1.5)
Assignments = Annotated[
    tuple[str, ...], Parameter(group=MODEL, show_default=False, allow_leading_hyphen=True)
]
Criterion = Literal["cv", "gacv", "xi-alpha", "span", "alo", "ran-gacv"]


def fit(
    file: DataFile,
    /,
    *,
    output: Annotated[
        Path, Parameter(group=OUTPUT, help="The model file to write, for `separatrix predict`.")
    ],
    columns: Columns = NO_COLUMNS,
    model: Annotated[Literal["svm", "logistic", "linear"], Parameter(group=MODEL)] = "svm",
    cost: Assignments = (),
    prior: Assignments = (),
    kernel: Annotated[Literal["rbf", "linear", "poly"] | None, Parameter(group=MODEL)] = None,
    criterion: Annotated[Criterion | None, Parameter(group=MODEL)] = None,
    lam: Annotated[float | None, Parameter(name="--lambda", group=MODEL)] = None,
    gamma: Annotated[float | None, Parameter(group=MODEL)] = None,
    time_limit: Seconds = math.inf,
    max_memory: Annotated[str | None, Parameter(group=SEARCH)] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    json: Json = False,
    plot: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    report: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Fit a classifier that tunes itself, estimate its error on new data, and save it.

    Parameters
    ----------
    model
        A support vector machine, kernel logistic regression, or the linear rule with the fewest errors.
    cost
        LABEL=V: what it costs to misclassify a true member of that class. The default is 1.
    prior
        LABEL=V: that class's share of the population, if the file's share differs.
    kernel
        The default, rbf, is the Gaussian kernel.
    criterion
        What tuning minimises. For svm: cv (the default), gacv, xi-alpha or span.
        For logistic: alo (the default), gacv, ran-gacv or cv.
    lam
        Fix the penalty, which is otherwise tuned.
    gamma
        Fix the kernel's width on the standardised columns, which is otherwise tuned.
    time_limit
        Seconds, after which the best fit so far is saved. The linear rule, if unproved, uses them all.
    max_memory
        The room for kernel values; the default is 1GB. Larger problems are approximated.
    plot
        Draw the criterion and GACV along lambda in this PNG, SVG or PDF file.
    report
        Write a self-contained HTML page with the tuning, the calibration and the expected cost.
    """
    limit = read_search(time_limit, seed, jobs)
    check_outputs({"--output": output, "--plot": plot, "--report": report}, file)
    tuning = {"kernel": kernel, "criterion": criterion, "lam": lam, "gamma": gamma, "max_memory": max_memory}
    tuning = {name: value for name, value in tuning.items() if value is not None}
    _check_tuning(model, tuning, plot)
    if columns.formula is not None:
        raise InputError(
            "This command takes no --formula: a formula is code, and a saved model holds none. "
            "Add the terms to the file as columns, and choose them with --features."
        )
    dataset = load(file, columns, reading)

    from separatrix.report import records
    from separatrix.report.fit import as_text
    from separatrix.workflows import fit as training

    cases = training.Cases.of(dataset)
    if cases.groups is not None:
        if criterion not in (None, "cv", "alo"):
            raise InputError(f"--criterion {criterion} cannot keep rows with the same --id together; use cv.")
        tell("Note: Rows with the same --id are held out together.")
    estimator = training.ESTIMATORS[model](
        costs=cases.read_assignments(cost, "--cost"),
        priors=cases.read_assignments(prior, "--prior"),
        time_limit=limit,
        n_jobs=jobs,
        random_state=seed,
        progress=sys.stderr.isatty(),
        **tuning,
    )
    with connection(scheduler) as client, compile_notice(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = training.train(estimator.set_params(client=client), cases)
        except InputError as error:
            raise InputError(_in_flags(str(error))) from None
        except MemoryError as error:
            if "max_memory" not in str(error):
                raise
            raise InputError(_in_flags(str(error))) from None
    estimator.set_params(client=None)  # it is closed, and the report's refits run here
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell(f"Warning: {_in_flags(message)}")

    estimator._table = {
        "terms": dataset.coding.to_json(),
        "target": dataset.response.name,
        "positive": cases.labels[1],
        "id": dataset.id_name,
    }
    with writing(output, "model"):
        estimator.save(output)
    try:
        if json:
            show_json(records.fit_record(dataset, cases, outcome))
        else:
            show(as_text.text(dataset, cases, outcome))
    finally:  # a closed pipe must not cost the files
        tell(f"Wrote the model to {str(output)!r}; `separatrix predict` applies it.")
        if plot is not None:
            _draw(estimator, plot)
        if report is not None:
            from separatrix.report import sections
            from separatrix.report.fit import as_html

            options: dict[str, Any] = {"model": model, "cost": cost, "prior": prior}
            options |= {_flag(name)[2:]: value for name, value in tuning.items()}
            options |= {"time_limit": limit, "seed": seed, "output": output}
            source = sections.Source(file, columns, reading)
            save_report(as_html.page(dataset, cases, outcome, source, options), report)
    if outcome.interrupted:
        raise Interrupted(estimator)


def _in_flags(message: str) -> str:
    """An estimator's message, with this command's options in place of its parameters."""
    message = re.sub(r"\b(time_limit|max_memory|^criterion)\b", lambda name: _flag(name[0]), message)
    return message.replace("Raise tol or lower C", "Raise --lambda")


def _flag(parameter: str) -> str:
    return "--lambda" if parameter == "lam" else f"--{parameter.replace('_', '-')}"


def _check_tuning(model: str, tuning: dict[str, Any], plot: Path | None) -> None:
    options = {name: _flag(name) for name in tuning}
    if model == "linear" and (options or plot):
        raise InputError(f"{[*options.values(), '--plot'][0]} is for --model svm or logistic; leave it out.")
    if tuning.get("kernel") == "linear" and "gamma" in tuning:
        raise InputError("--gamma is for --kernel rbf or poly; leave it out.")
    for name in tuning.keys() & {"lam", "gamma"}:
        if not 1e-30 <= tuning[name] <= 1e30:
            raise InputError(f"{options[name]} is {tuning[name]:g}; give a number above 0, or leave it out.")
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot is {str(plot)!r}; give a name that ends in .png, .svg or .pdf.")


def _draw(estimator: "Estimator", path: Path) -> None:
    from matplotlib.figure import Figure

    from separatrix.core.atomic import atomic_write

    figure = Figure(layout="constrained")
    estimator.plot_path(figure.subplots())
    with writing(path, "plot"), atomic_write(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower())
    tell(f"Wrote the plot to {str(path)!r}.")
