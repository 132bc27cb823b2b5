"""What is asked of a fit in the caller's own names and values, answered as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from separatrix.core.errors import InputError, mention
from separatrix.core.text import listing, series
from separatrix.regression.comparisons import contrast_numbers, marginal_numbers
from separatrix.regression.estimates import Estimates
from separatrix.regression.predictions import Dependences, read_rows
from separatrix.regression.tables import PENALTY, Tables
from separatrix.regression.variables import Variables
from separatrix.table.design import factor_name
from separatrix.table.matrices import dense

SAME = 1e-7  # share of a column's spread that is put down to rounding


def contrast(
    tables: Tables, variables: Variables, rows: Sequence[Mapping[str, Any]], alpha: float
) -> pd.DataFrame:
    """The first kind of row against the second, with a line for each linear predictor."""
    estimates, family = tables.estimates, tables.family
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError('Give two dicts of columns and values, as in contrast({"rx": "b"}, {"rx": "a"}).')
    own, base = ({variables.find(name, "the contrast"): value for name, value in r.items()} for r in rows)
    first, second = _designs(estimates, variables, [base | own, own | base])
    gaps, rounding = first - second, SAME * np.ptp(np.vstack([first, second]), axis=0)
    if (varies := np.ptp(gaps, axis=0) > rounding).any():
        terms = dict.fromkeys(np.array(family.design.term_of or family.design.names)[varies].tolist())
        raise InputError(
            f"Through {series(list(terms))}, this contrast depends on a column that it does not name; give "
            "that column a value too."
        )
    gap = np.append(gaps[0] * (np.abs(gaps[0]) > rounding * SAME), 0.0)
    factors = gap[[-1 if column is None else column for _, column, _ in family.coefficients]]
    parts = np.array([part for _, _, part in family.coefficients])
    contrasts = (factors * (parts == np.unique(parts)[:, None]))[:, estimates.kept]
    if not contrasts.any():
        raise InputError("The model sees no difference between these two rows; give a column two values.")
    numbers = contrast_numbers(estimates, contrasts, alpha, wald=tables.wald)
    with np.errstate(over="ignore"):
        values = np.c_[np.exp(numbers[:, [0, 2, 3]]), numbers[:, 4]]
    table = pd.DataFrame(
        values, pd.Index(family.parts or [""], name="class"), ["ratio", "lower", "upper", "p"]
    )
    return table.assign(note=np.where(tables.owe_penalty(contrasts), PENALTY, ""))


def marginal(tables: Tables, variables: Variables, column: str, values: Any, alpha: float) -> pd.DataFrame:
    estimates, family = tables.estimates, tables.family
    if family.mean.startswith("relative"):
        cure = "compare survival curves" if family.name == "cox" else "use a contrast"
        raise InputError(f"This {family.title} estimates ratios only, and no mean to average; {cure}.")
    column = variables.find(column, mention("marginal"))
    values = variables.levels(column) if values is None else np.atleast_1d(np.array(values, object)).tolist()
    if not values:
        raise InputError(f"Give one or more values of {column}.")
    designs = _designs(estimates, variables, [{column: value} for value in values], alone=True)
    numbers = marginal_numbers(estimates, designs, alpha, wald=tables.wald)
    index: pd.Index = pd.Index(values, name=column)
    if family.name in ("multinomial", "ordinal"):
        assert family.classes is not None
        index = pd.MultiIndex.from_product([family.classes.tolist(), values], names=["class", column])
    names = "risk" if family.mean == "probability" else "mean", "difference", "ratio"
    columns = [name + end for name in names for end in ("", "_lower", "_upper")]
    return pd.DataFrame(numbers.swapaxes(0, 1).reshape(len(index), -1), index, columns)


def positions_of(tables: Tables, names: str | Sequence[str], wanted_by: str) -> np.ndarray:
    """The positions of the coefficients that terms or coefficients' names stand for."""
    design, coefficients, terms = tables.family.design, tables.family.coefficients, tables.family.terms
    spellings = [
        {"".join(text.split()) for text in (term, factor_name(term), name, design.shown(name))}
        for term, (name, _, _) in zip(terms, coefficients, strict=True)
    ]
    positions = list[int]()
    for name in [names] if isinstance(names, str) else names:
        packed = "".join(str(name).split())
        if not (own := [at for at, texts in enumerate(spellings) if packed in texts]):
            known = listing(list(dict.fromkeys(terms)), 20)
            raise InputError(f"{wanted_by} names {name!r}, which is no term of the model; those are {known}.")
        positions += own
    return np.array(list(dict.fromkeys(positions)), np.intp)


def lacking_in(larger: Estimates, smaller: Estimates) -> np.ndarray:
    """The contrasts of a model that are zero in one that is nested in it."""
    own, other = larger.family, smaller.family
    pairs: list[tuple[Any, Any]] = [
        (own.name, other.name),
        (own.has_intercept, other.has_intercept),
        (own.data.outcome.values, other.data.outcome.values),
        *((getattr(own, name), getattr(other, name)) for name in ("weights", "offset")),
        (own.data.strata, other.data.strata),
    ]
    if not all(np.array_equal(*pair) for pair in pairs):
        raise InputError(
            "A nested model must have the same rows, outcome, weights, offset, strata and intercept. If rows "
            "were dropped for missing values, fit both models to the complete rows."
        )
    X, inner = (dense(fit.family.design.matrix)[own.totals > 0][:, fit.columns] for fit in (larger, smaller))
    if (
        own.has_intercept
        or own.name not in ("binomial", "poisson", "multinomial")
        or own.data.strata is not None
    ):
        X, inner = X - X.mean(axis=0), inner - inner.mean(axis=0)
    (Q, R), basis = np.linalg.qr(X), np.linalg.qr(inner).Q
    if np.abs(basis - Q @ (Q.T @ basis)).max(initial=0) > SAME or inner.shape[1] >= X.shape[1]:
        raise InputError(
            "That model is not nested in this one; call test on the larger, and give the smaller."
        )
    lacking = linalg.null_space(basis.T @ Q).T @ R if inner.size else R
    fitted = [own.coefficients[at] for at in np.flatnonzero(larger.kept)]
    blocks = []
    for part in range(len(own.parts) or 1):
        blocks.append(np.zeros((len(lacking), len(fitted))))
        blocks[-1][:, [each.column is not None and each.part == part for each in fitted]] = lacking
    return np.vstack(blocks)


def _designs(
    estimates: Estimates, variables: Variables, settings: list[dict[str, Any]], *, alone: bool = False
) -> list[np.ndarray]:
    """The fitted rows under each setting. Their differences must be estimable, and if `alone` they too."""
    family = estimates.family
    designs = [
        dense(read_rows(family, variables.with_values(each), None, shifted=False).X) for each in settings
    ]
    if (dependences := Dependences.of(estimates)) is not None:
        differs = np.array([dependences.differs(X, None if alone else designs[0]) for X in designs])
        if (is_unknown := differs[:, family.totals > 0].any(axis=(0, 1))).any():
            names = np.array(family.design.names)[dependences.aliased][is_unknown].tolist()
            raise InputError(
                f"The answer depends on {series(names)}, which the data cannot estimate, as for a "
                "combination of levels that has no rows. Merge levels, or leave that term out."
            )
    return designs
