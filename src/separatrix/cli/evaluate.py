"""`separatrix evaluate`: measure a saved model on labelled rows that it has not seen."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import separatrix as sx
from separatrix.cli import new_rows
from separatrix.cli.arguments import COLUMNS, OUTPUT, USUAL_READING, DataFile, DropUnlabelled, Json, Reading
from separatrix.cli.options import DataOptions
from separatrix.cli.outputs import Outputs, page
from separatrix.cli.progress import compile_notice
from separatrix.cli.source import Source
from separatrix.core.errors import InputError
from separatrix.core.text import cell_text
from separatrix.document.blocks import Code, Section

Name = Annotated[str | None, Parameter(group=COLUMNS)]


def evaluate(
    model: Path,
    file: DataFile,
    /,
    *,
    target: Name = None,
    positive: Name = None,
    label: Annotated[
        tuple[str, ...], Parameter(group=COLUMNS, show_default=False, allow_leading_hyphen=True)
    ] = (),
    time: Annotated[float | None, Parameter(group=COLUMNS)] = None,
    weight: Name = None,
    successes: Name = None,
    trials: Name = None,
    failures: Name = None,
    numeric: Annotated[tuple[str, ...], Parameter(group=COLUMNS, show_default=False)] = (),
    drop_missing: Annotated[bool, Parameter(group=COLUMNS, show_default=False)] = False,
    drop_unlabelled: DropUnlabelled = False,
    json: Json = False,
    report: Annotated[Path | None, Parameter(group=OUTPUT)] = None,
    reading: Reading = USUAL_READING,
) -> None:
    """Measure a saved model on new labelled rows: its error, sensitivity, specificity, AUC and calibration.

    Parameters
    ----------
    model
        A file that `separatrix fit`, `separatrix regress` or `save` wrote. Its columns are found in FILE by
        name.
    target
        The column that holds the true classes. The default is the one given to fit. For a Cox model, give
        "Surv(time, event)" with the names that FILE has.
    positive
        Which of the model's two classes the sensitivity and the calibration are for. The default is the
        positive class of the fit.
    label
        LABEL=CLASS: a label in FILE, and the model's class that it stands for, where they differ. It may be
        repeated. Any other unknown label is refused, unless fit --positive set one class against the rest.
    time
        For a Cox model: also measure its risks of an event by this time.
    weight
        The column that says how much each row counts. Whole numbers count as cases. Others are sampling
        weights, and the intervals then use Kish's effective number of rows.
    successes
        For grouped data, in place of --target: the column that counts the positive class.
    trials
        For grouped data: the column that counts the trials.
    failures
        In place of --trials: the column that counts the other class.
    numeric
        Columns that are measurements, even if they hold a code such as -999.
    drop_missing
        Leave out the rows that lack any value, and say how many.
    report
        Write a self-contained HTML page, with the ROC curve, the calibration and the decision curve.
    """
    outputs = Outputs(file, {"model": model}, report=report)
    columns = DataOptions(
        target=target,
        positive=positive,
        weight=weight,
        successes=successes,
        trials=trials,
        failures=failures,
        numeric=numeric,
        drop_missing=drop_missing,
    )
    estimator, source = new_rows.load(model), Source(file, columns, reading)
    outcome = (
        Source(file, replace(columns, positive=None), reading).outcome()
        if target or successes or trials or failures
        else None
    )
    renamed = _read_labels(label, list(map(cell_text, estimator.classes_)))
    frame = new_rows.read_for(estimator, source, None if successes else target or estimator._origin.target)
    with compile_notice():
        missing = "drop" if drop_missing else "drop-unlabelled" if drop_unlabelled else "fill"
        result = sx.evaluate(
            estimator,
            frame,
            outcome,
            positive=positive,
            labels=renamed,
            sample_weight=weight,
            missing=missing,
            time=time,
        )
    command = source.command(
        ["evaluate", str(model)], {"label": label, "time": time, "drop_unlabelled": drop_unlabelled or None}
    )
    outputs.deliver(
        result.to_json if json else result.__str__,
        report=page(result, Section("Reproduce", [Code([command])])),
    )


def _read_labels(items: tuple[str, ...], classes: list[str]) -> dict[str, str]:
    """The class of each LABEL=CLASS. Either side may hold an equals sign."""
    renamed: dict[str, str] = {}
    for item in items:
        splits = [
            (item[:at].strip(), item[at + 1 :].strip()) for at in range(1, len(item)) if item[at] == "="
        ]
        if not splits:
            raise InputError(
                f"--label is {item!r}; write the file's label, = and the model's class, as in "
                f"yes={classes[-1]}."
            )
        label, name = next((split for split in splits if split[1] in classes), splits[-1])
        if renamed.setdefault(label, name) != name:
            raise InputError(f"--label gives {label!r} two classes; give it one.")
    return renamed
