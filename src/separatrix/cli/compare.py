"""`separatrix compare`: one row of the n_co paper's Tables 1 and 2, with our own bounds beside it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import separatrix as sx
from separatrix.cli.arguments import (
    NO_COLUMNS,
    USUAL_READING,
    Columns,
    DataFile,
    Jobs,
    Json,
    Reading,
    Seconds,
    Seed,
    load,
    read_search,
)
from separatrix.cli.progress import compile_notice, live_bounds
from separatrix.cli.terminal import show, show_json
from separatrix.core.errors import Interrupted
from separatrix.core.text import amount

if TYPE_CHECKING:
    from separatrix.api.results import ErrorBounds
    from separatrix.files.dataset import Dataset
    from separatrix.workflows.compare import MethodSetting


class _Outcome(NamedTuple):
    entry: "MethodSetting"
    result: "ErrorBounds | None"
    refusal: str | None = None


def compare(
    file: DataFile,
    /,
    *,
    columns: Columns = NO_COLUMNS,
    time_limit: Seconds = 10,
    seed: Seed = 0,
    jobs: Jobs = -1,
    json: Json = False,
    reading: Reading = USUAL_READING,
) -> None:
    """Count and time the methods of Christmann, Fischer and Joachims, beside the search of `analyze`.

    Parameters
    ----------
    time_limit
        Seconds for each method, not counting reading and compiling; inf lets each run to its end.
    """
    limit = read_search(time_limit, seed, jobs)
    dataset = load(file, columns, reading)

    from separatrix.workflows.compare import MethodSetting, paper_methods, warm_up

    outcomes: list[_Outcome] = []
    interruption = None
    try:
        with compile_notice():
            warm_up()
            for entry in [*paper_methods(dataset.X.shape[1]), MethodSetting("auto", "", "auto")]:
                _add_outcome(outcomes, dataset, entry, limit, seed, jobs)
    except KeyboardInterrupt:
        if not outcomes:
            raise KeyboardInterrupt from None
        interruption = Interrupted(outcomes[-1].result)

    if json:
        show_json(_record(dataset, outcomes, interrupted=interruption is not None))
    else:
        show(_text(dataset, outcomes, interrupted=interruption is not None))
    if interruption is not None:
        raise interruption


def _add_outcome(
    outcomes: list[_Outcome],
    dataset: "Dataset",
    entry: "MethodSetting",
    limit: float | None,
    seed: int,
    jobs: int,
) -> None:
    from separatrix.solvers.paper.trial import TooLarge

    try:
        with live_bounds(limit) as progress:
            result = sx.min_errors(
                dataset.X,
                dataset.response.positive,
                sample_weight=dataset.response.weights,
                fit_intercept=dataset.design.fit_intercept,
                method=entry.method,
                time_limit=limit,
                n_jobs=jobs,
                random_state=seed,
                progress=progress or False,
            )
        outcomes.append(_Outcome(entry, result))
    except TooLarge as error:
        outcomes.append(_Outcome(entry, None, str(error)))
    except Interrupted as stop:
        outcomes.append(_Outcome(entry, stop.result))
        raise


def _is_finished(result: "ErrorBounds") -> bool:
    return bool(result.details.get("finished", result.is_optimal))


def _baseline(outcomes: list[_Outcome]) -> float | None:
    return next((outcome.result.baseline for outcome in outcomes if outcome.result), None)


def _record(dataset: "Dataset", outcomes: list[_Outcome], *, interrupted: bool) -> dict[str, Any]:
    from separatrix.report.records import data_record

    return {
        "data": data_record(dataset),
        "baseline": _baseline(outcomes),
        "methods": [
            {
                "method": entry.name,
                "options": {} if entry.name == "auto" else asdict(entry.method),
                "lower": result and result.lower,
                "upper": result and result.upper,
                "is_optimal": result and bool(result.is_optimal),
                "elapsed": result and result.elapsed,
                "finished": bool(result and _is_finished(result)),
                "refusal": refusal,
            }
            for entry, result, refusal in outcomes
        ],
        "interrupted": interrupted,
    }


def _text(dataset: "Dataset", outcomes: list[_Outcome], *, interrupted: bool) -> list[str]:
    from separatrix.report import wording

    cells = [("Method", "Errors", "Seconds", "")]
    for entry, result, _ in outcomes:
        label = f"{entry.name}, {entry.setting}" if entry.setting else entry.name
        if result is None:
            cells.append((label, "-", "-", "the data are past its limit"))
        else:
            cells.append((label, amount(result.upper), f"{result.elapsed:.2f}", _remark(entry.name, result)))
    if (baseline := _baseline(outcomes)) is not None:
        cells.append(("L_max", amount(baseline), "", "always predicting the larger class"))
    first, second, third = (max(len(row[k]) for row in cells) for k in range(3))
    table = [f"{a:<{first}}  {b:>{second}}  {c:>{third}}  {d}".rstrip() for a, b, c, d in cells]

    ending = []
    if interrupted:
        ending = ["Interrupted; any methods that follow were not run."]
    elif any(result and not _is_finished(result) for _, result, _ in outcomes):
        ending = ["A longer --time-limit lets the unfinished ones go on."]
    return wording.paragraphs(wording.about_data(dataset), table, ending)


def _remark(name: str, result: "ErrorBounds") -> str:
    if name not in ("auto", "enumeration"):
        return "" if _is_finished(result) else "unfinished"
    if result.is_optimal:
        return "proved"
    return f"{'unfinished; ' * (not _is_finished(result))}no rule makes fewer than {amount(result.lower)}"
