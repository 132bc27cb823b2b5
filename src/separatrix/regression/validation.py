"""A model's performance, less the optimism of measuring it on the rows that it was fitted to.

The optimism is estimated as by Efron (1983) and Harrell, Lee and Mark (1996): each resample is fitted anew,
and that fit is measured on the resample and on the original rows.
"""

import copy
from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import expit

from separatrix.classify.measures import auc
from separatrix.core.errors import InputError
from separatrix.core.threads import one_blas_thread
from separatrix.regression.estimates import Estimates
from separatrix.regression.families.cox import CoxFamily
from separatrix.regression.family import Family
from separatrix.regression.solver import fit
from separatrix.table.matrices import dense

Kind = TypeVar("Kind", bound=Family)

DEPENDENT = 1e-8  # a column is left out of a resample if the others leave less than this share of its spread


def validate(estimates: Estimates, resamples: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each measure. A resample that cannot be fitted, as when it has no event, is not counted."""
    family, method = estimates.family, estimates.method
    if family.name not in ("binomial", "cox"):
        raise InputError(f"Validation is for the binomial and Cox families, and this is the {family.name}.")
    X = dense(family.design.matrix)[:, estimates.columns]
    if not X.size or not 0 < family.events.sum() < family.totals.sum() + (family.name == "cox"):
        raise InputError("Validation needs a model with a predictor, and rows with each outcome.")
    units = family.clusters
    if units is None and estimates.effects.dispersion > 1:
        units = np.arange(len(X))
    gaps, slopes = [], []
    with one_blas_thread():
        scores = _scores(family, X, estimates.fit.finite_coef)
        apparent = {**_measures(family, scores), "calibration_slope": _slope(family, scores, method)}
        for _ in range(resamples):
            resample = resampled(family, units, rng)
            with suppress(InputError, ArithmeticError):
                kept = X[:, _independent(X, resample)]
                scores = _scores(family, kept, _fitted(resample, kept, method))
                trained, tested = _measures(resample, scores), _measures(family, scores)
                if np.isfinite(gap := [trained[name] - tested[name] for name in tested]).all():
                    slopes.append(_slope(family, scores, method))
                    gaps.append(gap)
    if not gaps:
        raise InputError("No resample could be fitted; the data have too few events or clusters to validate.")
    table = pd.DataFrame({"apparent": apparent}).rename_axis("measure")
    # A nearly separated resample has a wild slope, so the median stands for them all.
    table["optimism"] = [*np.mean(gaps, axis=0), apparent["calibration_slope"] - np.median(slopes)]
    return table.assign(corrected=table["apparent"] - table["optimism"], resamples=len(gaps))


def resampled(family: Kind, units: np.ndarray | None, rng: np.random.Generator) -> Kind:
    """With whole `units` drawn anew, or else the single cases that the rows count."""
    counts = np.array([family.events, family.totals - family.events])
    if units is None:
        counts = rng.multinomial(round(counts.sum()), counts.ravel() / counts.sum()).reshape(2, -1) * 1.0
    else:
        present = np.unique(units[family.totals > 0])
        counts = counts * np.bincount(rng.choice(present, len(present)), minlength=units.max() + 1)[units]
    resample = copy.copy(family)
    resample.events, resample.totals = counts[0], counts.sum(axis=0)
    return resample


def _independent(X: np.ndarray, resample: Family) -> np.ndarray:
    """The columns that a resample can estimate. A level that it lacks is taken for another."""
    rows = np.flatnonzero(resample.totals)
    block = X[rows]
    if isinstance(resample, CoxFamily):
        rows = resample.at_risk()
        _, first, strata = np.unique(resample.strata[rows], return_index=True, return_inverse=True)
        block = X[rows] - X[rows[first]][strata]
    elif resample.has_intercept:
        block = block - block[0]
    R, order = linalg.qr(block / np.maximum(np.linalg.norm(block, axis=0), 1e-300), mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(np.abs(R.diagonal()) > DEPENDENT)])


def _fitted(family: Family, X: np.ndarray, method: str) -> np.ndarray:
    """Under separation, maximum likelihood stops where the likelihood no longer rises."""
    model = family.model(X)
    return fit(model, method, limits=np.zeros(len(model.transform))).finite_coef


def _scores(family: Family, X: np.ndarray, coef: np.ndarray) -> np.ndarray:
    scores = X @ coef[int(family.has_intercept) :] + (coef[0] if family.has_intercept else 0.0)
    return scores if family.offset is None else scores + family.offset


def _measures(family: Family, scores: np.ndarray) -> dict[str, float]:
    if isinstance(family, CoxFamily):
        return {"concordance": family.concordance(scores)}
    counts = (family.sampling_weights * [family.events, family.totals - family.events]).ravel()
    scores, is_event = np.tile(scores, 2), np.arange(len(counts)) < len(scores)
    brier = np.average((expit(scores) - is_event) ** 2, weights=counts)
    return {"auc": auc(scores, is_event, counts).value, "brier": float(brier)}


def _slope(family: Family, scores: np.ndarray, method: str) -> float:
    """The coefficient of the scores as the only predictor."""
    plain = copy.copy(family)
    plain.offset, plain.has_intercept = None, family.name == "binomial"
    return float(_fitted(plain, scores[:, None], "ml" if method == "ml" else "firth")[-1])
