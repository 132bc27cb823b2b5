"""A regression's document: its tables in rounded numbers, and what a reader must know about them."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from separatrix.core.text import cell_text, counted, rounded_amount, series
from separatrix.document.blocks import Bullets, Chart, Document, Group, Headline, Section, Table
from separatrix.regression import tables as notes
from separatrix.regression.labels import Labels
from separatrix.regression.tables import Tables
from separatrix.regression.variance import about_tests, about_variance
from separatrix.separation import views as verdicts
from separatrix.separation.explanation import about_aliased
from separatrix.table.description import Description

METHODS_TITLE = "Methods"  # the title of the section that a report's answers come before
Lines = list[tuple[str, ...]]  # a header and rows; or nothing

MOST_DRAWN = 60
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
ABOUT_TERM_TESTS = "Each tests that all the term's coefficients are zero, with the other terms in the model."
LARGEST_LOG = 700  # whose exponential is a float


def heading(tables: Tables, labels: Labels) -> str:
    family = tables.family
    text = f"{family.title}{labels.subject()} by {METHODS[tables.estimates.method]}: {labels.about_outcome()}"
    if dropped := len(family.data.dropped):
        text += f"; {counted(dropped, 'row')} dropped for missing values"
    if idle := int((family.data.weights == 0).sum()):
        text += f"; {counted(idle, 'row')} of no weight left out"
    return f"{text[0].upper()}{text[1:]}."


def document(
    tables: Tables,
    ratios: pd.DataFrame,
    labels: Labels,
    alpha: float,
    full: bool,
    asked: pd.DataFrame,
    beside_crude: Lines,
) -> Document:
    """The column `shown` of `ratios` names its lines. The `asked` contrasts join the forest plot.

    A table `beside_crude` takes the place of the usual one.
    """
    family, tests, data = tables.family, tables.term_tests(), Description(tables.family.data)
    opening, (verdict, *causes) = heading(tables, labels), _verdict(tables)
    tests, causes = tests if full else tests[tests["df"] > 1], list(map(labels.text, causes))
    finite = tables.contrasts(alpha)
    contrasts = _cells(tables, finite.assign(shown=_contrast_names(finite, labels)), alpha)
    listed = without_constants(tables, ratios) if beside_crude else ratios
    title = f"{family.ratio.capitalize()}s"
    sections = [
        Section("The causes", [Bullets(causes)] if full else [opening, Group(verdict, Bullets(causes))]),
        Section(
            title,
            [
                Table(beside_crude or _cells(tables, ratios, alpha), indented=False),
                Group(*table_notes(tables, listed, labels)),
                Group(CLASS_CONTRASTS if family.parts else CONTRASTS, Table(contrasts, indented=False))
                if contrasts
                else "",
            ],
        ),
        *(_forest(tables, ratios, labels, asked, alpha) if full else []),
        Section(
            "Tests of whole terms",
            [
                Group(
                    ABOUT_TERM_TESTS if full else TERM_TESTS,
                    Table(cells_of_tests(tests.rename(labels.term), wald=tables.wald), indented=False),
                    about_tests(tables.estimates.effects),
                )
                if len(tests)
                else ""
            ],
        ),
        Section(METHODS_TITLE, [about_methods(tables, ratios, labels, shows_errors=not beside_crude)]),
    ]
    if not full:
        return Document(title, sections)
    return Document(
        data.title(title), [*sections, data.section(full)], opening, verdict, _cards(tables, alpha)
    )


def _contrast_names(contrasts: pd.DataFrame, labels: Labels) -> list[str]:
    """For the rows of `Tables.contrasts`, which compare two levels or two classes."""
    names = []
    for name, row in contrasts.iterrows():
        term, level, against = row[["term", "level", "against"]]
        part = labels.outcome_class(row["class"]) if "class" in row else ""
        if name.endswith(f"{term}: {level} vs {against}"):
            pair = f"{labels.term(term)}: {labels.level(term, level)} vs {labels.level(term, against)}"
            names.append(f"{part}: {pair}" if part else pair)
        else:
            column = name.removeprefix(f"{row['class']} vs {against}: ")
            names.append(f"{part} vs {labels.outcome_class(against)}: {labels.line(column)}")
    return names


def without_constants(tables: Tables, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["term"].isin(tables.family.design.terms)]


def with_conditions(tables: Tables, table: pd.DataFrame, names: list[str], labels: Labels) -> list[str]:
    """The names of a table's lines, each with where it holds if its term is part of an interaction."""
    conditions = {term: labels.text(tables.held_fixed(term)) for term in set(table["term"])}
    return [
        f"{name} ({conditions[term]})" if conditions[term] and note != notes.REFERENCE else name
        for name, term, note in zip(names, table["term"], table["note"], strict=True)
    ]


