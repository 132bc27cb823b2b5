"""What the page of `separatrix analyze --report` says."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from separatrix.core.text import amount, counted, series
from separatrix.document.dataset import at_most, data_size
from separatrix.document.page import Block, Bullets, Card, Chart, Code, Folded, Page, Section, TableBlock
from separatrix.document.source import Source
from separatrix.fewest import charts as rules
from separatrix.fewest.analysis import as_text
from separatrix.fewest.analysis.analyze import Analysis
from separatrix.fewest.analysis.row_tables import row_table
from separatrix.fewest.analysis.verdict import Finding
from separatrix.fewest.results import ErrorBounds, about_digits
from separatrix.fewest.sections import data_section, rule_section

_MOST_OPEN_ROWS, _MOST_COEFFICIENTS = 20, 1000
_DEFINITIONS = (
    "n_co is the fewest rows that any linear rule misclassifies; it is 0 under complete separation. "
    "n_overlap is the fewest rows whose removal leaves logistic regression without an estimate; it is 0 "
    "under any separation."
)


def page(found: Finding, source: Source, options: Mapping[str, Any]) -> Page:
    """`options` are those of the command that bear on its answer, and its "certificate"."""
    if not isinstance(found, Analysis):
        return _family_page(found, source, options)
    errors, sums = found.min_errors, found.sample.X @ found.rule.coef
    logistic = [_logistic(found, source)]
    comes_first = found.is_separated
    return Page(
        title=f"Separating the classes in {source.name}",
        subtitle=f"{data_size(found.dataset)}.",
        verdict=found.explanation.verdict,
        cards=_cards(found),
        definitions=_DEFINITIONS,
        sections=[
            *(logistic if comes_first else []),
            _errors(found),
            *_by_size(found),
            rule_section(found.dataset, found.sample, found.rule, errors.rows, is_optimal=errors.is_optimal),
            *_misclassified(found, sums),
            *([] if comes_first else logistic),
            *data_section(found.dataset),
            _reproduction(found, source, options),
            _history(found),
        ],
    )


def _family_page(found: Finding, source: Source, options: Mapping[str, Any]) -> Page:
    """The verdict alone. The `options` also have the "offset"."""
    sections, culprits = [], found.detail("culprits")
    cards = [_verdict_card(found), Card("Family", str(found.dataset.model.family), "of the outcome")]
    if found.is_separated:
        blocks = _why(found, *as_text.cure_of_family(found, source, options["offset"]))
        sections.append(Section("Why the model has no estimate", blocks))
        cards += [Card("Responsible terms", f"{len(culprits):,}", series(culprits, 3))] if culprits else []
    elif found.explanation.advice:
        sections.append(Section("The coefficients", found.explanation.advice))
    return Page(
        title=f"Separation in {source.name}",
        subtitle=f"{data_size(found.dataset)}.",
        verdict=found.explanation.verdict,
        cards=cards,
        sections=[*sections, *data_section(found.dataset), _reproduction(found, source, options)],
    )


def _verdict_card(found: Finding) -> Card:
    if found.separation is None:
        return Card("Separation", "unknown", "not reached")
    rows = len(found.separation.separated_rows)
    return Card(
        "Separation", found.separation.kind, f"{counted(rows, 'row')} separated" if rows else "proved"
    )


def _cards(found: Analysis) -> list[Card]:
    def bounds(name: str, result: ErrorBounds | None) -> Card:
        if result is None:
            return Card(name, "unknown", "not reached")
        symbol = f"{result.quantity}, " if result.max_features is None else ""
        if result.is_optimal:
            return Card(name, amount(result.upper), f"{symbol}proved")
        return Card(name, f"{amount(result.lower)} to {amount(result.upper)}", f"{symbol}not closed")

    response = found.dataset.response
    what = "Trials" if response.grouped else "Rows" if response.weights is None else "Weight"
    return [
        _verdict_card(found),
        bounds(f"Fewest errors{at_most(found.min_errors.max_features)}", found.min_errors),
        bounds(f"{what} the estimate rests on", found.min_overlap),
    ]


def _errors(found: Analysis) -> Section:
    result = found.min_errors
    fewest, majority, caution = as_text.about_errors(found)
    if found.interrupted:
        logistic, beside = None, ""
    elif (logistic := found.logistic_errors) is None:
        beside = "These data are too large for a quick logistic regression to compare with."
    else:
        stopped = ", stopped as it runs off," if found.is_separated else ""
        columns = "" if result.max_features is None else " on all predictors"
        beside = f"Logistic regression{columns}{stopped} makes {as_text.with_share(found.dataset, logistic)}."
    gap = "" if result.is_optimal else as_text.about_gaps(found)[0]
    draw = partial(rules.baselines, result=result, logistic=logistic)
    return Section(
        "How good can a linear rule be?",
        [fewest, f"{majority} {beside}", caution, about_digits(result), gap],
        [Chart(draw, "", 2.2 if result.is_optimal else 2.7)],
    )


def _by_size(found: Analysis) -> list[Section]:
    if not (table := as_text.by_size(found)):
        return []
    text = "Other predictors may do just as well, so this is no test of which ones matter."
    chart = Chart(partial(rules.by_size, results=[*found.shorter, found.min_errors]), "", 2.7)
    return [
        Section("What each further predictor gains", [TableBlock(table[0], table[1:], True), text], [chart])
    ]


def _misclassified(found: Analysis, sums: np.ndarray) -> list[Section]:
    rows = found.min_errors.rows
    if len(rows) == 0:
        return []
    opening = f"The rule misclassifies {as_text.rows_counted(found.dataset, rows)}. {as_text.NO_OUTLIERS}"
    return [Section("The misclassified rows", [opening, *row_table(found, rows, sums, found.rule.threshold)])]


def _logistic(found: Analysis, source: Source) -> Section:
    told, overlap, separated = found.explanation, found.min_overlap, found.separated
    if separated is None:
        return Section("Logistic regression", [told.verdict])
    if len(separated):
        blocks = _why(found, as_text.CURE, source.command(["regress"], {}))
        return Section("Why logistic regression has no estimate", blocks)
    finite = " ".join(["No coefficient runs off: the limit of each is finite.", *told.advice])
    blocks = [finite, " ".join(as_text.about_overlap(found))]
    if overlap and np.array_equal(overlap.rows, found.min_errors.rows):
        blocks.append("Removing the misclassified rows above does that.")
    elif overlap:
        opening = (
            f"Removing {as_text.rows_counted(found.dataset, overlap.rows)} does that. {as_text.NO_OUTLIERS}"
        )
        blocks += [opening, *row_table(found, overlap.rows)]
    return Section("What the logistic estimate rests on", blocks)


def _why(found: Finding, cure: str, command: str) -> list[Block]:
    told, separated = found.explanation, found.separated
    blocks: list[Block] = [Bullets(told.causes)] if told.causes else []
    blocks += [TableBlock(told.cross_table[0], told.cross_table[1:])] if told.cross_table else []
    blocks += [*_coefficients(found), *told.advice, cure, Code([command])]
    if separated is not None and as_text.is_partial(found):
        title, table = "The separated rows", row_table(found, separated)
        blocks += [Folded(title, table)] if len(separated) > _MOST_OPEN_ROWS else [f"{title}:", *table]
    return blocks


def _coefficients(found: Finding) -> list[Block]:
    groups, table = as_text.coefficients(found)
    blocks: list[Block] = [TableBlock(table[0], table[1:])] if table else []
    if not groups:
        return blocks
    limits, estimates = found.detail("coefficients"), found.detail("estimates")
    blocks = ["The coefficients, by limit:", Bullets(groups), *blocks]
    if len(limits) <= _MOST_COEFFICIENTS:
        rows = [
            (name, limits[name], f"{estimates[name]:.4g}" if name in estimates else "") for name in limits
        ]
        blocks.append(
            Folded(
                f"All {len(rows):,} coefficients", [TableBlock(("coefficient", "limit", "estimate"), rows)]
            )
        )
    return blocks


def _history(found: Analysis) -> Section:
    errors, overlap = found.min_errors, found.min_overlap
    caption = f"The fewest errors of any linear rule{at_most(errors.max_features)}."
    figures = [Chart(partial(rules.history, result=errors), caption, 2.7)]
    if overlap and overlap.upper:
        caption = "The fewest whose removal leaves no logistic estimate."
        figures.append(Chart(partial(rules.history, result=overlap), caption, 2.7))
    text = (
        "The search lowers the upper bound by finding better rules, and raises the lower bound by ruling "
        "out the rest. The answer lies between them, and is proved when they meet."
    )
    return Section("The bounds over time", [text], figures)


def _reproduction(found: Finding, source: Source, options: Mapping[str, Any]) -> Section:
    saved = options["certificate"]
    proof, whose = (
        str(saved or "analysis.proof"),
        "the certificate of this run" if saved else "its certificate",
    )
    return Section(
        "Reproduce and verify",
        [
            "This command repeats the run."
            + " Bounds that a time limit ended may come out a little different."
            * isinstance(found, Analysis),
            Code([source.command(["analyze"], {**options, "certificate": proof})]),
            f"This one checks {whose} against the data, without the solver:",
            Code(
                [
                    source.command(
                        ["verify", proof], {name: options.get(name) for name in ("offset", "resolution")}
                    )
                ]
            ),
            f"A row within {found.resolution:g} of a plane, relative to the columns' spread, lies on it.",
        ],
    )
