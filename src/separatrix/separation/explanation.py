"""The verdict on separation in plain words: what happened, why, and what to do next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from separatrix.core.text import series

MOST_COEFFICIENTS_SHOWN = 25  # of those that are not finite
LOGISTIC = "logistic regression"
ADVICE = (
    "What to do: check that no predictor is a consequence of the outcome. The separated rows are evidence, "
    "not outliers. Then merge thin levels, drop a term, or keep the model and get finite estimates, "
    "intervals and tests from regress."
)


class Headline(NamedTuple):
    model: str
    what_vanishes: str  # a clause, with {} for the separated rows
    kind: str
    separated: int
    total: int  # rows

    def sentence(self) -> str:
        estimate = f"the maximum likelihood estimate of {self.model}"
        if self.kind == "none":
            reason = "the classes overlap, so " if self.model == LOGISTIC else ""
            return f"No separation: {reason}{estimate} exists."
        rows = (
            f"{self.separated:,} of the {self.total:,} rows" if self.separated < self.total else "every row"
        )
        fact = self.what_vanishes.format(rows)
        return f"{self.kind.capitalize()} separation: {fact}, so {estimate} does not exist."


class Details(NamedTuple):
    limits: Mapping[str, str]
    culprits: list[str]
    theta: np.ndarray  # a separating hyperplane in the culprits
    estimates: Mapping[str, tuple[float, float]]  # with their standard errors


@dataclass(frozen=True)
class Explanation:
    verdict: str
    causes: list[str]
    table: list[tuple[str, ...]]  # a header, then a row for each coefficient; or nothing
    advice: list[str]
    cross_table: list[tuple[str, ...]] = field(default_factory=list)  # the outcomes in the causes' rows

    def shown(self, rename: Callable[[str], str]) -> "Explanation":
        """With coefficients named as people read them."""
        table, cross_table = (
            [tuple(map(rename, row)) for row in rows] for rows in (self.table, self.cross_table)
        )
        return Explanation(
            self.verdict, list(map(rename, self.causes)), table, list(map(rename, self.advice)), cross_table
        )


def explain(
    headline: Headline,
    details: Details | None,
    *,
    obstacle: str = "",
    on_estimates: str = "",
    advice: str = ADVICE,
) -> Explanation:
    """All but the causes. `obstacle` says why there are no details."""
    limits, verdict = details.limits if details else {}, headline.sentence()
    aliased = [name for name, limit in limits.items() if limit == "aliased"]
    notes = [about_aliased(aliased)] if aliased else []
    if headline.kind == "none":
        return Explanation(verdict, [], [], notes)
    if details is None:
        return Explanation(verdict, [], [], [f"The responsible terms were not found; {obstacle}."])
    if on_estimates:
        notes.append(on_estimates)
    if "undetermined" in limits.values():
        notes.append("An undetermined coefficient can take either sign as the fit improves.")
    if culprits := details.culprits:
        notes.append(f"Responsible terms, none spare (there may be other such sets): {series(culprits)}.")
    return Explanation(verdict, [], _table(limits, details.estimates), [*notes, advice])


def about_aliased(names: list[str]) -> str:
    return f"Left out, since the data cannot tell their effects from the rest of the model: {series(names)}."


def _table(limits: Mapping[str, str], estimates: Mapping[str, tuple[float, float]]) -> list[tuple[str, ...]]:
    names = [name for name in limits if limits[name] != "aliased"]
    shown = set(names) - set([name for name in names if limits[name] != "finite"][MOST_COEFFICIENTS_SHOWN:])
    table = [("coefficient", "limit", "estimate", "std. error")]
    for name in filter(shown.__contains__, names):
        value, error = (f"{number:.4g}" for number in estimates[name]) if name in estimates else ("", "")
        table.append((name, limits[name], value, error))
    if len(names) > len(shown):
        table.append((f"and {len(names) - len(shown):,} more", "not finite", "", ""))
    return [row[: 4 if estimates else 2] for row in table]
