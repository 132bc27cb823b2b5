"""A saved model, and a file read as that model needs it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import separatrix as sx
from separatrix.cli import paths
from separatrix.cli.source import Source
from separatrix.core.text import cell_text


def load(path: Path) -> Any:
    with paths.opening(path, "model"):
        return sx.load_model(path)


def read_for(model: Any, source: Source, target: str | None = None) -> Any:
    """The model says which columns are categories, and supplies the words for a gap and the id by default."""
    origin, coding = model._origin, getattr(model, "_coding", None)
    if source.reading.missing is None:
        source = replace(source, reading=replace(source.reading, missing=origin.missing))
    levels = {term.column: term.levels for term in (coding.terms if coding else ()) if term.levels}
    target = target if len(model.classes_) else None
    levels |= {target: list(map(cell_text, model.classes_))} if target else {}
    names = (
        [term.column for term in coding.needed_terms]
        if coding
        else getattr(model, "feature_names_in_", [None])
    )
    return source.read(
        model_levels=levels, target=target or next(iter(names), None), model_id=origin.id, is_for_model=True
    )
