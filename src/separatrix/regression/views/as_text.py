"""What `separatrix regress` prints."""

from separatrix.document.layout import paragraphs, wrapped
from separatrix.regression.views.workflow import Regressed


def lines(found: Regressed) -> list[str]:
    dates = [f"{name} is counted in days since 1970-01-01." for name in found.dataset.design.dates]
    return paragraphs(found.summary.lines(), wrapped(dates))
