"""The views of a `Comparison`."""

from dataclasses import asdict
from typing import Any

from separatrix.core.text import amount
from separatrix.document.dataset import about_data, data_record
from separatrix.document.layout import paragraphs
from separatrix.fewest.compare import Comparison, MethodRun


def record(comparison: Comparison) -> dict[str, Any]:
    return {
        "data": data_record(comparison.dataset),
        "baseline": comparison.baseline,
        "methods": [_run_record(run) for run in comparison.runs],
        "interrupted": comparison.interrupted,
    }


def _run_record(run: MethodRun) -> dict[str, Any]:
    entry, result, refusal = run
    return {
        "method": entry.name,
        "options": {} if entry.name == "auto" else asdict(entry.method),
        "lower": result and result.lower,
        "upper": result and result.upper,
        "is_optimal": result and bool(result.is_optimal),
        "elapsed": result and result.elapsed,
        "finished": run.is_finished,
        "refusal": refusal,
    }


def lines(comparison: Comparison) -> list[str]:
    cells = [("Method", "Errors", "Seconds", ""), *map(_cells, comparison.runs)]
    if comparison.baseline is not None:
        cells.append(("L_max", amount(comparison.baseline), "", "always predicting the larger class"))
    first, second, third = (max(len(row[k]) for row in cells) for k in range(3))
    table = [f"{a:<{first}}  {b:>{second}}  {c:>{third}}  {d}".rstrip() for a, b, c, d in cells]

    ending = []
    if comparison.interrupted:
        ending = ["Interrupted; any methods that follow were not run."]
    elif any(run.result and not run.is_finished for run in comparison.runs):
        ending = ["A longer --time-limit lets the unfinished ones go on."]
    return paragraphs(about_data(comparison.dataset), table, ending)


def _cells(run: MethodRun) -> tuple[str, str, str, str]:
    entry, result, _ = run
    label = f"{entry.name}, {entry.setting}" if entry.setting else entry.name
    if result is None:
        return label, "-", "-", "the data are past its limit"
    remarks = [] if run.is_finished else ["unfinished"]
    if entry.name in ("auto", "enumeration"):
        remarks = (
            ["proved"]
            if result.is_optimal
            else [*remarks, f"no rule makes fewer than {amount(result.lower)}"]
        )
    return label, amount(result.upper), f"{result.elapsed:.2f}", "; ".join(remarks)
