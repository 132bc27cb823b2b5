"""The verdict on a family's cone, in the caller's rows and names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from separatrix.certificates.format import Certificate, certificate_of, family_digest
from separatrix.core.clock import Clock
from separatrix.core.threads import one_blas_thread
from separatrix.problem.blurred_claims import tie_in_verdict
from separatrix.problem.cones import cone_of
from separatrix.problem.false_ties import ResolutionError, refuse_false_tie
from separatrix.separation.causes import Wording
from separatrix.separation.diagnosis import Diagnosis, blaming, terms_of_columns
from separatrix.separation.explanation import Explanation, Headline, explain
from separatrix.separation.families.accounts import ACCOUNTS
from separatrix.separation.families.names import coefficient_names
from separatrix.separation.solver.coefficients import Coefficients
from separatrix.separation.solver.cone import limits_of
from separatrix.separation.solver.families import separate_cone, separate_iteratively, separate_rows
from separatrix.separation.solver.split import undecided
from separatrix.table.data import Data
from separatrix.table.inputs import Matrix


class FamilyDiagnosis(Diagnosis):
    """Its problem and its verdict speak of the cone's rows and columns."""

    def __init__(
        self,
        data: Data,
        terms: Mapping[str, Sequence[str]],
        wording: Wording,
        resolution: float,
        clock: Clock,
    ) -> None:
        observed = data.observations()
        self.cone, self.family = cone_of(observed, resolution), data.family
        if cell := self.cone.blurring_cell():
            raise ResolutionError(
                f"Other rows are compared with a wild cell, whose rounding hides their differences: {cell}. "
                "If that is a code for a missing value, drop its row."
            )
        self._is_plain, self._labels = data.is_plain, ACCOUNTS[data.family].labels_of(data)
        self._term_of = terms_of_columns(observed.names, terms)
        with blaming(self.cone.wild_cell):
            quick = separate_iteratively(self.cone, clock)
            self._split = split = quick or separate_cone(self.cone, clock)
        self._lacks_details = quick is not None
        aliasing = None if quick or split.problem.is_wide else split.verdict.aliasing
        refuse_false_tie(
            tie_in_verdict(split.problem, split.is_strict, split.verdict.theta, aliasing, self.cone)
        )
        self._enter(split.problem, split.verdict, replace(wording, has_estimates=False))
        self._names, self._origins = [name for name, _ in coefficient_names(data)], self.cone.origins
        self.separated_rows = observed.positions[self.cone.separated(split.is_strict)]
        self.classes = data.classes[0] if data.family in ("multinomial", "ordinal") else None
        if data.family == "conditional":
            self.classes = data.outcome.binary()[0]

    @cached_property
    def certificate(self) -> Certificate:
        """It numbers all the cone's rows, so a verdict that took a shorter way is reached again."""
        split, observed = self._split, self.cone.observed
        if self._lacks_details or not split.is_whole:
            with one_blas_thread():
                split = separate_rows(self.cone, np.arange(len(split.is_strict)), Clock(None))
            if not np.array_equal(split.is_strict, self._split.is_strict):
                raise undecided()
        problem, verdict, count = split.problem, split.verdict, int(split.is_strict.sum())
        claim = certificate_of(
            problem, "separation", count, count, *problem.hyperplane(verdict.theta), verdict.proof
        )
        return replace(
            claim, family=self.family, digest=family_digest(observed), fit_intercept=observed.fit_intercept
        )

    def limits_at(self, X: Matrix) -> np.ndarray:
        """Here a row has a factor for each of `coefficients`."""
        self._prepare_details()
        problem, coefficients = self.problem, Coefficients.of(self.problem, self._origins)
        factors = np.pad(X, ((0, 0), (problem.Z.shape[1] - X.shape[1], 0))) / problem.scale
        with one_blas_thread():
            return limits_of(problem, self.verdict, factors[:, coefficients.columns] @ coefficients.map)

    def explanation(self) -> Explanation:
        account = ACCOUNTS[self.family](self.cone, self._split.is_strict, self._labels, self._wording)
        details, total = self._details(), len(self.cone.observed.y)
        title = account.title if self._is_plain else "this model's coefficients"
        headline = Headline(title, account.what_vanishes, self.kind, len(self.separated_rows), total)
        if self.kind == "none" or details is None:
            return explain(headline, details, obstacle=self._obstacle)
        terms = {
            name: np.unique(self.cone.predictors[positions]).tolist()
            for name, positions in self._terms.items()
        }
        coef = self.problem.hyperplane(details.theta)[0]
        told = explain(headline, details, advice=account.advice)
        causes = account.sentences(terms, details.culprits, details.limits, coef)
        return replace(told, causes=causes, cross_table=account.cross_table())

    def _wild_cell(self) -> str | None:
        return self.cone.wild_cell()

    def _prepare_details(self) -> None:
        if self._lacks_details:
            split = separate_cone(self.cone, self._clock)
            if not np.array_equal(split.is_strict, self._split.is_strict):
                raise undecided()
            self._split, self._lacks_details = split, False
            self.problem, self.verdict = split.problem, split.verdict

    def _predictor_of_columns(self) -> list[str | None]:
        return [self.cone.observed.names[j] if j >= 0 else None for j in self.cone.predictors.tolist()]
