"""What a fitted function shows of itself: a linear kernel's coefficients, an additive one's effects."""

from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from separatrix.core.errors import InputError
from separatrix.kernels.solver.classifier import Classifier

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from separatrix.kernels.effects.effects import Effects


class LinearCoefficients:
    _classifier: Classifier

    @property
    def coef_(self) -> np.ndarray:
        """For kernel="linear": (pairs of classes, predictors), in the predictors' own units."""
        return self._hyperplanes("coef_")[:, 1:]

    @property
    def intercept_(self) -> np.ndarray:
        """For kernel="linear": with two classes, `decision_function` is X @ coef_[0] + intercept_[0]."""
        return self._hyperplanes("intercept_")[:, 0]

    def _hyperplanes(self, attribute: str) -> np.ndarray:
        if _fitted_kernel(self) != "linear":
            raise AttributeError(f'{attribute} is only for kernel="linear".')
        return self._classifier.hyperplanes


class AdditiveEffects:
    _classifier: Classifier
    classes_: np.ndarray

    @property
    def terms_(self) -> "pd.DataFrame":
        """For kernel="additive": a row for each term, from the largest effect down.

        `sd` is the effect's standard deviation over the training rows, and `df` its effective degrees of
        freedom. `lam_line` is the penalty on its line or its levels, and `lam_bend` that on its bend.
        """
        import pandas as pd

        if _fitted_kernel(self) != "additive":
            raise AttributeError('terms_ is only for kernel="additive".')
        tables = [effects_of(self, pair).ranking() for pair in combinations(self.classes_.tolist(), 2)]
        return tables[0] if len(tables) == 1 else pd.concat(dict(enumerate(tables)), names=["pair"])

    def effect(self, term: Any, values: Any = None, *, classes: Any = None) -> "pd.DataFrame":
        """One term's share of the log odds, with its 95% Bayesian band. For kernel="additive".

        Parameters
        ----------
        term : str, int or pair
            Its name or position, or the two terms of one of the `interactions`.
        values : list, optional
            Numbers, dates or levels; for a pair, two such lists. The default is every level or value if
            there are few, and otherwise 100 points across the central 99% of the training rows.
        classes : pair of labels, optional
            The log odds are those of the second against the first. Needed with more than two classes.

        Returns
        -------
        A frame with "value", "effect", "lower" and "upper". The effect has mean 0 over the training rows.
        A pair has "value_1" and "value_2", and a row for each combination.
        """
        return effects_of(self, classes).effect(term, values).frame()

    def plot_effects(self, terms: Any = None, *, classes: Any = None) -> "Figure":
        """Draw the effects of a list of `terms` on one scale, by default the 12 largest. See `effect`.

        A pair's surface is drawn without its band. It returns the figure.
        """
        from separatrix.kernels.effects.drawing import plot_effects

        return plot_effects(effects_of(self, classes), terms)


def effects_of(model: Any, classes: Any) -> "Effects":
    from separatrix.kernels.effects.effects import Effects

    if (kernel := _fitted_kernel(model)) != "additive":
        raise InputError(
            f'A model with kernel="{kernel}" has no separate effects; fit with kernel="additive".'
        )
    return Effects.of(model._classifier, model.classes_.tolist(), classes)


def _fitted_kernel(model: Any) -> str:
    check_is_fitted(model)
    return model._classifier.machines[0].function.kernel.name
