"""The kinds of outcome, and what each asks of the data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from separatrix.core.errors import InputError, either, mention, option, warn
from separatrix.table.inputs import Matrix
from separatrix.table.outcome import Outcome

FAMILIES = ("binomial", "multinomial", "ordinal", "poisson", "conditional", "cox")
WITH_STRATA = ("conditional", "cox", "poisson")

_EVENT = re.compile(r"(?i)event|status|dead|death|died|(un)?cens\w*|observed")
_FEW_COUNTS = 10


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows of positive weight, as plain arrays, in any family but the binomial."""

    family: str
    X: Matrix
    names: tuple[str, ...]
    eps: np.ndarray  # (columns,) the machine epsilon of the type in which each column arrived
    fit_intercept: bool
    y: np.ndarray  # the class, numbered from 0; the count; or 1 for a case or an event
    times: np.ndarray | None
    strata: np.ndarray | None  # numbered from 0, in the order in which they first appear
    weights: np.ndarray
    positions: np.ndarray  # among the caller's rows
    entries: np.ndarray | None = None  # a row is at risk after its entry, and up to its time

    @property
    def stratum_codes(self) -> np.ndarray:
        return np.zeros(len(self.y), np.intp) if self.strata is None else self.strata


def family_of(outcome: Outcome, wanted: str | None, has_strata: bool) -> str:
    """The family that the caller wants, or else the one that the outcome's form implies."""
    family = wanted or ("cox" if outcome.form == "survival" else "binomial")
    if has_strata and family not in WITH_STRATA:
        raise InputError(
            f"The {family} family has no strata. For matched sets give {option('family', 'conditional')}; "
            "otherwise make the strata a predictor."
        )
    if family == "conditional" and not has_strata:
        raise InputError(
            f"{option('family', family)} needs {mention('strata')}, which gives each row's matched set."
        )
    if family == "cox" and outcome.form not in ("pair", "survival"):
        given = either("a y of two columns, time and event", "--time beside the event in --target")
        raise InputError(f"{option('family', family)} needs {given}, or Surv(time, event) in a formula.")
    if family != "cox" and outcome.form == "survival":
        raise InputError(
            "The outcome is a survival time, not two classes; analyze and regress take it with "
            f"{option('family', 'cox')}."
        )
    if family not in ("cox", "binomial") and outcome.form != "single":
        raise InputError(
            f"{option('family', family)} takes one outcome for each row. Two columns are successes and "
            "failures for the binomial family, or time and event for Cox's."
        )
    return family


def doubt_counts(outcome: Outcome, names: Sequence[str]) -> None:
    """By default two columns are successes and failures. Times and events must not pass for them."""
    first, second = outcome.numbers()[0].T
    if first.max() <= 1 or not np.isin(second, (0, 1)).all() or not second.any():
        return
    doubt = (
        'The two columns of y look like a time and an event; pass family="cox", or family="binomial" if they '
        "are successes and failures."
    )
    if (first % 1).any() or any(map(_EVENT.fullmatch, names[1:])):
        raise InputError(doubt)
    if len(np.unique(first)) > _FEW_COUNTS:
        warn(doubt)
