"""A regression's predictions for new rows, with their intervals."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from separatrix.core.errors import InputError
from separatrix.core.memory import BLOCK_CELLS
from separatrix.core.text import counted, series
from separatrix.regression.estimates import Estimates
from separatrix.regression.family import Classes, Family, read_offset
from separatrix.stored.archive import reals
from separatrix.table.coding import Coding
from separatrix.table.columns import Term
from separatrix.table.inputs import Matrix, column_names, index_of, is_frame
from separatrix.table.matrices import dense
from separatrix.table.reading import NO_OUTCOME, read_data


class Rows(NamedTuple):
    X: Matrix
    offset: np.ndarray | float
    index: Any


class Dependences(NamedTuple):
    """How the aliased columns follow from the others, in the rows of a fit. The fields are stored keys."""

    aliased: np.ndarray  # (columns,) a mask
    centre: np.ndarray
    sizes: np.ndarray
    combinations: np.ndarray  # (other columns, aliased ones)
    slack: np.ndarray  # (aliased,) how far from its combination a column may lie

    @classmethod
    def of(cls, estimates: Estimates) -> "Dependences | None":
        family = estimates.family
        if not (aliased := ~np.isin(np.arange(len(family.design.names)), estimates.columns)).any():
            return None
        X = dense(family.design.matrix)[family.totals > 0]
        centre = X.mean(axis=0) * family.design.fit_intercept
        sizes = np.abs(X - centre).max(axis=0)
        X = (X - centre) / (sizes := np.where(sizes > 0, sizes, 1.0))
        combinations = np.linalg.lstsq(X[:, ~aliased], X[:, aliased])[0]
        rounding = np.abs(X[:, aliased] - X[:, ~aliased] @ combinations).max(axis=0)
        is_absorbed = rounding > 1e-4  # by the strata, so that it follows from no other column
        return cls(
            aliased,
            centre,
            sizes,
            combinations * ~is_absorbed,
            np.where(is_absorbed, 2, 1e-8 + 10 * rounding),
        )

    @classmethod
    def from_record(cls, record: dict[str, Any], columns: int) -> "Dependences":
        count = int(np.count_nonzero(aliased := reals(record, "aliased", columns) > 0))
        shapes = [[columns], [columns], [columns - count, count], [count]]
        return cls(
            aliased,
            *(reals(record, name, *shape) for name, shape in zip(cls._fields[1:], shapes, strict=True)),
        )

    def differs(self, X: Matrix, base: np.ndarray | None = None) -> np.ndarray:
        """(rows, aliased) where a column is not its combination; or its difference from `base` is not."""
        scaled = (dense(X) - (self.centre if base is None else base)) / self.sizes
        gaps = np.abs(scaled[:, self.aliased] - scaled[:, ~self.aliased] @ self.combinations)
        slack = self.slack if base is None else self.slack.clip(max=1e-3)
        return gaps > slack * np.abs(scaled).max(axis=1, initial=1, keepdims=True)


def read_rows(family: Family, X: Any, offset: Any, *, shifted: bool = True) -> Rows:
    """Without `X`, the rows of the fit. Unless `shifted`, they need no offset."""
    fitted = family.design
    if X is None:
        if offset is not None:
            raise InputError("offset belongs to new rows; give X too, or neither for the fitted rows.")
        return Rows(
            fitted.matrix, 0.0 if family.offset is None else family.offset, fitted.places.labels(fitted.rows)
        )
    coding, index = fitted.coding, index_of(X)
    if fitted.recode is not None and is_frame(X) and not set(fitted.names) <= set(column_names(X)):
        X = fitted.recode(X).set_axis(index)
    if coding is None and is_frame(X) and fitted.names != [f"x{j}" for j in range(len(fitted.names))]:
        coding = Coding(tuple(map(Term, fitted.names)))
    coding = coding and replace(coding, fit_intercept=fitted.fit_intercept)
    data = read_data(X, NO_OUTCOME, missing=None, coding=coding, offset=offset)
    design, given = data.design, read_offset(data)
    if shifted and given is None and family.offset is not None:
        raise InputError("The model was fitted with an offset; give offset for these rows too.")
    if len(design.names) != len(fitted.names):
        raise InputError(
            f"X has {len(design.names)} columns, and the model was fitted to {len(fitted.names)}; "
            "give those, with none for the intercept."
        )
    return Rows(design.matrix, 0.0 if given is None else given, design.places.labels(design.rows))


def estimable_only(estimates: Estimates, rows: Rows, predictions: Any) -> Any:
    """The predictions, with NaN for rows in which an aliased column is not the combination that it was."""
    family = estimates.family
    if rows.X is family.design.matrix or (dependences := Dependences.of(estimates)) is None:
        return predictions
    differs = dependences.differs(rows.X)
    if (is_unknown := differs.any(axis=1)).any():
        names = np.array(family.design.names)[dependences.aliased][differs.any(axis=0)].tolist()
        warnings.warn(
            f"The prediction is NaN for {counted(int(is_unknown.sum()), 'row')}: it depends on "
            f"{series(names)}, which the data cannot estimate, as for a combination of levels that has no "
            "rows.",
            stacklevel=3,
        )
        predictions.iloc[is_unknown] = np.nan
    return predictions


def means(estimates: Estimates, rows: Rows) -> pd.Series | pd.DataFrame:
    family = estimates.family
    if isinstance(family, Classes):
        parts = [family.probabilities(X, offset, estimates.values) for X, offset in _blocks(estimates, rows)]
        return pd.DataFrame(np.hstack(parts).T, rows.index, family.classes)
    parts = [estimates.values(family.contrasts_at(X)) + offset for X, offset in _blocks(estimates, rows)]
    return pd.Series(family.inverse_link(np.concatenate(parts)), rows.index, name=family.mean)


def with_limits(estimates: Estimates, rows: Rows, alpha: float, *, wald: bool) -> pd.DataFrame:
    """A row whose linear predictor has no finite estimate gets the widest interval."""
    family, parts = estimates.family, []
    if isinstance(family, Classes):
        if not wald:
            raise InputError(
                f'A probability in the {family.name} family has no profile interval; use "wald".'
            )
        table = np.hstack([_by_class(estimates, family, *block, alpha) for block in _blocks(estimates, rows)])
        columns = pd.MultiIndex.from_product([(family.mean, "lower", "upper"), family.classes])
        return pd.DataFrame(table.T, rows.index, columns)
    for X, _ in _blocks(estimates, rows):
        block = family.contrasts_at(X)[:, estimates.kept]
        is_finite = np.isfinite(estimates.fit.standard_errors(block))
        parts.append(np.tile([-np.inf, np.inf], (len(block), 1)))
        parts[-1][is_finite] = estimates.intervals(block[is_finite], alpha, wald=wald)
    lower, upper = family.inverse_link(np.concatenate(parts).T + rows.offset)
    return means(estimates, rows).to_frame().assign(lower=lower, upper=upper)


def _by_class(
    estimates: Estimates, family: Classes, X: Matrix, offset: np.ndarray, alpha: float
) -> np.ndarray:
    """(3 classes, rows) the probabilities, then their limits, by the delta method for log(p / (1 - p))."""
    shares = family.probabilities(X, offset, estimates.values)
    rest = (1 - np.eye(len(shares))) @ shares  # which keeps its digits where a probability is near 1
    inside, limits = shares * rest > 0, np.multiply.outer([-np.inf, np.inf], np.ones(shares.shape))
    slopes = family.gradients(X, shares)[inside] / (shares * rest)[inside, None]
    half = estimates.effects.quantile(alpha) * estimates.standard_errors(slopes[:, estimates.kept])
    limits[:, inside] = np.log(shares[inside]) - np.log(rest[inside]) + np.outer([-1, 1], half)
    return np.vstack([shares, *expit(limits)])


def _blocks(estimates: Estimates, rows: Rows) -> Iterator[tuple[Matrix, np.ndarray]]:
    classes, offset = estimates.family.classes, np.broadcast_to(rows.offset, rows.X.shape[0])
    step = 1 + BLOCK_CELLS // (len(estimates.kept) * (1 if classes is None else len(classes)))
    for start in range(0, len(offset), step):
        yield rows.X[start : start + step], offset[start : start + step]
