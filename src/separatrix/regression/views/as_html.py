"""What the page of `separatrix regress --report` says."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from separatrix.core.text import counted
from separatrix.document.page import Block, Bullets, Card, Chart, Code, Page, Section, TableBlock
from separatrix.document.source import Source
from separatrix.fewest.sections import data_section
from separatrix.regression import forest
from separatrix.regression import summary as words
from separatrix.regression.tables import ALIASED, PENALTY
from separatrix.regression.views.workflow import Regressed

_MOST_DRAWN = 60


def page(found: Regressed, source: Source, options: Mapping[str, Any]) -> Page:
    """`options` are those of the command that bear on its answer."""
    told = found.summary
    blocks: list[Block] = [_table(told.table), *told.notes]
    if told.contrasts:
        blocks += [told.about_contrasts, _table(told.contrasts)]
    tests = [_table(words.cells_of_tests(found.fit.term_tests(), wald=found.fit.intervals == "wald"))]
    about_tests = "Each tests that all the term's coefficients are zero, with the other terms in the model."
    return Page(
        title=f"{told.ratio.capitalize()}s in {source.name}",
        subtitle=told.heading,
        verdict=" ".join(told.verdict[:2]) if len(told.verdict) == 2 else told.verdict[0],
        cards=_cards(found),
        sections=[
            *([Section("The causes", [Bullets(told.verdict[1:])])] if len(told.verdict) > 2 else []),
            Section(f"{told.ratio.capitalize()}s", [*blocks, told.methods]),
            *_forest(found),
            Section("Tests of whole terms", [about_tests, *tests]),
            *data_section(found.dataset),
            Section(
                "Reproduce", ["This command repeats the fit.", Code([source.command(["regress"], options)])]
            ),
        ],
    )


def _table(cells: words.Cells) -> TableBlock:
    return TableBlock(cells[0], cells[1:])


def _cards(found: Regressed) -> list[Card]:
    fit, separation, verdict = found.fit, found.separation, Card("Separation", "unknown", "no verdict")
    if separation:
        rows = len(separation.separated_rows)
        verdict = Card(
            "Separation", separation.kind, f"{counted(rows, 'row')} separated" if rows else "proved"
        )
    fitted = fit.params.size - (found.table["note"] == ALIASED).sum()
    infinite = separation and sum(
        limit not in ("finite", ALIASED) for limit in separation.coefficients.values()
    )
    remark = "not finite" if fit.method == "ml" else "finite only because of the penalty"
    kind = "Wald's" if fit.intervals == "wald" else "by profile likelihood"
    return [
        verdict,
        Card("Coefficients", f"{fitted:,}", f"{infinite:,} {remark}" if infinite else ""),
        Card("Intervals", words.level_text(found.alpha), kind),
    ]


def _forest(found: Regressed) -> list[Section]:
    table, ratio = found.table, found.summary.ratio
    rows = table[table["term"].isin(found.dataset.design.terms) & (table["note"] != ALIASED)]
    text = [
        f"Each point is an estimate, and its line is the {words.level_text(found.alpha)} interval. The scale "
        f"is logarithmic. At the dashed line the {ratio} is 1, which means no effect.",
        "A square marks a reference level." * bool((rows["note"] == "reference").any()),
        "A hollow point is finite only because of the penalty." * bool((rows["note"] == PENALTY).any()),
        "An arrow marks an interval that goes on beyond the chart." * forest.is_clipped(rows),
        f"The chart shows the first {_MOST_DRAWN} of {len(rows):,} rows." * (len(rows) > _MOST_DRAWN),
    ]
    rows = rows.iloc[:_MOST_DRAWN]
    if rows.empty:
        return []
    parts = {"": rows}
    if "class" in rows:
        baseline = found.dataset.response.classes[0]
        parts = {
            f"{name} against {baseline}": its.set_axis(its.index.str.removeprefix(f"{name}: "))
            for name, its in rows.groupby("class", sort=False)
        }
    charts = [
        Chart(partial(forest.draw, rows=its, ratio=ratio), caption, 0.9 + 0.3 * len(its))
        for caption, its in parts.items()
    ]
    return [Section("Forest plot", [" ".join(filter(None, text))], charts)]
