"""A verdict on separation as blocks of a document, and as JSON. `analyze` and `regress` show it too."""

from typing import TYPE_CHECKING, Any

from separatrix.core.errors import either
from separatrix.core.text import counted, series
from separatrix.document.blocks import Block, Bullets, Document, Folded, Group, Headline, Section, Table
from separatrix.separation.explanation import MOST_COEFFICIENTS_SHOWN

if TYPE_CHECKING:
    from separatrix.separation.result import Separation

_MOST_COEFFICIENTS = 1000


def document(separation: "Separation", full: bool) -> Document:
    data, told = separation._description, separation._explanation()
    dropped = f"Dropped {counted(len(data.dropped), 'row')} for missing values." if len(data.dropped) else ""
    blocks = [*causes(separation, full), *limits(separation, full, ""), Group(dropped, *told.advice)]
    sections = [Section(title(separation), blocks), *([data.section(full)] if full else [])]
    if not full:
        return Document("Separation", sections)
    return Document(data.title("Separation"), sections, f"{data.size}.", told.verdict, [card(separation)])


def title(separation: "Separation") -> str:
    model = "logistic regression" if separation.family == "binomial" else "the model"
    return "The coefficients" if separation.kind == "none" else f"Why {model} has no estimate"


def card(separation: "Separation | None") -> Headline:
    if separation is None:
        return Headline("Separation", "unknown", "no verdict")
    rows = len(separation.separated_rows)
    return Headline("Separation", separation.kind, f"{counted(rows, 'row')} separated" if rows else "proved")


def causes(separation: "Separation", full: bool) -> list[Block]:
    """On a page the verdict stands at the top."""
    told = separation._explanation()
    return [Group("" if full else told.verdict, Bullets(told.causes)), Table(told.cross_table)]


def limits(separation: "Separation", full: bool, heading: str) -> list[Block]:
    """The table of coefficients. Where too many are not finite, a line for each limit stands for those."""
    table, shown = separation._explanation().table, separation._description.design.shown
    if sum(row[1] != "finite" for row in table[1:]) <= MOST_COEFFICIENTS_SHOWN:
        return [Group(f"{heading}:" if heading and table else "", Table(table, left=4))]
    coefficients, finite = separation.coefficients, [row for row in table if row[1] == "finite"]
    groups = {
        limit: [shown(name) for name, own in coefficients.items() if own == limit]
        for limit in ("+inf", "-inf", "undetermined")
    }
    blocks: list[Block] = [
        Group(
            f"{heading or 'The coefficients'}, by limit; {either('.coefficients', '--json')} gives each:",
            Bullets([f"{limit}: {series(names)}" for limit, names in groups.items() if names]),
            Table([table[0], *finite] if finite else [], left=4),
        )
    ]
    if full and len(coefficients) <= _MOST_COEFFICIENTS:
        rows = [("coefficient", "limit"), *((shown(name), limit) for name, limit in coefficients.items())]
        blocks.append(Folded(f"All {len(coefficients):,} coefficients", [Table(rows)]))
    return blocks


def record(separation: "Separation") -> dict[str, Any]:
    """A detail for which there was no time is null."""
    has_estimates = separation.kind != "none" and separation.family == "binomial"
    return {
        "family": separation.family,
        "kind": separation.kind,
        "separated_rows": separation.separated_rows,
        **separation._description.located(separation.separated_rows),
        "coefficients": separation._detail("coefficients"),
        "culprits": separation._detail("culprits"),
        "estimates": separation._detail("estimates") if has_estimates else None,
        "standard_errors": separation._detail("standard_errors") if has_estimates else None,
    }
