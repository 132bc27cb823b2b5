"""Reading the data out of a statsmodels model or result, without importing statsmodels."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix.core.errors import InputError
from separatrix.table.design import Design
from separatrix.table.inputs import read_features
from separatrix.table.outcome import Outcome
from separatrix.table.provenance import Places

LINKS = {"logit", "probit", "cloglog", "loglog", "cauchy"}  # those that reach 0 and 1 only at infinity
# Their subclasses add penalties or recode the data. A GLM or a GEE names its family itself.
FAMILY_OF = {
    "Logit": "binomial",
    "Probit": "binomial",
    "MNLogit": "multinomial",
    "OrderedModel": "ordinal",
    "Poisson": "poisson",
    "NegativeBinomial": "poisson",
    "NegativeBinomialP": "poisson",
    "ConditionalPoisson": "poisson",
    "ConditionalLogit": "conditional",
    "PHReg": "cox",
}
# The keywords that each model fits with. It stores any other under its name too, and ignores it.
KEYWORDS = {
    **dict.fromkeys(("Logit", "Probit", "OrderedModel"), ("offset",)),
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP"), ("offset", "exposure")),
    **dict.fromkeys(("ConditionalLogit", "ConditionalPoisson"), ("offset", "groups")),
    "MNLogit": (),
    "PHReg": ("offset", "strata"),
    "GLM": ("offset", "exposure", "n_trials", "freq_weights", "var_weights"),
    "GEE": ("offset", "exposure", "weights"),
}
RESULTS = {
    f"{name}Results"
    for name in (*FAMILY_OF, "GLM", "GEE", "Multinomial", "Ordered", "Conditional", "NegativeBinomialP")
}
_BINARY = "a Logit, a Probit, or a binomial GLM or GEE"
_KNOWN = (
    "a Logit, Probit, MNLogit, OrderedModel, Poisson, NegativeBinomial, ConditionalLogit or PHReg, "
    "or a GLM or GEE of those families"
)


@dataclass(frozen=True)
class ModelData:
    family: str
    design: Design  # without the constant
    outcome: Outcome
    weights: np.ndarray
    vectors: dict[str, np.ndarray]  # "strata", and "offset" with the logarithm of the exposure
    is_plain: bool  # whether the model's estimates are those of its family's own likelihood


class _Recoder:
    """Codes a frame as a model's formula does. A pickle drops it, since patsy's designs cannot be pickled."""

    def __init__(self, design: Any, names: list[str]) -> None:
        self._design, self._names = design, names

    def __call__(self, frame: Any) -> Any:
        try:
            if hasattr(self._design, "get_model_matrix"):
                return self._design.get_model_matrix(frame, na_action="raise")[self._names]
            from patsy import build_design_matrices

            return build_design_matrices([self._design], frame, "raise", "dataframe")[0][self._names]
        except Exception as error:  # the formula is the caller's own code
            cause = str(error).partition("\n")[0]
            raise InputError(f"The model's formula has no value for these rows: {cause}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def is_model(given: Any) -> bool:
    model = getattr(given, "model", given)
    return hasattr(model, "exog") and hasattr(model, "endog") and not hasattr(model, "columns")


def read_model(given: Any, wanted: str | None = "binomial") -> ModelData:
    """Refuses a model of another family than the one `wanted`, if there is one."""
    model = getattr(given, "model", given)
    if not is_model(given):
        raise InputError("y is missing; give X and y, a formula and a frame, or a statsmodels model alone.")
    family = _family(model, wanted)
    _check_plain(model, None if given is model else getattr(given, "_results", given))
    exog = np.asarray(model.exog)
    names, rows = [str(name) for name in model.exog_names[: exog.shape[1]]], np.arange(len(exog))
    vectors = _vectors(model)
    may_have_constant = family not in ("ordinal", "cox") and "strata" not in vectors
    is_constant = (exog == exog[0]).all(axis=0) & (exog[0] > 0) & may_have_constant
    constant = np.flatnonzero(is_constant)[:1].tolist()
    columns = [name for j, name in enumerate(names) if j not in constant]
    weights = _varied_groups(model) if type(model).__name__ == "ConditionalPoisson" else np.ones(len(exog))
    trials = np.ones(len(exog))
    holds_shares = family == "binomial" and bool((np.asarray(model.endog) % 1).any())
    for name in ("n_trials", "freq_weights", "var_weights", "weights"):
        for factor in _in_use(model, name):
            if name == "n_trials" or (holds_shares and name != "freq_weights"):
                trials = trials * factor
            else:
                weights = weights * factor
    values, _, eps = read_features(np.delete(exog, constant, axis=1))
    term_of, levels = _terms(model, names), _levels(model)
    design = Design(
        values,
        columns,
        rows,
        fit_intercept=bool(constant),
        term_of=[term_of.get(name, name) for name in columns],
        levels=levels,
        references=_references(levels, names),
        places=Places(model.data.row_labels),
        recode=_Recoder(_design(model), columns) if _design(model) is not None else None,
        given_eps=eps,
    )
    is_plain = _has_own_likelihood(model, family) and bool((exog[0, constant] == 1).all())
    if family == "binomial":
        return ModelData(family, design, _trials(model, trials), weights, vectors, is_plain)
    return ModelData(family, design, _outcome(model, family), weights, vectors, is_plain)


def _family(model: Any, wanted: str | None) -> str:
    kinds, name = [kind.__name__ for kind in type(model).__mro__], type(model).__name__
    family = next((FAMILY_OF[kind] for kind in kinds if kind in FAMILY_OF), None)
    if "GLM" in kinds:
        known = {"Binomial": "binomial", "Poisson": "poisson", "NegativeBinomial": "poisson"}
        family, link = known.get(type(model.family).__name__), type(model.family.link).__name__
        if family and link.lower() not in (LINKS if family == "binomial" else {"log"}):
            usual = "logit" if family == "binomial" else "log"
            raise InputError(
                f"This model has a {link} link, which separation does not describe; use a {usual} link."
            )
    if family is None:
        other = "" if wanted else ", nor one of the others that separation describes"
        raise InputError(
            f"This {name} is no binary model{other}; give {_BINARY if wanted == 'binomial' else _KNOWN}."
        )
    if wanted not in (None, family):
        raise InputError(
            f"This {name} is no {'binary' if wanted == 'binomial' else wanted} model; check_separation and "
            f'regress take it with family="{family}".'
        )
    return family


def _check_plain(model: Any, result: Any) -> None:
    """Refuse all but an unpenalized, unconstrained model of `endog` on `exog`."""
    if type(model).__name__ not in (*FAMILY_OF, "GLM", "GEE"):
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
    if hasattr(model, "distr") and np.isfinite(model.distr.support()).any():
        raise InputError(
            "This model's distribution is bounded, which separation does not describe; use logit or probit."
        )


def _has_own_likelihood(model: Any, family: str) -> bool:
    name = type(model).__name__
    if name == "GEE" and type(model.cov_struct).__name__ != "Independence":
        return False
    if name in ("GLM", "GEE"):
        parts = type(model.family).__name__, type(model.family.link).__name__.lower()
        return parts in (("Binomial", "logit"), ("Poisson", "log"))
    if family == "ordinal":
        return getattr(model.distr, "name", None) == "logistic"
    return name in ("Logit", "MNLogit", "Poisson", "ConditionalLogit", "PHReg")


def _in_use(model: Any, *keywords: str) -> list[Any]:
    """The values of those `keywords` that the model was given and fits with."""
    values = (getattr(model, name, None) for name in keywords if name in KEYWORDS[type(model).__name__])
    return [value for value in values if value is not None]


def _varied_groups(model: Any) -> np.ndarray:
    """1 for each row of a group whose outcome varies, and 0 for the others, which statsmodels leaves out."""
    import pandas as pd

    outcomes = pd.Series(np.asarray(model.endog)).groupby(np.asarray(model.groups))
    varies = (outcomes.transform("nunique") > 1).to_numpy(float)
    if not varies.any():
        raise InputError(
            "The outcome is constant within every group, so this model fits no rows; give X, y and strata."
        )
    return varies


def _vectors(model: Any) -> dict[str, np.ndarray]:
    vectors = {}
    if offsets := _in_use(model, "offset", "exposure"):
        vectors["offset"] = np.sum(offsets, axis=0)
        if (is_infinite := np.isinf(vectors["offset"])).any():
            raise InputError(
                f"This model has an infinite offset, or no exposure, in row {is_infinite.argmax()}; "
                "such a row says nothing, so leave it out."
            )
    for strata in _in_use(model, "groups", "strata"):
        vectors["strata"] = np.asarray(strata)
    return vectors


def _trials(model: Any, trials: np.ndarray) -> Outcome:
    counts = np.where(
        trials[:, None] == 0, 0.0, np.column_stack([model.endog, 1 - model.endog]) * trials[:, None]
    )
    is_whole = np.abs(counts - counts.round()) < 1e-12 * counts  # but for the rounding of a share of trials
    counts = np.where(is_whole, counts.round(), counts)
    return Outcome(counts, np.arange(len(counts)), "counts", **_outcome_names(model.endog_names, counts))


def _outcome(model: Any, family: str) -> Outcome:
    values, rows = np.asarray(model.endog), np.arange(len(model.endog))
    name = model.endog_names if isinstance(model.endog_names, str) else "y"
    if family == "cox":
        columns = [values, model.status]
        if (
            model.entry is not None
            and (model.entry > values[model.status == 1].astype(float).min(initial=np.inf)).any()
        ):
            # In statsmodels a row is at risk at its entry, so it starts halfway from the time before that.
            moments = np.unique(np.r_[model.entry.min() - 1, values, model.entry])
            columns.append((model.entry + moments[np.searchsorted(moments, model.entry) - 1]) / 2)
        return Outcome(np.column_stack(columns), rows, "survival", name)
    if family == "conditional" and not np.isin(values, (0, 1)).all():
        raise InputError(
            "This model's outcome is not 0 or 1 in every row; code cases as 1 and controls as 0."
        )
    if family in ("poisson", "conditional"):
        return Outcome(values, rows, name=name)
    labels = list(model.labels if family == "ordinal" else model._ynames_map.values())
    if family == "multinomial":
        if not (np.isin(model.wendog, (0, 1)).all() and (model.wendog.sum(axis=1) == 1).all()):
            raise InputError(
                "This model's outcome is shares or counts of the classes; give a row for each class that "
                "occurs, with its count as sample_weight."
            )
        parsed = [re.fullmatch(r"(.+?)\[(.*)\]", str(label)) for label in labels]  # a formula's y[a], y[b]
        if len({match and match[1] for match in parsed}) == 1 and parsed[0]:
            name, labels = parsed[0][1], [match[2] for match in parsed if match]
    if not (counts := np.bincount(values, minlength=len(labels))).all():
        raise InputError(
            f"No row has the class {labels[counts.argmin()]!r}, so this model has no estimate for it; "
            "remove the unused categories."
        )
    return Outcome(np.array(labels)[values], rows, name=name, levels=tuple(labels), is_ordered=True)


def _design(model: Any) -> Any:
    return getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)


def _outcome_names(endog: Any, counts: np.ndarray) -> dict[str, Any]:
    """A formula turns two labels into two columns, such as y[no] and y[yes], and the first is the success."""
    if counts.max() > 1:
        return {}
    if isinstance(endog, str):
        return {"name": endog}
    if match := re.fullmatch(r"(.+?)\[(.*)\]\n\1\[(.*)\]", "\n".join(map(str, endog))):
        return {"name": match[1], "class_names": (match[3], match[2])}
    return {}


def _levels(model: Any) -> dict[str, tuple[str, ...]]:
    """The factors of the model's formula, from patsy or formulaic."""
    design = _design(model)
    by_factor = {
        factor.name(): about.categories for factor, about in getattr(design, "factor_infos", {}).items()
    }
    by_factor |= {
        factor.expr: coding.levels for factor, coding in getattr(design, "factor_contrasts", {}).items()
    }
    return {factor: tuple(map(str, levels)) for factor, levels in by_factor.items() if levels}


def _references(levels: dict[str, tuple[str, ...]], names: list[str]) -> dict[str, str]:
    """For each factor, the one level that has no dummy."""
    bare = {
        factor: [k for k in categories if f"{factor}[T.{k}]" not in names]
        for factor, categories in levels.items()
    }
    return {factor: categories[0] for factor, categories in bare.items() if len(categories) == 1}


def _terms(model: Any, names: list[str]) -> dict[str, str]:
    """The term of each column, if the model has a formula."""
    design = _design(model)
    slices = getattr(design, "term_name_slices", None) or getattr(design, "term_slices", None) or {}
    columns = list(getattr(design, "column_names", ()))  # with any intercept that the model has dropped
    columns = names if len(columns) == len(names) and set(columns) != set(names) else columns  # if renamed
    return {name: str(term) for term, span in slices.items() for name in columns[span]}
