"""`separatrix fit`: tune a classifier, say how well it should do, and save it."""

import math
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

import separatrix as sx
from separatrix.cli.arguments import (
    NO_COLUMNS,
    OUTPUT,
    SEARCH,
    USUAL_READING,
    Columns,
    DataFile,
    DropUnlabelled,
    Jobs,
    Json,
    Reading,
    Scheduler,
    Seed,
    connection,
    read_search,
)
from separatrix.cli.outputs import Outputs, page
from separatrix.cli.progress import compile_notice
from separatrix.cli.source import Source
from separatrix.core.atomic import atomic_write
from separatrix.core.errors import InputError, Interrupted, mention
from separatrix.core.progress import status_line
from separatrix.document.blocks import Block, Code, Section

if TYPE_CHECKING:
    from separatrix.table.data import Data

MODEL = Group("Model", sort_key=1.5)
Assignments = Annotated[
    tuple[str, ...], Parameter(group=MODEL, show_default=False, allow_leading_hyphen=True)
]
Criterion = Literal["cv", "gacv", "xi-alpha", "span", "alo", "ran-gacv"]
_SEARCHING = "Searching for the best card (Ctrl-C to stop)"
_CARD_OPTIONS = ("objective", "max_conditions", "max_points", "max_cuts", "monotone", "require")
_ESTIMATORS = {
    "svm": "TunedSVC",
    "logistic": "TunedKernelLogistic",
    "linear": "MinErrorClassifier",
    "scorecard": "ScorecardClassifier",
}


