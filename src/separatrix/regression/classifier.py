"""Logistic regression with finite coefficients, as a classifier."""

from typing import Any, Self

import numpy as np

from separatrix.classify import validation
from separatrix.classify.base import LinearClassifier
from separatrix.classify.costs import ByClass, CostsAndPriors, probabilities
from separatrix.classify.report import ModelView, ReportedModel
from separatrix.classify.saving import Record, positive_pair
from separatrix.classify.trial import Trial
from separatrix.core.errors import InputError, check_choice
from separatrix.document.blocks import Group, Headline, Section, Table
from separatrix.table.data import Data
from separatrix.table.models import is_model, read_model
from separatrix.table.outcome import Outcome

METHODS = ("firth", "flic", "flac", "mel")


class FirthLogisticRegression(LinearClassifier):
    """The fit of `regress`, which is finite on separated data and has no parameter to tune.

    For intervals, tests and a table of odds ratios, call `regress`.

    Parameters
    ----------
    method : {"firth", "flic", "flac", "mel"}
        As in `regress`. Firth's probabilities lean towards one half; "flic" and "flac" correct that.
    costs : dict, pair or "balanced", optional
        By label, the cost of misclassifying a true member of that class. The default is 1.
        A pair follows the sorted labels. Use one inside tools that recode labels, such as VotingClassifier.
    priors : dict or pair, optional
        Likewise, the class's share of the population. The default is its share of the sample's weight.
    fit_intercept : bool, default True

    Attributes
    ----------
    classes_ : array of shape (2,)
    coef_ : array of shape (1, columns)
        That of an aliased column is 0.
    predictor_names_ : array of shape (columns,)
        The names that go with `coef_`, with a frame's factors as dummies.
    intercept_ : array of shape (1,)
        With the shift that costs and priors call for, so that it is that of `decision_function`.
    costs_ : array of shape (2,)
    performance_ : DataFrame
        The error, cost, sensitivity, specificity and AUC on new cases, with 95% intervals. On first use,
        the whole fit is repeated in folds.
    estimated_error_, estimated_cost_ : float
        Its error rate and cost per case, for the population.
    class_factors_ : array of shape (2,)
        Cost times prior over sample share, scaled to a mean of 1 in the sample.
    """

    def __init__(
        self,
        method: str = "firth",
        *,
        costs: ByClass = None,
        priors: ByClass = None,
        fit_intercept: bool = True,
    ) -> None:
        self.method, self.costs, self.priors, self.fit_intercept = method, costs, priors, fit_intercept

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to X and y, a formula and a frame, or a statsmodels model. Weights are as in `regress`.

        Rows with equal `groups` are held out together for `performance_`.
        """
        from separatrix.regression.estimates import Estimates
        from separatrix.regression.families import BinomialFamily
        from separatrix.regression.sampling import Sampling

        design, _, classes, labels, weights, groups = validation.read_training(
            self, X, y, sample_weight, groups, fit_intercept=bool(self.fit_intercept)
        )
        check_choice("method", self.method, METHODS)
        if is_model(X) and not ((model := read_model(X)).is_plain and not model.vectors):
            raise InputError("This model is no plain logistic regression without an offset; give X and y.")
        validation.require_two_classes(classes)
        trial = Trial.of(self, design, classes, labels, weights, validation.read_groups(groups, weights))
        stakes = CostsAndPriors.read(self.costs, self.priors, classes, np.bincount(labels, weights))
        data = Data(design, Outcome(labels, design.rows, name="y"), weights, {}, design.rows[:0])
        estimates = Estimates(BinomialFamily(data, Sampling()), self.method, 1)
        values = np.nan_to_num(estimates.spread(estimates.fit.coef))
        values = values if design.fit_intercept else np.append(0.0, values)
        self.classes_, self.costs_, self.class_factors_ = classes, stakes.costs, stakes.factors
        self.coef_, self.intercept_ = values[None, 1:], values[:1] + stakes.shift
        self._trial = trial
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities in the population that `priors` describes. Costs do not change them."""
        return probabilities(self.decision_function(X), 1.0, self.costs_)

    def _view(self, fit: ReportedModel, full: bool) -> ModelView:
        coef, intercept = self._towards_event()
        named = [("intercept", intercept), *zip(map(fit.shown, self.predictor_names_), coef, strict=True)]
        table = Table([("coefficient", "log odds"), *((name, f"{value:.4g}") for name, value in named)])
        opening = (
            f"Model: logistic regression for {fit.class_name(1)}, by the method {self.method}. For intervals "
            "and tests, use regress."
        )
        return ModelView(
            Headline("Model", "logistic", f"by {self.method}"),
            [Section("The model", [Group(opening, table)])],
        )

    def _pack(self) -> Record:
        return super()._pack() | {"costs": self.costs_}

    def _unpack(self, fit: Record, classes: np.ndarray, columns: int) -> None:
        super()._unpack(fit, classes, columns)
        self.costs_ = positive_pair(fit, "costs")
