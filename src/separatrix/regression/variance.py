"""The design effects that a fit's sampling calls for, and the sentences that tell of them."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from separatrix.core.errors import InputError, mention, option
from separatrix.core.text import series
from separatrix.regression.family import Family
from separatrix.regression.solver import Fit, Likelihood
from separatrix.regression.solver.design_effects import DesignEffects, cluster_effects, count_effects
from separatrix.separation.diagnosis import NO_DETAILS


def design_effects(family: Family, model: Likelihood, fit: Fit) -> DesignEffects:
    plain = _dispersion(family, model, fit.theta)
    if (clusters := family.clusters) is None:
        return plain
    at = family.model_rows
    weights = family.sampling_weights[at], family.data.weights[at]
    return cluster_effects(model, fit.moderate_theta, clusters[at], *weights, plain.dispersion)


def check_sampling(family: Family) -> None:
    if family.sampling.dispersion not in ("auto", 1) and family.name not in ("poisson", "binomial"):
        raise InputError(
            f"{mention('dispersion')} is for counts, and the {family.name} family has none. For rows that "
            f"belong together, give {mention('cluster')}."
        )
    if family.clusters is not None and family.cluster_count < 2:
        joined = ", once those that share a matched set are joined" if family.name == "conditional" else ""
        raise InputError(
            f"All rows are in one cluster{joined}, so no variance can be estimated. In {mention('cluster')} "
            "name the units that are independent of each other, such as patients."
        )


def _dispersion(family: Family, model: Likelihood, theta: np.ndarray) -> DesignEffects:
    """Separated rows are fitted exactly, so they have no part in an estimate of the dispersion."""
    if not isinstance(given := family.sampling.dispersion, str):
        return DesignEffects(float(given))
    if not family.may_be_overdispersed:
        return DesignEffects()
    copies, strata = family.data.weights * (family.totals > 0), family.data.strata
    with suppress(*NO_DETAILS):
        copies = copies * ~np.isin(family.design.rows, family.separation.separated_rows)
    absorbed = 0 if strata is None else np.count_nonzero(np.bincount(strata, family.events))
    return count_effects(model, theta, family.data.weights * family.sampling_weights, copies, int(absorbed))


def about_variance(family: Family, effects: DesignEffects, size: int, *, advises: bool) -> Iterator[str]:
    """Sentences on what the standard errors, intervals and tests allow for."""
    reference = f"Student's t with {effects.df:,.0f} degree{'' if effects.df == 1 else 's'} of freedom"
    if family.clusters is not None:
        causes = ["the clusters"] if "cluster" in family.data.vectors else []
        if family.weight_type == "sampling":
            causes.append("the sampling weights")
        if effects.dispersion != 1:
            causes.append(f"a dispersion of {effects.dispersion:.3g}")
        yield (
            f"All are corrected for {series(causes)} by each coefficient's design effect, and use "
            f"{reference}."
        )
    elif effects.df < np.inf:
        largest = effects.of(np.eye(size)).max()
        more = (
            f", or by up to {largest:.3g} where large counts vary more"
            if largest > 1.02 * effects.dispersion
            else ""
        )
        yield (
            f"The variance of the counts is {effects.dispersion:.3g} times the model's, by Pearson's "
            f"chi-squared. All are corrected by that factor{more}, and use {reference}."
        )
    elif effects.dispersion != 1:
        yield f"All are corrected for the given dispersion of {effects.dispersion:.4g}."
    elif family.may_be_overdispersed:
        reason = (
            "since the counts show no greater one"
            if effects.was_estimated
            else "since too few rows are left to estimate it"
        )
        yield f"The dispersion is taken to be 1, {'as given' if family.sampling.dispersion == 1 else reason}."
    if family.weight_type == "frequency":
        yield "The weights are taken as frequencies: each stands for that many observed rows."
        if advises:
            yield f"If they are survey weights, give {option('weight_type', 'sampling')}."


def about_tests(effects: DesignEffects) -> str:
    if effects.df == np.inf:
        return ""
    return (
        "Each statistic is divided by its design effect. Its p is Rao and Scott's, from an F distribution "
        f"with {effects.df:,.0f} degrees of freedom in the denominator."
    )
