"""How exact a formula's computed columns are."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError

from separatrix.table.inputs import EPS, FINEST

COARSEST_EPS = float(np.finfo(np.float16).eps)
JUMP = 0.01  # a change of this share of a column's magnitude comes from a step, as in a comparison


def inherited_eps(matrix: Any, frame: pd.DataFrame, coarse: dict[str, float], context: Any) -> pd.Series:
    """The share by which each column of `matrix` moves as the `coarse` variables move by their eps.

    It is a power of two, so that every processor gives the same.
    """
    spec, shares = matrix.model_spec, pd.Series(0.0, matrix.columns)
    for name, eps in coarse.items():
        terms = [term for term in spec.terms if any(name in factor.expr for factor in term.factors)]
        nudged = frame.assign(**{name: (frame[name] * (1 + eps)).clip(frame[name].min(), frame[name].max())})
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            moved = pd.DataFrame()
            with suppress(FormulaicError):  # a spline may refuse what lies beyond its bounds
                moved = spec.subset(terms).get_model_matrix(nudged, context=context).astype(float)
        values = matrix[moved.columns].astype(float)
        change, size = (moved - values).abs(), values.abs()
        share = change.where(change < JUMP * size.max(), 0).mean() / size.mean()
        shares = shares.add(share.fillna(0), fill_value=0)
    return np.exp2(np.log2(shares.clip(EPS, COARSEST_EPS)).round())


def with_ties_restored(values: np.ndarray) -> np.ndarray:
    """Values that differ by less than the finest resolution, made equal.

    Whether log(2) - log(1) equals log(6) - log(3) depends on the processor, and a proof merges equal rows.
    """
    distinct, at = np.unique(values, return_inverse=True)
    is_first = np.diff(distinct, prepend=-np.inf) > FINEST * np.median(np.abs(distinct - np.median(distinct)))
    return distinct[is_first][is_first.cumsum() - 1][at]
