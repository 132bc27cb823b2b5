"""Compare the paper's methods with our own search on one table, as in the paper's Tables 1 and 2."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.errors import Interrupted, mention
from separatrix.core.text import amount
from separatrix.document.blocks import Document, Section, Table
from separatrix.document.result import Result
from separatrix.fewest.counts import min_errors
from separatrix.fewest.paper import options as methods
from separatrix.fewest.paper.trial import TooLarge
from separatrix.fewest.results import ErrorBounds
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.design import Design


class MethodSetting(NamedTuple):
    name: str  # as the `method` of `min_errors` takes it
    setting: str
    method: Any


class MethodRun(NamedTuple):
    entry: MethodSetting
    result: ErrorBounds | None
    refusal: str | None = None  # why there is no result

    @property
    def is_finished(self) -> bool:
        return bool(self.result and self.result.details.get("finished", self.result.is_optimal))

    def cells(self) -> tuple[str, str, str, str]:
        entry, result, _ = self
        label = f"{entry.name}, {entry.setting}" if entry.setting else entry.name
        if result is None:
            return label, "-", "-", "the data are past its limit"
        remarks = [] if self.is_finished else ["unfinished"]
        if entry.name in ("auto", "enumeration"):
            remarks = (
                ["proved"]
                if result.is_optimal
                else [*remarks, f"no rule makes fewer than {amount(result.lower)}"]
            )
        return label, amount(result.upper), f"{result.elapsed:.2f}", "; ".join(remarks)

    def record(self) -> dict[str, Any]:
        entry, result, refusal = self
        return {
            "method": entry.name,
            "options": {} if entry.name == "auto" else asdict(entry.method),
            **{
                name: result and getattr(result, name) for name in ("lower", "upper", "is_optimal", "elapsed")
            },
            "finished": self.is_finished,
            "refusal": refusal,
        }


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    data: Description
    runs: list[MethodRun]
    interrupted: bool

    @property
    def baseline(self) -> float | None:
        return next((run.result.baseline for run in self.runs if run.result), None)

    def _document(self, full: bool) -> Document:
        rows, ending = [("Method", "Errors", "Seconds", ""), *(run.cells() for run in self.runs)], ""
        if self.baseline is not None:
            rows.append(("L_max", amount(self.baseline), "", "always predicting the larger class"))
        if self.interrupted:
            ending = "Interrupted; any methods that follow were not run."
        elif any(run.result and not run.is_finished for run in self.runs):
            ending = f"A longer {mention('time_limit')} lets the unfinished ones go on."
        methods = Section("The methods", [Table(rows, wraps=True, indented=False), ending])
        return Document(self.data.title("The paper's methods", "on"), [self.data.section(full), methods])

    def _record(self) -> dict[str, Any]:
        methods = [run.record() for run in self.runs]
        return {
            "data": self.data.record(),
            "baseline": self.baseline,
            "methods": methods,
            "interrupted": self.interrupted,
        }


def compare(
    data: Data, watch: Callable[[], AbstractContextManager[Any]] = nullcontext, **options: Any
) -> Comparison:
    """Run each method with these `options` of `min_errors`, inside a `watch()` that gives its `progress`.

    After Ctrl-C the runs so far are returned, if there are any.
    """
    sample, described, runs = data.sample(), Description(data), []
    X = Design(sample.X, data.design.names, np.arange(len(sample.weights)), given_eps=sample.eps)
    options |= {"sample_weight": sample.weights, "fit_intercept": data.design.fit_intercept}
    try:
        warm_up()
    except Interrupted:  # its result is not about these data
        raise KeyboardInterrupt from None
    for entry in [*paper_methods(sample.X.shape[1]), MethodSetting("auto", "", "auto")]:
        try:
            with watch() as progress:
                result = min_errors(
                    X, sample.positive, method=entry.method, progress=progress or False, **options
                )
            runs.append(MethodRun(entry, result))
        except TooLarge as error:
            runs.append(MethodRun(entry, None, str(error)))
        except KeyboardInterrupt as stop:
            if isinstance(stop, Interrupted):
                runs.append(MethodRun(entry, stop.result))
            if not runs:
                raise
            return Comparison(described, runs, interrupted=True)
    return Comparison(described, runs, interrupted=False)


def paper_methods(columns: int) -> list[MethodSetting]:
    """The paper's methods with its settings, for data with that many columns beside the intercept."""
    share = max(1, columns)
    return [
        MethodSetting("projections", "10,000 subsamples", methods.Projections(10_000)),
        MethodSetting("mle", "", methods.MLE()),
        MethodSetting("heuristic", "L = 1,000", methods.Heuristic(1000)),
        MethodSetting("heuristic", "L = 10,000", methods.Heuristic(10_000)),
        MethodSetting("svm", f"C = 1e3/{share}", methods.SVM(1e3 / share)),
        MethodSetting("svm", f"C = 1e5/{share}", methods.SVM(1e5 / share)),
        MethodSetting("enumeration", "", methods.Enumeration()),
    ]


def warm_up() -> None:
    """Load the compiled kernels, so that the first method to be timed does not pay for the others."""
    X = np.cos(np.arange(60.0) ** 2).reshape(20, 3)
    for method in (methods.Projections(50), "mle", "svm", "enumeration", "auto"):
        min_errors(X, np.arange(20) % 2, method=method, n_jobs=1)
