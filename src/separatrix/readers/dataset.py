"""A file and a command's options, made into a labelled design."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from separatrix.core.errors import InputError
from separatrix.readers import families, svmlight
from separatrix.readers.columns import interpret, interpret_labels
from separatrix.readers.formats import format_of, read_table
from separatrix.readers.missing import complete_rows
from separatrix.readers.numbers import find_decimal
from separatrix.readers.options import DataOptions, FamilyOptions, ReadOptions
from separatrix.readers.response import Response, from_counts, from_target, read_weights
from separatrix.readers.roles import find_features, find_listed, find_roles, refuse_target_among
from separatrix.readers.stored_terms import predictors
from separatrix.readers.table import Table, cell_text
from separatrix.table.coding import Coding
from separatrix.table.columns import Column, Term
from separatrix.table.design import Design
from separatrix.table.inputs import Sample, check_room_to_solve
from separatrix.table.inputs import read_weights as checked_weights
from separatrix.table.reading import Data

BINOMIAL = FamilyOptions(family="binomial")


@dataclass(frozen=True)
class Dataset:
    """What a solver needs, and what it takes to tell its answer in the file's terms."""

    design: Design
    response: Response
    offset: np.ndarray | None  # (observations,)
    formula: str | None
    lines: np.ndarray  # (rows of the file,) where a person finds each row
    unit: str  # "line" or "row"
    id_name: str | None
    ids: pa.ChunkedArray | None  # (rows of the file,)
    dropped: np.ndarray  # the rows of the file that were left out for a missing value
    notes: tuple[str, ...]
    first_days: dict[str, int]  # for each column of dates, its earliest, in days since 1970
    decimal: str | None  # the file's decimal mark, if it shows one
    codes: dict[str, dict[str, str]]  # for each column whose levels are value labels, their names by code
    missing: str | None  # what --missing was
    table: Table | None
    design_of_version_1: Design | None  # on request, what a certificate of version 1 took the formula to mean
    left_out_by_version_1: int = 0  # if the file was read as that release did, the rows that it did not use
    model: FamilyOptions = BINOMIAL  # with its family named
    clusters: np.ndarray | None = None  # (observations,) a number for each cluster
    cluster_name: str | None = None
    strata: np.ndarray | None = None  # (observations,) a number for each stratum

    @property
    def X(self) -> Any:
        return self.design.X

    @property
    def coding(self) -> Coding:
        """The file's columns that the design uses, and how they become its predictors."""
        assert self.design.coding is not None
        return self.design.coding

    def sample(self) -> Sample:
        check_room_to_solve(self.X)
        weights = checked_weights(self.response.weights, len(self.response.rows))
        return self.design.sample(np.array([False, True]), self.response.positive, weights)

    def data(self) -> Data:
        """As `read_data` would give it, with the file's data rows as the caller's."""
        check_room_to_solve(self.X)
        family, vectors = (
            self.model.family or "binomial",
            {"offset": self.offset, "strata": self.strata, "cluster": self.clusters},
        )
        return Data(
            self.design,
            families.outcome_of(self.response, family),
            checked_weights(self.response.weights, len(self.response.rows)),
            {name: vector for name, vector in vectors.items() if vector is not None},
            self.dropped,
            family=family,
        )

    def row_names(self, rows: np.ndarray) -> list[str]:
        """What people call these rows of the file: their ids, or else their lines."""
        lines = self.lines[rows].tolist()
        if self.ids is None:
            return [str(line) for line in lines]
        ids = self.ids.take(rows).to_pylist()
        return [cell_text(name) or f"({self.unit} {line})" for name, line in zip(ids, lines, strict=True)]


