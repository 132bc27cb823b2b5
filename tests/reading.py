"""A file read as a command reads it, with what the tests look at close to hand."""

import warnings
from types import SimpleNamespace

import numpy as np

from separatrix.cli.options import DataOptions, FamilyOptions, FileOptions
from separatrix.cli.source import Source
from separatrix.core.errors import in_shell
from separatrix.table.description import Description
from separatrix.table.reading import read_data


def read_file(path, keep_cells=False, **options):
    """The `Data` of a file, given the command's options."""
    reading, model = (
        kind(**{key: options.pop(key) for key in kind.__annotations__ if key in options})
        for kind in (FileOptions, FamilyOptions)
    )
    with in_shell(), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        X, y, vectors = Source(str(path), DataOptions(**options), reading, model).call(keep_cells=keep_cells)
        return read_data(X, y, family=model.family, **{"strata": None} | vectors)


def loaded(path, **options):
    """Of two classes: `X` has a row for each of `rows`, and grouped data have one for each outcome."""
    data = read_file(path, **options)
    with in_shell():
        sample, design = data.sample(), data.design
    rows = sample.callers_rows(np.arange(len(sample.weights)))
    at, described = np.searchsorted(design.rows, rows), Description(data)
    return SimpleNamespace(
        X=design.X.iloc[at].reset_index(drop=True) if hasattr(design.X, "iloc") else design.X[at],
        design=design,
        coding=design.coding,
        rows=rows,
        positive=sample.positive,
        weights=sample.weights,
        classes=tuple(described.classes),
        lines=design.places.lines,
        row_names=design.places.names,
        dropped=data.dropped,
        notes=data.notes,
    )
