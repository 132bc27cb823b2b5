"""Partial dependence: the mean probability when one term is set to each of its values."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from separatrix.classify.report import ReportedModel
from separatrix.kernels.additive.variables import Variable
from separatrix.kernels.effects.terms import read_variables
from separatrix.table.design import Design

MOST_TERMS = 100
PREDICTIONS, MOST_ROWS = 60_000, 200  # the mean is over as many rows as these allow
STRIDE = 3  # of a curve's grid


class Dependence(NamedTuple):
    variable: Variable
    probabilities: np.ndarray  # (classes, points), in the order of the fit's labels
    spread: float  # their standard deviation over the rows, for the class where it is largest


def partial_dependence(fit: ReportedModel) -> list[Dependence]:
    """From the largest spread down, for the population. Empty if the terms are too many.

    A term of several columns that is no factor has no values of its own, and is left out.
    """
    model, trial, priors = fit.model, fit.model._trial, fit.priors
    assert priors is not None
    design, variables, sides = trial.design, read_variables(trial.design), np.argsort(fit.order)[trial.labels]
    if len(variables) > MOST_TERMS:
        return []
    shares = trial.weights * (priors / np.bincount(sides, trial.weights))[sides]
    kept = np.flatnonzero(shares)
    X, shares = design.matrix[kept], shares[kept]
    surveyed = []
    for variable in (each for each in variables if each.kind != "columns"):
        x = X[:, variable.columns]
        variable = variable.surveyed(_dense(x), shares) if variable.kind != "factor" else variable
        grid = variable.grid[:: STRIDE if variable.is_continuous else 1]
        surveyed.append((replace(variable, grid=grid), _shares_of(grid, x, shares)))
    count = np.clip(PREDICTIONS // (1 + sum(len(each.grid) for each, _ in surveyed)), 10, MOST_ROWS)
    if len(kept) > count:  # a systematic sample, spread over the classes
        order = np.argsort(sides[kept] + np.random.default_rng(0).random(len(kept)))
        at = np.searchsorted(np.cumsum(shares[order])[:-1], (np.arange(count) + 0.5) / count)
        X, shares = X[order[at]], np.full(count, 1 / count)
    sample, columns = _dense(X), fit.order

    def mean_at(variable: Variable, values: np.ndarray) -> np.ndarray:
        rows = np.tile(sample, (len(values), 1))
        rows[:, variable.columns] = np.repeat(values, len(sample), axis=0)
        predicted = model.predict_proba(
            Design(rows, design.names, np.arange(len(rows)), given_eps=design.eps)
        )
        return shares @ predicted[:, columns].reshape(len(values), len(sample), -1)

    terms = []
    for variable, mass in surveyed:
        runs = np.array_split(variable.grid, 1 + len(variable.grid) // 50)
        means = np.vstack([mean_at(variable, values) for values in runs])
        terms.append(Dependence(variable, means.T, float(np.sqrt(mass @ (means - mass @ means) ** 2).max())))
    return sorted(terms, key=lambda each: -each.spread)


def _shares_of(grid: np.ndarray, x: Any, shares: np.ndarray) -> np.ndarray:
    """The share of the rows that lie nearest to each row of `grid`."""
    if grid.shape[1] == 1:
        order = np.argsort(grid[:, 0])
        nearest = order[np.searchsorted((grid[order[1:], 0] + grid[order[:-1], 0]) / 2, _dense(x)[:, 0])]
        return np.bincount(nearest, shares, len(grid))
    # The columns' means are the mean of the levels' codes, which determines the levels' shares.
    return np.linalg.lstsq(np.vstack([grid.T, np.ones(len(grid))]), np.r_[shares @ x, 1])[0].clip(0)


def _dense(x: Any) -> np.ndarray:
    return x.toarray() if sparse.issparse(x) else x
