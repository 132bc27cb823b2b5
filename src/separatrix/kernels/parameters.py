"""Checking the kernel estimators' parameters."""

import math
import re
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from separatrix.classify.seeds import read_seed
from separatrix.core.errors import InputError, check_choice, mention
from separatrix.kernels.solver.fits import Settings
from separatrix.kernels.solver.functions import DEGREES, KERNELS, Kernel

LEAST_MEMORY = 10**7
UNITS = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}


def read_settings(estimator: Any, criteria: tuple[str, ...], kernels: tuple[str, ...] = KERNELS) -> Settings:
    check_choice("criterion", estimator.criterion, criteria)
    check_choice("kernel", estimator.kernel, kernels)
    if estimator.C is not None and estimator.lam is not None:
        raise InputError("C and lam are the same setting, C = 1 / (2 n lam); give only one.")
    if not (isinstance(estimator.degree, Integral) and int(estimator.degree) in DEGREES):
        raise InputError(f"degree is {estimator.degree!r}; give a whole number from 1 to {DEGREES[-1]}.")
    if not (isinstance(estimator.max_rank, Integral) and int(estimator.max_rank) >= 1):
        raise InputError(f"max_rank is {estimator.max_rank!r}; give a whole number, 1 or more.")
    if not (isinstance(estimator.coef0, Real) and 0 <= float(estimator.coef0) < math.inf):
        raise InputError(f"coef0 is {estimator.coef0!r}; give a finite number, 0 or more.")
    if not (isinstance(estimator.tol, Real) and 1e-8 <= float(estimator.tol) < 1):
        raise InputError(f"tol is {estimator.tol!r}; give a number from 1e-8 to below 1.")
    is_auto = isinstance(estimator.scale, str) and estimator.scale == "auto"
    if not (is_auto or estimator.scale in (True, False)):
        raise InputError(f'scale is {estimator.scale!r}; give "auto", True or False.')
    is_free = is_auto and estimator.C is None and estimator.lam is None
    settings = Settings(
        kernel=Kernel(estimator.kernel, 1.0, int(estimator.degree), float(estimator.coef0)),
        gammas=_read_grid("gamma", estimator.gamma),
        Cs=_read_grid("C", estimator.C),
        lambdas=_read_grid("lam", estimator.lam),
        criterion=estimator.criterion,
        tolerance=float(estimator.tol),
        max_rank=int(estimator.max_rank),
        memory=_read_memory(estimator.max_memory),
        seed=read_seed(estimator.random_state),
        warps=is_auto and estimator.kernel == "rbf" and estimator.gamma is None,
        screens=is_free,
        balances=is_free and estimator.criterion == "cv",
    )
    return replace(settings, hides_rows=is_auto and not settings.is_fixed)


def read_sensitivity(estimator: Any, classes: np.ndarray) -> tuple[int, float] | None:
    """The event's position in `classes`, and the least share of it to find."""
    if (least := estimator.min_sensitivity) is None:
        return None
    if not (isinstance(least, Real) and 0 < float(least) < 1):
        raise InputError(
            f"{mention('min_sensitivity')} is {least!r}; give a share between 0 and 1, such as 0.9."
        )
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported with {mention('min_sensitivity')}, and there are "
            f"{len(classes)} classes; give the class to find a higher cost."
        )
    return estimator._origin.order[1], float(least)


def _read_grid(name: str, given: Any) -> tuple[float, ...]:
    if given is None:
        return ()
    values = np.asarray(given, dtype=object).ravel().tolist()
    if not values or not all(isinstance(value, Real) and 1e-30 <= float(value) <= 1e30 for value in values):
        raise InputError(
            f"{name} is {given!r}; give a number from 1e-30 to 1e30, a list of them, or None to tune it."
        )
    return tuple(sorted({float(value) for value in values}))


def _read_memory(given: Any) -> int:
    size = given
    if isinstance(given, str) and (match := re.fullmatch(r"(\d+\.?\d*) *([a-z]+)", given.strip().lower())):
        size = float(match[1]) * UNITS.get(match[2], math.nan)
    if not (isinstance(size, Real) and LEAST_MEMORY <= float(size) < math.inf):
        cure = "give 10 MB or more, as bytes or as text such as '2GB'."
        raise InputError(f"{mention('max_memory')} is {given!r}; {cure}")
    return int(float(size))
