"""A regression in words and rounded numbers. The terminal, a notebook and the report show the same."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from separatrix.core.text import aligned, amount, counted, harmless, html_table, series, tagged
from separatrix.regression import tables as notes
from separatrix.regression.tables import Tables
from separatrix.regression.variance import about_variance

Cells = list[tuple[str, ...]]  # a header and rows; or nothing

WIDTH = 88
MARK = "*"
METHODS = {
    "firth": "Firth's penalized likelihood",
    "flic": "Firth's method with a corrected intercept (FLIC)",
    "flac": "Firth's method with an added covariate (FLAC)",
    "mel": "the hidden logistic model",
    "ml": "maximum likelihood",
}
CONTRASTS = "A reference level is separated. These comparisons of other levels are finite without a penalty:"
CLASS_CONTRASTS = (
    "The first class or a reference level is separated. These other comparisons are finite without a penalty:"
)
TERM_TESTS = "Tests of whole terms:"
LARGEST_LOG = 700  # whose exponential is a float


@dataclass(frozen=True, repr=False)
class Summary:
    heading: str
    verdict: list[str]  # on separation, with its causes
    table: Cells
    notes: list[str]
    contrasts: Cells
    term_tests: Cells  # of the terms with several coefficients
    methods: str
    ratio: str  # what exp(coefficient) is called
    about_contrasts: str

    def lines(self) -> list[str]:
        blocks = [
            _wrapped([self.heading]),
            _wrapped(self.verdict[:1]) + _wrapped(self.verdict[1:], "  "),
            aligned(self.table),
            _wrapped(self.notes),
            [*_wrapped([self.about_contrasts]), *aligned(self.contrasts)] if self.contrasts else [],
            [TERM_TESTS, *aligned(self.term_tests)] if self.term_tests else [],
            _wrapped([self.methods]),
        ]
        return [line for block in blocks if block for line in ["", *block]][1:]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def _repr_html_(self) -> str:
        def table(cells: Cells, *caption: str) -> str:
            return tagged("p", caption) + html_table(cells) if cells else ""

        parts = [
            f"<p>{tagged('b', [self.heading])}</p>{tagged('p', self.verdict)}",
            table(self.table) + tagged("p", self.notes),
            table(self.contrasts, self.about_contrasts) + table(self.term_tests, TERM_TESTS),
            tagged("p", [self.methods]),
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def summarize(tables: Tables, alpha: float) -> Summary:
    family, ratios, tests = tables.family, tables.ratios(alpha), tables.term_tests()
    heading = f"{family.title} by {METHODS[tables.estimates.method]}: {family.about_outcome()}"
    if dropped := len(family.data.dropped):
        heading += f"; {counted(dropped, 'row')} dropped for missing values"
    several = tests[tests["df"] > 1]
    return Summary(
        f"{heading[0].upper()}{heading[1:]}.",
        _verdict(tables),
        _cells(tables, ratios, alpha),
        list(_notes(tables, ratios)),
        _cells(tables, tables.contrasts(alpha), alpha),
        cells_of_tests(several, wald=tables.wald) if len(several) else [],
        _methods(tables),
        family.ratio,
        CLASS_CONTRASTS if family.parts else CONTRASTS,
    )


def cells_of_tests(tests: pd.DataFrame, *, wald: bool) -> Cells:
    """Wald's test does not exist for an infinite estimate."""
    cells: Cells = [("term", "chi-squared", "df", "p")]
    for term, statistic, df, p in tests.itertuples():
        is_missing, missing = math.isnan(p), "none" if wald else notes.NOT_CONVERGED
        cells.append((term, "" if is_missing else f"{statistic:.2f}", str(df), p_text(p) or missing))
    return cells


def level_text(alpha: float) -> str:
    return f"{100 * (1 - alpha):.10g}%"


def p_text(p: float) -> str:
    return "" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:#.2g}" if p < 0.995 else "1.00"


def ratio_texts(coef: float, lower: float, upper: float) -> tuple[str, str]:
    """exp(coef) and its interval, with enough digits to tell the limits apart."""
    width = upper - lower
    digits = min(12, 2 - math.floor(math.log10(width))) if 0 < width < 0.1 else 3

    def text(log: float) -> str:
        if math.isnan(log) or math.isinf(log):
            return "?" if math.isnan(log) else "inf" if log > 0 else "0"
        if abs(log) > LARGEST_LOG:
            return f"exp({log:.{digits + 1}g})"
        value = float(f"{math.exp(log):.{digits}g}")
        return f"{value:,.0f}" if 10 ** (digits - 1) <= value < 1e6 else f"{value:#.{digits}g}"

    return text(coef), f"{text(lower)} to {text(upper)}"


def _cells(tables: Tables, frame: pd.DataFrame, alpha: float) -> Cells:
    if frame.empty:
        return []
    family = tables.family
    counts = f"events/{family.unit}" if frame["events"].notna().any() else family.unit
    header = (counts, family.ratio, f"{level_text(alpha)} interval", "p", "coef", "s.e.")
    cells = [(str(frame.index.name), *header), *(_row(tables, row) for row in frame.itertuples())]
    return cells if frame["rows"].notna().any() else [(row[0], *row[2:]) for row in cells]


