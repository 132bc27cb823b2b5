"""What `Regression.report` returns: the summary with a chosen table and further answers, in every format."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from separatrix.core.replacing import check_replaceable
from separatrix.core.text import cell_text, rounded_amount
from separatrix.document.blocks import Chart, Document, Group, Section, Table
from separatrix.document.manuscript import Manuscript
from separatrix.document.result import Result
from separatrix.regression import views
from separatrix.regression.labels import Labels
from separatrix.regression.layout import Layout
from separatrix.regression.tables import ALIASED, PENALTY, REFERENCE
from separatrix.regression.views import MARK, level_text, p_text, ratio_cell
from separatrix.table.description import Description

if TYPE_CHECKING:
    from separatrix.regression.result import Regression


class Requested(NamedTuple):
    """Each is as the method of that name gives it."""

    contrast: pd.DataFrame | None = None
    marginal: Sequence[pd.DataFrame] = ()
    test: pd.DataFrame | None = None
    validate: pd.DataFrame | None = None
    survival: pd.DataFrame | None = None  # at the times that were asked for
    curves: pd.DataFrame | None = None  # at all times


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """Print it, or write it as a page, as JSON, or as a table for Word, LaTeX or a spreadsheet."""

    fit: "Regression"
    alpha: float
    table: pd.DataFrame
    layout: Layout = field(default_factory=Layout)
    answers: Requested = field(default_factory=Requested)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table, and below it any contrasts. A number that does not exist is an empty cell.

        So is -inf, which a spreadsheet would take for a formula. The ratio beside it is 0.
        """
        from separatrix.readers.output import save_frame

        below = [self.fit.contrasts(self.alpha).drop(columns="against"), self._asked_contrasts()]
        both = pd.concat([self.table, *filter(len, below)]).rename_axis(self.table.index.name)
        check_replaceable(path, "table")
        save_frame(path, both.replace(-np.inf, np.nan).reset_index())

    def to_word(self, path: str | os.PathLike[str]) -> None:
        """Write the tables to a .docx file: rounded, with their notes, and without the intercept."""
        self._manuscript().to_word(path)

    def to_latex(self, path: str | os.PathLike[str] | None = None) -> str:
        """The same for LaTeX with booktabs and graphicx. With a `path`, it is also written there."""
        return self._manuscript().to_latex(path)

    def __repr__(self) -> str:
        return str(self)

    def _document(self, full: bool) -> Document:
        tables = self.fit._tables
        table = self.table.assign(shown=self.layout.names(tables, self.table))
        asked = self._asked_contrasts().rename(self._contrast_name)
        beside_crude = self._published() if self.layout.crude else []
        document = views.document(tables, table, self._labels, self.alpha, full, asked, beside_crude)
        added = [
            Section(title, [Group(opening, Table(cells, indented=False))])
            for title, opening, cells in [*self._checks(), *self._answers()]
        ]
        if full and self.answers.curves is not None:
            from separatrix.regression import charts

            caption = f"Each band holds the {level_text(self.alpha)} interval at each time."
            chart = Chart("survival", partial(charts.draw_curves, curves=self.answers.curves), caption, 3.6)
            added.append(Section("Survival curves", [], [chart]))
        at = [section.title for section in document.sections].index(views.METHODS_TITLE)
        return replace(document, sections=[*document.sections[:at], *added, *document.sections[at:]])

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.fit._tables.family, self.layout.labels)

    def _contrast_name(self, name: str) -> str:
        """In the multinomial family, a contrast's name begins with its class."""
        part, _, rest = name.partition(": ")
        if part in self.fit._tables.family.parts:
            return f"{self._labels.outcome_class(part)}: {self._labels.text(rest)}"
        return self._labels.text(name)

    def _asked_contrasts(self) -> pd.DataFrame:
        """With the columns of the table."""
        if (asked := self.answers.contrast) is None:
            return pd.DataFrame()
        with np.errstate(divide="ignore"):
            logs = np.log(asked[["ratio", "lower", "upper"]])
        logs.columns = ["coef", "coef_lower", "coef_upper"]
        return pd.concat([asked.rename(columns={"ratio": self.fit._tables.ratio}), logs], axis=1)

    def _manuscript(self) -> Manuscript:
        tables, labels = self.fit._tables, self._labels
        table = views.without_constants(tables, self.table)
        notes = [
            *views.table_notes(tables, table, labels, advises=False),
            views.about_methods(tables, table, labels, shows_errors=False, advises=False),
        ]
        own = Table(self._published())
        tests, parts = (
            tables.term_tests().query("df > 1").rename(labels.term),
            [*self._checks(), *self._answers()],
        )
        if len(tests):
            parts.insert(0, ("", views.TERM_TESTS, views.cells_of_tests(tests, wald=tables.wald)))
        rest = [block for _, opening, cells in parts for block in (opening, Table(cells))]
        return Manuscript([views.heading(tables, labels), own, *notes, *rest])

    def _published(self) -> views.Lines:
        """The table without its constants and its log scale."""
        tables, level = self.fit._tables, level_text(self.alpha)
        family, table = tables.family, self.table.assign(name=self.layout.names(tables, self.table))
        table = views.without_constants(tables, table)
        columns = {"": views.with_conditions(tables, table, table["name"].tolist(), self._labels)}
        if table["rows"].notna().any():
            counts = table[["events", "rows"]].to_numpy()
            header = f"Events/{family.unit}" if table["events"].notna().any() else family.unit.capitalize()
            columns[header] = [
                "/".join(rounded_amount(n) for n in pair if not math.isnan(n)) for pair in counts
            ]
        for prefix, kind in [("crude_", "crude "), ("", "adjusted ")] if self.layout.crude else [("", "")]:
            lines = table[[prefix + name for name in (tables.ratio, "lower", "upper", "note")]]
            columns[f"{(kind + family.ratio).capitalize()} ({level} CI)"] = [
                note
                if note in (REFERENCE, ALIASED)
                else ratio_cell(*numbers) + (MARK if note == PENALTY else "")
                for *numbers, note in lines.itertuples(index=False)
            ]
            columns[f"{prefix}p"] = list(map(p_text, table[f"{prefix}p"]))
        return [tuple(name.removeprefix("crude_") for name in columns), *zip(*columns.values(), strict=True)]

    def _checks(self) -> list[tuple[str, str, views.Lines]]:
        if self.fit.family != "cox":
            return []
        opening = (
            f"The concordance on these rows is {self.fit.concordance:.3f}. Tests that the hazard ratios are "
            "constant over time:"
        )
        return [
            (
                "Proportional hazards",
                opening,
                views.cells_of_tests(self.fit.proportional_hazards().rename(self._labels.term), wald=True),
            )
        ]

    def _answers(self) -> list[tuple[str, str, views.Lines]]:
        """Each one's title, opening sentence and table."""
        answers, level, ratio = self.answers, f"({level_text(self.alpha)} CI)", self.fit._tables.family.ratio
        labels, rows = self._labels, list[tuple[str, ...]]()
        parts: list[tuple[str, str, views.Lines]] = []
        if answers.contrast is not None:
            rows = [
                (self._contrast_name(name), ratio_cell(*numbers) + (MARK if note else ""), p_text(p))
                for name, *numbers, p, note in answers.contrast.itertuples()
            ]
            opening = "Each contrast sets one kind of row against another"
            if (answers.contrast["note"] == PENALTY).any():
                opening += f". One with {MARK} is finite only because of the penalty"
            parts.append(("Contrasts", f"{opening}:", [("contrast", f"{ratio} {level}", "p"), *rows]))
        for frame in answers.marginal:
            mean, column = frame.columns[0], frame.index.names[-1]
            style, rows = ".1%" if mean == "risk" else "#.3g", []
            for key, *numbers in frame.itertuples():
                *part, value = map(cell_text, key if isinstance(key, tuple) else [key])
                name = ": ".join([*map(labels.outcome_class, part), labels.level(column, value)])
                compared = (_with_limits(numbers[3:6], style), ratio_cell(*numbers[6:]))
                rows.append(
                    (
                        name,
                        _with_limits(numbers[:3], style),
                        *(compared if compared[0] else ("reference", "reference")),
                    )
                )
            header = (
                ": ".join(map(labels.term, frame.index.names)),
                *(f"{name} {level}" for name in (mean, "difference", "ratio")),
            )
            column = labels.term(column)
            opening = f"The average {mean} if every row had the same {column}, and kept its other values:"
            parts.append((f"Marginal {mean}s by {column}", opening, [header, *rows]))
        if answers.test is not None:
            terms = answers.test.index.tolist()
            tested, names = pd.DataFrame({"term": terms, "note": ""}), list(map(labels.term, terms))
            names = views.with_conditions(self.fit._tables, tested, names, labels)
            cells = views.cells_of_tests(answers.test.set_axis(names), wald=self.fit._is_wald)
            parts.append(("Nested models", "Tests against the model without these terms:", cells))
        if answers.validate is not None:
            rows = [
                (
                    name.replace("_", " ").replace("auc", "AUC").replace("brier", "Brier score"),
                    *(f"{n:.3f}" for n in numbers),
                )
                for name, *numbers, _ in answers.validate.itertuples()
            ]
            opening = (
                f"Performance, corrected for optimism by {answers.validate['resamples'].iloc[0]:,} "
                "bootstrap resamples:"
            )
            parts.append(("Validation", opening, [("measure", "apparent", "optimism", "corrected"), *rows]))
        if answers.survival is not None:
            rows = [
                (
                    labels.text(cell_text(row)),
                    cell_text(time),
                    _with_limits(numbers, ".1%") or "past the follow-up",
                )
                for (row, time), *numbers in answers.survival.itertuples()
            ]
            parts.append(
                ("Survival", "Survival of the given rows:", [("row", "time", f"survival {level}"), *rows])
            )
        return parts

    def _record(self) -> dict[str, Any]:
        def rows(frame: Any) -> list[Any] | None:
            return None if frame is None else frame.reset_index().to_dict("records")

        fit, answers, tables = self.fit, self.answers, self.fit._tables
        data, verdict = Description(tables.family.data), fit.separation if tables.limits else None
        named = ("family", "method", "intervals", "weight_type", "n_clusters", "dispersion")
        asked: dict[str, Any] = {
            "contrast": rows(answers.contrast),
            "marginal": [
                {
                    "column": frame.index.names[-1],
                    "levels": rows(frame.rename_axis([*frame.index.names[:-1], "level"])),
                }
                for frame in answers.marginal
            ],
            "test": rows(answers.test),
            "validate": rows(answers.validate),
            "survival": rows(answers.curves if answers.survival is None else answers.survival),
        }
        if fit.family == "cox":
            asked |= {"ties": fit.ties, "concordance": fit.concordance}
            asked["proportional_hazards"] = rows(fit.proportional_hazards())
        return {
            "data": data.record(),
            "classes": None if fit.classes is None else data.classes,
            **{name: getattr(fit, name) for name in named},
            "alpha": self.alpha,
            "table": rows(self.table),
            "contrasts": rows(fit.contrasts(self.alpha)),
            "term_tests": rows(fit.term_tests()),
            "llf": fit.llf,
            "penalized_llf": fit.penalized_llf,
            "other_maxima": [
                {"penalized_llf": height, "params": row.to_dict()}
                for height, row in fit.other_maxima.iterrows()
            ],
            "separation": verdict
            and {
                "kind": verdict.kind,
                "separated_rows": verdict.separated_rows,
                **data.located(verdict.separated_rows),
                "coefficients": verdict.coefficients,
            },
            "notes": list(views.table_notes(tables, self.table, self._labels)),
            **{name: value for name, value in asked.items() if value not in (None, [])},
        }


def _with_limits(numbers: Sequence[float], style: str) -> str:
    """Empty if there are no limits."""
    value, lower, upper = ("?" if math.isnan(n) else f"{n:{style}}" for n in numbers)
    return "" if lower == upper == "?" else f"{value} ({lower} to {upper})"
