"""The document of an `Analysis`."""

from functools import partial

import numpy as np

from separatrix.core.errors import either, mention, option
from separatrix.core.text import amount, counted, series
from separatrix.document.blocks import (
    Block,
    Bullets,
    Chart,
    Document,
    Folded,
    Group,
    Headline,
    Section,
    Table,
)
from separatrix.fewest import views as counts
from separatrix.fewest.analysis.result import Analysis
from separatrix.fewest.analysis.row_tables import row_table
from separatrix.fewest.results import ErrorBounds, about_digits, about_runaways
from separatrix.separation import views as verdicts
from separatrix.table.description import OUTCOMES, Description

NO_OUTLIERS = "Other sets of rows may serve just as well, so these are not a list of outliers."
_MOST_ROWS = 20
_DEFINITIONS = (
    "n_co is the fewest rows that any linear rule misclassifies; it is 0 under complete separation. "
    "n_overlap is the fewest rows whose removal leaves logistic regression without an estimate; it is 0 "
    "under any separation."
)


def document(analysis: Analysis, full: bool) -> Document:
    """A page explains a separation first. The terminal keeps its details for the end."""
    data, separation = analysis._description, analysis.separation
    verdict = (
        separation._explanation().verdict if separation else f"No verdict on separation. {analysis.obstacle}"
    )
    causes = verdicts.causes(separation, full) if separation else [verdict]
    details, title = _details(analysis, full), verdicts.title(separation) if separation else "Separation"
    opening = [Section(title, [*causes, *details] if full else causes)]
    closing = [data.section(full)] if full else [Section(title, details)]
    cards, errors = [verdicts.card(separation)], analysis._errors
    if errors is None:
        cards.append(Headline("Family", data.family, "of the outcome"))
        if analysis._is_separated and separation and (culprits := separation._detail("culprits")):
            cards.append(Headline("Responsible terms", f"{len(culprits):,}", series(culprits, 3)))
        sections = [*opening, *([] if full else [data.section(full)]), *closing]
        return Document(data.title("Separation"), sections, f"{data.size}.", verdict, cards)
    what = {"by weight": "Weight"}.get(data.unit, data.unit.capitalize())
    cards.append(counts.card(f"Fewest errors{counts.at_most(errors.max_features)}", errors))
    cards.append(counts.card(f"{what} the estimate rests on", analysis._overlap))
    sections = [
        *opening,
        _errors(analysis, errors, full),
        _by_size(analysis, errors, full),
        _overlap(analysis, errors, full),
        *([] if full else [data.section(full)]),
        _rule(analysis, errors, full),
        _misclassified(analysis, errors, full),
        *closing,
        *([_history(analysis, errors)] if full else []),
    ]
    return Document(
        data.title("Separating the classes"), sections, f"{data.size}.", verdict, cards, _DEFINITIONS
    )


def _details(analysis: Analysis, full: bool) -> list[Block]:
    """The separated rows, the coefficients' limits, and what to do."""
    separation, separated, blocks = analysis.separation, analysis._separated, list[Block]()
    if separation is None or separated is None:
        return []
    heading = "The coefficients" if analysis._errors is None else "The logistic coefficients"
    if 0 < len(separated) < len(analysis._positions):
        if full:
            title, table = "The separated rows", row_table(analysis, separated)
            blocks += [Folded(title, table)] if len(separated) > _MOST_ROWS else [f"{title}:", *table]
        elif analysis._errors is None:
            blocks.append(_listed(analysis, "The model separates", separated))
    limits, advice = verdicts.limits(separation, full, heading), Group(*separation._explanation().advice)
    return [*limits, advice, *blocks] if full else [*blocks, *limits, advice]