def load_dataset(
    path: str | Path,
    options: DataOptions,
    reading: ReadOptions | None = None,
    *,
    model: FamilyOptions = BINOMIAL,
    offset: str | None = None,
    cluster: str | None = None,
    takes_offset: bool = False,
    keep_table: bool = False,
    version_1: bool = False,
    many_classes: bool = False,
) -> Dataset:
    """Read the file at `path`, or standard input for "-". Its raw cells are let go, unless `keep_table`."""
    reading = reading or ReadOptions()
    options, model = families.with_family(options, model, format_of(path, reading))
    as_written = [
        options.target or "",
        options.id or "",
        model.strata or "",
        cluster or "",
        *options.categorical,
    ]
    spelled = None if keep_table else as_written
    table = read_table(path, reading, options.target or options.successes, spelled)
    roles = find_roles(table, options, offset=offset, strata=model.strata, time=model.time)
    table.is_grouped = "successes" in roles
    features = [] if table.matrix is not None else find_features(table, options, roles)
    grouping = table.find(cluster, "--cluster") if cluster else roles.get("id") if takes_offset else None
    features = [column for column in features if options.features or column != grouping]
    formula = None
    if options.formula is not None:
        from separatrix.table.formulas.model import Model

        formula = Model(options.formula, table, features)
        features = list(dict.fromkeys(formula.columns.values()))
        refuse_target_among(features, "--formula", table, roles)
    features = [table.find(table.names[column], "--features") for column in features]  # no name stands twice
    used, decimal = _interpret_columns(table, roles, features, options, reading.decimal, model)
    groups = None if grouping is None else families.read_strata(table, grouping)
    if groups and not cluster:  # an id is the cluster only if it repeats; a row without one is alone
        codes = np.where(groups.missing, -1 - np.arange(len(table)), groups.values)
        groups = Column(groups.name, "number", codes) if len(np.unique(codes)) < len(codes) else None
    if groups and grouping is not None:
        used.setdefault(grouping, groups)
    rows = complete_rows(table, used, drop_missing=options.drop_missing, optional=features)

    weights = read_weights(table, used[roles["weight"]], rows) if "weight" in roles else None
    if model.family not in ("binomial", "conditional"):
        times = used[roles["time"]] if "time" in roles else None
        response = families.response_of(table, used[roles["target"]], times, rows, weights, options, model)
    elif "target" in roles:
        response = from_target(
            table, used[roles["target"]], rows, weights, options.positive, many=many_classes
        )
    else:
        other = "trials" if "trials" in roles else "failures"
        successes, others = used[roles["successes"]], used[roles[other]]
        response = from_counts(table, successes, others, rows, weights, of_failures=other == "failures")

    columns = [used[column] for column in features]
    if formula is None:
        is_sparse = table.matrix is not None
        coding = _sparse_coding(table, options) if is_sparse else Coding.learn(columns, response.rows)
        design = Design.of(coding, predictors(coding, table, columns, response.rows), response.rows)
    else:
        design = formula.design(used, rows, response.rows)
    offsets = used[roles["offset"]].values[response.rows] if "offset" in roles else None
    design, offsets = design.without_offset(offsets, allowed=takes_offset or model.family != "binomial")
    if not design.names:
        raise InputError("No column is left to predict from; check --features, --exclude or --formula.")

    earlier = formula.design_of_version_1(used, response.rows) if formula and version_1 else None
    dataset = Dataset(
        design=design,
        response=response,
        offset=offsets,
        formula=options.formula,
        lines=table.lines,
        unit=table.unit,
        id_name=table.names[roles["id"]] if "id" in roles else None,
        ids=table.cells[roles["id"]] if "id" in roles else None,
        dropped=np.delete(np.arange(len(table)), rows),
        notes=(*table.notes, *_counter_notes(columns)),
        first_days={c.name: math.floor(c.values[rows].min()) for c in columns if c.kind == "date"},
        decimal=decimal,
        missing=reading.missing,
        codes={c.name: table.codes_of(c.name) for c in used.values() if table.codes_of(c.name)},
        table=table if keep_table else None,
        design_of_version_1=earlier,
        model=model,
        clusters=groups.values[response.rows] if groups else None,
        cluster_name=groups.name if groups else None,
        strata=used[roles["strata"]].values[response.rows] if "strata" in roles else None,
    )
    if not keep_table:
        table.cells.clear()
    pa.default_memory_pool().release_unused()  # the solver can use the room that the text took
    return dataset


def _interpret_columns(
    table: Table,
    roles: dict[str, int],
    features: list[int],
    options: DataOptions,
    decimal: str | None,
    model: FamilyOptions,
) -> tuple[dict[int, Column], str | None]:
    """The columns in use by their position, and the decimal mark that they were read with."""
    categorical = set(find_listed(table, options.categorical, "--categorical"))
    labels = ("id", "strata") if model.family == "poisson" else ("id", "strata", "target")
    counts = [column for role, column in roles.items() if role not in labels]
    if decimal is None:
        numeric = [*features, *(column for role, column in roles.items() if role not in ("id", "strata"))]
        decimal = find_decimal(table, [column for column in numeric if column not in categorical])
        if decimal == ",":
            table.notes.append("Read the numbers with a decimal comma.")
    used = {column: interpret(table, column, decimal, "number") for column in counts}
    if "target" in roles and "target" in labels:
        used[roles["target"]] = interpret_labels(table, roles["target"], decimal)
    if "strata" in roles:
        used[roles["strata"]] = families.read_strata(table, roles["strata"])
    for column in features:
        used[column] = interpret(table, column, decimal, "category" if column in categorical else None)
    return used, decimal


def _sparse_coding(table: Table, options: DataOptions) -> Coding:
    present = Table(svmlight.predictor_names(table), [], table.lines)
    chosen = find_listed(present, options.features, "--features") or range(len(present.names))
    excluded = set(find_listed(present, options.exclude, "--exclude"))
    return Coding(tuple(Term(present.names[column]) for column in chosen if column not in excluded))


def _counter_notes(columns: Sequence[Column]) -> list[str]:
    return [
        f"Column {column.name!r} counts up from row to row and is used as a predictor; "
        "if it only numbers the rows, name it in --id."
        for column in columns
        if column.kind == "number" and len(column.values) >= 10 and (np.diff(column.values) == 1).all()
    ]
