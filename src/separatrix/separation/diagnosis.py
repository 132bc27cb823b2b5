"""A verdict on separation in the caller's rows and names, with its details worked out on demand."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from separatrix.certificates.format import Certificate, certificate_of
from separatrix.core.clock import Clock
from separatrix.core.deadline import deadline
from separatrix.core.errors import InputError
from separatrix.core.threads import one_blas_thread
from separatrix.problem.aliasing import Aliasing
from separatrix.problem.blurred_claims import tie_in_verdict
from separatrix.problem.false_ties import ResolutionError, refuse_false_tie
from separatrix.problem.reduction import Problem
from separatrix.separation.causes import Causes, Wording
from separatrix.separation.explanation import LOGISTIC, Details, Explanation, Headline, explain
from separatrix.separation.solver import cone
from separatrix.separation.solver.coefficients import Coefficients
from separatrix.separation.solver.estimates import estimates
from separatrix.separation.solver.split import undecided
from separatrix.separation.solver.verdict import Verdict, separated_in_sample
from separatrix.separation.solver.wide import separate_any, separate_quickly
from separatrix.table.inputs import Matrix

NO_DETAILS = (TimeoutError, ArithmeticError, InputError)  # why a verdict may come without its details


class Diagnosis:
    """`Separation` is its public face, and says what the attributes mean."""

    family = "binomial"
    _origins: Matrix | None = None
    _obstacle = ""  # to the details
    _is_quick = False  # whether the verdict is that of `separate_quickly`

    def __init__(
        self,
        problem: Problem,
        lines: np.ndarray,
        terms: Mapping[str, Sequence[str]],
        wording: Wording,
        clock: Clock,
    ) -> None:
        """Reach the verdict within `clock`, on a problem reduced without `cancel`.

        `lines` gives the caller's row for each of the sample's. If the problem's independent columns are
        not chosen yet, the verdict may take a quicker way, which leaves that until details are wanted.
        """
        names = problem.sample.names
        self._term_of = terms_of_columns(names, terms)
        with blaming(problem.wild_cell), deadline(clock):
            quick = separate_quickly(problem, clock)
            if quick and problem.aliasing is None:
                self._enter(problem, quick, wording)
                self._is_quick = True
            else:
                problem = problem if problem.aliasing else problem.with_aliasing()
                self._enter(*separate_any(problem, clock, quick), wording)
        _refuse_false_tie(
            self.problem, self.verdict, self._separated, not (self._is_quick or problem.is_wide)
        )
        self._names = [unused_name("intercept", names), *names] if problem.fit_intercept else list(names)
        self._lines, self.separated_rows = lines, lines[self._separated]
        self.classes: np.ndarray | None = problem.sample.classes

    def _enter(self, problem: Problem, verdict: Verdict, wording: Wording) -> None:
        self.problem, self.verdict = problem, verdict
        self._wording, self._clock = wording, Clock(None)
        self._separated = separated_in_sample(problem, verdict)  # a line of grouped data may be two rows
        self.kind = (
            "complete" if len(verdict.rest) == 0 else "quasi-complete" if len(self._separated) else "none"
        )

    def _wild_cell(self) -> str | None:
        return self.problem.wild_cell()

    def _prepare_details(self) -> None:
        """Where the verdict was reached by a way that gives no details, reach it by one that does."""
        if self._is_quick and self.kind != "none":
            self._prove()
        elif self.problem.aliasing is None:  # without separation, the independent columns are enough
            with deadline(self._clock):
                problem = self.problem.with_aliasing()
            verdict = replace(self.verdict, aliasing=Aliasing.of(problem.kept))
            _refuse_false_tie(problem, verdict, self._separated, True)
            self.problem, self.verdict = problem, verdict

    def _prove(self) -> None:
        """Reach a quick verdict again, with the proof that a certificate holds."""
        with blaming(self._wild_cell), deadline(self._clock):
            problem = self.problem if self.problem.aliasing else self.problem.with_aliasing()
            problem, verdict = separate_any(problem, self._clock, self.verdict)
        _refuse_false_tie(problem, verdict, separated_in_sample(problem, verdict), True)
        if not np.array_equal(verdict.rest, self.verdict.rest):
            raise undecided()
        self.problem, self.verdict, self._is_quick = problem, verdict, False

    def _predictor_of_columns(self) -> list[str | None]:
        """For each column of Z, the caller's; None for a constant."""
        names = self.problem.sample.names
        return [None, *names] if self.problem.fit_intercept else [*names]

    @cached_property
    def coefficients(self) -> dict[str, str]:
        return self._limits

    @cached_property
    def _limits(self) -> dict[str, str]:
        with one_blas_thread():
            self._prepare_details()
            coefficients = Coefficients.of(self.problem, self._origins)
            unnamed = self.problem.Z.shape[1] - len(self._names)  # the constants of strata come first
            limits = cone.limits(self.problem, self.verdict, coefficients, self._clock, unnamed)
        return dict(zip(self._names, limits, strict=True))

    @property
    def culprits(self) -> list[str]:
        return list(self._culprits[0])

    @property
    def estimates(self) -> dict[str, float]:
        return {name: pair[0] for name, pair in self._estimates.items()}

    @property
    def standard_errors(self) -> dict[str, float]:
        return {name: pair[1] for name, pair in self._estimates.items()}

    def limits_at(self, X: Matrix) -> np.ndarray:
        """For rows outside the span of those that overlap: the log odds' limit, or NaN if undetermined."""
        with one_blas_thread():
            self._prepare_details()
            return cone.limits_at(self.problem, self.verdict, X)

    @cached_property
    def certificate(self) -> Certificate:
        if self._is_quick:
            with one_blas_thread():
                self._prove()
        problem, weight = self.problem, int(self.problem.integer_weights[self._separated].sum())
        return certificate_of(
            problem,
            "separation",
            weight,
            weight,
            *problem.hyperplane(self.verdict.theta),
            self.verdict.proof,
        )

    @cached_property
    def _terms(self) -> dict[str, list[int]]:
        """Each term's columns of Z, in the order of the columns."""
        grouped: dict[str, list[int]] = {}
        for j, name in enumerate(self._predictor_of_columns()):
            if name is not None:
                grouped.setdefault(self._term_of.get(name, name), []).append(j)
        return grouped

    @cached_property
    def _culprits(self) -> tuple[list[str], np.ndarray]:
        with one_blas_thread():
            self._prepare_details()
            return cone.culprits(self.problem, self.verdict, self._terms, self._clock)

    @cached_property
    def _estimates(self) -> dict[str, tuple[float, float]]:
        """With their standard errors."""
        if not self._wording.has_estimates or "finite" not in self.coefficients.values():
            return {}
        pairs = zip(
            *(values.tolist() for values in estimates(self.problem, self.verdict, self._clock)), strict=True
        )
        return {
            name: pair
            for name, pair in zip(self._names, pairs, strict=True)
            if self.coefficients[name] == "finite"
        }

    def work_out(self, clock: Clock) -> None:
        """Compute coefficients and culprits now. If `clock` ends first, using them raises TimeoutError."""
        self._clock = clock
        self.explanation()

    def explanation(self) -> Explanation:
        problem, details, separated = self.problem, self._details(), len(self._separated)
        total = len(np.unique(self._lines[problem.sample.weights > 0]))
        headline = Headline(
            LOGISTIC, "the fitted probability of {} tends to 0 or 1", self.kind, separated, total
        )
        if separated == 0 or details is None:
            return explain(headline, details, obstacle=self._obstacle)
        note, rest = "", total - separated
        if details.estimates:
            note = f"The estimates are those of a logistic fit to the other {rest:,} rows."
        elif rest and not self._wording.has_estimates:
            note = f"To estimate the finite coefficients, refit the model to the other {rest:,} rows."
        causes = Causes(problem, self._separated, details.limits, self._wording)
        sentences = causes.sentences(self._terms, details.culprits, details.theta)
        told = explain(headline, details, on_estimates=note)
        return replace(told, causes=sentences, cross_table=causes.cross_table())

    def _details(self) -> Details | None:
        try:
            with deadline(self._clock):
                estimated = self._estimates if len(self._separated) else {}
                return Details(self._limits, *self._culprits, estimated)
        except NO_DETAILS as error:
            self._obstacle = "more time may help"
            if self.problem.is_wide:
                self._obstacle = "there are too many columns"
            elif isinstance(error, ArithmeticError):
                cell = self._wild_cell()
                self._obstacle = f"the cause may be that {cell}" if cell else "some rows are too nearly tied"
            return None