def _errors(analysis: Analysis, errors: ErrorBounds, full: bool) -> Section:
    data, figures, beside = analysis._description, [], ""
    restriction = ("" if data.design.fit_intercept else " without an intercept") + counts.at_most(
        errors.max_features
    )
    if full:
        from separatrix.fewest import charts
        from separatrix.fewest.baseline import logistic_errors

        assert analysis._sample is not None
        logistic = None
        if not analysis.interrupted:
            logistic = logistic_errors(analysis._sample, fit_intercept=data.design.fit_intercept)
            beside = "These data are too large for a quick logistic regression to compare with."
        if logistic is not None:
            stopped = ", stopped as it runs off," if analysis._is_separated else ""
            columns = "" if errors.max_features is None else " on all predictors"
            beside = f"Logistic regression{columns}{stopped} makes {_with_share(data, logistic)}."
        draw = partial(charts.baselines, result=errors, logistic=logistic)
        figures = [Chart("baselines", draw, "", 2.2 if errors.is_optimal else 2.7)]
    sentences = Group(
        f"Fewest errors of any linear rule{restriction}: {_claim(data, errors)}.",
        f"Always predicting {data.class_name(int(data.totals[1] > data.totals[0]))} makes "
        f"{_with_share(data, errors.baseline)}.",
        beside,
        "In that limit, each dummy of a factor counts as a predictor."
        if errors.max_features is not None and data.design.levels
        else "",
        "This is a count on these rows, not a forecast for new ones.",
    )
    return Section("How good can a linear rule be?", [sentences], figures)


def _by_size(analysis: Analysis, errors: ErrorBounds, full: bool) -> Section:
    """The best rule of each size up to `max_features`, if that is more than one size."""
    title, design = "What each further predictor gains", analysis._data.design
    if not analysis._shorter:
        return Section(title, [])
    rows, results = [("Limit", "Errors", "Predictors")], [*analysis._shorter, errors]
    for size, result in enumerate(results, 1):
        lower, upper = amount(result.lower), amount(result.upper)
        names = ", ".join(design.shown(design.names[j]) for j in np.flatnonzero(result.coef))
        rows.append((str(size), f"{upper}, proved" if result.is_optimal else f"{lower} to {upper}", names))
    table = Table(rows, left=3, wraps=True)
    if not full:
        return Section(title, [table])
    from separatrix.fewest import charts

    caution = "Other predictors may do just as well, so this is no test of which ones matter."
    return Section(
        title, [table, caution], [Chart("error curve", partial(charts.by_size, results=results), "", 2.7)]
    )


def _overlap(analysis: Analysis, errors: ErrorBounds, full: bool) -> Section:
    data, overlap, blocks = analysis._description, analysis._overlap, list[Block]()
    if overlap and overlap.upper == 0:
        blocks.append("Logistic regression has no estimate even before any row is removed.")
    elif overlap:
        runaways = data.design.shown(about_runaways(overlap))
        blocks.append(
            Group(
                f"The logistic estimate rests on {_claim(data, overlap)}.",
                "That is the fewest whose removal leaves logistic regression without an estimate.",
                f"Without them, {runaways}." if runaways else "",
            )
        )
        if full and np.array_equal(overlap.rows, errors.rows):
            blocks.append("They are the misclassified rows below.")
        elif full:
            blocks += [
                f"The estimate is lost by removing {_rows_counted(analysis, overlap.rows)}, listed below. "
                f"{NO_OUTLIERS}",
                *row_table(analysis, overlap.rows),
            ]
    return Section("What the logistic estimate rests on", [*blocks, _about_gaps(analysis)])


def _about_gaps(analysis: Analysis) -> str:
    results = [result for result in (analysis._errors, analysis._overlap) if result]
    if not (gaps := sum(not result.is_optimal for result in results)):
        return ""
    cause, cure = "Stopped", f"a longer {mention('time_limit')}"
    if analysis.interrupted:
        cause, cure = "Interrupted", "a longer run"
    elif analysis._lost_cluster:
        cause, cure = "Lost the cluster and stopped", "a new run"
    what, them = ("a gap", "it") if gaps == 1 else ("both gaps", "them")
    return (
        f"{cause} after {max(result.elapsed for result in results):.1f} s with {what} open; {cure} may "
        f"narrow {them}."
    )


