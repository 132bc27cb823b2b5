"""`separatrix fit`: tune a classifier, say how well it should do, and save it."""

import math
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
    Seed,
    check_max_features,
    connection,
    load,
    read_search,
)
from separatrix.cli.outputs import Outputs
from separatrix.cli.progress import compile_notice
from separatrix.cli.terminal import tell
from separatrix.core.errors import InputError, Interrupted, Message, reworded
from separatrix.core.progress import status_line

if TYPE_CHECKING:
    from separatrix.classify.fit.cases import Cases
    from separatrix.readers.response import Label

MODEL = Group("Model", sort_key=1.5)
Assignments = Annotated[
    tuple[str, ...], Parameter(group=MODEL, show_default=False, allow_leading_hyphen=True)
]
Criterion = Literal["cv", "gacv", "xi-alpha", "span", "alo", "ran-gacv"]
_SEARCHING = "Searching for the best card (Ctrl-C to stop)"
_CARD_LIMITS = ("max_conditions", "max_points", "max_cuts")
# The option for each of the estimators' parameters.
_FLAGS = {
    name: "--" + name.replace("_", "-")
    for name in ("kernel", "criterion", "gamma", "max_memory", "max_features", "time_limit", *_CARD_LIMITS)
}
_FLAGS |= {"lam": "--lambda", "interactions": "--interaction"}
# And for what else the estimators' messages name.
_WORDS = _FLAGS | {"logistic": "--model logistic", "pair": "write A:B", "max_rank": "max_rank in Python"}