def _cards(tables: Tables, alpha: float) -> list[Headline]:
    infinite = sum(limit not in ("finite", notes.ALIASED) for limit in tables.limits.values())
    remark = "not finite" if tables.estimates.method == "ml" else "finite only because of the penalty"
    return [
        verdicts.card(tables.family.separation if tables.limits else None),
        Headline(
            "Coefficients", f"{tables.estimates.kept.sum():,}", f"{infinite:,} {remark}" if infinite else ""
        ),
        Headline("Intervals", level_text(alpha), "Wald's" if tables.wald else "by profile likelihood"),
    ]


def _forest(
    tables: Tables, ratios: pd.DataFrame, labels: Labels, asked: pd.DataFrame, alpha: float
) -> list[Section]:
    from separatrix.regression import charts

    family = tables.family
    rows = without_constants(tables, ratios[ratios["note"] != notes.ALIASED])
    rows = rows.set_axis(with_conditions(tables, rows, rows["shown"].tolist(), labels))
    rows = pd.concat([rows, asked]) if len(asked) else rows
    if rows.empty:
        return []
    remarks = {
        "A square marks a reference level.": (rows["note"] == notes.REFERENCE).any(),
        "A hollow point is finite only because of the penalty.": (rows["note"] == notes.PENALTY).any(),
        "An arrow marks an interval that goes on beyond the chart.": charts.is_clipped(rows),
        f"The chart shows the first {MOST_DRAWN} of {len(rows):,} rows.": len(rows) > MOST_DRAWN,
    }
    text = [
        f"Each point is an estimate, and its line is the {level_text(alpha)} interval. The scale is "
        f"logarithmic. At the dashed line the {family.ratio} is 1, which means no effect.",
        *(remark for remark, applies in remarks.items() if applies),
    ]
    rows = rows.iloc[:MOST_DRAWN]
    draw = partial(charts.draw, rows=rows, ratio=family.ratio, level=level_text(alpha))
    caption = (
        f"Each class is set against {labels.outcome_class(cell_text(family.classes[0]))}."
        if family.parts and family.classes is not None
        else ""
    )
    return [Section("Forest plot", [" ".join(text)], [Chart("forest", draw, caption, *charts.size(rows))])]


def cells_of_tests(tests: pd.DataFrame, *, wald: bool) -> Lines:
    """Wald's test does not exist for an infinite estimate."""
    cells: Lines = [("term", "chi-squared", "df", "p")]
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
    if 1e-7 < (nearest := min(abs(lower), abs(upper))) < 0.005:  # the side of 1 must show
        digits = max(digits, 1 - math.floor(math.log10(nearest)))

    def text(log: float) -> str:
        if math.isnan(log) or math.isinf(log):
            return "?" if math.isnan(log) else "inf" if log > 0 else "0"
        if abs(log) > LARGEST_LOG:
            return f"exp({log:.{digits + 1}g})"
        value = float(f"{math.exp(log):.{digits}g}")
        return f"{value:,.0f}" if 10 ** (digits - 1) <= value < 1e6 else f"{value:#.{digits}g}"

    return text(coef), f"{text(lower)} to {text(upper)}"