def _rule(analysis: Analysis, errors: ErrorBounds, full: bool) -> Section:
    data, design = analysis._description, analysis._data.design
    assert analysis._sample is not None
    names, classes = list(map(design.shown, design.names)), (data.class_name(0), data.class_name(1))
    blocks = counts.rule_blocks(names, classes, analysis._rule, fit_intercept=design.fit_intercept, full=full)
    figures = counts.rule_charts(data, analysis._sample, analysis._rule, errors.rows) if full else []
    title = "The best rule" if errors.is_optimal else "The best rule found"
    remarks = design.shown(about_digits(errors)), _about_shorter(analysis, errors)
    return Section(title, [Group(*blocks, *remarks)], figures)


def _about_shorter(analysis: Analysis, errors: ErrorBounds) -> str:
    """The search minimises errors within the limit, so its rule may have predictors to spare."""
    for size, result in enumerate(analysis._shorter, 1):
        if result.upper <= errors.upper and size < np.count_nonzero(analysis._rule.coef):
            return (
                f"A rule on {counted(size, 'predictor')} makes no more errors than this one; "
                f"{option('max_features', size)} gives it."
            )
    return ""


def _misclassified(analysis: Analysis, errors: ErrorBounds, full: bool) -> Section:
    title, wrong, overlap = "The misclassified rows", errors.rows, analysis._overlap
    if full and len(wrong):
        opening = f"The rule misclassifies {_rows_counted(analysis, wrong)}. {NO_OUTLIERS}"
        return Section(title, [opening, *row_table(analysis, wrong, with_sums=True)])
    if full:
        return Section(title, [])
    rests: Block = _listed(analysis, "The logistic estimate rests on", overlap.rows) if overlap else ""
    if overlap and len(wrong) and np.array_equal(overlap.rows, wrong):
        rests = "The logistic estimate rests on the same."
    listed = Group(_listed(analysis, "It misclassifies", wrong), rests)
    return Section(title, [Group(listed, NO_OUTLIERS)] if listed else [])


def _history(analysis: Analysis, errors: ErrorBounds) -> Section:
    overlap = analysis._overlap
    text = (
        "The search lowers the upper bound by finding better rules, and raises the lower bound by ruling "
        "out the rest. The answer lies between them, and is proved when they meet."
    )
    results = [errors, overlap] if overlap and overlap.upper else [errors]
    return Section("The bounds over time", [text], list(map(counts.history_chart, results)))


def _listed(analysis: Analysis, opening: str, cases: np.ndarray) -> Block:
    if len(cases) == 0:
        return ""
    data, sample, shown = analysis._description, analysis._sample, cases[:_MOST_ROWS]
    names = data.places.names(analysis._positions[shown])
    if data.is_grouped and sample is not None:
        outcomes = zip(names, sample.weights[shown].tolist(), sample.positive[shown].tolist(), strict=True)
        plurals = ("failures", "successes")
        names = [
            f"{name} ({amount(trials)} {(OUTCOMES if trials == 1 else plurals)[side]})"
            for name, trials, side in outcomes
        ]
    more = (
        f"and {len(cases) - len(shown):,} more; {either('to_json() and to_csv()', '--json and --rows')} "
        "list them all"
    )
    return Group(
        f"{opening} {_rows_counted(analysis, cases)}, by {data.places.key}:",
        Bullets([", ".join(names), *([more] if len(cases) > len(shown) else [])]),
    )


def _rows_counted(analysis: Analysis, cases: np.ndarray) -> str:
    rows = counted(len(np.unique(analysis._positions[cases])), "row")
    return f"trials in {rows}" if analysis._description.is_grouped else rows


def _claim(data: Description, result: ErrorBounds) -> str:
    upper = f"{amount(result.upper)} of {amount(data.totals.sum())} {data.unit}"
    if result.is_optimal:
        return f"{upper} ({_share(data, result.upper)}), proved"
    shares = f"{_share(data, result.lower)} to {_share(data, result.upper)}"
    return f"at least {amount(result.lower)}, at most {upper} ({shares})"


def _with_share(data: Description, errors: float) -> str:
    return f"{amount(errors)} ({_share(data, errors)})"


def _share(data: Description, part: float) -> str:
    share = part / data.totals.sum()
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
