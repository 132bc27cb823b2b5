"""The page of `separatrix fit --model scorecard --report`. It is meant to print on one sheet."""

from separatrix.classify.fit.as_text import about_costs
from separatrix.classify.fit.workflow import Fit
from separatrix.core.text import counted
from separatrix.document.dataset import data_size
from separatrix.document.page import Block, Bullets, Folded, Page, Section, SideBySide, TableBlock
from separatrix.document.source import Source
from separatrix.scorecards.views import without_folds, wording
from separatrix.scorecards.wording import Rows


def page(fit: Fit, source: Source, reproduction: Section) -> Page:
    dataset, said = fit.cases.dataset, wording(fit)
    candidates = said.fitted.found.candidates
    card = SideBySide([_table(said.points(), wraps=True), said.about_risks()], [_table(said.risks())])
    quality: list[Block] = [
        said.bounds(),
        said.held_out() or without_folds(fit),
        _table(said.measures()),
        said.about_missed_class(),
        said.about_alternatives(),
        _table(said.alternatives(), wraps=True),
        Folded(f"The {counted(len(candidates), 'candidate')}", ["; ".join(candidates)]),
        Folded("How the file was read", [Bullets(dataset.notes)]) if dataset.notes else "",
        Folded(reproduction.title, reproduction.blocks),
    ]
    return Page(
        title=f"A scorecard for {source.name}",
        subtitle=" ".join([f"{data_size(dataset)}.", *about_costs(fit)]),
        verdict=said.rule(),
        cards=[],
        sections=[Section("The card", [card]), Section("How good it is", quality)],
        is_compact=True,
    )


def _table(rows: Rows, *, wraps: bool = False) -> Block:
    return TableBlock(rows[0], rows[1:], wraps) if rows else ""