def ratio_cell(ratio: float, lower: float, upper: float) -> str:
    """A ratio with its interval in brackets; or nothing, if there is neither."""
    with np.errstate(divide="ignore"):
        logs = np.log([ratio, lower, upper])
    return "" if np.isnan(logs).all() else "{} ({})".format(*ratio_texts(*logs.tolist()))


def _cells(tables: Tables, frame: pd.DataFrame, alpha: float) -> Lines:
    if frame.empty:
        return []
    family = tables.family
    counts = f"events/{family.unit}" if frame["events"].notna().any() else family.unit
    header = (counts, family.ratio, f"{level_text(alpha)} interval", "p", "coef", "s.e.")
    cells = [(str(frame.index.name), *header), *(_row(tables, row) for row in frame.itertuples())]
    return cells if frame["rows"].notna().any() else [(row[0], *row[2:]) for row in cells]


def _row(tables: Tables, row: Any) -> tuple[str, ...]:
    name = f"{row.shown} {MARK}" if _owes_penalty(tables, row.Index) else row.shown
    counts = "/".join(rounded_amount(weight) for weight in (row.events, row.rows) if not math.isnan(weight))
    if row.note in (notes.REFERENCE, notes.ALIASED):
        return name, counts, "1" if row.note == notes.REFERENCE else "", row.note, "", "", ""
    ratio, interval = ratio_texts(row.coef, row.coef_lower, row.coef_upper)
    p = "?" if math.isnan(row.p) and not tables.wald else p_text(row.p)
    if not math.isfinite(row.coef):
        return name, counts, row.note if math.isnan(row.coef) else ratio, interval, p, *_infinite(row.coef)
    return name, counts, ratio, interval, p, _digits(row.coef, 4), _digits(row.std_error, 3)


def _infinite(coef: float) -> tuple[str, str]:
    return "" if math.isnan(coef) else f"{coef:+}", ""


def _digits(value: float, digits: int) -> str:
    return f"{value:#.{digits}g}".removesuffix(".")


def _owes_penalty(tables: Tables, name: str) -> bool:
    return tables.estimates.method != "ml" and tables.limits.get(name, "finite") not in ("finite", "aliased")


def _verdict(tables: Tables) -> list[str]:
    if not tables.limits:
        return [f"Which estimates exist without a penalty is not known. {tables.obstacle}"]
    told = tables.family.separation._explanation()
    return [told.verdict, *told.causes]


