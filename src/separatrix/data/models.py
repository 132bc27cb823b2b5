"""Reading the data out of a statsmodels model or result, without importing statsmodels."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.core.errors import InputError
from separatrix.data.design import Design
from separatrix.data.inputs import read_features
from separatrix.data.outcome import Outcome

LINKS = {"Logit", "Probit", "CLogLog", "LogLog", "Cauchy"}  # those that reach 0 and 1 only at infinity
# Their subclasses add penalties or recode the data, and so do other kinds of result.
MODELS = {"Logit", "Probit", "GLM", "GEE"}
RESULTS = {"LogitResults", "ProbitResults", "GLMResults", "GEEResults"}
_KNOWN = "a Logit, a Probit, or a binomial GLM or GEE"


@dataclass(frozen=True)
class ModelData:
    design: Design  # without the constant
    outcome: Outcome  # successes and failures, with the model's weights in them
    offset: np.ndarray | None  # with the logarithm of the exposure
    is_plain_logit: bool  # whether the model's estimates are those of a logistic fit


def is_model(given: Any) -> bool:
    model = getattr(given, "model", given)
    return hasattr(model, "exog") and hasattr(model, "endog") and not hasattr(model, "columns")


def read_model(given: Any) -> ModelData:
    model = getattr(given, "model", given)
    if not is_model(given):
        raise InputError("y is missing; give X and y, a formula and a frame, or a statsmodels model alone.")
    link = _link(model)
    _check_plain(model, None if given is model else getattr(given, "_results", given))
    exog, names = np.asarray(model.exog), [str(name) for name in model.exog_names]
    constant = np.flatnonzero((exog == exog[0]).all(axis=0) & (exog[0] > 0))[:1].tolist()
    columns = [name for j, name in enumerate(names) if j not in constant]
    trials = np.ones(len(exog))
    is_gee = type(model).__name__ == "GEE"  # a GLM's own `weights` are those of its last iteration
    for name in ("n_trials", "freq_weights", "var_weights", *["weights"] * is_gee):
        if (factor := getattr(model, name, None)) is not None:
            trials = trials * factor
    is_independent = not is_gee or type(model.cov_struct).__name__ == "Independence"
    counts = np.where(
        trials[:, None] == 0, 0.0, np.column_stack([model.endog, 1 - model.endog]) * trials[:, None]
    )
    is_whole = np.abs(counts - counts.round()) < 1e-12 * counts  # but for the rounding of a share of trials
    counts = np.where(is_whole, counts.round(), counts)
    offsets = [part for name in ("offset", "exposure") if (part := getattr(model, name, None)) is not None]
    values, _, eps = read_features(np.delete(exog, constant, axis=1))
    rows, term_of = np.arange(len(exog)), _terms(model, names)
    levels = _levels(model)
    return ModelData(
        Design(
            values,
            columns,
            rows,
            fit_intercept=bool(constant),
            term_of=[term_of.get(name, name) for name in columns],
            levels=levels,
            references=_references(levels, names),
            index=model.data.row_labels,
            given_eps=eps,
        ),
        Outcome(counts, rows, "counts", **_outcome_names(model.endog_names, counts)),
        np.sum(offsets, axis=0) if offsets else None,
        is_plain_logit=link == "Logit" and is_independent and (exog[0, constant] == 1).all(),
    )


def _link(model: Any) -> str:
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if direct := kinds & {"Logit", "Probit"}:
        return direct.pop()
    if "GLM" in kinds and type(model.family).__name__ == "Binomial":
        name = type(model.family.link).__name__
        if link := next((link for link in LINKS if link.lower() == name.lower()), None):
            return link
        raise InputError(
            f"This model has a {name} link, which separation does not describe; use a logit link."
        )
    raise InputError(f"This {type(model).__name__} is no binary model; give {_KNOWN}.")


def _check_plain(model: Any, result: Any) -> None:
    """Refuse all but an unpenalized, unconstrained model of `endog` on `exog`."""
    if type(model).__name__ not in MODELS:
        raise InputError(
            f"A {type(model).__name__} may penalize or recode its data, so separation need not describe it; "
            f"give {_KNOWN}, or X and y."
        )
    if getattr(model, "constraint", None) is not None or hasattr(result, "results_constrained"):
        raise InputError(
            "This model's coefficients are constrained, so its columns do not say which can be infinite; "
            "give X with the constraints worked into its columns, and y."
        )
    if result is not None and (type(result).__name__ not in RESULTS or hasattr(result, "regularized")):
        raise InputError(
            f"This {type(result).__name__} is no plain maximum likelihood fit; to ask whether that exists, "
            "give its .model."
        )
    if model.exog is None or model.endog is None:
        raise InputError(
            "This model holds no data, as after remove_data(); check it before that, or give X and y."
        )


def _design(model: Any) -> Any:
    return getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)


def _outcome_names(endog: Any, counts: np.ndarray) -> dict[str, Any]:
    """A formula turns two labels into two columns, such as y[no] and y[yes], and the first is the success."""
    if counts.max() > 1:
        return {}
    if isinstance(endog, str):
        return {"name": endog}
    if found := re.fullmatch(r"(.+?)\[(.*)\]\n\1\[(.*)\]", "\n".join(map(str, endog))):
        return {"name": found[1], "class_names": (found[3], found[2])}
    return {}


def _levels(model: Any) -> dict[str, tuple[str, ...]]:
    """The factors of the model's formula, from patsy or formulaic."""
    design = _design(model)
    found = {factor.name(): about.categories for factor, about in getattr(design, "factor_infos", {}).items()}
    found |= {
        factor.expr: coding.levels for factor, coding in getattr(design, "factor_contrasts", {}).items()
    }
    return {factor: tuple(map(str, levels)) for factor, levels in found.items() if levels}


def _references(levels: dict[str, tuple[str, ...]], names: list[str]) -> dict[str, str]:
    """For each factor, the one level that has no dummy."""
    bare = {factor: [k for k in its if f"{factor}[T.{k}]" not in names] for factor, its in levels.items()}
    return {factor: its[0] for factor, its in bare.items() if len(its) == 1}


def _terms(model: Any, names: list[str]) -> dict[str, str]:
    """The term of each column, if the model has a formula."""
    design = _design(model)
    slices = getattr(design, "term_name_slices", None) or getattr(design, "term_slices", None) or {}
    return {name: str(term) for term, span in slices.items() for name in names[span]}
