"""The fewest errors against the number of columns that a rule may use."""

from dataclasses import replace
from typing import Any

import pandas as pd

from separatrix.core.errors import InputError, Interrupted
from separatrix.fewest.counts import min_errors
from separatrix.fewest.results import ErrorBounds


def error_curve(X: Any, y: Any = None, *, max_features: int, **options: Any) -> pd.DataFrame:
    """Run `min_errors` for rules on at most 1, 2, ..., `max_features` columns.

    The other arguments are those of `min_errors`; `time_limit` and `max_rounds` apply to each size.
    The curve ends early where it reaches all the columns.

    Returns
    -------
    DataFrame
        A row for each size, with `lower`, `upper`, `is_optimal`, the `features` that the best rule uses,
        and the whole `result`. On Ctrl-C, the rows so far are the `result` of `Interrupted`.
    """
    if max_features is None:
        raise InputError("max_features is None; give a whole number of columns, 1 or more.")
    unsearched = min_errors(
        X, y, max_features=max_features, **{**options, "time_limit": 0, "progress": False}
    )
    results: list[ErrorBounds] = []
    for size in range(1, min(max_features, len(unsearched.coef)) + 1):
        try:
            results.append(no_worse(min_errors(X, y, max_features=size, **options), results))
        except Interrupted as stop:
            raise Interrupted(_table([*results, no_worse(stop.result, results)])) from None
    return _table(results)


def no_worse(result: ErrorBounds, shorter: list[ErrorBounds]) -> ErrorBounds:
    """A search that was cut short may miss a rule that the one before it found."""
    if not shorter or shorter[-1].upper >= result.upper:
        return result
    best, proof = shorter[-1], result.certificate
    if proof and best.certificate:
        proof = replace(proof, upper=best.certificate.upper, coef=best.coef.copy(), intercept=best.intercept)
    return replace(
        best,
        lower=result.lower,
        is_optimal=bool(proof and proof.lower == proof.upper)
        or (isinstance(best.upper, int) and result.lower == best.upper),
        elapsed=result.elapsed,
        history=(*result.history, (result.elapsed, result.lower, best.upper)),
        certificate=proof,
        max_features=result.max_features,
    )


def _table(results: list[ErrorBounds]) -> pd.DataFrame:
    rows = [
        (r.lower, r.upper, r.is_optimal, tuple(r.feature_names[j] for j in r.coef.nonzero()[0]), r)
        for r in results
    ]
    return pd.DataFrame(
        rows,
        pd.RangeIndex(1, len(rows) + 1, name="max_features"),
        ["lower", "upper", "is_optimal", "features", "result"],
    )
