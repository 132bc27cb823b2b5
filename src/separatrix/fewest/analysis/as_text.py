"""What `separatrix analyze` says. The terminal and the report use the same sentences."""

import numpy as np

from separatrix.core.text import aligned, amount, counted, series
from separatrix.document.dataset import OUTCOMES, about_data, about_rule, at_most, class_name, class_totals
from separatrix.document.layout import filled, paragraphs, sentences, wrapped
from separatrix.document.source import Source
from separatrix.fewest.analysis.analyze import Analysis
from separatrix.fewest.analysis.verdict import Finding
from separatrix.fewest.results import NO_EFFECTS, ErrorBounds, about_digits, about_runaways
from separatrix.readers.dataset import Dataset
from separatrix.separation.explanation import MOST_COEFFICIENTS_SHOWN, Explanation

NO_OUTLIERS = "Other sets of rows may serve just as well, so these are not a list of outliers."
CURE = "This command fits the same model by Firth's method, and gives its odds ratios:"
_MOST_ROWS = 20


def verdict(told: Explanation) -> list[str]:
    """The first of the `lines`."""
    return sentences(told.verdict) + wrapped(told.causes, "  ")


def lines(found: Analysis, source: Source) -> list[str]:
    told, rule = found.explanation, about_rule(found.dataset, found.rule)
    caution = about_digits(found.min_errors)
    return paragraphs(
        verdict(told),
        aligned(told.cross_table, "  "),
        wrapped(about_errors(found)),
        aligned(by_size(found), "  ", left=3),
        wrapped(about_overlap(found)),
        wrapped(about_gaps(found)),
        about_data(found.dataset),
        rule + [NO_EFFECTS] * (len(rule) > 1) + wrapped([caution] if caution else []),
        _about_rows(found),
        _about_coefficients(found, "The logistic coefficients"),
        wrapped(told.advice),
        [CURE, f"  {source.command(['regress'], {})}"] if found.is_separated else [],
    )


def family_lines(found: Finding, source: Source, offset: str | None) -> list[str]:
    told = found.explanation
    cure, command = cure_of_family(found, source, offset)
    return paragraphs(
        verdict(told),
        aligned(told.cross_table, "  "),
        about_data(found.dataset),
        _listed(found.dataset, "The model separates", found.separated) if is_partial(found) else [],
        _about_coefficients(found, "The coefficients"),
        wrapped(told.advice),
        [cure, f"  {command}"] if found.is_separated else [],
    )


def cure_of_family(found: Finding, source: Source, offset: str | None) -> tuple[str, str]:
    """A sentence, and the command that it speaks of."""
    method = "maximum likelihood" if found.dataset.model.family == "ordinal" else "Firth's method"
    return f"This command fits the same model by {method}:", source.command(["regress"], {"offset": offset})


def is_partial(found: Finding) -> bool:
    """Whether some rows are separated, and others are not."""
    return found.separated is not None and 0 < len(found.separated) < len(found.dataset.response.rows)


def about_errors(found: Analysis) -> list[str]:
    dataset, result = found.dataset, found.min_errors
    totals = class_totals(dataset)
    restriction = "" if dataset.design.fit_intercept else " without an intercept"
    restriction += at_most(result.max_features)
    majority = class_name(dataset, int(totals[1] > totals[0]))
    return [
        f"Fewest errors of any linear rule{restriction}: {_claim(dataset, result)}.",
        f"Always predicting {majority} makes {with_share(dataset, result.baseline)}.",
        "This is a count on these rows, not a forecast for new ones.",
    ]


def by_size(found: Analysis) -> list[tuple[str, ...]]:
    """A header, then the best rule of each size up to --max-features. Empty if that is one size."""
    rows = [("Limit", "Errors", "Predictors")] * bool(found.shorter)
    for size, result in enumerate([*found.shorter, found.min_errors] if rows else [], 1):
        errors = f"{amount(result.lower)} to {amount(result.upper)}"
        names = ", ".join(found.dataset.design.names[j] for j in np.flatnonzero(result.coef))
        rows.append((str(size), f"{amount(result.upper)}, proved" if result.is_optimal else errors, names))
    return [*rows]