def fit(
    file: DataFile,
    /,
    *,
    output: Annotated[
        Path, Parameter(group=OUTPUT, help="The model file to write, for `separatrix predict`.")
    ],
    columns: Columns = NO_COLUMNS,
    drop_unlabelled: DropUnlabelled = False,
    model: Annotated[Literal["svm", "logistic", "linear", "scorecard"] | None, Parameter(group=MODEL)] = None,
    cost: Assignments = (),
    prior: Assignments = (),
    min_sensitivity: Annotated[float | None, Parameter(group=MODEL)] = None,
    kernel: Annotated[Literal["rbf", "linear", "poly", "additive"] | None, Parameter(group=MODEL)] = None,
    interaction: Assignments = (),
    criterion: Annotated[Criterion | None, Parameter(group=MODEL)] = None,
    lam: Annotated[float | None, Parameter(name="--lambda", group=MODEL)] = None,
    gamma: Annotated[float | None, Parameter(group=MODEL)] = None,
    objective: Annotated[Literal["auto", "errors", "risk"] | None, Parameter(group=MODEL)] = None,
    monotone: Assignments = (),
    require: Assignments = (),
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
    sql: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Fit a classifier that tunes itself, estimate its error on new data, and save it.

    Parameters
    ----------
    model
        The default, logistic, is kernel logistic regression. svm is a support vector machine, whose file
        holds training rows. Both take up to 50 classes. linear is the rule with the fewest errors, and
        scorecard is a points card.
    cost
        LABEL=V: what it costs to misclassify a true member of that class. The default is 1.
        Or TRUE:PREDICTED=V, for one kind of error. Or `balanced`, which gives all classes the same total
        cost. Here and in --prior, a value label's code may stand for it.
    prior
        LABEL=V: that class's share of the population, if the file's share differs.
    min_sensitivity
        For svm or logistic with two classes: the least share of the positive class to find, such as 0.9.
    kernel
        For svm or logistic. The default, rbf, is the Gaussian kernel. With additive, each term has an effect
        that can be read; that is for logistic, and takes no --scheduler.
    interaction
        A:B: for --kernel additive, two terms that get a joint effect. It may be repeated.
    criterion
        What tuning minimises. For svm: cv (the default), gacv, xi-alpha or span.
        For logistic: alo (the default), gacv, ran-gacv or cv.
    lam
        For svm or logistic: fix the penalty, which is otherwise tuned.
    gamma
        For svm or logistic: fix the kernel's width, which is otherwise tuned. The columns are then
        only standardised.
    objective
        What a scorecard minimises: its errors, or the log loss of its risks. The default, auto, is risk if
        a class has under a fifth of the weight, after costs and priors.
    monotone
        COLUMN=1 if a scorecard's risk may only rise with that column, COLUMN=-1 if it may only fall, and
        COLUMN=0 if both of its ends may have points. It may be repeated.
    require
        A column that must have a condition on the scorecard. It may be repeated.
    max_conditions
        The most yes/no conditions on a scorecard; the default is 5.
    max_points
        The most points for one condition of a scorecard; the default is 5.
    max_cuts
        At how many places a scorecard may cut a column of numbers. By default, near its quartiles and
        where the outcome changes in a tail.
    max_features
        For --model linear: the most predictors that the rule may use. Each fold chooses its own.
    time_limit
        Seconds, after which the best fit so far is saved. The fit has half, and the folds that estimate its
        error have the rest. The linear rule, if unproved, uses them all.
        The default is 60 for a scorecard, and otherwise inf.
    max_memory
        The room for kernel values; the default is 1GB. Larger problems are approximated.
    plot
        For svm or logistic with two classes: draw the criterion and GACV along the penalty lambda in this
        PNG, SVG or PDF file.
    report
        Write a self-contained HTML page with the tuning, the calibration and the expected cost.
    sql
        Write a scorecard as an SQL query, on a table that is named as the file is.
    """
    limit = read_search(math.inf if time_limit is None else time_limit, seed, jobs)
    outputs = Outputs(file, model=output, plot=plot, report=report, SQL=sql)
    tuning: dict[str, Any] = {"kernel": kernel, "criterion": criterion, "lam": lam, "gamma": gamma}
    tuning |= {"max_memory": max_memory, "min_sensitivity": min_sensitivity}
    tuning |= dict(
        zip(
            _CARD_OPTIONS,
            (objective, max_conditions, max_points, max_cuts, monotone or None, require or None),
            strict=True,
        )
    )
    tuning = {name: value for name, value in tuning.items() if value is not None}
    model = model or ("svm" if criterion in ("xi-alpha", "span") else "logistic")
    _check_tuning(model, tuning, plot, scheduler)
    if interaction:
        if kernel != "additive":
            raise InputError("--interaction is for --kernel additive; add that, or leave it out.")
        tuning["interactions"] = interaction
    if max_features is not None:
        if model != "linear":
            raise InputError("--max-features is for --model linear; add that, or leave it out.")
        tuning["max_features"] = max_features
    if sql and model != "scorecard":
        raise InputError("--sql is for --model scorecard; add that, or leave it out.")
    if "balanced" in cost and len(cost) > 1:
        raise InputError("--cost balanced sets the costs of all classes; give no other --cost.")

    from separatrix.table.reading import read_data

    source = Source(file, columns, reading)
    X, y, options = source.call(groups=None)
    if drop_unlabelled and not columns.drop_missing:
        options["missing"] = "drop-unlabelled"
    data = read_data(X, y, fills=True, **options)
    if model in ("linear", "scorecard") or plot:
        data.sample()  # which refuses more than two classes
    if data.design.coding:
        data.design.coding.to_record()  # a formula that cannot be saved is refused before the work
    costs = "balanced" if "balanced" in cost else _read_assignments(cost, "--cost", data)
    settings: dict[str, Any] = {
        "costs": costs,
        "priors": _read_assignments(prior, "--prior", data),
        "n_jobs": jobs,
        "random_state": seed,
    }
    settings |= {} if time_limit is None else {"time_limit": limit}
    directions = {"monotone": _read_directions(monotone)} if monotone else {}
    with connection(scheduler) as client, compile_notice():
        settings |= {} if model == "scorecard" else {"client": client, "progress": sys.stderr.isatty()}
        with status_line(_SEARCHING, shown=model == "scorecard" and sys.stderr.isatty(), transient=True):
            estimator = _fitted(getattr(sx, _ESTIMATORS[model])(**settings, **tuning | directions), data)

    def write_plot(path: Path) -> None:
        from separatrix.kernels.charts import save_path_plot

        save_path_plot(estimator, path)

    def write_sql(path: Path) -> None:
        query = estimator.to_sql("data" if file == "-" else Path(file).name.partition(".")[0])
        with atomic_write(path) as stream:
            stream.write(query.encode())

    given = {
        "drop_unlabelled": drop_unlabelled or None,
        "model": model,
        "cost": cost,
        "prior": prior,
        **{mention(name)[2:]: value for name, value in tuning.items()},
    }
    reproduction: list[Block] = [
        f"This command repeats the fit{'' if time_limit is None else ', as far as the time limit lets it'}:",
        Code([source.command(["fit"], given | {"time_limit": time_limit, "seed": seed, "output": output})]),
        "This one applies the model to a file of new rows:",
        Code([Source("new.csv", NO_COLUMNS, USUAL_READING).command(["predict", str(output)], {})]),
    ]
    outputs.deliver(
        estimator.to_json if json else lambda: str(estimator.summary()),
        {"model": "; `separatrix predict` applies it."},
        model=estimator.save,
        plot=write_plot,
        SQL=write_sql,
        report=page(estimator, Section("Reproduce and apply", reproduction)),
    )
    if estimator._is_interrupted:
        raise Interrupted(estimator)


def _fitted(estimator: Any, data: "Data") -> Any:
    """With its held-out figures. The fit has half of a time limit, and the folds have what it leaves."""
    from separatrix.classify.base import cross_validate, interruption
    from separatrix.classify.folds import FOLDS
    from separatrix.core.clock import Clock

    limit, parameters = estimator.time_limit, estimator.get_params()
    clock = Clock(limit)
    if "max_cuts" in parameters:  # a card runs its own folds
        estimator.set_params(cv=FOLDS)
    elif limit is not None:
        estimator.set_params(time_limit=limit / 2)
    if "max_rounds" in parameters:  # a time limit replaces that budget
        estimator.set_params(
            fit_intercept=data.design.fit_intercept, **({} if limit is None else {"max_rounds": None})
        )
    try:
        cross_validate(estimator.fit(data), clock)
    except Interrupted:
        interruption(estimator)
    except MemoryError as error:
        if "--max-memory" not in str(error):
            raise
        raise InputError(str(error)) from None
    return estimator


def _check_tuning(model: str, tuning: dict[str, Any], plot: Path | None, scheduler: str | None) -> None:
    for_cards = [mention(name) for name in tuning if name in _CARD_OPTIONS]
    for_kernels = [mention(name) for name in tuning if name not in _CARD_OPTIONS] + (
        ["--plot"] if plot else []
    )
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
            raise InputError(f"{mention(name)} is {tuning[name]:g}; give a number above 0, or leave it out.")


def _read_directions(items: tuple[str, ...]) -> dict[str, int]:
    pairs = [item.rpartition("=") for item in items]
    for item, (name, _, direction) in zip(items, pairs, strict=True):
        if not name or direction.strip() not in ("1", "+1", "-1", "0"):
            raise InputError(f"--monotone is {item!r}; write COLUMN=1, COLUMN=-1 or COLUMN=0.")
    return {name.strip(): int(direction) for name, _, direction in pairs}


def _read_assignments(items: tuple[str, ...], option: str, data: "Data") -> dict[Any, Any] | None:
    """A number for each label that is named; or, if costs name a pair, a dict for each true label."""
    from separatrix.table.description import Description
    from separatrix.table.levels import find_label

    described, is_prior = Description(data), option == "--prior"
    labels = described.classes if items else []

    def find(name: str) -> Any:
        return labels[
            find_label(name.strip(), labels, f"column {described.target!r}", option, data.outcome.codes)
        ]

    def named(name: str) -> tuple[Any, ...]:
        """One label, or two on either side of a colon. A label may have colons of its own."""
        halves = [
            (name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == ":" and not is_prior
        ]
        *earlier, last = [(name,), *halves]
        for parts in earlier:
            with suppress(InputError):
                return tuple(map(find, parts))
        return tuple(map(find, last))

    example, most, wanted = 3.0, math.inf, "a number above 0"
    if is_prior:
        example, most, wanted = 0.05, 1, "a share between 0 and 1, such as 0.05 for 5%"
    values: dict[tuple[Any, ...], float] = {}
    for item in items:
        name, equals, number = item.rpartition("=")
        if not equals:
            other = "" if is_prior else ", or balanced"
            raise InputError(f"{option} is {item!r}; write LABEL=V, as in {labels[1]}={example:g}{other}.")
        if (key := named(name)) in values:
            raise InputError(f"{option} names {':'.join(map(repr, key))} twice; give each class once.")
        try:
            values[key] = float(number)
        except ValueError:
            values[key] = math.nan
        if not (0 < values[key] < most or (len(key) == 2 and values[key] == 0)):
            raise InputError(f"{option} is {item!r}; after the = give {wanted}.")
    if is_prior and values and len(values) == len(labels) and abs(sum(values.values()) - 1) > 1e-6:
        cure = "one is enough" if len(labels) == 2 else "leave one out"
        raise InputError(f"The shares in --prior sum to {sum(values.values()):g}, not 1; {cure}.")
    if all(len(key) == 1 for key in values):
        return {key[0]: value for key, value in values.items()} or None
    return {
        true: {
            other: values.get((true, other), values.get((true,), 1.0) * (true != other)) for other in labels
        }
        for true in labels
    }