def table_notes(
    tables: Tables, frame: pd.DataFrame, labels: Labels, *, advises: bool = True
) -> Iterator[str]:
    """A paper's notes are for its readers, so they leave out what `advises` the author."""

    def listed(names: list[str]) -> str:
        return series(list(map(labels.line, names)))

    def named(note: str) -> list[str]:
        return frame.index[frame["note"] == note].tolist()

    family, fit = tables.family, tables.estimates.fit
    if failed := named(notes.NOT_CONVERGED):
        cure = f" {notes.FAILURE_CURE}" if advises else ""
        yield f"Not converged: the limits or tests shown as ?, for {listed(failed)}.{cure}"
    if owing := [name for name in frame.index if _owes_penalty(tables, name)]:
        advice = ", so always give its interval" if advises else ""
        advice = ", so Wald's interval and test mislead" if tables.wald else advice
        yield (
            f"{MARK} Finite only because of the penalty: {listed(owing)}. The data do not fix the size of "
            f"such an estimate{advice}."
        )
        signs = {"+inf": 1, "-inf": -1}
        if turned := [name for name in owing if signs.get(tables.limits[name], 0) * frame["coef"][name] < 0]:
            yield f"The penalty even outweighs the data, and reverses the sign, for {listed(turned)}."
    if named(notes.INFINITE) and not tables.wald:
        yield "The data bound an infinite estimate on one side only."
    if named(notes.UNDETERMINED):
        yield "An undetermined coefficient can take either sign as the fit improves."
    if aliased := named(notes.ALIASED):
        yield about_aliased(list(map(labels.line, aliased)))
    if fit.other_maxima:
        coef, height = fit.other_maxima[0]
        at = int((np.abs(coef - fit.coef) / fit.standard_errors()).argmax())
        name = family.coefficients[np.flatnonzero(tables.estimates.kept)[at]].name
        yield (
            f"The penalized likelihood has at least {len(fit.other_maxima) + 1} local maxima, and these "
            f"estimates are at the highest that was found. The next is lower by "
            f"{fit.objective - height:.2g}, and has {coef[at]:.4g} for {labels.line(name)}."
        )
    if "crude_note" in frame:
        starred = f" One with {MARK} is finite only because of the penalty."
        yield "A crude ratio is from a model with that term alone, on the same rows." + (
            starred if (frame["crude_note"] == notes.PENALTY).any() else ""
        )
    if fit.has_branches:
        yield (
            "Some profiles have several branches. Each limit and test is on the highest that was found, and "
            "a higher one would widen its interval and raise its p."
        )
    terms, design = list(dict.fromkeys(frame["term"])), family.design
    outer = [term.split(":") for term in terms if ":" in term and set(term.split(":")) & set(terms)]
    if inner := [labels.term(term) for term in terms if any(term in parts for parts in outer)]:
        has_references = all(
            part in design.references or part not in design.levels for parts in outer for part in parts
        )
        if has_references and not any(":" in name for name in aliased):
            yield (
                f"Because of an interaction, what is shown for {series(inner)} holds where the other factors "
                "in it are 0 or at their reference level."
            )
        else:
            cause = "a combination of levels without rows" if has_references else "the factors' coding"
            yield (
                f"Because of an interaction and {cause}, what is shown for {series(inner)} is no effect at a "
                f"reference level.{' Compare predictions instead.' if advises else ''}"
            )
    if (
        not design.fit_intercept
        and family.name in ("binomial", "poisson", "multinomial")
        and "strata" not in family.data.vectors
    ):
        whole = [term for term in terms if term in design.levels and term not in design.references]
        if whole:
            kind = "rates" if family.name == "poisson" else "odds"
            yield (
                f"Without an intercept, the lines of {labels.term(whole[0])} are {kind} and no ratios. "
                "Their tests ask whether those are 1."
            )


def about_methods(
    tables: Tables, frame: pd.DataFrame, labels: Labels, *, shows_errors: bool, advises: bool = True
) -> str:
    family, method = tables.family, tables.estimates.method
    likelihood = {"firth": "penalized likelihood", "flic": "penalized likelihood", "ml": "likelihood"}
    text = (
        f"Intervals and tests are from the profile {likelihood.get(method, 'likelihood of the pseudo-data')}"
    )
    text += ", but the intercept's are Wald's." if method == "flic" else "."
    if tables.wald:
        text = "Intervals and tests are Wald's."
    text += " Standard errors are from the Fisher information." if shows_errors else ""
    sentences = [
        *about_variance(family, tables.estimates.effects, len(tables.estimates.fit.coef), advises=advises),
        *map(labels.text, family.about_model()),
    ]
    text += "".join(f" {sentence}" for sentence in sentences)
    # The columns of a spline or a polynomial cannot move one at a time.
    terms = list(dict.fromkeys(frame["term"]))
    curved = [
        labels.term(term)
        for term in terms
        if term not in family.design.levels and re.search(r"\b(bs|ns|cr|cc|poly)\(|\*\*", term)
    ]
    text += (
        f" For a measurement, the {family.ratio} is per unit of its line's term."
        if any("(" in term for term in terms if term not in family.design.levels)
        else f" For a measurement, the {family.ratio} is per unit."
    )
    if "label" in frame and frame["label"].str.contains(", per ").any():
        text = f"{text.removesuffix('.')}, unless its line says otherwise."
    if curved:
        text += (
            f" The lines of {series(curved)}, and others made from the same column, shape a curve together "
            "and mean little alone."
        )
    return text + (" The model has an offset." if family.offset is not None else "")