def _refuse_false_tie(
    problem: Problem, verdict: Verdict, separated: np.ndarray, has_dependences: bool
) -> None:
    """`separated` are the verdict's rows in the sample."""
    is_strict = np.bincount(separated, minlength=len(problem.sample.weights)) > 0
    aliasing = verdict.aliasing if has_dependences else None
    refuse_false_tie(tie_in_verdict(problem, is_strict, verdict.theta, aliasing))


@contextmanager
def blaming(wild_cell: Callable[[], str | None]) -> Iterator[None]:
    """Where no verdict can be proved, name the wild cell if there is one."""
    try:
        yield
    except ArithmeticError:
        if cell := wild_cell():
            raise ResolutionError(
                f"No verdict can be proved beside a wild cell: {cell}. If that is a code for a missing "
                "value, drop its row or replace it. Otherwise take logarithms or ranks of that column."
            ) from None
        raise


def terms_of_columns(names: tuple[str, ...], terms: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The term of each column that `terms` lists."""
    known, term_of = set(names), {}
    if len(known) < len(names):
        raise InputError(
            f"Two columns are called {Counter(names).most_common(1)[0][0]!r}; rename one of them."
        )
    for term, columns in terms.items():
        for name in [columns] if isinstance(columns, str) else map(str, columns):
            if name not in known:
                raise InputError(f"Term {term!r} lists {name!r}, which is no column of X; give column names.")
            term_of[name] = str(term)
    return term_of


def unused_name(name: str, taken: Sequence[str]) -> str:
    """The name, in brackets if a column already has it."""
    return unused_name(f"({name})", taken) if name in taken else name
