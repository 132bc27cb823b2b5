"""The linear classifier with the fewest training errors."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from separatrix.classify import validation
from separatrix.classify.base import LinearClassifier, interruption
from separatrix.classify.costs import ByClass, CostsAndPriors
from separatrix.classify.report import ModelView, ReportedModel
from separatrix.classify.saving import Record, plain
from separatrix.classify.seeds import read_seed
from separatrix.classify.trial import Trial
from separatrix.core.errors import Interrupted
from separatrix.core.text import harmless, rounded_amount
from separatrix.document.blocks import Group, Headline, Section
from separatrix.fewest.inequality import MOST_CELLS_TO_SHORTEN, SHORTENED, Inequality, shortened, written
from separatrix.fewest.results import NO_EFFECTS
from separatrix.problem.merging import merge_equal
from separatrix.problem.whole_weights import WholeWeights
from separatrix.stored.archive import reals
from separatrix.table.reading import read_data

USUAL_ROUNDS = 20


class MinErrorClassifier(LinearClassifier):
    """The hyperplane that misclassifies the least weight of training rows, as found by `min_errors`.

    If that least weight is proved, ties are broken as they are there.

    Parameters
    ----------
    costs : dict, pair or "balanced", optional
        By label, the cost of misclassifying a true member of that class. The default is 1.
        A pair follows the sorted labels. Use one inside tools that recode labels, such as VotingClassifier.
        "balanced" gives both classes the same total cost.
    priors : dict or pair, optional
        Likewise, the class's share of the population. The default is its share of the sample's weight.
    max_features : int, optional
        The most non-zero coefficients beside the intercept. The bounds are then about such rules only.
    fit_intercept : bool, default True
    method : str or method object, default "auto"
        As in `min_errors`.
    max_rounds : int or None, default 20
        The search's budget. A fit that it ends is the same for one seed on any number of cores.
    time_limit : float, optional
        Seconds. The search ends at this limit or at `max_rounds`, whichever comes first, so give
        `max_rounds=None` to use all of the time. With neither, it runs until it has a proof.
    n_jobs : int, default -1
    random_state : int, RandomState or None, default 0
    progress : bool, default False
    client : dask.distributed.Client, optional
        Its workers search in place of threads. The fit is then not repeatable.

    Attributes
    ----------
    classes_ : array of shape (2,)
    coef_ : array of shape (1, columns)
    predictor_names_ : array of shape (columns,)
        The names that go with `coef_`, with a frame's factors as dummies.
    intercept_ : array of shape (1,)
    rule_ : str
        The rule as text, with the fewest digits that leave each training row on its side. Its coefficients
        fix a boundary, and are not effects.
    lower_, upper_ : int or float
        Bounds on the least weight of errors; this hyperplane's is `upper_`. It counts the training rows,
        each by its `sample_weight` times its class factor, and is no forecast.
    is_optimal_ : bool
        Whether the bounds meet.
    performance_ : DataFrame
        The error, cost, sensitivity, specificity and AUC on new cases, with 95% intervals. On first use,
        the whole fit is repeated in folds.
    estimated_error_, estimated_cost_ : float
        Its error rate and cost per case, for the population.
    class_factors_ : array of shape (2,)
        Cost times prior over sample share, scaled to a mean of 1 in the sample.
    """

    _is_search = True
    _shortened: np.ndarray | None = None  # the coefficients that `rule_` prints, and then its threshold

    def __init__(
        self,
        *,
        costs: ByClass = None,
        priors: ByClass = None,
        max_features: int | None = None,
        fit_intercept: bool = True,
        method: Any = "auto",
        max_rounds: int | None = USUAL_ROUNDS,
        time_limit: float | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        progress: bool = False,
        client: Any = None,
    ) -> None:
        self.costs, self.priors, self.fit_intercept, self.method = costs, priors, fit_intercept, method
        self.max_rounds, self.time_limit = max_rounds, time_limit
        self.n_jobs, self.random_state, self.progress = n_jobs, random_state, progress
        self.max_features, self.client = max_features, client

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to X and y, a formula and a frame, or a statsmodels model.

        Rows with equal `groups` are held out together for `performance_`.
        Ctrl-C keeps the best rule so far and raises `Interrupted`, whose `result` is this estimator.
        """
        from separatrix.fewest.counts import min_errors

        design, _, classes, labels, weights, groups = validation.read_training(
            self, X, y, sample_weight, groups, fit_intercept=bool(self.fit_intercept)
        )
        validation.require_two_classes(classes)
        members, seed = validation.read_groups(groups, weights), read_seed(self.random_state)
        trial = Trial.of(self, design, classes, labels, weights, members, seed=seed)
        factors = CostsAndPriors.read(self.costs, self.priors, classes, np.bincount(labels, weights)).factors
        # Merged rows come in an order of their own, so neither shuffling nor repeating changes the rule.
        cases = np.flatnonzero(weights)
        distinct, position = merge_equal(design.matrix, labels, cases)
        design, labels, weights = (
            design.take(distinct),
            labels[distinct],
            np.bincount(position, weights[cases]),
        )
        weights, unit = _in_exact_ratios(weights * factors[labels]) if (factors != 1).any() else (weights, 1)
        interrupted = False
        try:
            result = min_errors(
                design,
                labels,
                sample_weight=weights,
                max_features=self.max_features,
                method=self.method,
                time_limit=self.time_limit,
                max_rounds=self.max_rounds,
                fit_intercept=self.fit_intercept,
                n_jobs=self.n_jobs,
                random_state=seed,
                progress=self.progress,
                client=self.client,
            )
        except Interrupted as stop:
            result, interrupted = stop.result, True
        self.classes_, self.class_factors_ = classes, factors
        self.coef_, self.intercept_ = result.coef[None, :], np.array([result.intercept])
        self.lower_, self.upper_, self.is_optimal_ = (
            unit * result.lower,
            unit * result.upper,
            result.is_optimal,
        )
        self._shortened = None
        if design.matrix.size <= MOST_CELLS_TO_SHORTEN:
            exact, sample = Inequality(result.coef, -result.intercept), read_data(design, labels).sample()
            short = shortened(exact, sample, fit_intercept=design.fit_intercept)
            self._shortened = np.append(short.coef, short.threshold)
        if interrupted:
            raise interruption(self)
        self._trial = trial
        has_time_left = self.time_limit is not None and result.elapsed < 0.9 * self.time_limit
        if (
            has_time_left
            and self.max_rounds == USUAL_ROUNDS
            and self.method == "auto"
            and not result.is_optimal
        ):
            warnings.warn(
                f"The search ended without a proof after {result.elapsed:.1f} s of time_limit="
                f"{self.time_limit:g}, since max_rounds={USUAL_ROUNDS} applies too; "
                "give max_rounds=None to use all of the time.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    @property
    def rule_(self) -> str:
        check_is_fitted(self, "coef_")
        *coef, threshold = self._shown_rule()
        first, second = (harmless(str(label)) for label in self.classes_)
        if not any(coef):
            return f"Always predict {second if threshold < 0 else first}."
        terms = zip(coef, self.predictor_names_, strict=True)
        return "\n".join(
            [
                f"Predict {second} if this holds, and otherwise {first}.",
                *(
                    f"  {'-' if c < 0 else '+'} {written(abs(c))} * {harmless(name)}"
                    for c, name in terms
                    if c
                ),
                f"  > {written(threshold)}",
                *([] if self._shortened is None else [SHORTENED]),
                NO_EFFECTS,
            ]
        )

    def _view(self, fit: ReportedModel, full: bool) -> ModelView:
        from separatrix.fewest import views

        weighted = ", weighted by the costs and priors" if self._has_costs or self._has_priors else ""
        kind = "linear" if self.max_features is None else "such"
        bound = (
            "proved to be the fewest"
            if self.is_optimal_
            else f"no {kind} rule makes fewer than {rounded_amount(self.lower_)}"
        )
        choice = Group(
            f"Model: the linear rule{views.at_most(self.max_features)} with the fewest errors found.",
            f"Errors on these rows{weighted}: {rounded_amount(self.upper_)}; {bound}.",
        )
        numbers = self._shown_rule() * (1 if fit.order[1] else -1)
        rule, names = (
            Inequality(numbers[:-1], float(numbers[-1])),
            list(map(fit.shown, self.predictor_names_)),
        )
        blocks = views.rule_blocks(
            names, (fit.class_name(0), fit.class_name(1)), rule, fit_intercept=self.fit_intercept, full=full
        )
        rounded = SHORTENED if self._shortened is not None and rule.coef.any() else ""
        figures = []
        if full and (trial := self._trial):
            sample = trial.design.sample(self.classes_, trial.labels == fit.order[1], trial.weights)
            wrong = np.flatnonzero((sample.X @ rule.coef > rule.threshold) != sample.positive)
            figures = views.rule_charts(fit.data, sample, rule, wrong)
        section = Section(
            "The best rule" if self.is_optimal_ else "The best rule found",
            [choice, Group(*blocks, rounded)],
            figures,
        )
        return ModelView(Headline("Model", "linear rule", "with the fewest errors found"), [section])

    def _shown_rule(self) -> np.ndarray:
        """The coefficients and the threshold, with few digits if the fit could shorten them."""
        return np.append(self.coef_, -self.intercept_) if self._shortened is None else self._shortened

    def _own_record(self, fit: ReportedModel) -> dict[str, Any]:
        bounds = {"lower": self.lower_, "upper": self.upper_, "is_optimal": self.is_optimal_}
        return {"max_features": self.max_features, **bounds, **super()._own_record(fit)}

    def _pack(self) -> Record:
        bounds = {
            "lower": plain(self.lower_),
            "upper": plain(self.upper_),
            "is_optimal": bool(self.is_optimal_),
        }
        return super()._pack() | bounds | {"shortened": self._shortened}

    def _unpack(self, fit: Record, classes: np.ndarray, columns: int) -> None:
        super()._unpack(fit, classes, columns)
        self.lower_, self.upper_, self.is_optimal_ = fit["lower"], fit["upper"], bool(fit["is_optimal"])
        self._shortened = None if fit.get("shortened") is None else reals(fit, "shortened", columns + 1)


def _in_exact_ratios(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Nearly the same weights, under which three errors of cost 1 tie with one of cost 3, and their unit."""
    whole = WholeWeights.of(weights)
    if not whole.exact:
        return weights, 1.0
    mantissa, exponent = math.frexp(whole.unit)
    short = math.ldexp(round(mantissa * 2**16), exponent - 16)  # so that its multiples are exact
    return whole.integers * short, whole.unit / short
