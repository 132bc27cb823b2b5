"""The points card with the fewest training errors, or the least log loss."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from separatrix.classify import validation
from separatrix.classify.base import BaseClassifier, cross_validate, interruption, performance_table
from separatrix.classify.costs import ByClass, CostsAndPriors
from separatrix.classify.performance import Performance
from separatrix.classify.report import ReportedModel
from separatrix.classify.saving import Record
from separatrix.classify.seeds import read_seed
from separatrix.classify.trial import Trial
from separatrix.core.clock import Clock, thread_count
from separatrix.core.errors import InputError, Interrupted, check_choice, mention, option
from separatrix.core.text import listing
from separatrix.document.blocks import Document
from separatrix.scorecards import held_out, sql
from separatrix.scorecards.cards import Search, Settings
from separatrix.scorecards.conditions import check_required, level_conditions
from separatrix.scorecards.constraints import Constraints
from separatrix.scorecards.result import FittedCard
from separatrix.scorecards.solver.points import MOST_CONDITIONS, MOST_POINTS
from separatrix.scorecards.solver.risk import LEAST_SHARE
from separatrix.scorecards.solver.subsets import Objective
from separatrix.scorecards.views import document, record
from separatrix.table.coding import Coding
from separatrix.table.columns import Term

if TYPE_CHECKING:
    import pandas as pd

MOST_CUTS = 100
SECONDS = 60
RARE = 0.2  # a class with a smaller share of the weight calls for a card for risk


class ScorecardClassifier(BaseClassifier):
    """A few yes/no conditions, each worth some points, and a threshold on their sum. It prints as a card.

    Of all such cards on the candidate conditions, it is the best on the training rows. Among equals it has
    the fewest conditions, and then the fewest points.

    Parameters
    ----------
    objective : {"auto", "errors", "risk"}, default "auto"
        "errors" minimises the weight of the errors. "risk" minimises the log loss of a logistic curve in
        the score. "auto" is "risk" if a class has under a fifth of the weight, after costs and priors.
    max_conditions : int, default 5
        From 1 to 10.
    max_points : int, default 5
        The most that one condition can be worth, from 1 to 20.
    max_cuts : int, optional
        How many candidates a column of numbers or dates gives, at round values near its quantiles. A 0/1
        column is one candidate, and so is each level of a factor. By default there are three cuts, and the
        outcome adds some in the tails, and thins out the levels of a factor that has too many for a proof.
    monotone : dict or bool, default True
        By column: 1 if risk may only rise with it, -1 if it may only fall, and 0 if both its ends may have
        points. Any other column may go either way, but only one. False gives 0 to every column.
        A level is named as on the card: `{"smoker = yes": 1}`.
    require, exclude : list of str, optional
        Columns that must have a condition on the card, and columns that must not.
    costs, priors : dict or pair, optional
        As in `MinErrorClassifier`, so costs may also be "balanced".
    pos_label : label, optional
        The class that points count towards, and whose risk is shown. The default is the event, as in
        `regress`.
    cv : int, splitter or list of splits, optional
        The folds for `performance_`, which `fit` then computes at once. Otherwise five are run on first use.
    time_limit : float or None, default 60
        Seconds, after which the best card so far is kept, with its bounds. With `cv`, the folds get half.
        Without it they get as long again.
    n_jobs : int, default -1
    random_state : int, RandomState or None, default 0
        It deals the folds. The search itself is not random.

    Attributes
    ----------
    classes_ : array of shape (2,)
    objective_ : {"errors", "risk"}
    conditions_ : list of str
    points_ : array of int
        For each condition; all are positive.
    threshold_ : int
        The least score at which the card predicts the positive class. On a card for risk, that is where
        the curve makes it the cheaper answer, which may be at no score that can be reached.
    risks_ : DataFrame
        By score: the training cases, the positives among them, and their share with its 95% interval.
        A card for risk has the `fitted` risk too.
        With `priors`, the share is the population's. Sampling weights count by their effective size.
    lower_, upper_ : int or float
        Bounds on the least weight of errors, or mean log loss, of any card on `candidates_` and their
        opposites, within the limits and constraints. This card's is `upper_`. It is no forecast.
    is_optimal_ : bool
        Whether the bounds meet.
    candidates_ : list of str
    alternatives_ : DataFrame
        Up to five next best cards on other conditions, with at most 10% more errors or 1% more log loss.
    performance_, logistic_performance_ : DataFrame
        The error, cost, sensitivity (for that class), specificity and AUC on new cases, with 95%
        intervals: the card's, from repeating the search in folds, and logistic regression's.
    estimated_error_, estimated_cost_, logistic_error_, logistic_cost_ : float
        Their error rates and costs per case, for the population.
    class_factors_ : array of shape (2,)
        Cost times prior over sample share, scaled to a mean of 1 in the sample.
    """

    def __init__(
        self,
        *,
        objective: str = "auto",
        max_conditions: int = 5,
        max_points: int = 5,
        max_cuts: int | None = None,
        monotone: Mapping[str, int] | bool = True,
        require: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        costs: ByClass = None,
        priors: ByClass = None,
        pos_label: Any = None,
        cv: Any = None,
        time_limit: float | None = SECONDS,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.max_conditions, self.max_points, self.max_cuts = max_conditions, max_points, max_cuts
        self.objective, self.monotone, self.require, self.exclude = objective, monotone, require, exclude
        self.costs, self.priors, self.pos_label, self.cv = costs, priors, pos_label, cv
        self.time_limit, self.n_jobs, self.random_state = time_limit, n_jobs, random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to X and y, a formula and a frame, or a statsmodels model.

        Rows with equal `groups` are held out together.
        Ctrl-C keeps the best card so far and raises `Interrupted`, whose `result` is this estimator.
        """
        limits = self._limits()
        check_choice("objective", self.objective, ("auto", "errors", "risk"))
        clock, threads, seed = Clock(self.time_limit), thread_count(self.n_jobs), read_seed(self.random_state)
        design, y, classes, labels, weights, groups = validation.read_training(
            self, X, y, sample_weight, groups
        )
        validation.require_two_classes(classes)
        order = self._order(classes)
        validation.set_order(self, order, classes)
        positive, totals = labels == order[1], np.bincount(labels, weights)
        by_label = CostsAndPriors.read(self.costs, self.priors, classes, totals)
        costs_priors = by_label.in_order(order)
        members, splits = validation.read_groups(groups, weights), []
        if validation.is_fold_count(self.cv):
            validation.read_fold_count(self.cv)
        else:
            splits = validation.read_splits(self.cv, design.matrix, y, labels, weights, groups, seed)
        trial = Trial.of(self, design, classes, labels, weights, members, splits, seed)

        constraints = Constraints.read(
            self.monotone, self.require, self.exclude, level_conditions(design), self.max_conditions
        )
        check_required(design, weights, constraints)
        settings = Settings(self._objective(costs_priors), *limits, constraints)
        search, rows = (
            Search(design, positive, weights, costs_priors, settings, threads),
            np.flatnonzero(weights),
        )
        ranking, interrupted = search.run(rows, clock.part(clock.remaining / (1 if self.cv is None else 2)))
        counts = ranking.cards[0].counts(design.matrix, search.cases(np.arange(len(weights))))
        self._adopt(FittedCard(ranking, counts, costs_priors, None), classes, int(order[1]))
        if interrupted:
            raise interruption(self)
        self._trial, self._settings = trial, settings
        if self.cv is not None:
            try:
                cross_validate(self, clock)
            except Interrupted:
                raise interruption(self) from None
        return self

    def _cross_validate(self, trial: Trial, clock: Clock) -> None:
        fitted, positive = self._fitted, trial.labels == self._positive
        threads = thread_count(trial.parameters["n_jobs"])
        search = Search(trial.design, positive, trial.weights, fitted.costs_priors, self._settings, threads)
        folds = trial.folds(validation.read_fold_count(trial.parameters["cv"]))
        folds = replace(folds, labels=positive.astype(np.intp))
        held = held_out.cross_validate(search, folds, clock)
        self._adopt(replace(fitted, held_out=held), self.classes_, self._positive)

    @property
    def logistic_performance_(self) -> "pd.DataFrame | None":
        return performance_table(logistic) if (logistic := self._logistic()) else None

    @property
    def logistic_error_(self) -> float | None:
        return logistic.error.value if (logistic := self._logistic()) else None

    @property
    def logistic_cost_(self) -> float | None:
        return logistic.cost.value if (logistic := self._logistic()) else None

    def _logistic(self) -> Performance | None:
        self._held_out()
        return held.logistic if (held := self._fitted.held_out) else None

    def total_points(self, X: Any) -> np.ndarray:
        """Each row's score on the card."""
        check_is_fitted(self)
        return self._fitted.card.totals(validation.read_X(self, X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The score's distance from the cut. Positive exactly where `predict` gives `classes_[1]`."""
        return (self.total_points(X) - self.threshold_ + 0.5) * (1 if self._positive else -1)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label: the positive class where its score reaches `threshold_`."""
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.intp)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The population's probabilities at each row's score: fitted risks, or observed ones smoothed."""
        totals = self.total_points(X)
        return self._fitted.probabilities[totals][:, :: 1 if self._positive else -1]

    def to_sql(self, table: str | None = None) -> str:
        """The card in standard SQL: an expression for a row's points.

        With the name of a `table`, a query for its rows with their `card_points` and `card_risk`.
        """
        check_is_fitted(self)
        card = sql.Translation(
            self._fitted.card, self._used_coding().needed_terms, self.predictor_names_.tolist()
        )
        return card.points() if table is None else card.query(table, self._fitted.probabilities[:, 1])

    @property
    def risks_(self) -> "pd.DataFrame":
        import pandas as pd

        check_is_fitted(self)
        return pd.DataFrame(self._fitted.risks()).set_index("score")

    @property
    def alternatives_(self) -> "pd.DataFrame":
        import pandas as pd

        check_is_fitted(self)
        others = [card.summary() for card in self._fitted.ranking.cards[1:]]
        return pd.DataFrame(others, columns=list(self._fitted.card.summary()))

    def __str__(self) -> str:
        """The card, with its held-out figures if they are known."""
        return str(document(self, None, False)) if self.__sklearn_is_fitted__() else repr(self)

    def _document(self, full: bool) -> Document:
        return document(self, ReportedModel(self), full)

    def _own_record(self, fit: ReportedModel) -> dict[str, Any]:
        return record(self._fitted)

    def _pack(self) -> Record:
        return {"positive": self._positive, **self._fitted.to_record()}

    def _unpack(self, fit: Record, classes: np.ndarray, columns: int) -> None:
        self._adopt(FittedCard.from_record(fit, columns), classes.reshape(2), (0, 1).index(fit["positive"]))

    def _used_predictors(self) -> list[int]:
        return [column for condition in self._fitted.card.conditions for column in condition.columns]

    def _used_coding(self) -> Coding:
        """How the caller's columns are read. Those that the card does not use are idle."""
        coding = getattr(self, "_coding", None) or self._fills
        return (coding or Coding(tuple(map(Term, self.predictor_names_)))).only_for(self._used_predictors())

    def _objective(self, costs_priors: CostsAndPriors) -> Objective:
        is_rare = (costs_priors.shares * costs_priors.factors).min() < RARE - 1e-12
        if self.objective == "errors" or (self.objective == "auto" and not is_rare):
            return "errors"
        if costs_priors.shares.min() < LEAST_SHARE:
            raise InputError(
                f"A class has under {LEAST_SHARE:g} of the weight, too little to compare log losses; bring "
                f"the weights closer together, or give {option('objective', 'errors')}."
            )
        return "risk"

    def _limits(self) -> tuple[int, int, int | None]:
        most = {"max_conditions": MOST_CONDITIONS, "max_points": MOST_POINTS}
        most |= {} if self.max_cuts is None else {"max_cuts": MOST_CUTS}
        for name, limit in most.items():
            if not (isinstance(value := getattr(self, name), Integral) and 1 <= int(value) <= limit):
                cure = f"give a whole number from 1 to {limit}."
                raise InputError(f"{mention(name)} is {value!r}; {cure}")
        return int(self.max_conditions), int(self.max_points), self.max_cuts and int(self.max_cuts)

    def _order(self, classes: np.ndarray) -> list[int]:
        """The positions in `classes` of the negative class and the positive one."""
        labels = classes.tolist()
        if self.pos_label is not None and self.pos_label not in labels:
            raise InputError(f"pos_label is {self.pos_label!r}; give one of the labels {listing(labels)}.")
        if self.pos_label is None:
            return self._origin.order
        return [1, 0] if self.pos_label == labels[0] else [0, 1]

    def _adopt(self, fitted: FittedCard, classes: np.ndarray, positive: int) -> None:
        card, ranking, held = fitted.card, fitted.ranking, fitted.held_out
        self._fitted, self.classes_, self._positive = fitted, classes, positive
        self.conditions_ = [condition.text for condition in card.conditions]
        self.points_, self.threshold_ = np.array(card.points, int), card.threshold
        self.lower_, self.upper_, self.is_optimal_ = ranking.lower, card.loss, ranking.is_optimal
        self.objective_, self.candidates_ = ranking.objective, list(ranking.candidates)
        self.class_factors_ = fitted.costs_priors.factors[:: 1 if positive else -1]
        self._performances = (held.card.for_class(positive),) if held else ()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags
