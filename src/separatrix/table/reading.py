"""The one way in: from what a caller passes as X and y to `Data`.

    read_data(X, y)                 an array, a sparse matrix, or a frame of pandas, polars or pyarrow
    read_data(frame, "y")           a frame, with the name of its outcome or the left side of a formula
    read_data("y ~ a + b", frame)   a formula
    read_data(model)                a statsmodels model or result

A file is a frame by then. The predictors and the outcome are read apart, and a row that lacks either, or any
vector that goes with them, is refused or left out of them all.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from separatrix.core.errors import InputError, Note, check_choice, either, mention, warn
from separatrix.core.text import matches
from separatrix.table import inputs
from separatrix.table.coding import Coding
from separatrix.table.columns import Term
from separatrix.table.data import Data
from separatrix.table.design import Design
from separatrix.table.families import FAMILIES, doubt_counts, family_of
from separatrix.table.missing import UNLABELLED, Gap, complete_rows
from separatrix.table.models import ModelData, read_model
from separatrix.table.outcome import Outcome
from separatrix.table.predictors import Columns, FilledNumbers, Numbers, holds_numbers_only
from separatrix.table.provenance import Places, provenance_of

if TYPE_CHECKING:
    from separatrix.table.frames import Frame
    from separatrix.table.left_side import Response

NO_OUTCOME = object()  # as y, where the predictors have weights or other vectors but no outcome
GROUPINGS = ("strata", "cluster", "groups")  # the vectors that hold labels. The others hold numbers
Function = TypeVar("Function", bound=Callable[..., Any])


def read_data(
    X: Any,
    y: Any = None,
    *,
    positive: Any = None,
    missing: str | None = "raise",
    fit_intercept: bool = True,
    coding: Coding | None = None,
    family: str | None = "binomial",
    fills: bool = False,
    thin: bool = False,
    **vectors: Any,
) -> Data:
    """Read any of the forms, and warn of each note. A model has its own intercept, and a formula may drop it.

    `missing` is "raise" or "drop"; None raises too, for a caller that has no such option. A `coding` is
    applied in place of learning one. A `family` of None is a model's own, "cox" for `Surv`, or "binomial".
    A classifier `fills` the gaps of its predictors, as `filling` says, unless `missing` is "drop"; with
    `UNLABELLED` it drops only the rows that lack another value.
    A caller that would take the design `thinned` saves time by asking for it `thin`.
    `vectors` have a value for each row, or name columns of the frame: "sample_weight", "offset" and those of
    `GROUPINGS`. A caller that takes one passes it even if it is None, since a formula or an id may supply it.
    """
    if family is not None:
        check_choice("family", family, FAMILIES)
    if not (missing is None or (isinstance(missing, str) and missing in ("raise", "drop", UNLABELLED))):
        raise InputError(f'missing is {missing!r}; give "raise" or "drop".')
    missing = "fill" if fills and missing == "raise" else missing
    given = {name: vector for name, vector in vectors.items() if vector is not None}
    if y is None and not isinstance(X, str):
        data = _model_data(read_model(X, family), given, missing)
    else:
        data = _table_data(X, y, vectors, missing, bool(fit_intercept), coding, family, positive, fills, thin)
        allowed = "offset" in vectors or family != "binomial"
        design, offset = data.design.without_offset(data.vectors.get("offset"), allowed=allowed)
        if design is not data.design:
            data = replace(data, design=design, vectors={**data.vectors, "offset": offset})
        if family is None and data.outcome.form == "pair":
            doubt_counts(data.outcome, inputs.column_names(y) if inputs.is_frame(y) else ())
        data = replace(data, family=family_of(data.outcome, family, "strata" in data.vectors))
    if positive is not None and not (data.outcome.form == "survival" and data.outcome.parts):
        if data.family not in ("binomial", "conditional") or data.outcome.form != "single":
            what = "counts" if data.outcome.form != "single" else f"the {data.family} family"
            raise InputError(
                f"{mention('positive')} chooses one of a column's labels, and does not apply to {what}; "
                "leave it out."
            )
        outcome, notes = data.outcome.with_event(positive)
        data = replace(data, outcome=outcome, notes=(*data.notes, *notes))
    for note in data.notes:
        warn(note, Note)
    return data


def read_design(X: Any, *, fit_intercept: bool = True, coding: Coding | None = None) -> Design:
    """Predictors without an outcome. With a `coding`, they are a frame whose columns are found by name."""
    if coding is None and (not inputs.is_frame(X) or holds_numbers_only(X)):
        return replace(Numbers(X, fit_intercept, allow_missing=False).design(None), places=Places.of(X))
    return read_data(X, NO_OUTCOME, missing=None, fit_intercept=fit_intercept, coding=coding).design


def takes_formula(function: Function) -> Function:
    """Lets a public function take `formula=` and `data=`, as those of R and statsmodels do."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        names = {"formula": "X", "data": "y"}
        return function(*arguments, **{names.get(name, name): value for name, value in options.items()})

    return cast(Function, call)


def _model_data(model: ModelData, given: dict[str, Any], missing: str | None) -> Data:
    for name, vector in given.items():
        if isinstance(vector, str):
            raise InputError(f"{name} is {vector!r}, but there is no frame to find it in; give its values.")
    if "strata" in given:
        raise InputError("A model brings its own strata; give them to the model, or give X and y.")
    places, predictors = model.design.places, Numbers(model.design, True)
    inputs.check_alignment(places.index, **given)
    data = _complete(
        predictors, model.outcome.values, model.outcome, [], model.vectors | given, missing, places
    )
    weights = inputs.read_weights(data.weights * model.weights[data.design.rows], len(data.weights))
    return replace(data, weights=weights, is_plain=model.is_plain, family=model.family)


def _table_data(
    X: Any,
    y: Any,
    vectors: dict[str, Any],
    missing: str | None,
    fit_intercept: bool,
    coding: Coding | None,
    family: str | None,
    positive: Any,
    fills: bool,
    thin: bool,
) -> Data:
    keeps_gaps = fills and missing != "drop"
    formula, table = (X, y) if isinstance(X, str) else (None, X)
    if formula is not None and not inputs.is_frame(table):
        raise InputError("X is text, and so a formula; give the data frame that it speaks of after it.")
    given = {name: vector for name, vector in vectors.items() if vector is not None}
    named = {role: names for role, vector in given.items() if (names := _column_names(role, vector, table))}
    if not inputs.is_frame(table) and (named or isinstance(y, str)):
        role, name = next(iter(given.keys() & named), "y"), next(iter(named.values()), [y])[0]
        raise InputError(f"{role} is {name!r}, but there is no frame to find it in; give its values.")
    if formula is None:
        inputs.check_room_to_solve(X)
        inputs.check_alignment(inputs.index_of(X), y=y, **given)
    if isinstance(X, Design):
        return _complete(Numbers(X, fit_intercept), y, None, [], given, missing, Places())
    is_plain = not (named or coding or isinstance(y, str) or formula or provenance_of(table))
    if not inputs.is_frame(table) or (is_plain and holds_numbers_only(table)):
        if coding is not None and not coding.takes_numbers:
            raise InputError("X has no column names; give a data frame with the columns of the fit.")
        if (coding.terms[0].fill is not None if coding else fills) and not inputs.is_sparse(X):
            numbers: Numbers = FilledNumbers(X, fit_intercept, coding, keeps_gaps=keeps_gaps)
        else:
            numbers = Numbers(X, fit_intercept)
        if inputs.is_frame(X):
            numbers.doubt(X)
        places = Places(inputs.index_of(y) if inputs.index_of(X) is None else X.index)
        return _complete(numbers, y, None, [], given, missing, places)

    from separatrix.table.frames import Frame

    frame = Frame(table)
    if formula is not None:
        from separatrix.table.formulas.notation import in_our_notation

        formula, groupings = in_our_notation(formula, frame.names)
        for role, names in groupings.items():
            if role in given or role not in vectors:
                cure = (
                    f"so give no {mention(role)} beside it"
                    if role in given
                    else "which does not apply here; take it out"
                )
                raise InputError(f"The formula has {role}(), {cure}.")
            named[role] = names
    response = _response(frame, formula, y, family, positive)
    y, outcome, outcomes, gaps = response or (y, None, [], [])
    frame.is_grouped = outcome.form == "counts" if outcome else getattr(y, "shape", ())[1:] == (2,)
    taken, columns = list(outcomes), {}
    for role, names in named.items():
        positions = [at for name in names for at in frame.find_listed([name], mention(role))]
        if shared := set(positions) & set(outcomes):
            raise InputError(
                f"{mention(role)} names {frame.names[shared.pop()]!r}, which is the outcome; give each its "
                "own column."
            )
        given[role] = (
            _grouping(frame, positions)
            if role in GROUPINGS
            else frame.numbers(frame.find(names[0], mention(role)))
        )
        gaps = [*gaps, *(Gap(frame.names[at], np.flatnonzero(frame.series(at).isna())) for at in positions)]
        columns[role] = ", ".join(frame.names[at] for at in positions)
        taken += positions
    for role in vectors.keys() & {"cluster", "groups"} - given.keys():
        if (subjects := frame.places.subjects()) is not None:
            given[role], columns[role] = subjects, str(frame.places.id_name)
    predictors = _predictors(
        frame, fit_intercept, coding, formula, taken, fills=fills, keeps_gaps=keeps_gaps, thin=thin
    )
    if isinstance(predictors, Columns) and outcomes and outcomes[0] in predictors.columns:
        raise InputError(
            f"The outcome {frame.names[outcomes[0]]!r} is among the predictors; it cannot predict itself."
        )
    data = _complete(predictors, y, outcome, gaps, given, missing, frame.places, frame, columns)
    if frame.source and data.outcome.form == "counts":
        _check_counts(data.outcome)
    return replace(data, formula=None if formula is None else str(X))


def _column_names(role: str, vector: Any, table: Any) -> list[str]:
    """The columns that a vector names. A short list of names makes one grouping of several columns."""
    if isinstance(vector, str):
        return [vector]
    is_list = role in GROUPINGS and isinstance(vector, list | tuple) and inputs.is_frame(table)
    return (
        list(vector)
        if is_list and len(vector) != len(table) and all(isinstance(v, str) for v in vector)
        else []
    )


def _response(
    frame: "Frame", formula: str | None, y: Any, family: str | None, positive: Any
) -> "Response | None":
    from separatrix.table.left_side import Response

    if formula is None and not isinstance(y, str):
        return None
    if formula is None and ("(" not in y or matches(y, frame.names)):
        return Response.named(frame, frame.find(y, either("y", "--target")), family)
    return Response.of_formula(frame, formula or f"{y} ~ 1", family, positive)


def _grouping(frame: "Frame", positions: list[int]) -> np.ndarray:
    """A number for each combination of these columns' values."""
    codes = np.column_stack([frame.series(position).factorize()[0] for position in positions])
    return codes[:, 0] if len(positions) == 1 else np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _predictors(
    frame: "Frame",
    fit_intercept: bool,
    coding: Coding | None,
    formula: str | None,
    taken: list[int],
    **options: bool,
) -> Numbers | Columns:
    if frame.source is None or frame.source.matrix is None:
        return Columns(frame, fit_intercept, coding, formula, taken, **options)
    if formula is not None:
        raise InputError("A formula does not apply to an SVMlight file; choose its columns with --features.")
    coding = coding or Coding(tuple(map(Term, frame.source.sparse_names())))
    return Numbers(Design.of(coding, frame.source.sparse_columns(coding.names), np.arange(len(frame))), True)


def _complete(
    predictors: Numbers | Columns,
    y: Any,
    outcome: Outcome | None,
    gaps: list[Gap],
    given: Mapping[str, Any],
    missing: str | None,
    places: Places,
    frame: "Frame | None" = None,
    columns: Mapping[str, str] | None = None,
) -> Data:
    """Leave the incomplete rows out of everything. `columns` names the vectors that came from the `frame`."""
    count, source, columns = predictors.count, frame.source if frame else None, columns or {}
    values = np.zeros(count) if y is NO_OUTCOME else inputs.as_array(y)
    if not (is_pair := values.shape[1:] == (2,) or (outcome is not None and outcome.form == "survival")):
        values = inputs.read_vector(values, "y", count)
    elif len(values) != count:
        raise InputError(f"y has {len(values)} rows, but X has {count}; give one for each.")
    vectors = {name: inputs.read_vector(vector, name, count) for name, vector in given.items()}
    unfilled = predictors.gaps()
    if missing in ("fill", UNLABELLED) and any(len(gap.rows) for gap in unfilled):
        missing = "raise"
    gaps = [*unfilled, *gaps]
    known = np.concatenate([gap.rows for gap in gaps] or [np.empty(0)])
    for name, vector in {"y": values, **vectors}.items():
        lacking = np.flatnonzero(inputs.missing_values(vector).reshape(count, -1).any(axis=1))
        is_from_columns = name in columns or (name == "y" and frame is not None and outcome is not None)
        gaps.append(
            Gap(name, np.setdiff1d(lacking, known) if is_from_columns and len(lacking) else lacking, False)
        )
    rows, notes = complete_rows(gaps, count, missing, places, source)
    dropped = np.delete(np.arange(count), rows) if len(rows) < count else rows[:0]

    kept: Any = rows if len(dropped) else slice(None)
    if len(dropped) and hasattr(y, "iloc") and y.ndim == 1:
        values = inputs.as_array(y.iloc[rows])  # without their gaps, nullable labels have their own type
    else:
        values = values[kept]
    if (
        source
        and values.dtype.kind == "f"
        and not is_pair
        and (np.abs(values) < 2**53).all()
        and not (values % 1).any()
    ):
        values = values.astype(np.int64)
    outcome = outcome or Outcome(values, rows, *(("pair",) if is_pair else ("single", name_of(y))))
    weights = vectors.pop("sample_weight", None)
    what = f"Column {columns['sample_weight']!r}" if "sample_weight" in columns else "sample_weight"
    return Data(
        replace(predictors.design(rows, outcome.form == "counts" and ~values.any(axis=1)), places=places),
        replace(outcome, values=values, rows=rows, places=places, **declared_levels(y)),
        inputs.read_weights(
            None if weights is None else weights[kept], len(rows), what, lambda at: places.place(rows[at])
        ),
        {name: vector[kept] for name, vector in vectors.items()},
        dropped,
        columns=columns,
        notes=tuple(dict.fromkeys([*(frame.notes if frame else predictors.notes), *notes])),
        source=source,
    )


def name_of(y: Any) -> str:
    return inputs.column_names(y)[0] if inputs.is_frame(y) else str(getattr(y, "name", None) or "y")


def declared_levels(y: Any) -> dict[str, Any]:
    if inputs.is_frame(y) and len(names := inputs.column_names(y)) == 1:
        y = inputs.column_at(y, 0, names[0])
    if isinstance(y, np.ndarray) or not inputs.is_categorical(y):
        return {}
    from separatrix.table.frames import as_series

    declared = as_series(y).cat
    return {"levels": tuple(declared.categories), "is_ordered": declared.ordered}


def _check_counts(outcome: Outcome) -> None:
    """A file's successes and failures must be whole, since shares are easily mistaken for them."""
    counts = outcome.numbers()[0]
    are_shares = ((counts[:, 0] >= 0) & (counts[:, 0] <= 1)).all()
    rule = "these are proportions, where counts belong: multiply them by the number of trials"
    outcome.require(counts % 1 == 0, rule if are_shares else "counts must be whole")
    outcome.require(counts >= 0, "counts cannot be negative, nor successes outnumber the trials")