def about_overlap(found: Analysis) -> list[str]:
    result = found.min_overlap
    if result is None:
        return []
    if result.upper == 0:
        return ["The logistic estimate rests on no rows, since it does not exist."]
    runaways = about_runaways(result)
    return [
        f"The logistic estimate rests on {_claim(found.dataset, result)}.",
        "That is the fewest whose removal leaves logistic regression without an estimate.",
        *([f"Without them, {runaways}."] if runaways else []),
    ]


def about_gaps(found: Analysis) -> list[str]:
    results = [result for result in (found.min_errors, found.min_overlap) if result]
    gaps = sum(not result.is_optimal for result in results)
    if not gaps:
        return []
    cause, cure = "Stopped", "a longer --time-limit"
    if found.interrupted:
        cause, cure = "Interrupted", "a longer run"
    elif found.lost_cluster:
        cause, cure = "Lost the cluster and stopped", "a new run"
    seconds = max(result.elapsed for result in results)
    what, them = ("a gap", "it") if gaps == 1 else ("both gaps", "them")
    return [f"{cause} after {seconds:.1f} s with {what} open; {cure} may narrow {them}."]


def with_share(dataset: Dataset, errors: float) -> str:
    return f"{amount(errors)} ({_share(errors, sum(class_totals(dataset)))})"


def rows_counted(dataset: Dataset, observations: np.ndarray) -> str:
    """How many rows of the file they come from."""
    rows = np.count_nonzero(np.bincount(dataset.response.rows[observations]))
    return "trials in " * dataset.response.grouped + counted(int(rows), "row")


def coefficients(found: Finding) -> tuple[list[str], list[tuple[str, ...]]]:
    """A line for each limit that is not finite, if those are too many for the table; and the table."""
    table = found.explanation.table
    if sum(row[1] != "finite" for row in table[1:]) <= MOST_COEFFICIENTS_SHOWN or not found.detail(
        "coefficients"
    ):
        return [], table
    names: dict[str, list[str]] = {limit: [] for limit in ("+inf", "-inf", "undetermined")}
    for name, limit in found.detail("coefficients").items():
        names.get(limit, []).append(name)
    finite = [row for row in table if row[1] == "finite"]
    return [f"{limit}: {series(its)}" for limit, its in names.items() if its], finite and [table[0], *finite]


def _about_coefficients(found: Finding, title: str) -> list[str]:
    groups, table = coefficients(found)
    heading = f"{title}, by limit; --json gives each:" if groups else f"{title}:"
    return [heading, *wrapped(groups, "  "), *aligned(table, "  ", left=4)] if groups or table else []


def _about_rows(found: Analysis) -> list[str]:
    dataset, wrong, overlap = found.dataset, found.min_errors.rows, found.min_overlap
    listed = _listed(dataset, "It misclassifies", wrong)
    if overlap and len(wrong) and np.array_equal(overlap.rows, wrong):
        listed.append("The logistic estimate rests on the same.")
    elif overlap:
        listed += _listed(dataset, "The logistic estimate rests on", overlap.rows)
    return listed and [*listed, NO_OUTLIERS]


def _listed(dataset: Dataset, opening: str, observations: np.ndarray | None) -> list[str]:
    if observations is None or len(observations) == 0:
        return []
    shown, response = observations[:_MOST_ROWS], dataset.response
    names = dataset.row_names(response.rows[shown])
    if response.grouped and response.weights is not None:
        names = [
            f"{name} ({amount(weight)} {response.classes[side] if weight == 1 else OUTCOMES[side]})"
            for name, weight, side in zip(
                names, response.weights[shown], response.positive[shown].tolist(), strict=True
            )
        ]
    by = dataset.id_name or f"{dataset.unit} in the file"
    listed = [f"{opening} {rows_counted(dataset, observations)}, by {by}:"]
    listed += filled([f"{name}," for name in names[:-1]] + names[-1:])
    if len(observations) > len(shown):
        listed.append(f"  and {len(observations) - len(shown):,} more; --json and --rows list them all")
    return listed


def _claim(dataset: Dataset, result: ErrorBounds) -> str:
    response, everything = dataset.response, sum(class_totals(dataset))
    noun = "trials" if response.grouped else "rows" if response.weights is None else "by weight"
    upper = f"{amount(result.upper)} of {amount(everything)} {noun} ({_share(result.upper, everything)})"
    return f"{upper}, proved" if result.is_optimal else f"at least {amount(result.lower)}, at most {upper}"


def _share(part: float, whole: float) -> str:
    return "under 0.1%" if 0 < part / whole < 0.001 else f"{part / whole:.1%}"
