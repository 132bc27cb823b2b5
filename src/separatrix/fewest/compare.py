"""Compare the paper's methods with our own search on one table, as in the paper's Tables 1 and 2."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from separatrix.core.errors import Interrupted
from separatrix.fewest.counts import min_errors
from separatrix.fewest.paper import options as methods
from separatrix.fewest.paper.trial import TooLarge
from separatrix.fewest.results import ErrorBounds
from separatrix.readers.dataset import Dataset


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


class Comparison(NamedTuple):
    dataset: Dataset
    runs: list[MethodRun]
    interrupted: bool

    @property
    def baseline(self) -> float | None:
        return next((run.result.baseline for run in self.runs if run.result), None)


def compare(
    dataset: Dataset, watch: Callable[[], AbstractContextManager[Any]] = nullcontext, **options: Any
) -> Comparison:
    """Run each method with these `options` of `min_errors`, inside a `watch()` that gives its `progress`.

    After Ctrl-C the runs so far are returned, if there are any.
    """
    X, response, runs = dataset.X, dataset.response, []
    options |= {"sample_weight": response.weights, "fit_intercept": dataset.design.fit_intercept}
    try:
        warm_up()
    except Interrupted:  # its result is not about these data
        raise KeyboardInterrupt from None
    for entry in [*paper_methods(X.shape[1]), MethodSetting("auto", "", "auto")]:
        try:
            with watch() as progress:
                result = min_errors(
                    X, response.positive, method=entry.method, progress=progress or False, **options
                )
            runs.append(MethodRun(entry, result))
        except TooLarge as error:
            runs.append(MethodRun(entry, None, str(error)))
        except KeyboardInterrupt as stop:
            if isinstance(stop, Interrupted):
                runs.append(MethodRun(entry, stop.result))
            if not runs:
                raise
            return Comparison(dataset, runs, interrupted=True)
    return Comparison(dataset, runs, interrupted=False)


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
