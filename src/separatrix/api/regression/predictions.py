"""A regression's predictions for new rows, with their intervals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from separatrix.api.regression.estimates import Estimates
from separatrix.api.regression.family import Family, read_offset
from separatrix.core.errors import InputError
from separatrix.data.coding import Coding
from separatrix.data.columns import Term
from separatrix.data.inputs import Matrix, is_frame
from separatrix.data.reading import NO_OUTCOME, read_data
from separatrix.data.resolution import BLOCK_CELLS


class Rows(NamedTuple):
    X: Matrix
    offset: np.ndarray | float
    index: Any


def read_rows(family: Family, X: Any, offset: Any) -> Rows:
    """Without `X`, the rows of the fit."""
    fitted = family.design
    if X is None:
        if offset is not None:
            raise InputError("offset belongs to new rows; give X too, or neither for the fitted rows.")
        return Rows(
            fitted.matrix, 0.0 if family.offset is None else family.offset, fitted.labels(fitted.rows)
        )
    if offset is None and family.offset is not None:
        raise InputError("The model was fitted with an offset; give offset for these rows too.")
    coding = fitted.coding
    if coding is None and is_frame(X) and fitted.names != [f"x{j}" for j in range(len(fitted.names))]:
        coding = Coding(tuple(map(Term, fitted.names)))
    coding = coding and replace(coding, fit_intercept=fitted.fit_intercept)
    data = read_data(X, NO_OUTCOME, missing=None, coding=coding, offset=offset)
    design, given = data.design, read_offset(data)
    if len(design.names) != len(fitted.names):
        raise InputError(
            f"X has {len(design.names)} columns, and the model was fitted to {len(fitted.names)}; "
            "give those, with none for the intercept."
        )
    return Rows(design.matrix, 0.0 if given is None else given, design.labels(design.rows))


def means(estimates: Estimates, rows: Rows) -> pd.Series:
    family = estimates.family
    predictor = np.concatenate([estimates.fit.estimates(block) for block in _contrasts(estimates, rows.X)])
    if len(unsettled := np.flatnonzero(np.isnan(predictor))):
        predictor[unsettled] = family.limits_at(rows.X[unsettled])
    return pd.Series(family.inverse_link(predictor + rows.offset), rows.index, name=family.mean)


def with_limits(estimates: Estimates, rows: Rows, alpha: float, *, wald: bool) -> pd.DataFrame:
    """A row whose linear predictor has no finite estimate gets the widest interval."""
    parts = []
    for block in _contrasts(estimates, rows.X):
        is_finite = np.isfinite(estimates.fit.standard_errors(block))
        parts.append(np.tile([-np.inf, np.inf], (len(block), 1)))
        parts[-1][is_finite] = estimates.intervals(block[is_finite], alpha, wald=wald)
    lower, upper = estimates.family.inverse_link(np.concatenate(parts).T + rows.offset)
    return means(estimates, rows).to_frame().assign(lower=lower, upper=upper)


def _contrasts(estimates: Estimates, X: Matrix) -> Iterator[np.ndarray]:
    step = 1 + BLOCK_CELLS // len(estimates.kept)
    for start in range(0, X.shape[0], step):
        yield estimates.family.contrasts_at(X[start : start + step])[:, estimates.kept]