def fit(
    file: DataFile,
    /,
    *,
    output: Annotated[
        Path, Parameter(group=OUTPUT, help="The model file to write, for `separatrix predict`.")
    ],
    columns: Columns = NO_COLUMNS,
    model: Annotated[Literal["svm", "logistic", "linear", "scorecard"] | None, Parameter(group=MODEL)] = None,
    cost: Assignments = (),
    prior: Assignments = (),
    kernel: Annotated[Literal["rbf", "linear", "poly", "additive"] | None, Parameter(group=MODEL)] = None,
    interaction: Assignments = (),
    criterion: Annotated[Criterion | None, Parameter(group=MODEL)] = None,
    lam: Annotated[float | None, Parameter(name="--lambda", group=MODEL)] = None,
    gamma: Annotated[float | None, Parameter(group=MODEL)] = None,
    max_conditions: Annotated[int | None, Parameter(group=MODEL)] = None,
    max_points: Annotated[int | None, Parameter(group=MODEL)] = None,
    max_cuts: Annotated[int | None, Parameter(group=MODEL)] = None,
    max_features: Annotated[int | None, Parameter(group=MODEL)] = None,
    time_limit: Annotated[float | None, Parameter(group=SEARCH)] = None,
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
        A support vector machine, kernel logistic regression, or the linear rule or the points card with the
        fewest errors. The first two take more than two classes. The default is svm, or logistic for
        --kernel additive.
    cost
        LABEL=V: what it costs to misclassify a true member of that class. The default is 1.
        Or `balanced`, which gives both classes the same total cost.
    prior
        LABEL=V: that class's share of the population, if the file's share differs.
    kernel
        The default, rbf, is the Gaussian kernel. With additive, each term has an effect that can be read.
    interaction
        A:B: for --kernel additive, two terms that get a joint effect. It may be repeated.
    criterion
        What tuning minimises. For svm: cv (the default), gacv, xi-alpha or span.
        For logistic: alo (the default), gacv, ran-gacv or cv.
    lam
        Fix the penalty, which is otherwise tuned.
    gamma
        Fix the kernel's width on the standardised columns, which is otherwise tuned.
    max_conditions
        The most yes/no conditions on a scorecard; the default is 5.
    max_points
        The most points for one condition; the default is 5.
    max_cuts
        At how many places a scorecard may cut a column of numbers; the default is 3, near its quartiles.
    max_features
        For --model linear: the most predictors that the rule may use.
    time_limit
        Seconds, after which the best fit so far is saved. The linear rule, if unproved, uses them all.
        The default is 60 for a scorecard, and otherwise inf.
    max_memory
        The room for kernel values; the default is 1GB. Larger problems are approximated.
    plot
        Draw the criterion and GACV along lambda in this PNG, SVG or PDF file.
    report
        Write a self-contained HTML page with the tuning, the calibration and the expected cost.
    """
    limit = read_search(math.inf if time_limit is None else time_limit, seed, jobs)
    outputs = Outputs(file, model=output, plot=plot, report=report)
    tuning: dict[str, Any] = {"kernel": kernel, "criterion": criterion, "lam": lam, "gamma": gamma}
    tuning["max_memory"] = max_memory
    tuning |= dict(zip(_CARD_LIMITS, (max_conditions, max_points, max_cuts), strict=True))
    tuning = {name: value for name, value in tuning.items() if value is not None}
    model = model or ("logistic" if kernel == "additive" else "svm")
    _check_tuning(model, tuning, plot, scheduler)
    if interaction:
        if kernel != "additive":
            raise InputError("--interaction is for --kernel additive; add that, or leave it out.")
        tuning["interactions"] = interaction
    if max_features is not None:
        if model != "linear":
            raise InputError("--max-features is for --model linear; add that, or leave it out.")
        check_max_features(max_features)
        tuning["max_features"] = max_features
    dataset = load(file, columns, reading, many_classes=model in ("svm", "logistic"))
    if (count := len(dataset.response.classes)) > 2:
        for option in (
            name for name, given in [("--cost", cost), ("--prior", prior), ("--plot", plot)] if given
        ):
            raise InputError(
                f"{option} needs two classes, and column {dataset.response.name!r} has {count}; "
                "leave it out, or set one class against the rest with --positive."
            )

    from separatrix.classify.fit import as_json, as_text, workflow
    from separatrix.classify.fit.cases import Cases

    cases = Cases.of(dataset)
    if cases.groups is not None:
        if criterion not in (None, "cv", "alo"):
            raise InputError(f"--criterion {criterion} cannot keep rows with the same --id together; use cv.")
        tell("Note: Rows with the same --id are held out together.")
    if "balanced" in cost and len(cost) > 1:
        raise InputError("--cost balanced sets the costs of both classes; give no other --cost.")
    costs = "balanced" if "balanced" in cost else _read_assignments(cost, "--cost", cases)
    priors = _read_assignments(prior, "--prior", cases)
    search: dict[str, Any] = {"n_jobs": jobs, "random_state": seed}
    search |= {} if time_limit is None else {"time_limit": limit}
    with connection(scheduler) as client, compile_notice(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if model != "scorecard":
            search |= {"client": client, "progress": sys.stderr.isatty()}
        try:
            with status_line(_SEARCHING, shown=model == "scorecard" and sys.stderr.isatty(), transient=True):
                result = workflow.fit(cases, model, costs=costs, priors=priors, **search, **tuning)
        except (InputError, MemoryError) as error:
            if not any(isinstance(text, Message) for text in error.args):
                raise
            raise InputError(reworded(error, _WORDS)) from None
    for message in dict.fromkeys(reworded(warning.message, _FLAGS) for warning in caught):
        tell(f"Warning: {message}")

    def write_plot(path: Path) -> None:
        from separatrix.classify.charts import save_path_plot

        save_path_plot(result.estimator, path)

    def write_report(path: Path) -> None:
        from separatrix.classify.fit import as_html
        from separatrix.document.source import Source

        options: dict[str, Any] = {"model": model, "cost": cost, "prior": prior}
        options |= {_FLAGS[name][2:]: value for name, value in tuning.items()}
        options |= {"time_limit": time_limit, "seed": seed, "output": output}
        as_html.page(result, Source(file, columns, reading), options).save(path)

    outputs.deliver(
        lambda: as_json.record(result) if json else as_text.lines(result),
        {"model": "; `separatrix predict` applies it."},
        model=result.save,
        plot=write_plot,
        report=write_report,
    )
    if result.interrupted:
        raise Interrupted(result)


def _check_tuning(model: str, tuning: dict[str, Any], plot: Path | None, scheduler: str | None) -> None:
    for_cards = [_FLAGS[name] for name in tuning if name in _CARD_LIMITS]
    for_kernels = [_FLAGS[name] for name in tuning if name not in _CARD_LIMITS] + ["--plot"] * bool(plot)
    if for_cards and model != "scorecard":
        raise InputError(f"{for_cards[0]} is for --model scorecard; add that, or leave it out.")
    if for_kernels and model not in ("svm", "logistic"):
        raise InputError(f"{for_kernels[0]} is for --model svm or logistic; leave it out.")
    if scheduler is not None and model == "scorecard":
        raise InputError("A scorecard is found on this machine's threads; leave --scheduler out.")
    if scheduler is not None and tuning.get("kernel") == "additive":
        raise InputError("An additive model is tuned on this machine; leave --scheduler out.")
    if tuning.get("kernel") in ("linear", "additive") and "gamma" in tuning:
        raise InputError("--gamma is for --kernel rbf or poly; leave it out.")
    for name in tuning.keys() & {"lam", "gamma"}:
        if not 1e-30 <= tuning[name] <= 1e30:
            raise InputError(f"{_FLAGS[name]} is {tuning[name]:g}; give a number above 0, or leave it out.")
    if plot is not None and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot is {str(plot)!r}; give a name that ends in .png, .svg or .pdf.")


def _read_assignments(items: tuple[str, ...], option: str, cases: "Cases") -> "dict[Label, float] | None":
    from separatrix.readers.response import find_label

    labels, target, is_prior = cases.labels, cases.dataset.response.name, option == "--prior"
    example, most, wanted = 3.0, math.inf, "a number above 0"
    if is_prior:
        example, most, wanted = 0.05, 1, "a share between 0 and 1, such as 0.05 for 5%"
    values: dict[Label, float] = {}
    for item in items:
        name, equals, number = item.rpartition("=")
        if not equals:
            other = "" if is_prior else ", or balanced"
            raise InputError(f"{option} is {item!r}; write LABEL=V, as in {labels[1]}={example:g}{other}.")
        label = labels[find_label(name.strip(), labels, target, option, cases.dataset.codes.get(target))]
        if label in values:
            raise InputError(f"{option} names {label!r} twice; give each class once.")
        try:
            values[label] = float(number)
        except ValueError:
            values[label] = math.nan
        if not 0 < values[label] < most:
            raise InputError(f"{option} is {item!r}; after the = give {wanted}.")
    if is_prior and len(values) == 2 and abs(sum(values.values()) - 1) > 1e-6:
        raise InputError(f"The shares in --prior sum to {sum(values.values()):g}, not 1; one is enough.")
    return values or None
