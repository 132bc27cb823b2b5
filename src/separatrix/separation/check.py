"""`check_separation`: does the model have a maximum likelihood estimate on these data?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix.core.clock import Clock
from separatrix.core.deadline import deadline
from separatrix.core.threads import one_blas_thread
from separatrix.problem.reduction import Problem, reduce
from separatrix.problem.resolution import DEFAULT_RESOLUTION
from separatrix.separation.causes import Wording
from separatrix.separation.diagnosis import Diagnosis
from separatrix.separation.families.absorbed import AbsorbedDiagnosis, find_factor
from separatrix.separation.families.diagnosis import FamilyDiagnosis
from separatrix.separation.result import Separation
from separatrix.table.data import Data
from separatrix.table.description import Description
from separatrix.table.design import Design
from separatrix.table.reading import read_data, takes_formula


@takes_formula
def check_separation(
    X: Any,
    y: Any = None,
    *,
    family: str | None = None,
    positive: Any = None,
    strata: Any = None,
    sample_weight: Any = None,
    missing: str = "raise",
    terms: Mapping[str, Sequence[str]] | None = None,
    fit_intercept: bool = True,
    time_limit: float | None = None,
    resolution: float = DEFAULT_RESOLUTION,
) -> Separation:
    """Decide whether the maximum likelihood estimate exists, and if not, which rows and terms are the cause.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (rows, columns); a formula; or a statsmodels model
        A frame's text and categorical columns become dummies, and its dates count the days since 1970.
        A model, or its result, brings its own family, outcome, weights, strata and intercept.
    y : array of shape (rows,) or (rows, 2), or a column's name; after a formula, its data frame
        One or two labels; or for grouped data, each row's successes and failures. In other families:
        classes, ranks, counts, cases and controls, or each row's time and event.
    family : {"binomial", "multinomial", "ordinal", "poisson", "conditional", "cox"}, optional
        By default a model's own, "cox" for Surv(time, event) in a formula, and otherwise "binomial".
    positive : label, optional
        The class that is the event. All others then form one class.
    strata : array of shape (rows,), or the names of columns, optional
        The matched sets of "conditional", the strata of "cox", or the fixed effects of "poisson".
    sample_weight : array of shape (rows,), or the name of a column, optional
        Rows of weight zero are absent.
    missing : {"raise", "drop"}
        Whether a row that lacks a value is refused or left out. Positions still count it.
    terms : mapping from a name to column names, optional
        Columns that count as one term, such as dummies made by hand. A frame's factor is one term already.
    fit_intercept : bool
    time_limit : float or None
        Seconds for the verdict.
    resolution : float
        Rows closer to a hyperplane than this share of the columns' spread lie on it.

    Raises
    ------
    InputError
        If the data or an option cannot be used.
    TimeoutError
        If the time limit ends first.
    ArithmeticError
        If rows are so nearly tied that no verdict can be proved at this resolution.
    """
    clock = Clock(time_limit)
    data = read_data(
        X,
        y,
        family=family,
        positive=positive,
        strata=strata,
        sample_weight=sample_weight,
        missing=missing,
        fit_intercept=fit_intercept,
        thin=family in (None, "binomial"),
    )
    return separation_of(data, terms, resolution, clock)


def separation_of(
    data: Data,
    terms: Mapping[str, Sequence[str]] | None = None,
    resolution: float = DEFAULT_RESOLUTION,
    clock: Clock | None = None,
    problem: Problem | None = None,
) -> Separation:
    """For two classes, `problem` may be the data's, if it is prepared already without `cancel`."""
    return Separation(_diagnose(data, terms, resolution, clock or Clock(None), problem), Description(data))


def _diagnose(
    data: Data,
    terms: Mapping[str, Sequence[str]] | None,
    resolution: float,
    clock: Clock,
    problem: Problem | None,
) -> Diagnosis:
    design, outcome = data.design, data.outcome
    # The estimates' standard errors take each row, or each unit of a whole weight, for an independent case.
    is_independent = not (data.weights % 1).any() and design.places.subjects() is None
    has_estimates = data.is_plain and is_independent and not data.vectors.keys() & {"offset", "cluster"}
    terms = _terms(design, terms or {})
    wording = Wording(outcome.name, outcome.class_names, design.references, has_estimates, design.dates)
    with one_blas_thread(), deadline(clock):
        if data.family == "binomial":
            sample = (
                problem.sample if problem else replace(data, design=design.thinned()).sample(one_class=True)
            )
            problem = problem or reduce(
                sample, fit_intercept=design.fit_intercept, resolution=resolution, cancel=False
            )
            lines = sample.callers_rows(np.arange(len(sample.weights)))
            return Diagnosis(problem, lines, terms, wording, clock)
        if factor := find_factor(data):
            return AbsorbedDiagnosis(data, factor, terms, wording, resolution, clock)
        return FamilyDiagnosis(data, terms, wording, resolution, clock)


def _terms(design: Design, given: Mapping[str, Sequence[str]]) -> Mapping[str, Sequence[str]]:
    """The caller's terms, which may list a factor by its name, and the design's own."""
    if design.term_of is None or (given and design.coding is None):
        return given
    listed = {
        term: [
            name
            for item in ([members] if isinstance(members, str) else members)
            for name in design.terms.get(item, [item])
        ]
        for term, members in given.items()
    }
    return {term: members for term, members in design.terms.items() if term not in listed} | listed
