"""The matrix of predictors, what its columns are called, and where its rows come from."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from separatrix.core.errors import InputError
from separatrix.table.coding import MOST_FILLED, THIN_FROM_CELLS, Coding
from separatrix.table.inputs import EPS, Matrix, Sample, is_frame, read_features
from separatrix.table.provenance import Places

NO_PLACES = Places()


@dataclass(frozen=True, eq=False)
class Design:
    """Predictors in terms. A term is a number column, a factor's dummies, or a term of a formula."""

    X: Any  # a pandas frame whose columns keep their types, or a Matrix; it has no column for the intercept
    names: list[str]
    rows: np.ndarray  # for each row of X, its position among the caller's rows
    fit_intercept: bool = True
    term_of: Sequence[str] | None = None  # for each column, its term; by default each is its own
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each factor
    references: Mapping[str, str] = field(default_factory=dict)  # each factor's level that has no dummy
    coding: Coding | None = None  # how new rows are coded; None where the caller gave the matrix itself
    places: Places = NO_PLACES  # of all the caller's rows
    given_eps: np.ndarray | None = None  # if X is a checked Matrix, the epsilon of each column's own type
    inherited_eps: np.ndarray | float = 0.0  # of the columns that a formula computed these from
    first_days: Mapping[str, int] = field(default_factory=dict)  # the earliest in each column of dates
    recode: Callable[[Any], Any] | None = None  # how a statsmodels model codes a frame of new rows
    fills: Coding | None = None  # what stands for the gaps of a matrix that the caller gave

    @classmethod
    def of(cls, coding: Coding, X: Any, rows: np.ndarray) -> "Design":
        """`X`, which `coding` made of `rows`. A formula's own terms are known only where it is learnt."""
        if coding.formula is not None:
            return cls(X, coding.names, rows, coding.fit_intercept, coding=coding)
        factors = [term for term in coding.terms if term.levels]
        if factors or coding.indicated:
            refuse_equal_names(coding.names)
        return cls(
            X,
            coding.names,
            rows,
            coding.fit_intercept,
            [term.column for term in coding.terms for _ in coding.names_of(term)]
            + [term.indicator for term in coding.indicated],
            {term.column: term.levels for term in factors},
            {t.column: t.levels[0] for t in factors if 0 < len(coding.names_of(t)) < len(t.levels)},
            coding,
        )

    @property
    def matrix(self) -> Matrix:
        """The predictors as finite float64 numbers."""
        return self._numbers[0]

    @property
    def eps(self) -> np.ndarray:
        """The machine epsilon of the type in which each column arrived."""
        return np.maximum(self._numbers[1], self.inherited_eps) if self.given_eps is None else self.given_eps

    @cached_property
    def terms(self) -> dict[str, list[str]]:
        """For each term, the names of its columns; together, X's columns in order."""
        terms: dict[str, list[str]] = {}
        for term, name in zip(self.term_of or self.names, self.names, strict=True):
            terms.setdefault(term, []).append(name)
        return terms

    @cached_property
    def dates(self) -> tuple[str, ...]:
        """The caller's columns of dates. They count the days since 1970-01-01."""
        return tuple(term.column for term in self.coding.terms if term.kind == "date") if self.coding else ()

    def shown(self, text: str) -> str:
        """`text` with a formula's dummies named as all others are: site=west for C(site)[T.west]."""
        if "[" not in text:
            return text
        pattern, names = self._dummies
        return pattern.sub(lambda dummy: names[dummy[0]], text)

    @cached_property
    def _dummies(self) -> tuple[re.Pattern[str], dict[str, str]]:
        names: dict[str, str] = {}
        for factor, levels in self.levels.items():
            for level in levels:
                plain = f"{factor_name(factor)}={level}"
                names |= {f"{factor}[T.{level}]": plain, f"{factor}[{level}]": plain}
        return re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"), names

    def take(self, at: np.ndarray) -> "Design":
        """Some rows of X, which may repeat."""
        if len(at) == len(self.rows) and (at == np.arange(len(at))).all():
            return self
        return replace(self, X=self.matrix[at], given_eps=self.eps, rows=self.rows[at])

    def thinned(self) -> "Design":
        """The same, with a sparse matrix if it is large and mostly zeros, as dummies are."""
        rows, columns = len(self.rows), len(self.names)
        if sparse.issparse(self.X) or rows * columns < THIN_FROM_CELLS:
            return self
        is_dummy = np.asarray(self.X.dtypes == np.uint8) if is_frame(self.X) else np.zeros(columns, bool)
        if is_dummy.mean() >= 1 - MOST_FILLED:  # these need not become floats first
            eps = np.full(columns, EPS)
            others, _, eps[~is_dummy] = read_features(self.X.iloc[:, ~is_dummy])
            parts = [_sparse(others), _sparse(self.X.iloc[:, is_dummy].to_numpy().T).T]
            X = sparse.hstack(parts, "csc")[:, np.argsort(np.argsort(is_dummy, kind="stable"))].tocsr()
            return replace(self, X=X, given_eps=np.maximum(eps, self.inherited_eps))
        if (self.matrix[:: 1 + rows // 100] != 0).mean() > MOST_FILLED:
            return self
        return replace(self, X=_sparse(self.matrix), given_eps=self.eps)

    def without_offset(self, given: Any, *, allowed: bool) -> tuple["Design", Any]:
        """The design less a formula's `offset(...)` terms, and their sum; or else the `given` offset.

        The coding keeps them, so it gives them for new rows too.
        """
        if self.coding is None or self.coding.formula is None:
            return self, given
        own = {term.column for term in self.coding.terms}
        at = [j for j, name in enumerate(self.names) if name.startswith("offset(") and name not in own]
        if not at:
            return self, given
        if not allowed:
            raise InputError(
                f"The formula has {self.names[at[0]]}, which is for regress; take it out. An offset does not "
                "change the verdict on separation."
            )
        if given is not None:
            raise InputError(
                f"The formula has {self.names[at[0]]}, and another offset is given too; give one."
            )
        kept = [j for j in range(len(self.names)) if j not in at]
        return self.with_columns(kept), self.matrix[:, at].sum(axis=1)

    def with_columns(self, kept: list[int]) -> "Design":
        return replace(
            self,
            X=self.matrix[:, kept],
            names=[self.names[j] for j in kept],
            term_of=self.term_of and [self.term_of[j] for j in kept],
            given_eps=self.eps[kept],
        )

    def sample(self, classes: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Sample:
        return Sample(self.matrix, tuple(self.names), self.eps, classes, positive, weights, self.rows)

    @cached_property
    def _numbers(self) -> tuple[Matrix, np.ndarray]:
        if self.given_eps is not None:
            return self.X, self.given_eps
        values, _, eps = read_features(self.X)
        return values, eps


def factor_name(factor: str) -> str:
    """A formula's factor as people read it: site for C(site)."""
    inner = factor.startswith("C(") and re.fullmatch(r"C\((`[^`]*`|\w+)(, .*)?\)", factor)
    return inner[1].strip("`") if inner else factor


def _sparse(X: np.ndarray) -> Matrix:
    """As SciPy converts it, in a fifth of the time."""
    rows, columns = np.divmod(np.flatnonzero(X != 0), max(1, X.shape[1]))
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return sparse.csr_array((X[rows, columns].astype(float), columns, starts), X.shape)


def refuse_equal_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"Two predictors would both be called {name!r}; rename one of their columns.")