def _row(tables: Tables, row: Any) -> tuple[str, ...]:
    name = row.Index + f" {MARK}" * _owes_penalty(tables, row.Index)
    counts = "/".join(_count(weight) for weight in (row.events, row.rows) if not math.isnan(weight))
    if row.note in (notes.REFERENCE, notes.ALIASED):
        return name, counts, "1" * (row.note == notes.REFERENCE), row.note, "", "", ""
    ratio, interval = ratio_texts(row.coef, row.coef_lower, row.coef_upper)
    p = "?" if math.isnan(row.p) and not tables.wald else p_text(row.p)
    if not math.isfinite(row.coef):
        return name, counts, row.note if math.isnan(row.coef) else ratio, interval, p, *_infinite(row.coef)
    return name, counts, ratio, interval, p, _digits(row.coef, 4), _digits(row.std_error, 3)


def _infinite(coef: float) -> tuple[str, str]:
    return "" if math.isnan(coef) else f"{coef:+}", ""


def _digits(value: float, digits: int) -> str:
    return f"{value:#.{digits}g}".removesuffix(".")


def _count(weight: float) -> str:
    return amount(weight if weight % 1 == 0 else float(f"{weight:.5g}"))


def _owes_penalty(tables: Tables, name: str) -> bool:
    return tables.estimates.method != "ml" and tables.limits.get(name, "finite") not in ("finite", "aliased")


def _verdict(tables: Tables) -> list[str]:
    if not tables.limits:
        return [f"Which estimates exist without a penalty is not known. {tables.obstacle}"]
    told = tables.family.separation._diagnosis.explanation()
    return [told.verdict, *told.causes]


def _notes(tables: Tables, frame: pd.DataFrame) -> Iterator[str]:
    def named(note: str) -> list[str]:
        return frame.index[frame["note"] == note].tolist()

    family, fit = tables.family, tables.estimates.fit
    if failed := named(notes.NOT_CONVERGED):
        yield f"Not converged: the limits or tests shown as ?, for {series(failed)}. {notes.FAILURE_CURE}"
    if owing := [name for name in frame.index if _owes_penalty(tables, name)]:
        advice = "Wald's interval and test mislead" if tables.wald else "always give its interval"
        yield (
            f"{MARK} Finite only because of the penalty: {series(owing)}. The data do not fix the size of "
            f"such an estimate, so {advice}."
        )
        signs = {"+inf": 1, "-inf": -1}
        if turned := [name for name in owing if signs.get(tables.limits[name], 0) * frame["coef"][name] < 0]:
            yield f"The penalty even outweighs the data, and reverses the sign, for {series(turned)}."
    if named(notes.INFINITE) and not tables.wald:
        yield "The data bound an infinite estimate on one side only."
    if named(notes.UNDETERMINED):
        yield "An undetermined coefficient can take either sign as the fit improves."
    if aliased := named(notes.ALIASED):
        yield f"Left out, as combinations of earlier columns: {series(aliased)}."
    if fit.other_maxima:
        coef, height = fit.other_maxima[0]
        at = int((np.abs(coef - fit.coef) / fit.standard_errors()).argmax())
        name = family.coefficients[np.flatnonzero(tables.estimates.kept)[at]].name
        yield (
            f"The penalized likelihood has at least {len(fit.other_maxima) + 1} local maxima, and these "
            f"estimates are at the highest that was found. The next is lower by "
            f"{fit.objective - height:.2g}, and has {coef[at]:.4g} for {name}."
        )
    if fit.has_branches:
        yield (
            "Some profiles have several branches. Each limit and test is on the highest that was found, and "
            "a higher one would widen its interval and raise its p."
        )
    terms = set(frame["term"])
    if inner := [t for t in dict.fromkeys(frame["term"]) if any(t in o.split(":") for o in terms - {t})]:
        yield (
            f"Because of an interaction, what is shown for {series(inner)} holds where the other factors in "
            "it are 0 or at their reference level."
        )


def _methods(tables: Tables) -> str:
    family, method = tables.family, tables.estimates.method
    likelihood = {"firth": "penalized likelihood", "flic": "penalized likelihood", "ml": "likelihood"}
    text = (
        f"Intervals and tests are from the profile {likelihood.get(method, 'likelihood of the pseudo-data')}"
    )
    text += ", but the intercept's are Wald's." if method == "flic" else "."
    if tables.wald:
        text = "Intervals and tests are Wald's."
    text += " Standard errors are from the Fisher information."
    sentences = [*about_variance(family, tables.estimates.effects), *family.about_model()]
    text += "".join(f" {sentence}" for sentence in sentences)
    text += f" For a measurement, the {family.ratio} is per unit."
    return text + " The model has an offset." * (family.offset is not None)


def _wrapped(paragraphs: Sequence[str], indent: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(WIDTH, indent, indent * 2, break_long_words=False, break_on_hyphens=False)
    return [line for text in paragraphs for line in wrapper.wrap(harmless(text))]
