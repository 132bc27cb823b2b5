"""A regression's tables, as data frames: ratios by level, the contrasts that stay finite, and term tests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from separatrix.core.text import series
from separatrix.regression.comparisons import contrast_numbers
from separatrix.regression.estimates import Estimates
from separatrix.regression.levels import Line, lines_by_term
from separatrix.separation.diagnosis import NO_DETAILS

# The values of the column `note`.
REFERENCE, ALIASED, PENALTY, INFINITE = "reference", "aliased", "finite by the penalty", "infinite"
UNDETERMINED, NOT_CONVERGED = "undetermined", "not converged"
FAILURE_CURE = "Look for extreme offsets, weights or outliers."


class Tables:
    def __init__(self, estimates: Estimates, *, wald: bool) -> None:
        self.estimates, self.family, self.wald = estimates, estimates.family, wald
        self.ratio = self.family.ratio.replace(" ", "_")
        self._units = np.eye(len(estimates.kept))[:, estimates.kept]  # zero for an aliased coefficient
        self.obstacle: str | None = None  # why `limits` is empty

    @cached_property
    def terms(self) -> list[list[Line]]:
        return lines_by_term(self.family)

    @cached_property
    def limits(self) -> Mapping[str, str]:
        """Each coefficient's limit under maximum likelihood; or nothing, if no verdict can be reached."""
        try:
            return self.family.separation.coefficients
        except NO_DETAILS as error:
            self.obstacle = str(error)
            return {}

    def ratios(self, alpha: float) -> pd.DataFrame:
        lines = [line for term in self.terms for line in term]
        fitted = np.array([self._is_fitted(line) for line in lines])
        numbers = np.full((len(lines), 5), np.nan)
        numbers[fitted] = contrast_numbers(
            self.estimates, self._units[self.estimates.kept], alpha, wald=self.wald
        )
        numbers[[line.position is None for line in lines], 0] = 0.0
        return self._frame(lines, numbers, [self._note(*pair) for pair in zip(lines, numbers, strict=True)])

    def contrasts(self, alpha: float) -> pd.DataFrame:
        pairs = [*self._between_levels(), *self._between_classes()]
        contrasts = np.reshape([self._between(*pair) for *pair, _ in pairs], (-1, self._units.shape[1]))
        numbers = contrast_numbers(self.estimates, contrasts, alpha, wald=self.wald)
        notes = [NOT_CONVERGED if np.isnan(row).any() else "" for row in numbers]
        frame = self._frame([line for line, _, _ in pairs], numbers, notes)
        frame.insert(list(frame).index("level") + 1, "against", [against for _, _, against in pairs])
        return frame.rename_axis("contrast")

    def term_tests(self) -> pd.DataFrame:
        groups = self.term_contrasts()
        return frame_of_tests(self.estimates.tests(list(groups.values()), wald=self.wald), list(groups))

    def term_contrasts(self) -> dict[str, np.ndarray]:
        """For each term that has fitted coefficients, a contrast for each of them."""
        positions: dict[str, list[int]] = {}
        for line in (line for term in self.terms for line in term):
            if line.position is not None and self._is_fitted(line) and not self.is_intercept(line):
                positions.setdefault(line.term, []).append(line.position)
        return {term: self._units[at] for term, at in positions.items()}

    def owe_penalty(self, contrasts: np.ndarray) -> np.ndarray:
        """Whether each contrast is finite only because of the penalty."""
        if self.estimates.method != "ml" and self.limits and self.family.separation.kind != "none":
            with suppress(ArithmeticError):
                return ~np.isfinite(self.estimates.unpenalized.estimates(contrasts))
        return np.zeros(len(contrasts), bool)

    def held_fixed(self, term: str) -> str:
        """Where the lines of a term hold, if it is part of an interaction. Otherwise empty."""
        design, own = self.family.design, set(term.split(":"))
        outer = [name.split(":") for name in design.terms if ":" in name] if self.family.data.formula else []
        others = dict.fromkeys(
            part for parts in outer if own < set(parts) for part in parts if part not in own
        )
        if not others:
            return ""
        has_aliased = any(":" in name and limit == ALIASED for name, limit in self.limits.items())
        if has_aliased or any(part in design.levels and part not in design.references for part in others):
            return "within an interaction"
        return "at " + series([f"{part}={design.references.get(part, 0)}" for part in others])

    def is_intercept(self, line: Line) -> bool:
        return line.position is not None and self.family.coefficients[line.position].column is None

    def _is_fitted(self, line: Line) -> bool:
        return line.position is not None and bool(self.estimates.kept[line.position])

    def _between(self, line: Line, base: Line) -> np.ndarray:
        return self._units[line.position] - self._units[base.position]

    def _between_levels(self) -> Iterator[tuple[Line, Line, str | None]]:
        """Each contrast's own line, the line that it is set against, and that one's level."""
        for term in self.terms:
            for line, base in self._finite_pairs([line for line in term if line.level is not None]):
                name = self.family.named(f"{line.term}: {line.level} vs {base.level}", line.part)
                yield line._replace(name=name), base, base.level

    def _between_classes(self) -> Iterator[tuple[Line, Line, str | None]]:
        """Likewise, for each column's coefficients in the classes after the first."""
        family, by_column = self.family, defaultdict(list)
        for line in (line for term in self.terms for line in term):
            if line.position is not None and not self.is_intercept(line):
                by_column[family.coefficients[line.position].column or 0].append(line)
        for column, lines in by_column.items():
            for line, base in self._finite_pairs(lines):
                own, against = family.parts[line.part], family.parts[base.part]
                yield line._replace(name=f"{own} vs {against}: {family.design.names[column]}"), base, against

    def _finite_pairs(self, lines: list[Line]) -> list[tuple[Line, Line]]:
        """Lines whose own estimates are not finite, each against the largest with which it compares."""
        levels = [
            line
            for line in lines
            if self._is_fitted(line) and self.limits.get(line.name, "finite") != "finite"
        ]
        if len(levels) > 1 and self.family.separation.kind != "complete":
            with suppress(ArithmeticError):
                for base in sorted(levels, key=lambda line: (-np.nan_to_num(line.total), line.part)):
                    others = [line for line in levels if line is not base]
                    values = self.estimates.unpenalized.estimates([self._between(i, base) for i in others])
                    if np.isfinite(values).any():
                        return [(others[at], base) for at in np.flatnonzero(np.isfinite(values))]
        return []

    def _note(self, line: Line, numbers: np.ndarray) -> str:
        if not self._is_fitted(line):
            return REFERENCE if line.position is None else ALIASED
        if not self.wald and np.isnan(numbers[2:]).any():
            return NOT_CONVERGED
        limit = self.limits.get(line.name, "finite")
        if limit == "finite":
            return ""
        return PENALTY if self.estimates.method != "ml" else INFINITE if "inf" in limit else UNDETERMINED

    def _frame(self, lines: Sequence[Line], numbers: np.ndarray, notes: Sequence[str]) -> pd.DataFrame:
        with np.errstate(over="ignore"):
            ratio, lower, upper = np.exp(numbers[:, [0, 2, 3]]).T
        parts = self.family.parts
        columns = {
            **({"class": [parts[line.part] for line in lines]} if parts else {}),
            "term": [line.term for line in lines],
            "level": [line.level or "" for line in lines],
            "events": np.array([line.events for line in lines], float),
            "rows": np.array([line.total for line in lines], float),
            self.ratio: ratio,
            "lower": lower,
            "upper": upper,
            "p": numbers[:, 4],
            "coef": numbers[:, 0],
            "std_error": numbers[:, 1],
            "coef_lower": numbers[:, 2],
            "coef_upper": numbers[:, 3],
            "note": notes,
        }
        return pd.DataFrame(columns, pd.Index([line.name for line in lines], name="coefficient"))


def frame_of_tests(tests: Sequence[tuple], terms: list[str]) -> pd.DataFrame:
    return pd.DataFrame(tests, pd.Index(terms, name="term"), ["statistic", "df", "p"])
