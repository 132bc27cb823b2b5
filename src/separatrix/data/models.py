"""Reading the data out of a statsmodels model or result, without importing statsmodels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.core.errors import InputError

LINKS = {"Logit", "Probit", "CLogLog", "LogLog", "Cauchy"}  # those that reach 0 and 1 only at infinity
# Their subclasses add penalties or recode the data, and so do other kinds of result.
MODELS = {"Logit", "Probit", "GLM", "GEE"}
RESULTS = {"LogitResults", "ProbitResults", "GLMResults", "GEEResults"}
_KNOWN = "a Logit, a Probit, or a binomial GLM or GEE"


@dataclass(frozen=True)
class ModelData:
    X: np.ndarray  # without the constant
    y: np.ndarray  # (rows, 2) successes and failures
    names: tuple[str, ...]
    terms: dict[str, list[str]] | None
    references: dict[str, str]
    response: str | None
    has_intercept: bool
    is_plain_logit: bool  # whether the model's estimates are those of a logistic fit with no offset


def read_model(given: Any) -> ModelData:
    model = getattr(given, "model", given)
    if not (hasattr(model, "exog") and hasattr(model, "endog")):
        raise InputError("y is missing; give X and y, or a statsmodels model or result alone.")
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
    is_offset = any(getattr(model, name, None) is not None for name in ("offset", "exposure"))
    return ModelData(
        X=np.delete(exog, constant, axis=1),
        y=counts,
        names=tuple(columns),
        terms=_terms(model, names, columns),
        references=_references(model),
        response=str(model.endog_names) if counts.max() <= 1 and isinstance(model.endog_names, str) else None,
        has_intercept=bool(constant),
        is_plain_logit=link == "Logit"
        and is_independent
        and not is_offset
        and (exog[0, constant] == 1).all(),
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


def _references(model: Any) -> dict[str, str]:
    """For each factor of a patsy formula, the one level that has no dummy."""
    found = {}
    for factor, about in getattr(_design(model), "factor_infos", {}).items():
        bare = [
            level for level in about.categories or () if f"{factor.name()}[T.{level}]" not in model.exog_names
        ]
        if len(bare) == 1:
            found[factor.name()] = str(bare[0])
    return found


def _terms(model: Any, names: list[str], columns: list[str]) -> dict[str, list[str]] | None:
    """The terms of the model's formula, from patsy or formulaic."""
    design = _design(model)
    slices = getattr(design, "term_name_slices", None) or getattr(design, "term_slices", None)
    if not slices:
        return None
    terms = {str(term): [name for name in names[span] if name in columns] for term, span in slices.items()}
    return {term: its for term, its in terms.items() if its}
