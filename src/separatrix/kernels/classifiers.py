"""The self-tuning kernel classifiers."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from separatrix.classify import validation
from separatrix.classify.base import BaseClassifier, interruption
from separatrix.classify.copies import merge_copies
from separatrix.classify.costs import ByClass, CostsAndPriors
from separatrix.classify.measures import as_counts
from separatrix.classify.report import ModelView, ReportedModel
from separatrix.classify.saving import Record
from separatrix.classify.trial import Trial
from separatrix.core.clock import Clock, thread_count
from separatrix.core.cluster import cluster_threads
from separatrix.core.errors import InputError, Note, either, mention, option, warn
from separatrix.core.progress import status_line
from separatrix.core.threads import ThreadPool, one_blas_thread, run_until_interrupted, serial_map
from separatrix.kernels import stored
from separatrix.kernels.additive.training import AdditiveTrainer
from separatrix.kernels.effects.effects import design_effect
from separatrix.kernels.effects.terms import read_pairs, read_variables
from separatrix.kernels.parameters import read_sensitivity, read_settings
from separatrix.kernels.readable import AdditiveEffects, LinearCoefficients
from separatrix.kernels.solver import logistic, svm
from separatrix.kernels.solver.classifier import PATH_COLUMNS, Classifier, Tuning
from separatrix.kernels.solver.fits import Settings
from separatrix.kernels.solver.functions import KERNELS
from separatrix.kernels.solver.search import PathPoint
from separatrix.kernels.solver.training import Trainer, TrainingData
from separatrix.table.data import Data
from separatrix.table.design import Design
from separatrix.table.inputs import is_ready

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SHARED_DOCUMENTATION = """
    costs : dict, list, frame, matrix or "balanced", optional
        By label, the cost of misclassifying a true member of that class. The default is 1.
        A list follows the sorted labels. Use one inside tools that recode labels, such as VotingClassifier.
        A frame, matrix or dict of dicts has a cost for each true class (row) and predicted class (column).
    priors : dict or list, optional
        Likewise, the class's share of the population. The default is its share of the sample's weight.
    min_sensitivity : float, optional
        Of two classes, the least share of the event's new cases to find. The cut moves until held-out
        values show that, and the probabilities stay as they are.
    kernel : {"rbf", "linear", "poly", "precomputed"}, default "rbf"
        `TunedKernelLogistic` also takes "additive", whose effects can be read.
    C, lam, gamma : float or list of float, optional
        None is tuned, a number is fixed, and a list is tried in full. C and lam are one setting:
        C = 1 / (2 n lam), where n is the sum of `sample_weight`.
    degree : int, default 3
    coef0 : float, default 1.0
        The polynomial kernel is (gamma x.z + coef0)^degree.
    scale : "auto" or bool, default "auto"
        True standardises the columns. "auto" warps and weighs them for the Gaussian kernel if `gamma` is
        tuned, or leaves them as they are if sparse, and otherwise standardises. Sparse data stay sparse.
    tol : float, default 1e-3
        The final fit's accuracy, roughly in units of the decision function.
    max_memory : int or str, default "1GB"
        The room for kernel values, beyond copies of the data. Larger problems are approximated.
    max_rank : int, default 1500
        The most landmarks in a low-rank factor of the kernel. A logistic model on up to three times as
        many distinct rows needs none.
    time_limit : float, optional
        Seconds, after which the best fit so far is kept, with a ConvergenceWarning.
    n_jobs : int, default -1
        Threads. Their number does not change the result.
    random_state : int, RandomState or None, default 0
        Seeds the folds, the landmarks and any subsample.
    progress : bool, default False
        Show progress on standard error.
    client : dask.distributed.Client, optional
        Its workers tune the widths, one each. The final fit stays on this machine.

    Attributes
    ----------
    classes_ : array
    predictor_names_ : array of str
        The columns that the kernel sees, with a frame's factors as dummies.
    C_, lam_, gamma_ : float
        What was chosen. `gamma_` applies to the scaled columns, and is NaN for a kernel without a width.
    coef_, intercept_ : array
        For the linear kernel, the hyperplane in the predictors' own units.
    column_weights_ : Series or None
        Each predictor's weight in the kernel. They are equal if tuning rejected the weights.
    additive_share_ : float
        The default logistic model's log odds are a mean of the kernel fit's and an additive fit's.
        This is the second one's weight.
    threshold_ : float
        Of two classes, the probability of `classes_[1]` above which it is predicted.
    criterion_ : str
    score_, gacv_ : float
        The criterion, and GACV, of the kernel's fit at that point.
    performance_ : DataFrame
        Rows "error", "cost", "sensitivity" (for the event), "specificity" and "auc". Columns "value",
        and "lower" and "upper" for a 95% interval. On first use, the whole fit is repeated in folds.
    estimated_error_, estimated_cost_ : float
        Its error rate and cost per case, for the population.
    n_copies_ : int
        The rows that were taken for copies of an earlier one, and held out with it.
    class_factors_ : array of shape (2,)
        Cost times prior over sample share, scaled to a mean of 1 in the sample.
    path_ : dict of arrays
        "gamma", "C", "lam", "score" and "gacv" for each candidate tried; ready for `pandas.DataFrame`.
    approximation_ : str or None
        What was approximated to stay within `max_memory` and `max_rank`.

    With more than two classes each pair is tuned apart. The attributes of
    tuning then have an entry for each pair, in the order (0, 1), (0, 2), ..., and `path_` gains a "pair".
    The held-out error is the overall one.
    """


class TunedKernelClassifier(LinearCoefficients, BaseClassifier):
    """What the two estimators share."""

    _kind: ClassVar[type[svm.SupportVectors] | type[logistic.Logistic]]

    def __init__(
        self,
        criterion: str = "cv",
        *,
        cv: Any = 5,
        costs: ByClass = None,
        priors: ByClass = None,
        min_sensitivity: float | None = None,
        kernel: str = "rbf",
        C: Any = None,
        lam: Any = None,
        gamma: Any = None,
        degree: int = 3,
        coef0: float = 1.0,
        scale: bool | Literal["auto"] = "auto",
        tol: float = 1e-3,
        max_memory: int | str = "1GB",
        max_rank: int = 1500,
        time_limit: float | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        progress: bool = False,
        client: Any = None,
    ) -> None:
        self.criterion, self.cv, self.costs, self.priors = criterion, cv, costs, priors
        self.min_sensitivity = min_sensitivity
        self.kernel, self.C, self.lam, self.gamma = kernel, C, lam, gamma
        self.degree, self.coef0, self.scale, self.tol = degree, coef0, scale, tol
        self.max_memory, self.max_rank, self.time_limit = max_memory, max_rank, time_limit
        self.n_jobs, self.random_state, self.progress = n_jobs, random_state, progress
        self.client = client

    def _settings(self, groups: Any) -> tuple[Settings, bool]:
        """The checked parameters, and whether the fit needs folds."""
        raise NotImplementedError

    def _trainer(self, design: Design) -> Callable[..., Trainer]:
        return Trainer

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tune and fit, on X and y, a formula and a frame, or a statsmodels model.

        A row is held out whole, with its `sample_weight`. Rows with equal `groups` are held out together.
        So are copies of a row, unless `groups` or a splitter says what to hold out.
        Ctrl-C keeps the best fit so far and raises `Interrupted`, whose `result` is this estimator.
        """
        settings, needs_folds = self._settings(X.vectors.get("groups") if isinstance(X, Data) else groups)
        clock = Clock(self.time_limit)
        design, y, classes, labels, given_weights, groups = validation.read_training(
            self, X, y, sample_weight, groups
        )
        X = self._checked(design.matrix, training=True)
        weights = as_counts(given_weights)
        unit = float(given_weights.max() / weights.max())  # C goes with the caller's unit of weight
        settings = replace(settings, Cs=tuple(C * unit for C in settings.Cs))
        costs_priors = CostsAndPriors.read(self.costs, self.priors, classes, np.bincount(labels, weights))
        settings = replace(settings, min_sensitivity=read_sensitivity(self, classes))
        # Sparse columns keep their scale, unless they are only the many dummies of a frame.
        is_sparse = sparse.issparse(X) and not design.levels
        standardise = (not is_sparse or bool(settings.gammas)) if self.scale == "auto" else bool(self.scale)
        holds_out_sets = groups is not None or not validation.is_fold_count(self.cv)
        # The screen's prior needs the number of independent cases, which sets and counts leave open.
        has_counts = np.ptp(weights[weights > 0]) > 0 and not (weights % 1).any()
        settings = replace(
            settings,
            warps=settings.warps and not is_sparse,
            screens=settings.screens and not (holds_out_sets or has_counts),
            holds_out_sets=holds_out_sets,
        )
        if (
            sparse.issparse(X)
            and self.kernel == "linear"
            and settings.criterion == "alo"
            and X.shape[1] > 256
        ):
            settings, needs_folds = replace(settings, criterion="cv"), True  # leverages need a dense factor
        splits, cases = [], np.count_nonzero(weights)
        if groups is None and validation.is_fold_count(self.cv) and self.kernel != "precomputed":
            weights = merge_copies(X, labels, weights)
        if needs_folds:
            splits = validation.read_splits(self.cv, X, y, labels, weights, groups, settings.seed)
        if self.client is not None:
            cluster_threads(self.client)  # a cluster that is lost later is replaced by threads
        members = validation.read_groups(groups, weights)
        data, tried = TrainingData(X, labels, weights, splits, costs_priors), count(1)
        pool = ThreadPool(thread_count(self.n_jobs))

        def on_step(step: PathPoint) -> None:
            width = f"gamma {step.gamma:.3g}, " if settings.kernel.has_width else ""
            show(f"{clock.elapsed:7.1f} s: {next(tried)} candidates tried; {width}C {step.C / unit:.3g}")

        trainer = self._trainer(design)(
            self._kind, settings, standardise, clock, pool.shared_map, on_step, self.client
        )
        with one_blas_thread(), pool, status_line("Tuning", shown=self.progress) as show:
            try:
                (classifier, shortfalls), interrupted = run_until_interrupted(
                    pool, lambda: trainer.train(data), clock
                )
            except MemoryError as error:
                cause = f"The fit ran out of memory with {settings.memory / 1e6:,.0f} MB for kernel values"
                raise MemoryError(
                    f"{cause}; lower {mention('max_memory')}, or use fewer rows or columns."
                ) from error
        classifier = replace(classifier.in_unit(unit), copies=int(cases - np.count_nonzero(weights)))
        if self.kernel == "additive" and members is not None:
            shares = classifier.probabilities(classifier.evidence(X, serial_map))
            shares /= costs_priors.to_population if costs_priors else 1.0
            classifier = replace(classifier, design_effect=design_effect(shares, labels, weights, members))
        self._adopt(classifier, classes, settings.criterion)
        if interrupted:
            raise interruption(self)
        own_splits = [] if validation.is_fold_count(self.cv) else splits
        self._trial = Trial.of(
            self, design, classes, labels, given_weights, members, own_splits, settings.seed
        )
        if shortfalls:
            cure = either("tol or lower C", "--lambda") if self.time_limit is None else mention("time_limit")
            warnings.warn(f"{' '.join(shortfalls[:3])} Raise {cure}.", ConvergenceWarning, stacklevel=2)
        return self

    @property
    def n_copies_(self) -> int:
        """The rows that were taken for copies of an earlier one, and held out with it."""
        check_is_fitted(self)
        return self._classifier.copies

    @property
    def additive_share_(self) -> float | np.ndarray:
        """An additive fit's weight in the default logistic model's log odds. In other models it is 0."""
        check_is_fitted(self)
        return _by_pair([machine.tuning.additive_share for machine in self._classifier.machines])

    @property
    def column_weights_(self) -> "pd.Series | None":
        """Each predictor's weight in the kernel, with a mean square of 1. None unless columns were warped."""
        import pandas as pd

        check_is_fitted(self)
        warping = self._classifier.warping
        return None if warping is None else pd.Series(warping.weights, self.predictor_names_, name="weight")

    @property
    def threshold_(self) -> float:
        """Of two classes, `predict` gives the second where its probability is above this."""
        check_is_fitted(self)
        if len(self.classes_) > 2:
            raise AttributeError("threshold_ is only for two classes.")
        costs = self._classifier.machines[0].costs_priors.costs
        return float(costs[0] / costs.sum())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file for `load_model`, and warn if that holds training rows."""
        super().save(path)
        if self._classifier.holds_rows and self.kernel != "precomputed":
            cure = either(
                "TunedKernelLogistic with its default scale and gamma", "--model logistic without --gamma"
            )
            warn(
                "The model file holds training rows, from which their outcomes can be read too. Guard it as "
                f"you guard the data, or use {cure}.",
                Note,
            )

    def decision_function(self, X: Any) -> np.ndarray:
        """Positive exactly where `predict` gives `classes_[1]`.

        With more classes, the largest column wins.
        """
        evidence = self._evidence(X)
        return self._classifier.decision(evidence)

    def _evidence(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with one_blas_thread(), ThreadPool(thread_count(self.n_jobs)) as pool:
            if self.kernel == "linear" and validation.is_plain(self, X):
                # A gap or a wild cell shows in the result, which is far quicker to search than X.
                with np.errstate(all="ignore"):
                    if is_ready(evidence := self._classifier.evidence(X, pool.shared_map)):
                        return evidence
            values = self._checked(validation.read_X(self, X), training=False)
            return self._classifier.evidence(values, pool.shared_map)

    def predict(self, X: Any) -> np.ndarray:
        """The label of least expected cost: `bayes_rule` applied to `predict_proba`."""
        values = self.decision_function(X)
        return self.classes_[values.argmax(axis=1) if values.ndim == 2 else (values > 0).astype(np.intp)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability in the population that `priors` describes."""
        evidence = self._evidence(X)
        return self._classifier.probabilities(evidence)

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the criterion and GACV along lambda, a line for each width, and mark the choice."""
        from separatrix.kernels.charts import plot_path

        check_is_fitted(self)
        if len(self.classes_) > 2:
            raise InputError("plot_path draws two classes; with more, plot a pair's rows of path_.")
        return plot_path(self.path_, self.criterion_, (self.gamma_, self.lam_, self.score_), ax)

    def _probabilities(self, X: Any, decision: np.ndarray) -> np.ndarray:
        return (
            self.predict_proba(X)
            if self._classifier.costs_priors
            else self._classifier.probabilities(decision)
        )

    def _view(self, fit: ReportedModel, full: bool) -> ModelView:
        from separatrix.kernels.views import view

        return view(fit, full)

    def _own_record(self, fit: ReportedModel) -> dict[str, Any]:
        from separatrix.kernels.views import chosen

        return chosen(fit)

    def _pack(self) -> Record:
        return stored.pack(self._classifier, self.criterion_)

    def _unpack(self, fit: Record, classes: np.ndarray, columns: int) -> None:
        self._adopt(stored.unpack(fit, classes, columns), classes, str(fit["criterion"]))

    def _checked(self, X: Any, *, training: bool) -> Any:
        return validation.read_precomputed(X, training=training) if self.kernel == "precomputed" else X

    def _adopt(self, classifier: Classifier, classes: np.ndarray, criterion: str) -> None:
        self._classifier, self.classes_, self.criterion_ = classifier, classes, criterion
        tunings = [machine.tuning for machine in classifier.machines]
        kernels = [machine.function.kernel for machine in classifier.machines]
        self.gamma_ = _by_pair([kernel.gamma if kernel.has_width else np.nan for kernel in kernels])
        self.C_, self.lam_ = _by_pair([t.C for t in tunings]), _by_pair([t.lam for t in tunings])
        self.score_, self.gacv_ = _by_pair([t.score for t in tunings]), _by_pair([t.gacv for t in tunings])
        self.class_factors_ = _by_pair([machine.costs_priors.factors for machine in classifier.machines])
        self.path_ = dict(zip(PATH_COLUMNS, np.vstack([t.path for t in tunings]).T, strict=True))
        if len(tunings) > 1:
            self.path_["pair"] = np.repeat(np.arange(len(tunings)), [len(t.path) for t in tunings])
        self.approximation_ = next(filter(None, map(_approximation, tunings)), None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_classifier")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        tags.classifier_tags.multi_class = self.min_sensitivity is None
        return tags


def _by_pair(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else np.array(values)


def _approximation(tuning: Tuning) -> str | None:
    parts = []
    if tuning.tuning_rows < tuning.rows:
        parts.append(f"tuned on {tuning.tuning_rows:,} of {tuning.rows:,} distinct rows")
    if tuning.rank is not None:
        parts.append(f"fitted with a kernel of rank {tuning.rank:,}")
    return "; ".join(parts) or None


class TunedSVC(TunedKernelClassifier):
    __doc__ = f"""A support vector machine that chooses its own penalty and kernel width.

    It estimates the Bayes rule for the given costs and priors. Probabilities come from a sigmoid
    that is fitted to held-out decision values and crosses that rule's threshold at 0. Where a class is rare,
    it is tuned on balanced classes, so that it ranks the cases, and is then cut at that threshold.

    Parameters
    ----------
    criterion : {{"cv", "gacv", "xi-alpha", "span"}}, default "cv"
    cv : int, splitter or list of (train, test), default 5
        A number of folds is shuffled and stratified, and keeps `groups` whole.{SHARED_DOCUMENTATION}"""

    _kind = svm.SupportVectors

    def _settings(self, groups: Any) -> tuple[Settings, bool]:
        if isinstance(self.kernel, str) and self.kernel == "additive":
            cause = (
                "An SVM estimates only the sign of the log odds, so an additive one's curves would be no "
                "effects, and would have no bands; use "
            )
            raise InputError(
                cause + either('TunedKernelLogistic(kernel="additive")', "--model logistic") + "."
            )
        settings = read_settings(self, svm.CRITERIA)
        _check_groups(settings.criterion, groups)
        return settings, True


class TunedKernelLogistic(AdditiveEffects, TunedKernelClassifier):
    __doc__ = f"""Kernel logistic regression that chooses its own penalty and kernel width.

    The intercept is not penalized. `decision_function` is the population's log odds less the
    threshold that the costs set.

    With `kernel="additive"` the log odds are a sum of effects, one for each term, which `terms_` ranks,
    `effect` gives and `plot_effects` draws. Each has its own penalties, unless `lam` or `C` is given.
    `lam_` and `path_` are then those of the first step, which seeks one penalty for all.

    Parameters
    ----------
    criterion : {{"alo", "gacv", "ran-gacv", "cv"}}, default "alo"
        Approximate leave-one-out gives way to "cv" when `cv` or `groups` says what to hold out.
    interactions : list of pairs, optional
        For the additive kernel, pairs of terms that get a joint effect, such as [("age", "bmi")].
    cv : int, splitter or list of (train, test), optional
        A number of folds is shuffled and stratified, and keeps `groups` whole.{SHARED_DOCUMENTATION}"""

    _kind = logistic.Logistic

    def __init__(
        self,
        criterion: str = "alo",
        *,
        cv: Any = None,
        costs: ByClass = None,
        priors: ByClass = None,
        min_sensitivity: float | None = None,
        kernel: str = "rbf",
        interactions: Any = None,
        C: Any = None,
        lam: Any = None,
        gamma: Any = None,
        degree: int = 3,
        coef0: float = 1.0,
        scale: bool | Literal["auto"] = "auto",
        tol: float = 1e-3,
        max_memory: int | str = "1GB",
        max_rank: int = 1500,
        time_limit: float | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
        progress: bool = False,
        client: Any = None,
    ) -> None:
        self.criterion, self.cv, self.costs, self.priors = criterion, cv, costs, priors
        self.min_sensitivity = min_sensitivity
        self.kernel, self.C, self.lam, self.gamma = kernel, C, lam, gamma
        self.degree, self.coef0, self.scale, self.tol = degree, coef0, scale, tol
        self.max_memory, self.max_rank, self.time_limit = max_memory, max_rank, time_limit
        self.n_jobs, self.random_state, self.progress = n_jobs, random_state, progress
        self.interactions, self.client = interactions, client

    def _settings(self, groups: Any) -> tuple[Settings, bool]:
        settings = read_settings(self, logistic.CRITERIA, (*KERNELS, "additive"))
        if self.kernel != "additive" and self.interactions is not None:
            raise InputError('interactions is for kernel="additive"; choose that, or leave it out.')
        if settings.criterion == "alo" and (self.cv is not None or groups is not None):
            settings = replace(settings, criterion="cv")
        _check_groups(settings.criterion, groups)
        return settings, settings.criterion == "cv"

    def _trainer(self, design: Design) -> Callable[..., Trainer]:
        if self.kernel != "additive":
            return Trainer
        variables = read_variables(design)
        return partial(AdditiveTrainer, variables=variables, pairs=read_pairs(self.interactions, variables))


def _check_groups(criterion: str, groups: Any) -> None:
    if groups is not None and criterion != "cv":
        raise InputError(
            f"{mention('criterion')} {criterion!r} leaves out single rows, not "
            f"groups{either('', ' with the same --id')}; use {option('criterion', 'cv')}."
        )
